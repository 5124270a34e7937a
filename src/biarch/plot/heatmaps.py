"""Figures that colour a grid of numbers: Z, the residuals and the RSS surface."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.collections import QuadMesh
from matplotlib.colors import FuncNorm, Normalize, PowerNorm
from matplotlib.image import AxesImage
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator

from biarch.model.headlines import FILLED_KEY
from biarch.model.result import as_result
from biarch.plot.dimensions import plot_size
from biarch.plot.lettering import FONT_SIZE, decimals_for, number, shorten, text_width, value_texts
from biarch.plot.style import (
    GREY,
    INK,
    curve_colours,
    legend_above,
    name_rows,
    name_ticks,
    prepare,
    quieten,
    round_ticks,
    size_in_points,
    time_colours,
)
from biarch.plot.subplots import by_indicator
from biarch.plot.thinning import (
    bin_bounds,
    bin_means,
    fit_and_data,
    order_by_archetype,
    rows_to_read,
    trace,
    value_range,
    worst_rows,
)
from biarch.plot.timeline import Timeline, slant_names

if TYPE_CHECKING:
    from biarch.analysis.size import Choice

MOST_RESIDUAL_ROWS = 150
MOST_COLUMNS = 420
_K_LABEL, _C_LABEL = "Curve archetypes (k)", "Time archetypes (c)"
_RSS_LABEL = "Residual sum of squares"


@by_indicator
def heatmap(result: Any, ax: Axes | None = None) -> Axes:
    """Z: the value of each curve archetype in each time archetype, or at each time if there are none.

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
    ax = prepare(ax, plot_size("heatmap", result), spines=[])
    values, marks, taming = (
        result.archetypes.to_numpy(),
        result.archetypes_marks,
        result.settings.steps.taming,
    )
    low, high = value_range(values)
    reach = max(-low, high)
    # Values of both signs are coloured about zero, which then means something.
    norm, colours = (
        (Normalize(-reach, reach), "RdBu_r") if low < 0 < high else (Normalize(low, high), "YlOrBr")
    )
    if taming:
        norm, colours = FuncNorm((taming, taming.undo), low, high), "YlOrBr"
    key = ""
    if result.c is None:
        ax.set_facecolor("#cfcfcf")
        _colour_bar(
            ax,
            _through_time(
                ax, Timeline(result), np.where(marks == "", values, np.nan), norm, colours
            ),
            "Value",
        )
        key = "Grey rests mostly on filled gaps"
    else:
        mesh, key = (
            ax.pcolormesh(values, norm=norm, cmap=colours, edgecolors="white", linewidth=1),
            FILLED_KEY,
        )
        if not _print_cells(ax, mesh, values, value_texts(result) + marks.astype(object)):
            _colour_bar(ax, mesh, "Value")
            ax.plot(*np.argwhere(marks != "").T[::-1] + 0.5, "*", color=INK, markersize=3)
        _name_archetypes(ax.xaxis, result.time_titles, time_colours(result.c))
        if (
            max(text_width(shorten(name)) + 4 for name in result.time_titles) * result.c
            > size_in_points(ax)[0]
        ):
            slant_names(ax)
        ax.set_xlabel("Time archetype")
    _name_archetypes(ax.yaxis, result.curve_titles, curve_colours(result.k))
    if (marks != "").any():
        ax.set_title(key, loc="right", fontsize=FONT_SIZE)
    ax.set(ylim=(result.k, 0), ylabel="Curve archetype")
    return ax


@by_indicator
def residuals(result: Any, ax: Axes | None = None, *, most: int = MOST_RESIDUAL_ROWS) -> Axes:
    """Observed minus fitted, by curve and time, with gaps in grey. Of more curves than `most`, it draws a sample.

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
    result = as_result(result)
    timeline = Timeline(result)
    if result.cells is None:
        ax = prepare(ax, plot_size("residuals", result))
        ax.plot(*trace(timeline.x, result.arrays.time_rmse).line.T, color=INK, linewidth=1)
        ax.set(ylim=(0, None), ylabel="Typical error (RMSE)")
        timeline.label(ax)
        return ax
    ax = prepare(ax, plot_size("residuals", result), spines=[])
    rows = rows_to_read(result, most, keep=worst_rows(result, 5))
    order = order_by_archetype(result.arrays.alpha[rows])
    fit, data = map(result.settings.steps.taming or np.asarray, fit_and_data(result, rows))
    errors = (data - fit)[order]
    # A few huge errors must not bleach the rest, nor rounding pass for a pattern.
    reach = max(float(np.nanquantile(np.abs(errors), 0.995)), 1e-9 * np.abs(fit).max()) or 1.0
    ax.set_facecolor("#cfcfcf")
    image = _through_time(ax, timeline, errors, Normalize(-reach, reach), "RdBu_r")
    _colour_bar(ax, image, "Observed − fitted", clipped=bool(np.nanmax(np.abs(errors)) > reach))
    if not name_rows(ax, result.curves[rows[order]]):
        share = f"{len(rows):,}" + (
            f" of {len(result.curves):,}" if len(rows) < len(result.curves) else ""
        )
        ax.set(yticks=[], ylabel=f"{share} curves, by leading archetype")
    ax.set_ylim(len(rows), 0)
    return ax


def surface(choice: "Choice", ax: Axes | None = None) -> Axes:
    """The RSS for each number of archetypes that was tried, with the choice and the elbow marked.

    Parameters
    ----------
    choice : Choice
        What `select` returns.
    ax : Axes, optional
        Where to draw. The default is a new figure.

    Returns
    -------
    Axes
    """
    ax = prepare(ax, plot_size("surface", choice))
    if min(choice.rss.shape) == 1:
        _surface_line(ax, choice)
    else:
        _surface_grid(ax, choice)
    return ax


def _surface_line(ax: Axes, choice: "Choice") -> None:
    along_c = choice.rss.shape[1] > 1
    rss = choice.rss.iloc[0] if along_c else choice.rss.iloc[:, 0]
    ax.plot(
        rss.index.to_numpy(), rss.to_numpy(), color=INK, linewidth=1, marker="o", markersize=3.5
    )
    keys = {}
    for name, pairs, colour, width in _marks(choice):
        counts = np.array([pair[along_c] for pair in pairs])
        (keys[name],) = ax.plot(
            counts,
            rss.loc[counts].to_numpy(),
            "o",
            ms=11,
            mfc="none",
            mec=colour,
            mew=width,
            clip_on=False,
        )
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.yaxis.set_major_locator(round_ticks(5))
    ax.set(ylim=(0, None), xlabel=_C_LABEL if along_c else _K_LABEL, ylabel=_RSS_LABEL)
    legend_above(ax, list(keys.values()), list(keys), lift=10)


def _surface_grid(ax: Axes, choice: "Choice") -> None:
    rss = choice.rss
    values = rss.to_numpy(dtype=float)
    # The root spreads the colours over the flat part, where the choice is made.
    norm = PowerNorm(0.5, np.nanmin(values), 1.6 * np.nanmax(values) or 1.0)
    mesh = ax.pcolormesh(values, norm=norm, cmap="Blues", edgecolors="white", linewidth=1)
    decimals = decimals_for([0, np.nanmedian(values) or np.nanmax(values)])
    if _print_cells(
        ax, mesh, values, [[number(value, decimals) for value in row] for row in values]
    ):
        ax.text(
            1.02, 0.5, _RSS_LABEL, transform=ax.transAxes, rotation=90, va="center", size=FONT_SIZE
        )
    else:
        _colour_bar(ax, mesh, _RSS_LABEL)
    keys = {}
    for name, pairs, colour, width in _marks(choice):
        for k, c in pairs:
            corner = (rss.columns.get_loc(c) + 0.04, rss.index.get_loc(k) + 0.05)
            keys[name] = ax.add_patch(
                Rectangle(corner, 0.92, 0.9, fill=False, edgecolor=colour, linewidth=width)
            )
    name_ticks(ax.xaxis, np.arange(rss.shape[1]) + 0.5, rss.columns)
    name_ticks(ax.yaxis, np.arange(rss.shape[0]) + 0.5, rss.index)
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0)
    ax.set(ylim=(len(rss), 0), xlabel=_C_LABEL, ylabel=_K_LABEL)
    legend_above(ax, list(keys.values()), list(keys))


def _marks(choice: "Choice") -> list[tuple[str, Sequence[tuple[int, int | None]], str, float]]:
    """The name, pairs, colour and line width of each kind of mark."""
    marks = [
        ("chosen", (choice.best,), INK, 2.0),
        ("elbow of the RSS", (choice.elbow,) * (choice.elbow != choice.best), GREY, 1.4),
    ]
    return [mark for mark in marks if mark[1]]


def _through_time(
    ax: Axes, timeline: Timeline, values: np.ndarray, norm: Normalize, colours: str
) -> AxesImage:
    """An image with a row of pixels for each row of values: a mesh would cost far more to draw and store."""
    bounds = bin_bounds(values.shape[1], MOST_COLUMNS)
    edges = timeline.edges[bounds]
    # Pixels are even and times need not be, so each pixel looks up the time that it lies in.
    middles = np.linspace(edges[0], edges[-1], 6 * MOST_COLUMNS + 1)[1::2]
    pixels = bin_means(values, bounds)[:, np.searchsorted(edges, middles) - 1]
    extent = (edges[0], edges[-1], len(values), 0)
    image = ax.imshow(
        pixels, colours, norm, aspect="auto", interpolation="none", origin="upper", extent=extent
    )
    timeline.label(ax)
    return image


def _print_cells(ax: Axes, mesh: QuadMesh, values: np.ndarray, texts: Any) -> bool:
    """Write each value in its cell, if they all fit. Says whether they did."""
    width, height = size_in_points(ax)
    widest = max(text_width(text, 1) for row in texts for text in row)
    size = min(FONT_SIZE, (width / len(texts[0]) - 6) / widest, height / len(texts) - 4)
    if size < 6.5:
        return False
    brightness = mesh.to_rgba(values)[..., :3] @ (0.3, 0.59, 0.11)
    for (row, column), level in np.ndenumerate(brightness):
        colour = "white" if level < 0.5 else INK
        ax.text(
            column + 0.5,
            row + 0.5,
            texts[row][column],
            color=colour,
            size=size,
            ha="center",
            va="center_baseline",
        )
    return True


def _name_archetypes(axis: Axis, names: Sequence[str], colours: list[str]) -> None:
    """Names whose tick marks are swatches of the archetypes' colours."""
    axis.set_tick_params(length=6, width=7)
    name_ticks(axis, np.arange(len(names)) + 0.5, names)
    for tick, colour in zip(axis.get_major_ticks(), colours, strict=True):
        tick.tick1line.set_markeredgecolor(colour)


def _colour_bar(ax: Axes, cells: QuadMesh | AxesImage, label: str, clipped: bool = False) -> None:
    width = size_in_points(ax)[0]
    bar = ax.figure.colorbar(
        cells,
        cax=ax.inset_axes((1 + 8 / width, 0, 8 / width, 1)),
        extend="both" if clipped else "neither",
        ticks=round_ticks(5),
    )
    quieten(bar.ax)
    bar.set_label(label)
