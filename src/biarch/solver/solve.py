"""From data to factors: search on a small stand-in, refine on a larger one, and finish on all of the data."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from biarch.solver import archetypoids, compress, kernels, passes, search, starts
from biarch.solver.data import Data
from biarch.solver.polish import Pooled, polish, pull_on
from biarch.solver.problem import problem_of
from biarch.solver.search import Effort
from biarch.solver.state import ITERATIONS, STATUS, Fits, Problem, Status

SEARCH_ROWS = 400
PILOT_ROWS = 256
WHOLE_CELLS = 1 << 20  # up to here the data are copied, and descended on to the tight tolerance
MOST_ROTATED_ROWS = 1000
FINALISTS = 8
MOST_TRIALS, SEARCH_WORK = 48, 2e8
TIGHT, LOOSE = 1e-10, 2.5e-4
MOST_STEPS, MOST_PASSES = 10_000, 200


class Shape(NamedTuple):
    """What is asked for. `c` is 0 in plain archetype analysis."""

    k: int
    c: int
    real_rows: bool = False
    real_columns: bool = False

    def transposed(self) -> "Shape":
        return Shape(self.c, self.k, self.real_columns, self.real_rows)


class Solution(NamedTuple):
    """Weights as (archetypes x items), like the kernels'. `theta` and `gamma` have no rows if c is 0."""

    alpha: np.ndarray
    beta: np.ndarray
    theta: np.ndarray
    gamma: np.ndarray
    core: np.ndarray
    rss: float
    tss: float
    row_error: np.ndarray  # mean squares over observed cells
    column_error: np.ndarray
    n_iter: int
    converged: bool


class Minimum(NamedTuple):
    """A finished descent, in the solver's own orientation."""

    pooled: Pooled
    seed: Fits  # where the search ended, for neighbouring sizes to start from

    @property
    def rss(self) -> float:
        return max(float(self.pooled.fit.rss[0]), 0.0)


def default_effort(shape: Shape, problem: Problem) -> Effort:
    """Local minima multiply with the archetypes, and with the items that could be one."""
    choices = max(1, np.log2(min(problem.rows.shape)) / 5) ** 2
    trials = 0.75 * choices * (shape.k + shape.c - 2) ** 2 if shape.c else 4 * shape.k
    trials = min(trials, MOST_TRIALS, SEARCH_WORK / search.step_work(problem, shape.k, shape.c))
    return Effort(
        starts=2 * round(min(max(trials / 2, 4), 12)),
        patience=2 * round(trials / 2),
        horizon=search.LONG if trials > 15 else search.SHORT,
    )


class Solver:
    """Data made ready for fits up to the size `largest`."""

    def __init__(self, data: Data, largest: Shape, rng: np.random.Generator) -> None:
        n, m = data.shape
        self.given, self.two_sided = data, largest.c > 0
        # Both make the rows the long side, which is the one that can be sampled and streamed.
        self.flipped = self.two_sided and m > max(n, 2 * SEARCH_ROWS)
        self.rotated = not self.two_sided and n <= min(m / 2, MOST_ROTATED_ROWS)
        self.rotated &= not data.has_gaps or n * m > WHOLE_CELLS
        if self.flipped:
            data, largest = data.transposed(), largest.transposed()
        self.data = compress.rotated(data) if self.rotated else data
        self.rank = 2 * max(largest.k, largest.c) + 6

        few = max(SEARCH_ROWS, 40 * largest.k)
        if self.data.shape[0] > 2 * few:
            self._sample(few, self._survey(largest, rng), rng)
        else:
            self.search_rows = self.refine_rows = np.arange(self.data.shape[0])
            whole = self.data.subset(self.refine_rows, self.data.row_weights)
            self.centre = whole.centre(per_column=not self.two_sided)
            self.searched = self.refined = problem_of(whole, self.centre)
            self.total = self.refined.total
        self.whole = len(self.refine_rows) == self.data.shape[0]
        self.land = compress.landscape(self.searched, self.rank, self.two_sided, rng)
        self.exact_search = self.land.problem is self.refined

    def _sample(self, few: int, importance: np.ndarray, rng: np.random.Generator) -> None:
        """Draw `few` rows to search on, within a larger sample (or all of the rows) to refine on."""
        (n, m), weights, luck = self.data.shape, self.data.row_weights, 1 - rng.random(len(importance))
        rows, counts = np.arange(n), np.ones(n)
        if n * m > WHOLE_CELLS:
            rows, counts = compress.priority_sample(importance, max(2 * few, min(n // 8, WHOLE_CELLS // m)), luck)
        sample = self.data.subset(rows, weights[rows] * counts)
        self.refine_rows, self.refined = rows, problem_of(sample, self.centre)
        self.search_rows, counts = compress.priority_sample(importance, few, luck)
        inner = sample.subset(np.searchsorted(rows, self.search_rows), weights[self.search_rows] * counts)
        self.searched = problem_of(inner, self.centre)

    def _survey(self, largest: Shape, rng: np.random.Generator) -> np.ndarray:
        """Fit a plain sample roughly, and ask of every row how much it matters to such a fit."""
        data, weights = self.data, self.data.row_weights
        size = max(PILOT_ROWS, 2 * largest.k)
        rows, counts = compress.priority_sample(weights, size, 1 - rng.random(len(weights)))
        pilot = data.subset(rows, weights[rows] * counts)
        self.centre = pilot.centre(per_column=not self.two_sided)
        problem = problem_of(pilot, self.centre)
        land, centred = compress.landscape(problem, self.rank, self.two_sided, rng), problem.rows
        fits = search.run(land.problem, starts.fresh(land, largest.k, largest.c, 2, rng), search.ROUGH, 12)
        found = passes.measure(data, fits.beta[fits.rss.argmin()] @ centred + self.centre)
        self.total = found.squares_about(self.centre, data.column_weights)
        axes = compress.whitening_axes(land.rows, centred, max(largest.k, largest.c) + 1)
        leverage = passes.squared_lengths(data, self.centre, axes)
        return compress.importance_of(weights, found.alpha, found.row_rss, leverage)

    def minimise(
        self,
        shape: Shape,
        rng: np.random.Generator,
        effort: Effort | None = None,
        known: Sequence[Fits] = (),
        tol: float = TIGHT,
    ) -> Minimum:
        """The best minimum found. The `known` seeds, of this size or smaller, are further places to start."""
        shape = shape.transposed() if self.flipped else shape
        effort = effort or default_effort(shape, self.land.problem)
        keep = 1 if self.exact_search else FINALISTS
        resized = [starts.grown(self.land, seed, shape.k, shape.c, rng) for seed in known]
        seeds = search.search(self.land, shape.k, shape.c, effort, rng, resized, keep)
        moving: dict[str, Any] = {"move_rows": not shape.real_rows, "move_columns": not shape.real_columns}
        if shape.real_rows or shape.real_columns:
            # Single items carry their own noise, which a sketch leaves out, so this search uses none.
            land = self.land._replace(problem=self.searched._replace(**moving))
            seeds = archetypoids.pin(land, _restarted(self.searched, seeds.beta, seeds.theta), effort, rng, keep)
        problem = self.refined._replace(**moving)
        pooled = self._finish(problem, seeds, tol)
        if self.rotated and self.given.has_gaps and not self.given.few_gaps:
            pooled = self._on_observed_cells(problem, pooled.trimmed())
        return Minimum(pooled, seeds.take([0]))

    def seed(self, beta: np.ndarray, theta: np.ndarray) -> Fits:
        """A place to start from, for data that are small enough to be searched whole."""
        return _restarted(self.land.problem, beta[None], theta[None])

    def _finish(self, problem: Problem, seeds: Fits, tol: float) -> Pooled:
        affordable = max(2, int(SEARCH_WORK / search.step_work(problem, seeds.beta.shape[1], seeds.theta.shape[1])))
        fits = seeds.take(np.flatnonzero(seeds.rss <= 1.05 * seeds.rss[0] + 1e-12 * self.total)[:affordable])
        if not self.exact_search:
            beta = Pooled(self.search_rows, fits).over(self.refine_rows).fit.beta
            fits = _restarted(problem, beta, fits.theta, fits.profiles if self.two_sided else None)
            fits = search.race(problem, fits)
        if self.whole:
            return Pooled(self.refine_rows, search.run(problem, fits, tol, MOST_STEPS))
        start, like = Pooled(self.refine_rows, Fits.begin(*fits[:3])), problem._replace(total=self.total)
        return polish(self.data, self.centre, like, start, pull_on(problem, fits), max(tol, LOOSE), MOST_PASSES)

    def _on_observed_cells(self, like: Problem, pooled: Pooled) -> Pooled:
        """A rotation knows nothing of gaps, so its minimum is only a start."""
        curves = pooled.fit.beta[0] @ self.given.complete_rows(pooled.rows)
        centre = curves.mean(axis=0)
        like = like._replace(total=passes.measure(self.given, curves).squares_about(centre, self.given.column_weights))
        fit = Fits.begin(pooled.fit.beta, np.zeros((1, 0, len(centre))), (curves - centre)[None])
        return polish(self.given, centre, like, Pooled(pooled.rows, fit), None, LOOSE, MOST_PASSES)

    def solution(self, minimum: Minimum) -> Solution:
        """Break ties in alpha and gamma, and measure the residuals directly, on the data as given."""
        rows, fit = minimum.pooled.trimmed()
        data = self.data if self.two_sided else self.given
        beta = np.zeros((fit.beta.shape[1], data.shape[0]))
        beta[:, rows] = fit.beta[0]
        curves = fit.beta[0] @ data.complete_rows(rows)
        theta = gamma = np.zeros((0, data.shape[1]))
        if self.two_sided:
            theta, gamma = fit.theta[0], np.zeros_like(fit.gamma[0])
            core = curves @ theta.T
            summary, _ = passes.summarise(data, self.centre, fit.profiles[0], kernels.TIES_BROKEN)
            kernels.place(*kernels.column_terms(core - self.centre[0], *summary), gamma, kernels.TIES_BROKEN)
            # The curves are placed last, whichever side they are, so that `transform` gives the same alpha.
            found = passes.measure(data, fit.profiles[0] + self.centre if self.flipped else core @ gamma, core @ gamma)
        else:
            core, found = curves, passes.measure(data, curves)
        rss, tss = found.totals(data, about_grand_mean=self.two_sided)
        with np.errstate(invalid="ignore", divide="ignore"):
            errors = found.row_rss / found.row_mass, found.column_rss / found.column_mass
        ending = int(fit.record[0, ITERATIONS]), bool(fit.record[0, STATUS] == Status.SETTLED)
        if self.flipped:
            return Solution(gamma, theta, beta, found.alpha, core.T, rss, tss, errors[1], errors[0], *ending)
        return Solution(found.alpha, beta, theta, gamma, core, rss, tss, *errors, *ending)


def solve(data: Data, shape: Shape, rng: np.random.Generator) -> Solution:
    """One fit, with the default search."""
    solver = Solver(data, shape, rng)
    minimum = solver.minimise(shape, rng)
    del solver.refined, solver.searched, solver.land  # the copies make room for the factors of all the rows
    return solver.solution(minimum)


def _restarted(problem: Problem, beta: np.ndarray, theta: np.ndarray, profiles: np.ndarray | None = None) -> Fits:
    theta = theta if theta.size else np.zeros((len(beta), 0, problem.rows.shape[1]))
    return Fits.begin(beta, theta, beta @ problem.rows if profiles is None else profiles)
