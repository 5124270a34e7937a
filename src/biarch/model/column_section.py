"""What a fit says of a table's columns: each archetype's profile, and how well each is fitted."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from biarch.findings.section import Section, Table, joined_headings
from biarch.findings.wording import count, number, quoted, series
from biarch.model.estimates import Estimates, first_few
from biarch.panel.indicators import under_name
from biarch.panel.times import format_times

MOST_SHOWN = 24  # columns, which are the lines of a table that fits a screen
MOST_DESCRIBED = 6  # archetypes
MOST_NAMED = 2  # columns in which an archetype is high, and as many in which it is low
ROUNDING = 1e-9
NOTABLE = 0.3  # of an archetype's largest departure from the average


def most_telling(part: Estimates, most: int) -> np.ndarray:
    """The columns in which the archetypes differ most, on the fitted scale, in their order."""
    differences = np.ptp(part.arrays.archetype_curves, axis=0)
    return np.sort(np.argsort(-differences, kind="stable")[:most])


@dataclass
class Columns(Section):
    key = "columns"
    result: Estimates

    def sentences(self) -> list[str]:
        shares = self._shares.dropna()
        if len(shares) < 2:
            return []
        low, high = shares.argmin(), shares.argmax()
        worst = f"{shares.iloc[low]:z.0%} of" if shares.iloc[low] > 0 else "none of"
        best = f"{shares.iloc[high]:z.0%} of" if shares.iloc[high] > 0 else "none of"
        sentence = (
            f"About each column's own mean, the model explains from {worst} "
            f"{quoted(shares.index[low])} to {best} {quoted(shares.index[high])}."
        )
        if n_worse := int((shares < -ROUNDING).sum()):
            verb = "is" if n_worse == 1 else "are"
            sentence += f" {count(n_worse, 'column')} {verb} fitted worse than by that mean."
        return [sentence]

    def prose(self) -> list[str]:
        if self.result.k == 1 or self.result.tss <= 0:
            return []
        parts = first_few(self.result.named_parts).items()
        return [sentence for name, part in parts for sentence in _profiles(name, part)]

    def tables(self) -> list[Table]:
        return [self._table(name, part) for name, part in self.result.named_parts.items()]

    def _table(self, indicator: str, part: Estimates) -> Table:
        columns = most_telling(part, MOST_SHOWN)
        shown = part.archetype_curves.iloc[:, columns].T.map(number)
        names = pd.Index(joined_headings(part.times[columns]), name="column")
        shown = shown.set_axis(part.curve_titles, axis=1).set_axis(names)
        shares = part.explained_by_column.iloc[columns]
        texts = ["" if np.isnan(share) else f"{share:z.0%}" for share in shares]
        shown.insert(part.k, "explained", texts, allow_duplicates=True)
        caption = ""
        if len(columns) < len(part.times):
            caption = (
                f"These are the {len(columns)} of the {len(part.times):,} columns in which the "
                "archetypes differ most."
            )
        title = under_name(indicator, "Each row archetype's profile, and the share explained")
        return Table(self.key, title, shown, caption, numbers=format_times(shown.columns))

    def files(self) -> dict[str, pd.DataFrame]:
        return {self.key: self._shares.rename_axis("column").to_frame()}

    def values(self) -> dict[str, Any]:
        return {"explained_by_column": self._shares.rename_axis("column").reset_index()}

    @property
    def _shares(self) -> pd.Series:
        shares = self.result.explained_by_column
        return shares.set_axis(joined_headings(shares.index))


def _profiles(indicator: str, part: Estimates) -> Iterator[str]:
    arrays = part.arrays
    average = (
        np.average(arrays.alpha, axis=0, weights=arrays.sample_weights) @ arrays.archetype_curves
    )
    values = part.archetype_curves.to_numpy()
    names = format_times(part.times)
    for place, title in enumerate(part.curve_titles[:MOST_DESCRIBED]):
        departures = arrays.archetype_curves[place] - average
        least = NOTABLE * np.abs(departures).max()
        clauses = []
        for way, sizes in (("high", departures), ("low", -departures)):
            columns = [j for j in np.argsort(-sizes)[:MOST_NAMED] if sizes[j] > least]
            if columns:
                named = series(f"{quoted(names[j])} ({number(values[place, j])})" for j in columns)
                clauses.append(f"{way} in {named}")
        if clauses:
            yield under_name(
                indicator, f"The archetype {quoted(title)} is {', and '.join(clauses)}."
            )
