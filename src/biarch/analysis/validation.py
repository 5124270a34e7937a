"""Is it real? How well a fit predicts cells that it never saw, and whether chance could have made the panel."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from biarch.analysis import baselines
from biarch.analysis.chance import p_chance
from biarch.analysis.folds import make_folds
from biarch.analysis.held_out import HeldOut
from biarch.display import Displayed
from biarch.errors import InputError
from biarch.model.result import as_result
from biarch.parallel.threads import using_threads
from biarch.progress import progress
from biarch.solver.data import Size

LEVEL = 0.05
SLIGHT = 0.05  # a held-out share below which the archetypes predict next to nothing


@dataclass(frozen=True, eq=False, repr=False)
class Validation(Displayed):
    """Whether a fit holds in data that it never saw. A figure is NaN where the panel is too small for it.

    Attributes
    ----------
    explained, held_out : float
        The share explained in sample, and in held-out cells.
    p_chance : float
        How often unrelated series would move together as much.
    """

    explained: float
    held_out: float
    p_chance: float
    _judge: HeldOut

    @property
    def by_chance(self) -> bool:
        """Whether independent series could well have given these spells and episodes."""
        return bool(self.p_chance > LEVEL)

    @cached_property
    def baselines(self) -> pd.DataFrame:
        """The held-out share of this model and of three others, on the same folds."""
        judge, (k, c) = self._judge, self._judge.like[:2]
        rank = min(k, c * (judge.folds[0].train.blocks if judge.folds else 1)) if c else k - 1

        def share(predict: Any, *size: Any) -> float:
            return judge.share(np.array([fold.error(predict(fold, *size)) for fold in judge.folds]))

        with using_threads(1):
            lines = {
                "biarchetypes" if c else "archetypes": (
                    f"{k} x {c}" if c else str(k),
                    self.held_out,
                ),
                "principal components": (
                    str(rank),
                    share(baselines.principal_components, rank, c > 0),
                ),
                "k-means": (str(k), share(baselines.hard_clusters, k, 0)),
            }
            if c:
                lines["hard biclustering"] = f"{k} x {c}", share(baselines.hard_clusters, k, c)
        return pd.DataFrame(
            list(lines.values()), pd.Index(list(lines), name="model"), ["size", "held_out"]
        )

    @property
    def verdict(self) -> str:
        """In plain words."""
        shares = "The panel is too small to hold any of it out."
        if not np.isnan(self.held_out):
            unseen = f"{self.held_out:.1%}" if self.held_out > 0 else "none"
            shares = (
                f"In curves and times that it never saw, the model explains {unseen} of the variation, "
                f"against {self.explained:.1%} in sample."
            )
        if np.isnan(self.p_chance):
            return f"{shares} It is too small to test against chance."
        if self.by_chance:
            return (
                f"{shares} Chance could explain this panel: its curves move together no more than unrelated series "
                f"of the same persistence would (p = {self.p_chance:.2f}). So no spells or episodes are reported."
            )
        chance = (
            f"The curves move together more than unrelated series would (p = {self.p_chance:.3f})"
        )
        return f"{shares} {chance}{', but these archetypes capture next to none of it' * (self.held_out < SLIGHT)}."

    def _display(self) -> tuple[Any, ...]:
        return ([self.verdict],)


def validate(result: Any, *, n_jobs: int | None = None) -> Validation:
    """Refit a model of this size with parts of the panel hidden, and test the panel against chance.

    Nothing here depends on a seed. A large panel is validated on a sample.

    Parameters
    ----------
    result : Result, estimator, Choice or Analysis
        A fit.
    n_jobs : int, optional
        The number of threads. The default is all cores, and it never changes the answer.

    Returns
    -------
    Validation

    Examples
    --------
    >>> model = biarch.BiarchetypeAnalysis((3, 3)).fit(biarch.datasets.employment())
    >>> biarch.validate(model).p_chance
    0.005
    """
    result = as_result(result)
    if result.cells is None:
        raise InputError(
            "Validation needs the data, which a model file does not hold. Fit them again."
        )
    shape = Size(result.k, result.c or 0, result.settings.real_curves, result.settings.real_times)
    with using_threads(n_jobs), progress("Validating"):
        judge = HeldOut(make_folds(result.cells), shape)
        return Validation(
            result.explained, judge.share(judge.errors(*shape[:2])), p_chance(result.cells), judge
        )
