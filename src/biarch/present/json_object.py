"""The sections' values as one object of plain values, for JSON."""

import math
from collections.abc import Iterable
from typing import Any

import pandas as pd

from biarch.findings.section import Section


def json_object(sections: Iterable[Section]) -> dict[str, Any]:
    described: dict[str, Any] = {}
    for section in sections:
        described |= _plain(section.values())
    return described


def _plain(value: Any) -> Any:
    """A table becomes the list of its rows, and a missing value None."""
    if isinstance(value, pd.DataFrame):
        return [_plain(row) for row in value.to_dict("records")]
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value
