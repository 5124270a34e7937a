"""Records from a table with the times in a column: curves in columns, or one value per row."""

import re

import numpy as np

from biarch.errors import InputError, listing, option
from biarch.io.formats.grid import Grid
from biarch.io.layout import headings
from biarch.io.layout.bad_cells import refuse_bad_cells, refuse_empty_body, refuse_unheaded_numbers
from biarch.io.layout.cell_values import BAD, NUMBER, read_numbers
from biarch.io.layout.classified_cells import Sample
from biarch.io.layout.codes import last_given
from biarch.io.layout.records import Key, Records
from biarch.io.layout.table_start import Down
from biarch.io.layout.time_column import read_time_columns
from biarch.io.layout.timed_table import TimedTable
from biarch.io.layout.value_per_row import is_long, read_long
from biarch.io.overrides import Options
from biarch.panel.time_parsing import time_kind

_CLOSING_ROWS = 9  # searched for a row of totals, since footnotes may follow it

# "Title (IRS.M.AT.L.L40)" or a bare SDMX series key.
_SERIES_KEY = re.compile(r"(?:.*\()?(\w+(?:\.\w*){3,})\)?")
_SDMX_FREQUENCIES = set("ASHQMWDB")
_FLAG_HEADING = re.compile(r"(^|[ _])(flags?|status)$", re.IGNORECASE)
_ROW_NUMBER_HEADINGS = ("unnamed 0", "index", "row", "rownames")  # as R and pandas write them


def read_down(
    grid: Grid, sample: Sample, layout: Down, options: Options, notes: list[str]
) -> Records:
    table = _timed_table(grid, sample, layout, options, notes)
    is_asked_long = options.layout == "long" or bool(options.value)
    if is_asked_long or (options.layout is None and is_long(table)):
        return read_long(table, sample, layout.time_column, options, notes)
    return _read_columns(table, grid, layout, options, notes)


def _timed_table(
    grid: Grid, sample: Sample, layout: Down, options: Options, notes: list[str]
) -> TimedTable:
    """Read the times, and sort the other columns into numbers and words."""
    if layout.headers:
        header = [headings.before_backslash(name) for name in grid.row(layout.headers[0])]
    else:
        header = [str(j + 1) for j in range(grid.width)]
    body = _without_totals(grid.rows(layout.start), layout.time_column, notes)
    refuse_empty_body(body)
    time_columns = read_time_columns(body, header, layout.time_column, sample, options, notes)

    others = [j for j in range(grid.width) if j not in time_columns.used]
    unheaded = {j for j in others if not header[j] and _is_unheaded(grid, layout, j)}
    first_headed = next((j for j in range(grid.width) if j not in unheaded), 0)
    refuse_unheaded_numbers(body, sorted(j for j in unheaded if j > first_headed))
    # Ahead of the headings, words may be an index of names, but numbers only count the rows.
    index_of_names = {j for j in sample.worded if j < first_headed}
    kept = set(others) - (unheaded - index_of_names)
    return TimedTable(
        body=body,
        header=header,
        times=time_columns.times,
        numeric=sorted(kept.difference(sample.worded)),
        worded=sorted(kept.intersection(sample.worded)),
        other_dates=time_columns.other_dates,
        has_header=bool(layout.headers),
    )


def _is_unheaded(grid: Grid, layout: Down, column: int) -> bool:
    return not any(grid.cell(row, column) for row in layout.headers)


def _without_totals(body: Grid, time_column: int, notes: list[str]) -> Grid:
    """The table above a closing row of totals, which has no time."""
    first_closing = max(body.height - _CLOSING_ROWS, 1)
    for row in reversed(range(first_closing, body.height)):
        if time_kind(body.cell(row, time_column)):
            break
        total = next(filter(headings.names_total, body.row(row)), None)
        if total:
            notes.append(f"Left out {body.row_name(row)}, {total!r}, and what follows it.")
            return body.rows(0, row)
    return body


def _read_columns(
    table: TimedTable, grid: Grid, layout: Down, options: Options, notes: list[str]
) -> Records:
    """Records from a table with one curve per column."""
    body = table.body
    header = table.header
    columns = sorted([*table.numeric, *table.worded])
    columns = [j for j in columns if not _holds_flags_or_row_numbers(j, header[j])]
    values, states = read_numbers(body, columns, options, notes)
    has_number = states == NUMBER
    keep = table.timed_rows(has_number.any(axis=1), options)

    # The sample may have missed a column's numbers, so all of its cells decide.
    has_words = ((states == BAD) & keep[:, None]).any(axis=0)
    only_words = has_words & ~has_number.any(axis=0)
    if only_words.any():
        left_out = [header[columns[index]] for index in np.flatnonzero(only_words)]
        notes.append(f"Left out columns without numbers: {listing(left_out)}.")
        columns = [columns[index] for index in np.flatnonzero(~only_words)]
        values = values[:, ~only_words]
        states = states[:, ~only_words]
    if not columns:
        raise InputError("The table has times but no column of values.")
    refuse_bad_cells(body, columns, states, kept_rows=keep, header=header, options=options)

    if not table.has_header:
        notes.append(
            f"The table has no header. Column {layout.time_column + 1} was read as the times, "
            "and each other column as a curve. "
            f"If the curves are the rows, add {option('layout', 'rows')}."
        )
    kept_rows = np.flatnonzero(keep)
    if not keep.all():  # otherwise the copy is spared
        values = values[kept_rows]
    time_texts = np.array(table.times.values, dtype=object)
    time_heading = table.time_heading
    return Records(
        keys=_header_keys(grid, layout, columns, header),
        values=values.T,
        time_labels=time_texts[table.times.codes[kept_rows]].tolist(),
        place=lambda record: f"column {columns[record] + 1}",
        time_place=lambda time: body.place(kept_rows[time], layout.time_column, time_heading),
        time_heading=time_heading,
    )


def _holds_flags_or_row_numbers(column: int, name: str) -> bool:
    if column == 0 and headings.plain(name) in _ROW_NUMBER_HEADINGS:
        return True
    return bool(_FLAG_HEADING.search(name))


def _header_keys(grid: Grid, layout: Down, columns: list[int], header: list[str]) -> list[Key]:
    """Each header row is a dimension, named by its cell above the times."""
    keys = _name_keys([header[j] for j in columns], corner=header[layout.time_column])
    for row in layout.headers[1:]:
        cells = grid.row(row)
        texts = [cells[j] for j in columns]
        if row < layout.headers[0]:  # a group's name stands over its first column only
            given = np.array([bool(text) for text in texts])
            texts = [texts[index] for index in last_given(given)]
        corner = cells[layout.time_column]
        if _names_dimension(corner):
            name = corner
        elif not corner and _are_units(texts):
            name = "unit"
        else:
            name = f"row{grid.skipped + row + 1}"
        keys.append(Key.listed(name, texts))
    return keys


def _names_dimension(corner: str) -> bool:
    """Whether the cell above the times names its own row, and not the column below it."""
    return bool(corner) and not headings.names_time(corner)


def _are_units(texts: list[str]) -> bool:
    filled = set(texts) - {""}
    return bool(filled) and all(map(headings.reads_as_unit, filled))


def _name_keys(titles: list[str], corner: str) -> list[Key]:
    """The columns' names and, where they end in SDMX series keys, the parts of those."""
    name = corner if _names_dimension(corner) else "name"
    series_keys = _series_keys(titles)
    if not series_keys:
        return [Key.listed(name, titles, role="title")]
    keys = []
    parts = zip(*(key.split(".") for key in series_keys), strict=True)
    for number, texts in enumerate(parts, start=1):
        # The frequency follows the dataset's code, as in IRS.M.AT.
        if number == 2 and set(texts) <= _SDMX_FREQUENCIES:
            keys.append(Key.listed("freq", list(texts)))
        else:
            keys.append(Key.listed(f"part{number}", list(texts)))
    keys.append(Key.listed("key", series_keys, role="alias"))
    keys.append(Key.listed(name, titles, role="alias"))
    return keys


def _series_keys(titles: list[str]) -> list[str]:
    """Each title's series key, or none at all unless they have equally many parts and vary."""
    keys = []
    for title in titles:
        match = _SERIES_KEY.fullmatch(title)
        if not match:
            return []
        keys.append(match[1])
    lengths = {key.count(".") for key in keys}
    if len(lengths) > 1 or len(set(keys)) < 2:
        return []
    return keys
