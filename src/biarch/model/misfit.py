"""How far the fitted values lie from the observed ones.

Every RSS and explained share is measured here.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from biarch.parallel.blocks import Rows, Tally, by_longer_side
from biarch.parallel.compiling import Matrix, Vector, entry
from biarch.parallel.matrices import SparseMatrix

Array = np.ndarray

# A residual under 1e-14 of its value is the rounding of floats, and this is that share squared.
SQUARED_ROUNDING = 1e-28
COLUMN_ROUNDING = 1e-12  # of its RSS, since its squares are summed about the fitted mean
LEAST_MASS = 1e-300  # so that a block with no observed cells has a mean of 0

# The rows of the kernel's tables of weighted sums.
MASS = 0  # of the weights alone
DEVIATIONS = 1  # from a reference value
SQUARES = 2  # of those deviations
RSS = 3
N_SUMS = 4


class Lines(NamedTuple):
    """Sums over the observed cells of each curve, or of each time, weighted by the other side."""

    mass: Array  # the sum of the weights
    mean: Array
    squares: Array  # about that mean
    rss: Array

    @classmethod
    def of(cls, sums: Array, reference: Array) -> "Lines":
        """From the kernel's sums, which are about `reference`."""
        mass = sums[MASS]
        shift = np.divide(sums[DEVIATIONS], mass, out=np.zeros_like(mass), where=mass > 0)
        squares = np.maximum(sums[SQUARES] - shift * sums[DEVIATIONS], 0)
        return cls(mass=mass, mean=reference + shift, squares=squares, rss=sums[RSS])

    def root_mean(self, squares: Array) -> Array:
        """Each line's root mean square, from its sum of `squares`. NaN if it has no weight."""
        unknown = np.full(len(squares), np.nan)
        return np.sqrt(np.divide(squares, self.mass, out=unknown, where=self.mass > 0))


class Misfit(NamedTuple):
    """The sums of each row and of each column, from which those of the whole panel follow."""

    rows: Lines
    columns: Lines
    column_weights: Array

    @property
    def rss(self) -> float:
        return self._above_rounding(self.column_weights @ self.columns.rss)

    @property
    def mass(self) -> float:
        """The total weight of the observed cells."""
        return float(self.column_weights @ self.columns.mass)

    @property
    def column_sums(self) -> Array:
        """Each column's RSS, and its sum of squares about its mean, or 0 if that is rounding."""
        columns = self.columns
        rounding = COLUMN_ROUNDING * columns.rss + SQUARED_ROUNDING * columns.mass * columns.mean**2
        return np.array([columns.rss, np.where(columns.squares > rounding, columns.squares, 0)])

    def tss(self, centre: Array | float) -> float:
        """The sum of squares about `centre`."""
        within_columns = self.columns.squares
        between_columns = self.columns.mass * (self.columns.mean - centre) ** 2
        return self._above_rounding(self.column_weights @ (within_columns + between_columns))

    def centre(self, grand_mean: bool, blocks: int = 1) -> Array:
        """The mean of each column, or of each block of them."""
        if not grand_mean:
            return self.columns.mean
        mass = (self.column_weights * self.columns.mass).reshape(blocks, -1)
        means = self.columns.mean.reshape(blocks, -1)
        block_means = np.vecdot(mass, means) / np.maximum(mass.sum(axis=1), LEAST_MASS)
        return np.repeat(block_means, means.shape[1])

    def _above_rounding(self, squares: float) -> float:
        """0 if they are no more than the rounding of the values."""
        mass = self.column_weights * self.columns.mass
        rounding = SQUARED_ROUNDING * mass @ self.columns.mean**2
        if squares > rounding:
            return float(squares)
        return 0.0


class _Side(NamedTuple):
    """The rows or the columns. The fitted values are the product of the two sides' factors."""

    factor: Array  # archetypes x lines
    weights: Array
    means: Array  # of each line's fitted values


def measure(
    values: Any, alpha: Array, profiles: Array, row_weights: Array, column_weights: Array
) -> Misfit:
    """`values`, with NaN in the gaps, against `alpha.T @ profiles`."""
    # Sums of squares are taken about the fitted means, so that a large level costs no precision.
    row_means = (profiles @ column_weights / column_weights.sum()) @ alpha
    column_means = (alpha @ row_weights / row_weights.sum()) @ profiles
    rows = _Side(alpha, row_weights, row_means)
    columns = _Side(profiles, column_weights, column_means)

    oriented, flipped = by_longer_side(values)
    if isinstance(values, SparseMatrix) and not np.isnan(values.by_row.data).any():
        row_sums = _sparse_sums(values.by_row, rows, columns)
        column_sums = _sparse_sums(values.T.by_row, rows=columns, columns=rows)
    elif flipped:
        column_sums, row_sums = _pass(oriented, rows=columns, columns=rows)
    else:
        row_sums, column_sums = _pass(oriented, rows, columns)
    return Misfit(
        rows=Lines.of(row_sums, row_means),
        columns=Lines.of(column_sums, column_means),
        column_weights=column_weights,
    )


def measure_unfitted(values: Any, row_weights: Array, column_weights: Array) -> Misfit:
    """Against zeros, for the means and the squares of the values themselves."""
    n_rows, n_columns = values.shape
    zeros = np.zeros((1, n_columns))
    return measure(values, np.ones((1, n_rows)), zeros, row_weights, column_weights)


def _sparse_sums(matrix: Any, rows: _Side, columns: _Side) -> Array:
    """Of each row, with the squares multiplied out. Mostly zeros have no level to cancel."""
    weighted = columns.factor * columns.weights
    mass = columns.weights.sum()
    totals = matrix @ columns.weights
    squares = matrix.power(2) @ columns.weights
    less_twice_the_data = weighted @ columns.factor.T @ rows.factor - 2 * (matrix @ weighted.T).T
    sums = np.empty((N_SUMS, len(totals)))
    sums[MASS] = mass
    sums[DEVIATIONS] = totals - mass * rows.means
    sums[SQUARES] = squares - rows.means * (2 * totals - mass * rows.means)
    sums[RSS] = np.maximum(squares + (rows.factor * less_twice_the_data).sum(axis=0), 0)
    return sums


def _pass(values: Any, rows: _Side, columns: _Side) -> tuple[Array, Array]:
    """The sums of each row and of each column of a matrix that is read in chunks."""
    tally = Rows(values, rows.weights).reduce(partial(_chunk, rows.factor, rows.means, columns))
    [row_sums] = tally.per_row
    [column_sums] = tally.sums
    return row_sums, column_sums


def _chunk(
    factor: Array, means: Array, columns: _Side, chunk: Array, weights: Array, first: int
) -> Tally:
    here = slice(first, first + len(chunk))
    rows = _Side(factor[:, here], weights, means[here])
    row_stride, column_stride = chunk.strides
    is_stored_by_column = abs(row_stride) < abs(column_stride)
    if is_stored_by_column:  # the kernel can then read its transpose in order
        column_sums, row_sums = _sums_in_memory(chunk.T, rows=columns, columns=rows)
    else:
        row_sums, column_sums = _sums_in_memory(chunk, rows, columns)
    return Tally(sums=(column_sums,), per_row=(row_sums,))


def _sums_in_memory(values: Array, rows: _Side, columns: _Side) -> tuple[Array, Array]:
    # The vectors are copied, since the kernel takes only contiguous and writable ones.
    return _sums(
        values=np.require(values, np.float64, ["C_CONTIGUOUS", "ALIGNED"]),
        fitted=rows.factor.T @ columns.factor,
        row_weights=np.array(rows.weights),
        row_means=np.array(rows.means),
        column_weights=np.array(columns.weights),
        column_means=np.array(columns.means),
    )


@entry(Matrix.copy(readonly=True), Matrix, Vector, Vector, Vector, Vector)
def _sums(
    values: Array,
    fitted: Array,
    row_weights: Array,
    row_means: Array,
    column_weights: Array,
    column_means: Array,
) -> tuple[Array, Array]:
    n_rows, n_columns = values.shape
    rows = np.zeros((N_SUMS, n_rows))
    columns = np.zeros((N_SUMS, n_columns))
    for i in range(n_rows):
        mass = deviations = squares = rss = 0.0
        for t in range(n_columns):
            # A gap needs a value of 0 as well as a weight of 0, since 0 times NaN is NaN.
            is_gap = np.isnan(values[i, t])
            weight = 0.0 if is_gap else column_weights[t]
            value = 0.0 if is_gap else values[i, t]
            mass += weight
            deviations += weight * (value - row_means[i])
            squares += weight * (value - row_means[i]) ** 2
            rss += weight * (value - fitted[i, t]) ** 2
        rows[MASS, i] = mass
        rows[DEVIATIONS, i] = deviations
        rows[SQUARES, i] = squares
        rows[RSS, i] = rss

        for t in range(n_columns):
            is_gap = np.isnan(values[i, t])
            weight = 0.0 if is_gap else row_weights[i]
            value = 0.0 if is_gap else values[i, t]
            columns[MASS, t] += weight
            columns[DEVIATIONS, t] += weight * (value - column_means[t])
            columns[SQUARES, t] += weight * (value - column_means[t]) ** 2
            columns[RSS, t] += weight * (value - fitted[i, t]) ** 2
    return rows, columns
