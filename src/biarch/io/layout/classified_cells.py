"""A sample of a grid's cells, classed so that the layout can be judged without reading them all."""

import re
from collections import Counter
from itertools import takewhile

import numpy as np
import pyarrow as pa

from biarch.io.formats.grid import Grid
from biarch.io.layout.numbers import declared_gaps, is_gap, is_number
from biarch.io.layout.time_format import is_a_count, respell
from biarch.io.overrides import Options
from biarch.io.text import tidy
from biarch.panel.time_parsing import time_kind

_TOP_ROWS, _OTHER_ROWS, LEFT_COLUMNS, _RIGHT_COLUMNS = 150, 50, 80, 10


class Sample:
    """The top rows and some further down, each cell classed as "", gap, number, time or text."""

    def __init__(self, grid: Grid, options: Options) -> None:
        self.skipped = grid.skipped
        spread = np.linspace(0, grid.height - 1, _OTHER_ROWS).astype(int)
        rows = np.union1d(np.arange(min(_TOP_ROWS, grid.height)), spread)
        self.columns = [
            j for j in range(grid.width) if j < LEFT_COLUMNS or j >= grid.width - _RIGHT_COLUMNS
        ]
        written = {j: _take(grid.column(j), rows) for j in self.columns}
        if grid.sep == ",":
            _keep_prose_in_one_cell(list(written.values()))
        cells = {j: [tidy(text) for text in column] for j, column in written.items()}
        classes = _classes(cells, options)
        self.text = {int(r): {j: cells[j][i] for j in self.columns} for i, r in enumerate(rows)}
        self.kind = {
            r: {j: classes[text] for j, text in row.items()} for r, row in self.text.items()
        }
        self.rows = [r for r, row in self.text.items() if any(row.values())]
        self.top = [r for r in self.rows if r < _TOP_ROWS]
        # Titles and footnotes hold no numbers, so they get no say in what a column is.
        self.body = [r for r in self.rows if {"number", "gap"} & set(self.kind[r].values())]
        voters = self.body[1:] or self.body
        counts = {j: Counter(self.kind[r][j] for r in voters) for j in self.columns}
        self.numeric = [j for j, counted in counts.items() if _is_numeric(counted)]
        self.worded = [
            j for j, n in counts.items() if j not in self.numeric and n["text"] + n["time"]
        ]

    def count(self, row: int, *kinds: str) -> int:
        """How many of the row's cells in numeric columns are of these kinds."""
        return sum(self.kind[row][j] in kinds for j in self.numeric)

    def is_dated(self, row: int, column: int) -> bool:
        return self.kind[row][column] == "time" or is_calendar_number(self.text[row][column])

    def is_on_calendar(self, row: int, column: int) -> bool:
        """Dated, and not by a maturity or an age, which name curves where there are dates as well."""
        text = self.text[row][column]
        return self.is_dated(row, column) and (
            is_calendar_number(text) or time_kind(text) not in ("maturity", "number")
        )

    def after(self, row: int) -> list[int]:
        return [r for r in self.rows if r > row]


def _is_numeric(counted: Counter[str]) -> bool:
    words = counted["text"] + counted["time"]
    # Among words and no numbers, NA is Namibia.
    return (
        counted["number"] + counted["gap"] >= words
        if counted["number"]
        else counted["gap"] > 0 == words
    )


def _take(column: pa.ChunkedArray, rows: np.ndarray) -> list[str]:
    """Arrow's own take would first copy the whole column."""
    top = column[:_TOP_ROWS].to_pylist()
    return top + [column[row].as_py() for row in rows[len(top) :].tolist()]


def _keep_prose_in_one_cell(columns: list[list[str]]) -> None:
    """Above the header, a sentence's commas have a space after them, where the table's own have none."""
    rows = {
        index: cells for index, cells in enumerate(zip(*columns, strict=True)) if any(cells[1:])
    }
    spaced = list(
        takewhile(lambda index: all(text[0] == " " for text in rows[index][1:] if text), rows)
    )
    below = list(rows.values())[len(spaced) :]
    # A table, or just its header, may be typed with spaces too. So it takes a sentence, and then a header.
    if (
        not spaced
        or len(below) < 2
        or len("".join(rows[spaced[-1]]).split()) <= sum(map(bool, rows[spaced[-1]]))
    ):
        return
    corner, *names = below[0]
    names = [name for name in names if name]
    has_values = any(
        is_gap(name) or (is_number(name) and not is_calendar_number(name)) for name in names
    )
    if not has_values and not time_kind(corner) and len(set(names)) == len(names):
        for column in columns[1:]:
            for index in spaced:
                column[index] = ""


def _classes(cells: dict[int, list[str]], options: Options) -> dict[str, str]:
    texts, gaps = sorted(set().union(*cells.values())), declared_gaps(options)
    classes = {text: "gap" if text in gaps else _class_of(text) for text in texts}
    if options.time_format and not is_a_count(options.time_format):
        classes |= {
            text: "time"
            for text, usual in zip(texts, respell(texts, options.time_format), strict=True)
            if usual
        }
    return classes | _classes_of_months(cells, classes)


def _classes_of_months(cells: dict[int, list[str]], classes: dict[str, str]) -> dict[str, str]:
    """3M is three months beside 10Y or in a row of its own, three million among its like, or else a name."""
    months = {text for text in classes if re.fullmatch(r"\d{1,3}[mM]", text)}
    if not months:
        return {}
    others = classes.keys() - months
    if any(time_kind(text) == "maturity" for text in others if classes[text] == "time"):
        return dict.fromkeys(months, "time")
    rows = {row for column in cells.values() for row, text in enumerate(column) if text in months}
    first_row = [column[min(rows)] for column in cells.values()]
    if (
        len(rows) == 1
        and len(months) > 1
        and not any(classes[text] == "number" for text in first_row if text in others)
    ):
        usual = "time"
    elif len(months) > 2 or any(
        classes[text] == "number" and text[-1] in "kKMB" for text in others
    ):
        usual = "number"
    else:
        usual = "text"
    return {text: usual if text.isupper() else "text" for text in months}  # 3m may be metres


def _class_of(text: str) -> str:
    if not text:
        return ""
    if is_gap(text):
        return "gap"
    if is_number(text):
        return "number"
    return "time" if time_kind(text) else "text"


def is_calendar_number(text: str) -> bool:
    """A year, or a year run together with a quarter, a month, a week or a day."""
    compact = re.fullmatch(r"(19|20)\d\d([1-4]|0[1-9]|[1-4]\d|5[0-3]|(0[1-9]|1[0-2])[0-3]\d)", text)
    dotted = re.fullmatch(r"(0[1-9]|1[0-2])\.(19|20)\d\d", text)
    return bool(compact or dotted) or (text[:4].isdecimal() and time_kind(text) == "A")
