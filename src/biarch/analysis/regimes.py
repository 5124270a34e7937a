"""Contiguous spells of time, each led by one time archetype."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from biarch.analysis.viterbi import best_labels
from biarch.errors import InputError
from biarch.findings.section import Section, Swatch, Table, with_texts
from biarch.findings.wording import is_short, quoted, series
from biarch.model.marks import marks
from biarch.model.prose import column_noun
from biarch.model.result import Fit, Result, as_result
from biarch.panel.times import format_times

# A change costs ln(m) over this. The largest lead that noise builds up grows like ln(m) too.
CHARGE_DIVISOR = 6
TIE_BREAK = 1e-6  # the weight of a time that the gaps leave undetermined
RARE = 3  # spells of one kind, which a sentence can still date


class Spells(NamedTuple):
    """By position: the first and the last column of each, its archetype, and its strength."""

    first: np.ndarray
    last: np.ndarray
    archetype: np.ndarray
    strength: np.ndarray


def regimes(result: Fit) -> pd.DataFrame:
    """Date the spells in which one time archetype leads: `start`, `end`, `archetype`, `strength`.

    Each of the m times gets one archetype, so that the sum of the chosen weights in gamma, less
    ln(m) / 6 for each change of archetype, is as large as possible. `end` is inclusive, and
    `strength` is the mean weight over the spell.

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
    >>> spells = biarch.regimes(model)
    """
    result = as_result(result)
    if result.arrays.gamma is None:
        raise InputError("Regimes need time archetypes, and plain archetype analysis has none.")
    if result.arrays.positions is None:
        raise InputError(
            "Regimes need times, and the columns of this panel are not dates or numbers."
        )
    spells = find_spells(result.arrays.gamma, result.open_times)
    return pd.DataFrame(
        {
            "start": result.times[spells.first],
            "end": result.times[spells.last],
            "archetype": [result.time_archetypes[place] for place in spells.archetype],
            "strength": spells.strength,
        }
    )


def has_regimes(result: Result) -> bool:
    """Whether `regimes` applies to this result."""
    return result.arrays.gamma is not None and result.arrays.positions is not None


def find_spells(gamma: np.ndarray, undetermined: np.ndarray | bool = False) -> Spells:
    """The spells of a c x m array of weights, by the rule of `regimes`."""
    n_times = gamma.shape[1]
    weights = gamma * np.where(undetermined, TIE_BREAK, 1)
    labels = best_labels(weights, charge=np.log(n_times) / CHARGE_DIVISOR)
    first = np.flatnonzero(np.diff(labels, prepend=-1))
    lengths = np.diff(first, append=n_times)
    strength = np.add.reduceat(gamma[labels, np.arange(n_times)], first) / lengths
    return Spells(first, first + lengths - 1, labels[first], strength)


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
    spells: pd.DataFrame | None  # None if there are none to offer
    has_episodes: bool

    def prose(self) -> list[str]:
        if self.spells is None or self.result.c == 1 or self.result.tss <= 0:
            return []
        spells = dated_in_words(self.result, self.spells, "start", "end")
        spells["archetype"] = spells["archetype"].map(self.result._time_title_of)
        latest = quoted(spells["archetype"].iloc[-1])
        if len(spells) > 1:
            return list(self._of_several(spells, latest))
        if self.has_episodes:
            return [f"Outside the episodes, the period is led by {latest}."]
        return [f"There is no lasting change of regime: the period as a whole is led by {latest}."]

    def _of_several(self, spells: pd.DataFrame, latest: str) -> Iterator[str]:
        division = (
            f"The period falls into {len(spells):,} spells, "
            f"each led by one of those {column_noun(self.result)}s"
        )
        frequencies = spells["archetype"].value_counts()
        if is_short(len(spells)):
            changes = "a change" if len(spells) == 2 else "changes"
            yield f"{division}, with {changes} at {series(spells['start'].iloc[1:])}."
        else:
            yield f"{division}."
            if frequencies.min() <= RARE:
                rarest = frequencies.idxmin()
                rare = spells[spells["archetype"] == rarest]
                spans = series(f"from {spell.start} to {spell.end}" for spell in rare.itertuples())
                yield f"The kind that comes least often, {quoted(rarest)}, runs {spans}."
        yield f"The last spell, from {spells['start'].iloc[-1]}, is led by {latest}."
        absent = [quoted(name) for name in self.result.time_titles if name not in frequencies]
        if absent:
            verb = "leads" if len(absent) == 1 else "lead"
            yield f"{series(absent)} never {verb} for long enough to make a spell."

    def tables(self) -> list[Table]:
        result = self.result
        if self.spells is None or result.c == 1:
            return []
        places = pd.Index(result.time_archetypes).get_indexer(self.spells["archetype"])
        first = result.times.get_indexer_for(self.spells["start"])
        last = result.times.get_indexer_for(self.spells["end"])
        spells = dated_in_words(result, self.spells, "start", "end")
        columns = {
            "led by": spells["archetype"].map(result._time_title_of),
            "marked by": np.array(marks(result))[places],
            "from": spells["start"],
            "to": spells["end"],
            "times": last - first + 1,
            "strength": spells["strength"],
        }
        swatches = [Swatch("time", place) for place in places]
        return [Table(self.key, "Regimes", pd.DataFrame(columns), swatches=swatches)]

    def files(self) -> dict[str, pd.DataFrame]:
        return {} if self.spells is None else {self.key: self.spells.set_index("start")}

    def values(self) -> dict[str, Any]:
        if self.spells is not None:
            return {self.key: with_texts(self.spells, "start", "end")}
        return {self.key: [] if has_regimes(self.result) else None}
