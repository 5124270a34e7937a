"""Records from a table with one curve per row."""

import re

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from biarch.errors import option
from biarch.io.formats.grid import Grid
from biarch.io.layout import headings
from biarch.io.layout.bad_cells import check_unnamed, read_body, refuse_bad_cells
from biarch.io.layout.classified_cells import Sample
from biarch.io.layout.codes import last_given
from biarch.io.layout.column_roles import split_columns
from biarch.io.layout.numbers import BAD, EMPTY, NUMBER
from biarch.io.layout.orientation import Across
from biarch.io.layout.records import Key, Records
from biarch.io.layout.unread_times import refuse_unread_headings
from biarch.io.overrides import Options
from biarch.panel.time_parsing import time_kind

_REMARK = re.compile(r":$|\b(rows|records|count|version|updated?|exported|source)\b", re.IGNORECASE)


def read_across(
    grid: Grid, sample: Sample, layout: Across, options: Options, notes: list[str]
) -> Records:
    header = [""] * grid.width if layout.header is None else grid.row(layout.header)
    columns, others = split_columns(grid, header, sample, layout, options, notes)
    titles = [name.split("\\")[0] for name in header]
    body = grid.rows(layout.start)
    if (
        layout.header is not None
        and body.height
        and _names_the_keys(body, sample, layout, header, others)
    ):
        titles = [below or above for below, above in zip(body.row(0), titles, strict=True)]
        body = body.rows(1)
    if layout.header is not None:
        check_unnamed(body, [j for j in others if not header[j] and j > columns[0]])
        others = [j for j in others if header[j] or j < columns[0] or j == grid.width - 1]
    values, states = read_body(body, columns, options, notes)
    keys = [_key(body, j, titles[j], layout) for j in others]
    keep = _curve_rows(body, keys, states, header, columns, notes)
    refuse_bad_cells(body, columns, states, keep, header, options)
    has_times = layout.has_times
    if layout.header is None:
        labels = [str(number + 1) for number in range(len(columns))]
        notes.append(
            "The table has no header, so its columns were numbered. "
            f"If it has one, add {option('header', str(body.skipped + 1))}."
        )
    else:
        labels = _with_years_above(grid, layout.header, columns, [header[j] for j in columns])
        labels = labels if has_times or options.time == "none" else _without_stem(labels)
        has_times = has_times or labels[0] != header[columns[0]]
        if not has_times and options.time != "none":
            refuse_unread_headings(labels, grid.place(layout.header, columns[0]), options)
    records = Records(
        _with_sections(_fill_merged(keys, keep), keep, states),
        values,
        labels,
        body.row_name,
        time_place=lambda time: grid.place(layout.header or 0, columns[time]),
        has_times=has_times,
        time_heading=next((name for name in header[: columns[0]] if headings.names_time(name)), ""),
        has_header=layout.header is not None,
    )
    return records.where(keep)


def _key(body: Grid, column: int, title: str, layout: Across) -> Key:
    codes, texts = body.distinct(column)
    if layout.header is None:  # classes may be written as floats, like the values
        texts = [
            f"{float(text):.10g}" if re.fullmatch(r"-?\d\.\d+e\+\d\d?|-?\d+\.0+", text) else text
            for text in texts
        ]
    return Key.of(title or str(column + 1), codes, texts)


def _with_sections(keys: list[Key], keep: np.ndarray, states: np.ndarray) -> list[Key]:
    """Where the same names come again under each subheading, the subheadings are a dimension."""
    empty = (states == EMPTY).all(axis=1)
    titles, curves = np.flatnonzero(keep & empty), keep & ~empty
    if not keys or not len(titles) or not curves.any():
        return keys
    names = pd.MultiIndex.from_arrays([key.codes[curves] for key in keys])
    above = np.searchsorted(titles, np.arange(len(keep)), side="right")
    if names.is_unique or not pd.MultiIndex.from_arrays([*names.codes, above[curves]]).is_unique:
        return keys
    texts = [keys[0].values[keys[0].codes[row]] for row in titles]
    keep[titles] = False
    return [*keys, Key.of("section", above, ["", *texts], "measure")]


def _names_the_keys(
    body: Grid, sample: Sample, layout: Across, header: list[str], others: list[int]
) -> bool:
    """Whether the row under the times holds the label columns' names, as in pivot tables."""
    row = layout.start
    if row not in sample.kind or not others:
        return False
    corner = header[others[0]]
    beside = [j for j in sample.numeric if j not in others]
    return (not corner or headings.names_time(corner)) and not any(
        sample.kind[row][j] for j in beside
    )


def _curve_rows(
    body: Grid,
    keys: list[Key],
    states: np.ndarray,
    heading_row: list[str],
    columns: list[int],
    notes: list[str],
) -> np.ndarray:
    """Which rows are curves, and not empty rows, units, repeated headers or footnotes."""
    header = [heading_row[j] for j in columns]
    numbers, filled = (states == NUMBER).sum(axis=1), (states != EMPTY).sum(axis=1)
    named = np.zeros(body.height, dtype=int)
    for key in keys:
        named += np.array([bool(value) for value in key.values])[key.codes]
    keep = (named > 0) | (filled > 0)
    blank = np.flatnonzero(~keep)
    if not numbers.any():
        return keep
    first, last = np.flatnonzero(numbers)[[0, -1]].tolist()
    for row in range(first):  # a row of units says the same in every column
        keep[row] &= not ((states[row] == BAD).any() and _is_units(body, row, columns, named[row]))
    like_header = _equals(body, columns[0], header[0]) & _equals(body, columns[-1], header[-1])
    for row in np.flatnonzero(like_header).tolist():
        cells = body.row(row)
        # Plain numbers may equal the header by chance, so then the label must repeat too.
        repeats = (
            [cells[j] for j in columns] == header
            if _is_dated(header)
            else named[row] and cells == heading_row
        )
        keep[row] = row == 0 or not repeats
    # Below the table, a remark such as "Rows, 25" has a number but is no curve.
    gap = blank[(blank > first) & (blank < last)].max(initial=-1)
    if (
        gap > 0
        and not (states[gap:, 1:] != EMPTY).any()
        and any(map(_REMARK.search, body.row(last)))
    ):
        notes.append(f"Left out the remarks below the table, from {body.row_name(gap + 1)}.")
        last = int(np.flatnonzero(numbers[:gap])[-1])
    end = blank[blank > last].min(initial=body.height)
    keep[end:] = False
    for row in range(last + 1, end):
        sentence = any(len(text := key.values[key.codes[row]]) > 60 or ":" in text for key in keys)
        is_curve = 2 * filled[row] > len(columns) or not (
            filled[row] or sentence or named[row] < named[last]
        )
        keep[row] = is_curve
    return keep


def _equals(body: Grid, column: int, text: str) -> np.ndarray:
    return pc.equal(body.column(column), text).to_numpy() & bool(text)


def _is_dated(header: list[str]) -> bool:
    return time_kind(header[0]) != "number"


def _is_units(body: Grid, row: int, columns: list[int], named: int) -> bool:
    texts = {body.cell(row, j) for j in columns} - {""}
    return len(texts) == 1 or not named or any(map(headings.names_measure, body.row(row)))


def _fill_merged(keys: list[Key], keep: np.ndarray) -> list[Key]:
    """Pivot tables write an outer label once for its whole group of rows."""
    filled = list(keys)
    for index, key in enumerate(keys[:-1]):
        if "" not in key.values or not keep.any():
            continue
        given = key.codes != key.values.index("")
        inner = keys[index + 1].codes[keep]
        once_each = len(np.unique(key.codes[given & keep])) == (given & keep).sum()
        if given[keep][0] and once_each and len(np.unique(inner)) < len(inner):
            filled[index] = key.take(last_given(given))
    return filled


def _with_years_above(grid: Grid, header: int, columns: list[int], labels: list[str]) -> list[str]:
    """Months under a row of years, where each year is written over its first month."""
    if header == 0 or time_kind(grid.cell(header - 1, columns[0])) != "A":
        return labels
    joined, year = [], ""
    for column, label in zip(columns, labels, strict=True):
        year = grid.cell(header - 1, column) or year
        joined.append(f"{year} {label}")
    return joined if all(time_kind(label) in ("S", "Q", "M") for label in joined) else labels


def _without_stem(labels: list[str]) -> list[str]:
    """The times in gdp_2001, gdp_2002 and so on, or in "2001 estimate" and its like."""
    stem = re.split(r"\d", labels[0], maxsplit=1)[0]
    ending = re.split(r"\d", labels[0])[-1]
    rest = [label.removeprefix(stem).removesuffix(ending) for label in labels]
    shared = all(label.startswith(stem) and label.endswith(ending) for label in labels)
    dated = shared and all(time_kind(text) in tuple("ASQMWD") for text in rest)
    return rest if dated and len(rest) > 1 else labels
