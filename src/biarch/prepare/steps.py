"""The list of fitted steps, and the one loop that replays it on new data and on each fold."""

from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple, Self, TypeVar

import numpy as np
import pandas as pd

from biarch.panel.labelled import Panel
from biarch.panel.nouns import Nouns
from biarch.prepare.gaps import Gaps


class Holdout(NamedTuple):
    """What a fold of the validation lets a step learn from."""

    hidden_times: pd.Index
    training_curves: np.ndarray  # the weight of each curve to learn from, and 0 for the others


class Context(NamedTuple):
    """What a step may need to know beside the panel."""

    model_times: pd.Index | None = None  # if the panel is new data
    lead: int = 0  # the periods that this step and the later ones take from the panel's start
    gaps: Gaps | None = None  # the panel's, for the steps that fill them
    holdout: Holdout | None = None
    curve_weights: np.ndarray | None = None  # for new data: the fit's, and 0 for a new curve


class Step:
    """One fitted step of preparation. This one does nothing."""

    # The steps that do not fill give the observed values, on the scale that is fitted. Errors are
    # measured on those. The steps that fill then give the complete matrix that the solver sees.
    fills: ClassVar[bool] = False
    # Whether a cell is measured against others of its curve or its time, which a fold may hide.
    uses_other_cells: ClassVar[bool] = False

    @property
    def lag(self) -> int:
        """The periods that it takes from the start of a panel."""
        return 0

    def apply(self, panel: Panel, context: Context) -> Panel:
        return panel

    def undo(self, values: Any) -> Any:
        """Back to the units in which results are shown. A transform is not undone."""
        return values

    def for_fold(self, panel: Panel, context: Context) -> "Step":
        """The step as it would be, had it never seen what the context holds out."""
        return self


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

    def describe(self, nouns: Nouns) -> str:
        raise NotImplementedError

    def __str__(self) -> str:
        return f"{self.name}:{self.argument}" if self.argument else self.name


class Scale(Step):
    """A scale on which the fit is made. Results are taken back from it, and figures drawn on it."""

    name: ClassVar[str]

    def scaled(self, values: np.ndarray) -> np.ndarray:
        raise NotImplementedError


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
    def scale(self) -> Scale | None:
        """There is at most one."""
        return next(iter(self.of_kind(Scale)), None)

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
