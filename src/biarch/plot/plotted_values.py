"""The values that figures read from a result, and the scale that they were fitted on."""

import numpy as np

from biarch.model.result import Result
from biarch.prepare.asinh_scale import AsinhScale


def asinh_scale(result: Result) -> AsinhScale | None:
    """The asinh scale of one indicator, or None if it was fitted in its own units."""
    return result._first.asinh_scale


def observed_values(result: Result, rows: np.ndarray) -> np.ndarray:
    """The data of these rows, with NaN in the gaps. A result without its data is all gaps."""
    if not result._has_data:
        return np.full((len(rows), len(result.times)), np.nan)
    return result.observed(rows).to_numpy(dtype=float)


def fitted_values(result: Result, rows: np.ndarray) -> np.ndarray:
    return result.fitted(rows).to_numpy()
