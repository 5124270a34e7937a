"""The text of each row's time, which may be spread over several columns."""

import re
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from biarch.errors import InputError, option
from biarch.io.formats.grid import Grid
from biarch.io.layout import headings
from biarch.io.layout.calendar_texts import YEAR_DIGITS, is_finer_than_year
from biarch.io.layout.classified_cells import Sample
from biarch.io.layout.codes import combine, determines, last_given
from biarch.io.layout.records import Key
from biarch.io.layout.time_format import ask_for_format
from biarch.io.overrides import Options
from biarch.io.text import shown
from biarch.panel.time_parsing import time_kind

_LEAST_FITTING_SHARE = 0.8  # of a part's cells; the rest may be mistyped, and are reported later
# Parsing and searching are slow, so the first few texts stand for a column.
_TESTED_CELLS = 20  # for whether it holds dates or years
_TESTED_JOINS = 50  # for whether it makes times when it is joined on
_SEARCHED_TIMES = 200  # for the years that another column holds

# Templates that join a time to its next part.
_SPACED = "{} {}"
_AS_WRITTEN = "{0} {1}"  # alike, but never respelled, since the caller's format must fit it

_STARTS_WITH_YEAR = re.compile(r"(1[5-9]|20)\d\d(\d{1,4}|\.\d+)?")  # 2015, 201507 or 2015.5


class _Part(NamedTuple):
    """A column that makes a time finer, as months do years."""

    heading: str  # a pattern for its plain name
    form: str  # a pattern for its cells
    template: str

    def fits_heading(self, name: str) -> bool:
        return bool(re.fullmatch(self.heading, headings.plain(name)))

    def fits_cells(self, texts: list[str]) -> bool:
        n_fitting = sum(bool(re.fullmatch(self.form, text)) for text in texts)
        return n_fitting >= _LEAST_FITTING_SHARE * len(texts)


# What may follow a year, a month and a day, the most usual first.
_NEXT_PARTS = {
    "A": [
        _Part(
            heading="month|monat|mois|mes|mese|maand|mo|period",
            form=r"(?i)m?(0?[1-9]|1[0-2])|[^\W\d]{3,10}\.?",
            template=_SPACED,
        ),
        _Part(
            heading="quarter|qtr|quartal|kvartal|trimestre|period",
            form=r"(?i)[qtk]0?[1-4]",
            template=_SPACED,
        ),
        _Part(heading="quarter|qtr|quartal|kvartal|trimestre", form=r"[1-4]", template="{}-Q{}"),
        _Part(heading="week|woche|semaine|semana", form=r"\d\d?", template="{}-W{}"),
    ],
    "M": [_Part(heading="day|tag|jour|dy", form=r"\d\d?", template=_SPACED)],
    "D": [
        _Part(
            heading=".*",  # a clock time shows what it is, under any heading
            form=r"(?i)\d\d?:\d\d(:\d\d)?( ?[ap]m)?( ?[-–] ?\d\d?:\d\d)?",
            template=_SPACED,
        ),
        _Part(heading="hour|hr", form=r"\d\d?", template="{} {}:00"),
    ],
}


@dataclass(frozen=True)
class TimeColumns:
    times: Key
    used: set[int]  # those that give the time, or spell it again
    other_dates: set[int]  # such as the day of release


def read_time_columns(
    body: Grid, header: list[str], column: int, sample: Sample, options: Options, notes: list[str]
) -> TimeColumns:
    """The times in `column` joined to their finer parts, and the other columns that hold times."""
    times = Key.of(header[column], *body.distinct(column))
    cells = _filled_cells(body, sample)
    if options.time:
        return _join_named_parts(body, header, column, times, cells, options)

    unused = {}
    for other, texts in cells.items():
        if texts and other != column and not is_asked_for(header[other], options):
            unused[other] = texts
    used = {column}
    if not options.time_format:  # a format describes the one column
        while found := _find_next_part(times, header, unused, column):
            part, template = found
            times = _join(times, Key.of("", *body.distinct(part)), template)
            used.add(part)
            del unused[part]

    other_dates = set()
    for other, texts in unused.items():
        name = header[other]
        if other > max(used) + 1:  # there is room for values between the two
            _refuse_side_by_side(body, header, column, other)
        is_dated = _are_mostly_finer_than_years(texts[:_TESTED_CELLS])
        if not is_dated and not _is_part_of_time(name, texts, times, other in sample.worded):
            continue
        codes, _ = body.distinct(other)
        if determines(times.codes, codes):  # it adds nothing to the time
            used.add(other)
            # Where no time repeats, any numbers pass that test, and these might be a curve.
            if other in sample.numeric and len(times.values) >= len(times.codes):
                notes.append(
                    f"Left out the column {shown(name)!r}, as another way of writing the time."
                )
        elif is_dated:
            other_dates.add(other)
        elif len(set(texts)) > 1:
            raise _unread_part(name, texts[0], time_name=header[column] or str(column + 1))
    return TimeColumns(times=times, used=used, other_dates=other_dates)


def is_asked_for(heading: str, options: Options) -> bool:
    """Whether `label` or `where` names this column."""
    if not heading:
        return False
    labels = (options.label or "").split(",")
    spellings = (heading.casefold(), headings.code_of(heading).casefold())
    return any(name.strip().casefold() in spellings for name in [*labels, *options.where])


def _filled_cells(body: Grid, sample: Sample) -> dict[int, list[str]]:
    """By column, the sampled texts below the header."""
    start = body.skipped - sample.skipped
    rows = [row for row in sample.body if row >= start]
    return {j: list(filter(None, sample.in_column(j, rows))) for j in sample.columns}


def _join_named_parts(
    body: Grid,
    header: list[str],
    column: int,
    times: Key,
    cells: dict[int, list[str]],
    options: Options,
) -> TimeColumns:
    """Join on the further columns that `time` names."""
    used = {column}
    for name in (options.time or "").split(",")[1:]:
        part = headings.find_column(name, header, "time")
        if options.time_format:
            template = _AS_WRITTEN
        else:
            template = _template_for(times, header[part], cells.get(part, []))
        times = _join(times, Key.of("", *body.distinct(part)), template)
        used.add(part)
    return TimeColumns(times=times, used=used, other_dates=set())


def _template_for(times: Key, heading: str, texts: list[str]) -> str:
    """How to join a named part: as its heading suggests, or else as the usual next part."""
    fitting = [part for part in _next_parts(times) if part.fits_cells(texts)]
    for part in fitting:
        if part.fits_heading(heading):
            return part.template
    if fitting:
        return fitting[0].template
    return _SPACED


def _next_parts(times: Key) -> list[_Part]:
    example = times.text_of(0)
    if ":" in example:  # it has its clock time already
        return []
    return _NEXT_PARTS.get(time_kind(example), [])


def _find_next_part(
    times: Key, header: list[str], cells: dict[int, list[str]], time_column: int
) -> tuple[int, str] | None:
    """A column that makes the times finer, and the template that joins it on."""
    for part in _next_parts(times):
        for column, texts in cells.items():
            fits = part.fits_heading(header[column]) and part.fits_cells(texts)
            if fits and _joins_well(times, texts, part.template):
                return column, part.template
    # Beside the years, the names of months or quarters need no heading.
    for column in (time_column + 1, time_column - 1):
        if column not in cells:
            continue
        are_names = all(text[0].isalpha() for text in cells[column])
        if are_names and _joins_well(times, cells[column], _SPACED):
            return column, _SPACED
    return None


def _joins_well(times: Key, texts: list[str], template: str) -> bool:
    example = times.text_of(0)
    joined = [_joined(example, text, template) for text in texts[:_TESTED_JOINS]]
    return _are_mostly_finer_than_years(joined)


def _are_mostly_finer_than_years(texts: list[str]) -> bool:
    return sum(map(is_finer_than_year, texts)) > len(texts) / 2


def _join(coarse: Key, fine: Key, template: str) -> Key:
    # Each distinct pair is written only once.
    codes, pairs = pd.factorize(combine(_filled_down(coarse, fine), fine.codes))
    n_fine = int(fine.codes.max()) + 1
    coarse_codes, fine_codes = np.divmod(pairs, n_fine)  # which undoes `combine`
    texts = [
        _joined(coarse.values[i], fine.values[j], template)
        for i, j in zip(coarse_codes, fine_codes, strict=True)
    ]
    return Key.of(coarse.name, codes, texts)


def _joined(coarse: str, fine: str, template: str) -> str:
    text = template.format(coarse, fine) if fine else coarse
    if template == _AS_WRITTEN:
        return text
    # Year, month and day in digits need one of the usual separators.
    return re.sub(r"^(\d{4})[- ](\d\d?) (\d\d?)$", r"\1-\2-\3", text)


def _filled_down(coarse: Key, fine: Key) -> np.ndarray:
    """The coarse codes, where a year that is written once holds for the months below it."""
    if "" not in coarse.values:
        return coarse.codes
    filled = coarse.codes[last_given(coarse.filled())]
    if "" not in fine.values:
        return filled
    return np.where(fine.filled(), filled, coarse.codes)  # an empty row stays without a time


def _refuse_side_by_side(body: Grid, header: list[str], first: int, second: int) -> None:
    """A second column of the same name with other times belongs to another table."""
    unnumbered = re.sub(r"[._ ]\d+$", "", header[second])  # pandas calls a second Date "Date.1"
    if not headings.names_calendar(unnumbered):
        return
    if headings.plain(header[second]).rstrip(" 0123456789") != headings.plain(header[first]):
        return
    left = body.column(first)
    right = body.column(second)
    # The second table may be the shorter.
    differs = pc.and_(pc.not_equal(left, right), pc.not_equal(right, ""))
    differing_rows = pc.indices_nonzero(differs)
    if len(differing_rows):
        row = body.row_name(differing_rows[0].as_py())
        raise InputError(
            f"Columns {first + 1} and {second + 1} both hold times, and differ in {row}. "
            "Tables side by side need one column of times: join them, or put one below the other."
        )


def _is_part_of_time(heading: str, texts: list[str], times: Key, is_worded: bool) -> bool:
    """Whether a column holds years, months or days, and is not a curve called Time or DAY."""
    name = headings.plain(heading)
    names_part = headings.names_calendar(heading) or name in ("weekday", "time code")
    if is_worded:
        return names_part
    if headings.names_time(heading) and all(map(_STARTS_WITH_YEAR.fullmatch, texts)):
        return all(_has_year_of(times, text) for text in texts[:_TESTED_CELLS])
    if not names_part or name in ("time", "date"):
        return False
    return all(re.fullmatch(r"\d{1,3}", text) for text in texts)  # up to the day of the year


def _has_year_of(times: Key, text: str) -> bool:
    """Whether one of the first times has the text's year, in full or as its last two digits."""
    full = text[:YEAR_DIGITS]
    short = full[-2:]
    return any(full in label or label.endswith(short) for label in times.values[:_SEARCHED_TIMES])


def _unread_part(name: str, example: str, time_name: str) -> InputError:
    return InputError(
        f"The column {shown(name)!r}, with {shown(example)!r}, "
        "was not understood as a part of the time. "
        f"If it names the curves, add {option('label', name)}. "
        f"If it is a part, add {option('time', f'{time_name},{name}')} and {ask_for_format()}."
    )
