"""Where the times are: across a header row, or down a column."""

from dataclasses import dataclass

from biarch.errors import InputError, option
from biarch.io.formats.grid import Grid
from biarch.io.layout.calendar_texts import is_year
from biarch.io.layout.classified_cells import Sample
from biarch.io.layout.search_columns import find_times_down
from biarch.io.layout.search_rows import find_time_header, is_over_parts_of_years
from biarch.io.layout.table_start import Down
from biarch.io.layout.unread_times import refuse_unread_column
from biarch.io.overrides import Options

# Numbered columns of these counts divide each row's year or day.
_PARTS_PER_YEAR = (12, 52, 53, 365, 366)  # months, weeks and days
_PARTS_PER_DAY = (24, 48, 96, 144, 288)  # of 60, 30, 15, 10 and 5 minutes

# So much of a row is quoted in a message.
_QUOTED_CELLS = 5
_QUOTED_CHARACTERS = 30


@dataclass(frozen=True)
class Across:
    """Curves in rows."""

    header: int | None  # its row, if the table has one
    start: int  # the first row of the body
    has_times: bool  # columns that are merely numbered count as times

    @classmethod
    def under(cls, header: int, *, has_times: bool) -> "Across":
        return cls(header=header, start=header + 1, has_times=has_times)


def find_layout(grid: Grid, sample: Sample, options: Options, notes: list[str]) -> Across | Down:
    if not sample.numeric:
        raise InputError(_why_no_numbers(grid, sample))
    if options.layout == "rows" and options.value:
        raise InputError(
            f"{option('value', options.value)} matches nothing with {option('layout', 'rows')}."
        )
    may_be_down = options.layout != "rows" and options.time != "none"
    down = find_times_down(sample, options) if may_be_down else None
    if _asks_for_times_down(options):
        if down is None:
            refuse_unread_column(grid, sample, options)
            raise InputError(f"No column of times was found. Name it with {option('time')}.")
        return down

    header = find_time_header(sample, down, options)
    if down is not None:
        if header is not None:
            return _either_way(sample, header, down, notes)
        _check_plain_numbers_down(grid, sample, down, options)
        return down
    if header is not None:
        if may_be_down:
            _check_plain_numbers_across(grid, sample, header, options)
        return Across.under(header, has_times=options.time != "none")
    if may_be_down:
        refuse_unread_column(grid, sample, options)
    return _plain_matrix(sample, options)


def _why_no_numbers(grid: Grid, sample: Sample) -> str:
    if not sample.rows:
        return "The file is empty."
    if len(sample.rows) == 1:
        return "The file has a single row, and no values below it."
    middle = sample.rows[len(sample.rows) // 2]  # the least likely to be a title or a footnote
    texts = sample.in_row(middle, sample.columns[:_QUOTED_CELLS])
    quoted = ", ".join(repr(text[:_QUOTED_CHARACTERS]) for text in texts)
    message = f"The table has no column of numbers: {grid.row_name(middle)} reads {quoted}."
    if grid.sep:
        message += f" If the separator is wrong, name it with {option('sep')}."
    return message


def _asks_for_times_down(options: Options) -> bool:
    if options.layout is not None:
        return options.layout != "rows"
    names_time_column = options.time not in (None, "none")
    return names_time_column or bool(options.value)


def _check_plain_numbers_down(grid: Grid, sample: Sample, down: Down, options: Options) -> None:
    """Refuse a column of plain numbers as the times, if another may hold dates in unknown form."""
    if not down.headers or sample.is_dated(down.start, down.time_column):
        return
    number = down.time_column + 1
    way_out = f"If column {number} holds the times, add {option('time', str(number))}."
    refuse_unread_column(grid, sample, options, header=down.headers[0], way_out=way_out)


def _check_plain_numbers_across(grid: Grid, sample: Sample, header: int, options: Options) -> None:
    """Refuse a row of plain numbers as the times, if a column may hold dates in unknown form."""
    if any(sample.is_dated(header, j) for j in sample.numeric):
        return
    way_out = f"If each row is a curve, add {option('layout', 'rows')}."
    refuse_unread_column(grid, sample, options, header=header, way_out=way_out)


def _either_way(sample: Sample, header: int, down: Down, notes: list[str]) -> Across | Down:
    """Choose where both the header and a column read as times, as in a table of days by hours."""
    across = Across.under(header, has_times=True)
    columns = [j for j in sample.numeric if j != down.time_column and sample.text[header][j]]
    if any(sample.is_on_calendar(header, j) for j in columns):
        return across
    first_time = sample.text[down.start][down.time_column]
    if _are_numbered_parts(sample.in_row(header, columns), first_time):
        notes.append(
            "Each row was read as a curve. "
            f"If the curves are the columns, add {option('layout', 'columns')}."
        )
        return across
    # Other numbers, and maturities, are more likely the names of curves.
    notes.append(
        "Each column was read as a curve. "
        f"If the curves are the rows, add {option('layout', 'rows')}."
    )
    return down


def _are_numbered_parts(labels: list[str], row_time: str) -> bool:
    """Whether the labels count, from 0 or 1, the parts of the year or day that a row covers."""
    if not labels[0].isdecimal() or not labels[-1].isdecimal():
        return False
    first = int(labels[0])
    n_parts = int(labels[-1]) - first + 1
    usual_counts = _PARTS_PER_YEAR if is_year(row_time) else _PARTS_PER_DAY
    return first in (0, 1) and n_parts in usual_counts


def _plain_matrix(sample: Sample, options: Options) -> Across:
    """The layout where no times were found: the columns are named variables, or have no names."""
    if options.header == "none":
        return Across(header=None, start=0, has_times=True)
    if options.header is not None:  # the grid has been cut to start at that row
        return Across.under(0, has_times=False)
    rows_of_values = (row for row in sample.rows if sample.is_mostly(row, "number", "gap"))
    start = next(rows_of_values, sample.body[0])
    if is_over_parts_of_years(sample, start):
        # The months below become times once they are joined to these years.
        return Across.under(start + 1, has_times=False)
    rows_of_names = [row for row in sample.above(start) if sample.is_mostly(row, "text", "time")]
    if not rows_of_names:
        return Across(header=None, start=start, has_times=True)
    # Units and groups repeat, so the row with the most distinct texts names the columns.
    header = max(rows_of_names, key=lambda row: len(set(sample.text[row].values()) - {""}))
    return Across.under(header, has_times=False)
