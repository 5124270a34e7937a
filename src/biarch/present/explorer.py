"""The numbers with which the page shows any curve at any time."""

import json
from base64 import b64encode
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from biarch.findings.wording import number, shorten
from biarch.model.arrays import MOSTLY
from biarch.model.ranges import Interval
from biarch.model.result import Result
from biarch.panel.times import format_times
from biarch.plot import curve_colours, time_colours
from biarch.plot.thinning import order_by_archetype, rows_to_read, sample, worst_rows
from biarch.plot.timeline import Timeline
from biarch.plot.weights import MOST_BARS

ROOM = 2_200_000  # bytes, which leave the figures half of a page of 5 MB
SHARE = 1 / 3  # of the room for the times, and as much for the curves. The values have the rest.
WORST_KEPT = 10
LONGEST_LABEL = 120
LONGEST_TIME = 40
SAMPLED_LABELS = 200  # from which their mean length is taken

# What each thing takes in the page, in bytes.
PER_NUMBER = 4 * 4 / 3  # of single precision, in base 64
PER_TIME_LABEL = 24
PER_ERROR_TEXT = 10
NUMBERS_PER_ARCHETYPE = 4.25  # at each time: two doubles and a byte
NUMBERS_PER_CURVE = 3  # beside its weights
NUMBERS_PER_WEIGHT = 3  # with the ends of its interval


class _Kept(NamedTuple):
    """What the page has room for."""

    rows: np.ndarray
    with_values: np.ndarray  # positions among the rows
    columns: dict[str, np.ndarray]  # by indicator


def explorer_data(
    result: Result, intervals: Interval, full_names: Mapping[str, str], units: Mapping[str, str]
) -> dict[str, Any]:
    """As many curves and times as there is room for, with the namesakes and the worst-fitted."""
    worst = worst_rows(result, WORST_KEPT)
    kept = _kept(result, [*result.namesakes, *worst], full_names)
    rows = kept.rows
    arrays = result.arrays
    labels = _labels(result, rows)
    undetermined = result.open_curves[rows]
    columns = next(iter(kept.columns.values()))  # time archetypes mean that all have the same
    has_bars = len(result.curves) <= MOST_BARS
    panels = []
    for name, part in result.named_parts.items():
        panel = _panel(part, rows[kept.with_values], kept.columns[name])
        panels.append(panel | {"name": name, "unit": units[name]})
    return {
        "nouns": [noun.capitalize() for noun in result._nouns],
        "curveCount": len(result.curves),
        "curves": labels,
        "fullNames": [shorten(full_names.get(label, ""), LONGEST_LABEL) for label in labels],
        "alpha": _packed(arrays.alpha[rows]),
        "open": np.flatnonzero(undetermined).tolist(),
        "intervals": _packed(np.stack([end.iloc[rows] for end in intervals], axis=-1)),
        "errors": _packed(arrays.curve_rmse[rows]),
        "errorTexts": list(map(number, arrays.curve_rmse[rows])),
        "observedShares": _packed(arrays.curve_observed[rows]),
        "valued": kept.with_values.tolist(),
        "worst": int(np.searchsorted(rows, worst[0])),
        "barOrder": order_by_archetype(arrays.alpha).tolist() if has_bars else None,
        "curveArchetypes": list(result.curve_titles),
        "curveColours": curve_colours(result.k),
        "timeArchetypes": list(result.time_titles),
        "timeColours": time_colours(result.c or 0),
        "gamma": _gamma(result, columns),
        "openTimes": np.flatnonzero(result.open_times[columns]).tolist(),
        "panels": panels,
    }


def _kept(result: Result, certain: list[int], full_names: Mapping[str, str]) -> _Kept:
    parts = result.named_parts
    room = ROOM / min(len(parts), 2)  # several indicators have more figures

    of_indicator = PER_TIME_LABEL + PER_NUMBER * (NUMBERS_PER_ARCHETYPE * result.k + 1)
    per_time = len(parts) * of_indicator + PER_NUMBER * ((result.c or 0) + 1)
    most_times = int(SHARE * room / per_time)
    columns = {name: _spaced(len(part.times), most_times) for name, part in parts.items()}
    lengths = [len(each) for each in columns.values()]

    per_curve = _bytes_per_curve(result, full_names)
    rows = sample(len(result.curves), int(SHARE * room / per_curve), certain)
    if not result._has_data:
        return _Kept(rows, rows[:0], columns)
    left = room - per_curve * len(rows) - per_time * max(lengths)
    most = min(int(left // (PER_NUMBER * sum(lengths))), len(rows_to_read(result, len(rows))))
    return _Kept(rows, sample(len(rows), most, np.searchsorted(rows, certain)), columns)


def _bytes_per_curve(result: Result, full_names: Mapping[str, str]) -> float:
    labels = _labels(result, sample(len(result.curves), SAMPLED_LABELS))
    names = json.dumps([[label, full_names.get(label, "")] for label in labels])
    numbers = NUMBERS_PER_CURVE + result.k * NUMBERS_PER_WEIGHT
    return len(names) / len(labels) + PER_ERROR_TEXT + PER_NUMBER * numbers


def _spaced(count: int, most: int) -> np.ndarray:
    """Evenly spaced positions, with both ends."""
    return np.linspace(0, count - 1, min(count, max(most, 2))).round().astype(int)


def _labels(result: Result, rows: np.ndarray) -> list[str]:
    return [shorten(label, LONGEST_LABEL) for label in format_times(result.curves[rows])]


def _packed(values: np.ndarray, kind: str = "<f4") -> str:
    with np.errstate(over="ignore"):
        return b64encode(np.asarray(values).astype(kind).tobytes()).decode()


def _gamma(result: Result, columns: np.ndarray) -> str:
    if result.arrays.gamma is None:
        return ""
    return _packed(result.arrays.gamma[:, columns].T)


def _panel(part: Result, rows: np.ndarray, columns: np.ndarray) -> dict[str, Any]:
    timeline = Timeline(part)
    left, right = timeline.edges[[0, -1]]
    scale = part._first.steps.scale
    profiles = part.profiles
    if part._first.column_scale:  # which is linear, so it can be undone before the mixing
        profiles = part._first.column_scale.undo(profiles)
    observed = ""
    if len(rows):
        observed = _packed(part.observed(rows).to_numpy()[:, columns])
    return {
        "timeCount": len(part.times),
        "times": [shorten(text, LONGEST_TIME) for text in format_times(part.times[columns])],
        "x": _packed((timeline.x[columns] - left) / (right - left)),
        "profiles": _packed(profiles[:, columns], "<f8"),
        "scale": scale and {"name": scale.name, **vars(scale)},
        "archetypes": _packed(part.archetype_curves.to_numpy()[:, columns], "<f8"),
        "filled": _packed(part.arrays.filled[:, columns] > MOSTLY, "u1"),
        "observed": observed,
    }
