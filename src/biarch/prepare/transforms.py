"""Transforms that the user asks for by name, kept so that new data can be treated alike."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from biarch.errors import InputError, listing, unknown_name
from biarch.panel.labelled import Panel
from biarch.panel.times import format_times

USAGE = "log, diff, diff:N, pct, pct:N, spread:CURVE or standardise"


@dataclass(frozen=True)
class Transform:
    """One step. `memory` holds what a fit learnt: the reference's value by time, or (mean, sd) by curve."""

    kind: str
    argument: str = ""
    memory: dict[str, list[float]] = field(default_factory=dict, repr=False)

    @classmethod
    def parse(cls, text: str) -> "Transform":
        kind, _, argument = text.partition(":")
        kind = kind.strip().lower().replace("standardize", "standardise")
        if kind in ("diff", "pct") and (argument or "1").isdecimal() and int(argument or 1) > 0:
            return cls(kind, str(int(argument or 1)))
        if (kind in ("log", "standardise") and not argument) or (kind == "spread" and argument):
            return cls(kind, argument)
        raise InputError(f"{text!r} is not a transform. Use {USAGE}.")

    def __str__(self) -> str:
        return f"{self.kind}:{self.argument}" if self.argument else self.kind

    def describe(self) -> str:
        periods = f"{self.argument} period{'' if self.argument == '1' else 's'}"
        return {
            "log": "The natural logarithm was taken.",
            "diff": f"Values became differences over {periods}, which shortens the panel by as much.",
            "pct": f"Values became percentage changes over {periods}, which shortens the panel by as much.",
            "spread": f"Values became spreads over {self.argument}.",
            "standardise": "Each curve was standardised to mean 0 and standard deviation 1.",
        }[self.kind]

    def apply(self, panel: Panel, window: pd.Index | None = None) -> tuple[Panel, "Transform"]:
        """The transformed panel, and this step with what it learnt. New curves are standardised over `window`."""
        panel = replace(panel, values=np.asarray(panel.values, dtype=np.float64))
        if self.kind == "log":
            _refuse(panel, panel.values <= 0, "The logarithm needs values above 0")
            return replace(panel, values=np.log(panel.values)), self
        if self.kind in ("diff", "pct"):
            return self._change(panel), self
        values, memory = self._spread(panel) if self.kind == "spread" else self._standardise(panel, window)
        return replace(panel, values=values), replace(self, memory=memory)

    def _change(self, panel: Panel) -> Panel:
        lag, times = int(self.argument), panel.times
        if panel.positions is None:
            raise InputError(f"The transform {self} needs columns that are times.")
        # Calendar periods are counted, so that a month which the file skips does not shift the rest.
        earlier = times.get_indexer(times - lag) if isinstance(times, pd.PeriodIndex) else np.arange(len(times)) - lag
        if not (earlier >= 0).any():
            raise InputError(f"The transform {self} needs times that are {lag} period(s) apart, and there are none.")
        now, base = panel.with_columns(earlier >= 0), panel.with_columns(earlier[earlier >= 0])
        if self.kind == "diff":
            return replace(now, values=now.values - base.values)
        _refuse(base, base.values <= 0, "A percentage change needs a base above 0")
        return replace(now, values=100 * (now.values / base.values - 1))

    def _spread(self, panel: Panel) -> tuple[np.ndarray, dict[str, list[float]]]:
        names, times = [str(curve) for curve in panel.curves], format_times(panel.times)
        if self.argument in names:
            reference = panel.values[names.index(self.argument)]
        elif self.memory.keys().isdisjoint(times):
            raise unknown_name("curve", self.argument, names)
        else:
            reference = np.array([self.memory.get(time, [np.nan])[0] for time in times])
        memory = {time: [value] for time, value in zip(times, reference.tolist(), strict=True) if value == value}
        return panel.values - reference, memory

    def _standardise(self, panel: Panel, window: pd.Index | None) -> tuple[np.ndarray, dict[str, list[float]]]:
        inside = slice(None) if window is None else np.isin(format_times(panel.times), format_times(window))
        own = pd.DataFrame(panel.values[:, inside])
        names, moments = (
            [str(curve) for curve in panel.curves],
            np.column_stack([own.mean(axis=1), own.std(axis=1)]),
        )
        moments = np.array([self.memory.get(name, pair) for name, pair in zip(names, moments, strict=True)])
        if (flat := ~(moments[:, 1] > 1e-14 * np.abs(moments[:, 0])) & ~np.isnan(moments[:, 0])).any():
            raise InputError(f"A curve that does not vary cannot be standardised: {listing(panel.curves[flat])}.")
        memory = {name: pair for name, pair in zip(names, moments.tolist(), strict=True) if pair[0] == pair[0]}
        return (panel.values - moments[:, :1]) / moments[:, 1:], memory


def _refuse(panel: Panel, bad: np.ndarray, rule: str) -> None:
    if bad.any():
        row, column = np.argwhere(bad)[0]
        raise InputError(f"{rule}, but {panel.place(row, column)} is {panel.values[row, column]:g}.")
