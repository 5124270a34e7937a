"""The weight of each curve in the loss."""

from typing import Any

import numpy as np
import pandas as pd

from biarch.errors import InputError, listing


def sample_weights(given: Any, curves: pd.Index) -> np.ndarray:
    """One weight for each curve. A Series or a dict is matched by label, anything else by position."""
    if given is None:
        return np.ones(len(curves))
    if isinstance(given, dict | pd.Series) and not pd.Series(given).index.equals(curves):
        given = pd.Series(given)
        numbered = isinstance(curves, pd.RangeIndex) or isinstance(given.index, pd.RangeIndex)
        if not numbered or curves.isin(given.index).all():
            if given.index.has_duplicates:
                raise InputError(
                    f"There are two weights for {listing(given.index[given.index.duplicated()])}."
                )
            given = given.reindex(curves)
    try:
        weights = np.array(np.asarray(given), dtype=np.float64)
    except (TypeError, ValueError):
        raise InputError("The sample weights must be numbers.") from None
    if weights.shape != curves.shape:
        raise InputError(f"There must be one sample weight for each of the {len(curves)} curves.")
    if (lacking := np.isnan(weights)).any():
        raise InputError(f"There is no weight for {listing(curves[lacking])}.")
    if (bad := np.isinf(weights) | (weights < 0)).any():
        raise InputError(
            f"Weights must be finite and not negative, unlike that of {listing(curves[bad])}."
        )
    if not weights.any():
        raise InputError("Every sample weight is zero.")
    return weights
