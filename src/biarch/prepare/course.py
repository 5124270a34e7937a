"""The course from a table to the solver's input: transform, screen, tame, complete and smooth."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from biarch.errors import InputError, listing, option
from biarch.panel.labelled import Panel, as_panel
from biarch.panel.long_table import refuse_strays
from biarch.panel.matching import within
from biarch.panel.times import time_positions
from biarch.parallel.blocks import fetch, map_rows
from biarch.parallel.patched import patched
from biarch.prepare import notes as wording
from biarch.prepare.completion import Completer, is_sparse, learn_completer
from biarch.prepare.gaps import Gaps, find_gaps, require_values
from biarch.prepare.quadrature import quadrature_weights
from biarch.prepare.screening import REASONS, Cells, Screen, faulty_curves
from biarch.prepare.smoothing import Smoother, choose_smoother
from biarch.prepare.taming import Taming, taming_for
from biarch.prepare.transforms import Transform
from biarch.prepare.weights import sample_weights
from biarch.solver.data import Data, Shape

MOST_ARCHETYPES = 500
COPIED_CELLS = 1 << 20  # a result keeps its own copy of data up to this size
ARCHETYPOIDS = {None: (False, False), "curves": (True, False), "times": (False, True), "both": (True, True)}
NO_CELLS = Cells(np.zeros(0, int), np.zeros(0, int), np.zeros(0), np.zeros(0, int))


@dataclass(frozen=True)
class Recipe:
    """What was asked for. The estimators and `analyse` document each."""

    grid: Any = None
    sample_weight: Any = None
    transforms: Sequence[str] | None = None
    smoothing: str | None = None
    exclude: Any = None
    robust: bool = False
    screen: bool = False  # set gross cells aside, and tame a dominated panel
    min_coverage: float | None = None  # curves with no more are left out; with None, an empty one is an error


@dataclass(frozen=True)
class Steps:
    """What the course learnt, to be repeated on new data. A completer is learnt from any panel, when first needed."""

    transforms: tuple[Transform, ...] = ()
    screen: Screen | None = None
    taming: Taming | None = None
    smoother: Smoother | None = None
    binned: bool = False  # the curves have times of their own, and each value moves to the nearest of the model's

    def transformed(self, panel: Panel, times: pd.Index) -> Panel:
        """New data on the scale of the model's, whose times are `times`."""
        for place, step in enumerate(self.transforms):
            panel, _ = step.apply(panel, times, sum(later.lag for later in self.transforms[place:]))
        return panel

    def screened(self, panel: Panel) -> tuple[Panel, Cells]:
        """New data, transformed already, without their faulty cells and on the scale that is fitted."""
        cells = self.screen.scan(panel.values, np.ones(len(panel.curves)))[0] if self.screen else NO_CELLS
        return _tamed(_without(panel, cells), self.taming), cells

    def in_brief(self, faults: Cells) -> list[str]:
        """What screening did, for the head of a summary."""
        cells, curves = int((faults.columns >= 0).sum()), int((faults.columns < 0).sum())
        counts = [
            f"{count:,} {kind}{'s' * (count > 1)}" for count, kind in ((cells, "cell"), (curves, "curve")) if count
        ]
        tamed = "A few cells dominate, so the fit is on a tamed scale."
        return [f"Set aside: {' and '.join(counts)}."] * bool(counts) + [tamed] * bool(self.taming)

    def smoothed(self, values: Any, positions: np.ndarray | None) -> Any:
        return values if self.smoother is None or positions is None else self.smoother.smooth(values, positions)


class FittedCells(NamedTuple):
    """The data of a fit, on the scale that was fitted."""

    observed: Panel
    data: Data  # completed and smoothed, with the weights
    unscaled: Panel | None  # as it was before a transform scaled each curve by its own moments, if one did


@dataclass(frozen=True)
class Prepared:
    panel: Panel  # the observed cells on the scale that is fitted, with ascending times
    data: Data  # the same, completed and smoothed
    gaps: Gaps
    steps: Steps
    completer: Completer | None
    set_aside: Cells  # a whole curve has the column -1
    notes: tuple[str, ...]
    given_times: pd.Index  # of the input's columns, in its order
    unscaled: Panel | None

    @property
    def cells(self) -> FittedCells:
        return FittedCells(self.panel, self.data, self.unscaled)

    def shape(self, k: Any, c: Any, archetypoids: str | None) -> Shape:
        """What to ask of the solver, checked against the panel. `c` is None for plain archetype analysis."""
        if archetypoids not in ARCHETYPOIDS or (c is None and ARCHETYPOIDS[archetypoids][1]):
            allowed = "'curves'" if c is None else "'curves', 'times' or 'both'"
            raise InputError(f"Archetypoids must be {allowed}, not {archetypoids!r}.")
        _check_count("k", k, "curves", "n_samples", self.data.usable[0])
        if c is not None:
            _check_count("c", c, "times", "n_features", self.data.usable[1])
        return Shape(int(k), int(c or 0), *ARCHETYPOIDS[archetypoids])


def prepare(table: Any, recipe: Recipe) -> Prepared:
    given = as_panel(table, recipe.grid)
    panel, notes = given.with_columns(given.time_order()), list(given.notes)
    weights, gaps, transforms = sample_weights(recipe.sample_weight, panel.curves), find_gaps(panel), []
    if panel.positions is not None and gaps.total and recipe.grid is None:
        refuse_strays(panel.times, len(weights) - gaps.in_columns, len(weights))
    if recipe.min_coverage is not None:
        panel, weights, gaps = _covered(panel, weights, gaps, recipe.min_coverage, notes)
    unscaled = None
    for text in [recipe.transforms] if isinstance(recipe.transforms, str) else recipe.transforms or ():
        step = Transform.parse(text)
        unscaled = unscaled or (replace(panel, values=np.array(panel.values)) if step.by_curve else None)
        panel, step = step.apply(panel, weights=weights)
        gaps = find_gaps(panel)
        transforms.append(step)
        notes.append(step.describe())
    if recipe.min_coverage is not None:
        unscaled = unscaled and unscaled.with_rows(gaps.in_rows < len(panel.times))
        panel, weights, gaps = _covered(panel, weights, gaps, 0, notes)
    n, m = panel.values.shape
    require_values(gaps.in_rows, m, panel.curves, "curve")
    if panel.positions is None:
        require_values(gaps.in_columns, n, panel.times, "column")
    if n * m <= COPIED_CELLS and isinstance(panel.values, np.ndarray):
        panel = replace(panel, values=np.array(panel.values, dtype=np.float64, order="C"))

    screen, taming, cells, first = None, None, NO_CELLS, []
    if recipe.screen or recipe.robust:
        screen = Screen.of(panel.values, weights, recipe.robust)
        cells, far_out = screen.scan(panel.values, weights)
        panel, weights, cells = _screened(panel, weights, cells, recipe.robust)
        gaps = gaps.with_cells(cells.rows[cells.columns >= 0], cells.columns[cells.columns >= 0])
    if recipe.screen:
        taming, share = taming_for(panel.values, weights, far_out)
        panel, first = _tamed(panel, taming), [wording.taming(taming, share)] if taming else []
    first += wording.set_aside(panel, cells)

    time_weights = _time_weights(panel, gaps, weights, recipe, notes)
    sparse = is_sparse(gaps, panel.positions)
    completer, complete = None, panel.values
    if gaps.total:
        completer = learn_completer(panel.values, panel.positions, weights, sparse)
        complete = completer.matrix(panel.values, gaps)
        notes.append(wording.gaps(panel, gaps, sparse))
    steps = Steps(tuple(transforms), screen, taming, None, bool(given.notes) or sparse)
    if recipe.smoothing is not None:
        smoother = choose_smoother(recipe.smoothing, panel.values, complete, panel.positions, weights)
        steps = replace(steps, smoother=smoother)
        notes.append(smoother.describe())
    if recipe.sample_weight is not None:
        notes.append("The curves were weighted.")
    data = Data(steps.smoothed(complete, panel.positions), weights, time_weights)
    return Prepared(panel, data, gaps, steps, completer, cells, (*first, *notes), given.times, unscaled)


def _covered(
    panel: Panel, weights: np.ndarray, gaps: Gaps, least: float, notes: list[str]
) -> tuple[Panel, np.ndarray, Gaps]:
    """Without the curves that have no value, or have values at less than this share of the times."""
    if not 0 <= least <= 1:
        raise InputError(f"{option('min_coverage', least)} is not a share from 0 to 1.")
    counts = len(panel.times) - gaps.in_rows
    kept = (counts > 0) & (counts >= least * np.count_nonzero(gaps.in_columns < len(weights)) - 1e-9)
    if kept.all() or not counts.any():
        return panel, weights, gaps
    lacking = f"values at under {100 * least:g}% of the times" if least else "no value"
    if not weights[kept].any():
        raise InputError(f"Every curve that has weight has {lacking}.")
    notes.append(f"Dropped curves with {lacking}: {listing(panel.curves[~kept])}.")
    panel = panel.with_rows(kept)
    return panel, weights[kept], find_gaps(panel)


def _screened(panel: Panel, weights: np.ndarray, cells: Cells, robust: bool) -> tuple[Panel, np.ndarray, Cells]:
    """Faulty cells become gaps. A faulty curve keeps its values and loses its weight, so that it is still placed."""
    counts = np.bincount(cells.rows, minlength=len(weights))
    suspects = np.flatnonzero(counts)
    counts[suspects] -= (~np.isnan(fetch(panel.values, suspects))).sum(axis=1)
    cells = Cells(*(part[counts[cells.rows] < 0] for part in cells))  # no curve loses its last value
    panel = _without(panel, cells)
    if not robust:
        return panel, weights, cells
    faulty = faulty_curves(panel.values, weights)
    whole = np.flatnonzero(faulty), *(np.full(faulty.sum(), mark) for mark in (-1, np.nan, len(REASONS) - 1))
    return panel, weights * ~faulty, Cells(*map(np.concatenate, zip(cells, whole, strict=True)))


def _without(panel: Panel, cells: Cells) -> Panel:
    return replace(panel, values=patched(panel.values, cells.rows, cells.columns, np.full(len(cells.rows), np.nan)))


def _tamed(panel: Panel, taming: Taming | None) -> Panel:
    return panel if taming is None else replace(panel, values=map_rows(taming, panel.values))


def _time_weights(panel: Panel, gaps: Gaps, weights: np.ndarray, recipe: Recipe, notes: list[str]) -> np.ndarray:
    """A time without values has no weight, and the others have what they would have if it were absent."""
    used = gaps.in_columns < len(weights)
    if not weights.all() and gaps.total:  # a curve of weight 0 has no effect
        used = gaps.in_columns - np.isnan(fetch(panel.values, weights == 0)).sum(axis=0) < np.count_nonzero(weights)
    positions = panel.positions
    if positions is not None and not used.all():
        even = isinstance(recipe.grid, str)
        positions = np.arange(used.sum(), dtype=float) if even else time_positions(panel.times[used])
    widths = np.zeros(len(used))
    widths[used] = quadrature_weights(positions, int(used.sum()))
    if (widths[used] != 1).any():
        notes.append("The times are unevenly spaced, so each was weighted by the width of its cell.")
    spans = recipe.exclude if isinstance(recipe.exclude, list) else [recipe.exclude]
    for span in [] if recipe.exclude is None else spans:
        if not (inside := within(panel.times, span)).any():
            raise InputError(f"{option('exclude', span)} holds none of the panel's times.")
        widths[inside] = 0
        notes.append(wording.excluded(panel.times[inside]))
    if not widths.any():
        raise InputError(f"{option('exclude')} leaves no time to fit.")
    return widths


def _check_count(name: str, count: Any, items: str, alias: str, available: int) -> None:
    if not isinstance(count, Integral) or isinstance(count, bool) or int(count) < 1:
        raise InputError(f"{name} must be a whole number of at least 1, not {count!r}.")
    if int(count) > available:
        raise InputError(f"{name} = {count} is more than the number of {items} ({alias}={available}).")
    if int(count) > MOST_ARCHETYPES:
        raise InputError(f"{name} = {count} is beyond the limit of {MOST_ARCHETYPES} archetypes.")
