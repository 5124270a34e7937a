"""Heat maps of a result: Z, and the residuals."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import FuncNorm, Normalize

from biarch.findings.wording import shorten
from biarch.model.fit_sections import FILLED_KEY
from biarch.model.prose import value_texts
from biarch.model.result import Result
from biarch.parallel.matrices import fetch
from biarch.plot.colour_grids import (
    DIVERGING,
    SEQUENTIAL,
    colour_bar,
    colour_scale,
    draw_cells,
    draw_through_time,
    print_cells,
)
from biarch.plot.colours import INK, curve_colours, time_colours
from biarch.plot.dimensions import plot_size
from biarch.plot.lettering import FONT_SIZE, text_width
from biarch.plot.plotted_values import fitted_scale
from biarch.plot.style import area_in_points, middles, name_rows, name_ticks, quiet_axes
from biarch.plot.subplots import by_indicator
from biarch.plot.thinning import order_by_archetype, rows_to_read, trace, value_range, worst_rows
from biarch.plot.timeline import Timeline, slant_names

MOST_RESIDUAL_ROWS = 150
_WORST_KEPT = 5  # a sample always holds the worst-fitted curves, which the reader looks for
_COLOURED_QUANTILE = 0.995  # of the absolute errors, so that a few huge ones do not bleach the rest
_ROUNDING = 1e-9  # errors under this share of the fitted values must not pass for a pattern

_NAME_GAP = 4  # points between level names
_SWATCH_TICKS: dict[str, Any] = {"length": 6, "width": 7}
_STAR_SIZE = 3


@by_indicator
def heatmap(result: Result, ax: Axes | None = None) -> Axes:
    """Z: each curve archetype's value in each time archetype, or at each time if there are none.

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
    ax = quiet_axes(ax, plot_size("heatmap", result), spines=[])
    values = result.archetypes.to_numpy()
    marks = result.archetypes_marks
    is_filled = marks != ""
    norm, colour_map = _colour_scale(result, values)
    if result.c is None:
        known = np.where(is_filled, np.nan, values)
        image = draw_through_time(ax, Timeline(result), known, norm, colour_map)
        colour_bar(ax, image, "Value")
        filled_key = "Grey rests mostly on filled gaps"
    else:
        mesh = draw_cells(ax, values, norm, colour_map)
        if not print_cells(ax, mesh, values, value_texts(result, values) + marks.astype(object)):
            colour_bar(ax, mesh, "Value")
            _star_cells(ax, is_filled)
        _name_time_archetypes(ax, result.time_titles)
        ax.set_xlabel(f"{result._nouns.time.capitalize()} archetype")
        filled_key = FILLED_KEY
    _name_archetypes(ax.yaxis, result.curve_titles, curve_colours(result.k))
    if is_filled.any():
        ax.set_title(filled_key, loc="right", fontsize=FONT_SIZE)
    ax.set(ylim=(result.k, 0), ylabel=f"{result._nouns.curve.capitalize()} archetype")
    return ax


def _colour_scale(result: Result, values: np.ndarray) -> tuple[Normalize, str]:
    """The norm and the colour map for these values of Z."""
    low, high = value_range(values)
    scale = fitted_scale(result)
    if scale and not result._first.column_scale:
        return FuncNorm((scale.scaled, scale.undo), low, high), SEQUENTIAL
    return colour_scale(low, high)


def _star_cells(ax: Axes, is_starred: np.ndarray) -> None:
    n_rows, n_columns = is_starred.shape
    rows, columns = np.nonzero(is_starred)
    x = middles(n_columns)[columns]
    y = middles(n_rows)[rows]
    ax.plot(x, y, "*", color=INK, markersize=_STAR_SIZE)


def _name_time_archetypes(ax: Axes, names: Sequence[str]) -> None:
    _name_archetypes(ax.xaxis, names, time_colours(len(names)))
    column_width = max(text_width(shorten(name)) for name in names) + _NAME_GAP
    if column_width * len(names) > area_in_points(ax).width:
        slant_names(ax)


def _name_archetypes(axis: Axis, names: Sequence[str], colours: list[str]) -> None:
    """Names whose tick marks are swatches of the archetypes' colours."""
    axis.set_tick_params(**_SWATCH_TICKS)
    name_ticks(axis, middles(len(names)), names)
    for tick, colour in zip(axis.get_major_ticks(), colours, strict=True):
        tick.tick1line.set_markeredgecolor(colour)


@by_indicator
def residuals(result: Result, ax: Axes | None = None, *, most: int = MOST_RESIDUAL_ROWS) -> Axes:
    """Observed minus fitted, by curve and time, with gaps in grey.

    Of more curves than `most`, it draws a sample.
    A result without its data shows the typical error at each time instead.

    Parameters
    ----------
    result : Result, estimator, Choice or Analysis
        A fit.
    ax : Axes, optional
        Where to draw. The default is a new figure.
    most : int
        The most curves to draw.

    Returns
    -------
    Axes
    """
    if not result._has_data:
        return _typical_errors(result, ax)
    ax = quiet_axes(ax, plot_size("residuals", result), spines=[])
    rows = rows_to_read(result, most, keep=worst_rows(result, _WORST_KEPT))
    order = order_by_archetype(result.arrays.alpha[rows])
    fit = result.arrays.alpha[rows] @ result.profiles
    data = fetch(result._data("This figure", rows).panel.values, rows)
    errors = (data - fit)[order]

    large_error = float(np.nanquantile(np.abs(errors), _COLOURED_QUANTILE))
    reach = max(large_error, _ROUNDING * np.abs(fit).max()) or 1.0
    image = draw_through_time(ax, Timeline(result), errors, Normalize(-reach, reach), DIVERGING)
    is_clipped = bool(np.nanmax(np.abs(errors)) > reach)
    colour_bar(ax, image, f"Observed − fitted{result._on_scale}", clipped=is_clipped)

    if not name_rows(ax, result.curves[rows[order]]):
        count = f"{len(rows):,}"
        if len(rows) < len(result.curves):
            count += f" of {len(result.curves):,}"
        ax.set(yticks=[], ylabel=f"{count} {result._nouns.curve}s, by leading archetype")
    ax.set_ylim(len(rows), 0)
    return ax


def _typical_errors(result: Result, ax: Axes | None) -> Axes:
    """The error at each time, which a model file keeps."""
    ax = quiet_axes(ax, plot_size("residuals", result))
    timeline = Timeline(result)
    x, y = trace(timeline.x, result.arrays.time_rmse).line.T
    ax.plot(x, y, color=INK, linewidth=1)
    ax.set(ylim=(0, None), ylabel="Typical error (RMSE)")
    timeline.label(ax)
    return ax
