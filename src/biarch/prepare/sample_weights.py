"""The weight of each curve in the loss."""

import numpy as np
import pandas as pd

from biarch.errors import InputError, listing


def by_label(given: pd.Series | np.ndarray, curves: pd.Index) -> pd.Series:
    """Weights that go by position get the curves' labels, so that they serve newer data too."""
    if isinstance(given, pd.Series) and not _goes_by_position(given.index, curves):
        return given
    if given.shape != curves.shape:
        raise InputError(f"There must be one sample weight for each of the {len(curves)} curves.")
    return pd.Series(np.asarray(given), curves)


def _goes_by_position(labels: pd.Index, curves: pd.Index) -> bool:
    """Numbers on either side identify nothing, unless the other side has them too."""
    if not (isinstance(labels, pd.RangeIndex) or isinstance(curves, pd.RangeIndex)):
        return False
    has_weight = curves.isin(labels)
    if len(labels) == len(curves):
        return not has_weight.all()
    return not has_weight.any()


def sample_weights(given: pd.Series | None, curves: pd.Index, kept: np.ndarray) -> np.ndarray:
    """One weight for each of the `kept` curves. The others need none."""
    if given is None:
        return np.ones(np.count_nonzero(kept))
    if not given.index.equals(curves):
        if given.index.has_duplicates:
            twice = given.index[given.index.duplicated()]
            raise InputError(f"There are two weights for {listing(twice)}.")
        given = given.reindex(curves)
    given = given[kept]
    weights = given.to_numpy(copy=True)
    if np.isnan(weights).any():
        raise InputError(f"There is no weight for {listing(given.index[np.isnan(weights)])}.")
    invalid = np.isinf(weights) | (weights < 0)
    if invalid.any():
        raise InputError(
            "Weights must be finite and not negative, "
            f"unlike that of {listing(given.index[invalid])}."
        )
    if not weights.any():
        raise InputError("Every sample weight is zero among the curves that are kept.")
    return weights
