"""New curves among a result's curve archetypes, and new times among its time archetypes."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from biarch.errors import InputError, listing
from biarch.model.result import Result
from biarch.panel.labelled import Panel, as_panel
from biarch.panel.times import format_times
from biarch.prepare.course import sample_weights
from biarch.prepare.gaps import find_gaps, require_values
from biarch.solver.data import Data, fetch


def new_curves(
    result: Result, table: Any, order: Any = slice(None), sample_weight: Any = None, partial: bool = False
) -> Data:
    """Curves on the result's times, to be placed on `result.profiles`.

    Columns are matched by label. Unlabelled ones are taken in `order`. With `partial`, other times are
    ignored and absent ones are gaps.
    """
    panel = table if isinstance(table, Panel) else as_panel(table, onto=result.times)
    panel = replace(panel, values=_aligned(panel.values.T, panel.times, result.times, "time", order, partial).T)
    panel = replace(panel, times=result.times)
    gaps = find_gaps(panel)
    require_values(gaps.in_rows, len(panel.times), panel.curves, "curve")
    values = _smoothed(result, panel.values)
    return Data(
        values,
        values if gaps.total else None,
        sample_weights(sample_weight, panel.curves),
        result.arrays.time_weights,
    )


def new_times(result: Result, table: Any, partial: bool = False) -> Data:
    """Times, as rows, over the result's curves, to be placed on `result.time_profiles`."""
    panel = table if isinstance(table, Panel) else as_panel(table)
    values = _aligned(panel.values, panel.curves, result.curves, "curve", slice(None), partial)
    panel = replace(panel, values=values, curves=result.curves)
    gaps = find_gaps(panel)
    require_values(gaps.in_columns, len(panel.curves), format_times(panel.times), "time")
    if panel.times.equals(result.times):  # only whole curves can be smoothed as the fit's were
        values = _smoothed(result, values)
    return Data(values.T, values.T if gaps.total else None, np.ones(len(panel.times)), result.arrays.sample_weights)


def matches(given: pd.Index, wanted: pd.Index, kind: str) -> np.ndarray:
    """Where each wanted label is among the given ones, or -1. Labels that print alike match."""
    texts = pd.Index(format_times(given))
    if texts.has_duplicates:
        raise InputError(f"The new data have the {kind} {texts[texts.duplicated()][0]!r} twice.")
    return texts.get_indexer(format_times(wanted))


def _smoothed(result: Result, values: Any) -> Any:
    smoother, positions = result.settings.smoother, result.arrays.positions
    return values if smoother is None or positions is None else smoother.smooth(values, positions)


def _aligned(values: Any, given: pd.Index, wanted: pd.Index, kind: str, order: Any, partial: bool) -> Any:
    """The rows of `values`, labelled `given`, in the order of `wanted`."""
    if is_numbering(given) or is_numbering(wanted):
        if len(given) != len(wanted):
            raise InputError(f"The model has {len(wanted):,} {kind}s, but the new data have {len(given):,}.")
        if is_numbering(given) or (matches(given, wanted, kind) < 0).any():
            return values[order]
    if given.equals(wanted):
        return values
    places = matches(given, wanted, kind)
    absent, extra = places < 0, ~np.isin(np.arange(len(given)), places)
    if absent.all() or (not partial and (absent.any() or extra.any())):
        lacks = f" They lack {listing(np.array(format_times(wanted))[absent])}." if absent.any() else ""
        adds = f" The model has no {listing(np.array(format_times(given))[extra])}." if extra.any() else ""
        raise InputError(f"The {kind}s of the new data do not match the model's.{lacks}{adds}")
    return np.where(absent[:, None], np.nan, fetch(values, places)) if absent.any() else values[places]


def is_numbering(labels: pd.Index) -> bool:
    return isinstance(labels, pd.RangeIndex) and labels.start == 0 and labels.step == 1
