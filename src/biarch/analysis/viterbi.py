"""One label for each time, with the most weight in all, less a charge for each change of label."""

import numpy as np
from numba import float64, int64

from biarch.parallel.compiling import Matrix, entry


def best_labels(weights: np.ndarray, charge: float) -> np.ndarray:
    """The exact optimum for weights of labels x times, by Viterbi's recursion."""
    totals = np.array(weights.T, dtype=np.float64, order="C")  # a copy, which is overwritten
    labels = np.empty(len(totals), np.int64)
    _viterbi(totals, charge, labels)
    return labels


@entry(Matrix, float64, int64[::1])
def _viterbi(totals: np.ndarray, charge: float, labels: np.ndarray) -> None:
    """Fill `labels`. Each weight in `totals` becomes the total of the best path that ends on it."""
    n_times, n_labels = totals.shape
    # Every change costs the same, so the best one is always from the last time's leader.
    for time in range(n_times):
        leader = 0
        for label in range(n_labels):
            if time > 0:
                by_staying = totals[time - 1, label]
                by_changing = totals[time - 1, labels[time - 1]] - charge
                totals[time, label] += max(by_staying, by_changing)
            if totals[time, label] > totals[time, leader]:
                leader = label
        labels[time] = leader

    # Backwards, a time takes the label of the next, unless its own leader is worth the change.
    for time in range(n_times - 2, -1, -1):
        by_staying = totals[time, labels[time + 1]]
        by_changing = totals[time, labels[time]] - charge
        if by_staying >= by_changing:
            labels[time] = labels[time + 1]
