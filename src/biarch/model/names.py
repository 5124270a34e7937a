"""What archetypes are called.

An archetype's ingredients are the curves or times that it is `built` from: its row of beta, or
column of theta. Its name, which labels tables, is that of one of them. A reader would take its
values for that one's own figures, so the name of a blend has a title: "like HU".
"""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from biarch.errors import text_of
from biarch.findings.wording import LEAST_SHOWN
from biarch.panel.labelled import Panel
from biarch.panel.times import format_times
from biarch.solver.data import Solution

REAL_SHARE = 0.1  # an ingredient with less is not one that the archetype is really built from
HALF = 0.5  # a namesake with less is not most of the archetype
AS_TYPE = "like "

# Weights that agree to this many decimals are tied, so that rounding does not choose a name.
TIE_DECIMALS = 6
TIE = 1e-6


LEAST_REST = 0.01  # a recipe shows two decimals

# What a name may have beyond its label: a day's clock time, and the number of a repeat.
_SUFFIX = re.compile(r"( 00:00:00\S*)?( \(\d+\))?$")

Texts = Callable[[pd.Index, np.ndarray], list[str]]  # the labels at some places, as names have them


def curve_texts(curves: pd.Index, rows: np.ndarray) -> list[str]:
    return [text_of(curve) for curve in curves[rows]]


def time_texts(times: pd.Index, columns: np.ndarray) -> list[str]:
    """How a time is spelled depends on all the others."""
    texts = format_times(times)
    return [texts[column] for column in columns]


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
    chosen: dict[int, int] = {}
    # An archetype that is one curve has no other to be named for, so it chooses first.
    for archetype in np.argsort(beta.max(axis=1) < 1 - TIE, kind="stable"):
        built = beta[archetype]
        least = min(REAL_SHARE, built.max())
        claims = []
        for row in np.flatnonzero(built >= least - TIE).tolist():
            has_the_name = bool(names) and text_of(curves[row]) in _labels_in(names[archetype])
            claim = _Claim(
                has_the_name=has_the_name,
                is_free=row not in chosen.values(),
                alpha=round(float(alpha[row, archetype]), TIE_DECIMALS),
                beta=built[row],
                row=row,
            )
            claims.append(claim)
        chosen[archetype] = max(claims).row
    return tuple(chosen[archetype] for archetype in range(len(beta)))


def of_solution(solution: Solution, panel: Panel) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The names on each side. A time archetype is named for its largest ingredient."""
    rows = np.array(namesakes(solution.alpha.T, solution.beta, panel.curves))
    curve_names = distinct(curve_texts(panel.curves, rows), solution.beta[range(len(rows)), rows])
    if not solution.has_time_archetypes:
        return curve_names, ()
    theta = solution.theta.round(TIE_DECIMALS)
    return curve_names, distinct(time_texts(panel.times, theta.argmax(axis=1)), theta.max(axis=1))


def namesake_shares(
    names: Sequence[str], built: np.ndarray, labels: pd.Index, texts_at: Texts
) -> list[float | None]:
    """How much of each archetype the item with its name is. None if no item has that name."""
    ingredients = np.flatnonzero(built.any(axis=0))
    texts = texts_at(labels, ingredients)
    wanted = [set(_labels_in(name)) for name in names]
    if any(own.isdisjoint(texts) for own in wanted):
        # Only then are all the labels looked at, which may be a million.
        ingredients = np.arange(len(labels))
        texts = texts_at(labels, ingredients)
    shares: list[float | None] = []
    for own, weights in zip(wanted, built, strict=True):
        named = ingredients[[text in own for text in texts]]
        shares.append(float(weights[named].max()) if len(named) else None)
    return shares


def titles(
    names: Sequence[str], built: np.ndarray, labels: pd.Index, texts_at: Texts
) -> tuple[str, ...]:
    """The names as they are shown. One of the user's own needs no "like"."""
    if not names:
        return ()
    shares = namesake_shares(names, built, labels, texts_at)
    return tuple(
        AS_TYPE + name if share is not None and share < HALF - TIE else name
        for name, share in zip(names, shares, strict=True)
    )


def recipe(weights: np.ndarray, labels: pd.Index, most: int = 4) -> str:
    """The largest ingredients with their weights: "PL 0.78 + HU 0.22"."""
    shown = _by_weight(weights, LEAST_SHOWN)[:most]
    parts = [f"{text_of(labels[place])} {weights[place]:.2f}" for place in shown]
    rest = 1 - weights[shown].sum()
    if rest >= LEAST_REST:
        parts.append(f"others {rest:.2f}")
    return " + ".join(parts)


def distinct(names: Sequence[str], shares: np.ndarray) -> tuple[str, ...]:
    """Number the repeats of a namesake, after the archetype that has the largest share of it."""
    taken: dict[int, str] = {}
    for place in np.argsort(-shares.round(TIE_DECIMALS), kind="stable"):
        candidate = names[place]
        number = 1
        while candidate in taken.values():
            number += 1
            candidate = f"{names[place]} ({number})"
        taken[place] = candidate
    return tuple(taken[place] for place in range(len(names)))


def _labels_in(name: str) -> set[str]:
    """The labels that could have given this name."""
    return {name, _SUFFIX.sub("", name, count=1), re.sub(r" \(\d+\)$", "", name)}


def _by_weight(weights: np.ndarray, least: float) -> np.ndarray:
    """The places of the weights that reach `least`, the largest first."""
    places = np.flatnonzero(weights >= least)
    return places[np.argsort(-weights[places], kind="stable")]
