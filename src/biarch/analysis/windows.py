"""The weights of curves in a moving window, and their margins.

In each window the weights are fitted by least squares, with a ridge that pulls them towards the
curve's usual weights, alpha. The subscripts of `einsum` are v for the indicator, t for the time,
i for the curve, and j and l for archetypes.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from biarch.model.ranges import DEVIATIONS, cells_worth_one
from biarch.model.result import Result
from biarch.parallel.matrices import ALL, fetch, places_of
from biarch.prepare.factors import persistence_of
from biarch.solver import kernels

# How far a weight is expected to stray from the curve's own alpha, before a window is seen.
USUAL_SPREAD = 0.25
RIDGE = USUAL_SPREAD**-2  # the same, as a precision

NUMBERS_IN_CACHE = 1 << 17  # weights that are worked out in one piece
LEAST_WINDOWS = 4  # in a piece, since each also reads a window's length beyond both of its ends
MOST_NOISE_CELLS = 500_000  # the noise is measured on about this many at most

# The noise is a divisor, so even an exact fit is given some.
_LEAST_NOISE_SHARE = 1e-10  # of the variance among the archetypes
_LEAST_NOISE = 1e-200  # where the archetypes are all alike


class Noise(NamedTuple):
    variance: float  # the typical curve's mean square residual
    inflation: float  # how many neighbouring cells are worth one independent cell


class Windows:
    """What each window tells of the weights. Arrays that go by time have it first."""

    def __init__(self, result: Result, length: int) -> None:
        self.result = result
        self.length = length
        self.values = result._data("Following the curves").panel.values
        self.curves = result.arrays.archetype_curves
        self.n_times = len(result.times)
        self.n_indicators = len(result.named_parts)
        self.noise = self._noise()

        column_weights = result.profile_weights
        column_weights = column_weights / column_weights[column_weights > 0].mean()
        # An excluded time did not shape the archetypes, but it is still placed.
        column_weights = np.where(column_weights > 0, column_weights, 1)
        centred = (self.curves - self.curves.mean(axis=0)).T
        signal = centred * column_weights[:, None] / (self.noise.variance * self.noise.inflation)
        by_indicator = (self.n_indicators, self.n_times, result.k)
        self.signal = signal.reshape(by_indicator)
        gram = self._summed(np.einsum("vtj,vtl->tjl", self.signal, centred.reshape(by_indicator)))
        self.precision = gram + RIDGE * np.eye(result.k)

        # Along these axes, a window tells of the weights independently, each with its strength.
        plane = _zero_sum_basis(result.k)
        strengths, axes = np.linalg.eigh(plane.T @ gram @ plane)
        self.strengths = strengths.clip(min=0)[:, :, None]
        self.axes = plane @ axes

    @cached_property
    def barred(self) -> np.ndarray:
        """The times that give no curve its extreme: those whose window holds an excluded one."""
        arrays = self.result.arrays
        has_values = ~np.isnan(arrays.time_rmse[: self.n_times])
        excluded = (arrays.time_weights[: self.n_times] == 0) & has_values
        is_reached = self._summed(excluded) > 0
        return excluded if is_reached.all() else is_reached

    def paths(self, rows: np.ndarray, stretch: slice) -> np.ndarray:
        """The weights of these curves in this stretch of time, as curves x k x times."""
        usual = self.result.arrays.alpha[rows].T
        read = self._reach(stretch)
        residuals, observed_shares = self._residuals_by_time(rows, read)
        weights = np.array(usual, order="C")  # each time starts from those of the time before
        step = max(NUMBERS_IN_CACHE // usual.size, LEAST_WINDOWS * self.length)
        pieces = []
        for first in range(stretch.start, stretch.stop, step):
            times = slice(first, min(first + step, stretch.stop))
            pull = self._pull(residuals[:, _within(self._reach(times), read)], times)
            if observed_shares is not None:
                pull = self._allow_for_gaps(pull, observed_shares[_within(times, read)], times)
            piece = pull + self.precision[times] @ usual
            for precision, linear_terms in zip(self.precision[times], piece, strict=True):
                kernels.place(precision, linear_terms, weights, kernels.TIES_BROKEN)
                # Each time's terms are used once, so its weights take their place.
                linear_terms[:] = weights
            pieces.append(piece)
        return np.concatenate(pieces).transpose(2, 1, 0)

    def margins(self, rows: np.ndarray) -> np.ndarray:
        """Of the paths. They are wider for a curve that is noisier than most, or has gaps."""
        residuals, observed_shares = self._residuals_by_time(rows, ALL)
        n_observed = np.count_nonzero(residuals, axis=(0, 1)).clip(min=1)
        mean_squares = np.square(residuals).sum(axis=(0, 1)) / n_observed
        excess_noise = np.maximum(mean_squares / self.noise.variance, 1)
        observed = 1 if observed_shares is None else observed_shares
        precisions = self.strengths * (observed / excess_noise) + RIDGE
        variances = np.square(self.axes) @ (1 / precisions)
        return DEVIATIONS * np.sqrt(variances).transpose(2, 1, 0)

    def _reach(self, times: slice) -> slice:
        """Wide enough for all these times' windows."""
        return slice(max(times.start - self.length, 0), min(times.stop + self.length, self.n_times))

    def _pull(self, residuals: np.ndarray, times: slice) -> np.ndarray:
        """Which way the residuals within reach of these times draw each weight."""
        reach = self._reach(times)
        # With one indicator there is no sum to optimise.
        optimize = self.n_indicators > 1
        at_each_time = np.einsum(
            "vtj,vti->tji", self.signal[:, reach], residuals, optimize=optimize
        )
        return self._summed(at_each_time)[_within(times, reach)]

    def _allow_for_gaps(
        self, pull: np.ndarray, observed_shares: np.ndarray, times: slice
    ) -> np.ndarray:
        """Gaps weaken a window's pull, and the shared precision would count that twice."""
        axes = self.axes[times]
        strengths = self.strengths[times]
        factor = (strengths + RIDGE) / (strengths * observed_shares + RIDGE)
        along_axes = axes.transpose(0, 2, 1) @ pull
        return axes @ (along_axes * factor)

    def _residuals(self, rows: np.ndarray, times: slice = ALL) -> np.ndarray:
        """The data less each curve's usual blend, with the indicators side by side."""
        n_rows, n_columns = self.values.shape
        by_indicator = np.arange(n_columns).reshape(self.n_indicators, self.n_times)
        columns = places_of(by_indicator[:, times].ravel(), n_columns)
        observed = fetch(self.values, places_of(rows, n_rows), columns)
        return observed - self.result.arrays.alpha[rows] @ self.curves[:, columns]

    def _residuals_by_time(
        self, rows: np.ndarray, times: slice
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """The residuals as indicators x times x curves, with 0 in the gaps.

        If there are gaps, also the share of each window that was observed.
        """
        residuals = np.ascontiguousarray(self._residuals(rows, times).T)
        residuals = residuals.reshape(self.n_indicators, -1, len(rows))
        gaps = np.isnan(residuals)
        if not gaps.any():
            return residuals, None
        residuals[gaps] = 0
        window_lengths = self._summed(np.ones((residuals.shape[1], 1)))
        observed_shares = self._summed(1 - gaps.mean(axis=0)) / window_lengths
        return residuals, observed_shares[:, None]

    def _noise(self) -> Noise:
        """Measured on curves that count and have data, or on an even sample of them."""
        arrays = self.result.arrays
        rows = np.flatnonzero(arrays.sample_weights * arrays.curve_observed)
        stride = len(rows) * self.curves.shape[1] // MOST_NOISE_CELLS + 1
        residuals = self._residuals(rows[::stride])

        typical = float(np.median(np.nanmean(residuals**2, axis=1)))
        least = _LEAST_NOISE_SHARE * self.curves.var(axis=0).mean()
        persistence = persistence_of(residuals)
        inflation = cells_worth_one(persistence, most=self.length)  # a window is worth at least one
        return Noise(max(typical, least, _LEAST_NOISE), inflation)

    def _summed(self, values: np.ndarray) -> np.ndarray:
        """Over the window about each time, which is cut short at the ends."""
        n_times = len(values)
        totals = np.zeros((n_times + 1, *values.shape[1:]))
        np.cumsum(values, axis=0, out=totals[1:])
        starts = np.arange(n_times) - self.length // 2
        stops = starts + self.length
        return totals[np.minimum(stops, n_times)] - totals[np.maximum(starts, 0)]


def _zero_sum_basis(k: int) -> np.ndarray:
    """An orthonormal basis of the changes of k weights that keep their sum."""
    basis, _ = np.linalg.qr(np.column_stack([np.ones(k), np.eye(k)]))
    return basis[:, 1:]  # the first column lies along the ones


def _within(times: slice, outer: slice) -> slice:
    """These times, counted from the start of `outer`."""
    return slice(times.start - outer.start, times.stop - outer.start)
