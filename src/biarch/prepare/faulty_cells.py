"""The step that `robust` adds: cells that lie far from a resistant fit become gaps."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from biarch.panel.labelled import Panel
from biarch.panel.matching import places_among_texts
from biarch.panel.times import format_times, time_keys
from biarch.parallel.blocks import Rows, Tally
from biarch.parallel.lazy import selected
from biarch.parallel.matrices import fetch
from biarch.prepare.resistant_fit import ResistantFit
from biarch.prepare.set_aside import ISOLATED_JUMP, NOTHING_SET_ASIDE, SetAside
from biarch.prepare.steps import Context, Step

# The curves that the fit is learnt from.
SAMPLED_CELLS = 100_000
FEWEST_SAMPLED = 16


@dataclass(frozen=True, eq=False)
class Resisting(Step):
    """It remembers its own faults, since part of a curve could not be judged as the whole was."""

    fit: ResistantFit | None  # a model file of version 2 has none
    times: tuple[str, ...]
    own_faults: SetAside  # whose rows count among the `curves`
    curves: tuple[str, ...]

    @classmethod
    def learn(cls, panel: Panel, weights: np.ndarray) -> tuple["Resisting", SetAside]:
        fit = _learnt(panel, weights)
        faults = _faults(fit, panel.values)
        return cls.remembering(fit, faults, panel.curves, panel.times), faults

    @classmethod
    def remembering(
        cls, fit: ResistantFit | None, faults: SetAside, curves: pd.Index, times: pd.Index
    ) -> "Resisting":
        rows, places = np.unique(faults.rows, return_inverse=True)
        names = tuple(format_times(curves[rows]))
        return cls(fit, tuple(time_keys(times)), faults._replace(rows=places), names)

    def apply(self, panel: Panel, context: Context) -> Panel:
        columns = places_among_texts(self.times, time_keys(panel.times))
        if self.fit is not None and (columns >= 0).all():
            faults = _faults(self.fit, selected(panel.values, columns=columns))
            faults = faults._replace(columns=columns[faults.columns])
        else:
            faults = self._remembered(panel, columns)
        is_new = ~np.isin(np.arange(len(panel.times)), columns)
        if is_new.any():
            afresh = _faults(_learnt(panel, np.ones(len(panel.curves))), panel.values)
            faults = faults.joined(afresh.only(is_new[afresh.columns]))
        return faults.removed_from(panel)

    def _remembered(self, panel: Panel, columns: np.ndarray) -> SetAside:
        """Those of its own faults that the panel has, with the same values."""
        rows = places_among_texts(self.curves, format_times(panel.curves))
        own = self.own_faults
        own = own._replace(rows=rows[own.rows], columns=columns[own.columns])
        own = own.only((own.rows >= 0) & (own.columns >= 0))
        if not len(own.rows):
            return NOTHING_SET_ASIDE
        lines, line_of = np.unique(own.rows, return_inverse=True)
        return own.only(
            np.isclose(fetch(panel.values, lines)[line_of, own.columns], own.values, atol=0)
        )


def _learnt(panel: Panel, weights: np.ndarray) -> ResistantFit:
    rows = np.flatnonzero(weights)
    most = max(SAMPLED_CELLS // len(panel.times), FEWEST_SAMPLED)
    if len(rows) > most:
        rows = np.sort(np.random.default_rng(0).choice(rows, most, replace=False))
    return ResistantFit.of(fetch(panel.values, rows), are_times=panel.positions is not None)


def _faults(fit: ResistantFit, values: Any) -> SetAside:
    return SetAside(*Rows(values).reduce(partial(_chunk, fit)).per_row)


def _chunk(fit: ResistantFit, chunk: np.ndarray, _: np.ndarray, first: int) -> Tally:
    return Tally(per_row=SetAside.of(chunk, fit.faults(chunk), ISOLATED_JUMP, first))
