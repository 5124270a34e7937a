"""Times written as bare numbers, which are dates only if the file says so."""

import re

import numpy as np
import pandas as pd

from biarch.errors import InputError, option
from biarch.io.layout.headings import plain
from biarch.io.layout.time_format import NUMBER, SPREADSHEET, UNIX, UNIX_MILLISECONDS, respell

_YEAR = r"(?:19|20)\d\d"
_DAY = rf"{_YEAR}(?:0[1-9]|1[0-2])[0-3]\d"
_DATES_WITH_HOURS = {rf"{_DAY}[0-2]\d": "%Y%m%d%H", rf"{_DAY}\d{{4}}": "%Y%m%d%H%M", rf"{_DAY}\d{{6}}": "%Y%m%d%H%M%S"}
# A year and a part of it: what the digits look like, the part, headings that name it, and the format.
_PARTS_OF_YEARS = [
    (rf"{_YEAR}[1-4]", "quarter", "quarter|qtr|quartal|kvartal|trimestre", "%Y%q"),
    (rf"{_YEAR}0[1-4]", "", "quarter|qtr|quartal|kvartal|trimestre", "%Y%q"),
    (rf"{_YEAR}(?:0[1-9]|1[0-2])", "", "week|woche|semaine|semana", "%Y%V"),
    (rf"{_YEAR}(?:0[1-9]|[1-4]\d|5[0-3])", "week", "week|woche|semaine|semana", "%Y%V"),
    (rf"{_YEAR}(?!000)[0-3]\d\d", "day", "doy|julian", "%Y%j"),
]
# Counts that could be dates of our era: their range, headings that say they are, the format, and its name.
_COUNTS = [
    (10_000, 80_000, "date|datum|fecha", SPREADSHEET, "a spreadsheet's dates"),
    (1e8, 5e9, "date|datum|fecha|stamp|unix|epoch", UNIX, "Unix time"),
    (1e11, 5e12, "date|datum|fecha|stamp|unix|epoch", UNIX_MILLISECONDS, "Unix time in milliseconds"),
]


def implied_format(labels: list[str], heading: str, notes: list[str]) -> str | None:
    """The format that the heading or the calendar gives to numbers; None if they need none."""
    if not labels or not all(re.fullmatch(r"\d{5,}([.,]\d*)?", label) for label in labels):
        return None
    for pattern, time_format in _DATES_WITH_HOURS.items():
        if _all_match(pattern, labels):
            return time_format
    parts = [(part, words, form) for pattern, part, words, form in _PARTS_OF_YEARS if _all_match(pattern, labels)]
    for _, words, time_format in parts:
        if re.search(words, plain(heading)):
            return time_format
    if parts and parts[0][0]:
        where = f" under {heading!r}" if heading else ""
        raise InputError(
            f"Times such as {labels[0]!r}{where} could be a year and a {parts[0][0]}. If they are, add "
            f"{option('time_format', parts[0][2])}. If they are plain numbers, add {option('time_format', NUMBER)}."
        )
    return _count_format(labels, heading, notes)


def _all_match(pattern: str, labels: list[str]) -> bool:
    return all(re.fullmatch(pattern, label) for label in labels)


def _count_format(labels: list[str], heading: str, notes: list[str]) -> str | None:
    numbers = np.array([label.replace(",", ".") for label in labels], dtype=float)
    for low, high, words, time_format, name in _COUNTS:
        if numbers.min() < low or numbers.max() >= high:
            continue
        dates = pd.DatetimeIndex(respell(labels, time_format))
        # Chance does not put three numbers on the first, or the last, day of a month.
        monthly = len(dates) > 2 and dates.is_normalized and (dates.is_month_start.all() or dates.is_month_end.all())
        if monthly or re.search(words, plain(heading)):
            notes.append(f"Times such as {labels[0]} were read as {name} ({dates[0]:%Y-%m-%d}).")
            return time_format
        notes.append(
            f"Times such as {labels[0]} were read as plain numbers. "
            f"If they are {name} ({dates[0]:%Y-%m-%d}), add {option('time_format', time_format)}."
        )
    return None
