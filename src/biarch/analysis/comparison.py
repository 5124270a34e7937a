"""What changed between two fits: an update, or two seeds, windows or sizes."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from biarch.analysis.dates import Dates
from biarch.analysis.redating import redated
from biarch.display import Displayed
from biarch.errors import InputError, listing, text_of
from biarch.model.apply import matched, statuses
from biarch.model.continuing import pairing
from biarch.model.new_data import NewData, read_new
from biarch.model.result import Result, as_result
from biarch.panel.matching import places_in, times_like
from biarch.panel.times import format_times

NOTABLE = 0.05  # of a weight, or of the distance between archetypes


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
        The matched archetypes, the curves' moves, and the spells and episodes that changed.
    """

    curve_labels: Labels
    time_labels: Labels
    archetypes: (
        pd.DataFrame
    )  # `side`, `old`, `new`, and `moved`: as a share of the usual distance between two
    curves: (
        pd.DataFrame
    )  # for each curve, largest first: the weight that `moved`, and the archetypes `from` and `to`
    dates: pd.DataFrame  # `what`, `kind`, `change`, `start`, `end`, `old_start` and `old_end`
    explained: tuple[float, float]
    remarks: tuple[str, ...] = ()

    @property
    def summary(self) -> list[str]:
        """All of it in brief, as sentences."""
        before, after = self.explained
        share = f"The explained share went from {before:.1%} to {after:.1%}."
        return [
            *self._data(),
            share,
            *self._archetypes(),
            *self._curves(),
            *self._dates(),
            *self.remarks,
        ]

    def _data(self) -> Iterator[str]:
        for kind, labels in (("time", self.time_labels), ("curve", self.curve_labels)):
            for change, some in labels._asdict().items():
                if some is not None and len(some):
                    count = f"{len(some):,} " * (len(some) > 5)
                    yield (
                        f"{count}{change} {kind}{'s' * (len(some) > 1)}: ".capitalize()
                        + f"{listing(format_times(some), 5)}."
                    )

    def _archetypes(self) -> Iterator[str]:
        table = self.archetypes
        for side, old, new, moved in table.itertuples(index=False):
            if pd.isna(old) or pd.isna(new):
                yield f"The {side} archetype " + (
                    f"{new} is new." if pd.isna(old) else f"{old} is gone."
                )
            elif moved >= NOTABLE or old != new:
                renamed, how_far = (
                    f"is now {new}",
                    f"moved by {moved:.0%} of the usual distance between two",
                )
                parts = [renamed] * (old != new) + [how_far] * bool(moved >= NOTABLE)
                yield f"The {side} archetype {old} {', and '.join(parts)}."
        if (table["moved"] < NOTABLE).all():
            yield f"No archetype moved by as much as {NOTABLE:.0%} of the usual distance between two."

    def _curves(self) -> Iterator[str]:
        movers = self.curves[self.curves["moved"] >= NOTABLE].head(5)
        moves = [
            f"{text_of(curve)} ({moved:.2f}, from {lost} to {gained})"
            for curve, moved, lost, gained in movers.itertuples()
        ]
        if moves:
            yield f"The weights moved most for {listing(moves)}."
        elif len(self.curves):
            yield f"No curve's weights moved by as much as {NOTABLE}."

    def _dates(self) -> Iterator[str]:
        for row in self.dates.tail(8).itertuples():
            subject = f"The {row.what} “{row.kind}”"
            now, before = f"{row.start} to {row.end}", f"{row.old_start} to {row.old_end}"
            yield {
                "began": f"{subject} began in {row.start}.",
                "ended": f"{subject} from {row.start} ended in {row.end}.",
                "redated": f"{subject} of {before} is now dated {now}.",
                "appeared": f"{subject} of {now} was not found before.",
                "gone": f"{subject} of {before} is no longer found.",
            }[row.change]
        if len(self.dates) > 8:
            yield f"{len(self.dates) - 8:,} earlier spells or episodes changed too."

    def _display(self) -> tuple[Any, ...]:
        return (self.summary,)


def compare(old: Any, new: Any) -> Comparison:
    """Match the archetypes of two fits, which may differ in size, and say what changed.

    Revised data can be told if `new` still has its data, as a result from a model file has not.

    Parameters
    ----------
    old : fit
        The earlier fit.
    new : fit
        The later one.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> panel = biarch.datasets.employment()
    >>> old, new = (biarch.BiarchetypeAnalysis((3, 3)).fit(part) for part in (panel.iloc[:, :-12], panel))
    >>> sentences = biarch.compare(old, new).summary
    """
    validations = [getattr(fit, "validation", None) for fit in (old, new)]
    old, new = as_result(old), as_result(new)
    times = times_like(new.times, old.times)
    curves, times = (
        _Common.of(old.curves, new.curves, "curve"),
        _Common.of(old.times, new.times if times is None else times, "time"),
    )
    if not len(curves.old) and not len(times.old):
        raise InputError("The two fits have neither a curve nor a time in common.")
    parts = [
        (part, new.named_parts[name])
        for name, part in old.named_parts.items()
        if name in new.named_parts
    ]
    shapes = [
        times.cut(*(part.archetype_curves.to_numpy() for part in pair))
        for pair in parts
        if _on_one_grid(pair, old, new)
    ]
    names = old.curve_archetypes, new.curve_archetypes
    table = _paired("curve", names, curves.cut(old.arrays.alpha.T, new.arrays.alpha.T), shapes)
    moves = _moves(table, old.alpha.iloc[curves.old], new.alpha.iloc[curves.new])
    if old.arrays.gamma is not None and new.arrays.gamma is not None:
        shapes = [
            curves.cut(*(part.in_units(part.time_profiles) for part in pair)) for pair in parts
        ]
        weights = times.cut(old.arrays.gamma, new.arrays.gamma)
        table = pd.concat(
            [table, _paired("time", (old.time_archetypes, new.time_archetypes), weights, shapes)]
        )
    renamed = dict(
        table[table["side"] == "time"].dropna(subset=["old", "new"])[["old", "new"]].to_numpy()
    )
    dates = redated(old, new, Dates.of(old, validations[0]), Dates.of(new, validations[1]), renamed)
    revised = _revised(old, new)
    return Comparison(
        curves.labels(old.curves, new.curves, revised.get("curves")),
        times.labels(old.times, new.times, revised.get("times")),
        table.reset_index(drop=True),
        moves,
        dates,
        (old.explained, new.explained),
    )


class _Common(NamedTuple):
    """The places, in each fit, of the labels that both have."""

    old: np.ndarray
    new: np.ndarray

    @classmethod
    def of(cls, old: pd.Index, new: pd.Index, kind: str) -> "_Common":
        places = places_in(new, old, kind)
        return cls(places[places >= 0], np.flatnonzero(places >= 0))

    def cut(self, old: np.ndarray, new: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return old[:, self.old], new[:, self.new]

    def labels(self, old: pd.Index, new: pd.Index, revised: pd.Index | None) -> Labels:
        return Labels(new.delete(self.new), old.delete(self.old), revised)


def _on_one_grid(pair: tuple[Result, Result], old: Result, new: Result) -> bool:
    return pair[0].times.equals(old.times) and pair[1].times.equals(new.times)


def _paired(
    side: str,
    names: tuple[tuple[str, ...], tuple[str, ...]],
    weights: tuple[np.ndarray, np.ndarray],
    shapes: list[tuple[np.ndarray, np.ndarray]],
) -> pd.DataFrame:
    """Archetypes are matched by their weights on the common items or, without any, by their values."""
    moved = np.full((len(names[0]), len(names[1])), np.nan)
    if shares := [_squares(old, new) / _usual_square(old) for old, new in shapes if old.size]:
        moved = np.sqrt(np.mean(shares, axis=0))
    before, after = pairing(_squares(*weights) if weights[0].size else np.nan_to_num(moved))
    rows = [(names[0][i], names[1][j], moved[i, j]) for i, j in zip(before, after, strict=True)]
    rows += [(name, None, np.nan) for i, name in enumerate(names[0]) if i not in before]
    rows += [(None, name, np.nan) for j, name in enumerate(names[1]) if j not in after]
    return pd.DataFrame([(side, *row) for row in rows], columns=["side", "old", "new", "moved"])


def _squares(old: np.ndarray, new: np.ndarray) -> np.ndarray:
    return np.array([np.square(new - row).mean(axis=1) for row in old])


def _usual_square(archetypes: np.ndarray) -> float:
    """The mean square distance between two archetypes or, for a lone one, its own variance."""
    return (
        float(
            2 * archetypes.var(axis=0, ddof=1).mean() if len(archetypes) > 1 else archetypes.var()
        )
        or 1.0
    )


def _moves(pairs: pd.DataFrame, old: pd.DataFrame, new: pd.DataFrame) -> pd.DataFrame:
    before, after = (
        table.reindex(columns=pairs[age], fill_value=0).to_numpy()
        for table, age in ((old, "old"), (new, "new"))
    )
    change, lost, gained = after - before, pairs["old"].to_numpy(), pairs["new"].to_numpy()
    table = {
        "moved": np.abs(change).sum(axis=1) / 2,
        "from": lost[change.argmin(axis=1)],
        "to": gained[change.argmax(axis=1)],
    }
    return pd.DataFrame(table, new.index).sort_values("moved", ascending=False, kind="stable")


def _revised(old: Result, new: Result) -> dict[str, pd.Index]:
    """The new fit's input is taken through the old one's steps, since a learnt scale would change every value."""
    if new.cells is None:
        return {}
    given = {name: part.given for name, part in new.cells.indicators.items()} or new.cells.given
    with suppress(
        InputError
    ):  # data that the old model cannot take cannot be compared with its own
        data = NewData.of(old, given, read_new, matched)
        sides = (("curve", "time"), ("time", "curve"))
        return {
            f"{kind}s": getattr(data.panel, f"{kind}s")[statuses(data, kind) == "revised"]
            for kind, other in sides
            if all(part.has_all(other) for part in data.parts)
        }
    return {}
