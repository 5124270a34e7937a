"""Matrices made from others. A small one is worked out at once, and a large one when it is read."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np

from biarch.parallel.matrices import (
    ALL,
    Lazy,
    Places,
    SparseMatrix,
    fetch,
    is_dask,
    places_of,
    positions_of,
)

HELD_CELLS = 1 << 20  # up to here a copy is small: 8 MB
_META = np.zeros((0, 0))  # tells Dask what a block is like, which it would find by a trial call
Scaling = tuple[float, float]  # a centre to subtract, and then a factor


def selected(values: Any, rows: Any = ALL, columns: Any = ALL) -> Any:
    """These rows at these columns, each given as for `fetch`."""
    rows = places_of(rows, values.shape[0])
    columns = places_of(columns, values.shape[1])
    both_slices = isinstance(rows, slice) and isinstance(columns, slice)
    is_view = both_slices and isinstance(values, np.ndarray)
    if is_view or is_dask(values):  # indexing copies nothing
        return values[rows][:, columns]
    if both_slices and rows == columns == ALL:
        return values
    if isinstance(values, SparseMatrix):
        return _held_if_small(SparseMatrix(values.by_row[rows][:, columns]))
    return _held_if_small(_Selected(values, rows, columns))


def cellwise(function: Callable[..., np.ndarray], values: Any, *others: Any) -> Any:
    """`function` of each cell of these matrices. The `others` may have a single row or column."""
    if not is_dask(values):
        return _held_if_small(_Cellwise(function, values, *others))
    import dask.array as da

    arguments = []
    for matrix in (values, *others):
        arguments += [_on_dask(matrix), "ij"]
    return da.blockwise(function, "ij", *arguments, meta=_META)


def side_by_side(matrices: Sequence[Any], scalings: Sequence[Scaling]) -> Any:
    """One matrix from several with the same rows, each centred and scaled."""
    if not any(map(is_dask, matrices)):
        return _held_if_small(SideBySide(matrices, scalings))
    import dask.array as da

    scaled = [
        (_on_dask(matrix) - centre) * scale
        for matrix, (centre, scale) in zip(matrices, scalings, strict=True)
    ]
    return da.hstack(scaled)


def patched(values: Any, rows: np.ndarray, columns: np.ndarray, new: np.ndarray) -> Any:
    """The matrix with `new` in the cells at (`rows`, `columns`)."""
    if not len(rows):
        return values
    if is_dask(values):
        patch = partial(_patched_block, rows, columns, new)
        return values.map_blocks(patch, dtype=float, meta=_META)
    return _held_if_small(_Patched(values, rows, columns, new))


def _held_if_small(matrix: Lazy) -> np.ndarray | Lazy:
    n, m = matrix.shape
    if n * m > HELD_CELLS:
        return matrix
    return np.ascontiguousarray(matrix[:])  # in one layout, since sums round differently in another


def _on_dask(matrix: Any) -> Any:
    import dask.array as da

    if is_dask(matrix):
        return matrix.astype(float)
    return da.from_array(fetch(matrix, ALL))


class _Selected(Lazy):
    def __init__(self, values: Any, rows: Places, columns: Places) -> None:
        self.rows = positions_of(rows, values.shape[0])
        self.columns = positions_of(columns, values.shape[1])
        super().__init__((len(self.rows), len(self.columns)), values)

    def block(self, rows: Places, columns: Places) -> np.ndarray:
        [values] = self.sources
        source_rows = places_of(self.rows[rows], values.shape[0])
        source_columns = places_of(self.columns[columns], values.shape[1])
        return fetch(values, source_rows, source_columns)


class _Cellwise(Lazy):
    def __init__(self, function: Callable[..., np.ndarray], *matrices: Any) -> None:
        super().__init__(matrices[0].shape, *matrices)
        self.function = function

    def block(self, rows: Places, columns: Places) -> np.ndarray:
        n, m = self.shape
        arguments = []
        for source in self.sources:
            # A single row or column is left for NumPy to broadcast.
            source_rows = rows if source.shape[0] == n else ALL
            source_columns = columns if source.shape[1] == m else ALL
            arguments.append(fetch(source, source_rows, source_columns))
        return self.function(*arguments)


class SideBySide(Lazy):
    """Matrices with the same rows, each centred and scaled."""

    def __init__(self, matrices: Sequence[Any], scalings: Sequence[Scaling]) -> None:
        self.scalings = scalings
        widths = [matrix.shape[1] for matrix in matrices]
        self.edges = np.cumsum([0, *widths])  # the first column of each, and then the end
        super().__init__((matrices[0].shape[0], int(self.edges[-1])), *matrices)

    def each_transposed(self) -> "SideBySide":
        return SideBySide([matrix.T for matrix in self.sources], self.scalings)

    def block(self, rows: Places, columns: Places) -> np.ndarray:
        wanted = positions_of(columns, self.shape[1])
        out = None
        parts = zip(self.sources, self.scalings, self.edges, strict=False)
        for matrix, (centre, scale), left in parts:
            width = matrix.shape[1]
            inside = (wanted >= left) & (wanted < left + width)
            part = fetch(matrix, rows, places_of(wanted[inside] - left, width)) - centre
            part *= scale
            if out is None:  # in the layout of the parts, which is the quickest to copy them into
                out = np.empty_like(part, shape=(len(part), len(wanted)))
            out[:, places_of(inside, len(wanted))] = part
        assert out is not None
        return out


class _Patched(Lazy):
    def __init__(self, values: Any, rows: np.ndarray, columns: np.ndarray, new: np.ndarray) -> None:
        super().__init__(values.shape, values)
        order = np.argsort(rows, kind="stable")  # so that each row's patches form one run
        self.rows = rows[order]
        self.columns = columns[order]
        self.new = new[order]

    @cached_property
    def T(self) -> Lazy:
        [values] = self.sources
        return _Patched(values.T, self.columns, self.rows, self.new)

    def block(self, rows: Places, columns: Places) -> np.ndarray:
        [values] = self.sources
        n, m = self.shape
        wanted = positions_of(rows, n)
        # Whole lines are patched, so go by the side on which those have fewer cells.
        cells_by_row = len(wanted) * m
        cells_by_column = len(positions_of(columns, m)) * n
        if cells_by_row > cells_by_column:
            return self.T.block(columns, rows).T

        run_starts = np.searchsorted(self.rows, wanted)
        counts = np.searchsorted(self.rows, wanted, side="right") - run_starts
        if not counts.any():
            return fetch(values, rows, columns)
        # The runs of the wanted rows, end to end.
        joined_starts = counts.cumsum() - counts
        patches = np.arange(counts.sum()) + np.repeat(run_starts - joined_starts, counts)
        lines = np.repeat(np.arange(len(wanted)), counts)
        out = np.array(fetch(values, rows))
        out[lines, self.columns[patches]] = self.new[patches]
        return out[:, columns]


def _patched_block(
    rows: np.ndarray,
    columns: np.ndarray,
    new: np.ndarray,
    block: np.ndarray,
    block_info: Any = None,
) -> np.ndarray:
    """One block of a Dask array, patched. Dask passes `block_info` by that name."""
    (top, bottom), (left, right) = block_info[0]["array-location"]
    here = (rows >= top) & (rows < bottom) & (columns >= left) & (columns < right)
    return _Patched(block, rows[here] - top, columns[here] - left, new[here])[:]
