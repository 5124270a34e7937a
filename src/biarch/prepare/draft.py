"""One indicator on its way to the solver. Each method fits a step, applies it and keeps it."""

from dataclasses import replace
from functools import partial

import numpy as np

from biarch.deferred import Deferred
from biarch.errors import InputError, about, option
from biarch.panel.labelled import Panel
from biarch.panel.long_table import refuse_strays
from biarch.panel.matching import within
from biarch.panel.times import time_positions
from biarch.parallel.blocks import first_cell
from biarch.parallel.lazy import HELD_CELLS
from biarch.parallel.matrices import SparseMatrix
from biarch.prepare import notes, scale_choice
from biarch.prepare.asinh_scale import AsinhScale
from biarch.prepare.completion import Completer, is_sparse, learn_completer
from biarch.prepare.faulty_cells import Resisting
from biarch.prepare.faulty_curves import faulty_curves
from biarch.prepare.filling import Completion, Smoothing
from biarch.prepare.fingerprint import Fingerprint
from biarch.prepare.gaps import find_gaps, require_values
from biarch.prepare.log_scale import AskedLogScale
from biarch.prepare.prepared import Indicator
from biarch.prepare.quadrature import quadrature_weights
from biarch.prepare.screening import screened
from biarch.prepare.set_aside import NOTHING_SET_ASIDE, SetAside
from biarch.prepare.smoothing import choose_smoother, share_kept
from biarch.prepare.steps import Context, Scale, Step, Steps, Transform
from biarch.prepare.transforms import Log, parse_transforms
from biarch.solver.data import Data
from biarch.specification.settings import Specification


class Draft:
    """`panel` has been through the `steps` so far, and `gaps` are its gaps."""

    def __init__(self, name: str, given: Panel, settings: Specification) -> None:
        # The caller may go on to change the data. Small ones are copied, and large ones watched.
        is_small = isinstance(given.values, np.ndarray) and given.values.size <= HELD_CELLS
        if is_small:
            given = replace(given, values=np.array(given.values, dtype=np.float64, order="C"))
        self.name = name
        self.settings = settings
        self.binned = bool(given.notes)
        self.notes = list(given.notes)
        self.steps = Steps()
        self.set_aside = NOTHING_SET_ASIDE
        self.any_far_out = False
        self.far_values: list[str] = []
        self.given = replace(given, notes=())
        with about(name):
            self.panel = self.given.with_columns(given.time_order())
            if settings.scale == "columns":  # columns in units of their own make no curve
                self.panel = replace(self.panel, positions=None)
            self.gaps = find_gaps(self.panel)
            self._require_values_in_columns()
            self._refuse_strays()
        self.given_times = self.panel.times
        is_copy = is_small or isinstance(given.values, SparseMatrix)
        self.fingerprint = None if is_copy else Fingerprint(given.values)

    def _require_values_in_columns(self) -> None:
        if self.panel.positions is None:  # an empty time can be filled from its neighbours
            require_values(self.gaps.in_columns, len(self.panel.curves), self.panel.times, "column")

    def _refuse_strays(self) -> None:
        n_curves = len(self.panel.curves)
        if self.panel.positions is not None and self.gaps.total and self.settings.grid is None:
            refuse_strays(self.panel.times, n_curves - self.gaps.in_columns, n_curves)

    def take(self, panel: Panel) -> None:
        """Go on with this panel, whose gaps may differ."""
        if panel is not self.panel:
            self.panel = panel
            self.gaps = find_gaps(panel)

    def keep_rows(self, kept: np.ndarray) -> None:
        self.given = self.given.with_rows(kept)
        self.set_aside = self.set_aside.among_rows(kept)
        self.take(self.panel.with_rows(kept))

    def _applied(self, step: Step, panel: Panel) -> Panel:
        self.steps = self.steps.then(step)
        return step.apply(panel, Context(gaps=self.gaps))

    def screen(self, weights: np.ndarray) -> None:
        """Cells that cannot be data become gaps, before any other step has seen them."""
        if self.settings.as_is and not self.settings.robust:
            return
        found = screened(self.panel, weights)
        self._set_aside(found.screen, found.faults)
        self.any_far_out = found.any_far_out
        self.far_values = found.far
        if self.settings.robust:
            self._set_aside(*Resisting.learn(self.panel, weights))
        self.notes[:0] = self.panel.notes  # what was done unasked is said first
        with about(self.name):
            self._require_values_in_columns()

    def _set_aside(self, step: Step, faults: SetAside) -> None:
        self.steps = self.steps.then(step)
        self.set_aside = self.set_aside.joined(faults)
        self.panel = faults.removed_from(self.panel)
        self.gaps = self.gaps.with_cells(faults.rows, faults.columns)

    def transform(self, weights: np.ndarray) -> None:
        with about(self.name):
            for unfitted in parse_transforms(self.settings.transforms or ()):
                step = unfitted.learn(self.panel, weights)
                self.take(self._applied(step, self.panel))
                self.notes.append(step.describe(self.panel.nouns))

    def choose_scale(self, weights: np.ndarray, earlier: Steps | None) -> None:
        transforms = self.steps.of_kind(Transform)
        are_logs = bool(transforms) and isinstance(transforms[-1], Log)
        step, note = scale_choice.of_columns(self.panel, weights, self.settings, earlier)
        if step is None and not self.settings.as_is and self.settings.scale != "none":
            step, note = scale_choice.of_extremes(
                self.panel, weights, earlier, self.any_far_out, are_logs
            )
        was_undone = earlier is None or bool(earlier.of_kind(AskedLogScale))
        if are_logs and was_undone and not isinstance(step, Scale):
            self.steps = self.steps.then(AskedLogScale())
            self.notes.append(notes.LOG_SCALE)
        if step is not None:
            self.panel = self._applied(step, self.panel)
        if self.far_values and not self.steps.scale:  # a logarithmic scale takes them in
            self.notes.insert(0, notes.far_but_kept(self.far_values))
        if note:
            self.notes.insert(0, note)

    def without_faulty_curves(self, weights: np.ndarray) -> np.ndarray:
        """Under `robust`, such a curve is still placed, but loses its weight."""
        if not self.settings.robust:
            return weights
        faulty = faulty_curves(self.panel.values, weights, self.panel.positions is not None)
        self.set_aside = self.set_aside.with_curves(np.flatnonzero(faulty))
        if faulty.any():
            self.notes.insert(0, notes.faulty_curves(self.panel.curves[faulty], self.panel.nouns))
        return np.where(faulty, 0, weights)

    def times_with_values(self, weights: np.ndarray) -> np.ndarray:
        """A curve of weight 0 has no effect, even on this."""
        lacking = self.gaps.in_columns
        if not weights.all() and self.gaps.total:
            lacking = lacking - find_gaps(self.panel.with_rows(weights == 0)).in_columns
        return lacking < np.count_nonzero(weights)

    def finish(self, weights: np.ndarray, used_times: np.ndarray) -> Indicator:
        """Weigh the times, and then complete and smooth the curves."""
        sparse = is_sparse(self.gaps, self.panel.positions)
        has_values = self.gaps.in_rows < len(self.panel.times)
        training_weights = np.where(has_values, weights, 0)
        with about(self.name):
            time_weights = self._time_weights(used_times)
            filled = self._smoothed(self._completed(training_weights, sparse), training_weights)
        has_order = self.panel.positions is not None or self.settings.as_is
        return Indicator(
            given=self.given,
            panel=self.panel,
            data=Data(filled.values, weights, time_weights, has_order=has_order),
            gaps=self.gaps,
            is_sparse=sparse,
            steps=self.steps,
            set_aside=self.set_aside,
            given_times=self.given_times,
            notes=tuple(self.notes),
            fingerprint=self.fingerprint,
        )

    def _completed(self, weights: np.ndarray, sparse: bool) -> Panel:
        panel = self.panel
        if self.gaps.total:
            self.notes.append(notes.gaps(panel, self.gaps, sparse))
            completer = Deferred(learn_completer, panel.values, panel.positions, weights, sparse)
        else:
            completer = Deferred(_learnt_later, panel, weights, self.fingerprint)
        return self._applied(Completion(completer, binned=self.binned or sparse), panel)

    def _smoothed(self, complete: Panel, weights: np.ndarray) -> Panel:
        if self.settings.smoothing is None:
            return complete
        smoother = choose_smoother(
            str(self.settings.smoothing),
            observed=self.panel.values,
            complete=complete.values,
            positions=complete.positions,
            weights=weights,
        )
        smoother = replace(smoother, floor=self._floor())
        smoothed = self._applied(Smoothing(smoother), complete)
        kept = share_kept(complete.values, smoothed.values, weights)
        self.notes.append(f"{smoother.describe()} {notes.kept_by_smoothing(kept)}".strip())
        return smoothed

    def _floor(self) -> float | None:
        """What 0 is on the scale that is fitted, if no value lies below it."""
        scale = self.steps.scale
        if scale is not None and not isinstance(scale, AsinhScale):  # the log scale has no 0
            return None
        zero = 0.0 if scale is None else float(scale.scaled(np.zeros(())))
        return None if first_cell(self.panel.values, partial(np.greater, zero)) else zero

    def _time_weights(self, used: np.ndarray) -> np.ndarray:
        """A time that is not `used` has none, and the others are weighed without it."""
        if not used.any():
            raise InputError("There is no time at which every indicator has a value.")
        weights = np.zeros(len(used))
        weights[used] = quadrature_weights(self._positions_of(used), int(used.sum()))
        if (weights[used] != 1).any():
            self.notes.append(notes.UNEVEN)
        for span in self.settings.exclude or ():
            inside = within(self.panel.times, span)
            if not inside.any():
                raise InputError(f"{option('exclude', span)} holds none of the panel's times.")
            weights[inside] = 0
            self.notes.append(notes.excluded(self.panel.times[inside]))
        if not weights.any():
            raise InputError(f"{option('exclude')} leaves no time to fit.")
        return weights

    def _positions_of(self, used: np.ndarray) -> np.ndarray | None:
        if self.panel.positions is None or used.all():
            return self.panel.positions
        on_even_grid = isinstance(self.settings.grid, str)
        if on_even_grid:
            return np.arange(used.sum(), dtype=float)
        return time_positions(self.panel.times[used])


def _learnt_later(panel: Panel, weights: np.ndarray, fingerprint: Fingerprint | None) -> Completer:
    if fingerprint:
        fingerprint.require_unchanged()
    return learn_completer(panel.values, panel.positions, weights, False)
