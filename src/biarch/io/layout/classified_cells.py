"""A sample of a grid's cells, classed so that the layout can be found without reading them all."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import takewhile
from typing import Literal

import numpy as np
import pyarrow as pa

from biarch.io.formats.grid import Grid
from biarch.io.layout.calendar_texts import is_calendar_number
from biarch.io.layout.numbers import declared_gaps, is_gap, is_number
from biarch.io.layout.time_format import is_a_count, respell
from biarch.io.overrides import Options
from biarch.io.text import tidy
from biarch.panel.time_parsing import time_kind

TOP_ROWS = 150  # the header must lie within these, unless the caller gives its row
_SPREAD_ROWS = 50  # evenly spaced to the last row, since a column may be empty at the top
LEFT_COLUMNS = 80  # labels and times are looked for in these, however wide the table is
_RIGHT_COLUMNS = 10  # totals, notes and flags may follow the values

_MONTHS_OR_MILLIONS = re.compile(r"\d{1,3}[mM]")

Kind = Literal["", "gap", "number", "time", "text"]


class Sample:
    """The top rows and some further down, with the kind of each cell.

    Attributes
    ----------
    text, kind : dict of dict
        Each sampled cell, by its row and column in the grid.
    columns : list of int
        The sampled columns.
    numeric, worded : list of int
        The columns that hold mainly numbers and gaps, and the others that hold words or times.
    rows : list of int
        The sampled rows that are not empty.
    top, body : list of int
        Of those rows, the ones that may be a header, and the ones with a number or a gap.
    """

    def __init__(self, grid: Grid, options: Options) -> None:
        self.skipped = grid.skipped
        first_on_right = grid.width - _RIGHT_COLUMNS
        self.columns = [j for j in range(grid.width) if j < LEFT_COLUMNS or j >= first_on_right]

        rows = _sampled_rows(grid.height)
        cells = _tidy_columns(grid, rows, self.columns)
        kinds = _kinds_by_text(cells, options)
        self.text: dict[int, dict[int, str]] = {}
        self.kind: dict[int, dict[int, Kind]] = {}
        for index, row in enumerate(rows):
            self.text[row] = {j: cells[j][index] for j in self.columns}
            self.kind[row] = {j: kinds[text] for j, text in self.text[row].items()}

        self.rows = [row for row in rows if any(self.text[row].values())]
        self.top = [row for row in self.rows if row < TOP_ROWS]
        self.body = [row for row in self.rows if {"number", "gap"} & set(self.kind[row].values())]

        # Titles and footnotes hold no numbers, so only the body decides what a column is.
        # Its first row may be a header of years.
        deciding_rows = self.body[1:] or self.body
        self.numeric: list[int] = []
        self.worded: list[int] = []
        for column in self.columns:
            counts = Counter(self.kind[row][column] for row in deciding_rows)
            if _is_numeric(counts):
                self.numeric.append(column)
            elif counts["text"] or counts["time"]:
                self.worded.append(column)

    def in_row(self, row: int, columns: Iterable[int]) -> list[str]:
        return [self.text[row][column] for column in columns]

    def in_column(self, column: int, rows: Iterable[int]) -> list[str]:
        return [self.text[row][column] for row in rows]

    def numbers_in(self, column: int) -> list[str]:
        """The texts of the column's numbers."""
        return [self.text[row][column] for row in self.body if self.kind[row][column] == "number"]

    def count(self, row: int, *kinds: Kind) -> int:
        """How many of the row's cells in numeric columns are of these kinds."""
        return sum(self.kind[row][j] in kinds for j in self.numeric)

    def is_mostly(self, row: int, *kinds: Kind) -> bool:
        """Whether over half of the row's cells in numeric columns are of these kinds."""
        return self.count(row, *kinds) > len(self.numeric) / 2

    def is_dated(self, row: int, column: int) -> bool:
        """Whether the cell is spelled as a time, or is a number such as 2015 or 201507."""
        return self.kind[row][column] == "time" or is_calendar_number(self.text[row][column])

    def is_on_calendar(self, row: int, column: int) -> bool:
        """Dated, and not by a maturity or an age, which name curves where there are dates too."""
        text = self.text[row][column]
        if is_calendar_number(text):
            return True
        return self.kind[row][column] == "time" and time_kind(text) not in ("maturity", "number")

    def above(self, row: int) -> list[int]:
        """The top rows before this one."""
        return [other for other in self.top if other < row]

    def below(self, row: int) -> list[int]:
        return [other for other in self.rows if other > row]


def _sampled_rows(height: int) -> list[int]:
    top = np.arange(min(TOP_ROWS, height))
    spread = np.linspace(0, height - 1, _SPREAD_ROWS).astype(int)
    return np.union1d(top, spread).tolist()


def _tidy_columns(grid: Grid, rows: list[int], columns: list[int]) -> dict[int, list[str]]:
    written = {j: _take(grid.column(j), rows) for j in columns}
    if grid.sep == ",":
        # This goes by the spaces after commas, which tidying removes.
        _keep_prose_in_one_cell(list(written.values()))
    return {j: [tidy(text) for text in texts] for j, texts in written.items()}


def _take(column: pa.ChunkedArray, rows: list[int]) -> list[str]:
    # Arrow's own take would first copy the whole column.
    top = column[:TOP_ROWS].to_pylist()
    return top + [column[row].as_py() for row in rows[len(top) :]]


def _keep_prose_in_one_cell(columns: list[list[str]]) -> None:
    """Empty all but the first cell of each sentence above the header that commas have split."""
    all_rows = enumerate(zip(*columns, strict=True))
    split_rows = {index: cells for index, cells in all_rows if any(cells[1:])}
    # A sentence's commas have a space after them, where the table's own have none.
    spaced = list(takewhile(lambda index: _has_spaced_commas(split_rows[index]), split_rows))
    below = list(split_rows.values())[len(spaced) :]
    if not spaced or len(below) < 2:
        return
    # A table, or just its header, may be typed with spaces too.
    # So it takes a sentence, and then a header.
    if _is_sentence(split_rows[spaced[-1]]) and _is_header(below[0]):
        for column in columns[1:]:
            for index in spaced:
                column[index] = ""


def _has_spaced_commas(cells: tuple[str, ...]) -> bool:
    return all(text.startswith(" ") for text in cells[1:] if text)


def _is_sentence(cells: tuple[str, ...]) -> bool:
    """Whether the row has more words than filled cells."""
    words = "".join(cells).split()
    return len(words) > sum(map(bool, cells))


def _is_header(cells: tuple[str, ...]) -> bool:
    """Whether the row holds distinct names or years, and neither values nor a time of its own."""
    corner = cells[0]
    names = [name for name in cells[1:] if name]
    for name in names:
        is_value = is_number(name) and not is_calendar_number(name)
        if is_value or is_gap(name):
            return False
    return not time_kind(corner) and len(set(names)) == len(names)


def _is_numeric(counts: Counter[Kind]) -> bool:
    n_words = counts["text"] + counts["time"]
    if counts["number"]:
        return counts["number"] + counts["gap"] >= n_words
    # Among words and no numbers, NA is Namibia.
    return counts["gap"] > 0 and n_words == 0


def _kinds_by_text(cells: dict[int, list[str]], options: Options) -> dict[str, Kind]:
    texts = sorted(set().union(*cells.values()))
    gaps = declared_gaps(options)
    kinds = {text: _kind_of(text, gaps) for text in texts}
    if options.time_format and not is_a_count(options.time_format):
        for text, respelled in zip(texts, respell(texts, options.time_format), strict=True):
            if respelled:
                kinds[text] = "time"
    return kinds | _months_or_millions(cells, kinds)


def _kind_of(text: str, gaps: set[str]) -> Kind:
    if not text:
        return ""
    if text in gaps or is_gap(text):
        return "gap"
    if is_number(text):
        return "number"
    if time_kind(text):
        return "time"
    return "text"


def _months_or_millions(cells: dict[int, list[str]], kinds: dict[str, Kind]) -> dict[str, Kind]:
    """The kind of each text like 3M, which may be three months, three million or a name."""
    doubtful = {text for text in kinds if _MONTHS_OR_MILLIONS.fullmatch(text)}
    if not doubtful:
        return {}
    others = kinds.keys() - doubtful
    other_times = (text for text in others if kinds[text] == "time")
    if any(time_kind(text) == "maturity" for text in other_times):  # such as 10Y
        return dict.fromkeys(doubtful, "time")

    other_numbers = {text for text in others if kinds[text] == "number"}
    has_multipliers = any(text[-1] in "kKMB" for text in other_numbers)
    kind: Kind
    if len(doubtful) > 1 and _have_own_row(doubtful, cells, other_numbers):
        kind = "time"
    elif len(doubtful) > 2 or has_multipliers:
        kind = "number"
    else:
        kind = "text"
    return {text: kind if text.isupper() else "text" for text in doubtful}  # 3m may be metres


def _have_own_row(texts: set[str], cells: dict[int, list[str]], numbers: set[str]) -> bool:
    """Whether the texts all stand in one row, which has none of the numbers."""
    rows = {row for column in cells.values() for row, text in enumerate(column) if text in texts}
    if len(rows) > 1:
        return False
    row = rows.pop()
    return not any(column[row] in numbers for column in cells.values())
