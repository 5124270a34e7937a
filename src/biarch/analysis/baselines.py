"""Simpler models.

On a fold, each sees the three known blocks, and predicts the corner.
"""

from typing import NamedTuple

import numpy as np

from biarch.analysis.folds import Fold
from biarch.model.misfit import measure, measure_unfitted
from biarch.prepare.prepared import Indicator, Prepared
from biarch.solver.data import Data, by_block, by_block_transposed

STARTS = 8  # Lloyd's method finds only a local minimum
MOST_ROUNDS = 50
TOLERANCE = 1e-9  # the relative fall in RSS at which the rounds stop
LEAST_SINGULAR_VALUE = 1e-10  # of the largest: less is rounding, and must not be divided by


class _Clustering(NamedTuple):
    rss: float
    curve_clusters: np.ndarray
    core: np.ndarray  # the mean of each cluster of curves, in each cluster of times
    profiles: np.ndarray  # each cluster's curve


def rss_of_means(prepared: Prepared) -> float:
    """In sample, of each cell's curve's mean plus its time's mean, less the mean of all."""
    indicators = prepared.indicators.values()
    return sum(each.standing.scale**2 * _rss_of_means(each) for each in indicators)


def _rss_of_means(indicator: Indicator) -> float:
    """Like the fit, they are taken from the completed panel and judged on the observed cells."""
    data = indicator.data
    n_curves, n_times = data.shape
    weights = data.row_weights, data.column_weights
    lines = measure_unfitted(data.values, *weights)
    by_curve = np.array([lines.rows.mean, np.ones(n_curves)])
    by_time = np.array([np.ones(n_times), lines.columns.mean - lines.centre(grand_mean=True)])
    return measure(indicator.panel.values, by_curve, by_time, *weights).rss


def principal_components(fold: Fold, rank: int, two_sided: bool) -> np.ndarray:
    """About the grand mean or, for plain archetypes and for tables, about the mean curve."""
    row_roots = np.sqrt(fold.train.row_weights)
    column_roots = np.sqrt(fold.train.column_weights)
    centre = fold.train.centre(per_column=not fold.has_one_mean(two_sided))
    weighted = row_roots[:, None] * (fold.train.values - centre) * column_roots
    left, singular_values, right = np.linalg.svd(weighted, full_matrices=False)
    is_real = singular_values > LEAST_SINGULAR_VALUE * singular_values[0]
    rank = min(rank, int(is_real.sum()))

    # The held curves are written as combinations of the kept ones, whose held times are known.
    held_curves = (fold.curves.values - centre) * column_roots
    scores = held_curves @ right[:rank].T / singular_values[:rank]
    combinations = scores @ (left[:, :rank].T * row_roots)
    centre_ahead = fold.mean(two_sided)
    return centre_ahead + combinations @ (fold.ahead.values - centre_ahead)


def hard_clusters(fold: Fold, k: int, c: int) -> np.ndarray:
    """Each curve is one of k and each time one of c, by least squares.

    With c = 0 the times stay apart, which is k-means.
    """
    rng = np.random.default_rng(0)
    trials = (_clustered(fold.train, k, c, rng) for _ in range(STARTS))
    best = min(trials, key=lambda trial: trial.rss)
    if c:
        time_clusters = _nearest_times(fold.times, best.core, best.curve_clusters)
        profiles_ahead = _at_times(best.core, time_clusters, fold.train.blocks)
    else:
        profiles_ahead = _means(fold.ahead.values, best.curve_clusters, fold.train.row_weights)
    held_clusters = _nearest(fold.curves.values, best.profiles, fold.curves.column_weights)
    return profiles_ahead[held_clusters]


def _clustered(data: Data, k: int, c: int, rng: np.random.Generator) -> _Clustering:
    """Lloyd's method on both sides, from a random start."""
    by_time = data.transposed()
    curve_clusters = _random_clusters(data, k, rng)
    time_clusters = _random_clusters(by_time, c or 1, rng)
    previous_rss = np.inf
    for _ in range(MOST_ROUNDS):
        curve_clusters = _without_empty(curve_clusters)
        time_clusters = _without_empty(time_clusters)
        core = _means(data.values, curve_clusters, data.row_weights)
        profiles = core
        if c:
            averaging = _means(np.eye(len(time_clusters)), time_clusters, data.time_weights)
            core = by_block(core, averaging.T)
            profiles = _at_times(core, time_clusters, data.blocks)
        squares = (data.values - profiles[curve_clusters]) ** 2
        rss = float(data.row_weights @ squares @ data.column_weights)
        clustering = _Clustering(rss, curve_clusters, core, profiles)
        if rss >= previous_rss * (1 - TOLERANCE):
            break

        previous_rss = rss
        curve_clusters = _nearest(data.values, profiles, data.column_weights)
        if c:
            time_clusters = _nearest_times(by_time, core, curve_clusters)
    return clustering


def _random_clusters(data: Data, count: int, rng: np.random.Generator) -> np.ndarray:
    """Each row joins the nearest of `count` rows that are drawn at random."""
    drawn = rng.permutation(data.shape[0])[:count]
    return _nearest(data.values, data.values[drawn], data.column_weights)


def _without_empty(clusters: np.ndarray) -> np.ndarray:
    """The same clusters, numbered without a break."""
    _, renumbered = np.unique(clusters, return_inverse=True)
    return renumbered


def _at_times(core: np.ndarray, time_clusters: np.ndarray, blocks: int) -> np.ndarray:
    """Whole curves, in which each time has the value of its cluster."""
    by_indicator = core.reshape(len(core), blocks, -1)
    return by_indicator[:, :, time_clusters].reshape(len(core), -1)


def _nearest_times(by_time: Data, core: np.ndarray, curve_clusters: np.ndarray) -> np.ndarray:
    centres = by_block_transposed(core[curve_clusters], by_time.blocks)
    return _nearest(by_time.values, centres, by_time.column_weights)


def _means(lines: np.ndarray, clusters: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weighted mean of the lines in each cluster."""
    is_member = np.arange(clusters.max() + 1)[:, None] == clusters
    member_weights = is_member * weights
    return member_weights @ lines / member_weights.sum(axis=1, keepdims=True)


def _nearest(lines: np.ndarray, centres: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each line, the nearest centre."""
    origin = centres[0]  # so that a large level costs no precision
    offsets = centres - origin
    # A line's own squared length is the same for every centre, so it is left out.
    distances = offsets**2 @ weights - 2 * (lines - origin) @ (offsets * weights).T
    return distances.argmin(axis=1)
