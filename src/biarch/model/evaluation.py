"""The archetype curves between the panel's own times."""

from typing import Any

import numpy as np
import pandas as pd

from biarch.errors import InputError
from biarch.model.indicator_fit import IndicatorFit
from biarch.panel.time_parsing import parse_times
from biarch.panel.times import elapsed, format_times


def curves_at(fit: IndicatorFit, times: Any, derivative: int) -> pd.DataFrame:
    """A row for each archetype, in the data's units."""
    is_differentiable = fit.smoother is not None and fit.steps.scale is None
    if derivative not in (0, 1, 2) or (derivative and not is_differentiable):
        raise InputError(
            "There is a derivative of order 1 or 2 only for curves that were smoothed, "
            "and are not on the asinh or the log scale."
        )
    wanted = parse_times(pd.Index([times] if np.isscalar(times) else times))
    positions = fit.arrays.positions
    if wanted is None or positions is None or _is_dated(wanted) != _is_dated(fit.times):
        raise InputError(
            "Archetype curves can only be evaluated at times of the same kind as the panel's."
        )
    at = np.interp(elapsed(wanted), elapsed(fit.times), positions, left=np.nan, right=np.nan)
    if np.isnan(at).any():
        outside = format_times(wanted)[np.isnan(at).argmax()]
        span = format_times(fit.times)
        raise InputError(f"The time {outside} is outside {span[0]} to {span[-1]}.")

    # The part of a curve that lies in the basis is evaluated there, and the rest is interpolated.
    rest = fit.arrays.archetype_curves
    values = np.zeros((len(rest), len(at)))
    if fit.smoother:
        values = fit.smoother.evaluate(rest, positions, at, derivative)
        rest = rest - fit.smoother.evaluate(rest, positions, positions, 0)
    if not derivative:
        values = values + np.array([np.interp(at, positions, curve) for curve in rest])
        if fit.smoother and fit.smoother.floor is not None:
            values = np.maximum(values, fit.smoother.floor)
    return pd.DataFrame(fit.steps.undo(values), columns=wanted)


def _is_dated(times: pd.Index) -> bool:
    return isinstance(times, pd.PeriodIndex | pd.DatetimeIndex)
