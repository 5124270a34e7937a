"""Smaller stand-ins for large data: a weighted sample of rows, and a low-rank sketch."""

from functools import partial

import numpy as np

from biarch.parallel.blocks import Rows, Tally
from biarch.solver.data import Data
from biarch.solver.problem import NO_BASIS, NO_GAPS, problem_of
from biarch.solver.starts import Landscape, Side
from biarch.solver.state import Problem, Targets

OUTLYING = 50
GAP_SHARE, GAP_CELLS = 0.02, 50_000


def priority_sample(importance: np.ndarray, size: int, luck: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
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
    if leverage is not None:  # such rows span the hull, wherever a better fit would put its archetypes
        leverage = leverage * (weights > 0)
        outlying = np.minimum(leverage / (np.partition(leverage, -OUTLYING)[-OUTLYING] or 1), 1) ** 12
        total += outlying / (outlying.sum() or 1)
    return total


def whitening_axes(side: Side, centred: np.ndarray, count: int) -> np.ndarray:
    """The leading principal axes of these rows, scaled to give each the same spread."""
    left, spreads, _ = np.linalg.svd(side.points, full_matrices=False)
    return (left / (spreads**2 + 1e-12 * spreads[0] ** 2 + 1e-300))[:, :count].T @ centred


def landscape(problem: Problem, rank: int, two_sided: bool, rng: np.random.Generator) -> Landscape:
    """The problem to search on: a sketch of this rank, unless that would save little."""
    n, m = problem.rows.shape
    row_weights, column_weights = problem.targets.row_weights, problem.targets.column_weights
    row_roots, column_roots = np.sqrt(row_weights / row_weights.mean()), np.sqrt(column_weights)
    row_points = problem.rows * column_roots
    saves_little = n * m < 3 * rank * (n + m) if two_sided else m < 3 * rank
    # A sketch knows nothing of gaps, so where they are many it has to save a lot.
    if saves_little or (problem.targets.gap_columns.size > GAP_SHARE * n * m and n * m < GAP_CELLS):
        return Landscape(problem, Side(row_points, row_weights), Side(problem.columns * row_roots, column_weights))

    rank = min(rank, n)
    weighted = row_points * row_roots[:, None]
    left = weighted @ rng.standard_normal((m, rank))
    left = np.linalg.qr(weighted @ (weighted.T @ np.linalg.qr(left)[0]))[0]
    column_points = problem.columns @ (left * row_roots[:, None])
    right, triangle = np.linalg.qr(column_points * column_roots[:, None])
    rows = Side(row_points @ right, row_weights)
    if not two_sided:  # archetypes lie in the same space as the targets, so all of it can be rotated
        small = problem_of(Data(rows.points, None, row_weights, np.ones(rank)), np.zeros(rank))
        total = row_weights @ np.einsum("ij,ij->i", row_points, row_points)
        return Landscape(small._replace(total=total), rows, Side(NO_BASIS, column_weights))
    basis = np.linalg.pinv(triangle.T, rcond=1e-12) @ column_points.T
    targets = Targets(
        np.array(rows.points.T, order="C"),
        True,
        np.array(basis, order="C"),
        NO_GAPS,
        NO_GAPS,
        row_weights,
        column_weights,
    )
    total = row_weights @ np.einsum("ij,ij->i", row_points, row_points)
    return Landscape(problem._replace(targets=targets, total=total), rows, Side(column_points, column_weights))


def rotated(data: Data) -> Data:
    """The rows of a wide matrix, completed, in n coordinates. Their distances are exactly the same."""
    shares = data.row_weights / data.row_weights.sum()
    gram = (
        Rows((data.completed if data.has_gaps else data.values).T, data.column_weights)
        .reduce(partial(_gram_chunk, shares))
        .sums[0]
    )
    squares, directions = np.linalg.eigh(gram)
    return Data(directions * np.sqrt(np.maximum(squares, 0)), None, data.row_weights, np.ones(len(gram)))


def _gram_chunk(shares: np.ndarray, chunk: np.ndarray, weights: np.ndarray, _: int) -> Tally:
    centred = chunk - (chunk @ shares)[:, None]
    centred *= np.sqrt(weights)[:, None]
    return Tally((centred.T @ centred,))
