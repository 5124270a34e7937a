"""The passes that read all of the data."""

from functools import partial

import numpy as np

from biarch.parallel.blocks import Tally, leading
from biarch.solver import kernels
from biarch.solver.data import Data
from biarch.solver.problem import Targets


def place(data: Data, profiles: np.ndarray) -> np.ndarray:
    """The best weights (k x n) of every row on `profiles`, of least norm where there are several."""
    centre = profiles.mean(axis=0)  # any centre will do, since the weights sum to 1
    return data.rows.reduce(
        partial(_place_chunk, centre, profiles - centre, data.column_weights)
    ).per_row[0]


def summarise(data: Data, centre: np.ndarray, profiles: np.ndarray) -> tuple[np.ndarray, ...]:
    """Alpha on these centred profiles, as from `place`, and then its `kernels.summarise_rows`."""
    tally = data.rows.reduce(partial(_summarise_chunk, centre, profiles, data.column_weights))
    return *tally.per_row, *tally.sums


def nominate(
    data: Data,
    centre: np.ndarray,
    profiles: np.ndarray,
    directions: np.ndarray,
    allowed: np.ndarray,
) -> tuple[tuple[np.ndarray, ...], np.ndarray]:
    """`kernels.summarise_rows` for these centred profiles, and the allowed rows furthest along each direction."""
    barred = np.flatnonzero(~allowed)
    tally = data.rows.reduce(
        partial(_nominate_chunk, centre, profiles, data.column_weights, directions, barred)
    )
    return tally.sums, _nominees(tally)


def furthest(data: Data, directions: np.ndarray) -> np.ndarray:
    """The rows furthest along each direction."""
    return _nominees(data.rows.reduce(partial(_furthest_chunk, directions, np.zeros(0, int))))


def survey(
    data: Data, centre: np.ndarray, profiles: np.ndarray, axes: np.ndarray
) -> tuple[np.ndarray, ...]:
    """For each centred row: alpha, its squared length, the part of that left unexplained, and the part along `axes`."""
    return data.rows.reduce(
        partial(_survey_chunk, centre, profiles, data.column_weights, axes)
    ).per_row


def _nominees(tally: Tally) -> np.ndarray:
    scores, rows = tally.leaders
    return np.unique(rows[np.isfinite(scores)])


def _placed(
    targets: Targets, profiles: np.ndarray, slack: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    gram, linear = kernels.row_terms(targets, np.array(profiles, order="C"))
    alpha = np.zeros(linear.shape)
    kernels.place(gram, linear, alpha, slack)
    if gram.diagonal().max() * kernels.unit_of(gram, len(gram)) > 100:
        # Beside an archetype that is very far out, rounding can leave a row worse off than on its nearest corner.
        corners = gram.diagonal()[:, None] - 2 * linear
        worse = (alpha * (gram @ alpha - 2 * linear)).sum(axis=0) > corners.min(axis=0)
        alpha[:, worse] = np.eye(len(gram))[:, corners[:, worse].argmin(axis=0)]
    return alpha, gram, linear


def _place_chunk(
    centre: np.ndarray,
    profiles: np.ndarray,
    widths: np.ndarray,
    chunk: np.ndarray,
    weights: np.ndarray,
    _: int,
) -> Tally:
    return Tally(
        per_row=_placed(Targets.of(chunk, centre, weights, widths), profiles, kernels.TIES_BROKEN)[
            :1
        ]
    )


def _summarise_chunk(
    centre: np.ndarray,
    profiles: np.ndarray,
    widths: np.ndarray,
    chunk: np.ndarray,
    weights: np.ndarray,
    _: int,
) -> Tally:
    targets = Targets.of(chunk, centre, weights, widths)
    alpha = _placed(targets, profiles, kernels.TIES_BROKEN)[0]
    return Tally(kernels.summarise_rows(targets, alpha), (alpha,))


def _nominate_chunk(
    centre: np.ndarray,
    profiles: np.ndarray,
    widths: np.ndarray,
    directions: np.ndarray,
    barred: np.ndarray,
    chunk: np.ndarray,
    weights: np.ndarray,
    first: int,
) -> Tally:
    targets = Targets.of(chunk, centre, weights, widths)
    sums = kernels.summarise_rows(targets, _placed(targets, profiles, kernels.TIES_LEFT)[0])
    return _furthest_chunk(directions, barred, targets.by_row, weights, first)._replace(sums=sums)


def _furthest_chunk(
    directions: np.ndarray, barred: np.ndarray, chunk: np.ndarray, weights: np.ndarray, first: int
) -> Tally:
    felt = directions.any(axis=0)  # in biarchetype analysis, only the few columns that theta uses
    used = slice(None) if felt.all() else np.flatnonzero(felt)
    scores = directions[:, used] @ chunk[:, used].T
    scores[:, weights == 0] = -np.inf
    scores[
        :, barred[slice(*np.searchsorted(barred, [first, first + len(chunk)]))] - first
    ] = -np.inf
    return Tally(leaders=leading(scores, first + np.arange(len(chunk))))


def _survey_chunk(
    centre: np.ndarray,
    profiles: np.ndarray,
    widths: np.ndarray,
    axes: np.ndarray,
    chunk: np.ndarray,
    weights: np.ndarray,
    _: int,
) -> Tally:
    targets = Targets.of(chunk, centre, weights, widths)
    alpha, gram, linear = _placed(targets, profiles, kernels.TIES_LEFT)
    squares, along = targets.row_squares(), kernels.row_terms(targets, np.array(axes, order="C"))[1]
    misfit = squares + (alpha * (gram @ alpha - 2 * linear)).sum(axis=0)
    return Tally(per_row=(alpha, squares, misfit, (along * along).sum(axis=0)))
