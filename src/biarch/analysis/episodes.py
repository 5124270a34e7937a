"""A panel's lows and highs, and the stretches in which a time archetype is unusually strong."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from biarch.analysis.breaks import DEVIATION_IN_MADS
from biarch.analysis.regimes import dated_in_words
from biarch.analysis.viterbi import best_labels
from biarch.errors import InputError
from biarch.findings.section import Section, Table, with_texts
from biarch.findings.wording import MOST_NAMED, quoted, series
from biarch.model.result import Fit, Result, as_result
from biarch.panel.indicators import UNNAMED

UNUSUAL = 1.645  # robust standard deviations from the median: one normal time in twenty
CHARGE = 1 / 6  # times ln(m), for each start and each end
MOST_STRENGTH = 100  # more says only that ordinary times hardly vary
LEAST_WEIGHT_SPREAD = 0.1  # a weight that is nearly always 0 is not unusual at 0.02
ROUNDING = 1e-9  # of the values: the level of an exact fit is flat but for this
TINY = 1e-150  # the spread of a panel of zeros, by which new values can still be divided
LEVELS = ("low", "high")
DATES = ("start", "end", "peak")


def episodes(result: Fit) -> pd.DataFrame:
    """Date the episodes: `start`, `end` (inclusive), `peak`, `kind` and `strength`.

    `kind` is "low" or "high", for the mean of the fitted curves, or the name of a time archetype,
    for its weight. `strength` is how many robust standard deviations that lies from its median at
    the peak, up to 100. The scale comes from ordinary times, so one enormous shock hides no earlier
    episode. With several indicators, each has its own lows and highs, and a column `indicator` says
    whose they are.

    Parameters
    ----------
    result : Result, estimator, Choice or Analysis
        A fit.

    Returns
    -------
    DataFrame

    Examples
    --------
    >>> model = biarch.BiarchetypeAnalysis((3, 3)).fit(biarch.datasets.employment())
    >>> slumps = biarch.episodes(model).query("kind == 'low'")
    """
    result = as_result(result)
    _require_timeline(result)
    # A renamed archetype must not pass for a level.
    kinds = [f"archetype {name}" if name in LEVELS else name for name in result.time_archetypes]
    scores = dict(zip(kinds, _weight_scores(result), strict=True))
    return _table(result, [*_level_rows(result), *_rows(scores, UNNAMED)])


def lows_and_highs(result: Result) -> pd.DataFrame:
    """Those of `episodes` that a summary shows."""
    _require_timeline(result)
    return _table(result, list(_level_rows(result)))


def has_one_timeline(result: Result) -> bool:
    return result.arrays.positions is not None and result._has_one_grid


def _require_timeline(result: Result) -> None:
    if not has_one_timeline(result):
        raise InputError(
            "Episodes need columns that are dates or numbers, and the same for every indicator."
        )


def _table(result: Result, rows: list[tuple]) -> pd.DataFrame:
    table = pd.DataFrame(rows, columns=[*DATES, "kind", "strength", "indicator"])
    table = table.sort_values("start", kind="stable", ignore_index=True)
    table = table.assign(**{name: result.times[table[name].to_numpy(int)] for name in DATES})
    table = table.astype({"strength": float})
    return table if result.indicators else table.drop(columns="indicator")


def mean_level(result: Result) -> np.ndarray:
    """The mean of the fitted curves, on the scale that was fitted."""
    arrays = result.arrays
    return np.average(arrays.alpha, axis=0, weights=arrays.sample_weights) @ result.profiles


class Usual(NamedTuple):
    """The median of a series, and its robust standard deviation."""

    median: float
    spread: float

    @classmethod
    def of(cls, values: np.ndarray, least_spread: float) -> "Usual":
        median = float(np.median(values))
        spread = DEVIATION_IN_MADS * float(np.median(np.abs(values - median)))
        return cls(median, max(spread, least_spread))

    def scores(self, values: np.ndarray) -> np.ndarray:
        return (values - self.median) / self.spread


def usual_level(part: Result) -> Usual:
    arrays = part.arrays
    counted = arrays.time_weights > 0
    # Where the curves only trade places, the level is flat but for their errors.
    n_curves = np.count_nonzero(arrays.sample_weights)
    noise = np.nanmedian(arrays.time_rmse[counted]) / np.sqrt(n_curves)
    least_spread = max(noise, ROUNDING * np.abs(part.profiles).max(), TINY)
    return Usual.of(mean_level(part)[counted], least_spread)


def level_scores(part: Result) -> np.ndarray:
    """NaN at a time without values, or with undetermined weights."""
    return _where_known(part, usual_level(part).scores(mean_level(part)))


def _where_known(result: Result, scores: np.ndarray) -> np.ndarray:
    unknown = result.open_times | np.isnan(result.arrays.time_rmse[: len(result.times)])
    return np.where(unknown, np.nan, scores)


def _level_rows(result: Result) -> Iterator[tuple]:
    for name, part in result.named_parts.items():
        scores = level_scores(part)
        yield from _rows({"low": -scores, "high": scores}, name)


def _weight_scores(result: Result) -> Iterator[np.ndarray]:
    if result.arrays.gamma is None:
        return
    counted = result.arrays.time_weights > 0
    for weights in result.arrays.gamma:
        yield _where_known(result, Usual.of(weights[counted], LEAST_WEIGHT_SPREAD).scores(weights))


def _rows(lines: Mapping[str, np.ndarray], indicator: str) -> Iterator[tuple]:
    """An episode in each row, with its times by position."""
    for kind, scores in lines.items():
        for first, stop in unusual_stretches(scores):
            peak = first + np.nanargmax(scores[first:stop])
            yield first, stop - 1, peak, kind, min(scores[peak], MOST_STRENGTH), indicator


def unusual_stretches(scores: np.ndarray) -> np.ndarray:
    """The runs that hold the most score beyond UNUSUAL, less a charge for each start and end.

    A time whose score is NaN neither makes a run nor breaks one.
    """
    known = np.flatnonzero(~np.isnan(scores))
    if not (scores[known] > UNUSUAL).any():
        return np.zeros((0, 2), int)
    outside_and_inside = np.array([np.zeros(len(known)), scores[known] - UNUSUAL])
    inside = best_labels(outside_and_inside, CHARGE * np.log(len(scores)))
    firsts, stops = np.flatnonzero(np.diff(inside, prepend=0, append=0)).reshape(-1, 2).T
    return np.column_stack([known[firsts], known[stops - 1] + 1])


@dataclass
class EpisodesSection(Section):
    key = "episodes"
    result: Result
    found: pd.DataFrame | None  # the lows and the highs, or None if there are none to offer

    def prose(self) -> list[str]:
        if self.found is None:
            return []
        table = dated_in_words(self.result, self.found, *DATES)
        whose = table.get("indicator", np.full(len(table), UNNAMED))
        of_one_kind = table.groupby(["kind", whose], sort=False)
        return [_sentence(kind, name, some) for (kind, name), some in of_one_kind][:MOST_NAMED]

    def tables(self) -> list[Table]:
        if self.found is None or self.found.empty:
            return []
        shown = dated_in_words(self.result, self.found, *DATES)
        shown = shown.filter(["indicator", "kind", *DATES, "strength"])
        shown = shown.rename(columns={"start": "from", "end": "to"})
        caption = (
            "Strength is how far the mean of the fitted curves lay from its median at the peak, "
            f"in robust standard deviations, up to {MOST_STRENGTH}."
        )
        return [Table(self.key, "Lows and highs", shown, caption)]

    def files(self) -> dict[str, pd.DataFrame]:
        return {} if self.found is None else {self.key: self.found.set_index("start")}

    def values(self) -> dict[str, Any]:
        if self.found is not None:
            return {self.key: with_texts(self.found, *DATES)}
        return {self.key: [] if has_one_timeline(self.result) else None}


def _sentence(kind: str, indicator: str, table: pd.DataFrame) -> str:
    subject = quoted(indicator) if indicator else "curve"
    state = f"The average fitted {subject} is unusually {kind}"
    strongest = table.nlargest(MOST_NAMED, "strength").sort_index()
    spans = series(map(_span, strongest["start"], strongest["end"]))
    if len(strongest) < len(table):
        return f"{state} {len(table):,} times, most of all {spans}."
    return f"{state} {spans}."


def _span(start: str, end: str) -> str:
    return f"in {start}" if start == end else f"from {start} to {end}"
