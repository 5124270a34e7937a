"""The archetype curves between the panel's own times."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from biarch.errors import InputError
from biarch.panel.time_parsing import parse_times
from biarch.panel.times import elapsed, format_times

if TYPE_CHECKING:
    from biarch.model.result import Result


def curves_at(result: "Result", times: Any, derivative: int) -> pd.DataFrame:
    smoother, taming = result.settings.smoother, result.settings.steps.taming
    if derivative not in (0, 1, 2) or (derivative and (smoother is None or taming)):
        raise InputError(
            "There is a derivative of order 1 or 2 only for curves that were smoothed, and not tamed."
        )
    wanted, positions = (
        parse_times(pd.Index(np.atleast_1d(times) if np.isscalar(times) else times)),
        result.arrays.positions,
    )
    if wanted is None or positions is None or _is_dated(wanted) != _is_dated(result.times):
        raise InputError(
            "Archetype curves can only be evaluated at times of the same kind as the panel's."
        )
    at = np.interp(elapsed(wanted), elapsed(result.times), positions, left=np.nan, right=np.nan)
    if np.isnan(at).any():
        span = format_times(result.times)
        raise InputError(
            f"The time {format_times(wanted)[np.isnan(at).argmax()]} is outside {span[0]} to {span[-1]}."
        )
    curves, smooth = result.arrays.archetype_curves, np.zeros((result.k, len(at)))
    if smoother:
        smooth = smoother.evaluate(curves, positions, at, derivative)
        curves = curves - smoother.evaluate(curves, positions, positions, 0)
    lines = 0 if derivative else np.array([np.interp(at, positions, curve) for curve in curves])
    return pd.DataFrame(result.in_units(smooth + lines), pd.Index(result.curve_archetypes), wanted)


def _is_dated(times: pd.Index) -> bool:
    return isinstance(times, pd.PeriodIndex | pd.DatetimeIndex)
