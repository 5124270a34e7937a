"""By the paper's criterion many fits can share the least RSS. The most faithful one is taken.

That is the limit of the faithful fit as λ falls to 0, so it is found by letting λ fall.
"""

from math import ceil

import numpy as np

from biarch.solver import clouds, kernels, search, tuning
from biarch.solver.problem import NO_SUMMARY, Fits, Problem


def exist(problem: Problem, least: Fits) -> bool:
    """Whether other archetypes have this fit's RSS.

    An archetype that presses on the hull is held there. One at rest may lie inside it, where many
    mixtures give the same point. Where one side has more archetypes than the other, one that
    presses lightly may also be free to slide along a face, which leaves their span as it is.
    """
    if least.loss[0] <= problem.negligible_loss:
        return True
    pressure = _least_pressure(problem, least)
    if pressure < tuning.AT_REST:
        return True
    if least.k == least.c or pressure > tuning.LIGHT_PRESSURE:
        return False
    slid = fallen(problem, least, least, tuning.PROBING)
    if slid is None:
        return False
    moves = np.abs(slid.beta - least.beta).max(), np.abs(slid.theta - least.theta).max()
    return max(moves) > tuning.SLID


def _least_pressure(problem: Problem, fit: Fits) -> float:
    """The least that an archetype could gain by leaving the hull, as a share of the loss."""
    copy = problem.restart(fit)
    descent, _ = kernels.descend(problem, copy, 0, 1, 0.0, np.inf, 0, *NO_SUMMARY)
    time_weights = problem.targets.column_weights[: fit.theta.shape[2]]
    row_masses = np.square(copy.alpha[0]) @ problem.targets.row_weights
    column_masses = np.square(copy.gamma[0]) @ time_weights
    # What each value of Z would gain by moving alone, summed over the blocks.
    squares = np.square(descent).reshape(fit.k, -1, fit.c).sum(axis=1)
    gains = squares / (np.outer(row_masses, column_masses) + kernels.TINY)
    free_rows, free_columns = problem.movable(fit)
    by_archetype = np.append(gains.sum(axis=1)[free_rows], gains.sum(axis=0)[free_columns])
    return by_archetype.min(initial=np.inf) / fit.loss[0]


def fallen(problem: Problem, fits: Fits, least: Fits, stages: tuple[float, ...]) -> Fits | None:
    """Descend at each λ in turn, then at 0. Return the most faithful end with the `least` RSS."""
    with_clouds = clouds.faithful(problem, stages[0])
    affordable = ceil(tuning.FALLING_WORK / problem.step_work(fits.k, fits.c) / len(fits.loss))
    steps = min(affordable, tuning.MOST_FALLING_STEPS)
    for faithfulness in stages:
        stage = with_clouds._replace(faithfulness=faithfulness)
        tol = tuning.FALLING_TOL * faithfulness
        fits = search.run(stage, stage.restart(fits), tol, steps)
    fits = fits.take(np.argsort(fits.loss, kind="stable"))
    fits = search.run(problem, problem.restart(fits), tuning.TIGHT, tuning.MOST_STEPS)
    highest = least.loss[0] * (1 + tuning.TIED) + problem.negligible_loss
    tied = np.flatnonzero(fits.loss <= highest)
    return fits.take(tied[:1]) if len(tied) else None
