"""Matching two fits: an update, or two seeds, windows or sizes."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from biarch.analysis.changes import Comparison, Labels, Titles
from biarch.analysis.dates import Dates
from biarch.analysis.redating import redated
from biarch.errors import InputError
from biarch.model.continuing import pairing
from biarch.model.new_data import NewData
from biarch.model.result import Fit, Result, as_result
from biarch.panel.matching import places_in, times_like
from biarch.prepare.column_scale import ColumnScale
from biarch.prepare.log_scale import AskedLogScale

OldAndNew = tuple[np.ndarray, np.ndarray]  # each with a row for each archetype


def compare(old: Fit, new: Fit) -> Comparison:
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
    >>> old = biarch.BiarchetypeAnalysis((3, 3)).fit(panel.iloc[:, :-12])
    >>> new = biarch.BiarchetypeAnalysis((3, 3)).fit(panel)
    >>> sentences = biarch.compare(old, new).summary
    """
    old_dates = Dates.of(as_result(old), getattr(old, "validation", None))
    new_dates = Dates.of(as_result(new), getattr(new, "validation", None))
    old = as_result(old)
    new = as_result(new)
    new_times = times_like(new.times, old.times)
    curves = _Common.of(old.curves, new.curves, "curve")
    times = _Common.of(old.times, new.times if new_times is None else new_times, "time")
    if not len(curves.old) and not len(times.old):
        raise InputError("The two fits have neither a curve nor a time in common.")
    shared = [name for name in old.named_parts if name in new.named_parts]
    parts = [(old.named_parts[name], new.named_parts[name]) for name in shared]

    values = [
        times.cut(_drawn_curves(before), _drawn_curves(after))
        for before, after in parts
        if before.times.equals(old.times) and after.times.equals(new.times)
    ]
    weights = curves.cut(old.arrays.alpha.T, new.arrays.alpha.T)
    pairs = _paired("curve", old.curve_archetypes, new.curve_archetypes, weights, values)
    moves = _moves(pairs, old, new, curves)
    if old.arrays.gamma is not None and new.arrays.gamma is not None:
        values = [curves.cut(*map(_cross_sections, pair)) for pair in parts]
        weights = times.cut(old.arrays.gamma, new.arrays.gamma)
        time_pairs = _paired("time", old.time_archetypes, new.time_archetypes, weights, values)
        pairs = pd.concat([pairs, time_pairs], ignore_index=True)

    revised_curves, revised_times = _revised(old, new)
    return Comparison(
        curve_labels=curves.labels(old.curves, new.curves, revised_curves),
        time_labels=times.labels(old.times, new.times, revised_times),
        archetypes=pairs,
        curves=moves,
        dates=redated(old, new, old_dates, new_dates),
        explained=(old.explained, new.explained),
        on_one_scale=_scales(old) == _scales(new),
        _old_titles=_titles(old),
        _new_titles=_titles(new),
        _nouns=new._nouns,
    )


class _Common(NamedTuple):
    """The places, in each fit, of the labels that both have."""

    old: np.ndarray
    new: np.ndarray

    @classmethod
    def of(cls, old: pd.Index, new: pd.Index, kind: str) -> "_Common":
        places = places_in(new, old, kind)
        return cls(places[places >= 0], np.flatnonzero(places >= 0))

    def cut(self, old: np.ndarray, new: np.ndarray) -> OldAndNew:
        return old[:, self.old], new[:, self.new]

    def labels(self, old: pd.Index, new: pd.Index, revised: pd.Index | None) -> Labels:
        return Labels(new.delete(self.new), old.delete(self.old), revised)


def _titles(result: Result) -> Titles:
    sides = {"curve": result._curve_title_of, "time": result._time_title_of}
    return {(side, name): titles[name] for side, titles in sides.items() for name in titles}


def _scales(result: Result) -> dict[str, tuple[tuple[str, ...], str]]:
    """The transforms of each indicator, and any scale that was chosen after them."""
    scales = {}
    for name, part in result.named_parts.items():
        was_chosen = part.tamed or part._first.column_scale
        scales[name] = (part.transforms, part._on_scale if was_chosen else "")
    return scales


def _drawn_curves(part: Result) -> np.ndarray:
    return _in_units(part, part.arrays.archetype_curves)


def _cross_sections(part: Result) -> np.ndarray:
    return _in_units(part, part.time_profiles)


def _in_units(part: Result, values: np.ndarray) -> np.ndarray:
    """Off a scale that a few cells called for. Standard scores and asked logarithms stay."""
    return part._first.steps.without(AskedLogScale).without(ColumnScale).undo(values)


def _paired(
    side: str,
    old_names: tuple[str, ...],
    new_names: tuple[str, ...],
    weights: OldAndNew,
    values: list[OldAndNew],
) -> pd.DataFrame:
    """Archetypes are matched by their weights on the common items or, without any, by values."""
    moved = np.full((len(old_names), len(new_names)), np.nan)
    shares = [_squares(old, new) / _usual_square(old) for old, new in values if old.size]
    if shares:
        moved = np.sqrt(np.mean(shares, axis=0))
    has_common_items = weights[0].size > 0
    before, after = pairing(_squares(*weights) if has_common_items else np.nan_to_num(moved))
    rows: list[tuple[str | None, str | None, float]] = [
        (old_names[i], new_names[j], moved[i, j]) for i, j in zip(before, after, strict=True)
    ]
    rows += [(name, None, np.nan) for i, name in enumerate(old_names) if i not in before]
    rows += [(None, name, np.nan) for j, name in enumerate(new_names) if j not in after]
    return pd.DataFrame([(side, *row) for row in rows], columns=["side", "old", "new", "moved"])


def _squares(old: np.ndarray, new: np.ndarray) -> np.ndarray:
    """The mean square distance of each old row from each new one."""
    return np.array([np.square(new - row).mean(axis=1) for row in old])


def _usual_square(archetypes: np.ndarray) -> float:
    """The mean square distance between two archetypes or, for a lone one, its own variance."""
    if len(archetypes) == 1:
        return float(archetypes.var()) or 1.0
    return float(2 * archetypes.var(axis=0, ddof=1).mean()) or 1.0


def _moves(pairs: pd.DataFrame, old: Result, new: Result, curves: _Common) -> pd.DataFrame:
    before, old_widths = _weights_and_widths(old, curves.old, pairs["old"])
    after, new_widths = _weights_and_widths(new, curves.new, pairs["new"])
    change = after - before
    uncertainty = np.maximum(old_widths, new_widths)
    columns = {
        "moved": np.abs(change).sum(axis=1) / 2,  # what one archetype loses, another gains
        "from": pairs["old"].to_numpy()[change.argmin(axis=1)],
        "to": pairs["new"].to_numpy()[change.argmax(axis=1)],
        "beyond_range": (np.abs(change) > uncertainty).any(axis=1),
    }
    table = pd.DataFrame(columns, new.curves[curves.new])
    return table.sort_values("moved", ascending=False, kind="stable")


def _weights_and_widths(result: Result, rows: np.ndarray, names: pd.Series) -> list[np.ndarray]:
    """Alpha and the widths of its intervals, with 0 for an archetype that this fit lacks."""
    low, high = result.alpha_interval
    tables = (result.alpha, high - low)
    return [table.iloc[rows].reindex(columns=names, fill_value=0).to_numpy() for table in tables]


def _revised(old: Result, new: Result) -> tuple[pd.Index | None, pd.Index | None]:
    """The curves and the times whose values differ, each where that can be told."""
    if not new._has_data:
        return None, None
    # The new input goes through the old steps, since a scale learnt anew would change every value.
    indicators = new._data("Comparing").indicators
    try:
        data = NewData.of(old, {name: each.given for name, each in indicators.items()})
    except InputError:  # data that the old model cannot take cannot be compared with its own
        return None, None
    curves = times = None
    if data.has_all_times:
        curves = data.panel.curves[data.curve_statuses() == "revised"]
    if data.has_all_curves and old._has_one_grid and new._has_one_grid:
        times = data.panel.times[data.time_statuses() == "revised"]
    return curves, times
