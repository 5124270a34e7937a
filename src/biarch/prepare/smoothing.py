"""Penalised smoothing of whole curves.

All have one penalty, which is chosen by generalised cross-validation (GCV).
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from biarch.errors import InputError, option
from biarch.parallel.blocks import map_rows
from biarch.parallel.matrices import fetch

if TYPE_CHECKING:
    from biarch.prepare.bases import Fourier, Splines

KINDS = ("bspline", "fourier")

LEAST_TIMES = 4  # as many as a cubic has coefficients
LEAST_SPLINES = 4  # those of a single cubic
LEAST_FOURIER = 3  # a constant, a sine and a cosine
# The Fourier basis is dense, so both its functions and its cells are limited.
MOST_FOURIER = 1025
MOST_FOURIER_CELLS = 1 << 25

LEAP = 2  # usual steps. In a cycle, the step from its end to its start is like any other.

LEAST_PENALTY = 1e-9  # in the place of 0, since there can be more functions than times
MOST_PENALTY = 1e12
INTERPOLATING_SHARE = 1e-7  # of the penalty: it only decides between curves that fit alike

# Ridges, so that rounding cannot make the normal equations singular.
DENSE_RIDGE = 1e-12
BANDED_RELATIVE_RIDGE = 1e-15
BANDED_ABSOLUTE_RIDGE = 1e-14
LOWER_BANDS = 4  # a cubic spline overlaps itself and the next three

# GCV smooths a sample of the curves once for each penalty that it tries.
GCV_CURVES = 64
GCV_CELLS = 200_000
DECADES = np.arange(-8.0, 12)  # the powers of ten that are tried first
QUARTER_DECADES = np.arange(-0.75, 1, 0.25)  # and then these, about the best
MOST_EXACT_TRACE = 128  # times: the exact trace costs as much as a curve for each
MOST_PROBES = 32  # random curves, from which the trace is estimated otherwise
# Of the degrees of freedom. Nearer to interpolation, both terms of the score are only rounding.
LEAST_RESIDUAL_SHARE = 0.02

_Solve = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Smoother:
    """A basis and a penalty, which new curves are smoothed with too."""

    kind: str
    size: int  # basis functions
    penalty: float
    low: float
    high: float  # for the Fourier basis, one period after `low`
    breaks: tuple[float, ...] = ()  # the knots of the splines, from `low` to `high`
    has_line: bool = False  # beside the Fourier functions, for curves whose ends do not meet
    floor: float | None = None  # a curve that never lies below it does not once it is smoothed

    @property
    def basis(self) -> "Splines | Fourier":
        from biarch.prepare.bases import Fourier, Splines  # SciPy's splines are slow to import

        if self.kind == "fourier":
            return Fourier(
                low=self.low, period=self.high - self.low, size=self.size, has_line=self.has_line
            )
        return Splines.at(np.array(self.breaks))

    def smooth(self, values: Any, positions: np.ndarray) -> Any:
        """Complete curves, smoothed."""
        regression = _Regression(self.basis, positions)
        return map_rows(partial(_smooth_chunk, regression, self.penalty, self.floor), values)

    def evaluate(
        self, curves: np.ndarray, positions: np.ndarray, at: np.ndarray, derivative: int
    ) -> np.ndarray:
        """Curves that are smooth already, at other times: the least rough of those that fit."""
        basis = self.basis
        level = curves.mean(axis=1, keepdims=True)
        penalty = INTERPOLATING_SHARE * min(self.penalty, 1)
        coefficients = _Regression(basis, positions).coefficients(curves - level, penalty)
        values = basis.evaluate(coefficients, at, derivative)
        if derivative == 0:
            return values + level
        return values

    def describe(self) -> str:
        name = "Fourier functions" if self.kind == "fourier" else "cubic B-splines"
        text = f"Each curve was smoothed with {self.size:,} {name} "
        text += f"and a penalty of {self.penalty:.3g}."
        if self.has_line:
            text += " The curves do not end where they begin, so a straight line joined the basis."
        return text


class _Request(NamedTuple):
    """What the user asked for. None is for the data to decide."""

    kind: str
    size: int | None
    penalty: float | None


class _Factorised(NamedTuple):
    penalty: float
    solve: _Solve


class _Regression:
    """Least squares on a basis at some times, for any penalty."""

    def __init__(self, basis: "Splines | Fourier", positions: np.ndarray) -> None:
        self.functions = basis.functions(positions)
        self.roughness = basis.roughness()
        self.gram = self.functions.T @ self.functions
        self.latest: _Factorised | None = None  # kept, since every chunk has the same penalty

    def coefficients(self, curves: np.ndarray, penalty: float) -> np.ndarray:
        if self.latest is None or self.latest.penalty != penalty:
            self.latest = _Factorised(penalty, _solver(self.gram + penalty * self.roughness))
        return self.latest.solve(self.functions.T @ curves.T).T

    def fitted(self, curves: np.ndarray, penalty: float) -> np.ndarray:
        return (self.functions @ self.coefficients(curves, penalty).T).T


def _solver(matrix: Any) -> _Solve:
    """Splines give a matrix of seven diagonals, so their cost is linear in the number of times."""
    from scipy import linalg

    if isinstance(matrix, np.ndarray):
        ridge = DENSE_RIDGE * np.diag(matrix.diagonal() + 1)
        return partial(np.matmul, np.linalg.inv(matrix + ridge))
    bands = np.array([np.pad(matrix.diagonal(-band), (0, band)) for band in range(LOWER_BANDS)])
    bands[0] += BANDED_RELATIVE_RIDGE * bands[0] + BANDED_ABSOLUTE_RIDGE
    is_lower = True
    cholesky = linalg.cholesky_banded(bands, lower=is_lower)
    return partial(linalg.cho_solve_banded, (cholesky, is_lower), check_finite=False)


def _smooth_chunk(
    regression: _Regression, penalty: float, floor: float | None, chunk: np.ndarray
) -> np.ndarray:
    # The level is taken out first, so that a large one costs no precision.
    level = chunk.mean(axis=1, keepdims=True, dtype=np.float64)
    smoothed = regression.fitted(chunk - level, penalty) + level
    if floor is None:
        return smoothed
    return np.maximum(
        smoothed, floor, out=smoothed, where=chunk.min(axis=1, keepdims=True) >= floor
    )


def choose_smoother(
    asked: str, observed: Any, complete: Any, positions: np.ndarray | None, weights: np.ndarray
) -> Smoother:
    """`asked` is a kind, or such as "bspline:size=20,penalty=0.5". The rest follows the data."""
    request = _parse(asked)
    if positions is None or len(positions) < LEAST_TIMES:
        raise InputError(
            "Smoothing needs at least four columns, which must be times and in one unit."
        )
    rows = _gcv_rows(weights, len(positions))
    curves = fetch(complete, rows)
    if request.kind == "fourier":
        smoother = replace(
            _fourier_smoother(request.size, positions), has_line=_ends_differ(curves)
        )
    else:
        smoother = _spline_smoother(request.size, positions)
    if request.penalty is not None:
        return replace(smoother, penalty=request.penalty)

    penalty = _best_penalty(
        regression=_Regression(smoother.basis, positions),
        curves=curves,
        observed=~np.isnan(fetch(observed, rows)),
    )
    return replace(smoother, penalty=penalty)


def share_kept(given: Any, smoothed: Any, weights: np.ndarray) -> float:
    """Of the variation about each curve's own mean, in a sample of the curves."""
    rows = _gcv_rows(weights, given.shape[1])
    curves = fetch(given, rows)
    variance = curves.var(axis=1).mean()
    return float(1 - np.mean((curves - fetch(smoothed, rows)) ** 2) / variance) if variance else 1.0


def _ends_differ(curves: np.ndarray) -> bool:
    """Whether the way from the last time back to the first is a leap, beside the other steps."""
    squared_steps = np.mean(np.diff(curves) ** 2, axis=0)
    usual = max(squared_steps.mean(), squared_steps[[0, -1]].mean())
    return bool(np.mean((curves[:, -1] - curves[:, 0]) ** 2) > LEAP**2 * usual)


def _fourier_smoother(size: int | None, positions: np.ndarray) -> Smoother:
    """Its penalty is yet to be set."""
    n_times = len(positions)
    most = min(n_times, MOST_FOURIER, MOST_FOURIER_CELLS // n_times)
    size = _checked_size(size, LEAST_FOURIER, most)
    if size % 2 == 0:  # each sine needs its cosine
        size -= 1
    first = float(positions[0])
    last = float(positions[-1])
    # The cycle closes one mean step after the last time.
    mean_step = (last - first) / (n_times - 1)
    return Smoother("fourier", size, penalty=np.nan, low=first, high=last + mean_step)


def _spline_smoother(size: int | None, positions: np.ndarray) -> Smoother:
    """Its penalty is yet to be set."""
    n_times = len(positions)
    # Cubic splines are two more than their knots, and there is at most a knot at every time.
    size = _checked_size(size, LEAST_SPLINES, n_times + 2)
    # The knots are as dense as the times.
    ranks = np.linspace(0, n_times - 1, size - 2)
    breaks = np.interp(ranks, np.arange(n_times), positions)
    return Smoother(
        "bspline",
        size,
        penalty=np.nan,
        low=float(positions[0]),
        high=float(positions[-1]),
        breaks=tuple(breaks.tolist()),
    )


def _checked_size(size: int | None, least: int, most: int) -> int:
    if size is None:
        return most
    if not least <= size <= most:
        raise InputError(f"These times take a basis of {least} to {most:,} functions, not {size}.")
    return size


def _parse(asked: str) -> _Request:
    kind, _, settings = str(asked).partition(":")
    if kind not in KINDS:
        raise InputError(f"Smoothing must be 'bspline' or 'fourier', not {asked!r}.")
    try:
        size, penalty = _size_and_penalty(settings)
    except ValueError:
        example = option("smoothing", f"{kind}:size=20,penalty=0.5")
        raise InputError(
            f"{asked!r} is not understood. "
            f"Give a size, a penalty from 0 to 1e12, or both, as in {example}."
        ) from None
    return _Request(kind, size, penalty)


def _size_and_penalty(settings: str) -> tuple[int | None, float | None]:
    """From "size=20,penalty=0.5", or either, or neither. Anything else raises ValueError."""
    if not settings:
        return None, None
    given = {}
    for setting in settings.split(","):
        name, text = setting.split("=")
        given[name.strip()] = text
    if not given.keys() <= {"size", "penalty"}:
        raise ValueError("an unknown setting")

    size = int(given["size"]) if "size" in given else None
    if "penalty" not in given:
        return size, None
    penalty = float(given["penalty"])
    if not 0 <= penalty <= MOST_PENALTY:
        raise ValueError("the penalty is out of range")
    return size, max(penalty, LEAST_PENALTY)


def _gcv_rows(weights: np.ndarray, n_times: int) -> np.ndarray:
    """An evenly spaced sample of the curves that have weight."""
    rows = np.flatnonzero(weights)
    count = int(np.clip(GCV_CELLS // n_times, 2, GCV_CURVES))
    places = np.linspace(0, len(rows) - 1, count).astype(int)
    return rows[np.unique(places)]


def _trace_probes(n_times: int) -> np.ndarray:
    """Curves whose products with their own smoothed versions sum to the smoother's trace."""
    if n_times <= MOST_EXACT_TRACE:
        return np.eye(n_times)
    # Hutchinson's estimate, whose error is small beside so many times.
    count = int(np.clip(GCV_CELLS // n_times, 2, MOST_PROBES))
    signs = np.random.default_rng(0).choice([-1, 1], (count, n_times))
    return signs / np.sqrt(count)


def _best_penalty(regression: _Regression, curves: np.ndarray, observed: np.ndarray) -> float:
    """The penalty with the least GCV score: by decades, and then by quarters of one."""
    n_curves, n_times = curves.shape
    curves = curves - curves.mean(axis=1, keepdims=True)
    probes = _trace_probes(n_times)
    curves_and_probes = np.vstack([curves, probes])

    def score(power: float) -> float:
        fitted = regression.fitted(curves_and_probes, 10.0**power)
        trace = np.vdot(probes, fitted[n_curves:])
        residual_share = 1 - trace / n_times
        if residual_share > LEAST_RESIDUAL_SHARE:
            residuals = (curves - fitted[:n_curves])[observed]
            return float((residuals**2).sum() / residual_share**2)
        return np.inf

    best_decade = min(DECADES, key=score)
    best_power = min(best_decade + QUARTER_DECADES, key=score)
    return float(10.0**best_power)
