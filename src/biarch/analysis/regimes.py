"""The stretches between real changes in the fitted panel."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from biarch.analysis.breaks import find_breaks
from biarch.analysis.partition import stretch_means
from biarch.errors import InputError
from biarch.findings.section import Section, Table, with_texts
from biarch.findings.wording import blend, is_short, series, span
from biarch.model.descriptions import DESCRIPTION_KEY, described, described_drift
from biarch.model.prose import column_noun
from biarch.model.result import Fit, Result, as_result
from biarch.panel.times import format_times

MOST_COORDINATES = 6  # further ones hold too little of the variation to date anything
ROUNDING = 1e-9  # of the fitted values: the noise that even an exact fit is given
# A regime is like an archetype if it has this weight on it, and lies no further from it than the
# typical time lies from the mean. Beside a crash, any ordinary time has a high weight on something.
LEAST_WEIGHT = 0.75
NO_ARCHETYPE = -1
DATES = ("start", "end", "earliest", "latest")


class Regimes(NamedTuple):
    """By position. Each regime could have started at any time from `earliest` to `latest`."""

    bounds: np.ndarray
    earliest: np.ndarray
    latest: np.ndarray
    weights: np.ndarray  # the mean gamma of each, in rows
    archetype: np.ndarray  # the one that it is like
    drifts: bool
    are_steps: bool

    @property
    def has_changes(self) -> bool:
        return len(self.weights) > 1


def regimes(result: Fit) -> pd.DataFrame:
    """Date the stretches between real changes in the fitted panel, and describe each.

    `start` and `end` are inclusive, and `earliest` to `latest` is a 90% range for the start.
    `strength` is the largest mean weight on a time archetype, and `archetype` names that one only
    if the regime is really like it. `mixture` has all the weights, and `description` what was
    observed. A panel with no change is one regime, and so is one that only drifts.

    Parameters
    ----------
    result : Result, estimator, Choice or Analysis
        A fit.

    Returns
    -------
    DataFrame

    Examples
    --------
    >>> model = biarch.BiarchetypeAnalysis((3, 3)).fit(biarch.datasets.employment())
    >>> changes = biarch.regimes(model)["start"][1:]
    """
    result = as_result(result)
    if result.arrays.gamma is None:
        raise InputError("Regimes need time archetypes, and plain archetype analysis has none.")
    if result.arrays.positions is None:
        raise InputError(
            "Regimes need times, and the columns of this panel are not dates or numbers."
        )
    return regime_table(result, find_regimes(result))


def has_regimes(result: Result) -> bool:
    """Whether `regimes` applies to this result."""
    return result.arrays.gamma is not None and result.arrays.positions is not None


def find_regimes(result: Result) -> Regimes:
    """A time that is empty, excluded or undetermined dates nothing, and joins the regime before."""
    arrays = result.arrays
    assert arrays.positions is not None
    n_times = len(result.times)
    counted = arrays.time_weights[:n_times] > 0
    known = np.flatnonzero(counted & ~result.open_times)
    if not len(known):
        known = np.flatnonzero(counted)
    coordinates = _coordinates(result)
    points = coordinates[known] - coordinates[known].mean(axis=0)
    _, axes = np.linalg.eigh(points.T @ points)
    least_variance = max(result._noise.variance, (ROUNDING * np.abs(coordinates).max()) ** 2)
    leading = points @ axes[:, -MOST_COORDINATES:]
    breaks = find_breaks(leading, arrays.positions[known], least_variance)

    among_known = np.r_[0, breaks.at, len(known)]
    weights = np.zeros((len(among_known) - 1, 0))
    archetype = np.full(len(weights), NO_ARCHETYPE)
    if arrays.gamma is not None:
        weights = stretch_means(arrays.gamma.T[known], among_known)
        archetype = _likenesses(result, weights, np.square(points).sum(axis=1).mean())
    return Regimes(
        bounds=np.r_[0, known[breaks.at], n_times],
        earliest=np.r_[0, known[breaks.earliest - 1] + 1],
        latest=np.r_[0, known[breaks.latest]],
        weights=weights,
        archetype=archetype,
        drifts=breaks.drifts,
        are_steps=breaks.are_steps,
    )


def _coordinates(result: Result) -> np.ndarray:
    """A short row for each time. They lie as far apart as the fitted cross-sections do."""
    arrays = result.arrays
    spreads, axes = np.linalg.eigh((arrays.alpha.T * _curve_weights(result)) @ arrays.alpha)
    root = np.sqrt(spreads.clip(min=0))[:, None] * axes.T
    return (root @ arrays.profiles).reshape(-1, len(result.times)).T


def _curve_weights(result: Result) -> np.ndarray:
    """With a mean of 1, so that a coordinate has the noise of one cell."""
    weights = result.arrays.sample_weights
    return weights / weights[weights > 0].mean()


def _likenesses(result: Result, weights: np.ndarray, typical_square: float) -> np.ndarray:
    """For each row of weights, the time archetype that it is like."""
    leaders = weights.argmax(axis=1)
    sections = result.time_profiles
    sections = sections - sections.mean(axis=0)  # so that a large level costs no precision
    by_indicator = sections.reshape(len(sections), -1, len(result.curves))
    gram = (by_indicator * _curve_weights(result)).reshape(sections.shape) @ sections.T
    offsets = weights - np.eye(len(gram))[leaders]
    squares = np.einsum("ij,jl,il->i", offsets, gram, offsets)
    is_like = (weights.max(axis=1) >= LEAST_WEIGHT) & (squares <= typical_square)
    return np.where(is_like, leaders, NO_ARCHETYPE)


def regime_table(result: Result, found: Regimes) -> pd.DataFrame:
    starts = found.bounds[:-1]
    stops = found.bounds[1:]
    describe = described_drift if found.drifts and not found.has_changes else described
    name_of = {NO_ARCHETYPE: None, **dict(enumerate(result.time_archetypes))}
    archetypes = [name_of[place] for place in found.archetype]
    mixtures = [blend(result.time_titles, weights) for weights in found.weights]
    descriptions = [describe(result, *ends) for ends in pairwise(found.bounds)]
    return pd.DataFrame(
        {
            "start": result.times[starts],
            "end": result.times[stops - 1],
            "archetype": archetypes,
            "strength": found.weights.max(axis=1),
            "earliest": result.times[found.earliest],
            "latest": result.times[found.latest],
            "mixture": mixtures,
            "description": descriptions,
        }
    )


def dated_in_words(result: Result, table: pd.DataFrame, *names: str) -> pd.DataFrame:
    """With these columns of times as text, spelled as they are among all of the panel's."""
    texts = np.array(format_times(result.times), dtype=object)
    return table.assign(
        **{name: texts[result.times.get_indexer_for(table[name])] for name in names}
    )


@dataclass
class RegimesSection(Section):
    key = "regimes"
    result: Result
    found: Regimes | None  # None if there are none to offer

    def __post_init__(self) -> None:
        self._table = None
        if self.found is not None and has_regimes(self.result):
            self._table = regime_table(self.result, self.found)

    def sentences(self) -> list[str]:
        result = self.result
        if self._table is None or self.found is None or result.c == 1 or result.tss <= 0:
            return []
        table = dated_in_words(result, self._table, *DATES)
        if len(table) == 1 and self.found.drifts:
            finding = "The panel drifts, with no change that has a date"
            description = table["description"].iloc[0]
            return [f"{finding}: {description}." if description else f"{finding}."]
        if len(table) == 1:
            return ["No change of regime stands out from the fitted panel's ordinary swings."]
        opening = "On top of a drift, the" if self.found.drifts else "The"
        division = f"{opening} period falls into {len(table):,} regimes"
        if not is_short(len(table)):
            return [f"{division}, of which the last starts at {table['start'].iloc[-1]}."]
        changes = "a change" if len(table) == 2 else "changes"
        return [f"{division}, with {changes} at {series(table['start'].iloc[1:])}."]

    def tables(self) -> list[Table]:
        if self._table is None or len(self._table) == 1:
            return []
        table = dated_in_words(self.result, self._table, *DATES)
        titles = table["archetype"].map(self.result._time_title_of)
        columns = {
            "from": table["start"],
            "to": table["end"],
            "start, 90% range": ["", *map(span, table["earliest"][1:], table["latest"][1:])],
            "in the model": titles.fillna(table["mixture"]),
        }
        caption = (
            f"A regime has the name of an extreme {column_noun(self.result)} only if it is close "
            "to it, and otherwise its mean weights."
        )
        if self.result._has_data:
            columns["observed"] = table["description"]
            caption += f" {DESCRIPTION_KEY}"
        return [Table(self.key, "Regimes", pd.DataFrame(columns), caption)]

    def files(self) -> dict[str, pd.DataFrame]:
        return {} if self._table is None else {self.key: self._table.set_index("start")}

    def values(self) -> dict[str, Any]:
        if self._table is None or self.found is None:
            return {self.key: [] if has_regimes(self.result) else None, "drifts": None}
        return {self.key: with_texts(self._table, *DATES), "drifts": self.found.drifts}
