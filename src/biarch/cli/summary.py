"""What the commands print for a person."""

import json
import shlex
import sys
from pathlib import Path

import pandas as pd

from biarch.analysis.marks import marks
from biarch.cli.terminal import numbers, say, show, show_table
from biarch.errors import listing
from biarch.model.apply import Placed
from biarch.model.headlines import FILLED_KEY
from biarch.model.result import Result
from biarch.panel.times import format_times
from biarch.workflow.analysing import Analysis
from biarch.workflow.applying import AppliedFile
from biarch.workflow.files import REPORT

_HEADINGS = {"alpha": "its alpha", "built_from": "built from", "leads": "curves it leads"}


def deliver(analysis: Analysis, folder: Path | None, as_json: bool, inputs: list[Path]) -> None:
    """The files come before the summary, so that a reader who stops early, as `head` does, costs none of them."""
    for note in analysis.notes:
        say(note)
    if folder is not None:
        analysis.write(folder, command=shlex.join(["biarch", *sys.argv[1:]]), inputs=inputs)
    if as_json:
        print(json.dumps(analysis.to_dict(), allow_nan=False))
    else:
        if analysis.changes:
            show("What changed", "bold")
            show("\n".join([*analysis.changes.summary, ""]))
        _show_analysis(analysis)
        _show_paths_and_groups(analysis)
        for heading, table, paragraph in analysis.sections:
            show_table(heading, table)
            show(paragraph)
    if folder is not None:
        say(f"Wrote the tables, the model and the report: {folder / REPORT}")


def _show_analysis(analysis: Analysis) -> None:
    result, stability, (spells, episodes, _) = analysis.result, analysis.stability, analysis.dates
    show(" ".join([*result.screening, result.headline]), "bold")
    show(analysis.validation.verdict)
    if stability and len(fragile := stability.fragile):
        shares = listing(f"{name} in {share:.0%}" for name, share in fragile.items())
        show(
            f"Some archetypes mostly fail to recur in resamples of the {stability.resample}. Found again: {shares}."
        )
    for remark in result.remarks:
        show(remark)
    curves = result.archetype_summary.drop(columns="completed").rename(columns=_HEADINGS)
    show_table("Curve archetypes", curves.set_axis(result.curve_titles), "name")
    if result.c:
        times = result.time_archetype_summary.drop(columns="completed").rename(columns=_HEADINGS)
        show_table(
            "Time archetypes",
            times.set_axis(result.time_titles).assign(**{"marked by": marks(result)}),
            "name",
        )
    for name, part in result.named_parts.items():
        _show_values(name, part)
    if spells is not None and result.c != 1:
        show_table("Regimes", spells.set_index("start"))
    if episodes is not None and len(episodes):
        show_table(
            "Episodes: lows, highs, and time archetypes that are unusually strong",
            episodes.set_index("start"),
        )


def _show_paths_and_groups(analysis: Analysis) -> None:
    if paths := analysis.trajectories:
        show_table(
            f"The curves that moved most, in a window of {paths.window}",
            paths.moved.head(10),
            "curve",
        )
    if groups := analysis.groups:
        for name, verdict in zip(groups.tests.index, groups.verdicts, strict=True):
            table = pd.concat(
                [groups.alpha.loc[name], groups.sizes.loc[name].rename("curves")], axis=1
            )
            show_table(f"The mean weights by {name}", table, weights=True)
            show(verdict)


def _show_values(indicator: str, result: Result) -> None:
    step, title = 1, "Each curve archetype's value at each time archetype (Z)"
    if not result.c:
        step = -(-len(result.times) // 8)
        title = "The archetypes' values (Z)" + ", at some of the times" * (step > 1)
    values, stars = result.archetypes.iloc[:, ::step], result.archetypes_marks[:, ::step]
    if result.settings.steps.taming:  # the sizes differ too widely to share their decimals
        values = values.map(lambda value: numbers(pd.Series([value]))[0])
    else:
        values = values.apply(numbers)
    if marked := (stars != "").any():
        values += stars.astype(object)
        values = values.where(stars != "", values + " ")
    values = values.set_axis(result.time_titles or values.columns, axis=1)
    show_table(
        title + f": {indicator}" * bool(indicator), values.set_axis(result.curve_titles), right=True
    )
    if marked:
        show(FILLED_KEY)


def show_applied(applied: AppliedFile, as_json: bool) -> None:
    for note in applied.notes:
        say(note)
    for side, placed in applied.sides.items():
        if len(flagged := placed.summary.index[placed.summary["flag"] == "fitted badly"]):
            say(
                f"The model does not describe these {side}s well: {listing(format_times(flagged))}."
            )
    if as_json:
        print(json.dumps(applied.to_dict()))
        return
    titles = {"curve": applied.result.curve_titles, "time": applied.result.time_titles}
    for side, placed in applied.sides.items():
        table, status = (
            pd.concat([placed.weights.set_axis(titles[side], axis=1), placed.summary], axis=1),
            placed.summary["status"],
        )
        counts = ", ".join(f"{count:,} {name}" for name, count in status.value_counts().items())
        # A long table is cut in the middle, so what has changed goes last.
        order = (status != "known").to_numpy().argsort(kind="stable")
        show_table(
            f"Each {side} as a mixture of the {side} archetypes ({counts})",
            table.iloc[order],
            side,
            weights=True,
        )
    if "time" in applied.sides and applied.result.arrays.positions is not None:
        show()
        show(_latest(applied.sides["time"]), "bold")


def _latest(times: Placed) -> str:
    latest, time = times.summary.iloc[-1], format_times(times.summary.index)[-1]
    if latest["flag"] == "no values":
        return f"The latest time, {time}, has no values."
    if pd.isna(latest["archetype"]):
        low, high = (end.iloc[-1] for end in times.range)
        ranges = listing(f"{name} {low[name]:.0%} to {high[name]:.0%}" for name in low.index)
        return f"The latest time, {time}, has too few values to tell its regime: {ranges}."
    nearness = "mostly in" if latest["weight"] > 0.5 else "a mixture, nearest to"
    return f"The latest time, {time}, is {nearness} the regime of {latest['archetype']} ({latest['weight']:.0%})."
