"""The weighted mean of each column's observed values, in one pass over the rows."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from biarch.parallel.blocks import Rows, Tally

OfCells = Callable[[np.ndarray], np.ndarray]


def column_means(
    values: Any, weights: np.ndarray, of: OfCells = np.asarray, if_empty: float = 0.0
) -> np.ndarray:
    """The means are of the values themselves, or `of` a function of them."""
    sums, masses = Rows(values, weights).reduce(partial(_sums_chunk, of)).sums
    return np.divide(sums, masses, out=np.full(len(sums), if_empty), where=masses > 0)


def _sums_chunk(of: OfCells, chunk: np.ndarray, weights: np.ndarray, _: int) -> Tally:
    observed = ~np.isnan(chunk)
    return Tally(sums=(weights @ np.where(observed, of(chunk), 0), weights @ observed))
