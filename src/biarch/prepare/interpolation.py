"""What a curve's own neighbouring values say about its gaps. `observed` is 1 or 0 for each cell."""

import numpy as np


def bridge(values: np.ndarray, observed: np.ndarray, steps: np.ndarray, persistence: float) -> np.ndarray:
    """In the gaps, the expectation of an AR(1) process given the nearest value on either side; elsewhere 0."""
    out = np.zeros(values.shape)
    if persistence > 0.05:  # below that it is not worth the work
        rows, columns, ends, distances = _surroundings(observed, steps)
        left, right = np.exp(np.log(persistence) * distances)
        before, after = _beside(values, rows, ends)
        out[rows, columns] = (left * (1 - right**2) * before + right * (1 - left**2) * after) / (
            1 - (left * right) ** 2
        )
    return out


def interpolated(values: np.ndarray, observed: np.ndarray, steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Straight lines through the gaps, and a random walk's variance about them.

    The variance is multiplied by the gap's length, as its cells share their errors.
    """
    rows, columns, ends, distances = _surroundings(observed, steps)
    pairs = observed[:, 1:] * observed[:, :-1]
    squares, counts = (pairs * np.diff(values) ** 2) @ (1 / np.diff(steps)), pairs.sum(axis=1)
    pace = np.divide(squares + 1e-12, counts, out=np.full(len(counts), np.inf), where=counts > 0)
    nearness = 1 / distances
    spread = 1 / (nearness[0] + nearness[1] + 1e-100)
    lines, variance = values.copy(), np.zeros(values.shape)
    lines[rows, columns] = (nearness * _beside(values, rows, ends)).sum(axis=0) * spread
    variance[rows, columns] = pace[rows] * (ends[1] - ends[0] - 1) * spread
    return lines, variance


def persistence_of(residuals: np.ndarray) -> float:
    """The correlation of neighbouring residuals. NaN marks a gap."""
    both = ~np.isnan(residuals[:, 1:] + residuals[:, :-1])
    now, before = residuals[:, 1:][both], residuals[:, :-1][both]
    return float(np.clip(2 * (now @ before) / (now @ now + before @ before or 1), 0, 0.999))


def _surroundings(observed: np.ndarray, steps: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each missing cell's row and column, the observed columns on either side, and how far away they are."""
    rows, columns = np.divmod(np.flatnonzero(observed == 0), len(steps))
    opens = np.append(True, (np.diff(columns) != 1) | (np.diff(rows) != 0))[: len(rows)]
    gap = np.cumsum(opens) - 1
    ends = np.array([columns[opens][gap] - 1, columns[np.roll(opens, -1)][gap] + 1])
    padded = np.concatenate([steps, [np.inf, -np.inf]])  # beyond either end, nothing is near
    return rows, columns, ends, np.abs(padded[ends] - steps[columns])


def _beside(values: np.ndarray, rows: np.ndarray, ends: np.ndarray) -> np.ndarray:
    return values.take(rows * values.shape[1] + ends, mode="clip")
