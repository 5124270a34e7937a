"""Trajectories, as lines through time and as paths among the archetypes."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from biarch.analysis.trajectories import Trajectories
from biarch.findings.wording import shorten
from biarch.plot.colours import curve_colours, curve_dashes, other_colours
from biarch.plot.dimensions import MOST_LANES, plot_size
from biarch.plot.polygon import LEGEND_LIFT, draw_polygon
from biarch.plot.style import legend_above, quiet_axes, rule_lanes, swatches, title_lane
from biarch.plot.thinning import bin_bounds, bin_means
from biarch.plot.timeline import Timeline

MOST_STEPS = 300  # a longer path is averaged in runs
_LANE_FILLED = 0.76  # the rest of a lane holds its title
_TITLE_GAP = 0.03  # of a lane
_LANE_TICKS = np.array([0, 0.5, 1])
_WEIGHT_WIDTH = 1.4
_INTERVAL_OPACITY = 0.13  # faint, since the intervals of a curve overlap

# Paths lie over the polygon, and their ends over all paths.
_PATH_STYLE: dict[str, Any] = {"linewidth": 1.1, "zorder": 3}
_END_STYLE: dict[str, Any] = {"markersize": 5, "zorder": 4}


def trajectories(
    paths: Trajectories, ax: Axes | None = None, *, curves: Sequence[Hashable] | None = None
) -> Axes:
    """Each weight through time with its interval, one curve under another.

    Parameters
    ----------
    paths : Trajectories
        What `trajectories` returns.
    ax : Axes, optional
        Where to draw. The default is a new figure.
    curves : list, optional
        The labels of the curves to draw. The default is those that moved most.

    Returns
    -------
    Axes
    """
    paths = _chosen(paths, curves)
    result = paths.result
    ax = quiet_axes(ax, plot_size("trajectories", paths), spines=["bottom"])
    timeline = Timeline(result)
    colours = curve_colours(result.k)
    dashes = curve_dashes(result.k)
    x = _in_steps(timeline.x)

    lanes = np.arange(len(paths.rows))[::-1]  # the first curve goes on top
    floors = lanes[:, None, None]
    weights = floors + _LANE_FILLED * _by_curve(paths, paths.alpha)
    lows = floors + _LANE_FILLED * _by_curve(paths, paths.low)
    highs = floors + _LANE_FILLED * _by_curve(paths, paths.high)
    for curve, row in enumerate(paths.rows):
        for archetype, colour in enumerate(colours):
            at = (curve, archetype)
            ax.fill_between(
                x, lows[at], highs[at], color=colour, alpha=_INTERVAL_OPACITY, linewidth=0
            )
            ax.plot(
                x, weights[at], color=colour, linewidth=_WEIGHT_WIDTH, linestyle=dashes[archetype]
            )
        title_y = lanes[curve] + _LANE_FILLED + _TITLE_GAP
        title_lane(ax, title_y, shorten(result.curves[row]), fontweight="bold")

    ticks = np.add.outer(lanes, _LANE_FILLED * _LANE_TICKS).ravel()
    tick_texts = [f"{weight:g}" for weight in _LANE_TICKS]
    ax.set_yticks(ticks, tick_texts * len(lanes))
    rule_lanes(ax, len(lanes))
    ax.set_ylabel(f"Weight (α) in a window of {paths.window}")
    timeline.label(ax)
    legend_above(ax, swatches(colours), result.curve_titles)
    return ax


def paths(
    paths: Trajectories, ax: Axes | None = None, *, curves: Sequence[Hashable] | None = None
) -> Axes:
    """Each curve's path on the simplex, from a ring at the first time to a dot at the last.

    Parameters
    ----------
    paths : Trajectories
        What `trajectories` returns.
    ax : Axes, optional
        Where to draw. The default is a new figure.
    curves : list, optional
        The labels of the curves to draw. The default is those that moved most.

    Returns
    -------
    Axes
    """
    paths = _chosen(paths, curves)
    result = paths.result
    ax = quiet_axes(ax, plot_size("simplex", result), spines=[])
    corners = draw_polygon(ax, result).corners
    colours = other_colours(len(paths.rows))
    for weights, colour in zip(_by_curve(paths, paths.alpha), colours, strict=True):
        x, y = (weights.T @ corners).T
        ax.plot(x, y, color=colour, **_PATH_STYLE)
        ax.plot(x[0], y[0], "o", color=colour, markerfacecolor="white", **_END_STYLE)
        ax.plot(x[-1], y[-1], "o", color=colour, **_END_STYLE)
    handles = [Line2D([], [], color=colour) for colour in colours]
    legend_above(ax, handles, result.curves[paths.rows], lift=LEGEND_LIFT)
    return ax


def _chosen(paths: Trajectories, curves: Sequence[Hashable] | None) -> Trajectories:
    if curves is None:
        return paths.most_moved(MOST_LANES)
    return paths.of(curves)


def _by_curve(paths: Trajectories, table: pd.DataFrame) -> np.ndarray:
    """One of the tables of `paths`, as curves x k x steps."""
    return _in_steps(table.to_numpy()).reshape(len(paths.rows), paths.result.k, -1)


def _in_steps(values: np.ndarray) -> np.ndarray:
    """Values that go by time along their last axis, averaged down to MOST_STEPS."""
    return bin_means(values, bin_bounds(values.shape[-1], MOST_STEPS))
