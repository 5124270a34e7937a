"""Figures of a table, whose columns have no order: the sorted data, and the profiles."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import to_rgba_array
from matplotlib.lines import Line2D

from biarch.model.column_section import most_telling
from biarch.model.result import Result
from biarch.panel.times import format_times
from biarch.parallel.matrices import fetch
from biarch.plot.colour_grids import MISSING_COLOUR, colour_bar, colour_scale
from biarch.plot.colours import GREY, INK, curve_colours, time_colours
from biarch.plot.dimensions import MOST_NAMED_ROWS, plot_size
from biarch.plot.lettering import FONT_SIZE
from biarch.plot.style import (
    area_in_points,
    legend_above,
    middles,
    name_rows,
    name_ticks,
    quiet_axes,
    round_ticks,
    swatches,
)
from biarch.plot.subplots import by_indicator
from biarch.plot.thinning import order_by_archetype, sample, value_range

MOST_ROWS = 300
MOST_COLUMNS = 200
MOST_NAMED_COLUMNS = 45  # upright names that fit the width
_COLOURED = (0.01, 0.99)  # quantiles, so that a few far values do not bleach the rest
_USUAL = (0.05, 0.95)  # quantiles of a column, which lie behind the profiles
_STRIP = 7  # points, for the colours of the leading archetypes
_STAGGER = 0.6  # of a line, so that equal values do not hide each other
_MARKERS = "osD^vP<>Xp"  # which tell the archetypes apart in greyscale


@by_indicator
def matrix(result: Result, ax: Axes | None = None) -> Axes:
    """The data, with the rows and the columns each sorted by their leading archetype.

    Of a large table it draws some of the rows, and the columns where the archetypes differ most.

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
    ax = quiet_axes(ax, plot_size("matrix", result), spines=[])
    arrays = result.arrays
    rows = sample(len(result.curves), MOST_ROWS, keep=result.namesakes)
    rows = rows[order_by_archetype(arrays.alpha[rows])]
    n_columns = len(result.times)
    columns = most_telling(result, n_columns if n_columns <= MOST_COLUMNS else MOST_NAMED_COLUMNS)
    # Without column archetypes, a column goes with the row archetype that is highest in it.
    leanings = (arrays.archetype_curves if arrays.gamma is None else arrays.gamma).T
    columns = columns[order_by_archetype(leanings[columns])]

    values = fetch(result._data("This figure", rows).panel.values, rows, columns)
    ends = np.nanquantile(values, _COLOURED)
    low, high = value_range(ends if ends[1] > ends[0] else values)
    norm, colour_map = colour_scale(low, high)
    ax.set_facecolor(MISSING_COLOUR)
    extent = (0, len(columns), len(rows), 0)
    image = ax.imshow(values, colour_map, norm, aspect="auto", interpolation="none", extent=extent)
    is_clipped = bool(np.nanmin(values) < low or np.nanmax(values) > high)
    colour_bar(ax, image, f"Value{result._on_scale}", clipped=is_clipped)

    colours = curve_colours(result.k)
    titles = list(result.curve_titles)
    _mark_leaders(ax, ax.yaxis, arrays.alpha[rows].argmax(axis=1), colours)
    if result.c:
        of_columns = time_colours(result.c)
        _mark_leaders(ax, ax.xaxis, leanings[columns].argmax(axis=1), of_columns)
        colours += of_columns
        titles += result.time_titles
    legend_above(ax, swatches(colours), titles)
    _name_sides(ax, result, rows, columns)
    return ax


def _mark_leaders(ax: Axes, axis: Axis, leaders: np.ndarray, colours: list[str]) -> None:
    """A strip of the archetypes' colours along one side, and a line wherever it changes."""
    area = area_in_points(ax)
    pixels = to_rgba_array(colours)[leaders]
    changes = np.flatnonzero(np.diff(leaders)) + 1
    if axis is ax.yaxis:
        width = _STRIP / area.width
        strip = ax.inset_axes((-width, 0, 0.8 * width, 1))
        strip.imshow(pixels[:, None], aspect="auto", interpolation="none")
        ax.hlines(changes, *ax.get_xlim(), color=INK, linewidth=0.6)
    else:
        height = _STRIP / area.height
        strip = ax.inset_axes((0, -height, 1, 0.8 * height))
        strip.imshow(pixels[None], aspect="auto", interpolation="none")
        ax.vlines(changes, *ax.get_ylim(), color=INK, linewidth=0.6)
    strip.set_axis_off()


def _name_sides(ax: Axes, result: Result, rows: np.ndarray, columns: np.ndarray) -> None:
    if not name_rows(ax, format_times(result.curves[rows])):
        ax.set_yticks([])
        ax.set_ylabel(_counted(len(rows), len(result.curves), "rows"), labelpad=2 * _STRIP)
    if len(columns) <= MOST_NAMED_COLUMNS:
        name_ticks(ax.xaxis, middles(len(columns)), format_times(result.times[columns]))
        ax.tick_params(axis="x", labelrotation=90)
    else:
        ax.set_xticks([])
        ax.set_xlabel(f"{len(columns):,} columns", labelpad=2 * _STRIP)
    if len(columns) < len(result.times):
        ax.set_xlabel(_of_the_columns(result, columns))
    ax.tick_params(length=0, pad=_STRIP + FONT_SIZE / 3)


def _counted(shown: int, total: int, noun: str) -> str:
    return f"{total:,} {noun}" if shown == total else f"{shown:,} of {total:,} {noun}"


def _of_the_columns(result: Result, columns: np.ndarray) -> str:
    counted = _counted(len(columns), len(result.times), "columns")
    return f"The {counted} where the archetypes differ most"


@by_indicator
def profiles(result: Result, ax: Axes | None = None) -> Axes:
    """Each row archetype's value in each column, over the middle 90% of that column in grey.

    Of a wide table it draws the columns where the archetypes differ most.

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
    ax = quiet_axes(ax, plot_size("profiles", result), spines=["bottom"])
    curves = result.arrays.archetype_curves
    columns = most_telling(result, MOST_NAMED_ROWS)
    columns = columns[order_by_archetype(curves.T[columns])]
    y = middles(len(columns))
    if result._has_data:
        rows = sample(len(result.curves), MOST_ROWS)
        values = fetch(result._data("This figure", rows).panel.values, rows, columns)
        has_values = ~np.isnan(values).all(axis=0)
        low, high = np.nanquantile(values[:, has_values], _USUAL, axis=0)
        ax.hlines(y[has_values], low, high, color=GREY, alpha=0.35, linewidth=4)

    handles: list[Line2D] = []
    for place, colour in enumerate(curve_colours(result.k)):
        marker = _MARKERS[place % len(_MARKERS)]
        heights = y + _STAGGER * ((place + 0.5) / result.k - 0.5)
        handles += ax.plot(curves[place, columns], heights, marker, color=colour, markersize=4.5)
    legend_above(ax, handles, result.curve_titles)
    name_ticks(ax.yaxis, y, format_times(result.times[columns]))
    ax.tick_params(axis="y", length=0)
    ax.grid(axis="y", color="#eeeeee", linewidth=0.6)
    ax.xaxis.set_major_locator(round_ticks())
    ax.set(ylim=(len(columns), 0), xlabel=f"Value{result._on_scale}", axisbelow=True)
    if len(columns) < len(result.times):
        ax.set_ylabel(_of_the_columns(result, columns))
    return ax
