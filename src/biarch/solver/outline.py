"""A panel too large to copy, in a few coordinates for each row, and samples to stand in for it."""

from functools import partial
from typing import NamedTuple

import numpy as np

from biarch.parallel.blocks import Tally
from biarch.solver import clouds, kernels, sampling, shrink, tuning
from biarch.solver.data import Data
from biarch.solver.problem import Cloud, Problem, Targets
from biarch.solver.starts import Geometry, Side, side_of_times

FLAT_AXIS = 1e-12  # an axis with less than this share of the first one's spread is rounding
# Ridges, as shares of the diagonal, since the coordinates may be dependent.
REGRESSION_RIDGE = 1e-14
CALIBRATION_RIDGE = 1e-9


class Outline(NamedTuple):
    """A centred panel as about `coordinates.T @ basis`.

    The first coordinate is 1, and the rest are principal. Each sample is calibrated: it is given
    the panel's own means and covariances in them. Those settle most of an RSS, so that little is
    left to the sample's luck.
    """

    data: Data
    centre: np.ndarray
    total: float
    ranking_sample: Targets  # the large one, which ranks minima. The small ones are drawn from it.
    importance: np.ndarray  # of its rows
    n_leg_rows: int  # in a small sample
    extremes: np.ndarray  # the rows to build archetypes from, until fits nominate their own
    faithfulness: float
    times: Cloud | None  # of the whole panel, if the fit is to be faithful

    @classmethod
    def of(
        cls,
        data: Data,
        survey: sampling.Survey,
        per_side: int,
        faithfulness: float,
        effort: float,
        rng: np.random.Generator,
    ) -> "Outline":
        """For fits of up to `per_side` archetypes on a side."""
        luck = sampling.draw_luck(data.shape[0], rng)
        n_leg_rows = max(tuning.LEG_ROWS, tuning.ROWS_EACH * per_side)
        small, _ = shrink.sampled(data, survey.importance, n_leg_rows, luck)
        mean = small.centre(per_column=True)
        axes = _principal_axes(Problem.of(small, mean), per_side, rng)

        n_ranking_rows = max(round(tuning.RANKING_ROWS * effort), n_leg_rows)
        rows, counts = sampling.priority_sample(survey.importance, n_ranking_rows, luck)
        projection = _Projection(
            mean, axes, data.column_weights, n_leading=per_side + 2, rows=rows, counts=counts
        )
        tally = data.rows.reduce(partial(_outline_chunk, projection))
        gram, sums, moments = tally.sums
        coordinates, leading_leverage, leverage = tally.per_row

        # The basis is the regression of the panel on its coordinates.
        basis = np.linalg.solve(gram + REGRESSION_RIDGE * np.diag(gram.diagonal()), sums)
        basis[0] += mean - survey.centre
        basis[:, data.column_weights == 0] = 0  # whatever they hold, it must have no effect
        times = _times(small, survey.centre, projection, gram, basis) if faithfulness else None
        weights = data.row_weights
        sample = Targets(coordinates, True, basis, weights[rows], data.column_weights)

        n_extreme = round(tuning.EXTREME_ROWS * effort)
        extremes = [
            sampling.highest(leading_leverage, weights, n_extreme),
            # A fit mostly sees the leading axes. But a rare row, far out on a lesser one, can make
            # the best archetype.
            sampling.highest(leverage, weights, 2 * n_extreme),
            sampling.highest(survey.importance / luck, weights, tuning.ROWS_EACH * per_side),
            np.array(data.anchor_rows, int),
        ]
        return cls(
            data=data,
            centre=survey.centre,
            total=survey.total,
            ranking_sample=_calibrated(sample, counts, moments),
            importance=survey.importance[rows] * counts,
            n_leg_rows=n_leg_rows,
            extremes=np.unique(np.concatenate(extremes)),
            faithfulness=faithfulness,
            times=times,
        )

    def ranking_problem(self, rows: np.ndarray) -> Problem:
        """The large sample, to be fitted by archetypes that are built from these rows."""
        problem = Problem.of(self.data.subset(rows), self.centre)
        problem = problem._replace(targets=self.ranking_sample, total=self.total)
        return clouds.faithful(problem, self.faithfulness, self.times)

    def leg_geometry(self, ranking_problem: Problem, rng: np.random.Generator) -> Geometry:
        """The same problem with a new small sample, ready to be searched."""
        large = self.ranking_sample
        luck = sampling.draw_luck(len(large.row_weights), rng)
        rows, counts = sampling.priority_sample(self.importance, self.n_leg_rows, luck)
        moments = _moments(large.values, large.row_weights, left_out=rows[counts == 1])
        small = large._replace(values=large.values[:, rows], row_weights=large.row_weights[rows])
        problem = ranking_problem._replace(targets=_calibrated(small, counts, moments))

        roots = np.sqrt(large.column_weights)[:, None]
        span = shrink.orthonormal(large.basis.T * roots)
        points = problem.rows @ (span * roots)
        # A fit's mixtures are those of the sample, and not of the rows that it is built from.
        row_side = Side(points, np.ones(len(points)), fitted=False)
        time_side = side_of_times(large.basis.T, problem)._replace(fitted=False)
        return Geometry(problem, row_side, time_side)


class _Projection(NamedTuple):
    """How rows get their coordinates, and which rows are to keep them."""

    mean: np.ndarray
    axes: np.ndarray
    column_weights: np.ndarray
    n_leading: int  # the coordinates that a fit mostly sees
    rows: np.ndarray  # of the large sample
    counts: np.ndarray  # how many rows each of them stands for

    def of(self, chunk: np.ndarray, weights: np.ndarray) -> tuple[Targets, np.ndarray]:
        """These rows about the mean, and their coordinates."""
        targets = Targets.of(chunk, self.mean, weights, self.column_weights)
        _, along = kernels.row_terms(targets, self.axes)
        return targets, np.vstack([np.ones(len(chunk)), np.where(weights > 0, along, 0)])


def _principal_axes(problem: Problem, per_side: int, rng: np.random.Generator) -> np.ndarray:
    """Scaled so that the rows' products with each, under the column weights, have variance 1."""
    weights = problem.targets.row_weights
    roots = np.sqrt(problem.targets.column_weights)[:, None]
    span = shrink.orthonormal(shrink.column_points(problem, per_side, rng) * roots)
    points = problem.rows @ (span * roots) * np.sqrt(weights / weights.sum())[:, None]
    _, spreads, rotation = np.linalg.svd(points, full_matrices=False)
    varied = spreads > FLAT_AXIS * spreads[0]
    whitening = rotation[varied] / spreads[varied, None]
    unweighted_span = span / np.where(roots > 0, roots, 1)
    return np.array(whitening @ unweighted_span.T, order="C")


def _times(
    sample: Data, centre: np.ndarray, projection: _Projection, gram: np.ndarray, basis: np.ndarray
) -> Cloud:
    """The panel's times: exactly as far as the basis spans them, and beyond as in the sample."""
    coordinates = projection.of(sample.values, sample.row_weights)[1]
    squares, directions = np.linalg.eigh(gram)
    rows = np.vstack([directions.T @ basis, sample.values])
    residuals = rows[len(basis) :]  # a view, so that the sample is not copied again
    residuals -= centre
    residuals -= coordinates.T @ basis
    residuals[:, sample.column_weights == 0] = 0
    weights = np.concatenate([np.maximum(squares, 0), sample.row_weights])
    return clouds.of_times(rows, weights, len(sample.time_weights))


def _outline_chunk(
    projection: _Projection, chunk: np.ndarray, weights: np.ndarray, first: int
) -> Tally:
    """Sums for the basis and for calibration, the sample's coordinates, and all rows' leverage."""
    targets, coordinates = projection.of(chunk, weights)
    gram, sums = kernels.summarise_rows(targets, coordinates)

    start, stop = np.searchsorted(projection.rows, [first, first + len(chunk)])
    sampled = projection.rows[start:stop] - first
    # A row that stands only for itself is known exactly, and takes no part in calibration.
    certain = sampled[projection.counts[start:stop] == 1]
    moments = _moments(coordinates, weights, left_out=certain)

    squares = np.square(coordinates)
    leading_leverage = squares[: projection.n_leading].sum(axis=0)
    return Tally(
        sums=(gram, sums, moments),
        per_row=(coordinates[:, sampled], leading_leverage, squares.sum(axis=0)),
    )


def _moments(coordinates: np.ndarray, weights: np.ndarray, left_out: np.ndarray) -> np.ndarray:
    """Weighted sums of products. The first coordinate is 1, so [0, 0] is the total weight."""
    weighted = coordinates * weights
    weighted[:, left_out] = 0
    return weighted @ coordinates.T


def _calibrated(sample: Targets, counts: np.ndarray, moments: np.ndarray) -> Targets:
    """The sample, with the rows that stand for others moved to have the `moments` of all those."""
    values = np.array(sample.values, order="C")
    weights = sample.row_weights * counts
    drawn = counts > 1
    if drawn.any():
        total_weight = moments[0, 0]
        weights[drawn] *= total_weight / weights[drawn].sum()
        ridge = CALIBRATION_RIDGE * np.diag(moments.diagonal() + total_weight)
        # The map is triangular, so that no axis is disturbed by a lesser one.
        found = np.linalg.cholesky(_moments(values, weights, left_out=~drawn) + ridge)
        wanted = np.linalg.cholesky(moments + ridge)
        values[:, drawn] = wanted @ np.linalg.solve(found, values[:, drawn])
    return sample._replace(
        values=values,
        basis=np.array(sample.basis, order="C"),
        row_weights=weights,
        column_weights=np.array(sample.column_weights),
    )
