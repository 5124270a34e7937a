"""From named records to the panel."""

from collections import defaultdict
from unicodedata import normalize

import numpy as np
import pandas as pd

from biarch.errors import InputError, listing
from biarch.io.layout.kept_curves import AGGREGATES, find_aggregates
from biarch.io.layout.labels import Curves
from biarch.io.layout.records import Records, count_distinct
from biarch.io.sources.files import MAX_CELLS
from biarch.panel.long_table import is_long_table
from biarch.panel.times import describe_frequency, format_times

_CODES_FOR_MISSING = (-9999.0, -999.9, -999.0, -99.99, -99.9)


def assemble(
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


def summarise(panel: pd.DataFrame, has_times: bool) -> str:
    """One line: how many curves and times, the span, the frequency and the gaps."""
    if has_times and is_long_table(panel):
        first, last = _ends(pd.Index(panel["time"].unique()).sort_values())
        curves = _counted(panel["curve"].nunique(), "curve")
        return f"{curves} at times of their own, {first} to {last}, {_counted(len(panel), 'value')}"
    count = int(np.isnan(panel.to_numpy()).sum())
    share = f"{count / panel.size:.1%}" if 1000 * count >= panel.size else "under 0.1%"
    gaps = f"{_counted(count, 'gap')} ({share})" if count else "no gaps"
    curves, (first, last) = _counted(len(panel), "curve"), _ends(panel.columns)
    if not has_times:
        return f"{curves} x {_counted(panel.shape[1], 'column')} (not times), {first} to {last}, {gaps}"
    times = _counted(panel.shape[1], "time")
    return f"{curves} x {times}, {first} to {last}, {describe_frequency(panel.columns)}, {gaps}"


def _ends(times: pd.Index) -> list[str]:
    return format_times(times[[0, -1]])


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def remarks(panel: pd.DataFrame, curves: Curves, present: np.ndarray) -> list[str]:
    """What could distort a fit although it was read correctly."""
    notes, labels = [], np.array(curves.labels, dtype=object)
    aggregates = find_aggregates(curves) & present
    if aggregates.any() and (present & ~aggregates).any():
        notes.append(
            f"These look like aggregates of other curves: {listing(labels[aggregates])}. "
            f"To leave them out, add --drop {AGGREGATES}."
        )
    lowest = np.nanmin((panel["value"] if is_long_table(panel) else panel).to_numpy())
    if lowest in _CODES_FOR_MISSING:
        notes.append(f"The lowest value is {lowest:g}. If that means no value, add --missing={lowest:g}.")
    return notes


def split_curves(labels: list[str]) -> list[str]:
    """In a long table, a name typed in two ways splits its curve in two."""
    alike = defaultdict(list)
    for label in labels:
        alike[normalize("NFKC", label).casefold().replace("’", "'").rstrip(".")].append(label)
    pairs = [" and ".join(map(repr, group)) for group in alike.values() if len(group) > 1]
    return [f"Names spelled almost alike were read as different curves: {listing(pairs, 4)}."] if pairs else []
