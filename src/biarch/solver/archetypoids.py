"""Archetypes that are single real items: a search over subsets, scored by the usual descent."""

from collections.abc import Iterable, Iterator
from itertools import combinations, islice, product
from math import comb

import numpy as np

from biarch.solver import search, tuning
from biarch.solver.kernels import TINY
from biarch.solver.problem import Fits, Problem
from biarch.solver.starts import Geometry, Side, copies, fresh, one_hot, shaken, squared_lengths

# The rows and the columns that are pinned, after the anchors. A side that is free to move has none.
Subsets = tuple[tuple[int, ...], tuple[int, ...]]


def pin(geometry: Geometry, free: Fits, budget: search.Budget, rng: np.random.Generator) -> Fits:
    """The best fits in which each side that the problem holds still is made of single items."""
    problem = geometry.problem
    starts = _pinned_starts(geometry, free, budget.starts, rng)
    if _pinned_size(problem, free) == (0, 0):  # they are all anchors
        return starts.first(budget.finalists)
    geometry = _without_anchors(geometry)
    work = problem.step_work(free.k, free.c)
    if not budget.patience:
        work *= tuning.QUICK_SAVING

    pinned_k, pinned_c = _pinned_size(problem, free)
    rows = np.flatnonzero(geometry.rows.weights > 0).tolist()
    columns = np.flatnonzero(geometry.columns.weights > 0).tolist()
    n_subsets = comb(len(rows), pinned_k) * comb(len(columns), pinned_c)
    if n_subsets <= min(tuning.MOST_ENUMERATED, tuning.ENUMERATION_WORK / work):
        # Exchanges come first, to set a bar at which most subsets are soon given up.
        best = _exchange(geometry, starts.take([0]), len(rows) + len(columns), rng)
        every = product(combinations(rows, pinned_k), combinations(columns, pinned_c))
        return search.finalists(problem, _best_of(problem, best, every), budget.finalists)

    affordable = tuning.SWAP_WORK / work / (pinned_k + pinned_c)
    if affordable >= 1:
        reach = max(tuning.LEAST_REACH, int(affordable))
    else:  # even one exchange for each item is beyond the budget
        reach = tuning.SCANT_REACH
        starts = starts.first(1)
    ends = [_exchange(geometry, starts.take([i]), reach, rng) for i in range(len(starts.loss))]
    return search.finalists(problem, Fits.joined(ends), budget.finalists)


def _without_anchors(geometry: Geometry) -> Geometry:
    """An anchor is taken, so it is no candidate."""
    problem = geometry.problem
    return geometry._replace(
        rows=_without(geometry.rows, problem.anchor_rows),
        columns=_without(geometry.columns, problem.anchor_columns),
    )


def _without(side: Side, anchors: np.ndarray) -> Side:
    weights = side.weights.copy()
    weights[anchors] = 0
    return side._replace(weights=weights)


def _pinned_size(problem: Problem, fits: Fits) -> tuple[int, int]:
    """(k, c) less the anchors, with 0 for a side that is free to move."""
    pinned_k = 0 if problem.allowed_rows.any() else fits.k - len(problem.anchor_rows)
    pinned_c = 0 if problem.allowed_columns.any() else fits.c - len(problem.anchor_columns)
    return pinned_k, pinned_c


def _pinned_starts(geometry: Geometry, free: Fits, n_fresh: int, rng: np.random.Generator) -> Fits:
    """The best of a race between fresh starts and the items nearest to the free archetypes."""
    problem = geometry.problem
    pinned_k, pinned_c = _pinned_size(problem, free)
    starts = Fits.joined([free.first(1), fresh(geometry, free.k, free.c, n_fresh, rng)])
    _, rows, columns = _without_anchors(geometry)
    if pinned_k:
        starts.beta[0, -pinned_k:] = _on_nearest_items(rows, free.beta[0, -pinned_k:])
    if pinned_c:
        starts.theta[0, -pinned_c:] = _on_nearest_items(columns, free.theta[0, -pinned_c:])
    budget = search.Budget(starts=0, patience=0, finalists=tuning.PINNED_STARTS)
    raced = search.race(problem, problem.restart(starts), budget)
    return search.finalists(problem, raced, budget.finalists)


def _exchange(geometry: Geometry, best: Fits, reach: int, rng: np.random.Generator) -> Fits:
    """Exchange one item at a time, for any of `reach` others, until no exchange helps."""
    problem = geometry.problem
    pinned_k, pinned_c = _pinned_size(problem, best)
    n_free = sum(map(len, problem.movable(best)))
    while True:
        loss_before = best.loss[0]
        for slot in range(pinned_k):
            rows, columns = _subsets_of(problem, best)
            exchanged = _exchanged(geometry.rows, rows, slot, reach, rng)
            best = _best_of(problem, best, product(exchanged, [columns]))
        for slot in range(pinned_c):
            rows, columns = _subsets_of(problem, best)
            exchanged = _exchanged(geometry.columns, columns, slot, reach, rng)
            best = _best_of(problem, best, product([rows], exchanged))
        if n_free:  # the side that is free has local minima of its own
            trials = shaken(geometry, best, tuning.FREE_SIDE_TRIALS * n_free, rng)
            best = _better(problem, best, trials)
        if best.loss[0] >= loss_before * (1 - tuning.SAME) - problem.negligible_loss:
            return best


def _subsets_of(problem: Problem, fit: Fits) -> Subsets:
    pinned_k, pinned_c = _pinned_size(problem, fit)
    rows = fit.beta[0, fit.k - pinned_k :].argmax(axis=1)
    columns = fit.theta[0, fit.c - pinned_c :].argmax(axis=1)
    return tuple(rows.tolist()), tuple(columns.tolist())


def _best_of(problem: Problem, best: Fits, trials: Iterable[Subsets]) -> Fits:
    """Try each pair of subsets, with the free side, if any, starting from `best`."""
    batch_size = max(2, tuning.BATCH_CELLS // (best.beta.size + best.profiles.size))
    for batch in _batches(trials, batch_size):
        rows, columns = (np.array(chosen, np.int64) for chosen in zip(*batch, strict=True))
        beta, theta, profiles = copies(best, len(batch))
        if rows.size:
            beta[:, len(problem.anchor_rows) :] = one_hot(rows, len(problem.allowed_rows))
            profiles = problem.rows[beta.argmax(axis=2)]
        if columns.size:
            theta[:, len(problem.anchor_columns) :] = one_hot(columns, len(problem.allowed_columns))
        best = _better(problem, best, problem.begin(beta, theta, profiles))
    return best


def _batches(trials: Iterable[Subsets], size: int) -> Iterator[list[Subsets]]:
    remaining = iter(trials)
    while batch := list(islice(remaining, size)):
        yield batch


def _better(problem: Problem, best: Fits, trials: Fits) -> Fits:
    """Descend the trials, and return the best of them if it beats `best`."""
    # In plain archetype analysis alpha is the only free factor, so the first step is exact.
    steps = tuning.MOST_SEARCH_STEPS if best.c else 1
    search.run(problem, trials, tuning.SUBSET_TOL, steps, bar=best.loss[0])
    challenger = trials.take([int(trials.loss.argmin())])
    return search.finalists(problem, Fits.joined([best, challenger]), keep=1)


def _exchanged(
    side: Side, chosen: tuple[int, ...], slot: int, reach: int, rng: np.random.Generator
) -> list[tuple[int, ...]]:
    """The subset with up to `reach` other items in `slot`: half near it, and half far out."""
    others = np.setdiff1d(np.flatnonzero(side.weights > 0), chosen)
    if len(others) > reach:
        points = side.points[others]
        from_item = squared_lengths(points - side.points[chosen[slot]])
        near = np.argsort(from_item, kind="stable")[: reach // 2]
        # A draw without replacement, in proportion to the squared distance from the centre.
        from_centre = squared_lengths(points - points.mean(axis=0))
        far = np.argsort(rng.exponential(size=len(others)) / (from_centre + TINY))[: reach // 2]
        others = others[np.union1d(near, far)]
    return [(*chosen[:slot], item, *chosen[slot + 1 :]) for item in others.tolist()]


def _on_nearest_items(side: Side, built: np.ndarray) -> np.ndarray:
    """β or θ with each archetype in turn moved to the nearest item that is not yet taken."""
    taken = side.weights <= 0
    chosen = []
    for archetype in built @ side.points:
        distances = squared_lengths(side.points - archetype)
        nearest = np.where(taken, np.inf, distances).argmin()
        chosen.append(nearest)
        taken[nearest] = True
    return one_hot(np.array(chosen), built.shape[1])
