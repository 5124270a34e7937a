"""Check the input, and turn every functional feature into weights, gaps and values for the solver."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from biarch.errors import InputError, listing
from biarch.panel.labelled import Panel, as_panel
from biarch.prepare.completion import are_strays, complete, is_sparse
from biarch.prepare.gaps import Gaps, find_gaps, require_values
from biarch.prepare.quadrature import quadrature_weights
from biarch.prepare.smoothing import Smoother, choose_smoother
from biarch.prepare.transforms import Transform
from biarch.solver.data import Data
from biarch.solver.solve import Shape

MOST_ARCHETYPES = 500
COPIED_CELLS = 1 << 20  # a result keeps its own copy of data up to this size
ARCHETYPOIDS = {None: (False, False), "curves": (True, False), "times": (False, True), "both": (True, True)}


@dataclass(frozen=True)
class Prepared:
    panel: Panel  # with ascending times
    order: np.ndarray | slice  # the input's columns that put them so
    data: Data
    gaps: Gaps
    time_weights: np.ndarray
    smoother: Smoother | None
    transforms: tuple[Transform, ...]
    notes: tuple[str, ...]

    def shape(self, k: Any, c: Any, archetypoids: str | None) -> Shape:
        """What to ask of the solver, checked against the panel. `c` is None for plain archetype analysis."""
        if archetypoids not in ARCHETYPOIDS or (c is None and ARCHETYPOIDS[archetypoids][1]):
            allowed = "'curves'" if c is None else "'curves', 'times' or 'both'"
            raise InputError(f"Archetypoids must be {allowed}, not {archetypoids!r}.")
        _check_count("k", k, "curves", "n_samples", self.data.usable[0])
        if c is not None:
            _check_count("c", c, "times", "n_features", self.data.usable[1])
        return Shape(int(k), int(c or 0), *ARCHETYPOIDS[archetypoids])


def prepare(
    table: Any,
    *,
    grid: Any = None,
    sample_weight: Any = None,
    smoothing: str | None = None,
    transforms: Sequence[str] = (),
    drop_empty: bool = False,
) -> Prepared:
    """`drop_empty` leaves out curves without values, with a note, where they would be an error."""
    panel = as_panel(table, grid)
    order = panel.time_order()
    panel, notes, steps = panel.with_columns(order), list(panel.notes), []
    gaps = find_gaps(panel)
    for text in transforms:
        panel, step = Transform.parse(text).apply(panel)
        gaps = find_gaps(panel)
        steps.append(step)
        notes.append(step.describe())
    weights = sample_weights(sample_weight, panel.curves)
    if drop_empty and 0 < (empty := gaps.in_rows == len(panel.times)).sum() < len(empty):
        notes.append(f"Dropped curves with no value: {listing(panel.curves[empty])}.")
        panel, weights = (
            replace(panel, values=panel.values[~empty], curves=panel.curves[~empty]),
            weights[~empty],
        )
        gaps = find_gaps(panel)
    n, m = panel.values.shape
    require_values(gaps.in_rows, m, panel.curves, "curve")
    if panel.positions is None:
        require_values(gaps.in_columns, n, panel.times, "column")

    smoother = None if smoothing is None else choose_smoother(smoothing, panel.values, panel.positions)
    if smoother and panel.positions is not None:
        panel = replace(panel, values=smoother.smooth(panel.values, panel.positions))
        notes.append(smoother.describe())
    elif n * m <= COPIED_CELLS and isinstance(panel.values, np.ndarray):
        panel = replace(panel, values=np.array(panel.values, dtype=np.float64, order="C"))

    time_weights = quadrature_weights(panel.positions, m)
    if (time_weights != 1).any():
        notes.append("The times are unevenly spaced, so each was weighted by the width of its cell.")
    if sample_weight is not None:
        notes.append("The curves were weighted.")
    if gaps.total:
        notes.append(_gap_note(panel, gaps))
    completed = complete(panel.values, panel.positions, gaps) if gaps.total else None
    data = Data(
        panel.values, completed, weights, time_weights * (gaps.in_columns < n), are_strays(gaps, panel.positions)
    )
    return Prepared(panel, order, data, gaps, time_weights, smoother, tuple(steps), tuple(notes))


def sample_weights(given: Any, curves: pd.Index) -> np.ndarray:
    """One weight for each curve. A Series or a dict is matched by label, anything else by position."""
    if given is None:
        return np.ones(len(curves))
    if isinstance(given, dict | pd.Series) and not pd.Series(given).index.equals(curves):
        given = pd.Series(given)
        numbered = isinstance(curves, pd.RangeIndex) or isinstance(given.index, pd.RangeIndex)
        if not numbered or curves.isin(given.index).all():
            if given.index.has_duplicates:
                raise InputError(f"There are two weights for {listing(given.index[given.index.duplicated()])}.")
            given = given.reindex(curves)
    try:
        weights = np.array(np.asarray(given), dtype=np.float64)
    except (TypeError, ValueError):
        raise InputError("The sample weights must be numbers.") from None
    if weights.shape != curves.shape:
        raise InputError(f"There must be one sample weight for each of the {len(curves)} curves.")
    if (lacking := np.isnan(weights)).any():
        raise InputError(f"There is no weight for {listing(curves[lacking])}.")
    if (bad := np.isinf(weights) | (weights < 0)).any():
        raise InputError(f"Weights must be finite and not negative, unlike that of {listing(curves[bad])}.")
    if not weights.any():
        raise InputError("Every sample weight is zero.")
    return weights


def _check_count(name: str, count: Any, items: str, alias: str, available: int) -> None:
    if not isinstance(count, Integral) or isinstance(count, bool) or int(count) < 1:
        raise InputError(f"{name} must be a whole number of at least 1, not {count!r}.")
    if int(count) > available:
        raise InputError(f"{name} = {count} is more than the number of {items} ({alias}={available}).")
    if int(count) > MOST_ARCHETYPES:
        raise InputError(f"{name} = {count} is beyond the limit of {MOST_ARCHETYPES} archetypes.")


def _gap_note(panel: Panel, gaps: Gaps) -> str:
    (n, m), count = panel.values.shape, gaps.total
    source = "the other curves" + ("" if panel.positions is None else " and from neighbouring times")
    if are_strays(gaps, panel.positions):
        source = "the neighbouring times, linearly"
    elif is_sparse(gaps, panel.positions):
        source = "a smooth mean and covariance of all curves"
    return (
        f"{count:,} of the {n * m:,} cells {'is a gap' if count == 1 else 'are gaps'}. Only observed cells count "
        f"in the fit; to build archetypes from, gaps were filled from {source}."
    )
