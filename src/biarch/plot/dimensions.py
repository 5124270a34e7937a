"""The size that suits each figure, in inches. It is that of the plotting area: labels lie outside."""

from typing import Any

from biarch.plot.lettering import LINE_HEIGHT

FULL_WIDTH = 5.6
MOST_NAMED_ROWS = 60
BETWEEN_PANELS = 0.9
OF_VALUES = (
    "archetypes",
    "episodes",
    "fitted",
    "heatmap",
    "residuals",
)  # with a panel for each indicator


def plot_size(figure: str, subject: Any) -> tuple[float, float]:
    """The size for the figure of this name. `subject` is what it draws, mostly a result."""
    width, height = panel_size(figure, subject)
    panels = len(subject.parts) if figure in OF_VALUES else 1
    return width, panels * height + (panels - 1) * BETWEEN_PANELS


def panel_size(figure: str, subject: Any) -> tuple[float, float]:
    match figure:
        case "archetypes":
            return FULL_WIDTH, max(2.8, 0.2 * subject.k)
        case "residuals" if subject.cells is None:
            return FULL_WIDTH, 2.0
        case "alpha" | "residuals":
            n = len(subject.curves)
            return FULL_WIDTH, max(1.4, n * (LINE_HEIGHT + 1) / 72) if n <= MOST_NAMED_ROWS else 3.4
        case "fitted":
            return FULL_WIDTH, 3.8
        case "trajectories":
            return FULL_WIDTH, 1.1 * max(min(len(subject.rows), 4), 2)
        case "groups":
            return FULL_WIDTH, max(
                0.8, (len(subject.alpha) + len(subject.tests)) * (LINE_HEIGHT + 2) / 72
            )
        case "paths":
            return panel_size("simplex", subject.result)
        case "simplex":
            return (4.4, 3.8) if subject.k > 2 else (4.4, 1.8)
        case "heatmap":
            return _grid_size(subject.k, subject.c or 20)
        case "surface":
            return _grid_size(*subject.rss.shape) if min(subject.rss.shape) > 1 else (4.0, 2.4)
    return FULL_WIDTH, 2.6


def _grid_size(rows: int, columns: int) -> tuple[float, float]:
    return min(FULL_WIDTH, 1.8 + 0.45 * columns), max(min(0.6 + 0.33 * rows, 3.2), 0.22 * rows)
