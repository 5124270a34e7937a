"""The time axis: one frequency, parsed and ascending."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd

from biarch.errors import InputError, listing, option
from biarch.io.assembly.frequency import one_frequency, place_of_time
from biarch.io.assembly.numbered_times import implied_format
from biarch.io.layout.codes import occurring
from biarch.io.layout.records import Records
from biarch.io.layout.time_format import NUMBER, respell
from biarch.io.overrides import Options
from biarch.panel.time_parsing import read_times

# Classes such as the ages 0, 1-4, 5-9 and 110+, each of which stands for its start.
_CLASS = re.compile(r"(0|[1-9]\d{0,2})(-[1-9]\d{0,2}|\+)?")
# Statistical offices book under week 99 what they cannot assign to a week.
_UNKNOWN_WEEK = "W99"
_MOST_TIMES_LISTED = 5  # they are only examples of the spellings


def with_time_axis(
    records: Records, frequency: str | None, options: Options, notes: list[str]
) -> tuple[Records, pd.Index]:
    """The records with their columns, or time codes, in order of time, and the distinct times."""
    if not records.has_times:
        _refuse_time_options(frequency, options)
        return records, _variables(records.time_labels)

    used = _used_labels(records, notes)
    spelled = _usual_spellings(records, used, options, notes)
    # Most files have times of one kind, and need no look at each label.
    times = None
    if frequency is None:
        times = _parse(spelled[used], options)
    if times is None:
        used &= one_frequency(
            records, spelled, used=used, frequency=frequency, options=options, notes=notes
        )
        times = _parse(spelled[used], options)
    if times is None:
        written = np.array(records.time_labels, dtype=object)[used]
        examples = listing(written, _MOST_TIMES_LISTED)
        raise InputError(f"The times are not all written in one way: {examples}.")

    ranks, axis = times.factorize(sort=True)
    if records.time_codes is not None:
        return _with_ranks_as_codes(records, used, ranks), axis
    if len(axis) < len(times):
        raise _repeated_time_error(records, used, ranks)
    return _with_sorted_columns(records, used, ranks), axis


def _refuse_time_options(frequency: str | None, options: Options) -> None:
    """Options about times must not be ignored where a table has none."""
    if frequency is not None:
        asked = option("where", {"freq": frequency})
    elif options.time_format:
        asked = option("time_format", options.time_format)
    else:
        return
    raise InputError(
        f"{asked} matches nothing: no times were found. Name their column with {option('time')}."
    )


def _variables(labels: list[str]) -> pd.Index:
    """The columns of a table without times, which keep their order."""
    repeated = [label for label, count in Counter(labels).items() if count > 1]
    if repeated:
        raise InputError(
            f"More than one column is named {listing(repeated)}. Give each its own name."
        )
    return pd.Index(labels)


def _used_labels(records: Records, notes: list[str]) -> np.ndarray:
    """Which time labels some record has, apart from those of unknown weeks."""
    labels = records.time_labels
    if records.time_codes is None:
        used = np.ones(len(labels), dtype=bool)
    else:
        used = occurring(records.time_codes, len(labels))

    unknown = [
        index for index, label in enumerate(labels) if label.endswith(_UNKNOWN_WEEK) and used[index]
    ]
    if unknown:
        left_out = listing(labels[index] for index in unknown)
        notes.append(f"Left out {left_out}, where the week is unknown.")
        used[unknown] = False
    return used


def _usual_spellings(
    records: Records, used: np.ndarray, options: Options, notes: list[str]
) -> np.ndarray:
    """Every time label, rewritten in a form that `read_times` knows if it has another."""
    labels = records.time_labels
    written = [label for label, is_used in zip(labels, used, strict=True) if is_used and label]
    time_format = options.time_format or implied_format(written, records.time_heading, notes)
    if time_format:
        labels = respell(labels, time_format)
    elif all(map(_CLASS.fullmatch, written)):
        labels = [label.partition("-")[0] for label in labels]
    return np.array(labels, dtype=object)


def _parse(spelled: np.ndarray, options: Options) -> pd.Index | None:
    """The times, or None unless they are all of one kind."""
    if options.time_format == NUMBER and all(spelled):  # `read_times` might take them for years
        return pd.Index(pd.to_numeric(spelled.astype(float), downcast="integer"))
    return read_times(pd.Index(spelled), options.day_is_first)


def _with_ranks_as_codes(records: Records, used: np.ndarray, ranks: np.ndarray) -> Records:
    """A long table's records at the used times, each coded by the rank of its time."""
    if not used.all():
        records = records.where(used[records.time_codes])
    if np.array_equal(ranks, np.flatnonzero(used)):  # spares a copy of all the codes
        return records
    rank_of_label = np.zeros(len(used), dtype=np.int32)
    rank_of_label[used] = ranks
    return replace(records, time_codes=rank_of_label[records.time_codes])


def _with_sorted_columns(records: Records, used: np.ndarray, ranks: np.ndarray) -> Records:
    """Whole curves at the used times, in ascending order."""
    columns = np.flatnonzero(used)[ranks.argsort()]
    if np.array_equal(columns, np.arange(len(used))):  # spares a copy of all the values
        return records
    return replace(records, values=records.values[:, columns])


def _repeated_time_error(records: Records, used: np.ndarray, ranks: np.ndarray) -> InputError:
    commonest = np.bincount(ranks).argmax()
    first, second, *_ = np.flatnonzero(used)[ranks == commonest]
    return InputError(
        f"The time {records.time_labels[first]} appears twice, "
        f"in {place_of_time(records, first)} and in {place_of_time(records, second)}. "
        "Values are never averaged: remove one of the duplicates."
    )
