"""The weight of each time in the loss."""

import numpy as np

# Labels are printed to a few digits, which must not make an even grid uneven.
ROUNDING = 1e-3


def quadrature_weights(positions: np.ndarray | None, m: int) -> np.ndarray:
    """The width of each ascending time's cell, scaled to mean 1."""
    if positions is None or m < 3:
        return np.ones(m)
    widths = np.gradient(positions)
    widths /= widths.mean()
    return np.ones(m) if np.abs(widths - 1).max() <= ROUNDING else widths
