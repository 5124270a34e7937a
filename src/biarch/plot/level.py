"""The panel's mean level through time, with its lows and highs."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection

from biarch.analysis.episodes import lows_and_highs, mean_level
from biarch.model.result import Result
from biarch.plot.colours import INK
from biarch.plot.dimensions import plot_size
from biarch.plot.style import (
    boxes_between,
    legend_above,
    quiet_axes,
    round_ticks,
    scale_like,
    swatches,
)
from biarch.plot.subplots import by_indicator
from biarch.plot.thinning import MOST_TIMES, trace
from biarch.plot.timeline import Spans, Timeline

_LEVEL_COLOURS = {"low": "#b9d3e8", "high": "#f5c9ad"}
_MEAN_WIDTH = 1.1
_OUTLINE_WIDTH = 0.4  # keeps an episode visible however short it is
_SHADE_ZORDER = 0.5  # under the lines


@by_indicator
def episodes(result: Result, ax: Axes | None = None, *, spans: Spans = ()) -> Axes:
    """The mean of the fitted curves, with its lows and highs shaded.

    Parameters
    ----------
    result : Result, estimator, Choice or Analysis
        A fit.
    ax : Axes, optional
        Where to draw. The default is a new figure.
    spans : str, list or DataFrame, optional
        Spans of time to shade: `"2020"`, `"2007-12..2009-06"`, pairs, or a table with `start` and
        `end`.

    Returns
    -------
    Axes
    """
    table = lows_and_highs(result)
    ax = quiet_axes(ax, plot_size("episodes", result))
    timeline = Timeline(result)
    x, y = trace(timeline.x, result._first.steps.undo(mean_level(result))).line.T
    ax.plot(x, y, color=INK, linewidth=_MEAN_WIDTH)

    kinds = [kind for kind in _LEVEL_COLOURS if (table["kind"] == kind).any()]
    for kind in kinds:
        _shade_episodes(ax, timeline, table[table["kind"] == kind], _LEVEL_COLOURS[kind])

    scale_like(result, ax)
    ax.set_ylabel(f"Mean of the fitted curves{result._on_scale}")
    # Even on the asinh or the log scale, a mean seldom spans powers of ten.
    ax.yaxis.set_major_locator(round_ticks())
    timeline.shade(ax, spans)
    timeline.label(ax)
    if kinds:
        legend_above(ax, swatches([_LEVEL_COLOURS[kind] for kind in kinds]), kinds)
    return ax


def _shade_episodes(ax: Axes, timeline: Timeline, table: pd.DataFrame, colour: str) -> None:
    first = timeline.times.get_indexer(table["start"])
    last = timeline.times.get_indexer(table["end"])
    boxes = boxes_between(timeline.edges[first], timeline.edges[last + 1])
    shades = PolyCollection(
        boxes,
        color=colour,
        linewidths=_OUTLINE_WIDTH,
        zorder=_SHADE_ZORDER,
        rasterized=len(boxes) > MOST_TIMES,
    )
    shades.set_transform(ax.get_xaxis_transform())
    ax.add_collection(shades, autolim=False)
