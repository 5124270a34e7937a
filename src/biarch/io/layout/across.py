"""Records from a table with one curve per row."""

import re

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from biarch.errors import InputError, listing, option
from biarch.io.formats.grid import Grid
from biarch.io.layout import headings
from biarch.io.layout.bad_cells import check_unnamed, read_body, refuse_bad_cells
from biarch.io.layout.numbers import BAD, EMPTY, NUMBER, is_number
from biarch.io.layout.orientation import Across
from biarch.io.layout.records import Key, Records
from biarch.io.layout.sample import LEFT_COLUMNS, Sample
from biarch.io.layout.time_column import is_asked_for
from biarch.io.layout.time_format import is_a_count, respell
from biarch.io.layout.unread_times import refuse_unread_headings
from biarch.io.options import Options
from biarch.io.text import shown
from biarch.panel.time_parsing import time_kind

_REMARK = re.compile(r":$|\b(rows|records|count|version|updated?|exported|source)\b", re.IGNORECASE)


def read_across(grid: Grid, sample: Sample, layout: Across, options: Options, notes: list[str]) -> Records:
    header = [""] * grid.width if layout.header is None else grid.row(layout.header)
    columns, others = _split_columns(grid, header, sample, layout, options, notes)
    titles = [name.split("\\")[0] for name in header]
    body = grid.rows(layout.start)
    if layout.header is not None and body.height and _names_the_keys(body, sample, layout, header, others):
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


def _split_columns(
    grid: Grid, header: list[str], sample: Sample, layout: Across, options: Options, notes: list[str]
) -> tuple[list[int], list[int]]:
    """The columns of values, and those that may name the curves."""
    everything = range(len(header))
    left_out: list[int] = []
    labels = {j for j in sample.columns if is_asked_for(header[j], options)}
    if layout.header is None:
        labels |= {int(name) - 1 for name in (options.label or "").split(",") if name.isdecimal()}
        if options.label is None and _starts_with_labels(sample):
            labels.add(sample.numeric[0])
            notes.append(
                f"Column {sample.numeric[0] + 1} holds classes, years or row numbers, and names the curves. "
                f"If it holds values, add {option('label', 'none')}."
            )
        inside = range(sample.numeric[0], sample.numeric[-1] + 1)
        columns = sorted(set(inside) - labels - set(sample.worded))
    elif layout.has_times:
        timed, flags = _time_columns(grid.rows(layout.start), header, options)
        others = [j for j in sample.numeric if j > timed[0] and header[j] and j not in flags]
        others = sorted(set(others) - set(timed) - labels)
        # A mistyped time among the others stays in, to be reported with its place.
        strays = [j for j in others if j < timed[-1] and not options.time_format]
        strays = [j for j in strays if not headings.names_total(header[j]) and not headings.names_remark(header[j])]
        columns = sorted({*timed, *strays} - labels)
        left_out = [j for j in others if j not in strays and not _holds_ids(sample, j, header[j])]
        left_out = [j for j in left_out if not headings.names_measure(header[j])]
        for j in left_out:
            if any(map(str.isdecimal, header[j])) and not any(map(str.isalpha, header[j])):
                raise InputError(f"The heading {shown(header[j])!r} of column {j + 1} is not a time.")
        if left_out:
            notes.append(f"Left out columns that are not times: {listing(header[j] for j in left_out)}.")
        left_out += flags
    else:
        labels |= {j for j in sample.columns if j in sample.worded or _holds_ids(sample, j, header[j])}
        labels |= {0} if headings.names_row_number(header[0]) and headings.plain(header[0]) != "x" else set()
        columns = [j for j in everything if header[j] and j not in labels]
    if not columns:
        raise InputError("The table has no column of values beside its labels.")
    taken = {*columns, *left_out}
    return columns, [j for j in everything if j not in taken]


def _time_columns(body: Grid, header: list[str], options: Options) -> tuple[list[int], set[int]]:
    """The columns headed by times, and those that hold their flags, as Y2001F does for Y2001."""
    stated = options.time_format and not is_a_count(options.time_format)
    fits = respell(header, options.time_format) if options.time_format and stated else []
    timed: list[int] = []
    flags = set()
    for j, name in enumerate(header):
        before = header[timed[-1]] if timed else None
        if (
            before
            and before in name
            and not (is_number(name) and name != before)
            and _holds_flags(body, j, name == before)
        ):
            flags.add(j)
        elif fits[j] if any(fits[:LEFT_COLUMNS]) else is_number(name) or time_kind(name):
            timed.append(j)
    if not timed:
        raise InputError(f"No heading is a time. If the columns are not times, add {option('time', 'none')}.")
    return timed, flags


def _holds_flags(body: Grid, column: int, same_heading: bool) -> bool:
    texts = [text.strip() for text in body.distinct(column)[1]]
    return not any(map(is_number, texts)) and (not same_heading or any(texts))


def _starts_with_labels(sample: Sample) -> bool:
    """Whether a first column of whole numbers is unlike the values beside it, and groups or orders the rows."""
    if len(sample.numeric) < 3 or any(j < sample.numeric[0] for j in sample.worded):
        return False
    first, *rest = (_numbers_in(sample, j) for j in sample.numeric[:6])
    distinct = len(set(first))
    if distinct < 2 or (first % 1).any() or not all(map(len, rest)):
        return False
    steps = np.diff(first)
    ordered = (steps > 0).all() or (steps < 0).all()
    are_years = first.min() >= 1500 and first.max() <= 2200
    if are_years and ordered and not any(1500 <= np.median(column) <= 2200 for column in rest):
        return True
    if all((column % 1).any() for column in rest):
        return len(first) > 2 and (bool(ordered) or distinct < len(first))
    return all(len(set(column)) >= 3 * distinct for column in rest)


def _numbers_in(sample: Sample, column: int) -> np.ndarray:
    texts = pd.Series([sample.text[row][column].replace(",", ".") for row in sample.body], dtype=object)
    return pd.to_numeric(texts, errors="coerce").dropna().to_numpy(float)


def _key(body: Grid, column: int, title: str, layout: Across) -> Key:
    codes, texts = body.distinct(column)
    if layout.header is None:  # classes may be written as floats, like the values
        texts = [f"{float(text):.0f}" if re.fullmatch(r"-?\d\.\d+e\+\d\d?|-?\d+\.0+", text) else text for text in texts]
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


def _holds_ids(sample: Sample, column: int, name: str) -> bool:
    numbers = [sample.text[row][column] for row in sample.body if sample.kind[row][column] == "number"]
    return headings.names_curve(name) and all(map(str.isdecimal, numbers))


def _names_the_keys(body: Grid, sample: Sample, layout: Across, header: list[str], others: list[int]) -> bool:
    """Whether the row under the times holds the label columns' names, as in pivot tables."""
    row = layout.start
    if row not in sample.kind or not others:
        return False
    corner = header[others[0]]
    beside = [j for j in sample.numeric if j not in others]
    return (not corner or headings.names_time(corner)) and not any(sample.kind[row][j] for j in beside)


def _curve_rows(
    body: Grid, keys: list[Key], states: np.ndarray, heading_row: list[str], columns: list[int], notes: list[str]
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
        keep[row] = (
            row == 0
            or [body.cell(row, j) for j in columns] != header
            or not (_is_dated(header) or (named[row] and body.row(row) == heading_row))
        )
    # Below the table, a remark such as "Rows, 25" has a number but is no curve.
    gap = blank[(blank > first) & (blank < last)].max(initial=-1)
    if gap > 0 and not (states[gap:, 1:] != EMPTY).any() and any(map(_REMARK.search, body.row(last))):
        notes.append(f"Left out the remarks below the table, from {body.row_name(gap + 1)}.")
        last = int(np.flatnonzero(numbers[:gap])[-1])
    end = blank[blank > last].min(initial=body.height)
    keep[end:] = False
    for row in range(last + 1, end):
        sentence = any(len(text := key.values[key.codes[row]]) > 60 or ":" in text for key in keys)
        is_curve = 2 * filled[row] > len(columns) or not (filled[row] or sentence or named[row] < named[last])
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
            filled[index] = key.take(np.maximum.accumulate(np.where(given, np.arange(len(given)), 0)))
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
