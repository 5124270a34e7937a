"""Applying a fitted model to a table: every curve and every time in it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from biarch.display import Displayed
from biarch.errors import InputError, listing
from biarch.model.misfit import measure
from biarch.model.new_data import Matched, NewData, read_new, with_times
from biarch.model.ranges import Interval, is_open, margins
from biarch.model.result import Result, as_result, leading_weights
from biarch.panel.labelled import Panel
from biarch.panel.matching import is_numbering
from biarch.panel.times import format_times
from biarch.parallel.threads import using_threads
from biarch.progress import progress

POOR = 1.5  # times the error that 99% of the model's own curves, or times, stay below


@dataclass(frozen=True, eq=False, repr=False)
class Placed(Displayed):
    """Curves, or times, as mixtures of the archetypes.

    Attributes
    ----------
    weights : DataFrame
        A row for each item.
    range : Interval
        How far the gaps leave them undecided.
    summary : DataFrame
        `archetype`, `weight`, `rmse`, `observed`, `flag` and `status`.
    """

    weights: pd.DataFrame
    range: Interval
    summary: pd.DataFrame

    def _display(self) -> tuple[Any, ...]:
        return [], pd.concat([self.weights, self.summary[["flag", "status"]]], axis=1)


@dataclass(frozen=True, eq=False, repr=False)
class Applied(Displayed):
    """The curves and the times of a table, placed.

    Attributes
    ----------
    curves, times : Placed or None
        None if the table has none of the model's labels on the other side.
    notes : tuple of str
        What was done to the data.
    """

    curves: Placed | None
    times: Placed | None
    notes: tuple[str, ...]

    def _display(self) -> tuple[Any, ...]:
        return self.notes, *(side._display()[1] for side in (self.curves, self.times) if side)


def apply(result: Any, table: Any, *, n_jobs: int | None = None) -> Applied:
    """Prepare the table as the fit's was, and place each of its curves and times, marked new, known or revised.

    Labels are matched, and whatever the table lacks is a gap.

    Parameters
    ----------
    result : Result, estimator, Choice or Analysis
        A fit.
    table : table, array, or dict of them
        Curves in rows and times in columns, with NaN in the gaps. A dict holds several indicators.
    n_jobs : int, optional
        The number of threads. The default is all cores, and it never changes the answer.

    Returns
    -------
    Applied

    Examples
    --------
    >>> model = biarch.BiarchetypeAnalysis((3, 3)).fit(biarch.datasets.employment())
    >>> placed = biarch.apply(model, biarch.datasets.employment()).times.summary
    """
    result = as_result(result)
    with using_threads(n_jobs), progress("Placing"):
        new = NewData.of(result, table, read_new, matched)
        curves = (
            _curves(result, new) if any((part.times >= 0).any() for part in new.parts) else None
        )
        times = _times(result, new) if result.c and (new.agreed("curves") >= 0).any() else None
    if curves is None and times is None:
        span = format_times(result.times)
        other = f", or new times for its curves ({listing(result.curves, 5)})" if result.c else ""
        raise InputError(
            f"Nothing here can be placed. The model takes new curves at its times ({span[0]} to {span[-1]}){other}."
        )
    notes = list(new.notes)
    for kind, placed in (("curve", curves), ("time", times)):
        if placed and (empty := placed.summary["flag"] == "no values").any():
            notes.append(
                f"No value that the model can use in {kind} {listing(format_times(empty.index[empty]))}."
            )
    return Applied(curves, times, tuple(notes))


def matched(result: Result, panel: Panel) -> Matched:
    """Numbers identify nothing, so numbered rows are the model's curves only where their values say so."""
    own_times, lag = True, sum(step.lag for step in result.transforms)
    if is_numbering(panel.times):
        own_times = len(panel.times) == len(result.times) + lag
        if own_times and not lag:
            panel = with_times(panel, result.times)
        own_times &= not lag or result.times.dtype.kind == "i"
    new = Matched.of(result, panel, own_curves=True, own_times=own_times)
    if not (is_numbering(panel.curves) or is_numbering(result.curves)):
        return new
    if new.has_all("time"):
        own_curves = (new.same_curves >= 0)[new.curves >= 0].mean() > 0.5
    else:  # there is nothing to compare, and only the model's own curves could place new times
        own_curves = len(panel.curves) == len(result.curves) and (new.times < 0).any()
    return new if own_curves else Matched.of(result, panel, own_curves=False, own_times=own_times)


def statuses(new: NewData, kind: str) -> np.ndarray:
    """Of each "curve" or "time". One can be compared only if the table has all that the fit had for it."""
    result, side = new.result, int(kind == "time")
    if kind == "curve":
        comparable = all(part.has_all("time") for part in new.parts)
        places = new.agreed("curves")
    else:
        comparable = all(part.has_all("curve") for part in new.parts)
        places = np.maximum(new.agreed("times"), new.agreed("same_times"))
    same = new.agreed(f"same_{kind}s") if comparable else places
    # A model file of version 1 has no checksums, and so knows of no revision.
    checked = ~np.isnan(result.parts[0].digest.checksums[side][places])
    return np.select([places < 0, (same < 0) & checked], ["new", "revised"], "known")


def _curves(result: Result, new: NewData) -> Placed:
    errors = result.arrays.curve_rmse, result.digest.error, result.digest.persistence
    side = _Side(result.curve_archetypes, result.profiles, result.profile_weights, *errors)
    return side.placed(
        new.panel.curves, new.curve_values(), new.alpha(), new.curve_gaps(), statuses(new, "curve")
    )


def _times(result: Result, new: NewData) -> Placed:
    errors = result.arrays.time_rmse, result.digest.error, 0
    side = _Side(result.time_archetypes, result.time_profiles, result.time_profile_weights, *errors)
    return side.placed(
        new.panel.times, new.time_values(), new.gamma(), new.time_gaps(), statuses(new, "time")
    )


@dataclass(frozen=True)
class _Side:
    names: tuple[str, ...]
    profiles: np.ndarray
    cell_weights: np.ndarray
    usual_errors: np.ndarray
    error: float
    persistence: float

    def placed(
        self,
        labels: pd.Index,
        values: Any,
        weights: np.ndarray,
        gaps: np.ndarray,
        status: np.ndarray,
    ) -> Placed:
        profiles, length = self.profiles, self.profiles.shape[1]
        counts = length - gaps
        lines = measure(values, weights, profiles, np.ones(len(labels)), self.cell_weights).rows
        margin = np.zeros(weights.T.shape)
        if (counts < length).any():
            margin = margins(values, profiles, self.cell_weights, self.error, self.persistence)
        rmse, empty, undecided = (
            lines.root_mean(lines.rss),
            lines.mass == 0,
            is_open(weights.T, margin),
        )
        poor = (
            POOR * np.nanquantile(self.usual_errors, 0.99)
            + 1e-6 * np.ptp(profiles)
            + 1e-12 * np.abs(profiles).max()
        )
        flags = {
            "no values": empty,
            "too few values": counts < min(len(self.names), length),
            "open": undecided,
            "fitted badly": rmse > poor,
        }
        table = pd.DataFrame(np.where(empty, np.nan, weights).T, labels, pd.Index(self.names))
        summary = leading_weights(table.to_numpy(), undecided | empty, labels, self.names).assign(
            rmse=rmse,
            observed=counts / length,
            flag=np.select(list(flags.values()), list(flags), ""),
            status=status,
        )
        return Placed(table, Interval.about(table, margin), summary)
