"""The width and height that suit each figure's plotting area, in inches. Labels lie outside it."""

from typing import Any, NamedTuple

from biarch.analysis.memberships import as_dates
from biarch.plot.lettering import LINE_HEIGHT, POINTS_PER_INCH


class Dimensions(NamedTuple):
    width: float
    height: float


FULL_WIDTH = 5.6
BETWEEN_PANELS = 0.9  # room for one panel's ticks, and the next one's title and legend
MOST_NAMED_ROWS = 60  # a figure grows by a line for each curve, up to this many
MOST_ROOMY_YEARS = 12  # a calendar grows by a block for each year, up to this many
MOST_LANES = 4  # trajectories that are drawn by default, and for which the figure grows
# These show values, so they have a panel for each indicator.
OF_VALUES = ("archetypes", "episodes", "fitted", "heatmap", "matrix", "profiles", "residuals")

_USUAL = Dimensions(FULL_WIDTH, 2.6)
_FITTED = Dimensions(FULL_WIDTH, 3.8)
_ERROR_LINE = Dimensions(FULL_WIDTH, 2.0)
_UNNAMED_ROWS = Dimensions(FULL_WIDTH, 3.4)
_POLYGON = Dimensions(4.4, 3.8)
_SEGMENT = Dimensions(4.4, 1.8)  # the simplex of one or two archetypes
_RSS_LINE = Dimensions(4.0, 2.4)

# Figures that grow with what they show, from a least height.
_LEAST_ARCHETYPES_HEIGHT = 2.8
_PER_ARCHETYPE = 0.2  # for its name in the margin
_LEAST_ROWS_HEIGHT = 1.4
_LEAST_GROUPS_HEIGHT = 0.8
_PER_LANE = 1.1
_PER_YEAR = 0.8

# A grid has roomy cells while it is small. A tall one keeps only the height that its text needs.
_GRID_BASE = Dimensions(1.8, 0.6)
_ROOMY_CELL = Dimensions(0.45, 0.33)
_MOST_ROOMY_HEIGHT = 3.2
_LEAST_CELL_HEIGHT = 0.22


def plot_size(figure: str, subject: Any) -> Dimensions:
    """Of the whole figure of this name. `subject` is what it draws, mostly a result."""
    panel = panel_size(figure, subject)
    if figure not in OF_VALUES:
        return panel
    n_panels = len(subject.named_parts)
    return Dimensions(panel.width, n_panels * panel.height + (n_panels - 1) * BETWEEN_PANELS)


def panel_size(figure: str, subject: Any) -> Dimensions:
    """Of one indicator's panel, in the figure of this name."""
    match figure:
        case "archetypes":
            height = _PER_ARCHETYPE * subject.k
            return Dimensions(FULL_WIDTH, max(height, _LEAST_ARCHETYPES_HEIGHT))
        case "residuals" if not subject._has_data:
            return _ERROR_LINE
        case "profiles":
            height = min(len(subject.times), MOST_NAMED_ROWS) * (LINE_HEIGHT + 2) / POINTS_PER_INCH
            return Dimensions(FULL_WIDTH, max(height, _LEAST_ROWS_HEIGHT))
        case "calendar":
            dates = as_dates(subject.curves)
            n_years = 1 if dates is None else dates.year.nunique()
            return Dimensions(FULL_WIDTH, _PER_YEAR * min(n_years, MOST_ROOMY_YEARS))
        case "alpha" | "matrix" | "residuals" if len(subject.curves) > MOST_NAMED_ROWS:
            return _UNNAMED_ROWS
        case "alpha" | "matrix" | "residuals":
            height = len(subject.curves) * (LINE_HEIGHT + 1) / POINTS_PER_INCH
            return Dimensions(FULL_WIDTH, max(height, _LEAST_ROWS_HEIGHT))
        case "fitted":
            return _FITTED
        case "trajectories":
            n_lanes = min(len(subject.rows), MOST_LANES)
            return Dimensions(FULL_WIDTH, _PER_LANE * max(n_lanes, 2))
        case "groups":
            n_rows = len(subject.alpha) + len(subject.tests)  # a blank row for each grouping
            height = n_rows * (LINE_HEIGHT + 2) / POINTS_PER_INCH
            return Dimensions(FULL_WIDTH, max(height, _LEAST_GROUPS_HEIGHT))
        case "paths":
            return panel_size("simplex", subject.result)
        case "simplex" if subject.k <= 2:
            return _SEGMENT
        case "simplex":
            return _POLYGON
        case "heatmap":
            # Plain archetype analysis has a column for each time, and takes the full width.
            if not subject.c:
                return Dimensions(FULL_WIDTH, _grid_height(subject.k))
            return Dimensions(_grid_width(subject.c), _grid_height(subject.k))
        case "surface" if min(subject.rss.shape) == 1:
            return _RSS_LINE
        case "surface":
            n_rows, n_columns = subject.rss.shape
            return Dimensions(_grid_width(n_columns), _grid_height(n_rows))
    return _USUAL


def _grid_width(n_columns: int) -> float:
    return min(FULL_WIDTH, _GRID_BASE.width + _ROOMY_CELL.width * n_columns)


def _grid_height(n_rows: int) -> float:
    roomy = min(_GRID_BASE.height + _ROOMY_CELL.height * n_rows, _MOST_ROOMY_HEIGHT)
    return max(roomy, _LEAST_CELL_HEIGHT * n_rows)
