"""The course from a table to the solver's input. The order of the steps is written only here."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from biarch.errors import InputError, about, option
from biarch.panel.indicators import (
    indicators_of,
    is_single_panel,
    on_common_curves,
    on_common_times,
)
from biarch.panel.labelled import as_panel
from biarch.prepare import anchors, notes
from biarch.prepare.anchors import Anchors
from biarch.prepare.draft import Draft
from biarch.prepare.gaps import require_values
from biarch.prepare.prepared import Indicator, InputRows, Prepared
from biarch.prepare.sample_weights import by_label, sample_weights
from biarch.prepare.stacking import Standing
from biarch.prepare.steps import Steps
from biarch.specification.settings import Specification

ROUNDING = 1e-9  # so that a coverage of 0.3 is met by 3 times of 10


def prepare(
    table: Any,
    settings: Specification,
    *,
    may_drop: bool = False,
    earlier: Mapping[str, Steps] | None = None,
) -> Prepared:
    """Fit the steps of each indicator.

    Unless it `may_drop` curves, an empty one is an error. An indicator that is among the `earlier`
    keeps the scale that it had there.
    """
    tables = indicators_of(table)
    settings.require_indicators(list(tables))
    drafts = _drafts(tables, settings)
    settings = replace(settings, grid_labels=_grid_labels(tables, settings))
    curves = drafts[0].panel.curves
    if settings.sample_weight is not None:
        settings = replace(settings, sample_weight=by_label(settings.sample_weight, curves))
    remarks: list[str] = []
    kept = np.ones(len(curves), bool)

    def keep_covered(least: float) -> np.ndarray:
        if may_drop:
            kept[kept] = _drop_uncovered(drafts, least, remarks)
        return sample_weights(settings.sample_weight, curves, kept)

    weights = keep_covered(settings.min_coverage)
    for draft in drafts:
        draft.screen(weights)
    weights = keep_covered(settings.min_coverage)  # a curve may have held only codes
    for draft in drafts:
        draft.transform(weights)
    weights = keep_covered(0)  # a difference can leave a curve with no value
    anchors.require_values(settings.anchors or (), curves, kept)
    if settings.two_sided:
        widened = on_common_times([draft.panel for draft in drafts])
        for draft, panel in zip(drafts, widened, strict=True):
            draft.take(panel)
    n_cells = sum(len(draft.panel.times) for draft in drafts)
    require_values(
        n_cells - _values_in_rows(drafts), n_cells, curves[kept], drafts[0].panel.nouns.curve
    )

    weights = np.min([draft.without_faulty_curves(weights) for draft in drafts], axis=0)
    for draft in drafts:
        draft.choose_scale(weights, (earlier or {}).get(draft.name))

    used_times = [draft.times_with_values(weights) for draft in drafts]
    if settings.two_sided:
        used_times = [_shared_times(used_times, drafts[0].panel.times, remarks)] * len(drafts)
    indicators = {
        draft.name: draft.finish(weights, used)
        for draft, used in zip(drafts, used_times, strict=True)
    }
    return _joined(indicators, settings, InputRows(np.flatnonzero(kept), len(kept)), remarks)


def _grid_labels(
    tables: dict[str, Any], settings: Specification
) -> dict[str, tuple[str, ...]] | None:
    """A grid goes by position, so one that is repeated must meet the columns that it was for."""
    labels = dict(settings.grid_labels or {})
    for name, table in tables.items():
        if isinstance(settings.of_indicator(name).grid, pd.Index) and hasattr(table, "columns"):
            found = tuple(map(str, table.columns))
            if labels.setdefault(name, found) != found:
                raise InputError("The model's grid was for other columns. Give grid anew.")
    return labels or None


def _drafts(tables: dict[str, Any], settings: Specification) -> list[Draft]:
    own_settings = {name: settings.of_indicator(name) for name in tables}
    panels = []
    for name, each in tables.items():
        with about(name):
            panels.append(as_panel(each, own_settings[name].grid))
    return [
        Draft(name, panel, own_settings[name])
        for name, panel in zip(tables, on_common_curves(panels), strict=True)
    ]


def _values_in_rows(drafts: list[Draft]) -> np.ndarray:
    return np.sum([len(draft.panel.times) - draft.gaps.in_rows for draft in drafts], axis=0)


def _drop_uncovered(drafts: list[Draft], least: float, remarks: list[str]) -> np.ndarray:
    """Drop the curves with no value, or under this share of them. Return which ones stay."""
    counts = _values_in_rows(drafts)
    n_times = sum(np.count_nonzero(draft.gaps.in_columns < len(counts)) for draft in drafts)
    covered = (counts > 0) & (counts >= least * n_times - ROUNDING)
    if covered.all() or not counts.any():  # a table with no value at all is refused later
        return np.ones(len(counts), bool)
    nouns = drafts[0].panel.nouns
    if not covered.any():
        raise InputError(
            f"Every {nouns.curve} has values at under {100 * least:g}% of the {nouns.time}s."
        )
    remarks.append(notes.dropped(drafts[0].panel.curves[~covered], least, nouns))
    for draft in drafts:
        draft.keep_rows(covered)
    return covered


def _shared_times(used: list[np.ndarray], times: pd.Index, remarks: list[str]) -> np.ndarray:
    """Time archetypes are built from the times at which every indicator has a value."""
    shared = np.all(used, axis=0)
    partial = np.any(used, axis=0) & ~shared
    if partial.any():
        remarks.append(notes.lacking_an_indicator(times[partial]))
    return shared


def _joined(
    indicators: dict[str, Indicator], settings: Specification, rows: InputRows, remarks: list[str]
) -> Prepared:
    asked = settings.indicator_weights or {}
    weights = {name: asked.get(name, 1) for name in indicators}
    if not any(weights.values()):
        raise InputError(f"{option('indicator_weights')} must be numbers from 0, and not all 0.")
    said = notes.by_indicator({name: each.notes for name, each in indicators.items()})
    if not is_single_panel(indicators):
        said.append(notes.indicator_weights(weights))
    said += remarks
    first = next(iter(indicators.values()))
    if settings.sample_weight is not None:
        said.append(notes.weighted(first.panel.nouns))
    fixed = _anchors(first, settings)
    balanced = _balanced(indicators, weights, settings.two_sided)
    return Prepared(settings, balanced, rows, tuple(said), fixed)


def _anchors(indicator: Indicator, settings: Specification) -> Anchors:
    """The indicators share their curves and, if there are time archetypes, their times."""
    fixed = Anchors.of(settings, indicator.panel.curves, indicator.panel.times)
    anchors.require_weight(
        settings.anchors or (),
        indicator.data.row_weights[list(fixed.rows)],
        noun="curve",
        causes="has a weight of 0, or was set aside",
    )
    anchors.require_weight(
        settings.time_anchors or (),
        indicator.data.column_weights[list(fixed.columns)],
        noun="time",
        causes="has no values, or is excluded",
    )
    return fixed


def _balanced(
    indicators: dict[str, Indicator], weights: Mapping[str, float], two_sided: bool
) -> dict[str, Indicator]:
    """Each with a TSS in proportion to its weight, at which a cell's deviation is about 1."""
    if len(indicators) == 1:  # its errors stay in its own units
        return indicators
    datas = [each.data for each in indicators.values()]
    n_cells = np.mean([data.row_weights.sum() * data.column_weights.sum() for data in datas])
    mean_weight = np.mean(list(weights.values()))
    balanced = {}
    for name, indicator in indicators.items():
        standing = Standing.of(indicator.data, n_cells * weights[name] / mean_weight, two_sided)
        balanced[name] = replace(indicator, standing=standing)
    return balanced
