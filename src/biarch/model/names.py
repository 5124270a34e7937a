"""What archetypes are called.

A reader takes a row of Z for the figures of the curve that it is named for. An archetype's
ingredients are the curves or times that it is `built` from: its row of beta, or column of theta.
"""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from biarch.errors import text_of
from biarch.findings.wording import series
from biarch.panel.times import format_times

REAL_SHARE = 0.1  # an ingredient with less is not one that the archetype is really built from
MOST_OF = 0.6  # a time with this much of an archetype is its title alone
MOST_OTHER_CURVES = 2  # in a title, beside the namesake

# Weights that agree to this many decimals are tied, so that rounding does not choose a name.
TIE_DECIMALS = 6
TIE = 1e-6

# A recipe shows two decimals.
LEAST_SHOWN = 0.005  # less would read as 0.00
LEAST_REST = 0.01


class _Claim(NamedTuple):
    """A curve's claim to name an archetype. Claims are compared field by field, in this order."""

    has_the_name: bool
    is_free: bool
    alpha: float
    beta: float
    row: int


def namesakes(
    alpha: np.ndarray, beta: np.ndarray, curves: pd.Index, names: tuple[str, ...] = ()
) -> tuple[int, ...]:
    """For each curve archetype, the row with the largest alpha among its real ingredients.

    A curve whose name it has already comes first, and one that another archetype took comes last.
    """
    chosen: list[int] = []
    for archetype, built in enumerate(beta):
        least = min(REAL_SHARE, built.max())
        claims = []
        for row in np.flatnonzero(built >= least - TIE).tolist():
            has_the_name = bool(names) and _is_named_for(names[archetype], text_of(curves[row]))
            claim = _Claim(
                has_the_name=has_the_name,
                is_free=row not in chosen,
                alpha=round(float(alpha[row, archetype]), TIE_DECIMALS),
                beta=built[row],
                row=row,
            )
            claims.append(claim)
        chosen.append(max(claims).row)
    return tuple(chosen)


def time_names(theta: np.ndarray, times: pd.Index) -> list[str]:
    """Each time archetype's largest ingredient."""
    texts = format_times(times)
    return [texts[column] for column in theta.round(TIE_DECIMALS).argmax(axis=0)]


def curve_title(name: str, built: np.ndarray, namesake: int, curves: pd.Index) -> str:
    """The name, with whatever else the archetype is made of: "HU with PL", or "Core (DE)"."""
    other_rows = [row for row in _by_weight(built, REAL_SHARE) if row != namesake]
    other_rows = other_rows[:MOST_OTHER_CURVES]
    others = [text_of(curves[row]) for row in other_rows]
    unnamed_share = 1 - built[[namesake, *other_rows]].sum()
    if unnamed_share >= REAL_SHARE:
        others.append("others")
    return _title(name, text_of(curves[namesake]), others)


def time_title(name: str, built: np.ndarray, texts: list[str]) -> str:
    """The name, with a second time if no one time is most of the archetype."""
    least = min(REAL_SHARE, built.max())
    ingredients = [texts[column] for column in _by_weight(built, least)]
    named = [text for text in ingredients if _is_named_for(name, text)]
    namesake = named[0] if named else ingredients[0]  # the user may have given another name
    others = []
    if built.max() < MOST_OF:
        others = [text for text in ingredients if text != namesake]
    return _title(name, namesake, others[:1])


def _title(name: str, namesake: str, others: list[str]) -> str:
    rest = f" with {series(others)}" if others else ""
    if _is_named_for(name, namesake):
        return name + rest
    return f"{name} ({namesake}{rest})"


def recipe(weights: np.ndarray, labels: pd.Index, most: int = 4) -> str:
    """The largest ingredients with their weights: "PL 0.78 + HU 0.22"."""
    shown = _by_weight(weights, LEAST_SHOWN)[:most]
    parts = [f"{text_of(labels[place])} {weights[place]:.2f}" for place in shown]
    rest = 1 - weights[shown].sum()
    if rest >= LEAST_REST:
        parts.append(f"others {rest:.2f}")
    return " + ".join(parts)


def distinct(names: list[str]) -> tuple[str, ...]:
    """Number the repeats, since two archetypes can have the same namesake."""
    taken: list[str] = []
    for name in names:
        candidate = name
        number = 1
        while candidate in taken:
            number += 1
            candidate = f"{name} ({number})"
        taken.append(candidate)
    return tuple(taken)


def _is_named_for(name: str, label: str) -> bool:
    midnight = r"( 00:00:00\S*)?"  # a day may be named with its clock time
    repeat_number = r"( \(\d+\))?"
    return bool(re.fullmatch(re.escape(label) + midnight + repeat_number, name))


def _by_weight(weights: np.ndarray, least: float) -> np.ndarray:
    """The places of the weights that reach `least`, the largest first."""
    places = np.flatnonzero(weights >= least)
    return places[np.argsort(-weights[places], kind="stable")]
