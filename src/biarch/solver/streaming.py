"""The descent on data too large to copy: a pass for each step, and β on a working set of rows."""

import numpy as np

from biarch.parallel.matrices import fetch
from biarch.parallel.threads import run_all
from biarch.solver import clouds, kernels, passes
from biarch.solver.data import Data, by_block
from biarch.solver.problem import (
    NO_SUMMARY,
    RUNNING,
    STATUS,
    Cloud,
    Fits,
    Problem,
    Summary,
    WorkingSet,
)


def directions_of(problem: Problem, fits: Fits) -> np.ndarray:
    """The direction, over the columns, in which each row archetype would like to leave the hull."""
    copy = problem.restart(fits)  # it takes a step to find out

    def directions(member: int) -> np.ndarray:
        return _step(problem, copy, member, NO_SUMMARY, tol=0.0)

    return np.concatenate(run_all(directions, range(len(copy.loss))))


def descend(
    data: Data,
    start: WorkingSet,
    *,
    centre: np.ndarray,
    total: float,
    faithfulness: float,
    times: Cloud | None,
    directions: np.ndarray,
    allowed: tuple[np.ndarray, np.ndarray],
    tol: float,
    most_passes: int,
) -> WorkingSet:
    """Descend on all of `data`, whose sum of squares about `centre` is `total`.

    Archetypes are built from the `allowed` rows and columns. The first pass nominates the rows
    that are furthest along `directions`.
    """
    allowed_rows, allowed_columns = allowed
    working = start.trimmed()
    values = fetch(data.values, working.rows)
    for _ in range(most_passes):
        profiles = working.fits.next_profiles[0]
        drawn = passes.Drawn(working.fits.next_beta[0] @ values, faithfulness)
        summary, nominees = passes.nominate(data, centre, profiles, drawn, directions, allowed_rows)
        new = np.setdiff1d(nominees, working.rows)
        if len(new):  # only these are fetched, since the data may be on disk or on a cluster
            rows = np.concatenate([working.rows, new])
            values = np.concatenate([values, fetch(data.values, new)])[np.argsort(rows)]
            working = working.over(np.sort(rows))

        held = data.with_rows(working.rows, values)
        problem = Problem.of(held, centre).allowing(allowed_rows[working.rows], allowed_columns)
        problem = problem._replace(total=total)  # the summary, and so the loss, is of all the data
        problem = clouds.faithful(problem, faithfulness, times)
        directions = _step(problem, working.fits, member=0, summary=summary, tol=tol)
        if working.fits.record[0, STATUS] != RUNNING:
            break
    return working


def _step(problem: Problem, fits: Fits, member: int, summary: Summary, tol: float) -> np.ndarray:
    """Take one step of one fit, and return the directions of its row archetypes."""
    steps = 1
    bar = np.inf  # it is never given up, whatever the horizon
    horizon = 0
    of_core, of_drawn = kernels.descend(problem, fits, member, steps, tol, bar, horizon, *summary)
    if not fits.c:
        return of_drawn
    directions = by_block(of_core.reshape(fits.k, -1), fits.theta[member])
    if problem.faithfulness:
        directions += clouds.in_columns(problem, of_drawn)
    return directions
