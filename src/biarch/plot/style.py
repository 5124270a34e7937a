"""What all figures share: colours, the frame, the legend and labelled ticks."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import to_hex, to_rgb
from matplotlib.patches import Patch
from matplotlib.ticker import FixedLocator, MaxNLocator, StrMethodFormatter
from matplotlib.transforms import ScaledTranslation

from biarch.analysis.groups import Groups
from biarch.errors import unknown_name
from biarch.model.result import Result
from biarch.plot.lettering import FONT_SIZE, literal, shorten, text_width

INK = "#222222"
GREY = "#8c8c8c"

# The two sides have separate palettes, so that a colour means one thing throughout a report.
_OKABE_ITO = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
_DARKER_HUES = ("#4b1d7a", "#6b3e0b", "#004949", "#a50f35")
_OTHER_HUES = (
    "#222222",
    "#ee3377",
    "#8a5cd6",
    "#8c6d1f",
    "#33bbee",
    "#7fb800",
    "#994455",
    "#eecc00",
)
_DASHES = (
    "-",
    (0, (4, 1.2)),
    (0, (6, 1, 1.2, 1)),
    (0, (2, 1)),
    (0, (10, 1.5)),
    (0, (5, 1, 1, 1, 1, 1)),
    (0, (7, 1, 3, 1)),
)
_TOL_MUTED = (
    "#332288",
    "#ddcc77",
    "#cc6677",
    "#88ccee",
    "#117733",
    "#aa4499",
    "#999933",
    "#882255",
    "#44aa99",
)


def curve_colours(k: int) -> list[str]:
    """The colours of the k curve archetypes in every figure.

    Parameters
    ----------
    k : int
        The number of curve archetypes.

    Returns
    -------
    list of str
    """
    return _colours(_OKABE_ITO + _DARKER_HUES, k)


def curve_dashes(k: int) -> list[Any]:
    """Their line styles, which tell them apart in greyscale. Dots are kept for filled gaps."""
    return [_DASHES[place % len(_DASHES)] for place in range(k)]


def time_colours(c: int) -> list[str]:
    """The colours of the c time archetypes in every figure.

    Parameters
    ----------
    c : int
        The number of time archetypes.

    Returns
    -------
    list of str
    """
    return _colours(_TOL_MUTED, c)


def group_colours(count: int) -> list[str]:
    """For things that are not archetypes: groups of curves, and single curves."""
    return _colours(_OTHER_HUES, count)


def group_shades(groups: Groups, by: str | None) -> tuple[np.ndarray, dict[str, str]]:
    """Each curve's colour in the grouping `by` (default: the first), grey without a group, and each group's."""
    if by is not None and by not in groups.members:
        raise unknown_name("grouping", by, groups.members.columns)
    members = groups.members[by or groups.members.columns[0]].cat.remove_unused_categories().cat
    colours = group_colours(len(members.categories))
    return np.array([*colours, GREY])[members.codes], dict(
        zip(members.categories, colours, strict=True)
    )


def _colours(palette: Sequence[str], count: int) -> list[str]:
    """Beyond the palette, its hues return lighter and then darker: lightness survives colour blindness."""
    colours = []
    for index in range(count):
        lap, hue = divmod(index, len(palette))
        blend = 0.58 / ((lap + 1) // 2) if lap else 0.0
        colours.append(
            to_hex(tuple((1 - blend) * np.array(to_rgb(palette[hue])) + blend * (lap % 2)))
        )
    return colours


def prepare(
    ax: Axes | None, size: tuple[float, float], spines: Sequence[str] = ("left", "bottom")
) -> Axes:
    """The Axes to draw on, with a quiet frame."""
    if ax is None:
        from matplotlib import pyplot  # only here, since it starts a backend

        ax = pyplot.figure(
            figsize=(size[0] + 1.3, size[1] + 0.9), layout="constrained"
        ).add_subplot()
    quieten(ax, spines)
    return ax


def quieten(ax: Axes, spines: Sequence[str] = ()) -> None:
    """Thin lines, small type, and only these sides of the frame."""
    for side, spine in ax.spines.items():
        spine.set_visible(side in spines)
        spine.set_linewidth(0.6)
    ax.tick_params(labelsize=FONT_SIZE, length=3, width=0.6)
    for axis in (ax.xaxis, ax.yaxis):
        axis.label.set_fontsize(FONT_SIZE)
        axis.get_offset_text().set_fontsize(FONT_SIZE)


def size_in_points(ax: Axes) -> tuple[float, float]:
    box = ax.get_position(original=True).transformed(ax.figure.transSubfigure)
    return box.width * 72 / ax.figure.dpi, box.height * 72 / ax.figure.dpi


def round_ticks(most: int, whole: bool = False) -> MaxNLocator:
    """Few ticks, at multiples of 1, 2 or 5."""
    return MaxNLocator(most, steps=[1, 2, 5, 10], integer=whole)


def name_ticks(axis: Axis, at: Sequence[float] | np.ndarray, names: Sequence[object]) -> None:
    texts = [shorten(name) for name in names]
    axis.set_ticks(at, texts, **literal(texts))


def name_rows(ax: Axes, names: Sequence[object]) -> bool:
    """Name rows 0, 1, ... at their middles, if all the names fit. Says whether they did."""
    if len(names) * FONT_SIZE > size_in_points(ax)[1]:
        return False
    name_ticks(ax.yaxis, np.arange(len(names)) + 0.5, names)
    ax.tick_params(axis="y", length=0)
    return True


def swatches(colours: Sequence[str]) -> list[Artist]:
    return [Patch(facecolor=colour, linewidth=0) for colour in colours]


def legend_above(
    ax: Axes, handles: Sequence[Artist], names: Sequence[object], lift: float = 0
) -> None:
    """A legend over the plotting area, where it hides nothing, `lift` points higher than usual."""
    texts = [shorten(name) for name in names]
    column_width = max(map(text_width, texts)) + 3.2 * FONT_SIZE
    rows = -(-len(texts) // max(1, int(size_in_points(ax)[0] // column_width)))
    legend = ax.legend(
        handles,
        # The names go in afterwards, since a legend drops those that begin with an underscore.
        ["name"] * len(texts),
        loc="lower left",
        bbox_to_anchor=(0, 1),
        bbox_transform=ax.transAxes
        + ScaledTranslation(0, (4 + lift) / 72, ax.figure.dpi_scale_trans),
        ncols=-(-len(texts) // rows),
        frameon=False,
        fontsize=FONT_SIZE,
        borderpad=0,
        borderaxespad=0,
        handlelength=1.3,
        handletextpad=0.5,
        columnspacing=1.4,
        labelspacing=0.3,
    )
    for artist, text in zip(legend.get_texts(), texts, strict=True):
        artist.set(text=text, **literal([text]))


def scale_like(result: Result, ax: Axes) -> None:
    """Give the vertical axis the scale that was fitted, with round ticks in the data's units."""
    if (taming := result.settings.steps.taming) is None:
        ax.yaxis.set_major_locator(round_ticks(6))
        return
    ax.set_yscale("function", functions=(taming, taming.undo))
    powers = 10.0 ** np.arange(np.ceil(np.log10(abs(taming.level) + taming.width)), 101)
    ax.yaxis.set_major_locator(FixedLocator([*-powers[::-1], 0, *powers]))
    ax.yaxis.set_major_formatter(StrMethodFormatter("{x:,.12g}"))
    ax.set_ylabel("On the tamed scale")
