"""A table whose times run down a column, before it is known whether it is long."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from biarch.io.formats.grid import Grid
from biarch.io.layout.codes import occurring
from biarch.io.layout.records import Key
from biarch.io.layout.time_format import respell
from biarch.io.overrides import Options
from biarch.panel.time_parsing import parse_times, time_kind

_TESTED_TIMES = 300  # parsing is slow, so the order of the first ones stands for all


@dataclass(frozen=True)
class TimedTable:
    body: Grid
    header: list[str]  # the columns' numbers, if the file has no header
    times: Key
    numeric: list[int]  # columns of numbers, or of nothing
    worded: list[int]
    other_dates: set[int]  # columns such as the day of release
    has_header: bool

    @property
    def time_heading(self) -> str:
        return self.times.name if self.has_header else ""

    @cached_property
    def n_repeats(self) -> int:
        """How many rows have the time of an earlier row."""
        n_timed = len(self.times.codes)
        n_distinct = len(self.times.values)
        if "" in self.times.values:  # rows without a time do not repeat each other
            n_timed = int(self.times.filled().sum())
            n_distinct -= 1
        return n_timed - n_distinct

    @cached_property
    def is_one_run(self) -> bool:
        """Whether the rows pass through time once, so that no column need tell curves apart."""
        if self.n_repeats:
            return False
        labels = [text for text in self.times.values[:_TESTED_TIMES] if time_kind(text)]
        times = parse_times(pd.Index(labels))
        if times is None:  # nothing shows that they turn back
            return True
        return times.is_monotonic_increasing or times.is_monotonic_decreasing

    def timed_rows(self, valued: np.ndarray, options: Options) -> np.ndarray:
        """The rows with a time or a value, and so no empty rows, repeated headers or footnotes."""
        times = self.times
        # A label beside a value stays even if it is no time, so that it is reported.
        kept_labels = occurring(times.codes, len(times.values), among=valued)
        unvalued = [times.values[code] for code in np.flatnonzero(~kept_labels)]
        if options.time_format:
            readings = respell(unvalued, options.time_format)
        else:
            readings = [time_kind(text) for text in unvalued]
        kept_labels[~kept_labels] = [bool(reading) for reading in readings]

        # The usual case needs no look-up for each row.
        rows = np.ones(len(valued), dtype=bool) if kept_labels.all() else kept_labels[times.codes]
        if "" in times.values:  # one value without a time must not keep all the empty rows
            rows &= valued | times.filled()
        return rows
