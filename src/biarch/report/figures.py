"""The report's figures, as SVG images whose text is left to the browser's fonts."""

import re
import warnings
from base64 import b64encode
from collections.abc import Callable, Mapping
from functools import partial, update_wrapper
from io import BytesIO
from typing import TYPE_CHECKING, Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from biarch import plot
from biarch.analysis.dates import Dates
from biarch.analysis.groups import Groups, as_dates
from biarch.analysis.trajectories import Trajectories
from biarch.model.result import Result
from biarch.plot.dimensions import MOST_NAMED_ROWS, plot_size
from biarch.plot.heatmaps import MOST_RESIDUAL_ROWS
from biarch.plot.lettering import literal, shorten
from biarch.plot.polygon import corners_of
from biarch.report.findings import in_brief

if TYPE_CHECKING:
    from biarch.analysis.size import Choice

PIXELS_PER_POINT = 1.5
# Inches around the plotting area. Text may run past the canvas, but lines and images there are dropped.
MARGIN = 0.6
_IN_UNITS = ("archetypes", "episodes", "fitted")
_SETTINGS: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "biarch",  # or the same fit would give a different file each time
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
}


class Image(NamedTuple):
    """A data address, the size in CSS pixels, and where things are, as shares of that size from the top left."""

    address: str
    width: int
    height: int
    box: list[float]  # the plotting area's left, top, right and bottom
    corners: list[list[float]]  # of the simplex, if this is a map


def draw_figures(
    result: Result,
    choice: "Choice | None",
    dates: Dates,
    paths: Trajectories | None,
    groups: Groups | None,
    units: Mapping[str, str],
) -> dict[str, Image]:
    """Each figure that this result allows, by the name of the function that draws it."""
    # With more than three corners, a curve can lie nearest to one on which it has no weight.
    result, has_map = in_brief(result), result.k == 3
    subjects: dict[Callable[..., Any], Any] = {
        _with(plot.archetypes, groups=groups): result,
        _with(plot.gamma, spells=dates.spells is not None): result if result.c else None,
        plot.episodes: result if dates.episodes is not None and len(dates.episodes) else None,
        plot.heatmap: result if result.c else None,
        plot.alpha: result,
        plot.calendar: None if as_dates(result.curves) is None else result,
        _with(plot.simplex, groups=groups): result if has_map else None,
        plot.groups: groups,
        plot.trajectories: paths,
        plot.paths: paths if has_map else None,
        plot.fitted: result,
        _with(
            plot.residuals, most=max(MOST_RESIDUAL_ROWS // len(result.parts), MOST_NAMED_ROWS)
        ): result,
        plot.surface: choice,
    }
    dpi = (
        170 if len(result.parts) < 3 else 110
    )  # of dense layers, which are most of the page's bytes
    # The page looks the same whatever style the caller has set.
    defaults = {
        key: value for key, value in dict.items(matplotlib.rcParamsDefault) if key != "backend"
    }
    with matplotlib.rc_context(defaults | _SETTINGS), warnings.catch_warnings():
        warnings.filterwarnings(
            "ignore", r"Glyph \d+ .*missing from|Matplotlib currently does not support"
        )
        return {
            draw.__name__: _image(draw, subject, dpi, list(units.values()))
            for draw, subject in subjects.items()
            if subject is not None
        }


def _with(draw: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    return update_wrapper(partial(draw, **options), draw)


def _image(draw: Callable[..., Any], subject: Any, dpi: int, units: list[str]) -> Image:
    """Draw once, then fit the view to what was drawn, which spares a layout pass."""
    size = np.array(plot_size(draw.__name__, subject))
    whole = size + 2 * MARGIN
    figure = Figure(figsize=tuple(whole))
    canvas = FigureCanvasSVG(figure)
    figure.patch.set_visible(False)  # labels run past it
    ax = draw(subject, ax=figure.add_axes((*MARGIN / whole, *size / whole)))
    for panel, unit in (
        zip(ax.child_axes or [ax], units, strict=False) if draw.__name__ in _IN_UNITS else ()
    ):
        text = "\n".join(filter(None, [panel.get_ylabel(), shorten(unit, 46)]))
        panel.set_ylabel(text, **literal([text]))
    extents: list[Bbox] = []
    canvas.mpl_connect(
        "draw_event", lambda event: extents.append(figure.get_tightbbox(event.renderer).frozen())
    )
    buffer = BytesIO()
    figure.savefig(
        buffer, format="svg", dpi=dpi, metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"])
    )
    left, bottom, width, height = (72 * inches for inches in extents[-1].padded(0.06).bounds)
    top = 72 * figure.get_figheight() - bottom - height
    box = f"{left:.1f} {top:.1f} {width:.1f} {height:.1f}"
    view = f'width="{width:.1f}pt" height="{height:.1f}pt" viewBox="{box}"'
    svg = buffer.getvalue().decode()
    svg = re.sub(
        r'width="[^"]*" height="[^"]*" viewBox="[^"]*"', view, svg[svg.index("<svg") :], count=1
    )
    paper = f'<rect x="{left - 1:.1f}" y="{top - 1:.1f}" width="{width + 2:.1f}" height="{height + 2:.1f}" fill="#fff"/>'
    svg = svg.replace(">", f">{paper}", 1)

    def shares(transform: Any, points: Any) -> list[list[float]]:
        at = transform.transform(points) * 72 / figure.dpi
        return ((at - (left, bottom + height)) / (width, -height)).round(4).tolist()

    upper, lower = shares(ax.transAxes, [(0, 1), (1, 0)])
    corners = shares(ax.transData, corners_of(3)) if draw.__name__ == "simplex" else []
    address = f"data:image/svg+xml;base64,{b64encode(svg.encode()).decode()}"
    return Image(
        address,
        round(width * PIXELS_PER_POINT),
        round(height * PIXELS_PER_POINT),
        upper + lower,
        corners,
    )
