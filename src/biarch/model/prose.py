"""A fit in sentences, for a reader who has never heard of the method."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from biarch.findings.wording import (
    LONGEST_IN_SENTENCE,
    MOST_NAMED,
    count,
    decimals_for,
    number,
    quoted,
    series,
    shorten,
)
from biarch.model.estimates import MOST_INDICATORS, Estimates, first_few
from biarch.panel.times import format_times

MOST_COUNTED = 3  # archetypes whose curves are counted, where there are too many to name
ROUNDING = 1e-9  # of the spread: means that differ by less are equal, as after `relative`
EXACT = 1e-12  # of the TSS: a smaller RSS is rounding
TYPES_KEY = "“Like” marks a blend, of which the namesake is under half."
_PERIOD_NOUNS = {"Y": "year", "Q": "quarter", "M": "month", "W": "week", "D": "day", "B": "day"}


def column_noun(result: Estimates) -> str:
    if isinstance(result.times, pd.PeriodIndex) and not result._is_table:
        return _PERIOD_NOUNS.get(result.times.freqstr.partition("-")[0], "period")
    return result._nouns.time


def value_texts(part: Estimates, values: Any) -> np.ndarray:
    """Values like one indicator's Z, as text."""
    decimals = _shared_decimals(part, part.archetypes.to_numpy().ravel())
    as_text = np.frompyfunc(partial(number, decimals=decimals), 1, 1)
    return as_text(np.asarray(values))


def _shared_decimals(part: Estimates, values: Any) -> int | None:
    """None on the asinh or the log scale, where the sizes differ too widely to share them."""
    return None if part._first.steps.scale else decimals_for(values)


def overview(result: Estimates) -> Iterator[str]:
    curve = result._nouns.curve
    subject = count(len(result.curves), curve)
    if result.indicators:
        subject = f"{series(map(quoted, result.indicators))} for {subject}"
    yield f"The data are {subject}, {_extent(result)}."
    if len(result.parts) > MOST_INDICATORS:
        yield (
            f"This page shows the first {MOST_INDICATORS} indicators, "
            "and the tables beside it have all."
        )
    if any(part._shown_transforms for part in result.parts):
        yield "They were transformed first (see below), and the values here are the new ones."
    if result.tss <= 0:
        return
    if result.c:
        times = _blend(column_noun(result), result.c)
        yield f"The model describes {_blend(curve, result.k)}, and {times}."
    else:
        yield (
            f"The model describes {_blend(curve, result.k)}. "
            f"What it has to explain is how the {curve}s differ from each other."
        )


def _extent(result: Estimates) -> str:
    if not result._has_one_grid:
        return "each indicator on a grid of its own"
    length = count(len(result.times), column_noun(result))
    if result.arrays.positions is None:
        return f"each with {length}"
    texts = format_times(result.times)
    return f"followed over {length} from {texts[0]} to {texts[-1]}"


def _blend(noun: str, archetypes: int) -> str:
    if archetypes == 1:
        return f"every {noun} by one average {noun}"
    return f"each {noun} as a blend of {archetypes} extreme {noun}s"


def extreme_curves(result: Estimates, full_names: Mapping[str, str]) -> Iterator[str]:
    if result.k == 1 or result.tss <= 0:
        return
    named = series(map(quoted, result.curve_titles))
    namesakes = format_times(result.curves[list(result.namesakes)])[:MOST_NAMED]
    explanations = [
        f"{shorten(label)} is {shorten(full_names[label], LONGEST_IN_SENTENCE)}"
        for label in namesakes
        if label in full_names
    ]
    if explanations:
        named += f" ({series(explanations)})"
    yield f"The extreme {result._nouns.curve}s, or archetypes, are {named}."
    if result.curve_titles + result.time_titles != result.curve_archetypes + result.time_archetypes:
        yield TYPES_KEY
    for name, part in first_few(result.named_parts).items():
        if not part._is_table:  # whose columns have no common level
            yield from _lowest_and_highest(name, part)
    yield from _followers(result)


def _lowest_and_highest(indicator: str, part: Estimates) -> Iterator[str]:
    curves = part.archetype_curves.to_numpy()
    levels = np.average(curves, axis=1, weights=part.arrays.time_weights)
    decimals = _shared_decimals(part, [curves.min(), curves.max()])
    low = number(levels.min(), decimals)
    high = number(levels.max(), decimals)
    if low == high:
        return
    opening = f"In {quoted(indicator)}, " if indicator else ""
    yield (
        f"{opening}{quoted(part.curve_titles[levels.argmin()])} is the lowest on average ({low}) "
        f"and {quoted(part.curve_titles[levels.argmax()])} the highest ({high})."
    )


def _followers(result: Estimates) -> Iterator[str]:
    led = result.archetype_summary["leads"].set_axis(result.curve_titles)
    led = led[led > 0].sort_values(ascending=False, kind="stable")
    if led.empty:
        return
    (title, most), *others = led.items()
    verb = "leans" if most == 1 else "lean"
    shares = [f"{most:,} {verb} most to {quoted(title)}"]
    shares += [f"{curves:,} to {quoted(title)}" for title, curves in others]
    if len(shares) > MOST_NAMED:
        shares[MOST_COUNTED:] = ["the rest to the others"]
    yield f"Of the {result._nouns.curve}s, {series(shares)}."


def extreme_times(result: Estimates, observed: list[tuple[str, str]]) -> Iterator[str]:
    """`observed` has a time and its description for each archetype."""
    if result.c == 1 or result.tss <= 0:
        return
    yield f"The extreme {column_noun(result)}s are {series(map(quoted, result.time_titles))}."
    if result._is_table:
        return
    if len(result.parts) == 1:  # the descriptions of several indicators are too long for a sentence
        for time, description in observed[:MOST_NAMED]:
            if description:
                yield f"Observed in {time}: {description}."
    for name, part in first_few(result.named_parts).items():
        whose = f" of {quoted(name)}" if name else ""
        if part._has_data:
            yield from _trough_and_peak(part, whose)
        yield from _widest_gap(part, whose)


def _trough_and_peak(part: Estimates, whose: str) -> Iterator[str]:
    means = part._moments.time_means
    low = np.nanargmin(means)
    high = np.nanargmax(means)
    spread = np.nan_to_num(part._moments.spread)  # a single curve has none
    if means[high] - means[low] > ROUNDING * spread:
        times = format_times(part.times)
        opening = "Outside the excluded times, the" if part.settings.exclude else "The"
        yield (
            f"{opening} mean of the observed values{whose} is lowest in {times[low]} "
            f"({number(means[low])}) and highest in {times[high]} ({number(means[high])})."
        )


def _widest_gap(part: Estimates, whose: str) -> Iterator[str]:
    core = part.archetypes.to_numpy()
    widest = np.ptp(core, axis=0).argmax()
    values = core[:, widest]
    if values.argmin() == values.argmax():
        return

    def end(row: int) -> str:
        text = value_texts(part, values)[row]
        if part.archetypes_marks[row, widest]:
            text += ", mostly from filled gaps,"
        return f"{text} for {quoted(part.curve_titles[row])}"

    yield (
        f"In the model, the archetypes{whose} lie furthest apart at "
        f"{quoted(part.time_titles[widest])}, "
        f"from {end(values.argmin())} to {end(values.argmax())}."
    )


def worst_curve(result: Estimates) -> Iterator[str]:
    errors = result.arrays.curve_rmse
    if len(errors) == 1 or result.rss <= EXACT * result.tss or result.tss <= 0:
        return
    unit = ", in standard deviations" if len(result.parts) > 1 else result._on_scale
    worst = np.nanargmax(errors)
    noun = result._nouns.curve
    yield (
        f"The {noun} described least well is {quoted(result.curves[worst])}, with a typical error "
        f"of {number(errors[worst])}, against {number(np.nanmedian(errors))} for the median "
        f"{noun}{unit}."
    )
