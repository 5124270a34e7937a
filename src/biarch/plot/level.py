"""The panel's mean level through time, with its episodes."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection

from biarch.analysis import episodes as dating
from biarch.analysis.episodes import main_episodes, mean_level
from biarch.findings.wording import quoted
from biarch.model.result import Result
from biarch.plot.colours import INK, time_colours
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
_STRIP = 0.05  # of the height, along the top
_MARGIN = 0.1  # of the mean's range, which keeps it clear of the strip
# Both lie under the lines, and the strip over the shades.
_SHADE_ZORDER = 0.5
_STRIP_ZORDER = 0.595


@by_indicator
def episodes(result: Result, ax: Axes | None = None, *, spans: Spans = ()) -> Axes:
    """The mean of the fitted curves, with lows and highs shaded and other episodes marked on top.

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
    table = main_episodes(result, dating.episodes(result))
    ax = quiet_axes(ax, plot_size("episodes", result))
    timeline = Timeline(result)
    x, y = trace(timeline.x, result._first.steps.undo(mean_level(result))).line.T
    ax.plot(x, y, color=INK, linewidth=_MEAN_WIDTH)

    # The kind of an episode is a level, or else the name of a time archetype.
    colours = dict(_LEVEL_COLOURS)
    for name, colour in zip(result.time_archetypes, time_colours(result.c or 0), strict=True):
        colours.setdefault(name, colour)
    kinds = [kind for kind in colours if (table["kind"] == kind).any()]
    for kind in kinds:
        of_kind = table[table["kind"] == kind]
        _mark_episodes(ax, timeline, of_kind, colours[kind], in_strip=kind not in _LEVEL_COLOURS)

    ax.set_ylabel("Mean of the fitted curves")
    scale_like(result, ax)
    # Even on the asinh scale, a mean seldom spans powers of ten.
    ax.yaxis.set_major_locator(round_ticks())
    timeline.shade(ax, spans)
    ax.margins(y=_MARGIN)
    timeline.label(ax)
    if kinds:
        handles = swatches([colours[kind] for kind in kinds])
        legend_above(ax, handles, [_legend_text(result, kind) for kind in kinds])
    return ax


def _mark_episodes(
    ax: Axes, timeline: Timeline, table: pd.DataFrame, colour: str, in_strip: bool
) -> None:
    """A box for each episode: over the whole height, or in the strip along the top."""
    bottom = 0.0
    zorder = _SHADE_ZORDER
    if in_strip:
        bottom = 1 - _STRIP
        zorder = _STRIP_ZORDER
    first = timeline.times.get_indexer(table["start"])
    last = timeline.times.get_indexer(table["end"])
    boxes = boxes_between(timeline.edges[first], timeline.edges[last + 1], bottom=bottom)
    shades = PolyCollection(
        boxes,
        color=colour,
        linewidths=_OUTLINE_WIDTH,
        zorder=zorder,
        rasterized=len(boxes) > MOST_TIMES,
    )
    shades.set_transform(ax.get_xaxis_transform())
    ax.add_collection(shades, autolim=False)


def _legend_text(result: Result, kind: str) -> str:
    if kind in _LEVEL_COLOURS:
        return kind
    return f"{quoted(result._time_title_of[kind])} is strong"
