"""The RSS of each size that was tried: a grid, or a line if only k or only c varied."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator

from biarch.analysis.choice import Choice
from biarch.findings.wording import decimals_for, number
from biarch.plot.colour_grids import colour_bar, draw_cells, print_cells
from biarch.plot.colours import GREY, INK
from biarch.plot.dimensions import plot_size
from biarch.plot.lettering import FONT_SIZE
from biarch.plot.style import legend_of, middles, name_ticks, quiet_axes, round_ticks

_RSS_LABEL = "Residual sum of squares"

_CHOSEN_WIDTH = 2.0
_ELBOW_WIDTH = 1.4

_LINE_STYLE: dict[str, Any] = {"color": INK, "linewidth": 1, "marker": "o", "markersize": 3.5}
_RING_STYLE: dict[str, Any] = {"markersize": 11, "markerfacecolor": "none", "clip_on": False}
_LEGEND_LIFT = 10  # points, to clear a ring at the top of the line

_COLOUR_POWER = 0.5  # the root spreads the colours over the flat part, where the choice is made
_COLOUR_HEADROOM = 1.6  # times the largest RSS, so that the darkest blues are not used
_LABEL_PLACE = (1.02, 0.5)  # where a colour bar would be, in shares of the plotting area
# A mark's frame lies just inside its cell, so that those of neighbours stay apart.
_FRAME_INSET = np.array([0.04, 0.05])


class _Mark(NamedTuple):
    name: str
    k: int
    c: int | None
    colour: str
    line_width: float


def surface(choice: Choice, ax: Axes | None = None) -> Axes:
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
    ax = quiet_axes(ax, plot_size("surface", choice))
    if min(choice.rss.shape) == 1:
        _draw_line(ax, choice)
    else:
        _draw_grid(ax, choice)
    return ax


def _labels(choice: Choice) -> tuple[str, str]:
    curve, time = choice.result._nouns
    return f"{curve.capitalize()} archetypes (k)", f"{time.capitalize()} archetypes (c)"


def _draw_line(ax: Axes, choice: Choice) -> None:
    marks = _marks(choice)
    k_label, c_label = _labels(choice)
    if len(choice.rss.columns) > 1:
        rss = choice.rss.iloc[0]
        counts = [mark.c for mark in marks]
        label = c_label
    else:
        rss = choice.rss.iloc[:, 0]
        counts = [mark.k for mark in marks]
        label = k_label
    ax.plot(rss.index.to_numpy(), rss.to_numpy(), **_LINE_STYLE)

    keys: dict[str, Artist] = {}
    for mark, count in zip(marks, counts, strict=True):
        (keys[mark.name],) = ax.plot(
            np.array([count]),
            rss.loc[[count]].to_numpy(),
            "o",
            markeredgecolor=mark.colour,
            markeredgewidth=mark.line_width,
            **_RING_STYLE,
        )
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.yaxis.set_major_locator(round_ticks())
    ax.set(ylim=(0, None), xlabel=label, ylabel=_RSS_LABEL)
    legend_of(ax, keys, lift=_LEGEND_LIFT)


def _draw_grid(ax: Axes, choice: Choice) -> None:
    rss = choice.rss
    _colour_and_print(ax, rss.to_numpy(dtype=float))

    keys: dict[str, Artist] = {}
    width, height = 1 - 2 * _FRAME_INSET
    for mark in _marks(choice):
        corner = (rss.columns.get_loc(mark.c), rss.index.get_loc(mark.k))
        x, y = corner + _FRAME_INSET
        frame = Rectangle(
            (x, y), width, height, fill=False, edgecolor=mark.colour, linewidth=mark.line_width
        )
        keys[mark.name] = ax.add_patch(frame)
    name_ticks(ax.xaxis, middles(len(rss.columns)), rss.columns)
    name_ticks(ax.yaxis, middles(len(rss.index)), rss.index)
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0)
    k_label, c_label = _labels(choice)
    ax.set(ylim=(len(rss), 0), xlabel=c_label, ylabel=k_label)
    legend_of(ax, keys)


def _colour_and_print(ax: Axes, rss: np.ndarray) -> None:
    """Colour the cells, and give their values in print or else by a colour bar."""
    darkest = _COLOUR_HEADROOM * np.nanmax(rss) or 1.0
    mesh = draw_cells(ax, rss, PowerNorm(_COLOUR_POWER, np.nanmin(rss), darkest), "Blues")
    typical = np.nanmedian(rss) or np.nanmax(rss)  # the median is 0 if most sizes fit exactly
    decimals = decimals_for([0, typical])
    texts = [[number(value, decimals) for value in row] for row in rss]
    if print_cells(ax, mesh, rss, texts):
        x, y = _LABEL_PLACE
        ax.text(x, y, _RSS_LABEL, transform=ax.transAxes, rotation=90, va="center", size=FONT_SIZE)
    else:
        colour_bar(ax, mesh, _RSS_LABEL)


def _marks(choice: Choice) -> list[_Mark]:
    """The chosen size, and the elbow if that lies elsewhere."""
    marks = [_Mark("chosen", *choice.best, colour=INK, line_width=_CHOSEN_WIDTH)]
    if choice.elbow != choice.best:
        marks.append(_Mark("elbow of the RSS", *choice.elbow, colour=GREY, line_width=_ELBOW_WIDTH))
    return marks
