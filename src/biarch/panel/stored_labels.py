"""Any pandas index as plain JSON values, and back."""

from collections.abc import Callable
from datetime import date, time, timedelta, timezone, tzinfo
from typing import Any

import numpy as np
import pandas as pd

# What pandas, NumPy and Python raise on stored values of the wrong form, besides ValueError.
_MALFORMED = (LookupError, TypeError, AttributeError, OverflowError, RecursionError, OSError)
# Labels that JSON has no type for are stored as text, under one of these keys.
_FROM_TEXT: dict[str, Callable[[str], object]] = {
    "date": date.fromisoformat,
    "clock": time.fromisoformat,
    "float": float,
}


def times_to_json(times: pd.Index) -> dict[str, Any]:
    """Any index as plain JSON values, from which `times_from_json` rebuilds it."""
    stored: dict[str, Any] = {"name": _label_to_json(times.name)}
    if isinstance(times, pd.MultiIndex):
        levels = [times_to_json(times.get_level_values(level)) for level in range(times.nlevels)]
        return stored | {"kind": "levels", "values": levels}
    if isinstance(times, pd.IntervalIndex):
        ends = [times_to_json(times.left), times_to_json(times.right)]
        return stored | {"kind": "intervals", "closed": times.closed, "values": ends}
    if isinstance(times, pd.CategoricalIndex):
        stored |= {"categories": times_to_json(times.categories), "ordered": bool(times.ordered)}
        return stored | {"kind": "categories", "values": times.codes.tolist()}
    if isinstance(times, pd.PeriodIndex):
        return stored | {"kind": "periods", "freq": times.freqstr, "values": times.asi8.tolist()}
    if isinstance(times, pd.DatetimeIndex | pd.TimedeltaIndex):
        if isinstance(times, pd.DatetimeIndex) and times.tz is not None:
            stored["zone"] = _zone_to_json(times.tz)
        dtype = f"{times.dtype.kind}8[{times.unit}]"
        return stored | {"kind": "ticks", "dtype": dtype, "values": times.asi8.tolist()}
    values = [_label_to_json(label) for label in times.tolist()]
    return stored | {"kind": "labels", "dtype": str(times.dtype), "values": values}


def _zone_to_json(zone: tzinfo) -> str | float:
    """A fixed offset in seconds, or else the zone's name."""
    offset = zone.utcoffset(None)
    if offset is not None:
        return offset.total_seconds()
    # dateutil's zones have no key, only the path of their file.
    name_or_path = getattr(zone, "_filename", str(zone))
    return name_or_path.split("zoneinfo/")[-1]


def _label_to_json(label: object) -> Any:
    if label is pd.NA or label is pd.NaT:
        return None
    if isinstance(label, pd.Timestamp | pd.Period | pd.Timedelta):
        return {"index": times_to_json(pd.Index([label]))}
    if type(label) is date:
        return {"date": label.isoformat()}
    if isinstance(label, date):  # a datetime
        return _label_to_json(pd.Timestamp(label))
    if isinstance(label, time):
        return {"clock": label.isoformat()}
    if isinstance(label, tuple):
        return [_label_to_json(part) for part in label]
    if isinstance(label, np.number | np.bool_):
        label = label.item()
    if isinstance(label, float) and not np.isfinite(label):  # JSON has no NaN or infinity
        return {"float": str(label)}
    if label is None or isinstance(label, str | int | float):
        return label
    return str(label)


def times_from_json(stored: dict[str, Any]) -> pd.Index:
    """The index that `times_to_json` stored. Raises ValueError on anything else."""
    try:
        kind = stored["kind"]
        values = stored["values"]
        if not isinstance(values, list):
            raise TypeError("the values are not a list")
        if kind == "levels":
            return pd.MultiIndex.from_arrays([times_from_json(level) for level in values])
        index = _index_from_json(kind, values, stored)
        return index.rename(_label_from_json(stored["name"]))
    except _MALFORMED as error:
        raise ValueError(f"not a stored index ({error!r})") from None


def _index_from_json(kind: str, values: list[Any], stored: dict[str, Any]) -> pd.Index:
    if kind == "labels":
        labels = [_label_from_json(value) for value in values]
        return pd.Index(labels, dtype=stored["dtype"], tupleize_cols=False)
    if kind == "intervals":
        left, right = map(times_from_json, values)
        return pd.IntervalIndex.from_arrays(left, right, stored["closed"])

    # All other kinds are stored as integers, and NumPy would convert other values silently.
    if not all(type(value) is int for value in values):
        raise TypeError("the values are not whole numbers")
    integers = np.array(values, dtype=np.int64)
    if kind == "periods":
        return pd.PeriodIndex.from_ordinals(integers, freq=stored["freq"])
    if kind == "categories":
        dtype = pd.CategoricalDtype(times_from_json(stored["categories"]), stored["ordered"])
        return pd.CategoricalIndex(pd.Categorical.from_codes(integers, dtype=dtype))
    if kind == "ticks" and np.dtype(stored["dtype"]).kind in "mM":
        index = pd.Index(integers.view(stored["dtype"]))
        return _in_stored_zone(index, stored.get("zone"))
    raise TypeError(f"unknown kind {kind!r}")


def _in_stored_zone(index: pd.Index, stored: str | float | None) -> pd.Index:
    if stored is None:
        return index
    if isinstance(stored, str):
        zone: str | timezone = stored
    else:
        zone = timezone(timedelta(seconds=stored))
    return index.tz_localize("UTC").tz_convert(zone)


def _label_from_json(stored: Any) -> object:
    if isinstance(stored, list):
        return tuple(_label_from_json(part) for part in stored)
    if not isinstance(stored, dict):
        return stored
    [(kind, value)] = stored.items()
    if kind == "index":
        return times_from_json(value)[0]
    return _FROM_TEXT[kind](value)
