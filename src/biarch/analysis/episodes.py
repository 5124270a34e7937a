"""A panel's lows and highs, and the stretches in which a time archetype is unusually strong."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from biarch.analysis.regimes import dated_in_words
from biarch.analysis.viterbi import best_labels
from biarch.errors import InputError
from biarch.findings.section import Section, Table, with_texts
from biarch.findings.wording import MOST_NAMED, quoted, series
from biarch.model.result import Fit, Result, as_result
from biarch.panel.indicators import UNNAMED

UNUSUAL = 1.645  # robust standard deviations from the median: one normal time in twenty
CHARGE = 1 / 6  # times ln(m), for each start and each end
DEVIATION_IN_MADS = 1.4826  # in normal data
LEAST_WEIGHT_SPREAD = 0.1  # a weight that is nearly always 0 is not unusual at 0.02
ROUNDING = 1e-9  # of the values: the level of an exact fit is flat but for this
TINY = 1e-300  # keeps a panel of zeros from being divided by 0
LEVELS = ("low", "high")
DATES = ("start", "end", "peak")


def episodes(result: Fit) -> pd.DataFrame:
    """Date the episodes: `start`, `end` (inclusive), `peak`, `kind` and `strength`.

    `kind` is "low" or "high", for the mean of the fitted curves, or the name of a time archetype,
    for its weight. `strength` is how many robust standard deviations that lies from its median at
    the peak. The scale comes from ordinary times, so one enormous shock hides no earlier episode.
    With several indicators, each has its own lows and highs, and a column `indicator` says whose
    they are.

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
    if not has_one_timeline(result):
        raise InputError(
            "Episodes need columns that are dates or numbers, and the same for every indicator."
        )
    rows: list[tuple] = []
    for name, part in result.named_parts.items():
        rows += _rows(part, _level_scores(part), name)
    rows += _rows(result, _weight_scores(result), UNNAMED)
    table = pd.DataFrame(rows, columns=[*DATES, "kind", "strength", "indicator"])
    table = table.sort_values("start", kind="stable", ignore_index=True)
    table = table.assign(**{name: result.times[table[name].to_numpy(int)] for name in DATES})
    table = table.astype({"strength": float})
    return table if result.indicators else table.drop(columns="indicator")


def has_one_timeline(result: Result) -> bool:
    return result.arrays.positions is not None and result._has_one_grid


def main_episodes(result: Result, table: pd.DataFrame) -> pd.DataFrame:
    """Without an archetype's episode if it peaks in a low or a high, which tells the same story."""
    is_level = table["kind"].isin(LEVELS).to_numpy()
    start, end, peak = (result.times.get_indexer(table[name]) for name in DATES)
    covered = np.zeros(len(result.times), bool)
    for first, last in zip(start[is_level], end[is_level], strict=True):
        covered[first : last + 1] = True
    return table[is_level | ~covered[peak]].reset_index(drop=True)


def mean_level(result: Result) -> np.ndarray:
    """The mean of the fitted curves, on the scale that was fitted."""
    arrays = result.arrays
    return np.average(arrays.alpha, axis=0, weights=arrays.sample_weights) @ result.profiles


def _level_scores(part: Result) -> dict[str, np.ndarray]:
    arrays = part.arrays
    counted = arrays.time_weights > 0
    # Where the curves only trade places, the level is flat but for their errors.
    n_curves = np.count_nonzero(arrays.sample_weights)
    noise = np.nanmedian(arrays.time_rmse[counted]) / np.sqrt(n_curves)
    least_spread = max(noise, ROUNDING * np.abs(part.profiles).max(), TINY)
    scores = _standardised(mean_level(part), counted, least_spread)
    return {"low": -scores, "high": scores}


def _weight_scores(result: Result) -> dict[str, np.ndarray]:
    if result.arrays.gamma is None:
        return {}
    counted = result.arrays.time_weights > 0
    return {
        name: _standardised(weights, counted, LEAST_WEIGHT_SPREAD)
        for name, weights in zip(result.time_archetypes, result.arrays.gamma, strict=True)
    }


def _standardised(values: np.ndarray, counted: np.ndarray, least_spread: float) -> np.ndarray:
    centred = values - np.median(values[counted])
    return centred / max(DEVIATION_IN_MADS * np.median(np.abs(centred[counted])), least_spread)


def _rows(result: Result, lines: Mapping[str, np.ndarray], indicator: str) -> Iterator[tuple]:
    """An episode in each row, with its times by position."""
    # A time without values, or with undetermined weights, neither makes an episode nor breaks one.
    unknown = result.open_times | np.isnan(result.arrays.time_rmse[: len(result.times)])
    for kind, line in lines.items():
        scores = np.where(unknown, np.minimum(line, UNUSUAL), line)
        for first, stop in _stretches(scores):
            peak = first + scores[first:stop].argmax()
            if scores[peak] > UNUSUAL:
                yield first, stop - 1, peak, kind, scores[peak], indicator


def _stretches(scores: np.ndarray) -> np.ndarray:
    """The runs that hold the most score beyond UNUSUAL, less a charge for each start and end."""
    if not (scores > UNUSUAL).any():
        return np.zeros((0, 2), int)
    outside_and_inside = np.array([np.zeros(len(scores)), scores - UNUSUAL])
    inside = best_labels(outside_and_inside, CHARGE * np.log(len(scores)))
    return np.flatnonzero(np.diff(inside, prepend=0, append=0)).reshape(-1, 2)


@dataclass
class EpisodesSection(Section):
    key = "episodes"
    result: Result
    main: pd.DataFrame | None  # None if there are none to offer
    every: pd.DataFrame | None

    def prose(self) -> list[str]:
        if self.main is None or self.main.empty:
            return []
        table = self._in_words(self.main)
        whose = table.get("indicator", np.full(len(table), UNNAMED))
        of_one_kind = table.groupby(["kind", whose], sort=False)
        return [_sentence(kind, name, some) for (kind, name), some in of_one_kind][:MOST_NAMED]

    def tables(self) -> list[Table]:
        if self.main is None or self.main.empty:
            return []
        shown = self._in_words(self.main)
        shown = shown.filter(["indicator", "kind", *DATES, "strength"])
        title = "Episodes: lows, highs, and time archetypes that are unusually strong"
        return [Table(self.key, title, shown.rename(columns={"start": "from", "end": "to"}))]

    def _in_words(self, table: pd.DataFrame) -> pd.DataFrame:
        titles = self.result._time_title_of
        kinds = [titles.get(kind, kind) for kind in table["kind"]]
        return dated_in_words(self.result, table, *DATES).assign(kind=kinds)

    def files(self) -> dict[str, pd.DataFrame]:
        return {} if self.every is None else {self.key: self.every.set_index("start")}

    def values(self) -> dict[str, Any]:
        if self.every is not None:
            return {self.key: with_texts(self.every, *DATES)}
        return {self.key: [] if has_one_timeline(self.result) else None}


def _sentence(kind: str, indicator: str, table: pd.DataFrame) -> str:
    state = f"{quoted(kind)} is unusually strong"
    if kind in LEVELS:
        subject = quoted(indicator) if indicator else "curve"
        state = f"The average fitted {subject} is unusually {kind}"
    strongest = table.nlargest(MOST_NAMED, "strength").sort_index()
    spans = series(map(_span, strongest["start"], strongest["end"]))
    if len(strongest) < len(table):
        return f"{state} {len(table):,} times, most of all {spans}."
    return f"{state} {spans}."


def _span(start: str, end: str) -> str:
    return f"in {start}" if start == end else f"from {start} to {end}"
