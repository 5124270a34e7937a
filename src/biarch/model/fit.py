"""From a prepared panel to a result."""

from numbers import Real
from typing import Any

import numpy as np

from biarch.errors import InputError, option
from biarch.model.continuing import start_from
from biarch.model.filled import Measured, off_filled_cells
from biarch.model.label import label
from biarch.model.result import Result, as_result
from biarch.prepare.prepared import Prepared
from biarch.solver.data import Size
from biarch.solver.solve import Solver

LEAST_EFFORT, MOST_EFFORT = 0.1, 100


def fit(
    prepared: Prepared, shape: Size, random_state: Any, effort: float = 1, init: Any = None
) -> Result:
    """A search from many starts or, with `init`, a descent from that earlier fit."""
    earlier = None if init is None else as_result(init)
    return label(
        prepared,
        shape,
        _solved(prepared, shape, generator(random_state), effort, earlier),
        random_state,
        earlier,
    )


def _solved(
    prepared: Prepared, shape: Size, rng: np.random.Generator, effort: float, earlier: Result | None
) -> Measured:
    solver, allowed = (
        solver_for(prepared, shape, rng, effort),
        (prepared.data.row_weights > 0, prepared.data.time_weights > 0),
    )
    if earlier is None:
        found = solver.minimise(shape, rng).found
    else:
        found = solver.resume(shape, *start_from(earlier, prepared, shape), allowed)
    if prepared.completer is None:
        solver.release()
    return off_filled_cells(prepared, shape, solver, found)


def solver_for(prepared: Prepared, largest: Size, rng: np.random.Generator, effort: Any) -> Solver:
    if not (isinstance(effort, Real) and LEAST_EFFORT <= float(effort) <= MOST_EFFORT):
        raise InputError(
            f"{option('effort')} must be a number from {LEAST_EFFORT} to {MOST_EFFORT}, not {effort!r}."
        )
    return Solver(prepared.data, largest, rng, float(effort))


def generator(random_state: Any) -> np.random.Generator:
    """A generator of our own. NumPy's global state is never used."""
    if isinstance(random_state, np.random.RandomState):
        random_state = random_state.randint(2**31)
    try:
        return np.random.default_rng(random_state)
    except (TypeError, ValueError):
        raise InputError(
            f"The seed must be a whole number of at least 0, not {random_state!r}."
        ) from None
