"""The size that suits each figure, in inches. It is that of the plotting area: labels lie outside."""

from typing import Any

from biarch.plot.text import LINE_HEIGHT

FULL_WIDTH = 5.6
MOST_NAMED_ROWS = 60


def plot_size(figure: str, subject: Any) -> tuple[float, float]:
    """The size for the figure of this name. `subject` is the result, or for "surface" the choice."""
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
        case "simplex":
            return (4.4, 3.8) if subject.k > 2 else (4.4, 1.8)
        case "heatmap":
            return _grid_size(subject.k, subject.c or 20)
        case "surface":
            return _grid_size(*subject.rss.shape) if min(subject.rss.shape) > 1 else (4.0, 2.4)
    return FULL_WIDTH, 2.6


def _grid_size(rows: int, columns: int) -> tuple[float, float]:
    return min(FULL_WIDTH, 1.8 + 0.45 * columns), max(min(0.6 + 0.33 * rows, 3.2), 0.22 * rows)
