"""What a fit keeps of its data in order to judge gaps and to meet new data. A model file holds all of it."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from biarch.model.ranges import margins
from biarch.parallel.blocks import Rows, Tally, by_longer_side
from biarch.parallel.matrices import fetch
from biarch.prepare.completion import Completer, CurveScores, learn_completer
from biarch.prepare.factors import persistence_of
from biarch.prepare.prepared import Prepared
from biarch.solver.data import by_block_transposed


@dataclass(frozen=True, eq=False)
class StoredDigest:
    completer: Completer
    curve_scores: CurveScores
    error: float  # the mean square over the observed cells
    persistence: float  # of those errors, from one time to the next
    alpha_margin: np.ndarray  # n x k
    gamma_margin: np.ndarray  # m x c
    checksums: tuple[np.ndarray, np.ndarray]  # of each curve, and of each time


@dataclass(frozen=True, eq=False)
class LiveDigest:
    """The same, each part worked out from the data when first asked for, so that a fit does not pay for it."""

    cells: Prepared
    arrays: Any
    error: float
    joint: "LiveDigest | None" = None  # of all the indicators, which decide the weights together

    @cached_property
    def completer(self) -> Completer:
        panel = self.cells.panel
        return self.cells.completer or learn_completer(
            panel.values, panel.positions, self.arrays.sample_weights, False
        )

    @cached_property
    def curve_scores(self) -> CurveScores:
        return self.completer.curve_scores(self.cells.panel.values)

    @cached_property
    def persistence(self) -> float:
        panel, learnt, rows = (
            self.cells.panel,
            self.cells.completer,
            np.flatnonzero(self.arrays.sample_weights),
        )
        if panel.positions is None or (
            learnt and learnt.smooth
        ):  # sparse values lie too far apart to share errors
            return 0.0
        rows = rows[:: len(rows) * panel.values.shape[1] // 200_000 + 1]
        return persistence_of(
            fetch(panel.values, rows) - self.arrays.alpha[rows] @ self.arrays.profiles
        )

    @cached_property
    def alpha_margin(self) -> np.ndarray:
        if self.joint:
            return self.joint.alpha_margin
        if not self.cells.gaps.total:
            return np.broadcast_to(0.0, self.arrays.alpha.shape)
        weights = self.cells.data.column_weights
        return margins(
            self.cells.panel.values, self.arrays.profiles, weights, self.error, self.persistence
        )

    @cached_property
    def gamma_margin(self) -> np.ndarray:
        gamma, data = self.arrays.gamma, self.cells.data
        if gamma is None:
            return np.zeros((len(self.cells.panel.times), 0))
        if self.joint:
            return self.joint.gamma_margin
        if not self.cells.gaps.total:
            return np.broadcast_to(0.0, gamma.T.shape)
        by_time = by_block_transposed(self.cells.panel.values, data.blocks)
        return margins(
            by_time,
            self.arrays.time_profiles,
            np.tile(data.row_weights, data.blocks),
            self.error,
            0,
        )

    @cached_property
    def checksums(self) -> tuple[np.ndarray, np.ndarray]:
        return checksums(self.cells.panel.values)


Digest = StoredDigest | LiveDigest


def checksums(values: Any) -> tuple[np.ndarray, np.ndarray]:
    """A number for each row, and for each column, that changes if any of its values changes in seven digits."""
    oriented, flipped = by_longer_side(values)
    tally = Rows(oriented).reduce(partial(_checksum_chunk, _keys(0, oriented.shape[1])))
    along, across = (
        (sums >> np.uint64(11)).astype(float) for sums in (tally.per_row[0], tally.sums[0])
    )
    return (across, along) if flipped else (along, across)


def _checksum_chunk(keys: np.ndarray, chunk: np.ndarray, _: np.ndarray, first: int) -> Tally:
    bits = (np.where(np.isnan(chunk), np.inf, chunk) + np.float64(0)).view(
        np.uint64
    )  # adding 0 turns -0 into 0
    bits += np.uint64(1 << 27)
    bits >>= np.uint64(28)
    return Tally((_keys(first, len(chunk)) @ bits,), (bits @ keys,))


def _keys(first: int, count: int) -> np.ndarray:
    """An odd, scrambled multiplier for each position."""
    keys = np.arange(first + 1, first + count + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    return (keys ^ keys >> np.uint64(29)) * np.uint64(0xBF58476D1CE4E5B9) | np.uint64(1)
