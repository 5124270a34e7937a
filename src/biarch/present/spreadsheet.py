"""The sections' tables as CSV files, in which labels stay text."""

from collections.abc import Iterable, Sequence
from io import BytesIO

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from biarch.findings.section import Section, joined_headings, label_texts
from biarch.panel.times import format_times

_BYTE_ORDER_MARK = "\ufeff"  # tells Excel that the file is UTF-8
_FORMULA_START = r"^(\s*[-=+@]|[\t\r])"
_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"


def csv_files(sections: Iterable[Section]) -> dict[str, bytes]:
    files = {}
    for section in sections:
        for name, table in section.files().items():
            files[f"{name}.csv"] = csv_bytes(table)
    return files


def csv_bytes(table: pd.DataFrame) -> bytes:
    """The table, led by the levels of its index."""
    columns = []
    for level in range(table.index.nlevels):
        columns.append(_inert(format_times(table.index.get_level_values(level))))
    for _, column in table.items():
        is_numeric = column.dtype.kind in "fiub"
        columns.append(pa.array(column) if is_numeric else _inert(label_texts(column)))
    headings = _inert([*table.index.names, *joined_headings(table.columns)]).to_pylist()
    out = BytesIO()
    out.write(_BYTE_ORDER_MARK.encode())
    csv.write_csv(pa.table(columns, names=headings), out)
    return out.getvalue()


def _inert(texts: Sequence[str | None]) -> pa.Array:
    """A leading apostrophe keeps a spreadsheet from running a label as a formula."""
    array = pa.array(texts, pa.string())
    like_formula = pc.match_substring_regex(array, _FORMULA_START)
    risky = pc.and_not(like_formula, pc.match_substring_regex(array, _NUMBER))
    return pc.if_else(risky, pc.binary_join_element_wise("'", array, ""), array)
