"""From a prepared panel to a result."""

import numpy as np

from biarch.model.continuing import as_it_was, start_from
from biarch.model.filled_cells import Allowed, Measured, off_filled_cells
from biarch.model.from_solution import label
from biarch.model.result import Result
from biarch.prepare.prepared import Prepared
from biarch.solver.data import Size
from biarch.solver.solve import Solver


def fit(prepared: Prepared, size: Size, earlier: Result | None = None) -> Result:
    """A search from many starts, or a descent from an earlier fit."""
    # The solver's copies of the data are gone by the time that the result is made.
    return label(prepared, _solved(prepared, size, earlier), earlier)


def _solved(prepared: Prepared, size: Size, earlier: Result | None) -> Measured:
    start = None
    if earlier is not None:
        start = start_from(earlier, prepared, size)
        unchanged = as_it_was(earlier, prepared, start)
        if unchanged:
            return unchanged
    rng = np.random.default_rng(prepared.settings.random_state)
    solver = Solver(prepared.data, size, rng, prepared.settings.effort)
    if start is None:
        found = solver.minimise(size, rng).found
    else:
        allowed = Allowed.in_panel(prepared)
        found = solver.resume(size, start.beta, start.theta, allowed, earlier=start)
    if not prepared.gaps.total:  # so there will be no further descent
        solver.release()
    return off_filled_cells(prepared, size, solver, found, start)
