"""The least-squares partition of a series into stretches, at a charge for each cut."""

import numpy as np

SHORTEST = 3  # times in a stretch. Anything briefer is an episode.
# The work grows with the square of these. A longer series is cut on a grid, and the cuts then move.
MOST_CANDIDATES = 800
SWEEPS = 2  # in which each cut moves to its best place between its neighbours


def partition(points: np.ndarray, charge: float) -> np.ndarray:
    """The bounds of the stretches, from 0 to m, for m points in rows.

    They minimise the sum of squares about each stretch's mean, plus the charge for each cut.
    """
    n_times = len(points)
    sums = np.zeros((n_times + 1, points.shape[1]))
    np.cumsum(points - points.mean(axis=0), axis=0, out=sums[1:])
    if n_times <= MOST_CANDIDATES:
        return _best_among(np.arange(n_times + 1), sums, charge)
    grid = np.linspace(0, n_times, MOST_CANDIDATES).astype(int)
    bounds = _best_among(grid, sums, charge)
    # A step between two points of the grid can draw a cut at both, and one is spare once it moves.
    for _ in range(SWEEPS):
        bounds = _best_among(_moved(bounds, sums), sums, charge)
    return bounds


def stretch_means(values: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """Of the rows of each stretch."""
    return np.add.reduceat(values, bounds[:-1]) / np.diff(bounds)[:, None]


def less_means(values: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """Each row less the mean of its stretch."""
    return values - np.repeat(stretch_means(values, bounds), np.diff(bounds), axis=0)


def _gains(sums: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The squares that their own means explain in stretches with these sums."""
    return np.einsum("ij,ij->i", sums, sums) / lengths


def _best_among(candidates: np.ndarray, sums: np.ndarray, charge: float) -> np.ndarray:
    """Exact, by dynamic programming."""
    sums = sums[candidates]
    best = np.zeros(len(candidates))  # the total of the best partition that ends at each
    previous = np.zeros(len(candidates), int)
    for stop in range(1, len(candidates)):
        lengths = candidates[stop] - candidates[:stop]
        totals = best[:stop] + _gains(sums[stop] - sums[:stop], lengths) - charge
        totals[lengths < SHORTEST] = -np.inf
        previous[stop] = totals.argmax()
        best[stop] = totals[previous[stop]]
    chosen = [len(candidates) - 1]
    while chosen[-1]:
        chosen.append(previous[chosen[-1]])
    return candidates[chosen[::-1]]


def _moved(bounds: np.ndarray, sums: np.ndarray) -> np.ndarray:
    bounds = bounds.copy()
    for place in range(1, len(bounds) - 1):
        start = bounds[place - 1]
        stop = bounds[place + 1]
        cuts = np.arange(start + 1, stop)
        before = _gains(sums[cuts] - sums[start], cuts - start)
        after = _gains(sums[stop] - sums[cuts], stop - cuts)
        bounds[place] = cuts[(before + after).argmax()]
    return bounds
