"""Curves observed at their own times: a long table, gathered on one grid."""

import re
from itertools import permutations

import numpy as np
import pandas as pd

from biarch.errors import InputError, listing
from biarch.panel.matching import times_like
from biarch.panel.time_parsing import parse_times, read_times
from biarch.panel.times import elapsed, format_times

LONG_COLUMNS = ["curve", "time", "value"]
TIME_NAME = re.compile(
    r"(.*[_ ])?(t|time|date|datetime|timestamp|period|year|quarter|month|week|day|hour|age)s?", re.I
)
ID_NAME = re.compile(
    r"(.*[_ ])?(id|index|key|code|name|curve|subject|patient|country|geo|meter|station)", re.I
)
MOST_LONG_COLUMNS = 20
LEAST_BINS = 40
MOST_CELLS_PER_VALUE = 20
STRAY = 2  # times the span of all the other times


def is_long_table(table: pd.DataFrame) -> bool:
    return table.shape[1] == 3 and set(table.columns) == set(LONG_COLUMNS)


def as_long_table(table: pd.DataFrame) -> pd.DataFrame | None:
    """The columns curve, time and value of a table that has one value in each row; None for any other."""
    if isinstance(table.index, pd.MultiIndex) and table.shape[1] == 1:
        table = table.reset_index()
    if not 3 <= table.shape[1] <= MOST_LONG_COLUMNS or not table.columns.is_unique:
        return None
    if set(LONG_COLUMNS) <= set(table.columns):
        return table[LONG_COLUMNS]
    if parse_times(table.columns[1:]) is not None or (keys := _keys(table)) is None:
        return None
    curve, time = keys
    values = [
        name for name in table.columns if name not in keys and table[name].dtype.kind in "fiu"
    ]
    if len(values) == 1 and _is_time(table[time]) and not _is_time(table[curve]):
        return table[[curve, time, *values]].set_axis(LONG_COLUMNS, axis=1)
    raise InputError(
        f"This looks like a long table, with a row for each {curve!r} and {time!r}, and it is not clear which of "
        f"{listing(table.columns)} are the curve, the time and the value. Rename those three to 'curve', 'time' "
        "and 'value'. If each row really is a curve, pass the table as an array."
    )


def _keys(table: pd.DataFrame) -> tuple[str, str] | None:
    """Two columns that together tell the rows apart, as a curve and a time do."""
    counts = table.nunique()
    repeating = [name for name in table.columns if counts[name] <= len(table) / 2]
    pairs = [
        (curve, time)
        for curve in repeating
        for time in table.columns
        if time != curve
        and _is_time(table[time])
        and (ID_NAME.fullmatch(str(curve)) or table[curve].dtype.kind == "O")
    ]
    # Whatever their names, two columns that fill most of a grid, once each, are keys.
    pairs += [
        pair
        for pair in permutations(repeating, 2)
        if 0.7 <= len(table) / counts[list(pair)].prod() <= 1
    ]
    pairs.sort(key=lambda pair: not _is_time(table[pair[1]]))
    return next(
        (pair for pair in pairs if len(table) > 8 and table.duplicated(list(pair)).mean() < 0.05),
        None,
    )


def _is_time(column: pd.Series) -> bool:
    return (
        column.dtype.kind in "mM"
        or isinstance(column.dtype, pd.PeriodDtype)
        or bool(TIME_NAME.fullmatch(str(column.name)))
    )


def on_grid(
    table: pd.DataFrame, like: pd.Index | None, binned: bool
) -> tuple[pd.DataFrame, tuple[str, ...]]:
    """A wide table, and notes. Its size follows the number of values, however many times are distinct.

    If a model's times, `like`, were `binned`, the values among them move to the nearest.
    """
    values = pd.to_numeric(table["value"], errors="coerce")
    unreadable = (
        (values.isna() & table["value"].notna()) | table["curve"].isna() | table["time"].isna()
    )
    if unreadable.any():
        raise InputError(
            f"This row needs a curve, a time and a number: {table[unreadable].iloc[0].tolist()}."
        )
    if (twice := table.duplicated(["curve", "time"])).any():
        curve, time = table.loc[twice, ["curve", "time"]].iloc[0]
        raise InputError(f"Curve {str(curve)!r} has more than one value at time {time}.")
    if table.empty:
        raise InputError("The table is empty.")
    rows, curves = pd.factorize(table["curve"])
    codes, labels = pd.factorize(table["time"])
    times = read_times(pd.Index(labels)) if like is None else times_like(pd.Index(labels), like)
    if times is None:
        raise InputError(
            f"The column 'time' does not hold times: it begins with {str(labels[0])!r}."
        )

    notes: tuple[str, ...] = ()
    onto, scattered = (
        times.sort_values(),
        len(curves) * len(times) > MOST_CELLS_PER_VALUE * len(table),
    )
    if like is None:
        refuse_strays(times, np.bincount(codes), len(curves))
        if scattered:
            onto = _even_grid(times, max(LEAST_BINS, 2 * len(table) // len(curves)))
            notes = (
                f"The {len(times):,} distinct times were gathered on an even grid of {len(onto)}: "
                "each value moved to the nearest, and values that met were averaged.",
            )
    elif binned or scattered:
        onto = _with_later_times(like, onto, scattered)
    points = elapsed(onto)
    cells = (
        rows * len(onto) + np.searchsorted((points[1:] + points[:-1]) / 2, elapsed(times))[codes]
    )
    seen, size = values.notna().to_numpy(), len(curves) * len(onto)
    with np.errstate(invalid="ignore"):
        means = np.bincount(cells[seen], values[seen].to_numpy(float), size) / np.bincount(
            cells[seen], None, size
        )
    return pd.DataFrame(means.reshape(len(curves), -1), pd.Index(curves), onto, copy=False), notes


def refuse_strays(times: pd.Index, counts: np.ndarray, curves: int) -> None:
    """A time or two with hardly a value, far from all the others, is a typing error. `counts` are of values."""
    order = np.argsort(elapsed(times))
    order = order[counts[order] > 0]
    for side in (order, order[::-1]):
        at = elapsed(times)[side]
        for strays in range(1, min(4, len(side) - 3)):
            apart, rest = abs(at[strays] - at[strays - 1]), abs(at[-1] - at[strays])
            if apart > STRAY * rest and counts[side[:strays]].sum() <= strays < curves:
                texts = np.array(format_times(times))
                first, last = texts[order[np.isin(order, side[strays:])][[0, -1]]]
                raise InputError(
                    f"The time {listing(texts[side[:strays]])} has a single value, and lies far from all the "
                    f"others, which run from {first} to {last}. Correct it, or leave it out."
                )


def _with_later_times(grid: pd.Index, times: pd.Index, scattered: bool) -> pd.Index:
    """A model's grid, with those of the times that lie beyond its ends."""
    at, points = elapsed(times), elapsed(grid)
    reach = np.diff(points).max(initial=0) / 2
    before, after = times[at < points[0] - reach], times[at > points[-1] + reach]
    before, after = (
        _even_grid(part, LEAST_BINS) if scattered else part for part in (before, after)
    )
    return before.append(grid).append(after) if len(before) + len(after) else grid


def _even_grid(times: pd.Index, size: int) -> pd.Index:
    ordered = times.sort_values()
    if len(times) <= size:
        return ordered
    if isinstance(times, pd.PeriodIndex | pd.CategoricalIndex):  # nothing lies between their labels
        numbers = elapsed(ordered)
        return ordered[
            np.unique(np.searchsorted(numbers, np.linspace(numbers[0], numbers[-1], size)))
        ]
    first, last = ordered[0], ordered[-1]
    if times.dtype.kind in "mM":
        grid = pd.Index([first + (last - first) * share for share in np.linspace(0, 1, size)])
        return next(
            (
                grid.round(unit)
                for unit in ("D", "min", "s")
                if last - first > size * pd.Timedelta(1, unit) * 5
            ),
            grid,
        )
    return pd.Index(np.linspace(first, last, size).round(3 - int(np.log10((last - first) / size))))
