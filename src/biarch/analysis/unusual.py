"""The curves that no mixture of the others' archetypes describes."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd

from biarch.findings.section import Section, with_labels
from biarch.findings.wording import count, number, quoted, series
from biarch.model.fit_sections import headed
from biarch.model.result import Fit, Result, as_result
from biarch.panel.times import format_times
from biarch.parallel.threads import using_threads

LEAST_CURVES = 8  # fewer do not show what is usual
# The logarithms of the scores are taken to be normal from their median up to UPPER, and what lies
# beyond that normal's FLAGGED quantile is unusual. So the unusual curves do not set their own bar.
UPPER = 0.8
FLAGGED = 0.99
LEAST_UNUSUAL = 1.1  # a score that is nearer 1 shows nothing, however alike all the others are
BAR_IF_EXACT = 5  # which at most one curve in 25 can pass
MOST_NAMED = 5
MOSTLY = 0.5  # of an archetype's ingredients, or of a curve's weights
FEW_FOLLOWERS = 0.01  # of the curves


def unusual(result: Fit, *, n_jobs: int | None = None) -> pd.DataFrame:
    """Judge each curve against archetypes that it had no part in.

    Parameters
    ----------
    result : Result, estimator, Choice or Analysis
        A fit.
    n_jobs : int, optional
        The number of threads. The default is all cores, and it never changes the answer.

    Returns
    -------
    DataFrame
        A row for each curve: its `score`, which is its error as a multiple of the usual one,
        and whether that is `unusual`.

    Examples
    --------
    >>> model = biarch.BiarchetypeAnalysis((3, 3)).fit(biarch.datasets.employment())
    >>> biarch.unusual(model).shape
    (17, 2)
    """
    result = as_result(result)
    with using_threads(n_jobs):
        scores = result._left_out_errors / result._usual_error
    is_unusual = scores > _bar(scores[result.arrays.sample_weights > 0])
    return pd.DataFrame({"score": scores, "unusual": is_unusual}, result.curves)


def _bar(scores: np.ndarray) -> float:
    known = scores[~np.isnan(scores)]
    if len(known) < LEAST_CURVES:
        return np.inf
    if not np.isclose(np.median(known), 1):  # most are fitted exactly, and show no spread
        return BAR_IF_EXACT
    upper = np.quantile(known, UPPER)
    power = NormalDist().inv_cdf(FLAGGED) / NormalDist().inv_cdf(UPPER)
    return max(upper**power, LEAST_UNUSUAL)


@dataclass
class UnusualSection(Section):
    key = "unusual"
    result: Result
    n_jobs: int | None

    @cached_property
    def _table(self) -> pd.DataFrame:
        return unusual(self.result, n_jobs=self.n_jobs)

    @property
    def _flagged(self) -> pd.DataFrame:
        table = self._table
        return table[table["unusual"]].sort_values("score", ascending=False, kind="stable")

    def sentences(self) -> list[str]:
        flagged = self._flagged
        if flagged.empty:
            return []
        noun = self.result._nouns.curve
        first = flagged.head(MOST_NAMED)
        each = zip(format_times(first.index), first["score"], strict=True)
        named = series(f"{quoted(label)} ({number(score, 1)})" for label, score in each)
        verb = "stands" if len(flagged) == 1 else "stand"
        which = ", most of all" if len(flagged) > MOST_NAMED else ":"
        sentence = (
            f"Judged by archetypes built from the others, {count(len(flagged), noun)} {verb} out"
            f"{which} {named}. In brackets is the error, as a multiple of the usual one."
        )
        return [sentence, *self._of_lone_archetypes()]

    def _of_lone_archetypes(self) -> Iterator[str]:
        result = self.result
        noun = result._nouns.curve
        is_unusual = self._table["unusual"].to_numpy()
        each = zip(result.curve_titles, result.arrays.beta, result.arrays.alpha.T, strict=True)
        for title, beta, alpha in each:
            n_followers = int((alpha[~is_unusual] > MOSTLY).sum())
            is_lone = n_followers <= FEW_FOLLOWERS * len(alpha)
            if is_lone and beta[is_unusual].sum() > MOSTLY:
                is_one = beta[is_unusual].max() > MOSTLY
                what = f"an unusual {noun}" if is_one else f"a blend of unusual {noun}s"
                followers = f"no ordinary {noun}"
                if n_followers:
                    followers = f"only {count(n_followers, f'ordinary {noun}')}"
                yield (
                    f"The archetype {quoted(title)} is {what} rather than a type: it has over "
                    f"half the weight of {followers}."
                )

    def files(self) -> dict[str, pd.DataFrame]:
        return {"unusual": headed(self._table, "curve")}

    def values(self) -> dict[str, Any]:
        return {self.key: with_labels(self._flagged[["score"]], "curve")}
