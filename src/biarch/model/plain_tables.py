"""Tables that LaTeX and Stata take as they are.

They hold only text and numbers, under names that Stata allows.
"""

import re
import unicodedata

import pandas as pd

from biarch.panel.times import format_times

LONGEST_NAME = 32  # in Stata
_RESERVED = {"byte", "double", "float", "if", "in", "int", "long", "strL", "using", "with"}


def plain(table: pd.DataFrame, heading: str) -> pd.DataFrame:
    """The index goes under `heading`, as text."""
    index = _index_as_text(table.index, heading)
    text_columns = {}
    for name, column in table.items():
        if column.dtype.kind not in "fiub":
            text_columns[name] = column.astype(object).fillna("").map(str).to_numpy()
    names: list[str] = []
    for text in format_times(table.columns):
        names.append(_unused_name(_variable_name(text), taken=[*index.names, *names]))
    return table.assign(**text_columns).set_axis(index).set_axis(names, axis=1)


def _index_as_text(index: pd.Index, heading: str) -> pd.Index:
    """The last level is named `heading`, and any others keep their names."""
    levels = [format_times(index.get_level_values(level)) for level in range(index.nlevels)]
    if len(levels) == 1:
        return pd.Index(levels[0], name=heading)
    return pd.MultiIndex.from_arrays(levels, names=[*index.names[:-1], heading])


def _variable_name(text: str) -> str:
    """2012-06 becomes x2012m06, and "Mining and logging" MiningAndLogging."""
    text = re.sub(r"^(\d{4})-(\d\d)$", r"\1m\2", text)
    without_accents = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    first, *others = re.findall(r"[A-Za-z0-9]+", without_accents) or ["x"]
    # Capitals mark the words, since TeX would take an underscore for a subscript.
    name = first + "".join(word[0].upper() + word[1:] for word in others)
    if name[0].isdigit() or name in _RESERVED:
        return f"x{name}"
    return name


def _unused_name(name: str, taken: list[str]) -> str:
    """The name, cut to length, and numbered from 2 if it is taken."""
    candidate = name[:LONGEST_NAME]
    number = 1
    while candidate in taken:
        number += 1
        suffix = str(number)
        candidate = name[: LONGEST_NAME - len(suffix)] + suffix
    return candidate
