"""Records from a long table, which has one value in each row and keys beside it."""

import re

from biarch.errors import InputError, listing, option
from biarch.io.formats.grid import Grid
from biarch.io.layout import headings
from biarch.io.layout.bad_cells import read_body, refuse_bad_cells
from biarch.io.layout.classified_cells import LEFT_COLUMNS, Sample
from biarch.io.layout.codes import combine, count_distinct
from biarch.io.layout.deletions import surviving_rows
from biarch.io.layout.numbers import NUMBER, is_number
from biarch.io.layout.records import Key, Records
from biarch.io.layout.time_column import is_asked_for
from biarch.io.layout.timed_table import TimedTable
from biarch.io.overrides import Options

_CODED = ("age", "sex", "unit", "country", "region", "group")


def is_long(table: TimedTable) -> bool:
    """Long tables repeat their times or, where each curve has times of its own, their labels."""
    named = [
        j
        for j in table.numeric[:LEFT_COLUMNS]
        if _names_key(table.header[j]) and _repeats_codes(table.body, j)
    ]
    keys = [j for j in [*table.worded, *named] if not _is_remark(table, j)]
    if len(table.numeric) > 1 and not keys:
        return 2 * table.repeats >= table.body.height
    has_value = any(headings.names_value(table.header[j]) for j in table.numeric[:LEFT_COLUMNS])
    if not keys:
        return table.repeats > 0 and bool(table.worded)
    return table.repeats > 0 or has_value or len(table.numeric) - len(named) == 1


def _is_remark(table: TimedTable, column: int) -> bool:
    """A flag or a date of release: by its heading, or because it tells no rows apart and follows the values."""
    name = table.header[column]
    if headings.names_remark(name) or column in table.other_dates:
        return True
    rules = (_names_key, headings.names_place, headings.names_breakdown, headings.names_measure)
    if not table.is_one_run or (
        headings.plain(name) != "code" and any(rule(name) for rule in rules)
    ):
        return False
    follows_values = any(
        j < column and not headings.names_row_number(table.header[j]) for j in table.numeric[:3]
    )
    return follows_values or all(
        len(text.strip("()[] ")) < 2 for text in table.body.distinct(column)[1]
    )


def _repeats_codes(body: Grid, column: int) -> bool:
    """Whether a column called ID or NO holds identifiers, and not values for Indonesia or Norway."""
    texts = [text for text in body.distinct(column)[1] if is_number(text.strip())]
    return len(texts) < body.height and all(re.fullmatch(r" *\d+(\.0)? *", text) for text in texts)


def _names_key(name: str) -> bool:
    """Whether a column of numbers holds codes. "Euro area" or "State 3" may as well be a curve."""
    return headings.names_curve(name) or headings.plain(name) in _CODED


def read_long(
    table: TimedTable, sample: Sample, time: int, options: Options, notes: list[str]
) -> Records:
    body, header = table.body, table.header
    value = _value_column(table, sample, options)
    values, states = read_body(body, [value], options, notes)
    # Columns of measurements are no keys, and would be costly to index.
    coded = [
        j
        for j in table.numeric
        if is_asked_for(header[j], options) or _holds_codes(table, sample, j)
    ]
    keys = []
    for column in sorted({*table.worded, *coded} - {value}):
        role = "remark" if column in table.worded and _is_remark(table, column) else ""
        keys.append(Key.of(header[column] or str(column + 1), *body.distinct(column), role))
    keep = table.timed_rows(states[:, 0] == NUMBER, options) & surviving_rows(
        keys, table.times, states[:, 0], notes
    )
    refuse_bad_cells(body, [value], states, keep, header, options)
    if not table.has_header and not options.time:
        beside = f" If column {time + 2} holds their months, add {option('time', f'{time + 1},{time + 2}')}."
        notes.append(
            f"The table has no header. Column {time + 1} was read as the times, and column {value + 1} as the values."
            + (beside if time + 1 in coded and time + 1 != value else "")
        )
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


def _holds_codes(table: TimedTable, sample: Sample, column: int) -> bool:
    name = table.header[column]
    if column not in sample.columns or headings.names_row_number(name):
        return False
    if _names_key(name) or headings.names_breakdown(name) or headings.names_measure(name):
        return True
    texts = [sample.text[r][column] for r in sample.body if sample.kind[r][column] == "number"]
    recur = 2 * len(set(texts)) <= len(texts)
    if table.is_one_run:  # a single series, with more columns of values
        return False
    return (all(map(str.isdecimal, texts)) and (recur or table.repeats > 0)) or (
        recur and len(set(texts)) < 9
    )


def _value_column(table: TimedTable, sample: Sample, options: Options) -> int:
    header = table.header
    if options.value is not None:
        return headings.find_column(options.value, header, "value")
    filled = [
        j for j in table.numeric if j in sample.numeric and not is_asked_for(header[j], options)
    ]
    named = [j for j in filled if headings.names_value(header[j])]
    named = named or [j for j in table.worded if headings.names_value(header[j])][:1]
    named = [j for j in named if headings.plain(header[j]) == "obs value"] or named
    other_rules = (
        _names_key,
        headings.names_remark,
        headings.names_row_number,
        headings.names_measure,
    )
    candidates = (
        named
        or [j for j in filled if not any(rule(header[j]) for rule in other_rules)]
        or filled[-1:]
    )
    if len(candidates) == 2 and len(filled) == 2 and not table.worded:
        # With nothing else to tell the curves apart, a first column of whole numbers does.
        codes, texts = table.body.distinct(candidates[0])
        unique = count_distinct(combine(codes, table.times.codes)) == len(codes)
        candidates = candidates[1:] if unique and all(map(str.isdecimal, texts)) else candidates
    if not candidates:
        raise InputError(
            f"The table has times but no column of values. Name it with {option('value')}."
        )
    if len(candidates) > 1:
        first = header[candidates[0]]
        example = first if header.count(first) == 1 else str(candidates[0] + 1)
        raise InputError(
            f"The table has {len(candidates)} columns of values: {listing(header[j] for j in candidates)}. "
            f"Choose one, for example with {option('value', example)}, "
            f"or fit several together, as indicators, with {option('value', [header[j] for j in candidates[:4]])}."
            f" If each row is a curve, add {option('time', 'none')}."
        )
    return candidates[0]
