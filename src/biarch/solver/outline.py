"""A panel too large to copy, in a few coordinates for each row, and samples that stand in for it."""

from functools import partial
from typing import NamedTuple

import numpy as np

from biarch.parallel.blocks import Tally
from biarch.solver import kernels, sampling, shrink, tuning
from biarch.solver.data import Data
from biarch.solver.problem import Problem, Targets
from biarch.solver.starts import Geometry, Side, side_of_times


class Outline(NamedTuple):
    """The centred panel is about `coordinates.T @ basis`. The first coordinate is 1, and the rest are principal.

    Each sample is given the panel's own means and covariances in them. Those settle most of an RSS, so that little is
    left to the sample's luck.
    """

    data: Data
    centre: np.ndarray
    total: float
    judges: Targets  # the large sample, which ranks minima, and from which the small ones are drawn
    importance: np.ndarray  # of its rows
    few: int  # the rows in a small sample
    extremes: np.ndarray  # the rows to build archetypes from, until fits nominate their own

    @classmethod
    def of(
        cls, data: Data, survey: sampling.Survey, size: int, effort: float, rng: np.random.Generator
    ) -> "Outline":
        """For fits of up to `size` archetypes a side."""
        weights, luck = data.row_weights, 1 - rng.random(data.shape[0])
        few = max(tuning.LEG_ROWS, tuning.ROWS_EACH * size)
        sample, _ = shrink.sampled(data, survey.importance, few, luck)
        mean = sample.centre(per_column=True)
        axes = _principal_axes(Problem.of(sample, mean), size, rng)
        rows, counts = sampling.priority_sample(
            survey.importance, max(round(tuning.JUDGES * effort), few), luck
        )
        tally = data.rows.reduce(
            partial(_outline_chunk, mean, axes, data.column_weights, size, rows, counts)
        )
        (gram, sums, rest), (coordinates, leading, overall) = tally.sums, tally.per_row
        basis = np.linalg.solve(gram + 1e-14 * np.diag(gram.diagonal()), sums)  # by regression
        basis[0] += mean - survey.centre
        basis[:, data.column_weights == 0] = 0  # whatever they hold, it has no effect
        judges = _calibrated(coordinates, weights[rows], counts, rest, basis, data.column_weights)
        # A fit mostly sees the leading axes. But a rare row, far out on a lesser one, can make the best archetype.
        count, drawn = round(tuning.EXTREME_ROWS * effort), tuning.ROWS_EACH * size
        wanted = (leading, count), (overall, 2 * count), (survey.importance / luck, drawn)
        extremes = np.unique(
            np.concatenate([sampling.highest(line, weights, each) for line, each in wanted])
        )
        return cls(
            data,
            survey.centre,
            survey.total,
            judges,
            survey.importance[rows] * counts,
            few,
            extremes,
        )

    def judging(self, rows: np.ndarray) -> Problem:
        """The large sample, to be fitted by archetypes that are built from these rows."""
        return Problem.of(self.data.subset(rows), self.centre)._replace(
            targets=self.judges, total=self.total
        )

    def searching(self, judging: Problem, rng: np.random.Generator) -> Geometry:
        """The same problem with a new small sample."""
        coordinates, _, basis, weights, widths = self.judges
        rows, counts = sampling.priority_sample(
            self.importance, self.few, 1 - rng.random(len(weights))
        )
        rest = _moments(coordinates, weights, rows[counts == 1])
        problem = judging._replace(
            targets=_calibrated(coordinates[:, rows], weights[rows], counts, rest, basis, widths)
        )
        roots = np.sqrt(widths)[:, None]
        points = problem.rows @ (np.linalg.qr(basis.T * roots)[0] * roots)
        times = side_of_times(basis.T, problem)._replace(fitted=False)
        return Geometry(problem, Side(points, np.ones(len(points)), fitted=False), times)


def _principal_axes(problem: Problem, size: int, rng: np.random.Generator) -> np.ndarray:
    """Scaled so that the rows' products with each, under the column weights, have a variance of 1."""
    weights, roots = problem.targets.row_weights, np.sqrt(problem.targets.column_weights)[:, None]
    span = np.linalg.qr(shrink.column_points(problem, size, rng) * roots)[0]
    points = problem.rows @ (span * roots) * np.sqrt(weights / weights.sum())[:, None]
    _, spreads, turn = np.linalg.svd(points, full_matrices=False)
    varied = spreads > 1e-12 * spreads[0]
    return np.array(
        turn[varied] / spreads[varied, None] @ (span / np.where(roots > 0, roots, 1)).T, order="C"
    )


def _outline_chunk(
    mean: np.ndarray,
    axes: np.ndarray,
    widths: np.ndarray,
    size: int,
    rows: np.ndarray,
    counts: np.ndarray,
    chunk: np.ndarray,
    weights: np.ndarray,
    first: int,
) -> Tally:
    """Sums for the basis and for calibration, the coordinates of the sampled `rows`, and how far out every row is."""
    targets, here = (
        Targets.of(chunk, mean, weights, widths),
        slice(*np.searchsorted(rows, [first, first + len(chunk)])),
    )
    coordinates = np.vstack(
        [np.ones(len(chunk)), np.where(weights > 0, kernels.row_terms(targets, axes)[1], 0)]
    )
    sampled, squares = rows[here] - first, np.square(coordinates)
    sums = (
        *kernels.summarise_rows(targets, coordinates),
        _moments(coordinates, weights, sampled[counts[here] == 1]),
    )
    return Tally(
        sums, (coordinates[:, sampled], squares[: size + 2].sum(axis=0), squares.sum(axis=0))
    )


def _moments(coordinates: np.ndarray, weights: np.ndarray, left_out: np.ndarray) -> np.ndarray:
    weighted = coordinates * weights
    weighted[:, left_out] = 0
    return weighted @ coordinates.T


def _calibrated(
    coordinates: np.ndarray,
    weights: np.ndarray,
    counts: np.ndarray,
    rest: np.ndarray,
    basis: np.ndarray,
    widths: np.ndarray,
) -> Targets:
    """A sample in which the rows that stand for others have been moved to have the moments of all those, `rest`.

    The map is triangular, so that no axis is disturbed by a lesser one.
    """
    values, weights, drawn = np.array(coordinates, order="C"), weights * counts, counts > 1
    if drawn.any():
        weights[drawn] *= rest[0, 0] / weights[drawn].sum()
        ridge = 1e-9 * np.diag(rest.diagonal() + rest[0, 0])
        found, wanted = (
            np.linalg.cholesky(each + ridge) for each in (_moments(values, weights, ~drawn), rest)
        )
        values[:, drawn] = wanted @ np.linalg.solve(found, values[:, drawn])
    return Targets(values, True, np.array(basis, order="C"), weights, np.array(widths))
