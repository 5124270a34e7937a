"""Labels come off here: any accepted input becomes a matrix of numbers, its labels and its grid."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from biarch.errors import InputError, listing
from biarch.panel import containers
from biarch.panel.long_table import ID_NAME, as_long_table, on_grid
from biarch.panel.matching import is_numbering, times_like
from biarch.panel.time_parsing import parse_times, read_times, time_kind
from biarch.panel.times import format_times, time_positions
from biarch.parallel.lazy import selected
from biarch.parallel.matrices import is_dask


@dataclass(frozen=True)
class Panel:
    """Curves in rows, with NaN in the gaps. `values` may be the caller's own array, so it is never written."""

    values: Any
    curves: pd.Index
    times: pd.Index
    positions: np.ndarray | None  # None if the columns are not times
    notes: tuple[str, ...] = ()
    long: bool = (
        False  # it came as a long table, which has notes if its values were moved to a grid
    )

    def place(self, row: int, column: int) -> str:
        return f"row {str(self.curves[row])!r}, column {format_times(self.times)[column]!r}"

    def with_columns(self, columns: np.ndarray | slice) -> "Panel":
        positions = None if self.positions is None else self.positions[columns]
        return replace(
            self,
            values=selected(self.values, columns=columns),
            times=self.times[columns],
            positions=positions,
        )

    def with_rows(self, rows: np.ndarray) -> "Panel":
        """`rows` says for each whether it stays."""
        return (
            self
            if rows.all()
            else replace(self, values=selected(self.values, rows), curves=self.curves[rows])
        )

    def time_order(self) -> np.ndarray | slice:
        """The columns that put the times in order: a slice where one will do, since it copies nothing."""
        if self.positions is None or (np.diff(self.positions) > 0).all():
            return slice(None)
        if self.times.has_duplicates:
            twice = format_times(self.times)[self.times.duplicated().argmax()]
            raise InputError(f"The time {twice!r} appears in more than one column.")
        return (
            slice(None, None, -1)
            if (np.diff(self.positions) < 0).all()
            else np.argsort(self.positions)
        )


def as_panel(
    table: Any, grid: Any = None, like: pd.Index | None = None, binned: bool = False
) -> Panel:
    """`grid` replaces the column labels, or is "even".

    New data are read `like` a model's times. If those were `binned`, so is a long table.
    """
    notes: tuple[str, ...] = ()
    long = None
    if isinstance(table, Panel):
        times = (
            table.times
            if like is None or table.positions is None
            else times_like(table.times, like)
        )
        return replace(table, times=times)
    if containers.is_functional(table):
        table = containers.from_functional(table)
    elif hasattr(table, "columns") and not isinstance(table, pd.DataFrame):
        table = containers.from_other_frame(table)
    if isinstance(table, pd.DataFrame):
        long = as_long_table(table)
        table, notes = (_with_names(table), ()) if long is None else on_grid(long, like, binned)
        values, curves, labels = _numbers(table), table.index, table.columns
    elif containers.is_xarray(table):
        values, curves, labels = containers.from_xarray(table)
        values = _array(values)
    else:
        values = _array(table)
        curves, labels = map(pd.RangeIndex, values.shape)
    if 0 in values.shape:
        raise InputError(
            f"The table is empty: it has {values.shape[0]} rows and {values.shape[1]} columns."
        )

    even = isinstance(grid, str) and grid == "even"
    if grid is not None and not even:
        if np.ndim(grid) != 1 or len(grid) != len(labels) or parse_times(pd.Index(grid)) is None:
            raise InputError(
                f'grid must be "even", or one time for each of the {len(labels)} columns.'
            )
        labels = pd.Index(grid)
    times = _times(labels)
    times = times if times is None or like is None else times_like(labels, like)
    positions = None if times is None else time_positions(times)
    if positions is not None and not np.isfinite(positions).all():
        raise InputError("The times must be finite.")
    if even and positions is not None:
        positions = np.argsort(np.argsort(positions)).astype(float)
    return Panel(
        values, curves, labels if times is None else times, positions, notes, long is not None
    )


def _times(labels: pd.Index) -> pd.Index | None:
    """Labels that are meant as dates never pass for anything else."""
    try:
        times = read_times(labels)
    except InputError as error:
        cause = str(error).split(". ")[0].rstrip(".")
        raise InputError(
            f"{cause}. Convert the column labels first, as with pandas.to_datetime."
        ) from None
    if times is None and not isinstance(labels, pd.MultiIndex):
        some = labels if len(labels) <= 100 else labels[:50].append(labels[-50:])
        dated = np.array([time_kind(str(label)) in tuple("ASQMWD") for label in some])
        if dated.mean() > 0.5:
            odd = f"not {listing(some[~dated])}" if not dated.all() else "not all of one frequency"
            raise InputError(
                f"The columns are times, but {odd}. Drop the others, or move them to the index."
            )
    return times


def _with_names(table: pd.DataFrame) -> pd.DataFrame:
    """Where the rows are only numbered, a first column that is no measurement names the curves."""
    if (
        table.shape[1] < 2
        or not is_numbering(table.index)
        or not isinstance(name := table.columns[0], str)
    ):
        return table
    if time_kind(name):
        return table
    first = table.iloc[:, 0]
    is_text = pd.api.types.infer_dtype(first) in ("string", "categorical")
    leads_times = table.shape[1] > 2 and parse_times(table.columns[1:]) is not None
    if (
        is_text
        or leads_times
        or (ID_NAME.fullmatch(name) and first.dtype.kind in "iu" and first.is_unique)
    ):
        return table.iloc[:, 1:].set_axis(pd.Index(first))
    return table


def _array(table: Any) -> Any:
    values: Any = table if is_dask(table) else np.asarray(_unmasked(table))
    if values.ndim != 2:
        raise InputError(
            f"Expected a table with one curve in each row, not {values.ndim} dimension(s)."
        )
    if np.isnan(values.shape).any():
        raise InputError(
            "The Dask array's shape is unknown. Call compute_chunk_sizes() on it first."
        )
    if values.dtype.kind not in "fiu":
        return _numbers(pd.DataFrame(values))
    if is_dask(values):  # any block may turn out to be masked
        return values.map_blocks(_unmasked, dtype=float, meta=np.zeros((0, 0)))
    return values


def _unmasked(values: Any) -> Any:
    return values.astype(float).filled(np.nan) if np.ma.is_masked(values) else values


def _numbers(table: pd.DataFrame) -> np.ndarray:
    kinds = set(table.dtypes)
    if all(isinstance(kind, np.dtype) and kind.kind in "fiu" for kind in kinds):
        return table.to_numpy()
    values = np.empty(table.shape, order="F")
    for place, (name, column) in enumerate(table.items()):
        numbers = pd.to_numeric(
            column.astype(object) if column.dtype.kind in "mM" else column, errors="coerce"
        )
        bad = (numbers.isna() & column.notna()).to_numpy() | (numbers.dtype.kind == "c")
        if bad.any():
            row = bad.argmax()
            raise InputError(
                f"Row {str(table.index[row])!r}, column {str(name)!r} holds {str(column.iloc[row])!r}, "
                "which is not a real number."
            )
        values[:, place] = numbers.to_numpy(dtype=float, na_value=np.nan)
    return values
