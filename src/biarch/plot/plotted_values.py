"""The values that figures read from a result, and the scale that they were fitted on."""

import numpy as np

from biarch.model.result import Result
from biarch.prepare.steps import Scale


def fitted_scale(result: Result) -> Scale | None:
    """The asinh or log scale of one indicator, or None if it was fitted in the units shown."""
    return result._first.steps.scale


def observed_values(result: Result, rows: np.ndarray) -> np.ndarray:
    """The data of these rows, with NaN in the gaps. A result without its data is all gaps."""
    if not result._has_data:
        return np.full((len(rows), len(result.times)), np.nan)
    return result.observed(rows).to_numpy(dtype=float)


def fitted_values(result: Result, rows: np.ndarray) -> np.ndarray:
    return result.fitted(rows).to_numpy()
