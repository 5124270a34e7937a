"""Matrices that are made from others. A small one is worked out at once, and a large one whenever it is read."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np

from biarch.parallel.matrices import ALL, Lazy, Places, fetch, is_dask, places_of, positions_of

HELD_CELLS = 1 << 20
_META = np.zeros((0, 0))
Scaling = tuple[float, float]  # a centre to subtract, and then a factor


def selected(values: Any, rows: Any = ALL, columns: Any = ALL) -> Any:
    """These rows at these columns, each given as for `fetch`."""
    rows, columns = places_of(rows, values.shape[0]), places_of(columns, values.shape[1])
    if is_dask(values) or (
        isinstance(values, np.ndarray) and isinstance(rows, slice) and isinstance(columns, slice)
    ):
        return values[rows][:, columns]
    return values if rows is columns is ALL else _held(_Selected(values, rows, columns))


def cellwise(function: Callable[..., np.ndarray], values: Any, *others: Any) -> Any:
    """`function` of each cell of these matrices. The `others` may have a single row or column, as in NumPy."""
    if not is_dask(values):
        return _held(_Cellwise(function, values, *others))
    import dask.array as da

    indexed = [each for matrix in (values, *others) for each in (_on_dask(matrix), "ij")]
    return da.blockwise(function, "ij", *indexed, meta=_META)


def side_by_side(matrices: Sequence[Any], scalings: Sequence[Scaling]) -> Any:
    if not any(map(is_dask, matrices)):
        return _held(SideBySide(matrices, scalings))
    import dask.array as da

    scaled = (
        (_on_dask(matrix) - centre) * scale
        for matrix, (centre, scale) in zip(matrices, scalings, strict=True)
    )
    return da.hstack(list(scaled))


def patched(values: Any, rows: np.ndarray, columns: np.ndarray, new: np.ndarray) -> Any:
    """The matrix with `new` in the cells at (`rows`, `columns`)."""
    if not len(rows):
        return values
    if is_dask(values):
        return values.map_blocks(
            partial(_patched_block, rows, columns, new), dtype=float, meta=_META
        )
    return _held(_Patched(values, rows, columns, new))


def _held(matrix: Lazy) -> Any:
    # In one layout, since sums round differently in another.
    return (
        np.ascontiguousarray(matrix[:])
        if matrix.shape[0] * matrix.shape[1] <= HELD_CELLS
        else matrix
    )


def _on_dask(matrix: Any) -> Any:
    import dask.array as da

    return matrix.astype(float) if is_dask(matrix) else da.from_array(fetch(matrix, ALL))


class _Selected(Lazy):
    def __init__(self, values: Any, rows: Places, columns: Places) -> None:
        self.rows, self.columns = (
            positions_of(rows, values.shape[0]),
            positions_of(columns, values.shape[1]),
        )
        super().__init__((len(self.rows), len(self.columns)), values)

    def block(self, rows: Places, columns: Places) -> np.ndarray:
        [values] = self.sources
        return fetch(
            values, *map(places_of, (self.rows[rows], self.columns[columns]), values.shape)
        )


class _Cellwise(Lazy):
    def __init__(self, function: Callable[..., np.ndarray], *matrices: Any) -> None:
        super().__init__(matrices[0].shape, *matrices)
        self.function = function

    def block(self, rows: Places, columns: Places) -> np.ndarray:
        n, m = self.shape
        return self.function(
            *(
                fetch(
                    each,
                    rows if each.shape[0] == n else ALL,
                    columns if each.shape[1] == m else ALL,
                )
                for each in self.sources
            )
        )


class SideBySide(Lazy):
    def __init__(self, matrices: Sequence[Any], scalings: Sequence[Scaling]) -> None:
        self.scalings, self.edges = (
            scalings,
            np.cumsum([0, *(matrix.shape[1] for matrix in matrices)]),
        )
        super().__init__((matrices[0].shape[0], int(self.edges[-1])), *matrices)

    def each_transposed(self) -> "SideBySide":
        return SideBySide([matrix.T for matrix in self.sources], self.scalings)

    def block(self, rows: Places, columns: Places) -> np.ndarray:
        wanted, out = positions_of(columns, self.shape[1]), None
        for matrix, (centre, scale), left in zip(
            self.sources, self.scalings, self.edges, strict=False
        ):
            inside = (wanted >= left) & (wanted < left + matrix.shape[1])
            part = fetch(matrix, rows, places_of(wanted[inside] - left, matrix.shape[1])) - centre
            part *= scale
            out = np.empty_like(part, shape=(len(part), len(wanted))) if out is None else out
            out[:, places_of(inside, len(wanted))] = part
        assert out is not None
        return out


class _Patched(Lazy):
    def __init__(self, values: Any, rows: np.ndarray, columns: np.ndarray, new: np.ndarray) -> None:
        super().__init__(values.shape, values)
        order = np.argsort(rows, kind="stable")
        self.rows, self.columns, self.new = rows[order], columns[order], new[order]

    @cached_property
    def T(self) -> Lazy:
        return _Patched(self.sources[0].T, self.columns, self.rows, self.new)

    def block(self, rows: Places, columns: Places) -> np.ndarray:
        n, m = self.shape
        wanted = positions_of(rows, n)
        if (
            len(wanted) * m > len(positions_of(columns, m)) * n
        ):  # whole lines are patched, so take the fewer cells
            return self.T.block(columns, rows).T
        first = np.searchsorted(self.rows, wanted)
        counts = np.searchsorted(self.rows, wanted, side="right") - first
        if not counts.any():
            return fetch(self.sources[0], rows, columns)
        cells = np.arange(counts.sum()) + np.repeat(first - counts.cumsum() + counts, counts)
        out = np.array(fetch(self.sources[0], rows))
        out[np.repeat(np.arange(len(wanted)), counts), self.columns[cells]] = self.new[cells]
        return out[:, columns]


def _patched_block(
    rows: np.ndarray,
    columns: np.ndarray,
    new: np.ndarray,
    block: np.ndarray,
    block_info: Any = None,
) -> np.ndarray:
    (top, bottom), (left, right) = block_info[0]["array-location"]
    here = (rows >= top) & (rows < bottom) & (columns >= left) & (columns < right)
    return _Patched(block, rows[here] - top, columns[here] - left, new[here])[:]
