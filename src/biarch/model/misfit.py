"""How far the fitted values lie from the observed ones. Every RSS and explained share is measured here."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from biarch.parallel.blocks import Rows, Tally, by_longer_side
from biarch.parallel.compiling import Matrix, Vector, entry

Array = np.ndarray


class Lines(NamedTuple):
    """Sums over the observed cells of each curve, or of each time, weighted by the other side."""

    mass: Array
    mean: Array
    squares: Array  # about that mean
    rss: Array

    @classmethod
    def of(cls, sums: Array, reference: Array) -> "Lines":
        mass, first, second, rss = sums
        shift = np.divide(first, mass, out=np.zeros_like(first), where=mass > 0)
        return cls(mass, reference + shift, np.maximum(second - shift * first, 0), rss)

    def root_mean(self, squares: Array) -> Array:
        return np.sqrt(
            np.divide(squares, self.mass, out=np.full(len(squares), np.nan), where=self.mass > 0)
        )


class Misfit(NamedTuple):
    rows: Lines
    columns: Lines
    column_weights: Array

    @property
    def rss(self) -> float:
        return self._above_rounding(self.column_weights @ self.columns.rss)

    @property
    def mass(self) -> float:
        return float(self.column_weights @ self.columns.mass)

    def tss(self, centre: Array | float) -> float:
        columns = self.columns
        return self._above_rounding(
            self.column_weights @ (columns.squares + columns.mass * (columns.mean - centre) ** 2)
        )

    def centre(self, grand_mean: bool, blocks: int = 1) -> Array:
        """The mean of each column, or of each block of them."""
        if not grand_mean:
            return self.columns.mean
        mass, means = (
            (self.column_weights * self.columns.mass).reshape(blocks, -1),
            self.columns.mean.reshape(blocks, -1),
        )
        return np.repeat(
            np.vecdot(mass, means) / np.maximum(mass.sum(axis=1), 1e-300), means.shape[1]
        )

    def _above_rounding(self, squares: float) -> float:
        """0 if they are no more than the rounding of the values."""
        rounding = 1e-28 * (self.column_weights * self.columns.mass) @ self.columns.mean**2
        return float(squares) if squares > rounding else 0.0


def measure(
    values: Any, alpha: Array, profiles: Array, row_weights: Array, column_weights: Array
) -> Misfit:
    """`values`, with NaN in the gaps, against `alpha.T @ profiles`."""
    oriented, flipped = by_longer_side(values)
    # Sums of squares are taken about the fitted means, so that a large level costs no precision.
    row_means = (profiles @ column_weights / column_weights.sum()) @ alpha
    column_means = (alpha @ row_weights / row_weights.sum()) @ profiles
    sides = [(alpha, row_weights, row_means), (profiles, column_weights, column_means)][
        :: -1 if flipped else 1
    ]
    tally = Rows(oriented, sides[0][1]).reduce(partial(_chunk, sides[0][0], sides[0][2], sides[1]))
    rows, columns = [tally.per_row[0], tally.sums[0]][:: -1 if flipped else 1]
    return Misfit(Lines.of(rows, row_means), Lines.of(columns, column_means), column_weights)


def _chunk(
    factor: Array, means: Array, other: tuple[Array, ...], chunk: Array, weights: Array, first: int
) -> Tally:
    rows = slice(first, first + len(chunk))
    own = factor[:, rows], weights, means[rows]
    by_column = abs(chunk.strides[0]) < abs(chunk.strides[1])
    outer, inner = (other, own) if by_column else (own, other)
    values = np.require(chunk.T if by_column else chunk, np.float64, ["C", "A"])
    sums = _sums(
        values, outer[0].T @ inner[0], *(np.array(part) for part in (*outer[1:], *inner[1:]))
    )
    along, across = sums[::-1] if by_column else sums
    return Tally((across,), (along,))


@entry(Matrix.copy(readonly=True), Matrix, Vector, Vector, Vector, Vector)
def _sums(
    values: Array,
    fitted: Array,
    row_weights: Array,
    row_means: Array,
    column_weights: Array,
    column_means: Array,
) -> tuple[Array, Array]:
    n, m = values.shape
    rows, columns = np.zeros((4, n)), np.zeros((4, m))
    for i in range(n):
        mass = first = second = rss = 0.0
        for t in range(m):
            weight = column_weights[t] if values[i, t] == values[i, t] else 0.0
            value = values[i, t] if values[i, t] == values[i, t] else 0.0
            mass += weight
            first += weight * (value - row_means[i])
            second += weight * (value - row_means[i]) ** 2
            rss += weight * (value - fitted[i, t]) ** 2
        rows[0, i], rows[1, i], rows[2, i], rows[3, i] = mass, first, second, rss
        for t in range(m):
            weight = row_weights[i] if values[i, t] == values[i, t] else 0.0
            value = values[i, t] if values[i, t] == values[i, t] else 0.0
            columns[0, t] += weight
            columns[1, t] += weight * (value - column_means[t])
            columns[2, t] += weight * (value - column_means[t]) ** 2
            columns[3, t] += weight * (value - fitted[i, t]) ** 2
    return rows, columns
