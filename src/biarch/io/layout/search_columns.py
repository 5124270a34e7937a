"""The search for a column of times."""

import re
from dataclasses import replace
from typing import NamedTuple

from biarch.io.layout import headings
from biarch.io.layout.calendar_texts import is_monotonic, is_year
from biarch.io.layout.classified_cells import Sample
from biarch.io.layout.table_start import Down, table_timed_by
from biarch.io.overrides import Options
from biarch.panel.time_parsing import time_kind

_LEAST_DATED_SHARE = 0.6  # of a column's cells; the rest may be mistyped, and are reported later
_MOST_NUMERIC_WHEN_LONG = 3  # columns: room for the time, the value and one more

_YEARLESS_KINDS = {"clock", "month name", "weekday"}


class _Rank(NamedTuple):
    """The signs that a column holds the times. Each counts only if all before it are tied."""

    varies_or_is_named: bool
    is_dated: bool
    is_on_calendar: bool
    has_years: bool
    varies: bool
    is_named: bool
    # Statistical offices put the period itself beside a date that only stands for it.
    is_named_time_period: bool
    n_distinct: int
    leftness: int


def find_times_down(sample: Sample, options: Options) -> Down | None:
    """The table by the column that the caller names or, failing that, the one most like time."""
    if options.time is not None:
        first_name = options.time.split(",")[0]
        return _table_timed_by_name(sample, first_name, options)
    best = None
    best_rank = None
    for column in sample.columns:
        down = table_timed_by(sample, column, options)
        if down is None:
            continue
        rank = _rank(sample, down)
        if rank is None:
            continue
        if best_rank is None or rank > best_rank:
            best = down
            best_rank = rank
    if best is not None:
        return _with_years_beside(sample, best)
    if options.layout == "columns":  # the caller knows that there is one
        return table_timed_by(sample, sample.columns[0], options)
    return None


def _table_timed_by_name(sample: Sample, wanted: str, options: Options) -> Down:
    header = next((row for row in sample.top if wanted in sample.text[row].values()), None)
    if header is None:  # a number or a loose spelling, so take the row with the most words
        header = max(sample.top, key=lambda row: list(sample.kind[row].values()).count("text"))
    position = headings.find_column(wanted, sample.in_row(header, sample.columns), "time")
    column = sample.columns[position]
    down = table_timed_by(sample, column, options)
    # Times in an unknown form make no run, and are reported when they are read.
    return down or Down(headers=[header], start=header + 1, time_column=column)


def _with_years_beside(sample: Sample, down: Down) -> Down:
    """Month names that follow a column of years, even of one year, are a part of its times."""
    first_row = sample.text[down.start]
    previous = down.time_column - 1
    is_month = time_kind(first_row[down.time_column]) == "month name"
    if is_month and is_year(first_row.get(previous, "")):
        return replace(down, time_column=previous)
    return down


def _rank(sample: Sample, down: Down) -> _Rank | None:
    """How likely a column is to hold the times; None if it does not."""
    column = down.time_column
    name = sample.text[down.headers[0]][column] if down.headers else ""
    if headings.names_remark(name):  # such as a date of release
        return None
    # Under several header rows, the times' own heading may be in the last.
    just_above = sample.in_column(column, sample.above(down.start)[-1:])
    is_named = any(map(headings.names_time, [name, *just_above]))
    filled = [row for row in sample.rows if row >= down.start and sample.text[row][column]]
    rows = [row for row in filled if row in sample.body] or filled  # without the footnotes
    texts = sample.in_column(column, rows)

    is_numeric = column in sample.numeric
    is_dated = sum(sample.is_dated(row, column) for row in rows) >= _LEAST_DATED_SHARE * len(rows)
    if is_dated and is_numeric and not is_named:
        is_dated = _are_unnamed_years(sample, down, name, texts)
    if not is_dated:
        # Plain numbers need both the name and the behaviour of time.
        may_be_time = is_named and is_numeric
        if not may_be_time or not _runs_like_time(sample, rows, column):
            return None

    kinds = {time_kind(text) for text in texts}
    if "step" in kinds and not is_named and not _steps_run_one_way(texts):  # T1 may be a name
        return None
    n_distinct = len(set(texts))
    varies = n_distinct > 1
    has_years = kinds.isdisjoint(_YEARLESS_KINDS)
    is_sparse = len(rows) < len(sample.body) / 2
    if not has_years and (is_sparse or not varies):  # a curve called May
        return None
    return _Rank(
        varies_or_is_named=varies or is_named,
        is_dated=is_dated,
        is_on_calendar=is_dated and sample.is_on_calendar(rows[0], column),
        has_years=has_years,
        varies=varies,
        is_named=is_named,
        is_named_time_period=headings.plain(name) == "time period",
        n_distinct=n_distinct,
        leftness=-column,
    )


def _are_unnamed_years(sample: Sample, down: Down, name: str, texts: list[str]) -> bool:
    """Numbers from 1500 to 2200 are years only ahead of the values, and in some order."""
    if down.time_column != sample.numeric[0]:
        return False
    # Under a single header, the heading is the column's own, and may call them identifiers.
    if len(down.headers) == 1 and headings.names_curve(name):
        return False
    recur = len(set(texts)) <= len(texts) / 2
    return recur or _first_appear_in_order(texts)


def _first_appear_in_order(texts: list[str]) -> bool:
    return is_monotonic(dict.fromkeys(texts))


def _steps_run_one_way(texts: list[str]) -> bool:
    """Whether the numbers in texts such as "week 1" and "week 2" first appear in order."""
    return is_monotonic(re.sub(r"^\D+", "", text) for text in dict.fromkeys(texts))


def _runs_like_time(sample: Sample, rows: list[int], column: int) -> bool:
    """Whether plain numbers run one way, or another column names the curves of a long table."""
    numbers = [sample.text[row][column] for row in rows if sample.kind[row][column] == "number"]
    # Rows that each have a name are cases, which may happen to be sorted by age.
    are_cases = any(not _repeats(sample, j, rows) for j in sample.worded)
    if not are_cases and _first_appear_in_order(numbers):
        return True

    header = sample.text[max(sample.above(rows[0]), default=rows[0])]
    is_narrow = len(sample.numeric) <= _MOST_NUMERIC_WHEN_LONG
    may_be_long = is_narrow or any(map(headings.names_value, header.values()))
    ends_with_values = headings.names_value(header[sample.columns[-1]])
    for other in sample.columns:
        if other == column:
            continue
        is_key = headings.names_curve(header[other]) or (may_be_long and other in sample.worded)
        if is_key and (ends_with_values or _repeats(sample, other, rows)):
            return True
    return False


def _repeats(sample: Sample, column: int, rows: list[int]) -> bool:
    return len(set(sample.in_column(column, rows))) < len(rows)
