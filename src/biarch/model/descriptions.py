"""What was observed in a stretch of time, against the whole period. No number is the model's."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from biarch.findings.wording import decimals_for, number, quoted
from biarch.model.estimates import Estimates, first_few
from biarch.model.moments import Moments
from biarch.model.names import TIE_DECIMALS, time_texts
from biarch.panel.indicators import under_name
from biarch.panel.times import format_times

CANDIDATES = 20  # the curves whose means depart most, of which the medians are worked out too
SPREADS_SHOWN = 3  # on each side of the mean: the range of values that sets the decimals
DESCRIPTION_KEY = (
    "The spread is the standard deviation among the curves at one time. "
    "The curve that is named stands out most from its own usual level."
)


def described(result: Estimates, start: int, stop: int) -> str:
    """Of these columns. It is empty for a result that has no data, and for a table."""
    return _by_indicator(result, partial(_against_the_whole, columns=slice(start, stop)))


def described_drift(result: Estimates, start: int, stop: int) -> str:
    """Of the first and the last of these columns that have values."""
    return _by_indicator(result, partial(_from_end_to_end, columns=np.arange(start, stop)))


def described_archetypes(result: Estimates) -> list[tuple[str, str]]:
    """For each time archetype, the time that counts most in it, and what was observed then."""
    assert result.arrays.theta is not None
    columns = result.arrays.theta.round(TIE_DECIMALS).argmax(axis=0)
    times = time_texts(result.times, columns)
    each = zip(times, columns, strict=True)
    return [(time, described(result, column, column + 1)) for time, column in each]


def _by_indicator(result: Estimates, phrases_of: Callable[[Estimates], Iterator[str]]) -> str:
    if not result._has_data or result._is_table:
        return ""
    texts = {
        name: ", ".join(phrases_of(part)) for name, part in first_few(result.named_parts).items()
    }
    return "; ".join(under_name(name, text) for name, text in texts.items() if text)


def _against_the_whole(part: Estimates, columns: slice) -> Iterator[str]:
    whole = part._moments
    own = part._moments_of(columns)
    if np.isnan(own.curve_means).all():
        return
    is_whole = len(own.time_means) == len(whole.time_means)
    name, level = _level(part, own)
    pairs = {name: (level, _level(part, whole)[1]), "spread": (own.spread, whole.spread)}
    for name, pair in pairs.items():
        if not np.isnan(pair).any():
            here, overall = _texts(part, *pair)
            yield f"{name} {here}" if is_whole else f"{name} {here} against {overall} overall"
    if not is_whole and len(part.curves) > 1:
        yield _standing_out(part, np.abs(own.scaled_means - whole.scaled_means), columns)


def _standing_out(part: Estimates, departures: np.ndarray, columns: slice) -> str:
    """Judged on the scale that was fitted, or the largest curve would always be the one."""
    known = np.flatnonzero(~np.isnan(departures))
    rows = known[np.argsort(-departures[known], kind="stable")[:CANDIDATES]]
    values = np.where(part.arrays.time_weights > 0, part.observed(rows), np.nan)
    scale = part._first.steps.scale
    name, average = ("median", np.nanmedian) if scale else ("mean", np.nanmean)
    pairs = np.column_stack([average(values[:, columns], axis=1), average(values, axis=1)])
    furthest = np.ptp(scale.scaled(pairs) if scale else pairs, axis=1).argmax()
    here, usual = _texts(part, *pairs[furthest])
    [label] = format_times(part.curves[rows[[furthest]]])
    return f"{quoted(label)} {here} against its {name} of {usual}"


def _from_end_to_end(part: Estimates, columns: np.ndarray) -> Iterator[str]:
    columns = columns[~np.isnan(part._moments.time_means[columns])]
    if not len(columns):
        return
    ends = columns[[0, -1]]
    first, last = (part._moments_of(slice(column, column + 1)) for column in ends)
    times = format_times(part.times)
    name, level = _level(part, first)
    before, after = _texts(part, level, _level(part, last)[1])
    yield f"{name} from {before} in {times[ends[0]]} to {after} in {times[ends[1]]}"
    if not np.isnan(first.spread + last.spread):
        before, after = _texts(part, first.spread, last.spread)
        yield f"spread from {before} to {after}"


def _level(part: Estimates, moments: Moments) -> tuple[str, float]:
    """Values that need a logarithmic scale have a mean that tells only of the largest."""
    if part._first.steps.scale:
        return "median curve", float(np.nanmedian(moments.curve_means))
    return "mean", moments.mean


def _texts(part: Estimates, first: float, second: float) -> tuple[str, str]:
    """With the decimals that the curves' differences call for, even where both are about 0."""
    whole = part._moments
    reach = SPREADS_SHOWN * whole.spread
    decimals = None
    if reach > 0 and not part._first.steps.scale:
        decimals = decimals_for([whole.mean - reach, whole.mean + reach])
    return number(first, decimals), number(second, decimals)
