"""An order for a table's columns that their values decide, so that the file's has no effect."""

from dataclasses import replace
from functools import partial

import numpy as np

from biarch.parallel.blocks import Tally
from biarch.parallel.matrices import ALL, SparseMatrix, fetch
from biarch.solver.data import Data, positions_among

KEY_DECIMALS = 9  # keys that differ only by the order in which their terms were added are ties


def in_own_order(data: Data) -> tuple[Data, np.ndarray]:
    """A table with its columns in an order that their values decide, and each one's old place."""
    order = canonical_order(data)
    columns = (order + len(order) * np.arange(data.blocks)[:, None]).ravel()
    reordered = replace(
        data,
        values=np.ascontiguousarray(fetch(data.values, ALL, columns)),
        column_weights=data.column_weights[columns],
        anchor_columns=positions_among(order, data.anchor_columns),
        has_order=True,
    )
    return reordered, order


def canonical_order(data: Data) -> np.ndarray:
    """Of the columns of a block. The order of the rows decides only between equal weighted sums."""
    if isinstance(data.values, SparseMatrix):
        [keys] = _keys_chunk(data.column_weights, data.values.by_row, data.row_weights, 0).sums
    else:
        [keys] = data.rows.reduce(partial(_keys_chunk, data.column_weights)).sums
    keys = keys.reshape(len(keys), data.blocks, -1).sum(axis=1)
    sizes = np.abs(keys).max(axis=1, keepdims=True)
    return np.lexsort((keys / np.where(sizes > 0, sizes, 1)).round(KEY_DECIMALS))


def _keys_chunk(
    column_weights: np.ndarray, chunk: np.ndarray, weights: np.ndarray, first: int
) -> Tally:
    """Columns that hold the same values in other rows, as ranks do, differ in the first key."""
    places = first + np.arange(len(weights))
    lengths = np.sqrt(chunk.astype(float) ** 2 @ column_weights)
    return Tally(sums=(np.array([weights * np.sqrt(places), weights * lengths]) @ chunk,))
