"""All the indicators of new data, matched to a model and placed among its archetypes."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from biarch.errors import InputError, about, listing
from biarch.model.new_indicator import Matched, go_by_position, read_new, with_times
from biarch.model.result import Result
from biarch.panel.indicators import (
    indicators_of,
    is_single_panel,
    on_common_curves,
    on_common_times,
)
from biarch.panel.labelled import Panel
from biarch.panel.matching import is_numbering
from biarch.parallel.matrices import ALL, fetch
from biarch.prepare.notes import by_indicator
from biarch.prepare.stacking import stacked
from biarch.solver import passes
from biarch.solver.data import Data
from biarch.solver.passes import Drawn

MOST = 0.5  # of numbered rows must hold the model's values, for them to be its curves


def match_by_values(part: Result, panel: Panel) -> Matched:
    """Numbers identify nothing, so numbered rows are the model's only where their values say so."""
    own_times = True
    if is_numbering(panel.times):
        lag = part._first.steps.lag
        own_times = len(panel.times) == len(part.times) + lag
        if lag:  # the model has no labels for the first columns, unless they were numbered too
            own_times &= part.times.dtype.kind == "i"
        elif own_times:
            panel = with_times(panel, part.times)
    new = Matched.of(part, panel, own_curves=True, own_times=own_times)
    if not go_by_position(panel.curves, part) or _holds_own_curves(new):
        return new
    return Matched.of(part, panel, own_curves=False, own_times=own_times)


def _holds_own_curves(new: Matched) -> bool:
    known = new.curves >= 0
    if not new.absent_times.any():
        return bool((new.same_curves >= 0).sum() > MOST * known.sum())
    # There is nothing to compare, and only the model's own curves could place new times.
    as_many = len(known) in (len(new.part.curves), new.part._input_rows.total)
    return as_many and bool((new.times < 0).any())


@dataclass(frozen=True)
class NewData:
    result: Result
    given: list[Panel]  # each indicator as it was read
    parts: list[Matched]

    @classmethod
    def of(
        cls,
        result: Result,
        table: Any,
        read: Callable[[Result, Any], Panel] = read_new,
        match: Callable[[Result, Panel], Matched] = match_by_values,
    ) -> "NewData":
        """`read` and `match` are called for each indicator, with its own result."""
        models = result.named_parts
        given = []
        for name, each in zip(models, _tables(list(models), table), strict=True):
            with about(name):
                given.append(read(models[name], each))
        parts = []
        for name, panel in zip(models, on_common_curves(given), strict=True):
            with about(name):
                parts.append(match(models[name], panel))
        if result.c:
            widened = on_common_times([part.panel for part in parts])
            parts = [part.on_times(panel) for part, panel in zip(parts, widened, strict=True)]
        return cls(result, given, parts)

    @property
    def panel(self) -> Panel:
        """For its labels."""
        return self.parts[0].panel

    @property
    def notes(self) -> list[str]:
        each = zip(self.result.named_parts, self.parts, strict=True)
        return by_indicator({name: part.notes for name, part in each})

    @property
    def curves(self) -> np.ndarray:
        return _agreed(part.curves for part in self.parts)

    @property
    def same_times(self) -> np.ndarray:
        return _agreed(part.same_times for part in self.parts)

    @property
    def time_places(self) -> np.ndarray:
        """Where each time is in the model, by its label or else by its values, or -1."""
        return np.maximum(_agreed(part.times for part in self.parts), self.same_times)

    @property
    def has_all_curves(self) -> bool:
        return not any(part.absent_curves.any() for part in self.parts)

    @property
    def has_all_times(self) -> bool:
        return not any(part.absent_times.any() for part in self.parts)

    def curve_statuses(self) -> np.ndarray:
        """A curve can be compared only if the table has all the times that the fit had."""
        same = self.curves
        if self.has_all_times:
            same = _agreed(part.same_curves for part in self.parts)
        return _statuses(self.curves, same, self.parts[0].checksums.curves)

    def time_statuses(self) -> np.ndarray:
        places = self.time_places
        same = self.same_times if self.has_all_curves else places
        return _statuses(places, same, self.parts[0].checksums.times)

    def curve_values(self) -> Any:
        return self._stacked([part.by_curve.values for part in self.parts])

    def whole_curves(self) -> Any:
        return self._stacked([part.whole_curves() for part in self.parts])

    def time_values(self) -> Any:
        return self._stacked([part.by_time.values.T for part in self.parts])

    def curve_gaps(self) -> np.ndarray:
        return np.sum([part.curve_gaps.in_rows for part in self.parts], axis=0)

    def time_gaps(self) -> np.ndarray:
        return np.sum([part.time_gaps.in_columns for part in self.parts], axis=0)

    def alpha(self) -> np.ndarray:
        """k x curves."""
        result = self.result
        drawn = None
        if result.c:
            drawn = Drawn(result.arrays.archetype_curves, result.settings.faithfulness)
        return _placed(self.whole_curves(), result.profiles, drawn, result.profile_weights)

    def gamma(self) -> np.ndarray:
        """c x times."""
        result = self.result
        values = self._stacked([part.whole_times() for part in self.parts])
        drawn = None
        if result.settings.faithfulness:
            sections = self._stacked(
                [fit.memory.drawn_times.value for fit in result._fits.values()]
            )
            drawn = Drawn(fetch(sections, ALL), result.settings.faithfulness)
        gamma = _placed(values, result.time_profiles, drawn, result._time_profile_weights)
        smoothed = any(fit.smoother or fit.completion.binned for fit in result._fits.values())
        # The fit had the help of each time's neighbours, so a time that it saw keeps its gamma.
        if result.arrays.gamma is not None and (smoothed or self.time_gaps().any()):
            seen = self.same_times
            gamma[:, seen >= 0] = result.arrays.gamma[:, seen[seen >= 0]]
        return gamma

    def _stacked(self, matrices: list[Any]) -> Any:
        return stacked(matrices, [fit.standing for fit in self.result._fits.values()])


def _placed(
    values: Any, profiles: np.ndarray, drawn: Drawn | None, column_weights: np.ndarray
) -> np.ndarray:
    return passes.place(Data(values, np.ones(values.shape[0]), column_weights), profiles, drawn)


def _agreed(places: Iterable[np.ndarray]) -> np.ndarray:
    """-1 wherever any indicator has it."""
    return np.min(list(places), axis=0)


def _statuses(places: np.ndarray, same: np.ndarray, checksums: np.ndarray) -> np.ndarray:
    can_tell = ~np.isnan(checksums[places])
    return np.select([places < 0, (same < 0) & can_tell], ["new", "revised"], "known")


def _tables(names: list[str], table: Any) -> list[Any]:
    """One for each of the model's indicators: by name or, if the new ones have none, in order."""
    tables = indicators_of(table)
    if set(names) <= set(tables):
        return [tables[name] for name in names]
    are_numbered = list(tables) == [str(place) for place in range(len(tables))]
    if len(tables) == len(names) and (are_numbered or is_single_panel(tables)):
        return list(tables.values())
    raise InputError(
        f"The model was fitted to {_described(names)}, "
        f"but the new data are {_described(list(tables))}."
    )


def _described(names: list[str]) -> str:
    return "a single panel" if is_single_panel(names) else f"the indicators {listing(names)}"
