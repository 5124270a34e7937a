"""Filling gaps before the fit, and in the same way in new curves and new times.

A gap gets its expectation under a factor model, plus what its neighbours say about the residual. The model is
learnt on a scale that is logarithmic in the tails, so that a hyperinflation does not throw it.
"""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from biarch.parallel.blocks import CHUNK_CELLS, Rows, Tally, map_rows
from biarch.parallel.lazy import patched, selected
from biarch.parallel.matrices import ALL, fetch, is_dask, is_on_disk
from biarch.parallel.threads import run_all
from biarch.prepare import factors
from biarch.prepare.factors import Evidence, Factors
from biarch.prepare.gaps import Gaps
from biarch.prepare.taming import median_and_deviation

SAMPLE = 1000  # curves, and times, from which the factors are learnt
SPARSE_POINTS, SPARSE_SHARE = 20, 1 / 3
LINEAR_RANGE = 6  # median deviations, or four standard deviations of normal data
MOST_PATCHED = 0.03  # of the cells: with more gaps, a copy is quicker


class CurveScores(NamedTuple):
    """What completing a new time needs to know of the model's curves."""

    scores: Factors
    noise: np.ndarray


@dataclass(frozen=True, eq=False)
class Completer:
    level: float
    width: float  # of the range about `level` in which the scale is linear
    loadings: Factors  # led by the mean curve
    noise: float
    persistence: float  # of residuals, from one time to the next
    leverage: (
        float  # of a curve, for each unit of its squared scores; 0 if the columns are not times
    )
    steps: np.ndarray  # the times, in typical steps
    low: np.ndarray  # the least value seen at each time
    high: np.ndarray
    smooth: bool  # the curves are sparse, so their few noisy values are replaced too

    def __call__(self, chunk: np.ndarray) -> np.ndarray:
        """These curves, completed."""
        from biarch.prepare import gap_kernels

        out = np.array(chunk, dtype=np.float64, order="C")
        gappy = np.isnan(out).any(axis=1) | self.smooth
        if not gappy.any():
            return out
        curves = out if gappy.all() else out[gappy]
        values, observed = self._split(curves)
        scores = self._scores(values, observed).scores.mean
        # A curve with a leverage near 1 has a factor to itself, which the other curves say little about.
        guess, alone = (
            scores @ self._own.mean.T,
            np.minimum(np.vecdot(scores, scores) * self.leverage, 1) ** 2,
        )
        if self.smooth:
            curves[:], observed[:] = self.level, 0
        gap_kernels.fill(
            curves,
            values,
            observed,
            guess,
            self._centre,
            alone,
            self.steps,
            self.persistence,
            *self._bounds,
        )
        if curves is not out:
            out[gappy] = curves
        return out

    def matrix(self, values: Any, gaps: Gaps) -> Any:
        """A whole panel, completed: an array, or for a large one something that reads like it."""
        n, m = values.shape
        if not (gaps.total or self.smooth):
            return values
        if (
            self.smooth
            or is_dask(values)
            or n * m <= CHUNK_CELLS
            or (gaps.total > MOST_PATCHED * n * m and not is_on_disk(values))
        ):
            return map_rows(self, values)
        gappy = np.flatnonzero(gaps.in_rows)
        patches = run_all(
            lambda rows: self._patch(values, rows),
            np.array_split(gappy, len(gappy) * m // CHUNK_CELLS + 1),
        )
        return patched(values, *map(np.concatenate, zip(*patches, strict=True)))

    def curve_scores(self, values: Any) -> CurveScores:
        tally = Rows(values).reduce(self._score_chunk)
        return CurveScores(
            Factors(tally.per_row[0].T, tally.sums[0] / values.shape[0]), tally.per_row[1]
        )

    def times(
        self, chunk: np.ndarray, curves: CurveScores, nearest: np.ndarray, distance: np.ndarray
    ) -> np.ndarray:
        """New times, in rows, completed. Each leans on the `nearest` of the model's, `distance` steps away."""
        from biarch.prepare import gap_kernels

        out, known = np.array(chunk, dtype=np.float64, order="C"), self.loadings.mean
        values, observed = _rescaled(out, self.level, self.width)
        usual, design = known.mean(axis=0), curves.scores.with_constant()
        kept = (
            np.array([factors.persistence_of(line[None]) for line in (known - usual).T])
            ** distance[:, None]
        )
        precision = 1 / (
            (1 - kept**2) * known.var(axis=0) + self.loadings.spread.diagonal() + 1e-12
        )
        linear = values / curves.noise @ design.mean + precision * (
            usual + kept * (known[nearest] - usual)
        )
        found = factors.posterior(
            observed / curves.noise @ design.squares(), linear, precision
        ).factors
        # A fill is an extreme neither among this time's values nor among those that it leans on.
        dated = np.isfinite(distance)
        low = np.fmin(
            np.fmin.reduce(out, axis=1), np.where(dated, self.low[nearest], self.low.min())
        )
        high = np.fmax(
            np.fmax.reduce(out, axis=1), np.where(dated, self.high[nearest], self.high.max())
        )
        guess, free = found.mean @ design.mean.T, np.full(out.shape[1], np.inf)
        gap_kernels.fill(
            out,
            values,
            observed,
            guess,
            np.zeros(len(free)),
            np.zeros(len(out)),
            free,
            0.0,
            self.level,
            self.width,
            -free,
            free,
        )
        return out.clip(low[:, None], high[:, None])

    @cached_property
    def _own(self) -> Factors:
        own = self.loadings.without_constant()
        return own._replace(mean=np.ascontiguousarray(own.mean))

    @cached_property
    def _centre(self) -> np.ndarray:
        return self.loadings.mean[:, 0].copy()

    @cached_property
    def _products(self) -> np.ndarray:
        return self._own.squares()

    @property
    def _bounds(self) -> tuple[float, float, np.ndarray, np.ndarray]:
        return self.level, self.width, self.low, self.high

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in self.__dict__.items() if not name.startswith("_")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Arrays can arrive read-only, which the kernels do not take."""
        self.__dict__.update(
            state, **{name: np.array(state[name]) for name in ("steps", "low", "high")}
        )

    def _split(self, curves: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        from biarch.prepare import gap_kernels

        return gap_kernels.rescale(curves, self.level, self.width, self._centre)

    def _scores(
        self, values: np.ndarray, observed: np.ndarray, with_spread: bool = False
    ) -> CurveScores:
        evidence, noise = (
            Evidence.of(values, observed, self._own.mean, self._products),
            np.full(len(values), self.noise),
        )
        if not self.smooth:
            noise = evidence.own_noise(evidence.scores(noise)[1], self.noise)
        return CurveScores(evidence.scores(noise, with_spread)[0], noise)

    def _score_chunk(self, chunk: np.ndarray, weights: np.ndarray, _: int) -> Tally:
        scores, noise = self._scores(
            *self._split(np.array(chunk, dtype=np.float64, order="C")), with_spread=True
        )
        return Tally((scores.spread * len(chunk),), (scores.mean.T, noise))

    def _patch(self, values: Any, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        chunk = fetch(values, rows)
        lines, columns = np.nonzero(np.isnan(chunk))
        return rows[lines], columns, self(chunk)[lines, columns]


def is_sparse(gaps: Gaps, positions: np.ndarray | None) -> bool:
    n, used = len(gaps.in_rows), int((gaps.in_columns < len(gaps.in_rows)).sum())
    points = len(gaps.in_columns) - gaps.total / n
    return (
        positions is not None
        and used > 5
        and bool(points <= min(SPARSE_POINTS, SPARSE_SHARE * used))
    )


def learn_completer(
    values: Any, positions: np.ndarray | None, weights: np.ndarray, smooth: bool
) -> Completer:
    """From the curves that have weight, or a sample of them."""
    rng, m = np.random.default_rng(0), values.shape[1]
    rows = np.flatnonzero(weights)[_some(int(np.count_nonzero(weights)), rng)]
    sample, columns = selected(values, rows), _some(m, rng)
    sample = fetch(sample, ALL) if m <= SAMPLE else sample  # long curves stay where they are
    low, high = Rows(sample.T).reduce(_range_chunk).per_row
    seen = ~np.isnan(low)
    if smooth or not seen[columns].any():
        columns = slice(None)
    at = np.arange(m, dtype=float) if positions is None else positions
    steps = at / (np.median(np.diff(at)) if m > 1 else 1)
    core, dated = fetch(sample, ALL, columns), None if positions is None else steps
    level, deviation = median_and_deviation(core[:: len(core) // 100 + 1])
    width = LINEAR_RANGE * deviation
    learnt = factors.learn(
        *_rescaled(core, level, width), None if dated is None else dated[columns], smooth
    )
    loadings = learnt.loadings
    if len(loadings.mean) < m:
        tally = Rows(sample.T).reduce(partial(_loading_chunk, learnt, level, width, dated))
        loadings = loadings._replace(mean=np.ascontiguousarray(tally.per_row[0].T))
    low, high = (np.interp(at, at[seen], limit[seen]) for limit in (low, high))
    if smooth:  # the few values of one time are no limit, and would put their noise back
        low, high = np.full(m, low.min()), np.full(m, high.max())
    completer = Completer(level, width, loadings, learnt.pooled, 0.0, 0.0, steps, low, high, smooth)
    if positions is None or smooth:
        return completer
    few = slice(None, None, len(rows) * m // 50_000 + 1)
    residuals, observed = completer._split(np.array(fetch(sample, few), order="C"))
    residuals = np.where(
        observed > 0, residuals - learnt.scores.mean[few] @ loadings.mean[:, 1:].T, np.nan
    )
    persistence = factors.persistence_of(residuals)
    return replace(
        completer, persistence=persistence if persistence > 0.05 else 0.0, leverage=1 / len(rows)
    )


def _rescaled(values: np.ndarray, level: float, width: float) -> tuple[np.ndarray, np.ndarray]:
    from biarch.prepare import gap_kernels

    return gap_kernels.rescale(
        np.require(values, np.float64, ["C", "W"]), level, width, np.zeros(values.shape[1])
    )


def _range_chunk(times: np.ndarray, *_: Any) -> Tally:
    return Tally(
        per_row=(
            np.fmin.reduce(times, axis=1).astype(float),
            np.fmax.reduce(times, axis=1).astype(float),
        )
    )


def _loading_chunk(
    learnt: factors.Learnt,
    level: float,
    width: float,
    steps: np.ndarray | None,
    times: np.ndarray,
    _: Any,
    first: int,
) -> Tally:
    """The loadings of times that the factors were not learnt from, which come in rows."""
    own_steps = None if steps is None else steps[first : first + len(times)]
    hinted, variance = factors.hints(*_rescaled(times.T, level, width), own_steps)
    terms = factors.loading_terms(hinted, variance, learnt.scores, learnt.noise)
    return Tally(per_row=(factors.posterior(*terms, learnt.prior).factors.mean.T,))


def _some(count: int, rng: np.random.Generator) -> np.ndarray | slice:
    return slice(None) if count <= SAMPLE else np.sort(rng.choice(count, SAMPLE, replace=False))
