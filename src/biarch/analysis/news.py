"""What new times bring: how each differs from the one before, and whether a low or a high began."""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from biarch.analysis.dates import Dates
from biarch.analysis.episodes import level_scores, unusual_stretches, usual_level
from biarch.findings.wording import decimals_for, number, quoted
from biarch.model.estimates import first_few
from biarch.model.new_data import NewData
from biarch.model.new_indicator import Matched
from biarch.model.prose import value_texts
from biarch.model.result import Result
from biarch.panel.indicators import under_name
from biarch.panel.times import elapsed, format_times
from biarch.parallel.blocks import Rows, Tally
from biarch.parallel.matrices import ALL, fetch

MOST_TIMES = 12  # the latest new ones, each of which is set beside the time before
MOST_DRIVERS = 3
MOST_EPISODES = 3  # the latest of each indicator
ABSENT = -1


class News(NamedTuple):
    table: pd.DataFrame  # by time: `before`, `moved`, `towards`, `drivers` and `episode`
    sentences: list[str]  # of the lows and the highs


class _Sequence(NamedTuple):
    """The model's times and the new ones, in order. Each has its column in either, or ABSENT."""

    in_model: np.ndarray
    in_table: np.ndarray
    texts: np.ndarray

    @classmethod
    def of(cls, result: Result, new: NewData, is_new: np.ndarray) -> "_Sequence":
        known_at = elapsed(result.times)
        if new.parts[0].numbered_times:  # they can only be taken to follow
            new_at = np.full(is_new.sum(), np.inf)
        else:
            new_at = elapsed(new.panel.times)[is_new]
        of_known = np.full(len(known_at), ABSENT)
        of_known[new.time_places[~is_new]] = np.flatnonzero(~is_new)
        in_model = np.r_[np.arange(len(known_at)), np.full(len(new_at), ABSENT)]
        in_table = np.r_[of_known, np.flatnonzero(is_new)]
        texts = np.r_[format_times(result.times), np.array(format_times(new.panel.times))[is_new]]
        order = np.argsort(np.r_[known_at, new_at], kind="stable")
        return cls(in_model[order], in_table[order], texts[order])

    def joined(self, of_model: np.ndarray, of_table: np.ndarray) -> np.ndarray:
        """The model's history as it was fitted, and the table's new times."""
        return np.where(self.in_model == ABSENT, of_table[self.in_table], of_model[self.in_model])


def find_news(result: Result, new: NewData, gamma: np.ndarray, too_gappy: np.ndarray) -> News:
    """`gamma` has a row for each of the table's times, of NaN where it cannot be told.

    A time that is `too_gappy` for that has no level either.
    """
    sequence = _Sequence.of(result, new, is_new=new.time_places == ABSENT)
    steps = np.flatnonzero(sequence.in_model == ABSENT)[-MOST_TIMES:]
    states, sentences = _episodes(result, new, sequence, too_gappy)
    rows = [(*_move(result, new, gamma, sequence, step), states[step]) for step in steps]
    columns = ["before", "moved", "towards", "drivers", "episode"]
    return News(pd.DataFrame(rows, new.panel.times[sequence.in_table[steps]], columns), sentences)


def _move(
    result: Result, new: NewData, gamma: np.ndarray, sequence: _Sequence, step: int
) -> tuple[str | None, float, str | None, str]:
    if step == 0:
        return None, np.nan, None, ""
    before, now = sequence.in_table[[step - 1, step]]
    assert result.arrays.gamma is not None
    if before == ABSENT:  # the model has that time's weights, but not its values
        change = gamma[now] - result.arrays.gamma[:, sequence.in_model[step - 1]]
        drivers = ""
    else:
        change = gamma[now] - gamma[before]
        parts = first_few(dict(zip(result.named_parts, new.parts, strict=True)))
        texts = {name: _drivers(part, [before, now], change) for name, part in parts.items()}
        drivers = "; ".join(under_name(name, text) for name, text in texts.items() if text)
    moved = np.abs(change).sum() / 2  # what one archetype loses, another gains
    towards = result.time_archetypes[change.argmax()] if moved > 0 else None
    return str(sequence.texts[step - 1]), moved, towards, drivers


def _drivers(matched: Matched, columns: list[int], change: np.ndarray) -> str:
    """The mean, and the curves that moved most, but for any that went against the weights."""
    part = matched.part
    values = fetch(matched.by_time.values, ALL, np.array(columns))
    moves = values[:, 1] - values[:, 0]
    compared = ~np.isnan(moves) & (part.arrays.sample_weights > 0)
    if not compared.any():
        return ""
    is_against = moves * (change @ part.time_profiles) < 0
    sizes = np.where(compared & ~is_against, np.abs(moves), 0)
    rows = np.argsort(-sizes, kind="stable")[:MOST_DRIVERS]
    rows = rows[sizes[rows] > 0]
    shown = part._first.steps.undo(values)
    subjects = ["mean", *map(quoted, format_times(part.curves[rows]))]
    pairs = value_texts(part, [shown[compared].mean(axis=0), *shown[rows]])
    each = zip(subjects, pairs, strict=True)
    return ", ".join(f"{subject} {before} to {after}" for subject, (before, after) in each)


def _episodes(
    result: Result, new: NewData, sequence: _Sequence, too_gappy: np.ndarray
) -> tuple[list[str], list[str]]:
    """The state at each step of the sequence, and the sentences."""
    if Dates.of(result, validation=None).episodes is None:
        reason = "The model's times keep no usual level, so no low or high is judged against them."
        return [""] * len(sequence.texts), [reason]
    states: list[list[str]] = [[] for _ in sequence.texts]
    sentences = []
    for name, matched in zip(result.named_parts, new.parts, strict=True):
        found = sorted(_new_episodes(matched, sequence, too_gappy))
        for episode in found:
            for step in range(episode.first, episode.stop):
                state = f"{episode.kind} begins" if step == episode.first else episode.kind
                states[step].append(under_name(name, state))
        sentences += [episode.sentence(name, sequence) for episode in found[-MOST_EPISODES:]]
    if not sentences:
        sentences.append("Against the model's own history, no new time is in a low or a high.")
    return ["; ".join(state) for state in states], sentences


class _Episode(NamedTuple):
    first: int
    stop: int
    peak: int  # among its new times
    kind: str
    level: float  # at that peak
    median: float
    on_scale: str

    def sentence(self, indicator: str, sequence: _Sequence) -> str:
        texts = sequence.texts
        whose = f" of {quoted(indicator)}" if indicator else ""
        ending = "goes on" if self.stop == len(texts) else f"ended in {texts[self.stop - 1]}"
        averaging = f", averaged{self.on_scale.removeprefix(',')}" if self.on_scale else ""
        decimals = decimals_for([self.level, self.median])
        return (
            f"A {self.kind}{whose} began in {texts[self.first]}, and {ending}: the average curve "
            f"stood at {number(self.level, decimals)} in {texts[self.peak]}, against a median of "
            f"{number(self.median, decimals)} in the model's history{averaging}."
        )


def _new_episodes(
    matched: Matched, sequence: _Sequence, too_gappy: np.ndarray
) -> Iterator[_Episode]:
    """Those that reach a new time. Its level is its own, since a fitted one cannot set a record."""
    part = matched.part
    weights = part.arrays.sample_weights
    [levels] = Rows(matched.whole_times()).reduce(partial(_level_chunk, weights)).per_row
    levels[too_gappy | (matched.time_gaps.in_columns == len(weights))] = np.nan
    usual = usual_level(part)
    scores = sequence.joined(level_scores(part), usual.scores(levels))
    of_new_times = np.where(sequence.in_model == ABSENT, scores, np.nan)
    undo = part._first.steps.undo
    for kind, sign in (("low", -1), ("high", 1)):
        for first, stop in unusual_stretches(sign * scores):
            if np.isnan(of_new_times[first:stop]).all():
                continue
            peak = first + int(np.nanargmax(sign * of_new_times[first:stop]))
            level = levels[sequence.in_table[peak]]
            yield _Episode(first, stop, peak, kind, undo(level), undo(usual.median), part._on_scale)


def _level_chunk(weights: np.ndarray, times: np.ndarray, *_: Any) -> Tally:
    return Tally(per_row=(times @ weights / weights.sum(),))
