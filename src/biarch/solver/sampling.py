"""Which rows a sample should keep."""

from typing import NamedTuple

import numpy as np

from biarch.solver.kernels import TINY
from biarch.solver.tuning import OUTLYING, OUTLYING_POWER

MEDIAN_ROWS = 4096  # at most, evenly spaced, since a rough median of the misfit will do
WHITENING_RIDGE = 1e-12  # of the largest variance, so that an axis of rounding is not blown up


class Survey(NamedTuple):
    """What a first pass over the data learns."""

    centre: np.ndarray
    total: float  # the sum of squares about it
    importance: np.ndarray  # how much each row matters to a fit


def highest(scores: np.ndarray, weights: np.ndarray, count: int) -> np.ndarray:
    """Up to `count` rows with the highest scores, of those that have weight."""
    rows = np.flatnonzero(weights)
    if len(rows) <= count:
        return rows
    return rows[np.argpartition(-scores[rows], count)[:count]]


def draw_luck(n_rows: int, rng: np.random.Generator) -> np.ndarray:
    """Uniform on (0, 1], so that it can be divided by."""
    return 1 - rng.random(n_rows)


def priority_sample(
    importance: np.ndarray, size: int, luck: np.ndarray, certain: tuple[int, ...] = ()
) -> tuple[np.ndarray, np.ndarray]:
    """The `certain` rows and others, drawn by `importance`, and how many rows each stands for.

    `luck` is uniform on (0, 1]. With the same luck, a smaller sample lies within a larger one.
    """
    if certain:
        importance = importance.astype(float)
        importance[list(certain)] = np.inf
        size += len(certain)
    if np.count_nonzero(importance) <= size:
        rows = np.flatnonzero(importance)
        return rows, np.ones(len(rows))
    priority = importance / luck
    order = np.argpartition(-priority, size)
    rows = np.sort(order[:size])
    # Counting by the highest priority that was left out makes the sample's totals unbiased.
    threshold = priority[order[size]]
    return rows, np.maximum(1, threshold / importance[rows])


def importance_of(
    weights: np.ndarray, alpha: np.ndarray, misfit: np.ndarray, leverage: np.ndarray | None = None
) -> np.ndarray:
    """Equal parts for all rows, badly fitted ones, those near an archetype, and outlying ones."""
    stride = len(misfit) // MEDIAN_ROWS + 1
    excess = np.maximum(misfit - np.median(misfit[::stride]), 0)
    importance = weights / weights.sum() + weights * excess / (weights @ excess or 1)
    for share in alpha:
        # The eighth power, which leaves only the rows that are mostly this archetype.
        nearness = weights * np.square(np.square(np.square(share)))
        importance += nearness / (len(alpha) * nearness.sum() or 1)
    if leverage is not None:
        # Outlying rows span the hull, wherever a better fit would put its archetypes.
        leverage = leverage * (weights > 0)
        cutoff = np.partition(leverage, -OUTLYING)[-OUTLYING]
        outlying = np.minimum(leverage / (cutoff or 1), 1) ** OUTLYING_POWER
        importance += outlying / (outlying.sum() or 1)
    return importance


def whitening_axes(points: np.ndarray, rows: np.ndarray, count: int) -> np.ndarray:
    """The leading principal axes of `rows`, from their sketch `points`, scaled to equal spread."""
    left, spreads, _ = np.linalg.svd(points, full_matrices=False)
    variances = spreads**2 + WHITENING_RIDGE * spreads[0] ** 2 + TINY
    return (left / variances)[:, :count].T @ rows
