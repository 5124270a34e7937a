"""What a file says of who its curves are, and of what its values measure."""

from dataclasses import dataclass, field

import numpy as np

from biarch.io.assembly.curve_names import Curves
from biarch.io.assembly.kept_curves import other_names
from biarch.io.layout.headings import names_frequency, names_scale, names_unit, reads_as_unit
from biarch.io.layout.numbers import is_number
from biarch.io.layout.records import Records

_SAMPLE_NAMES = 50  # of each list, by which the lists are compared, however many curves there are
_UNIT_WORDS = 3  # at the end of a measure's name, where its unit would stand
_NO_MULTIPLIER = ("0", "1")  # as a power of ten, and as a factor


@dataclass(frozen=True)
class Legend:
    """What a report should pass on to its reader."""

    full_names: dict[str, str] = field(default_factory=dict)  # by the curves' labels
    units: dict[str, str] = field(default_factory=dict)  # by indicator; "" for a single panel
    cautions: list[str] = field(default_factory=list)  # what could distort a fit


def full_names(curves: Curves, present: np.ndarray) -> dict[str, str]:
    """The wordiest other name of each curve, such as Germany for DE."""
    worded = [names for names in other_names(curves) if _has_lower_case(names)]
    if not worded:
        return {}
    wordiest = max(worded, key=lambda names: sum(map(len, names[:_SAMPLE_NAMES])))

    by_label = {}
    for curve in np.flatnonzero(present):
        label = curves.labels[curve]
        name = wordiest[curve]
        if name and name != label:
            by_label[label] = name.removeprefix(f"{label}: ")
    return by_label


def _has_lower_case(names: list[str]) -> bool:
    """Names that are all in capitals are only other codes."""
    return any(name != name.upper() for name in names[:_SAMPLE_NAMES])


def unit_of(records: Records, kept: np.ndarray) -> str:
    """The unit of the `kept` records, or a measure that names it, with any multiplier; or ""."""
    measures = _shared_measures(records, kept)
    units = [text for name, text in measures.items() if _is_unit_heading(name)]
    if not units:
        units = [
            text
            for name, text in measures.items()
            if not names_frequency(name) and _ends_in_unit(text)
        ]
    worded = [text for text in units if not is_number(text)]
    if not worded:
        return ""

    unit = max(worded, key=len)  # a label tells more than its code
    for name, text in measures.items():
        if names_scale(name) and text not in _NO_MULTIPLIER:
            return f"{unit}, {name} {text}"
    return unit


def _shared_measures(records: Records, kept: np.ndarray) -> dict[str, str]:
    """By name, the value of each measure or unit in which all the `kept` records agree."""
    shared = {}
    for key in records.keys:
        if key.is_measure or _is_unit_heading(key.name):
            values = key.take(kept).present()
            if len(values) == 1 and values[0]:
                shared[key.name] = values[0]
    return shared


def _is_unit_heading(name: str) -> bool:
    return names_unit(name.removesuffix(" label"))


def _ends_in_unit(text: str) -> bool:
    last_words = text.split()[-_UNIT_WORDS:]
    return reads_as_unit(" ".join(last_words))
