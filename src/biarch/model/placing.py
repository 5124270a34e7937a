"""Applying a fitted model to a table: every curve and every time in it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from biarch.errors import InputError, listing
from biarch.findings.section import Section, Table, with_labels
from biarch.findings.summary import Block, Displayed, in_brief
from biarch.findings.wording import quoted
from biarch.model.estimates import leading_weights
from biarch.model.fit_sections import headed
from biarch.model.misfit import measure
from biarch.model.new_data import NewData
from biarch.model.ranges import Interval, is_open, low_and_high, margins
from biarch.model.result import Fit, Result, as_result
from biarch.panel.indicators import PanelLike
from biarch.panel.times import format_times
from biarch.parallel.threads import using_threads
from biarch.progress import progress

# An item is fitted badly if its error is over POOR times that which NEARLY_ALL of the model's own
# stay below. The other two keep the rounding of an exact fit from counting as an error.
POOR = 1.5
NEARLY_ALL = 0.99
OF_THE_RANGE = 1e-6
OF_THE_LEVEL = 1e-12
MAJORITY = 0.5
MOST_NAMED = 5
NO_VALUES = "no values"
FITTED_BADLY = "fitted badly"


class _Side(NamedTuple):
    """What a model knows of its curves, or of its times."""

    noun: str
    names: tuple[str, ...]
    titles: tuple[str, ...]
    is_timeline: bool
    profiles: np.ndarray
    cell_weights: np.ndarray
    own_errors: np.ndarray
    variance: float
    persistence: float


@dataclass(frozen=True, eq=False, repr=False)
class Placed(Displayed):
    """Curves, or times, as mixtures of the archetypes.

    Attributes
    ----------
    weights : DataFrame
        A row for each item.
    range : Interval
        How far the gaps leave them undetermined.
    summary : DataFrame
        `archetype`, `weight`, `rmse`, `observed`, `flag` and `status`.
    """

    weights: pd.DataFrame
    range: Interval
    summary: pd.DataFrame
    _side: _Side

    def _blocks(self) -> Iterator[Block]:
        return in_brief([PlacedSection(self)])


@dataclass(frozen=True, eq=False, repr=False)
class Applied(Displayed):
    """The curves and the times of a table, placed.

    Attributes
    ----------
    curves, times : Placed or None
        None if the table has none of the model's labels on the other side.
    notes : tuple of str
        What was done to the data, and what the model could not describe.
    """

    curves: Placed | None
    times: Placed | None
    notes: tuple[str, ...]
    _result: Result

    def _sections(self) -> list[Section]:
        return [PlacedSection(placed) for placed in (self.curves, self.times) if placed]

    def _blocks(self) -> list[Block]:
        return [*self.notes, *in_brief(self._sections())]


def apply(result: Fit, table: PanelLike, *, n_jobs: int | None = None) -> Applied:
    """Prepare the table as the fit's was, and place each of its curves and times.

    Each is marked new, known or revised. Labels are matched, and what the table lacks is a gap.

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
    curves = times = None
    with using_threads(n_jobs), progress("Placing"):
        new = NewData.of(result, table)
        if any((part.times >= 0).any() for part in new.parts):
            curves = _placed_curves(result, new)
        if result.c and (new.curves >= 0).any():
            times = _placed_times(result, new)
    if curves is None and times is None:
        span = format_times(result.times)
        taken = f"new curves at its times ({span[0]} to {span[-1]})"
        if result.c:
            taken += f", or new times for its curves ({listing(result.curves, MOST_NAMED)})"
        raise InputError(f"Nothing here can be placed. The model takes {taken}.")
    notes = (*new.notes, *_flagged(curves), *_flagged(times))
    return Applied(curves, times, notes, result)


def _flagged(placed: Placed | None) -> Iterator[str]:
    if placed is None:
        return
    noun = placed._side.noun
    openings = {
        NO_VALUES: f"No value that the model can use in {noun}",
        FITTED_BADLY: f"The model does not describe these {noun}s well:",
    }
    for flag, opening in openings.items():
        labels = placed.summary.index[placed.summary["flag"] == flag]
        if len(labels):
            yield f"{opening} {listing(format_times(labels))}."


def _placed_curves(result: Result, new: NewData) -> Placed:
    side = _Side(
        noun="curve",
        names=result.curve_archetypes,
        titles=result.curve_titles,
        is_timeline=False,
        profiles=result.profiles,
        cell_weights=result.profile_weights,
        own_errors=result.arrays.curve_rmse,
        variance=result._noise.variance,
        persistence=result._noise.persistence.value,
    )
    statuses = pd.Series(new.curve_statuses(), new.panel.curves)
    return _placed(side, new.curve_values(), new.alpha(), new.curve_gaps(), statuses)


def _placed_times(result: Result, new: NewData) -> Placed:
    side = _Side(
        noun="time",
        names=result.time_archetypes,
        titles=result.time_titles,
        is_timeline=result.arrays.positions is not None,
        profiles=result.time_profiles,
        cell_weights=result._time_profile_weights,
        own_errors=result.arrays.time_rmse,
        variance=result._noise.variance,
        persistence=0,  # curves have no neighbours
    )
    statuses = pd.Series(new.time_statuses(), new.panel.times)
    return _placed(side, new.time_values(), new.gamma(), new.time_gaps(), statuses)


def _placed(
    side: _Side, values: Any, weights: np.ndarray, gaps: np.ndarray, statuses: pd.Series
) -> Placed:
    labels = statuses.index
    n_archetypes, n_cells = side.profiles.shape
    n_values = n_cells - gaps
    errors = measure(values, weights, side.profiles, np.ones(len(labels)), side.cell_weights).rows
    rmse = errors.root_mean(errors.rss)
    empty = errors.mass == 0
    margin = np.zeros(weights.T.shape)
    if gaps.any():
        margin = margins(values, side.profiles, side.cell_weights, side.variance, side.persistence)
    undetermined = is_open(weights.T, margin)
    highest_usual = POOR * np.nanquantile(side.own_errors, NEARLY_ALL)
    rounding = OF_THE_RANGE * np.ptp(side.profiles) + OF_THE_LEVEL * np.abs(side.profiles).max()
    flags = {  # the first that holds is given
        NO_VALUES: empty,
        "too few values": n_values < min(n_archetypes, n_cells),
        "open": undetermined,
        FITTED_BADLY: rmse > highest_usual + rounding,
    }
    table = pd.DataFrame(np.where(empty, np.nan, weights).T, labels, pd.Index(side.names))
    summary = leading_weights(table.to_numpy(), undetermined | empty, labels, side.names).assign(
        rmse=rmse,
        observed=n_values / n_cells,
        flag=np.select(list(flags.values()), list(flags), ""),
        status=statuses.to_numpy(),
    )
    return Placed(table, Interval.about(table, margin), summary, side)


@dataclass
class PlacedSection(Section):
    key = "placed"
    placed: Placed

    def tables(self) -> list[Table]:
        placed = self.placed
        side = placed._side
        statuses = placed.summary["status"]
        counts = ", ".join(f"{count:,} {name}" for name, count in statuses.value_counts().items())
        shown = pd.concat([placed.weights.set_axis(side.titles, axis=1), self._summary], axis=1)
        # A long table is cut in the middle, so what has changed goes last.
        order = (statuses != "known").to_numpy().argsort(kind="stable")
        table = Table(
            f"placed_{side.noun}s",
            f"Each {side.noun} as a mixture of the {side.noun} archetypes ({counts})",
            headed(shown.iloc[order], side.noun),
            caption=self._latest() if side.is_timeline else "",
            weights=[*side.titles, "weight", "observed"],
        )
        return [table]

    @property
    def _summary(self) -> pd.DataFrame:
        """With the archetypes' titles."""
        summary = self.placed.summary
        leaders = summary["archetype"].cat.rename_categories(self.placed._side.titles)
        return summary.assign(archetype=leaders)

    def _latest(self) -> str:
        latest = self._summary.iloc[-1]
        subject = f"The latest time, {format_times(self.placed.summary.index)[-1]},"
        if latest["flag"] == NO_VALUES:
            return f"{subject} has no values."
        if pd.isna(latest["archetype"]):
            low, high = (end.iloc[-1] for end in self.placed.range)
            ranges = listing(map("{} {:.0%} to {:.0%}".format, self.placed._side.titles, low, high))
            return f"{subject} has too few values to tell its regime: {ranges}."
        nearness = "mostly in" if latest["weight"] > MAJORITY else "a mixture, nearest to"
        regime = f"the regime {quoted(latest['archetype'])}"
        return f"{subject} is {nearness} {regime} ({latest['weight']:.0%})."

    def files(self) -> dict[str, pd.DataFrame]:
        placed = self.placed
        noun = placed._side.noun
        table = pd.concat([placed.weights, placed.summary, low_and_high(*placed.range)], axis=1)
        return {f"placed_{noun}s": headed(table, noun)}

    def values(self) -> dict[str, Any]:
        placed = self.placed
        noun = placed._side.noun
        rows = with_labels(placed.summary, noun)
        has_values = rows["flag"] != NO_VALUES
        lists = {"weights": placed.weights, "low": placed.range.low, "high": placed.range.high}
        for name, table in lists.items():
            rows[name] = pd.Series(table.to_numpy().tolist(), dtype=object).where(has_values, None)
        return {f"{noun}s": rows}
