"""Several tables in one grid, one below the other."""

import re
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from biarch.io.formats.grid import Grid
from biarch.io.layout.classified_cells import LEFT_COLUMNS, is_calendar_number
from biarch.io.layout.numbers import is_gap, is_number
from biarch.io.overrides import Options, choose_table
from biarch.panel.time_parsing import time_kind
from biarch.parallel.threads import run_all, using_threads

_MOST_CANDIDATES = 5000
_HEADER_DEPTH = 30  # rows from a header to its first values


@dataclass(frozen=True)
class _Block:
    top: int  # the row after the values of the block before
    header: int
    values: int  # the first row of them


def chosen_table(grid: Grid, options: Options) -> Grid:
    """The only table, or the one that `table` numbers or `header` lies in."""
    rows = _Rows(grid)
    tables = _tables(rows)
    if len(tables) < 2:
        choose_table([""], options.table)
        return grid
    if options.table is None and options.header_row is not None:
        chosen = max(sum(table.top < options.header_row for table in tables) - 1, 0)
    else:
        titles = [rows.title(table) or f"from {grid.row_name(table.header)}" for table in tables]
        chosen = choose_table(titles, options.table)
    return grid.rows(
        tables[chosen].top, tables[chosen + 1].top if chosen + 1 < len(tables) else None
    )


class _Rows:
    """The left part of each row, read when it is asked for."""

    def __init__(self, grid: Grid) -> None:
        self.grid, self.width = grid, min(grid.width, LEFT_COLUMNS)
        self.cells = lru_cache(maxsize=256)(self._read)
        # Blank rows and titles, which have nothing beyond their first cell.
        self.lone = _rows_with(grid.column(min(1, self.width - 1)), "")
        for column in range(2, self.width):
            if len(self.lone):
                self.lone = np.intersect1d(
                    self.lone, _rows_with(grid.column(column), ""), assume_unique=True
                )
        self.first = next(
            (row for row in range(min(grid.height, 1000)) if not self.is_lone(row)), 0
        )

    def _read(self, row: int) -> list[str]:
        return [self.grid.cell(row, column) for column in range(self.width)]

    def is_lone(self, row: int) -> bool:
        return sum(map(bool, self.cells(row))) < 2

    def has_values(self, row: int) -> bool:
        """Whether the row holds numbers, other than years and a repeat of a first row that counts up."""
        cells = self.cells(row)[1:]
        if not any(map(_is_value, cells)):
            return False
        is_grid = (
            len(cells) > 2
            and cells == self.cells(self.first)[1:]
            and not is_number(self.cells(row)[0])
        )
        return not (is_grid and _counts_up(cells))

    def title(self, block: _Block) -> str:
        above = range(max(block.top, block.header - _HEADER_DEPTH), block.header)
        return next((text for row in reversed(above) if (text := max(self.cells(row)))), "")


def _tables(rows: _Rows) -> list[_Block]:
    blocks: list[_Block] = []
    for row in _candidates(rows):
        if (not blocks or row > blocks[-1].values) and (block := _block_at(rows, row)):
            blocks.append(block)
    # Figures about the file, above the first table with times or in a single row, are no table.
    timed = [_has_times(rows, block) for block in blocks]
    tables: list[_Block] = []
    for index, block in enumerate(blocks):
        has_two_rows = block.values + 1 < rows.grid.height and rows.has_values(block.values + 1)
        is_table = timed[index] or (has_two_rows and (bool(tables) or not any(timed)))
        if is_table and not (tables and _continues(rows, tables[-1], block)):
            tables.append(block)
    return tables


def _candidates(rows: _Rows) -> list[int]:
    """Rows that follow a blank or a title, or that share the first or the last heading of the first row."""
    found = [np.array([rows.first]), np.setdiff1d(rows.lone + 1, rows.lone)]
    top = [
        row
        for row in range(rows.first, min(rows.grid.height, rows.first + 150))
        if not rows.is_lone(row)
    ]
    header = next((above for above, row in pairwise(top) if rows.has_values(row)), rows.first)
    filled = [column for column, text in enumerate(rows.cells(header)) if text]
    columns = [rows.grid.column(column) for column in {0, *filled[-1:]}]
    with using_threads(None):
        found += run_all(lambda cells: _rows_with(cells, cells[header].as_py()), columns)
    candidates = np.unique(np.concatenate([places[:_MOST_CANDIDATES] for places in found]))
    return candidates[candidates < rows.grid.height].tolist()


def _rows_with(cells: pa.ChunkedArray, text: str) -> np.ndarray:
    return pc.indices_nonzero(pc.equal(cells, text)).to_numpy().astype(np.intp)


def _block_at(rows: _Rows, header: int) -> _Block | None:
    """The block that this row heads: it has headings, and not gaps, above most of the next values."""
    if rows.is_lone(header) or rows.has_values(header) or _is_time(rows.cells(header)[0]):
        return None
    below = range(header + 1, min(header + _HEADER_DEPTH, rows.grid.height))
    values = next(filter(rows.has_values, below), None)
    if values is None:
        return None
    columns = [
        column for column, text in enumerate(rows.cells(values)) if column and _is_value(text)
    ]
    headings = {rows.cells(row)[column] for row in range(header, values) for column in columns}
    if 2 * sum(bool(text) and not is_gap(text) for text in headings) <= len(columns):
        return None
    above = range(header - 1, max(header - 200, -1), -1)
    return _Block(next(filter(rows.has_values, above), above.stop) + 1, header, values)


def _has_times(rows: _Rows, block: _Block) -> bool:
    headings = [text for row in range(block.header, block.values) for text in rows.cells(row)[1:]]
    return sum(map(_is_time, headings)) > 1 or any(map(_is_time, rows.cells(block.values)))


def _continues(rows: _Rows, table: _Block, block: _Block) -> bool:
    """Whether a block is the table's next page: the same header, no title of its own, and other rows."""
    if rows.cells(block.header) != rows.cells(table.header) or rows.title(block) not in (
        "",
        rows.title(table),
    ):
        return False
    starts = [
        [
            text
            for text in rows.cells(part.values)
            if text and not _is_value(text) and not is_gap(text)
        ]
        for part in (table, block)
    ]
    return starts[0] != starts[1] or not starts[0]


def _is_value(text: str) -> bool:
    return is_number(text) and not is_calendar_number(text) and not re.fullmatch(r"\d+M", text)


def _is_time(text: str) -> bool:
    return is_calendar_number(text) or (not is_number(text) and bool(time_kind(text)))


def _counts_up(texts: list[str]) -> bool:
    try:
        return bool((np.diff(np.array(texts, dtype=float)) > 0).all())
    except ValueError:
        return False
