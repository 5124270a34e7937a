"""A figure of values has a panel for each indicator, in its own units."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from matplotlib.axes import Axes

from biarch.model.result import as_result
from biarch.plot.dimensions import BETWEEN_PANELS, panel_size, plot_size
from biarch.plot.lettering import FONT_SIZE, literal, shorten
from biarch.plot.style import prepare

_TITLE_ROOM = 0.3  # inches, for a legend under the title


def by_indicator(draw: Callable[..., Axes]) -> Callable[..., Axes]:
    """With several indicators, the panels are the `child_axes` of the Axes that is returned."""

    @wraps(draw)
    def drawn(result: Any, ax: Axes | None = None, **options: Any) -> Axes:
        result = as_result(result)
        if not result.indicators:
            return draw(result, ax, **options)
        size, height = plot_size(draw.__name__, result), panel_size(draw.__name__, result)[1]
        ax = prepare(ax, size)
        ax.set_axis_off()
        for place, (name, part) in enumerate(result.indicators.items()):
            top = 1 - place * (height + BETWEEN_PANELS) / size[1]
            panel = draw(
                part, ax.inset_axes((0, top - height / size[1], 1, height / size[1])), **options
            )
            if (
                panel.get_xlabel() and part is not result.parts[-1]
            ):  # the last panel's names serve for all
                panel.set_xlabel("")
                panel.tick_params(labelbottom=False)
            lift, title = 72 * _TITLE_ROOM if panel.get_legend() else 6, shorten(name, 70)
            panel.set_title(
                title,
                loc="left",
                y=1,
                pad=lift,
                fontweight="bold",
                **literal([title], FONT_SIZE + 1),
            )
        return ax

    return drawn
