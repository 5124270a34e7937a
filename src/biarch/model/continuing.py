"""A fit that continues an earlier one: where it starts, and which of its archetypes is which."""

from math import isclose
from typing import NamedTuple

import numpy as np
import pandas as pd

from biarch.errors import InputError, option
from biarch.model.cautions import EXACT
from biarch.model.filled_cells import Allowed
from biarch.model.result import Result
from biarch.panel.matching import places_in, times_like
from biarch.prepare.prepared import Prepared
from biarch.prepare.steps import Steps
from biarch.solver.data import Size, Solution, by_block
from biarch.solver.starts import anchored, inherited
from biarch.specification.settings import Specification

# Sums of squares that agree this closely are the same but for the order of their terms.
SAME_RSS = 1e-10


class Carried(NamedTuple):
    """Earlier factors on a panel's own labels, as (archetypes x items), with 0 for a new item."""

    alpha: np.ndarray
    beta: np.ndarray
    theta: np.ndarray
    gamma: np.ndarray

    @classmethod
    def of(cls, earlier: Result, prepared: Prepared) -> "Carried":
        arrays = earlier.arrays
        rows = _places(prepared.panel.curves, earlier.curves, "curve")
        alpha = _on(rows, arrays.alpha.T)
        beta = _on(rows, arrays.beta)
        if arrays.theta is None or arrays.gamma is None:
            none = np.zeros((0, prepared.data.shape[1]))
            return cls(alpha, beta, none, none)
        times = times_like(prepared.panel.times, earlier.times)
        columns = _places(prepared.panel.times if times is None else times, earlier.times, "time")
        return cls(alpha, beta, _on(columns, arrays.theta.T), _on(columns, arrays.gamma))


def _on(places: np.ndarray, factor: np.ndarray) -> np.ndarray:
    return np.where(places >= 0, factor[:, places], 0)


def _places(labels: pd.Index, earlier: pd.Index, kind: str) -> np.ndarray:
    places = places_in(labels, earlier, kind)
    if (places < 0).all():
        raise InputError(f"The earlier fit has no {kind} in common with this panel.")
    return places


def scales_to_keep(earlier: Result, settings: Specification) -> dict[str, Steps]:
    """The earlier steps of the indicators that are transformed and screened as they were."""
    kept = {}
    for name, part in earlier.named_parts.items():
        transforms = settings.of_indicator(name).transforms or ()
        before = part.settings.transforms or ()
        screens_alike = settings.as_is == part.settings.as_is
        scales_alike = settings.scale == part.settings.scale
        if transforms == before and screens_alike and scales_alike:
            kept[name] = part._first.steps
    return kept


def start_from(earlier: Result, prepared: Prepared, size: Size) -> Solution:
    """The earlier fit on this panel's values. A new curve or time has no weights yet."""
    if (earlier.k, earlier.c or 0) != (size.k, size.c):
        raise InputError(
            f"{option('init')} is a fit of another size: "
            f"it has k = {earlier.k} and c = {earlier.c}."
        )
    if prepared.settings.archetypoids not in _archetypoids_within(earlier.settings.archetypoids):
        raise InputError(
            f"Archetypoids can only continue archetypoids, and {option('init')} has none."
        )
    carried = Carried.of(earlier, prepared)
    allowed = Allowed.in_panel(prepared)
    beta = inherited(carried.beta, carried.alpha, allowed.curves)
    theta = inherited(carried.theta, carried.gamma, allowed.times)
    beta = anchored(beta, carried.alpha, prepared.anchors.rows)
    theta = anchored(theta, carried.gamma, prepared.anchors.columns)
    core = prepared.data.mixed(beta)
    if size.c:
        core = by_block(core, theta.T)
    return Solution(
        carried.alpha, beta, theta, carried.gamma, core, earlier.n_iter, earlier.converged
    )


def _archetypoids_within(earlier: str | None) -> tuple[str | None, ...]:
    if earlier == "both":
        return None, "curves", "times", "both"
    return None, earlier


def may_be_same_problem(earlier: Result, prepared: Prepared, start: Solution) -> bool:
    """Whether the earlier fit is a finished one of these curves and times, and no more is asked."""
    settings = prepared.settings
    is_minimum = earlier.converged and not earlier._is_part
    asks_no_more = (
        settings.archetypoids == earlier.settings.archetypoids
        and (settings.faithfulness == earlier.settings.faithfulness or not earlier.c)
        and settings.anchors == earlier.settings.anchors
        and settings.time_anchors == earlier.settings.time_anchors
        and settings.effort <= earlier.settings.effort
    )
    same_shape = prepared.data.shape == (len(earlier.curves), len(earlier.profile_weights))
    same_shape &= len(prepared.indicators) == len(earlier.parts)
    has_new_curve = not start.alpha.any(axis=0).all()
    has_new_time = start.has_time_archetypes and not start.gamma.any(axis=0).all()
    return is_minimum and asks_no_more and same_shape and not (has_new_curve or has_new_time)


def has_same_errors(earlier: Result, again: Result) -> bool:
    """Whether the earlier weights miss the new values just as they missed the old ones."""
    if not isclose(again.rss, earlier.rss, rel_tol=SAME_RSS, abs_tol=EXACT * earlier.tss):
        return False
    # The RSS does not see a curve or a time of weight 0. Sorted, the errors need no labels.
    rounding = SAME_RSS * np.abs(earlier.profiles).max()
    return all(
        np.allclose(np.sort(old), np.sort(new), rtol=SAME_RSS, atol=rounding, equal_nan=True)
        for old, new in (
            (earlier.arrays.curve_rmse, again.arrays.curve_rmse),
            (earlier.arrays.time_rmse, again.arrays.time_rmse),
        )
    )


def order_like(
    earlier: Result, prepared: Prepared, solution: Solution
) -> tuple[np.ndarray, np.ndarray]:
    """The order of each side's archetypes in which their weights are most like the earlier ones."""
    carried = Carried.of(earlier, prepared)
    rows, columns = map(list, prepared.anchors)
    curves = _order(carried.alpha, solution.alpha, carried.beta[:, rows], solution.beta[:, rows])
    times = _order(
        carried.gamma, solution.gamma, carried.theta[:, columns], solution.theta[:, columns]
    )
    return curves, times


def _order(
    old: np.ndarray, new: np.ndarray, old_on_anchors: np.ndarray, new_on_anchors: np.ndarray
) -> np.ndarray:
    """By α or γ. But an anchor goes with itself, whatever became of its weights."""
    likeness = old @ new.T
    same_anchor = (old_on_anchors == 1) @ (new_on_anchors == 1).T
    return assignment(likeness + same_anchor * (likeness.sum() + 1))


def assignment(likeness: np.ndarray) -> np.ndarray:
    """The column that goes with each row, for the most likeness in all."""
    _, columns = pairing(-likeness)
    return columns


def pairing(distances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows and the columns that pair off at the least total distance."""
    # Slow to import, and a plain fit does without it.
    from scipy.optimize import linear_sum_assignment

    return linear_sum_assignment(distances)
