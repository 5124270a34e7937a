"""B-spline and Fourier bases, with their roughness penalties."""

import numpy as np


def bspline_basis(at: np.ndarray, low: float, high: float, size: int) -> np.ndarray:
    """`size` cubic B-splines on equal knots over [low, high], as a (times x size) matrix."""
    distance = np.abs(((at - low) / (high - low) * (size - 3))[:, None] - (np.arange(size) - 1))
    return (np.maximum(2 - distance, 0) ** 3 - 4 * np.maximum(1 - distance, 0) ** 3) / 6


def bspline_penalty(size: int) -> np.ndarray:
    """The squared second differences of the coefficients."""
    differences = np.diff(np.eye(size), 2, axis=0)
    return differences.T @ differences


def fourier_basis(at: np.ndarray, low: float, period: float, size: int) -> np.ndarray:
    """A constant, then a sine and a cosine of each frequency. `size` is odd."""
    angles = 2 * np.pi * ((at - low) / period)[:, None] * _frequencies(size)
    return np.where(np.arange(size) % 2, np.sin(angles), np.cos(angles))


def fourier_penalty(size: int) -> np.ndarray:
    """The integral of the squared second derivative, up to a factor."""
    return np.diag(_frequencies(size) ** 4.0)


def _frequencies(size: int) -> np.ndarray:
    return (np.arange(size) + 1) // 2
