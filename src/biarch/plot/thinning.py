"""Which rows and times to draw, so that neither the work nor the file grows with the panel."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from biarch.model.result import Result

MOST_CELLS_READ = 4_000_000  # for one figure, so the longer the curves, the fewer are drawn
MOST_TIMES = 600  # that are drawn of one curve: about one to a pixel
MOST_VECTOR_POINTS = 12_000  # a layer with more is stored as an image, to keep the file light

_LEAST_ROWS_READ = 10  # however long the curves are
_MOST_DOTS = 50  # a sparse curve with more values is drawn as a line alone
_ROUNDING = 1e-12  # values that differ by less than this share of their magnitude count as equal
_FLAT_MARGIN = 0.05  # of a constant value, to either side of it
_WEIGHT_DECIMALS = 6  # so that rounding does not decide the order of equal weights


class Trace(NamedTuple):
    """A curve ready to draw, as (x, y) pairs."""

    line: np.ndarray  # with NaN at its breaks
    dots: np.ndarray  # the points that need a dot to be seen


def rows_to_read(result: Result, most: int, keep: Iterable[int] = ()) -> np.ndarray:
    """Sorted row positions: all of a small panel, or else `keep` and a sample of the others."""
    affordable = max(_LEAST_ROWS_READ, MOST_CELLS_READ // len(result.times))
    return sample(len(result.curves), min(most, affordable), keep)


def sample(count: int, most: int, keep: Iterable[int] = ()) -> np.ndarray:
    """The positions in `keep`, and others under `count` up to `most` in all. Always the same."""
    if count <= most:
        return np.arange(count)
    kept = np.unique(np.fromiter(keep, dtype=int))
    # Random, since an even stride could fall in step with the order of the rows.
    drawn = np.random.default_rng(0).choice(count, most, replace=False)
    others = drawn[~np.isin(drawn, kept)]
    room = max(0, most - len(kept))
    return np.union1d(kept, others[:room])


def value_range(values: np.ndarray) -> tuple[float, float]:
    """The lowest and the highest value, moved apart if they differ only by rounding."""
    low = float(np.nanmin(values))
    high = float(np.nanmax(values))
    if high - low > _ROUNDING * abs(high):
        return low, high
    margin = _FLAT_MARGIN * abs(high) or 1.0
    return low - margin, high + margin


def worst_rows(result: Result, most: int) -> np.ndarray:
    """The row positions of the worst-fitted curves, worst first."""
    errors = result.arrays.curve_rmse
    # A curve that lacks the indicator has NaN, which sorts last.
    n_ranked = np.isfinite(errors).sum()
    return np.argsort(-errors, kind="stable")[: min(most, n_ranked)]


def order_by_archetype(alpha: np.ndarray) -> np.ndarray:
    """Row order: by leading archetype, then from the largest weight on it to the smallest."""
    leading_weights = alpha.max(axis=1).round(_WEIGHT_DECIMALS)
    return np.lexsort((-leading_weights, alpha.argmax(axis=1)))


def bin_bounds(count: int, most: int = MOST_TIMES) -> np.ndarray:
    """The bounds of at most `most` runs of near-equal length that cover 0 to count - 1."""
    bins = min(count, most)
    return np.arange(bins + 1) * count // bins


def bin_means(values: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """The mean of the observed values in each run of columns; NaN where there are none."""
    observed = ~np.isnan(values)
    starts = bounds[:-1]
    sums = np.add.reduceat(np.where(observed, values, 0.0), starts, axis=-1)
    counts = np.add.reduceat(observed, starts, axis=-1, dtype=int)
    return sums / np.where(counts, counts, np.nan)


def trace(x: np.ndarray, values: np.ndarray, join: bool = True) -> Trace:
    """About MOST_TIMES points of a curve.

    Gaps break the line, unless the curve is mostly gaps and may `join` them.
    """
    observed = np.flatnonzero(~np.isnan(values))
    shown = observed[_peaks(values[observed])]
    points = np.column_stack([x[shown], values[shown]])
    is_mostly_gaps = 2 * len(observed) < len(values)
    if not len(observed) or (join and is_mostly_gaps):
        if len(points) > _MOST_DOTS:
            return Trace(points, dots=np.empty((0, 2)))
        return Trace(points, dots=points)

    longest_ignored = 0
    if len(shown) < len(observed):
        # Once the curve is thinned, a gap narrower than the thinning could not be seen.
        longest_ignored = 2 * len(values) // MOST_TIMES
    missing_between = np.diff(shown) - np.diff(np.searchsorted(observed, shown))
    breaks = np.flatnonzero(missing_between > longest_ignored) + 1
    starts = np.concatenate([[0], breaks])
    is_alone = np.diff(starts, append=len(shown)) == 1
    return Trace(np.insert(points, breaks, np.nan, axis=0), dots=points[starts[is_alone]])


def _peaks(values: np.ndarray) -> np.ndarray:
    """The positions of both ends, and of each run's lowest and highest value, so spikes survive."""
    count = len(values)
    if count <= MOST_TIMES:
        return np.arange(count)
    length = math.ceil(2 * count / MOST_TIMES)  # each run gives two points
    runs = np.pad(values, (0, -count % length), mode="edge").reshape(-1, length)
    starts = np.arange(len(runs)) * length
    lowest = starts + runs.argmin(axis=1)
    highest = starts + runs.argmax(axis=1)
    return np.unique(np.r_[0, lowest, highest, count - 1])
