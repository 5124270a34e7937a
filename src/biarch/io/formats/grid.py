"""A rectangle of text cells: what every tabular format is turned into."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa

from biarch.io.text import shown, tidy
from biarch.parallel.threads import run_all, using_threads

_CELLS_PER_TASK = 1 << 21  # that one thread encodes at a time


@dataclass(frozen=True)
class Grid:
    """Cells stored by column."""

    lines: Sequence[pa.ChunkedArray]  # strings without nulls, header rows included
    sep: str = ""  # hints at the decimal mark; "" if the format has typed numbers
    skipped: int = 0  # rows of the file above the table

    @classmethod
    def of(cls, lines: Sequence[pa.Array | pa.ChunkedArray], sep: str = "") -> Self:
        return cls([_chunked(line) for line in lines], sep)

    @property
    def height(self) -> int:
        return len(self.lines[0])

    @property
    def width(self) -> int:
        return len(self.lines)

    def rows(self, start: int, stop: int | None = None) -> Self:
        """A run of rows, which still know their numbers in the file."""
        columns = [column[start:stop] for column in self.lines]
        return replace(self, lines=columns, skipped=self.skipped + start)

    def column(self, column: int) -> pa.ChunkedArray:
        return self.lines[column]

    def row(self, row: int) -> list[str]:
        return [self.cell(row, column) for column in range(self.width)]

    def cell(self, row: int, column: int) -> str:
        return tidy(self.lines[column][int(row)].as_py())

    def pieces(self, columns: Sequence[int]) -> Iterator[pa.Array]:
        """The cells of these columns, in the order in which they are stored."""
        for column in columns:
            yield from self.lines[column].chunks

    def as_matrix(self, flat: np.ndarray, width: int) -> np.ndarray:
        """Back in rows and columns, from the order of `pieces`."""
        return flat.reshape(width, self.height).T

    def with_first_column_as(self, columns: list[pa.ChunkedArray]) -> Self:
        """The grid with several columns in place of its first."""
        return replace(self, lines=[*columns, *self.lines[1:]])

    def distinct(self, column: int) -> tuple[np.ndarray, list[str]]:
        """A column as codes into its distinct texts."""
        cells = self.column(column)
        # The 1 gives an empty column a part too, from which the type is taken.
        starts = range(0, len(cells) + 1, _CELLS_PER_TASK)
        parts = [cells[start : start + _CELLS_PER_TASK] for start in starts]
        with using_threads(None):
            encoded_parts = run_all(pa.ChunkedArray.dictionary_encode, parts)
        chunks = [chunk for part in encoded_parts for chunk in part.chunks]
        # Each part has a dictionary of its own until they are combined.
        encoded = pa.chunked_array(chunks, encoded_parts[0].type).combine_chunks()
        return encoded.indices.to_numpy(), encoded.dictionary.to_pylist()

    def row_name(self, row: int) -> str:
        return f"row {self.skipped + row + 1}"

    def place(self, row: int, column: int, name: str = "") -> str:
        """Where a cell is in the file, for a message."""
        place = f"{self.row_name(row)}, column {column + 1}"
        if name:
            place += f" ({shown(name)})"
        return place


class WideGrid(Grid):
    """Cells stored by row. Each array costs kilobytes, which a short column does not repay."""

    @property
    def height(self) -> int:
        return len(self.lines)

    @property
    def width(self) -> int:
        return len(self.lines[0])

    def rows(self, start: int, stop: int | None = None) -> Self:
        return replace(self, lines=self.lines[start:stop], skipped=self.skipped + start)

    def column(self, column: int) -> pa.ChunkedArray:
        cells = [row[int(column)].as_py() for row in self.lines]
        return pa.chunked_array([cells], pa.string())

    def row(self, row: int) -> list[str]:
        return [tidy(text) for text in self.lines[row].to_pylist()]

    def cell(self, row: int, column: int) -> str:
        return tidy(self.lines[row][int(column)].as_py())

    def pieces(self, columns: Sequence[int]) -> Iterator[pa.Array]:
        wanted = pa.array(columns, pa.int32())
        for row in self.lines:
            yield from row.take(wanted).chunks

    def as_matrix(self, flat: np.ndarray, width: int) -> np.ndarray:
        return flat.reshape(self.height, width)

    def with_first_column_as(self, columns: list[pa.ChunkedArray]) -> Self:
        starts = zip(*(column.to_pylist() for column in columns), strict=True)
        rows = [
            pa.chunked_array([start, *row[1:].chunks])
            for start, row in zip(starts, self.lines, strict=True)
        ]
        return replace(self, lines=rows)


def _chunked(line: pa.Array | pa.ChunkedArray) -> pa.ChunkedArray:
    if isinstance(line, pa.Array):
        return pa.chunked_array([line])
    return line
