"""Curves observed at their own times: a long table, gathered on one grid."""

import numpy as np
import pandas as pd

from biarch.errors import InputError
from biarch.panel.time_parsing import parse_times
from biarch.panel.times import format_times

LONG_COLUMNS = {"curve", "time", "value"}
LEAST_BINS = 40
MOST_CELLS_PER_VALUE = 20


def is_long_table(table: pd.DataFrame) -> bool:
    return table.shape[1] == 3 and set(table.columns) == LONG_COLUMNS


def on_grid(table: pd.DataFrame, onto: pd.Index | None = None) -> tuple[pd.DataFrame, tuple[str, ...]]:
    """A wide table, and notes. Its size follows the number of values, however many times are distinct."""
    values = pd.to_numeric(table["value"], errors="coerce")
    unreadable = (values.isna() & table["value"].notna()) | table["curve"].isna() | table["time"].isna()
    if unreadable.any():
        raise InputError(f"This row needs a curve, a time and a number: {table[unreadable].iloc[0].tolist()}.")
    if (twice := table.duplicated(["curve", "time"])).any():
        curve, time = table.loc[twice, ["curve", "time"]].iloc[0]
        raise InputError(f"Curve {str(curve)!r} has more than one value at time {time}.")
    if table.empty:
        raise InputError("The table is empty.")
    rows, curves = pd.factorize(table["curve"])
    codes, labels = pd.factorize(table["time"])
    times = parse_times(pd.Index(labels))
    if times is None:
        raise InputError(f"The column 'time' does not hold times: it begins with {str(labels[0])!r}.")

    notes: tuple[str, ...] = ()
    if onto is None and len(curves) * len(times) <= MOST_CELLS_PER_VALUE * len(table):
        onto = times.sort_values()
    elif onto is None:
        onto = _even_grid(times, max(LEAST_BINS, 2 * len(table) // len(curves)))
        notes = (
            f"The {len(times):,} distinct times were gathered on an even grid of {len(onto)}: "
            "each value moved to the nearest, and values that met were averaged.",
        )
    cells = rows * len(onto) + _nearest(times, onto)[codes]
    seen, size = values.notna().to_numpy(), len(curves) * len(onto)
    with np.errstate(invalid="ignore"):
        means = np.bincount(cells[seen], values[seen].to_numpy(float), size) / np.bincount(cells[seen], None, size)
    return pd.DataFrame(means.reshape(len(curves), -1), pd.Index(curves), onto, copy=False), notes


def elapsed(times: pd.Index) -> np.ndarray:
    """Times as numbers that can be compared between two indexes of one kind."""
    if isinstance(times, pd.PeriodIndex):
        times = times.to_timestamp()
    if isinstance(times, pd.DatetimeIndex | pd.TimedeltaIndex):
        return times.as_unit("us").asi8.astype(float)
    return np.asarray(times.codes if isinstance(times, pd.CategoricalIndex) else times, dtype=float)


def _even_grid(times: pd.Index, size: int) -> pd.Index:
    ordered = times.sort_values()
    if len(times) <= size:
        return ordered
    if isinstance(times, pd.PeriodIndex | pd.CategoricalIndex):  # nothing lies between their labels
        numbers = elapsed(ordered)
        return ordered[np.unique(np.searchsorted(numbers, np.linspace(numbers[0], numbers[-1], size)))]
    first, last = ordered[0], ordered[-1]
    if times.dtype.kind in "mM":
        grid = pd.Index([first + (last - first) * share for share in np.linspace(0, 1, size)])
        return next(
            (grid.round(unit) for unit in ("D", "min", "s") if last - first > size * pd.Timedelta(1, unit) * 5),
            grid,
        )
    return pd.Index(np.linspace(first, last, size).round(3 - int(np.log10((last - first) / size))))


def _nearest(times: pd.Index, grid: pd.Index) -> np.ndarray:
    at, points = elapsed(times), elapsed(grid)
    reach = np.diff(points).max(initial=0) / 2
    if (outside := (at < points[0] - reach) | (at > points[-1] + reach)).any():
        span = format_times(grid)
        time = format_times(times)[outside.argmax()]
        raise InputError(f"The time {time} lies outside the model's times, {span[0]} to {span[-1]}.")
    return np.searchsorted((points[1:] + points[:-1]) / 2, at)
