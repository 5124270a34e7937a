"""Parsed times: where they lie, how often they come, and how they print.

| labels                                     | index                                        |
| years, half-years, quarters, months, weeks | PeriodIndex (a half-year is two quarters)    |
| days and finer                             | DatetimeIndex                                |
| clock times                                | TimedeltaIndex, counted from midnight        |
| months, days or weekdays without a year    | ordered CategoricalIndex over the full cycle |
| numbers                                    | integer or float Index                       |
"""

from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"]
WEEKDAYS = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"]
MONTHS_PER_YEAR = len(MONTHS)
DAYS_PER_WEEK = len(WEEKDAYS)
WORKING_DAYS = 5  # in a week
CYCLE_LENGTHS = (7, 12, 365, 366)  # weekdays, months, and the days of a year

LONGEST_HOLIDAY = 10  # days: a market that is closed for longer leaves a hole in the data
STEP_TOLERANCE = 1e-3  # labels are printed to a few digits, which must not make steps uneven
SECOND_DECIMALS = 4  # a step is worked out in days or hours, so its seconds are not exact

# From the longest to the shortest.
_SECONDS = {"week": 604_800, "day": 86_400, "hour": 3600, "minute": 60, "second": 1}
_STAMP_UNITS: tuple[Literal["D", "m", "s", "ms", "us"], ...] = ("D", "m", "s", "ms", "us")

_PERIOD_UNITS = {
    "Y": "year",
    "2Q": "half-year",
    "4M": "four-month period",
    "Q": "quarter",
    "M": "month",
    "W": "week",
    "D": "day",
}
_ONCE_EVERY = {
    "year": "annual",
    "half-year": "half-yearly",
    "quarter": "quarterly",
    "month": "monthly",
    "week": "weekly",
    "day": "daily",
    "trading day": "trading days",
    "hour": "hourly",
}


class _DateScale(NamedTuple):
    positions: np.ndarray
    unit: str  # month, trading day or day


def is_cycle(times: pd.Index) -> bool:
    """Whether they are months, days or weekdays without a year."""
    if not isinstance(times, pd.CategoricalIndex) or not times.ordered or times.hasnans:
        return False
    if len(times.categories) not in CYCLE_LENGTHS:
        return False
    calendar_names = (*MONTHS, *WEEKDAYS)
    return all(str(name).startswith(calendar_names) for name in times.categories)


def time_positions(times: pd.Index) -> np.ndarray | None:
    """Parsed times as numbers whose differences measure time; None if they are not times."""
    if isinstance(times, pd.PeriodIndex):
        if times.freqstr == "D":  # they may be trading days
            return time_positions(times.to_timestamp())
        return times.asi8 / times.freq.n
    if isinstance(times, pd.DatetimeIndex):
        return _date_scale(times).positions
    if isinstance(times, pd.TimedeltaIndex):
        return np.asarray(times / pd.Timedelta(hours=1), dtype=float)
    if is_cycle(times):
        return np.asarray(times.codes, dtype=float)
    if times.dtype.kind in "iuf":
        return times.to_numpy(dtype=float)
    return None


def elapsed(times: pd.Index) -> np.ndarray:
    """Times as numbers that can be compared between two indexes of one kind."""
    if isinstance(times, pd.PeriodIndex):
        times = times.to_timestamp()
    if isinstance(times, pd.DatetimeIndex | pd.TimedeltaIndex):
        return times.as_unit("us").asi8.astype(float)
    if isinstance(times, pd.CategoricalIndex):
        return np.asarray(times.codes, dtype=float)
    return np.asarray(times, dtype=float)


def nearest_points(points: np.ndarray, at: np.ndarray) -> np.ndarray:
    """For each of `at`, the place of the nearest of the ascending `points`."""
    midpoints = (points[1:] + points[:-1]) / 2
    return np.searchsorted(midpoints, at)


def _date_scale(stamps: pd.DatetimeIndex) -> _DateScale:
    """Positions in a unit that makes consecutive months, or trading days, evenly spaced."""
    local = stamps.tz_localize(None)
    clock_times = local - local.normalize()
    if len(stamps) < 2 or clock_times.nunique() > 1:
        # In UTC, so that a change to summer time is no step.
        instants = stamps.tz_convert(None) if stamps.tz else stamps
        since_epoch = instants.values - np.datetime64(0, "s")
        return _DateScale(since_epoch / np.timedelta64(1, "D"), "day")
    if local.day.nunique() == 1:
        return _DateScale(local.values.astype("M8[M]").astype(float), "month")

    days = local.values.astype("M8[D]")
    distinct, ranks = np.unique(days, return_inverse=True)
    steps = np.diff(distinct).astype(int)
    # Markets close on the same two days of each week, which are not Saturday and Sunday everywhere.
    has_weekends = local.day_of_week.nunique() <= WORKING_DAYS
    if has_weekends and _are_daily_with_breaks(steps):
        return _DateScale(_in_trading_days(steps)[ranks], "trading day")
    return _DateScale(days.astype(float), "day")


def _are_daily_with_breaks(steps: np.ndarray) -> bool:
    is_mostly_daily = np.median(steps) <= 2 and steps.min() == 1
    return is_mostly_daily and steps.max() > 1


def _in_trading_days(steps: np.ndarray) -> np.ndarray:
    """The positions of ascending dates, from the calendar days between them."""
    days_closed = steps - 1
    working_days = np.round(steps * WORKING_DAYS / DAYS_PER_WEEK)
    trading_steps = np.where(days_closed <= LONGEST_HOLIDAY, 1, working_days)
    return np.append(0, trading_steps.cumsum())


def describe_frequency(times: pd.Index) -> str:
    """A few words on the spacing, such as "monthly", "every 30 minutes" or "unevenly spaced"."""
    positions = time_positions(times)
    if positions is None:
        return "not times"
    steps = np.diff(np.unique(positions))
    step = float(np.median(steps)) if len(steps) else 1.0
    is_usual = np.isclose(steps, step, rtol=STEP_TOLERANCE)
    is_even = is_usual.all()
    is_mostly_even = is_usual.sum() >= len(steps) / 2

    if isinstance(times, pd.PeriodIndex):
        code, _, _ = times.freqstr.partition("-")  # "Q-DEC" also names the end of the year
        unit = _PERIOD_UNITS.get(code, f"{times.freqstr} period")
        if not is_even:  # months with some missing are still monthly
            step = 1
        return _every(step, unit)
    if isinstance(times, pd.DatetimeIndex) and is_mostly_even:
        return _every_in_whole_units(step, _date_scale(times).unit)
    if isinstance(times, pd.TimedeltaIndex) and is_mostly_even:
        return _every_in_whole_units(step, "hour")
    if not is_even:
        return "unevenly spaced"
    if not is_cycle(times):
        return "evenly spaced"
    if len(times.categories) == MONTHS_PER_YEAR:
        return _every(step, "month")
    return _every(step, "day")


def _every_in_whole_units(step: float, unit: str) -> str:
    """In the longest unit that divides the step: half an hour is "every 30 minutes"."""
    if unit not in _SECONDS:
        return _every(step, unit)
    seconds = round(step * _SECONDS[unit], SECOND_DECIMALS)
    for name, length in _SECONDS.items():
        if seconds % length == 0:
            return _every(seconds / length, name)
    return _every(seconds, "second")


def _every(step: float, unit: str) -> str:
    if step != 1:
        return f"every {step:g} {unit}s"
    return _ONCE_EVERY.get(unit, f"every {unit}")


def format_times(times: pd.Index) -> list[str]:
    """Short, distinct texts for time labels."""
    n_distinct = len(times.unique())
    texts = _short_texts(times)
    if len(set(texts)) < n_distinct:
        texts = [str(label) for label in times]
    if len(set(texts)) != n_distinct:  # such as 1 and "1"
        texts = [repr(label) for label in times]
    return texts


def time_keys(times: pd.Index) -> list[str]:
    """A text for each time that depends on no other, and tells the repeated autumn hour apart."""
    if isinstance(times, pd.DatetimeIndex):
        return [time.isoformat() for time in times]
    return format_times(times)


def _short_texts(times: pd.Index) -> list[str]:
    if isinstance(times, pd.PeriodIndex):
        return _period_texts(times)
    if isinstance(times, pd.DatetimeIndex):
        return _stamp_texts(times)
    if isinstance(times, pd.TimedeltaIndex) and (times >= pd.Timedelta(0)).all():
        return _clock_texts(times)
    if times.dtype.kind == "f":
        return [f"{label:.10g}" for label in times.tolist()]
    return [str(label) for label in times.tolist()]


def _period_texts(periods: pd.PeriodIndex) -> list[str]:
    """As SDMX spells them: 2015-S2, 2015-T3, 2015-Q4 and 2015-W53."""
    if periods.freqstr == "2Q-DEC":
        return [f"{label.year}-S{(label.quarter + 1) // 2}" for label in periods]
    if periods.freqstr == "4M":
        return [f"{label.year}-T{(label.month - 1) // periods.freq.n + 1}" for label in periods]
    if periods.freqstr == "W-SUN":
        return list(periods.start_time.strftime("%G-W%V"))
    return [text.replace("Q", "-Q") for text in periods.astype(str)]


def _stamp_texts(stamps: pd.DatetimeIndex) -> list[str]:
    """In local time, down to the longest unit that loses nothing."""
    local = stamps.tz_localize(None).values
    exact_units = (unit for unit in _STAMP_UNITS if (local.astype(f"M8[{unit}]") == local).all())
    texts = np.datetime_as_string(local, next(exact_units, None))
    return [text.replace("T", " ") for text in texts.tolist()]


def _clock_texts(spans: pd.TimedeltaIndex) -> list[str]:
    """As 08:30, with seconds only if some time needs them."""
    texts = []
    for total in spans.total_seconds().astype(int):
        hours, rest = divmod(total, _SECONDS["hour"])
        minutes, seconds = divmod(rest, _SECONDS["minute"])
        texts.append(f"{hours:02}:{minutes:02}:{seconds:02}")
    if all(text.endswith(":00") for text in texts):
        return [text.removesuffix(":00") for text in texts]
    return texts
