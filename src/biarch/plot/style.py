"""What all figures share: the frame, the legend and labelled ticks."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.patches import Patch
from matplotlib.ticker import (
    FixedLocator,
    Locator,
    LogLocator,
    MaxNLocator,
    NullLocator,
    StrMethodFormatter,
)
from matplotlib.transforms import ScaledTranslation

from biarch.findings.wording import shorten
from biarch.model.result import Result
from biarch.plot.dimensions import Dimensions
from biarch.plot.lettering import FONT_SIZE, POINTS_PER_INCH, literal, text_width
from biarch.plot.plotted_values import fitted_scale
from biarch.prepare.asinh_scale import AsinhScale

_ROOM_FOR_LABELS = Dimensions(1.3, 0.9)  # inches that a new figure adds to the plotting area
_THIN = 0.6  # the width of the frame, the ticks and the grid, which should not draw the eye
_TICK_LENGTH = 3
_ROUND_STEPS = (1, 2, 5, 10)
_MOST_INTERVALS = 5  # between the ticks of an axis
_MOST_DIVIDED_DECADES = 3  # with more, ticks at 2 and 5 would crowd a log axis
_HIGHEST_POWER = 100  # of ten with a tick. Those outside the limits are not drawn.

_LANE_MARGIN = 0.06  # under the lowest lane, so that a line at its foot is not cut

_LEGEND_GAP = 4  # points above the plotting area
_LEGEND_KEY_WIDTH = 3.2 * FONT_SIZE  # the handle, its pad and the spacing of columns, as below
_LEGEND_STYLE: dict[str, Any] = {
    "frameon": False,
    "fontsize": FONT_SIZE,
    "borderpad": 0,
    "borderaxespad": 0,
    "handlelength": 1.3,
    "handletextpad": 0.5,
    "columnspacing": 1.4,
    "labelspacing": 0.3,
}


def quiet_axes(
    ax: Axes | None, area: Dimensions, spines: Sequence[str] = ("left", "bottom")
) -> Axes:
    """The Axes to draw on, with a quiet frame. A new figure gets a plotting area of `area`."""
    if ax is None:
        from matplotlib import pyplot  # only here, since it starts a backend

        width = area.width + _ROOM_FOR_LABELS.width
        height = area.height + _ROOM_FOR_LABELS.height
        ax = pyplot.figure(figsize=(width, height), layout="constrained").add_subplot()
    quieten(ax, spines)
    return ax


def quieten(ax: Axes, spines: Sequence[str] = ()) -> None:
    """Thin lines, small type, and only these sides of the frame."""
    for side, spine in ax.spines.items():
        spine.set_visible(side in spines)
        spine.set_linewidth(_THIN)
    ax.tick_params(labelsize=FONT_SIZE, length=_TICK_LENGTH, width=_THIN)
    for axis in (ax.xaxis, ax.yaxis):
        axis.label.set_fontsize(FONT_SIZE)
        axis.get_offset_text().set_fontsize(FONT_SIZE)


def area_in_points(ax: Axes) -> Dimensions:
    """The width and height of the plotting area."""
    pixels = ax.get_position(original=True).transformed(ax.figure.transSubfigure)
    width = pixels.width * POINTS_PER_INCH / ax.figure.dpi
    height = pixels.height * POINTS_PER_INCH / ax.figure.dpi
    return Dimensions(width, height)


def round_ticks(most: int = _MOST_INTERVALS, whole: bool = False) -> MaxNLocator:
    """Few ticks, at multiples of 1, 2 or 5."""
    return MaxNLocator(most, steps=_ROUND_STEPS, integer=whole)


def middles(count: int) -> np.ndarray:
    """The middles of this many rows or columns of width 1, which begin at 0."""
    return np.arange(count) + 0.5


def name_ticks(axis: Axis, at: Sequence[float] | np.ndarray, names: Sequence[object]) -> None:
    texts = [shorten(name) for name in names]
    axis.set_ticks(at, texts, **literal(texts))


def name_rows(ax: Axes, names: Sequence[object]) -> bool:
    """Name rows 0, 1, ... at their middles, if all the names fit. Returns whether they did."""
    if len(names) * FONT_SIZE > area_in_points(ax).height:
        return False
    name_ticks(ax.yaxis, middles(len(names)), names)
    ax.tick_params(axis="y", length=0)
    return True


def rule_lanes(ax: Axes, n_lanes: int) -> None:
    """For curves one under another, each in a lane of height 1: grid lines in place of ticks."""
    ax.tick_params(axis="y", length=0)
    ax.grid(axis="y", color="#e6e6e6", linewidth=_THIN)
    ax.set(ylim=(-_LANE_MARGIN, n_lanes - _LANE_MARGIN), axisbelow=True)


def title_lane(ax: Axes, y: float, title: str, **style: Any) -> None:
    """Write a title at the left edge, standing on the level `y`."""
    ax.text(
        0, y, title, transform=ax.get_yaxis_transform(), va="bottom", **style, **literal([title])
    )


def boxes_between(
    lefts: np.ndarray, rights: np.ndarray, bottom: float = 0, top: float = 1
) -> list[np.ndarray]:
    """The corners of a row of rectangles."""
    return [
        np.array([(left, bottom), (left, top), (right, top), (right, bottom)])
        for left, right in zip(lefts, rights, strict=True)
    ]


def swatches(colours: Sequence[str]) -> list[Artist]:
    return [Patch(facecolor=colour, linewidth=0) for colour in colours]


def legend_of(ax: Axes, keys: Mapping[str, Artist], lift: float = 0) -> None:
    """A legend above the plotting area, from handles by name. Without any, there is none."""
    if keys:
        legend_above(ax, list(keys.values()), list(keys), lift)


def legend_above(
    ax: Axes, handles: Sequence[Artist], names: Sequence[object], lift: float = 0
) -> None:
    """A legend over the plotting area, where it hides nothing, `lift` points higher than usual."""
    texts = [shorten(name) for name in names]
    column_width = max(map(text_width, texts)) + _LEGEND_KEY_WIDTH
    most_columns = max(1, int(area_in_points(ax).width // column_width))
    n_rows = math.ceil(len(texts) / most_columns)
    inches_up = (_LEGEND_GAP + lift) / POINTS_PER_INCH
    legend = ax.legend(
        handles,
        # The names go in afterwards, since a legend drops those that begin with an underscore.
        ["name"] * len(texts),
        loc="lower left",
        bbox_to_anchor=(0, 1),
        bbox_transform=ax.transAxes + ScaledTranslation(0, inches_up, ax.figure.dpi_scale_trans),
        ncols=math.ceil(len(texts) / n_rows),  # as few as those rows allow, so that they are even
        **_LEGEND_STYLE,
    )
    for artist, text in zip(legend.get_texts(), texts, strict=True):
        artist.set(text=text, **literal([text]))


def scale_like(result: Result, ax: Axes) -> None:
    """Give the vertical axis the scale that was fitted, with round ticks in the data's units."""
    scale = fitted_scale(result)
    if scale is None:
        ax.yaxis.set_major_locator(round_ticks(most=6))
        return
    if isinstance(scale, AsinhScale):
        ax.set_yscale("function", functions=(scale.scaled, scale.undo))
        # Lower powers of ten would crowd together where the scale is nearly linear.
        lowest_power = np.ceil(np.log10(abs(scale.level) + scale.width))
        powers = 10.0 ** np.arange(lowest_power, _HIGHEST_POWER + 1)
        ax.yaxis.set_major_locator(FixedLocator([*-powers[::-1], 0, *powers]))
    else:
        ax.set_yscale("log")
        ax.yaxis.set_major_locator(_log_ticks(*ax.dataLim.intervaly))
        ax.yaxis.set_minor_locator(NullLocator())
    ax.yaxis.set_major_formatter(StrMethodFormatter("{x:,.12g}"))
    ax.set_ylabel(f"On the {scale.name} scale")


def _log_ticks(low: float, high: float) -> Locator:
    decades = np.log10(high / low)
    if decades < 1:
        return round_ticks(most=6)
    return LogLocator(subs=(1, 2, 5) if decades <= _MOST_DIVIDED_DECADES else (1,))
