"""Several tables in one grid, one below the other."""

import re
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from biarch.io.formats.grid import Grid
from biarch.io.layout.calendar_texts import is_calendar_number
from biarch.io.layout.classified_cells import LEFT_COLUMNS, TOP_ROWS
from biarch.io.layout.numbers import is_gap, is_number
from biarch.io.overrides import Options, choose_table
from biarch.panel.time_parsing import time_kind
from biarch.parallel.threads import run_all, using_threads

# Rows are read here one cell at a time, so every search has a bound.
_MOST_CANDIDATES = 5000  # rows of each sort that are tried as a header
_MOST_LEADING_TITLES = 1000  # rows searched for the first that fills two cells
_HEADER_DEPTH = 30  # rows from a header down to its first values, or up to its title
_MOST_ROWS_BETWEEN = 200  # from a header up to the values of the table before
_CACHED_ROWS = 256  # more than one such search reads


@dataclass(frozen=True)
class _Block:
    """A header with values below it, which may be a table, a further page of one, or neither."""

    top: int  # the row after the values of the block before
    header: int
    first_values: int


def chosen_table(grid: Grid, options: Options) -> Grid:
    """The only table, or the one that `table` numbers or `header` lies in."""
    rows = _Rows(grid)
    tables = _tables(rows)
    if len(tables) < 2:
        choose_table([""], options.table)  # which refuses any number but 1
        return grid
    if options.table is None and options.header_row is not None:
        n_begun = sum(table.top < options.header_row for table in tables)
        chosen = max(n_begun - 1, 0)
    else:
        titles = [rows.title(table) or f"from {grid.row_name(table.header)}" for table in tables]
        chosen = choose_table(titles, options.table)
    if chosen == len(tables) - 1:
        return grid.rows(tables[chosen].top)
    return grid.rows(tables[chosen].top, tables[chosen + 1].top)


class _Rows:
    """The left part of each row, read when it is asked for."""

    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        self.width = min(grid.width, LEFT_COLUMNS)
        self.cells = lru_cache(maxsize=_CACHED_ROWS)(self._read)
        leading = range(min(grid.height, _MOST_LEADING_TITLES))
        self.first = next(filter(self.has_several_cells, leading), 0)

    def _read(self, row: int) -> list[str]:
        return [self.grid.cell(row, column) for column in range(self.width)]

    def has_several_cells(self, row: int) -> bool:
        return sum(map(bool, self.cells(row))) > 1

    def has_values(self, row: int) -> bool:
        """Whether the row holds numbers that are neither years nor the first row's grid again."""
        label, *cells = self.cells(row)
        if not any(map(_is_value, cells)):
            return False
        repeats_first = len(cells) > 2 and cells == self.cells(self.first)[1:]
        is_grid_of_times = repeats_first and not is_number(label) and _counts_up(cells)
        return not is_grid_of_times

    def title(self, block: _Block) -> str:
        """A text from the nearest row above the block's header that is not empty."""
        highest = max(block.top, block.header - _HEADER_DEPTH)
        for row in reversed(range(highest, block.header)):
            text = max(self.cells(row))  # any text sorts after an empty cell
            if text:
                return text
        return ""

    def blanks_and_titles(self) -> np.ndarray:
        """The rows that have nothing beyond their first cell."""
        second_column = min(1, self.width - 1)
        found = _rows_with(self.grid.column(second_column), "")
        for column in range(2, self.width):
            if not len(found):
                break
            empty = _rows_with(self.grid.column(column), "")
            found = np.intersect1d(found, empty, assume_unique=True)
        return found


def _tables(rows: _Rows) -> list[_Block]:
    blocks = _blocks(rows)
    timed = [_has_times(rows, block) for block in blocks]
    tables: list[_Block] = []
    for block, has_times in zip(blocks, timed, strict=True):
        if not has_times:
            # Figures about the file stand above the first table with times, or in a single row.
            is_preamble = not tables and any(timed)
            if is_preamble or not _has_second_row(rows, block):
                continue
        if tables and _continues(rows, tables[-1], block):
            continue
        tables.append(block)
    return tables


def _blocks(rows: _Rows) -> list[_Block]:
    blocks: list[_Block] = []
    for row in _candidates(rows):
        if blocks and row <= blocks[-1].first_values:  # a further row of the same header
            continue
        block = _block_at(rows, row)
        if block is not None:
            blocks.append(block)
    return blocks


def _candidates(rows: _Rows) -> list[int]:
    """Rows that follow a blank or a title, or share an end cell with the first header."""
    breaks = rows.blanks_and_titles()
    after_breaks = np.setdiff1d(breaks + 1, breaks)

    header = _first_header(rows)
    filled = [column for column, text in enumerate(rows.cells(header)) if text]
    end_columns = [rows.grid.column(column) for column in {0, *filled[-1:]}]
    with using_threads(None):
        like_header = run_all(lambda cells: _rows_with(cells, cells[header].as_py()), end_columns)

    found = [np.array([rows.first]), after_breaks, *like_header]
    candidates = np.unique(np.concatenate([places[:_MOST_CANDIDATES] for places in found]))
    return candidates[candidates < rows.grid.height].tolist()


def _first_header(rows: _Rows) -> int:
    """The last row of several cells before the first values."""
    stop = min(rows.grid.height, rows.first + TOP_ROWS)
    top = filter(rows.has_several_cells, range(rows.first, stop))
    for above, row in pairwise(top):
        if rows.has_values(row):
            return above
    return rows.first


def _rows_with(cells: pa.ChunkedArray, text: str) -> np.ndarray:
    return pc.indices_nonzero(pc.equal(cells, text)).to_numpy().astype(np.intp)


def _block_at(rows: _Rows, header: int) -> _Block | None:
    """The block that this row heads, if there are headings above most of the next values."""
    if not rows.has_several_cells(header) or rows.has_values(header):
        return None
    if _is_time(rows.cells(header)[0]):  # a row of data that lacks its values
        return None
    below = range(header + 1, min(header + _HEADER_DEPTH, rows.grid.height))
    first_values = next(filter(rows.has_values, below), None)
    if first_values is None:
        return None

    cells = rows.cells(first_values)
    columns = [column for column in range(1, rows.width) if _is_value(cells[column])]
    texts = {rows.cells(row)[column] for row in range(header, first_values) for column in columns}
    headings = [text for text in texts if text and not is_gap(text)]
    if len(headings) <= len(columns) / 2:
        return None

    limit = max(header - _MOST_ROWS_BETWEEN, -1)
    previous_values = next(filter(rows.has_values, range(header - 1, limit, -1)), limit)
    return _Block(top=previous_values + 1, header=header, first_values=first_values)


def _has_times(rows: _Rows, block: _Block) -> bool:
    """Whether the block has times across its header, or one in its first row of values."""
    header_rows = range(block.header, block.first_values)
    headings = [text for row in header_rows for text in rows.cells(row)[1:]]
    has_times_across = sum(map(_is_time, headings)) > 1
    return has_times_across or any(map(_is_time, rows.cells(block.first_values)))


def _has_second_row(rows: _Rows, block: _Block) -> bool:
    second = block.first_values + 1
    return second < rows.grid.height and rows.has_values(second)


def _continues(rows: _Rows, table: _Block, block: _Block) -> bool:
    """Whether a block is the table's next page: the same header, and no title of its own."""
    if rows.cells(block.header) != rows.cells(table.header):
        return False
    if rows.title(block) not in ("", rows.title(table)):
        return False
    # A next page goes on to other rows, where another table starts with the same one.
    labels = _first_labels(rows, table)
    return not labels or labels != _first_labels(rows, block)


def _first_labels(rows: _Rows, block: _Block) -> list[str]:
    """The names and times in the block's first row of values."""
    filled = filter(None, rows.cells(block.first_values))
    return [text for text in filled if not _is_value(text) and not is_gap(text)]


def _is_value(text: str) -> bool:
    if not is_number(text) or is_calendar_number(text):
        return False
    return not re.fullmatch(r"\d+M", text)  # 3M may be a maturity


def _is_time(text: str) -> bool:
    if is_calendar_number(text):
        return True
    return not is_number(text) and bool(time_kind(text))


def _counts_up(texts: list[str]) -> bool:
    try:
        numbers = np.array(texts, dtype=float)
    except ValueError:
        return False
    return bool((np.diff(numbers) > 0).all())
