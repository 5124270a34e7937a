"""What the heat maps share: grids of coloured cells, their numbers and their colour bars."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import QuadMesh
from matplotlib.colors import Normalize
from matplotlib.image import AxesImage

from biarch.plot.colours import INK
from biarch.plot.lettering import FONT_SIZE, text_width
from biarch.plot.style import area_in_points, middles, quieten, round_ticks
from biarch.plot.thinning import bin_bounds, bin_means
from biarch.plot.timeline import Timeline

MOST_COLUMNS = 420  # more times than this are averaged in runs
_PIXELS_PER_COLUMN = 3  # several, so that uneven times keep their widths
MISSING_COLOUR = "#cfcfcf"
SEQUENTIAL = "YlOrBr"
DIVERGING = "RdBu_r"

# In points.
_CELL_PADDING_ACROSS = 6
_CELL_PADDING_DOWN = 4
_LEAST_FONT_SIZE = 6.5  # smaller numbers could not be read, so a colour bar takes their place
_BAR_WIDTH = 8  # and as much again lies between the bar and the grid

_LUMA = (0.3, 0.59, 0.11)  # how bright red, green and blue look
_DARK = 0.5  # a cell with less brightness gets white text


def colour_scale(low: float, high: float) -> tuple[Normalize, str]:
    """The norm and the colour map. Values of both signs are coloured about zero."""
    if low < 0 < high:
        reach = max(-low, high)
        return Normalize(-reach, reach), DIVERGING
    return Normalize(low, high), SEQUENTIAL


def draw_cells(ax: Axes, values: np.ndarray, norm: Normalize, colour_map: str) -> QuadMesh:
    """A small table, with white lines between its cells."""
    return ax.pcolormesh(values, norm=norm, cmap=colour_map, edgecolors="white", linewidth=1)


def draw_through_time(
    ax: Axes, timeline: Timeline, values: np.ndarray, norm: Normalize, colour_map: str
) -> AxesImage:
    """Rows of values, with NaN in grey. It is an image: a mesh costs far more to draw and store."""
    bounds = bin_bounds(values.shape[1], MOST_COLUMNS)
    edges = timeline.edges[bounds]
    # Pixels are even and times need not be, so each pixel looks up the time that it lies in.
    n_pixels = _PIXELS_PER_COLUMN * MOST_COLUMNS
    pixel_middles = np.linspace(edges[0], edges[-1], 2 * n_pixels + 1)[1::2]
    columns = np.searchsorted(edges, pixel_middles) - 1
    ax.set_facecolor(MISSING_COLOUR)  # it shows through the NaNs
    image = ax.imshow(
        bin_means(values, bounds)[:, columns],
        cmap=colour_map,
        norm=norm,
        aspect="auto",
        interpolation="none",
        origin="upper",
        extent=(edges[0], edges[-1], len(values), 0),
    )
    timeline.label(ax)
    return image


def print_cells(
    ax: Axes, mesh: QuadMesh, values: np.ndarray, texts: np.ndarray | Sequence[Sequence[str]]
) -> bool:
    """Write each text in its cell, if they all fit. Returns whether they did."""
    n_rows, n_columns = values.shape
    area = area_in_points(ax)
    room_across = area.width / n_columns - _CELL_PADDING_ACROSS
    room_down = area.height / n_rows - _CELL_PADDING_DOWN
    widest_in_ems = max(text_width(text, 1) for row in texts for text in row)
    font_size = min(FONT_SIZE, room_across / widest_in_ems, room_down)
    if font_size < _LEAST_FONT_SIZE:
        return False

    rgb = mesh.to_rgba(values)[..., :-1]
    colours = np.where(rgb @ _LUMA < _DARK, "white", INK).tolist()
    for row, y in enumerate(middles(n_rows)):
        for column, x in enumerate(middles(n_columns)):
            text = texts[row][column]
            colour = colours[row][column]
            ax.text(x, y, text, color=colour, size=font_size, ha="center", va="center_baseline")
    return True


def colour_bar(ax: Axes, grid: QuadMesh | AxesImage, label: str, clipped: bool = False) -> None:
    """A bar right of the grid. It has pointed ends if values beyond its range were `clipped`."""
    share = _BAR_WIDTH / area_in_points(ax).width
    bar = ax.figure.colorbar(
        grid,
        cax=ax.inset_axes((1 + share, 0, share, 1)),
        extend="both" if clipped else "neither",
        ticks=round_ticks(),
    )
    quieten(bar.ax)
    bar.set_label(label)
