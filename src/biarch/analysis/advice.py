"""The transform to try next, where the data plainly call for one."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from biarch.analysis.dates import runs_through_history
from biarch.analysis.episodes import mean_level
from biarch.analysis.regimes import find_regimes
from biarch.errors import option
from biarch.findings.section import Section
from biarch.findings.wording import number, quoted
from biarch.model.result import Result
from biarch.parallel.blocks import first_cell
from biarch.parallel.lazy import cellwise
from biarch.parallel.matrices import sample_of
from biarch.prepare.asinh_scale import SAMPLED_CELLS
from biarch.prepare.log_scale import AskedLogScale, LogScale

# Sizes are compared between these quantiles, so that no few cells or curves decide.
TAILS = (0.05, 0.95)
SKEWED = 1  # the skewness from which statisticians call a distribution highly skewed
WIDE_RANGE = 10  # times, between the tails of the values: within less, logarithms change little
UNLIKE_SIZES = 4  # times, between the tails of the curves' means
# Curves are of one shape in unlike sizes if their logarithmic means and deviations correlate so.
PROPORTIONAL = 0.8
LEAST_CURVES = 5  # for that correlation to mean anything
# A common trend is a mean that correlates so with time, and holds this share of all that moves.
STEADY = 0.9
COMMON = 0.5
LEAST_TIMES = 8


class Advice(NamedTuple):
    """It names the transforms to add, as alternatives, each with what it is for."""

    reason: str
    purposes: dict[str, str]


@dataclass
class AdviceSection(Section):
    key = "advice"
    result: Result

    def sentences(self) -> list[str]:
        return self._sentences

    def values(self) -> dict[str, Any]:
        return {self.key: self._sentences}

    @cached_property
    def _sentences(self) -> list[str]:
        if not self.result._has_data:
            return []
        found = {name: _advice(part) for name, part in self.result.named_parts.items()}
        return [self._sentence(name, advice) for name, advice in found.items() if advice]

    def _sentence(self, indicator: str, advice: Advice) -> str:
        trials = [
            f"{self._option(indicator, step)} {purpose}"
            for step, purpose in advice.purposes.items()
        ]
        reason = f"in {quoted(indicator)}, {advice.reason}" if indicator else advice.reason
        return f"{reason[0].upper()}{reason[1:]}: try {', or '.join(trials)}."

    def _option(self, indicator: str, step: str) -> str:
        """With the transforms that there are already, since it takes the place of them all."""
        steps = {name: list(part.transforms) for name, part in self.result.named_parts.items()}
        if self.result.named_parts[indicator]._first.steps.of_kind(LogScale):
            steps[indicator].append("log")  # a later step would otherwise come before the scale
        steps[indicator].append(step)
        if not indicator:
            return option("transforms", steps[indicator])
        return option("transforms", {name: own for name, own in steps.items() if own})


def _advice(part: Result) -> Advice | None:
    """One step at a time, since each changes what the next would find."""
    if part.tss <= 0 or part.arrays.positions is None:
        return None
    is_steady = _steadiness(part) > STEADY
    has_scale = part.transforms or part._first.steps.of_kind(LogScale)
    if not has_scale:
        skew = _of_skew(part)
        # A steady change is in proportion, which a share leaves in and a logarithm straightens.
        sizes = None if skew and is_steady else _of_sizes(part)
        if sizes and skew:
            return sizes._replace(purposes=sizes.purposes | skew.purposes)
        if sizes or skew:
            return sizes or skew
    return _of_trend(part) if is_steady else None


def _steadiness(part: Result) -> float:
    """How closely the mean level follows a straight line through history, from 0 to 1."""
    arrays = part.arrays
    counted = arrays.time_weights > 0
    if arrays.positions is None or not runs_through_history(part) or counted.sum() < LEAST_TIMES:
        return 0.0
    return abs(_correlation(mean_level(part)[counted], arrays.positions[counted]))


def _as_given(part: Result) -> Any:
    """The values of a fit without transforms, less what was set aside."""
    return cellwise(part._first.steps.undo, part._data("Advice").panel.values)


def _has_cell(part: Result, compared: np.ufunc) -> bool:
    """Whether any value, as it was given, compares so with 0."""
    values = _as_given(part)
    return first_cell(values, lambda chunk: compared(chunk, 0)) is not None


def _of_skew(part: Result) -> Advice | None:
    sample = sample_of(_as_given(part), part.arrays.sample_weights, SAMPLED_CELLS)
    values = sample[~np.isnan(sample)]
    if not (len(values) and values.min() > 0):
        return None
    low, high = np.quantile(values, TAILS)
    if high < WIDE_RANGE * low:
        return None
    skewness = _skewness(values)
    is_mended = abs(_skewness(np.log(values))) < skewness / 2
    if skewness < SKEWED or not is_mended or _has_cell(part, np.less_equal):
        return None
    return Advice(
        "the values are positive and skewed, "
        f"with nine in ten between about {number(low)} and {number(high)}",
        {"log": "to compare them in proportion"},
    )


def _skewness(values: np.ndarray) -> float:
    scores = (values - values.mean()) / values.std()
    return float(np.mean(scores * scores * scores))


def _of_sizes(part: Result) -> Advice | None:
    moments = part._moments
    varies = moments.curve_deviations > 0
    means = moments.curve_means[varies]
    if len(means) < LEAST_CURVES or not np.nanmin(moments.curve_means) > 0:
        return None
    small, large = np.quantile(means, TAILS)
    if large < UNLIKE_SIZES * small:
        return None
    correlation = _correlation(np.log(means), np.log(moments.curve_deviations[varies]))
    if correlation < PROPORTIONAL or _has_cell(part, np.less):
        return None
    return Advice(
        "the curves differ in size, with means from "
        f"{number(np.nanmin(moments.curve_means))} to {number(np.nanmax(moments.curve_means))}",
        {"share": "to compare their shapes"},
    )


def _of_trend(part: Result) -> Advice | None:
    """Judged on the scale that was fitted."""
    arrays = part.arrays
    level = mean_level(part)[arrays.time_weights > 0]
    curves = arrays.sample_weights > 0
    moving = np.average(arrays.curve_spread[curves] ** 2, weights=arrays.sample_weights[curves])
    # A level that falls in a few long steps has regimes, which are a finding.
    if not (len(part.curves) > 1 and level.var() > COMMON * moving and find_regimes(part).drifts):
        return None
    purposes = {"relative": "to see who gains on the others"}
    if isinstance(part._first.steps.scale, AskedLogScale | LogScale):
        purposes["diff"] = "for growth rates"
    elif not part.transforms and not _has_cell(part, np.less_equal):
        purposes["pct"] = "for growth rates"
    else:
        purposes["diff"] = "for the changes"
    way = "rise" if level[-1] > level[0] else "fall"
    return Advice(f"most of the movement is a {way} that the curves share", purposes)


def _correlation(first: np.ndarray, second: np.ndarray) -> float:
    """0 if either is constant."""
    if not (np.ptp(first) and np.ptp(second)):
        return 0.0
    return float(np.corrcoef(first, second)[0, 1])
