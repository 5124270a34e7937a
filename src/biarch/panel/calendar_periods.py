"""Years and their parts as pandas's periods, from counts of months or from dates."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from biarch.panel.times import MONTHS_PER_YEAR, WORKING_DAYS

EPOCH_YEAR = 1970  # from which pandas counts periods
# A weekend and a holiday can lie between the edge of a month and its nearest working day.
WORKING_DAY_SLACK = 3
LEAST_WORKING_DATES = 6  # fewer can all miss the weekends by chance


class Frequency(NamedTuple):
    months: int  # in each period
    name: str  # in pandas
    multiple: int = 1  # pandas counts in the base unit, such as quarters for "2Q"


# By SDMX's codes. Dates are taken for the first of these that suits them, so never for thirds.
FREQUENCIES = {
    "A": Frequency(months=12, name="Y"),
    "S": Frequency(months=6, name="2Q", multiple=2),
    "Q": Frequency(months=3, name="Q"),
    "M": Frequency(months=1, name="M"),
    "T": Frequency(months=4, name="4M", multiple=4),  # a third of a year
}


def periods_of(kind: str, years: np.ndarray, parts: np.ndarray | int = 1) -> pd.PeriodIndex:
    """Periods from their years, and their places in the year, which count from 1."""
    frequency = FREQUENCIES[kind]
    months = years * MONTHS_PER_YEAR + (parts - 1) * frequency.months
    return _containing(months, frequency)


def coarsen(stamps: pd.DatetimeIndex) -> pd.Index:
    """Periods, if the dates only stand for them: the first or last (working) day of each."""
    if len(stamps) < 2 or not stamps.is_normalized:
        return stamps
    slack = 0
    if len(stamps) >= LEAST_WORKING_DATES and (stamps.day_of_week < WORKING_DAYS).all():
        slack = WORKING_DAY_SLACK
    are_starts = (stamps.day <= 1 + slack).all()
    are_ends = (stamps.days_in_month - stamps.day <= slack).all()
    if not are_starts and not are_ends:
        return stamps
    months = stamps.year.to_numpy(np.int64) * MONTHS_PER_YEAR + stamps.month.to_numpy() - 1
    if len(np.unique(months)) < stamps.nunique():  # two dates share a month
        return stamps

    # A period ends where the next one starts.
    boundaries = months + 1 if are_ends else months
    frequency = next(each for each in FREQUENCIES.values() if (boundaries % each.months == 0).all())
    return _containing(months, frequency).rename(stamps.name)


def _containing(months: np.ndarray, frequency: Frequency) -> pd.PeriodIndex:
    """The periods that hold these months, which are counted from the year 0."""
    ordinals = (months - EPOCH_YEAR * MONTHS_PER_YEAR) // frequency.months
    return pd.PeriodIndex.from_ordinals(ordinals * frequency.multiple, freq=frequency.name)
