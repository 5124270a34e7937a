"""The list of fitted steps, and the one loop that replays it on new data and on each fold."""

from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from biarch.panel.labelled import Panel
from biarch.prepare.gaps import Gaps


class Holdout(NamedTuple):
    """What a fold of the validation lets a step learn from."""

    hidden_times: pd.Index
    training_curves: np.ndarray  # 1 for each curve to learn from, and 0 for the others


class Context(NamedTuple):
    """What a step may need to know beside the panel."""

    model_times: pd.Index | None = None  # if the panel is new data
    lead: int = 0  # the periods that this step and the later ones take from the panel's start
    gaps: Gaps | None = None  # the panel's, for the steps that fill them
    holdout: Holdout | None = None


class Step:
    """One fitted step of preparation. This one does nothing."""

    # The steps that do not fill give the observed values, on the scale that is fitted. Errors are
    # measured on those. The steps that fill then give the complete matrix that the solver sees.
    fills: ClassVar[bool] = False
    # Whether every time has a part in how a curve is scaled, so that a fold must do without some.
    scales_by_curve: ClassVar[bool] = False

    @property
    def lag(self) -> int:
        """The periods that it takes from the start of a panel."""
        return 0

    def apply(self, panel: Panel, context: Context) -> Panel:
        return panel

    def undo(self, values: Any) -> Any:
        """Back to the units in which results are shown. What the user asked for is not undone."""
        return values

    def for_fold(self, panel: Panel, context: Context) -> "Step":
        """The step as it would be, had it never seen what the context holds out."""
        return self


Kind = TypeVar("Kind", bound=Step)


@dataclass(frozen=True, eq=False)
class Steps:
    """The steps of one indicator, in the order in which they were fitted."""

    in_order: tuple[Step, ...] = ()

    def then(self, step: Step) -> "Steps":
        return Steps((*self.in_order, step))

    def of_kind(self, kind: type[Kind]) -> list[Kind]:
        return [step for step in self.in_order if isinstance(step, kind)]

    def without(self, kind: type[Step]) -> "Steps":
        return Steps(tuple(step for step in self.in_order if not isinstance(step, kind)))

    @property
    def scaling(self) -> "Steps":
        return Steps(tuple(step for step in self.in_order if not step.fills))

    @property
    def filling(self) -> "Steps":
        return Steps(tuple(step for step in self.in_order if step.fills))

    @property
    def lag(self) -> int:
        return sum(step.lag for step in self.in_order)

    def apply(self, panel: Panel, context: Context) -> Panel:
        lead = self.lag
        for fitted in self.in_order:
            step = fitted.for_fold(panel, context) if context.holdout else fitted
            panel = step.apply(panel, context._replace(lead=lead))
            lead -= step.lag
        return panel

    def undo(self, values: Any) -> Any:
        for step in reversed(self.in_order):
            values = step.undo(values)
        return values
