"""Indicators side by side, each on a scale that gives it its share of the loss."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from biarch.parallel.blocks import Rows, Tally, by_longer_side
from biarch.parallel.lazy import side_by_side
from biarch.parallel.matrices import fetch
from biarch.solver.data import Data

# Values are rounded at about 1e-16 of their size. Squares under this share of theirs are that.
ROUNDING = 1e-26


class Standing(NamedTuple):
    """An indicator enters the fit as (x - centre) * scale."""

    centre: float = 0.0
    scale: float = 1.0

    @classmethod
    def of(cls, data: Data, wanted_tss: float, two_sided: bool) -> "Standing":
        """An indicator that does not vary has no part in the fit."""
        means, variances = _column_moments(data)
        centre = float(np.average(means, weights=data.column_weights))
        if two_sided:  # the TSS is then about the grand mean
            variances = variances + (means - centre) ** 2
        weights = data.row_weights.sum() * data.column_weights
        tss = weights @ variances
        if not tss > ROUNDING * weights @ means**2:
            return cls(centre, 0.0)
        return cls(centre, float(np.sqrt(wanted_tss / tss)))

    def undo(self, values: np.ndarray) -> np.ndarray:
        return self.centre + values / (self.scale or 1)


def stacked(matrices: Sequence[Any], standings: Sequence[Standing]) -> Any:
    """Side by side, each at its standing. One indicator stands as it is, and is not copied."""
    if len(matrices) == 1:
        return matrices[0]
    return side_by_side(matrices, standings)


def _column_moments(data: Data) -> tuple[np.ndarray, np.ndarray]:
    """The weighted mean and variance of each column."""
    # Sums about a real curve lose no precision to a large level.
    reference = fetch(data.values, [int(data.row_weights.argmax())])[0]
    oriented, flipped = by_longer_side(data.values)
    if flipped:
        [sums] = Rows(oriented).reduce(partial(_of_times, reference, data.row_weights)).per_row
    else:
        [sums] = data.rows.reduce(partial(_of_curves, reference)).sums
    shifts, squares = sums / data.row_weights.sum()
    return reference + shifts, np.maximum(squares - shifts**2, 0)


def _of_curves(reference: np.ndarray, curves: np.ndarray, weights: np.ndarray, _: int) -> Tally:
    return Tally((_sums(curves - reference, weights),))


def _of_times(
    reference: np.ndarray, weights: np.ndarray, times: np.ndarray, _: np.ndarray, first: int
) -> Tally:
    return Tally(per_row=(_sums(times.T - reference[first : first + len(times)], weights),))


def _sums(offsets: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Of the offsets, which are overwritten, and of their squares."""
    return np.array([weights @ offsets, weights @ np.square(offsets, out=offsets)])
