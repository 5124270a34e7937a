"""The text of each row's time, which may be spread over several columns or written as a serial number."""

import re

import numpy as np
import pandas as pd

from biarch.io.formats.grid import Grid
from biarch.io.layout import headings
from biarch.io.layout.records import Key, combine
from biarch.io.layout.sample import Sample
from biarch.io.options import Options
from biarch.panel.time_parsing import time_kind

# What may follow each kind of time: the column's name, the form of its cells, and how the two are joined.
_FINER = {
    "A": [
        ("month|monat|mois|mes|mo|period", r"(?i)m?(0?[1-9]|1[0-2])|[^\W\d]{3,9}\.?", "{} {}"),
        ("quarter|qtr|period", r"(?i)q0?[1-4]", "{} {}"),
        ("quarter|qtr", r"[1-4]", "{}-Q{}"),
        ("week", r"\d\d?", "{}-W{}"),
    ],
    "M": [("day|tag|jour|dy", r"\d\d?", "{} {}")],
    "D": [(".*", r"(?i)\d\d?:\d\d(:\d\d)?( ?[ap]m)?", "{} {}"), ("hour|hr", r"\d\d?", "{} {}:00")],
}


def read_time_column(
    body: Grid, header: list[str], column: int, sample: Sample, options: Options
) -> tuple[Key, set[int]]:
    """The times, and every column that says something about them."""
    times, used = Key.of(header[column], *body.distinct(column)), {column}
    rows = [r for r in sample.body if r >= body.skipped - sample.skipped]
    cells = {j: [sample.text[r][j] for r in rows if sample.text[r][j]] for j in sample.columns}
    given = (options.time or "").split(",")
    free = [headings.find_column(name, header) for name in given[1:]] if options.time else sample.columns
    asked = (options.label or "").split(",")
    free = [j for j in free if j != column and header[j] not in asked and cells.get(j)]
    while finer := _finer_column(times, header, {j: cells[j] for j in free if j not in used}):
        times = _join(times, Key.of("", *body.distinct(finer[0])), finer[1])
        used.add(finer[0])
    # A second spelling of the time, or the day of the last update, is neither a curve nor a label.
    for j, texts in cells.items():
        dated = 2 * sum(time_kind(text) in tuple("SQMWD") for text in texts[:20]) > len(texts[:20])
        part = headings.plain(header[j]) in ("year", "month", "quarter", "day", "weekday", "time", "time code")
        if (dated or part) and header[j] not in asked and not options.time:
            used.add(j)
    return _from_serial_numbers(times), used


def _finer_column(times: Key, header: list[str], cells: dict[int, list[str]]) -> tuple[int, str] | None:
    example = times.values[times.codes[0]] if len(times.codes) else ""
    for name, form, template in _FINER.get(time_kind(example), []) if ":" not in example else []:
        for column, texts in cells.items():
            fitting = sum(bool(re.fullmatch(form, text)) for text in texts)
            if re.fullmatch(name, headings.plain(header[column])) and 5 * fitting >= 4 * len(texts):
                return column, template
    return None


def _join(coarse: Key, fine: Key, template: str) -> Key:
    codes, pairs = pd.factorize(combine(coarse.codes, fine.codes))
    left, right = np.divmod(pairs, int(fine.codes.max()) + 1)
    texts = [template.format(coarse.values[i], fine.values[j]) for i, j in zip(left, right, strict=True)]
    # Year, month and day in digits need one of the usual separators.
    texts = [re.sub(r"^(\d{4})[- ](\d\d?) (\d\d?)$", r"\1-\2-\3", text) for text in texts]
    return Key.of(coarse.name, codes, texts)


def _from_serial_numbers(times: Key) -> Key:
    """Dates from a spreadsheet's count of days, or from Unix time, in a column whose name says so."""
    name = headings.plain(times.name)
    if not re.search("date|datum|time|period|month", name) or time_kind(times.values[0]) != "number":
        return times
    numbers = pd.to_numeric(pd.Series(times.values), errors="coerce")
    low, high = numbers.min(), numbers.max()
    if low >= 10_000 and high < 80_000 and (name != "time" or low >= 25_000):
        seconds = (numbers - 25_569) * 86_400  # 25,569 is 1 January 1970
    elif low >= 5e8 and high < 4e9:
        seconds = numbers
    elif low >= 5e11 and high < 4e12:
        seconds = numbers / 1000
    else:
        return times
    stamps = pd.to_datetime((seconds * 1000).round() if low > 1e8 else seconds.round() * 1000, unit="ms")
    texts = [text if pd.isna(stamp) else str(stamp) for text, stamp in zip(times.values, stamps, strict=True)]
    return Key.of(times.name, times.codes, texts)


def from_day_counts(labels: list[str], notes: list[str]) -> list[str]:
    """Dates from headings that count days as spreadsheets do, and step as calendars do."""
    if len(labels) < 3 or not all(re.fullmatch(r"[2-5][0-9]{4}", label) for label in labels):
        return labels
    days = np.array(labels, dtype=int)
    if np.median(np.abs(np.diff(days))).round() not in (1, 7, 30, 31, 91, 92, 365, 366):
        return labels
    dates = (np.datetime64("1899-12-30") + days).astype(str).tolist()
    notes.append(f"Headings such as {labels[0]} were read as a spreadsheet's dates ({dates[0]}).")
    return dates
