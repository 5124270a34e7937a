"""The horizontal axis: dates, numbers, or the names of columns that are not times."""

import math
from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from matplotlib import dates
from matplotlib.axes import Axes
from matplotlib.ticker import ScalarFormatter

from biarch.findings.wording import shorten
from biarch.model.result import Result
from biarch.panel.matching import within
from biarch.panel.times import format_times
from biarch.plot.lettering import FONT_SIZE, text_width
from biarch.plot.style import area_in_points, name_ticks, round_ticks

Spans: TypeAlias = str | Iterable[object] | pd.DataFrame

LEAST_TICKS = 3
_POINTS_PER_TICK = 48  # room for a date
# Among a few even dates, automatic ticks would fall between the columns: months, in annual data.
_FEW_DATES = 6
_EVEN = 0.8  # the shortest step over the longest, which allows for months of unequal length
_SLANTED_WIDTH = 2 * FONT_SIZE  # the room that a slanted name takes along the axis
# A shaded span lies over filled areas and under lines.
_SPAN_STYLE: dict[str, Any] = {"color": "black", "alpha": 0.11, "linewidth": 0, "zorder": 1.5}


class Timeline:
    """Where each column of a result lies. Dates are matplotlib's, so callers can add marks."""

    def __init__(self, result: Result) -> None:
        times = result.times
        positions = result.arrays.positions
        self.times = times
        self.is_dated = isinstance(times, pd.PeriodIndex | pd.DatetimeIndex)
        self.is_numeric = positions is not None and pd.api.types.is_numeric_dtype(times)
        if isinstance(times, pd.PeriodIndex):
            # Through microseconds, since pandas' own time stamps may not reach back before 1677.
            microseconds = times.asfreq("us", how="start").asi8
            self.x = dates.date2num(microseconds.astype("datetime64[us]"))
        elif isinstance(times, pd.DatetimeIndex):
            self.x = dates.date2num(times.tz_localize(None).to_numpy())
        elif self.is_numeric:
            self.x = times.to_numpy(dtype=float)
        elif positions is not None:
            self.x = positions
        else:
            self.x = np.arange(len(times), dtype=float)

    @property
    def edges(self) -> np.ndarray:
        """The m + 1 bounds of the columns, halfway between neighbours."""
        x = self.x
        if len(x) == 1:
            return x + np.array([-1, 1]) / 2
        halfway = (x[1:] + x[:-1]) / 2
        # The end columns reach as far outwards as inwards.
        return np.r_[2 * x[0] - halfway[0], halfway, 2 * x[-1] - halfway[-1]]

    def label(self, ax: Axes) -> None:
        """Set the limits and the ticks of the horizontal axis."""
        width = area_in_points(ax).width
        most_ticks = max(LEAST_TICKS, int(width // _POINTS_PER_TICK))
        edges = self.edges
        steps = np.diff(edges)
        is_few_and_even = len(steps) <= _FEW_DATES and steps.min() >= _EVEN * steps.max()
        if self.is_dated:
            ax.xaxis_date()
        if self.is_dated and not is_few_and_even:
            least_ticks = min(LEAST_TICKS, most_ticks // 2)
            tick_dates(ax, dates.AutoDateLocator(minticks=least_ticks, maxticks=most_ticks + 1))
        elif self.is_numeric:
            whole = bool((self.x % 1 == 0).all())
            ax.xaxis.set_major_locator(round_ticks(most_ticks, whole=whole))
            ax.xaxis.set_major_formatter(ScalarFormatter(useOffset=False))
        else:
            self._name_columns(ax, width)
        ax.set_xlim(edges[0], edges[-1])

    def shade(self, ax: Axes, spans: Spans) -> None:
        """Grey bands over spans of time: one, a list of them, or a table with `start` and `end`."""
        for span in _each_span(spans):
            inside = np.flatnonzero(within(self.times, span))
            if len(inside):
                edges = self.edges
                ax.axvspan(edges[inside[0]], edges[inside[-1] + 1], **_SPAN_STYLE)

    def _name_columns(self, ax: Axes, width: float) -> None:
        names = format_times(self.times)
        longest = shorten(max(names, key=len))
        level_width = len(names) * (text_width(longest) + FONT_SIZE)
        slanted_width = len(names) * _SLANTED_WIDTH
        if slanted_width <= width < level_width:
            # A few long names are slanted rather than left out.
            name_ticks(ax.xaxis, self.x, names)
            slant_names(ax)
        else:
            step = math.ceil(level_width / width)
            name_ticks(ax.xaxis, self.x[::step], names[::step])


def tick_dates(ax: Axes, locator: dates.DateLocator) -> None:
    ax.xaxis.set_major_locator(locator)
    ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))


def slant_names(ax: Axes) -> None:
    for label in ax.get_xticklabels():
        label.set(rotation=45, horizontalalignment="right", rotation_mode="anchor")


def _each_span(spans: Spans) -> Iterable[object]:
    if isinstance(spans, str):
        return [spans]
    if isinstance(spans, pd.DataFrame):
        starts = format_times(pd.Index(spans["start"]))
        ends = format_times(pd.Index(spans["end"]))
        return zip(starts, ends, strict=True)
    return spans
