"""A result in brief, for a person and for a program."""

import json
from typing import TYPE_CHECKING, Any

import pandas as pd

from biarch.analysis.regimes import has_regimes, regimes
from biarch.cli.terminal import show, show_table
from biarch.model.result import Result
from biarch.panel.times import format_times

if TYPE_CHECKING:
    from biarch.analysis.size import Choice

_HEADINGS = {"alpha": "its alpha", "built_from": "built from"}


def show_result(result: Result) -> None:
    show(
        f"{result.explained:.1%} of the variation is explained at {_size(result)} (RSS {result.rss:.6g}).",
        "bold",
    )
    curves = result.archetype_summary.drop(columns="completed").rename(columns=_HEADINGS)
    leads = result.curve_summary["archetype"].value_counts(sort=False)
    show_table("Curve archetypes", curves.assign(**{"curves it leads": leads.to_numpy()}), "named for")
    if result.c:
        times = result.time_archetype_summary.drop(columns="completed").rename(columns=_HEADINGS)
        show_table("Time archetypes", times, "named for")
        show_table("Each curve archetype's value at each time archetype (Z)", result.archetypes)
    else:
        step = -(-len(result.times) // 8)
        show_table(
            "The archetypes' values (Z)" + ", at some of the times" * (step > 1),
            result.archetypes.iloc[:, ::step],
        )
    if has_regimes(result):
        show_table("Regimes", regimes(result).set_index("start"))


def as_json(result: Result, choice: "Choice | None") -> dict[str, Any]:
    described = {
        "k": result.k,
        "c": result.c,
        "n_curves": len(result.curves),
        "n_times": len(result.times),
        "rss": result.rss,
        "tss": result.tss,
        "explained": result.explained,
        "curve_archetypes": list(result.curve_archetypes),
        "time_archetypes": list(result.time_archetypes),
        "archetypes": result.arrays.archetypes.tolist(),
        "regimes": records(regimes(result)) if has_regimes(result) else None,
        "converged": result.converged,
        "stop_reason": result.stop_reason,
        "transforms": [str(step) for step in result.transforms],
        "notes": list(result.notes),
    }
    return described | ({"choice": {"reason": choice.reason, "runners_up": choice.runners_up}} if choice else {})


def records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """Rows as JSON objects, with times and other labels as text."""
    texts = {
        name: format_times(pd.Index(column))
        for name, column in table.items()
        if column.dtype.kind != "f" or name in ("start", "end")
    }
    return json.loads(table.assign(**texts).to_json(orient="records", double_precision=15))


def _size(result: Result) -> str:
    return f"k = {result.k}" + (f", c = {result.c}" if result.c else "")
