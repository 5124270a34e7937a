"""Tables that LaTeX and Stata take as they are: text and numbers only, under names that Stata allows."""

import re
import unicodedata

import pandas as pd

from biarch.panel.times import format_times

LONGEST_NAME = 32
_RESERVED = {"byte", "double", "float", "if", "in", "int", "long", "strL", "using", "with"}


def plain(table: pd.DataFrame, heading: str) -> pd.DataFrame:
    """The index goes under `heading`, as text."""
    levels = [
        format_times(table.index.get_level_values(level)) for level in range(table.index.nlevels)
    ]
    headings = [*table.index.names[:-1], heading]
    index = (
        pd.MultiIndex.from_arrays(levels, names=headings)
        if len(levels) > 1
        else pd.Index(levels[0], name=heading)
    )
    words = {
        name: column.astype(object).fillna("").map(str).to_numpy()
        for name, column in table.items()
        if column.dtype.kind not in "fiub"
    }
    names: list[str] = []
    for text in format_times(table.columns):
        names.append(_variable_name(text, [*headings, *names]))
    return table.assign(**words).set_axis(index).set_axis(names, axis=1)


def _variable_name(text: str, taken: list[str]) -> str:
    """2012-06 becomes x2012m06, and "Mining and logging" MiningAndLogging: TeX would take _ for a subscript."""
    letters = unicodedata.normalize("NFKD", re.sub(r"^(\d{4})-(\d\d)$", r"\1m\2", text)).encode(
        "ascii", "ignore"
    )
    first, *others = re.findall(r"[A-Za-z0-9]+", letters.decode()) or ["x"]
    name = first + "".join(word[0].upper() + word[1:] for word in others)
    name = f"x{name}" if name[0].isdigit() or name in _RESERVED else name
    candidates = (
        name[: LONGEST_NAME - len(end)] + end for end in ["", *map(str, range(2, len(taken) + 3))]
    )
    return next(candidate for candidate in candidates if candidate not in taken)
