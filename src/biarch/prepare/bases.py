"""B-spline and Fourier bases, with their roughness penalties."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.interpolate import BSpline

DEGREE = 3  # the splines are cubic


@dataclass(frozen=True)
class Splines:
    """Cubic B-splines. The domain runs from the fourth knot to the fourth from the end."""

    knots: tuple[float, ...]

    @classmethod
    def at(cls, breaks: np.ndarray) -> "Splines":
        """With a knot at each of these times. Those beyond the ends continue the outer steps."""
        beyond = np.arange(1, DEGREE + 1)
        before = breaks[0] - (breaks[1] - breaks[0]) * beyond[::-1]
        after = breaks[-1] + (breaks[-1] - breaks[-2]) * beyond
        return cls(tuple(np.concatenate([before, breaks, after]).tolist()))

    @classmethod
    def even(cls, low: float, high: float, size: int) -> "Splines":
        """`size` functions, on evenly spaced knots."""
        n_intervals = size - DEGREE
        return cls.at(np.linspace(low, high, n_intervals + 1))

    @property
    def size(self) -> int:
        return len(self.knots) - DEGREE - 1

    @property
    def low(self) -> float:
        return self.knots[DEGREE]

    @property
    def high(self) -> float:
        return self.knots[-DEGREE - 1]

    def functions(self, at: np.ndarray) -> sparse.csr_array:
        """Each function at each time: times x size."""
        return BSpline.design_matrix(at.clip(self.low, self.high), np.array(self.knots), DEGREE)

    def evaluate(self, coefficients: np.ndarray, at: np.ndarray, derivative: int) -> np.ndarray:
        return BSpline(np.array(self.knots), coefficients, DEGREE, axis=1)(at, derivative)

    def roughness(self) -> sparse.sparray:
        """The squared second derivative at each knot, times the stretch that it stands for.

        Time is counted in mean steps between knots, so on even knots this is the squared second
        differences.
        """
        n_intervals = self.size - DEGREE
        knots = np.array(self.knots) * n_intervals / (self.high - self.low)
        # A spline's derivative is a spline of one degree less, on the inner knots, whose
        # coefficients are scaled differences. Twice over, they are its values at the knots.
        derivative = sparse.eye_array(self.size, format="csr")
        for degree in (DEGREE, DEGREE - 1):
            knots = knots[1:-1]
            scales = sparse.diags_array(degree / (knots[degree:] - knots[:-degree]))
            derivative = scales @ (derivative[1:] - derivative[:-1])
        stretches = sparse.diags_array((knots[2:] - knots[:-2]) / 2)
        return derivative.T @ stretches @ derivative


@dataclass(frozen=True)
class Fourier:
    """A constant, then a sine and a cosine of each frequency. `size` is odd.

    A straight line may follow them, so that a curve need not end where it begins.
    """

    low: float
    period: float
    size: int
    has_line: bool = False

    def functions(self, at: np.ndarray, derivative: int = 0) -> np.ndarray:
        """Each function at each time: times x size."""
        speeds = 2 * np.pi / self.period * self._frequencies()
        # A sine is a cosine a quarter of a turn later, and each derivative is a quarter earlier.
        quarter_turns = derivative - np.arange(self.size) % 2
        phases = np.pi / 2 * quarter_turns
        waves = speeds**derivative * np.cos((at - self.low)[:, None] * speeds + phases)
        if not self.has_line:
            return waves
        line = np.polynomial.Polynomial([0, 1 / self.period]).deriv(derivative)
        return np.column_stack([waves, line(at - self.low)])

    def evaluate(self, coefficients: np.ndarray, at: np.ndarray, derivative: int) -> np.ndarray:
        return coefficients @ self.functions(at, derivative).T

    def roughness(self) -> np.ndarray:
        """The integral of the squared second derivative, up to a factor."""
        return np.diag(np.pad(self._frequencies() ** 4.0, (0, int(self.has_line))))

    def _frequencies(self) -> np.ndarray:
        """In cycles per period: 0, 1, 1, 2, 2 and so on."""
        return (np.arange(self.size) + 1) // 2
