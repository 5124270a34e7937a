"""What looks like time and was not understood is an error, and never a reason to read a plain matrix."""

import re

from biarch.errors import InputError, option
from biarch.io.formats.grid import Grid
from biarch.io.layout import headings
from biarch.io.layout.classified_cells import Sample
from biarch.io.layout.time_format import why_unread
from biarch.io.overrides import Options
from biarch.io.text import shown

_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d")
_LIKE_TIME = re.compile(rf"{_YEAR.pattern}|\d[-/.]\w+[-/.]\d|\d:\d\d|^FY ?\d\d$")


def refuse_unread_column(
    grid: Grid, sample: Sample, options: Options, header: int | None = None, way_out: str = ""
) -> None:
    """With a `header`, plain numbers were found that may be the times, and `way_out` says how to insist on them.

    Beside those, a column must be both named and shaped like time.
    """
    has_rival = header is not None
    if header is None:
        first = next(
            (row for row in sample.body if "number" in sample.kind[row].values()), sample.body[0]
        )
        header = max((row for row in sample.top if row < first), default=first)
    way_out = way_out or f"If each row is a curve, add {option('time', 'none')}."
    rows = [row for row in sample.body if row > header]
    for column in sample.columns:
        name = sample.text[header][column]
        filled = [row for row in rows if sample.text[row][column]]
        texts = [sample.text[row][column] for row in filled]
        if len(set(texts)) < 2:
            continue
        worded = column in sample.worded
        shaped = (
            worded
            and _mostly_match(_LIKE_TIME, texts)
            and not headings.names_curve(name)
            and not headings.names_place(name)
        )
        named = headings.names_calendar(name) or (
            worded and headings.names_time(name) and _mostly_match(re.compile(r"\d"), texts)
        )
        if not ((named and shaped) if has_rival else (named or shaped)):
            continue
        unread = next((row for row in filled if sample.kind[row][column] == "text"), None)
        if unread is None:
            raise InputError(
                f"Column {column + 1} ({shown(name)}) may hold the times, but does not run as times do. If it holds "
                f"them, add {option('time', name or str(column + 1))}. {way_out}"
            )
        raise InputError(
            f"{shown(sample.text[unread][column])!r} in {grid.place(unread, column, name)} {why_unread(options)} "
            f"{way_out}"
        )


def refuse_unread_headings(labels: list[str], place: str, options: Options) -> None:
    """Headings with years in them, unless they name one year's variables, as pop2010 and gdp2010 do."""
    if len(labels) < 2 or not _mostly_match(_LIKE_TIME, labels):
        return
    years = {year for label in labels for year in _YEAR.findall(label)}
    names_variables = len(years) == 1 and all(
        re.fullmatch(r"[^\W\d]{3,} ?\d{4}", label) for label in labels
    )
    if not names_variables:
        raise InputError(
            f"The heading {shown(labels[0])!r} in {place} {why_unread(options)} "
            f"If the columns are not times, add {option('time', 'none')}."
        )


def _mostly_match(pattern: re.Pattern[str], texts: list[str]) -> bool:
    return 5 * sum(bool(pattern.search(text)) for text in texts) >= 3 * len(texts)
