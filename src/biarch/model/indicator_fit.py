"""What a fit keeps of each indicator. A model file holds all of it, and none of the data.

Whatever takes a further pass over the data is deferred, so that a fit does not pay for it.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from biarch.deferred import Deferred
from biarch.model.arrays import Arrays
from biarch.model.checksums import Checksums
from biarch.model.ranges import margins
from biarch.parallel.blocks import Rows, Tally, by_longer_side
from biarch.parallel.matrices import ALL, fetch
from biarch.prepare.column_scale import ColumnScale
from biarch.prepare.completion import CurveScores
from biarch.prepare.factors import persistence_of
from biarch.prepare.filling import Completion, Smoothing, completion_of
from biarch.prepare.prepared import Prepared
from biarch.prepare.set_aside import SetAside
from biarch.prepare.smoothing import Smoother
from biarch.prepare.stacking import Standing
from biarch.prepare.steps import Steps
from biarch.solver.data import by_block_transposed

SAMPLED_CELLS = 200_000  # enough to settle a correlation


class Noise(NamedTuple):
    """The errors of a fit over the observed cells."""

    variance: float
    persistence: Deferred[float]  # their correlation from one time to the next

    @classmethod
    def of(cls, prepared: Prepared, arrays: Arrays, variance: float) -> "Noise":
        return cls(variance, Deferred(_persistence, prepared, arrays))


class Margins(NamedTuple):
    """How far the gaps of all the indicators together leave each weight undetermined."""

    alpha: Deferred[np.ndarray]  # n x k
    gamma: Deferred[np.ndarray]  # m x c

    @classmethod
    def of(cls, prepared: Prepared, arrays: Arrays, noise: Noise) -> "Margins":
        return cls(
            Deferred(_alpha_margins, prepared, arrays, noise),
            Deferred(_gamma_margins, prepared, arrays, noise),
        )


class Memory(NamedTuple):
    """What new data are met with."""

    curve_scores: Deferred[CurveScores]  # to complete a new time
    checksums: Deferred[Checksums]  # to tell what is known from what was revised
    drawn_times: Deferred[np.ndarray]  # (Xθ)ᵀ, among which a faithful fit places a new time

    @classmethod
    def of(cls, prepared: Prepared, steps: Steps, arrays: Arrays) -> "Memory":
        return cls(
            Deferred(_curve_scores, prepared, completion_of(steps)),
            Deferred(_checksums, prepared),
            Deferred(_drawn_times, prepared, arrays),
        )


@dataclass(frozen=True, eq=False)
class IndicatorFit:
    """In the indicator's own units, on the scale that was fitted."""

    times: pd.Index
    arrays: Arrays
    rss: float
    tss: float
    column_sums: np.ndarray  # each column's RSS, and its TSS about its own mean; NaN if not known
    stop_reason: str
    notes: tuple[str, ...]
    cautions: tuple[str, ...]  # those of the notes that deserve a look
    steps: Steps
    standing: Standing
    set_aside: SetAside
    given_times: pd.Index  # the columns of `set_aside`
    noise: Noise
    memory: Memory

    @property
    def completion(self) -> Completion:
        return completion_of(self.steps)

    @property
    def column_scale(self) -> ColumnScale | None:
        return next(iter(self.steps.of_kind(ColumnScale)), None)

    def core_in_units(self, values: np.ndarray, columns: Any = ALL) -> np.ndarray:
        """Values like Z, at these of its columns. Mixtures of scaled columns have no unit."""
        if self.column_scale is None:
            return self.steps.undo(values)
        if self.arrays.theta is not None:
            return values
        whole = np.zeros((*values.shape[:-1], len(self.times)))
        whole[..., columns] = values
        return self.steps.undo(whole)[..., columns]

    @property
    def smoother(self) -> Smoother | None:
        return next((step.smoother for step in self.steps.of_kind(Smoothing)), None)


def _persistence(prepared: Prepared, arrays: Arrays) -> float:
    # Sparse values lie too far apart to share their errors.
    if prepared.panel.positions is None or prepared.is_sparse:
        return 0.0
    rows = np.flatnonzero(arrays.sample_weights)
    rows = rows[:: len(rows) * prepared.data.shape[1] // SAMPLED_CELLS + 1]
    prepared.require_unchanged(rows)
    errors = fetch(prepared.panel.values, rows) - arrays.alpha[rows] @ arrays.profiles
    return persistence_of(errors)


def _alpha_margins(prepared: Prepared, arrays: Arrays, noise: Noise) -> np.ndarray:
    if not prepared.gaps.total:
        return np.broadcast_to(0.0, arrays.alpha.shape)
    prepared.require_unchanged()
    return margins(
        prepared.panel.values,
        arrays.profiles,
        weights=prepared.data.column_weights,
        error=noise.variance,
        persistence=noise.persistence.value,
    )


def _gamma_margins(prepared: Prepared, arrays: Arrays, noise: Noise) -> np.ndarray:
    if arrays.gamma is None:
        return np.zeros((len(prepared.panel.times), 0))
    if not prepared.gaps.total:
        return np.broadcast_to(0.0, arrays.gamma.T.shape)
    prepared.require_unchanged()
    data = prepared.data
    return margins(
        by_block_transposed(prepared.panel.values, data.blocks),
        arrays.time_profiles,
        weights=np.tile(data.row_weights, data.blocks),
        error=noise.variance,
        persistence=0,  # curves have no neighbours
    )


def _curve_scores(prepared: Prepared, completion: Completion) -> CurveScores:
    prepared.require_unchanged()
    return completion.completer.value.curve_scores(prepared.panel.values)


def _drawn_times(prepared: Prepared, arrays: Arrays) -> np.ndarray:
    """Without rows, unless the fit needs them."""
    if arrays.theta is None or not prepared.settings.faithfulness:
        return np.zeros((0, len(arrays.alpha)))
    prepared.require_unchanged()
    columns = np.flatnonzero(arrays.theta.any(axis=1))
    oriented, flipped = by_longer_side(prepared.data.values)
    if flipped:
        return arrays.theta[columns].T @ fetch(oriented, columns)
    [drawn] = Rows(oriented).reduce(partial(_drawn_chunk, arrays.theta[columns], columns)).per_row
    return drawn


def _drawn_chunk(theta: np.ndarray, columns: np.ndarray, chunk: np.ndarray, *_: object) -> Tally:
    return Tally(per_row=(theta.T @ chunk[:, columns].T,))


def _checksums(prepared: Prepared) -> Checksums:
    prepared.require_unchanged()
    return Checksums.of(prepared.panel.values)
