"""The findings, in sentences for a reader who has never heard of the method."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from biarch.analysis.dates import Dates
from biarch.analysis.marks import marks
from biarch.analysis.validation import Validation
from biarch.model.result import Result
from biarch.panel.times import format_times
from biarch.parallel.blocks import Rows, Tally
from biarch.plot.lettering import decimals_for, number, shorten, value_texts
from biarch.plot.thinning import worst_rows
from biarch.prepare.taming import Taming

if TYPE_CHECKING:
    from biarch.analysis.stability import Stability

MOST_NAMED = 6
MOST_INDICATORS = 6
_PERIOD_NOUNS = {"Y": "year", "Q": "quarter", "M": "month", "W": "week", "D": "day", "B": "day"}


def main_findings(
    result: Result,
    dates: Dates,
    validation: Validation | None,
    stability: "Stability | None",
    full_names: Mapping[str, str],
    cautions: Sequence[str],
) -> list[str]:
    """A short paragraph for each finding."""
    paragraphs = [
        " ".join(
            [
                *result.screening,
                _overview(result),
                validation.verdict if validation and result.tss > 0 else "",
            ]
        ).strip(),
        " ".join(dict.fromkeys(cautions)),
        _curves(result, full_names),
        _times(result),
        "" if dates.spells is None else _spells(result, dates.spells, dates.episodes),
        "" if dates.episodes is None else _episodes(result, dates.episodes),
        _misfit(result),
        "" if stability is None else _recurrence(stability),
        " ".join([*result.remarks, *result.cautions]),
    ]
    return [paragraph for paragraph in paragraphs if paragraph]


def in_brief(result: Result) -> Result:
    """With only as many indicators as a page has room to show one by one."""
    if len(result.indicators) <= MOST_INDICATORS:
        return result
    return replace(result, indicators=dict(list(result.indicators.items())[:MOST_INDICATORS]))


def fit_summary(result: Result) -> str:
    size = f"k = {result.k}" + (f", c = {result.c}" if result.c else "")
    rss, tss = (
        f"{total:,.0f}" if 1e5 <= total < 1e15 else f"{total:,.6g}"
        for total in (result.rss, result.tss)
    )
    state = (
        "converged" if result.converged else f"stopped without converging ({result.stop_reason})"
    )
    return (
        f"{size}. Residual sum of squares {rss}, of a total of {tss}. "
        f"The fit {state} after {count(result.n_iter, 'iteration')}."
    )


def interval_widths(stability: "Stability") -> str:
    sides = {"a curve's weights (α)": stability.alpha, "a time's weights (γ)": stability.gamma}
    widths = [
        f"{np.nanmean(interval.high.to_numpy() - interval.low.to_numpy()):.2f} wide for {name}"
        for name, interval in sides.items()
        if interval is not None
    ]
    return f"On average, a {stability.level:.0%} interval is {_series(widths)}, on a scale from 0 to 1."


def count(amount: int, noun: str) -> str:
    return f"{amount:,} {noun}{'' if amount == 1 else 's'}"


def _overview(result: Result) -> str:
    texts = format_times(result.times)
    panel = f"The data are {count(len(result.curves), 'curve')}, "
    if result.indicators:
        panel = (
            f"The data are {_names(result.indicators)} for {count(len(result.curves), 'curve')}, "
        )
    if not all(part.times.equals(result.times) for part in result.parts):
        panel += "each indicator on a grid of its own."
    elif result.arrays.positions is None:
        panel += f"each with {count(len(texts), 'column')}."
    else:
        panel += f"followed over {count(len(texts), _column_noun(result))} from {texts[0]} to {texts[-1]}."
    if len(result.indicators) > MOST_INDICATORS:
        panel += f" This page shows the first {MOST_INDICATORS} indicators, and the tables beside it have all."
    if any(part.transforms for part in result.parts):
        panel += (
            " They were transformed first (see below), and all values here are on the new scale."
        )
    if result.tss <= 0:
        return f"{panel} They do not vary, so there is nothing to explain."
    model = _blend("curve", result.k)
    if result.c:
        model += f", and {_blend(_column_noun(result), result.c)},"
    variation = "the variation in the data" if result.c else "the differences between the curves"
    share = f"{max(result.explained, 0):.1%}"
    return (
        f"{panel} Describing {model} accounts for {share} of {variation}. {result.typical}".strip()
    )


def _blend(noun: str, archetypes: int) -> str:
    if archetypes == 1:
        return f"every {noun} by one average {noun}"
    return f"each {noun} as a blend of {archetypes} extreme {noun}s"


def _curves(result: Result, full_names: Mapping[str, str]) -> str:
    if result.k == 1 or result.tss <= 0:
        return ""
    names, members = result.curve_titles, result.archetype_summary["leads"].to_numpy()
    text = f"The extreme curves, or archetypes, are built from {_names(names)}. "
    namesakes = format_times(result.curves[list(result.namesakes)])[:MOST_NAMED]
    if known := [
        f"{shorten(label)} is {shorten(full_names[label], 60)}"
        for label in namesakes
        if label in full_names
    ]:
        text = f"{text[:-2]} ({_series(known)}). "
    text += "".join(
        _curve_levels(name, part) for name, part in in_brief(result).named_parts.items()
    )
    groups = [
        f"{members[i]:,} to {_name(names[i])}"
        for i in np.argsort(-members, kind="stable")
        if members[i]
    ]
    if not groups:
        return text.strip()
    groups[0] = groups[0].replace(
        " to ", f" {'leans' if members.max() == 1 else 'lean'} most to ", 1
    )
    shown = groups if len(groups) <= MOST_NAMED else [*groups[:3], "the rest to the others"]
    return f"{text}Of the curves, {_series(shown)}."


def _curve_levels(indicator: str, result: Result) -> str:
    curves, names = result.archetype_curves.to_numpy(), result.curve_titles
    levels = np.average(curves, axis=1, weights=result.arrays.time_weights)
    decimals = None if result.tamed else decimals_for([curves.min(), curves.max()])
    low, high = (number(level, decimals) for level in (levels.min(), levels.max()))
    if low == high:
        return ""
    return (
        f"In {_name(indicator)}, "
        * bool(indicator)
        + f"{_name(names[levels.argmin()])} is the lowest on average ({low}) "
        f"and {_name(names[levels.argmax()])} the highest ({high}). "
    )


def _times(result: Result) -> str:
    if (result.c or 1) == 1 or result.tss <= 0:
        return ""
    words = (
        [""] * len(result.time_titles)
        if result.indicators
        else [f" ({mark})" for mark in marks(result)]
    )
    named = _series(
        _cut([_name(title) + mark for title, mark in zip(result.time_titles, words, strict=True)])
    )
    text = f"The extreme {_column_noun(result)}s are typified by {named}."
    return text + "".join(
        _time_levels(name, part) for name, part in in_brief(result).named_parts.items()
    )


def _time_levels(indicator: str, result: Result) -> str:
    values, names, texts = result.archetypes.to_numpy(), result.time_titles, value_texts(result)
    text, whose = "", f" of {_name(indicator)}" * bool(indicator)
    if result.cells is not None and np.nanmin(means := _observed_means(result)) < np.nanmax(means):
        times, (low, high) = format_times(result.times), (np.nanargmin(means), np.nanargmax(means))
        text += (
            f" The mean of the observed values{whose} is lowest in {times[low]} ({number(means[low])}) "
            f"and highest in {times[high]} ({number(means[high])})."
        )
    widest = np.ptp(values, axis=0).argmax()
    ends = [values[:, widest].argmin(), values[:, widest].argmax()]
    if ends[0] != ends[1]:
        filled = np.where(
            result.archetypes_marks[:, widest] != "", ", mostly from filled gaps,", ""
        )
        first, last = (
            f"{texts[i, widest]}{filled[i]} for {_name(result.curve_titles[i])}" for i in ends
        )
        text += (
            f" In the model, the archetypes{whose} lie furthest apart in {_name(names[widest])}, "
            f"from {first} to {last}."
        )
    return text


def _observed_means(result: Result) -> np.ndarray:
    """At each time, in the data's own units."""
    assert result.cells is not None
    sums, counts = (
        Rows(result.cells.panel.values)
        .reduce(partial(_sums_chunk, result.settings.steps.taming))
        .sums
    )
    return sums / np.where(counts, counts, np.nan)


def _sums_chunk(taming: Taming | None, chunk: np.ndarray, _: np.ndarray, first: int) -> Tally:
    values, seen = taming.undo(chunk) if taming else chunk, ~np.isnan(chunk)
    return Tally((values.sum(axis=0, where=seen, dtype=float), seen.sum(axis=0)))


def _spells(result: Result, spells: pd.DataFrame, episodes: pd.DataFrame | None) -> str:
    if result.c == 1 or result.tss <= 0:
        return ""
    latest = _name(spells["archetype"].iloc[-1])
    if len(spells) == 1 and episodes is not None and len(episodes):
        return f"Outside the episodes, the period is most like {latest}."
    if len(spells) == 1:
        return f"There is no lasting change of regime: the period as a whole is most like {latest}."
    texts = np.array(format_times(result.times))
    starts, ends = (texts[result.times.get_indexer_for(spells[side])] for side in ("start", "end"))
    text = f"The period falls into {len(spells):,} spells, each most like one of those {_column_noun(result)}s"
    if len(spells) <= MOST_NAMED + 2:
        text += f", with {'a change' if len(spells) == 2 else 'changes'} at {_series(starts[1:])}"
    elif (frequency := spells["archetype"].value_counts()).min() <= MOST_NAMED / 2:
        rare = spells["archetype"] == frequency.idxmin()
        dated = _series(
            f"from {start} to {end}" for start, end in zip(starts[rare], ends[rare], strict=True)
        )
        text += f". The kind that comes least often, {_name(frequency.idxmin())}, runs {dated}"
    text += f". The last spell, from {starts[-1]}, is most like {latest}."
    return text + _without_spell(result, spells)


def _episodes(result: Result, episodes: pd.DataFrame) -> str:
    texts, sentences = np.array(format_times(result.times)), []
    whose = episodes.get("indicator", np.full(len(episodes), ""))
    for (kind, indicator), some in (
        episodes.groupby(["kind", whose], sort=False) if len(episodes) else ()
    ):
        shown = some.loc[some["strength"].nlargest(MOST_NAMED).index.sort_values()]
        starts, ends = (
            texts[result.times.get_indexer_for(shown[side])] for side in ("start", "end")
        )
        spans = _series(
            f"in {start}" if start == end else f"from {start} to {end}"
            for start, end in zip(starts, ends, strict=True)
        )
        state = (
            f"The average fitted {_name(indicator) if indicator else 'curve'} is unusually {kind}"
            if kind in ("low", "high")
            else f"{_name(kind)} is unusually strong"
        )
        sentences.append(
            f"{state} {spans}."
            if len(shown) == len(some)
            else f"{state} {len(some):,} times, most of all {spans}."
        )
    return " ".join(sentences[:MOST_NAMED])


def _without_spell(result: Result, spells: pd.DataFrame) -> str:
    absent = [name for name in result.time_archetypes if name not in set(spells["archetype"])]
    verb = "leads" if len(absent) == 1 else "lead"
    return f" {_names(absent)} never {verb} for long enough to make a spell." if absent else ""


def _misfit(result: Result) -> str:
    errors = result.arrays.curve_rmse
    worst = worst_rows(result, 1)[0]
    if len(errors) == 1 or result.rss <= 1e-12 * result.tss or result.tss <= 0:
        return ""
    return (
        f"The curve described least well is {_name(result.curves[worst])}, with a typical error of "
        f"{number(errors[worst])}, against {number(np.nanmedian(errors))} for the median curve"
        + (
            ", in standard deviations."
            if result.indicators
            else ", on the tamed scale."
            if result.tamed
            else "."
        )
    )


def _recurrence(stability: "Stability") -> str:
    shares = pd.concat([stability.curve_recurrence, stability.time_recurrence])
    trial = f"In {count(stability.n_resamples, 'refit')} on resampled {stability.resample}"
    fragile = stability.fragile
    if fragile.empty:
        how_often = (
            "every time"
            if shares.min() == 1
            else f"at least {np.floor(100 * shares.min() + 1e-9):.0f}% of the time"
        )
        return f"{trial}, every archetype came back {how_often}."
    listed = _series(_cut([f"{_name(name)} in {share:.0%}" for name, share in fragile.items()]))
    subject = "one archetype" if len(fragile) == 1 else "some archetypes"
    return f"{trial}, {subject} mostly failed to come back, and should be read with care. Found again: {listed}."


def _column_noun(result: Result) -> str:
    if isinstance(result.times, pd.PeriodIndex):
        return _PERIOD_NOUNS.get(result.times.freqstr.partition("-")[0], "period")
    return "column" if result.arrays.positions is None else "time"


def _name(label: object) -> str:
    return f"“{shorten(label, 60)}”"


def _names(labels: Iterable[object]) -> str:
    return _series(_cut([_name(label) for label in labels]))


def _cut(items: list[str]) -> list[str]:
    return (
        items
        if len(items) <= MOST_NAMED + 2
        else [*items[:MOST_NAMED], f"{len(items) - MOST_NAMED} others"]
    )


def _series(items: Iterable[str]) -> str:
    *most, last = items
    return f"{', '.join(most)} and {last}" if most else last
