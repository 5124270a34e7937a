"""A JSON-stat dataset to records."""

import json
import math
from typing import Any

import numpy as np
import pyarrow as pa

from biarch.errors import InputError, listing, unknown_name
from biarch.io.formats.grid import Grid, shown
from biarch.io.layout.names import names_time
from biarch.io.layout.numbers import BAD, read_numbers
from biarch.io.layout.records import Key, Records
from biarch.io.options import Options
from biarch.panel.time_parsing import time_kind


def read_jsonstat(data: bytes, options: Options, notes: list[str]) -> Records:
    try:
        return _records(_dataset(json.loads(data)), options, notes)
    except InputError:
        raise
    except json.JSONDecodeError as error:
        raise InputError(f"The file is not valid JSON: {error}.") from None
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError, RecursionError) as error:
        raise InputError(f"The JSON-stat dataset is damaged ({error!r}).") from None


def _dataset(document: Any) -> dict[str, Any]:
    if isinstance(document, dict):
        # Version 1 wraps each dataset in a bundle.
        for candidate in [document, *document.values()]:
            if isinstance(candidate, dict) and {"dimension", "value"} <= candidate.keys():
                return candidate
        if problem := document.get("error") or document.get("warning"):
            raise InputError(f"The file holds a server's message, not data: {str(problem)[:200]}")
    raise InputError("The file is JSON, but not a JSON-stat dataset. Save the table as CSV.")


def _records(dataset: dict[str, Any], options: Options, notes: list[str]) -> Records:
    dimensions = dataset["dimension"]
    about = dataset if "id" in dataset else dimensions
    names, sizes, values = about["id"], [int(size) for size in about["size"]], dataset["value"]
    if not values:
        raise InputError("The JSON-stat dataset holds no values.")
    if isinstance(values, dict):
        flat, values = np.array(list(values), dtype=np.int64), list(values.values())
        order = flat.argsort()
        flat, values = flat[order], [values[index] for index in order]
    elif len(values) == math.prod(sizes):
        flat = np.arange(len(values))
    else:
        raise InputError(f"The JSON-stat dataset has {len(values):,} values for {math.prod(sizes):,} cells.")
    cells = Grid.of([pa.array(["" if value is None else str(value) for value in values])])
    numbers, states = read_numbers(cells, [0], options, notes)
    if (wrong := np.flatnonzero(states == BAD)).size:
        raise InputError(f"Value {flat[wrong[0]]} is not a number: {shown(cells.cell(wrong[0], 0))!r}.")

    time = _time_dimension(names, about.get("role") or {}, options.time)
    keys: list[Key] = []
    for name, size, codes in zip(names, sizes, np.unravel_index(flat, sizes), strict=True):
        ids, labels = _categories(dimensions[name]["category"])
        if len(ids) != size:
            raise InputError(f"The JSON-stat dimension {name!r} has {len(ids)} categories, not {size}.")
        if name == time:
            times = Key.of(name, codes, ids if all(map(time_kind, ids)) and ids[0] != "0" else labels)
        else:
            keys += [Key.of(name, codes, ids), Key.of(f"{name} label", codes, labels, only_alias=True)]
    return Records(keys, numbers[:, 0], times.values, lambda record: f"value {flat[record]}", times.codes)


def _time_dimension(names: list[str], roles: dict[str, list[str]], chosen: str | None) -> str:
    if chosen is not None and chosen not in names:
        raise unknown_name("dimension", chosen, names)
    found = [chosen] if chosen else roles.get("time") or sorted(filter(names_time, names), key="time".__ne__)
    if not found or found[0] not in names:
        raise InputError(f"None of the dimensions ({listing(names)}) is marked as time. Add --time NAME.")
    return found[0]


def _categories(category: dict[str, Any]) -> tuple[list[str], list[str]]:
    labels = category.get("label") or {}
    index = category.get("index") or list(labels)
    ids = sorted(index, key=index.__getitem__) if isinstance(index, dict) else index
    return [str(code) for code in ids], [str(labels.get(code, code)) for code in ids]
