"""Is it real? How well a fit predicts cells that it never saw, and what chance could have made."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from biarch.analysis.baselines import hard_clusters, principal_components, rss_of_means
from biarch.analysis.chance import p_of_curves
from biarch.analysis.folds import MOST_ITEMS, Fold, make_folds
from biarch.analysis.held_out import HeldOut, held_out_variation
from biarch.analysis.permutation import p_of_table
from biarch.findings.section import Section, Table
from biarch.findings.summary import Block, Displayed
from biarch.model.result import Fit, as_result
from biarch.parallel.threads import using_threads
from biarch.prepare.prepared import Prepared
from biarch.progress import progress
from biarch.solver.data import Size

SIGNIFICANCE = 0.05
SLIGHT = 0.05  # a held-out share below which the archetypes predict next to nothing
SUBSTANTIAL = 0.25  # and one below which most of what a reader would quote is noise
# Of what row and column means leave in held-out cells. Archetypes that predict less of it mostly
# restate which curves, and which times, are high.
BEYOND_MEANS = 0.05


class Judgement(NamedTuple):
    grade: Literal["clear", "weak", "nothing"]
    reason: str

    def __str__(self) -> str:
        opening = "Nothing found" if self.grade == "nothing" else self.grade.capitalize()
        return f"{opening}: {self.reason}"


@dataclass(frozen=True, eq=False, repr=False)
class Validation(Displayed):
    """Whether a fit holds in data that it never saw. A figure is NaN if the panel is too small.

    Attributes
    ----------
    explained, held_out : float
        The share explained in sample, and in held-out cells. For a table, the latter is of the
        variation about the columns' means.
    explained_by_means : float
        The share that row and column means alone explain, in sample.
    p_chance : float
        How often unrelated series would move together as much, or shuffled columns go together.
    """

    explained: float
    held_out: float
    explained_by_means: float
    p_chance: float
    _folds: list[Fold]
    _size: Size
    _is_table: bool

    @property
    def by_chance(self) -> bool:
        """Whether independent series could well have given these regimes and episodes."""
        return bool(self.p_chance > SIGNIFICANCE)

    @cached_property
    def baselines(self) -> pd.DataFrame:
        """The held-out share of this model and of simpler ones, on the same folds."""
        k = self._size.k
        c = self._size.c
        if c:
            blocks = self._folds[0].train.blocks if self._folds else 1
            rank = min(k, c * blocks)
            rows = [("biarchetypes", f"{k} x {c}", self.held_out)]
        else:
            rank = k - 1  # about the mean curve
            rows = [("archetypes", str(k), self.held_out)]
        rows.append(("row and column means", "", self._held_out_by_means))
        components = partial(principal_components, rank=rank, two_sided=c > 0)
        rows.append(("principal components", str(rank), self._share(components)))
        rows.append(("k-means", str(k), self._share(partial(hard_clusters, k=k, c=0))))
        if c:
            biclusters = partial(hard_clusters, k=k, c=c)
            rows.append(("hard biclustering", f"{k} x {c}", self._share(biclusters)))
        return pd.DataFrame(rows, columns=["model", "size", "held_out"]).set_index("model")

    @cached_property
    def _held_out_by_means(self) -> float:
        return self._share(lambda fold: fold.by_means)

    def _share(self, predict: Callable[[Fold], np.ndarray]) -> float:
        total = held_out_variation(self._folds, two_sided=self._size.c > 0)
        if not total > 0:
            return np.nan
        with using_threads(1):  # the matrices are too small to gain from BLAS's threads
            return 1 - float(np.sum([fold.error(predict(fold)) for fold in self._folds])) / total

    @property
    def verdict(self) -> str:
        """Whether the fit is clear, weak or nothing by this evidence, and the figures, in words."""
        return f"{self._judgement}. {self._evidence}"

    @property
    def _subject(self) -> str:
        return "table" if self._is_table else "panel"

    @property
    def _evidence(self) -> str:
        return " ".join([self._of_means(), self._of_held_out(), self._of_chance()]).strip()

    @property
    def _judgement(self) -> Judgement:
        if np.isnan(self.explained_by_means):
            return Judgement("nothing", "the data do not vary")
        if self.by_chance:
            return Judgement("nothing", "chance could explain this fit")
        if np.isnan(self.held_out + self.p_chance):
            return Judgement("weak", f"the {self._subject} is too small to check the fit")
        if self.held_out < SUBSTANTIAL:
            little = "next to none" if self.held_out < SLIGHT else "little"
            return Judgement(
                "weak", f"the archetypes predict {little} of the data that they never saw"
            )
        if 1 - self.held_out > (1 - BEYOND_MEANS) * (1 - self._held_out_by_means):
            return Judgement("weak", "row and column means predict about as well, or better")
        return Judgement("clear", "the archetypes hold in data that they never saw")

    def _of_means(self) -> str:
        if np.isnan(self.explained_by_means):
            return ""
        return f"Row and column means alone explain {self.explained_by_means:z.1%}."

    def _of_held_out(self) -> str:
        if np.isnan(self.held_out):
            return f"The {self._subject} is too small to hold any of it out."
        model, means = (
            f"{share:.1%}" if share > 0 else "none"
            for share in (self.held_out, self._held_out_by_means)
        )
        if self._is_table:
            return (
                f"In rows and columns that it never saw, the model explains {model} of the "
                f"variation about the columns' means, and the rows' means {means}."
            )
        return (
            f"In curves and times that it never saw, the model explains {model} of the variation, "
            f"and those means {means}."
        )

    def _of_chance(self) -> str:
        if np.isnan(self.p_chance):
            return "It is too small to test against chance."
        if self._is_table:
            how = "no more" if self.by_chance else "more"
            return (
                f"The columns go together {how} than they do when each is shuffled "
                f"(p = {self.p_chance:.3f})."
            )
        if self.by_chance:
            return (
                "Chance could explain this panel: its curves move together no more than unrelated "
                f"series of the same persistence would (p = {self.p_chance:.2f}). "
                "So no regimes or episodes are reported."
            )
        return (
            f"The curves move together more than unrelated series would (p = {self.p_chance:.3f})."
        )

    def _blocks(self) -> list[Block]:
        return [self.verdict]


def validate(result: Fit, *, n_jobs: int | None = None) -> Validation:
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
    with using_threads(n_jobs), progress("Validating"):
        prepared = result._data("Validation")
        size = prepared.size(result.k, result.c or 0)
        folds = make_folds(prepared)
        held_out = HeldOut(folds, size).share(size.k, size.c)
        by_means = 1 - rss_of_means(prepared) / result.tss if result.tss > 0 else np.nan
        p_value = p_chance(prepared)
        return Validation(
            result.explained, held_out, by_means, p_value, folds, size, result._is_table
        )


def p_chance(prepared: Prepared) -> float:
    """Of all the indicators, by Simes' rule. NaN where too little varies."""
    p_values = np.sort(
        [
            p_of_table(each) if each.panel.positions is None else p_of_curves(each)
            for each in prepared.indicators.values()
        ]
    )
    p_values = p_values[~np.isnan(p_values)]
    if not len(p_values):
        return np.nan
    ranks = np.arange(1, len(p_values) + 1)
    return float((p_values * len(p_values) / ranks).min())


@dataclass
class ValidationSection(Section):
    key = "validation"
    validation: Validation
    varies: bool  # of a constant panel there is nothing to say

    def sentences(self) -> list[str]:
        return [self.validation._evidence] if self.varies else []

    def details(self) -> list[str | Table]:
        baselines = self.validation.baselines.dropna()
        if baselines.empty:
            return []
        heading = "explained in held-out cells"
        shown = baselines[["size"]].copy()
        shown[heading] = [f"{share:z.1%}" for share in baselines["held_out"]]
        method = (
            "The model was refitted with a quarter of the curves and stretches of time left out, "
            "and then predicted those curves in those stretches. Other models had the same task."
        )
        if self.validation._is_table:
            method = (
                "The model was refitted with a quarter of the rows and of the columns left out, "
                "and then predicted the cells where those meet. Other models had the same task. "
                f"Of a wider table, the {MOST_ITEMS} columns that vary most are used."
            )
        return [method, Table("validation", "", shown, numbers=[heading])]

    def files(self) -> dict[str, pd.DataFrame]:
        return {"validation": self.validation.baselines}

    def values(self) -> dict[str, Any]:
        validation = self.validation
        return {
            "held_out": validation.held_out,
            "explained_by_means": validation.explained_by_means,
            "p_chance": validation.p_chance,
            "evidence": validation._evidence,
        }
