"""The values of a specification as plain JSON values, and back."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from biarch.panel.stored_labels import times_from_json, times_to_json

KIND = "$kind"  # marks an object that stands for a pandas object


def to_json(value: Any) -> Any:
    if isinstance(value, pd.Index):
        return {KIND: "index", "labels": times_to_json(value)}
    if isinstance(value, pd.Series):
        return {KIND: "series", "labels": times_to_json(value.index), "values": _column(value)}
    if isinstance(value, pd.DataFrame):
        columns = [[str(name), _column(column)] for name, column in value.items()]
        return {KIND: "table", "labels": times_to_json(value.index), "columns": columns}
    if isinstance(value, Mapping):
        return {name: to_json(each) for name, each in value.items()}
    if isinstance(value, np.ndarray):
        return value.tolist()
    if isinstance(value, tuple):
        return list(value)
    return value


def from_json(stored: Any) -> Any:
    """Sequences come back as lists, in which form a user could have given them."""
    if not isinstance(stored, dict):
        return stored
    if KIND not in stored:
        return {name: from_json(each) for name, each in stored.items()}
    labels = times_from_json(stored["labels"])
    if stored[KIND] == "index":
        return labels
    if stored[KIND] == "series":
        return pd.Series(times_from_json(stored["values"]), labels)
    columns = {name: times_from_json(column) for name, column in stored["columns"]}
    return pd.DataFrame(columns, labels)


def _column(values: pd.Series) -> dict[str, Any]:
    """A column is stored as an index is, and so keeps its dates or its order of categories."""
    return times_to_json(pd.Index(values, tupleize_cols=False).rename(None))
