"""Each curve's alpha in a moving window, against fixed archetypes."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from biarch.analysis.episodes import has_one_timeline
from biarch.analysis.windows import Windows
from biarch.display import Displayed
from biarch.errors import InputError, option
from biarch.model.ranges import Interval
from biarch.model.result import Result, as_result
from biarch.panel.matching import rows_named
from biarch.parallel.threads import run_all, using_threads

NUMBERS_AT_ONCE = 1 << 21
LEAST_CURVES = 512  # that are worked on together, however long they are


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
        raise InputError(
            "Trajectories need columns that are dates or numbers, and the same for every indicator."
        )
    if not isinstance(window, Integral) or not 1 <= int(window) <= len(result.times):
        raise InputError(
            f"{option('window', window)} must be a whole number from 1 to {len(result.times):,}."
        )
    return Trajectories(Windows(result, int(window)), np.arange(len(result.curves)), n_jobs)


@dataclass(frozen=True, eq=False, repr=False)
class Trajectories(Displayed):
    """`alpha`, `low` and `high` have a row for each curve and archetype, and a column for each time."""

    windows: Windows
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
            [self.result.curves[self.rows].to_flat_index(), self.result.curve_archetypes],
            names=["curve", "archetype"],
        )
        paths = np.concatenate(
            [np.concatenate(line, axis=2) for line in self._tiled(self.windows.paths)]
        )
        return pd.DataFrame(paths.reshape(len(index), -1), index, self.result.times, copy=False)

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
        step = max(NUMBERS_AT_ONCE // self.windows.curves.size, 64)
        with using_threads(self.n_jobs):
            margins = np.concatenate(run_all(self.windows.margins, self._chunks(step)))
        return Interval.about(self.alpha, margins.reshape(self.alpha.shape))

    @cached_property
    def _swings(self) -> np.ndarray:
        return np.hstack(
            [_widest_swings(*np.stack(line, axis=1)) for line in self._tiled(self._extremes)]
        )

    @property
    def _order(self) -> np.ndarray:
        return np.argsort(self._swings[1] - self._swings[2], kind="stable")

    def _extremes(self, rows: np.ndarray, times: slice) -> np.ndarray:
        paths = np.ascontiguousarray(self.windows.paths(rows, times))
        return np.array(
            [
                paths.min(2),
                paths.max(2),
                times.start + paths.argmin(2),
                times.start + paths.argmax(2),
            ]
        )

    def _tiled(self, work: Callable[[np.ndarray, slice], np.ndarray]) -> list[list[np.ndarray]]:
        """For each chunk of curves, `work` on each stretch of time. Many curves share the work of each time."""
        m, size = len(self.result.times), self.windows.curves.size
        chunks = self._chunks(max(NUMBERS_AT_ONCE // size, LEAST_CURVES))
        step = max(NUMBERS_AT_ONCE * m // (size * len(chunks[0])), 4 * self.window)
        stretches = [slice(first, min(first + step, m)) for first in range(0, m, step)]
        with using_threads(self.n_jobs):
            tiles = run_all(lambda tile: work(*tile), product(chunks, stretches))
        return [
            tiles[first : first + len(stretches)] for first in range(0, len(tiles), len(stretches))
        ]

    def _chunks(self, step: int) -> list[np.ndarray]:
        return [self.rows[first : first + step] for first in range(0, len(self.rows), step)]

    def _display(self) -> tuple[Any, ...]:
        return [f"The curves that moved most, in a window of {self.window}:"], self.moved.head()


def _widest_swings(
    low: np.ndarray, high: np.ndarray, lowest: np.ndarray, highest: np.ndarray
) -> np.ndarray:
    """From each weight's extremes and their times, as stretches x curves x k, those of the weight that swings most."""
    curves, archetype = (
        np.arange(low.shape[1]),
        (high.max(axis=0) - low.min(axis=0)).round(9).argmax(axis=1),
    )
    bottom = low[:, curves, archetype].argmin(axis=0), curves, archetype
    top = high[:, curves, archetype].argmax(axis=0), curves, archetype
    return np.array([archetype, low[bottom], high[top], lowest[bottom], highest[top]])
