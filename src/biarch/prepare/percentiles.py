"""Exact percentiles of a matrix that is read in blocks."""

from functools import partial
from typing import Any

import numpy as np

from biarch.parallel.blocks import Rows, Tally, by_longer_side
from biarch.parallel.lazy import selected
from biarch.parallel.matrices import sample_of

SAMPLED_CELLS = 200_000
REACH = 0.004  # of the sample, on each side of its own percentile


def percentile(values: Any, weights: np.ndarray, percent: float) -> float:
    """As NumPy's, over the observed cells of the rows that have weight.

    A sample brackets it, and a pass collects the values in the bracket. If the sample misled, the bracket is widened.
    """
    sample, reach = sample_of(values, weights, SAMPLED_CELLS), REACH
    ordered = np.concatenate([[-np.inf], np.sort(sample[~np.isnan(sample)]), [np.inf]])
    rows = Rows(by_longer_side(selected(values, weights > 0))[0])
    while True:
        ends = np.clip([percent / 100 - reach, percent / 100 + reach], 0, 1) * (len(ordered) - 1)
        tally = rows.reduce(
            partial(_bracket_chunk, ordered[int(ends[0])], ordered[int(np.ceil(ends[1]))])
        )
        (below, observed), (inside, counts) = tally.sums[0], tally.per_row
        if not observed:
            return np.nan
        rank, order = percent / 100 * (observed - 1), np.argsort(inside)
        if below <= np.floor(rank) and np.ceil(rank) < below + counts.sum():
            places = np.searchsorted(
                below + counts[order].cumsum(), [np.floor(rank), np.ceil(rank)], side="right"
            )
            low, high = inside[order[places]]
            return float(low + rank % 1 * (high - low))
        reach *= 4


def _bracket_chunk(low: float, high: float, chunk: np.ndarray, *_: Any) -> Tally:
    """Ties come once, with their number, so that a panel of mostly zeros is not collected whole."""
    chunk = np.asarray(chunk, dtype=np.float64)
    counts = np.array([np.count_nonzero(chunk < low), np.count_nonzero(chunk == chunk)])
    return Tally((counts,), np.unique(chunk[(chunk >= low) & (chunk <= high)], return_counts=True))
