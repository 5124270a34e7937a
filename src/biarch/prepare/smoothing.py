"""Penalised smoothing of each curve, with one penalty for all, chosen by generalised cross-validation."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from biarch.errors import InputError
from biarch.parallel.blocks import map_rows
from biarch.prepare import basis
from biarch.solver.data import fetch

KINDS = ("bspline", "fourier")
MOST_FUNCTIONS = 65
JUDGED_CURVES = 64
PENALTIES = 10.0 ** np.arange(-6, 8.1, 0.25)
RIDGE = 1e-9  # gives a curve of one point a level line


@dataclass(frozen=True)
class Smoother:
    kind: str
    size: int  # basis functions
    penalty: float
    low: float
    high: float  # for the Fourier basis, one period after `low`

    def functions(self, at: np.ndarray) -> np.ndarray:
        if self.kind == "fourier":
            return basis.fourier_basis(at, self.low, self.high - self.low, self.size)
        return basis.bspline_basis(at, self.low, self.high, self.size)

    def roughness(self) -> np.ndarray:
        return (basis.fourier_penalty if self.kind == "fourier" else basis.bspline_penalty)(self.size)

    def smooth(self, values: Any, positions: np.ndarray) -> Any:
        """Each curve's smooth at its observed times. Gaps stay gaps."""
        functions = self.functions(positions)
        penalty = self.penalty * self.roughness() + RIDGE * np.eye(self.size)
        to_coefficients = np.linalg.solve(functions.T @ functions + penalty, functions.T)
        return map_rows(partial(_smooth_chunk, functions, penalty, to_coefficients), values)

    def coefficients(self, curves: np.ndarray, positions: np.ndarray) -> np.ndarray:
        """The coefficients of curves that are smooth already. Where several fit, the least rough."""
        functions, level = self.functions(positions), curves.mean(axis=1, keepdims=True)
        gram = functions.T @ functions + 1e-7 * min(self.penalty, 1) * self.roughness()
        constant = np.eye(self.size)[0] if self.kind == "fourier" else np.ones(self.size)
        return np.linalg.lstsq(gram, functions.T @ (curves - level).T)[0].T + level * constant

    def describe(self) -> str:
        name = "Fourier functions" if self.kind == "fourier" else "cubic B-splines"
        return (
            f"Each curve was smoothed with {self.size} {name}. "
            f"Generalised cross-validation chose the penalty {self.penalty:.3g}."
        )


def choose_smoother(kind: str, values: Any, positions: np.ndarray | None) -> Smoother:
    if kind not in KINDS:
        raise InputError(f"Smoothing must be 'bspline' or 'fourier', not {kind!r}.")
    if positions is None or len(positions) < 4:
        raise InputError("Smoothing needs at least four columns, and their labels must be times.")
    n, m = values.shape
    size, low, high = min(m + 2, MOST_FUNCTIONS), float(positions[0]), float(positions[-1])
    if kind == "fourier":  # the cycle closes one mean step after the last time
        size, high = min(m - 1 + m % 2, MOST_FUNCTIONS), high + (high - low) / (m - 1)
    smoother = Smoother(kind, size, 1.0, low, high)
    judged = fetch(values, np.unique(np.linspace(0, n - 1, JUDGED_CURVES).astype(int)))
    scores = _gcv(judged, smoother.functions(positions), smoother.roughness() + RIDGE * np.eye(size))
    return replace(smoother, penalty=float(PENALTIES[scores.argmin()]))


def _gcv(curves: np.ndarray, functions: np.ndarray, roughness: np.ndarray) -> np.ndarray:
    """The pooled score of each of PENALTIES. One decomposition serves all penalties."""
    centred, observed, _ = _centred(curves)
    rss, freedom = np.full(len(PENALTIES), (centred**2).sum()), np.full(len(PENALTIES), float(observed.sum()))
    patterns: dict[bytes, list[int]] = {}
    for row, seen in enumerate(observed):
        patterns.setdefault(seen.tobytes(), []).append(row)
    for rows in patterns.values():
        seen = functions[observed[rows[0]]]
        gram = seen.T @ seen
        whiten = np.linalg.inv(np.linalg.cholesky(gram + roughness))
        fit, directions = np.linalg.eigh(whiten @ gram @ whiten.T)
        fit = fit.clip(0, 1)
        gains = 1 / (fit + PENALTIES[:, None] * (1 - fit))
        energy = ((centred[rows] @ functions @ whiten.T @ directions) ** 2).sum(axis=0)
        rss -= (2 * gains - gains**2 * fit) @ energy
        freedom -= len(rows) * gains @ fit
    # Near interpolation both terms are rounding, so such penalties are not judged.
    return np.where(freedom > 0.02 * observed.sum(), np.maximum(rss, 0) / np.maximum(freedom, 1e-9) ** 2, np.inf)


def _centred(chunk: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    observed = ~np.isnan(chunk)
    filled = np.where(observed, chunk, np.float64(0))
    level = (filled.sum(axis=1) / np.maximum(observed.sum(axis=1), 1))[:, None]
    return (filled - level) * observed, observed, level


def _smooth_chunk(
    functions: np.ndarray, penalty: np.ndarray, to_coefficients: np.ndarray, chunk: np.ndarray
) -> np.ndarray:
    centred, observed, level = _centred(chunk)
    coefficients = centred @ to_coefficients.T
    if len(gappy := np.flatnonzero(~observed.all(axis=1))):
        grams = np.stack([(seen := functions[observed[row]]).T @ seen for row in gappy])
        coefficients[gappy] = np.linalg.solve(grams + penalty, (centred[gappy] @ functions)[:, :, None])[:, :, 0]
    return np.where(observed, coefficients @ functions.T + level, np.nan)
