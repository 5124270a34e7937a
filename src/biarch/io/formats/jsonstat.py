"""JSON-stat to a cube: its values as a grid of one column, and the dimensions that place them."""

import json
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from biarch.errors import InputError, listing
from biarch.io.formats.grid import Grid
from biarch.io.overrides import choose_table


@dataclass(frozen=True)
class Dimension:
    name: str
    role: str  # time, geo, metric or ""
    codes: np.ndarray  # the category of each value
    ids: list[str]
    labels: list[str]
    units: list[str]  # of each category, or "" where the file gives none


@dataclass(frozen=True)
class Cube:
    dimensions: list[Dimension]
    cells: Grid
    positions: np.ndarray  # of the values in the file


def read_jsonstat(data: bytes, table: str | None) -> Cube:
    try:
        document = json.loads(data)
        datasets = _datasets(document, "")
        if not datasets:
            raise InputError(_why_no_dataset(document))
        return _cube(datasets[choose_table([title for title, _ in datasets], table)][1])
    except InputError:
        raise
    except json.JSONDecodeError as error:
        raise InputError(f"The file is not valid JSON: {error}.") from None
    except (
        LookupError,
        TypeError,
        ValueError,
        AttributeError,
        OverflowError,
        RecursionError,
    ) as error:
        raise InputError(f"The JSON-stat dataset is damaged ({error!r}).") from None


def _datasets(node: Any, name: str) -> list[tuple[str, dict[str, Any]]]:
    """The titles and contents of a dataset, of a collection's items, or of a bundle's members."""
    if not isinstance(node, dict):
        return []
    if {"dimension", "value"} <= node.keys():
        return [(str(node.get("label") or name), node)]
    members = (
        [("", item) for item in _items(node)] if node.get("class") == "collection" else node.items()
    )
    return [found for key, member in members for found in _datasets(member, key)]


def _items(collection: dict[str, Any]) -> list[Any]:
    return (collection.get("link") or {}).get("item") or []


def _why_no_dataset(document: Any) -> str:
    if isinstance(document, dict):
        if document.get("class") == "collection":
            links = (
                listing((item["href"] for item in _items(document) if "href" in item), 3)
                or "nothing"
            )
            return f"The JSON-stat collection holds no values, and only links to {links}. Pass one of its datasets."
        if problem := document.get("error") or document.get("warning"):
            return f"The file holds a server's message, not data: {str(problem)[:200]}"
    return "The file is JSON, but not a JSON-stat dataset. Save the table as CSV."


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
        raise InputError(
            f"The JSON-stat dataset has {len(values):,} values for {math.prod(sizes):,} cells."
        )
    cells = Grid.of([pa.array(["" if value is None else str(value) for value in values])])
    roles = {
        name: role for role, members in (about.get("role") or {}).items() for name in members or []
    }
    dimensions = []
    for name, size, codes in zip(names, sizes, np.unravel_index(flat, sizes), strict=True):
        ids, labels, units = _categories(dataset["dimension"][name]["category"])
        if len(ids) != size:
            raise InputError(
                f"The JSON-stat dimension {name!r} has {len(ids)} categories, not {size}."
            )
        dimensions.append(Dimension(str(name), roles.get(name, ""), codes, ids, labels, units))
    return Cube(dimensions, cells, flat)


def _categories(category: dict[str, Any]) -> tuple[list[str], list[str], list[str]]:
    labels = category.get("label") or {}
    index = category.get("index") or list(labels)
    ids = sorted(index, key=index.__getitem__) if isinstance(index, dict) else index
    declared = [(category.get("unit") or {}).get(code) or {} for code in ids]
    # Version 1 also describes a unit by its base and multiplier.
    units = [
        " ".join(
            str(unit[part]) for part in ("label", "symbol", "base", "multiplier") if unit.get(part)
        )
        for unit in declared
    ]
    return [str(code) for code in ids], [str(labels.get(code, code)) for code in ids], units
