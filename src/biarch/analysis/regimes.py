"""Contiguous spells of time, each led by one time archetype."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from biarch.analysis.viterbi import best_labels
from biarch.errors import InputError
from biarch.model.result import Result, as_result


class Spells(NamedTuple):
    """Spells by position: the first and last column of each, its archetype, and its strength."""

    first: np.ndarray
    last: np.ndarray
    archetype: np.ndarray
    strength: np.ndarray


def regimes(result: Any) -> pd.DataFrame:
    """Date the spells in which one time archetype leads: `start`, `end` (inclusive), `archetype`, `strength`.

    Each of the m times gets one archetype, so that the sum of the chosen weights in gamma, less ln(m) / 6
    for each change of archetype, is as large as possible. `strength` is the mean weight over the spell.

    Parameters
    ----------
    result : Result, estimator, Choice or Analysis
        A fit.

    Returns
    -------
    DataFrame

    Examples
    --------
    >>> model = biarch.BiarchetypeAnalysis((3, 3)).fit(biarch.datasets.employment())
    >>> spells = biarch.regimes(model)
    """
    result = as_result(result)
    if result.arrays.gamma is None:
        raise InputError("Regimes need time archetypes, and plain archetype analysis has none.")
    if result.arrays.positions is None:
        raise InputError(
            "Regimes need times, and the columns of this panel are not dates or numbers."
        )
    spells = find_spells(result.arrays.gamma, result.open_times)
    return pd.DataFrame(
        {
            "start": result.times[spells.first],
            "end": result.times[spells.last],
            "archetype": [result.time_archetypes[index] for index in spells.archetype],
            "strength": spells.strength,
        }
    )


def has_regimes(result: Result) -> bool:
    """Whether `regimes` applies to this result."""
    return result.arrays.gamma is not None and result.arrays.positions is not None


def find_spells(gamma: np.ndarray, open_times: np.ndarray | bool = False) -> Spells:
    """The spells of a c x m array of weights, by the rule of `regimes`. Open times only settle ties."""
    m = gamma.shape[1]
    # The largest lead that noise builds up among m times grows like ln(m), so the charge does too.
    labels = best_labels(gamma * np.where(open_times, 1e-6, 1), charge=np.log(m) / 6)
    first = np.flatnonzero(np.diff(labels, prepend=-1))
    lengths = np.diff(first, append=m)
    strength = np.add.reduceat(gamma[labels, np.arange(m)], first) / lengths
    return Spells(first, first + lengths - 1, labels[first], strength)
