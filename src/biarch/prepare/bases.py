"""B-spline and Fourier bases, with their roughness penalties."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.interpolate import BSpline


@dataclass(frozen=True)
class Splines:
    """Cubic B-splines. The domain runs from the fourth knot to the fourth from the end."""

    knots: tuple[float, ...]

    @classmethod
    def at(cls, breaks: np.ndarray) -> "Splines":
        """With a knot at each of these times."""
        beyond = np.arange(1, 4)
        before, after = (
            breaks[0] - (breaks[1] - breaks[0]) * beyond[::-1],
            breaks[-1] + (breaks[-1] - breaks[-2]) * beyond,
        )
        return cls(tuple(np.concatenate([before, breaks, after]).tolist()))

    @classmethod
    def even(cls, low: float, high: float, size: int) -> "Splines":
        return cls.at(np.linspace(low, high, size - 2))

    @property
    def size(self) -> int:
        return len(self.knots) - 4

    def functions(self, at: np.ndarray) -> Any:
        """A sparse matrix of (times x size)."""
        return BSpline.design_matrix(
            at.clip(self.knots[3], self.knots[-4]), np.array(self.knots), 3
        )

    def evaluate(self, coefficients: np.ndarray, at: np.ndarray, derivative: int) -> np.ndarray:
        return BSpline(np.array(self.knots), coefficients, 3, axis=1)(at, derivative)

    def roughness(self) -> Any:
        """The squared second derivative at each knot, times the stretch that it stands for.

        Time is counted in mean steps between knots, so on even knots this is the squared second differences.
        """
        knots = np.array(self.knots) * (self.size - 3) / (self.knots[-4] - self.knots[3])
        bends = sparse.eye_array(self.size, format="csr")
        for degree in (3, 2):
            knots = knots[1:-1]
            bends = sparse.diags_array(degree / (knots[degree:] - knots[:-degree])) @ (
                bends[1:] - bends[:-1]
            )
        return bends.T @ sparse.diags_array((knots[2:] - knots[:-2]) / 2) @ bends


@dataclass(frozen=True)
class Fourier:
    """A constant, then a sine and a cosine of each frequency. `size` is odd."""

    low: float
    period: float
    size: int

    def functions(self, at: np.ndarray, derivative: int = 0) -> np.ndarray:
        speeds = 2 * np.pi / self.period * self._frequencies()
        phases = np.pi / 2 * (derivative - np.arange(self.size) % 2)
        return speeds**derivative * np.cos((at - self.low)[:, None] * speeds + phases)

    def evaluate(self, coefficients: np.ndarray, at: np.ndarray, derivative: int) -> np.ndarray:
        return coefficients @ self.functions(at, derivative).T

    def roughness(self) -> np.ndarray:
        """The integral of the squared second derivative, up to a factor."""
        return np.diag(self._frequencies() ** 4.0)

    def _frequencies(self) -> np.ndarray:
        return (np.arange(self.size) + 1) // 2
