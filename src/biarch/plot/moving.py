"""Trajectories, as lines through time and as paths among the archetypes."""

from collections.abc import Hashable, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from biarch.analysis.trajectories import Trajectories
from biarch.plot.dimensions import plot_size
from biarch.plot.lettering import literal, shorten
from biarch.plot.polygon import frame
from biarch.plot.style import (
    curve_colours,
    curve_dashes,
    group_colours,
    legend_above,
    prepare,
    swatches,
)
from biarch.plot.thinning import bin_bounds, bin_means
from biarch.plot.timeline import Timeline

SHOWN = 4
MOST_STEPS = 300
_LANE_FILLED = 0.76  # the rest of a lane holds its title


def trajectories(
    paths: Trajectories, ax: Axes | None = None, *, curves: Sequence[Hashable] | None = None
) -> Axes:
    """Each weight through time with its interval, one curve under another. The default `curves` moved most.

    Parameters
    ----------
    paths : Trajectories
        What `trajectories` returns.
    ax : Axes, optional
        Where to draw. The default is a new figure.
    curves : list, optional
        The labels of the curves to draw.

    Returns
    -------
    Axes
    """
    paths, result = _chosen(paths, curves), paths.result
    ax = prepare(ax, plot_size("trajectories", paths), spines=["bottom"])
    timeline, colours = Timeline(result), curve_colours(result.k)
    x = bin_means(timeline.x[None], bin_bounds(len(timeline.x), MOST_STEPS))[0]
    tables = [_steps(paths, table.to_numpy()) for table in (paths.alpha, paths.low, paths.high)]
    lanes = np.arange(len(paths.rows))[::-1]
    for lane, row, *ends in zip(lanes, paths.rows, *tables, strict=True):
        for colour, dashes, weights, low, high in zip(
            colours,
            curve_dashes(result.k),
            *(lane + _LANE_FILLED * end for end in ends),
            strict=True,
        ):
            ax.fill_between(x, low, high, color=colour, alpha=0.13, linewidth=0)
            ax.plot(x, weights, color=colour, linewidth=1.4, linestyle=dashes)
        name, place = shorten(result.curves[row]), (0, lane + _LANE_FILLED + 0.03)
        ax.text(
            *place,
            name,
            transform=ax.get_yaxis_transform(),
            va="bottom",
            fontweight="bold",
            **literal([name]),
        )
    ax.set_yticks(
        np.add.outer(lanes, _LANE_FILLED * np.array([0, 0.5, 1])).ravel(),
        ["0", "0.5", "1"] * len(lanes),
    )
    ax.tick_params(axis="y", length=0)
    ax.grid(axis="y", color="#e6e6e6", linewidth=0.6)
    ax.set(
        ylim=(-0.06, len(lanes) - 0.06),
        axisbelow=True,
        ylabel=f"Weight (α) in a window of {paths.window}",
    )
    timeline.label(ax)
    legend_above(ax, swatches(colours), result.curve_titles)
    return ax


def paths(
    paths: Trajectories, ax: Axes | None = None, *, curves: Sequence[Hashable] | None = None
) -> Axes:
    """The same curves as paths on the simplex, each from a ring at the first time to a dot at the last.

    Parameters
    ----------
    paths : Trajectories
        What `trajectories` returns.
    ax : Axes, optional
        Where to draw. The default is a new figure.
    curves : list, optional
        The labels of the curves to draw.

    Returns
    -------
    Axes
    """
    paths, result = _chosen(paths, curves), paths.result
    ax = prepare(ax, plot_size("simplex", result), spines=[])
    corners = frame(ax, result).corners
    colours = group_colours(len(paths.rows))
    for weights, colour in zip(_steps(paths, paths.alpha.to_numpy()), colours, strict=True):
        points = weights.T @ corners
        ax.plot(*points.T, color=colour, linewidth=1.1, zorder=3)
        ax.plot(*points[0], "o", color=colour, markerfacecolor="white", markersize=5, zorder=4)
        ax.plot(*points[-1], "o", color=colour, markersize=5, zorder=4)
    legend_above(
        ax, [Line2D([], [], color=colour) for colour in colours], result.curves[paths.rows], lift=12
    )
    return ax


def _chosen(paths: Trajectories, curves: Sequence[Hashable] | None) -> Trajectories:
    return paths.most_moved(SHOWN) if curves is None else paths.of(curves)


def _steps(paths: Trajectories, table: np.ndarray) -> np.ndarray:
    """curves x k x at most MOST_STEPS."""
    return bin_means(table, bin_bounds(table.shape[1], MOST_STEPS)).reshape(
        len(paths.rows), paths.result.k, -1
    )
