"""The numbers with which the page shows any curve at any time."""

import json
from base64 import b64encode
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from biarch.model.result import MOSTLY, Result
from biarch.panel.times import format_times
from biarch.plot import curve_colours, time_colours
from biarch.plot.lettering import number, shorten
from biarch.plot.thinning import order_by_archetype, rows_to_read, sample, worst_rows
from biarch.plot.timeline import Timeline
from biarch.plot.weights import MOST_BARS
from biarch.report.findings import in_brief
from biarch.report.tables import LONGEST_LABEL

if TYPE_CHECKING:
    from biarch.analysis.stability import Stability

ROOM = 2_200_000  # bytes. The times and the list of curves may each take a third, and the values have the rest.
PER_NUMBER = 4 * 4 / 3  # of single precision, in base 64
WORST_KEPT = 10


def explorer_data(
    result: Result,
    stability: "Stability | None",
    full_names: Mapping[str, str],
    units: Mapping[str, str],
) -> dict[str, Any]:
    """As many curves and times as the page has room for, always with the namesakes and the worst-fitted."""
    parts = in_brief(result).named_parts
    room = ROOM / min(len(parts), 2)  # several indicators have more figures
    per_time = len(parts) * (24 + PER_NUMBER * (4.25 * result.k + 1)) + PER_NUMBER * (
        (result.c or 0) + 1
    )
    columns = {
        name: _spaced(len(part.times), int(room / 3 / per_time)) for name, part in parts.items()
    }
    keep = [*result.namesakes, *worst_rows(result, WORST_KEPT)]
    some = _labels(result, sample(len(result.curves), 200))
    per_curve = (
        len(json.dumps([[label, full_names.get(label, "")] for label in some])) / len(some) + 10
    )
    per_curve += PER_NUMBER * (
        3 + result.k * (1 + 2 * (stability is not None) + result.open_curves.any())
    )
    rows = sample(len(result.curves), int(room / 3 / per_curve), keep)
    left = room - per_curve * len(rows) - per_time * max(map(len, columns.values()))
    most = min(
        left // (PER_NUMBER * sum(map(len, columns.values()))), len(rows_to_read(result, len(rows)))
    )
    valued = sample(len(rows), int(most), np.searchsorted(rows, keep)) if result.cells else rows[:0]
    arrays, labels, first = result.arrays, _labels(result, rows), next(iter(columns.values()))
    return {
        "curveCount": len(result.curves),
        "curves": labels,
        "fullNames": [shorten(full_names.get(label, ""), LONGEST_LABEL) for label in labels],
        "alpha": _packed(arrays.alpha[rows]),
        "open": np.flatnonzero(result.open_curves[rows]).tolist(),
        "margins": _packed(result.digest.alpha_margin[rows[result.open_curves[rows]]]),
        "resampled": _resampled(result, rows, stability),
        "errors": _packed(arrays.curve_rmse[rows]),
        "errorTexts": [number(error) for error in arrays.curve_rmse[rows]],
        "observedShares": _packed(arrays.curve_observed[rows]),
        "valued": valued.tolist(),
        "worst": int(np.searchsorted(rows, keep[result.k])),
        "barOrder": order_by_archetype(arrays.alpha).tolist()
        if len(result.curves) <= MOST_BARS
        else None,
        "curveArchetypes": list(result.curve_titles),
        "curveColours": curve_colours(result.k),
        "timeArchetypes": list(result.time_titles),
        "timeColours": time_colours(result.c or 0),
        "gamma": "" if arrays.gamma is None else _packed(arrays.gamma[:, first].T),
        "openTimes": np.flatnonzero(result.open_times[first]).tolist(),
        "panels": [
            _panel(part, rows[valued], columns[name]) | {"name": name, "unit": units[name]}
            for name, part in parts.items()
        ],
    }


def _spaced(count: int, most: int) -> np.ndarray:
    return np.linspace(0, count - 1, min(count, max(most, 2))).round().astype(int)


def _labels(result: Result, rows: np.ndarray) -> list[str]:
    return [shorten(label, LONGEST_LABEL) for label in format_times(result.curves[rows])]


def _packed(values: np.ndarray, kind: str = "<f4") -> str:
    with np.errstate(over="ignore"):
        return b64encode(np.asarray(values).astype(kind).tobytes()).decode()


def _panel(result: Result, rows: np.ndarray, columns: np.ndarray) -> dict[str, Any]:
    timeline, taming = Timeline(result), result.settings.steps.taming
    left, right = timeline.edges[[0, -1]]
    return {
        "timeCount": len(result.times),
        "times": [shorten(text, 40) for text in format_times(result.times[columns])],
        "x": _packed((timeline.x[columns] - left) / (right - left)),
        "profiles": _packed(result.profiles[:, columns], "<f8"),
        "taming": taming and [taming.level, taming.width],
        "archetypes": _packed(result.archetype_curves.to_numpy()[:, columns], "<f8"),
        "filled": _packed(result.arrays.filled[:, columns] > MOSTLY, "u1"),
        "observed": _packed(result.observed(rows).to_numpy()[:, columns]) if len(rows) else "",
    }


def _resampled(result: Result, rows: np.ndarray, stability: "Stability | None") -> str:
    """The ends of each alpha's interval, or NaN for a curve that stability did not cover."""
    if stability is None or not (
        len(stability.alpha.low) == len(result.curves) or result.curves.is_unique
    ):
        return ""
    whole = len(stability.alpha.low) == len(result.curves)
    ends = (
        end.iloc[rows] if whole else end.reindex(result.curves[rows]) for end in stability.alpha
    )
    return _packed(np.stack(list(ends), axis=-1))
