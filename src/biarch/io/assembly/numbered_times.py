"""Times written in digits alone, which are dates only if the file says so."""

import re

import numpy as np
import pandas as pd

from biarch.errors import InputError, option
from biarch.io.layout.headings import plain
from biarch.io.layout.time_format import NUMBER, SPREADSHEET, UNIX, UNIX_MILLISECONDS, respell

_YEAR = r"(?:19|20)\d\d"
_DAY = rf"{_YEAR}(?:0[1-9]|1[0-2])[0-3]\d"
_DATES_WITH_HOURS = {
    rf"{_DAY}[0-2]\d": "%Y%m%d%H",
    rf"{_DAY}\d{{4}}": "%Y%m%d%H%M",
    rf"{_DAY}\d{{6}}": "%Y%m%d%H%M%S",
}
_YEAR_AND_PART = re.compile(rf"({_YEAR})([-./: ]?)(\d{{1,3}})")
# The parts of a year: the most that there are, headings that name them, and their code in a format.
_PARTS = {
    "quarter": (4, r"quarter|qtr|quartal|kvartal|trimestre", "%q"),
    "week": (53, r"week|woche|semaine|semana", "%V"),
    "day": (366, r"doy|julian", "%j"),
}
# Counts that could be dates of our era: their range, headings that say they are, the format, and its name.
_COUNTS = [
    (10_000, 80_000, "date|datum|fecha", SPREADSHEET, "a spreadsheet's dates"),
    (1e8, 5e9, "date|datum|fecha|stamp|unix|epoch", UNIX, "Unix time"),
    (
        1e11,
        5e12,
        "date|datum|fecha|stamp|unix|epoch",
        UNIX_MILLISECONDS,
        "Unix time in milliseconds",
    ),
]


def implied_format(labels: list[str], heading: str, notes: list[str]) -> str | None:
    """The format that the heading or the calendar gives to numbers; None if they need none."""
    if not labels:
        return None
    for pattern, time_format in _DATES_WITH_HOURS.items():
        if _all_match(pattern, labels):
            return time_format
    if _all_match(_YEAR_AND_PART.pattern, labels) and (with_part := _part_format(labels, heading)):
        return with_part
    return (
        _count_format(labels, heading, notes) if _all_match(r"\d{5,}([.,]\d*)?", labels) else None
    )


def _part_format(labels: list[str], heading: str) -> str | None:
    """For a year and a number, such as 202013 or 2020-4. Months are what `read_times` takes them for."""
    years, marks, parts = zip(*(_YEAR_AND_PART.findall(label)[0] for label in labels), strict=True)
    mark, digits, lowest, highest = (
        marks[0],
        len(max(parts, key=len)),
        min(map(int, parts)),
        max(map(int, parts)),
    )
    if len(set(marks)) > 1 or lowest < 1:
        return None
    for most, words, code in _PARTS.values():
        if highest <= most and re.search(words, plain(heading)):
            return f"%Y{mark}{code}"
    if digits == 1 and highest <= 4 and (not mark or (highest == 4 and len(set(years)) > 1)):
        part = "quarter"
    elif not mark and digits == 2 and highest <= 53:
        if highest <= 13:  # some publishers add the year's mean as month 13
            return "%Y%m"
        part = "week"
    elif not mark and digits == 3 and highest <= 366:
        part = "day"
    else:
        return None
    other = ("plain numbers", NUMBER) if mark in ("", ".") else ("months", f"%Y{mark}%m")
    raise InputError(
        f"Times such as {labels[0]!r}{f' under {heading!r}' if heading else ''} could be a year and a {part}. "
        f"If they are, add {option('time_format', f'%Y{mark}{_PARTS[part][2]}')}. "
        f"If they are {other[0]}, add {option('time_format', other[1])}."
    )


def _all_match(pattern: str, labels: list[str]) -> bool:
    return all(re.fullmatch(pattern, label) for label in labels)


def _count_format(labels: list[str], heading: str, notes: list[str]) -> str | None:
    numbers = np.array([label.replace(",", ".") for label in labels], dtype=float)
    for low, high, words, time_format, name in _COUNTS:
        if numbers.min() < low or numbers.max() >= high:
            continue
        dates = pd.DatetimeIndex(respell(labels, time_format))
        # Chance does not put three numbers on the first, or the last, day of a month.
        monthly = (
            len(dates) > 2
            and dates.is_normalized
            and (dates.is_month_start.all() or dates.is_month_end.all())
        )
        if monthly or re.search(words, plain(heading)):
            notes.append(f"Times such as {labels[0]} were read as {name} ({dates[0]:%Y-%m-%d}).")
            return time_format
        notes.append(
            f"Times such as {labels[0]} were read as plain numbers. "
            f"If they are {name} ({dates[0]:%Y-%m-%d}), add {option('time_format', time_format)}."
        )
    return None
