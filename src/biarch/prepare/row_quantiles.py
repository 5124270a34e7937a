"""Quantiles of each row of a matrix with gaps, many times as fast as NumPy's own."""

import numpy as np

MEDIAN = 0.5


def row_quantiles(lines: np.ndarray, share: float = MEDIAN) -> np.ndarray:
    """The observed value at this share of the way up each row, rounded down. NaN if it has none."""
    ordered = np.sort(lines, axis=1)  # gaps sort last
    last = np.maximum(np.count_nonzero(~np.isnan(lines), axis=1) - 1, 0)
    return ordered[np.arange(len(lines)), (share * last).astype(int)]
