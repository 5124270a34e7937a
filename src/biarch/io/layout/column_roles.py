"""In a table with one curve per row: which columns hold values, and which may name the curves."""

from biarch.errors import InputError, listing, option
from biarch.io.formats.grid import Grid
from biarch.io.layout import headings
from biarch.io.layout.classified_cells import Sample
from biarch.io.layout.headerless import starts_with_labels
from biarch.io.layout.numbers import is_number
from biarch.io.layout.orientation import Across
from biarch.io.layout.time_column import is_asked_for
from biarch.io.layout.time_format import is_a_count, respell
from biarch.io.overrides import Options
from biarch.io.text import shown
from biarch.panel.time_parsing import time_kind


def split_columns(
    grid: Grid,
    header: list[str],
    sample: Sample,
    layout: Across,
    options: Options,
    notes: list[str],
) -> tuple[list[int], list[int]]:
    """The columns of values, and those of keys. Flags and other numbers are in neither list."""
    left_out: list[int] = []
    if layout.header is None:
        columns = _without_header(sample, options, notes)
    elif layout.has_times:
        columns, left_out = _under_times(grid.rows(layout.start), header, sample, options, notes)
    else:
        columns = _under_names(header, sample, options)
    if not columns:
        raise InputError("The table has no column of values beside its labels.")
    key_columns = set(range(len(header))) - {*columns, *left_out}
    return columns, sorted(key_columns)


def _without_header(sample: Sample, options: Options, notes: list[str]) -> list[int]:
    """The columns of values in a table without a header."""
    first = sample.numeric[0]
    last = sample.numeric[-1]
    label_columns = set(sample.worded)
    if options.label is not None:
        # Without headings, `label` can only give the numbers of columns.
        label_columns.update(int(name) - 1 for name in options.label.split(",") if name.isdecimal())
    elif starts_with_labels(sample):
        label_columns.add(first)
        notes.append(
            f"Column {first + 1} holds classes or times, and names the curves. "
            f"If it holds values, add {option('label', 'none')}. "
            f"If the curves are the columns, add {option('layout', 'columns')}."
        )
    return [j for j in range(first, last + 1) if j not in label_columns]


def _under_names(header: list[str], sample: Sample, options: Options) -> list[int]:
    """The columns of values in a table whose headings are not times."""
    label_columns = _asked_for(header, sample, options)
    label_columns.update(sample.worded)
    label_columns.update(j for j in sample.columns if _holds_ids(sample, j, header[j]))
    # R calls its row numbers X, but here that may as well be a variable.
    if headings.names_row_number(header[0]) and headings.plain(header[0]) != "x":
        label_columns.add(0)
    return [j for j, name in enumerate(header) if name and j not in label_columns]


def _under_times(
    body: Grid, header: list[str], sample: Sample, options: Options, notes: list[str]
) -> tuple[list[int], list[int]]:
    """The columns of values in a table with times across, and the columns to leave out."""
    asked = _asked_for(header, sample, options)
    timed, flags = _times_and_flags(body, header, options)
    # Numbers to the left of the first time may be keys.
    headed_numbers = {j for j in sample.numeric if j > timed[0] and header[j]}
    mistyped = []
    extras = []
    for column in sorted(headed_numbers - {*timed, *flags, *asked}):
        name = header[column]
        is_summary = headings.names_total(name) or headings.names_remark(name)
        if column < timed[-1] and not is_summary and not options.time_format:
            mistyped.append(column)  # it stays among the times, so that it is reported there
        elif _has_digits_but_no_letters(name):
            raise InputError(f"The heading {shown(name)!r} of column {column + 1} is not a time.")
        elif not _holds_ids(sample, column, name) and not headings.names_measure(name):
            extras.append(column)
    if extras:
        notes.append(f"Left out columns that are not times: {listing(header[j] for j in extras)}.")
    return sorted({*timed, *mistyped} - asked), [*flags, *extras]


def _times_and_flags(
    body: Grid, header: list[str], options: Options
) -> tuple[list[int], list[int]]:
    """The columns headed by times, and those that hold their flags."""
    is_time = _which_are_times(header, options.time_format)
    timed: list[int] = []
    flags = []
    for column, name in enumerate(header):
        if timed and _holds_flags(body, column, name, time_before=header[timed[-1]]):
            flags.append(column)
        elif is_time[column]:
            timed.append(column)
    if not timed:
        raise InputError(
            f"No heading is a time. If the columns are not times, add {option('time', 'none')}."
        )
    return timed, flags


def _which_are_times(header: list[str], time_format: str | None) -> list[bool]:
    """The headings that fit the caller's format or, if none does, those in any known form."""
    if time_format and not is_a_count(time_format):
        fits = [bool(text) for text in respell(header, time_format)]
        if any(fits):
            return fits
    return [is_number(name) or bool(time_kind(name)) for name in header]


def _holds_flags(body: Grid, column: int, name: str, time_before: str) -> bool:
    """Whether a column has no numbers and is named after the time before it, like Y2001F."""
    if time_before not in name:
        return False
    is_same_name = name == time_before
    if is_number(name) and not is_same_name:  # 10 contains 1, and is another time
        return False
    _, texts = body.distinct(column)
    texts = [text.strip() for text in texts]
    if is_same_name and not any(texts):  # a repeated time without values
        return False
    return not any(map(is_number, texts))


def _asked_for(header: list[str], sample: Sample, options: Options) -> set[int]:
    return {j for j in sample.columns if is_asked_for(header[j], options)}


def _has_digits_but_no_letters(name: str) -> bool:
    return any(map(str.isdecimal, name)) and not any(map(str.isalpha, name))


def _holds_ids(sample: Sample, column: int, name: str) -> bool:
    """Whether a column is named like an identifier, and its numbers are whole."""
    return headings.names_curve(name) and all(map(str.isdecimal, sample.numbers_in(column)))
