"""The global search: race spread-out starts, then move archetypes until it keeps finding the same minimum."""

from math import ceil
from typing import NamedTuple

import numpy as np

from biarch.parallel.threads import run_all
from biarch.solver import kernels, tuning
from biarch.solver.problem import GAIN, NO_SUMMARY, RUNNING, STATUS, Fits, Problem
from biarch.solver.starts import Geometry, fresh, nudged, shaken
from biarch.solver.tuning import LONG_HORIZON, MOST_SEARCH_STEPS, NEAR, ROUGH, SAME, SHORT_HORIZON


class Budget(NamedTuple):
    """How hard to look for the best minimum, and how closely to approach it."""

    starts: int  # fresh starts in the first race. With none, the search stays near the known ones.
    patience: int  # trials in a row that may find nothing better
    returns: int = (
        tuning.MOST_STARTS
    )  # once this many descents have ended at the best minimum, the search stops
    horizon: int = (
        SHORT_HORIZON  # steps at its present pace that a fit is granted to get below the bar
    )
    finalists: int = tuning.FINALISTS  # minima of a stand-in that go on to the real problem
    tol: float = tuning.TIGHT  # of the last descent
    passes: int = tuning.MOST_PASSES  # over data that are streamed
    rounds: int = tuning.MOST_ROUNDS  # of trials
    near: float = NEAR  # on a stand-in, minima within this share of the best are followed up
    legs: int = 0  # of the search of a large panel: see `relay`

    @classmethod
    def of(cls, problem: Problem, k: int, c: int) -> "Budget":
        """Local minima multiply with the archetypes, and with the items that could be one."""
        affordable = tuning.SEARCH_WORK / problem.step_work(k, c)
        trials = min(1.1 * (k + c - 2) ** 2 if c else 6 * k, tuning.MOST_TRIALS, affordable)
        starts = min(max(3 * (k + c) - 4, 4), tuning.MOST_STARTS, max(round(trials), 8))
        choices = (np.log2(min(problem.rows.shape)) / 4.8) ** 3 if c else 1
        # A panel that is long on both sides gets more of everything, as far as the work allows.
        more = max(1, min(choices, affordable / max(trials, 1)))
        horizon = round(more * LONG_HORIZON) if more * trials > 20 else SHORT_HORIZON
        legs = min(tuning.MOST_LEGS, ceil(tuning.LEG_WORK / max(k, c) ** 2))
        return cls(starts, round(more * trials), round(more * starts * 2 / 3), horizon, legs=legs)

    def times(self, effort: float) -> "Budget":
        starts, returns = ceil(self.starts * effort), ceil(self.returns * effort)
        patience, legs = round(self.patience * effort), ceil(self.legs * effort)
        return self._replace(starts=starts, patience=patience, returns=returns, legs=legs)

    @property
    def rough(self) -> float:
        """The tolerance of the search."""
        return max(ROUGH, self.tol)

    def bar(self, best: Fits) -> float:
        """The RSS that a descent must have hope of. On a stand-in, which ranks only roughly, near misses count too."""
        return best.rss.min() * (1 - SAME if self.finalists == 1 else 1 + self.near)


def run(
    problem: Problem,
    fits: Fits,
    tol: float,
    steps: int,
    bar: float = np.inf,
    horizon: int = SHORT_HORIZON,
) -> Fits:
    """Descend, in place, until each fit settles, takes `steps` steps, or has no hope of getting below `bar`."""
    assert fits.alpha.shape[2] == len(problem.targets.row_weights)  # the kernels check no bounds
    at_once = max(1, min(int(tuning.CALL_WORK / problem.step_work(*fits.size)), steps))
    status = fits.record[:, STATUS]
    status[:] = RUNNING
    for _ in range(0, steps, at_once):
        running = np.flatnonzero(status == RUNNING).tolist()
        if not running:
            break
        run_all(
            lambda member: kernels.descend(
                problem, fits, member, at_once, tol, bar, horizon, *NO_SUMMARY
            ),
            running,
        )
    return fits


def race(problem: Problem, fits: Fits, budget: Budget) -> Fits:
    """These starts, descended as far as they have hope. The early leaders set the bar."""
    if len(fits.rss) > 2:
        run(problem, fits, budget.rough, 4)
        fits = fits.take(ranking(problem, fits.rss - 3 * fits.record[:, GAIN]))
    leaders, rest = fits.first(2), Fits(*(part[2:] for part in fits))
    run(problem, leaders, budget.rough, MOST_SEARCH_STEPS)
    run(problem, rest, budget.rough, MOST_SEARCH_STEPS, budget.bar(leaders), budget.horizon)
    return fits


def search(
    geometry: Geometry, k: int, c: int, budget: Budget, rng: np.random.Generator, known: list[Fits]
) -> Fits:
    """The best minima found from `known` starts and fresh ones. `c` is 0 in plain archetype analysis."""
    problem, keep = geometry.problem, budget.finalists
    trials = race(problem, Fits.joined([*known, fresh(geometry, k, c, budget.starts, rng)]), budget)
    best, ends, failures = finalists(problem, trials, keep), trials.rss, 0
    for _ in range(budget.rounds):
        if failures >= budget.patience or best.rss[0] <= 1e-14 * problem.total:
            break
        # One round is made in any case, since all the starts can share a blind spot.
        wanted = max(2 * (budget.returns - _returns(ends, best)), k + c)
        before, count = best.rss[0], min(wanted, tuning.ROUND, budget.patience - failures)
        few = count // tuning.OTHERWISE
        moved = shaken(geometry, best, count - few, rng)
        trials = Fits.joined(
            [
                moved,
                fresh(geometry, k, c, few, rng)
                if budget.starts
                else nudged(geometry, best, few, rng),
            ]
        )
        run(problem, trials, budget.rough, MOST_SEARCH_STEPS, budget.bar(best), budget.horizon)
        best, ends = (
            finalists(problem, Fits.joined([best, trials]), keep),
            np.append(ends, trials.rss),
        )
        failures += count
        if best.rss[0] < before * (1 - 5 * SAME):  # a rugged landscape deserves a longer look
            patience, horizon = (
                max(budget.patience, 2 * budget.starts),
                max(budget.horizon, LONG_HORIZON),
            )
            budget, failures = budget._replace(patience=patience, horizon=horizon), 0
        if _returns(ends, best) >= budget.returns:
            break
    return best


def _returns(ends: np.ndarray, best: Fits) -> int:
    return int(np.count_nonzero(ends <= best.rss[0] * (1 + tuning.RETURNED)))


def ranking(problem: Problem, rss: np.ndarray) -> np.ndarray:
    """Best first. Near ties keep their order, so that rounding in the data does not pick the winner."""
    floor = 1e-14 * problem.total + 1e-300
    ratios = np.maximum(rss, floor) / max(rss.min(), floor)
    return np.argsort(np.floor(np.log(ratios) / 1e-6), kind="stable")


def finalists(problem: Problem, fits: Fits, keep: int) -> Fits:
    order = ranking(problem, fits.rss)
    rss = fits.rss[order]
    distinct = np.append(True, rss[1:] > rss[:-1] * (1 + 5 * SAME))
    return fits.take(order[distinct][:keep])


def worth_refining(problem: Problem, fits: Fits) -> Fits:
    """Of a stand-in's finalists, those near the best, and no more than are affordable on this larger problem."""
    close = int(np.count_nonzero(fits.rss <= 1.05 * fits.rss[0] + 1e-14 * problem.total))
    return fits.first(
        min(max(close, 1), max(2, int(tuning.SEARCH_WORK / problem.step_work(*fits.size))))
    )
