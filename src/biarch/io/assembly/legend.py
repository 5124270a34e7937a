"""What a file says of who its curves are, and of what its values measure."""

import numpy as np

from biarch.io.assembly.curve_names import Curves
from biarch.io.assembly.kept_curves import identifying
from biarch.io.layout.headings import names_frequency, names_scale, names_unit, reads_as_unit
from biarch.io.layout.numbers import is_number
from biarch.io.layout.records import Records


def full_names(curves: Curves, present: np.ndarray) -> dict[str, str]:
    """The wordiest other name of each curve, such as Germany for DE."""
    worded = [
        names
        for names in identifying(curves)[1:]
        if any(name != name.upper() for name in names[:50])
    ]
    longest = max(worded, key=lambda names: sum(map(len, names[:50])), default=None)
    if longest is None:
        return {}
    pairs = ((curves.labels[curve], longest[curve]) for curve in np.flatnonzero(present))
    return {
        label: name.removeprefix(f"{label}: ") for label, name in pairs if name and name != label
    }


def unit_of(records: Records, kept: np.ndarray) -> str:
    """The unit of the `kept` records or else the measure that names it, with any multiplier. Empty if there is none."""
    keys = [
        key for key in records.keys if key.is_measure or names_unit(key.name.removesuffix(" label"))
    ]
    shared = {
        key.name: texts[0]
        for key in keys
        if len(texts := key.take(kept).present()) == 1 and texts[0]
    }
    units = [text for name, text in shared.items() if names_unit(name.removesuffix(" label"))]
    units = units or [
        text
        for name, text in shared.items()
        if not names_frequency(name) and reads_as_unit(" ".join(text.split()[-3:]))
    ]
    if not (unit := max((text for text in units if not is_number(text)), key=len, default="")):
        return ""
    scales = [
        f"{name} {text}"
        for name, text in shared.items()
        if names_scale(name) and text not in ("0", "1")
    ]
    return ", ".join([unit, *scales[:1]])
