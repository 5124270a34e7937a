"""Which rows and times to draw, so that neither the work nor the file grows with the panel."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from biarch.model.result import Result

MOST_CELLS_READ = 4_000_000
MOST_TIMES = 600
# A layer with more points than this is stored as an image.
MOST_VECTOR_POINTS = 12_000


class Trace(NamedTuple):
    """A curve ready to draw: a line with NaN at its breaks, and the points that need a dot to be seen."""

    line: np.ndarray
    dots: np.ndarray


def rows_to_read(result: Result, most: int, keep: Iterable[int] = ()) -> np.ndarray:
    """Sorted row positions: all of a small panel, or else `keep` and a sample of the others."""
    return sample(
        len(result.curves), min(most, max(10, MOST_CELLS_READ // len(result.times))), keep
    )


def sample(count: int, most: int, keep: Iterable[int] = ()) -> np.ndarray:
    """The positions in `keep`, and others of 0 to count - 1 up to `most` in all. Always the same ones."""
    if count <= most:
        return np.arange(count)
    kept = np.unique(np.fromiter(keep, dtype=int))
    # Random, since an even stride could fall in step with the order of the rows.
    drawn = np.random.default_rng(0).choice(count, most, replace=False)
    return np.union1d(kept, drawn[~np.isin(drawn, kept)][: max(0, most - len(kept))])


def fit_and_data(result: Result, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The fitted and the observed values of these rows. A result without its data has observed nothing."""
    fit = result.fitted(rows).to_numpy()
    return fit, np.full_like(fit, np.nan) if result.cells is None else result.observed(
        rows
    ).to_numpy(dtype=float)


def value_range(values: np.ndarray) -> tuple[float, float]:
    """The lowest and the highest value, moved apart if they differ only by rounding."""
    low, high = float(np.nanmin(values)), float(np.nanmax(values))
    pad = 0.0 if high - low > 1e-12 * abs(high) else 0.05 * abs(high) or 1.0
    return low - pad, high + pad


def worst_rows(result: Result, most: int) -> np.ndarray:
    """The row positions of the worst-fitted curves, worst first."""
    errors = result.arrays.curve_rmse  # NaN where a curve lacks the indicator
    return np.argsort(-errors, kind="stable")[: min(most, np.isfinite(errors).sum())]


def order_by_archetype(alpha: np.ndarray) -> np.ndarray:
    """Row order: by leading archetype, then from the largest weight on it to the smallest."""
    return np.lexsort((-alpha.max(axis=1).round(6), alpha.argmax(axis=1)))


def bin_bounds(count: int, most: int = MOST_TIMES) -> np.ndarray:
    """The bounds of at most `most` runs of near-equal length that cover 0 to count - 1."""
    bins = min(count, most)
    return np.arange(bins + 1) * count // bins


def bin_means(values: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """The mean of the observed values in each run of columns; NaN where there are none."""
    seen = ~np.isnan(values)
    sums = np.add.reduceat(np.where(seen, values, 0.0), bounds[:-1], axis=1)
    counts = np.add.reduceat(seen, bounds[:-1], axis=1, dtype=int)
    return sums / np.where(counts, counts, np.nan)


def trace(x: np.ndarray, values: np.ndarray, most: int = MOST_TIMES, join: bool = True) -> Trace:
    """About `most` points of a curve. Gaps break the line, unless the curve is mostly gaps and may `join` them."""
    seen = np.flatnonzero(~np.isnan(values))
    shown = seen[_peaks(values[seen], most)]
    points = np.column_stack([x[shown], values[shown]])
    if not len(seen) or (join and 2 * len(seen) < len(values)):
        return Trace(points, points if len(points) <= 50 else points[:0])
    # Once the curve is thinned, a gap narrower than the thinning could not be seen.
    missed = np.diff(shown) - np.diff(np.searchsorted(seen, shown))
    breaks = np.flatnonzero(missed > (2 * len(values) // most if len(shown) < len(seen) else 0)) + 1
    starts = np.concatenate([[0], breaks])
    alone = starts[np.diff(starts, append=len(shown)) == 1]
    return Trace(np.insert(points, breaks, np.nan, axis=0), points[alone])


def _peaks(values: np.ndarray, most: int) -> np.ndarray:
    """The positions of both ends and of each run's lowest and highest value, so that spikes survive."""
    count = len(values)
    if count <= most:
        return np.arange(count)
    length = -(-2 * count // most)
    runs = np.pad(values, (0, -count % length), mode="edge").reshape(-1, length)
    starts = np.arange(len(runs)) * length
    return np.unique(
        np.r_[0, starts + runs.argmin(axis=1), starts + runs.argmax(axis=1), count - 1]
    )
