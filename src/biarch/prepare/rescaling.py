"""The transforms that measure each curve against itself: its mean, its trend, or one time."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from biarch.errors import InputError, listing
from biarch.panel.labelled import Panel
from biarch.panel.matching import is_numbering, within
from biarch.panel.nouns import Nouns
from biarch.panel.times import elapsed
from biarch.parallel.blocks import Rows, Tally
from biarch.parallel.lazy import cellwise, selected
from biarch.parallel.matrices import ALL
from biarch.prepare.steps import Context, Step, Transform

INDEX_BASE = 100
ROUNDING = 1e-14  # a curve whose deviation is a smaller share of its mean does not vary


class _ByCurve(Transform):
    """Each curve by its own moments. One that the model knows by name keeps the fit's."""

    uses_other_cells = True
    n_remembered = 1
    rule: ClassVar[str] = ""  # what is said of the curves that cannot be rescaled

    def learn(self, panel: Panel, weights: np.ndarray) -> Self:
        memory = pd.DataFrame(self._moments(panel), _curve_keys(panel.curves))
        has_own_name = ~memory.index.duplicated(keep=False) & ~panel.curves.isna()
        return replace(self, memory=memory[has_own_name & memory[0].notna()])

    def apply(self, panel: Panel, context: Context) -> Panel:
        remembered = self.memory.reindex(
            _curve_keys(panel.curves), columns=range(self.n_remembered)
        )
        moments = remembered.to_numpy(float, copy=True)
        unknown = np.isnan(moments[:, 0])
        if unknown.any():
            of_the_fit = panel.with_columns(_columns_of_the_fit(panel, context))
            moments[unknown] = self._moments(of_the_fit.with_rows(unknown))
        has_values = ~np.isnan(moments[:, 0])
        refused = has_values & ~self._can_rescale(moments)
        if refused.any():
            raise InputError(f"{self.rule} {listing(panel.curves[refused])}.")
        return _Rescaling(self, moments).apply(panel, context)

    def for_fold(self, panel: Panel, context: Context) -> Step:
        """By the moments outside the hidden times. A curve that those cannot scale becomes gaps."""
        assert context.holdout is not None
        moments = self._moments(panel.with_columns(~panel.times.isin(context.holdout.hidden_times)))
        return _Rescaling(self, np.where(self._can_rescale(moments)[:, None], moments, np.nan))

    def _moments(self, panel: Panel) -> np.ndarray:
        """A row for each curve, which begins with NaN if it has no values."""
        return _means_and_deviations(panel.values)[:, : self.n_remembered]

    def _can_rescale(self, moments: np.ndarray) -> np.ndarray:
        return np.ones(len(moments), bool)

    def _rescaled(self, panel: Panel, *moments: np.ndarray) -> Any:
        """The values, given each of the moments as a column."""
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class _Rescaling(Step):
    """A transform, with the moments of these very curves."""

    transform: _ByCurve
    moments: np.ndarray

    def apply(self, panel: Panel, context: Context) -> Panel:
        return replace(panel, values=self.transform._rescaled(panel, *self.moments.T[:, :, None]))


class Demean(_ByCurve):
    name = "demean"

    def _rescaled(self, panel: Panel, *moments: np.ndarray) -> Any:
        return cellwise(np.subtract, panel.values, *moments)

    def describe(self, nouns: Nouns) -> str:
        return f"Each {nouns.curve}'s own mean was subtracted."


class Standardise(_ByCurve):
    name = "standardise"
    n_remembered = 2
    rule = "A curve that does not vary cannot be standardised:"

    def _can_rescale(self, moments: np.ndarray) -> np.ndarray:
        means, deviations = moments.T
        return deviations > ROUNDING * np.abs(means)

    def _rescaled(self, panel: Panel, *moments: np.ndarray) -> Any:
        means, deviations = moments
        return cellwise(np.divide, cellwise(np.subtract, panel.values, means), deviations)

    def describe(self, nouns: Nouns) -> str:
        return f"Each {nouns.curve} was standardised to mean 0 and standard deviation 1."


class Share(_ByCurve):
    name = "share"
    rule = "A share needs a mean above 0, unlike that of"

    def _can_rescale(self, moments: np.ndarray) -> np.ndarray:
        return moments[:, 0] > 0

    def _rescaled(self, panel: Panel, *moments: np.ndarray) -> Any:
        return cellwise(np.divide, panel.values, *moments)

    def describe(self, nouns: Nouns) -> str:
        return f"Each {nouns.curve} was divided by its own mean."


class Rebase(Share):
    """An index. A span, such as a year of months, stands for the mean within it."""

    name = "rebase"
    usage = ":TIME"
    rule = "An index needs a value above 0 at its base time, unlike"
    uses_other_cells = False  # the base is given, like a unit, so that every fold has it

    @classmethod
    def parse(cls, argument: str) -> Self | None:
        return cls(argument) if argument else None

    def for_fold(self, panel: Panel, context: Context) -> Step:
        return self

    def _moments(self, panel: Panel) -> np.ndarray:
        has_values = ~np.isnan(super()._moments(panel))
        at_base = within(panel.times, self.argument)
        if not at_base.any():
            raise InputError(f"The transform {self} needs a time that the data have.")
        bases = _means_and_deviations(selected(panel.values, columns=at_base))[:, :1]
        # A base of 0 is refused, whereas NaN would turn the whole curve into gaps.
        return np.where(has_values, np.nan_to_num(bases) / INDEX_BASE, np.nan)

    def describe(self, nouns: Nouns) -> str:
        return f"Each curve became an index that is {INDEX_BASE} in {self.argument}."


class Detrend(_ByCurve):
    """Its moments are a line: the mean value, the mean time and the slope."""

    name = "detrend"
    n_remembered = 3

    def _moments(self, panel: Panel) -> np.ndarray:
        [lines] = Rows(panel.values).reduce(partial(_line_chunk, self._times(panel))).per_row
        return lines.T

    def _rescaled(self, panel: Panel, *moments: np.ndarray) -> Any:
        return cellwise(_less_line, panel.values, self._times(panel)[None], *moments)

    def _times(self, panel: Panel) -> np.ndarray:
        if panel.positions is None:
            raise InputError(f"The transform {self} needs columns that are times.")
        if isinstance(panel.times, pd.PeriodIndex):  # so that every month is as long
            return panel.times.asi8.astype(float)
        return elapsed(panel.times)

    def describe(self, nouns: Nouns) -> str:
        return f"Each {nouns.curve}'s own least-squares line was subtracted."


def _curve_keys(curves: pd.Index) -> list[str]:
    return [str(curve) for curve in curves]


def _means_and_deviations(values: Any) -> np.ndarray:
    """A row for each curve, with NaN where its values are too few."""
    [moments] = Rows(values).reduce(_moment_chunk).per_row
    return moments.T


def _moment_chunk(chunk: np.ndarray, *_: Any) -> Tally:
    observed = ~np.isnan(chunk)
    means, centred = _centred(chunk, observed)
    degrees_of_freedom = (np.count_nonzero(observed, axis=1) - 1).clip(min=0)
    with np.errstate(all="ignore"):
        deviations = np.sqrt(np.vecdot(centred, centred) / degrees_of_freedom)
    return Tally(per_row=(np.array([means, deviations]),))


def _line_chunk(times: np.ndarray, chunk: np.ndarray, *_: Any) -> Tally:
    observed = ~np.isnan(chunk)
    means, centred = _centred(chunk, observed)
    mean_times, centred_times = _centred(times, observed)
    squares = np.vecdot(centred_times, centred_times)
    slopes = np.vecdot(centred, centred_times) / np.where(squares > 0, squares, 1)
    return Tally(per_row=(np.array([means, mean_times, slopes]),))


def _centred(values: np.ndarray, observed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's mean over its observed cells, and those cells less it, with 0 for the others."""
    sums = np.where(observed, values, np.float64(0)).sum(axis=1)
    with np.errstate(all="ignore"):
        means = sums / np.count_nonzero(observed, axis=1)
        return means, np.where(observed, values - means[:, None], 0)


def _less_line(
    values: np.ndarray, times: np.ndarray, mean: np.ndarray, centre: np.ndarray, slope: np.ndarray
) -> np.ndarray:
    return values - mean - slope * (times - centre)


def _columns_of_the_fit(panel: Panel, context: Context) -> slice:
    """The columns of new data over which the fit took its moments."""
    if context.model_times is None or panel.positions is None or is_numbering(panel.times):
        return ALL
    at = elapsed(panel.times)
    first, last = elapsed(context.model_times)[[0, -1]]
    start = max(np.searchsorted(at, first) - context.lead, 0)
    return slice(start, np.searchsorted(at, last, side="right"))
