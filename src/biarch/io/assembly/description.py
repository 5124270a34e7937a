"""What there is to say about a panel that has been read."""

import re
from collections import defaultdict
from unicodedata import normalize

import numpy as np
import pandas as pd

from biarch.errors import listing, option
from biarch.io.assembly.curve_names import Curves
from biarch.io.assembly.kept_curves import AGGREGATES, find_aggregates
from biarch.io.layout.headings import reads_as_unit
from biarch.io.overrides import Options
from biarch.panel.long_table import is_long_table
from biarch.panel.times import describe_frequency, format_times

_BRACKETED = re.compile(r"[(\[]([^()\[\]]+)[)\]]$")
_CODES_FOR_MISSING = (-9999.0, -999.9, -999.0, -99.99, -99.9)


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


def remarks(
    panel: pd.DataFrame, curves: Curves, present: np.ndarray, options: Options
) -> list[str]:
    """What could distort a fit although it was read correctly."""
    notes, labels = [], np.array(curves.labels, dtype=object)
    aggregates = find_aggregates(curves) & present
    if aggregates.any() and (present & ~aggregates).any():
        notes.append(
            f"These look like aggregates of other curves: {listing(labels[aggregates])}. "
            f"To leave them out, add {option('drop', AGGREGATES)}."
        )
    units = {found[1] for label in labels[present][:1000] if (found := _BRACKETED.search(label))}
    if len(units) > 1 and any(map(reads_as_unit, units)):
        notes.append(
            f"The curves' names give different units: {listing(sorted(units))}. "
            f"To compare like with like, choose curves with {option('only')}."
        )
    lowest = np.nanmin((panel["value"] if is_long_table(panel) else panel).to_numpy())
    if lowest in _CODES_FOR_MISSING:
        notes.append(
            f"The lowest value is {lowest:g}. If that means no value, add {options.missing_also(f'{lowest:g}')}."
        )
    return notes


def split_curves(labels: list[str]) -> list[str]:
    """In a long table, a name typed in two ways splits its curve in two."""
    alike = defaultdict(list)
    for label in labels:
        alike[normalize("NFKC", label).casefold().replace("’", "'").rstrip(".")].append(label)
    pairs = [" and ".join(map(repr, group)) for group in alike.values() if len(group) > 1]
    return (
        [f"Names spelled almost alike were read as different curves: {listing(pairs, 4)}."]
        if pairs
        else []
    )
