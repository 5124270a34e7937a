"""Results as plain values, for JSON."""

import json
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from biarch.analysis.comparison import Comparison
from biarch.analysis.episodes import has_one_timeline
from biarch.analysis.regimes import has_regimes
from biarch.model.result import Result
from biarch.panel.times import format_times
from biarch.workflow.spreadsheet import texts_of

if TYPE_CHECKING:
    from biarch.workflow.analysing import Analysis


MOST_MOVERS = 100


def describe(analysis: "Analysis") -> dict[str, Any]:
    result, choice, validation, (spells, _, dated) = (
        analysis.result,
        analysis.choice,
        analysis.validation,
        analysis.dates,
    )
    described: dict[str, Any] = {
        "k": result.k,
        "c": result.c,
        "n_curves": len(result.curves),
        "n_times": len(result.times),
        "rss": result.rss,
        "tss": result.tss,
        "explained": result.explained,
        "typical_explained": result.typical_explained,
        "tamed": result.tamed,
        "indicators": list(result.indicators),
        "curve_archetypes": list(result.curve_archetypes),
        "time_archetypes": list(result.time_archetypes),
        "curve_titles": list(result.curve_titles),
        "archetypes": _by_indicator(result, [part.archetypes for part in result.parts]),
        "archetypes_filled": _by_indicator(
            result, [part.archetypes_filled for part in result.parts]
        ),
        "open_curves": format_times(result.curves[result.open_curves]),
        "open_times": format_times(result.times[result.open_times]),
        "set_aside": records(result.set_aside),
        "held_out": None if np.isnan(validation.held_out) else validation.held_out,
        "p_chance": None if np.isnan(validation.p_chance) else validation.p_chance,
        "verdict": validation.verdict,
        "regimes": None if not has_regimes(result) else [] if spells is None else records(spells),
        "episodes": None
        if not has_one_timeline(result)
        else []
        if dated is None
        else records(dated),
        "converged": result.converged,
        "stop_reason": result.stop_reason,
        "transforms": [
            f"{name}={step}" if name else str(step)
            for name, part in result.named_parts.items()
            for step in part.transforms
        ],
        "notes": [*result.notes, *result.remarks],
    }
    if choice:
        described["choice"] = {
            "reason": choice.reason,
            "elbow": choice.elbow,
            "runners_up": choice.runners_up,
        }
    if analysis.trajectories:
        described["moved"] = records(
            analysis.trajectories.moved.head(MOST_MOVERS).rename_axis("curve").reset_index()
        )
    if groups := analysis.groups:
        rows = records(groups.sizes.rename("curves").reset_index())
        means = [
            row | {"alpha": alpha}
            for row, alpha in zip(rows, groups.alpha.to_numpy().tolist(), strict=True)
        ]
        described["groups"] = {"tests": records(groups.tests.reset_index()), "means": means}
    return described | ({"changes": _changes(analysis.changes)} if analysis.changes else {})


def _changes(changes: Comparison) -> dict[str, Any]:
    labels = {
        f"{change}_{kind}": None if some is None else format_times(some)
        for kind, each in (("curves", changes.curve_labels), ("times", changes.time_labels))
        for change, some in each._asdict().items()
    }
    return labels | {
        "summary": changes.summary,
        "archetypes": records(changes.archetypes),
        "curves": records(changes.curves.head(MOST_MOVERS).rename_axis("curve").reset_index()),
        "dates": records(changes.dates),
    }


def _by_indicator(result: Result, tables: list[pd.DataFrame]) -> list[Any]:
    """k x c, or k x c x indicators. With a grid for each indicator, k x indicators x its times."""
    if not result.indicators:
        return tables[0].to_numpy().tolist()
    if all(table.columns.equals(tables[0].columns) for table in tables):
        return np.stack(tables, axis=-1).tolist()
    return [[table.iloc[row].tolist() for table in tables] for row in range(result.k)]


def records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """Rows as JSON objects, with times and other labels as text."""
    texts = {
        name: texts_of(column)
        for name, column in table.items()
        if column.dtype.kind != "f"
        or name in ("start", "end", "peak", "time", "curve", "lowest_at", "highest_at")
    }
    return json.loads(table.assign(**texts).to_json(orient="records", double_precision=15))
