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


@dataclass(frozen=True)
class TimedTable:
    body: Grid
    header: list[str]
    times: Key
    numeric: list[int]  # columns of numbers, or of nothing
    worded: list[int]
    other_dates: set[int]
    has_header: bool

    @cached_property
    def repeats(self) -> int:
        """How many rows have the time of an earlier row."""
        timed = len(self.times.codes)
        if "" in self.times.values:
            timed -= int((self.times.codes == self.times.values.index("")).sum()) - 1
        return timed - len(self.times.values)

    @cached_property
    def is_one_run(self) -> bool:
        """Whether the rows pass through time once, as they do if no column is needed to tell curves apart."""
        if self.repeats:
            return False
        times = parse_times(pd.Index([text for text in self.times.values[:300] if time_kind(text)]))
        return times is None or times.is_monotonic_increasing or times.is_monotonic_decreasing

    def timed_rows(self, valued: np.ndarray, options: Options) -> np.ndarray:
        """All rows but the empty ones, repeated headers and footnotes, which have neither a time nor a value."""
        times = self.times
        keep = occurring(times.codes, len(times.values), valued)
        unvalued = [times.values[code] for code in np.flatnonzero(~keep)]
        readings = (
            respell(unvalued, options.time_format)
            if options.time_format
            else map(time_kind, unvalued)
        )
        keep[~keep] = [bool(reading) for reading in readings]
        rows = np.ones(len(valued), dtype=bool) if keep.all() else keep[times.codes]
        return (
            rows & (valued | (times.codes != times.values.index("")))
            if "" in times.values
            else rows
        )
