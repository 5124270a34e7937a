"""From a large sparse matrix to factors, with work and memory that follow its stored entries."""

from collections.abc import Sequence
from functools import partial
from math import ceil

import numpy as np

from biarch.parallel.matrices import SparseMatrix
from biarch.parallel.threads import run_all
from biarch.solver import kernels, starts, tuning
from biarch.solver.data import Data, Size, Solution
from biarch.solver.problem import (
    EXACT,
    GAIN,
    ITERATIONS,
    LOSS,
    RSS,
    RUNNING,
    SETTLED,
    STATUS,
    Fits,
    WorkingSet,
)
from biarch.solver.sampling import draw_luck
from biarch.solver.search import Budget
from biarch.solver.shrink import orthonormal, rank_for, sampled
from biarch.solver.solve import Minimum, Solver
from biarch.solver.sparse_descent import Factors, Space, SparseSide

ROUGH_SEARCH = Budget(starts=3, patience=0, finalists=1, tol=1e-3)  # of a sketch

Sides = tuple[SparseSide, SparseSide]  # the rows, and the columns


def is_solved_sparsely(data: Data, size: Size) -> bool:
    """Archetypoids are found by exchanges, which only the dense solver makes."""
    return isinstance(data.values, SparseMatrix) and not size.has_archetypoids


def solver_for(
    data: Data, largest: Size, rng: np.random.Generator, effort: float = 1
) -> "AnySolver":
    if is_solved_sparsely(data, largest):
        return SparseSolver(data, largest, rng, effort)
    return Solver(data, largest, rng, effort)


class SparseSolver:
    """It does what `Solver` does for streamed data, and so breaks no ties and names no rivals."""

    streamed = True

    def __init__(self, data: Data, largest: Size, rng: np.random.Generator, effort: float) -> None:
        self.data = data
        self.effort = effort
        self.faithfulness = largest.faithfulness
        self.sides = self._sides(data.row_weights > 0, data.column_weights > 0)
        self.squares = float(data.row_weights @ (data.values.by_row.power(2) @ data.column_weights))
        self.sketches = _sketches(self.sides[0], rank_for(max(largest.k, largest.c)), rng)

    def _sides(self, allowed_rows: np.ndarray, allowed_columns: np.ndarray) -> Sides:
        data = self.data
        rows = SparseSide(
            items=data.values.by_row,
            transposed=data.values.T.by_row,
            weights=data.row_weights,
            metric=data.column_weights,
            allowed=np.flatnonzero(allowed_rows),
            n_held=len(data.anchor_rows),
        )
        columns = SparseSide(
            items=rows.transposed,
            transposed=rows.items,
            weights=rows.metric,
            metric=rows.weights,
            allowed=np.flatnonzero(allowed_columns),
            n_held=len(data.anchor_columns),
        )
        return rows, columns

    def minimise(
        self,
        size: Size,
        rng: np.random.Generator,
        budget: Budget | None = None,
        known: Sequence[Fits] = (),
    ) -> Minimum:
        """The best of a few starts from the sketches. With a `budget` there is only one.

        That is a `known` seed, if one has this size, and it is followed for only a few steps.
        """
        seeds = [seed for seed in known if (seed.k, seed.c) == (size.k, size.c)]
        if not seeds:
            n_starts = 1 if budget else ceil(tuning.SPARSE_STARTS * self.effort)
            seeds = run_all(partial(self._opened, size), rng.spawn(n_starts))
        best = min(seeds, key=lambda seed: seed.loss[0])
        most_steps = min(budget.passes, tuning.SPARSE_ROUGH_STEPS) if budget else tuning.MOST_PASSES
        fit = self._descended(self.sides, best, most_steps)
        # Other sizes do not start from this one, and all their factors would take much room.
        no_seed = Fits(*(part[:, :0].copy() for part in fit))
        return Minimum(WorkingSet(np.arange(self.data.shape[0]), fit), seed=no_seed)

    def seed(self, beta: np.ndarray, theta: np.ndarray) -> Fits:
        """With gamma as if the columns were fitted by themselves."""
        beta = beta[starts.anchors_first(beta, self.data.anchor_rows)]
        theta = theta[starts.anchors_first(theta, self.data.anchor_columns)]
        columns = Factors(theta, np.zeros(theta.shape))
        if len(theta):
            no_rows = Factors(beta[:0], beta[:0])
            columns, _, _ = self._space(self.sides[1], no_rows).placed(columns, kernels.TIES_LEFT)
        record = np.zeros(STATUS + 1)
        record[LOSS] = np.inf
        return _fits(Factors(beta, np.zeros(beta.shape)), columns, record)

    def untied(self, size: Size, found: WorkingSet, budget: Budget | None = None) -> WorkingSet:
        return found

    def resume(
        self,
        size: Size,
        beta: np.ndarray,
        theta: np.ndarray,
        allowed: tuple[np.ndarray, np.ndarray],
        nearby: bool = False,
        earlier: Solution | None = None,
    ) -> WorkingSet:
        """The minimum that these archetypes descend to."""
        fit = self._descended(self._sides(*allowed), self.seed(beta, theta), tuning.MOST_PASSES)
        return WorkingSet(np.arange(self.data.shape[0]), fit)

    def release(self) -> None:
        """It holds no copy of the data."""

    def solution(self, found: WorkingSet) -> Solution:
        """The rows are placed last, so that `transform` agrees."""
        rows, columns = _factors(found.fits)
        by_row, by_column = self.sides
        if found.fits.c:
            columns, _, _ = self._space(by_column, rows).placed(columns, kernels.TIES_BROKEN)
        rows, _, _ = self._space(by_row, columns).placed(rows, kernels.TIES_BROKEN)
        core = self.data.mixed(rows.built)
        if found.fits.c:
            core = core @ columns.built.T
        record = found.fits.record[0]
        n_iter = int(record[ITERATIONS])
        converged = bool(record[STATUS] == SETTLED)
        return Solution(
            rows.mixed, rows.built, columns.built, columns.mixed, core, n_iter, converged
        )

    def _space(self, side: SparseSide, other: Factors) -> Space:
        two_sided = len(other.built) > 0
        return Space(side, other, drawn_weight=self.faithfulness if two_sided else 1)

    def _opened(self, size: Size, rng: np.random.Generator) -> Fits:
        """The first steps from the plain archetypes of each side's sketch."""
        anchors = self.data.anchor_rows, self.data.anchor_columns
        each = zip(self.sketches, self.sides, anchors, (size.k, size.c), strict=True)
        beta, theta = (_plain_archetypes(*of_side, rng) for of_side in each)
        return self._descended(self.sides, self.seed(beta, theta), tuning.SPARSE_OPENING)

    def _descended(self, sides: Sides, fit: Fits, most_steps: int) -> Fits:
        rows, columns = _factors(fit)
        record = fit.record[0].copy()
        tol = tuning.SPARSE_TOL / self.effort**2
        for _ in range(most_steps):
            if record[STATUS] != RUNNING:
                break
            rows, of_rows = self._space(sides[0], columns).improved(rows)
            rss = loss = self.squares + of_rows.drawn
            if fit.c:
                columns, of_columns = self._space(sides[1], rows).improved(columns)
                rss = self.squares + of_columns.through_z
                loss = rss + of_rows.drawn + of_columns.drawn + 2 * self.faithfulness * self.squares
            gain = record[LOSS] - loss
            if max(gain, record[GAIN]) <= tol * max(loss, EXACT * self.squares):  # twice in a row
                record[STATUS] = SETTLED
            record[[LOSS, RSS, GAIN]] = loss, rss, gain
            record[ITERATIONS] += 1
        return _fits(rows, columns, record)


AnySolver = Solver | SparseSolver


def _fits(rows: Factors, columns: Factors, record: np.ndarray) -> Fits:
    """A batch of one. This descent has no use for profiles, and does not extrapolate."""
    unused = np.zeros((1, 0, 0))
    return Fits(
        beta=rows.built[None],
        theta=columns.built[None],
        profiles=unused,
        alpha=rows.mixed[None],
        gamma=columns.mixed[None],
        next_beta=unused,
        next_theta=unused,
        next_profiles=unused,
        record=record[None],
    )


def _factors(fit: Fits) -> tuple[Factors, Factors]:
    return Factors(fit.beta[0], fit.alpha[0]), Factors(fit.theta[0], fit.gamma[0])


def _sketches(
    rows: SparseSide, rank: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The rows and the columns in about their leading coordinates, by a randomised SVD."""
    row_roots = np.sqrt(rows.weights)[:, None]
    column_roots = np.sqrt(rows.metric)[:, None]
    right = rng.standard_normal((len(column_roots), rank))
    for _ in range(tuning.POWER_ITERATIONS):
        left = orthonormal(row_roots * (rows.items @ (column_roots * right)))
        of_columns = rows.transposed @ (row_roots * left)
        right = orthonormal(column_roots * of_columns)
    return rows.items @ (column_roots * right), of_columns


def _plain_archetypes(
    points: np.ndarray,
    side: SparseSide,
    anchors: tuple[int, ...],
    count: int,
    rng: np.random.Generator,
) -> np.ndarray:
    if not count:
        return np.zeros((0, len(points)))
    data = Data(points, side.weights, np.ones(points.shape[1]), anchor_rows=anchors)
    squares = starts.squared_lengths(points - data.centre(per_column=True))
    importance = side.weights * (squares + squares.mean() + kernels.TINY)
    n_sampled = max(tuning.SEARCH_ROWS, tuning.ROWS_EACH * count)
    sample, items = sampled(data, importance, n_sampled, draw_luck(len(points), rng))
    solver = Solver(sample, Size(count, 0), rng)
    built = np.zeros((count, len(points)))
    built[:, items] = solver.solution(solver.minimise(Size(count, 0), rng, ROUGH_SEARCH).found).beta
    return built
