"""Filling gaps once, so that archetypes have whole curves to be built from.

A gap gets its conditional expectation under a mean curve and a few factors, fitted by variational Bayes so
that nothing needs tuning, plus what its observed neighbours say about the residual. With few points on each
curve, the mean and the factors are smooth.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from biarch.parallel.blocks import CHUNK_CELLS, is_dask, map_rows
from biarch.parallel.threads import run_all
from biarch.prepare.basis import bspline_basis
from biarch.prepare.factors import Belief, evidence, first_guess, free_loadings, scores_of, smooth_loadings
from biarch.prepare.gaps import Gaps
from biarch.prepare.interpolation import bridge, interpolated, persistence_of
from biarch.solver.data import fetch

FACTORS, SMOOTH_FACTORS, SPLINES = 8, 4, 12
SAMPLE = 1000  # curves, and times, from which the factors are learnt
SPARSE_POINTS, SPARSE_SHARE = 20, 1 / 3
ROUNDS, SMOOTH_ROUNDS = 8, 60


@dataclass(frozen=True)
class Completer:
    """Fills the gaps of any curves on some times. Works in units of `scale` about `level`."""

    level: float
    scale: float
    loadings: Belief
    noise: float
    persistence: float  # of residuals, from one time to the next
    steps: np.ndarray  # the times, in typical steps
    limits: tuple[np.ndarray, np.ndarray]  # the least and the greatest value seen at each time

    def __call__(self, chunk: np.ndarray, scores: np.ndarray | None = None) -> np.ndarray:
        out = np.array(chunk, dtype=np.float64)
        if len(gappy := np.flatnonzero(np.isnan(out).any(axis=1))):
            curves = out[gappy]
            values, observed = _split(curves, self.level, self.scale)
            own = scores_of(values, observed, self.loadings, self.noise).mean if scores is None else scores[gappy]
            guess = own @ self.loadings.mean.T
            guess += bridge(values - guess, observed, self.steps, self.persistence)
            # A guess must not become an extreme that neither its curve nor its time has shown.
            rows, columns = np.nonzero(observed == 0)
            low = np.fmin(np.fmin.reduce(curves, axis=1)[rows], self.limits[0][columns])
            high = np.fmax(np.fmax.reduce(curves, axis=1)[rows], self.limits[1][columns])
            out[gappy[rows], columns] = np.fmin(np.fmax(self.level + self.scale * guess[rows, columns], low), high)
        return out


@dataclass(frozen=True)
class CompletedRows:
    """A tall matrix whose rows are completed as they are asked for, to spare a copy."""

    values: Any
    completer: Callable[[np.ndarray], np.ndarray]

    def __getitem__(self, rows: Any) -> np.ndarray:
        return map_rows(self.completer, fetch(self.values, rows))


def is_sparse(gaps: Gaps, positions: np.ndarray | None) -> bool:
    m = len(gaps.in_columns)
    return positions is not None and m > 5 and m - gaps.in_rows.mean() <= min(SPARSE_POINTS, SPARSE_SHARE * m)


def are_strays(gaps: Gaps, positions: np.ndarray | None) -> bool:
    """Whether the gaps are so few and short that straight lines fill them well enough."""
    n, m = len(gaps.in_rows), len(gaps.in_columns)
    return positions is not None and m >= 20 and gaps.in_rows.max() == 1 and gaps.total <= max(1, n * m / 10_000)


def complete(values: Any, positions: np.ndarray | None, gaps: Gaps) -> Any:
    """The matrix without gaps: an array, or for a large input something that yields its rows."""
    n, m = values.shape
    if are_strays(gaps, positions):
        return _applied(partial(_with_lines, positions), values)
    sparse = is_sparse(gaps, positions)
    at = np.arange(m, dtype=float) if positions is None else positions
    steps, guided = at / (np.median(np.diff(at)) if m > 1 else 1), positions is not None and not sparse
    rng = np.random.default_rng(0)  # the completion belongs to the data, not to the seed of a fit
    sample = fetch(values, _some(n, rng))
    columns = slice(None) if sparse else _some(m, rng)
    completer, scores, prior = _learn(sample[:, columns], steps[columns], guided, sparse, rng)

    def extended(part: slice) -> Completer:
        """The same factors, on other times."""
        piece = sample[:, part]
        hints = _hints(*_split(piece, completer.level, completer.scale), steps[part], guided)
        return _on_times(
            completer,
            piece,
            steps[part],
            scores,
            free_loadings(*hints, scores, completer.noise, prior),
            guided,
        )

    pieces = [slice(first, first + SAMPLE) for first in range(0, m, SAMPLE)]
    if not isinstance(columns, slice) and n <= SAMPLE:  # every curve's scores are known already
        out = np.array(sample)

        def fill(part: slice) -> None:
            if np.isnan(out[:, part]).any():
                out[:, part] = extended(part)(sample[:, part], scores.mean)

        run_all(fill, pieces)
        return out
    if not isinstance(columns, slice):
        loadings = zip(*(piece.loadings for piece in run_all(extended, pieces)), strict=True)
        completer = _on_times(completer, sample, steps, scores, Belief(*map(np.concatenate, loadings)), guided)
    return _applied(completer, values)


def _applied(completer: Callable[[np.ndarray], np.ndarray], values: Any) -> Any:
    n, m = values.shape
    if n >= m and n * m > CHUNK_CELLS and not is_dask(values):
        return CompletedRows(values, completer)
    return map_rows(completer, values)


def _with_lines(positions: Any, chunk: np.ndarray) -> np.ndarray:
    if not (gappy := np.isnan(chunk).any(axis=1)).any():
        return chunk
    out = np.array(chunk, dtype=np.float64)
    out[gappy] = interpolated(*_split(out[gappy], 0.0, 1.0), positions)[0]
    return out


def _some(count: int, rng: np.random.Generator) -> np.ndarray | slice:
    return slice(None) if count <= SAMPLE else np.sort(rng.choice(count, SAMPLE, replace=False))


def _learn(
    sample: np.ndarray, steps: np.ndarray, guided: bool, sparse: bool, rng: np.random.Generator
) -> tuple[Completer, Belief, np.ndarray]:
    """A completer for the sample's times, its curves' scores, and the prior precision of each loading."""
    known = sample[~np.isnan(sample)]
    level, scale = (float(known.mean()), float(known.std()) or 1.0) if known.size else (0.0, 1.0)
    values, observed = _split(sample, level, scale)
    rank = min(SMOOTH_FACTORS, len(values) // 2) if sparse else min(FACTORS, (min(values.shape) + 2) // 5)
    scores, noise = first_guess(values, observed, steps, rank, guided or sparse, rng)
    hints, prior, fills = _hints(values, observed, steps, guided), np.ones(rank + 1), np.array(np.inf)
    for _ in range(SMOOTH_ROUNDS if sparse else ROUNDS):
        if sparse:
            splines = bspline_basis(steps, steps[0], steps[-1], SPLINES)
            loadings, prior = smooth_loadings(*evidence(values.T, observed.T, scores, noise), prior, splines)
        else:
            loadings = free_loadings(*hints, scores, noise, prior)
            prior = 1 / (loadings.square.mean(axis=0)[:: rank + 2] + 1e-12)
        scores = scores_of(values, observed, loadings, noise)
        fitted = scores.mean @ loadings.mean.T
        misfit = np.vdot(values, values - 2 * fitted) + np.vdot(scores.square, observed @ loadings.square)
        noise = max(float(misfit / max(observed.sum(), 1)), 1e-8)
        fills, before = fitted[observed == 0], fills
        if not fills.size or np.mean((fills - before) ** 2) < (1e-4 if sparse else 0.05) * noise:
            break
    bare = Completer(level, scale, loadings, noise, 0.0, steps, (steps, steps))
    return _on_times(bare, sample, steps, scores, loadings, guided), scores, prior


def _on_times(
    completer: Completer,
    sample: np.ndarray,
    steps: np.ndarray,
    scores: Belief,
    loadings: Belief,
    guided: bool,
) -> Completer:
    few = slice(None, None, sample.size // 50_000 + 1)
    residuals = (sample[few] - completer.level) / completer.scale - scores.mean[few] @ loadings.mean.T
    limits = np.fmin.reduce(sample, axis=0), np.fmax.reduce(sample, axis=0)
    persistence = persistence_of(residuals) if guided else 0.0
    return replace(completer, loadings=loadings, persistence=persistence, steps=steps, limits=limits)


def _hints(values: np.ndarray, observed: np.ndarray, steps: np.ndarray, guided: bool) -> tuple[np.ndarray, np.ndarray]:
    """The values with each gap interpolated, and the variance of each cell as evidence.

    A curve unlike all others has a factor to itself, about which its gaps would otherwise say nothing.
    """
    if not guided:
        return values, np.where(observed > 0, 0, np.inf)
    return interpolated(values, observed, steps)


def _split(chunk: np.ndarray, level: float, scale: float) -> tuple[np.ndarray, np.ndarray]:
    observed = ~np.isnan(chunk)
    return np.where(observed, (chunk - level) / scale, 0), observed.astype(float)
