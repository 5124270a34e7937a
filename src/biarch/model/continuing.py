"""A fit that continues an earlier one: where it starts, and which of its archetypes is which."""

import numpy as np
import pandas as pd

from biarch.errors import InputError, option
from biarch.model.result import Result
from biarch.panel.matching import places_in, times_like
from biarch.prepare.prepared import Prepared
from biarch.solver.data import Size, Solution
from biarch.solver.starts import inherited


def start_from(earlier: Result, prepared: Prepared, shape: Size) -> tuple[np.ndarray, np.ndarray]:
    """The earlier β and θ on this panel's curves and times."""
    if (earlier.k, earlier.c or 0) != shape[:2]:
        raise InputError(
            f"{option('init')} is a fit of another size: it has k = {earlier.k} and c = {earlier.c}."
        )
    if (
        shape.real_rows > earlier.settings.real_curves
        or shape.real_columns > earlier.settings.real_times
    ):
        raise InputError(
            f"Archetypoids can only continue archetypoids, and {option('init')} has none."
        )
    alpha, beta, theta, gamma = _on_labels(earlier, prepared)
    rows, columns = prepared.data.row_weights > 0, prepared.data.time_weights > 0
    return inherited(beta, alpha, rows), inherited(theta, gamma, columns)


def order_like(
    earlier: Result, prepared: Prepared, solution: Solution
) -> tuple[np.ndarray, np.ndarray]:
    """The order of each side's archetypes in which their weights are most like the earlier ones."""
    alpha, _, _, gamma = _on_labels(earlier, prepared)
    return assignment(alpha @ solution.alpha.T), assignment(gamma @ solution.gamma.T)


def assignment(likeness: np.ndarray) -> np.ndarray:
    return pairing(-likeness)[1]


def pairing(distances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows and the columns that pair off at the least total distance."""
    from scipy.optimize import linear_sum_assignment

    return linear_sum_assignment(distances)


def _on_labels(earlier: Result, prepared: Prepared) -> list[np.ndarray]:
    """Alpha, beta, theta and gamma as (archetypes x items), with zeros for the items that are new."""
    arrays, panel = earlier.arrays, prepared.panel
    rows = _places(panel.curves, earlier.curves, "curve")
    factors = [factor[:, rows] * (rows >= 0) for factor in (arrays.alpha.T, arrays.beta)]
    if arrays.theta is None or arrays.gamma is None:
        return factors + [np.zeros((0, prepared.data.shape[1]))] * 2
    times = times_like(panel.times, earlier.times)
    columns = _places(panel.times if times is None else times, earlier.times, "time")
    return factors + [
        factor[:, columns] * (columns >= 0) for factor in (arrays.theta.T, arrays.gamma)
    ]


def _places(labels: pd.Index, earlier: pd.Index, kind: str) -> np.ndarray:
    places = places_in(labels, earlier, kind)
    if (places < 0).all():
        raise InputError(f"{option('init')} has no {kind} in common with this panel.")
    return places
