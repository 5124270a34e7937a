"""The lows and highs of a panel, and the stretches in which a time archetype is unusually strong for itself."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from biarch.analysis.viterbi import best_labels
from biarch.errors import InputError
from biarch.model.result import Result, as_result

UNUSUAL = 1.645  # robust standard deviations from the median: one normal time in twenty
CHARGE = 1 / 6  # times ln(m), for each start and each end
LEAST_WEIGHT_SPREAD = 0.1  # a weight that is nearly always 0 is not unusual at 0.02


def episodes(result: Any) -> pd.DataFrame:
    """Date the episodes: `start`, `end` (inclusive), `peak`, `kind` and `strength`.

    `kind` is "low" or "high", for the mean of the fitted curves, or the name of a time archetype, for its weight.
    `strength` is how many robust standard deviations that lies from its median at the peak. The scale comes from
    ordinary times, so one enormous shock hides no earlier episode. With several indicators, each has its own lows
    and highs, and a column `indicator` says whose they are.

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
    tables = [
        _table(part, _level_scores(part)).assign(indicator=name)
        for name, part in result.named_parts.items()
    ]
    tables.append(_table(result, _weight_scores(result)).assign(indicator=""))
    table = pd.concat([table for table in tables if len(table)] or tables[:1]).sort_values(
        "start", kind="stable", ignore_index=True
    )
    return table if result.indicators else table.drop(columns="indicator")


def has_one_timeline(result: Result) -> bool:
    return all(
        part.arrays.positions is not None and part.times.equals(result.times)
        for part in result.parts
    )


def _table(result: Result, lines: Iterable[tuple[str, np.ndarray]]) -> pd.DataFrame:
    # A time without values, or whose weights the gaps leave open, neither makes an episode nor breaks one.
    unknown = result.open_times | np.isnan(result.arrays.time_rmse[: len(result.times)])
    found = [
        (*stretch, kind)
        for kind, scores in lines
        for stretch in _stretches(np.where(unknown, np.minimum(scores, UNUSUAL), scores))
    ]
    table = pd.DataFrame(found, columns=["start", "end", "peak", "strength", "kind"])
    dates = {name: result.times[table[name].to_numpy(int)] for name in ("start", "end", "peak")}
    return pd.DataFrame(
        dates | {"kind": table["kind"].to_numpy(), "strength": table["strength"].to_numpy(float)}
    )


def main_episodes(result: Result, table: pd.DataFrame) -> pd.DataFrame:
    """For a summary: without an archetype's episode if its peak lies in a low or a high, which tells the same story."""
    is_level = table["kind"].isin(["low", "high"]).to_numpy()
    if not result.c:
        return table
    covered = np.zeros(len(result.times), bool)
    start, end, peak = (result.times.get_indexer(table[name]) for name in ("start", "end", "peak"))
    for first, last in zip(start[is_level], end[is_level], strict=True):
        covered[first : last + 1] = True
    return table[is_level | ~covered[peak]].reset_index(drop=True)


def mean_level(result: Result) -> np.ndarray:
    """The mean of the fitted curves, on the scale that was fitted."""
    return (
        np.average(result.arrays.alpha, axis=0, weights=result.arrays.sample_weights)
        @ result.profiles
    )


def _level_scores(result: Result) -> Iterator[tuple[str, np.ndarray]]:
    arrays, counted = result.arrays, result.arrays.time_weights > 0
    level = mean_level(result)
    # Where the curves only trade places, the level is flat but for their errors, and has no lows or highs.
    noise = np.nanmedian(arrays.time_rmse[counted]) / np.sqrt(
        np.count_nonzero(arrays.sample_weights)
    )
    level = _standardised(level, counted, max(noise, 1e-9 * np.abs(result.profiles).max(), 1e-300))
    yield from (("low", -level), ("high", level))


def _weight_scores(result: Result) -> Iterator[tuple[str, np.ndarray]]:
    arrays = result.arrays
    for name, weights in zip(
        result.time_archetypes, () if arrays.gamma is None else arrays.gamma, strict=True
    ):
        yield name, _standardised(weights, arrays.time_weights > 0, LEAST_WEIGHT_SPREAD)


def _standardised(values: np.ndarray, counted: np.ndarray, least_spread: float) -> np.ndarray:
    centred = values - np.median(values[counted])
    return centred / max(1.4826 * np.median(np.abs(centred[counted])), least_spread)


def _stretches(scores: np.ndarray) -> Iterator[tuple[int, int, int, float]]:
    """The runs that together hold the most score beyond UNUSUAL, less a charge for each start and end."""
    if not (scores > UNUSUAL).any():
        return
    inside = best_labels(
        np.array([np.zeros(len(scores)), scores - UNUSUAL]), CHARGE * np.log(len(scores))
    )
    for first, stop in np.flatnonzero(np.diff(inside, prepend=0, append=0)).reshape(-1, 2):
        peak = first + scores[first:stop].argmax()
        if scores[peak] > UNUSUAL:
            yield first, stop - 1, peak, float(scores[peak])
