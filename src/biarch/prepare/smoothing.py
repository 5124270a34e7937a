"""Penalised smoothing of whole curves, with one penalty for all, chosen by generalised cross-validation."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from biarch.errors import InputError, option
from biarch.parallel.blocks import map_rows
from biarch.parallel.matrices import fetch

if TYPE_CHECKING:
    from biarch.prepare.bases import Fourier, Splines

KINDS = ("bspline", "fourier")
MOST_FOURIER, MOST_FOURIER_CELLS = 1025, 1 << 25  # that basis is dense
JUDGED_CURVES, JUDGED_CELLS = 64, 200_000
MOST_PROBES = 128


@dataclass(frozen=True)
class Smoother:
    kind: str
    size: int  # basis functions
    penalty: float
    low: float
    high: float  # for the Fourier basis, one period after `low`
    breaks: tuple[float, ...] = ()  # the knots of the splines, from `low` to `high`

    @property
    def basis(self) -> "Splines | Fourier":
        from biarch.prepare.bases import Fourier, Splines  # SciPy's splines are slow to import

        if self.kind == "fourier":
            return Fourier(self.low, self.high - self.low, self.size)
        return Splines.at(np.array(self.breaks))

    def smooth(self, values: Any, positions: np.ndarray) -> Any:
        """Complete curves, smoothed."""
        return map_rows(
            partial(_smooth_chunk, _Regression(self.basis, positions), self.penalty), values
        )

    def evaluate(
        self, curves: np.ndarray, positions: np.ndarray, at: np.ndarray, derivative: int
    ) -> np.ndarray:
        """Curves that are smooth already, at other times. Where several in the basis fit, the least rough."""
        level = curves.mean(axis=1, keepdims=True)
        coefficients = _Regression(self.basis, positions).coefficients(
            curves - level, 1e-7 * min(self.penalty, 1)
        )
        return self.basis.evaluate(coefficients, at, derivative) + level * (derivative == 0)

    def describe(self) -> str:
        name = "Fourier functions" if self.kind == "fourier" else "cubic B-splines"
        return f"Each curve was smoothed with {self.size:,} {name} and a penalty of {self.penalty:.3g}."


class _Regression:
    """Least squares on a basis at some times, for any penalty."""

    def __init__(self, basis: "Splines | Fourier", positions: np.ndarray) -> None:
        self.functions, self.roughness = basis.functions(positions), basis.roughness()
        self.gram = self.functions.T @ self.functions
        self.last: tuple[float, Any] = (np.nan, None)

    def coefficients(self, curves: np.ndarray, penalty: float) -> np.ndarray:
        if self.last[0] != penalty:
            self.last = penalty, _solver(self.gram + penalty * self.roughness)
        return self.last[1](self.functions.T @ curves.T).T

    def fitted(self, curves: np.ndarray, penalty: float) -> np.ndarray:
        return (self.functions @ self.coefficients(curves, penalty).T).T


def _solver(matrix: Any) -> Callable[[np.ndarray], np.ndarray]:
    """Splines give a matrix of seven diagonals, so their cost is linear in the number of times."""
    from scipy import linalg

    if isinstance(matrix, np.ndarray):
        return partial(np.matmul, np.linalg.inv(matrix + 1e-12 * np.diag(matrix.diagonal() + 1)))
    bands = np.array([np.pad(matrix.diagonal(-offset), (0, offset)) for offset in range(4)])
    bands[0] += 1e-15 * bands[0] + 1e-14
    return partial(
        linalg.cho_solve_banded,
        (linalg.cholesky_banded(bands, lower=True), True),
        check_finite=False,
    )


def _smooth_chunk(regression: _Regression, penalty: float, chunk: np.ndarray) -> np.ndarray:
    level = chunk.mean(axis=1, keepdims=True, dtype=np.float64)
    return regression.fitted(chunk - level, penalty) + level


def choose_smoother(
    asked: str, observed: Any, complete: Any, positions: np.ndarray | None, weights: np.ndarray
) -> Smoother:
    """`asked` is a kind, or for instance "bspline:size=20,penalty=0.5". What it leaves open follows the data."""
    kind, size, penalty = _parse(asked)
    if positions is None or len(positions) < 4:
        raise InputError("Smoothing needs at least four columns, and their labels must be times.")
    m, low, high = len(positions), float(positions[0]), float(positions[-1])
    most = m + 2 if kind == "bspline" else min(m, MOST_FOURIER, MOST_FOURIER_CELLS // m)
    if size is not None and not 3 + (kind == "bspline") <= size <= most:
        raise InputError(
            f"These times take a basis of {3 + (kind == 'bspline')} to {most:,} functions, not {size}."
        )
    size, breaks = size or most, np.zeros(0)
    if kind == "fourier":  # the cycle closes one mean step after the last time
        size, high = size - 1 + size % 2, high + (high - low) / (m - 1)
    else:  # the knots are as dense as the times
        breaks = np.interp(np.linspace(0, m - 1, size - 2), np.arange(m), positions)
    smoother = partial(Smoother, kind, size, low=low, high=high, breaks=tuple(breaks.tolist()))
    if penalty is None:
        rows = np.flatnonzero(weights)
        count = int(np.clip(JUDGED_CELLS // m, 2, JUDGED_CURVES))
        rows = rows[np.unique(np.linspace(0, len(rows) - 1, count).astype(int))]
        regression = _Regression(smoother(1.0).basis, positions)
        penalty = _best_penalty(regression, fetch(complete, rows), ~np.isnan(fetch(observed, rows)))
    return smoother(penalty)


def _parse(asked: str) -> tuple[str, int | None, float | None]:
    kind, _, rest = str(asked).partition(":")
    if kind not in KINDS:
        raise InputError(f"Smoothing must be 'bspline' or 'fourier', not {asked!r}.")
    try:
        given = {
            name.strip(): text
            for name, text in (item.split("=") for item in rest.split(",") if rest)
        }
        size = int(given.pop("size")) if "size" in given else None
        penalty = float(given.pop("penalty")) if "penalty" in given else None
        if not given and (penalty is None or 0 <= penalty <= 1e12):
            return kind, size, None if penalty is None else max(penalty, 1e-9)
    except ValueError:
        pass
    example = option("smoothing", f"{kind}:size=20,penalty=0.5")
    raise InputError(
        f"{asked!r} is not understood. Give a size, a penalty from 0 to 1e12, or both, as in {example}."
    )


def _best_penalty(regression: _Regression, curves: np.ndarray, observed: np.ndarray) -> float:
    """By decades, then by quarters of one."""
    m, curves = curves.shape[1], curves - curves.mean(axis=1, keepdims=True)
    probes = np.eye(m) if m <= MOST_PROBES else np.zeros(0)
    if (
        m > MOST_PROBES
    ):  # Hutchinson's estimate of the trace, whose error is small beside so many times
        count = int(np.clip(JUDGED_CELLS // m, 2, 32))
        probes = np.random.default_rng(0).choice([-1, 1], (count, m)) / np.sqrt(count)
    both = np.vstack([curves, probes])

    def score(power: float) -> float:
        fitted = regression.fitted(both, 10.0**power)
        free = 1 - np.vdot(probes, fitted[len(curves) :]) / m
        # Near interpolation both terms are rounding, so such penalties are not judged.
        return (
            float(((curves - fitted[: len(curves)])[observed] ** 2).sum() / free**2)
            if free > 0.02
            else np.inf
        )

    best = min(np.arange(-8.0, 12), key=score)
    return float(10.0 ** min(best + np.arange(-0.75, 1, 0.25), key=score))
