"""Figures of the mixing weights: alpha by curve, and gamma through time."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.patches import Patch
from matplotlib.ticker import StrMethodFormatter

from biarch.analysis.groups import Groups
from biarch.analysis.regimes import find_regimes, has_regimes
from biarch.errors import InputError
from biarch.model.result import Fit, as_result
from biarch.plot.colours import GREY, curve_colours, time_colours
from biarch.plot.dimensions import plot_size
from biarch.plot.regime_band import BAND_MIDDLE, draw_regimes
from biarch.plot.style import (
    boxes_between,
    legend_above,
    name_rows,
    name_ticks,
    quiet_axes,
    round_ticks,
    swatches,
)
from biarch.plot.thinning import (
    MOST_VECTOR_POINTS,
    bin_bounds,
    bin_means,
    order_by_archetype,
)
from biarch.plot.timeline import Spans, Timeline

MOST_BARS = 300  # more curves than this share bars
_WEIGHT_TICKS = [0, 0.25, 0.5, 0.75, 1]
_WEIGHT_TEXTS = [f"{weight:g}" for weight in _WEIGHT_TICKS]
_BAR_GAP = 1.6  # points of white between the bars of named curves
_GROUP_BAR_HEIGHT = 0.85  # of its row
_HALF_ROW = 0.5

_MOSTLY_UNDETERMINED = 0.5  # a bar is hatched if more of its curves or times are undetermined
_UNDETERMINED_KEY = "left open by gaps"
_HATCH_STYLE: dict[str, Any] = {
    "facecolor": (1, 1, 1, 0.55),
    "edgecolor": GREY,
    "hatch": "////",
    "linewidth": 0,
}


def alpha(result: Fit, ax: Axes | None = None) -> Axes:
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
    ax = quiet_axes(ax, plot_size("alpha", result), spines=[])
    n_curves = len(result.curves)
    noun = result._nouns.curve
    colours = curve_colours(result.k)
    order = order_by_archetype(result.arrays.alpha)
    bounds = bin_bounds(n_curves, MOST_BARS)
    weights = bin_means(result.arrays.alpha[order].T, bounds)
    layers = _layers(bounds, weights, _bottoms_with_leader_first(weights))
    _fill(ax, _sideways(layers), colours)

    if n_curves <= MOST_BARS and name_rows(ax, result.curves[order]):
        ax.hlines(bounds, 0, 1, color="white", linewidth=_BAR_GAP)
    else:
        ax.yaxis.set_major_locator(round_ticks(whole=True))
        ax.yaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
        ax.set_ylabel(f"{noun.capitalize()}s, by leading archetype")
    ax.set_xticks(_WEIGHT_TICKS, _WEIGHT_TEXTS)
    ax.set(xlim=(0, 1), ylim=(n_curves, 0), xlabel=f"Weight on each {noun} archetype (α)")

    undetermined = _undetermined_boxes(bounds, bin_means(result.open_curves[order], bounds))
    _hatch_and_add_legend(ax, _sideways(undetermined), colours, result.curve_titles)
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
    ax = quiet_axes(ax, plot_size("groups", groups), spines=[])
    colours = curve_colours(groups.result.k)
    # Each grouping moves its rows down by one more.
    groupings, _ = pd.factorize(groups.alpha.index.get_level_values(0))
    rows = np.arange(len(groups.alpha)) + groupings
    weights = groups.alpha.to_numpy().T
    for layer, left, colour in zip(weights, _bottoms(weights), colours, strict=True):
        ax.barh(rows, layer, height=_GROUP_BAR_HEIGHT, left=left, color=colour, linewidth=0)

    names = [f"{by}: {group} ({size:,})" for (by, group), size in groups.sizes.items()]
    name_ticks(ax.yaxis, rows, names)
    ax.tick_params(axis="y", length=0)
    ax.set_xticks(_WEIGHT_TICKS, _WEIGHT_TEXTS)
    ax.set(xlim=(0, 1), ylim=(rows[-1] + _HALF_ROW, -_HALF_ROW))
    ax.set_xlabel(f"Mean weight on each {groups.result._nouns.curve} archetype (α)")
    legend_above(ax, swatches(colours), groups.result.curve_titles)
    return ax


def gamma(result: Fit, ax: Axes | None = None, *, spells: bool = True, spans: Spans = ()) -> Axes:
    """Each time's weights, stacked, under a band that shows the regimes and dates their starts.

    Parameters
    ----------
    result : Result, estimator, Choice or Analysis
        A fit.
    ax : Axes, optional
        Where to draw. The default is a new figure.
    spells : bool
        Draw the band of regimes. One that is like no archetype is grey.
    spans : str, list or DataFrame, optional
        Spans of time to shade: `"2020"`, `"2007-12..2009-06"`, pairs, or a table with `start` and
        `end`.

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
    ax = quiet_axes(ax, plot_size("gamma", result), spines=[])
    timeline = Timeline(result)
    colours = time_colours(len(weights))
    bounds = bin_bounds(len(result.times))
    edges = timeline.edges[bounds]
    means = bin_means(weights, bounds)
    _fill(ax, _layers(edges, means, _bottoms(means)), colours)
    ax.set_yticks(_WEIGHT_TICKS, _WEIGHT_TEXTS)
    ax.set(ylim=(0, 1), ylabel=f"Weight on each {result._nouns.time} archetype (γ)")
    timeline.shade(ax, spans)
    timeline.label(ax)

    is_undetermined = result.open_times
    dates_height = 0.0
    if spells and has_regimes(result):
        dates_height = draw_regimes(ax, find_regimes(result), timeline, colours)
        ax.set_yticks([*_WEIGHT_TICKS, BAND_MIDDLE], [*_WEIGHT_TEXTS, "Regimes"])
    undetermined = _undetermined_boxes(edges, bin_means(is_undetermined, bounds))
    _hatch_and_add_legend(ax, undetermined, colours, result.time_titles, lift=dates_height + 2)
    return ax


def _bottoms(weights: np.ndarray) -> np.ndarray:
    """Where each weight begins, if those of a column are stacked in order."""
    return weights.cumsum(axis=0) - weights


def _bottoms_with_leader_first(weights: np.ndarray) -> np.ndarray:
    """Likewise, with each column's largest weight moved to the foot, where it is easily read."""
    archetypes = np.arange(len(weights))[:, None]
    leaders = weights.argmax(axis=0)
    pushed_up = np.where(archetypes < leaders, weights.max(axis=0), 0)
    return np.where(archetypes == leaders, 0, _bottoms(weights) + pushed_up)


def _layers(edges: np.ndarray, weights: np.ndarray, bottoms: np.ndarray) -> list[np.ndarray]:
    """For each row of weights, the stepped outline of its layer, as (position, level) pairs."""
    steps = np.repeat(edges, 2)[1:-1]
    # An outline runs along the top of its layer, and back along the bottom.
    positions = np.r_[steps, steps[::-1]]
    outlines = []
    for bottom, layer in zip(bottoms, weights, strict=True):
        levels = np.repeat(np.r_[bottom + layer, bottom[::-1]], 2)
        outlines.append(np.column_stack([positions, levels]))
    return outlines


def _sideways(outlines: list[np.ndarray]) -> list[np.ndarray]:
    """With x and y swapped, for bars that lie level."""
    return [outline[:, ::-1] for outline in outlines]


def _fill(ax: Axes, outlines: list[np.ndarray], colours: list[str]) -> None:
    is_heavy = sum(map(len, outlines)) > MOST_VECTOR_POINTS
    layers = PolyCollection(outlines, facecolors=colours, linewidths=0, rasterized=is_heavy)
    ax.add_collection(layers, autolim=False)


def _undetermined_boxes(edges: np.ndarray, shares: np.ndarray) -> list[np.ndarray]:
    """A box over each run of bars that the gaps leave undetermined, from each bar's share."""
    is_hatched = shares > _MOSTLY_UNDETERMINED
    switches = np.flatnonzero(np.diff(is_hatched, prepend=False, append=False))
    starts, ends = switches.reshape(-1, 2).T
    return boxes_between(edges[starts], edges[ends])


def _hatch_and_add_legend(
    ax: Axes, boxes: list[np.ndarray], colours: list[str], names: Sequence[str], lift: float = 0
) -> None:
    """The legend names the archetypes and, if there are boxes to hatch, the hatching."""
    handles = swatches(colours)
    if boxes:
        ax.add_collection(PolyCollection(boxes, **_HATCH_STYLE), autolim=False)
        handles.append(Patch(**_HATCH_STYLE))
        names = [*names, _UNDETERMINED_KEY]
    legend_above(ax, handles, names, lift)
