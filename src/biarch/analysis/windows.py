"""The weights of curves in a moving window, and their margins."""

import numpy as np

from biarch.model.ranges import DEVIATIONS
from biarch.model.result import Result
from biarch.parallel.matrices import ALL, fetch, places_of
from biarch.prepare.factors import persistence_of
from biarch.solver import kernels

USUAL_SPREAD = 0.25  # how far a weight is expected to stray from the curve's own alpha, before a window is seen
NUMBERS_IN_CACHE = 1 << 17


class Windows:
    """What each window tells of the weights. Arrays that go by time have it first."""

    def __init__(self, result: Result, length: int) -> None:
        assert result.cells is not None
        self.result, self.length, self.values = result, length, result.cells.panel.values
        arrays, k, m = result.arrays, result.k, len(result.times)
        self.curves = arrays.archetype_curves
        # An excluded time did not shape the archetypes, but it is still placed.
        widths = result.profile_weights / result.profile_weights[result.profile_weights > 0].mean()
        centred = (self.curves - self.curves.mean(axis=0)).T
        self.noise, worth_one = self._noise()
        signal = centred * np.where(widths > 0, widths, 1)[:, None] / (self.noise * worth_one)
        self.signal = signal.reshape(-1, m, k)
        gram = self._summed(np.einsum("vtj,vtl->tjl", self.signal, centred.reshape(-1, m, k)))
        self.precision = gram + np.eye(k) / USUAL_SPREAD**2
        plane = np.linalg.qr(np.column_stack([np.ones(k), np.eye(k)]))[0][
            :, 1:
        ]  # changes that sum to 0
        strengths, axes = np.linalg.eigh(plane.T @ gram @ plane)
        self.strengths, self.axes = strengths.clip(min=0)[:, :, None], plane @ axes

    def paths(self, rows: np.ndarray, stretch: slice) -> np.ndarray:
        """curves x k x times."""
        usual, seen = self.result.arrays.alpha[rows].T, self._reach(stretch)
        errors, share = self._errors(rows, seen)
        paths, weights = [], np.array(usual, order="C")
        step = max(NUMBERS_IN_CACHE // usual.size, 4 * self.length)
        for first in range(stretch.start, stretch.stop, step):
            times = slice(first, min(first + step, stretch.stop))
            pull = self._pull(errors[:, _within(self._reach(times), seen)], times)
            if share is not None:
                pull = self._with_gaps(pull, share[_within(times, seen)], times)
            linear = pull + self.precision[times] @ usual
            for precision, own in zip(self.precision[times], linear, strict=True):
                kernels.place(precision, own, weights, kernels.TIES_BROKEN)
                own[:] = weights  # each time's terms are used once, so its weights take their place
            paths.append(linear)
        return np.concatenate(paths).transpose(2, 1, 0)

    def _reach(self, times: slice) -> slice:
        """Wide enough for all these times' windows."""
        return slice(
            max(times.start - self.length, 0), min(times.stop + self.length, len(self.precision))
        )

    def _pull(self, errors: np.ndarray, times: slice) -> np.ndarray:
        """Which way the errors within reach of these times draw each weight."""
        reach = self._reach(times)
        cells = np.einsum("vtj,vti->tji", self.signal[:, reach], errors, optimize=len(errors) > 1)
        return self._summed(cells)[_within(times, reach)]

    def _with_gaps(self, pull: np.ndarray, share: np.ndarray, times: slice) -> np.ndarray:
        """Gaps make a window say less, and the shared precision would count that twice."""
        axes, strengths = self.axes[times], self.strengths[times]
        factor = (strengths + USUAL_SPREAD**-2) / (strengths * share + USUAL_SPREAD**-2)
        return axes @ (axes.transpose(0, 2, 1) @ pull * factor)

    def margins(self, rows: np.ndarray) -> np.ndarray:
        """Of the paths. A curve that is noisier than most, or has gaps in the window, gets wider ones."""
        errors, share = self._errors(rows, ALL)
        seen = np.count_nonzero(errors, axis=(0, 1)).clip(min=1)
        trust = (1 if share is None else share) / np.maximum(
            np.square(errors).sum(axis=(0, 1)) / seen / self.noise, 1
        )
        variances = np.square(self.axes) @ (1 / (self.strengths * trust + USUAL_SPREAD**-2))
        return DEVIATIONS * np.sqrt(variances).transpose(2, 1, 0)

    def _departures(self, rows: np.ndarray, times: slice = ALL) -> np.ndarray:
        columns = (
            np.arange(self.curves.shape[1]).reshape(len(self.result.parts), -1)[:, times].ravel()
        )
        places = places_of(rows, self.values.shape[0]), places_of(columns, self.values.shape[1])
        return (
            fetch(self.values, *places) - self.result.arrays.alpha[rows] @ self.curves[:, places[1]]
        )

    def _errors(self, rows: np.ndarray, times: slice) -> tuple[np.ndarray, np.ndarray | None]:
        """The departures from each curve's usual blend, as indicators x times x curves with 0 in the gaps.

        If there are gaps, also the share of each window that was observed.
        """
        errors = np.ascontiguousarray(self._departures(rows, times).T).reshape(
            len(self.signal), -1, len(rows)
        )
        if not (gaps := np.isnan(errors)).any():
            return errors, None
        errors[gaps] = 0
        whole = self._summed(np.ones((errors.shape[1], 1)))
        return errors, (self._summed(1 - gaps.mean(axis=0)) / whole)[:, None]

    def _noise(self) -> tuple[float, float]:
        """The typical curve's mean square departure, and how many neighbouring cells are worth one."""
        arrays = self.result.arrays
        rows = np.flatnonzero(arrays.sample_weights * arrays.curve_observed)
        errors = self._departures(rows[:: len(rows) * self.curves.shape[1] // 500_000 + 1])
        persistence = persistence_of(errors)
        noise = max(
            float(np.median(np.nanmean(errors**2, axis=1))),
            1e-10 * self.curves.var(axis=0).mean(),
            1e-200,
        )
        return noise, min((1 + persistence) / (1 - persistence), self.length)

    def _summed(self, values: np.ndarray) -> np.ndarray:
        """Over the window about each time, which is cut short at the ends."""
        totals, times = np.zeros((len(values) + 1, *values.shape[1:])), np.arange(len(values))
        np.cumsum(values, axis=0, out=totals[1:])
        first = times - self.length // 2
        return totals[np.minimum(first + self.length, len(values))] - totals[np.maximum(first, 0)]


def _within(times: slice, outer: slice) -> slice:
    return slice(times.start - outer.start, times.stop - outer.start)
