"""The CSV files of a fit. Curves and times are always in rows, where a spreadsheet has room for them."""

from typing import TYPE_CHECKING

import pandas as pd

from biarch.analysis.trajectories import Trajectories
from biarch.model.ranges import Interval
from biarch.panel.times import format_times
from biarch.workflow.files import HEADINGS
from biarch.workflow.spreadsheet import csv_bytes, headings_of

if TYPE_CHECKING:
    from biarch.workflow.analysing import Analysis

MOST_COMPLETED_CURVES = 10_000
MOST_COMPLETED_CELLS = 2_000_000


def table_files(analysis: "Analysis") -> dict[str, bytes]:
    result, choice, stability, dates = (
        analysis.result,
        analysis.choice,
        analysis.stability,
        analysis.dates,
    )
    tables = {
        "alpha": result.alpha,
        "alpha_noise": side_by_side(result.alpha_interval),
        "beta": result.beta.T,
        "validation": analysis.validation.baselines,
        "curves": result.curve_summary,
        "archetype_curves": result.archetype_curves.T,
        "archetype_summary": result.archetype_summary.assign(title=result.curve_titles),
    }
    if result.c:
        tables |= {
            "theta": result.theta,
            "gamma": result.gamma.T,
            "gamma_noise": side_by_side(result.gamma_interval, transpose=True),
            "times": result.time_summary,
            "archetypes": result.archetypes,
        }
    if dates.spells is not None:
        tables["regimes"] = dates.spells.set_index("start")
    if dates.all_episodes is not None:
        tables["episodes"] = dates.all_episodes.set_index("start")
    n, m = len(result.curves), len(result.profile_weights)
    if result.arrays.curve_observed.min() < 1:
        tables["archetypes_filled"] = (
            result.archetypes_filled if result.c else result.archetypes_filled.T
        )
        tables["alpha_ranges"] = side_by_side(result.alpha_range)
        if result.c:
            tables["gamma_ranges"] = side_by_side(result.gamma_range, transpose=True)
        if n <= MOST_COMPLETED_CURVES and n * m <= MOST_COMPLETED_CELLS:
            tables["completed"] = result.completed().T
    if any(len(part.faults.rows) for part in result.parts):
        tables["set_aside"] = result.set_aside.set_index("curve")
    if choice:
        tables["selection"], tables["selection_held_out"] = choice.rss, choice.held_out
    if stability:
        sides = {"curve": stability.curve_recurrence, "time": stability.time_recurrence}
        tables["recurrence"] = pd.concat(
            pd.DataFrame({"side": side, "recurrence": shares})
            for side, shares in sides.items()
            if shares is not None
        )
        tables["alpha_intervals"] = side_by_side(stability.alpha)
        if stability.gamma:
            tables["gamma_intervals"] = side_by_side(stability.gamma, transpose=True)
            tables["archetypes_intervals"] = side_by_side(stability.archetypes)
    if paths := analysis.trajectories:
        tables["trajectories_moved"] = paths.moved
        tables["trajectories"] = _long(
            paths, max(MOST_COMPLETED_CELLS // (3 * result.k * len(result.times)), 1)
        )
    if groups := analysis.groups:
        tables["groups_alpha"] = pd.concat([groups.alpha, groups.sizes.rename("curves")], axis=1)
        tables["groups_tests"] = groups.tests
    if changes := analysis.changes:
        tables["changed_archetypes"], tables["changed_curves"] = (
            changes.archetypes.set_index("side"),
            changes.curves,
        )
        tables["changed_dates"] = changes.dates.set_index("what")
    headings = HEADINGS if result.c else HEADINGS | {"archetypes_filled.csv": "time"}
    return {
        f"{name}.csv": csv_bytes(table, headings[f"{name}.csv"]) for name, table in tables.items()
    }


def _long(paths: Trajectories, most: int) -> pd.DataFrame:
    """A row for each curve and time, for the `most` curves that moved most."""
    paths = paths.most_moved(most)
    result, k = paths.result, paths.result.k
    index = pd.MultiIndex.from_product(
        [format_times(result.curves[paths.rows]), format_times(result.times)],
        names=["curve", "time"],
    )
    alpha, low, high = (
        pd.DataFrame(
            table.to_numpy().reshape(-1, k, len(result.times)).swapaxes(1, 2).reshape(-1, k),
            index,
            result.curve_archetypes,
        )
        for table in (paths.alpha, paths.low, paths.high)
    )
    return pd.concat([alpha, side_by_side(Interval(low, high))], axis=1)


def side_by_side(interval: Interval, transpose: bool = False) -> pd.DataFrame:
    low, high = (end.T if transpose else end for end in interval)
    columns = {
        f"{name} {which}": end.iloc[:, place].to_numpy()
        for place, name in enumerate(headings_of(low.columns))
        for which, end in (("low", low), ("high", high))
    }
    return pd.DataFrame(columns, low.index)
