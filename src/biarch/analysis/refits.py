"""Refitting a model to resamples of its curves, or of blocks of its times."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from math import ceil
from typing import NamedTuple

import numpy as np

from biarch.model.arrays import Arrays
from biarch.model.continuing import assignment
from biarch.parallel.threads import run_all, using_threads
from biarch.progress import progress
from biarch.solver import passes
from biarch.solver.data import Data, Size, by_block, cross_sections
from biarch.solver.sampling import draw_luck, importance_of, priority_sample
from biarch.solver.search import Budget
from biarch.solver.solve import Solver
from biarch.solver.starts import inherited
from biarch.solver.tuning import SEARCH_ROWS

MOST_ITEMS = 2 * SEARCH_ROWS  # curves, and times, that are refitted: as many as are searched whole
BUDGET = Budget(starts=2, patience=0, tol=1e-5)  # beside the start from the fit's own archetypes
CERTAIN = 1e6  # an importance at which an archetype's ingredient is always in the sample
REACH = 0.5  # an archetype recurs within this share of its distance from the hull of the others


class Side(NamedTuple):
    """The curves or the times that are refitted, and the fit's weights on them."""

    items: np.ndarray
    counts: np.ndarray  # how many each stands for
    built: np.ndarray  # beta, or theta transposed
    mixed: np.ndarray  # alpha transposed, or gamma

    @classmethod
    def of(
        cls,
        weights: np.ndarray,
        built: np.ndarray,
        mixed: np.ndarray,
        rmse: np.ndarray,
        rng: np.random.Generator,
    ) -> "Side":
        """All of them or, if they are many, a weighted sample that keeps the extremes."""
        items = np.arange(len(weights))
        counts = np.ones(len(weights))
        if len(weights) > MOST_ITEMS:
            importance = importance_of(weights, mixed, np.nan_to_num(rmse) ** 2)
            importance = importance + CERTAIN * built.sum(axis=0)
            items, counts = priority_sample(importance, MOST_ITEMS, draw_luck(len(weights), rng))
        return cls(items, counts, built[:, items], mixed[:, items])


class Refit(NamedTuple):
    alpha: np.ndarray  # k x n
    core: np.ndarray
    gamma: np.ndarray  # without rows in plain archetype analysis

    def profiles(self) -> list[np.ndarray]:
        """The fitted curves of the curve archetypes, then the cross-sections of the time ones."""
        if not len(self.gamma):
            return [self.core]
        sections = cross_sections(self.alpha, self.core, len(self.gamma))
        return [by_block(self.core, self.gamma), sections]


@dataclass(frozen=True)
class Sample:
    """What is resampled, in memory."""

    data: Data
    size: Size
    curves: Side
    times: Side
    n_times: int  # of the whole panel

    @classmethod
    def of(cls, arrays: Arrays, data: Data, size: Size, rng: np.random.Generator) -> "Sample":
        n_times = len(data.time_weights)
        theta = gamma = np.zeros((0, n_times))
        if arrays.theta is not None and arrays.gamma is not None:
            theta = arrays.theta.T
            gamma = arrays.gamma
        curves = Side.of(data.row_weights, arrays.beta, arrays.alpha.T, arrays.curve_rmse, rng)
        times = Side.of(data.time_weights, theta, gamma, arrays.time_rmse, rng)
        # The longer side is cut first, to copy the least.
        if n_times > data.shape[0]:
            data = data.transposed().subset(times.items, times.counts).transposed()
            data = data.subset(curves.items, curves.counts)
        else:
            data = data.subset(curves.items, curves.counts)
            data = data.transposed().subset(times.items, times.counts).transposed()
        return cls(data, size, curves, times, n_times)

    def refit(self, data: Data, like: Refit, rng: np.random.Generator, budget: Budget) -> Refit:
        """To these values under other weights, with its archetypes in the order of `like`."""
        solver = Solver(data, self.size, rng)
        beta = inherited(self.curves.built, self.curves.mixed, data.row_weights > 0)
        theta = inherited(self.times.built, self.times.mixed, data.time_weights > 0)
        minimum = solver.minimise(self.size, rng, budget, [solver.seed(beta, theta)])
        solution = solver.solution(minimum.found)
        return self._in_order(Refit(solution.alpha, solution.core, solution.gamma), like)

    def resampled(self, resample: str, like: Refit, rng: np.random.Generator) -> Refit:
        draw = self._draw_curves if resample == "curves" else self._draw_times
        while True:  # a draw can hit only items of weight 0
            drawn = draw(rng)
            if drawn.row_weights.any() and drawn.column_weights.any():
                return self.refit(drawn, like, rng, BUDGET)

    def _draw_curves(self, rng: np.random.Generator) -> Data:
        counts = self.curves.counts
        drawn = rng.multinomial(round(counts.sum()), counts / counts.sum())
        return replace(self.data, row_weights=self.data.row_weights * (drawn / counts))

    def _draw_times(self, rng: np.random.Generator) -> Data:
        """The circular block bootstrap, with blocks as long as there are blocks."""
        n_times = self.n_times
        length = round(np.sqrt(n_times))
        starts = rng.integers(n_times, size=(ceil(n_times / length), 1))
        drawn = (starts + np.arange(length)).ravel()[:n_times] % n_times
        counts = np.bincount(drawn, minlength=n_times)[self.times.items]
        weights = np.tile(self.data.time_weights * counts, self.data.blocks)
        return replace(self.data, column_weights=weights)

    @property
    def _profile_weights(self) -> tuple[np.ndarray, np.ndarray]:
        return self.data.column_weights, np.tile(self.data.row_weights, self.data.blocks)

    def _in_order(self, refit: Refit, like: Refit) -> Refit:
        orders = []
        sides = zip(like.profiles(), refit.profiles(), self._profile_weights, strict=False)
        for old, new, weights in sides:
            orders.append(assignment((old * weights) @ (new - old.mean(axis=0)).T))
        refit = Refit(refit.alpha[orders[0]], refit.core[orders[0]], refit.gamma)
        if not len(refit.gamma):
            return refit
        permutation = np.eye(len(refit.gamma))[:, orders[1]]
        return Refit(refit.alpha, by_block(refit.core, permutation), refit.gamma[orders[1]])

    def recurrence(self, base: Refit, refits: list[Refit]) -> list[np.ndarray]:
        """By side, the share of the refits that have an archetype close to each of the base's."""
        shares = []
        for side, old in enumerate(base.profiles()):
            weights = self._profile_weights[side]
            shifts = np.array([(refit.profiles()[side] - old) ** 2 @ weights for refit in refits])
            apart = np.array([_from_the_others(old, place, weights) for place in range(len(old))])
            shares.append((shifts < REACH**2 * apart).mean(axis=0))
        return shares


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
