"""Filling gaps before the fit, and in the same way in new curves and new times.

A gap gets its expectation under a factor model, plus the residual that its neighbours predict. The
model is learnt on a scale that is logarithmic in the tails, so that a hyperinflation does not throw
it. `gap_kernels` is imported only where it is used, since importing it compiles it.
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
from biarch.prepare.asinh_scale import median_and_deviation
from biarch.prepare.factors import Evidence, Factors
from biarch.prepare.gaps import Gaps

# Samples keep the cost of learning from growing with the panel.
SAMPLE = 1000  # curves, and times, from which the factors are learnt
SCALE_CURVES = 100  # from which the median and the deviation are taken
PERSISTENCE_CELLS = 50_000  # from which the persistence of residuals is measured

# Curves are sparse if they have few values on average, both in number and as a share of the times.
SPARSE_POINTS = 20
SPARSE_SHARE = 1 / 3
LEAST_SPARSE_TIMES = 6  # with fewer, that share is under two values for a curve

LINEAR_RANGE = 6  # median deviations, or four standard deviations of normal data
NEGLIGIBLE_PERSISTENCE = 0.05  # up to this, the residuals beside a gap are ignored
MOST_PATCHED = 0.03  # of the cells: with more gaps, a copy is quicker


class CurveScores(NamedTuple):
    """What completing a new time needs to know of the model's curves."""

    scores: Factors
    noise: np.ndarray


class _Patch(NamedTuple):
    """Some gaps, and what fills them."""

    rows: np.ndarray
    columns: np.ndarray
    values: np.ndarray


@dataclass(frozen=True, eq=False)
class Completer:
    """A learnt factor model, which fills the gaps of curves and of times."""

    level: float
    width: float  # of the range about `level` in which the scale is linear
    loadings: Factors  # led by the mean curve
    noise: float  # a variance, pooled over the curves
    persistence: float  # of residuals, from one time to the next
    # Of a curve, for each unit of its squared scores; 0 if the columns are not times.
    leverage: float
    steps: np.ndarray  # the times, in typical steps
    low: np.ndarray  # the least value seen at each time
    high: np.ndarray
    smooth: bool  # the curves are sparse, so their few noisy values are replaced too

    def __call__(self, chunk: np.ndarray) -> np.ndarray:
        """These curves, completed."""
        completed = _kernel_copy(chunk)
        has_gaps = np.isnan(completed).any(axis=1)
        to_fill = has_gaps | self.smooth
        if not to_fill.any():
            return completed
        if to_fill.all():  # this saves a copy
            return self._fill_curves(completed)
        completed[to_fill] = self._fill_curves(completed[to_fill])
        return completed

    def matrix(self, values: Any, gaps: Gaps) -> Any:
        """A whole panel, completed: an array, or for a large one something that reads like it."""
        if self.smooth:
            return map_rows(self, values)
        if not gaps.total:
            return values
        n_curves, n_times = values.shape
        is_small = n_curves * n_times <= CHUNK_CELLS
        has_many_gaps = gaps.total > MOST_PATCHED * n_curves * n_times
        # A Dask array is completed lazily, and a panel on disk may not fit in memory.
        if is_dask(values) or is_small or (has_many_gaps and not is_on_disk(values)):
            return map_rows(self, values)

        gappy = np.flatnonzero(gaps.in_rows)
        n_chunks = len(gappy) * n_times // CHUNK_CELLS + 1
        patches = run_all(partial(self._patch, values), np.array_split(gappy, n_chunks))
        rows = np.concatenate([patch.rows for patch in patches])
        columns = np.concatenate([patch.columns for patch in patches])
        fills = np.concatenate([patch.values for patch in patches])
        return patched(values, rows, columns, fills)

    def curve_scores(self, values: Any) -> CurveScores:
        """The scores and the noise of every curve of a panel."""
        tally = Rows(values).reduce(self._score_chunk)
        means, noise = tally.per_row
        [total_spread] = tally.sums
        return CurveScores(Factors(means.T, total_spread / values.shape[0]), noise)

    def times(
        self, chunk: np.ndarray, curves: CurveScores, nearest: np.ndarray, distance: np.ndarray
    ) -> np.ndarray:
        """New times, in rows, completed.

        Each leans on the `nearest` of the model's, which is `distance` steps away.
        """
        from biarch.prepare import gap_kernels

        completed = _kernel_copy(chunk)
        n_times, n_curves = completed.shape
        values, observed = _rescaled(completed, self.level, self.width)
        low, high = self._time_limits(completed, nearest, distance)

        # Each time's loadings come from a Bayesian regression on the scores of the curves.
        prior_mean, prior_precision = self._time_prior(nearest, distance)
        design = curves.scores.with_constant()
        gram = observed / curves.noise @ design.squares()
        linear = values / curves.noise @ design.mean + prior_precision * prior_mean
        loadings = factors.posterior(gram, linear, prior_precision).factors

        # The curves have no order, so a gap has no neighbours, and gets the guess alone.
        infinite = np.full(n_curves, np.inf)
        gap_kernels.fill(
            chunk=completed,
            values=values,
            observed=observed,
            guess=loadings.mean @ design.mean.T,
            centre=np.zeros(n_curves),
            alone=np.zeros(n_times),
            steps=infinite,
            persistence=0.0,
            level=self.level,
            width=self.width,
            low=-infinite,
            high=infinite,
        )
        return completed.clip(low[:, None], high[:, None])

    def _time_prior(
        self, nearest: np.ndarray, distance: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the precision of new times' loadings, if each follows an AR(1) process."""
        known = self.loadings.mean
        usual = known.mean(axis=0)
        persistences = np.array([factors.persistence_of(line[None]) for line in (known - usual).T])
        correlation = persistences ** distance[:, None]
        mean = usual + correlation * (known[nearest] - usual)
        variance = (1 - correlation**2) * known.var(axis=0) + self.loadings.spread.diagonal()
        return mean, 1 / (variance + factors.LEAST_VARIANCE)

    def _time_limits(
        self, times: np.ndarray, nearest: np.ndarray, distance: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """A fill is an extreme neither among its time's values nor among those that it leans on."""
        has_neighbour = np.isfinite(distance)
        known_low = np.where(has_neighbour, self.low[nearest], self.low.min())
        known_high = np.where(has_neighbour, self.high[nearest], self.high.max())
        low = np.fmin(np.fmin.reduce(times, axis=1), known_low)
        high = np.fmax(np.fmax.reduce(times, axis=1), known_high)
        return low, high

    def _fill_curves(self, curves: np.ndarray) -> np.ndarray:
        """Fill them in place, and return them."""
        from biarch.prepare import gap_kernels

        values, observed = self._centred(curves)
        scores = self._scores(values, observed).scores.mean
        # A curve with a leverage near 1 has a factor to itself, which the others tell little about.
        leverage = np.minimum(np.vecdot(scores, scores) * self.leverage, 1)
        if self.smooth:  # every cell counts as a gap
            curves[:] = self.level
            observed[:] = 0
        gap_kernels.fill(
            chunk=curves,
            values=values,
            observed=observed,
            guess=scores @ self._factor_loadings.mean.T,
            centre=self._mean_curve,
            alone=leverage**2,
            steps=self.steps,
            persistence=self.persistence,
            level=self.level,
            width=self.width,
            low=self.low,
            high=self.high,
        )
        return curves

    def _centred(self, curves: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The curves on the model's scale, less the mean curve, and which cells are observed."""
        from biarch.prepare import gap_kernels

        return gap_kernels.rescale(curves, self.level, self.width, self._mean_curve)

    def _scores(
        self, values: np.ndarray, observed: np.ndarray, with_spread: bool = False
    ) -> CurveScores:
        evidence = Evidence.of(values, observed, self._factor_loadings.mean, self._loading_squares)
        noise = np.full(len(values), self.noise)
        if not self.smooth:  # a sparse curve has too few values to show its own noise
            _, rss = evidence.scores(noise)
            noise = evidence.own_noise(rss, self.noise)
        scores, _ = evidence.scores(noise, with_spread)
        return CurveScores(scores, noise)

    def _score_chunk(self, chunk: np.ndarray, *_: object) -> Tally:
        values, observed = self._centred(_kernel_copy(chunk))
        scores, noise = self._scores(values, observed, with_spread=True)
        return Tally(sums=(scores.spread * len(chunk),), per_row=(scores.mean.T, noise))

    def _patch(self, values: Any, rows: np.ndarray) -> _Patch:
        chunk = fetch(values, rows)
        chunk_rows, columns = np.nonzero(np.isnan(chunk))
        return _Patch(rows[chunk_rows], columns, self(chunk)[chunk_rows, columns])

    @cached_property
    def _mean_curve(self) -> np.ndarray:
        return self.loadings.mean[:, 0].copy()

    @cached_property
    def _factor_loadings(self) -> Factors:
        loadings = self.loadings.without_constant()
        return loadings._replace(mean=np.ascontiguousarray(loadings.mean))

    @cached_property
    def _loading_squares(self) -> np.ndarray:
        return self._factor_loadings.squares()

    def __getstate__(self) -> dict[str, Any]:
        """The cached arrays are left out, since they follow from the fields."""
        return {name: value for name, value in self.__dict__.items() if not name.startswith("_")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Arrays can arrive read-only, which the kernels do not take."""
        writable = {name: np.array(state[name]) for name in ("steps", "low", "high")}
        self.__dict__.update(state | writable)


def is_sparse(gaps: Gaps, positions: np.ndarray | None) -> bool:
    """Whether the curves have so few values that they are better replaced than filled."""
    n_curves = len(gaps.in_rows)
    n_used_times = int((gaps.in_columns < n_curves).sum())
    values_per_curve = len(gaps.in_columns) - gaps.total / n_curves
    if positions is None or n_used_times < LEAST_SPARSE_TIMES:
        return False
    return values_per_curve <= min(SPARSE_POINTS, SPARSE_SHARE * n_used_times)


def learn_completer(
    values: Any, positions: np.ndarray | None, weights: np.ndarray, smooth: bool
) -> Completer:
    """From the curves that have weight, or a sample of them."""
    n_times = values.shape[1]
    rng = np.random.default_rng(0)  # the completion belongs to the data, not to the seed of a fit
    rows = np.flatnonzero(weights)
    rows = rows[_sampled(len(rows), rng)]
    sample = selected(values, rows)
    if n_times <= SAMPLE:  # longer curves stay where they are
        sample = fetch(sample, ALL)

    low, high = Rows(sample.T).reduce(_range_chunk).per_row
    has_values = ~np.isnan(low)
    columns = _sampled(n_times, rng)
    if smooth or not has_values[columns].any():
        columns = slice(None)
    training = fetch(sample, ALL, columns)
    level, deviation = median_and_deviation(training[:: len(training) // SCALE_CURVES + 1])
    width = LINEAR_RANGE * deviation

    has_times = positions is not None
    if positions is None:
        positions = np.arange(n_times, dtype=float)
    steps = _in_typical_steps(positions)
    training_steps = steps[columns] if has_times else None
    learnt = factors.learn(*_rescaled(training, level, width), training_steps, smooth)
    loadings = learnt.loadings
    if len(loadings.mean) < n_times:  # they were learnt from a sample of the times
        loadings_of = partial(_loading_chunk, learnt, level, width, steps if has_times else None)
        [means] = Rows(sample.T).reduce(loadings_of).per_row
        loadings = loadings._replace(mean=np.ascontiguousarray(means.T))

    low, high = _fill_limits(low, high, positions, smooth)
    completer = Completer(
        level=level,
        width=width,
        loadings=loadings,
        noise=learnt.pooled_noise,
        persistence=0.0,
        leverage=0.0,
        steps=steps,
        low=low,
        high=high,
        smooth=smooth,
    )
    if smooth or not has_times:  # no gap has an observed neighbour to lean on
        return completer
    persistence = _residual_persistence(completer, sample, learnt.scores)
    return replace(completer, persistence=persistence, leverage=1 / len(rows))


def _sampled(count: int, rng: np.random.Generator) -> np.ndarray | slice:
    if count <= SAMPLE:
        return slice(None)
    return np.sort(rng.choice(count, SAMPLE, replace=False))


def _in_typical_steps(positions: np.ndarray) -> np.ndarray:
    typical_step = 1.0
    if len(positions) > 1:
        typical_step = np.median(np.diff(positions))
    return positions / typical_step


def _fill_limits(
    low: np.ndarray, high: np.ndarray, positions: np.ndarray, smooth: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The limits of a fill, from the extremes seen at each time. Those are NaN if it is empty."""
    has_values = ~np.isnan(low)
    low = np.interp(positions, positions[has_values], low[has_values])
    high = np.interp(positions, positions[has_values], high[has_values])
    if smooth:  # the few values of one time are no limit, and would put their noise back
        return np.full(len(low), low.min()), np.full(len(high), high.max())
    return low, high


def _residual_persistence(completer: Completer, sample: Any, scores: Factors) -> float:
    """How far what the factors leave carries over from one time to the next."""
    n_curves, n_times = sample.shape
    rows = slice(None, None, n_curves * n_times // PERSISTENCE_CELLS + 1)
    values, observed = completer._centred(np.array(fetch(sample, rows), order="C"))
    fitted = scores.mean[rows] @ completer.loadings.without_constant().mean.T
    persistence = factors.persistence_of(np.where(observed > 0, values - fitted, np.nan))
    if persistence > NEGLIGIBLE_PERSISTENCE:
        return persistence
    return 0.0


def _kernel_copy(chunk: np.ndarray) -> np.ndarray:
    """A copy of the one type and layout that the kernels are compiled for."""
    return np.array(chunk, dtype=np.float64, order="C")


def _rescaled(values: np.ndarray, level: float, width: float) -> tuple[np.ndarray, np.ndarray]:
    """The values on the model's scale, and which cells are observed."""
    from biarch.prepare import gap_kernels

    values = np.require(values, np.float64, ["C_CONTIGUOUS", "WRITEABLE"])
    return gap_kernels.rescale(values, level, width, centre=np.zeros(values.shape[1]))


def _range_chunk(times: np.ndarray, *_: object) -> Tally:
    low = np.fmin.reduce(times, axis=1).astype(float)
    high = np.fmax.reduce(times, axis=1).astype(float)
    return Tally(per_row=(low, high))


def _loading_chunk(
    learnt: factors.Learnt,
    level: float,
    width: float,
    steps: np.ndarray | None,
    times: np.ndarray,
    _: np.ndarray,
    first: int,
) -> Tally:
    """The loadings of times that the factors were not learnt from, which come in rows."""
    if steps is not None:
        steps = steps[first : first + len(times)]
    values, observed = _rescaled(times.T, level, width)
    values, variance = factors.interpolated(values, observed, steps)
    gram, linear = factors.loading_terms(values, variance, learnt.scores, learnt.noise)
    loadings = factors.posterior(gram, linear, learnt.prior).factors
    return Tally(per_row=(loadings.mean.T,))
