"""Figures of the mixing weights: alpha by curve, and gamma through time."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import dates
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.patches import Patch
from matplotlib.ticker import StrMethodFormatter

from biarch.analysis.groups import Groups, as_dates
from biarch.analysis.regimes import Spells, find_spells, has_regimes
from biarch.errors import InputError
from biarch.model.result import as_result
from biarch.panel.times import format_times
from biarch.plot.dimensions import plot_size
from biarch.plot.label_positions import spread
from biarch.plot.lettering import LINE_HEIGHT, SMALL_FONT_SIZE, literal, shorten, text_width
from biarch.plot.style import (
    GREY,
    INK,
    curve_colours,
    legend_above,
    name_rows,
    name_ticks,
    prepare,
    round_ticks,
    size_in_points,
    swatches,
    time_colours,
)
from biarch.plot.thinning import (
    MOST_TIMES,
    MOST_VECTOR_POINTS,
    bin_bounds,
    bin_means,
    order_by_archetype,
)
from biarch.plot.timeline import Timeline

MOST_BARS = 300
MOST_DATED_CHANGES = 30
_WEIGHT_TICKS = ([0, 0.25, 0.5, 0.75, 1], ["0", "0.25", "0.5", "0.75", "1"])
_OPEN = "left open by gaps"
# The band of spells lies over the weights, in their units.
_BAND = (1.04, 1.11)


def alpha(result: Any, ax: Axes | None = None) -> Axes:
    """Each curve's weights as a stacked bar, sorted by leading archetype. Many curves share a bar.

    Parameters
    ----------
    result : Result, estimator, Choice or Analysis
        A fit.
    ax : Axes, optional
        Where to draw. The default is a new figure.

    Returns
    -------
    Axes
    """
    result = as_result(result)
    n = len(result.curves)
    ax = prepare(ax, plot_size("alpha", result), spines=[])
    order, bounds = order_by_archetype(result.arrays.alpha), bin_bounds(n, MOST_BARS)
    colours = curve_colours(result.k)
    outlines = _stack(bounds, bin_means(result.arrays.alpha[order].T, bounds), leader_first=True)
    _fill(ax, [outline[:, ::-1] for outline in outlines], colours)
    if n <= MOST_BARS and name_rows(ax, result.curves[order]):
        ax.hlines(bounds, 0, 1, color="white", linewidth=1.6)
    else:
        ax.yaxis.set_major_locator(round_ticks(5, whole=True))
        ax.yaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
        ax.set_ylabel("Curves, by leading archetype")
    ax.set_xticks(*_WEIGHT_TICKS)
    ax.set(xlim=(0, 1), ylim=(n, 0), xlabel="Weight on each curve archetype (α)")
    keys = _veil(ax, bounds, bin_means(result.open_curves[None, order], bounds)[0], upright=False)
    legend_above(ax, swatches(colours) + keys, [*result.curve_titles, *[_OPEN] * len(keys)])
    return ax


def calendar(result: Any, ax: Axes | None = None) -> Axes:
    """Where the curves are days: the weights of each day, by its date. Many days share a bar.

    Parameters
    ----------
    result : Result, estimator, Choice or Analysis
        A fit.
    ax : Axes, optional
        Where to draw. The default is a new figure.

    Returns
    -------
    Axes
    """
    result = as_result(result)
    if (days := as_dates(result.curves)) is None:
        raise InputError("A calendar needs curves whose labels are dates.")
    ax, order = prepare(ax, plot_size("calendar", result), spines=[]), days.argsort()
    x, colours = dates.date2num(days.tz_localize(None)[order].to_numpy()), curve_colours(result.k)
    step = float(np.median(np.diff(np.unique(x)))) if np.ptp(x) else 1.0
    step *= np.ceil((np.ptp(x) / step + 1) / MOST_TIMES)
    bars = ((x - x[0]) / step + 1e-6).astype(int)
    sums = np.array([np.bincount(bars, weights) for weights in result.arrays.alpha[order].T])
    edges = x[0] + step * np.arange(bars[-1] + 2)
    _fill(ax, _stack(edges, sums / np.maximum(np.bincount(bars), 1)), colours)
    ax.xaxis.set_major_locator(locator := dates.AutoDateLocator(minticks=3))
    ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))
    ax.set_yticks(*_WEIGHT_TICKS)
    ax.set(xlim=edges[[0, -1]], ylim=(0, 1), ylabel="Weight on each curve archetype (α)")
    legend_above(ax, swatches(colours), result.curve_titles)
    return ax


def groups(groups: Groups, ax: Axes | None = None) -> Axes:
    """The mean weights of each group as a stacked bar, with a blank row between groupings.

    Parameters
    ----------
    groups : Groups
        What `groups` returns.
    ax : Axes, optional
        Where to draw. The default is a new figure.

    Returns
    -------
    Axes
    """
    ax, result = prepare(ax, plot_size("groups", groups), spines=[]), groups.result
    rows = np.arange(len(groups.alpha)) + pd.factorize(groups.alpha.index.get_level_values(0))[0]
    weights, colours = groups.alpha.to_numpy().T, curve_colours(result.k)
    for layer, left, colour in zip(weights, weights.cumsum(axis=0) - weights, colours, strict=True):
        ax.barh(rows, layer, 0.85, left, color=colour, linewidth=0)
    name_ticks(
        ax.yaxis,
        rows,
        [f"{name}: {group} ({size:,})" for (name, group), size in groups.sizes.items()],
    )
    ax.tick_params(axis="y", length=0)
    ax.set_xticks(*_WEIGHT_TICKS)
    ax.set(
        xlim=(0, 1), ylim=(rows[-1] + 0.5, -0.5), xlabel="Mean weight on each curve archetype (α)"
    )
    legend_above(ax, swatches(colours), result.curve_titles)
    return ax


def gamma(result: Any, ax: Axes | None = None, *, spells: bool = True, spans: Any = ()) -> Axes:
    """Each time's weights, stacked, under a band that shows the spells and dates their starts.

    Parameters
    ----------
    result : Result, estimator, Choice or Analysis
        A fit.
    ax : Axes, optional
        Where to draw. The default is a new figure.
    spells : bool
        Draw the band of spells.
    spans : str, list or DataFrame, optional
        Spans of time to shade: `"2020"`, `"2007-12..2009-06"`, pairs, or a table with `start` and `end`.

    Returns
    -------
    Axes
    """
    result = as_result(result)
    weights = result.arrays.gamma
    if weights is None:
        raise InputError(
            "There is no gamma to draw: plain archetype analysis has no time archetypes."
        )
    ax = prepare(ax, plot_size("gamma", result), spines=[])
    timeline, colours = Timeline(result), time_colours(len(weights))
    bounds = bin_bounds(len(result.times))
    _fill(ax, _stack(timeline.edges[bounds], bin_means(weights, bounds)), colours)
    ax.set_yticks(*_WEIGHT_TICKS)
    ax.set(ylim=(0, 1), ylabel="Weight on each time archetype (γ)")
    timeline.shade(ax, spans)
    timeline.label(ax)
    dates_height = (
        _draw_spells(ax, find_spells(weights, result.open_times), timeline, colours)
        if spells and has_regimes(result)
        else 0
    )
    keys = _veil(
        ax, timeline.edges[bounds], bin_means(result.open_times[None], bounds)[0], upright=True
    )
    legend_above(
        ax,
        swatches(colours) + keys,
        [*result.time_titles, *[_OPEN] * len(keys)],
        lift=dates_height + 2,
    )
    return ax


def _veil(ax: Axes, edges: np.ndarray, shares: np.ndarray, upright: bool) -> list[Any]:
    """Hatch the bars whose weights the gaps mostly leave open, and return the legend's key, if there are any."""
    starts, ends = (
        np.flatnonzero(np.diff(shares > 0.5, prepend=False, append=False)).reshape(-1, 2).T
    )
    boxes = [
        np.array([(a, 0), (a, 1), (b, 1), (b, 0)])
        for a, b in zip(edges[starts], edges[ends], strict=True)
    ]
    style: dict[str, Any] = {
        "facecolor": (1, 1, 1, 0.55),
        "edgecolor": GREY,
        "hatch": "////",
        "linewidth": 0,
    }
    if not boxes:
        return []
    ax.add_collection(
        PolyCollection([box if upright else box[:, ::-1] for box in boxes], **style), autolim=False
    )
    return [Patch(**style)]


def _stack(edges: np.ndarray, weights: np.ndarray, leader_first: bool = False) -> list[np.ndarray]:
    """For each row of weights, the stepped outline of its layer, as (position, level) pairs."""
    bottoms = weights.cumsum(axis=0) - weights
    if leader_first:
        layers, leaders = np.arange(len(weights))[:, None], weights.argmax(axis=0)
        bottoms = np.where(layers == leaders, 0, bottoms + (layers < leaders) * weights.max(axis=0))
    steps = np.repeat(edges, 2)[1:-1]
    return [
        np.column_stack(
            [np.r_[steps, steps[::-1]], np.repeat(np.r_[bottom + layer, bottom[::-1]], 2)]
        )
        for bottom, layer in zip(bottoms, weights, strict=True)
    ]


def _fill(ax: Axes, outlines: list[np.ndarray], colours: list[str]) -> None:
    heavy = sum(map(len, outlines)) > MOST_VECTOR_POINTS
    ax.add_collection(
        PolyCollection(outlines, facecolors=colours, linewidths=0, rasterized=heavy), autolim=False
    )


def _draw_spells(ax: Axes, spells: Spells, timeline: Timeline, colours: list[str]) -> float:
    """Draw the band of spells, and return the height in points of the dates that stand on it."""
    edges = timeline.edges
    starts, ends = edges[spells.first], edges[spells.last + 1]
    bottom, top = _BAND
    boxes = [
        [(a, bottom), (a, top), (b, top), (b, bottom)] for a, b in zip(starts, ends, strict=True)
    ]
    shades = [colours[index] for index in spells.archetype]
    ax.add_collection(
        PolyCollection(boxes, facecolors=shades, linewidths=0, rasterized=len(boxes) > MOST_TIMES),
        autolim=False,
    )
    ax.set_ylim(0, top)
    ax.set_yticks([*_WEIGHT_TICKS[0], (bottom + top) / 2], [*_WEIGHT_TICKS[1], "Spells"])
    if not 1 < len(boxes) <= MOST_DATED_CHANGES + 1:
        return 0
    ax.vlines(starts[1:], 0, top, color="white", linewidth=0.8)
    texts = format_times(timeline.times)
    return _date_changes(ax, starts[1:], [shorten(texts[first]) for first in spells.first[1:]])


def _date_changes(ax: Axes, changes: np.ndarray, texts: list[str]) -> float:
    """Dates over the band: moved sideways where they crowd, upright if many, left out if they cannot fit."""
    width, height = size_in_points(ax)
    longest = max(text_width(text, SMALL_FONT_SIZE) for text in texts)
    upright = (longest + 5) * len(texts) > 0.8 * width
    room = (LINE_HEIGHT if upright else longest + 5) / width
    if room * len(texts) >= 1:
        return 0
    left, right = ax.get_xlim()
    wanted = (changes - left) / (right - left)
    placed = room / 2 + (1 - room) * spread((wanted - room / 2) / (1 - room), room / (1 - room))
    joins = [
        [(at, 1), (at, 1 + 2 / height), (x, 1 + 8 / height)]
        for at, x in zip(wanted, placed, strict=True)
    ]
    ax.add_collection(
        LineCollection(joins, colors=INK, linewidths=0.5, transform=ax.transAxes, clip_on=False),
        autolim=False,
    )
    style = literal(texts, SMALL_FONT_SIZE)
    for text, x in zip(texts, placed, strict=True):
        ax.text(
            x,
            1 + 9.5 / height,
            text,
            transform=ax.transAxes,
            ha="center",
            va="bottom",
            rotation=90 * upright,
            **style,
        )
    return 10 + (longest if upright else LINE_HEIGHT)
