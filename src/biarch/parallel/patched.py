"""A large matrix with a few cells changed, without a copy."""

from functools import cached_property, partial
from typing import Any

import numpy as np

from biarch.parallel.blocks import CHUNK_CELLS, is_dask


class Patched:
    """Reads like the matrix, by rows or through `T`, with `new` in the cells at (`rows`, `columns`)."""

    def __init__(self, values: Any, rows: np.ndarray, columns: np.ndarray, new: np.ndarray) -> None:
        order = np.argsort(rows, kind="stable")
        self.values, self.shape = values, values.shape
        self.rows, self.columns, self.new = rows[order], columns[order], new[order]

    @cached_property
    def T(self) -> "Patched":
        return Patched(self.values.T, self.columns, self.rows, self.new)

    def __getitem__(self, rows: Any) -> np.ndarray:
        wanted = np.arange(*rows.indices(self.shape[0])) if isinstance(rows, slice) else np.arange(self.shape[0])[rows]
        first = np.searchsorted(self.rows, wanted)
        counts = np.searchsorted(self.rows, wanted, side="right") - first
        if not counts.any():
            return self.values[rows]
        cells = np.arange(counts.sum()) + np.repeat(first - counts.cumsum() + counts, counts)
        out = np.array(self.values[rows], dtype=np.float64)
        out[np.repeat(np.arange(len(wanted)), counts), self.columns[cells]] = self.new[cells]
        return out


def patched(values: Any, rows: np.ndarray, columns: np.ndarray, new: np.ndarray) -> Any:
    """The matrix with these cells changed: a copy if it is small, and lazily if it is large or on Dask."""
    if not len(rows):
        return values
    if is_dask(values):
        return values.map_blocks(partial(_patched_block, rows, columns, new), dtype=float, meta=np.zeros((0, 0)))
    lazy = Patched(values, rows, columns, new)
    return lazy[:] if np.prod(lazy.shape) <= CHUNK_CELLS else lazy


def _patched_block(
    rows: np.ndarray, columns: np.ndarray, new: np.ndarray, block: np.ndarray, block_info: Any = None
) -> np.ndarray:
    (top, bottom), (left, right) = block_info[0]["array-location"]
    here = (rows >= top) & (rows < bottom) & (columns >= left) & (columns < right)
    return Patched(block, rows[here] - top, columns[here] - left, new[here])[:]
