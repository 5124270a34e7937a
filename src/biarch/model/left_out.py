"""Each curve's error against archetypes that it had no part in.

An odd curve tends to become an archetype, and then looks well fitted. So the ingredients of the
archetypes are dealt into groups, and each group is judged by a fit to all the other curves.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from biarch.model.arrays import MOSTLY, Arrays
from biarch.model.misfit import measure
from biarch.model.sample import Sample
from biarch.parallel.lazy import selected
from biarch.parallel.threads import run_all
from biarch.prepare.prepared import Prepared
from biarch.solver import passes
from biarch.solver.data import Data
from biarch.solver.search import Budget
from biarch.solver.sparse_solve import solver_for
from biarch.solver.starts import inherited

LEAST_PART = 0.01  # of an archetype: a curve with less takes next to nothing off its own error
MOST_DEALT = 8  # groups
FEW = 0.02  # of the curves
# The curves that are left span less than their kind does, so the archetypes are moved out by this
# many times k / n. A curve that is merely the most extreme of its kind is then within reach.
STRETCH = 3
BUDGET = Budget(starts=3, patience=0, finalists=1, tol=1e-5)  # beside the start from the fit itself


def left_out_errors(prepared: Prepared, arrays: Arrays) -> np.ndarray:
    """As root mean squares over the observed cells."""
    errors = arrays.curve_rmse.copy()
    size = prepared.size(len(arrays.beta), 0 if arrays.gamma is None else len(arrays.gamma))
    sample = Sample.of(arrays, prepared.data, size, np.random.default_rng(0))
    n_usable, _ = sample.data.usable
    if n_usable < 2:
        return errors
    groups = _groups(sample)
    # The worst fitted are always left out, or one might take the place of a curve that is like it.
    worst_first = np.argsort(-np.nan_to_num(errors[sample.curves.items]), kind="stable")
    worst = worst_first[: int(FEW * n_usable)]
    growths = run_all(partial(_growth, sample, worst), groups)
    for group, growth in zip(groups, growths, strict=True):
        rows = sample.curves.items[group]
        errors[rows] = np.sqrt(arrays.curve_rmse[rows] ** 2 + np.maximum(growth, 0))
    return errors


def _groups(sample: Sample) -> list[np.ndarray]:
    """An archetype that few curves follow goes with them all. Any other keeps most ingredients."""
    built = sample.curves.built
    follow = sample.curves.mixed > MOSTLY
    is_rare = follow @ sample.curves.counts <= FEW * sample.curves.counts.sum()
    is_part = built >= LEAST_PART
    groups = [np.flatnonzero(members) for members in (is_part | follow)[is_rare]]

    by_archetype = np.lexsort((-built.max(axis=0), built.argmax(axis=0)))
    is_dealt = is_part.any(axis=0) & ~(is_part | follow)[is_rare].any(axis=0)
    dealt = by_archetype[is_dealt[by_archetype]]
    groups += [dealt[first::MOST_DEALT] for first in range(MOST_DEALT)]
    return [group for group in groups if 0 < len(group) < sample.data.usable[0]]


def _growth(sample: Sample, worst: np.ndarray, group: np.ndarray) -> np.ndarray:
    """Of these curves' mean squared errors, once they are left out."""
    data = sample.data
    weights = data.row_weights.copy()
    weights[group] = 0
    if np.count_nonzero(weights) > len(worst):
        weights[worst] = 0
    anchors = tuple(row for row in data.anchor_rows if weights[row])
    others = replace(data, row_weights=weights, anchor_rows=anchors)
    size = sample.size._replace(k=min(sample.size.k, others.usable[0]))

    rng = np.random.default_rng(0)
    solver = solver_for(others, size, rng)
    known = []
    if size == sample.size:
        beta = inherited(sample.curves.built, sample.curves.mixed, weights > 0)
        known = [solver.seed(beta, sample.times.built)]
    refit = solver.solution(solver.minimise(size, rng, BUDGET, known).found)
    left_out = Data(selected(data.values, group), np.ones(len(group)), data.column_weights)
    centre = refit.profiles.mean(axis=0)
    stretched = centre + (refit.profiles - centre) * (1 + STRETCH * size.k / others.usable[0])
    return _mean_squares(left_out, stretched) - _mean_squares(left_out, sample.profiles)


def _mean_squares(curves: Data, profiles: np.ndarray) -> np.ndarray:
    alpha = passes.place(curves, profiles)
    rows = measure(curves.values, alpha, profiles, curves.row_weights, curves.column_weights).rows
    return rows.rss / rows.mass
