"""In a table with one curve per row: which rows are curves."""

import re

import numpy as np
import pyarrow.compute as pc

from biarch.io.formats.grid import Grid
from biarch.io.layout import headings
from biarch.io.layout.cell_values import BAD, EMPTY, NUMBER
from biarch.io.layout.records import Key
from biarch.panel.time_parsing import time_kind

_LONGEST_NAME = 60  # characters; a longer text below the last number is taken for a footnote
_REMARK = re.compile(r":$|\b(rows|records|count|version|updated?|exported|source)\b", re.IGNORECASE)


def curve_rows(
    body: Grid,
    columns: list[int],
    states: np.ndarray,
    *,
    keys: list[Key],
    header: list[str],
    notes: list[str],
) -> np.ndarray:
    """Which rows are curves, and not empty rows, units, repeated headers or footnotes."""
    n_filled = (states != EMPTY).sum(axis=1)
    n_names = np.zeros(body.height, dtype=int)
    for key in keys:
        n_names += key.filled()
    keep = (n_names > 0) | (n_filled > 0)
    empty_rows = np.flatnonzero(~keep)
    number_rows = np.flatnonzero((states == NUMBER).any(axis=1))
    if not len(number_rows):
        return keep

    # Units stand above the first number.
    for row in range(number_rows[0]):
        has_words = (states[row] == BAD).any()
        if has_words and _is_units(body, row, columns, is_named=n_names[row] > 0):
            keep[row] = False

    # A header may come again on each page, but not straight below itself.
    for row in _rows_like_header(body, columns, header):
        repeats = _repeats_header(body.row(row), columns, header, is_named=n_names[row] > 0)
        keep[row] = row == 0 or not repeats

    # The table ends at the first empty row after its numbers.
    last = _last_row_of_values(body, states, number_rows, empty_rows, notes)
    end = empty_rows[empty_rows > last].min(initial=body.height)
    keep[end:] = False

    # Until then, a row is either a curve without numbers or a footnote.
    for row in range(last + 1, end):
        if n_filled[row]:
            keep[row] = n_filled[row] > len(columns) / 2
        else:
            is_fully_named = n_names[row] >= n_names[last]
            has_sentence = any(_is_sentence(key.text_of(row)) for key in keys)
            keep[row] = is_fully_named and not has_sentence
    return keep


def _is_units(body: Grid, row: int, columns: list[int], *, is_named: bool) -> bool:
    """Whether a row of words is the same in every column, has no name, or is named like a unit."""
    texts = {body.cell(row, j) for j in columns} - {""}
    if len(texts) == 1 or not is_named:
        return True
    return any(map(headings.names_measure, body.row(row)))


def _rows_like_header(body: Grid, columns: list[int], header: list[str]) -> list[int]:
    """The rows that match the header at both ends, which spares reading every row in full."""
    alike = np.ones(body.height, dtype=bool)
    for column in (columns[0], columns[-1]):
        if not header[column]:
            return []
        alike &= pc.equal(body.column(column), header[column]).to_numpy()
    return np.flatnonzero(alike).tolist()


def _repeats_header(
    cells: list[str], columns: list[int], header: list[str], *, is_named: bool
) -> bool:
    if time_kind(header[columns[0]]) == "number":
        # Plain numbers may equal the header by chance, so then the label must repeat too.
        return is_named and cells == header
    return all(cells[j] == header[j] for j in columns)


def _last_row_of_values(
    body: Grid,
    states: np.ndarray,
    number_rows: np.ndarray,
    empty_rows: np.ndarray,
    notes: list[str],
) -> int:
    """The last row with a number, apart from remarks below the table such as "Rows, 25"."""
    last = int(number_rows[-1])
    breaks = empty_rows[(empty_rows > number_rows[0]) & (empty_rows < last)]
    if not len(breaks):
        return last
    last_break = breaks[-1]
    # A remark has one figure, where a curve would fill more columns.
    fills_more_columns = (states[last_break:, 1:] != EMPTY).any()
    if fills_more_columns or not any(map(_REMARK.search, body.row(last))):
        return last
    notes.append(f"Left out the remarks below the table, from {body.row_name(last_break + 1)}.")
    return int(number_rows[number_rows < last_break][-1])


def _is_sentence(text: str) -> bool:
    return len(text) > _LONGEST_NAME or ":" in text
