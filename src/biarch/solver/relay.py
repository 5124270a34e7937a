"""The search of a large panel, in legs.

Each leg has a new small sample, so that no one sample's luck picks the winner. With many rows, the
best minima rest on a few that happen to be extreme at the chosen times. No sample has those, so
the fits nominate them from all of the data.
"""

import numpy as np

from biarch.solver import passes, search, streaming, tuning
from biarch.solver.outline import Outline
from biarch.solver.problem import Fits, Problem, WorkingSet
from biarch.solver.search import Budget


def opening(budget: Budget) -> Budget:
    """For the search before the first leg: a race alone, whose many ends nominate many rows."""
    return budget._replace(patience=0, horizon=tuning.SHORT_HORIZON, finalists=budget.starts)


def improve(
    outline: Outline, problem: Problem, found: WorkingSet, budget: Budget, rng: np.random.Generator
) -> tuple[Problem, WorkingSet]:
    """The large sample's `problem` over the rows that its best minima need, and those minima."""
    if problem.faithfulness:
        budget = budget._replace(finalists=min(budget.finalists, tuning.FAITHFUL_FINALISTS))
        found = found._replace(fits=found.fits.first(tuning.FAITHFUL_FINALISTS))
    each_leg = budget._replace(
        starts=0,  # after the opening race, changes to the best fit find more than fresh starts do
        rounds=tuning.LEG_ROUNDS,
        horizon=min(budget.horizon, tuning.LONG_HORIZON),
        near=tuning.LEG_NEAR,
        tol=tuning.LEG_TOL,
    )
    for leg in range(budget.legs):
        if leg % 2 == 0:  # nominating costs a pass over all of the data
            directions = streaming.directions_of(problem, found.fits)
            nominees = passes.furthest(outline.data, directions)
            found = found.over(np.union1d(found.rows, nominees))
            problem = outline.ranking_problem(found.rows)

        geometry = outline.leg_geometry(problem, rng)
        carried = found.fits if leg == 0 else found.fits.first(tuning.CARRIED)
        known = geometry.problem.restart(carried)
        ends = search.search(geometry, known.k, known.c, each_leg, rng, [known])

        # The leaders also enter as they were: a small sample can draw them off a true minimum.
        fits = problem.restart(Fits.joined([known.first(2), ends]))
        search.run(problem, fits, tuning.COARSE, tuning.RANKING_STEPS)
        found = found._replace(fits=search.finalists(problem, fits, budget.finalists))
    best = search.worth_refining(problem, found.fits.first(tuning.RELAY_FINALISTS))
    return problem, found._replace(fits=best)
