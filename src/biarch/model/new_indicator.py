"""One indicator of new data, taken through a model's steps and matched to its curves and times."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from biarch.errors import InputError, listing
from biarch.model.checksums import Checksums
from biarch.model.result import Result
from biarch.panel.indicators import in_places
from biarch.panel.labelled import Panel, as_panel
from biarch.panel.matching import is_numbering, places_in
from biarch.panel.times import elapsed, format_times, nearest_points, time_positions
from biarch.parallel.blocks import Rows, Tally
from biarch.parallel.lazy import patched, selected
from biarch.prepare.completion import Completer, CurveScores
from biarch.prepare.gaps import Gaps, find_gaps
from biarch.prepare.steps import Context, Transform


def read_new(part: Result, table: Any) -> Panel:
    """The table, with its times in the model's terms but in its own order."""
    # A grid of numbers was that of the fit's own columns, and says nothing of these.
    grid = part.settings.grid if isinstance(part.settings.grid, str) else None
    return as_panel(table, grid, like=part.times, binned=part._first.completion.binned)


def with_times(panel: Panel, times: pd.Index) -> Panel:
    """Unlabelled columns, given these labels."""
    if len(panel.times) != len(times):
        raise InputError(
            f"The model has {len(times):,} times, but the new data have {len(panel.times):,}."
        )
    return replace(panel, times=times, positions=time_positions(times))


def go_by_position(curves: pd.Index, part: Result) -> bool:
    """Whether the labels identify nothing, as those of one side only count the rows."""
    if is_numbering(curves):
        return True
    # What is left of numbered rows, once some are dropped, still has their numbers.
    return is_numbering(part.curves) and not curves.isin(part.curves).all()


def places_by_position(count: int, part: Result) -> np.ndarray:
    """Where each of so many rows is among the model's curves, if they are in the fit's order."""
    if count == len(part.curves):
        return np.arange(count)
    # The table may still have the rows that the fit dropped.
    input_rows = part._input_rows.kept
    places = np.full(count, -1)
    present = input_rows < count
    places[input_rows[present]] = np.flatnonzero(present)
    return places


@dataclass(frozen=True)
class Matched:
    part: Result  # the model of this indicator
    panel: Panel  # on the scale that was fitted, with ascending times
    curves: np.ndarray  # where each is in the model, or -1
    times: np.ndarray
    numbered_times: bool  # the columns have no labels, and were not taken for the model's

    @classmethod
    def of(cls, part: Result, panel: Panel, *, own_curves: bool, own_times: bool) -> "Matched":
        """Numbered curves are the model's `own_curves`, or else new ones. Likewise times."""
        given = panel.curves
        panel = replace(panel.with_columns(panel.time_order()), notes=())
        if not go_by_position(given, part):
            curves = places_in(given, part.curves, "curve")
        elif own_curves:
            curves = places_by_position(len(given), part)
        else:
            curves = np.full(len(given), -1)

        steps = part._first.steps
        if steps.scaling.in_order:
            find_gaps(panel)  # refuses what no step can take
            if go_by_position(given, part):  # a step knows a curve by the model's name for it
                labels = [part.curves[place] if place >= 0 else None for place in curves]
                panel = replace(panel, curves=pd.Index(labels, dtype=object))
        weights = np.where(curves >= 0, part.arrays.sample_weights[curves], 0)
        context = Context(part.times, curve_weights=weights)
        panel = replace(steps.scaling.apply(panel, context), curves=given)

        times = np.full(len(panel.times), -1)
        if own_times:
            times = places_in(panel.times, part.times, "time")
        return cls(part, panel, curves, times, numbered_times=not own_times)

    @property
    def notes(self) -> list[str]:
        transforms = self.part._first.steps.of_kind(Transform)
        return [*self.panel.notes, *(step.describe(self.part._nouns) for step in transforms)]

    @property
    def absent_curves(self) -> np.ndarray:
        """For each of the model's curves, whether it had values and the table lacks it."""
        return _absent(self.part.arrays.curve_observed > 0, self.curves)

    @property
    def absent_times(self) -> np.ndarray:
        return _absent(~np.isnan(self.part.arrays.time_rmse), self.times)

    def require_same_curves(self) -> None:
        lacking = self.part.curves[self.absent_curves]
        self._refuse("curve", lacking, self.panel.curves, self.curves)

    def require_same_times(self) -> None:
        self._refuse("time", self.part.times[self.absent_times], self.panel.times, self.times)

    def _refuse(self, noun: str, lacking: pd.Index, given: pd.Index, places: np.ndarray) -> None:
        causes = []
        # A long table has no row for a gap, so it may well lack a label.
        may_lack = self.panel.long and (places >= 0).any()
        if len(lacking) and not may_lack:
            causes.append(f"They lack {listing(format_times(lacking))}.")
        if (places < 0).any():
            causes.append(f"The model has no {listing(format_times(given[places < 0]))}.")
        if causes:
            raise InputError(
                f"The {noun}s of the new data do not match the model's. {' '.join(causes)}"
            )

    @cached_property
    def by_curve(self) -> Panel:
        """The table's curves at the model's times."""
        values = in_places(self.panel.values.T, self.times, len(self.part.times)).T
        return Panel(values, self.panel.curves, self.part.times, self.part.arrays.positions)

    @cached_property
    def by_time(self) -> Panel:
        """The model's curves at the table's times."""
        values = in_places(self.panel.values, self.curves, len(self.part.curves))
        return replace(self.panel, values=values, curves=self.part.curves)

    @cached_property
    def curve_gaps(self) -> Gaps:
        return find_gaps(self.by_curve)

    @cached_property
    def time_gaps(self) -> Gaps:
        return find_gaps(self.by_time)

    def whole_curves(self) -> Any:
        """Each curve completed and smoothed as the fit's were, whatever else is in the table."""
        filling = self.part._first.steps.filling
        return filling.apply(self.by_curve, Context(gaps=self.curve_gaps)).values

    def whole_times(self) -> Any:
        """Times in rows, each completed by its own values, whatever else is in the table."""
        values = self.by_time.values.T
        gappy = np.flatnonzero(self.time_gaps.in_columns)
        if not len(gappy):
            return values
        fit = self.part._first
        nearest, distances = self._nearest_times(gappy)
        completer = fit.completion.completer.value
        fill = partial(_filled_cells, completer, fit.memory.curve_scores.value, nearest, distances)
        lines, columns, filled = Rows(selected(values, gappy)).reduce(fill).per_row
        return patched(values, gappy[lines], columns, filled)

    def on_times(self, panel: Panel) -> "Matched":
        """The same data, widened to the times of all the indicators."""
        if panel is self.panel:
            return self
        if self.numbered_times:
            return replace(self, panel=panel)
        return replace(self, panel=panel, times=places_in(panel.times, self.part.times, "time"))

    @property
    def checksums(self) -> Checksums:
        """Those of the model's own data."""
        return self.part._first.memory.checksums.value

    @cached_property
    def same_curves(self) -> np.ndarray:
        """The model's curve that has each curve's label and values, or -1."""
        found = Checksums.of(self.by_curve.values).curves
        return np.where(found == self.checksums.curves[self.curves], self.curves, -1)

    @cached_property
    def same_times(self) -> np.ndarray:
        """Likewise for times. A column without a label is known by its values alone."""
        found = Checksums.of(self.by_time.values).times
        known = self.checksums.times
        places = self.times
        if self.numbered_times:
            order = np.argsort(known)
            places = order[np.searchsorted(known[order], found).clip(max=len(known) - 1)]
        return np.where(found == known[places], places, -1)

    def _nearest_times(self, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The model's time that is nearest to each of these, and how many steps away, from 1 up."""
        are_times = self.panel.positions is not None and self.part.arrays.positions is not None
        if self.numbered_times or not are_times or len(self.part.times) < 2:
            return np.zeros(len(columns), int), np.full(len(columns), np.inf)
        at = elapsed(self.panel.times)[columns]
        known = elapsed(self.part.times)
        nearest = nearest_points(known, at)
        steps = np.abs(at - known[nearest]) / np.median(np.diff(known))
        return nearest, np.maximum(steps, 1)


def _absent(had_values: np.ndarray, places: np.ndarray) -> np.ndarray:
    had_values[places[places >= 0]] = False
    return had_values


def _filled_cells(
    completer: Completer,
    curves: CurveScores,
    nearest: np.ndarray,
    distances: np.ndarray,
    times: np.ndarray,
    _: Any,
    first: int,
) -> Tally:
    own = slice(first, first + len(times))
    whole = completer.times(times, curves, nearest[own], distances[own])
    lines, columns = np.nonzero(np.isnan(times))
    return Tally(per_row=(first + lines, columns, whole[lines, columns]))
