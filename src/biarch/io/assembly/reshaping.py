"""`frequency` and `fold`: a panel averaged to longer periods, or cut into days, weeks or years."""

from typing import Any

import numpy as np
import pandas as pd

from biarch.errors import InputError, alternatives, listing, option
from biarch.findings.wording import count
from biarch.io.limits import MAX_CELLS
from biarch.panel.long_table import is_long_table
from biarch.panel.time_parsing import parse_times
from biarch.panel.times import MONTHS, WEEKDAYS, describe_frequency, format_times
from biarch.prepare.plausible import Plausible

# By pandas's code: the name, and the usual length.
PERIODS = {
    "h": ("hour", pd.Timedelta(hours=1)),
    "D": ("day", pd.Timedelta(days=1)),
    "W": ("week", pd.Timedelta(days=7)),
    "M": ("month", pd.Timedelta(days=30)),
    "Q": ("quarter", pd.Timedelta(days=91)),
    "Y": ("year", pd.Timedelta(days=365)),
}
_OTHER_SPELLINGS = {"a": "Y", "annual": "Y", "daily": "D"}
FOLDS = {"day": "D", "week": "W", "year": "Y"}
ABOUT = 1.1  # months, quarters and years differ in length by less than this factor
SPARSEST = 20  # cells of the folded panel for each time, beyond which the times are on no grid
_NO_TIME = pd.Timedelta(0)
FEBRUARY = 2
LEAP_YEAR = 2000  # whose calendar has a place for every day


def period_code(text: str) -> str:
    """From "Q", "quarter" or "quarterly", in any case."""
    spellings = dict(_OTHER_SPELLINGS)
    for code, (name, _) in PERIODS.items():
        spellings |= dict.fromkeys([code.lower(), name, f"{name}ly"], code)
    if str(text).lower() not in spellings:
        raise InputError(f"{option('frequency')} must be {alternatives(PERIODS)}, not {text!r}.")
    return spellings[str(text).lower()]


def averaged(panel: pd.DataFrame, frequency: str, notes: list[str]) -> pd.DataFrame:
    """The mean of the values that each curve has in each period."""
    code = period_code(frequency)
    name, length = PERIODS[code]
    by_time = _dated_rows(panel, option("frequency", frequency))
    times = by_time.index
    if _step(times) > ABOUT * length:
        raise InputError(
            f"{option('frequency', frequency)} is finer than the times, which are "
            f"{describe_frequency(times)}."
        )
    # A week belongs to the month that has most of it.
    middles = _starts(times) + (_step(times) / 2 if isinstance(times, pd.PeriodIndex) else _NO_TIME)
    periods = middles.to_period(code)
    if periods.is_unique and _step(times) * ABOUT > length and isinstance(times, pd.PeriodIndex):
        return by_time.set_axis(periods).T

    notes.append(f"The values were averaged over each {name}.")
    means = _without_codes(by_time, notes).groupby(periods).mean()
    counts = periods.value_counts().sort_index()
    partial = counts.index[counts < counts.iloc[1:-1].min()]
    if len(partial):
        notes.append(f"The data cover only part of {' and of '.join(format_times(partial))}.")
    if code in ("h", "D"):
        means = means.set_axis(pd.PeriodIndex(means.index).to_timestamp())
    return means.T


def _without_codes(values: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """No later step could find a code that a mean has taken in."""
    cells = values.to_numpy()
    is_code = np.isin(cells, Plausible.of(cells, most_lone=0).codes)
    if is_code.any():
        codes = listing(f"{code:.8g}" for code in np.unique(cells[is_code]))
        cells_text = count(int(is_code.sum()), "cell")
        notes.append(f"The means leave out {cells_text} with a missing-value code ({codes}).")
    return values.mask(is_code)


def folded(panel: pd.DataFrame, fold: str, notes: list[str]) -> pd.DataFrame:
    """A curve for each day, week or year of each series."""
    if fold not in FOLDS:
        raise InputError(f"{option('fold')} must be {alternatives(FOLDS)}, not {fold!r}.")
    by_time = _dated_rows(panel, option("fold", fold))
    step = _step(by_time.index)
    if step * ABOUT > PERIODS[FOLDS[fold]][1]:
        raise InputError(
            f"{option('fold', fold)} needs several times in each {fold}, but they are "
            f"{describe_frequency(by_time.index)}."
        )
    cycles, places = _cycles_and_places(_starts(by_time.index), fold, step)
    cycle_codes, cycle_labels = pd.factorize(cycles, sort=True)
    place_codes, columns = pd.factorize(places, sort=True)
    n_series = by_time.shape[1]
    if n_series * len(cycle_labels) * len(columns) > min(MAX_CELLS, SPARSEST * by_time.size):
        raise InputError(
            f"The times fall at other places in each {fold}. Put them on a grid first, for example "
            f"with {option('frequency', 'D' if fold == 'year' else 'h')}."
        )

    cells = cycle_codes * len(columns) + place_codes
    if len(np.unique(cells)) < len(cells):
        notes.append(
            "Where a clock time came twice, as when summer time ends, its values were averaged."
        )
        by_time = _without_codes(by_time, notes)
    whole = by_time.groupby(cells).mean().reindex(range(len(cycle_labels) * len(columns)))
    values = whole.to_numpy().T.reshape(-1, len(columns))
    labels = format_times(cycle_labels)
    if n_series > 1:
        labels = [f"{series} {label}" for series in by_time.columns for label in labels]
    notes.append(
        f"{'Each' if n_series > 1 else 'The'} series was cut into a curve for each {fold}."
    )
    return pd.DataFrame(values, labels, columns).dropna(how="all")


def suitable_fold(times: pd.Index) -> str | None:
    """The shortest that has several times in each curve, and gives several curves."""
    if not isinstance(times, pd.PeriodIndex | pd.DatetimeIndex) or len(times) < 2:
        return None
    first, last = _starts(times[[0, -1]])
    for fold, code in FOLDS.items():
        _, length = PERIODS[code]
        if _step(times) * ABOUT < length < last - first:
            return fold
    return None


def _cycles_and_places(stamps: pd.DatetimeIndex, fold: str, step: pd.Timedelta) -> tuple[Any, Any]:
    """For each time, its day, the Monday of its week or its year, and where it lies in that."""
    days = stamps.normalize()
    is_finer = {code: step * ABOUT < length for code, (_, length) in PERIODS.items()}
    if fold == "day":
        return days, stamps - days
    if fold == "week":
        mondays = days - pd.to_timedelta(days.day_of_week, unit="D")
        if is_finer["D"]:
            return mondays, stamps - mondays
        return mondays, pd.CategoricalIndex(np.array(WEEKDAYS)[days.day_of_week], WEEKDAYS, True)
    if is_finer["D"]:
        raise InputError(
            f"{option('fold', fold)} needs days or longer periods. Add {option('frequency', 'D')}."
        )
    if is_finer["W"]:
        calendar = pd.date_range(f"{LEAP_YEAR}-01-01", f"{LEAP_YEAR}-12-31")
        every_day = parse_times(
            pd.Index([f"{MONTHS[day.month - 1]} {day.day}" for day in calendar])
        )
        assert every_day is not None
        skipped_leap_day = ~days.is_leap_year & (days.month > FEBRUARY)
        return days.year, every_day[days.day_of_year - 1 + skipped_leap_day]
    if is_finer["M"]:
        iso = days.isocalendar()
        return pd.Index(iso["year"], dtype=int), pd.Index(iso["week"], dtype=int)
    if is_finer["Q"]:
        return days.year, pd.CategoricalIndex(np.array(MONTHS)[days.month - 1], MONTHS, True)
    return days.year, days.quarter


def _dated_rows(panel: pd.DataFrame, asked: str) -> pd.DataFrame:
    """With the times in rows."""
    if is_long_table(panel):
        if panel["time"].nunique() * panel["curve"].nunique() > MAX_CELLS:
            raise InputError(f"{asked} needs curves that share their times, or fewer of them.")
        panel = panel.pivot(index="curve", columns="time", values="value")
    if not isinstance(panel.columns, pd.PeriodIndex | pd.DatetimeIndex) or panel.shape[1] < 2:
        [first] = format_times(panel.columns[:1])
        raise InputError(
            f"{asked} needs several times that are dates, but the columns begin with {first!r}. "
            f"If the file has dates, name them with {option('time')} and {option('time_format')}."
        )
    return panel.T


def _starts(times: pd.Index) -> pd.DatetimeIndex:
    """In local clock time."""
    if isinstance(times, pd.PeriodIndex):
        return times.to_timestamp()
    return pd.DatetimeIndex(times).tz_localize(None)


def _step(times: pd.Index) -> pd.Timedelta:
    if isinstance(times, pd.PeriodIndex):
        return (times[0] + 1).start_time - times[0].start_time
    return pd.Timedelta(np.median(np.diff(_starts(times))))
