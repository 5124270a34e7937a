"""The time axis: one frequency, parsed and ascending."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd

from biarch.errors import InputError, listing, option
from biarch.io.assembly.numbered_times import implied_format
from biarch.io.assembly.where import mixture_error
from biarch.io.layout.codes import occurring
from biarch.io.layout.headings import find_name, names_frequency
from biarch.io.layout.records import Records
from biarch.io.layout.time_format import NUMBER, ask_for_format, respell, why_unread
from biarch.io.overrides import Options
from biarch.io.text import shown
from biarch.panel.time_parsing import read_times, time_kind

# Classes such as the ages 0, 1-4, 5-9 and 110+, each of which stands for its start.
_CLASS = re.compile(r"(0|[1-9]\d{0,2})(-[1-9]\d{0,2}|\+)?")
_FREQUENCIES = {
    "A": "annual",
    "S": "half-yearly",
    "Q": "quarterly",
    "M": "monthly",
    "W": "weekly",
    "D": "daily",
}


def with_time_axis(
    records: Records, frequency: str | None, options: Options, notes: list[str]
) -> tuple[Records, pd.Index]:
    """The records with their columns, or time codes, in the order of the distinct times returned."""
    if not records.has_times:
        if frequency is not None or options.time_format:
            asked = (
                option("where", {"freq": frequency})
                if frequency is not None
                else option("time_format", options.time_format)
            )
            raise InputError(
                f"{asked} matches nothing: no times were found. Name their column with {option('time')}."
            )
        return records, _variables(records.time_labels)
    labels = np.array(records.time_labels, dtype=object)
    used = _used_labels(records, notes)
    spelled = _usual_spellings(records, used, options, notes)
    times = None if frequency is not None else _parse(spelled[used], options)
    if times is None:
        used &= _one_frequency(records, spelled, used, frequency, options, notes)
        times = _parse(spelled[used], options)
    if times is None:
        raise InputError(f"The times are not all written in one way: {listing(labels[used], 5)}.")
    ranks, axis = times.factorize(sort=True)
    if records.time_codes is not None:
        records = records if used.all() else records.where(used[records.time_codes])
        position = np.zeros(len(labels), dtype=np.int32)
        position[used] = ranks
        in_order = np.array_equal(position[used], np.flatnonzero(used))
        return records if in_order else replace(
            records, time_codes=position[records.time_codes]
        ), axis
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


def _used_labels(records: Records, notes: list[str]) -> np.ndarray:
    count = len(records.time_labels)
    used = (
        np.ones(count, dtype=bool)
        if records.time_codes is None
        else occurring(records.time_codes, count)
    )
    # Statistical offices book under week 99 what they cannot assign to a week.
    unknown = [
        index
        for index, label in enumerate(records.time_labels)
        if label.endswith("W99") and used[index]
    ]
    if unknown:
        notes.append(
            f"Left out {listing(records.time_labels[index] for index in unknown)}, where the week is unknown."
        )
        used[unknown] = False
    return used


def _usual_spellings(
    records: Records, used: np.ndarray, options: Options, notes: list[str]
) -> np.ndarray:
    labels = records.time_labels
    written = [label for label, is_used in zip(labels, used, strict=True) if is_used and label]
    if time_format := options.time_format or implied_format(written, records.time_heading, notes):
        labels = respell(labels, time_format)
    elif all(_CLASS.fullmatch(label) for label in written):
        labels = [label.partition("-")[0] for label in labels]
    return np.array(labels, dtype=object)


def _parse(spelled: np.ndarray, options: Options) -> pd.Index | None:
    if options.time_format == NUMBER and all(spelled):
        return pd.Index(pd.to_numeric(spelled.astype(float), downcast="integer"))
    return read_times(pd.Index(spelled), options.day_is_first)


def _variables(labels: list[str]) -> pd.Index:
    if twice := [label for label, count in Counter(labels).items() if count > 1]:
        raise InputError(f"More than one column is named {listing(twice)}. Give each its own name.")
    return pd.Index(labels)


def _place(records: Records, label: int) -> str:
    if records.time_place is not None:
        return records.time_place(label)
    row = records.place(int(((records.time_codes == label) & records.valued).argmax()))
    return f"{row} ({shown(records.time_heading)})" if records.time_heading else row


def _one_frequency(
    records: Records,
    spelled: np.ndarray,
    used: np.ndarray,
    frequency: str | None,
    options: Options,
    notes: list[str],
) -> np.ndarray:
    """Which labels to keep, when they are not all times of one kind."""
    kinds = np.array([time_kind(label) for label in spelled])
    if records.time_codes is None:
        valued = ~np.isnan(records.values).all(axis=0)
    else:
        valued = occurring(records.time_codes, len(kinds), records.valued)
    counts = Counter(kinds[used & valued].tolist())
    present = [kind for kind in _FREQUENCIES if kind in counts]
    usual = present or [kind for kind, _ in counts.most_common() if kind][:1]
    if counts["number"] > sum(counts[kind] for kind in present):
        usual = ["number", "A"]
    if (wrong := np.flatnonzero(used & valued & ~np.isin(kinds, usual))).size:
        if frequency is None or not present:
            raise _not_a_time(records, wrong[0], usual, options)
        unfit = listing((records.time_labels[label] for label in wrong), 4)
        notes.append(f"Left out times that were not understood: {unfit}.")
    if frequency is not None:
        if not present:
            raise InputError(
                f"{option('where', {'freq': frequency})} matches nothing: the times have no frequency."
            )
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
        raise InputError(
            f"The file mixes frequencies: {found}. Choose one, for example with {choice}."
        )
    return np.isin(kinds, usual)


def _not_a_time(records: Records, index: int, usual: list[str], options: Options) -> InputError:
    label, place = records.time_labels[index], _place(records, index)
    if not label:
        return InputError(f"The time is missing in {place}.")
    problem = why_unread(options)
    if usual and not options.time_format:
        problem = f"is not a time like the others. Correct it, or {ask_for_format()}."
    if (
        len(usual) == 1
        and usual[0] in _FREQUENCIES
        and not any(names_frequency(key.name) for key in records.keys)
    ):
        problem += f" To leave such times out, add {options.where_also('freq', usual[0])}."
    return InputError(f"{shown(label)!r} in {place} {problem}")
