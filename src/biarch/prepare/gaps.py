"""One pass that finds the gaps in a panel, and refuses values that cannot be fitted."""

from typing import NamedTuple

import numpy as np

from biarch.errors import InputError, listing
from biarch.panel.labelled import Panel
from biarch.parallel.blocks import Rows, Tally, by_longer_side
from biarch.parallel.matrices import SparseMatrix, fetch

LARGEST = 1e100  # squares of larger numbers, summed, could overflow
NOWHERE = -1  # in the place of a column, for a row with no value that is too large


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
            in_rows=self.in_rows + np.bincount(rows, minlength=len(self.in_rows)),
            in_columns=self.in_columns + np.bincount(columns, minlength=len(self.in_columns)),
        )


def find_gaps(panel: Panel) -> Gaps:
    """Count the gaps. A value that is infinite, or too large to square, raises InputError."""
    if isinstance(panel.values, SparseMatrix) and _is_clean(panel.values.by_row.data[None]):
        return Gaps(*(np.zeros(length, np.int32) for length in panel.values.shape))
    values, flipped = by_longer_side(panel.values)
    tally = Rows(values).reduce(_count_chunk)
    in_rows, too_large = tally.per_row
    [in_columns] = tally.sums
    in_columns = in_columns.astype(np.int32)

    refused_rows = np.flatnonzero(too_large != NOWHERE)
    if len(refused_rows):
        row = int(refused_rows[0])
        column = int(too_large[row])
        if flipped:
            row, column = column, row
        raise _too_large_error(panel, row, column)
    if flipped:
        return Gaps(in_rows=in_columns, in_columns=in_rows)
    return Gaps(in_rows, in_columns)


def _too_large_error(panel: Panel, row: int, column: int) -> InputError:
    value = float(fetch(panel.values, [row])[0, column])
    if np.isinf(value):
        cause = "is infinite"
    else:
        cause = f"({value:.3g}) is beyond the limit of {LARGEST:g}"
    return InputError(f"The value at {panel.place(row, column)} {cause}. Use NaN for a gap.")


def require_values(lacking: np.ndarray, length: int, labels: object, kind: str) -> None:
    """Refuse lines that lack all of their cells."""
    is_empty = lacking == length
    if is_empty.any():
        empty = np.asarray(labels, dtype=object)[is_empty]
        raise InputError(f"There are no values in {kind} {listing(empty)}.")


def _count_chunk(chunk: np.ndarray, *_: object) -> Tally:
    """The gaps in each column and in each row, and each row's first value that is too large."""
    n_rows, n_columns = chunk.shape
    too_large = np.full(n_rows, NOWHERE, np.int32)
    if _is_clean(chunk):
        return Tally(sums=(np.zeros(n_columns),), per_row=(np.zeros(n_rows, np.int32), too_large))

    highest = float(np.fmax.reduce(chunk, axis=None))
    lowest = float(np.fmin.reduce(chunk, axis=None))
    if max(highest, -lowest) > LARGEST:
        is_beyond = np.abs(chunk, dtype=np.float64) > LARGEST
        too_large[:] = np.where(is_beyond.any(axis=1), is_beyond.argmax(axis=1), NOWHERE)

    missing = np.isnan(chunk).astype(np.float32)  # BLAS counts several times as fast as a sum
    in_columns = np.ones(n_rows, np.float32) @ missing
    in_rows = missing @ np.ones(n_columns, np.float32)
    return Tally(sums=(in_columns.astype(float),), per_row=(in_rows.astype(np.int32), too_large))


def _is_clean(chunk: np.ndarray) -> bool:
    """BLAS reads fastest, and a modest sum of squares shows that no cell is NaN or too large."""
    if chunk.dtype.kind != "f":
        return True
    row_stride, column_stride = chunk.strides
    if abs(row_stride) < abs(column_stride):  # read it in the order in which it is stored
        chunk = chunk.T
    with np.errstate(all="ignore"):
        return float(np.vecdot(chunk, chunk).sum()) < LARGEST**2
