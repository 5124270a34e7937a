"""The CSV files of a fit. Curves and times are always in rows, where a spreadsheet has room for them."""

from typing import TYPE_CHECKING

import pandas as pd

from biarch.analysis.regimes import has_regimes, regimes
from biarch.model.result import Result
from biarch.panel.times import format_times
from biarch.workflow.spreadsheet import csv_bytes

if TYPE_CHECKING:
    from biarch.analysis.size import Choice
    from biarch.analysis.stability import Interval, Stability

# Each file, and the heading of its first column.
TABLE_FILES = {
    "alpha.csv": "curve",
    "beta.csv": "curve",
    "curves.csv": "curve",
    "archetype_curves.csv": "time",
    "theta.csv": "time",
    "gamma.csv": "time",
    "times.csv": "time",
    "archetypes.csv": "archetype",
    "regimes.csv": "start",
    "completed.csv": "time",
    "selection.csv": "k",
    "recurrence.csv": "archetype",
    "alpha_intervals.csv": "curve",
    "gamma_intervals.csv": "time",
    "archetypes_intervals.csv": "archetype",
}
MOST_COMPLETED_CURVES = 10_000
MOST_COMPLETED_CELLS = 2_000_000


def table_files(result: Result, choice: "Choice | None", stability: "Stability | None") -> dict[str, bytes]:
    tables = {
        "alpha": result.alpha,
        "beta": result.beta.T,
        "curves": result.curve_summary,
        "archetype_curves": result.archetype_curves.T,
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
    if result.arrays.curve_observed.min() < 1 and n <= MOST_COMPLETED_CURVES and n * m <= MOST_COMPLETED_CELLS:
        tables["completed"] = result.completed().T
    if choice:
        tables["selection"] = choice.rss
    if stability:
        sides = {"curve": stability.curve_recurrence, "time": stability.time_recurrence}
        tables["recurrence"] = pd.concat(
            pd.DataFrame({"side": side, "recurrence": shares}) for side, shares in sides.items() if shares is not None
        )
        tables["alpha_intervals"] = _side_by_side(stability.alpha)
        if stability.gamma:
            tables["gamma_intervals"] = _side_by_side(stability.gamma, transpose=True)
            tables["archetypes_intervals"] = _side_by_side(stability.archetypes)
    return {f"{name}.csv": csv_bytes(table, TABLE_FILES[f"{name}.csv"]) for name, table in tables.items()}


def _side_by_side(interval: "Interval", transpose: bool = False) -> pd.DataFrame:
    low, high = (end.T if transpose else end for end in interval)
    columns = {
        f"{name} {which}": end.iloc[:, place].to_numpy()
        for place, name in enumerate(format_times(low.columns))
        for which, end in (("low", low), ("high", high))
    }
    return pd.DataFrame(columns, low.index)
