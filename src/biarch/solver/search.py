"""The global search: race spread-out starts, then swap archetypes until that stops helping."""

from typing import NamedTuple

import numpy as np

from biarch.parallel.threads import run_all
from biarch.solver import kernels
from biarch.solver.starts import Landscape, fresh, shaken
from biarch.solver.state import GAIN, HORIZON, STATUS, Fits, Problem, Status

ROUGH = 1e-5  # the tolerance at which minima can be told apart
SAME = 1e-4  # fits this close in RSS count as one minimum
SHORT, LONG = 20, 100  # horizons
NEAR = 2e-3  # how far above the best a near miss lies
ROUND, MOST_ROUNDS = 16, 40
MOST_SEARCH_STEPS = 200
CALL_WORK = 2e8  # multiplications in one kernel call, during which Ctrl-C has to wait


class Effort(NamedTuple):
    starts: int  # fresh starts in the first race
    patience: int  # changes in a row that may find nothing
    horizon: int = SHORT  # steps at its present pace that a fit is granted to get below the bar


def step_work(problem: Problem, k: int, c: int) -> float:
    """Roughly the multiplications in one step of one fit."""
    n, m = problem.rows.shape
    return n * m * k + 10 * (n * (k + 2) ** 2 + m * (c + 2) ** 2)


def run(problem: Problem, fits: Fits, tol: float, steps: int, bar: float = np.inf, horizon: int = SHORT) -> Fits:
    """Descend, in place, until each fit settles, takes `steps` steps, or has no hope of getting below `bar`."""
    work = step_work(problem, fits.beta.shape[1], fits.theta.shape[1])
    at_once = max(1, min(int(CALL_WORK / work), steps))
    status = fits.record[:, STATUS]
    status[:] = Status.RUNNING
    fits.record[:, HORIZON] = horizon
    for _ in range(0, steps, at_once):
        running = np.flatnonzero(status == Status.RUNNING).tolist()
        if not running:
            break
        run_all(lambda member: kernels.descend(problem, fits, member, at_once, tol, bar, kernels.NO_SUMMARY), running)
    return fits


def race(problem: Problem, fits: Fits, keep: int = 1, horizon: int = SHORT) -> Fits:
    """The best `keep` distinct minima of these starts, best first. The early leaders set the bar."""
    if len(fits.rss) > 2:
        run(problem, fits, ROUGH, 4)
        fits = fits.take(ranking(problem, fits.rss - 3 * fits.record[:, GAIN]))
    leaders, rest = Fits(*(part[:2] for part in fits)), Fits(*(part[2:] for part in fits))
    run(problem, leaders, ROUGH, MOST_SEARCH_STEPS)
    run(problem, rest, ROUGH, MOST_SEARCH_STEPS, _bar(leaders, keep), horizon)
    return finalists(problem, fits, keep)


def search(
    land: Landscape, k: int, c: int, effort: Effort, rng: np.random.Generator, known: list[Fits], keep: int
) -> Fits:
    """The best `keep` minima found from `known` starts and fresh ones. `c` is 0 in plain archetype analysis."""
    problem = land.problem
    best = race(problem, Fits.joined([*known, fresh(land, k, c, effort.starts, rng)]), keep, effort.horizon)
    patience, horizon, failures = effort.patience, effort.horizon, 0
    for _ in range(MOST_ROUNDS):
        if failures >= patience or best.rss[0] <= 1e-12 * problem.total:
            break
        before, count = best.rss[0], min(ROUND, patience - failures)
        trials = run(problem, shaken(land, best, count, rng), ROUGH, MOST_SEARCH_STEPS, _bar(best, keep), horizon)
        best, failures = finalists(problem, Fits.joined([best, trials]), keep), failures + count
        if best.rss[0] < before * (1 - 5 * SAME):  # a rugged landscape deserves a longer look
            patience, horizon, failures = 2 * effort.patience, LONG, 0
    return best


def _bar(best: Fits, keep: int) -> float:
    """On a stand-in, whose ranking is only roughly right, near misses are followed up too."""
    return best.rss.min() * (1 - SAME if keep == 1 else 1 + NEAR)


def ranking(problem: Problem, rss: np.ndarray) -> np.ndarray:
    """Best first. Near ties keep their order, so that rounding in the data does not pick the winner."""
    floor = 1e-12 * problem.total + 1e-300
    ratios = np.maximum(rss, floor) / max(rss.min(), floor)
    return np.argsort(np.floor(np.log(ratios) / 1e-6), kind="stable")


def finalists(problem: Problem, fits: Fits, keep: int) -> Fits:
    order = ranking(problem, fits.rss)
    rss = fits.rss[order]
    distinct = np.append(True, rss[1:] > rss[:-1] * (1 + 5 * SAME))
    return fits.take(order[distinct][:keep])
