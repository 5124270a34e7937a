"""The global search: race spread-out starts, then move archetypes until one minimum recurs."""

from math import ceil
from typing import NamedTuple

import numpy as np

from biarch.parallel.threads import run_all
from biarch.solver import kernels, tuning
from biarch.solver.problem import GAIN, NO_SUMMARY, RUNNING, STATUS, Fits, Problem
from biarch.solver.starts import Geometry, fresh, nudged, shaken

NEAR_TIE = 1e-6  # fits are ranked by their log loss in steps of this size, and not by rounding


class Budget(NamedTuple):
    """How hard to look for the best minimum, and how closely to approach it."""

    starts: int  # fresh starts in the first race. With none, the search stays near the known ones.
    patience: int  # trials in a row that may find nothing better
    returns: int = tuning.MOST_STARTS  # descents to the best minimum, after which the search stops
    horizon: int = tuning.SHORT_HORIZON  # steps at its present pace for a fit to get below the bar
    finalists: int = tuning.FINALISTS  # minima of a stand-in that go on to the real problem
    tol: float = tuning.TIGHT  # of the last descent
    passes: int = tuning.MOST_PASSES  # over data that are streamed
    rounds: int = tuning.MOST_ROUNDS  # of trials
    near: float = tuning.NEAR  # on a stand-in, minima within this share of the best are followed up
    legs: int = 0  # of the search of a large panel: see `relay`
    contenders: int = 1  # minima near the best that are descended to the end

    @classmethod
    def of(cls, problem: Problem, k: int, c: int) -> "Budget":
        """Local minima multiply with the archetypes, and with the items that could be one."""
        if c:
            wanted = tuning.TWO_SIDED_TRIALS * (k + c - 2) ** 2
            shorter_side = min(problem.rows.shape)
            growth = (np.log2(shorter_side) / tuning.SHORT_SIDE_LOG2) ** tuning.LONG_SIDE_POWER
        else:
            wanted = tuning.TRIALS_EACH * k
            growth = 1
        affordable = tuning.SEARCH_WORK / problem.step_work(k, c)
        trials = min(wanted, tuning.MOST_TRIALS, affordable)

        starts = max(tuning.STARTS_EACH * (k + c) - 4, tuning.FEWEST_STARTS)
        starts = min(starts, tuning.MOST_STARTS, max(round(trials), tuning.ASSURED_STARTS))

        # A panel that is long on both sides gets more of everything, as far as the work allows.
        more = max(1, min(growth, affordable / max(trials, 1)))
        horizon = tuning.SHORT_HORIZON
        if more * trials > tuning.MANY_TRIALS:
            horizon = round(more * tuning.LONG_HORIZON)
        legs = min(tuning.MOST_LEGS, ceil(tuning.LEG_WORK / max(k, c) ** 2))
        if problem.faithfulness:
            legs = min(legs, tuning.MOST_FAITHFUL_LEGS, max(k, c, 2) - 1)
        return cls(
            starts=starts,
            patience=round(more * trials),
            returns=round(more * starts * 2 / 3),
            horizon=horizon,
            legs=legs,
            contenders=tuning.MOST_CONTENDERS if problem.faithfulness else 1,
        )

    def times(self, effort: float) -> "Budget":
        return self._replace(
            starts=ceil(self.starts * effort),
            patience=round(self.patience * effort),
            returns=ceil(self.returns * effort),
            legs=ceil(self.legs * effort),
        )

    def extended(self) -> "Budget":
        """For a problem on which a trial has beaten the race: a rugged one needs a longer look."""
        return self._replace(
            patience=max(self.patience, 2 * self.starts),
            horizon=max(self.horizon, tuning.LONG_HORIZON),
        )

    def final(self) -> "Budget":
        """For the real problem, whose own ranking is final."""
        return self._replace(finalists=self.contenders, near=tuning.RIVAL)

    @property
    def rough(self) -> float:
        """The tolerance of the search."""
        return max(tuning.ROUGH, self.tol)

    def bar(self, best: Fits) -> float:
        """The loss that a descent must have hope of."""
        if self.finalists == 1:
            return best.loss.min() * (1 - tuning.SAME)
        # A stand-in ranks only roughly, so near misses count too.
        return best.loss.min() * (1 + self.near)


def search(
    geometry: Geometry, k: int, c: int, budget: Budget, rng: np.random.Generator, known: list[Fits]
) -> Fits:
    """The best minima found from `known` starts and fresh ones, best first."""
    problem = geometry.problem
    trials = Fits.joined([*known, fresh(geometry, k, c, budget.starts, rng)])
    trials = race(problem, trials, budget)
    best = finalists(problem, trials, budget.finalists)
    ends = trials.loss  # of every descent so far
    failures = 0
    for _ in range(budget.rounds):
        best_before = best.loss[0]
        if failures >= budget.patience or best_before <= problem.negligible_loss:
            break
        # One round is made in any case, since all the starts can share a blind spot.
        wanted = max(2 * (budget.returns - _returns(ends, best)), k + c)
        count = min(wanted, tuning.ROUND, budget.patience - failures)
        trials = _trials(geometry, best, count, budget, rng)
        _chase(problem, trials, best, budget)

        best = finalists(problem, Fits.joined([best, trials]), budget.finalists)
        ends = np.append(ends, trials.loss)
        failures += count
        if best.loss[0] < best_before * (1 - tuning.DISTINCT):
            budget = budget.extended()
            failures = 0
        if _returns(ends, best) >= budget.returns:
            break
    return best


def race(problem: Problem, fits: Fits, budget: Budget) -> Fits:
    """These starts, descended as far as they have hope. The early leaders set the bar."""
    if len(fits.loss) > tuning.RACE_LEADERS:
        run(problem, fits, budget.rough, tuning.OPENING_STEPS)
        projected = fits.loss - tuning.OPENING_HORIZON * fits.record[:, GAIN]
        fits = fits.take(ranking(problem, projected))
    leaders = fits.first(tuning.RACE_LEADERS)
    run(problem, leaders, budget.rough, tuning.MOST_SEARCH_STEPS)
    _chase(problem, fits.after(tuning.RACE_LEADERS), leaders, budget)
    return fits


def run(
    problem: Problem,
    fits: Fits,
    tol: float,
    steps: int,
    bar: float = np.inf,
    horizon: int = tuning.SHORT_HORIZON,
) -> Fits:
    """Descend, in place, until each fit settles, takes `steps` steps, or has no hope of `bar`."""
    assert fits.alpha.shape[2] == len(problem.targets.row_weights)  # the kernels check no bounds
    affordable = int(tuning.CALL_WORK / problem.step_work(fits.k, fits.c))
    at_once = max(1, min(affordable, steps))

    def descend(member: int) -> None:
        kernels.descend(problem, fits, member, at_once, tol, bar, horizon, *NO_SUMMARY)

    status = fits.record[:, STATUS]  # a view, which the kernel updates
    status[:] = RUNNING
    for _ in range(0, steps, at_once):
        running = np.flatnonzero(status == RUNNING).tolist()
        if not running:
            break
        run_all(descend, running)
    return fits


def _chase(problem: Problem, fits: Fits, best: Fits, budget: Budget) -> None:
    """Descend these fits for as long as they have hope of rivalling the best."""
    bar = budget.bar(best)
    run(problem, fits, budget.rough, tuning.MOST_SEARCH_STEPS, bar=bar, horizon=budget.horizon)


def _trials(
    geometry: Geometry, best: Fits, count: int, budget: Budget, rng: np.random.Generator
) -> Fits:
    """The starts of one round: mostly swaps in the best fit, and a few of another kind."""
    few = count // tuning.OTHERWISE
    swaps = shaken(geometry, best, count - few, rng)
    if budget.starts:
        return Fits.joined([swaps, fresh(geometry, best.k, best.c, few, rng)])
    return Fits.joined([swaps, nudged(geometry, best, few, rng)])


def _returns(ends: np.ndarray, best: Fits) -> int:
    """How many descents have ended at the best minimum."""
    return int(np.count_nonzero(ends <= best.loss[0] * (1 + tuning.RETURNED)))


def ranking(problem: Problem, loss: np.ndarray) -> np.ndarray:
    """Best first. Near ties keep their order, so that rounding does not pick the winner."""
    floor = problem.negligible_loss + kernels.TINY
    ratios = np.maximum(loss, floor) / max(loss.min(), floor)
    return np.argsort(np.floor(np.log(ratios) / NEAR_TIE), kind="stable")


def finalists(problem: Problem, fits: Fits, keep: int) -> Fits:
    """Up to `keep` fits, best first, and only one from each minimum."""
    order = ranking(problem, fits.loss)
    loss = fits.loss[order]
    distinct = np.append(True, loss[1:] > loss[:-1] * (1 + tuning.DISTINCT))
    if problem.faithfulness and keep > 1:
        distinct = _of_other_items(fits, order, distinct, keep)
    return fits.take(order[distinct][:keep])


def _of_other_items(fits: Fits, order: np.ndarray, distinct: np.ndarray, keep: int) -> np.ndarray:
    """Which of the ranked fits are distinct, once their ingredients count as well as their loss.

    A faithful loss determines the ingredients, whereas the paper's leaves them to chance.
    """
    ingredients = np.hstack([fits.beta.sum(axis=1), fits.theta.sum(axis=1)])[order]
    distinct = distinct.copy()
    kept: list[int] = []
    for place, own in enumerate(ingredients):
        moved = np.abs(ingredients[kept] - own).sum(axis=1) / 2
        distinct[place] |= (moved > tuning.OTHER_ITEMS).all()
        if distinct[place]:
            kept.append(place)
        if len(kept) == keep:
            break
    return distinct


def contenders(problem: Problem, fits: Fits, keep: int) -> Fits:
    """The best fit, and up to `keep` in all of those that are about as good."""
    best = finalists(problem, fits, keep)
    close = best.loss <= best.loss[0] * (1 + tuning.RIVAL)
    return best.first(max(1, int(np.count_nonzero(close))))


def worth_refining(problem: Problem, fits: Fits) -> Fits:
    """Of a stand-in's finalists, those near the best, as far as this larger problem can afford."""
    limit = tuning.WORTH_REFINING * fits.loss[0] + problem.negligible_loss
    close = max(1, int(np.count_nonzero(fits.loss <= limit)))
    affordable = max(2, int(tuning.SEARCH_WORK / problem.step_work(fits.k, fits.c)))
    return fits.first(min(close, affordable))
