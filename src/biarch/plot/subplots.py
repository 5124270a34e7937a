"""A figure of values has a panel for each indicator, in its own units."""

from collections.abc import Callable
from functools import wraps
from typing import Any, Concatenate, ParamSpec, Protocol, cast

from matplotlib.axes import Axes

from biarch.findings.wording import shorten
from biarch.model.result import Fit, Result, as_result
from biarch.plot.dimensions import BETWEEN_PANELS, panel_size, plot_size
from biarch.plot.lettering import FONT_SIZE, POINTS_PER_INCH, literal
from biarch.plot.style import quiet_axes

# Points between a panel and its title.
_TITLE_GAP = 6
_TITLE_GAP_OVER_LEGEND = 0.3 * POINTS_PER_INCH
_MOST_TITLE_CHARACTERS = 70  # more than other labels, since a title has the panel's whole width


Options = ParamSpec("Options")


class _OfAnyFit(Protocol[Options]):
    def __call__(
        self, result: Fit, *arguments: Options.args, **options: Options.kwargs
    ) -> Axes: ...


def by_indicator(draw: Callable[Concatenate[Result, Options], Axes]) -> _OfAnyFit[Options]:
    """Turn a function that draws one indicator's `Result` into one that draws any fit.

    Named indicators get a panel each. These are the `child_axes` of the Axes that is returned.
    """

    draw_one: Callable[..., Axes] = draw

    @wraps(draw)
    def draw_each(result: Fit, ax: Axes | None = None, **options: Any) -> Axes:
        result = as_result(result)
        parts = result.named_parts
        if not result.indicators:
            # There is no name to show, so the one panel is the caller's own Axes.
            return draw_one(result, ax, **options)

        whole = plot_size(draw.__name__, result)
        height = panel_size(draw.__name__, result).height
        share = height / whole.height
        ax = quiet_axes(ax, whole)
        ax.set_axis_off()
        for place, (name, part) in enumerate(parts.items()):
            top = 1 - place * (height + BETWEEN_PANELS) / whole.height
            panel = draw_one(part, ax.inset_axes((0, top - share, 1, share)), **options)
            is_last = place == len(parts) - 1
            if panel.get_xlabel() and not is_last:
                # The last panel's names serve for all.
                panel.set_xlabel("")
                panel.tick_params(labelbottom=False)
            _title(panel, name)
        return ax

    return cast(_OfAnyFit[Options], draw_each)


def _title(panel: Axes, name: str) -> None:
    title = shorten(name, _MOST_TITLE_CHARACTERS)
    gap = _TITLE_GAP_OVER_LEGEND if panel.get_legend() else _TITLE_GAP
    lettering = literal([title], FONT_SIZE + 1)
    panel.set_title(title, loc="left", y=1, pad=gap, fontweight="bold", **lettering)
