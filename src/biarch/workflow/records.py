"""Results as plain values, for JSON."""

import json
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from biarch.analysis.episodes import episodes
from biarch.analysis.regimes import has_regimes
from biarch.panel.times import format_times
from biarch.workflow.spreadsheet import texts_of

if TYPE_CHECKING:
    from biarch.workflow.course import Analysis


def describe(analysis: "Analysis") -> dict[str, Any]:
    result, choice, validation, (spells, dated) = analysis.result, analysis.choice, analysis.validation, analysis.dates
    described = {
        "k": result.k,
        "c": result.c,
        "n_curves": len(result.curves),
        "n_times": len(result.times),
        "rss": result.rss,
        "tss": result.tss,
        "explained": result.explained,
        "typical_explained": result.typical_explained,
        "tamed": result.settings.steps.taming is not None,
        "curve_archetypes": list(result.curve_archetypes),
        "time_archetypes": list(result.time_archetypes),
        "curve_titles": list(result.curve_titles),
        "archetypes": result.archetypes.to_numpy().tolist(),
        "archetypes_filled": result.archetypes_filled.to_numpy().tolist(),
        "open_curves": format_times(result.curves[result.open_curves]),
        "open_times": format_times(result.times[result.open_times]),
        "set_aside": records(result.set_aside),
        "held_out": None if np.isnan(validation.held_out) else validation.held_out,
        "p_chance": None if np.isnan(validation.p_chance) else validation.p_chance,
        "verdict": validation.verdict,
        "regimes": None if not has_regimes(result) else [] if spells is None else records(spells),
        "episodes": None if result.arrays.positions is None else [] if dated is None else records(episodes(result)),
        "converged": result.converged,
        "stop_reason": result.stop_reason,
        "transforms": [str(step) for step in result.transforms],
        "notes": [*result.notes, *result.remarks],
    }
    return described | (
        {"choice": {"reason": choice.reason, "elbow": choice.elbow, "runners_up": choice.runners_up}} if choice else {}
    )


def records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """Rows as JSON objects, with times and other labels as text."""
    texts = {
        name: texts_of(column)
        for name, column in table.items()
        if column.dtype.kind != "f" or name in ("start", "end", "peak", "time", "curve")
    }
    return json.loads(table.assign(**texts).to_json(orient="records", double_precision=15))
