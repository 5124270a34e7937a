"""Tables as CSV, in which labels stay text."""

from collections.abc import Sequence
from io import BytesIO

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from biarch.panel.times import format_times

_FORMULA_START = r"^(\s*[-=+@]|[\t\r])"
_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"


def csv_bytes(table: pd.DataFrame, label: str) -> bytes:
    """The table, with its index under `label`. The byte order mark tells Excel that it is UTF-8."""
    levels = [table.index.get_level_values(level) for level in range(table.index.nlevels)]
    columns, labels = (
        [_inert(format_times(level)) for level in levels],
        [*table.index.names[:-1], label],
    )
    for _, column in table.items():
        numeric = column.dtype.kind in "fiub"
        columns.append(pa.array(column) if numeric else _inert(texts_of(column)))
    out = BytesIO()
    out.write("\ufeff".encode())
    csv.write_csv(
        pa.table(columns, names=_inert([*labels, *headings_of(table.columns)]).to_pylist()), out
    )
    return out.getvalue()


def headings_of(columns: pd.Index) -> list[str]:
    """Labels of two levels are joined, as in "debt: 2009"."""
    levels = (format_times(columns.get_level_values(level)) for level in range(columns.nlevels))
    return [": ".join(parts) for parts in zip(*levels, strict=True)]


def texts_of(column: pd.Series) -> list[str | None]:
    """Times and other labels as text, and None where there is none."""
    texts = iter(format_times(pd.Index(column.dropna())))
    return [None if absent else next(texts) for absent in column.isna()]


def _inert(texts: Sequence[str | None]) -> pa.Array:
    """A leading apostrophe keeps a spreadsheet from running a label as a formula."""
    array = pa.array(texts, pa.string())
    risky = pc.and_not(
        pc.match_substring_regex(array, _FORMULA_START), pc.match_substring_regex(array, _NUMBER)
    )
    return pc.if_else(risky, pc.binary_join_element_wise("'", array, ""), array)
