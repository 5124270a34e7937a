"""A rectangle of text cells: what every tabular format is turned into."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from biarch.io.text import shown, tidy
from biarch.parallel.threads import run_all, using_threads

_PART = 1 << 21  # cells that one thread encodes at a time


@dataclass(frozen=True)
class Grid:
    table: pa.Table  # strings without nulls, header rows included
    sep: str = ""  # the separator, which hints at the decimal mark; "" if the format has typed numbers
    skipped: int = 0  # rows of the file above the table

    @classmethod
    def of(cls, columns: Sequence[pa.Array | pa.ChunkedArray], sep: str = "") -> "Grid":
        return cls(pa.table(list(columns), names=[str(j) for j in range(len(columns))]), sep)

    @property
    def height(self) -> int:
        return self.table.num_rows

    @property
    def width(self) -> int:
        return self.table.num_columns

    def rows(self, start: int, stop: int | None = None) -> "Grid":
        length = None if stop is None else max(stop - start, 0)
        return replace(self, table=self.table.slice(start, length), skipped=self.skipped + start)

    def cell(self, row: int, column: int) -> str:
        return tidy(self.table.column(int(column))[int(row)].as_py())

    def row(self, row: int) -> list[str]:
        return [tidy(column[int(row)].as_py()) for column in self.table.columns]

    def distinct(self, column: int) -> tuple[np.ndarray, list[str]]:
        """A column as codes into its distinct texts."""
        cells = self.table.column(column)
        with using_threads(None):
            parts = run_all(
                pa.ChunkedArray.dictionary_encode, [cells[i : i + _PART] for i in range(0, len(cells) + 1, _PART)]
            )
        encoded = pa.chunked_array([chunk for part in parts for chunk in part.chunks], parts[0].type).combine_chunks()
        return encoded.indices.to_numpy(), encoded.dictionary.to_pylist()

    def row_name(self, row: int) -> str:
        return f"row {self.skipped + row + 1}"

    def place(self, row: int, column: int, name: str = "") -> str:
        return f"{self.row_name(row)}, column {column + 1}" + (f" ({shown(name)})" if name else "")
