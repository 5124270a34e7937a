"""Exact percentiles of a matrix that is read in blocks."""

from functools import partial
from typing import Any

import numpy as np

from biarch.parallel.blocks import Rows, Tally, by_longer_side
from biarch.parallel.lazy import selected
from biarch.parallel.matrices import sample_of

SAMPLED_CELLS = 200_000
# Of the sample, on each side of its own percentile: over three standard errors, even of a median.
REACH = 0.004
WIDENING = 4  # each miss costs another pass, so the bracket grows fast


def percentile(values: Any, weights: np.ndarray, percent: float) -> float:
    """As NumPy's, over the observed cells of the rows that have weight.

    A sample brackets it, and a pass collects the values in the bracket. If the sample misled, the
    bracket is widened.
    """
    share = percent / 100
    sample = sample_of(values, weights, SAMPLED_CELLS)
    # With infinite ends, the widest bracket holds every value.
    ordered = np.concatenate([[-np.inf], np.sort(sample[~np.isnan(sample)]), [np.inf]])
    oriented, _ = by_longer_side(selected(values, weights > 0))
    rows = Rows(oriented)

    reach = REACH
    while True:
        first, last = np.clip([share - reach, share + reach], 0, 1) * (len(ordered) - 1)
        low = ordered[int(first)]
        high = ordered[int(np.ceil(last))]
        tally = rows.reduce(partial(_bracket_chunk, low, high))
        n_below, n_observed = tally.sums
        inside, counts = tally.per_row
        if not n_observed:
            return np.nan
        rank = share * (n_observed - 1)
        is_bracketed = n_below <= np.floor(rank) and np.ceil(rank) < n_below + counts.sum()
        if is_bracketed:
            return _at_rank(rank, inside, counts, n_below)
        reach *= WIDENING


def _at_rank(rank: float, inside: np.ndarray, counts: np.ndarray, n_below: np.ndarray) -> float:
    """The value of this rank, interpolated between the whole ranks on either side of it."""
    order = np.argsort(inside)
    n_up_to = n_below + counts[order].cumsum()
    places = np.searchsorted(n_up_to, [np.floor(rank), np.ceil(rank)], side="right")
    low, high = inside[order[places]]
    fraction = rank % 1
    return float(low + fraction * (high - low))


def _bracket_chunk(low: float, high: float, chunk: np.ndarray, *_: object) -> Tally:
    chunk = np.asarray(chunk, dtype=np.float64)
    n_below = np.array(np.count_nonzero(chunk < low))
    n_observed = np.array(chunk.size - np.count_nonzero(np.isnan(chunk)))
    # Ties come once, with their number, so that a panel of mostly zeros is not collected whole.
    inside, counts = np.unique(chunk[(chunk >= low) & (chunk <= high)], return_counts=True)
    return Tally(sums=(n_below, n_observed), per_row=(inside, counts))
