"""One pass that finds the gaps in a panel, and refuses values that cannot be fitted."""

from typing import NamedTuple

import numpy as np

from biarch.errors import InputError, listing
from biarch.panel.labelled import Panel
from biarch.parallel.blocks import Rows, Tally, by_longer_side
from biarch.parallel.matrices import fetch

LARGEST = 1e100  # squares of larger numbers, summed, could overflow


class Gaps(NamedTuple):
    """How many cells each row, and each column, lacks."""

    in_rows: np.ndarray
    in_columns: np.ndarray

    @property
    def total(self) -> int:
        return int(self.in_rows.sum())

    def with_cells(self, rows: np.ndarray, columns: np.ndarray) -> "Gaps":
        """These observed cells have become gaps too."""
        return Gaps(
            *(
                old + np.bincount(new, minlength=len(old))
                for old, new in zip(self, (rows, columns), strict=True)
            )
        )


def find_gaps(panel: Panel) -> Gaps:
    values, flipped = by_longer_side(panel.values)
    tally = Rows(values).reduce(_count_chunk)
    (across,), (along, too_large) = tally.sums, tally.per_row
    if (too_large >= 0).any():
        line = int((too_large >= 0).argmax())
        row, column = (int(too_large[line]), line) if flipped else (line, int(too_large[line]))
        value = float(fetch(panel.values, [row])[0, column])
        cause = (
            "is infinite"
            if np.isinf(value)
            else f"({value:.3g}) is beyond the limit of {LARGEST:g}"
        )
        raise InputError(f"The value at {panel.place(row, column)} {cause}. Use NaN for a gap.")
    across = across.astype(np.int32)
    return Gaps(across, along) if flipped else Gaps(along, across)


def require_values(lacking: np.ndarray, length: int, labels: object, kind: str) -> None:
    """Refuse lines that lack all of their cells."""
    if (empty := lacking == length).any():
        raise InputError(
            f"There are no values in {kind} {listing(np.asarray(labels, dtype=object)[empty])}."
        )


def _count_chunk(chunk: np.ndarray, weights: np.ndarray, _: int) -> Tally:
    n, m = chunk.shape
    too_large = np.full(n, -1, np.int32)
    with np.errstate(
        all="ignore"
    ):  # BLAS reads fastest, and a modest sum of squares clears every cell
        lines = chunk.T if abs(chunk.strides[0]) < abs(chunk.strides[1]) else chunk
        clean = chunk.dtype.kind != "f" or float(np.vecdot(lines, lines).sum()) < LARGEST**2
    if clean:
        return Tally((np.zeros(m),), (np.zeros(n, np.int32), too_large))
    missing = np.isnan(chunk)
    if (
        max(float(np.fmax.reduce(chunk, axis=None)), -float(np.fmin.reduce(chunk, axis=None)))
        > LARGEST
    ):
        beyond = np.abs(chunk, dtype=np.float64) > LARGEST
        too_large[:] = np.where(beyond.any(axis=1), beyond.argmax(axis=1), -1)
    marks = missing.astype(np.float32)  # BLAS counts several times as fast as a sum
    counts = np.ones(n, np.float32) @ marks, marks @ np.ones(m, np.float32)
    return Tally((counts[0].astype(float),), (counts[1].astype(np.int32), too_large))
