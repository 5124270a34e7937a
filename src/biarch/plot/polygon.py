"""The simplex: each curve as a point between the archetypes that it mixes."""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from biarch.analysis.groups import Groups
from biarch.model.result import Result, as_result
from biarch.panel.matching import rows_named
from biarch.plot.dimensions import plot_size
from biarch.plot.label_positions import beside
from biarch.plot.lettering import (
    FONT_SIZE,
    LINE_HEIGHT,
    SMALL_FONT_SIZE,
    literal,
    shorten,
    text_width,
)
from biarch.plot.style import (
    GREY,
    INK,
    curve_colours,
    group_shades,
    legend_above,
    prepare,
    size_in_points,
    swatches,
)
from biarch.plot.thinning import sample

MOST_POINTS = 5_000
MOST_NAMED_POINTS = 40
_MARGIN = 0.12


class Frame(NamedTuple):
    corners: np.ndarray
    scale: float  # points per unit
    taken: list[np.ndarray]  # the boxes of the corners and their names, in points


def frame(ax: Axes, result: Result) -> Frame:
    """Draw the polygon, with an archetype at each corner."""
    ax.set_axis_off()
    corners = corners_of(result.k)
    low, high = corners.min(axis=0) - _MARGIN, corners.max(axis=0) + _MARGIN
    if result.k < 3:
        low, high = np.array([-1 - _MARGIN, -0.5]), np.array([1 + _MARGIN, 0.5])
    scale = float(min(size_in_points(ax) / (high - low)))
    ax.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), aspect="equal")
    ax.add_collection(LineCollection(_grid(corners), colors="#e3e3e3", linewidths=0.5, zorder=0))
    ax.plot(*np.vstack([corners, corners[:1]]).T, color=GREY, linewidth=0.8, zorder=1)
    colours = curve_colours(result.k)
    ax.scatter(
        corners[:, 0],
        corners[:, 1],
        s=110,
        facecolors="white",
        edgecolors=colours,
        linewidths=1.8,
        zorder=2,
    )
    return Frame(corners, scale, _name_corners(ax, corners, result.curve_titles, scale))


def simplex(
    result: Any,
    ax: Axes | None = None,
    *,
    label: Sequence[Hashable] | None = None,
    groups: Groups | None = None,
    by: str | None = None,
) -> Axes:
    """Curves placed by alpha among the corners of a polygon, coloured by leading archetype, or grey if open.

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
    ax = prepare(ax, plot_size("simplex", result), spines=[])
    (corners, scale, taken), colours = frame(ax, result), np.array(curve_colours(result.k))
    chosen = rows_named(result.curves, label or ())
    rows = sample(len(result.curves), MOST_POINTS, [*result.namesakes, *chosen])
    weights = result.arrays.alpha[rows]
    points, many = weights @ corners, len(rows) > 500
    area = float(np.clip(200 / np.sqrt(len(rows)), 3, 22))
    shades = np.where(result.open_curves[rows], GREY, colours[weights.argmax(axis=1)])
    if groups:
        every, key = group_shades(groups, by)
        shades = every[rows]
        legend_above(ax, swatches(list(key.values())), list(key), lift=12)
    ax.scatter(
        points[:, 0],
        points[:, 1],
        s=area,
        c=shades,
        linewidths=0,
        alpha=0.5 if many else 0.9,
        rasterized=many,
        zorder=3,
    )
    if len(chosen) or (label is None and len(rows) <= MOST_NAMED_POINTS):
        # A namesake that sits on its corner is already named there.
        named = list(chosen) or [
            row for row in rows if row not in result.namesakes or weights[row].max() < 0.97
        ]
        outline = np.linspace(corners, np.roll(corners, 1, axis=0), 200 // result.k).reshape(-1, 2)
        taken += [np.r_[point * scale, 0, 0] for point in outline]
        _name_points(
            ax,
            points[np.searchsorted(rows, named)],
            [shorten(result.curves[row]) for row in named],
            taken,
            scale,
        )
    return ax


def corners_of(k: int) -> np.ndarray:
    if k == 1:
        return np.zeros((1, 2))
    # Clockwise from the lower left, with a level base.
    angles = -np.pi / 2 - np.pi / k - 2 * np.pi * np.arange(k) / k
    return np.column_stack([np.cos(angles), np.sin(angles)]).round(12)


def _grid(corners: np.ndarray) -> list[np.ndarray]:
    """Lines of equal weight in a triangle; spokes in a larger polygon, where those have no meaning."""
    if len(corners) != 3:
        return [np.array([(0, 0), corner]) for corner in corners]
    return [
        weight * corners[index] + (1 - weight) * np.delete(corners, index, axis=0)
        for index in range(3)
        for weight in (0.25, 0.5, 0.75)
    ]


def _name_corners(
    ax: Axes, corners: np.ndarray, names: tuple[str, ...], scale: float
) -> list[np.ndarray]:
    """Name each corner from outside, and return the boxes that corners and names take up, in points."""
    taken = []
    for corner, name in zip(corners, map(shorten, names), strict=True):
        size = np.array([1.15 * text_width(name), LINE_HEIGHT])
        side = np.sign(corner[0]) if len(corners) > 3 else 0
        rise = corner[1] if side else 1 if corner[1] > 0 or len(corners) < 3 else -1
        anchor = corner * scale + (9 * side * abs(corner[0]) ** 0.5, (11 if side else 15) * rise)
        align = {-1: "right", 0: "center", 1: "left"}[int(side)]
        x, y = anchor / scale
        ax.text(x, y, name, ha=align, va="center", fontweight="bold", **literal([name], FONT_SIZE))
        taken += [
            np.r_[anchor[0] + side * size[0] / 2, anchor[1], size],
            np.r_[corner * scale, 12, 12],
        ]
    return taken


def _name_points(
    ax: Axes, points: np.ndarray, names: list[str], taken: list[np.ndarray], scale: float
) -> None:
    sizes = np.array(
        [(text_width(name, SMALL_FONT_SIZE) + 2, SMALL_FONT_SIZE + 2) for name in names]
    )
    joins = []
    for point, size, name, centre in zip(
        points * scale, sizes, names, beside(points * scale, sizes, taken), strict=True
    ):
        if centre is None:
            continue
        x, y = centre / scale
        ax.text(x, y, name, ha="center", va="center", **literal([name], SMALL_FONT_SIZE))
        nearest = np.clip(point, centre - size / 2, centre + size / 2)
        if np.hypot(*(nearest - point)) > 6:
            joins.append(np.array([point, nearest]) / scale)
    ax.add_collection(
        LineCollection(joins, colors=INK, linewidths=0.4, zorder=1, clip_on=False), autolim=False
    )
