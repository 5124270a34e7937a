"""Which rows a sample should keep."""

from typing import NamedTuple

import numpy as np

from biarch.solver.tuning import OUTLYING


class Survey(NamedTuple):
    """What a first pass over the data learns."""

    centre: np.ndarray
    total: float  # the sum of squares about it
    importance: np.ndarray  # how much each row matters to a fit


def highest(scores: np.ndarray, weights: np.ndarray, count: int) -> np.ndarray:
    """Up to `count` rows with the highest scores, of those that have weight."""
    rows = np.flatnonzero(weights)
    return rows if len(rows) <= count else rows[np.argpartition(-scores[rows], count)[:count]]


def priority_sample(
    importance: np.ndarray, size: int, luck: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Rows drawn in proportion to `importance`, and how many rows each stands for.

    `luck` is uniform on (0, 1]. With the same luck, a smaller sample lies within a larger one.
    """
    if np.count_nonzero(importance) <= size:
        rows = np.flatnonzero(importance)
        return rows, np.ones(len(rows))
    priority = importance / luck
    order = np.argpartition(-priority, size)
    rows = np.sort(order[:size])
    return rows, np.maximum(1, priority[order[size]] / importance[rows])


def importance_of(
    weights: np.ndarray, alpha: np.ndarray, misfit: np.ndarray, leverage: np.ndarray | None = None
) -> np.ndarray:
    """Equal parts for every row, for rows near an archetype, for badly fitted rows and for outlying ones."""
    excess = np.maximum(misfit - np.median(misfit[:: len(misfit) // 4096 + 1]), 0)
    total = weights / weights.sum() + weights * excess / (weights @ excess or 1)
    for share in alpha:
        nearness = weights * np.square(np.square(np.square(share)))
        total += nearness / (len(alpha) * nearness.sum() or 1)
    if (
        leverage is not None
    ):  # such rows span the hull, wherever a better fit would put its archetypes
        leverage = leverage * (weights > 0)
        outlying = (
            np.minimum(leverage / (np.partition(leverage, -OUTLYING)[-OUTLYING] or 1), 1) ** 12
        )
        total += outlying / (outlying.sum() or 1)
    return total


def whitening_axes(points: np.ndarray, rows: np.ndarray, count: int) -> np.ndarray:
    """The leading principal axes of `rows`, found from their sketch `points`, scaled to give each the same spread."""
    left, spreads, _ = np.linalg.svd(points, full_matrices=False)
    return (left / (spreads**2 + 1e-12 * spreads[0] ** 2 + 1e-300))[:, :count].T @ rows
