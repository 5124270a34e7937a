"""The report's figures, as SVG images whose text is left to the browser's fonts."""

import re
import warnings
from base64 import b64encode
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from io import BytesIO
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox, Transform
from numpy.typing import ArrayLike

from biarch import plot
from biarch.analysis.account import Account
from biarch.analysis.memberships import as_dates
from biarch.findings.wording import shorten
from biarch.model.result import Result
from biarch.plot.dimensions import MOST_NAMED_ROWS, plot_size
from biarch.plot.heatmaps import MOST_RESIDUAL_ROWS
from biarch.plot.lettering import POINTS_PER_INCH, literal
from biarch.plot.polygon import TRIANGLE, corners_of

PIXELS_PER_POINT = 1.5
# Inches around the plotting area. Text may run past the canvas, but lines and images are dropped.
MARGIN = 0.6
_PADDING = 0.06  # inches of paper around all that was drawn

# Dense layers are stored as images, which are most of the page's bytes. Each indicator adds some.
_DPI = 170
_MANY_INDICATORS = 3
_DPI_FOR_MANY = 110

_IN_UNITS = ("archetypes", "episodes", "fitted")  # their vertical axis is in the data's units
_MOST_UNIT_CHARACTERS = 46  # it has to fit along that axis
_SHARE_DECIMALS = 4  # finer than a pixel
_SETTINGS: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "biarch",  # or the same fit would give a different file each time
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
}
_NO_METADATA = dict.fromkeys(["Date", "Creator", "Format", "Type"])


class Image(NamedTuple):
    """A figure for the page. Positions are shares of its width and height, from the top left."""

    address: str  # holds the data
    width: int  # in CSS pixels
    height: int
    box: list[float]  # the plotting area's left, top, right and bottom
    corners: list[list[float]]  # of the simplex, if this is a map


class _Drawing(NamedTuple):
    """A call of one of the functions in `plot`."""

    function: Callable[..., Axes]
    subject: object
    options: Mapping[str, object] = {}

    @property
    def name(self) -> str:
        return self.function.__name__


class _View(NamedTuple):
    """The part of a canvas that is shown, in points from its lower left corner."""

    left: float
    bottom: float
    width: float
    height: float


def draw_figures(result: Result, account: Account, units: Mapping[str, str]) -> dict[str, Image]:
    """Each figure that the account allows, by the name of the function that draws it.

    `result` is the account's, with only those indicators that there is room for.
    """
    drawings = list(_drawings(result, account))
    dpi = _DPI if len(result.named_parts) < _MANY_INDICATORS else _DPI_FOR_MANY
    with _page_style():
        return {drawing.name: _image(drawing, dpi, units.values()) for drawing in drawings}


def _drawings(result: Result, account: Account) -> Iterator[_Drawing]:
    dates = account.dates
    groups = account.groups
    paths = account.trajectories
    # With more than three corners, a curve can lie nearest to one on which it has no weight.
    has_map = result.k == TRIANGLE
    has_episodes = dates.episodes is not None and len(dates.episodes) > 0
    # The indicators share the rows of residuals, but each keeps as many as can be named.
    residual_rows = max(MOST_RESIDUAL_ROWS // len(result.named_parts), MOST_NAMED_ROWS)

    if result._is_table:
        if result._has_data:
            yield _Drawing(plot.matrix, result)
        yield _Drawing(plot.profiles, result)
    else:
        yield _Drawing(plot.archetypes, result, {"groups": groups})
        yield _Drawing(plot.fitted, result)
    if result.c:
        yield _Drawing(plot.gamma, result, {"spells": dates.has_changes})
    if has_episodes:
        yield _Drawing(plot.episodes, result)
    if result.c:
        yield _Drawing(plot.heatmap, result)
    yield _Drawing(plot.alpha, result)
    if as_dates(result.curves) is not None:
        yield _Drawing(plot.calendar, result)
    if has_map:
        yield _Drawing(plot.simplex, result, {"groups": groups})
    if groups is not None:
        yield _Drawing(plot.groups, groups)
    if paths is not None:
        yield _Drawing(plot.trajectories, paths)
    if paths is not None and has_map:
        yield _Drawing(plot.paths, paths)
    yield _Drawing(plot.residuals, result, {"most": residual_rows})
    if account.choice is not None:
        yield _Drawing(plot.surface, account.choice)


@contextmanager
def _page_style() -> Iterator[None]:
    """The page looks the same whatever style the caller has set."""
    # Read as a plain dict and without the backend, since asking for that would start one.
    stored = dict.items(matplotlib.rcParamsDefault)
    defaults = {key: value for key, value in stored if key != "backend"}
    with matplotlib.rc_context(defaults | _SETTINGS), warnings.catch_warnings():
        # The browser draws the text, so what matplotlib's fonts lack does not matter.
        warnings.filterwarnings(
            "ignore", r"Glyph \d+ .*missing from|Matplotlib currently does not support"
        )
        yield


def _image(drawing: _Drawing, dpi: int, units: Iterable[str]) -> Image:
    """Draw once, then fit the view to what was drawn, which spares a layout pass."""
    area = np.array(plot_size(drawing.name, drawing.subject))
    whole = area + 2 * MARGIN
    figure = Figure(figsize=tuple(whole))
    FigureCanvasSVG(figure)
    figure.patch.set_visible(False)  # labels run past it
    left, bottom = MARGIN / whole
    width, height = area / whole
    ax = figure.add_axes((left, bottom, width, height))
    drawing.function(drawing.subject, ax=ax, **drawing.options)
    if drawing.name in _IN_UNITS:
        _add_units(ax, units)

    svg, view = _as_svg(figure, dpi)
    svg = _cropped(svg, view, canvas_height=POINTS_PER_INCH * figure.get_figheight())
    shares = partial(_shares, view, figure.dpi)
    top_left, bottom_right = shares(ax.transAxes, [(0, 1), (1, 0)])
    corners = []
    if drawing.name == "simplex":
        corners = shares(ax.transData, corners_of(TRIANGLE))
    return Image(
        address=f"data:image/svg+xml;base64,{b64encode(svg.encode()).decode()}",
        width=round(view.width * PIXELS_PER_POINT),
        height=round(view.height * PIXELS_PER_POINT),
        box=top_left + bottom_right,
        corners=corners,
    )


def _add_units(ax: Axes, units: Iterable[str]) -> None:
    """Put each indicator's unit under the label of its panel's vertical axis."""
    panels = ax.child_axes or [ax]
    for panel, unit in zip(panels, units, strict=False):
        lines = [panel.get_ylabel(), shorten(unit, _MOST_UNIT_CHARACTERS)]
        text = "\n".join(line for line in lines if line)
        panel.set_ylabel(text, **literal([text]))


def _as_svg(figure: Figure, dpi: int) -> tuple[str, _View]:
    """The figure's `svg` element, and the view that holds all that was drawn."""
    extents: list[Bbox] = []

    def measure(event: Any) -> None:
        extents.append(figure.get_tightbbox(event.renderer).frozen())

    figure.canvas.mpl_connect("draw_event", measure)
    buffer = BytesIO()
    figure.savefig(buffer, format="svg", dpi=dpi, metadata=_NO_METADATA)
    document = buffer.getvalue().decode()
    bounds = extents[-1].padded(_PADDING).bounds
    view = _View(*(POINTS_PER_INCH * inches for inches in bounds))
    return document[document.index("<svg") :], view


def _cropped(svg: str, view: _View, canvas_height: float) -> str:
    """The same element, showing only the view, on white paper."""
    left, bottom, width, height = view
    top = canvas_height - bottom - height  # SVG measures from the top
    box = f"{left:.1f} {top:.1f} {width:.1f} {height:.1f}"
    attributes = f'width="{width:.1f}pt" height="{height:.1f}pt" viewBox="{box}"'
    svg = re.sub(r'width="[^"]*" height="[^"]*" viewBox="[^"]*"', attributes, svg, count=1)
    paper = (
        f'<rect x="{left - 1:.1f}" y="{top - 1:.1f}" '
        f'width="{width + 2:.1f}" height="{height + 2:.1f}" fill="#fff"/>'
    )
    # The paper comes straight after the opening tag, so that it lies under all else.
    return svg.replace(">", f">{paper}", 1)


def _shares(view: _View, dpi: float, transform: Transform, places: ArrayLike) -> list[list[float]]:
    """Where these places lie, as shares of the view from its top left."""
    points = transform.transform(places) * POINTS_PER_INCH / dpi
    top_left = (view.left, view.bottom + view.height)
    shares = (points - top_left) / (view.width, -view.height)
    return shares.round(_SHARE_DECIMALS).tolist()
