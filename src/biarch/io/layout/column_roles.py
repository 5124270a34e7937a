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
    """The columns of values, and the keys. Flags and other columns of numbers are in neither list."""
    asked = {j for j in sample.columns if is_asked_for(header[j], options)}
    left_out: list[int] = []
    if layout.header is None:
        columns = _without_header(sample, options, notes)
    elif layout.has_times:
        timed, flags = _under_times(grid.rows(layout.start), header, options)
        others = [j for j in sample.numeric if j > timed[0] and header[j]]
        strays, extras = _sort_others(
            sorted(set(others) - {*timed, *flags, *asked}), timed[-1], header, sample, options
        )
        if extras:
            notes.append(
                f"Left out columns that are not times: {listing(header[j] for j in extras)}."
            )
        columns, left_out = sorted({*timed, *strays} - asked), [*flags, *extras]
    else:
        labels = asked | {
            j for j in sample.columns if j in sample.worded or _holds_ids(sample, j, header[j])
        }
        labels |= (
            {0}
            if headings.names_row_number(header[0]) and headings.plain(header[0]) != "x"
            else set()
        )
        columns = [j for j, name in enumerate(header) if name and j not in labels]
    if not columns:
        raise InputError("The table has no column of values beside its labels.")
    return columns, sorted(set(range(len(header))) - {*columns, *left_out})


def _without_header(sample: Sample, options: Options, notes: list[str]) -> list[int]:
    labels = {int(name) - 1 for name in (options.label or "").split(",") if name.isdecimal()}
    if options.label is None and starts_with_labels(sample):
        labels.add(sample.numeric[0])
        notes.append(
            f"Column {sample.numeric[0] + 1} holds classes or times, and names the curves. "
            f"If it holds values, add {option('label', 'none')}. "
            f"If the curves are the columns, add {option('layout', 'columns')}."
        )
    return sorted(
        set(range(sample.numeric[0], sample.numeric[-1] + 1)) - labels - set(sample.worded)
    )


def _under_times(body: Grid, header: list[str], options: Options) -> tuple[list[int], list[int]]:
    """The columns headed by times, and those that hold their flags."""
    stated = options.time_format
    is_time = (
        [bool(text) for text in respell(header, stated)]
        if stated and not is_a_count(stated)
        else []
    )
    if not any(is_time):
        is_time = [is_number(name) or bool(time_kind(name)) for name in header]
    timed: list[int] = []
    flags = []
    for column, name in enumerate(header):
        if timed and _holds_flags(body, column, name, header[timed[-1]]):
            flags.append(column)
        elif is_time[column]:
            timed.append(column)
    if not timed:
        raise InputError(
            f"No heading is a time. If the columns are not times, add {option('time', 'none')}."
        )
    return timed, flags


def _holds_flags(body: Grid, column: int, name: str, time_before: str) -> bool:
    """A column without numbers that is named after the time before it, as Y2001F is after Y2001."""
    if time_before not in name or (is_number(name) and name != time_before):
        return False
    texts = [text.strip() for text in body.distinct(column)[1]]
    return not any(map(is_number, texts)) and (name != time_before or any(texts))


def _sort_others(
    others: list[int], last_time: int, header: list[str], sample: Sample, options: Options
) -> tuple[list[int], list[int]]:
    """Numbers under other headings: mistyped times, which stay in to be reported, and what can be left out."""
    strays, extras = [], []
    for column in others:
        name = header[column]
        is_extra = headings.names_total(name) or headings.names_remark(name) or options.time_format
        if column < last_time and not is_extra:
            strays.append(column)
        elif any(map(str.isdecimal, name)) and not any(map(str.isalpha, name)):
            raise InputError(f"The heading {shown(name)!r} of column {column + 1} is not a time.")
        elif not _holds_ids(sample, column, name) and not headings.names_measure(name):
            extras.append(column)
    return strays, extras


def _holds_ids(sample: Sample, column: int, name: str) -> bool:
    numbers = [
        sample.text[row][column] for row in sample.body if sample.kind[row][column] == "number"
    ]
    return headings.names_curve(name) and all(map(str.isdecimal, numbers))
