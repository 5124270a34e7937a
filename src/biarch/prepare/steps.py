"""What is asked of the course, and what it learns, to be repeated on new data."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from biarch.panel.labelled import Panel
from biarch.parallel.lazy import cellwise, patched
from biarch.prepare.screening import Cells, Screen
from biarch.prepare.smoothing import Smoother
from biarch.prepare.stacking import Standing
from biarch.prepare.taming import Taming
from biarch.prepare.transforms import Transform

NO_CELLS = Cells(np.zeros(0, int), np.zeros(0, int), np.zeros(0), np.zeros(0, int))


@dataclass(frozen=True)
class Recipe:
    """What was asked for. The estimators and `analyse` document each."""

    grid: Any = None
    sample_weight: Any = None
    transforms: Any = None
    smoothing: Any = None
    exclude: Any = None
    robust: bool = False
    screen: bool = False  # set gross cells aside, and tame a dominated panel
    min_coverage: float | None = (
        None  # curves with no more are left out; with None, an empty one is an error
    )
    indicator_weights: Mapping[str, float] | None = None
    two_sided: bool = True  # there will be time archetypes


@dataclass(frozen=True)
class Steps:
    """What the course learnt, to be repeated on new data. A completer is learnt from any panel, when first needed."""

    transforms: tuple[Transform, ...] = ()
    screen: Screen | None = None
    taming: Taming | None = None
    smoother: Smoother | None = None
    binned: bool = False  # the curves have times of their own, and each value moves to the nearest of the model's
    standing: Standing = field(default_factory=Standing)

    def transformed(self, panel: Panel, times: pd.Index) -> Panel:
        """New data on the scale of the model's, whose times are `times`."""
        for place, step in enumerate(self.transforms):
            panel, _ = step.apply(panel, times, sum(later.lag for later in self.transforms[place:]))
        return panel

    def screened(self, panel: Panel) -> tuple[Panel, Cells]:
        """New data, transformed already, without their faulty cells and on the scale that is fitted."""
        cells = (
            self.screen.scan(panel.values, np.ones(len(panel.curves)))[0]
            if self.screen
            else NO_CELLS
        )
        return tamed(without(panel, cells), self.taming), cells

    def smoothed(self, values: Any, positions: np.ndarray | None) -> Any:
        return (
            values
            if self.smoother is None or positions is None
            else self.smoother.smooth(values, positions)
        )


def without(panel: Panel, cells: Cells) -> Panel:
    return replace(
        panel,
        values=patched(panel.values, cells.rows, cells.columns, np.full(len(cells.rows), np.nan)),
    )


def tamed(panel: Panel, taming: Taming | None) -> Panel:
    return panel if taming is None else replace(panel, values=cellwise(taming, panel.values))
