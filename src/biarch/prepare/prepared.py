"""Data that are ready for the solver, with the steps that made them so."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from biarch.errors import InputError
from biarch.panel.indicators import UNNAMED
from biarch.panel.labelled import Panel
from biarch.parallel.matrices import ALL
from biarch.prepare.anchors import Anchors
from biarch.prepare.fingerprint import Fingerprint
from biarch.prepare.gaps import Gaps
from biarch.prepare.set_aside import SetAside
from biarch.prepare.stacking import Standing, stacked
from biarch.prepare.steps import Steps
from biarch.solver.data import Data, Size
from biarch.specification.checks import MOST_ARCHETYPES
from biarch.specification.settings import Specification


class InputRows(NamedTuple):
    """Where the fitted curves stood in the input, from which some may have been dropped."""

    kept: np.ndarray
    total: int


@dataclass(frozen=True, eq=False)
class Indicator:
    given: Panel  # the curves that were kept, before any step and with the input's order of times
    panel: Panel  # the observed cells on the scale that is fitted, with ascending times
    data: Data  # the same, completed and smoothed
    gaps: Gaps
    is_sparse: bool  # each curve has so few values that it was replaced by a smooth one
    steps: Steps
    set_aside: SetAside
    given_times: pd.Index  # ascending, and before any lag: the columns of `set_aside`
    notes: tuple[str, ...]
    fingerprint: Fingerprint | None  # of the input, unless it was copied
    standing: Standing = Standing()


@dataclass(frozen=True, eq=False)
class Prepared:
    """The indicators. `panel`, `data` and `gaps` have them side by side, as the solver does."""

    settings: Specification
    indicators: dict[str, Indicator]
    input_rows: InputRows
    notes: tuple[str, ...]
    anchors: Anchors

    @cached_property
    def panel(self) -> Panel:
        """Under the labels of the first indicator."""
        panels = [each.panel for each in self.indicators.values()]
        return replace(panels[0], values=self._stacked([panel.values for panel in panels]))

    @cached_property
    def data(self) -> Data:
        each = [indicator.data for indicator in self.indicators.values()]
        values = self.panel.values
        if self.is_filled:
            values = self._stacked([data.values for data in each])
        column_weights = np.concatenate([data.column_weights for data in each])
        blocks = len(each) if self.settings.two_sided else 1
        has_order = any(data.has_order for data in each)
        return Data(values, each[0].row_weights, column_weights, blocks, *self.anchors, has_order)

    @cached_property
    def gaps(self) -> Gaps:
        each = [indicator.gaps for indicator in self.indicators.values()]
        in_rows = np.sum([gaps.in_rows for gaps in each], axis=0)
        return Gaps(in_rows, np.concatenate([gaps.in_columns for gaps in each]))

    @property
    def given(self) -> Panel:
        """The first indicator before any step, for the labels and the order of the input."""
        return next(iter(self.indicators.values())).given

    @property
    def is_filled(self) -> bool:
        """Whether the solver sees other values than the observed ones."""
        return any(each.data.values is not each.panel.values for each in self.indicators.values())

    @property
    def is_sparse(self) -> bool:
        """Whether the first indicator that has gaps is."""
        gappy = [each for each in self.indicators.values() if each.gaps.total]
        return bool(gappy) and gappy[0].is_sparse

    def alone(self, name: str) -> "Prepared":
        """One indicator as a single panel, in its own units."""
        indicator = replace(self.indicators[name], standing=Standing())
        settings = self.settings.of_indicator(name)
        return replace(
            self, settings=settings, indicators={UNNAMED: indicator}, notes=indicator.notes
        )

    def require_unchanged(self, rows: Any = ALL) -> None:
        """Whatever reads these rows of the data after the fit calls this first."""
        for indicator in self.indicators.values():
            if indicator.fingerprint:
                indicator.fingerprint.require_unchanged(self.input_rows.kept[rows])

    def size(self, k: int, c: int) -> Size:
        """What to ask of the solver, checked against the panel."""
        n_curves, n_times = self.data.usable
        nouns = self.panel.nouns
        _require_at_most("k", k, n_curves, f"{nouns.curve}s (n_samples={n_curves})")
        _require_at_most("c", c, n_times, f"{nouns.time}s (n_features={n_times})")
        _require_room("k", k, len(self.anchors.rows), "anchors")
        _require_room("c", c, len(self.anchors.columns), "time anchors")
        archetypoids = self.settings.archetypoids
        real_times = archetypoids in ("times", "both")
        if real_times and not c:
            raise InputError(f"Archetypoids must be 'curves', not {archetypoids!r}.")
        return Size(
            k,
            c,
            real_rows=archetypoids in ("curves", "both"),
            real_columns=real_times,
            faithfulness=self.settings.faithfulness if c else 0.0,
        )

    def _stacked(self, matrices: list[Any]) -> Any:
        return stacked(matrices, [each.standing for each in self.indicators.values()])


def _require_room(name: str, count: int, n_anchors: int, anchors: str) -> None:
    if count < n_anchors:
        raise InputError(
            f"There are {n_anchors} {anchors}, and each is an archetype, but {name} = {count}."
        )


def _require_at_most(name: str, count: int, available: int, items: str) -> None:
    if count > available:
        raise InputError(f"{name} = {count} is more than the number of {items}.")
    if count > MOST_ARCHETYPES:
        raise InputError(f"{name} = {count} is beyond the limit of {MOST_ARCHETYPES} archetypes.")
