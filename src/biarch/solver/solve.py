"""From data to factors: search on a small stand-in, refine on a larger one, and finish on all of the data."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from biarch.solver import archetypoids, kernels, passes, sampling, search, shrink, starts, streaming, tuning
from biarch.solver.data import Data, Shape, Solution, by_block
from biarch.solver.problem import ITERATIONS, SETTLED, STATUS, Fits, Problem, WorkingSet
from biarch.solver.search import Budget

NO_SEARCH, NEARBY = Budget(starts=0, patience=0), Budget(starts=0, patience=8)


class Minimum(NamedTuple):
    """A finished descent, in the solver's own orientation."""

    found: WorkingSet
    seed: Fits  # where the search ended, for neighbouring sizes to start from


class Solver:
    """Data made ready for fits up to the size `largest`. `effort` scales the search, its samples and its patience."""

    def __init__(self, data: Data, largest: Shape, rng: np.random.Generator, effort: float = 1) -> None:
        n, m = data.shape[0], len(data.time_weights)
        self.effort, self.two_sided = effort, largest.c > 0
        self.flipped = self.two_sided and m > max(n, 2 * tuning.SEARCH_ROWS)
        self.back: shrink.Back = lambda solution: solution
        if self.flipped:
            data, self.back = shrink.transposed(data)
        elif not self.two_sided and n <= min(m / 2, tuning.MOST_ROTATED_ROWS):
            data, self.back = shrink.rotated(data)
        self.data, largest = data, self._oriented(largest)
        self.rank = 2 * max(largest.k, largest.c) + 6

        # The rows that are searched lie among those that are refined on.
        n, few = data.shape[0], max(round(tuning.SEARCH_ROWS * effort), 40 * largest.k)
        if n <= (3 if self.two_sided else 2) * few:
            self.search_rows = self.refine_rows = np.arange(n)
            whole = data.subset(self.refine_rows)
            self.centre = whole.centre(per_column=not self.two_sided)
            self.searched = self.refined = Problem.of(whole, self.centre)
            self.total = self.refined.total
        else:
            self._sample(*self._survey(largest, rng), few, 1 - rng.random(n))
        self.streamed = len(self.refine_rows) < data.usable[0]
        self.geometry, self.unsketch = shrink.sketched(self.searched, self.rank, self.two_sided, rng)

    def minimise(
        self,
        shape: Shape,
        rng: np.random.Generator,
        budget: Budget | None = None,
        known: Sequence[Fits] = (),
    ) -> Minimum:
        """The best minimum found. The `known` seeds, of this size or smaller, are further places to start."""
        shape, geometry = self._oriented(shape), self.geometry
        has_spare = len(self.search_rows) > len(self.searched.targets.row_weights)
        budget = budget or Budget.of(geometry.problem, shape.k, shape.c).times(tuning.SPARE_EFFORT if has_spare else 1)
        budget = budget.times(self.effort)
        exact = geometry.problem is self.refined
        keep = 1 if exact else budget.finalists
        resized = [starts.grown(geometry, seed, shape.k, shape.c, rng) for seed in known]
        fits = search.search(geometry, shape.k, shape.c, budget, rng, resized, keep)
        seed, free = fits.take([0]), (not shape.real_rows, not shape.real_columns)
        if not all(free):  # single items carry their own noise, which a sketch leaves out, so this search uses none
            held = geometry._replace(problem=self.searched.allowing(*free))
            fits = archetypoids.pin(held, self.unsketch(fits), budget, rng, keep)
            seed = fits.take([0])
        problem = self.refined.allowing(*free)
        if not exact:
            affordable = max(2, int(tuning.SEARCH_WORK / problem.step_work(*fits.size)))
            fits = fits.take(np.flatnonzero(fits.rss <= 1.05 * fits.rss[0] + 1e-14 * self.total)[:affordable])
            fits = WorkingSet(self.search_rows, self.unsketch(fits)).over(self.refine_rows).fits
            # Even the larger sample can rank minima wrongly, so several are judged on all of the data.
            judged = min(tuning.JUDGED, budget.passes) if self.streamed else 1
            fits = search.finalists(problem, search.race(problem, fits, judged, tol=budget.rough), judged)
        allowed = np.full(self.data.shape[0], free[0]), problem.allowed_columns
        return Minimum(self._finish(problem, WorkingSet(self.refine_rows, fits), allowed, budget), seed)

    def resume(
        self,
        shape: Shape,
        beta: np.ndarray,
        theta: np.ndarray,
        allowed: tuple[np.ndarray, np.ndarray],
        nearby: bool = False,
    ) -> WorkingSet:
        """The minimum that these archetypes descend to, built from the allowed rows and columns.

        With `nearby`, a few changes to it are tried as well, unless the data are streamed.
        """
        rows, columns = allowed[0] & (not shape.real_rows), allowed[1] & (not shape.real_columns)
        if self.flipped:
            beta, theta, rows, columns = theta, beta, columns, rows
        columns = columns if self.two_sided else self.refined.allowed_columns
        fit = Fits.begin(beta[None], theta[None], (self.data.mixed(beta) - self.centre)[None])
        start, problem = WorkingSet(np.arange(len(rows)), fit), self.refined.allowing(rows[self.refine_rows], columns)
        if not self.streamed:
            start = start.over(self.refine_rows)
            if nearby and not (shape.real_rows or shape.real_columns):
                start = start._replace(fits=self._search_near(problem, start.fits))
            return self._finish(problem, start, (rows, columns), NO_SEARCH)
        # Most of the way is made on the sample, joined by the archetypes' own rows.
        known = np.union1d(self.refine_rows, start.trimmed().rows)
        counts = np.ones(len(known))
        counts[np.searchsorted(known, self.refine_rows)] = (
            self.refined.targets.row_weights / self.data.row_weights[self.refine_rows]
        )
        problem = Problem.of(self.data.subset(known, counts), self.centre).allowing(rows[known], columns)
        start = start.over(known)
        search.run(problem, start.fits, tuning.ROUGH * 10, tuning.MOST_SEARCH_STEPS)
        return self._finish(problem, start, (rows, columns), NO_SEARCH)

    def seed(self, beta: np.ndarray, theta: np.ndarray) -> Fits:
        """A place for `minimise` to start from, for data that are small enough to be searched whole."""
        return Fits.begin(beta[None], theta[None], (beta @ self.geometry.problem.rows)[None])

    def release(self) -> None:
        """Drop the copies of the data, to make room for the factors of all rows. Only `solution` works after this."""
        del self.refined, self.searched, self.geometry, self.unsketch

    def solution(self, found: WorkingSet) -> Solution:
        """The factors of all the data, with ties in alpha and gamma broken."""
        (rows, fit), data = found.trimmed(), self.data
        beta = np.zeros((fit.size[0], data.shape[0]))
        beta[:, rows] = fit.beta[0]
        core, theta, gamma = data.mixed(beta), fit.theta[0], np.zeros_like(fit.gamma[0])
        if self.two_sided:
            core, blocks = by_block(core, theta.T), data.blocks
            alpha, alpha_gram, sums = passes.summarise(data, self.centre, fit.profiles[0])
            terms = (core - self.centre[0]).reshape(-1, len(theta)), np.kron(alpha_gram, np.eye(blocks))
            kernels.place(
                *kernels.column_terms(*terms, sums.reshape(len(core) * blocks, -1)), gamma, kernels.TIES_BROKEN
            )
        if not self.flipped:  # the curves are placed last, whichever side they are, so that `transform` agrees
            alpha = passes.place(data, by_block(core, gamma) if self.two_sided else core)
        ending = int(fit.record[0, ITERATIONS]), bool(fit.record[0, STATUS] == SETTLED)
        return self.back(Solution(alpha, beta, theta, gamma, core, *ending))

    def _search_near(self, problem: Problem, fit: Fits) -> Fits:
        rng = np.random.default_rng(0)
        geometry, unsketch = shrink.sketched(problem, self.rank, self.two_sided, rng)
        known = [starts.grown(geometry, fit, *fit.size, rng)]
        return unsketch(search.search(geometry, *fit.size, NEARBY, rng, known, keep=1))

    def _oriented(self, shape: Shape) -> Shape:
        return Shape(shape.c, shape.k, shape.real_columns, shape.real_rows) if self.flipped else shape

    def _survey(self, largest: Shape, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Fit a plain sample roughly, and ask how much each row matters to such a fit, and which are its extremes."""
        weights, size = self.data.row_weights, max(tuning.PILOT_ROWS, 2 * largest.k)
        pilot, _ = shrink.sampled(self.data, weights, size, 1 - rng.random(len(weights)))
        self.centre = pilot.centre(per_column=not self.two_sided)
        problem = Problem.of(pilot, self.centre)
        geometry, _ = shrink.sketched(problem, self.rank, self.two_sided, rng)
        fits = search.run(geometry.problem, starts.fresh(geometry, largest.k, largest.c, 2, rng), tuning.ROUGH, 12)
        axes = sampling.whitening_axes(geometry.rows.points, problem.rows, max(largest.k, largest.c) + 1)
        profiles = fits.beta[fits.rss.argmin()] @ problem.rows
        alpha, squares, misfit, leverage = passes.survey(self.data, self.centre, profiles, axes)
        self.total = float(weights @ squares)
        spare = round(tuning.SPARE_ROWS * self.effort) * self.two_sided
        extremes = sampling.extreme_rows(weights, alpha, leverage, spare)
        return sampling.importance_of(weights, alpha, misfit, leverage), extremes

    def _sample(self, importance: np.ndarray, extremes: np.ndarray, few: int, luck: np.ndarray) -> None:
        """Choose the rows that are searched, and those that are refined on.

        A time archetype pays off through the few rows that are extreme at its times, which a small sample of a large
        panel lacks. So the `extremes` are spare rows in the search, and are sure to be in the larger sample.
        """
        data, (n, m), cells = self.data, self.data.shape, int(tuning.WHOLE_CELLS * self.effort)
        many = n if n * m <= cells else max(2 * few, min(n // 8, cells // m))
        if self.two_sided:  # time archetypes would follow the noise of a small sample
            few = max(few, min(round(tuning.TWO_SIDED_SEARCH_ROWS * self.effort), many if many == n else many // 2))
        if many == n or not len(extremes):
            smaller, self.search_rows = shrink.sampled(data, importance, few, luck)
            larger, self.refine_rows = shrink.sampled(data, importance, many, luck)
            self.searched, self.refined = Problem.of(smaller, self.centre), Problem.of(larger, self.centre)
            return
        rows, counts = sampling.priority_sample(importance, few, luck)
        known, known_counts = sampling.priority_sample(importance, max(few, many - len(extremes)), luck)
        self.search_rows = self.refine_rows = np.concatenate([rows, np.setdiff1d(np.union1d(known, extremes), rows)])
        drawn = known_counts[np.searchsorted(known, self.refine_rows).clip(max=len(known) - 1)]
        stands_for = np.where(np.isin(self.refine_rows, extremes), 1, drawn)
        self.refined = Problem.of(data.subset(self.refine_rows, stands_for), self.centre)
        smaller_problem = Problem.of(data.subset(rows, counts), self.centre)
        self.searched = self.refined._replace(targets=smaller_problem.targets, total=smaller_problem.total)

    def _finish(
        self, problem: Problem, start: WorkingSet, allowed: tuple[np.ndarray, np.ndarray], budget: Budget
    ) -> WorkingSet:
        if not self.streamed:
            return WorkingSet(start.rows, search.run(problem, start.fits, budget.tol, tuning.MOST_STEPS))
        directions = streaming.directions_of(problem, start.fits)
        tol = max(budget.tol, tuning.STREAMED / self.effort**2)
        start = WorkingSet(start.rows, Fits.begin(*start.fits[:3]))
        return streaming.descend(self.data, self.centre, self.total, start, directions, allowed, tol, budget.passes)
