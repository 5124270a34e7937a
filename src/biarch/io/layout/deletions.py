"""Rows of SDMX-CSV whose ACTION is D, which hold no data and cancel the matching rows above."""

import numpy as np
import pandas as pd

from biarch.io.layout.cell_values import EMPTY
from biarch.io.layout.headings import code_of, plain
from biarch.io.layout.records import Key

_SDMX_HEADINGS = ("structure", "structure id", "dataflow")


def surviving_rows(keys: list[Key], times: Key, states: np.ndarray, notes: list[str]) -> np.ndarray:
    """Which rows are neither deletions nor cancelled by one."""
    every_row = np.ones(len(states), dtype=bool)
    action = next((key for key in keys if plain(key.name) == "action"), None)
    # In any other file, a column called Action means something else.
    is_sdmx = any(plain(key.name) in _SDMX_HEADINGS for key in keys)
    if action is None or not is_sdmx:
        return every_row
    means_delete = np.array([code_of(text).upper() in ("D", "DELETE") for text in action.values])
    is_deletion = means_delete[action.codes]
    if not is_deletion.any():
        return every_row

    # A deletion that marks an attribute, and not the value, leaves the value alone.
    marks_value = states != EMPTY
    marks_attribute = np.zeros(len(states), dtype=bool)
    for key in keys:
        if key.is_remark and key is not action:
            marks_attribute |= key.filled()
    cancelling = np.flatnonzero(is_deletion & (marks_value | ~marks_attribute))

    dimensions = [key for key in [*keys, times] if not key.is_remark]
    keep = ~is_deletion & ~_cancelled_rows(dimensions, cancelling)
    notes.append(f"Left out rows that ACTION D deletes: {(~keep).sum():,}.")
    return keep


def _cancelled_rows(dimensions: list[Key], cancelling: np.ndarray) -> np.ndarray:
    """Which rows match a cancelling row at or below them."""
    given = np.column_stack([key.filled()[cancelling] for key in dimensions])
    codes = pd.DataFrame({index: key.codes for index, key in enumerate(dimensions)})
    cancelled = np.zeros(len(codes), dtype=bool)
    # An empty dimension stands for all its values, so rows are matched on the given ones.
    for pattern in np.unique(given, axis=0):
        matched_on = np.flatnonzero(pattern).tolist()
        groups = codes.groupby(matched_on).ngroup().to_numpy()
        rows = cancelling[(given == pattern).all(axis=1)]
        last_deletion = np.full(groups.max() + 1, -1)
        np.maximum.at(last_deletion, groups[rows], rows)
        cancelled |= np.arange(len(codes)) <= last_deletion[groups]
    return cancelled
