"""The simplex: each curve as a point between the archetypes that it mixes."""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from biarch.analysis.groups import Groups
from biarch.findings.wording import shorten
from biarch.model.result import Fit, Result, as_result
from biarch.panel.matching import rows_named
from biarch.plot.colours import GREY, INK, colours_by_group, curve_colours
from biarch.plot.dimensions import plot_size
from biarch.plot.label_positions import beside
from biarch.plot.lettering import LINE_HEIGHT, SMALL_FONT_SIZE, literal, text_width
from biarch.plot.style import area_in_points, legend_above, quiet_axes, swatches
from biarch.plot.thinning import sample

TRIANGLE = 3  # the most corners at which each mixture has a point of its own
LEGEND_LIFT = 12  # points, to clear the name of the top corner
MOST_POINTS = 5_000  # of more curves, a sample is drawn
MOST_NAMED_POINTS = 40  # with more, names are given only on request

# The polygon, whose corners lie on the unit circle.
_MARGIN = 0.12  # about it, for the rings at the corners
_SEGMENT_HALF_HEIGHT = 0.5  # fewer than three corners lie on a line, which needs room for names
_CORNER_DECIMALS = 12  # so that a corner on an axis is at exactly 0, and has no side
_GRID_WEIGHTS = (0.25, 0.5, 0.75)
_GRID_STYLE: dict[str, Any] = {"colors": "#e3e3e3", "linewidths": 0.5, "zorder": 0}
_OUTLINE_STYLE: dict[str, Any] = {"color": GREY, "linewidth": 0.8, "zorder": 1}
_RING_STYLE: dict[str, Any] = {"s": 110, "facecolors": "white", "linewidths": 1.8, "zorder": 2}

# The dots shrink with the root of their number, within limits.
_DOT_AREA_SCALE = 200
_DOT_AREA_LIMITS = (3, 22)
_MANY_POINTS = 500  # more are fainter, so that their density shows, and are stored as an image
_FEW_DOTS_STYLE: dict[str, Any] = {"alpha": 0.9, "rasterized": False, "zorder": 3}
_MANY_DOTS_STYLE = _FEW_DOTS_STYLE | {"alpha": 0.5, "rasterized": True}

# Names. Lengths are in points.
_NAME_OFFSET = 15  # of a name straight over or under its corner
_SIDE_NAME_OFFSET = (9, 11)  # across and up, of a name beside its corner
_BOLD_WIDENING = 1.15
_RING_EXTENT = (12, 12)
_ON_CORNER = 0.97  # a namesake with this weight sits on its corner, and is already named there
_OUTLINE_POINTS = 200  # stand for the outline, which names must keep off
_FAR_NAME = 6  # a name that is further from its point is joined to it
_JOIN_STYLE: dict[str, Any] = {"colors": INK, "linewidths": 0.4, "zorder": 1, "clip_on": False}


class Polygon(NamedTuple):
    corners: np.ndarray
    scale: float  # points per unit
    taken: list[np.ndarray]  # the boxes of the corners and their names, in points


def simplex(
    result: Fit,
    ax: Axes | None = None,
    *,
    label: Sequence[Hashable] | None = None,
    groups: Groups | None = None,
    by: str | None = None,
) -> Axes:
    """Curves placed by alpha among the corners of a polygon, coloured by leading archetype.

    A curve is grey if that is undetermined.
    With `groups`, they are coloured by the grouping `by` (default: the first).
    With more than three archetypes this is a projection: different mixtures can share a point.

    Parameters
    ----------
    result : Result, estimator, Choice or Analysis
        A fit.
    ax : Axes, optional
        Where to draw. The default is a new figure.
    label : list, optional
        Curves to name.
    groups : Groups, optional
        Colour the curves by group.
    by : str, optional
        Which of the groupings. The default is the first.

    Returns
    -------
    Axes
    """
    result = as_result(result)
    ax = quiet_axes(ax, plot_size("simplex", result), spines=[])
    polygon = draw_polygon(ax, result)
    labelled = rows_named(result.curves, label or ())
    rows = sample(len(result.curves), MOST_POINTS, keep=[*result.namesakes, *labelled])
    weights = result.arrays.alpha[rows]
    points = weights @ polygon.corners

    if groups:
        of_curves, of_groups = colours_by_group(groups, by)
        colours = of_curves[rows]
        legend_above(ax, swatches(list(of_groups.values())), list(of_groups), lift=LEGEND_LIFT)
    else:
        of_leaders = np.array(curve_colours(result.k))[weights.argmax(axis=1)]
        colours = np.where(result.open_curves[rows], GREY, of_leaders)
    _draw_dots(ax, points, colours)

    if len(labelled):
        named = list(labelled)
    elif label is None and len(rows) <= MOST_NAMED_POINTS:
        named = [row for row in rows if not _is_named_at_corner(result, row)]
    else:
        return ax
    names = [shorten(result.curves[row]) for row in named]
    _name_points(ax, polygon, points[np.searchsorted(rows, named)], names)
    return ax


def draw_polygon(ax: Axes, result: Result) -> Polygon:
    """Draw the polygon, with an archetype at each corner."""
    corners = corners_of(result.k)
    if result.k < TRIANGLE:
        high = np.array([1 + _MARGIN, _SEGMENT_HALF_HEIGHT])
        low = -high
    else:
        high = corners.max(axis=0) + _MARGIN
        low = corners.min(axis=0) - _MARGIN
    scale = float(min(area_in_points(ax) / (high - low)))
    x_limits, y_limits = zip(low, high, strict=True)
    ax.set_axis_off()
    ax.set(xlim=x_limits, ylim=y_limits, aspect="equal")

    x, y = corners.T
    ax.add_collection(LineCollection(_grid(corners), **_GRID_STYLE))
    ax.plot(np.r_[x, x[0]], np.r_[y, y[0]], **_OUTLINE_STYLE)
    ax.scatter(x, y, edgecolors=curve_colours(result.k), **_RING_STYLE)
    return Polygon(corners, scale, taken=_name_corners(ax, corners, result.curve_titles, scale))


def corners_of(k: int) -> np.ndarray:
    """Points on the unit circle, clockwise from the lower left, with a level base."""
    if k == 1:
        return np.zeros((1, 2))
    angles = -np.pi / 2 - np.pi / k - 2 * np.pi * np.arange(k) / k
    return np.column_stack([np.cos(angles), np.sin(angles)]).round(_CORNER_DECIMALS)


def _grid(corners: np.ndarray) -> list[np.ndarray]:
    """Lines of equal weight in a triangle. Other polygons have no such lines, and get spokes."""
    if len(corners) != TRIANGLE:
        return [np.array([(0, 0), corner]) for corner in corners]
    lines = []
    for index, corner in enumerate(corners):
        opposite_side = np.delete(corners, index, axis=0)
        lines += [weight * corner + (1 - weight) * opposite_side for weight in _GRID_WEIGHTS]
    return lines


def _draw_dots(ax: Axes, points: np.ndarray, colours: np.ndarray) -> None:
    area = float(np.clip(_DOT_AREA_SCALE / np.sqrt(len(points)), *_DOT_AREA_LIMITS))
    style = _MANY_DOTS_STYLE if len(points) > _MANY_POINTS else _FEW_DOTS_STYLE
    x, y = points.T
    ax.scatter(x, y, s=area, c=colours, linewidths=0, **style)


def _is_named_at_corner(result: Result, row: int) -> bool:
    return row in result.namesakes and result.arrays.alpha[row].max() >= _ON_CORNER


def _name_corners(
    ax: Axes, corners: np.ndarray, names: tuple[str, ...], scale: float
) -> list[np.ndarray]:
    """Name each corner from outside, and return the boxes of corners and names, in points."""
    taken = []
    for corner, name in zip(corners, map(shorten, names), strict=True):
        side, offset = _name_place(corner, len(corners))
        anchor = corner * scale + offset
        alignment = {-1: "right", 0: "center", 1: "left"}[side]
        x, y = anchor / scale
        ax.text(x, y, name, ha=alignment, va="center", fontweight="bold", **literal([name]))

        width = _BOLD_WIDENING * text_width(name)
        centre = anchor + np.array([side * width / 2, 0])
        taken.append(np.r_[centre, width, LINE_HEIGHT])
        taken.append(np.r_[corner * scale, _RING_EXTENT])
    return taken


def _name_place(corner: np.ndarray, k: int) -> tuple[int, tuple[float, float]]:
    """The side of a corner that its name goes on (-1 for left, 0 or 1), and the name's offset."""
    x, y = corner
    if k > TRIANGLE and x != 0:
        side = int(np.sign(x))
        across, up = _SIDE_NAME_OFFSET
        return side, (across * side * np.sqrt(abs(x)), up * y)
    if y > 0 or k < TRIANGLE:
        return 0, (0, _NAME_OFFSET)
    return 0, (0, -_NAME_OFFSET)


def _name_points(ax: Axes, polygon: Polygon, points: np.ndarray, names: list[str]) -> None:
    """Name each point that has room beside it."""
    points = points * polygon.scale
    widths = [text_width(name, SMALL_FONT_SIZE) for name in names]
    extents = np.array([(width + 2, SMALL_FONT_SIZE + 2) for width in widths])
    centres = beside(points, extents, taken=polygon.taken + _outline_boxes(polygon))
    joins = []
    for point, extent, name, centre in zip(points, extents, names, centres, strict=True):
        if centre is None:
            continue
        x, y = centre / polygon.scale
        ax.text(x, y, name, ha="center", va="center", **literal([name], SMALL_FONT_SIZE))
        nearest_in_name = np.clip(point, centre - extent / 2, centre + extent / 2)
        if np.hypot(*(nearest_in_name - point)) > _FAR_NAME:
            joins.append(np.array([point, nearest_in_name]) / polygon.scale)
    ax.add_collection(LineCollection(joins, **_JOIN_STYLE), autolim=False)


def _outline_boxes(polygon: Polygon) -> list[np.ndarray]:
    """Boxes of no extent all along the outline, in points."""
    corners = polygon.corners
    neighbours = np.roll(corners, 1, axis=0)
    outline = np.linspace(corners, neighbours, _OUTLINE_POINTS // len(corners)).reshape(-1, 2)
    return [np.r_[point * polygon.scale, 0, 0] for point in outline]
