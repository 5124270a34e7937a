"""The values that figures read from a result, and the scale that they were fitted on."""

import numpy as np

from biarch.model.result import Result
from biarch.prepare.taming import Taming


def has_data(result: Result) -> bool:
    """False for a result that was read from a model file."""
    return result.cells is not None


def asinh_scale(result: Result) -> Taming | None:
    """The asinh scale of one indicator, or None if it was fitted in its own units."""
    return result.settings.steps.taming


def observed_values(result: Result, rows: np.ndarray) -> np.ndarray:
    """The data of these rows, with NaN in the gaps. A result without its data is all gaps."""
    if not has_data(result):
        return np.full((len(rows), len(result.times)), np.nan)
    return result.observed(rows).to_numpy(dtype=float)


def fitted_values(result: Result, rows: np.ndarray) -> np.ndarray:
    return result.fitted(rows).to_numpy()
