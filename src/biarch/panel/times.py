"""Parsed times: where they lie, how often they come, and how they print.

| labels                                     | index                                       |
| years, half-years, quarters, months, weeks | PeriodIndex (a half-year is two quarters)   |
| days and finer                             | DatetimeIndex                               |
| clock times                                | TimedeltaIndex, counted from midnight       |
| months, days or weekdays without a year    | ordered CategoricalIndex over the full cycle |
| numbers                                    | integer or float Index                      |
"""

from typing import Any

import numpy as np
import pandas as pd

MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"]
WEEKDAYS = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"]


def is_cycle(times: pd.Index) -> bool:
    if not isinstance(times, pd.CategoricalIndex) or not times.ordered or times.hasnans:
        return False
    names = times.categories
    return len(names) in (7, 12, 365, 366) and all(
        str(name)[:3] in MONTHS + WEEKDAYS for name in names
    )


def time_positions(times: pd.Index) -> np.ndarray | None:
    """Parsed times as numbers whose differences measure time; None if they are not times."""
    if isinstance(times, pd.PeriodIndex):
        if times.freqstr == "D":
            return time_positions(times.to_timestamp())
        return times.asi8 / times.freq.n
    if isinstance(times, pd.DatetimeIndex):
        return _date_positions(times)[0]
    if isinstance(times, pd.TimedeltaIndex):
        return np.asarray(times / pd.Timedelta(hours=1), dtype=float)
    if is_cycle(times):
        return np.asarray(times.codes, dtype=float)
    return times.to_numpy(dtype=float) if times.dtype.kind in "iuf" else None


def elapsed(times: pd.Index) -> np.ndarray:
    """Times as numbers that can be compared between two indexes of one kind."""
    if isinstance(times, pd.PeriodIndex):
        times = times.to_timestamp()
    if isinstance(times, pd.DatetimeIndex | pd.TimedeltaIndex):
        return times.as_unit("us").asi8.astype(float)
    return np.asarray(times.codes if isinstance(times, pd.CategoricalIndex) else times, dtype=float)


def _date_positions(stamps: pd.DatetimeIndex) -> tuple[np.ndarray, str]:
    """Positions, and their unit: months, trading days or days."""
    local = stamps.tz_localize(None)
    if len(stamps) < 2 or (local - local.normalize()).nunique() > 1:
        instants = stamps.tz_convert(None) if stamps.tz else stamps
        return (instants.values - np.datetime64(0, "s")) / np.timedelta64(1, "D"), "day"
    if local.day.nunique() == 1:
        return local.values.astype("M8[M]").astype(float), "month"
    days = local.values.astype("M8[D]")
    distinct, rank = np.unique(days, return_inverse=True)
    steps = np.diff(distinct).astype(int)
    # Markets close on the same two days of each week, which are not Saturday and Sunday everywhere.
    if (
        local.day_of_week.nunique() <= 5
        and np.median(steps) <= 2
        and steps.min() == 1
        and steps.max() > 1
    ):
        # A closure of up to ten days is a holiday. A longer one is a hole in the data.
        trading = np.where(steps <= 11, 1, np.round(steps * 5 / 7))
        return np.concatenate([[0.0], trading.cumsum()])[rank], "trading day"
    return days.astype(float), "day"


def describe_frequency(times: pd.Index) -> str:
    """A few words on the spacing, such as "monthly", "every 30 minutes" or "unevenly spaced"."""
    positions = time_positions(times)
    if positions is None:
        return "not times"
    steps = np.diff(np.unique(positions))
    step = float(np.median(steps)) if len(steps) else 1.0
    regular = np.isclose(steps, step, rtol=1e-3)
    if isinstance(times, pd.PeriodIndex):
        units = {
            "Y": "year",
            "2Q": "half-year",
            "Q": "quarter",
            "M": "month",
            "W": "week",
            "D": "day",
        }
        units["4M"] = "four-month period"
        unit = units.get(times.freqstr.split("-")[0], f"{times.freqstr} period")
        step = step if regular.all() else 1.0
    elif isinstance(times, pd.DatetimeIndex | pd.TimedeltaIndex) and 2 * regular.sum() >= len(
        steps
    ):
        unit = _date_positions(times)[1] if isinstance(times, pd.DatetimeIndex) else "hour"
        lengths = {"week": 604_800, "day": 86_400, "hour": 3600, "minute": 60, "second": 1}
        if unit in lengths:
            seconds = round(step * lengths[unit], 4)
            unit = next(
                (name for name, length in lengths.items() if seconds % length == 0), "second"
            )
            step = seconds / lengths[unit]
    elif is_cycle(times) and regular.all():
        unit = "month" if len(times.categories) == 12 else "day"
    else:
        return "evenly spaced" if regular.all() else "unevenly spaced"
    if step != 1:
        return f"every {step:g} {unit}s"
    if unit in ("half-year", "quarter", "month", "week", "hour"):
        return f"{unit}ly"
    return {"year": "annual", "day": "daily", "trading day": "trading days"}.get(
        unit, f"every {unit}"
    )


def format_times(times: pd.Index) -> list[str]:
    """Short, distinct texts for time labels."""
    wanted = len(times.unique())
    texts = _short_texts(times)
    if len(set(texts)) < wanted:
        texts = [str(label) for label in times]
    return texts if len(set(texts)) == wanted else [repr(label) for label in times]


def _short_texts(times: pd.Index) -> list[str]:
    if isinstance(times, pd.PeriodIndex):
        if times.freqstr == "2Q-DEC":
            return [f"{label.year}-S{(label.quarter + 1) // 2}" for label in times]
        if times.freqstr == "4M":
            return [f"{label.year}-T{(label.month + 3) // 4}" for label in times]
        if times.freqstr == "W-SUN":
            return list(times.start_time.strftime("%G-W%V"))
        return [text.replace("Q", "-Q") for text in times.astype(str)]
    if isinstance(times, pd.DatetimeIndex):
        local = times.tz_localize(None).values
        units: tuple[Any, ...] = ("D", "m", "s", "ms", "us")
        unit = next((unit for unit in units if (local.astype(f"M8[{unit}]") == local).all()), None)
        return [text.replace("T", " ") for text in np.datetime_as_string(local, unit).tolist()]
    if isinstance(times, pd.TimedeltaIndex) and (times >= pd.Timedelta(0)).all():
        seconds = times.total_seconds().astype(int)
        texts = [f"{s // 3600:02}:{s // 60 % 60:02}:{s % 60:02}" for s in seconds]
        return texts if np.any(seconds % 60) else [text[:-3] for text in texts]
    if times.dtype.kind == "f":
        return [f"{label:.10g}" for label in times.tolist()]
    return [str(label) for label in times.tolist()]
