"""The CSV files of a fit. Curves and times are always in rows, where a spreadsheet has room for them."""

from typing import TYPE_CHECKING

import pandas as pd

from biarch.analysis.regimes import has_regimes, regimes
from biarch.model.ranges import Interval
from biarch.model.result import Result
from biarch.panel.times import format_times
from biarch.workflow.files import HEADINGS
from biarch.workflow.spreadsheet import csv_bytes

if TYPE_CHECKING:
    from biarch.analysis.size import Choice
    from biarch.analysis.stability import Stability

MOST_COMPLETED_CURVES = 10_000
MOST_COMPLETED_CELLS = 2_000_000


def table_files(result: Result, choice: "Choice | None", stability: "Stability | None") -> dict[str, bytes]:
    tables = {
        "alpha": result.alpha,
        "beta": result.beta.T,
        "curves": result.curve_summary,
        "archetype_curves": result.archetype_curves.T,
        "archetype_summary": result.archetype_summary.assign(title=result.curve_titles),
    }
    if result.c:
        tables |= {
            "theta": result.theta,
            "gamma": result.gamma.T,
            "times": result.time_summary,
            "archetypes": result.archetypes,
        }
    if has_regimes(result):
        tables["regimes"] = regimes(result).set_index("start")
    n, m = len(result.curves), len(result.times)
    if result.arrays.curve_observed.min() < 1:
        tables["archetypes_filled"] = result.archetypes_filled if result.c else result.archetypes_filled.T
        tables["alpha_ranges"] = side_by_side(result.alpha_range)
        if result.c:
            tables["gamma_ranges"] = side_by_side(result.gamma_range, transpose=True)
        if n <= MOST_COMPLETED_CURVES and n * m <= MOST_COMPLETED_CELLS:
            tables["completed"] = result.completed().T
    if len(result.faults.rows):
        tables["set_aside"] = result.set_aside.set_index("curve")
    if choice:
        tables["selection"] = choice.rss
    if stability:
        sides = {"curve": stability.curve_recurrence, "time": stability.time_recurrence}
        tables["recurrence"] = pd.concat(
            pd.DataFrame({"side": side, "recurrence": shares}) for side, shares in sides.items() if shares is not None
        )
        tables["alpha_intervals"] = side_by_side(stability.alpha)
        if stability.gamma:
            tables["gamma_intervals"] = side_by_side(stability.gamma, transpose=True)
            tables["archetypes_intervals"] = side_by_side(stability.archetypes)
    headings = HEADINGS if result.c else HEADINGS | {"archetypes_filled.csv": "time"}
    return {f"{name}.csv": csv_bytes(table, headings[f"{name}.csv"]) for name, table in tables.items()}


def side_by_side(interval: Interval, transpose: bool = False) -> pd.DataFrame:
    low, high = (end.T if transpose else end for end in interval)
    columns = {
        f"{name} {which}": end.iloc[:, place].to_numpy()
        for place, name in enumerate(format_times(low.columns))
        for which, end in (("low", low), ("high", high))
    }
    return pd.DataFrame(columns, low.index)
