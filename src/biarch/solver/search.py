"""The global search: race spread-out starts, then swap archetypes until that stops helping."""

from typing import NamedTuple

import numpy as np

from biarch.solver import kernels
from biarch.solver.starts import Landscape, fresh, swapped
from biarch.solver.state import GAIN, STATUS, Fits, Problem, Status
from biarch.solver.threads import run_all

ROUGH = 1e-5  # the tolerance at which minima can be told apart
SAME = 1e-4  # fits this close in RSS count as one minimum
HORIZON = 20.0
MOST_SEARCH_STEPS = 200
CALL_WORK = 2e8  # multiplications in one kernel call, during which Ctrl-C has to wait


class Effort(NamedTuple):
    starts: int  # fresh starts in the first race
    swaps: int  # swaps of each archetype in a round
    patience: int  # rounds in a row that may find nothing


def step_work(fits: Fits) -> float:
    """Roughly the multiplications in one step of one fit."""
    (_, k, n), (_, c, m) = fits.beta.shape, fits.theta.shape
    return n * m * k + 10 * (n + m) * (k + c + 2) ** 2


def run(problem: Problem, fits: Fits, tol: float, steps: int, bar: float = np.inf) -> Fits:
    """Descend, in place, until each fit settles, takes `steps` steps, or has no hope of getting below `bar`."""
    at_once = int(np.clip(CALL_WORK / step_work(fits), 1, steps))
    status = fits.record[:, STATUS]
    status[:] = Status.RUNNING
    for _ in range(0, steps, at_once):
        running = np.flatnonzero(status == Status.RUNNING).tolist()
        if not running:
            break
        run_all(lambda member: kernels.descend(problem, fits, member, at_once, tol, bar, HORIZON), running)
    return fits


def race(problem: Problem, fits: Fits, keep: int = 1) -> Fits:
    """The best `keep` distinct minima of these starts, best first. The early leaders set the bar."""
    if len(fits.rss) > 2:
        run(problem, fits, ROUGH, 4)
        fits = fits.take(ranking(problem, fits.rss - 3 * fits.record[:, GAIN]))
    leaders, rest = Fits(*(part[:2] for part in fits)), Fits(*(part[2:] for part in fits))
    run(problem, leaders, ROUGH, MOST_SEARCH_STEPS)
    run(problem, rest, ROUGH, MOST_SEARCH_STEPS, bar=leaders.rss.min() * (1 - SAME))
    return finalists(problem, fits, keep)


def search(
    land: Landscape, k: int, c: int, effort: Effort, rng: np.random.Generator, known: list[Fits], keep: int
) -> Fits:
    """The best `keep` minima found from `known` starts and fresh ones. `c` is 0 in plain archetype analysis."""
    problem = land.problem
    best = race(problem, Fits.joined([*known, fresh(land, k, c, effort.starts, rng)]), keep)
    slots = [(j, -1) for j in range(k) if k > 1] + [(-1, j) for j in range(c) if c > 1]
    failures = 0
    while slots and failures < effort.patience and best.rss[0] > 1e-12 * problem.total:
        bar = best.rss[0] * (1 - SAME)
        trials = run(
            problem, swapped(land, best, np.array(slots * effort.swaps), rng), ROUGH, MOST_SEARCH_STEPS, bar
        )
        best = finalists(problem, Fits.joined([best, trials]), keep)
        failures = 0 if best.rss[0] < bar * (1 - 10 * SAME) else failures + 1
    return best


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
