"""From data to factors: search on a small stand-in, refine on a larger one, and finish on all of the data."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from biarch.solver import (
    archetypoids,
    kernels,
    passes,
    relay,
    search,
    shrink,
    starts,
    streaming,
    tuning,
)
from biarch.solver.data import Data, Size, Solution, by_block
from biarch.solver.problem import ITERATIONS, SETTLED, STATUS, Fits, Problem, WorkingSet
from biarch.solver.search import Budget
from biarch.solver.stand_ins import stand_ins_for

NO_SEARCH, NEARBY = (
    Budget(starts=0, patience=0, finalists=1),
    Budget(starts=0, patience=8, finalists=1),
)


class Minimum(NamedTuple):
    """A finished descent, in the solver's own orientation."""

    found: WorkingSet
    seed: Fits  # where the search ended, for neighbouring sizes to start from


class Solver:
    """Data made ready for fits up to the size `largest`. `effort` scales the search, its samples and its patience."""

    def __init__(
        self, data: Data, largest: Size, rng: np.random.Generator, effort: float = 1
    ) -> None:
        n, m = data.shape[0], len(data.time_weights)
        self.effort, self.two_sided = effort, largest.c > 0
        self.flipped = self.two_sided and m > max(n, 2 * tuning.SEARCH_ROWS)
        self.back: shrink.Back = lambda solution: solution
        if self.flipped:
            data, self.back = shrink.transposed(data)
        elif not self.two_sided and n <= min(m / 2, tuning.MOST_ROTATED_ROWS):
            data, self.back = shrink.rotated(data)
        self.data, self.stand_ins = data, stand_ins_for(data, self._oriented(largest), effort, rng)
        self.centre = self.stand_ins.centre
        self.streamed = (
            bool(self.stand_ins.outline) or len(self.stand_ins.refine_rows) < data.usable[0]
        )

    def minimise(
        self,
        shape: Size,
        rng: np.random.Generator,
        budget: Budget | None = None,
        known: Sequence[Fits] = (),
    ) -> Minimum:
        """The best minimum found. The `known` seeds, of this size or smaller, are further places to start."""
        shape, small = self._oriented(shape), self.stand_ins
        free, exact = (
            (not shape.real_rows, not shape.real_columns),
            small.geometry.problem is small.refined,
        )
        budget = (budget or Budget.of(small.geometry.problem, shape.k, shape.c)).times(self.effort)
        budget = budget._replace(finalists=1) if exact else budget
        problem = small.refined.allowing(*free)
        outline = small.outline if budget.legs and all(free) else None
        fits = self._search(shape, relay.opening(budget) if outline else budget, known, rng)
        found = WorkingSet(small.search_rows, fits)
        if outline:
            problem, found = relay.improve(outline, problem, found, budget, rng)
        elif not exact:
            promising = small.unsketch(search.worth_refining(problem, fits))
            found = WorkingSet(small.search_rows, promising).over(small.refine_rows)
        if not exact:
            raced = search.race(
                problem, problem.restart(found.fits), NO_SEARCH._replace(tol=budget.rough)
            )
            found = found._replace(fits=search.finalists(problem, raced, 1))
        allowed = np.full(self.data.shape[0], free[0]), problem.allowed_columns
        return Minimum(self._finish(problem, found, allowed, budget), fits.take([0]))

    def resume(
        self,
        shape: Size,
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
        refined, refine_rows = self.stand_ins.refined, self.stand_ins.refine_rows
        columns = columns if self.two_sided else refined.allowed_columns
        fit = refined.begin(beta[None], theta[None], (self.data.mixed(beta) - self.centre)[None])
        start = WorkingSet(np.arange(len(rows)), fit)
        if (
            self.streamed
        ):  # most of the way is made on the sample, joined by the archetypes' own rows
            start = start.over(np.union1d(refine_rows, start.trimmed().rows))
            problem = Problem.of(self.data.subset(start.rows), self.centre).allowing(
                rows[start.rows], columns
            )
            problem = problem._replace(targets=refined.targets, total=refined.total)
            search.run(problem, start.fits, tuning.ROUGH * 10, tuning.MOST_SEARCH_STEPS)
        else:
            start, problem = start.over(refine_rows), refined.allowing(rows[refine_rows], columns)
            if nearby and not (shape.real_rows or shape.real_columns):
                start = start._replace(fits=self._search_near(problem, start.fits))
        return self._finish(problem, start, (rows, columns), NO_SEARCH)

    def seed(self, beta: np.ndarray, theta: np.ndarray) -> Fits:
        """A place for `minimise` to start from, for data that are small enough to be searched whole."""
        problem = self.stand_ins.geometry.problem
        return problem.begin(beta[None], theta[None], (beta @ problem.rows)[None])

    def release(self) -> None:
        """Drop the copies of the data, to make room for the factors of all rows. Only `solution` works after this."""
        del self.stand_ins

    def solution(self, found: WorkingSet) -> Solution:
        """The factors of all the data, with ties in alpha and gamma broken."""
        (rows, fit), data = found.trimmed(), self.data
        beta = np.zeros((fit.size[0], data.shape[0]))
        beta[:, rows] = fit.beta[0]
        core, theta, gamma = data.mixed(beta), fit.theta[0], np.zeros_like(fit.gamma[0])
        if self.two_sided:
            core, blocks = by_block(core, theta.T), data.blocks
            alpha, alpha_gram, sums = passes.summarise(data, self.centre, fit.profiles[0])
            terms = (
                (core - self.centre[0]).reshape(-1, len(theta)),
                np.kron(alpha_gram, np.eye(blocks)),
            )
            kernels.place(
                *kernels.column_terms(*terms, sums.reshape(len(core) * blocks, -1)),
                gamma,
                kernels.TIES_BROKEN,
            )
        if (
            not self.flipped
        ):  # the curves are placed last, whichever side they are, so that `transform` agrees
            alpha = passes.place(data, by_block(core, gamma) if self.two_sided else core)
        ending = int(fit.record[0, ITERATIONS]), bool(fit.record[0, STATUS] == SETTLED)
        return self.back(Solution(alpha, beta, theta, gamma, core, *ending))

    def _search(
        self, shape: Size, budget: Budget, known: Sequence[Fits], rng: np.random.Generator
    ) -> Fits:
        geometry, searched = self.stand_ins.geometry, self.stand_ins.searched
        resized = [starts.grown(geometry, seed, shape.k, shape.c, rng) for seed in known]
        fits = search.search(geometry, shape.k, shape.c, budget, rng, resized)
        if not (shape.real_rows or shape.real_columns):
            return fits
        # Single items carry their own noise, which a sketch leaves out, so they are tried on the sample itself.
        held = geometry._replace(
            problem=searched.allowing(not shape.real_rows, not shape.real_columns)
        )
        return archetypoids.pin(held, self.stand_ins.unsketch(fits), budget, rng)

    def _search_near(self, problem: Problem, fit: Fits) -> Fits:
        rng = np.random.default_rng(0)
        geometry, unsketch = shrink.sketched(problem, max(fit.size), self.two_sided, rng)
        known = [starts.grown(geometry, fit, *fit.size, rng)]
        return unsketch(search.search(geometry, *fit.size, NEARBY, rng, known))

    def _oriented(self, shape: Size) -> Size:
        return (
            Size(shape.c, shape.k, shape.real_columns, shape.real_rows) if self.flipped else shape
        )

    def _finish(
        self,
        problem: Problem,
        start: WorkingSet,
        allowed: tuple[np.ndarray, np.ndarray],
        budget: Budget,
    ) -> WorkingSet:
        if not self.streamed:
            return WorkingSet(
                start.rows, search.run(problem, start.fits, budget.tol, tuning.MOST_STEPS)
            )
        directions = streaming.directions_of(problem, start.fits)
        tol = max(budget.tol, tuning.STREAMED / self.effort**2)
        start, total = start._replace(fits=problem.restart(start.fits)), self.stand_ins.total
        return streaming.descend(
            self.data, self.centre, total, start, directions, allowed, tol, budget.passes
        )
