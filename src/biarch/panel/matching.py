"""The one rule by which labels of new data match a model's: times as instants or periods, all else as text."""

from typing import Any

import numpy as np
import pandas as pd

from biarch.errors import InputError, unknown_name
from biarch.panel.time_parsing import parse_times, read_times, time_kind
from biarch.panel.times import describe_frequency, elapsed, format_times, is_cycle, time_positions

SLACK = pd.Timedelta(days=4)  # a period can be stamped with its first or last working day


def is_numbering(labels: pd.Index) -> bool:
    """Whether the labels only count, as an array's do, and so identify nothing."""
    return isinstance(labels, pd.RangeIndex) and labels.step == 1 and labels.start == 0


def times_like(labels: pd.Index, model: pd.Index) -> pd.Index | None:
    """The labels as times of the model's kind; None if they are not times."""
    times = read_times(labels)
    if times is None or is_numbering(labels) or time_positions(model) is None:
        return times
    if isinstance(times, pd.PeriodIndex):
        times = _as_dates(labels, times)
    if isinstance(times, pd.DatetimeIndex) and isinstance(model, pd.DatetimeIndex):
        return _in_zone(times, model)
    if isinstance(times, pd.DatetimeIndex) and isinstance(model, pd.PeriodIndex):
        local = times.tz_localize(None)
        periods = parse_times(pd.Index(local)) if model.freq.n > 1 else local.to_period(model.freq)
        if _are_like(periods, model) and _stand_for(local, periods):
            return periods
    if (
        isinstance(times, pd.PeriodIndex)
        and times.freqstr.startswith("Y")
        and model.dtype.kind in "iuf"
    ):
        return pd.Index(times.year.to_numpy(np.int64))
    if times.dtype.kind in "iuf" and isinstance(model, pd.PeriodIndex):
        times = parse_times(pd.Index(format_times(times)))
    if not _are_like(times, model):
        ours, theirs = (
            f"{describe_frequency(each)}, such as {format_times(each)[0]}"
            for each in (model, times)
        )
        raise InputError(f"The model's times are {ours}, but those of the new data are {theirs}.")
    return times


def places_in(given: pd.Index, model: pd.Index, kind: str) -> np.ndarray:
    """Where each given label is among the model's, or -1. Times must have been through `times_like`."""
    if given.equals(model):
        return np.arange(len(model))
    if (
        kind == "time"
        and _are_like(given, model)
        and time_positions(model) is not None
        and not is_cycle(model)
    ):
        at, known = elapsed(given), elapsed(model)
        places = np.searchsorted((known[1:] + known[:-1]) / 2, at)
        rounding = 1e-9 * np.abs(known).max() if "f" in (given.dtype.kind, model.dtype.kind) else 0
        return np.where(np.abs(known[places] - at) <= rounding, places, -1)
    texts, known = pd.Index(format_times(given)), pd.Index(format_times(model))
    for labels, owner in ((texts, "The new data have"), (known, "The model has")):
        if len(twice := labels[labels.duplicated() & labels.isin(texts) & labels.isin(known)]):
            raise InputError(f"{owner} the {kind} {twice[0]!r} twice.")
    single = np.flatnonzero(~known.duplicated())
    places = known[single].get_indexer(texts)
    return np.where(places < 0, -1, single[places])


def within(times: pd.Index, span: object) -> np.ndarray:
    """Which times lie in a span: one time or period, a pair of them, or "FIRST..LAST"."""
    ends = span if isinstance(span, tuple) else tuple(str(span).split(".."))
    if time_positions(times) is None or len(ends) > 2:
        raise InputError(f"{span!r} is not a span of this panel's times.")
    first, last = (_extent(times, str(end).strip()) for end in (ends[0], ends[-1]))
    at = elapsed(times.tz_localize(None) if isinstance(times, pd.DatetimeIndex) else times)
    return (at >= first[0]) & (at <= last[1])


def _extent(times: pd.Index, text: str) -> np.ndarray:
    """The first and the last moment that a text stands for."""
    if is_cycle(times) and text in times.categories:
        return np.full(2, times.categories.get_loc(text))
    parsed = read_times(pd.Index([text]))
    if parsed is not None and isinstance(times, pd.PeriodIndex | pd.DatetimeIndex):
        if isinstance(parsed, pd.DatetimeIndex):
            parsed = parsed.tz_localize(None).to_period("D" if parsed.is_normalized else "s")
        if isinstance(parsed, pd.PeriodIndex):
            return elapsed(parsed.to_timestamp().append((parsed + 1).to_timestamp())) - [0, 1]
    elif parsed is not None and not is_cycle(times):
        return elapsed(times_like(pd.Index([text]), times)).repeat(2)
    raise InputError(
        f"{text!r} is not a time like this panel's, which begin at {format_times(times)[0]}."
    )


def _as_dates(labels: pd.Index, periods: pd.PeriodIndex) -> pd.Index:
    """Dates that were taken for periods, as dates again: every third month of a model's is not a quarter."""
    if isinstance(labels, pd.DatetimeIndex):
        return labels
    if periods.freqstr == "D":
        return periods.to_timestamp()
    if not isinstance(labels, pd.PeriodIndex) and time_kind(str(labels[0])) == "D":
        stamps = pd.to_datetime(labels.astype(str), format="ISO8601", errors="coerce")
        return periods if stamps.hasnans else stamps
    return periods


def _in_zone(times: pd.DatetimeIndex, model: pd.DatetimeIndex) -> pd.DatetimeIndex:
    """A time without a zone is a clock time in the other's."""
    if model.tz is None or times.tz is not None:
        return times.tz_localize(None) if model.tz is None else times.tz_convert(model.tz)
    try:
        return times.tz_localize(model.tz, ambiguous="infer")
    except Exception as error:  # pandas 2 raises pytz's own classes
        raise InputError(
            f"The new times need a time zone, like the model's ({model.tz}): {error}"
        ) from None


def _stand_for(dates: pd.DatetimeIndex, periods: pd.PeriodIndex) -> bool:
    edges = (dates - periods.start_time < SLACK) | (periods.end_time - dates < SLACK)
    return bool(edges.all()) and periods.nunique() == dates.nunique()


def _are_like(times: pd.Index, model: pd.Index) -> bool:
    if isinstance(times, pd.PeriodIndex) or isinstance(model, pd.PeriodIndex):
        return times.dtype == model.dtype
    kinds = {times.dtype.kind, model.dtype.kind}
    return len(kinds) == 1 or kinds <= set("iuf")


def rows_named(curves: pd.Index, labels: Any) -> np.ndarray:
    """The row of each of these curves."""
    for label in labels:
        if label not in curves:
            raise unknown_name("curve", str(label), curves)
    return curves.get_indexer_for(list(labels))
