"""Records from a table with the times in a column: curves in columns, or one value per row."""

import re

import numpy as np
import pandas as pd

from biarch.errors import InputError, listing, option
from biarch.io.formats.grid import Grid
from biarch.io.layout import headings
from biarch.io.layout.bad_cells import check_unnamed, read_body, refuse_bad_cells
from biarch.io.layout.classified_cells import Sample
from biarch.io.layout.codes import last_given
from biarch.io.layout.numbers import BAD, NUMBER
from biarch.io.layout.orientation import Down
from biarch.io.layout.records import Key, Records
from biarch.io.layout.time_column import read_time_columns
from biarch.io.layout.timed_table import TimedTable
from biarch.io.layout.value_per_row import is_long, read_long
from biarch.io.overrides import Options
from biarch.panel.time_parsing import time_kind

# "Title (IRS.M.AT.L.L40)" or a bare SDMX series key.
_SERIES_KEY = re.compile(r"(?:.*\()?(\w+(?:\.\w*){3,})\)?")


def read_down(
    grid: Grid, sample: Sample, layout: Down, options: Options, notes: list[str]
) -> Records:
    header = (
        grid.row(layout.headers[0]) if layout.headers else [str(j + 1) for j in range(grid.width)]
    )
    header = [name.split("\\")[0] for name in header]
    body = _without_totals(grid.rows(layout.start), layout.time, notes)
    if not body.height:
        raise InputError("The table has a header but no values below it.")
    found = read_time_columns(body, header, layout.time, sample, options, notes)
    rest = [j for j in range(grid.width) if j not in found.used]
    unnamed = {
        j for j in rest if not header[j] and not any(grid.cell(row, j) for row in layout.headers)
    }
    first_named = next((j for j in range(grid.width) if j not in unnamed), 0)
    check_unnamed(body, sorted(j for j in unnamed if j > first_named))
    rest = [j for j in rest if j not in unnamed or (j < first_named and j in sample.worded)]
    worded = [j for j in sample.worded if j in rest]
    numeric = sorted(set(rest) - set(worded))
    table = TimedTable(
        body, header, found.times, numeric, worded, found.other_dates, bool(layout.headers)
    )
    if options.layout == "long" or options.value or (options.layout is None and is_long(table)):
        return read_long(table, sample, layout.time, options, notes)
    return _columns(table, grid, layout, options, notes)


def _without_totals(body: Grid, time: int, notes: list[str]) -> Grid:
    """The table above a closing row of totals, which has no time."""
    for row in range(body.height - 1, max(body.height - 10, 0), -1):
        if time_kind(body.cell(row, time)):
            break
        if total := next(filter(headings.names_total, body.row(row)), None):
            notes.append(f"Left out {body.row_name(row)}, {total!r}, and what follows it.")
            return body.rows(0, row)
    return body


def _columns(
    table: TimedTable, grid: Grid, layout: Down, options: Options, notes: list[str]
) -> Records:
    body, header = table.body, table.header
    columns = [
        j for j in sorted([*table.numeric, *table.worded]) if not _is_beside_values(table, j)
    ]
    values, states = read_body(body, columns, options, notes)
    numbers = states == NUMBER
    rows = table.timed_rows(numbers.any(axis=1), options)
    wordy = ((states == BAD) & rows[:, None]).any(axis=0) & ~numbers.any(axis=0)
    if wordy.any():
        left_out = [header[j] for j, is_wordy in zip(columns, wordy, strict=True) if is_wordy]
        notes.append(f"Left out columns without numbers: {listing(left_out)}.")
        columns, values, states = (
            np.array(columns)[~wordy].tolist(),
            values[:, ~wordy],
            states[:, ~wordy],
        )
    if not columns:
        raise InputError("The table has times but no column of values.")
    refuse_bad_cells(body, columns, states, rows, header, options)
    kept = np.flatnonzero(rows)
    heading = table.times.name if table.has_header else ""
    if not table.has_header:
        notes.append(
            f"The table has no header. Column {layout.time + 1} was read as the times, and each other column as a "
            f"curve. If the curves are the rows, add {option('layout', 'rows')}."
        )
    return Records(
        _header_keys(grid, layout, columns, header),
        values.T if rows.all() else values[kept].T,
        np.array(table.times.values, dtype=object)[table.times.codes[kept]].tolist(),
        lambda record: f"column {columns[record] + 1}",
        time_place=lambda time: body.place(kept[time], layout.time, heading),
        time_heading=heading,
    )


def _is_beside_values(table: TimedTable, column: int) -> bool:
    """Flags, or the row numbers that R and pandas write."""
    name = table.header[column]
    if column == 0 and headings.plain(name) in ("unnamed 0", "index", "row", "rownames"):
        return True
    return bool(re.search(r"(^|[ _])(flags?|status)$", name, re.IGNORECASE))


def _header_keys(grid: Grid, layout: Down, columns: list[int], header: list[str]) -> list[Key]:
    """Each header row is a dimension, named by its cell above the times."""
    keys = _name_keys([header[j] for j in columns], header[layout.time])
    for row in layout.headers[1:]:
        cells = grid.row(row)
        texts = pd.Series([cells[j] or None for j in columns], dtype=object)
        if row < layout.headers[0]:  # a group's name stands over its first column only
            texts = texts.where(texts.notna(), None).take(last_given(texts.notna().to_numpy()))
        name = cells[layout.time]
        name = name if name and not headings.names_time(name) else f"row{grid.skipped + row + 1}"
        filled = {cells[j] for j in columns} - {""}
        is_units = (
            not cells[layout.time] and bool(filled) and all(map(headings.reads_as_unit, filled))
        )
        keys.append(Key.listed("unit" if is_units else name, [text or "" for text in texts]))
    return keys


def _name_keys(titles: list[str], corner: str) -> list[Key]:
    """The columns' names and, where they end in SDMX series keys, the parts of those."""
    name = corner if corner and not headings.names_time(corner) else "name"
    found = [match[1] for title in titles if (match := _SERIES_KEY.fullmatch(title))]
    if (
        len(found) < len(titles)
        or len({key.count(".") for key in found}) > 1
        or len(set(found)) < 2
    ):
        return [Key.listed(name, titles, "title")]
    keys = []
    for number, part in enumerate(zip(*(key.split(".") for key in found), strict=True), 1):
        is_frequency = number == 2 and set(part) <= set("ASHQMWDB")
        keys.append(Key.listed("freq" if is_frequency else f"part{number}", list(part)))
    return [*keys, Key.listed("key", found, "alias"), Key.listed(name, titles, "alias")]
