"""The panel's mean level through time, with its episodes."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection

from biarch.analysis import episodes as dating
from biarch.analysis.episodes import main_episodes, mean_level
from biarch.model.result import as_result
from biarch.plot.dimensions import plot_size
from biarch.plot.style import (
    INK,
    legend_above,
    prepare,
    round_ticks,
    scale_like,
    swatches,
    time_colours,
)
from biarch.plot.subplots import by_indicator
from biarch.plot.thinning import MOST_TIMES, trace
from biarch.plot.timeline import Timeline

_LEVELS = {"low": "#b9d3e8", "high": "#f5c9ad"}
_STRIP = 0.05  # of the height


@by_indicator
def episodes(result: Any, ax: Axes | None = None, *, spans: Any = ()) -> Axes:
    """The mean of the fitted curves. Lows and highs are shaded, and other episodes are marked along the top.

    Parameters
    ----------
    result : Result, estimator, Choice or Analysis
        A fit.
    ax : Axes, optional
        Where to draw. The default is a new figure.
    spans : str, list or DataFrame, optional
        Spans of time to shade: `"2020"`, `"2007-12..2009-06"`, pairs, or a table with `start` and `end`.

    Returns
    -------
    Axes
    """
    result = as_result(result)
    table, ax, timeline = (
        main_episodes(result, dating.episodes(result)),
        prepare(ax, plot_size("episodes", result)),
        Timeline(result),
    )
    ax.plot(
        *trace(timeline.x, result.in_units(mean_level(result))).line.T, color=INK, linewidth=1.1
    )
    colours = dict(zip(result.time_archetypes, time_colours(result.c or 0), strict=True)) | _LEVELS
    kinds = [kind for kind in dict.fromkeys([*_LEVELS, *colours]) if (table["kind"] == kind).any()]
    for kind in kinds:
        first, last = (
            result.times.get_indexer(table.loc[table["kind"] == kind, end])
            for end in ("start", "end")
        )
        bottom = 0 if kind in _LEVELS else 1 - _STRIP
        boxes = [
            np.array([(a, bottom), (a, 1), (b, 1), (b, bottom)])
            for a, b in zip(timeline.edges[first], timeline.edges[last + 1], strict=True)
        ]
        shades = PolyCollection(
            boxes,
            color=colours[kind],
            linewidths=0.4,
            zorder=0.5 + bottom / 10,
            rasterized=len(boxes) > MOST_TIMES,
        )
        shades.set_transform(ax.get_xaxis_transform())
        ax.add_collection(shades, autolim=False)
    ax.set_ylabel("Mean of the fitted curves")
    scale_like(result, ax)
    ax.yaxis.set_major_locator(round_ticks(5))  # even a tamed mean seldom spans powers of ten
    timeline.shade(ax, spans)
    ax.margins(y=0.1)
    timeline.label(ax)
    if kinds:
        labels = [kind if kind in _LEVELS else f"{kind} is strong" for kind in kinds]
        legend_above(ax, swatches([colours[kind] for kind in kinds]), labels)
    return ax
