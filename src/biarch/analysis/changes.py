"""What changed between two fits, as tables and in words."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import pandas as pd

from biarch.errors import listing, text_of
from biarch.findings.section import Section, with_labels
from biarch.findings.summary import Block, Displayed
from biarch.findings.wording import count, plural, quoted
from biarch.model.fit_sections import headed
from biarch.panel.nouns import Nouns
from biarch.panel.times import format_times

NOTABLE = 0.05  # of a weight, or of the distance between archetypes
MOST_NAMED = 5
MOST_DATED = 8
MOST_MOVERS = 100  # in the JSON. The table has them all.
USUAL_DISTANCE = "the usual distance between two"
DATED_CHANGES = {
    "began": "began in {start}",
    "ended": "from {start} ended in {end}",
    "redated": "of {old_start} to {old_end} is now dated {start} to {end}",
    "appeared": "of {start} to {end} was not found before",
    "gone": "of {old_start} to {old_end} is no longer found",
}

Titles = Mapping[tuple[str, str], str]  # by an archetype's side and name


class Labels(NamedTuple):
    """Curves, or times. `revised` is None where the two fits do not allow it to be told."""

    new: pd.Index
    dropped: pd.Index
    revised: pd.Index | None


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Displayed):
    """What changed between two fits.

    Attributes
    ----------
    curve_labels, time_labels : Labels
        Those that are `new`, `dropped` and `revised`.
    archetypes, curves, dates : DataFrame
        The matched archetypes, the curves' moves, and the regimes and episodes that changed.
    """

    curve_labels: Labels
    time_labels: Labels
    archetypes: pd.DataFrame  # `side`, `old`, `new` and `moved`
    curves: pd.DataFrame  # largest first: `moved`, `from`, `to` and `beyond_range`
    dates: pd.DataFrame  # `what`, `kind`, `change`, `start`, `end`, `old_start` and `old_end`
    explained: tuple[float, float]
    on_one_scale: bool  # or else the two shares are of different things
    _old_titles: Titles
    _new_titles: Titles
    _nouns: Nouns
    remarks: tuple[str, ...] = ()

    @property
    def summary(self) -> list[str]:
        """All of it in brief, as sentences."""
        return [
            *self._of_data(),
            self._of_share(),
            *self._of_archetypes(),
            *self._of_curves(),
            *self._of_dates(),
            *self.remarks,
        ]

    @property
    def _pairs(self) -> pd.DataFrame:
        """`archetypes`, with the names as they stand in a sentence."""
        table = self.archetypes
        return table.assign(
            old=_in_words(self._old_titles, table["side"], table["old"]),
            new=_in_words(self._new_titles, table["side"], table["new"]),
            same_name=table["old"] == table["new"],
        )

    def _labels(self) -> Iterator[tuple[str, str, list[str] | None]]:
        """The change, the side, and the labels as text."""
        for noun, labels in (("time", self.time_labels), ("curve", self.curve_labels)):
            for change, some in labels._asdict().items():
                yield change, noun, None if some is None else format_times(some)

    def _of_data(self) -> Iterator[str]:
        for change, side, texts in self._labels():
            if not texts:
                continue
            subject = f"{change} {plural(getattr(self._nouns, side), len(texts))}"
            if len(texts) > MOST_NAMED:
                subject = f"{len(texts):,} {subject}"
            yield f"{subject.capitalize()}: {listing(texts, MOST_NAMED)}."

    def _of_share(self) -> str:
        before, after = self.explained
        if self.on_one_scale:
            return f"The explained share went from {before:.1%} to {after:.1%}."
        return "The fits differ in indicators or in scale, so their shares cannot be compared."

    def _of_archetypes(self) -> Iterator[str]:
        for side, old, new, moved, same_name in self._pairs.itertuples(index=False):
            noun = getattr(self._nouns, side)
            if pd.isna(old):
                yield f"The {noun} archetype {new} is new."
            elif pd.isna(new):
                yield f"The {noun} archetype {old} is gone."
            else:
                clauses = []
                if not same_name:
                    clauses.append(f"is now {new}")
                if moved >= NOTABLE:
                    clauses.append(f"moved by {moved:.0%} of {USUAL_DISTANCE}")
                if clauses:
                    subject = new if same_name else old
                    yield f"The {noun} archetype {subject} {', and '.join(clauses)}."
        if (self.archetypes["moved"] < NOTABLE).all():
            yield f"No archetype moved by as much as {NOTABLE:.0%} of {USUAL_DISTANCE}."

    def _of_curves(self) -> Iterator[str]:
        noun = self._nouns.curve
        is_notable = self.curves["moved"] >= NOTABLE
        movers = self.curves[is_notable & self.curves["beyond_range"]].head(MOST_NAMED)
        moves = [
            f"{text_of(curve)} ({moved:.2f}, "
            f"from {quoted(self._old_titles.get(('curve', lost), lost))} "
            f"to {quoted(self._new_titles.get(('curve', gained), gained))})"
            for curve, moved, lost, gained, _ in movers.itertuples()
        ]
        if moves:
            yield f"The weights moved most for {listing(moves)}."
        elif is_notable.any():
            yield f"No {noun}'s weights moved by more than their range for noise and gaps."
        elif len(self.curves):
            yield f"No {noun}'s weights moved by as much as {NOTABLE}."

    def _of_dates(self) -> Iterator[str]:
        for row in self.dates.tail(MOST_DATED).to_dict("records"):
            kind, _, indicator = row["kind"].partition(" ")
            subject = f"{kind} in {quoted(indicator)}" if indicator else kind or row["what"]
            article = "A" if row["change"] == "began" else "The"
            yield f"{article} {subject} {DATED_CHANGES[row['change']].format(**row)}."
        if len(self.dates) > MOST_DATED:
            yield f"{count(len(self.dates) - MOST_DATED, 'earlier date')} changed too."

    def _blocks(self) -> list[Block]:
        return [*self.summary]


def _in_words(titles: Titles, sides: pd.Series, names: pd.Series) -> list[str | None]:
    each = zip(sides, names, strict=True)
    return [quoted(titles[key]) if key in titles else None for key in each]


def first_movers(table: pd.DataFrame) -> pd.DataFrame:
    """The first rows of a table by curve, with the curve as a column of text."""
    return with_labels(table.head(MOST_MOVERS), "curve")


@dataclass
class ChangesSection(Section):
    key = "changes"
    changes: Comparison

    def headline(self) -> str:
        return "What changed"

    def sentences(self) -> list[str]:
        return self.changes.summary

    def files(self) -> dict[str, pd.DataFrame]:
        return {
            "changed_archetypes": self.changes.archetypes.set_index("side"),
            "changed_curves": headed(self.changes.curves, "curve"),
            "changed_dates": self.changes.dates.set_index("what"),
        }

    def values(self) -> dict[str, Any]:
        changes = self.changes
        labels = {f"{change}_{noun}s": texts for change, noun, texts in changes._labels()}
        described = {
            "summary": changes.summary,
            "archetypes": changes.archetypes,
            "curves": first_movers(changes.curves),
            "dates": changes.dates,
        }
        return {self.key: labels | described}
