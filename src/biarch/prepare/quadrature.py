"""The weight of each time in the loss."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

ROUNDING = 1e-3  # labels are printed to a few digits, which must not make an even grid uneven
HOLE = 4  # times the usual step on both of its sides
HOLE_AS_ROUNDED = (1 - ROUNDING) * HOLE
AROUND = 3  # steps on each side, of which the median is the usual one


def quadrature_weights(positions: np.ndarray | None, m: int) -> np.ndarray:
    """The width of the stretch that each of m ascending times stands for, scaled to mean 1.

    A hole in the domain adds no width.
    """
    if positions is None or m <= 2:
        return np.ones(m)
    forwards, backwards = _steps_without_holes(np.diff(positions))
    # A time at either end has one step, which counts twice.
    to_next = np.append(forwards, backwards[-1])
    to_previous = np.append(forwards[0], backwards)
    widths = to_next + to_previous
    widths /= widths.mean()
    is_even = np.abs(widths - 1).max() <= ROUNDING
    if is_even:  # so that it gives exactly the unweighted fit
        return np.ones(m)
    return widths


def _steps_without_holes(steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each step as the time before it counts it, and as the time after it does.

    For a hole, each counts the usual step on its own side.
    """
    forwards = steps.copy()
    backwards = steps.copy()
    may_have_holes = steps.max() >= HOLE_AS_ROUNDED * steps.min()
    if may_have_holes:
        left = _usual_before(steps)
        right = _usual_before(steps[::-1])[::-1]
        holes = _holes(steps, left, right)
        # The first and the last step have only one side.
        forwards[holes] = np.where(left > 0, left, right)[holes]
        backwards[holes] = np.where(right > 0, right, left)[holes]
    return forwards, backwards


def _usual_before(steps: np.ndarray) -> np.ndarray:
    """The lower median of the few steps before each one, and 0 for the first."""
    places = np.arange(len(steps))
    padded = np.append(np.full(AROUND, np.inf), steps[:-1])  # the padding sorts last
    windows = np.sort(sliding_window_view(padded, AROUND), axis=1)
    n_before = np.minimum(places, AROUND)
    medians = windows[places, (n_before - 1) // 2]
    return np.where(n_before > 0, medians, 0)


def _holes(steps: np.ndarray, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Which steps are holes, given the usual step on the `left` and on the `right` of each."""
    holes = steps >= HOLE_AS_ROUNDED * np.maximum(left, right)
    # A grid that widens, as maturities do, can end on a long step. That is a hole only beside
    # even ones.
    holes[0] &= _are_even(steps[1 : AROUND + 1])
    holes[-1] &= _are_even(steps[-AROUND - 1 : -1])
    return holes


def _are_even(steps: np.ndarray) -> bool:
    return len(steps) == AROUND and np.ptp(steps) <= ROUNDING * steps.max()
