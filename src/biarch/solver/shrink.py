"""The four ways of making a large problem small. Each returns the small one and the way back."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from biarch.parallel.blocks import Rows, Tally
from biarch.solver import passes
from biarch.solver.data import Data, Solution, by_block_transposed
from biarch.solver.problem import NO_BASIS, Fits, Problem
from biarch.solver.sampling import priority_sample
from biarch.solver.starts import Geometry, Side, side_of_times
from biarch.solver.tuning import SKETCH_SAVING, SPARE_RANK

# With a second eigenvalue below this share of the first, one row is so far out that the products
# of the others are lost in its rounding.
DWARFED = 1e-6
FLAT_DIRECTION = 1e-12  # a direction of a sketch with less than this share of the most is rounding

Back = Callable[[Solution], Solution]


def unchanged(solution: Solution) -> Solution:
    """The way back from data that were left as they are."""
    return solution


def transposed(data: Data) -> tuple[Data, Back]:
    """The transpose has the same biarchetypes, so the longer side can be sampled and streamed."""

    def back(small: Solution) -> Solution:
        return small._replace(
            alpha=small.gamma,
            beta=small.theta,
            theta=small.beta,
            gamma=small.alpha,
            core=by_block_transposed(small.core, data.blocks),
        )

    return data.transposed(), back


def rotated(data: Data) -> tuple[Data, Back]:
    """A wide matrix's rows in n coordinates, with the same distances and so plain archetypes."""
    shares = data.row_weights / data.row_weights.sum()
    columns = Rows(data.values.T, data.column_weights)
    [gram] = columns.reduce(partial(_gram_chunk, shares)).sums
    squares, directions = np.linalg.eigh(gram)
    # Two centred rows have only one direction in any case.
    if len(gram) > 2 and squares[-2] < DWARFED * squares[-1]:
        return data, unchanged

    def back(small: Solution) -> Solution:
        core = data.mixed(small.beta)
        none = np.zeros((0, data.shape[1]))
        return small._replace(alpha=passes.place(data, core), theta=none, gamma=none, core=core)

    coordinates = directions * np.sqrt(np.maximum(squares, 0))
    return replace(data, values=coordinates, column_weights=np.ones(len(gram))), back


def sampled(
    data: Data, importance: np.ndarray, size: int, luck: np.ndarray
) -> tuple[Data, np.ndarray]:
    """Up to `size` rows in memory, weighted to stand for all. The way back is their positions."""
    rows, counts = priority_sample(importance, size, luck, certain=data.anchor_rows)
    return data.subset(rows, counts), rows


def sketched(
    problem: Problem, per_side: int, two_sided: bool, rng: np.random.Generator
) -> tuple[Geometry, Callable[[Fits], Fits]]:
    """The problem with targets of low rank, unless that would save little.

    It serves fits of up to `per_side` archetypes on a side. The way back restarts them on the
    problem itself.
    """

    def back(fits: Fits) -> Fits:
        if two_sided:
            return problem.restart(fits)
        return problem.begin(fits.beta, fits.theta, fits.beta @ problem.rows)

    n, m = problem.rows.shape
    rank = rank_for(per_side)
    # With time archetypes, a sketch needs its basis as well as its coordinates.
    sketch_cells = rank * (n + m) if two_sided else rank * n
    if n * m < SKETCH_SAVING * sketch_cells:
        return _whole_geometry(problem), back
    return _sketch_geometry(problem, per_side, two_sided, rng), back


def _whole_geometry(problem: Problem) -> Geometry:
    points = problem.rows * np.sqrt(problem.targets.column_weights)
    columns = problem.columns * _row_roots(problem)
    return Geometry(problem, _side_of_rows(points, problem), side_of_times(columns, problem))


def _sketch_geometry(
    problem: Problem, per_side: int, two_sided: bool, rng: np.random.Generator
) -> Geometry:
    row_weights = problem.targets.row_weights
    column_weights = problem.targets.column_weights
    column_roots = np.sqrt(column_weights)[:, None]
    columns = column_points(problem, per_side, rng)
    right, triangle = np.linalg.qr(columns * column_roots)
    rows = _side_of_rows(problem.rows @ (right * column_roots), problem)

    if two_sided:
        basis = np.linalg.pinv(triangle.T, rcond=FLAT_DIRECTION) @ columns.T
        targets = problem.targets._replace(
            values=np.array(rows.points.T, order="C"),
            by_column=True,
            basis=np.array(basis, order="C"),
        )
        return Geometry(problem._replace(targets=targets), rows, side_of_times(columns, problem))

    # Plain archetypes lie in the same space as the targets, so all of the problem can be rotated.
    rank = columns.shape[1]
    small = Problem.of(Data(rows.points, row_weights, np.ones(rank)), centre=np.zeros(rank))
    small = small._replace(total=problem.total, anchor_rows=problem.anchor_rows)
    return Geometry(small, rows, Side(NO_BASIS, column_weights))


def column_points(problem: Problem, per_side: int, rng: np.random.Generator) -> np.ndarray:
    """The columns, in about the leading directions that `per_side` archetypes a side can use."""
    n, m = problem.rows.shape
    row_roots = _row_roots(problem)[:, None]
    weighted = problem.rows * np.sqrt(problem.targets.column_weights) * row_roots
    # A random projection, sharpened by one power iteration.
    rank = min(rank_for(per_side), n)
    left = orthonormal(weighted @ rng.standard_normal((m, rank)))
    right = orthonormal(weighted.T @ left)
    left = orthonormal(weighted @ right)
    return problem.columns @ (left * row_roots)


def orthonormal(columns: np.ndarray) -> np.ndarray:
    """An orthonormal basis for the span of these columns."""
    basis, _ = np.linalg.qr(columns)
    return basis


def rank_for(per_side: int) -> int:
    return 2 * per_side + SPARE_RANK


def _row_roots(problem: Problem) -> np.ndarray:
    weights = problem.targets.row_weights
    return np.sqrt(weights / weights.mean())


def _side_of_rows(points: np.ndarray, problem: Problem) -> Side:
    return Side(points, problem.targets.row_weights * problem.allowed_rows)


def _gram_chunk(shares: np.ndarray, chunk: np.ndarray, weights: np.ndarray, _first: int) -> Tally:
    """The products of the centred rows with each other, over a chunk of the columns."""
    centred = chunk - (chunk @ shares)[:, None]
    centred[:, shares == 0] = 0  # whatever they hold, it must have no effect
    centred *= np.sqrt(weights)[:, None]
    return Tally(sums=(centred.T @ centred,))
