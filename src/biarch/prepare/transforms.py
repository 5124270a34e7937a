"""Transforms that the user asks for by name, kept so that new data can be treated alike."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from biarch.errors import InputError, listing, unknown_name
from biarch.panel.labelled import Panel
from biarch.panel.matching import is_numbering
from biarch.panel.times import elapsed, format_times, time_positions
from biarch.parallel.blocks import Rows, Tally, first_cell
from biarch.parallel.lazy import cellwise, selected
from biarch.parallel.matrices import fetch
from biarch.prepare.percentiles import percentile
from biarch.prepare.taming import Taming

USAGE = "log, asinh, asinh:SCALE, diff, diff:N, pct, pct:N, spread:CURVE, standardise, share, winsorise or winsorise:P"
REMEMBERED = {
    "spread": 1,
    "standardise": 2,
    "share": 1,
    "winsorise": 2,
}  # numbers under each key of `memory`
Memory = dict[str, list[float]]


@dataclass(frozen=True)
class Transform:
    """One step. `memory` holds what a fit learnt: values by time, moments by curve, or limits."""

    kind: str
    argument: str = ""
    memory: Memory = field(default_factory=dict, repr=False)

    @classmethod
    def parse(cls, text: str) -> "Transform":
        kind, _, argument = str(text).partition(":")
        kind = kind.strip().lower().replace("ize", "ise")
        if kind in ("diff", "pct") and (argument or "1").isdecimal() and int(argument or 1) > 0:
            return cls(kind, str(int(argument or 1)))
        if kind in ("asinh", "winsorise"):
            if (
                0
                < pd.to_numeric(argument or 1, errors="coerce")
                < (50 if kind == "winsorise" else np.inf)
            ):
                return cls(kind, argument)
        elif (kind in ("log", "standardise", "share") and not argument) or (
            kind == "spread" and argument
        ):
            return cls(kind, argument)
        raise InputError(f"{text!r} is not a transform. Use {USAGE}.")

    def __str__(self) -> str:
        return f"{self.kind}:{self.argument}" if self.argument else self.kind

    @property
    def lag(self) -> int:
        """The periods that this step takes from the start of a panel."""
        return int(self.argument) if self.kind in ("diff", "pct") else 0

    @property
    def by_curve(self) -> bool:
        return self.kind in ("standardise", "share")

    def scaled_over(self, panel: Panel, columns: np.ndarray) -> Panel:
        """This step by each curve's moments in these columns. A curve that they cannot scale becomes gaps."""
        moments = self._moments(selected(panel.values, columns=columns))
        return replace(
            panel, values=self._scaled(panel.values, np.where(moments[:, -1:] > 0, moments, np.nan))
        )

    def describe(self) -> str:
        periods = f"{self.argument} period{'' if self.argument == '1' else 's'}"
        return {
            "log": "The natural logarithm was taken.",
            "asinh": f"The inverse hyperbolic sine was taken{f', in units of {self.argument}' * bool(self.argument)}.",
            "diff": f"Values became differences over {periods}, which shortens the panel by as much.",
            "pct": f"Values became percentage changes over {periods}, which shortens the panel by as much.",
            "spread": f"Values became spreads over {self.argument}.",
            "standardise": "Each curve was standardised to mean 0 and standard deviation 1.",
            "share": "Each curve was divided by its own mean.",
            "winsorise": f"The lowest and the highest {self.argument or 1}% of the values were moved in to the rest.",
        }[self.kind]

    def apply(
        self,
        panel: Panel,
        model: pd.Index | None = None,
        lead: int = 0,
        weights: np.ndarray | None = None,
    ) -> tuple[Panel, "Transform"]:
        """The transformed panel, and this step with what it learnt from the curves that have `weights`.

        For new data, `model` holds the model's times, and `lead` the periods that later steps take from the start.
        """
        values, memory = panel.values, self.memory
        if self.lag:
            return self._change(panel, model), self
        if self.kind == "log":
            _require_positive(panel, "The logarithm needs values above 0")
            values = cellwise(np.log, values)
        elif self.kind == "asinh":
            values = cellwise(Taming(0, float(self.argument or 1)), values)
        elif self.kind == "winsorise":
            tail, counted = (
                float(self.argument or 1),
                np.ones(len(panel.curves)) if weights is None else weights,
            )
            memory = memory or {
                "limits": [percentile(values, counted, percent) for percent in (tail, 100 - tail)]
            }
            values = cellwise(
                partial(np.clip, a_min=memory["limits"][0], a_max=memory["limits"][1]), values
            )
        elif self.kind == "spread":
            values, memory = self._spread(panel)
        else:
            values, memory = self._by_curve(panel, _window(panel, model, lead))
        return replace(panel, values=values), replace(self, memory=memory)

    def _change(self, panel: Panel, model: pd.Index | None) -> Panel:
        if panel.positions is None:
            raise InputError(f"The transform {self} needs columns that are times.")
        earlier = _earlier(panel, self.lag, model)
        if not (earlier >= 0).any():
            raise InputError(
                f"The transform {self} needs times that are {self.lag} period(s) apart, and there are none."
            )
        now, base = panel.with_columns(earlier >= 0), panel.with_columns(earlier[earlier >= 0])
        if self.kind == "diff":
            return replace(now, values=cellwise(np.subtract, now.values, base.values))
        _require_positive(base, "A percentage change needs a base above 0")
        return replace(now, values=cellwise(_percentage_change, now.values, base.values))

    def _spread(self, panel: Panel) -> tuple[Any, Memory]:
        names, times = [str(curve) for curve in panel.curves], _keys(panel.times)
        if self.argument in names:
            reference = fetch(panel.values, [names.index(self.argument)])[0]
        else:
            keys = times if not self.memory.keys().isdisjoint(times) else format_times(panel.times)
            if self.memory.keys().isdisjoint(keys):
                raise unknown_name("curve", self.argument, names)
            reference = np.array([self.memory.get(time, [np.nan])[0] for time in keys])
        memory = {
            time: [value]
            for time, value in zip(times, reference.tolist(), strict=True)
            if value == value
        }
        return cellwise(np.subtract, panel.values, reference[None]), memory

    def _by_curve(self, panel: Panel, window: slice) -> tuple[Any, Memory]:
        """A curve that the model knows by name keeps its moments."""
        moments, names = (
            self._moments(selected(panel.values, columns=window)),
            pd.Index([str(curve) for curve in panel.curves]),
        )
        if self.memory:
            moments = np.array(
                [self.memory.get(name, pair) for name, pair in zip(names, moments, strict=True)]
            )
        mean, known = moments[:, :1], ~np.isnan(moments[:, 0])
        if self.kind == "share":
            bad, rule = known & ~(mean[:, 0] > 0), "A share needs a mean above 0, unlike that of"
        else:
            bad = known & ~(moments[:, 1] > 1e-14 * np.abs(mean[:, 0]))
            rule = "A curve that does not vary cannot be standardised:"
        if bad.any():
            raise InputError(f"{rule} {listing(panel.curves[bad])}.")
        known &= ~names.duplicated(keep=False) & ~panel.curves.isna()
        return self._scaled(panel.values, moments), dict(
            zip(names[known], moments[known].tolist(), strict=True)
        )

    def _moments(self, values: Any) -> np.ndarray:
        return Rows(values).reduce(_moment_chunk).per_row[0].T[:, : REMEMBERED[self.kind]]

    def _scaled(self, values: Any, moments: np.ndarray) -> Any:
        centred = values if self.kind == "share" else cellwise(np.subtract, values, moments[:, :1])
        return cellwise(np.divide, centred, moments[:, -1:])


def _percentage_change(now: np.ndarray, base: np.ndarray) -> np.ndarray:
    return 100 * (now / base - 1)


def _moment_chunk(chunk: np.ndarray, *_: Any) -> Tally:
    """The mean and the standard deviation of each row's observed values, or NaN where they are too few."""
    observed = chunk == chunk
    counts = np.count_nonzero(observed, axis=1)
    with np.errstate(all="ignore"):
        means = np.where(observed, chunk, np.float64(0)).sum(axis=1) / counts
        centred = np.where(observed, chunk - means[:, None], 0)
        return Tally(
            per_row=(
                np.array([means, np.sqrt(np.vecdot(centred, centred) / (counts - 1).clip(min=0))]),
            )
        )


def _keys(times: pd.Index) -> list[str]:
    """A text for each time that does not depend on the others, and tells the repeated autumn hour apart."""
    return (
        [time.isoformat() for time in times]
        if isinstance(times, pd.DatetimeIndex)
        else format_times(times)
    )


def _window(panel: Panel, model: pd.Index | None, lead: int) -> slice:
    """The columns of new data over which the fit took its moments."""
    if model is None or panel.positions is None or is_numbering(panel.times):
        return slice(None)
    at, known = elapsed(panel.times), elapsed(model)
    return slice(
        max(np.searchsorted(at, known[0]) - lead, 0), np.searchsorted(at, known[-1], side="right")
    )


def _earlier(panel: Panel, lag: int, model: pd.Index | None) -> np.ndarray:
    """The column that lies `lag` periods before each, or -1. An absent time does not shift the rest.

    A period is the usual step of the model's times. Where the steps are not multiples of that, columns are counted.
    """
    times = panel.times
    if isinstance(times, pd.PeriodIndex):
        return times.get_indexer(times - lag)
    at = known = np.asarray(panel.positions)
    if (
        model is not None
        and not is_numbering(times)
        and np.array_equal(at, np.asarray(time_positions(times)))
    ):
        # Together, since the unit of a position depends on all the times.
        both = times.append(model).unique().sort_values()
        at, known = (
            np.asarray(time_positions(both))[both.get_indexer(part)] for part in (times, model)
        )
    steps = np.diff(known)
    step = np.sort(steps)[(len(steps) - 1) // 2] if len(steps) else 1.0
    if (np.abs(steps / step - np.maximum(np.round(steps / step), 1)) > 0.01).any():
        return np.arange(len(times)) - lag
    places = np.searchsorted(at, at - (lag + 0.01) * step)
    return np.where(np.abs((at - at[places]) / step - lag) <= 0.01, places, -1)


def _require_positive(panel: Panel, rule: str) -> None:
    if cell := first_cell(panel.values, partial(np.greater_equal, 0)):
        raise InputError(
            f"{rule}, but {panel.place(*cell)} is {fetch(panel.values, [cell[0]], [cell[1]]).item():g}."
        )
