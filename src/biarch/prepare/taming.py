"""A scale for panels that a few real, extreme cells would otherwise have to themselves."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from biarch.parallel.blocks import Rows, Tally, by_longer_side
from biarch.parallel.matrices import sample_of

FEW, DOMINANT = 0.01, 0.75  # this share of the cells, holding this share of the variation
LEAST_CELLS = 100
SAMPLED_CELLS = 100_000


@dataclass(frozen=True)
class Taming:
    """asinh about the median, in median deviations: nearly linear near the median, and logarithmic far from it."""

    level: float
    width: float

    def __call__(self, values: Any) -> Any:
        return np.arcsinh((values - np.float64(self.level)) / self.width)

    def undo(self, tamed: Any) -> Any:
        return self.level + self.width * np.sinh(tamed)


def median_and_deviation(sample: np.ndarray) -> tuple[float, float]:
    """Of the observed values. Ties at the median, such as zeros, do not narrow the deviation."""
    known = sample[~np.isnan(sample)]
    level = float(np.median(known)) if len(known) else 0.0
    deviations = np.abs(known[known != level] - level)
    return level, float(np.median(deviations)) if len(deviations) else abs(level) or 1.0


def taming_for(values: Any, weights: np.ndarray, far_out: bool) -> tuple[Taming | None, float]:
    """A taming if the panel needs one, and the share of its variation that a hundredth of its cells hold."""
    sample = sample_of(values, weights, SAMPLED_CELLS)
    if len(known := sample[~np.isnan(sample)]) < LEAST_CELLS:
        return None, 0.0
    mean, count = known.mean(), int(FEW * len(known))
    squares = np.partition((known - mean) ** 2, len(known) - count)
    rest, total = squares[:-count].mean() * (1 - FEW), squares.mean()
    # Where some cells are far out, a sample can miss the very ones that matter.
    if far_out and sample.size < np.count_nonzero(weights) * values.shape[1]:
        oriented, flipped = by_longer_side(values)
        used = weights > 0
        rows = Rows(oriented, None if flipped else used)
        sums = rows.reduce(
            partial(_squares_chunk, mean, used if flipped and not used.all() else None)
        ).sums[0]
        total = sums[0] / sums[1]
    share = float(1 - rest / total) if total > 0 else 0.0
    return Taming(*median_and_deviation(known)) if share > DOMINANT else None, share


def _squares_chunk(
    mean: float, columns: np.ndarray | None, chunk: np.ndarray, used: np.ndarray, _: int
) -> Tally:
    chunk = chunk if columns is None else chunk[:, columns]
    centred = ((chunk if used.all() else chunk[used]) - mean).ravel(order="K")
    if np.isnan(squares := centred @ centred):
        centred = centred[~np.isnan(centred)]
        squares = centred @ centred
    return Tally((np.array([squares, len(centred)]),))
