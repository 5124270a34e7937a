"""Rows of SDMX-CSV whose ACTION is D: they hold no data, and cancel what the rows above them gave."""

import numpy as np
import pandas as pd

from biarch.io.layout.headings import code_of, plain
from biarch.io.layout.numbers import EMPTY
from biarch.io.layout.records import Key


def surviving_rows(keys: list[Key], times: Key, states: np.ndarray, notes: list[str]) -> np.ndarray:
    keep = np.ones(len(states), dtype=bool)
    action = next((key for key in keys if plain(key.name) == "action"), None)
    if action is None or not any(
        plain(key.name) in ("structure", "structure id", "dataflow") for key in keys
    ):
        return keep
    deletes = np.array([code_of(text).upper() in ("D", "DELETE") for text in action.values])[
        action.codes
    ]
    if not deletes.any():
        return keep
    # A deletion that marks an attribute, and not the value, leaves the value alone.
    marks_attribute = np.any(
        [_filled(key) for key in keys if key.is_remark and key is not action] or [~keep], axis=0
    )
    cancelling = np.flatnonzero(deletes & ((states != EMPTY) | ~marks_attribute))
    dimensions = [key for key in [*keys, times] if not key.is_remark]
    codes = pd.DataFrame({index: key.codes for index, key in enumerate(dimensions)})
    given = np.column_stack([_filled(key)[cancelling] for key in dimensions])
    for pattern in np.unique(given, axis=0):  # an empty dimension stands for all its values
        groups = codes.groupby(np.flatnonzero(pattern).tolist()).ngroup().to_numpy()
        rows = cancelling[(given == pattern).all(axis=1)]
        last_deletion = np.full(groups.max() + 1, -1)
        np.maximum.at(last_deletion, groups[rows], rows)
        keep &= np.arange(len(keep)) > last_deletion[groups]
    keep &= ~deletes
    notes.append(f"Left out rows that ACTION D deletes: {(~keep).sum():,}.")
    return keep


def _filled(key: Key) -> np.ndarray:
    return np.array([bool(text) for text in key.values])[key.codes]
