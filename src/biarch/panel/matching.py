"""The one rule by which labels of new data match a model's.

Times match as instants or as periods, and all else as text.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from biarch.errors import InputError, unknown_name
from biarch.panel.time_parsing import parse_times, read_times, time_kind
from biarch.panel.times import (
    describe_frequency,
    elapsed,
    format_times,
    is_cycle,
    nearest_points,
    time_positions,
)

SLACK = pd.Timedelta(days=4)  # a period can be stamped with its first or last working day
FLOAT_ROUNDING = 1e-9  # of the largest time: floats that are this close are the same time
NOT_FOUND = -1  # as in pandas's indexers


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
        periods = _as_periods(times, model)
        if periods is not None:
            return periods
    # Years are periods if they came as text, and numbers if they came as numbers.
    are_years = isinstance(times, pd.PeriodIndex) and times.freqstr.startswith("Y")
    if are_years and _are_numbers(model):
        return pd.Index(times.year.to_numpy(np.int64))
    if _are_numbers(times) and isinstance(model, pd.PeriodIndex):
        times = parse_times(pd.Index(format_times(times)))

    if not _are_alike(times, model):
        raise InputError(
            f"The model's times are {_described(model)}, "
            f"but those of the new data are {_described(times)}."
        )
    return times


def _as_dates(labels: pd.Index, periods: pd.PeriodIndex) -> pd.Index:
    """Dates that were taken for periods, as dates again.

    For a monthly model, dates that are three months apart are months and not quarters.
    """
    if isinstance(labels, pd.DatetimeIndex):
        return labels
    if periods.freqstr == "D":
        return periods.to_timestamp()
    if isinstance(labels, pd.PeriodIndex) or time_kind(str(labels[0])) != "D":
        return periods
    stamps = pd.to_datetime(labels.astype(str), format="ISO8601", errors="coerce")
    if stamps.hasnans:
        return periods
    return stamps


def _as_periods(dates: pd.DatetimeIndex, model: pd.PeriodIndex) -> pd.PeriodIndex | None:
    """The model's periods that the dates stand for, one each; None if they do not."""
    local = dates.tz_localize(None)
    if model.freq.n > 1:
        # pandas would start a half-year at any quarter, and a third of a year at any month.
        periods = parse_times(pd.Index(local))
    else:
        periods = local.to_period(model.freq)
    if _are_alike(periods, model) and _stand_for(local, periods):
        return periods
    return None


def _stand_for(dates: pd.DatetimeIndex, periods: pd.PeriodIndex) -> bool:
    """Whether each date is at an edge of its period, and has that period to itself."""
    at_start = dates - periods.start_time < SLACK
    at_end = periods.end_time - dates < SLACK
    return bool((at_start | at_end).all()) and periods.nunique() == dates.nunique()


def _in_zone(times: pd.DatetimeIndex, model: pd.DatetimeIndex) -> pd.DatetimeIndex:
    """A time without a zone is a clock time in the other's."""
    if model.tz is None:
        return times.tz_localize(None)
    if times.tz is not None:
        return times.tz_convert(model.tz)
    try:
        return times.tz_localize(model.tz, ambiguous="infer")
    except Exception as error:  # pandas 2 raises pytz's own classes
        raise InputError(
            f"The new times need a time zone, like the model's ({model.tz}): {error}"
        ) from None


def _are_numbers(times: pd.Index) -> bool:
    return times.dtype.kind in "iuf"


def _are_alike(times: pd.Index, model: pd.Index) -> bool:
    """Whether the two are of one kind, so that they can be compared."""
    if isinstance(times, pd.PeriodIndex) or isinstance(model, pd.PeriodIndex):
        return times.dtype == model.dtype
    if _are_numbers(times) and _are_numbers(model):
        return True
    return times.dtype.kind == model.dtype.kind


def _described(times: pd.Index) -> str:
    return f"{describe_frequency(times)}, such as {format_times(times)[0]}"


def places_in(given: pd.Index, model: pd.Index, kind: str) -> np.ndarray:
    """Where each given label is among the model's, or -1.

    Times must have been through `times_like`.
    """
    if given.equals(model):
        return np.arange(len(model))
    are_times = kind == "time" and _are_alike(given, model) and time_positions(model) is not None
    # Two cycles can start at different places, so only their names can be compared.
    if are_times and not is_cycle(model):
        return _places_by_time(given, model)
    return _places_by_text(given, model, kind)


def _places_by_time(given: pd.Index, model: pd.Index) -> np.ndarray:
    at = elapsed(given)
    known = elapsed(model)
    places = nearest_points(known, at)
    tolerance = 0.0
    if "f" in (given.dtype.kind, model.dtype.kind):
        tolerance = FLOAT_ROUNDING * np.abs(known).max()
    return np.where(np.abs(known[places] - at) <= tolerance, places, NOT_FOUND)


def _places_by_text(given: pd.Index, model: pd.Index, kind: str) -> np.ndarray:
    texts = pd.Index(format_times(given))
    known = pd.Index(format_times(model))
    # A repeated label does no harm unless it has to be matched.
    for labels, owner in ((texts, "The new data have"), (known, "The model has")):
        ambiguous = labels[labels.duplicated() & labels.isin(texts) & labels.isin(known)]
        if len(ambiguous):
            raise InputError(f"{owner} the {kind} {ambiguous[0]!r} twice.")
    distinct = np.flatnonzero(~known.duplicated())
    places = known[distinct].get_indexer(texts)
    return np.where(places == NOT_FOUND, NOT_FOUND, distinct[places])


def places_among_texts(texts: Sequence[str], known: Sequence[str]) -> np.ndarray:
    """Where each text is among the known ones, or -1. Lists that are equal may repeat a text."""
    if tuple(texts) == tuple(known):
        return np.arange(len(texts))
    place_of = {text: place for place, text in enumerate(known)}
    return np.array([place_of.get(text, NOT_FOUND) for text in texts], int)


def within(times: pd.Index, span: object) -> np.ndarray:
    """Which times lie in a span: one time or period, a pair of them, or "FIRST..LAST"."""
    ends = span if isinstance(span, tuple) else tuple(str(span).split(".."))
    if time_positions(times) is None or len(ends) > 2:
        raise InputError(f"{span!r} is not a span of this panel's times.")
    start, _ = _extent(times, str(ends[0]).strip())
    _, end = _extent(times, str(ends[-1]).strip())
    if isinstance(times, pd.DatetimeIndex):  # a span is given in local clock time
        times = times.tz_localize(None)
    at = elapsed(times)
    return (at >= start) & (at <= end)


def _extent(times: pd.Index, text: str) -> tuple[float, float]:
    """The first and the last moment that a text stands for, on the scale of `elapsed`."""
    if is_cycle(times) and text in times.categories:
        place = times.categories.get_loc(text)
        return place, place

    parsed = read_times(pd.Index([text]))
    if isinstance(times, pd.PeriodIndex | pd.DatetimeIndex):
        if isinstance(parsed, pd.DatetimeIndex):
            # A date without a clock time stands for its whole day.
            unit = "D" if parsed.is_normalized else "s"
            parsed = parsed.tz_localize(None).to_period(unit)
        if isinstance(parsed, pd.PeriodIndex):
            [start] = elapsed(parsed)
            [next_start] = elapsed(parsed + 1)
            return start, next_start - 1
    elif parsed is not None and not is_cycle(times):
        [moment] = elapsed(times_like(pd.Index([text]), times))
        return moment, moment
    raise InputError(
        f"{text!r} is not a time like this panel's, which begin at {format_times(times)[0]}."
    )


def rows_named(curves: pd.Index, labels: Any) -> np.ndarray:
    """The row of each of these curves."""
    for label in labels:
        if label not in curves:
            raise unknown_name("curve", str(label), curves)
    return curves.get_indexer_for(list(labels))
