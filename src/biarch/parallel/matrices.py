"""Reading part of a matrix: an array, a memory map, a Dask array, or one worked out when read."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

import numpy as np

ALL = slice(None)
Places = slice | np.ndarray  # of rows, or of columns
FEWEST_SAMPLED_ROWS = 32  # so that a sample of a wide matrix is not all from a row or two


class Lazy(ABC):
    """A float64 matrix made from its `sources`, a block at a time. Read it by rows, or by `T`."""

    def __init__(self, shape: tuple[int, int], *sources: Any) -> None:
        self.shape = shape
        self.sources = sources

    @abstractmethod
    def block(self, rows: Places, columns: Places) -> np.ndarray:
        """These rows at these columns. It may be a view of a source, so it must not be written."""

    def __getitem__(self, rows: Any) -> np.ndarray:
        return fetch(self, rows)

    @property
    def T(self) -> "Lazy":
        return _Transposed(self.shape[::-1], self)


class _Transposed(Lazy):
    def block(self, rows: Places, columns: Places) -> np.ndarray:
        return self.T.block(columns, rows).T

    @property
    def T(self) -> Lazy:
        return self.sources[0]


class SparseMatrix(Lazy):
    """A SciPy matrix, of which only the block that is read has its zeros written out."""

    def __init__(self, matrix: Any) -> None:
        super().__init__(matrix.shape)
        self.by_row = matrix.tocsr()

    @cached_property
    def T(self) -> "SparseMatrix":
        transposed = SparseMatrix(self.by_row.T)
        vars(transposed)["T"] = self  # which spares a third copy
        return transposed

    def block(self, rows: Places, columns: Places) -> np.ndarray:
        lines = self.by_row[rows]
        return (lines if columns is ALL else lines[:, columns]).toarray()


def is_dask(values: Any) -> bool:
    """Without importing Dask, which is optional."""
    return hasattr(values, "__dask_graph__")


def is_on_disk(values: Any) -> bool:
    """Whether it is a view of a memory map, or is made from one."""
    if isinstance(values, Lazy):
        return any(map(is_on_disk, values.sources))
    return isinstance(getattr(values, "base", None), np.memmap)


def fetch(values: Any, rows: Any, columns: Any = ALL) -> np.ndarray:
    """These rows at these columns, in memory. Each is a slice, positions or a mask."""
    if isinstance(values, Lazy):
        return values.block(places_of(rows, values.shape[0]), places_of(columns, values.shape[1]))
    if isinstance(columns, slice) or isinstance(rows, slice):
        block = values[rows, columns]
    elif is_dask(values):  # it takes positions along only one axis at a time
        block = values[rows][:, columns]
    else:
        block = values[np.ix_(rows, columns)]
    return np.asarray(block, dtype=np.float64)


def places_of(chosen: Any, count: int) -> Places:
    """A slice if one will do, since it copies nothing, and else positions."""
    if isinstance(chosen, slice):
        return chosen
    places = np.asarray(chosen)
    # Numbering every row for each block would make a pass quadratic, so it is done only if needed.
    if not _are_plain_positions(places, count):
        places = np.arange(count)[chosen]
    consecutive = len(places) > 0 and (np.diff(places) == 1).all()
    if consecutive:
        return slice(int(places[0]), int(places[-1]) + 1)
    return places


def _are_plain_positions(places: np.ndarray, count: int) -> bool:
    if places.dtype.kind != "i" or places.size == 0:
        return False
    return places.min() >= 0 and places.max() < count


def positions_of(places: Places, count: int) -> np.ndarray:
    if isinstance(places, slice):
        return np.arange(*places.indices(count))
    return places


def sample_of(values: Any, weights: np.ndarray, cells: int) -> np.ndarray:
    """About this many cells, from rows that have weight. A small matrix gives all of them."""
    rng = np.random.default_rng(0)  # so that a large one always gives the same
    m = values.shape[1]
    rows = np.flatnonzero(weights)
    n_rows = max(cells // m, FEWEST_SAMPLED_ROWS)
    if len(rows) > n_rows:
        rows = np.sort(rng.choice(rows, n_rows, replace=False))
    n_columns = min(m, max(cells // len(rows), 1))
    columns = np.sort(rng.choice(m, n_columns, replace=False))
    return fetch(values, rows, columns)
