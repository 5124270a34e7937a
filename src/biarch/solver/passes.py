"""The passes that read all of the data."""

from functools import partial
from typing import NamedTuple

import numpy as np

from biarch.parallel.blocks import Tally, leading
from biarch.solver import kernels
from biarch.solver.data import Data
from biarch.solver.problem import targets_of
from biarch.solver.state import Targets


class Measure(NamedTuple):
    """Each row's best weights, and what they leave unexplained. Only observed cells count."""

    alpha: np.ndarray  # k x n
    row_rss: np.ndarray  # weighted by column
    column_rss: np.ndarray  # weighted by row
    row_mass: np.ndarray  # the column weights that each row observes
    column_mass: np.ndarray  # the row weights that each column observes
    column_mean: np.ndarray
    column_squares: np.ndarray  # about the column's mean

    def squares_about(self, centre: np.ndarray | float, column_weights: np.ndarray) -> float:
        return float(column_weights @ (self.column_squares + self.column_mass * (self.column_mean - centre) ** 2))

    def totals(self, data: Data, about_grand_mean: bool) -> tuple[float, float]:
        """RSS and TSS. Each is 0 if it is no more than the rounding of the values."""
        mass = data.column_weights * self.column_mass
        centre = mass @ self.column_mean / mass.sum() if about_grand_mean else self.column_mean
        rss, tss = float(data.row_weights @ self.row_rss), self.squares_about(centre, data.column_weights)
        rounding = 1e-28 * (mass @ self.column_mean**2)
        return rss * bool(rss > rounding), tss * bool(tss > rounding)


def place(data: Data, profiles: np.ndarray) -> np.ndarray:
    """The best weights (k x n) of every row on `profiles`, of least norm where there are several."""
    return data.rows.reduce(partial(_place_chunk, profiles, np.array(data.column_weights), data.has_gaps)).per_row[0]


def measure(data: Data, profiles: np.ndarray, scored_on: np.ndarray | None = None) -> Measure:
    """Place every row on `profiles`, and measure its residuals from its mixture of `scored_on` (or them)."""
    scored_on = profiles if scored_on is None else scored_on
    tally = data.rows.reduce(partial(_measure_chunk, profiles, np.array(data.column_weights), data.has_gaps, scored_on))
    (column_rss, mass, first, second), (alpha, row_rss, row_mass) = tally.sums, tally.per_row
    shift = np.divide(first, mass, out=np.zeros_like(first), where=mass > 0)
    squares = np.maximum(second - shift * first, 0)
    return Measure(alpha, row_rss, column_rss, row_mass, mass, profiles.mean(axis=0) + shift, squares)


def summarise(
    data: Data, centre: np.ndarray, profiles: np.ndarray, slack: float, pull: np.ndarray | None = None
) -> tuple[tuple[np.ndarray, ...], np.ndarray]:
    """`kernels.summarise_rows` for centred `profiles`, and the rows that lie furthest along each `pull`."""
    weights = np.array(data.column_weights)
    tally = data.rows.reduce(partial(_summarise_chunk, centre, profiles, weights, data.has_gaps, slack, pull))
    scores, rows = tally.leaders or (np.zeros(0), np.zeros(0, np.int64))
    return tally.sums, np.unique(rows[np.isfinite(scores)])


def squared_lengths(data: Data, centre: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """Each centred row's squared length along `axes`. A gap counts as the centre."""
    return data.rows.reduce(partial(_length_chunk, centre, axes * data.column_weights, data.has_gaps)).per_row[0]


def _length_chunk(
    centre: np.ndarray, axes: np.ndarray, has_gaps: bool, chunk: np.ndarray, weights: np.ndarray, _: int
) -> Tally:
    if has_gaps and (missing := np.isnan(chunk)).any():
        chunk = np.where(missing, centre, chunk)
    coordinates = chunk @ axes.T - axes @ centre
    return Tally(per_row=(np.einsum("ij,ij->i", coordinates, coordinates),))


def _placed(
    profiles: np.ndarray, column_weights: np.ndarray, has_gaps: bool, chunk: np.ndarray, weights: np.ndarray
) -> tuple[Targets, np.ndarray]:
    centre = profiles.mean(axis=0)  # any centre will do, since the weights sum to 1
    targets = targets_of(chunk, centre, weights, column_weights, has_gaps)
    alpha = np.zeros((len(profiles), len(chunk)))
    kernels.place(*kernels.row_terms(targets, np.subtract(profiles, centre, order="C")), alpha, kernels.TIES_BROKEN)
    return targets, alpha


def _place_chunk(
    profiles: np.ndarray,
    column_weights: np.ndarray,
    has_gaps: bool,
    chunk: np.ndarray,
    weights: np.ndarray,
    _: int,
) -> Tally:
    return Tally(per_row=(_placed(profiles, column_weights, has_gaps, chunk, weights)[1],))


def _measure_chunk(
    profiles: np.ndarray,
    column_weights: np.ndarray,
    has_gaps: bool,
    scored_on: np.ndarray,
    chunk: np.ndarray,
    weights: np.ndarray,
    _: int,
) -> Tally:
    targets, alpha = _placed(profiles, column_weights, has_gaps, chunk, weights)
    values = targets.by_row
    centred = scored_on - profiles.mean(axis=0)
    residuals = (centred.T @ alpha).T if targets.by_column else alpha.T @ centred
    residuals -= values
    residuals *= residuals
    if targets.gap_columns.size:
        observed = np.equal(chunk, chunk, out=np.empty_like(residuals))
        residuals *= observed
        row_mass, mass = observed @ column_weights, weights @ observed
    else:
        row_mass, mass = np.full(len(chunk), column_weights.sum()), np.full(chunk.shape[1], weights.sum())
    first = weights @ values
    values *= values
    sums = weights @ residuals, mass, first, weights @ values
    return Tally(sums, (alpha, residuals @ column_weights, row_mass))


def _summarise_chunk(
    centre: np.ndarray,
    profiles: np.ndarray,
    column_weights: np.ndarray,
    has_gaps: bool,
    slack: float,
    pull: np.ndarray | None,
    chunk: np.ndarray,
    weights: np.ndarray,
    first: int,
) -> Tally:
    targets = targets_of(chunk, centre, weights, column_weights, has_gaps)
    alpha = np.zeros((len(profiles), len(chunk)))
    kernels.place(*kernels.row_terms(targets, np.array(profiles)), alpha, slack)
    sums = kernels.summarise_rows(targets, alpha)
    if pull is None:
        return Tally(sums)
    felt = pull.any(axis=0)  # in biarchetype analysis, only the few columns that theta uses
    used = slice(None) if felt.all() else np.flatnonzero(felt)
    values = targets.by_row[:, used]
    if targets.gap_columns.size:  # the fitted value stands in for the completed one, which would cost more
        values = np.where(np.isnan(chunk[:, used]), alpha.T @ profiles[:, used], values)
    scores = np.where(weights > 0, pull[:, used] @ values.T, -np.inf)
    return Tally(sums, leaders=leading(scores, first + np.arange(len(chunk))))
