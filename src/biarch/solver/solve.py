"""From data to factors: search a small stand-in, refine on a larger one, finish on all the data."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from biarch.solver import (
    archetypoids,
    clouds,
    kernels,
    passes,
    relay,
    search,
    shrink,
    starts,
    streaming,
    ties,
    tuning,
)
from biarch.solver.column_order import in_own_order
from biarch.solver.data import Data, Size, Solution, by_block, cross_sections
from biarch.solver.problem import (
    ITERATIONS,
    SETTLED,
    STATUS,
    Cloud,
    Fits,
    Problem,
    Summary,
    WorkingSet,
)
from biarch.solver.search import Budget
from biarch.solver.stand_ins import stand_ins_for

NO_SEARCH = Budget(starts=0, patience=0, finalists=1)
NEARBY = Budget(starts=0, patience=8, finalists=1)  # a few changes to a known fit
# Whatever this search finds has the least RSS, or is not taken, so it can be short.
AMONG_TIES = Budget(starts=8, patience=4, finalists=4, contenders=2)


class Minimum(NamedTuple):
    """A finished descent, in the solver's own orientation."""

    found: WorkingSet
    seed: Fits  # where the search ended, for neighbouring sizes to start from
    rivals: tuple[WorkingSet, ...] = ()  # other minima of a faithful loss that are about as good


class Solver:
    """Data made ready for fits up to the size `largest`.

    `effort` scales the search, its samples and its patience.
    """

    def __init__(
        self, data: Data, largest: Size, rng: np.random.Generator, effort: float = 1
    ) -> None:
        n = data.shape[0]
        m = len(data.time_weights)
        self.effort = effort
        self.two_sided = largest.c > 0
        self.faithfulness = largest.faithfulness
        # Only rows are sampled and streamed, so a wide panel is transposed or rotated.
        self.flipped = self.two_sided and m > max(n, 2 * tuning.SEARCH_ROWS)
        worth_rotating = not self.two_sided and n <= min(m / 2, tuning.MOST_ROTATED_ROWS)
        self.back: shrink.Back = shrink.unchanged
        self.order: np.ndarray | slice = slice(None)  # in which the solver sees the columns
        if not data.has_order and np.prod(data.shape) <= tuning.WHOLE_CELLS:
            data, self.order = in_own_order(data)
        if self.flipped:
            data, self.back = shrink.transposed(data)
        elif worth_rotating:
            data, self.back = shrink.rotated(data)

        self.data = data
        self.stand_ins = stand_ins_for(data, self._oriented(largest), effort, rng)
        self.centre = self.stand_ins.centre
        usable_rows, _ = data.usable
        refined_on_sample = len(self.stand_ins.refine_rows) < usable_rows
        self.streamed = self.stand_ins.outline is not None or refined_on_sample

    def minimise(
        self,
        size: Size,
        rng: np.random.Generator,
        budget: Budget | None = None,
        known: Sequence[Fits] = (),
    ) -> Minimum:
        """The best minimum found. The `known` seeds, of this size or smaller, are more starts."""
        size = self._oriented(size)
        stand_ins = self.stand_ins
        if budget is None:
            budget = Budget.of(stand_ins.geometry.problem, size.k, size.c)
        budget = budget.times(self.effort)
        if self.streamed:  # each descent would take passes of its own
            budget = budget._replace(contenders=1)
        problem = _held_still(stand_ins.refined, size)

        if stand_ins.exact:  # the search's own ranking is final
            fits = self._search(size, budget.final(), known, rng)
            best_few = search.contenders(problem, fits, budget.contenders)
            found = WorkingSet(stand_ins.search_rows, best_few)
        elif stand_ins.outline is not None and budget.legs and not size.has_archetypoids:
            fits = self._search(size, relay.opening(budget), known, rng)
            found = WorkingSet(stand_ins.search_rows, fits)
            problem, found = relay.improve(stand_ins.outline, problem, found, budget, rng)
            found = _best_refined(problem, found, budget)
        else:
            fits = self._search(size, budget, known, rng)
            promising = stand_ins.unsketch(search.worth_refining(problem, fits))
            found = WorkingSet(stand_ins.search_rows, promising).over(stand_ins.refine_rows)
            found = _best_refined(problem, found, budget)

        allowed_rows = np.full(self.data.shape[0], not size.real_rows)
        found = self._finish(problem, found, (allowed_rows, problem.allowed_columns), budget)
        ends = search.contenders(problem, found.fits, budget.contenders)
        best, *rivals = (found._replace(fits=ends.take([i])) for i in range(len(ends.loss)))
        return Minimum(best, seed=fits.take([0]), rivals=tuple(rivals))

    def untied(self, size: Size, found: WorkingSet, budget: Budget = AMONG_TIES) -> WorkingSet:
        """If other fits share this one's RSS, by the paper's criterion, the most faithful of them.

        The RSS of streamed data is not known closely enough to tell a tie.
        """
        if self.faithfulness or self.streamed or not self.two_sided:
            return found
        size = self._oriented(size)
        problem = _held_still(self.stand_ins.refined, size)
        if not ties.exist(problem, found.fits):
            return found
        for stage in range(tuning.TIE_SEARCHES):
            stages = tuning.FALLING[stage:]
            rng = np.random.default_rng(0)  # so that every seed breaks the tie alike
            solver = Solver(self.data, size._replace(faithfulness=stages[0]), rng, self.effort)
            minimum = solver.minimise(size, rng, budget)
            ends = [end.over(found.rows).fits for end in (minimum.found, *minimum.rivals)]
            if untied := ties.fallen(problem, Fits.joined(ends), found.fits, stages):
                return found._replace(fits=untied)
        # The faithful minima lie elsewhere, so the best is what this fit itself leads to.
        untied = ties.fallen(problem, found.fits, found.fits, stages)
        return found._replace(fits=untied or found.fits)

    def resume(
        self,
        size: Size,
        beta: np.ndarray,
        theta: np.ndarray,
        allowed: tuple[np.ndarray, np.ndarray],
        nearby: bool = False,
        earlier: Solution | None = None,
    ) -> WorkingSet:
        """The minimum that these archetypes descend to, built from the allowed rows and columns.

        With `nearby`, a few changes to it are tried as well, unless the data are streamed. An
        `earlier` solution also says how these archetypes were mixed.
        """
        rows, columns = allowed
        columns = columns[self.order]
        theta = theta[:, self.order]
        # Archetypoids stay where they are.
        rows = rows & (not size.real_rows)
        columns = columns & (not size.real_columns)
        if self.flipped:
            beta, theta = theta, beta
            rows, columns = columns, rows
        refined = self.stand_ins.refined
        refine_rows = self.stand_ins.refine_rows
        if not self.two_sided:  # there is no theta, and the columns may have been rotated
            columns = refined.allowed_columns

        profiles = self.data.mixed(beta)
        if earlier is not None and self.two_sided:
            profiles = self._earlier_profiles(earlier, otherwise=profiles)
        order = starts.anchors_first(beta, self.data.anchor_rows)
        theta = theta[starts.anchors_first(theta, self.data.anchor_columns)]
        fit = refined.begin(beta[None, order], theta[None], (profiles - self.centre)[None, order])
        start = WorkingSet(np.arange(len(rows)), fit)
        if self.streamed:
            # Most of the way is made on the sample, joined by the archetypes' own rows.
            start = start.over(np.union1d(refine_rows, start.trimmed().rows))
            problem = Problem.of(self.data.subset(start.rows), self.centre)
            problem = problem.allowing(rows[start.rows], columns)
            problem = problem._replace(targets=refined.targets, total=refined.total)
            problem = clouds.faithful(problem, self.faithfulness, self._times)
            search.run(problem, start.fits, tuning.COARSE, tuning.MOST_SEARCH_STEPS)
        else:
            start = start.over(refine_rows)
            problem = refined.allowing(rows[refine_rows], columns)
            if nearby and not size.has_archetypoids:
                start = start._replace(fits=self._search_near(problem, start.fits))
        return self._finish(problem, start, (rows, columns), NO_SEARCH)

    def _earlier_profiles(self, earlier: Solution, otherwise: np.ndarray) -> np.ndarray:
        """Zγ in the columns that it has weights for. βX is far from that, and so is its minimum."""
        earlier = earlier._replace(gamma=earlier.gamma[:, self.order])
        if self.flipped:
            profiles = cross_sections(earlier.alpha, earlier.core, len(earlier.theta))
            has_weights = earlier.alpha.any(axis=0)
        else:
            profiles = earlier.profiles
            has_weights = earlier.gamma.any(axis=0)
        return np.where(np.tile(has_weights, self.data.blocks), profiles, otherwise)

    def seed(self, beta: np.ndarray, theta: np.ndarray) -> Fits:
        """A place for `minimise` to start from, for data small enough to be searched whole."""
        problem = self.stand_ins.geometry.problem
        beta = beta[starts.anchors_first(beta, self.data.anchor_rows)]
        theta = theta[:, self.order]
        theta = theta[starts.anchors_first(theta, self.data.anchor_columns)]
        profiles = beta @ problem.rows
        return problem.begin(beta[None], theta[None], profiles[None])

    def release(self) -> None:
        """Drop the copies of the data, to make room for the factors of all rows.

        Only `solution` works after this.
        """
        del self.stand_ins

    def solution(self, found: WorkingSet) -> Solution:
        """The factors of all the data, with ties in alpha and gamma broken."""
        data = self.data
        rows, fit = found.trimmed()
        beta = np.zeros((fit.k, data.shape[0]))
        beta[:, rows] = fit.beta[0]
        theta = fit.theta[0]
        if self.two_sided:
            drawn = passes.Drawn(data.mixed(beta), self.faithfulness)
            core = by_block(drawn.values, theta.T)
            profiles = fit.profiles[0]
            alpha, summary, products = passes.summarise(data, self.centre, profiles, drawn, theta)
            gamma = self._gamma(core, summary, theta, products)
            # The curves are placed last, whichever side they are, so that `transform` agrees.
            if not self.flipped:
                alpha = passes.place(data, by_block(core, gamma), drawn)
        else:
            core = data.mixed(beta)
            alpha = passes.place(data, core)
            gamma = np.zeros_like(theta)

        record = fit.record[0]
        n_iter = int(record[ITERATIONS])
        converged = bool(record[STATUS] == SETTLED)
        return self._in_given_order(
            self.back(Solution(alpha, beta, theta, gamma, core, n_iter, converged))
        )

    def _in_given_order(self, solution: Solution) -> Solution:
        if isinstance(self.order, slice):
            return solution
        places = np.argsort(self.order)
        if not self.two_sided:
            return solution._replace(core=solution.core[:, places])
        return solution._replace(theta=solution.theta[:, places], gamma=solution.gamma[:, places])

    def _gamma(
        self, core: np.ndarray, summary: Summary, theta: np.ndarray, products: np.ndarray
    ) -> np.ndarray:
        """The best gamma, from what `passes.summarise` found, of least norm among ties."""
        blocks = self.data.blocks
        grand_mean = self.centre[0]
        # To the columns, each block of a row archetype looks like an archetype of its own.
        core_by_block = (core - grand_mean).reshape(-1, len(theta))
        gram_by_block = np.kron(summary.alpha_gram, np.eye(blocks))
        sums_by_block = summary.sums.reshape(len(core) * blocks, -1)
        gram, linear = kernels.column_terms(core_by_block, gram_by_block, sums_by_block)
        gamma = np.zeros(linear.shape)
        kernels.place(gram + products @ theta.T, linear + products, gamma, kernels.TIES_BROKEN)
        return gamma

    def _search(
        self, size: Size, budget: Budget, known: Sequence[Fits], rng: np.random.Generator
    ) -> Fits:
        """The best minima of the small stand-in."""
        geometry = self.stand_ins.geometry
        resized = [starts.grown(geometry, seed, size.k, size.c, rng) for seed in known]
        fits = search.search(geometry, size.k, size.c, budget, rng, resized)
        if not size.has_archetypoids:
            return fits
        # Single items carry their own noise, which a sketch leaves out, so the sample is used.
        held = geometry._replace(problem=_held_still(self.stand_ins.searched, size))
        return archetypoids.pin(held, self.stand_ins.unsketch(fits), budget, rng)

    def _search_near(self, problem: Problem, fit: Fits) -> Fits:
        """The best of this fit and a few changes to it."""
        rng = np.random.default_rng(0)  # so that a resumed fit needs no seed
        geometry, unsketch = shrink.sketched(problem, max(fit.k, fit.c), self.two_sided, rng)
        if geometry.problem is not problem:
            sketch = clouds.faithful(geometry.problem, self.faithfulness, problem.times)
            geometry = geometry._replace(problem=sketch)
        known = [starts.grown(geometry, fit, fit.k, fit.c, rng)]
        return unsketch(search.search(geometry, fit.k, fit.c, NEARBY, rng, known))

    def _oriented(self, size: Size) -> Size:
        """The size as the solver sees it, with the sides swapped if the data were."""
        if not self.flipped:
            return size
        return size._replace(
            k=size.c, c=size.k, real_rows=size.real_columns, real_columns=size.real_rows
        )

    @property
    def _times(self) -> Cloud | None:
        """Of a streamed panel, if the fit is faithful."""
        outline = self.stand_ins.outline
        return outline.times if outline else None

    def _finish(
        self,
        problem: Problem,
        start: WorkingSet,
        allowed: tuple[np.ndarray, np.ndarray],
        budget: Budget,
    ) -> WorkingSet:
        """The last descent, on all of the data."""
        if not self.streamed:
            fits = search.run(problem, start.fits, budget.tol, tuning.MOST_STEPS)
            return WorkingSet(start.rows, fits)
        directions = streaming.directions_of(problem, start.fits)
        # A sample's loss is no bar for a step on all of the data, so the record starts anew.
        start = start._replace(fits=problem.restart(start.fits))
        return streaming.descend(
            self.data,
            start,
            centre=self.centre,
            total=self.stand_ins.total,
            faithfulness=self.faithfulness,
            times=self._times,
            directions=directions,
            allowed=allowed,
            tol=max(budget.tol, tuning.STREAMED / self.effort**2),
            most_passes=budget.passes,
        )


def _held_still(problem: Problem, size: Size) -> Problem:
    """The problem in which a descent does not move the archetypoids, if there are any."""
    return problem.allowing(rows=not size.real_rows, columns=not size.real_columns)


def _best_refined(problem: Problem, found: WorkingSet, budget: Budget) -> WorkingSet:
    """The winners of a race between a stand-in's minima on this larger problem."""
    race_only = NO_SEARCH._replace(tol=budget.rough, contenders=budget.contenders).final()
    raced = search.race(problem, problem.restart(found.fits), race_only)
    return found._replace(fits=search.contenders(problem, raced, budget.contenders))
