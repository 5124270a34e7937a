"""The time axis: one frequency, parsed, ascending, and cut to a window."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd

from biarch.errors import InputError, listing, option
from biarch.io.assembly.where import mixture_error
from biarch.io.layout.headings import find_name, names_frequency
from biarch.io.layout.records import Records
from biarch.io.options import Options
from biarch.io.text import shown
from biarch.panel.time_parsing import read_times, time_kind
from biarch.panel.times import format_times

_FREQUENCIES = {
    "A": "annual",
    "S": "half-yearly",
    "Q": "quarterly",
    "M": "monthly",
    "W": "weekly",
    "D": "daily",
}


def with_time_axis(records: Records, frequency: str | None, options: Options) -> tuple[Records, pd.Index]:
    """The records with their columns, or time codes, in the order of the distinct times returned."""
    labels = np.array(records.time_labels, dtype=object)
    if not records.has_times:
        return records, _variables(records.time_labels)
    used = np.ones(len(labels), dtype=bool)
    if records.time_codes is not None:
        used = ~used
        used[records.time_codes] = True
    times = None if frequency else read_times(pd.Index(labels[used]), options.day_is_first)
    if times is None:
        used &= _one_frequency(records, used, frequency, options)
        times = read_times(pd.Index(labels[used]), options.day_is_first)
    if times is None:
        raise InputError(f"The times are not all written in one way: {listing(labels[used], 5)}.")
    ranks, axis = times.factorize(sort=True)
    if records.time_codes is not None:
        records = records if used.all() else records.where(used[records.time_codes])
        position = np.zeros(len(labels), dtype=np.int32)
        position[used] = ranks
        return replace(records, time_codes=position[records.time_codes]), axis
    columns = np.flatnonzero(used)
    if len(axis) < len(times):
        first, second = columns[ranks == np.bincount(ranks).argmax()][:2]
        raise InputError(
            f"The time {labels[first]} appears twice, in {_place(records, first)} and in "
            f"{_place(records, second)}. Values are never averaged: remove one of the duplicates."
        )
    columns = columns[ranks.argsort()]
    in_order = np.array_equal(columns, np.arange(len(labels)))
    return records if in_order else replace(records, values=records.values[:, columns]), axis


def _variables(labels: list[str]) -> pd.Index:
    if twice := [label for label, count in Counter(labels).items() if count > 1]:
        raise InputError(f"More than one column is named {listing(twice)}. Give each its own name.")
    return pd.Index(labels)


def _place(records: Records, label: int) -> str:
    if records.time_place is not None:
        return records.time_place(label)
    return records.place(int(((records.time_codes == label) & records.valued()).argmax()))


def _one_frequency(records: Records, used: np.ndarray, frequency: str | None, options: Options) -> np.ndarray:
    """Which labels to keep, when they are not all times of one kind."""
    kinds = np.array([time_kind(label) for label in records.time_labels])
    if records.time_codes is None:
        valued = ~np.isnan(records.values).all(axis=0)
    else:
        valued = np.bincount(records.time_codes[records.valued()], minlength=len(kinds)) > 0
    counts = Counter(kinds[used & valued].tolist())
    present = [kind for kind in _FREQUENCIES if kind in counts]
    usual = present or [kind for kind, _ in counts.most_common() if kind][:1]
    if counts["number"] > sum(counts[kind] for kind in present):
        usual = ["number", "A"]
    if (wrong := np.flatnonzero(used & valued & ~np.isin(kinds, usual))).size:
        label, place = records.time_labels[wrong[0]], _place(records, wrong[0])
        if not label:
            raise InputError(f"The time is missing in {place}.")
        raise InputError(f"{shown(label)!r} in {place} is not a time" + (" like the others." if usual else "."))
    if frequency is not None:
        spellings = [*present, *(_FREQUENCIES[kind] for kind in present)]
        return kinds == present[find_name("frequency", frequency, spellings) % len(present)]
    if len(present) > 1 and "number" not in usual:
        for key in records.keys:
            if names_frequency(key.name) and len(key.present()) > 1:
                raise mixture_error(key, options)
        examples = [np.flatnonzero(valued & (kinds == kind))[0] for kind in present]
        found = ", ".join(
            f"{kind} ({_FREQUENCIES[kind]}, as {records.time_labels[label]} in {_place(records, label)})"
            for kind, label in zip(present, examples, strict=True)
        )
        commonest = max(present, key=counts.__getitem__)
        choice = options.where_also("freq", commonest)
        raise InputError(f"The file mixes frequencies: {found}. Choose one, for example with {choice}.")
    return np.isin(kinds, usual)


def window(times: pd.Index, start: str | None, end: str | None, options: Options) -> slice:
    """The times from the start to the end, both included. Either may be coarser than the times."""
    first = 0 if start is None else _bounds(times, str(start).strip(), "start", options)[0]
    stop = len(times) if end is None else _bounds(times, str(end).strip(), "end", options)[1]
    if first >= stop:
        texts = format_times(times)
        asked = " and ".join(
            option(keyword, text) for keyword, text in [("start", start), ("end", end)] if text is not None
        )
        raise InputError(f"No time lies within {asked}. The file runs from {texts[0]} to {texts[-1]}.")
    return slice(first, stop)


def _bounds(times: pd.Index, text: str, keyword: str, options: Options) -> tuple[int, int]:
    """How many times lie before the one written, and how many do not lie after it."""
    if not isinstance(times, pd.PeriodIndex | pd.DatetimeIndex | pd.TimedeltaIndex):
        return _number_bounds(times, text, keyword) if times.dtype.kind in "if" else _name_bounds(times, text)
    bound = read_times(pd.Index([text]), options.day_is_first)
    if isinstance(times, pd.TimedeltaIndex):
        if isinstance(bound, pd.TimedeltaIndex):
            return int((times < bound[0]).sum()), int((times <= bound[0]).sum())
    elif isinstance(bound, pd.DatetimeIndex) and isinstance(times, pd.DatetimeIndex) and ":" in text:
        stamps, moment = times.tz_localize(None), bound.tz_localize(None)[0]
        return int((stamps < moment).sum()), int((stamps <= moment).sum())
    elif isinstance(bound, pd.PeriodIndex | pd.DatetimeIndex):
        (starts, ends), (low, high) = _days(times), _days(bound)
        return int((ends < low).sum()), int((starts <= high).sum())
    raise _not_a_time(times, text, keyword)


def _days(times: pd.PeriodIndex | pd.DatetimeIndex) -> tuple[np.ndarray, np.ndarray]:
    """The first and the last day of each time."""
    periods = times if isinstance(times, pd.PeriodIndex) else times.tz_localize(None).to_period("D")
    return periods.asfreq("D", "start").asi8, periods.asfreq("D", "end").asi8


def _number_bounds(times: pd.Index, text: str, keyword: str) -> tuple[int, int]:
    try:
        number = float(text.replace(",", "."))
    except ValueError:
        raise _not_a_time(times, text, keyword) from None
    return int((times < number).sum()), int((times <= number).sum())


def _name_bounds(times: pd.Index, text: str) -> tuple[int, int]:
    labels = format_times(times)
    if isinstance(times, pd.CategoricalIndex):  # March, mar05 or Mar 5
        wanted = text[:3].title() + "".join(f" {int(day):02}" for day in re.findall(r"\d\d?", text))
        if found := [index for index, label in enumerate(labels) if label.startswith(wanted)]:
            return found[0], found[-1] + 1
    index = find_name("column", text, labels)
    return index, index + 1


def _not_a_time(times: pd.Index, text: str, keyword: str) -> InputError:
    return InputError(
        f"{option(keyword, text)} is not a time like those in the file, such as {format_times(times)[0]}."
    )
