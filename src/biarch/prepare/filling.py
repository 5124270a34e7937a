"""The steps that turn observed values into the complete matrix that the solver sees."""

from dataclasses import dataclass, replace

from biarch.deferred import Deferred
from biarch.panel.labelled import Panel
from biarch.prepare.completion import Completer, is_sparse, learn_completer
from biarch.prepare.smoothing import Smoother
from biarch.prepare.steps import Context, Step, Steps


@dataclass(frozen=True, eq=False)
class Completion(Step):
    """Fills gaps. A panel that has none learns how only when new data need it."""

    fills = True

    completer: Deferred[Completer]
    # The curves have times of their own, and each value moves to the nearest of the model's.
    binned: bool = False

    def apply(self, panel: Panel, context: Context) -> Panel:
        assert context.gaps is not None
        if not (context.gaps.total or self.binned):
            return panel
        return replace(panel, values=self.completer.value.matrix(panel.values, context.gaps))

    def for_fold(self, panel: Panel, context: Context) -> Step:
        assert context.gaps is not None
        assert context.holdout is not None
        sparse = is_sparse(context.gaps, panel.positions)
        weights = context.holdout.training_curves
        return Completion(Deferred(learn_completer, panel.values, panel.positions, weights, sparse))


def completion_of(steps: Steps) -> Completion:
    """Every indicator has just one."""
    [completion] = steps.of_kind(Completion)
    return completion


@dataclass(frozen=True)
class Smoothing(Step):
    fills = True

    smoother: Smoother

    def apply(self, panel: Panel, context: Context) -> Panel:
        assert panel.positions is not None
        return replace(panel, values=self.smoother.smooth(panel.values, panel.positions))
