"""The steps that a user asks for by name. A new one is a class here, and an entry in `KINDS`."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from biarch.errors import InputError, alternatives, unknown_name
from biarch.panel.labelled import Panel
from biarch.panel.nouns import Nouns
from biarch.panel.times import time_keys
from biarch.parallel.lazy import cellwise
from biarch.parallel.matrices import fetch
from biarch.prepare.asinh_scale import AsinhScale
from biarch.prepare.column_means import column_means
from biarch.prepare.lags import earlier_columns
from biarch.prepare.log_scale import require_positive
from biarch.prepare.percentiles import percentile
from biarch.prepare.rescaling import Demean, Detrend, Rebase, Share, Standardise
from biarch.prepare.steps import Context, Step, Transform

PER_CENT = 100


class Log(Transform):
    name = "log"

    def apply(self, panel: Panel, context: Context) -> Panel:
        require_positive(panel, "The logarithm needs values above 0")
        return replace(panel, values=cellwise(np.log, panel.values))

    def describe(self, nouns: Nouns) -> str:
        return "The natural logarithm was taken."


class Asinh(Transform):
    name = "asinh"
    usage = "[:SCALE]"

    @classmethod
    def parse(cls, argument: str) -> Self | None:
        return cls(argument) if 0 < _number(argument) < np.inf else None

    def apply(self, panel: Panel, context: Context) -> Panel:
        return AsinhScale(0, _number(self.argument)).apply(panel, context)

    def describe(self, nouns: Nouns) -> str:
        if self.argument:
            return f"The inverse hyperbolic sine was taken, in units of {self.argument}."
        return "The inverse hyperbolic sine was taken."


class Winsorise(Transform):
    name = "winsorise"
    usage = "[:P]"
    n_remembered = 2

    @classmethod
    def parse(cls, argument: str) -> Self | None:
        return cls(argument) if 0 < _number(argument) < PER_CENT / 2 else None

    def learn(self, panel: Panel, weights: np.ndarray) -> Self:
        tail = _number(self.argument)
        limits = [percentile(panel.values, weights, each) for each in (tail, PER_CENT - tail)]
        return replace(self, memory=pd.DataFrame([limits], ["limits"]))

    def apply(self, panel: Panel, context: Context) -> Panel:
        low, high = self.memory.loc["limits"]
        clip = partial(np.clip, a_min=low, a_max=high)
        return replace(panel, values=cellwise(clip, panel.values))

    def describe(self, nouns: Nouns) -> str:
        tail = self.argument or 1
        return f"The lowest and the highest {tail}% of the values were moved in to the rest."


class Spread(Transform):
    """Less a reference curve. New data that lack it are measured against the fit's."""

    name = "spread"
    usage = ":CURVE"
    n_remembered = 1

    @classmethod
    def parse(cls, argument: str) -> Self | None:
        return cls(argument) if argument else None

    def learn(self, panel: Panel, weights: np.ndarray) -> Self:
        return replace(self, memory=_by_time(self._reference(panel), panel.times))

    def apply(self, panel: Panel, context: Context) -> Panel:
        reference = self._reference(panel)
        return replace(panel, values=cellwise(np.subtract, panel.values, reference[None]))

    def _reference(self, panel: Panel) -> np.ndarray:
        names = [str(curve) for curve in panel.curves]
        if self.argument in names:
            return fetch(panel.values, [names.index(self.argument)])[0]
        remembered = self.memory.reindex(time_keys(panel.times)).to_numpy(float)
        if np.isnan(remembered).all():
            raise unknown_name("curve", self.argument, names)
        return remembered[:, 0]

    def describe(self, nouns: Nouns) -> str:
        return f"Values became spreads over {self.argument}."


class Relative(Transform):
    """Less the mean of all curves. A time that the fit had keeps its mean, whatever curves come."""

    name = "relative"
    n_remembered = 1
    uses_other_cells = True

    def learn(self, panel: Panel, weights: np.ndarray) -> Self:
        mean_curve = column_means(panel.values, weights, if_empty=np.nan)
        return replace(self, memory=_by_time(mean_curve, panel.times))

    def apply(self, panel: Panel, context: Context) -> Panel:
        remembered = self.memory.reindex(time_keys(panel.times), columns=[0])
        means = remembered[0].to_numpy(float)
        if context.curve_weights is not None and np.isnan(means).any():
            of_new_times = column_means(panel.values, context.curve_weights, if_empty=np.nan)
            means = np.where(np.isnan(means), of_new_times, means)
        return replace(panel, values=cellwise(np.subtract, panel.values, means[None]))

    def for_fold(self, panel: Panel, context: Context) -> Step:
        assert context.holdout is not None
        return self.learn(panel, context.holdout.training_curves)

    def describe(self, nouns: Nouns) -> str:
        return f"The mean of all {nouns.curve}s was subtracted from each {nouns.time}'s values."


class _Change(Transform):
    """Each value against the one some periods before."""

    usage = "[:N]"
    outcome: ClassVar[str]

    @classmethod
    def parse(cls, argument: str) -> Self | None:
        periods = argument or "1"
        if not periods.isdecimal() or int(periods) == 0:
            return None
        return cls(str(int(periods)))

    @property
    def lag(self) -> int:
        return int(self.argument)

    def apply(self, panel: Panel, context: Context) -> Panel:
        if panel.positions is None:
            raise InputError(f"The transform {self} needs columns that are times.")
        earlier = earlier_columns(panel, self.lag, context.model_times)
        has_base = earlier >= 0
        if not has_base.any():
            raise InputError(
                f"The transform {self} needs times that are {self.lag} period(s) apart, "
                "and there are none."
            )
        now = panel.with_columns(has_base)
        return replace(now, values=self._change(now, panel.with_columns(earlier[has_base])))

    def _change(self, now: Panel, base: Panel) -> Any:
        raise NotImplementedError

    def describe(self, nouns: Nouns) -> str:
        periods = "1 period" if self.lag == 1 else f"{self.lag} periods"
        return f"Values became {self.outcome} over {periods}, which shortens the panel by as much."


class Difference(_Change):
    name = "diff"
    outcome = "differences"

    def _change(self, now: Panel, base: Panel) -> Any:
        return cellwise(np.subtract, now.values, base.values)


class PercentageChange(_Change):
    name = "pct"
    outcome = "percentage changes"

    def _change(self, now: Panel, base: Panel) -> Any:
        require_positive(base, "A percentage change needs a base above 0")
        return cellwise(_percentage_change, now.values, base.values)


KINDS = (
    Log,
    Asinh,
    Difference,
    PercentageChange,
    Spread,
    Relative,
    Demean,
    Detrend,
    Standardise,
    Share,
    Rebase,
    Winsorise,
)


def parse_transforms(texts: Iterable[str]) -> list[Transform]:
    steps = [parse_transform(text) for text in texts]
    for before, step in pairwise(steps):
        if isinstance(before, Log) and isinstance(step, Rebase):
            raise InputError(f"A ratio of logarithms is no index. Put {step} before log.")
    return steps


def parse_transform(text: str) -> Transform:
    name, _, argument = text.partition(":")
    name = name.strip().lower().replace("ize", "ise")
    for kind in KINDS:
        if kind.name == name and (step := kind.parse(argument)):
            return step
    usages = alternatives(kind.name + kind.usage for kind in KINDS)
    raise InputError(f"{text!r} is not a transform. Use {usages}.")


def _by_time(values: np.ndarray, times: pd.Index) -> pd.DataFrame:
    memory = pd.DataFrame(values, time_keys(times)).dropna()
    return memory[~memory.index.duplicated(keep="last")]


def _number(argument: str) -> float:
    """1 if there is no argument, and NaN if it is no number."""
    try:
        return float(argument or 1)
    except ValueError:
        return np.nan


def _percentage_change(now: np.ndarray, base: np.ndarray) -> np.ndarray:
    return PER_CENT * (now / base - 1)
