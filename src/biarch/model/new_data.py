"""New data, matched to a model and taken through its steps, and then placed among its archetypes."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from biarch.errors import InputError, about, listing
from biarch.model.digest import checksums
from biarch.model.result import Result
from biarch.panel.indicators import in_places, indicators_of, on_common_curves, on_common_times
from biarch.panel.labelled import Panel, as_panel
from biarch.panel.matching import is_numbering, places_in
from biarch.panel.times import elapsed, format_times, time_positions
from biarch.parallel.blocks import Rows, Tally
from biarch.parallel.lazy import patched, selected
from biarch.prepare import notes as wording
from biarch.prepare.completion import Completer, CurveScores
from biarch.prepare.gaps import Gaps, find_gaps
from biarch.prepare.stacking import stacked
from biarch.solver import passes
from biarch.solver.data import Data


def read_new(result: Result, table: Any) -> Panel:
    """The table, with its times in the model's terms but in its own order."""
    positions, usual, grid = result.arrays.positions, time_positions(result.times), None
    if (
        positions is not None
        and usual is not None
        and (np.diff(positions) == 1).all()
        and (np.diff(usual) != 1).any()
    ):
        grid = "even"
    return as_panel(table, grid, result.times, result.settings.steps.binned)


def with_times(panel: Panel, times: pd.Index) -> Panel:
    """Unlabelled columns, given these labels."""
    if len(panel.times) != len(times):
        raise InputError(
            f"The model has {len(times):,} times, but the new data have {len(panel.times):,}."
        )
    return replace(panel, times=times, positions=time_positions(times))


@dataclass(frozen=True)
class Matched:
    """New data on the scale that was fitted, and where each of their curves and times is in the model, or -1."""

    result: Result
    panel: Panel
    curves: np.ndarray
    times: np.ndarray
    numbered_times: bool  # the columns have no labels, and were not taken for the model's
    notes: tuple[str, ...]

    @classmethod
    def of(cls, result: Result, panel: Panel, own_curves: bool, own_times: bool) -> "Matched":
        """Numbered curves are taken for the model's `own_curves`, in order, or else for new ones. Likewise times."""
        steps, given = result.settings.steps, panel.curves
        panel, curves = panel.with_columns(panel.time_order()), np.full(len(given), -1)
        if not is_numbering(given) and not is_numbering(result.curves):
            curves = places_in(given, result.curves, "curve")
        elif own_curves:
            curves[: len(result.curves)] = np.arange(min(len(given), len(result.curves)))
        if steps.transforms:  # which know a curve by the model's name for it
            find_gaps(panel)
            if is_numbering(given) or is_numbering(result.curves):
                names = [result.curves[place] if place >= 0 else None for place in curves]
                panel = replace(panel, curves=pd.Index(names, dtype=object))
            panel = replace(steps.transformed(panel, result.times), curves=given)
        panel, cells = steps.screened(panel)
        times = (
            places_in(panel.times, result.times, "time")
            if own_times
            else np.full(len(panel.times), -1)
        )
        notes = *wording.set_aside(panel, cells), *(step.describe() for step in steps.transforms)
        return cls(result, panel, curves, times, not own_times, notes)

    def has_all(self, kind: str) -> bool:
        """Whether the table has every "curve", or "time", for which the fit had a value."""
        return not self._absent(kind).any()

    def require_all(self, kind: str) -> None:
        """Refuse a table that lacks some of the model's curves, or times, or has others."""
        places, given, wanted = (
            getattr(owner, f"{kind}s") for owner in (self, self.panel, self.result)
        )
        absent = self._absent(kind) & (not self.panel.long or (places < 0).all())
        if absent.any() or (places < 0).any():
            lacks = f" They lack {listing(format_times(wanted[absent]))}." if absent.any() else ""
            adds = (
                f" The model has no {listing(format_times(given[places < 0]))}."
                if (places < 0).any()
                else ""
            )
            raise InputError(f"The {kind}s of the new data do not match the model's.{lacks}{adds}")

    def _absent(self, kind: str) -> np.ndarray:
        arrays = self.result.arrays
        absent = arrays.curve_observed > 0 if kind == "curve" else ~np.isnan(arrays.time_rmse)
        places = getattr(self, f"{kind}s")
        absent[places[places >= 0]] = False
        return absent

    @cached_property
    def by_curve(self) -> Panel:
        """The table's curves at the model's times."""
        values = in_places(self.panel.values.T, self.times, len(self.result.times)).T
        return Panel(values, self.panel.curves, self.result.times, self.result.arrays.positions)

    @cached_property
    def by_time(self) -> Panel:
        """The model's curves at the table's times."""
        values = in_places(self.panel.values, self.curves, len(self.result.curves))
        return replace(self.panel, values=values, curves=self.result.curves)

    @cached_property
    def curve_gaps(self) -> Gaps:
        return find_gaps(self.by_curve)

    @cached_property
    def time_gaps(self) -> Gaps:
        return find_gaps(self.by_time)

    def whole_curves(self) -> Any:
        """Each curve completed and smoothed as the fit's were, whatever else is in the table."""
        result, values = self.result, self.by_curve.values
        if self.curve_gaps.total or result.settings.steps.binned:
            values = result.digest.completer.matrix(values, self.curve_gaps)
        return result.settings.steps.smoothed(values, result.arrays.positions)

    def whole_times(self) -> Any:
        """Times in rows, each completed by its own values, whatever else is in the table."""
        values, digest = self.by_time.values.T, self.result.digest
        if not len(gappy := np.flatnonzero(self.time_gaps.in_columns)):
            return values
        fill = partial(
            _filled_cells, digest.completer, digest.curve_scores, *self._nearest_times(gappy)
        )
        lines, columns, new = Rows(selected(values, gappy)).reduce(fill).per_row
        return patched(values, gappy[lines], columns, new)

    def on_times(self, panel: Panel) -> "Matched":
        """The same data, widened to the times of all the indicators."""
        times = (
            self.times if self.numbered_times else places_in(panel.times, self.result.times, "time")
        )
        return self if panel is self.panel else replace(self, panel=panel, times=times)

    @cached_property
    def same_curves(self) -> np.ndarray:
        """The model's curve that has each curve's label and values, or -1."""
        return _same(
            checksums(self.by_curve.values)[0], self.result.digest.checksums[0], self.curves
        )

    @cached_property
    def same_times(self) -> np.ndarray:
        """Likewise for times. A column without a label is known by its values alone."""
        found, known = checksums(self.by_time.values)[1], self.result.digest.checksums[1]
        if not self.numbered_times:
            return _same(found, known, self.times)
        order = np.argsort(known)
        return _same(
            found, known, order[np.searchsorted(known[order], found).clip(max=len(known) - 1)]
        )

    def _nearest_times(self, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The model's time that is nearest to each of these, and how many steps away, from 1 to infinity."""
        result = self.result
        if (
            self.numbered_times
            or self.panel.positions is None
            or result.arrays.positions is None
            or len(result.times) < 2
        ):
            return np.zeros(len(columns), int), np.full(len(columns), np.inf)
        at, known = elapsed(self.panel.times)[columns], elapsed(result.times)
        nearest = np.searchsorted((known[1:] + known[:-1]) / 2, at)
        return nearest, np.maximum(np.abs(at - known[nearest]) / np.median(np.diff(known)), 1)


def _filled_cells(
    completer: Completer,
    curves: CurveScores,
    nearest: np.ndarray,
    distance: np.ndarray,
    times: np.ndarray,
    _: Any,
    first: int,
) -> Tally:
    own, (lines, columns) = slice(first, first + len(times)), np.nonzero(np.isnan(times))
    whole = completer.times(times, curves, nearest[own], distance[own])
    return Tally(per_row=(first + lines, columns, whole[lines, columns]))


def _same(found: np.ndarray, known: np.ndarray, places: np.ndarray) -> np.ndarray:
    return np.where(found == known[places], places, -1)


@dataclass(frozen=True)
class NewData:
    """All the indicators of a table, matched."""

    result: Result
    parts: list[Matched]

    @classmethod
    def of(
        cls,
        result: Result,
        table: Any,
        read: Callable[[Result, Any], Panel],
        match: Callable[[Result, Panel], Matched],
    ) -> "NewData":
        """`read` and `match` are called for each indicator, with its own result."""
        names: list[Any] = list(result.indicators) or [None]
        tables = _tables(result, table)
        panels, parts = [], []
        for name, part, each in zip(names, result.parts, tables, strict=True):
            with about(name):
                panels.append(read(part, each))
        for name, part, panel in zip(
            names,
            result.parts,
            on_common_curves(panels) if len(panels) > 1 else panels,
            strict=True,
        ):
            with about(name):
                parts.append(match(part, panel))
        if result.c:
            common = on_common_times([part.panel for part in parts])
            parts = [part.on_times(panel) for part, panel in zip(parts, common, strict=True)]
        return cls(result, parts)

    @property
    def panel(self) -> Panel:
        """For its labels."""
        return self.parts[0].panel

    @property
    def notes(self) -> list[str]:
        names = self.result.indicators or [""]
        return wording.by_indicator(
            {name: part.notes for name, part in zip(names, self.parts, strict=True)}
        )

    def agreed(self, name: str) -> np.ndarray:
        """One of the arrays of places in `Matched`, with -1 wherever an indicator has it."""
        return np.min([getattr(part, name) for part in self.parts], axis=0)

    def curve_values(self) -> Any:
        return self._stacked([part.by_curve.values for part in self.parts])

    def time_values(self) -> Any:
        return self._stacked([part.by_time.values.T for part in self.parts])

    def curve_gaps(self) -> np.ndarray:
        return np.sum([part.curve_gaps.in_rows for part in self.parts], axis=0)

    def time_gaps(self) -> np.ndarray:
        return np.sum([part.time_gaps.in_columns for part in self.parts], axis=0)

    def alpha(self) -> np.ndarray:
        """k x curves."""
        values = self._stacked([part.whole_curves() for part in self.parts])
        return passes.place(
            Data(values, np.ones(values.shape[0]), self.result.profile_weights),
            self.result.profiles,
        )

    def gamma(self) -> np.ndarray:
        """c x times. The fit had the help of each time's neighbours, so a time that it saw keeps its gamma."""
        result, values = self.result, self._stacked([part.whole_times() for part in self.parts])
        gamma = passes.place(
            Data(values, np.ones(values.shape[0]), result.time_profile_weights),
            result.time_profiles,
        )
        smoothed = any(
            part.settings.smoother or part.settings.steps.binned for part in result.parts
        )
        if result.arrays.gamma is not None and (smoothed or self.time_gaps().any()):
            seen = self.agreed("same_times")
            gamma[:, seen >= 0] = result.arrays.gamma[:, seen[seen >= 0]]
        return gamma

    def _stacked(self, matrices: list[Any]) -> Any:
        return stacked(matrices, [part.settings.steps.standing for part in self.result.parts])


def _tables(result: Result, table: Any) -> list[Any]:
    """One for each of the model's indicators: by name or, from an array, in order."""
    tables, names = indicators_of(table), list(result.indicators)
    if tables is None and len(names) < 2:
        return [table]
    if tables and list(tables) == [str(place) for place in range(len(names))]:
        return list(tables.values())
    if tables and names and set(names) <= set(tables):
        return [tables[name] for name in names]
    ours, theirs = (
        f"the indicators {listing(each)}" if each else "a single panel" for each in (names, tables)
    )
    raise InputError(f"The model was fitted to {ours}, but the new data are {theirs}.")
