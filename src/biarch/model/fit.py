"""From a prepared panel to a result."""

from collections.abc import Sequence
from copy import deepcopy

import numpy as np

from biarch.model.continuing import has_same_errors, may_be_same_problem, start_from
from biarch.model.filled_cells import Allowed, Measured, off_filled_cells
from biarch.model.from_solution import label
from biarch.model.result import Result
from biarch.prepare.prepared import Prepared
from biarch.solver.data import Size, Solution
from biarch.solver.problem import Fits
from biarch.solver.sparse_solve import AnySolver, solver_for


def fit(prepared: Prepared, size: Size, earlier: Result | None = None) -> Result:
    """A search from many starts, or a descent from an earlier fit."""
    start = None
    if earlier is not None:
        start = start_from(earlier, prepared, size)
        # The same problem keeps its answer. A further descent would move it: along directions in
        # which the RSS is flat, or back onto the filled cells that it was kept off.
        if may_be_same_problem(earlier, prepared, start):
            again = label(prepared, Measured.of(prepared, deepcopy(start)), earlier)
            if has_same_errors(earlier, again):
                return again
    # The solver's copies of the data are gone by the time that the result is made.
    return label(prepared, _solved(prepared, size, start), earlier)


def _solved(prepared: Prepared, size: Size, start: Solution | None) -> Measured:
    rng = np.random.default_rng(prepared.settings.random_state)
    solver = solver_for(prepared.data, size, rng, prepared.settings.effort)
    if start is None:
        return searched(prepared, size, solver, rng)
    allowed = Allowed.in_panel(prepared)
    found = solver.resume(size, start.beta, start.theta, allowed, earlier=start)
    return off_filled_cells(prepared, size, solver, found, start)


def searched(
    prepared: Prepared,
    size: Size,
    solver: AnySolver,
    rng: np.random.Generator,
    known: Sequence[Fits] = (),
) -> Measured:
    """The best fit that a full search finds, with its rivals. It is the solver's last work."""
    minimum = solver.minimise(size, rng, known=known)
    best = off_filled_cells(prepared, size, solver, solver.untied(size, minimum.found))
    rivals = [Measured.of(prepared, solver.solution(rival)) for rival in minimum.rivals]
    return best._replace(rivals=tuple(rivals))
