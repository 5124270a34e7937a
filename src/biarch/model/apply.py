"""Applying a fitted model to a new table: its new curves, and its new times."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from biarch.errors import InputError, listing
from biarch.model.new_data import is_numbering, new_curves, new_times
from biarch.model.result import Result, leading_weights
from biarch.panel.labelled import Panel, as_panel
from biarch.panel.long_table import is_long_table
from biarch.panel.times import format_times
from biarch.parallel.threads import using_threads
from biarch.prepare.gaps import find_gaps
from biarch.solver import passes
from biarch.solver.data import Data

POOR = 1.5  # times the error that 99% of the model's own curves, or times, stay below


@dataclass(frozen=True, eq=False)
class Placed:
    """Weights with a row for each item, and a summary: archetype, weight, rmse, observed and flag."""

    weights: pd.DataFrame
    summary: pd.DataFrame


@dataclass(frozen=True, eq=False)
class Placement:
    curves: Placed | None
    times: Placed | None
    notes: tuple[str, ...]


def apply(result: Result, table: Any, *, n_jobs: int | None = None) -> Placement:
    """Transform the table as the fit's was, and place the curves and the times that the model has not seen.

    Labels are matched, and whatever the table lacks is a gap. If nothing in it is new, all of it is placed.
    """
    result = getattr(result, "result_", result)
    with using_threads(n_jobs):
        binned = isinstance(table, pd.DataFrame) and is_long_table(table)
        panel = as_panel(table, onto=result.times if binned else None)
        panel = panel.with_columns(panel.time_order())
        find_gaps(panel)
        for step in result.transforms:
            panel, _ = step.apply(panel, window=result.times)
        old_curves, old_times = _known(panel.curves, result.curves), _known(panel.times, result.times)
        nothing_new = old_curves.all() and old_times.all()
        notes = [step.describe() for step in result.transforms]
        curves = times = None
        if old_times.any() and (wanted := ~old_curves | nothing_new).any():
            part = _having_values(panel, wanted, old_times, "curve", notes)
            if part.any():
                chosen = _rows(panel, part)
                data = new_curves(result, chosen, partial=True)
                curves = _placed(
                    data, result.profiles, chosen.curves, result.curve_archetypes, result.arrays.curve_rmse
                )
        if result.c and old_curves.any() and (wanted := ~old_times | nothing_new).any():
            part = _having_values(
                replace(panel, values=panel.values.T, curves=panel.times), wanted, old_curves, "time", notes
            )
            if part.any():
                chosen = panel if part.all() else panel.with_columns(part)
                data = new_times(result, chosen, partial=True)
                times = _placed(
                    data, result.time_profiles, chosen.times, result.time_archetypes, result.arrays.time_rmse
                )
    if curves is None and times is None:
        span = format_times(result.times)
        other = f", or new times for its curves ({listing(result.curves, 5)})" if result.c else ""
        raise InputError(
            f"Nothing here can be placed. The model takes new curves at its times ({span[0]} to {span[-1]}){other}."
        )
    return Placement(curves, times, tuple(notes))


def _known(labels: pd.Index, known: pd.Index) -> np.ndarray:
    if is_numbering(labels) or is_numbering(known):  # an array's rows are the model's only if they are as many
        return np.full(len(labels), len(labels) == len(known))
    return pd.Index(format_times(labels)).isin(format_times(known))


def _rows(panel: Panel, rows: np.ndarray) -> Panel:
    return panel if rows.all() else replace(panel, values=panel.values[rows], curves=panel.curves[rows])


def _having_values(panel: Panel, wanted: np.ndarray, usable: np.ndarray, kind: str, notes: list[str]) -> np.ndarray:
    """Those of the wanted rows that have a value in a usable column."""
    empty = (
        find_gaps(replace(panel, values=panel.values if usable.all() else panel.values[:, usable])).in_rows
        == usable.sum()
    )
    if (wanted & empty).any():
        notes.append(
            f"No value that the model can use in {kind} {listing(format_times(panel.curves[wanted & empty]))}."
        )
    return wanted & ~empty


def _placed(data: Data, profiles: np.ndarray, labels: pd.Index, names: tuple[str, ...], usual: np.ndarray) -> Placed:
    found = passes.measure(data, profiles)
    with np.errstate(invalid="ignore", divide="ignore"):
        rmse = np.sqrt(found.row_rss / found.row_mass)
    observed = found.row_mass / data.column_weights.sum()
    rounding = 1e-6 * np.ptp(profiles) + 1e-12 * np.abs(profiles).max()
    flag = np.select(
        [rmse > POOR * np.nanquantile(usual, 0.99) + rounding, observed * data.shape[1] < len(names) - 0.5],
        ["fitted badly", "too few values"],
        "",
    )
    summary = leading_weights(found.alpha.T, labels, names).assign(rmse=rmse, observed=observed, flag=flag)
    return Placed(pd.DataFrame(found.alpha.T, labels, pd.Index(names)), summary)
