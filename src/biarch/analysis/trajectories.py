"""Each curve's alpha in a moving window, against fixed archetypes."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from biarch.analysis.episodes import has_one_timeline
from biarch.display import Displayed
from biarch.errors import InputError, option
from biarch.model.ranges import DEVIATIONS, Interval
from biarch.model.result import Result, as_result
from biarch.panel.matching import rows_named
from biarch.parallel.matrices import fetch
from biarch.parallel.threads import run_all, using_threads
from biarch.prepare.factors import persistence_of
from biarch.solver import kernels

USUAL_SPREAD = 0.25  # how far a weight is expected to stray from the curve's own alpha, before a window is seen
NUMBERS_AT_ONCE, NUMBERS_IN_CACHE = 1 << 21, 1 << 17


def trajectories(result: Any, window: int = 12, *, n_jobs: int | None = None) -> "Trajectories":
    """Follow each curve among the archetypes, in a window of this many times that is centred on each time.

    Nothing is worked out until it is asked for, and only `alpha`, `low` and `high` hold every curve's path.

    Parameters
    ----------
    result : Result, estimator, Choice or Analysis
        A fit.
    window : int
        The number of times in the window.
    n_jobs : int, optional
        The number of threads. The default is all cores, and it never changes the answer.

    Returns
    -------
    Trajectories

    Examples
    --------
    >>> model = biarch.BiarchetypeAnalysis((3, 3)).fit(biarch.datasets.employment())
    >>> movers = biarch.trajectories(model, window=12).moved.head()
    """
    result = as_result(result)
    if result.cells is None:
        raise InputError("Trajectories need the data, which a model file does not hold.")
    if not has_one_timeline(result):
        raise InputError("Trajectories need columns that are dates or numbers, and the same for every indicator.")
    if not isinstance(window, Integral) or not 1 <= int(window) <= len(result.times):
        raise InputError(f"{option('window', window)} must be a whole number from 1 to {len(result.times):,}.")
    return Trajectories(_Windows(result, int(window)), np.arange(len(result.curves)), n_jobs)


@dataclass(frozen=True, eq=False, repr=False)
class Trajectories(Displayed):
    """`alpha`, `low` and `high` have a row for each curve and archetype, and a column for each time."""

    windows: "_Windows"
    rows: np.ndarray
    n_jobs: int | None = None

    @property
    def result(self) -> Result:
        return self.windows.result

    @property
    def window(self) -> int:
        return self.windows.length

    def of(self, curves: Hashable | Sequence[Hashable]) -> "Trajectories":
        """The paths of these curves alone.

        Parameters
        ----------
        curves : label or list
            The curves' labels.

        Returns
        -------
        Trajectories
        """
        labels = curves if pd.api.types.is_list_like(curves) else [curves]
        return Trajectories(self.windows, rows_named(self.result.curves, labels), self.n_jobs)

    def most_moved(self, count: int) -> "Trajectories":
        """The paths of the first `count` curves in `moved`.

        Parameters
        ----------
        count : int
            How many.

        Returns
        -------
        Trajectories
        """
        return Trajectories(self.windows, self.rows[self._order[:count]], self.n_jobs)

    @cached_property
    def alpha(self) -> pd.DataFrame:
        index = pd.MultiIndex.from_product(
            [self.result.curves[self.rows].to_flat_index(), self.result.curve_archetypes], names=["curve", "archetype"]
        )
        return pd.DataFrame(
            self._gathered(self.windows.paths).reshape(len(index), -1), index, self.result.times, copy=False
        )

    @property
    def low(self) -> pd.DataFrame:
        """With `high`, a 90% interval."""
        return self._interval.low

    @property
    def high(self) -> pd.DataFrame:
        return self._interval.high

    @cached_property
    def moved(self) -> pd.DataFrame:
        """For each curve, largest first: the widest swing of any of its weights, and when it was lowest and highest."""
        result, times = self.result, self.result.times
        archetype, low, high, lowest, highest = self._swings
        table = {
            "moved": high - low,
            "archetype": np.array(result.curve_archetypes, object)[archetype.astype(int)],
            "lowest": low,
            "lowest_at": times[lowest.astype(int)],
            "highest": high,
            "highest_at": times[highest.astype(int)],
        }
        return pd.DataFrame(table, result.curves[self.rows]).iloc[self._order]

    @cached_property
    def _interval(self) -> Interval:
        return Interval.about(self.alpha, self._gathered(self.windows.margins).reshape(self.alpha.shape))

    @cached_property
    def _swings(self) -> np.ndarray:
        return self._gathered(self._widest_swings).T

    @property
    def _order(self) -> np.ndarray:
        return np.argsort(self._swings[1] - self._swings[2], kind="stable")

    def _widest_swings(self, rows: np.ndarray) -> np.ndarray:
        paths = self.windows.paths(rows)
        archetype = np.ptp(paths, axis=2).round(9).argmax(axis=1)
        path = paths[np.arange(len(rows)), archetype]
        return np.column_stack([archetype, path.min(1), path.max(1), path.argmin(1), path.argmax(1)])

    def _gathered(self, work: Any) -> np.ndarray:
        with using_threads(self.n_jobs):
            return np.concatenate(run_all(work, self._chunks()))

    def _chunks(self) -> Iterator[np.ndarray]:
        step = max(NUMBERS_AT_ONCE // self.windows.curves.size, 64)
        return (self.rows[first : first + step] for first in range(0, len(self.rows), step))

    def _display(self) -> tuple[Any, ...]:
        return [f"The curves that moved most, in a window of {self.window}:"], self.moved.head()


class _Windows:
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
        plane = np.linalg.qr(np.column_stack([np.ones(k), np.eye(k)]))[0][:, 1:]  # changes that sum to 0
        strengths, axes = np.linalg.eigh(plane.T @ gram @ plane)
        self.strengths, self.axes = strengths.clip(min=0)[:, :, None], plane @ axes

    def paths(self, rows: np.ndarray) -> np.ndarray:
        """curves x k x times."""
        usual, (errors, share) = self.result.arrays.alpha[rows].T, self._errors(rows)
        paths, weights = np.empty((errors.shape[1], *usual.shape)), np.array(usual, order="C")
        step = max(NUMBERS_IN_CACHE // usual.size, 4 * self.length)
        for first in range(0, len(paths), step):
            times = slice(first, first + step)
            linear = self._pull(errors, share, times) + self.precision[times] @ usual
            for precision, own, path in zip(self.precision[times], linear, paths[times], strict=True):
                kernels.place(precision, own, weights, kernels.TIES_BROKEN)
                path[:] = weights
        return paths.transpose(2, 1, 0)

    def _pull(self, errors: np.ndarray, share: np.ndarray | None, times: slice) -> np.ndarray:
        """Which way the errors in these times' windows draw each weight."""
        before = min(times.start, self.length)
        reach = slice(times.start - before, times.stop + self.length)
        cells = np.einsum("vtj,vti->tji", self.signal[:, reach], errors[:, reach], optimize=len(errors) > 1)
        pull = self._summed(cells)[before : before + times.stop - times.start]
        if share is None:
            return pull
        # Gaps make a window say less, and the shared precision would count that twice.
        axes, strengths = self.axes[times], self.strengths[times]
        factor = (strengths + USUAL_SPREAD**-2) / (strengths * share[times] + USUAL_SPREAD**-2)
        return axes @ (axes.transpose(0, 2, 1) @ pull * factor)

    def margins(self, rows: np.ndarray) -> np.ndarray:
        """Likewise. A curve that is noisier than most, or has gaps in the window, gets wider ones."""
        errors, share = self._errors(rows)
        seen = np.count_nonzero(errors, axis=(0, 1)).clip(min=1)
        trust = (1 if share is None else share) / np.maximum(np.square(errors).sum(axis=(0, 1)) / seen / self.noise, 1)
        variances = np.square(self.axes) @ (1 / (self.strengths * trust + USUAL_SPREAD**-2))
        return DEVIATIONS * np.sqrt(variances).transpose(2, 1, 0)

    def _departures(self, rows: np.ndarray) -> np.ndarray:
        return fetch(self.values, rows) - self.result.arrays.alpha[rows] @ self.curves

    def _errors(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        """The departures from each curve's usual blend, as indicators x times x curves with 0 in the gaps.

        If there are gaps, also the share of each window that was observed.
        """
        errors = np.ascontiguousarray(self._departures(rows).T).reshape(*self.signal.shape[:2], -1)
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
        noise = max(float(np.median(np.nanmean(errors**2, axis=1))), 1e-10 * self.curves.var(axis=0).mean(), 1e-200)
        return noise, min((1 + persistence) / (1 - persistence), self.length)

    def _summed(self, values: np.ndarray) -> np.ndarray:
        """Over the window about each time, which is cut short at the ends."""
        totals, times = np.zeros((len(values) + 1, *values.shape[1:])), np.arange(len(values))
        np.cumsum(values, axis=0, out=totals[1:])
        first = times - self.length // 2
        return totals[np.minimum(first + self.length, len(values))] - totals[np.maximum(first, 0)]
