"""Labels come off here: any accepted input becomes a matrix of numbers, its labels and its grid."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from biarch.errors import InputError
from biarch.panel.long_table import is_long_table, on_grid
from biarch.panel.time_parsing import parse_times
from biarch.panel.times import format_times, time_positions
from biarch.parallel.blocks import is_dask

BASIS_POINTS = 512


@dataclass(frozen=True)
class Panel:
    """Curves in rows, with NaN in the gaps. `values` may be the caller's own array, so it is never written."""

    values: Any
    curves: pd.Index
    times: pd.Index
    positions: np.ndarray | None  # None if the columns are not times
    notes: tuple[str, ...] = ()

    def place(self, row: int, column: int) -> str:
        return f"row {str(self.curves[row])!r}, column {format_times(self.times)[column]!r}"

    def with_columns(self, columns: np.ndarray | slice) -> "Panel":
        positions = None if self.positions is None else self.positions[columns]
        return replace(self, values=self.values[:, columns], times=self.times[columns], positions=positions)

    def time_order(self) -> np.ndarray | slice:
        """The columns that put the times in order: a slice where one will do, since it copies nothing."""
        if self.positions is None or (np.diff(self.positions) > 0).all():
            return slice(None)
        if self.times.has_duplicates:
            twice = format_times(self.times)[self.times.duplicated().argmax()]
            raise InputError(f"The time {twice!r} appears in more than one column.")
        return slice(None, None, -1) if (np.diff(self.positions) < 0).all() else np.argsort(self.positions)


def is_labelled(table: Any) -> bool:
    """Whether the input brings labels of its own, as opposed to being some kind of array."""
    return hasattr(table, "columns") or _is_functional(table)


def as_panel(table: Any, grid: Any = None, onto: pd.Index | None = None) -> Panel:
    """`grid` replaces the column labels, or is "even". A long table is binned `onto` these times, if given."""
    notes: tuple[str, ...] = ()
    if _is_functional(table):
        table = _from_functional(table)
    elif hasattr(table, "columns") and not isinstance(table, pd.DataFrame):
        table = _from_other_frame(table)
    if isinstance(table, pd.DataFrame) and is_long_table(table):
        table, notes = on_grid(table, onto)
    if isinstance(table, pd.DataFrame):
        values, curves, labels = _numbers(table), table.index, table.columns
    else:
        table = table.astype(float).filled(np.nan) if np.ma.is_masked(table) else table
        values = table if is_dask(table) else np.asarray(table)
        if values.ndim != 2:
            raise InputError(f"Expected a table with one curve in each row, not {values.ndim} dimension(s).")
        if np.isnan(values.shape).any():
            raise InputError("The Dask array's shape is unknown. Call compute_chunk_sizes() on it first.")
        if values.dtype.kind not in "fiu":
            values = _numbers(pd.DataFrame(values))
        curves, labels = pd.RangeIndex(values.shape[0]), pd.RangeIndex(values.shape[1])
    if 0 in values.shape:
        raise InputError(f"The table is empty: it has {values.shape[0]} rows and {values.shape[1]} columns.")

    even = isinstance(grid, str) and grid == "even"
    if grid is not None and not even:
        if np.ndim(grid) != 1 or len(grid) != len(labels) or parse_times(pd.Index(grid)) is None:
            raise InputError(f'grid must be "even", or one time for each of the {len(labels)} columns.')
        labels = pd.Index(grid)
    times = parse_times(labels)
    positions = None if times is None else time_positions(times)
    if positions is not None and not np.isfinite(positions).all():
        raise InputError("The times must be finite.")
    if even and positions is not None:
        positions = np.argsort(np.argsort(positions)).astype(float)
    return Panel(values, curves, labels if times is None else times, positions, notes)


def _numbers(table: pd.DataFrame) -> np.ndarray:
    kinds = set(table.dtypes)
    if all(isinstance(kind, np.dtype) and kind.kind in "fiu" for kind in kinds):
        return table.to_numpy()
    values = np.empty(table.shape, order="F")
    for place, (name, column) in enumerate(table.items()):
        numbers = pd.to_numeric(column.astype(object) if column.dtype.kind in "mM" else column, errors="coerce")
        bad = (numbers.isna() & column.notna()).to_numpy() | (numbers.dtype.kind == "c")
        if bad.any():
            row = bad.argmax()
            raise InputError(
                f"Row {str(table.index[row])!r}, column {str(name)!r} holds {str(column.iloc[row])!r}, "
                "which is not a real number."
            )
        values[:, place] = numbers.to_numpy(dtype=float, na_value=np.nan)
    return values


def _from_other_frame(table: Any) -> pd.DataFrame:
    """Polars, PyArrow and the like have no index, so a first column of text names the curves."""
    import narwhals

    columns = narwhals.from_native(table, eager_only=True).to_dict()
    frame = pd.DataFrame({name: column.to_numpy() for name, column in columns.items()})
    named = len(columns) > 0 and not is_long_table(frame) and frame.iloc[:, 0].dtype.kind == "O"
    return frame.set_index(frame.columns[0]) if named else frame


def _is_functional(table: Any) -> bool:
    return hasattr(type(table), "dim_codomain")


def _from_functional(curves: Any) -> pd.DataFrame:
    """scikit-fda's FDataGrid and FDataBasis, known by their attributes."""
    if curves.dim_domain != 1 or curves.dim_codomain != 1:
        raise InputError("Only curves with one argument and one value can be analysed.")
    if hasattr(curves, "data_matrix"):
        times, values = curves.grid_points[0], curves.data_matrix
    else:  # at the middles of equal cells, equal weights are the midpoint rule
        low, high = curves.domain_range[0]
        times = low + (high - low) * (np.arange(BASIS_POINTS) + 0.5) / BASIS_POINTS
        values = curves(times)
    names = list(curves.sample_names)
    return pd.DataFrame(values[:, :, 0], index=None if None in names else names, columns=times, copy=False)
