"""The search for a header row of times."""

import re

from biarch.io.layout import headings
from biarch.io.layout.calendar_texts import (
    is_calendar_number,
    is_monotonic,
    is_year,
    names_part_of_year,
)
from biarch.io.layout.classified_cells import LEFT_COLUMNS, Sample
from biarch.io.layout.table_start import Down
from biarch.io.overrides import Options

_LEAST_TIMED_SHARE = 0.4  # of the numeric columns; under half, as unheaded flags may alternate
_COMPARED_ROWS = 5  # below a row of numbers, to see whether it is like them
# A few values may well be in order by chance.
_FEWEST_ORDERED_NUMBERS = 5
_FEWEST_ORDERED_YEARS = 4

_CORNER_RULES = (
    headings.names_curve,
    headings.names_place,
    headings.names_time,
    headings.names_row_number,
)


def find_time_header(sample: Sample, down: Down | None, options: Options) -> int | None:
    """The row of times above the columns of numbers, if there is one."""
    if options.header == "none":
        return None
    is_given = options.header is not None
    # A header that the caller gave is the first row of the grid.
    candidates = sample.top[:1] if is_given else sample.top
    for row in candidates:
        if down is not None and row >= down.start:
            break
        if is_over_parts_of_years(sample, row):
            break
        if _is_row_of_times(sample, row, has_times_down=down is not None, is_given=is_given):
            return row
        if sample.is_mostly(row, "number", "gap"):  # the values have begun
            break
        if down is not None and _names_most_columns(sample, row):  # they are the curves
            break
    return None


def is_over_parts_of_years(sample: Sample, row: int) -> bool:
    """Whether these are years above a row of months or quarters, which is then the header."""
    if row + 1 not in sample.text:
        return False
    column = sample.numeric[-1]
    return is_year(sample.text[row][column]) and names_part_of_year(sample.text[row + 1][column])


def _names_most_columns(sample: Sample, row: int) -> bool:
    names = {sample.text[row][j] for j in sample.numeric if sample.kind[row][j] == "text"}
    return len(names) > len(sample.numeric) / 2


def _is_row_of_times(sample: Sample, row: int, *, has_times_down: bool, is_given: bool) -> bool:
    kinds = sample.kind[row]
    # The columns whose cell in this row could be a time.
    timed = [j for j in sample.columns if kinds[j] in ("time", "number") and j not in sample.worded]
    if not timed:
        return False
    # Numbers further left may be keys, and need no time above them.
    value_columns = [j for j in sample.numeric if j >= timed[0]]
    if not _covers_values(sample, row, timed, value_columns):
        return False
    labels = sample.in_row(row, timed)
    is_dated = sum(sample.is_dated(row, j) for j in timed) > len(timed) / 2

    if len(set(labels)) == 1:
        # A single time might be a date in the title, so everything must speak for it.
        if has_times_down or not is_dated or len(timed) != len(value_columns):
            return False
        has_year = bool(re.search(r"\d{4}", labels[0]))
        touches_body = row >= sample.body[0] - 1
        return has_year and touches_body
    if is_given:
        return True

    n_spelled_as_times = sum(kinds[j] == "time" for j in timed)
    if _has_names_above(sample, row, timed):
        if n_spelled_as_times > len(timed) / 2:
            return True
        # Under names, numbers are values unless they are a run of years.
        is_run = len(timed) >= _FEWEST_ORDERED_YEARS and is_monotonic(labels)
        if not (is_dated and is_run):
            return False
    elif n_spelled_as_times:
        return True

    corner_column = _corner_column(sample, row, timed)
    if corner_column is None:
        return _is_bare_grid(sample, row, timed)
    return is_dated or _is_grid_after_corner(sample, row, timed, corner_column)


def _covers_values(sample: Sample, row: int, timed: list[int], value_columns: list[int]) -> bool:
    """Whether times are most of the headings over the values, and stand over enough columns."""
    n_covered = len(set(timed) & set(value_columns))
    n_headed = sum(map(bool, sample.in_row(row, value_columns)))
    return n_covered > n_headed / 2 and n_covered >= _LEAST_TIMED_SHARE * len(value_columns)


def _has_names_above(sample: Sample, row: int, columns: list[int]) -> bool:
    """Whether an earlier row gives each of the columns a name of its own."""
    for earlier in sample.above(row):
        names = set(sample.in_row(earlier, columns)) - {""}
        if len(names) == len(columns):
            return True
    return False


def _corner_column(sample: Sample, row: int, timed: list[int]) -> int | None:
    """The column that would hold the labels, if this row were the header."""
    for column in (*sample.worded, *sample.numeric):
        if column in timed:
            continue
        if column < timed[0] or sample.text[row][column]:
            return column
    return None


def _is_bare_grid(sample: Sample, row: int, timed: list[int]) -> bool:
    """Whether a row of nothing but numbers is the grid of times, and not the first curve."""
    labels = sample.in_row(row, timed)
    # pandas numbers columns from 0. The sample skips columns further right.
    leading = labels[:LEFT_COLUMNS]
    if leading == [str(number) for number in range(len(leading))]:
        return True
    if not is_monotonic(labels):
        return False
    return all(map(is_calendar_number, labels)) or _order_stands_out(sample, row, timed)


def _is_grid_after_corner(sample: Sample, row: int, timed: list[int], corner_column: int) -> bool:
    """Whether plain numbers beside a corner cell are the grid of times, and not the first curve."""
    corner = sample.text[row][corner_column]
    is_ordered = is_monotonic(sample.in_row(row, timed))
    if corner_column in sample.numeric:
        if not corner:
            return is_ordered
        return sample.kind[row][corner_column] == "text"  # a word over numbers is a heading

    labels_below = sample.in_column(corner_column, sample.below(row)[:_COMPARED_ROWS])
    if _spelling_pattern(corner) in map(_spelling_pattern, labels_below):
        # The corner could be one more label, so only the numbers can tell.
        return is_ordered and _order_stands_out(sample, row, timed)
    return is_ordered or any(rule(corner) for rule in _CORNER_RULES)


def _order_stands_out(sample: Sample, row: int, timed: list[int]) -> bool:
    """Whether an ordered row is too long for chance, and unlike most of the rows below it."""
    below = sample.below(row)[:_COMPARED_ROWS]
    n_ordered = sum(is_monotonic(sample.in_row(other, timed)) for other in below)
    return len(timed) >= _FEWEST_ORDERED_NUMBERS and n_ordered <= len(below) / 2


def _spelling_pattern(text: str) -> str:
    """The pattern of letters and numbers in a text: Aaa9 for both Boy1 and Boy12."""
    text = re.sub("[A-Z]", "A", text)
    text = re.sub("[a-z]", "a", text)
    return re.sub(r"\d+", "9", text)
