"""Each curve's alpha in a moving window, against fixed archetypes."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from biarch.analysis.changes import first_movers
from biarch.analysis.episodes import has_one_timeline
from biarch.analysis.regimes import dated_in_words
from biarch.analysis.windows import Windows
from biarch.errors import InputError, option
from biarch.findings.section import Section, Table, with_texts
from biarch.findings.summary import Block, Displayed
from biarch.model.fit_sections import MOST_WRITTEN_CELLS, headed
from biarch.model.ranges import Interval, low_and_high
from biarch.model.result import Fit, Result, as_result
from biarch.panel.matching import rows_named
from biarch.panel.times import format_times
from biarch.parallel.threads import run_all, using_threads

NUMBERS_AT_ONCE = 1 << 21  # 16 MB on each thread
LEAST_CURVES = 512  # that are worked on together, however long they are
LEAST_CURVES_FOR_MARGINS = 64
LEAST_WINDOWS = 4  # in a stretch of time, since each stretch also reads a window beyond its ends
DECIMALS = 9  # swings that agree to these are tied, as both of two weights always are
MOST_SHOWN = 10


def trajectories(result: Fit, window: int = 12, *, n_jobs: int | None = None) -> "Trajectories":
    """Follow each curve among the archetypes, in a window that is centred on each time.

    Nothing is worked out until it is asked for, and only `alpha`, `low` and `high` hold every
    curve's path.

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
    if not has_one_timeline(result):
        raise InputError(
            "Trajectories need columns that are dates or numbers, and the same for every indicator."
        )
    if not isinstance(window, Integral) or not 1 <= int(window) <= len(result.times):
        raise InputError(
            f"{option('window', window)} must be a whole number from 1 to {len(result.times):,}."
        )
    return Trajectories(Windows(result, int(window)), np.arange(len(result.curves)), n_jobs)


class _Swings(NamedTuple):
    """For each curve, the weight that swings most: its extremes, and their columns."""

    archetype: np.ndarray
    lowest: np.ndarray
    highest: np.ndarray
    lowest_at: np.ndarray
    highest_at: np.ndarray

    @classmethod
    def of(cls, tiles: list[np.ndarray]) -> "_Swings":
        """From the four extremes of each weight of some curves, in each stretch of time."""
        low, high, low_at, high_at = np.stack(tiles, axis=1)  # each is stretches x curves x k
        curves = np.arange(low.shape[1])
        archetype = (high.max(axis=0) - low.min(axis=0)).round(DECIMALS).argmax(axis=1)
        bottom = low[:, curves, archetype].argmin(axis=0), curves, archetype
        top = high[:, curves, archetype].argmax(axis=0), curves, archetype
        return cls(
            archetype, low[bottom], high[top], low_at[bottom].astype(int), high_at[top].astype(int)
        )


@dataclass(frozen=True, eq=False, repr=False)
class Trajectories(Displayed):
    """`alpha`, `low` and `high` have a row for each curve and archetype, and times in columns."""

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
        result = self.result
        levels = [result.curves[self.rows].to_flat_index(), result.curve_archetypes]
        index = pd.MultiIndex.from_product(levels, names=["curve", "archetype"])
        chunks = [np.concatenate(tiles, axis=2) for tiles in self._tiled(self.windows.paths)]
        paths = np.concatenate(chunks).reshape(len(index), -1)
        return pd.DataFrame(paths, index, result.times, copy=False)

    @property
    def low(self) -> pd.DataFrame:
        """With `high`, a 90% interval."""
        return self._interval.low

    @property
    def high(self) -> pd.DataFrame:
        return self._interval.high

    @cached_property
    def moved(self) -> pd.DataFrame:
        """For each curve, largest first: the widest swing of any weight, and when its ends were."""
        result = self.result
        swings = self._swings
        columns = {
            "moved": swings.highest - swings.lowest,
            "archetype": np.array(result.curve_archetypes, object)[swings.archetype],
            "lowest": swings.lowest,
            "lowest_at": result.times[swings.lowest_at],
            "highest": swings.highest,
            "highest_at": result.times[swings.highest_at],
        }
        return pd.DataFrame(columns, result.curves[self.rows]).iloc[self._order]

    @cached_property
    def _interval(self) -> Interval:
        margins = np.concatenate(
            self._run(self.windows.margins, self._chunks(LEAST_CURVES_FOR_MARGINS))
        )
        return Interval.about(self.alpha, margins.reshape(self.alpha.shape))

    @cached_property
    def _swings(self) -> _Swings:
        of_chunks = [_Swings.of(tiles) for tiles in self._tiled(self._extremes)]
        return _Swings(*map(np.concatenate, zip(*of_chunks, strict=True)))

    @property
    def _order(self) -> np.ndarray:
        return np.argsort(self._swings.lowest - self._swings.highest, kind="stable")

    def _extremes(self, rows: np.ndarray, times: slice) -> np.ndarray:
        paths = np.ascontiguousarray(self.windows.paths(rows, times))
        barred = self.windows.barred[times]
        paths[:, :, barred] = np.inf
        lowest = paths.min(axis=2)
        lowest_at = times.start + paths.argmin(axis=2)
        paths[:, :, barred] = -np.inf
        return np.array([lowest, paths.max(axis=2), lowest_at, times.start + paths.argmax(axis=2)])

    def _tiled(self, work: Callable[[np.ndarray, slice], np.ndarray]) -> list[list[np.ndarray]]:
        """For each chunk of curves, `work` on each stretch. Curves share the work of a time."""
        n_times = len(self.result.times)
        chunks = self._chunks(LEAST_CURVES)
        in_a_chunk = self.windows.curves.size * len(chunks[0])
        length = max(NUMBERS_AT_ONCE * n_times // in_a_chunk, LEAST_WINDOWS * self.window)
        stretches = [
            slice(first, min(first + length, n_times)) for first in range(0, n_times, length)
        ]
        tiles = self._run(lambda tile: work(*tile), list(product(chunks, stretches)))
        return [
            tiles[first : first + len(stretches)] for first in range(0, len(tiles), len(stretches))
        ]

    def _chunks(self, least: int) -> list[np.ndarray]:
        length = max(NUMBERS_AT_ONCE // self.windows.curves.size, least)
        return [self.rows[first : first + length] for first in range(0, len(self.rows), length)]

    def _run(self, work: Callable[[Any], np.ndarray], tasks: list[Any]) -> list[np.ndarray]:
        with using_threads(self.n_jobs):
            self.result._data("Following the curves", self.rows)
            return run_all(work, tasks)

    def _blocks(self) -> list[Block]:
        return [*TrajectoriesSection(self).tables()]


@dataclass
class TrajectoriesSection(Section):
    key = "trajectories"
    paths: Trajectories

    def tables(self) -> list[Table]:
        paths = self.paths
        moved = dated_in_words(
            paths.result, paths.moved.head(MOST_SHOWN), "lowest_at", "highest_at"
        )
        shown = pd.DataFrame({"curve": format_times(moved.index)})
        shown["weight on"] = moved["archetype"].map(paths.result._curve_title_of).to_numpy()
        for end in ("lowest", "highest"):
            shown[end] = list(map("{:z.2f} in {}".format, moved[end], moved[f"{end}_at"]))
        title = f"The curves that moved most, in a window of {paths.window}"
        return [Table("trajectories_moved", title, shown)]

    def files(self) -> dict[str, pd.DataFrame]:
        return {
            "trajectories_moved": headed(self.paths.moved, "curve"),
            "trajectories": self._long(),
        }

    def _long(self) -> pd.DataFrame:
        """A row for each curve and time, for as many of those that moved most as there is room."""
        result = self.paths.result
        n_times = len(result.times)
        in_a_row = result.k * (1 + len(Interval._fields))
        paths = self.paths.most_moved(max(MOST_WRITTEN_CELLS // (in_a_row * n_times), 1))
        levels = [format_times(result.curves[paths.rows]), format_times(result.times)]
        index = pd.MultiIndex.from_product(levels, names=["curve", "time"])

        def by_time(table: pd.DataFrame) -> pd.DataFrame:
            values = table.to_numpy().reshape(-1, result.k, n_times).swapaxes(1, 2)
            return pd.DataFrame(values.reshape(-1, result.k), index, result.curve_archetypes)

        ends = low_and_high(by_time(paths.low), by_time(paths.high))
        return pd.concat([by_time(paths.alpha), ends], axis=1)

    def values(self) -> dict[str, Any]:
        return {"moved": with_texts(first_movers(self.paths.moved), "lowest_at", "highest_at")}
