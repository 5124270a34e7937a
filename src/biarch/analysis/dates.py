"""The dated findings of a fit, where there are any to offer."""

from typing import NamedTuple

import pandas as pd

from biarch.analysis.episodes import has_one_timeline, lows_and_highs
from biarch.analysis.memberships import as_dates
from biarch.analysis.regimes import Regimes, find_regimes
from biarch.analysis.validation import Validation
from biarch.model.result import Result
from biarch.panel.matching import is_numbering

YEARS = (1500, 2200)  # numbers between these are years, and not ages, days or wavelengths
HEADINGS = ("year", "date", "period")  # under which any numbers count history


class Dates(NamedTuple):
    """Each is None where it does not apply, or where chance could explain it."""

    regimes: Regimes | None
    episodes: pd.DataFrame | None  # the lows and the highs

    @classmethod
    def of(cls, result: Result, validation: Validation | None) -> "Dates":
        if not has_one_timeline(result) or (validation and validation.by_chance):
            return cls(None, None)
        regimes = find_regimes(result)
        if not runs_through_history(result):
            # A step in a numbered series is an event. A gradual change is the curves' own shape.
            is_numbered = _is_numbered(result)
            has_steps = regimes.are_steps and regimes.has_changes and not regimes.drifts
            return cls(regimes if is_numbered and has_steps else None, None)
        if regimes.drifts:  # its lows and highs would only be its two ends
            return cls(regimes, None)
        return cls(regimes, lows_and_highs(result))

    @property
    def has_changes(self) -> bool:
        return self.regimes is not None and self.regimes.has_changes


def runs_through_history(result: Result) -> bool:
    """Whether the columns are dates, rather than the hours, seasons or ages of a profile."""
    times = result.times
    if isinstance(times, pd.PeriodIndex | pd.DatetimeIndex):
        return True
    if not _is_numbered(result):
        return False
    # The columns of an array could be anything. A lag takes the first of their numbers.
    lag = max(fit.steps.lag for fit in result._fits.values())
    is_array = is_numbering(times) or (lag > 0 and times.equals(pd.RangeIndex(len(times)) + lag))
    return is_array or _are_years(times) or str(times.name).lower() in HEADINGS


def _is_numbered(result: Result) -> bool:
    """Whether the columns are numbers that could count history, as the curves are not dates."""
    curves = result.curves
    return result.times.dtype.kind in "iuf" and as_dates(curves) is None and not _are_years(curves)


def _are_years(labels: pd.Index) -> bool:
    return labels.dtype.kind in "iuf" and bool(YEARS[0] <= labels.min() <= labels.max() <= YEARS[1])
