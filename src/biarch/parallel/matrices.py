"""Reading part of a matrix, whether it is an array, a memory map, a Dask array, or worked out as it is read."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

ALL = slice(None)
Places = slice | np.ndarray  # of rows, or of columns


class Lazy(ABC):
    """A float64 matrix that is made from its `sources`, a block at a time. It reads by rows, or through `T`."""

    def __init__(self, shape: tuple[int, int], *sources: Any) -> None:
        self.shape, self.sources = shape, sources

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


def is_dask(values: Any) -> bool:
    return hasattr(values, "__dask_graph__")


def is_on_disk(values: Any) -> bool:
    if isinstance(values, Lazy):
        return any(map(is_on_disk, values.sources))
    return isinstance(getattr(values, "base", None), np.memmap)


def fetch(values: Any, rows: Any, columns: Any = ALL) -> np.ndarray:
    """These rows at these columns, in memory. Each is a slice, positions or a mask."""
    if isinstance(values, Lazy):
        return values.block(places_of(rows, values.shape[0]), places_of(columns, values.shape[1]))
    if isinstance(columns, slice) or isinstance(rows, slice):
        return np.asarray(values[rows, columns], dtype=np.float64)
    return np.asarray(
        values[rows][:, columns] if is_dask(values) else values[np.ix_(rows, columns)],
        dtype=np.float64,
    )


def places_of(chosen: Any, count: int) -> Places:
    """A slice if one will do, since it copies nothing, and else positions."""
    if isinstance(chosen, slice):
        return chosen
    places = np.asarray(chosen)
    # Plain positions are taken as they are: numbering every row for each block would make a pass quadratic.
    if not (
        places.dtype.kind == "i" and places.size and places.min() >= 0 and places.max() < count
    ):
        places = np.arange(count)[chosen]
    return (
        slice(int(places[0]), int(places[-1]) + 1)
        if len(places) and (np.diff(places) == 1).all()
        else places
    )


def positions_of(places: Places, count: int) -> np.ndarray:
    return np.arange(*places.indices(count)) if isinstance(places, slice) else places


def sample_of(values: Any, weights: np.ndarray, cells: int) -> np.ndarray:
    """About this many cells, from rows that have weight: all of a small matrix, and always the same of a large one."""
    rows, m, rng = np.flatnonzero(weights), values.shape[1], np.random.default_rng(0)
    if len(rows) > (count := max(cells // m, 32)):
        rows = np.sort(rng.choice(rows, count, replace=False))
    return fetch(
        values, rows, np.sort(rng.choice(m, min(m, max(cells // len(rows), 1)), replace=False))
    )
