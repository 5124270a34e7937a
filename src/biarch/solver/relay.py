"""The search of a large panel, in legs. Each has a new small sample, so that no one sample's luck picks the winner.

With many rows, the best minima rest on a few that happen to be extreme at the chosen times. No sample has those, so
the fits nominate them from all of the data.
"""

import numpy as np

from biarch.solver import passes, search, streaming, tuning
from biarch.solver.outline import Outline
from biarch.solver.problem import Fits, Problem, WorkingSet
from biarch.solver.search import Budget


def opening(budget: Budget) -> Budget:
    """For the search before the first leg: a race alone, whose many ends nominate a wide choice of rows."""
    return budget._replace(patience=0, horizon=tuning.SHORT_HORIZON, finalists=budget.starts)


def improve(
    outline: Outline, problem: Problem, found: WorkingSet, budget: Budget, rng: np.random.Generator
) -> tuple[Problem, WorkingSet]:
    """The best minima by the large sample, and that `problem` over the rows that they now need."""
    each_leg = budget._replace(
        starts=0,  # after the opening race, changes to the best fit find more than fresh starts do
        rounds=tuning.LEG_ROUNDS,
        horizon=min(budget.horizon, tuning.LONG_HORIZON),
        near=tuning.NEAR / 2,  # a calibrated sample ranks minima better than a plain one
        tol=3 * tuning.ROUGH,
    )
    for leg in range(budget.legs):
        if leg % 2 == 0:
            nominees = passes.furthest(outline.data, streaming.directions_of(problem, found.fits))
            found = found.over(np.union1d(found.rows, nominees))
            problem = outline.judging(found.rows)
        geometry = outline.searching(problem, rng)
        known = geometry.problem.restart(found.fits.first(tuning.CARRIED) if leg else found.fits)
        ends = search.search(geometry, *known.size, each_leg, rng, [known])
        # The leaders also enter as they were, since a small sample can draw them away from a true minimum.
        fits = problem.restart(Fits.joined([known.first(2), ends]))
        search.run(problem, fits, 10 * tuning.ROUGH, tuning.JUDGING_STEPS)
        found = found._replace(fits=search.finalists(problem, fits, budget.finalists))
    return problem, found._replace(fits=search.worth_refining(problem, found.fits.first(4)))
