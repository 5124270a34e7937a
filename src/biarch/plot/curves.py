"""Figures of curves through time: the archetypes among the data, and the fit of single curves."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D

from biarch.analysis.groups import Groups
from biarch.model.result import MOSTLY, Result, as_result
from biarch.panel.matching import rows_named
from biarch.plot.dimensions import plot_size
from biarch.plot.label_positions import spread
from biarch.plot.lettering import LINE_HEIGHT, decimals_for, literal, number, shorten
from biarch.plot.style import (
    GREY,
    INK,
    curve_colours,
    curve_dashes,
    group_shades,
    legend_above,
    prepare,
    round_ticks,
    scale_like,
    size_in_points,
)
from biarch.plot.subplots import by_indicator
from biarch.plot.thinning import (
    MOST_VECTOR_POINTS,
    Trace,
    fit_and_data,
    rows_to_read,
    trace,
    value_range,
    worst_rows,
)
from biarch.plot.timeline import Timeline

MOST_BACKGROUND_CURVES = 300
_LANE_FILLED = 0.72  # the rest of a lane holds its title


@by_indicator
def archetypes(
    result: Any,
    ax: Axes | None = None,
    *,
    label: Sequence[Hashable] = (),
    spans: Any = (),
    groups: Groups | None = None,
    by: str | None = None,
) -> Axes:
    """The curve archetypes, each in its own colour and dashes, over the curves (or a sample of them) in grey.

    Parameters
    ----------
    result : Result, estimator, Choice or Analysis
        A fit.
    ax : Axes, optional
        Where to draw. The default is a new figure.
    label : list, optional
        Curves to name.
    spans : str, list or DataFrame, optional
        Spans of time to shade: `"2020"`, `"2007-12..2009-06"`, pairs, or a table with `start` and `end`.
    groups : Groups, optional
        Colour the curves by group.
    by : str, optional
        Which of the groupings. The default is the first.

    Returns
    -------
    Axes
    """
    result = as_result(result)
    ax = prepare(ax, plot_size("archetypes", result))
    timeline, keys = Timeline(result), {}
    if result.cells is not None:
        rows = rows_to_read(result, MOST_BACKGROUND_CURVES)
        traces = [
            trace(timeline.x, values) for values in result.observed(rows).to_numpy(dtype=float)
        ]
        opacity = float(np.clip(3 / np.sqrt(len(rows)), 0.2, 0.7))
        shades = [GREY]
        if groups:
            every, key = group_shades(groups, by)
            shades, keys = (
                every[rows].tolist(),
                {name: Line2D([], [], color=shade) for name, shade in key.items()},
            )
        _draw(ax, traces, shades, width=0.55, opacity=opacity)
    curves, colours = result.archetype_curves.to_numpy(), curve_colours(result.k)
    filled, width = result.arrays.filled > MOSTLY, 1.7 if result.k < 8 else 1.2
    if filled.any():
        _draw(
            ax,
            [trace(timeline.x, values) for values in curves],
            colours,
            width=0.6 * width,
            styles=[":"],
        )
        keys["rests mostly on filled gaps"] = Line2D([], [], color=INK, linewidth=1, linestyle=":")
    if keys:
        legend_above(ax, list(keys.values()), list(keys))
    _draw(
        ax,
        [trace(timeline.x, values, join=False) for values in np.where(filled, np.nan, curves)],
        colours,
        width,
        styles=curve_dashes(result.k),
    )
    ends, names = list(curves[:, -1]), list(result.curve_titles)
    for row in rows_named(result.curves, label):
        values = (result.observed if result.cells else result.fitted)([row]).to_numpy()[0]
        if len(seen := values[~np.isnan(values)]):
            _draw(ax, [trace(timeline.x, values)], [INK], width=0.8)
            ends, names, colours = [*ends, seen[-1]], [*names, result.curves[row]], [*colours, INK]
    timeline.shade(ax, spans)
    scale_like(result, ax)
    ax.autoscale_view()
    timeline.label(ax)
    _name_line_ends(ax, np.array(ends), names, colours)
    return ax


@by_indicator
def fitted(
    result: Any, ax: Axes | None = None, *, curves: Sequence[Hashable] | None = None
) -> Axes:
    """Observed against fitted values, one curve under another, each on its own scale.

    `curves` are labels. The default is the best-fitted curve, the median one and the worst.

    Parameters
    ----------
    result : Result, estimator, Choice or Analysis
        A fit.
    ax : Axes, optional
        Where to draw. The default is a new figure.
    curves : list, optional
        The labels of the curves to draw.

    Returns
    -------
    Axes
    """
    result = as_result(result)
    roles = (
        _typical_rows(result)
        if curves is None
        else dict.fromkeys(rows_named(result.curves, curves), "")
    )
    ax = prepare(ax, plot_size("fitted", result), spines=["bottom"])
    timeline = Timeline(result)
    colours = curve_colours(result.k)
    ticks: dict[float, str] = {}
    keys = {} if result.cells is None else {"observed": Line2D([], [], color=INK, linewidth=0.7)}
    keys["fitted (in colour)"] = Line2D([], [], color=GREY, linewidth=1.7)
    for lane, (row, role) in enumerate(reversed(roles.items())):
        (model,), (data,) = fit_and_data(result, np.array([row]))
        seen = ~np.isnan(data) | (result.cells is None)
        low, high = _range_shown(model, data, seen)
        model = np.where((model >= low) & (model <= high), model, np.nan)
        levels = np.array(
            [level for level in round_ticks(4).tick_values(low, high) if low <= level <= high]
        )
        model_at, data_at, levels_at = (
            lane + _LANE_FILLED * (v - low) / (high - low) for v in (model, data, levels)
        )
        colour = colours[result.arrays.alpha[row].argmax()]
        if not seen.all():
            _draw(ax, [trace(timeline.x, model_at, join=False)], [colour], width=1, styles=":")
            keys["fitted where there are no data"] = Line2D(
                [], [], color=GREY, linewidth=1, linestyle=":"
            )
        _draw(
            ax,
            [trace(timeline.x, np.where(seen, model_at, np.nan), join=False)],
            [colour],
            width=1.7,
        )
        _draw(ax, [trace(timeline.x, data_at)], [INK], width=0.7)
        ticks |= dict(zip(levels_at, _level_texts(levels), strict=True))
        title = f"{shorten(result.curves[row])}: {role}typical error {number(result.arrays.curve_rmse[row])}"
        place = (0, lane + _LANE_FILLED + 0.04)
        ax.text(*place, title, transform=ax.get_yaxis_transform(), va="bottom", **literal([title]))
    ax.set_yticks(list(ticks), list(ticks.values()))
    ax.tick_params(axis="y", length=0)
    ax.grid(axis="y", color="#e6e6e6", linewidth=0.6)
    ax.set(ylim=(-0.06, len(roles) - 0.06), axisbelow=True)
    timeline.label(ax)
    legend_above(ax, list(keys.values()), list(keys))
    return ax


def _range_shown(model: np.ndarray, data: np.ndarray, seen: np.ndarray) -> tuple[float, float]:
    """Where there are no data, the model is followed only as far again as the rest of the curve reaches."""
    low, high = value_range(
        np.concatenate([model[seen], data]) if seen.sum() > 1 else np.concatenate([model, data])
    )
    return max(min(low, model.min()), 2 * low - high), min(max(high, model.max()), 2 * high - low)


def _level_texts(levels: np.ndarray) -> list[str]:
    """Round levels without trailing zeros."""
    most = decimals_for(levels)
    decimals = next(d for d in range(most + 1) if (levels.round(d) == levels.round(most)).all())
    return [number(level, decimals) for level in levels]


def _typical_rows(result: Result) -> dict[int, str]:
    ranked = worst_rows(result, len(result.curves))
    shares = result.arrays.curve_observed[ranked]
    best = ranked[shares >= min(np.quantile(shares, 0.75), 0.5)][
        -1
    ]  # a curve with few values is easy to fit
    roles = {best: "best fit, ", ranked[len(ranked) // 2]: "median fit, ", ranked[0]: "worst fit, "}
    return {int(row): role for row, role in roles.items()}


def _draw(
    ax: Axes,
    traces: list[Trace],
    colours: list[str],
    width: float,
    opacity: float = 1.0,
    styles: Any = "-",
) -> None:
    """One collection for all the lines, as an image if vectors would make the file heavy."""
    heavy = sum(len(line) + 5 * len(dots) for line, dots in traces) > MOST_VECTOR_POINTS
    lines = [line for line, _ in traces]
    ax.add_collection(
        LineCollection(
            lines,
            colors=colours,
            linewidths=width,
            linestyles=styles,
            alpha=opacity,
            rasterized=heavy,
        )
    )
    if any(counts := [len(dots) for _, dots in traces]):
        x, y = np.concatenate([dots for _, dots in traces]).T
        shades = colours if len(colours) == 1 else np.repeat(colours, counts).tolist()
        ax.scatter(
            x,
            y,
            s=12 * width,
            color=shades,
            linewidths=0,
            alpha=opacity,
            rasterized=heavy,
            zorder=2,
        )


def _name_line_ends(ax: Axes, ends: np.ndarray, names: Sequence[str], colours: list[str]) -> None:
    """Names in the right margin, each joined to its line, so that no colour has to be looked up."""
    width, height = size_in_points(ax)
    scaled = ax.yaxis.get_transform().transform
    low, high = scaled(np.array(ax.get_ylim()))
    wanted = (scaled(ends) - low) / (high - low)
    placed = spread(wanted, LINE_HEIGHT / height)
    x = 1 + np.array([2, 11, 18, 21]) / width
    joins = [[(x[0], end), (x[1], y), (x[2], y)] for end, y in zip(wanted, placed, strict=True)]
    ax.add_collection(
        LineCollection(
            joins,
            colors=colours,
            linewidths=1,
            linestyles=":",
            transform=ax.transAxes,
            clip_on=False,
        ),
        autolim=False,
    )
    ax.scatter(
        np.full(len(placed), x[2] - 2 / width),
        placed,
        s=28,
        c=colours,
        marker="s",
        linewidths=0,
        transform=ax.transAxes,
        clip_on=False,
        zorder=3,
    )
    for name, y in zip(map(shorten, names), placed, strict=True):
        ax.text(x[3], y, name, transform=ax.transAxes, va="center_baseline", **literal([name]))
