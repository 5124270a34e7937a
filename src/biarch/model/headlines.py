"""A fit in words, and in a notebook."""

from html import escape
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from biarch.display import in_notebook
from biarch.errors import listing
from biarch.panel.times import format_times

if TYPE_CHECKING:
    from biarch.model.result import Result

FILLED_MARK, FILLED_KEY = "*", "* rests mostly on filled gaps"


def headline(result: "Result") -> str:
    size = f"k = {result.k}" + (f", c = {result.c}" if result.c else "")
    scale = ", on the tamed scale" * result.tamed
    overall = f"{result.explained:.1%} of the variation is explained at {size} (RSS {result.rss:.6g}){scale}."
    return f"{overall} {result.typical}".strip()


def typical(result: "Result") -> str:
    if (share := result.typical_explained) is None:
        return ""
    if share < 0:
        return "The typical curve is described less well than by its own mean."
    return f"The typical curve has {share:.1%} of its own variation explained."


def remarks(result: "Result") -> list[str]:
    leads = result.archetype_summary["leads"].to_numpy()
    counts = ("no curve", "only one curve", "only two curves")
    few = [
        f"{title} leads {counts[count]}"
        for title, count in zip(result.curve_titles, leads, strict=True)
        if count < 3
    ]
    remarks = [f"Of the curve archetypes, {listing(few)}."] if few and result.k > 1 else []
    for kind, labels in (
        ("curve", result.curves[result.open_curves]),
        ("time", result.times[result.open_times]),
    ):
        if len(labels):
            which = f"the {kind}" if len(labels) == 1 else f"{len(labels):,} {kind}s:"
            remarks.append(
                f"Gaps leave it open which archetype leads in {which} {listing(format_times(labels), 5)}."
            )
    return remarks


def screening(result: "Result") -> list[str]:
    columns = np.concatenate([part.faults.columns for part in result.parts])
    counts = {"cell": int((columns >= 0).sum()), "curve": int((columns < 0).sum())}
    listed = " and ".join(
        f"{count:,} {kind}{'s' * (count > 1)}" for kind, count in counts.items() if count
    )
    return [f"Set aside: {listed}."] * bool(listed) + [
        "A few cells dominate, so the fit is on a tamed scale."
    ] * result.tamed


def as_html(result: "Result") -> str:
    tables = {"Curve archetypes": result.archetype_summary.set_axis(result.curve_titles)}
    if result.c:
        tables["Time archetypes"] = result.time_archetype_summary.set_axis(result.time_titles)
    for name, part in (result.indicators or {"Values": result}).items() if result.c else ():
        marks, titles = part.archetypes_marks, (result.curve_titles, result.time_titles)
        values = pd.DataFrame(
            part.archetypes.map("{:.3g}".format).to_numpy() + marks, *map(pd.Index, titles)
        )
        tables[f"{escape(name)} (Z)" + f": {FILLED_KEY}" * bool((marks != "").any())] = values
    parts = [f"<p><b>{escape(result.headline)}</b></p>"]
    parts += [
        f"<p>{title}</p>{table.to_html(float_format='{:.3g}'.format)}"
        for title, table in tables.items()
    ]
    parts += [f"<p>{escape(note)}</p>" for note in (*result.remarks, *result.notes)]
    return in_notebook(parts)
