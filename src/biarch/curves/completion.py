"""Filling gaps once, so that archetypes have whole curves to be built from.

A gap gets its conditional expectation under a mean curve and a few factors, fitted by variational Bayes so
that nothing needs tuning, plus what its observed neighbours say about the residual. With few points on each
curve, the mean and the factors are smooth.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from biarch.curves.basis import bspline_basis, bspline_penalty
from biarch.curves.interpolation import bridge, doubt, persistence_of
from biarch.solver.blocks import CHUNK_CELLS, is_dask, map_rows
from biarch.solver.data import fetch
from biarch.solver.threads import run_all

FACTORS, SMOOTH_FACTORS, SPLINES = 8, 4, 12
SAMPLE = 1000  # curves, and times, from which the factors are learnt
SPARSE_POINTS, SPARSE_SHARE = 20, 1 / 3
ROUNDS, SMOOTH_ROUNDS = 8, 60


class Belief(NamedTuple):
    """For each curve or time: the mean of its factors, and their flattened second moments."""

    mean: np.ndarray
    square: np.ndarray


@dataclass(frozen=True)
class Completer:
    """Fills the gaps of any curves on the panel's times. Works in units of `scale` about `level`."""

    level: float
    scale: float
    loadings: Belief
    noise: float
    persistence: float  # of residuals, from one time to the next
    steps: np.ndarray  # the times, in typical steps
    limits: tuple[np.ndarray, np.ndarray]  # the least and the greatest value seen at each time

    def __call__(self, chunk: np.ndarray) -> np.ndarray:
        out = np.array(chunk, dtype=np.float64)
        if len(gappy := np.flatnonzero(np.isnan(out).any(axis=1))):
            values, observed = _split(out[gappy], self.level, self.scale)
            guess = _scores(values, observed, self.loadings, self.noise).mean @ self.loadings.mean.T
            guess += bridge(values - guess, observed, self.steps, self.persistence)
            # A guess must not become an extreme that neither its curve nor its time has shown.
            low = np.fmin(np.fmin.reduce(out[gappy], axis=1)[:, None], self.limits[0])
            high = np.fmax(np.fmax.reduce(out[gappy], axis=1)[:, None], self.limits[1])
            out[gappy] = np.where(
                observed > 0, out[gappy], np.fmin(np.fmax(self.level + self.scale * guess, low), high)
            )
        return out


@dataclass(frozen=True)
class CompletedRows:
    """A tall matrix whose rows are completed as they are asked for, to spare a copy."""

    values: Any
    completer: Completer

    def __getitem__(self, rows: Any) -> np.ndarray:
        return map_rows(self.completer, fetch(self.values, rows))


def is_sparse(shape: tuple[int, int], gaps: int, positions: np.ndarray | None) -> bool:
    points = shape[1] - gaps / shape[0]
    return positions is not None and shape[1] > 5 and points <= min(SPARSE_POINTS, SPARSE_SHARE * shape[1])


def complete(values: Any, positions: np.ndarray | None, gaps: int) -> Any:
    """The matrix without gaps: an array, or for a large input something that yields its rows."""
    n, m = values.shape
    completer = _learn(values, positions, is_sparse((n, m), gaps, positions))
    if n >= m and n * m > CHUNK_CELLS and not is_dask(values):
        return CompletedRows(values, completer)
    return map_rows(completer, values)


def _learn(panel: Any, positions: np.ndarray | None, sparse: bool) -> Completer:
    n, m = panel.shape
    rng = np.random.default_rng(0)  # the completion belongs to the data, not to the seed of a fit
    sample = fetch(panel, slice(None) if n <= SAMPLE else np.sort(rng.choice(n, SAMPLE, replace=False)))
    columns = slice(None) if m <= SAMPLE or sparse else np.sort(rng.choice(m, SAMPLE, replace=False))
    known = sample[:, columns][~np.isnan(sample[:, columns])]
    level, scale = (float(known.mean()), float(known.std()) or 1.0) if known.size else (0.0, 1.0)
    at = np.arange(m, dtype=float) if positions is None else positions
    steps = at / (np.median(np.diff(at)) if m > 1 else 1)
    guided = positions is not None and not sparse

    values, observed = _split(sample[:, columns], level, scale)
    rank = min(SMOOTH_FACTORS if sparse else FACTORS, (min(values.shape) + 2) // (2 if sparse else 5), n - 1)
    scores, noise = _first_guess(values, observed, steps[columns], rank, positions is not None, rng)
    splines = bspline_basis(at, at[0], at[-1], SPLINES) if sparse else None
    hints = _hints(values, observed, steps[columns], guided)
    prior, fills = np.ones(rank + 1), np.inf
    for _ in range(SMOOTH_ROUNDS if sparse else ROUNDS):
        if splines is None:
            loadings = _loadings(*hints, scores, noise, prior)
            prior = 1 / (loadings.square.mean(axis=0)[:: rank + 2] + 1e-12)
        else:
            loadings, prior = _smooth_loadings(
                *_evidence(values.T, observed.T, scores, noise), prior, splines
            )
        scores = _scores(values, observed, loadings, noise)
        fitted = scores.mean @ loadings.mean.T
        misfit = np.vdot(values, values - 2 * fitted) + np.vdot(scores.square, observed @ loadings.square)
        noise = max(float(misfit / max(observed.sum(), 1)), 1e-8)
        fills, before = fitted[observed == 0], fills
        if not fills.size or np.mean((fills - before) ** 2) < (1e-4 if sparse else 0.05) * noise:
            break

    if not isinstance(columns, slice):

        def piece(first: int) -> Belief:
            part = slice(first, first + SAMPLE)
            return _loadings(
                *_hints(*_split(sample[:, part], level, scale), steps[part], guided), scores, noise, prior
            )

        loadings = Belief(*map(np.concatenate, zip(*run_all(piece, range(0, m, SAMPLE)), strict=True)))
    limits = np.fmin.reduce(sample, axis=0), np.fmax.reduce(sample, axis=0)
    few = slice(None, None, sample.size // CHUNK_CELLS + 1)
    residuals = (sample[few] - level) / scale - scores.mean[few] @ loadings.mean.T
    return Completer(
        level, scale, loadings, noise, persistence_of(residuals) if guided else 0.0, steps, limits
    )


def _hints(
    values: np.ndarray, observed: np.ndarray, steps: np.ndarray, guided: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The values with each gap interpolated, and the variance of each cell as evidence.

    A curve unlike all others has a factor to itself, about which its gaps would otherwise say nothing.
    """
    if not guided:
        return values, np.where(observed > 0, 0, np.inf)
    return values + bridge(values, observed, steps, 1 - 1e-6), doubt(values, observed, steps)


def _loadings(
    values: np.ndarray, variance: np.ndarray, scores: Belief, noise: float, prior: np.ndarray
) -> Belief:
    trust = (noise / (noise + variance)).T
    return _posterior(*_evidence(values.T * trust, trust, scores, noise), prior, trust)


def _split(chunk: np.ndarray, level: float, scale: float) -> tuple[np.ndarray, np.ndarray]:
    observed = ~np.isnan(chunk)
    return np.where(observed, (chunk - level) / scale, 0), observed.astype(float)


def _first_guess(
    values: np.ndarray,
    observed: np.ndarray,
    steps: np.ndarray,
    rank: int,
    ordered: bool,
    rng: np.random.Generator,
) -> tuple[Belief, float]:
    """Principal components of the panel, filled crudely."""
    mean = values.sum(axis=0) / np.maximum(observed.sum(axis=0), 1)
    filled = (values - mean) * observed
    if ordered:
        filled += bridge(filled, observed, steps, 0.999)
    left = filled @ rng.standard_normal((filled.shape[1], rank + 2))
    left = np.linalg.qr(filled @ (filled.T @ left))[0]
    reduced = left.T @ filled
    left = left @ np.linalg.eigh(reduced @ reduced.T)[1][:, ::-1][:, :rank]
    noise = (((filled - left @ (left.T @ filled)) * observed) ** 2).sum() / max(observed.sum(), 1)
    scores = np.column_stack([np.ones(len(left)), left * np.sqrt(len(left))])
    return Belief(scores, _outer(scores)), max(noise, 1e-8)


def _evidence(
    values: np.ndarray, observed: np.ndarray, other: Belief, noise: float
) -> tuple[np.ndarray, np.ndarray]:
    """What each line's observed cells say about its factors: a flattened precision, and a linear term."""
    return observed @ other.square / noise, values @ other.mean / noise


def _posterior(precision: np.ndarray, linear: np.ndarray, prior: np.ndarray, observed: np.ndarray) -> Belief:
    size, own = len(prior), (observed < 1).any(axis=1)
    source = np.where(own, np.arange(len(own)), own.argmin())  # lines without gaps share one inverse
    distinct, source = np.unique(source, return_inverse=True)
    covariance = np.linalg.inv(precision[distinct].reshape(-1, size, size) + np.diag(prior))[source]
    mean = np.einsum("iab,ib->ia", covariance, linear)
    return Belief(mean, covariance.reshape(len(mean), -1) + _outer(mean))


def _scores(values: np.ndarray, observed: np.ndarray, loadings: Belief, noise: float) -> Belief:
    precision, linear = _evidence(values, observed, loadings, noise)
    prior = np.ones(linear.shape[1])
    prior[0] = 1e20  # the first score is held at 1, so that its loadings are the mean curve
    linear[:, 0] += prior[0]
    return _posterior(precision, linear, prior, observed)


def _smooth_loadings(
    precision: np.ndarray, linear: np.ndarray, stiffness: np.ndarray, splines: np.ndarray
) -> tuple[Belief, np.ndarray]:
    """Loadings that are penalised splines, and the stiffness that each then seems to have."""
    size, count = len(stiffness), splines.shape[1]
    penalty = bspline_penalty(count) + 1e-3 * np.eye(count)
    joint = (precision.T @ _outer(splines)).reshape(size, size, count, count).transpose(0, 2, 1, 3)
    covariance = np.linalg.inv(joint.reshape(size * count, -1) + np.kron(np.diag(stiffness), penalty))
    coefficients = covariance @ (linear.T @ splines).ravel()
    square = (covariance + np.outer(coefficients, coefficients)).reshape(size, count, size, count)
    at_times = _outer(splines) @ square.transpose(1, 3, 0, 2).reshape(count * count, -1)
    belief = Belief(splines @ coefficients.reshape(size, count).T, at_times)
    return belief, count / (np.einsum("aiaj,ij->a", square, penalty) + 1e-12)


def _outer(lines: np.ndarray) -> np.ndarray:
    return np.einsum("ia,ib->iab", lines, lines).reshape(len(lines), -1)
