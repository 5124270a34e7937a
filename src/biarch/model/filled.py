"""Keeping the values of Z off filled cells, where a fit almost as good allows it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from biarch.model.misfit import Misfit, measure
from biarch.model.result import MOSTLY
from biarch.parallel.blocks import Rows, Tally, by_longer_side
from biarch.parallel.matrices import fetch
from biarch.prepare.prepared import Prepared
from biarch.solver.data import Size, Solution, by_block
from biarch.solver.problem import WorkingSet
from biarch.solver.solve import Solver
from biarch.solver.starts import inherited

ALMOST = 1.01  # times the RSS on the observed cells
MOST_TRIES, MOST_STREAMED_TRIES = 8, 2
Allowed = tuple[np.ndarray, np.ndarray]


class Measured(NamedTuple):
    solution: Solution
    misfit: Misfit
    filled: np.ndarray  # k x m: the share of each value of βX that comes from filled cells

    @classmethod
    def of(cls, prepared: Prepared, solution: Solution) -> "Measured":
        observed, data, beta = prepared.panel.values, prepared.data, solution.beta
        misfit = measure(
            observed, solution.alpha, solution.profiles, data.row_weights, data.column_weights
        )
        used = np.flatnonzero(beta.any(axis=0) & (prepared.gaps.in_rows > 0))
        filled = (
            beta[:, used] @ np.isnan(fetch(observed, used))
            if len(used)
            else np.zeros((len(beta), data.shape[1]))
        )
        return cls(solution, misfit, filled)

    def doubtful(self) -> np.ndarray:
        """Which values of Z rest mostly on filled cells. Times of no weight have no bearing on the fit."""
        theta = self.solution.theta
        return (
            by_block(self.filled, theta.T)
            if len(theta)
            else self.filled * (self.misfit.column_weights > 0)
        ) > MOSTLY


def off_filled_cells(
    prepared: Prepared, shape: Size, solver: Solver, found: WorkingSet
) -> Measured:
    """Bar the curves, or the times, whose gaps a value rests on, and descend again, for as long as that helps."""
    best = Measured.of(prepared, solver.solution(found))
    if prepared.completer is None or prepared.completer.smooth:
        return best
    allowed, limit = (
        (prepared.data.row_weights > 0, prepared.data.time_weights > 0),
        ALMOST * best.misfit.rss,
    )
    options = _options(prepared, best, allowed)
    for _ in range(MOST_STREAMED_TRIES if solver.streamed else MOST_TRIES):
        if (narrower := next(options, None)) is None:
            break
        old = best.solution
        start = (
            inherited(old.beta, old.alpha, narrower[0]),
            inherited(old.theta, old.gamma, narrower[1]),
        )
        trial = Measured.of(
            prepared, solver.solution(solver.resume(shape, *start, narrower, nearby=True))
        )
        if trial.misfit.rss <= limit and trial.doubtful().sum() < best.doubtful().sum():
            best, allowed = trial, narrower
            options = _options(prepared, best, allowed)
    return best


def _options(prepared: Prepared, fit: Measured, allowed: Allowed) -> Iterator[Allowed]:
    """For all doubtful values at once and then for each archetype's, and first on the side that has more to spare."""
    doubtful, (n, m), solution = fit.doubtful(), prepared.data.usable, fit.solution
    archetypes = np.flatnonzero(doubtful.any(axis=1))
    for group in [archetypes, *archetypes[:, None]][: len(archetypes) + (len(archetypes) > 1)]:
        for side in (0,) if not len(solution.theta) else (1, 0) if m > n else (0, 1):
            if side:
                barred = (fit.filled[group] > MOSTLY).reshape(-1, len(allowed[1])).any(axis=0)
            else:
                which = np.asarray(doubtful[group].any(axis=0))
                mixtures = np.kron(np.eye(prepared.data.blocks), solution.theta)
                barred = _rest_on_gaps(prepared, mixtures[which] if len(mixtures) else which)
            narrower = allowed[side] & ~barred
            if narrower.sum() >= len(solution.theta if side else solution.beta):
                yield (allowed[0], narrower) if side else (narrower, allowed[1])


def _rest_on_gaps(prepared: Prepared, times: np.ndarray) -> np.ndarray:
    """Which curves lack any of some times, given as a mask, or most of any mixture of times, given as rows of θ."""
    used = np.flatnonzero(times if times.ndim == 1 else times.any(axis=0))
    oriented, flipped = by_longer_side(prepared.panel.values)
    if flipped:
        missing = np.isnan(fetch(oriented, used)).T
    else:
        missing = (
            Rows(oriented)
            .reduce(lambda chunk, *_: Tally(per_row=(np.isnan(chunk[:, used]).T,)))
            .per_row[0]
            .T
        )
    return (
        missing.any(axis=1)
        if times.ndim == 1
        else (missing @ times[:, used].T > MOSTLY).any(axis=1)
    )
