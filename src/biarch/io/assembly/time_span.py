"""The part of the time axis that lies between a start and an end."""

import re

import numpy as np
import pandas as pd

from biarch.errors import InputError, option
from biarch.io.layout.headings import find_name
from biarch.io.layout.time_format import respell
from biarch.io.overrides import Options
from biarch.panel.time_parsing import read_times, time_kind
from biarch.panel.times import format_times


def window(times: pd.Index, start: str | None, end: str | None, options: Options) -> slice:
    """The times from the start to the end, both included. Either may be coarser than the times."""
    first = 0 if start is None else _bounds(times, str(start).strip(), "start", options)[0]
    stop = len(times) if end is None else _bounds(times, str(end).strip(), "end", options)[1]
    if first >= stop:
        texts = format_times(times)
        asked = " and ".join(
            option(keyword, text)
            for keyword, text in [("start", start), ("end", end)]
            if text is not None
        )
        raise InputError(
            f"No time lies within {asked}. The file runs from {texts[0]} to {texts[-1]}."
        )
    return slice(first, stop)


def _bounds(times: pd.Index, text: str, keyword: str, options: Options) -> tuple[int, int]:
    """How many times lie before the one written, and how many do not lie after it."""
    if not isinstance(times, pd.PeriodIndex | pd.DatetimeIndex | pd.TimedeltaIndex):
        return (
            _number_bounds(times, text, keyword)
            if times.dtype.kind in "if"
            else _name_bounds(times, text)
        )
    bound = read_times(pd.Index([_usual_spelling(text, times, options)]), options.day_is_first)
    if isinstance(times, pd.TimedeltaIndex):
        if isinstance(bound, pd.TimedeltaIndex):
            return int((times < bound[0]).sum()), int((times <= bound[0]).sum())
    elif (
        isinstance(bound, pd.DatetimeIndex) and isinstance(times, pd.DatetimeIndex) and ":" in text
    ):
        stamps, moment = times.tz_localize(None), bound.tz_localize(None)[0]
        return int((stamps < moment).sum()), int((stamps <= moment).sum())
    elif isinstance(bound, pd.PeriodIndex | pd.DatetimeIndex):
        (starts, ends), (low, high) = _days(times), _days(bound)
        return int((ends < low).sum()), int((starts <= high).sum())
    raise _not_a_time(times, text, keyword)


def _usual_spelling(text: str, times: pd.Index, options: Options) -> str:
    """A bound may be written as the file writes its times."""
    if options.time_format and time_kind(text) != "A":
        text = respell([text], options.time_format)[0] or text
    return text if times.dtype == "period[4M]" else re.sub(r"-T(?=[1-4]$)", "-Q", text)


def _days(times: pd.PeriodIndex | pd.DatetimeIndex) -> tuple[np.ndarray, np.ndarray]:
    """The first and the last day of each time."""
    periods = times if isinstance(times, pd.PeriodIndex) else times.tz_localize(None).to_period("D")
    return periods.asfreq("D", "start").asi8, periods.asfreq("D", "end").asi8


def _number_bounds(times: pd.Index, text: str, keyword: str) -> tuple[int, int]:
    try:
        in_years = read_times(pd.Index([text])) if time_kind(text) == "maturity" else None
        number = (
            float(text.replace(",", ".").removesuffix("+")) if in_years is None else in_years[0]
        )
    except ValueError:
        raise _not_a_time(times, text, keyword) from None
    return int((times < number).sum()), int((times <= number).sum())


def _name_bounds(times: pd.Index, text: str) -> tuple[int, int]:
    labels = format_times(times)
    if isinstance(times, pd.CategoricalIndex):  # March, mar05 or Mar 5
        wanted = text[:3].title() + "".join(f" {int(day):02}" for day in re.findall(r"\d\d?", text))
        if found := [index for index, label in enumerate(labels) if label.startswith(wanted)]:
            return found[0], found[-1] + 1
    index = find_name("column", text, labels)
    return index, index + 1


def _not_a_time(times: pd.Index, text: str, keyword: str) -> InputError:
    return InputError(
        f"{option(keyword, text)} is not a time like those in the file, such as {format_times(times)[0]}."
    )
