"""Refitting a model to resamples of its curves, or of blocks of its times."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from math import ceil
from typing import NamedTuple

import numpy as np

from biarch.model.continuing import assignment
from biarch.model.sample import Sample
from biarch.parallel.threads import run_all, using_threads
from biarch.progress import progress
from biarch.solver import passes
from biarch.solver.column_order import canonical_order
from biarch.solver.data import Data, Solution, by_block, cross_sections
from biarch.solver.search import Budget
from biarch.solver.sparse_solve import solver_for

# A refit starts afresh. From the fit's own archetypes, even arbitrary ones would come back.
BUDGET = Budget(starts=6, patience=0, finalists=2, tol=1e-5)
FROM_THE_FIT = BUDGET._replace(starts=0)
# An archetype recurs within these shares of its distance from the hull of the others.
FITTED_REACH = 0.3  # as it is fitted: among three on a circle, a third of all places are as near
DRAWN_REACH = 0.5  # and as it is drawn, with the noise of its ingredients


class Factors(NamedTuple):
    """What intervals are given for."""

    alpha: np.ndarray  # k x n
    core: np.ndarray
    gamma: np.ndarray  # without rows in plain archetype analysis


class Refit(NamedTuple):
    factors: Factors
    drawn: list[np.ndarray]  # what the names stand for: βX and, with time archetypes, (Xθ)ᵀ

    @property
    def fitted(self) -> list[np.ndarray]:
        """The model's values for the same: Zγ and (αZ)ᵀ."""
        alpha, core, gamma = self.factors
        if not len(gamma):
            return [core]
        return [by_block(core, gamma), cross_sections(alpha, core, len(gamma))]


class Resampler(Sample):
    def own_fit(self, like: Refit, rng: np.random.Generator) -> Refit:
        """What the fit's archetypes descend to, where this is only a sample of the panel."""
        solver = solver_for(self.data, self.size, rng)
        seed = solver.seed(self.curves.built, self.times.built)
        minimum = solver.minimise(self.size, rng, FROM_THE_FIT, [seed])
        return self._in_order(solver.solution(minimum.found), like)

    def resampled(self, resample: str, like: Refit, rng: np.random.Generator) -> Refit:
        """A fit to these values under other weights, with its archetypes in the order of `like`."""
        draw = self._draw_curves if resample == "curves" else self._draw_times
        data = draw(rng)
        while not (data.row_weights.any() and data.column_weights.any()):
            data = draw(rng)  # a draw can hit only items of weight 0
        solver = solver_for(data, self.size, rng)
        found = solver.minimise(self.size, rng, BUDGET).found
        return self._in_order(solver.solution(solver.untied(self.size, found, BUDGET)), like)

    def _draw_curves(self, rng: np.random.Generator) -> Data:
        counts = self.curves.counts
        drawn = rng.multinomial(round(counts.sum()), counts / counts.sum())
        drawn = _with_anchors(drawn, self.data.anchor_rows)
        return replace(self.data, row_weights=self.data.row_weights * (drawn / counts))

    def _draw_times(self, rng: np.random.Generator) -> Data:
        """The circular block bootstrap, with as many blocks as times in each. Columns go singly."""
        n_times = self.n_times
        length = round(np.sqrt(n_times)) if self.are_times else 1
        starts = rng.integers(n_times, size=(ceil(n_times / length), 1))
        drawn = (starts + np.arange(length)).ravel()[:n_times] % n_times
        counts = np.bincount(drawn, minlength=n_times)[self.times.items]
        if not self.are_times:  # so that the same columns are drawn, in whatever order they came
            counts[canonical_order(self.data)] = counts.copy()
        counts = _with_anchors(counts, self.data.anchor_columns)
        weights = np.tile(self.data.time_weights * counts, self.data.blocks)
        return replace(self.data, column_weights=weights)

    @property
    def _profile_weights(self) -> tuple[np.ndarray, np.ndarray]:
        return self.data.column_weights, np.tile(self.data.row_weights, self.data.blocks)

    def _in_order(self, solution: Solution, like: Refit) -> Refit:
        drawn = self.drawn(solution.beta, solution.theta)
        orders = []
        for old, new, weights in zip(like.drawn, drawn, self._profile_weights, strict=False):
            orders.append(assignment((old * weights) @ (new - old.mean(axis=0)).T))
        factors = Factors(solution.alpha[orders[0]], solution.core[orders[0]], solution.gamma)
        if solution.has_time_archetypes:
            permutation = np.eye(len(solution.gamma))[:, orders[1]]
            core = by_block(factors.core, permutation)
            factors = factors._replace(core=core, gamma=solution.gamma[orders[1]])
        return Refit(factors, [side[order] for side, order in zip(drawn, orders, strict=True)])

    def recurrence(self, base: Refit, refits: list[Refit]) -> list[np.ndarray]:
        """By side, the share of the refits that have an archetype close to each of the base's."""
        shares = []
        fitted = [refit.fitted for refit in refits]
        for side, weights in enumerate(self._profile_weights[: len(base.drawn)]):
            as_fitted = _shifts(base.fitted[side], [each[side] for each in fitted], weights)
            as_drawn = _shifts(base.drawn[side], [refit.drawn[side] for refit in refits], weights)
            shares.append(((as_fitted < FITTED_REACH) & (as_drawn < DRAWN_REACH)).mean(axis=0))
        return shares


def _shifts(old: np.ndarray, refitted: list[np.ndarray], weights: np.ndarray) -> np.ndarray:
    """Refits x archetypes, as shares of each one's distance from the hull of the others."""
    squares = np.array([(new - old) ** 2 @ weights for new in refitted])
    apart = np.array([_from_the_others(old, place, weights) for place in range(len(old))])
    with np.errstate(divide="ignore", invalid="ignore"):  # one inside that hull never recurs
        return np.sqrt(squares / apart)


def _with_anchors(counts: np.ndarray, anchors: tuple[int, ...]) -> np.ndarray:
    """An anchor is in every resample."""
    counts[list(anchors)] = np.maximum(counts[list(anchors)], 1)
    return counts


def _from_the_others(profiles: np.ndarray, place: int, weights: np.ndarray) -> float:
    """The squared distance of one profile from the hull of the others."""
    point = profiles[place]
    corners = np.delete(profiles, place, axis=0)
    if not len(corners):
        return np.inf
    mixture = passes.place(Data(point[None], np.ones(1), weights), corners)[:, 0]
    return float((point - mixture @ corners) ** 2 @ weights)


Task = Callable[[np.random.Generator], Refit]


def run_here(task: Task, generators: list[np.random.Generator]) -> list[Refit]:
    with progress("Resampling", len(generators)) as advance:
        return run_all(partial(_counted, task, advance), generators)


def _counted(task: Task, advance: Callable[[], None], rng: np.random.Generator) -> Refit:
    refit = task(rng)
    advance()
    return refit


def run_on_dask(task: Task, generators: list[np.random.Generator]) -> list[Refit]:
    from dask.base import compute
    from dask.delayed import delayed

    shared = delayed(task, traverse=False, pure=False)  # so the sample is sent only once
    return list(compute(*(delayed(_on_one_thread)(shared, rng) for rng in generators)))


def _on_one_thread(task: Task, rng: np.random.Generator) -> Refit:
    with using_threads(1):
        return task(rng)
