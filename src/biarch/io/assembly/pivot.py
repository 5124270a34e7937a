"""From named records to the panel."""

import numpy as np
import pandas as pd

from biarch.errors import InputError
from biarch.io.assembly.curve_names import Curves
from biarch.io.layout.codes import in_blocks, occurring
from biarch.io.layout.records import Records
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
        panel = pd.DataFrame(
            values[:, trimmed], labels[curves.codes[rows]], times[span][trimmed], copy=False
        )
        return panel, np.bincount(curves.codes[rows], minlength=len(labels)) > 0

    rows, columns, values, chosen = curves.codes, records.time_codes, records.values, records.valued
    if not keep.all() or len(times[span]) < len(times):
        chosen = chosen & keep[rows] & (columns >= span.start) & (columns < span.stop)
    _require_values(count := int(np.count_nonzero(chosen)))
    present, timed = (
        occurring(rows, len(labels), chosen),
        np.flatnonzero(occurring(columns, len(times), chosen)),
    )
    height, first, width = int(present.sum()), timed[0], timed[-1] + 1 - timed[0]
    if _is_irregular(height, len(timed), count) or height * width > MAX_CELLS:
        order = np.flatnonzero(chosen)[np.lexsort((columns[chosen], rows[chosen]))]
        table = {
            "curve": labels[rows[order]],
            "time": times[columns[order]],
            "value": values[order],
        }
        return pd.DataFrame(table), present
    cells, starts = np.full(height * width, np.nan), (present.cumsum() - 1) * width - first

    def fill(block: slice) -> None:
        wanted = chosen[block]
        cells[starts.take(rows[block][wanted]) + columns[block][wanted]] = values[block][wanted]

    in_blocks(fill, len(values))
    wide = cells.reshape(height, width)
    return pd.DataFrame(wide, labels[present], times[first : first + width], copy=False), present


def _require_values(count: int) -> None:
    if not count:
        raise InputError("The chosen curves have no value at the chosen times.")


def _is_irregular(curves: int, times: int, values: int) -> bool:
    """Whether few curves share a time, so that a wide table would be mostly gaps."""
    filled = values / (curves * times)
    return (filled < 0.4 and values < 1.5 * times) or (filled < 0.05 and times > 200)
