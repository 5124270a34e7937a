"""The table of curves, and the drawing data with which the page shows any one of them."""

from html import escape
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from biarch.model.result import Result
from biarch.panel.times import format_times
from biarch.plot import curve_colours
from biarch.plot.sampling import MOST_TIMES, fit_and_data, rows_to_read, trace, value_range, worst_rows
from biarch.plot.text import decimals_for, number, shorten
from biarch.plot.timeline import Timeline
from biarch.report.findings import in_brief
from biarch.report.tables import LONGEST_LABEL

if TYPE_CHECKING:
    from biarch.analysis.stability import Stability

BYTES_FOR_CURVES = 1_900_000
BYTES_PER_POINT = 16  # observed and fitted
FEWEST_POINTS = 100
WORST_SHOWN = 10
# Paths are drawn in a square of this side, which the page stretches.
CANVAS = 999


class Row(NamedTuple):
    label: str
    leader: str
    weights: list[str]
    error: str
    error_rank: int  # sorts exactly, where the rounded error would tie
    observed: str


class Listing(NamedTuple):
    rows: list[Row]
    worst: list[int]  # positions in `rows`
    colours: list[str]
    has_gaps: bool
    drawing: dict[str, Any]  # for the page's script


def curve_listing(result: Result, stability: "Stability | None") -> Listing:
    """As many curves as the page has room for, always with the namesakes and the worst-fitted."""
    arrays = result.arrays
    worst = worst_rows(result, 5 * WORST_SHOWN if len(result.times) < 10_000 else WORST_SHOWN)
    fixed_bytes = (
        220 + result.k * (14 + 16 * (stability is not None) + 12 * int(result.open_curves.any())) + _label_bytes(result)
    )
    parts = in_brief(result).named_parts
    # Several indicators have more figures, which leave less room.
    room, per_point = BYTES_FOR_CURVES // min(len(parts), 2), BYTES_PER_POINT * len(parts)
    most = room // (fixed_bytes + per_point * min(len(result.times), FEWEST_POINTS))
    rows = rows_to_read(result, most, keep=[*result.namesakes, *worst])
    points = int(np.clip((room / len(rows) - fixed_bytes) / per_point, FEWEST_POINTS, MOST_TIMES))
    errors = arrays.curve_rmse[rows]
    decimals = decimals_for([0, np.nanmax(errors)])
    listed = [
        Row(
            label=shorten(label, LONGEST_LABEL),
            leader="(left open by gaps)"
            if result.open_curves[row]
            else result.curve_titles[arrays.alpha[row].argmax()],
            weights=_weights(result, row),
            error=number(arrays.curve_rmse[row], decimals),
            error_rank=int(rank),
            observed=_percent(arrays.curve_observed[row]),
        )
        for row, label, rank in zip(rows, result.curves[rows], errors.argsort().argsort(), strict=True)
    ]
    panels = [_drawing(part, rows, points) for part in parts.values()]
    drawing = {"panels": panels, "intervals": _intervals(result, rows, stability)}
    shown = np.searchsorted(rows, worst[: min(WORST_SHOWN, max(1, len(result.curves) // 4))]).tolist()
    return Listing(listed, shown, curve_colours(result.k), bool((arrays.curve_observed < 1).any()), drawing)


def _weights(result: Result, row: int) -> list[str]:
    """Alpha or, where the gaps leave it open, its range."""
    weights, margins = result.arrays.alpha[row], result.digest.alpha_margin[row]
    if not result.open_curves[row]:
        return [f"{weight:z.2f}" for weight in weights]
    return [
        f"{max(at - margin, 0):z.2f} to {min(at + margin, 1):.2f}" for at, margin in zip(weights, margins, strict=True)
    ]


def _label_bytes(result: Result) -> int:
    """A row holds its own label and its leading archetype's, and escaping can make a character five bytes."""
    labels = [*result.curves[rows_to_read(result, 200)], *result.curve_titles]
    return 2 * max(len(escape(shorten(label, LONGEST_LABEL)).encode()) for label in labels)


def _percent(share: float) -> str:
    """Never rounded up to 100%, which would deny a gap."""
    return f"{np.floor(100 * share + 1e-9):.0f}%"


def _drawing(result: Result, rows: np.ndarray, points: int) -> dict[str, Any]:
    timeline = Timeline(result)
    left, right = timeline.edges[[0, -1]]
    x = CANVAS * (timeline.x - left) / (right - left)
    curves = []
    for fitted, observed in zip(*fit_and_data(result, rows), strict=True):
        low, high = value_range(np.concatenate([fitted, observed]))
        fit, seen = (trace(x, CANVAS * (high - values) / (high - low), points) for values in (fitted, observed))
        dots = "".join(f"M{across} {down}h0" for across, down in seen.dots.round().astype(int).tolist())
        curves.append([low, high, _path(fit.line), _path(seen.line), dots])
    texts = format_times(result.times)
    columns = np.unique(np.abs(x[:, None] - CANVAS * np.array([0.1, 0.37, 0.63, 0.9])).argmin(axis=0))
    ticks = [[round(100 * x[column] / CANVAS, 2), shorten(texts[column], 19)] for column in columns]
    return {"curves": curves, "ticks": ticks}


def _path(line: np.ndarray) -> str:
    """SVG path data, starting afresh after each NaN."""
    pieces = np.split(line, np.flatnonzero(np.isnan(line[:, 0])))
    numbers = (piece[~np.isnan(piece)].round().astype(int).tolist() for piece in pieces)
    return "".join("M" + " ".join(map(str, piece)) for piece in numbers if piece)


def _intervals(result: Result, rows: np.ndarray, stability: "Stability | None") -> list[list[str] | None] | None:
    """The intervals of each listed curve's alpha, where stability covered that curve."""
    if stability is None:
        return None
    low, high = stability.alpha.low, stability.alpha.high
    if len(low) == len(result.curves):
        places = rows
    elif low.index.is_unique:
        places = low.index.get_indexer(result.curves[rows])
    else:
        return None
    bounds = np.stack([low, high], axis=-1)
    return [None if place < 0 else [f"{a:z.2f} to {b:z.2f}" for a, b in bounds[place]] for place in places]
