"""A sample of a grid's cells, classed so that the layout can be judged without reading them all."""

import re
from collections import Counter

import numpy as np

from biarch.io.formats.grid import Grid
from biarch.io.layout.numbers import is_gap, is_number
from biarch.io.options import Options
from biarch.io.text import tidy
from biarch.panel.time_parsing import time_kind

_TOP_ROWS, _OTHER_ROWS, LEFT_COLUMNS, _RIGHT_COLUMNS = 150, 50, 80, 10


class Sample:
    """The top rows and some further down, each cell classed as "", gap, number, time or text."""

    def __init__(self, grid: Grid, options: Options) -> None:
        self.skipped = grid.skipped
        spread = np.linspace(0, grid.height - 1, _OTHER_ROWS).astype(int)
        rows = np.union1d(np.arange(min(_TOP_ROWS, grid.height)), spread)
        self.columns = [j for j in range(grid.width) if j < LEFT_COLUMNS or j >= grid.width - _RIGHT_COLUMNS]
        cells = {j: [tidy(text) for text in grid.table.column(j).take(rows).to_pylist()] for j in self.columns}
        classes = {text: _class_of(text, options) for text in set().union(*cells.values())}
        self.text = {int(r): {j: cells[j][i] for j in self.columns} for i, r in enumerate(rows)}
        self.kind = {r: {j: classes[text] for j, text in row.items()} for r, row in self.text.items()}
        self.rows = [r for r, row in self.text.items() if any(row.values())]
        self.top = [r for r in self.rows if r < _TOP_ROWS]
        # Titles and footnotes hold no numbers, so they get no say in what a column is.
        self.body = [r for r in self.rows if {"number", "gap"} & set(self.kind[r].values())]
        voters = self.body[1:] or self.body
        counts = {j: Counter(self.kind[r][j] for r in voters) for j in self.columns}
        self.numeric = [j for j, counted in counts.items() if _is_numeric(counted)]
        self.worded = [j for j, n in counts.items() if j not in self.numeric and n["text"] + n["time"]]

    def count(self, row: int, *kinds: str) -> int:
        """How many of the row's cells in numeric columns are of these kinds."""
        return sum(self.kind[row][j] in kinds for j in self.numeric)

    def is_dated(self, row: int, column: int) -> bool:
        return self.kind[row][column] == "time" or is_calendar_number(self.text[row][column])

    def after(self, row: int) -> list[int]:
        return [r for r in self.rows if r > row]


def _is_numeric(counted: Counter[str]) -> bool:
    words = counted["text"] + counted["time"]
    # Among words and no numbers, NA is Namibia.
    return counted["number"] + counted["gap"] >= words if counted["number"] else counted["gap"] > 0 == words


def _class_of(text: str, options: Options) -> str:
    if not text:
        return ""
    if is_gap(text, options):
        return "gap"
    if is_number(text):
        return "number"
    return "time" if time_kind(text) else "text"


def is_calendar_number(text: str) -> bool:
    compact = re.fullmatch(r"(19|20)\d\d(0[1-9]|1[0-2])([0-3]\d)?", text)
    return bool(compact) or (text[:4].isdecimal() and time_kind(text) == "A")
