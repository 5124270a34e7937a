"""The horizontal axis: dates, numbers, or the names of columns that are not times."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import dates
from matplotlib.axes import Axes
from matplotlib.ticker import ScalarFormatter

from biarch.model.result import Result
from biarch.panel.matching import within
from biarch.panel.times import format_times
from biarch.plot.lettering import FONT_SIZE, shorten, text_width
from biarch.plot.style import name_ticks, round_ticks, size_in_points


class Timeline:
    """Where each column of a result lies. Dates are matplotlib's, so callers can add their own marks."""

    def __init__(self, result: Result) -> None:
        self.times = times = result.times
        positions = result.arrays.positions
        self.is_dated = isinstance(times, pd.PeriodIndex | pd.DatetimeIndex)
        self.is_numeric = positions is not None and pd.api.types.is_numeric_dtype(times)
        if isinstance(times, pd.PeriodIndex):
            # Through microseconds, since pandas' own time stamps may not reach back before 1677.
            self.x = dates.date2num(times.asfreq("us", how="start").asi8.astype("datetime64[us]"))
        elif isinstance(times, pd.DatetimeIndex):
            self.x = dates.date2num(times.tz_localize(None).to_numpy())
        elif self.is_numeric:
            self.x = times.to_numpy(dtype=float)
        else:
            self.x = np.arange(len(times), dtype=float) if positions is None else positions

    @property
    def edges(self) -> np.ndarray:
        """The m + 1 bounds of the columns, halfway between neighbours."""
        x = self.x
        if len(x) == 1:
            return x + np.array([-0.5, 0.5])
        middles = (x[1:] + x[:-1]) / 2
        return np.r_[2 * x[0] - middles[0], middles, 2 * x[-1] - middles[-1]]

    def label(self, ax: Axes) -> None:
        """Set the limits and the ticks of the horizontal axis."""
        width = size_in_points(ax)[0]
        most = max(3, int(width // 48))
        if self.is_dated:
            ax.xaxis_date()
        # Among a few even dates, automatic ticks would fall between the columns: months, in annual data.
        steps = np.diff(self.edges)
        if self.is_dated and (len(steps) > 6 or steps.min() < 0.8 * steps.max()):
            locator = dates.AutoDateLocator(minticks=min(3, most // 2), maxticks=most + 1)
            ax.xaxis.set_major_locator(locator)
            ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))
        elif self.is_numeric:
            whole = bool((self.x % 1 == 0).all())
            ax.xaxis.set_major_locator(round_ticks(most, whole=whole))
            ax.xaxis.set_major_formatter(ScalarFormatter(useOffset=False))
        else:
            self._name_columns(ax, width)
        ax.set_xlim(*self.edges[[0, -1]])

    def shade(self, ax: Axes, spans: Any) -> None:
        """Grey bands over spans of time: one, a list of them, or a table with `start` and `end`."""
        if isinstance(spans, pd.DataFrame):
            spans = list(
                zip(*(format_times(pd.Index(spans[end])) for end in ("start", "end")), strict=True)
            )
        for span in [spans] if isinstance(spans, str) else spans:
            if len(inside := np.flatnonzero(within(self.times, span))):
                ax.axvspan(
                    *self.edges[[inside[0], inside[-1] + 1]],
                    color="black",
                    alpha=0.11,
                    linewidth=0,
                    zorder=1.5,
                )

    def _name_columns(self, ax: Axes, width: float) -> None:
        names = format_times(self.times)
        room = text_width(shorten(max(names, key=len))) + FONT_SIZE
        # A few long names are slanted rather than left out.
        slanted = len(names) * room > width >= len(names) * 2 * FONT_SIZE
        step = 1 if slanted else int(np.ceil(len(names) * room / width))
        name_ticks(ax.xaxis, self.x[::step], names[::step])
        if slanted:
            slant_names(ax)


def slant_names(ax: Axes) -> None:
    for label in ax.get_xticklabels():
        label.set(rotation=45, horizontalalignment="right", rotation_mode="anchor")
