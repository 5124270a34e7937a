"""One label for each time, with the most weight in all, less a charge for each change of label."""

import numpy as np
from numba import float64, int64

from biarch.parallel.compiling import Matrix, entry


def best_labels(weights: np.ndarray, charge: float) -> np.ndarray:
    """The exact optimum for weights of labels x times, by Viterbi's recursion."""
    labels = np.empty(weights.shape[1], np.int64)
    _viterbi(np.array(weights.T, dtype=np.float64, order="C"), charge, labels)
    return labels


@entry(Matrix, float64, int64[::1])
def _viterbi(totals: np.ndarray, charge: float, labels: np.ndarray) -> None:
    m, c = totals.shape
    for time in range(m):
        leader = 0
        for label in range(c):
            if time:
                totals[time, label] += max(
                    totals[time - 1, label], totals[time - 1, labels[time - 1]] - charge
                )
            if totals[time, label] > totals[time, leader]:
                leader = label
        labels[time] = leader
    for time in range(m - 2, -1, -1):
        if totals[time, labels[time + 1]] >= totals[time, labels[time]] - charge:
            labels[time] = labels[time + 1]
