"""A few words on what marks each time archetype, which is otherwise known only by a date."""

import numpy as np

from biarch.model.result import Result

NEARLY_ALL = 0.9  # of the curves
MARKED = 1.5  # times the next widest spread, or less than the next narrowest
NOTICEABLE = 0.25  # of the standard deviation of all the values


def marks(result: Result) -> tuple[str, ...]:
    """Such as "high everywhere" or "wide spread". Each compares the model's values with the other time archetypes'."""
    if (result.c or 1) == 1:
        return ("",) * (result.c or 0)
    found = {name: _marks(part) for name, part in result.named_parts.items()}
    return tuple(
        "; ".join(f"{name} {own[place]}".strip() for name, own in found.items() if own[place])
        or "in between"
        for place in range(len(result.time_archetypes))
    )


def _marks(result: Result) -> list[str]:
    sections = result.time_profiles[:, result.arrays.sample_weights > 0]
    levels, spreads, least = (
        sections.mean(axis=1),
        sections.std(axis=1),
        NOTICEABLE * sections.std(),
    )
    words: list[list[str]] = [[] for _ in sections]
    for word, sign in (("high", 1), ("low", -1)) if np.ptp(levels) > least else ():
        place = (sign * levels).argmax()
        everywhere = ((sign * sections).argmax(axis=0) == place).mean() >= NEARLY_ALL
        words[place].append(f"{word} everywhere" if everywhere else f"{word}est on average")
    ranked = np.sort(spreads)
    if ranked[-1] > max(MARKED * ranked[-2], least):
        words[spreads.argmax()].append("wide spread")
    if ranked[1] > max(MARKED * ranked[0], least) and len(ranked) > 2:
        words[spreads.argmin()].append("narrow spread")
    core = result.arrays.archetypes
    for own, departures in zip(words, (core - core.mean(axis=1, keepdims=True)).T, strict=True):
        if not own and abs(departures[most := np.abs(departures).argmax()]) > 2 * least:
            own.append(
                f"{result.curve_archetypes[most]} {'above' if departures[most] > 0 else 'below'} its usual"
            )
    return [", ".join(own) for own in words]
