"""Simpler models on the same folds. Each sees the three known blocks of a fold, and predicts its corner."""

import numpy as np

from biarch.analysis.folds import Fold
from biarch.solver.data import Data, by_block, by_block_transposed

STARTS, MOST_ROUNDS = 8, 50


def principal_components(fold: Fold, rank: int, two_sided: bool) -> np.ndarray:
    """About the grand mean or, in the place of plain archetypes, about the mean curve."""
    rows, columns = np.sqrt(fold.train.row_weights), np.sqrt(fold.train.column_weights)
    centre, ahead = fold.train.centre(per_column=not two_sided), fold.mean(two_sided)
    left, spreads, right = np.linalg.svd(
        rows[:, None] * (fold.train.values - centre) * columns, full_matrices=False
    )
    rank = min(rank, int((spreads > 1e-10 * spreads[0]).sum()))
    scores = ((fold.curves.values - centre) * columns) @ right[:rank].T / spreads[:rank]
    return ahead + scores @ (left[:, :rank].T * rows) @ (fold.ahead.values - ahead)


def hard_clusters(fold: Fold, k: int, c: int) -> np.ndarray:
    """Each curve is one of k and each time one of c, by least squares. With c = 0 times stay apart: k-means."""
    train, rng = fold.train, np.random.default_rng(0)
    _, curves, core, profiles = min(
        (_clustered(train, k, c, rng) for _ in range(STARTS)), key=lambda trial: trial[0]
    )
    ahead = _means(fold.ahead.values, curves, train.row_weights)
    if c:
        ahead = _at_times(core, _nearest_times(fold.times, core, curves), train.blocks)
    return ahead[_nearest(fold.curves.values, profiles, fold.curves.column_weights)]


def _clustered(
    data: Data, k: int, c: int, rng: np.random.Generator
) -> tuple[float, np.ndarray, np.ndarray, np.ndarray]:
    """Lloyd's method on both sides. Returns the RSS, each curve's cluster, the means, and each cluster's curve."""
    values, rows, columns, by_time = (
        data.values,
        data.row_weights,
        data.column_weights,
        data.transposed(),
    )
    curves = _nearest(values, values[rng.permutation(len(rows))[:k]], columns)
    times = _nearest(
        by_time.values,
        by_time.values[rng.permutation(by_time.shape[0])[: c or 1]],
        by_time.column_weights,
    )
    last = np.inf
    for remaining in reversed(range(MOST_ROUNDS)):
        curves, times = (
            np.unique(side, return_inverse=True)[1] for side in (curves, times)
        )  # drops empty clusters
        profiles = core = _means(values, curves, rows)
        if c:
            core = by_block(core, _means(np.eye(len(times)), times, data.time_weights).T)
            profiles = _at_times(core, times, data.blocks)
        rss = float(rows @ (values - profiles[curves]) ** 2 @ columns)
        if rss >= last * (1 - 1e-9) or not remaining:
            break
        last, curves = rss, _nearest(values, profiles, columns)
        times = _nearest_times(by_time, core, curves) if c else times
    return rss, curves, core, profiles


def _at_times(core: np.ndarray, times: np.ndarray, blocks: int) -> np.ndarray:
    return core.reshape(len(core), blocks, -1)[:, :, times].reshape(len(core), -1)


def _nearest_times(by_time: Data, core: np.ndarray, curves: np.ndarray) -> np.ndarray:
    return _nearest(
        by_time.values, by_block_transposed(core[curves], by_time.blocks), by_time.column_weights
    )


def _means(lines: np.ndarray, clusters: np.ndarray, weights: np.ndarray) -> np.ndarray:
    members = (np.arange(clusters.max() + 1)[:, None] == clusters) * weights
    return members @ lines / members.sum(axis=1, keepdims=True)


def _nearest(lines: np.ndarray, centres: np.ndarray, weights: np.ndarray) -> np.ndarray:
    offsets = centres - centres[0]
    return ((offsets**2 @ weights) - 2 * (lines - centres[0]) @ (offsets * weights).T).argmin(
        axis=1
    )
