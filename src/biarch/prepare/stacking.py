"""Indicators side by side, each on a scale that gives it its share of the loss."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from biarch.parallel.blocks import Rows, Tally, by_longer_side
from biarch.parallel.lazy import side_by_side
from biarch.parallel.matrices import fetch
from biarch.solver.data import Data


class Standing(NamedTuple):
    """An indicator enters the fit as (x - centre) * scale."""

    centre: float = 0.0
    scale: float = 1.0

    @classmethod
    def of(cls, data: Data, say: float, two_sided: bool) -> "Standing":
        """The standing at which its TSS is `say`."""
        first = fetch(data.values, [int(data.row_weights.argmax())])[
            0
        ]  # sums about it lose no precision
        oriented, flipped = by_longer_side(data.values)
        rows = Rows(oriented) if flipped else data.rows
        tally = rows.reduce(partial(_moment_chunk, first, data.row_weights if flipped else None))
        [(shift, squares)] = np.array(tally.sums + tally.per_row) / data.row_weights.sum()
        means, weights = first + shift, data.column_weights
        centre = float(np.average(means, weights=weights))
        tss = (
            data.row_weights.sum()
            * weights
            @ (np.maximum(squares - shift**2, 0) + two_sided * (means - centre) ** 2)
        )
        varies = tss > 1e-26 * data.row_weights.sum() * weights @ means**2
        return cls(centre, float(np.sqrt(say / tss)) if varies else 0.0)

    def undo(self, values: np.ndarray) -> np.ndarray:
        return self.centre + values / (self.scale or 1)


def _moment_chunk(
    first: np.ndarray, others: np.ndarray | None, chunk: np.ndarray, own: np.ndarray, at: int
) -> Tally:
    """With `others`, the chunk's rows are times, and those are the curves' weights."""
    offsets, weights = (
        (chunk - first, own) if others is None else (chunk.T - first[at : at + len(chunk)], others)
    )
    sums = np.array([weights @ offsets, weights @ np.square(offsets, out=offsets)])
    return Tally((sums,)) if others is None else Tally(per_row=(sums,))


def stacked(matrices: Sequence[Any], standings: Sequence[Standing]) -> Any:
    """Side by side, each at its standing. One indicator stands as it is, and is not copied."""
    return matrices[0] if len(matrices) == 1 else side_by_side(matrices, standings)
