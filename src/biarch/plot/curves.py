"""Figures of curves through time: the archetypes among the data, and the fit of single curves."""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D

from biarch.analysis.groups import Groups
from biarch.findings.wording import decimals_for, number, shorten
from biarch.model.arrays import MOSTLY
from biarch.model.result import Result
from biarch.panel.matching import rows_named
from biarch.plot.colours import GREY, INK, colours_by_group, curve_colours, curve_dashes
from biarch.plot.dimensions import plot_size
from biarch.plot.label_positions import spread
from biarch.plot.lettering import LINE_HEIGHT, literal
from biarch.plot.plotted_values import fitted_values, observed_values
from biarch.plot.style import (
    area_in_points,
    legend_of,
    quiet_axes,
    round_ticks,
    rule_lanes,
    scale_like,
    title_lane,
)
from biarch.plot.subplots import by_indicator
from biarch.plot.thinning import (
    MOST_VECTOR_POINTS,
    Trace,
    rows_to_read,
    trace,
    value_range,
    worst_rows,
)
from biarch.plot.timeline import Spans, Timeline

MOST_BACKGROUND_CURVES = 300
_MANY_ARCHETYPES = 8  # from this many on, their lines are thinner so as to hide less

# Line widths. The model is bold and the data are fine, so that both show where they coincide.
_MODEL_WIDTH = 1.7
_CROWDED_WIDTH = 1.2
_LABELLED_WIDTH = 0.8
_DATA_WIDTH = 0.7
_BACKGROUND_WIDTH = 0.55
_FILLED_THINNING = 0.6  # of an archetype's width, where it rests on filled gaps
_DOT_AREA = 12  # per unit of its line's width
_POINTS_PER_DOT = 5  # a dot weighs on the file like several points of a line

# The background fades with the root of its number of curves, within limits.
_OPACITY_SCALE = 3
_OPACITY_LIMITS = (0.2, 0.7)

# Points to the right of the plotting area: a join's start, bend and end, and then the name.
_MARGIN_STOPS = np.array([2, 11, 18, 21])
_SWATCH_STYLE: dict[str, Any] = {"s": 28, "marker": "s", "linewidths": 0, "zorder": 3}

_LANE_FILLED = 0.72  # the rest of a lane holds its title
_TITLE_GAP = 0.04  # of a lane
_MOST_LANE_INTERVALS = 4  # between ticks

# A curve with few values is easy to fit, so the best fit is taken among the well observed.
_WELL_OBSERVED = 0.5  # this share of a curve's cells is always enough
_WELL_OBSERVED_QUANTILE = 0.75  # in a sparser panel, the fullest quarter of the curves count


class _LineEnd(NamedTuple):
    level: float
    name: Hashable
    colour: str


@by_indicator
def archetypes(
    result: Result,
    ax: Axes | None = None,
    *,
    label: Sequence[Hashable] = (),
    spans: Spans = (),
    groups: Groups | None = None,
    by: str | None = None,
) -> Axes:
    """The curve archetypes, each in its own colour and dashes, over the curves in grey.

    Of many curves, it draws a sample.

    Parameters
    ----------
    result : Result, estimator, Choice or Analysis
        A fit.
    ax : Axes, optional
        Where to draw. The default is a new figure.
    label : list, optional
        Curves to name.
    spans : str, list or DataFrame, optional
        Spans of time to shade: `"2020"`, `"2007-12..2009-06"`, pairs, or a table with `start` and
        `end`.
    groups : Groups, optional
        Colour the curves by group.
    by : str, optional
        Which of the groupings. The default is the first.

    Returns
    -------
    Axes
    """
    ax = quiet_axes(ax, plot_size("archetypes", result))
    timeline = Timeline(result)
    keys: dict[str, Artist] = {}
    if result._has_data:
        keys = _draw_background(ax, result, timeline, groups, by)
    is_filled = result.arrays.filled > MOSTLY
    if is_filled.any():
        keys["rests mostly on filled gaps"] = Line2D([], [], color=INK, linewidth=1, linestyle=":")
    legend_of(ax, keys)

    ends = _draw_archetypes(ax, result, timeline, is_filled)
    ends += _draw_labelled(ax, result, timeline, label)
    timeline.shade(ax, spans)
    scale_like(result, ax)
    ax.autoscale_view()
    timeline.label(ax)
    _name_line_ends(ax, ends)
    return ax


def _draw_background(
    ax: Axes, result: Result, timeline: Timeline, groups: Groups | None, by: str | None
) -> dict[str, Artist]:
    """Draw the data faintly, and return the legend's key for each group."""
    rows = rows_to_read(result, MOST_BACKGROUND_CURVES)
    traces = [trace(timeline.x, values) for values in observed_values(result, rows)]
    colours = [GREY]
    keys: dict[str, Artist] = {}
    if groups:
        of_curves, of_groups = colours_by_group(groups, by)
        colours = of_curves[rows].tolist()
        keys = {name: Line2D([], [], color=colour) for name, colour in of_groups.items()}
    opacity = float(np.clip(_OPACITY_SCALE / np.sqrt(len(rows)), *_OPACITY_LIMITS))
    _draw(ax, traces, colours, width=_BACKGROUND_WIDTH, opacity=opacity)
    return keys


def _draw_archetypes(
    ax: Axes, result: Result, timeline: Timeline, is_filled: np.ndarray
) -> list[_LineEnd]:
    curves = result.archetype_curves.to_numpy()
    colours = curve_colours(result.k)
    width = _MODEL_WIDTH if result.k < _MANY_ARCHETYPES else _CROWDED_WIDTH
    if is_filled.any():
        # Dots along the whole curve show wherever the line over them is broken.
        whole = [trace(timeline.x, values) for values in curves]
        _draw(ax, whole, colours, width=_FILLED_THINNING * width, dashes=[":"])
    known = np.where(is_filled, np.nan, curves)
    broken = [trace(timeline.x, values, join=False) for values in known]
    _draw(ax, broken, colours, width=width, dashes=curve_dashes(result.k))
    return list(map(_LineEnd, curves[:, -1], result.curve_titles, colours))


def _draw_labelled(
    ax: Axes, result: Result, timeline: Timeline, labels: Sequence[Hashable]
) -> list[_LineEnd]:
    """Draw these curves in ink. Without the data, their fitted values stand in."""
    values_of = observed_values if result._has_data else fitted_values
    ends = []
    for row in rows_named(result.curves, labels):
        (values,) = values_of(result, np.array([row]))
        known = values[~np.isnan(values)]
        if len(known):
            _draw(ax, [trace(timeline.x, values)], [INK], width=_LABELLED_WIDTH)
            ends.append(_LineEnd(known[-1], result.curves[row], INK))
    return ends


def _name_line_ends(ax: Axes, ends: list[_LineEnd]) -> None:
    """Names in the right margin, each joined to its line, so that no colour has to be looked up."""
    area = area_in_points(ax)
    colours = [end.colour for end in ends]
    # Positions from here on are shares of the plotting area.
    scaled = ax.yaxis.get_transform().transform
    low, high = scaled(np.array(ax.get_ylim()))
    levels = scaled(np.array([end.level for end in ends]))
    wanted = (levels - low) / (high - low)
    placed = spread(wanted, LINE_HEIGHT / area.height)
    start_x, bend_x, end_x, name_x = 1 + _MARGIN_STOPS / area.width

    in_margin: dict[str, Any] = {"transform": ax.transAxes, "clip_on": False}
    joins = [
        [(start_x, line_y), (bend_x, name_y), (end_x, name_y)]
        for line_y, name_y in zip(wanted, placed, strict=True)
    ]
    lines = LineCollection(joins, colors=colours, linewidths=1, linestyles=":", **in_margin)
    ax.add_collection(lines, autolim=False)
    swatch_x = np.full(len(ends), end_x - 2 / area.width)
    ax.scatter(swatch_x, placed, c=colours, **_SWATCH_STYLE, **in_margin)
    for end, y in zip(ends, placed, strict=True):
        name = shorten(end.name)
        ax.text(name_x, y, name, transform=ax.transAxes, va="center_baseline", **literal([name]))


@by_indicator
def fitted(
    result: Result, ax: Axes | None = None, *, curves: Sequence[Hashable] | None = None
) -> Axes:
    """Observed against fitted values, one curve under another, each on its own scale.

    `curves` are labels. The default is the best-fitted curve, the median one and the worst.

    Parameters
    ----------
    result : Result, estimator, Choice or Analysis
        A fit.
    ax : Axes, optional
        Where to draw. The default is a new figure.
    curves : list, optional
        The labels of the curves to draw.

    Returns
    -------
    Axes
    """
    if curves is None:
        roles = _typical_rows(result)
    else:
        roles = dict.fromkeys(rows_named(result.curves, curves), "")
    ax = quiet_axes(ax, plot_size("fitted", result), spines=["bottom"])
    timeline = Timeline(result)
    colours = curve_colours(result.k)
    keys: dict[str, Artist] = {}
    if result._has_data:
        keys["observed"] = Line2D([], [], color=INK, linewidth=_DATA_WIDTH)
    keys["fitted (in colour)"] = Line2D([], [], color=GREY, linewidth=_MODEL_WIDTH)

    ticks: dict[float, str] = {}
    # Lanes are numbered from the bottom, and the first curve goes on top.
    for index, (row, role) in enumerate(reversed(roles.items())):
        lane = _Lane(result, row, index)
        lane.draw(ax, timeline, colours[result.arrays.alpha[row].argmax()])
        ticks |= lane.ticks()
        if lane.is_gap.any():
            dotted = Line2D([], [], color=GREY, linewidth=1, linestyle=":")
            keys["fitted where there are no data"] = dotted
        error = number(result.arrays.curve_rmse[row])
        title = f"{shorten(result.curves[row])}: {role}typical error {error}"
        title_lane(ax, index + _LANE_FILLED + _TITLE_GAP, title)

    ax.set_yticks(list(ticks), list(ticks.values()))
    rule_lanes(ax, len(roles))
    timeline.label(ax)
    legend_of(ax, keys)
    return ax


class _Lane:
    """One curve and its fit, on a scale of their own, in the strip from `index` to `index + 1`."""

    def __init__(self, result: Result, row: int, index: int) -> None:
        self.index = index
        (self.fit,) = fitted_values(result, np.array([row]))
        (self.data,) = observed_values(result, np.array([row]))
        # Without the data, nobody knows where the gaps were.
        self.is_gap = np.isnan(self.data) & result._has_data
        self.low, self.high = _range_shown(self.fit, self.data, self.is_gap)

    def draw(self, ax: Axes, timeline: Timeline, colour: str) -> None:
        fit = self._heights(np.where(self._shows(self.fit), self.fit, np.nan))
        if self.is_gap.any():
            _draw(ax, [trace(timeline.x, fit, join=False)], [colour], width=1, dashes=":")
        fit_at_data = np.where(self.is_gap, np.nan, fit)
        _draw(ax, [trace(timeline.x, fit_at_data, join=False)], [colour], width=_MODEL_WIDTH)
        _draw(ax, [trace(timeline.x, self._heights(self.data))], [INK], width=_DATA_WIDTH)

    def ticks(self) -> dict[float, str]:
        """The text of each round level, by its height in the figure."""
        levels = np.asarray(round_ticks(_MOST_LANE_INTERVALS).tick_values(self.low, self.high))
        levels = levels[self._shows(levels)]
        return dict(zip(self._heights(levels), _level_texts(levels), strict=True))

    def _shows(self, values: np.ndarray) -> np.ndarray:
        return (values >= self.low) & (values <= self.high)

    def _heights(self, values: np.ndarray) -> np.ndarray:
        return self.index + _LANE_FILLED * (values - self.low) / (self.high - self.low)


def _range_shown(fit: np.ndarray, data: np.ndarray, is_gap: np.ndarray) -> tuple[float, float]:
    """In the gaps, the fit is followed only as far again as the rest of the curve reaches."""
    fit_at_data = fit[~is_gap]
    if len(fit_at_data) <= 1:  # too few to set a range
        fit_at_data = fit
    low, high = value_range(np.concatenate([fit_at_data, data]))
    lowest_allowed = 2 * low - high
    highest_allowed = 2 * high - low
    return max(min(low, fit.min()), lowest_allowed), min(max(high, fit.max()), highest_allowed)


def _level_texts(levels: np.ndarray) -> list[str]:
    """Round levels without trailing zeros."""
    decimals = decimals_for(levels)
    in_full = levels.round(decimals)
    for fewer in range(decimals):
        if (levels.round(fewer) == in_full).all():
            decimals = fewer
            break
    return [number(level, decimals) for level in levels]


def _typical_rows(result: Result) -> dict[int, str]:
    """The best, median and worst fitted rows, each with the words for its title."""
    worst_first = worst_rows(result, len(result.curves))
    observed_shares = result.arrays.curve_observed[worst_first]
    enough = min(np.quantile(observed_shares, _WELL_OBSERVED_QUANTILE), _WELL_OBSERVED)
    best = worst_first[observed_shares >= enough][-1]
    median = worst_first[len(worst_first) // 2]
    worst = worst_first[0]
    return {int(best): "best fit, ", int(median): "median fit, ", int(worst): "worst fit, "}


def _draw(
    ax: Axes,
    traces: list[Trace],
    colours: list[str],
    *,
    width: float,
    opacity: float = 1.0,
    dashes: Any = "-",
) -> None:
    """One collection for all the lines, as an image if vectors would make the file heavy.

    `colours` has one colour for them all, or one for each.
    """
    lines = [each.line for each in traces]
    dot_counts = [len(each.dots) for each in traces]
    n_points = sum(map(len, lines)) + _POINTS_PER_DOT * sum(dot_counts)
    shared: dict[str, Any] = {"alpha": opacity, "rasterized": n_points > MOST_VECTOR_POINTS}
    ax.add_collection(
        LineCollection(lines, colors=colours, linewidths=width, linestyles=dashes, **shared)
    )
    if not any(dot_counts):
        return
    x, y = np.concatenate([each.dots for each in traces]).T
    if len(colours) > 1:
        colours = np.repeat(colours, dot_counts).tolist()
    ax.scatter(x, y, s=_DOT_AREA * width, color=colours, linewidths=0, zorder=2, **shared)
