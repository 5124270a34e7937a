"""The weight of each time in the loss."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

ROUNDING = 1e-3  # labels are printed to a few digits, which must not make an even grid uneven
HOLE = 4  # times the usual step on both of its sides
AROUND = 3  # steps on each side, of which the median is the usual one


def quadrature_weights(positions: np.ndarray | None, m: int) -> np.ndarray:
    """The width of each ascending time's cell, scaled to mean 1. A hole in the domain adds no width."""
    if positions is None or m < 3:
        return np.ones(m)
    steps = np.diff(positions)
    before, after = (
        steps.copy(),
        steps.copy(),
    )  # each step, as the time before it and the time after it count it
    if steps.max() >= (1 - ROUNDING) * HOLE * steps.min():
        left, right = _usual_before(steps), _usual_before(steps[::-1])[::-1]
        holes = _holes(steps, left, right)
        before[holes], after[holes] = (
            np.where(left > 0, left, right)[holes],
            np.where(right > 0, right, left)[holes],
        )
    widths = np.append(before, after[-1]) + np.append(before[0], after)
    widths /= widths.mean()
    return np.ones(m) if np.abs(widths - 1).max() <= ROUNDING else widths


def _usual_before(steps: np.ndarray) -> np.ndarray:
    """The lower median of the few steps before each one, and 0 for the first."""
    windows = np.sort(
        sliding_window_view(np.append(np.full(AROUND, np.inf), steps[:-1]), AROUND), axis=1
    )
    counts = np.minimum(np.arange(len(steps)), AROUND)
    return np.where(counts > 0, windows[np.arange(len(steps)), (counts - 1) // 2], 0)


def _holes(steps: np.ndarray, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    holes = steps >= (1 - ROUNDING) * HOLE * np.maximum(left, right)
    # A grid that widens, as maturities do, can end on a long step. That is a hole only beside even ones.
    for end, beside in ((0, steps[1 : AROUND + 1]), (-1, steps[-AROUND - 1 : -1])):
        holes[end] &= len(beside) == AROUND and np.ptp(beside) <= ROUNDING * beside.max()
    return holes
