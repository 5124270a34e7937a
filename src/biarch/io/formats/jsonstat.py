"""JSON-stat to a cube: its values as a grid of one column, and the dimensions that place them."""

import json
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from biarch.errors import InputError
from biarch.io.formats.grid import Grid


@dataclass(frozen=True)
class Dimension:
    name: str
    role: str  # time, geo, metric or ""
    codes: np.ndarray  # the category of each value
    ids: list[str]
    labels: list[str]


@dataclass(frozen=True)
class Cube:
    dimensions: list[Dimension]
    cells: Grid
    positions: np.ndarray  # of the values in the file


def read_jsonstat(data: bytes) -> Cube:
    try:
        return _cube(_dataset(json.loads(data)))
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


def _cube(dataset: dict[str, Any]) -> Cube:
    about = dataset if "id" in dataset else dataset["dimension"]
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
    roles = {name: role for role, members in (about.get("role") or {}).items() for name in members or []}
    dimensions = []
    for name, size, codes in zip(names, sizes, np.unravel_index(flat, sizes), strict=True):
        ids, labels = _categories(dataset["dimension"][name]["category"])
        if len(ids) != size:
            raise InputError(f"The JSON-stat dimension {name!r} has {len(ids)} categories, not {size}.")
        dimensions.append(Dimension(str(name), roles.get(name, ""), codes, ids, labels))
    return Cube(dimensions, cells, flat)


def _categories(category: dict[str, Any]) -> tuple[list[str], list[str]]:
    labels = category.get("label") or {}
    index = category.get("index") or list(labels)
    ids = sorted(index, key=index.__getitem__) if isinstance(index, dict) else index
    return [str(code) for code in ids], [str(labels.get(code, code)) for code in ids]
