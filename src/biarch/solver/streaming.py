"""The same descent on data too large to copy: one pass per step, with β chosen from a working set of rows."""

import numpy as np

from biarch.parallel.matrices import fetch
from biarch.parallel.threads import run_all
from biarch.solver import kernels, passes
from biarch.solver.data import Data, by_block
from biarch.solver.problem import NO_SUMMARY, RUNNING, STATUS, Fits, Problem, WorkingSet


def directions_of(problem: Problem, fits: Fits) -> np.ndarray:
    """The direction, over the columns, in which each row archetype of each fit would like to leave the hull."""
    fits = problem.restart(fits)
    return np.concatenate(
        run_all(lambda member: _step(problem, fits, member, NO_SUMMARY, 0.0), range(len(fits.rss)))
    )


def descend(
    data: Data,
    centre: np.ndarray,
    total: float,
    start: WorkingSet,
    directions: np.ndarray,
    allowed: tuple[np.ndarray, np.ndarray],
    tol: float,
    most_passes: int,
) -> WorkingSet:
    """Descend on all of `data`, whose sum of squares about `centre` is `total`, using the allowed rows and columns."""
    working = start.trimmed()
    values = fetch(data.values, working.rows)
    for _ in range(most_passes):
        summary, nominees = passes.nominate(
            data, centre, working.fits.next_profiles[0], directions, allowed[0]
        )
        if len(new := np.setdiff1d(nominees, working.rows)):
            rows = np.concatenate([working.rows, new])
            values = np.concatenate([values, fetch(data.values, new)])[np.argsort(rows)]
            working = working.over(np.sort(rows))
        problem = Problem.of(
            Data(values, data.row_weights[working.rows], data.column_weights, data.blocks), centre
        )
        problem = problem.allowing(allowed[0][working.rows], allowed[1])._replace(total=total)
        directions = _step(problem, working.fits, 0, summary, tol)
        if working.fits.record[0, STATUS] != RUNNING:
            break
    return working


def _step(
    problem: Problem, fits: Fits, member: int, summary: tuple[np.ndarray, ...], tol: float
) -> np.ndarray:
    descent = kernels.descend(problem, fits, member, 1, tol, np.inf, 0, *summary).reshape(
        fits.size[0], -1
    )
    return by_block(descent, fits.theta[member]) if fits.theta.size else descent
