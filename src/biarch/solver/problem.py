"""Data laid out for the kernels."""

import numpy as np

from biarch.solver import kernels
from biarch.solver.data import Data
from biarch.solver.state import Problem, Targets

NO_BASIS = np.zeros((0, 0))
NO_GAPS = np.zeros(0, np.int64)


def problem_of(data: Data, centre: np.ndarray) -> Problem:
    """Data in memory, centred and laid out for the kernels."""
    rows = np.subtract(data.completed if data.has_gaps else data.values, centre, order="C")
    columns = np.array(rows.T, order="C")
    weights = np.array(data.row_weights), np.array(data.column_weights)
    if data.has_gaps:
        targets = targets_of(data.values, centre, *weights, has_gaps=True)
    else:  # the products run fastest along the longer axis
        tall = len(rows) > len(columns)
        targets = Targets(columns if tall else rows, tall, NO_BASIS, NO_GAPS, NO_GAPS, *weights)
    values = targets.by_row
    return Problem(
        targets, rows, columns, float(weights[0] @ np.einsum("ij,ij,j->i", values, values, weights[1])), True, True
    )


def targets_of(
    chunk: np.ndarray, centre: np.ndarray, row_weights: np.ndarray, column_weights: np.ndarray, has_gaps: bool
) -> Targets:
    """A centred float64 copy of a chunk, in the layout that is quickest to read it into."""
    has_gaps = has_gaps and bool(np.isnan(chunk).any())
    by_column = not has_gaps and abs(chunk.strides[0]) < abs(chunk.strides[1])
    values = np.subtract(chunk, centre, order="F" if by_column else "C", dtype=np.float64)
    gap_starts, gap_columns = kernels.extract_gaps(values) if has_gaps else (NO_GAPS, NO_GAPS)
    return Targets(
        values.T if by_column else values, by_column, NO_BASIS, gap_starts, gap_columns, row_weights, column_weights
    )
