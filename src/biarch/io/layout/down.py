"""Records from a table with the times in a column: curves in columns, or one value per row."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from biarch.errors import InputError, listing, option
from biarch.io.formats.grid import Grid
from biarch.io.layout import headings
from biarch.io.layout.bad_cells import check_unnamed, read_body, refuse_bad_cells
from biarch.io.layout.codes import combine, count_distinct, occurring
from biarch.io.layout.deletions import surviving_rows
from biarch.io.layout.numbers import BAD, NUMBER, is_number
from biarch.io.layout.orientation import Down
from biarch.io.layout.records import Key, Records
from biarch.io.layout.sample import LEFT_COLUMNS, Sample
from biarch.io.layout.time_column import is_asked_for, read_time_columns
from biarch.io.layout.time_format import respell
from biarch.io.options import Options
from biarch.panel.time_parsing import time_kind

# "Title (IRS.M.AT.L.L40)" or a bare SDMX series key.
_SERIES_KEY = re.compile(r"(?:.*\()?(\w+(?:\.\w*){3,})\)?")


@dataclass(frozen=True)
class _Table:
    body: Grid
    header: list[str]
    times: Key
    numeric: list[int]  # columns of numbers, or of nothing
    worded: list[int]
    other_dates: set[int]
    has_header: bool

    @cached_property
    def repeats(self) -> int:
        """How many rows have the time of an earlier row."""
        timed = len(self.times.codes)
        if "" in self.times.values:
            timed -= int((self.times.codes == self.times.values.index("")).sum()) - 1
        return timed - len(self.times.values)


def read_down(grid: Grid, sample: Sample, layout: Down, options: Options, notes: list[str]) -> Records:
    header = grid.row(layout.headers[0]) if layout.headers else [str(j + 1) for j in range(grid.width)]
    header = [name.split("\\")[0] for name in header]
    body = _without_totals(grid.rows(layout.start), layout.time, notes)
    if not body.height:
        raise InputError("The table has a header but no values below it.")
    found = read_time_columns(body, header, layout.time, sample, options, notes)
    rest = [j for j in range(grid.width) if j not in found.used]
    unnamed = {j for j in rest if not header[j] and not any(grid.cell(row, j) for row in layout.headers)}
    first_named = next((j for j in range(grid.width) if j not in unnamed), 0)
    check_unnamed(body, sorted(j for j in unnamed if j > first_named))
    rest = [j for j in rest if j not in unnamed or (j < first_named and j in sample.worded)]
    worded = [j for j in sample.worded if j in rest]
    numeric = sorted(set(rest) - set(worded))
    table = _Table(body, header, found.times, numeric, worded, found.other_dates, bool(layout.headers))
    if options.layout == "long" or options.value or (options.layout is None and _is_long(table)):
        return _long(table, sample, layout.time, options, notes)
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


def _is_long(table: _Table) -> bool:
    """Long tables repeat their times or, where each curve has times of its own, their labels."""
    named = [j for j in table.numeric[:LEFT_COLUMNS] if _names_key(table.header[j]) and _repeats_codes(table.body, j)]
    keys = [j for j in [*table.worded, *named] if not _is_remark(table, j)]
    if len(table.numeric) > 1 and not keys:
        return 2 * table.repeats >= table.body.height
    has_value = any(headings.names_value(table.header[j]) for j in table.numeric[:LEFT_COLUMNS])
    if not keys:
        return table.repeats > 0 and bool(table.worded)
    return table.repeats > 0 or has_value or len(table.numeric) - len(named) == 1


def _is_remark(table: _Table, column: int) -> bool:
    """A flag or a date of release: by its heading, or because it tells no rows apart and follows the values."""
    name = table.header[column]
    if headings.names_remark(name) or column in table.other_dates:
        return True
    rules = (_names_key, headings.names_place, headings.names_breakdown, headings.names_measure)
    if table.repeats or (headings.plain(name) != "code" and any(rule(name) for rule in rules)):
        return False
    follows_values = any(j < column and not headings.names_row_number(table.header[j]) for j in table.numeric[:3])
    return follows_values or all(len(text.strip("()[] ")) < 2 for text in table.body.distinct(column)[1])


def _repeats_codes(body: Grid, column: int) -> bool:
    """Whether a column called ID or NO holds identifiers, and not values for Indonesia or Norway."""
    texts = [text for text in body.distinct(column)[1] if is_number(text.strip())]
    return len(texts) < body.height and all(re.fullmatch(r" *\d+(\.0)? *", text) for text in texts)


def _names_key(name: str) -> bool:
    """Whether a column of numbers holds codes. "Euro area" or "State 3" may as well be a curve."""
    return headings.names_curve(name) or headings.plain(name) in (
        "age",
        "sex",
        "unit",
        "country",
        "region",
        "group",
    )


def _long(table: _Table, sample: Sample, time: int, options: Options, notes: list[str]) -> Records:
    body, header = table.body, table.header
    value = _value_column(table, sample, options)
    values, states = read_body(body, [value], options, notes)
    # Columns of measurements are no keys, and would be costly to index.
    coded = [
        j
        for j in table.numeric
        if j != value and (is_asked_for(header[j], options) or _holds_codes(table, sample, j, time))
    ]
    keys = [
        Key.of(
            header[j] or str(j + 1), *body.distinct(j), "remark" if j in table.worded and _is_remark(table, j) else ""
        )
        for j in sorted({*table.worded, *coded} - {value})
    ]
    keep = _timed_rows(table, states[:, 0] == NUMBER, options) & surviving_rows(keys, table.times, states[:, 0], notes)
    refuse_bad_cells(body, [value], states, keep, header, options)
    records = Records(
        keys,
        values[:, 0],
        table.times.values,
        body.row_name,
        table.times.codes,
        time_heading=table.times.name if table.has_header else "",
        value_heading=header[value],
    )
    return records.where(keep)


def _holds_codes(table: _Table, sample: Sample, column: int, time: int) -> bool:
    name = table.header[column]
    if column not in sample.columns or headings.names_row_number(name):
        return False
    if _names_key(name) or headings.names_breakdown(name) or headings.names_measure(name):
        return True
    texts = [sample.text[r][column] for r in sample.body if sample.kind[r][column] == "number"]
    recur = 2 * len(set(texts)) <= len(texts)
    if not table.repeats:  # one series with more columns of values, unless this one leads and groups the rows
        return column < time and recur
    return all(map(str.isdecimal, texts)) or (recur and len(set(texts)) < 9)


def _value_column(table: _Table, sample: Sample, options: Options) -> int:
    header = table.header
    if options.value is not None:
        return headings.find_column(options.value, header, "value")
    filled = [j for j in table.numeric if j in sample.numeric and not is_asked_for(header[j], options)]
    named = [j for j in filled if headings.names_value(header[j])] or [
        j for j in table.worded if headings.names_value(header[j])
    ][:1]
    named = [j for j in named if headings.plain(header[j]) == "obs value"] or named
    other_rules = (_names_key, headings.names_remark, headings.names_row_number, headings.names_measure)
    candidates = named or [j for j in filled if not any(rule(header[j]) for rule in other_rules)] or filled[-1:]
    if len(candidates) == 2 and len(filled) == 2 and not table.worded:
        # With nothing else to tell the curves apart, a first column of whole numbers does.
        codes, texts = table.body.distinct(candidates[0])
        unique = count_distinct(combine(codes, table.times.codes)) == len(codes)
        candidates = candidates[1:] if unique and all(map(str.isdecimal, texts)) else candidates
    if not candidates:
        raise InputError(f"The table has times but no column of values. Name it with {option('value')}.")
    if len(candidates) > 1:
        first = header[candidates[0]]
        example = first if header.count(first) == 1 else str(candidates[0] + 1)
        raise InputError(
            f"The table has {len(candidates)} columns of values: {listing(header[j] for j in candidates)}. "
            f"Choose one, for example with {option('value', example)}."
            f" If each row is a curve, add {option('time', 'none')}."
        )
    return candidates[0]


def _timed_rows(table: _Table, valued: np.ndarray, options: Options) -> np.ndarray:
    """All rows but the empty ones, repeated headers and footnotes, which have neither a time nor a value."""
    times = table.times
    keep = occurring(times.codes, len(times.values), valued)
    unvalued = [times.values[code] for code in np.flatnonzero(~keep)]
    keep[~keep] = list(
        map(bool, respell(unvalued, options.time_format) if options.time_format else map(time_kind, unvalued))
    )
    rows = np.ones(len(valued), dtype=bool) if keep.all() else keep[times.codes]
    return rows & (valued | (times.codes != times.values.index(""))) if "" in times.values else rows


def _columns(table: _Table, grid: Grid, layout: Down, options: Options, notes: list[str]) -> Records:
    body, header = table.body, table.header
    columns = [j for j in sorted([*table.numeric, *table.worded]) if not _is_beside_values(table, j)]
    if not columns:
        raise InputError("The table has times but no column of values.")
    values, states = read_body(body, columns, options, notes)
    numbers = states == NUMBER
    rows = _timed_rows(table, numbers.any(axis=1), options)
    wordy = ((states == BAD) & rows[:, None]).any(axis=0) & ~numbers.any(axis=0)
    if wordy.any():
        left_out = [header[j] for j, is_wordy in zip(columns, wordy, strict=True) if is_wordy]
        notes.append(f"Left out columns without numbers: {listing(left_out)}.")
        columns, values, states = np.array(columns)[~wordy].tolist(), values[:, ~wordy], states[:, ~wordy]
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


def _is_beside_values(table: _Table, column: int) -> bool:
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
            texts = texts.where(texts.notna(), None).take(np.maximum.accumulate(texts.index * texts.notna()))
        name = cells[layout.time]
        name = name if name and not headings.names_time(name) else f"row{grid.skipped + row + 1}"
        filled = {cells[j] for j in columns} - {""}
        is_units = not cells[layout.time] and bool(filled) and all(map(headings.reads_as_unit, filled))
        keys.append(Key.listed("unit" if is_units else name, [text or "" for text in texts]))
    return keys


def _name_keys(titles: list[str], corner: str) -> list[Key]:
    """The columns' names and, where they end in SDMX series keys, the parts of those."""
    name = corner if corner and not headings.names_time(corner) else "name"
    found = [match[1] for title in titles if (match := _SERIES_KEY.fullmatch(title))]
    if len(found) < len(titles) or len({key.count(".") for key in found}) > 1 or len(set(found)) < 2:
        return [Key.listed(name, titles, "title")]
    keys = []
    for number, part in enumerate(zip(*(key.split(".") for key in found), strict=True), 1):
        is_frequency = number == 2 and set(part) <= set("ASHQMWDB")
        keys.append(Key.listed("freq" if is_frequency else f"part{number}", list(part)))
    return [*keys, Key.listed("key", found, "alias"), Key.listed(name, titles, "alias")]
