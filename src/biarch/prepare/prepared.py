"""The course from a table to the solver's input: transform, screen, tame, complete, smooth and stack."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from numbers import Integral, Real
from typing import Any

import numpy as np

from biarch.errors import InputError, about, listing, option, unknown_name
from biarch.panel.indicators import indicators_of, on_common_curves, on_common_times
from biarch.panel.labelled import Panel, as_panel
from biarch.panel.long_table import refuse_strays
from biarch.panel.matching import within
from biarch.panel.times import time_positions
from biarch.parallel.lazy import HELD_CELLS
from biarch.prepare import notes as wording
from biarch.prepare.completion import Completer, is_sparse, learn_completer
from biarch.prepare.gaps import Gaps, find_gaps, require_values
from biarch.prepare.quadrature import quadrature_weights
from biarch.prepare.sample_weights import sample_weights
from biarch.prepare.screening import REASONS, Cells, Screen, faulty_curves
from biarch.prepare.smoothing import choose_smoother
from biarch.prepare.stacking import Standing, stacked
from biarch.prepare.steps import NO_CELLS, Recipe, Steps, tamed, without
from biarch.prepare.taming import taming_for
from biarch.prepare.transforms import Transform
from biarch.solver.data import Data, Size

MOST_ARCHETYPES = 500
ARCHETYPOIDS = {
    None: (False, False),
    "curves": (True, False),
    "times": (False, True),
    "both": (True, True),
}


@dataclass(frozen=True)
class Prepared:
    """One indicator or, if there are `indicators`, all of them side by side under the labels of the first."""

    panel: Panel  # the observed cells on the scale that is fitted, with ascending times
    data: Data  # the same, completed and smoothed
    gaps: Gaps
    steps: Steps
    completer: Completer | None
    set_aside: Cells  # a whole curve has the column -1
    notes: tuple[str, ...]
    given: Panel  # before any of the steps, and in the input's order
    recipe: Recipe
    indicators: dict[str, "Prepared"] = field(default_factory=dict)

    @property
    def parts(self) -> list["Prepared"]:
        return list(self.indicators.values()) or [self]

    def shape(self, k: Any, c: Any, archetypoids: str | None) -> Size:
        """What to ask of the solver, checked against the panel. `c` is None for plain archetype analysis."""
        if archetypoids not in ARCHETYPOIDS or (c is None and ARCHETYPOIDS[archetypoids][1]):
            allowed = "'curves'" if c is None else "'curves', 'times' or 'both'"
            raise InputError(f"Archetypoids must be {allowed}, not {archetypoids!r}.")
        _check_count("k", k, "curves", "n_samples", self.data.usable[0])
        if c is not None:
            _check_count("c", c, "times", "n_features", self.data.usable[1])
        return Size(int(k), int(c or 0), *ARCHETYPOIDS[archetypoids])


def prepare(table: Any, recipe: Recipe) -> Prepared:
    single: dict[Any, Any] = {None: table}
    tables: dict[Any, Any] = indicators_of(table) or single
    recipes = _recipes(recipe, list(tables))
    panels = []
    for name, each in tables.items():
        with about(name):
            panels.append(as_panel(each, recipes[name].grid))
    panels = on_common_curves(panels) if len(panels) > 1 else panels
    weights = sample_weights(recipe.sample_weight, panels[0].curves)
    notes: list[str] = []
    drafts = [
        _Draft(name, panel, recipes[name]) for name, panel in zip(tables, panels, strict=True)
    ]
    weights = _keep_covered(drafts, weights, recipe.min_coverage, notes)
    for draft in drafts:
        draft.transform(weights)
    weights = _keep_covered(drafts, weights, None if recipe.min_coverage is None else 0, notes)
    if recipe.two_sided:
        for draft, panel in zip(
            drafts, on_common_times([draft.panel for draft in drafts]), strict=True
        ):
            draft.take(panel)
    lacking, cells = (
        sum(draft.gaps.in_rows for draft in drafts),
        sum(len(draft.panel.times) for draft in drafts),
    )
    require_values(np.asarray(lacking), cells, drafts[0].panel.curves, "curve")
    weights = np.min([draft.screen(weights) for draft in drafts], axis=0)
    used = [draft.times_with_values(weights) for draft in drafts]
    if recipe.two_sided and len(drafts) > 1:
        common = np.all(used, axis=0)
        if (partial := np.any(used, axis=0) & ~common).any():
            notes.append(wording.lacking_an_indicator(drafts[0].panel.times[partial]))
        used = [common] * len(drafts)
    notes += ["The curves were weighted."] * (recipe.sample_weight is not None)
    parts: dict[Any, Prepared] = {
        draft.name: draft.finish(weights, times) for draft, times in zip(drafts, used, strict=True)
    }
    whole = parts[None] if None in parts else _joined(parts, recipe)
    return replace(whole, notes=(*whole.notes, *notes))


class _Draft:
    """One indicator on its way."""

    def __init__(self, name: Any, given: Panel, recipe: Recipe) -> None:
        # A result keeps its own copy of small data, which the caller may go on to change.
        if isinstance(given.values, np.ndarray) and given.values.size <= HELD_CELLS:
            given = replace(given, values=np.array(given.values, dtype=np.float64, order="C"))
        self.name, self.given, self.recipe, self.notes = name, given, recipe, list(given.notes)
        self.steps, self.set_aside = Steps(binned=bool(given.notes)), NO_CELLS
        with about(name):
            self.panel = given.with_columns(given.time_order())
            self.gaps, n = find_gaps(self.panel), len(given.curves)
            if given.positions is not None and self.gaps.total and recipe.grid is None:
                refuse_strays(self.panel.times, n - self.gaps.in_columns, n)
            if given.positions is None:
                require_values(self.gaps.in_columns, n, given.times, "column")

    def take(self, panel: Panel) -> None:
        if panel is not self.panel:
            self.panel, self.gaps = panel, find_gaps(panel)

    def transform(self, weights: np.ndarray) -> None:
        asked = self.recipe.transforms
        with about(self.name):
            for text in [asked] if isinstance(asked, str) else asked or ():
                panel, step = Transform.parse(text).apply(self.panel, weights=weights)
                self.take(panel)
                self.steps = replace(self.steps, transforms=(*self.steps.transforms, step))
                self.notes.append(step.describe())

    def screen(self, weights: np.ndarray) -> np.ndarray:
        """Faulty cells become gaps. A faulty curve loses its weight and keeps its values, so it is still placed."""
        if not (self.recipe.screen or self.recipe.robust):
            return weights
        screen, taming, first = Screen.of(self.panel.values, weights, self.recipe.robust), None, []
        cells, far_out = screen.scan(self.panel.values, weights)
        left = len(self.panel.times) - self.gaps.with_cells(cells.rows, cells.columns).in_rows
        cells = Cells(
            *(part[left[cells.rows] > 0] for part in cells)
        )  # no curve loses its last value
        self.panel, self.gaps = (
            without(self.panel, cells),
            self.gaps.with_cells(cells.rows, cells.columns),
        )
        if self.recipe.robust:
            faulty = faulty_curves(self.panel.values, weights)
            whole = (
                np.flatnonzero(faulty),
                *(np.full(faulty.sum(), mark) for mark in (-1, np.nan, len(REASONS) - 1)),
            )
            weights, cells = (
                weights * ~faulty,
                Cells(*map(np.concatenate, zip(cells, whole, strict=True))),
            )
        if self.recipe.screen:
            taming, share = taming_for(self.panel.values, weights, far_out)
            self.panel, first = (
                tamed(self.panel, taming),
                [wording.taming(taming, share)] if taming else [],
            )
        self.notes = [*first, *wording.set_aside(self.panel, cells), *self.notes]
        self.steps, self.set_aside = replace(self.steps, screen=screen, taming=taming), cells
        return weights

    def times_with_values(self, weights: np.ndarray) -> np.ndarray:
        """A curve of weight 0 has no effect, even on this."""
        lacking = self.gaps.in_columns
        if not weights.all() and self.gaps.total:
            lacking = lacking - find_gaps(self.panel.with_rows(weights == 0)).in_columns
        return lacking < np.count_nonzero(weights)

    def finish(self, weights: np.ndarray, used: np.ndarray) -> Prepared:
        panel, gaps, recipe, completer = self.panel, self.gaps, self.recipe, None
        complete, sparse = panel.values, is_sparse(gaps, panel.positions)
        teaching = weights * (gaps.in_rows < len(panel.times))
        steps = replace(self.steps, binned=self.steps.binned or sparse)
        with about(self.name):
            time_weights = _time_weights(panel, used, recipe, self.notes)
            if gaps.total:
                completer = learn_completer(panel.values, panel.positions, teaching, sparse)
                complete = completer.matrix(panel.values, gaps)
                self.notes.append(wording.gaps(panel, gaps, sparse))
            if recipe.smoothing is not None:
                smoother = choose_smoother(
                    recipe.smoothing, panel.values, complete, panel.positions, teaching
                )
                steps = replace(steps, smoother=smoother)
                self.notes.append(smoother.describe())
        data = Data(steps.smoothed(complete, panel.positions), weights, time_weights)
        return Prepared(
            panel,
            data,
            gaps,
            steps,
            completer,
            self.set_aside,
            tuple(self.notes),
            self.given,
            recipe,
        )


def _recipes(recipe: Recipe, names: list[Any]) -> dict[Any, Recipe]:
    """An option that is a mapping gives each indicator its own value."""
    options = {
        key: getattr(recipe, key)
        for key in ("grid", "transforms", "smoothing", "indicator_weights")
    }
    by_name: dict[str, Any] = {
        key: {str(name): each for name, each in value.items()}
        for key, value in options.items()
        if isinstance(value, Mapping)
    }
    for key, values in by_name.items():
        for name in values.keys() - set(names):
            if names == [None]:
                raise InputError(
                    f"{option(key)} names the indicator {name!r}, but the data are a single panel."
                )
            raise unknown_name("indicator", name, names)
    by_name.pop("indicator_weights", None)
    return {
        name: replace(recipe, **{key: values.get(name) for key, values in by_name.items()})
        for name in names
    }


def _keep_covered(
    drafts: list[_Draft], weights: np.ndarray, least: float | None, notes: list[str]
) -> np.ndarray:
    """Drop the curves that have no value, or have values at less than this share of the times."""
    if least is None:
        return weights
    if not 0 <= least <= 1:
        raise InputError(f"{option('min_coverage', least)} is not a share from 0 to 1.")
    counts = np.sum([len(draft.panel.times) - draft.gaps.in_rows for draft in drafts], axis=0)
    times = sum(np.count_nonzero(draft.gaps.in_columns < len(weights)) for draft in drafts)
    kept = (counts > 0) & (counts >= least * times - 1e-9)
    if kept.all() or not counts.any():
        return weights
    lacking = f"values at under {100 * least:g}% of the times" if least else "no value"
    if not weights[kept].any():
        raise InputError(f"Every curve that has weight has {lacking}.")
    notes.append(f"Dropped curves with {lacking}: {listing(drafts[0].panel.curves[~kept])}.")
    for draft in drafts:
        draft.given = draft.given.with_rows(kept)
        draft.take(draft.panel.with_rows(kept))
    return weights[kept]


def _time_weights(panel: Panel, used: np.ndarray, recipe: Recipe, notes: list[str]) -> np.ndarray:
    """A time that is not `used` has no weight, and the others have what they would have if it were absent."""
    if not used.any():
        raise InputError("There is no time at which every indicator has a value.")
    positions = panel.positions
    if positions is not None and not used.all():
        even = isinstance(recipe.grid, str)
        positions = (
            np.arange(used.sum(), dtype=float) if even else time_positions(panel.times[used])
        )
    widths = np.zeros(len(used))
    widths[used] = quadrature_weights(positions, int(used.sum()))
    if (widths[used] != 1).any():
        notes.append(
            "The times are unevenly spaced, so each was weighted by the width of its cell."
        )
    spans = recipe.exclude if isinstance(recipe.exclude, list) else [recipe.exclude]
    for span in [] if recipe.exclude is None else spans:
        if not (inside := within(panel.times, span)).any():
            raise InputError(f"{option('exclude', span)} holds none of the panel's times.")
        widths[inside] = 0
        notes.append(wording.excluded(panel.times[inside]))
    if not widths.any():
        raise InputError(f"{option('exclude')} leaves no time to fit.")
    return widths


def _joined(parts: dict[str, Prepared], recipe: Recipe) -> Prepared:
    asked = {str(name): weight for name, weight in (recipe.indicator_weights or {}).items()}
    says = [asked.get(name, 1) for name in parts]
    if not all(isinstance(say, Real) and 0 <= float(say) < np.inf for say in says) or not any(says):
        raise InputError(f"{option('indicator_weights')} must be numbers from 0, and not all 0.")
    if len(parts) > 1:  # the scale at which a cell's deviation is about 1
        size = np.mean(
            [
                part.data.row_weights.sum() * part.data.column_weights.sum()
                for part in parts.values()
            ]
        )
        for (name, part), say in zip(list(parts.items()), says, strict=True):
            standing = Standing.of(part.data, size * say / np.mean(says), recipe.two_sided)
            parts[name] = replace(part, steps=replace(part.steps, standing=standing))
    first, *_ = each = list(parts.values())
    standings = [part.steps.standing for part in each]
    observed = complete = stacked([part.panel.values for part in each], standings)
    if any(part.data.values is not part.panel.values for part in each):
        complete = stacked([part.data.values for part in each], standings)
    widths = np.concatenate([part.data.column_weights for part in each])
    return Prepared(
        replace(first.panel, values=observed),
        Data(complete, first.data.row_weights, widths, len(parts) if recipe.two_sided else 1),
        Gaps(
            np.sum([part.gaps.in_rows for part in each], axis=0),
            np.concatenate([part.gaps.in_columns for part in each]),
        ),
        Steps(),
        next((part.completer for part in each if part.completer), None),
        NO_CELLS,
        wording.of_indicators({name: part.notes for name, part in parts.items()}, says),
        first.given,
        recipe,
        parts,
    )


def _check_count(name: str, count: Any, items: str, alias: str, available: int) -> None:
    if not isinstance(count, Integral) or isinstance(count, bool) or int(count) < 1:
        raise InputError(f"{name} must be a whole number of at least 1, not {count!r}.")
    if int(count) > available:
        raise InputError(
            f"{name} = {count} is more than the number of {items} ({alias}={available})."
        )
    if int(count) > MOST_ARCHETYPES:
        raise InputError(f"{name} = {count} is beyond the limit of {MOST_ARCHETYPES} archetypes.")
