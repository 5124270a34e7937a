"""What looks like time and was not understood is an error, and never makes a plain matrix."""

import re

from biarch.errors import InputError, option
from biarch.io.formats.grid import Grid
from biarch.io.layout import headings
from biarch.io.layout.classified_cells import Sample
from biarch.io.layout.time_format import why_unread
from biarch.io.overrides import Options
from biarch.io.text import shown

_LEAST_MATCHING_SHARE = 0.6  # of the texts, so that a few names with years in them do not count

_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d")
# A year, a date in three parts, a clock time or a fiscal year.
_LIKE_TIME = re.compile(rf"{_YEAR.pattern}|\d[-/.]\w+[-/.]\d|\d:\d\d|^FY ?\d\d$")
_DIGIT = re.compile(r"\d")
_VARIABLE_WITH_YEAR = re.compile(r"[^\W\d]{3,} ?\d{4}")  # pop2010


def refuse_unread_column(
    grid: Grid, sample: Sample, options: Options, *, header: int | None = None, way_out: str = ""
) -> None:
    """Refuse a column that is named like time, or whose cells look like times.

    With a `header`, plain numbers were found that may be the times, and `way_out` says how to
    insist on them. Beside those, a column must have both the name and the look.
    """
    needs_both = header is not None
    if header is None:
        header = _row_above_numbers(sample)
    way_out = way_out or f"If each row is a curve, add {option('time', 'none')}."
    rows = [row for row in sample.body if row > header]
    for column in sample.columns:
        name = sample.text[header][column]
        filled = [row for row in rows if sample.text[row][column]]
        texts = sample.in_column(column, filled)
        if len(set(texts)) < 2:  # times would vary
            continue
        is_worded = column in sample.worded
        has_name = _is_named_like_time(name, texts, is_worded)
        has_look = is_worded and _looks_like_time(name, texts)
        if not (has_name or has_look):
            continue
        if needs_both and not (has_name and has_look):
            continue
        unread = next((row for row in filled if sample.kind[row][column] == "text"), None)
        if unread is None:
            raise InputError(
                f"Column {column + 1} ({shown(name)}) may hold the times, "
                "but does not run as times do. "
                f"If it holds them, add {option('time', name or str(column + 1))}. {way_out}"
            )
        text = shown(sample.text[unread][column])
        raise InputError(
            f"{text!r} in {grid.place(unread, column, name)} {why_unread(options)} {way_out}"
        )


def _row_above_numbers(sample: Sample) -> int:
    """The last row before the first number or, if there is none, the row of that number."""
    number_rows = (row for row in sample.body if "number" in sample.kind[row].values())
    first = next(number_rows, sample.body[0])
    return max(sample.above(first), default=first)


def _is_named_like_time(name: str, texts: list[str], is_worded: bool) -> bool:
    if headings.names_calendar(name):
        return True
    # A name such as "age" may head a variable, so it counts only over words with digits.
    return is_worded and headings.names_time(name) and _mostly_match(_DIGIT, texts)


def _looks_like_time(name: str, texts: list[str]) -> bool:
    if headings.names_curve(name) or headings.names_place(name):  # an id may contain a year
        return False
    return _mostly_match(_LIKE_TIME, texts)


def refuse_unread_headings(labels: list[str], place: str, options: Options) -> None:
    """Refuse headings that look like times."""
    if len(labels) < 2 or not _mostly_match(_LIKE_TIME, labels):
        return
    years = {year for label in labels for year in _YEAR.findall(label)}
    if len(years) == 1 and all(map(_VARIABLE_WITH_YEAR.fullmatch, labels)):
        return  # pop2010 and gdp2010 are one year's variables
    raise InputError(
        f"The heading {shown(labels[0])!r} in {place} {why_unread(options)} "
        f"If the columns are not times, add {option('time', 'none')}."
    )


def _mostly_match(pattern: re.Pattern[str], texts: list[str]) -> bool:
    n_matching = sum(bool(pattern.search(text)) for text in texts)
    return n_matching >= _LEAST_MATCHING_SHARE * len(texts)
