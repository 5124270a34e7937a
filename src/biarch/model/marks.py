"""A few words on what marks each time archetype, which is otherwise known only by a date."""

import numpy as np

from biarch.findings.wording import quoted
from biarch.model.estimates import Estimates
from biarch.panel.indicators import under_name

NEARLY_ALL = 0.9  # of the curves, for the word "everywhere"
MARKED = 1.5  # a spread stands out if it is this many times the next, or the next is of it
NOTICEABLE = 0.25  # of the standard deviation of all the values: a smaller difference gets no word


def marks(result: Estimates) -> tuple[str, ...]:
    """Such as "high everywhere". Each compares the model's values with the other archetypes'."""
    if len(result.time_archetypes) < 2:
        return ("",) * len(result.time_archetypes)
    phrases: list[list[str]] = [[] for _ in result.time_archetypes]
    for name, part in result.named_parts.items():
        for own, words in zip(phrases, _marks_of_one(part), strict=True):
            if words:
                own.append(under_name(name, ", ".join(words), separator=" "))
    return tuple("; ".join(own) or "in between" for own in phrases)


def _marks_of_one(result: Estimates) -> list[list[str]]:
    cross_sections = result.time_profiles[:, result.arrays.sample_weights > 0]
    noticeable = NOTICEABLE * cross_sections.std()
    words: list[list[str]] = [[] for _ in cross_sections]

    levels = cross_sections.mean(axis=1)
    if np.ptp(levels) > noticeable:
        for word, sign in (("high", 1), ("low", -1)):
            place = (sign * levels).argmax()
            share = ((sign * cross_sections).argmax(axis=0) == place).mean()
            if share >= NEARLY_ALL:
                words[place].append(f"{word} everywhere")
            else:
                words[place].append(f"{word}est on average")

    spreads = cross_sections.std(axis=1)
    ranked = np.sort(spreads)
    if ranked[-1] > max(MARKED * ranked[-2], noticeable):
        words[spreads.argmax()].append("wide spread")
    # Of two, the narrow one goes without saying.
    if len(ranked) > 2 and ranked[1] > max(MARKED * ranked[0], noticeable):
        words[spreads.argmin()].append("narrow spread")

    # One that has no word yet is marked by the curve archetype that is least like itself there.
    core = result.arrays.archetypes
    for own, departures in zip(words, (core - core.mean(axis=1, keepdims=True)).T, strict=True):
        furthest = np.abs(departures).argmax()
        if not own and abs(departures[furthest]) > 2 * noticeable:
            side = "above" if departures[furthest] > 0 else "below"
            own.append(f"{quoted(result.curve_titles[furthest])} {side} its usual")
    return words
