"""Records from a long table, which has one value in each row and keys beside it."""

import re

from biarch.errors import InputError, listing, option
from biarch.io.formats.grid import Grid
from biarch.io.layout import headings
from biarch.io.layout.bad_cells import refuse_bad_cells
from biarch.io.layout.cell_values import NUMBER, read_numbers
from biarch.io.layout.classified_cells import LEFT_COLUMNS, Sample
from biarch.io.layout.codes import combine, count_distinct
from biarch.io.layout.deletions import surviving_rows
from biarch.io.layout.numbers import is_number
from biarch.io.layout.records import Key, Records
from biarch.io.layout.time_column import is_asked_for
from biarch.io.layout.timed_table import TimedTable
from biarch.io.overrides import Options

_LEADING_NUMERIC = 3  # columns searched for values, since row numbers may come first
_MOST_LEVELS = 8  # recurring fractions with no more levels than this are taken for a key
_SUGGESTED_INDICATORS = 4  # columns named in a message's example

# Under these headings, numbers are codes.
_CODED_HEADINGS = ("age", "sex", "unit", "country", "region", "group")
_WHOLE_NUMBER = re.compile(r" *\d+(\.0)? *")  # pandas writes 7.0 in a column with gaps


def is_long(table: TimedTable) -> bool:
    """Long tables repeat their times or, where each curve has times of its own, their labels."""
    leading = table.numeric[:LEFT_COLUMNS]
    coded = [j for j in leading if _names_key(table.header[j]) and _repeats_codes(table.body, j)]
    keys = [j for j in [*table.worded, *coded] if not _is_remark(table, j)]
    if not keys:
        if len(table.numeric) > 1:
            # A few repeated times are a fault in a table of curves in columns.
            return table.n_repeats >= table.body.height / 2
        return table.n_repeats > 0 and bool(table.worded)
    if table.n_repeats > 0:
        return True
    has_value_heading = any(headings.names_value(table.header[j]) for j in leading)
    n_value_columns = len(table.numeric) - len(coded)
    return has_value_heading or n_value_columns == 1


def _names_key(name: str) -> bool:
    """Whether a column of numbers holds codes. "Euro area" or "State 3" may as well be a curve."""
    return headings.names_curve(name) or headings.plain(name) in _CODED_HEADINGS


def _names_dimension(name: str) -> bool:
    """Whether the heading is that of a key, a breakdown or a unit."""
    return _names_key(name) or headings.names_breakdown(name) or headings.names_measure(name)


def _repeats_codes(body: Grid, column: int) -> bool:
    """Whether a column called ID or NO holds identifiers, and not Indonesia's or Norway's data."""
    _, texts = body.distinct(column)
    numbers = [text for text in texts if is_number(text.strip())]
    return len(numbers) < body.height and all(map(_WHOLE_NUMBER.fullmatch, numbers))


def _is_remark(table: TimedTable, column: int) -> bool:
    """Whether a column holds flags or dates of release."""
    name = table.header[column]
    if headings.names_remark(name) or column in table.other_dates:
        return True
    if not table.is_one_run:  # the column may be needed to tell the curves apart
        return False
    names_curves = _names_dimension(name) or headings.names_place(name)
    if names_curves and headings.plain(name) != "code":  # a bare "code" may be a status
        return False
    # Flags follow the values, or are single letters.
    for other in table.numeric[:_LEADING_NUMERIC]:
        if other < column and not headings.names_row_number(table.header[other]):
            return True
    _, texts = table.body.distinct(column)
    return all(len(text.strip("()[] ")) < 2 for text in texts)


def read_long(
    table: TimedTable, sample: Sample, time_column: int, options: Options, notes: list[str]
) -> Records:
    body = table.body
    header = table.header
    value_column = _value_column(table, sample, options)
    values, states = read_numbers(body, [value_column], options, notes)

    # Columns of measurements are no keys, and would be costly to index.
    coded = {j for j in table.numeric if _holds_codes(table, sample, j, options)} - {value_column}
    key_columns = {*table.worded, *coded} - {value_column}
    keys = [_key(table, column) for column in sorted(key_columns)]

    keep = table.timed_rows(states[:, 0] == NUMBER, options)
    keep &= surviving_rows(keys, table.times, states[:, 0], notes)
    refuse_bad_cells(body, [value_column], states, kept_rows=keep, header=header, options=options)
    if not table.has_header and not options.time:
        notes.append(_headerless_note(time_column, value_column, coded))
    records = Records(
        keys=keys,
        values=values[:, 0],
        time_labels=table.times.values,
        place=body.row_name,
        time_codes=table.times.codes,
        time_heading=table.time_heading,
        value_heading=header[value_column],
    )
    return records.where(keep)


def _key(table: TimedTable, column: int) -> Key:
    name = table.header[column] or str(column + 1)
    is_remark = column in table.worded and _is_remark(table, column)
    codes, texts = table.body.distinct(column)
    return Key.of(name, codes, texts, role="remark" if is_remark else "")


def _headerless_note(time_column: int, value_column: int, coded: set[int]) -> str:
    number = time_column + 1  # messages count from 1
    note = (
        f"The table has no header. Column {number} was read as the times, "
        f"and column {value_column + 1} as the values."
    )
    next_column = time_column + 1
    if next_column in coded:
        both = option("time", f"{number},{number + 1}")
        note += f" If column {number + 1} holds their months, add {both}."
    return note


def _holds_codes(table: TimedTable, sample: Sample, column: int, options: Options) -> bool:
    """Whether a column of numbers is a key, and not a measurement."""
    name = table.header[column]
    if is_asked_for(name, options):
        return True
    if column not in sample.columns or headings.names_row_number(name):
        return False
    if _names_dimension(name):
        return True
    if table.is_one_run:  # a single series, with more columns of values
        return False
    numbers = sample.numbers_in(column)
    n_levels = len(set(numbers))
    recur = n_levels <= len(numbers) / 2
    if all(map(str.isdecimal, numbers)):
        return recur or table.n_repeats > 0
    return recur and n_levels <= _MOST_LEVELS


def _value_column(table: TimedTable, sample: Sample, options: Options) -> int:
    header = table.header
    if options.value is not None:
        return headings.find_column(options.value, header, "value")
    numeric = [j for j in table.numeric if j in sample.numeric]  # without the empty ones
    numeric = [j for j in numeric if not is_asked_for(header[j], options)]
    candidates = _named_as_values(table, numeric)
    if not candidates:
        candidates = [j for j in numeric if not _names_other_role(header[j])]
    if not candidates:
        candidates = numeric[-1:]  # values usually come last
    if not candidates:
        raise InputError(
            f"The table has times but no column of values. Name it with {option('value')}."
        )
    if len(candidates) == 1:
        return candidates[0]
    # With nothing else to tell the curves apart, a first column of whole numbers does.
    are_only_columns = len(candidates) == 2 and len(numeric) == 2 and not table.worded
    if are_only_columns and _numbers_the_curves(table, candidates[0]):
        return candidates[1]
    raise _several_value_columns(header, candidates)


def _named_as_values(table: TimedTable, numeric: list[int]) -> list[int]:
    header = table.header
    named = [j for j in numeric if headings.names_value(header[j])]
    if not named:
        # A column of values with many bad cells passes for words.
        named = [j for j in table.worded if headings.names_value(header[j])][:1]
    sdmx_values = [j for j in named if headings.plain(header[j]) == "obs value"]
    return sdmx_values or named


def _names_other_role(name: str) -> bool:
    rules = (_names_key, headings.names_remark, headings.names_row_number, headings.names_measure)
    return any(rule(name) for rule in rules)


def _numbers_the_curves(table: TimedTable, column: int) -> bool:
    """Whether the column holds whole numbers that, with the time, tell every row apart."""
    codes, texts = table.body.distinct(column)
    n_pairs = count_distinct(combine(codes, table.times.codes))
    return n_pairs == len(codes) and all(map(str.isdecimal, texts))


def _several_value_columns(header: list[str], columns: list[int]) -> InputError:
    names = [header[j] for j in columns]
    example = names[0]
    if header.count(example) > 1:  # only its number can choose it
        example = str(columns[0] + 1)
    together = option("value", names[:_SUGGESTED_INDICATORS])
    return InputError(
        f"The table has {len(columns)} columns of values: {listing(names)}. "
        f"Choose one, for example with {option('value', example)}, "
        f"or fit several together, as indicators, with {together}. "
        f"If each row is a curve, add {option('time', 'none')}."
    )
