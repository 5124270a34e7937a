"""Simpler models on the same folds. Each sees the three known blocks of a fold, and predicts its corner."""

import numpy as np

from biarch.analysis.folds import Fold

STARTS, MOST_ROUNDS = 8, 50


def principal_components(fold: Fold, rank: int, two_sided: bool) -> np.ndarray:
    """About the grand mean or, in the place of plain archetypes, about the mean curve."""
    rows, columns = np.sqrt(fold.train.row_weights), np.sqrt(fold.train.column_weights)
    centre, ahead = fold.train.centre(per_column=not two_sided), fold.mean(two_sided)
    left, spreads, right = np.linalg.svd(rows[:, None] * (fold.train.values - centre) * columns, full_matrices=False)
    rank = min(rank, int((spreads > 1e-10 * spreads[0]).sum()))
    scores = ((fold.curves.values - centre) * columns) @ right[:rank].T / spreads[:rank]
    return ahead + scores @ (left[:, :rank].T * rows) @ (fold.times.values.T - ahead)


def hard_clusters(fold: Fold, k: int, c: int) -> np.ndarray:
    """Each curve is one of k and each time one of c, by least squares. With c = 0 times stay apart: k-means."""
    train, rng = fold.train, np.random.default_rng(0)
    trials = [_clustered(train.values, train.row_weights, train.column_weights, k, c, rng) for _ in range(STARTS)]
    _, curves, times = min(trials, key=lambda trial: trial[0])
    by_curve = _means(train.values, curves, train.row_weights)
    ahead = _means(fold.times.values.T, curves, train.row_weights)
    if c:
        blocks = _means(by_curve.T, times, train.column_weights)
        ahead, by_curve = blocks[_nearest(fold.times.values, blocks[:, curves], train.row_weights)].T, blocks[times].T
    return ahead[_nearest(fold.curves.values, by_curve, train.column_weights)]


def _clustered(
    values: np.ndarray, rows: np.ndarray, columns: np.ndarray, k: int, c: int, rng: np.random.Generator
) -> tuple[float, np.ndarray, np.ndarray]:
    """Lloyd's method on both sides in turn. Returns the RSS, and the cluster of each curve and of each time."""
    curves = _nearest(values, values[rng.permutation(len(rows))[:k]], columns)
    times = _nearest(values.T, values.T[rng.permutation(len(columns))[:c]], rows) if c else np.arange(len(columns))
    last = np.inf
    for _ in range(MOST_ROUNDS):
        curves, times = (np.unique(side, return_inverse=True)[1] for side in (curves, times))  # drops empty clusters
        blocks = _means(values, curves, rows)
        blocks = _means(blocks.T, times, columns).T if c else blocks
        if (rss := float(rows @ (values - blocks[np.ix_(curves, times)]) ** 2 @ columns)) >= last * (1 - 1e-9):
            break
        last, curves = rss, _nearest(values, blocks[:, times], columns)
        times = _nearest(values.T, blocks[curves].T, rows) if c else times
    curves, times = (np.unique(side, return_inverse=True)[1] for side in (curves, times))
    return rss, curves, times


def _means(lines: np.ndarray, clusters: np.ndarray, weights: np.ndarray) -> np.ndarray:
    members = (np.arange(clusters.max() + 1)[:, None] == clusters) * weights
    return members @ lines / members.sum(axis=1, keepdims=True)


def _nearest(lines: np.ndarray, centres: np.ndarray, weights: np.ndarray) -> np.ndarray:
    offsets = centres - centres[0]
    return ((offsets**2 @ weights) - 2 * (lines - centres[0]) @ (offsets * weights).T).argmin(axis=1)
