"""What archetypes are called. A reader takes a row of Z for the figures of the curve that it is named for."""

import re

import numpy as np
import pandas as pd

from biarch.errors import text_of
from biarch.panel.times import format_times

REAL_SHARE = 0.1  # of beta
MOST_OF = 0.6  # of theta


def namesakes(
    alpha: np.ndarray, beta: np.ndarray, curves: pd.Index, names: tuple[str, ...] = ()
) -> tuple[int, ...]:
    """For each curve archetype, the row with the largest alpha among those that it is really built from.

    A curve whose name it has already comes first, and one that another archetype took comes last.
    """
    chosen: list[int] = []
    for place, built in enumerate(beta):
        rows = np.flatnonzero(built >= min(REAL_SHARE, built.max()) - 1e-6).tolist()
        named = {row for row in rows if names and _is_named_for(names[place], text_of(curves[row]))}
        ranks = [
            (row in named, row not in chosen, round(float(alpha[row, place]), 6), built[row], row)
            for row in rows
        ]
        chosen.append(max(ranks)[-1])
    return tuple(chosen)


def time_names(theta: np.ndarray, times: pd.Index) -> list[str]:
    texts = format_times(times)
    return [texts[column] for column in theta.round(6).argmax(axis=0)]


def curve_title(name: str, built: np.ndarray, namesake: int, curves: pd.Index) -> str:
    """The name, with whatever else the archetype is made of: "HU with PL", or "Core (DE)"."""
    own = text_of(curves[namesake])
    others = [row for row in _by_weight(built, REAL_SHARE) if row != namesake][:2]
    parts = [text_of(curves[row]) for row in others]
    parts += ["others"] * bool(1 - built[[namesake, *others]].sum() >= REAL_SHARE)
    rest = f" with {', '.join(parts[:-1])}{' and ' * (len(parts) > 1)}{parts[-1]}" if parts else ""
    return name + rest if _is_named_for(name, own) else f"{name} ({own}{rest})"


def time_title(name: str, built: np.ndarray, texts: list[str]) -> str:
    """The name, with a second time if no one time is most of the archetype."""
    parts = [texts[column] for column in _by_weight(built, min(REAL_SHARE, built.max()))]
    own = next((part for part in parts if _is_named_for(name, part)), parts[0])
    rest = "".join(
        f" with {part}"
        for part in [part for part in parts if part != own][:1]
        if built.max() < MOST_OF
    )
    return name + rest if _is_named_for(name, own) else f"{name} ({own}{rest})"


def recipe(weights: np.ndarray, labels: pd.Index, most: int = 4) -> str:
    shown = _by_weight(weights, 0.005)[:most]
    parts = [f"{text_of(labels[i])} {weights[i]:.2f}" for i in shown]
    if (rest := 1 - weights[shown].sum()) >= 0.01:
        parts.append(f"others {rest:.2f}")
    return " + ".join(parts)


def distinct(names: list[str]) -> tuple[str, ...]:
    """Number the repeats, since two archetypes can have the same namesake."""
    taken: list[str] = []
    for name in names:
        candidates = (
            name if count == 1 else f"{name} ({count})" for count in range(1, len(names) + 2)
        )
        taken.append(next(candidate for candidate in candidates if candidate not in taken))
    return tuple(taken)


def _is_named_for(name: str, label: str) -> bool:
    """Model files of version 1 name a day with its clock time."""
    return bool(re.fullmatch(re.escape(label) + r"( 00:00:00\S*)?( \(\d+\))?", name))


def _by_weight(weights: np.ndarray, least: float) -> np.ndarray:
    used = np.flatnonzero(weights >= least)
    return used[np.argsort(-weights[used], kind="stable")]
