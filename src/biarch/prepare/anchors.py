"""Where the curves and the times that the user fixed as archetypes are in the panel."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from biarch.errors import InputError, option, text_of, unknown_name
from biarch.panel.matching import NOT_FOUND, places_in, times_like
from biarch.panel.times import format_times
from biarch.specification.settings import Specification


class Anchors(NamedTuple):
    """Positions, in the order in which they were given."""

    rows: tuple[int, ...] = ()
    columns: tuple[int, ...] = ()

    @classmethod
    def of(cls, settings: Specification, curves: pd.Index, times: pd.Index) -> "Anchors":
        if settings.time_anchors and not settings.two_sided:
            raise InputError(
                f"{option('time_anchors', list(settings.time_anchors))} needs time archetypes, "
                f"and with {option('c', 0)} there are none."
            )
        return cls(
            _places(settings.anchors or (), curves, "curve"),
            _places(settings.time_anchors or (), times, "time"),
        )


def require_values(names: Sequence[str], curves: pd.Index, kept: np.ndarray) -> None:
    """Refuse an anchor that was dropped, which would otherwise pass for an unknown one."""
    for name, row in zip(names, _places(names, curves, "curve"), strict=True):
        if not kept[row]:
            raise InputError(f"The curve {name!r} has too few values, or none, to be an anchor.")


def require_weight(names: Sequence[str], weights: np.ndarray, noun: str, causes: str) -> None:
    for name, weight in zip(names, weights, strict=True):
        if not weight:
            raise InputError(f"The {noun} {name!r} cannot be an anchor, since it {causes}.")


def _places(names: Sequence[str], labels: pd.Index, noun: str) -> tuple[int, ...]:
    if not names:
        return ()
    texts = pd.Index(format_times(labels))
    places = tuple(_place(name, labels, texts, noun) for name in names)
    for place in places:
        if places.count(place) > 1:
            raise InputError(f"The {noun} {texts[place]!r} is given twice as an anchor.")
    return places


def _place(name: str, labels: pd.Index, texts: pd.Index, noun: str) -> int:
    """A label goes by the way it is printed and, if it is a time, by any other spelling of it."""
    found = np.flatnonzero(texts == name)
    if not len(found):  # such as 1.0, which is printed as 1
        found = np.flatnonzero([text_of(label) == name for label in labels])
    if len(found) > 1:
        raise InputError(f"{len(found)} {noun}s are named {name!r}, so it cannot be an anchor.")
    if len(found):
        return int(found[0])
    are_times = noun == "time" or isinstance(labels, pd.DatetimeIndex | pd.PeriodIndex)
    place = _place_as_time(name, labels) if are_times else NOT_FOUND
    if place == NOT_FOUND:
        raise unknown_name(noun, name, texts)
    return place


def _place_as_time(name: str, labels: pd.Index) -> int:
    order = np.arange(len(labels))
    if isinstance(labels, pd.DatetimeIndex | pd.PeriodIndex):  # curves are in no order of time
        order = labels.argsort()
    ascending = labels[order]
    try:
        time = times_like(pd.Index([name]), ascending)
    except InputError:  # it is another kind of time
        return NOT_FOUND
    if time is None:
        return NOT_FOUND
    [place] = places_in(time, ascending, "time")
    return NOT_FOUND if place == NOT_FOUND else int(order[place])
