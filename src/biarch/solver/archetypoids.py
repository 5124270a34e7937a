"""Archetypes that are single real rows or columns: a search over subsets, each scored by the usual descent."""

from collections.abc import Iterable
from itertools import combinations, islice, product
from math import comb

import numpy as np

from biarch.solver import search
from biarch.solver.problem import Fits, Problem
from biarch.solver.starts import Geometry, Side, copies, fresh, one_hot, shaken
from biarch.solver.tuning import (
    BATCH_CELLS,
    ENUMERATION_WORK,
    MOST_ENUMERATED,
    MOST_SEARCH_STEPS,
    ROUGH,
    SAME,
    SWAP_WORK,
)

# The rows and the columns that are pinned. A side that is free to move has none.
Subsets = tuple[tuple[int, ...], tuple[int, ...]]


def pin(geometry: Geometry, free: Fits, budget: search.Budget, rng: np.random.Generator) -> Fits:
    """The best fits in which each side that the problem holds still is made of single items."""
    problem = geometry.problem
    k, c = free.size
    sizes = (0 if problem.allowed_rows.any() else k), (0 if problem.allowed_columns.any() else c)
    items = [np.flatnonzero(side.weights > 0).tolist() for side in geometry.sides]
    starts = Fits.joined([free.first(1), fresh(geometry, k, c, budget.starts, rng)])
    if sizes[0]:
        starts.beta[0] = one_hot(_nearest_items(geometry.rows, free.beta[0]), starts.beta.shape[2])
    if sizes[1]:
        starts.theta[0] = one_hot(
            _nearest_items(geometry.columns, free.theta[0]), starts.theta.shape[2]
        )
    starts = search.race(
        problem, problem.restart(starts), search.Budget(starts=0, patience=0, finalists=3)
    )
    starts = search.finalists(problem, starts, 3)

    work = problem.step_work(k, c) * (1 if budget.patience else 30)
    if comb(len(items[0]), sizes[0]) * comb(len(items[1]), sizes[1]) <= min(
        MOST_ENUMERATED, ENUMERATION_WORK / work
    ):
        every = product(combinations(items[0], sizes[0]), combinations(items[1], sizes[1]))
        best = _best_of(
            problem,
            _exchange(geometry, starts.take([0]), sizes, len(items[0] + items[1]), rng),
            every,
        )
        return search.finalists(problem, best, budget.finalists)
    reach = SWAP_WORK / work / sum(sizes)
    # Where even one exchange for each item is beyond the budget, only the best start is followed.
    count, reach = (len(starts.rss), max(8, int(reach))) if reach >= 1 else (1, 3)
    ends = [_exchange(geometry, starts.take([i]), sizes, reach, rng) for i in range(count)]
    return search.finalists(problem, Fits.joined(ends), budget.finalists)


def _exchange(
    geometry: Geometry, best: Fits, sizes: tuple[int, int], reach: int, rng: np.random.Generator
) -> Fits:
    """Exchange one item at a time, for any of `reach` others, until no exchange helps."""
    problem = geometry.problem
    loose = best.beta.shape[1] + best.theta.shape[1] - sum(sizes)
    while True:
        before = best.rss[0]
        for side, size in enumerate(sizes):
            for slot in range(size):
                now = [best[s][0].argmax(axis=1).tolist()[: sizes[s]] for s in (0, 1)]
                trials = []
                for item in _candidates(geometry.sides[side], now[side], slot, reach, rng):
                    now[side][slot] = item
                    trials.append((tuple(now[0]), tuple(now[1])))
                best = _best_of(problem, best, trials)
        if loose:  # the side that is free has local minima of its own
            best = _better(problem, best, shaken(geometry, best, 4 * loose, rng))
        if best.rss[0] >= before * (1 - SAME) - 1e-14 * problem.total:
            return best


def _best_of(problem: Problem, best: Fits, trials: Iterable[Subsets]) -> Fits:
    """Try each pair of subsets, with the free side, if any, starting from `best`."""
    trials, n, m = iter(trials), len(problem.allowed_rows), len(problem.allowed_columns)
    while batch := list(
        islice(trials, max(2, BATCH_CELLS // (best.beta.size + best.profiles.size)))
    ):
        rows, columns = (np.array(chosen, np.int64) for chosen in zip(*batch, strict=True))
        beta, theta, profiles = copies(best, len(batch))
        if rows.size:
            beta, profiles = one_hot(rows, n), problem.rows[rows]
        if columns.size:
            theta = one_hot(columns, m)
        best = _better(problem, best, problem.begin(beta, theta, profiles))
    return best


def _better(problem: Problem, best: Fits, trials: Fits) -> Fits:
    # With alpha as the only free block, the first step is exact.
    steps = MOST_SEARCH_STEPS if best.theta.size else 1
    search.run(problem, trials, ROUGH / 10, steps, best.rss[0])
    return search.finalists(
        problem, Fits.joined([best, trials.take([int(trials.rss.argmin())])]), 1
    )


def _candidates(
    side: Side, chosen: list[int], slot: int, reach: int, rng: np.random.Generator
) -> list[int]:
    """The items nearest to the one in `slot`, and as many again drawn from those far from the centre."""
    others = np.setdiff1d(np.flatnonzero(side.weights > 0), chosen)
    if len(others) <= reach:
        return others.tolist()
    points = side.points[others]
    near = np.argsort(_squares(points - side.points[chosen[slot]]), kind="stable")[: reach // 2]
    far = np.argsort(
        rng.exponential(size=len(others)) / (_squares(points - points.mean(axis=0)) + 1e-300)
    )
    return others[np.union1d(near, far[: reach // 2])].tolist()


def _nearest_items(side: Side, weights: np.ndarray) -> np.ndarray:
    taken = side.weights <= 0
    chosen = []
    for place in weights @ side.points:
        chosen.append(np.where(taken, np.inf, _squares(side.points - place)).argmin())
        taken[chosen[-1]] = True
    return np.array(chosen)


def _squares(offsets: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", offsets, offsets)
