"""The four ways of making a large problem small. Each returns the small problem and the way back."""

from collections.abc import Callable
from functools import partial

import numpy as np

from biarch.parallel.blocks import Rows, Tally
from biarch.solver import passes
from biarch.solver.data import Data, Solution, by_block_transposed
from biarch.solver.problem import NO_BASIS, Fits, Problem, Targets
from biarch.solver.sampling import priority_sample
from biarch.solver.starts import Geometry, Side, side_of_times

Back = Callable[[Solution], Solution]


def transposed(data: Data) -> tuple[Data, Back]:
    """Biarchetypes of the transpose are the same, so the longer side can be the one that is sampled and streamed."""
    return data.transposed(), lambda small: Solution(
        small.gamma,
        small.theta,
        small.beta,
        small.alpha,
        by_block_transposed(small.core, data.blocks),
        small.n_iter,
        small.converged,
    )


def rotated(data: Data) -> tuple[Data, Back]:
    """The rows of a wide matrix in n coordinates. Their distances, and so plain archetypes, are exactly the same."""
    shares = data.row_weights / data.row_weights.sum()
    gram = Rows(data.values.T, data.column_weights).reduce(partial(_gram_chunk, shares)).sums[0]
    squares, directions = np.linalg.eigh(gram)
    if (
        len(gram) > 2 and squares[-2] < 1e-6 * squares[-1]
    ):  # one row is so far out that the others' products are lost
        return data, lambda solution: solution

    def back(small: Solution) -> Solution:
        core, none = data.mixed(small.beta), np.zeros((0, data.shape[1]))
        return small._replace(alpha=passes.place(data, core), theta=none, gamma=none, core=core)

    return Data(
        directions * np.sqrt(np.maximum(squares, 0)), data.row_weights, np.ones(len(gram))
    ), back


def sampled(
    data: Data, importance: np.ndarray, size: int, luck: np.ndarray
) -> tuple[Data, np.ndarray]:
    """Up to `size` rows in memory, weighted to stand for all. The way back is their positions."""
    rows, counts = priority_sample(importance, size, luck)
    return data.subset(rows, counts), rows


def column_points(problem: Problem, size: int, rng: np.random.Generator) -> np.ndarray:
    """The columns, in about the leading directions that fits of up to `size` archetypes a side can use."""
    (n, m), row_weights = problem.rows.shape, problem.targets.row_weights
    row_roots = np.sqrt(row_weights / row_weights.mean())[:, None]
    weighted = problem.rows * np.sqrt(problem.targets.column_weights) * row_roots
    left = np.linalg.qr(weighted @ rng.standard_normal((m, min(_rank_for(size), n))))[0]
    left = np.linalg.qr(weighted @ np.linalg.qr(weighted.T @ left)[0])[0]
    return problem.columns @ (left * row_roots)


def sketched(
    problem: Problem, size: int, two_sided: bool, rng: np.random.Generator
) -> tuple[Geometry, Callable[[Fits], Fits]]:
    """The problem with targets of low rank, unless that would save little. The way back restarts fits on it."""
    n, m = problem.rows.shape
    row_weights, column_weights = problem.targets.row_weights, problem.targets.column_weights
    row_roots, column_roots = np.sqrt(row_weights / row_weights.mean()), np.sqrt(column_weights)
    drawn, rank = row_weights * problem.allowed_rows, _rank_for(size)

    def back(fits: Fits) -> Fits:
        return problem.begin(
            fits.beta, fits.theta, fits.profiles if two_sided else fits.beta @ problem.rows
        )

    if n * m < 3 * rank * (n + m) if two_sided else m < 3 * rank:
        rows = Side(problem.rows * column_roots, drawn)
        return Geometry(problem, rows, side_of_times(problem.columns * row_roots, problem)), back

    columns, rank = column_points(problem, size, rng), min(rank, n)
    right, triangle = np.linalg.qr(columns * column_roots[:, None])
    rows = Side(problem.rows @ (right * column_roots[:, None]), drawn)
    if (
        not two_sided
    ):  # archetypes lie in the same space as the targets, so all of it can be rotated
        small = Problem.of(Data(rows.points, row_weights, np.ones(rank)), np.zeros(rank))
        return Geometry(
            small._replace(total=problem.total), rows, Side(NO_BASIS, column_weights)
        ), back
    basis = np.array(np.linalg.pinv(triangle.T, rcond=1e-12) @ columns.T, order="C")
    targets = Targets(np.array(rows.points.T, order="C"), True, basis, row_weights, column_weights)
    return Geometry(problem._replace(targets=targets), rows, side_of_times(columns, problem)), back


def _rank_for(size: int) -> int:
    return 2 * size + 6


def _gram_chunk(shares: np.ndarray, chunk: np.ndarray, weights: np.ndarray, _: int) -> Tally:
    centred = chunk - (chunk @ shares)[:, None]
    centred[:, shares == 0] = 0
    centred *= np.sqrt(weights)[:, None]
    return Tally((centred.T @ centred,))
