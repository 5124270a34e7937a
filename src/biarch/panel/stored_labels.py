"""Any pandas index as plain JSON values, and back."""

from datetime import date, time, timedelta, timezone
from typing import Any

import numpy as np
import pandas as pd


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
        zone = getattr(times, "tz", None)
        if zone is not None:
            offset = zone.utcoffset(None)
            named = getattr(zone, "_filename", str(zone)).split("zoneinfo/")[
                -1
            ]  # dateutil's have no key
            stored["zone"] = named if offset is None else offset.total_seconds()
        dtype = f"{times.dtype.kind}8[{times.unit}]"
        return stored | {"kind": "ticks", "dtype": dtype, "values": times.asi8.tolist()}
    values = [_label_to_json(label) for label in times.tolist()]
    return stored | {"kind": "labels", "dtype": str(times.dtype), "values": values}


def _label_to_json(label: Any) -> Any:
    if isinstance(label, pd.Timestamp | pd.Period | pd.Timedelta):
        return {"index": times_to_json(pd.Index([label]))}
    if isinstance(label, date):
        return (
            {"date": label.isoformat()}
            if type(label) is date
            else _label_to_json(pd.Timestamp(label))
        )
    if isinstance(label, tuple):
        return [_label_to_json(part) for part in label]
    if isinstance(label, np.number | np.bool_):
        label = label.item()
    if isinstance(label, float) and not np.isfinite(label):
        return {"float": str(label)}
    if isinstance(label, time):
        return {"clock": label.isoformat()}
    return label if label is None or isinstance(label, str | int | float) else str(label)


def _label_from_json(stored: Any) -> Any:
    if isinstance(stored, list):
        return tuple(_label_from_json(part) for part in stored)
    if not isinstance(stored, dict):
        return stored
    [(kind, value)] = stored.items()
    if kind == "index":
        return times_from_json(value)[0]
    return {"date": date.fromisoformat, "clock": time.fromisoformat, "float": float}[kind](value)


def times_from_json(stored: dict[str, Any]) -> pd.Index:
    """The index that `times_to_json` stored. Raises ValueError on anything else."""
    try:
        kind, values = stored["kind"], stored["values"]
        if not isinstance(values, list):
            raise TypeError("the values are not a list")
        if kind == "levels":
            return pd.MultiIndex.from_arrays([times_from_json(level) for level in values])
        return _index_from_json(kind, values, stored).rename(_label_from_json(stored["name"]))
    except (
        LookupError,
        TypeError,
        AttributeError,
        OverflowError,
        RecursionError,
        OSError,
    ) as error:
        raise ValueError(f"not a stored index ({error!r})") from None


def _index_from_json(kind: str, values: list[Any], stored: dict[str, Any]) -> pd.Index:
    if kind == "labels":
        labels = [_label_from_json(value) for value in values]
        return pd.Index(labels, dtype=stored["dtype"], tupleize_cols=False)
    if kind == "intervals":
        left, right = map(times_from_json, values)
        return pd.IntervalIndex.from_arrays(left, right, stored["closed"])
    if not all(type(value) is int for value in values):
        raise TypeError("the values are not whole numbers")
    whole = np.array(values, dtype=np.int64)
    if kind == "periods":
        return pd.PeriodIndex.from_ordinals(whole, freq=stored["freq"])
    if kind == "categories":
        order = pd.CategoricalDtype(times_from_json(stored["categories"]), stored["ordered"])
        return pd.CategoricalIndex(pd.Categorical.from_codes(whole, dtype=order))
    if kind != "ticks" or np.dtype(stored["dtype"]).kind not in "mM":
        raise TypeError(f"unknown kind {kind!r}")
    index, zone = pd.Index(whole.view(stored["dtype"])), stored.get("zone")
    if zone is None:
        return index
    zone = zone if isinstance(zone, str) else timezone(timedelta(seconds=zone))
    return index.tz_localize("UTC").tz_convert(zone)
