"""The text of each row's time, which may be spread over several columns."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from biarch.errors import InputError, option
from biarch.io.formats.grid import Grid
from biarch.io.layout import headings
from biarch.io.layout.classified_cells import Sample
from biarch.io.layout.codes import combine, determines, last_given
from biarch.io.layout.records import Key
from biarch.io.layout.time_format import ask_for_format
from biarch.io.overrides import Options
from biarch.io.text import shown
from biarch.panel.time_parsing import time_kind

# What may follow each kind of time: the column's name, the form of its cells, and how the two are joined.
_FINER = {
    "A": [
        (
            "month|monat|mois|mes|mese|maand|mo|period",
            r"(?i)m?(0?[1-9]|1[0-2])|[^\W\d]{3,10}\.?",
            "{} {}",
        ),
        ("quarter|qtr|quartal|kvartal|trimestre|period", r"(?i)[qtk]0?[1-4]", "{} {}"),
        ("quarter|qtr|quartal|kvartal|trimestre", r"[1-4]", "{}-Q{}"),
        ("week|woche|semaine|semana", r"\d\d?", "{}-W{}"),
    ],
    "M": [("day|tag|jour|dy", r"\d\d?", "{} {}")],
    "D": [
        (".*", r"(?i)\d\d?:\d\d(:\d\d)?( ?[ap]m)?( ?[-–] ?\d\d?:\d\d)?", "{} {}"),
        ("hour|hr", r"\d\d?", "{} {}:00"),
    ],
}
_AS_WRITTEN = "{0} {1}"  # for a format that the caller gives


@dataclass(frozen=True)
class TimeColumns:
    times: Key
    used: set[int]  # those that give the time, or spell it again
    other_dates: set[int]  # such as the day of release


def read_time_columns(
    body: Grid, header: list[str], column: int, sample: Sample, options: Options, notes: list[str]
) -> TimeColumns:
    times, used = Key.of(header[column], *body.distinct(column)), {column}
    rows = [r for r in sample.body if r >= body.skipped - sample.skipped]
    cells = {j: [sample.text[r][j] for r in rows if sample.text[r][j]] for j in sample.columns}
    if options.time:
        for name in options.time.split(",")[1:]:
            part = headings.find_column(name, header, "time")
            template = (
                _AS_WRITTEN
                if options.time_format
                else _given_template(times, header[part], cells.get(part, []))
            )
            times = _join(times, Key.of("", *body.distinct(part)), template)
            used.add(part)
        return TimeColumns(times, used, set())
    free = {
        j: texts
        for j, texts in cells.items()
        if texts and j != column and not is_asked_for(header[j], options)
    }
    while not options.time_format and (finer := _finer_column(times, header, free, column)):
        times = _join(times, Key.of("", *body.distinct(finer[0])), finer[1])
        used.add(finer[0])
        del free[finer[0]]
    other_dates = set()
    for j, texts in free.items():
        if headings.names_calendar(re.sub(r"[._ ]\d+$", "", header[j])) and j > max(used) + 1:
            _refuse_side_by_side(body, header, column, j)
        dated = 2 * sum(time_kind(text) in tuple("SQMWD") for text in texts[:20]) > len(texts[:20])
        named = headings.names_calendar(header[j]) or headings.plain(header[j]) in (
            "weekday",
            "time code",
        )
        if not dated and not (named if j in sample.worded else _are_parts(header[j], texts, times)):
            continue
        if determines(times.codes, body.distinct(j)[0]):
            used.add(j)
            if j in sample.numeric and len(times.values) >= len(times.codes):
                notes.append(
                    f"Left out the column {shown(header[j])!r}, as another way of writing the time."
                )
        elif dated:
            other_dates.add(j)
        elif len(set(texts)) > 1:
            raise InputError(
                f"The column {shown(header[j])!r}, with {shown(texts[0])!r}, was not understood as a part of the time. "
                f"If it names the curves, add {option('label', header[j])}. If it is a part, add "
                f"{option('time', f'{header[column] or column + 1},{header[j]}')} and {ask_for_format()}."
            )
    return TimeColumns(times, used, other_dates)


def _refuse_side_by_side(body: Grid, header: list[str], first: int, second: int) -> None:
    """A second column of the same name with other times belongs to another table."""
    if headings.plain(header[second]).rstrip(" 0123456789") != headings.plain(header[first]):
        return
    left, right = body.column(first), body.column(second)
    differing = pc.indices_nonzero(pc.and_(pc.not_equal(left, right), pc.not_equal(right, "")))
    if len(differing):
        row = body.row_name(differing[0].as_py())
        raise InputError(
            f"Columns {first + 1} and {second + 1} both hold times, and differ in {row}. "
            "Tables side by side need one column of times: join them, or put one below the other."
        )


def _are_parts(heading: str, texts: list[str], times: Key) -> bool:
    """Whether numbers are years or count months or days, and are not the values of a curve called Time or DAY."""
    if headings.names_time(heading) and all(
        re.fullmatch(r"(1[5-9]|20)\d\d(\d{1,4}|\.\d+)?", text) for text in texts
    ):
        top = times.values[:200]
        return all(
            any(text[:4] in label or label.endswith(text[2:4]) for label in top)
            for text in texts[:20]
        )
    counts = headings.names_calendar(heading) or headings.plain(heading) in ("weekday", "time code")
    return (
        counts
        and headings.plain(heading) not in ("time", "date")
        and all(re.fullmatch(r"\d{1,3}", text) for text in texts)
    )


def is_asked_for(heading: str, options: Options) -> bool:
    """Whether `label` or `where` names this column."""
    asked = [*(options.label or "").split(","), *options.where]
    return bool(heading) and any(
        name.strip().casefold() in (heading.casefold(), headings.code_of(heading).casefold())
        for name in asked
    )


def _finer_forms(times: Key) -> list[tuple[str, str, str]]:
    example = times.values[times.codes[0]]
    return [] if ":" in example else _FINER.get(time_kind(example), [])


def _fit(form: str, texts: list[str]) -> bool:
    return 5 * sum(bool(re.fullmatch(form, text)) for text in texts) >= 4 * len(texts)


def _finer_column(
    times: Key, header: list[str], cells: dict[int, list[str]], column: int
) -> tuple[int, str] | None:
    for name, form, template in _finer_forms(times):
        for j, texts in cells.items():
            if (
                re.fullmatch(name, headings.plain(header[j]))
                and _fit(form, texts)
                and _join_well(times, texts, template)
            ):
                return j, template
    # Beside the years, the names of months or quarters need no heading.
    for j in (column + 1, column - 1):
        if (
            j in cells
            and all(text[0].isalpha() for text in cells[j])
            and _join_well(times, cells[j], "{} {}")
        ):
            return j, "{} {}"
    return None


def _join_well(times: Key, texts: list[str], template: str) -> bool:
    coarse = times.values[times.codes[0]]
    kinds = [time_kind(_joined(coarse, text, template)) for text in texts[:50]]
    return 2 * sum(kind in tuple("SQMWD") for kind in kinds) > len(kinds)


def _given_template(times: Key, heading: str, texts: list[str]) -> str:
    """For a part that the caller named: by its heading if that says what it is, else the usual next part."""
    fitting = [
        (name, template) for name, form, template in _finer_forms(times) if _fit(form, texts)
    ]
    named = [template for name, template in fitting if re.fullmatch(name, headings.plain(heading))]
    return [*named, *(template for _, template in fitting), "{} {}"][0]


def _join(coarse: Key, fine: Key, template: str) -> Key:
    codes, pairs = pd.factorize(combine(_filled_down(coarse, fine), fine.codes))
    left, right = np.divmod(pairs, int(fine.codes.max()) + 1)
    texts = [
        _joined(coarse.values[i], fine.values[j], template)
        for i, j in zip(left, right, strict=True)
    ]
    return Key.of(coarse.name, codes, texts)


def _joined(coarse: str, fine: str, template: str) -> str:
    text = template.format(coarse, fine) if fine else coarse
    # Year, month and day in digits need one of the usual separators.
    return (
        text
        if template == _AS_WRITTEN
        else re.sub(r"^(\d{4})[- ](\d\d?) (\d\d?)$", r"\1-\2-\3", text)
    )


def _filled_down(coarse: Key, fine: Key) -> np.ndarray:
    """A year that is written once holds for the months below it."""
    if "" not in coarse.values:
        return coarse.codes
    given = coarse.codes != coarse.values.index("")
    filled = coarse.codes[last_given(given)]
    return (
        np.where(fine.codes == fine.values.index(""), coarse.codes, filled)
        if "" in fine.values
        else filled
    )
