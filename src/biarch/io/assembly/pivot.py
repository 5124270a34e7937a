"""From named records to the panel."""

import numpy as np
import pandas as pd

from biarch.errors import InputError
from biarch.io.assembly.curve_names import Curves
from biarch.io.layout.records import Records, count_distinct
from biarch.io.limits import MAX_CELLS


def pivot(
    records: Records, curves: Curves, keep: np.ndarray, times: pd.Index, span: slice
) -> tuple[pd.DataFrame, np.ndarray]:
    """The panel of the kept curves within the span of times, and which curves are in it."""
    labels = pd.Index(curves.labels)
    if records.time_codes is None:
        values = records.values[:, span]
        seen = ~np.isnan(values)
        rows = np.flatnonzero(keep[curves.codes] & seen.any(axis=1))
        _require_values(len(rows))
        if len(rows) < len(values):
            values, seen = values[rows], seen[rows]
        first, last = np.flatnonzero(seen.any(axis=0))[[0, -1]]
        trimmed = slice(first, last + 1)
        panel = pd.DataFrame(values[:, trimmed], labels[curves.codes[rows]], times[span][trimmed], copy=False)
        return panel, np.bincount(curves.codes[rows], minlength=len(labels)) > 0

    columns = records.time_codes
    chosen = records.valued() & keep[curves.codes] & (columns >= span.start) & (columns < span.stop)
    _require_values(int(chosen.sum()))
    rows, values = curves.codes, records.values
    if not chosen.all():
        rows, columns, values = rows[chosen], columns[chosen], values[chosen]
    present = np.bincount(rows, minlength=len(labels)) > 0
    count, first, last = int(present.sum()), int(columns.min()), int(columns.max())
    if _is_irregular(count, count_distinct(columns), len(values)) or count * (last - first) > MAX_CELLS:
        order = np.lexsort((columns, rows))
        table = {"curve": labels[rows[order]], "time": times[columns[order]], "value": values[order]}
        return pd.DataFrame(table), present
    wide = np.full((count, last + 1 - first), np.nan)
    wide[(present.cumsum() - 1)[rows], columns - first] = values
    return pd.DataFrame(wide, labels[present], times[first : last + 1], copy=False), present


def _require_values(count: int) -> None:
    if not count:
        raise InputError("The chosen curves have no value at the chosen times.")


def _is_irregular(curves: int, times: int, values: int) -> bool:
    """Whether few curves share a time, so that a wide table would be mostly gaps."""
    filled = values / (curves * times)
    return (filled < 0.4 and values < 1.5 * times) or (filled < 0.05 and times > 200)
