"""The steps that a user asks for by name. A new one is a class here, and an entry in `KINDS`."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from biarch.errors import InputError, alternatives, listing, unknown_name
from biarch.panel.labelled import Panel
from biarch.panel.matching import is_numbering
from biarch.panel.times import elapsed, format_times
from biarch.parallel.blocks import Rows, Tally, first_cell
from biarch.parallel.lazy import cellwise, selected
from biarch.parallel.matrices import ALL, fetch
from biarch.prepare.asinh_scale import AsinhScale
from biarch.prepare.lags import earlier_columns
from biarch.prepare.percentiles import percentile
from biarch.prepare.steps import Context, Step

PER_CENT = 100
ROUNDING = 1e-14  # a curve whose deviation is a smaller share of its mean does not vary


@dataclass(frozen=True, eq=False)
class Transform(Step):
    """A step that is written `name` or `name:argument`."""

    name: ClassVar[str]
    usage: ClassVar[str] = ""  # the argument, as a message shows it
    n_remembered: ClassVar[int] = 0  # the columns of `memory`

    argument: str = ""
    # What it learnt from the fit's data, by the text of a curve or a time.
    memory: pd.DataFrame = field(default_factory=pd.DataFrame, repr=False)

    @classmethod
    def parse(cls, argument: str) -> Self | None:
        """None if it does not take this argument."""
        return None if argument else cls()

    def learn(self, panel: Panel, weights: np.ndarray) -> Self:
        """The step, fitted to the curves that have weight."""
        return self

    def describe(self) -> str:
        raise NotImplementedError

    def __str__(self) -> str:
        return f"{self.name}:{self.argument}" if self.argument else self.name


class Log(Transform):
    name = "log"

    def apply(self, panel: Panel, context: Context) -> Panel:
        _require_positive(panel, "The logarithm needs values above 0")
        return replace(panel, values=cellwise(np.log, panel.values))

    def describe(self) -> str:
        return "The natural logarithm was taken."


class Asinh(Transform):
    name = "asinh"
    usage = "[:SCALE]"

    @classmethod
    def parse(cls, argument: str) -> Self | None:
        return cls(argument) if 0 < _number(argument) < np.inf else None

    def apply(self, panel: Panel, context: Context) -> Panel:
        return AsinhScale(0, _number(self.argument)).apply(panel, context)

    def describe(self) -> str:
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

    def describe(self) -> str:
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
        memory = pd.DataFrame(self._reference(panel), time_keys(panel.times)).dropna()
        return replace(self, memory=memory[~memory.index.duplicated(keep="last")])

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

    def describe(self) -> str:
        return f"Values became spreads over {self.argument}."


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

    def describe(self) -> str:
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
        _require_positive(base, "A percentage change needs a base above 0")
        return cellwise(_percentage_change, now.values, base.values)


class _ByCurve(Transform):
    """Each curve scaled by its own moments. One that the model knows by name keeps the fit's."""

    scales_by_curve = True
    rule: ClassVar[str]  # what is said of the curves that cannot be scaled

    def learn(self, panel: Panel, weights: np.ndarray) -> Self:
        memory = pd.DataFrame(self._moments(panel.values), _curve_keys(panel.curves))
        has_own_name = ~memory.index.duplicated(keep=False) & ~panel.curves.isna()
        return replace(self, memory=memory[has_own_name & memory[0].notna()])

    def apply(self, panel: Panel, context: Context) -> Panel:
        remembered = self.memory.reindex(
            _curve_keys(panel.curves), columns=range(self.n_remembered)
        )
        moments = remembered.to_numpy(float, copy=True)
        unknown = np.isnan(moments[:, 0])
        if unknown.any():
            columns = _columns_of_the_fit(panel, context)
            moments[unknown] = self._moments(selected(panel.values, unknown, columns))
        has_values = ~np.isnan(moments[:, 0])
        refused = has_values & ~self._can_scale(moments)
        if refused.any():
            raise InputError(f"{self.rule} {listing(panel.curves[refused])}.")
        return _Rescaling(moments).apply(panel, context)

    def for_fold(self, panel: Panel, context: Context) -> Step:
        """By the moments outside the hidden times. A curve that those cannot scale becomes gaps."""
        assert context.holdout is not None
        shown = ~panel.times.isin(context.holdout.hidden_times)
        moments = self._moments(selected(panel.values, columns=shown))
        return _Rescaling(np.where(moments[:, -1:] > 0, moments, np.nan))

    def _moments(self, values: Any) -> np.ndarray:
        [moments] = Rows(values).reduce(_moment_chunk).per_row
        return moments.T[:, : self.n_remembered]

    def _can_scale(self, moments: np.ndarray) -> np.ndarray:
        raise NotImplementedError


class Standardise(_ByCurve):
    name = "standardise"
    n_remembered = 2
    rule = "A curve that does not vary cannot be standardised:"

    def _can_scale(self, moments: np.ndarray) -> np.ndarray:
        means, deviations = moments.T
        return deviations > ROUNDING * np.abs(means)

    def describe(self) -> str:
        return "Each curve was standardised to mean 0 and standard deviation 1."


class Share(_ByCurve):
    name = "share"
    n_remembered = 1
    rule = "A share needs a mean above 0, unlike that of"

    def _can_scale(self, moments: np.ndarray) -> np.ndarray:
        return moments[:, 0] > 0

    def describe(self) -> str:
        return "Each curve was divided by its own mean."


@dataclass(frozen=True, eq=False)
class _Rescaling(Step):
    """Each curve is divided by the last of its moments, once any before that is subtracted."""

    moments: np.ndarray

    def apply(self, panel: Panel, context: Context) -> Panel:
        values = panel.values
        *centres, scale = self.moments.T
        for centre in centres:
            values = cellwise(np.subtract, values, centre[:, None])
        return replace(panel, values=cellwise(np.divide, values, scale[:, None]))


KINDS = (Log, Asinh, Difference, PercentageChange, Spread, Standardise, Share, Winsorise)


def parse_transform(text: str) -> Transform:
    name, _, argument = text.partition(":")
    name = name.strip().lower().replace("ize", "ise")
    for kind in KINDS:
        if kind.name == name and (step := kind.parse(argument)):
            return step
    usages = alternatives(kind.name + kind.usage for kind in KINDS)
    raise InputError(f"{text!r} is not a transform. Use {usages}.")


def time_keys(times: pd.Index) -> list[str]:
    """A text for each time that depends on no other, and tells the repeated autumn hour apart."""
    if isinstance(times, pd.DatetimeIndex):
        return [time.isoformat() for time in times]
    return format_times(times)


def _curve_keys(curves: pd.Index) -> list[str]:
    return [str(curve) for curve in curves]


def _number(argument: str) -> float:
    """1 if there is no argument, and NaN if it is no number."""
    try:
        return float(argument or 1)
    except ValueError:
        return np.nan


def _percentage_change(now: np.ndarray, base: np.ndarray) -> np.ndarray:
    return PER_CENT * (now / base - 1)


def _moment_chunk(chunk: np.ndarray, *_: Any) -> Tally:
    """The mean and the standard deviation of each row's values, or NaN where they are too few."""
    observed = ~np.isnan(chunk)
    counts = np.count_nonzero(observed, axis=1)
    with np.errstate(all="ignore"):
        means = np.where(observed, chunk, np.float64(0)).sum(axis=1) / counts
        centred = np.where(observed, chunk - means[:, None], 0)
        deviations = np.sqrt(np.vecdot(centred, centred) / (counts - 1).clip(min=0))
    return Tally(per_row=(np.array([means, deviations]),))


def _columns_of_the_fit(panel: Panel, context: Context) -> slice:
    """The columns of new data over which the fit took its moments."""
    if context.model_times is None or panel.positions is None or is_numbering(panel.times):
        return ALL
    at = elapsed(panel.times)
    first, last = elapsed(context.model_times)[[0, -1]]
    start = max(np.searchsorted(at, first) - context.lead, 0)
    return slice(start, np.searchsorted(at, last, side="right"))


def _require_positive(panel: Panel, rule: str) -> None:
    cell = first_cell(panel.values, partial(np.greater_equal, 0))
    if cell:
        row, column = cell
        value = fetch(panel.values, [row], [column]).item()
        raise InputError(f"{rule}, but {panel.place(row, column)} is {value:g}.")
