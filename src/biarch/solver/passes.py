"""The passes that read all of the data. Each is followed by the function for one chunk of it."""

from functools import partial
from typing import NamedTuple

import numpy as np

from biarch.parallel.blocks import Tally, leading
from biarch.solver import kernels
from biarch.solver.data import Data
from biarch.solver.problem import Summary, Targets

FAR_OUT = 100  # an archetype's squared length, in units of the spread, at which rounding is checked


class RowMeasures(NamedTuple):
    """How each centred row stands to a fit."""

    alpha: np.ndarray
    squares: np.ndarray  # its squared length
    misfit: np.ndarray  # the part of that left unexplained
    leverage: np.ndarray  # its squared length along some axes


class Drawn(NamedTuple):
    """The archetypes as they are drawn, βX, and the weight of a row's error against them."""

    values: np.ndarray
    faithfulness: float


class _Placed(NamedTuple):
    """A chunk, with its weights on some profiles and the terms that they were found from."""

    targets: Targets
    alpha: np.ndarray
    gram: np.ndarray
    linear: np.ndarray

    def loss(self) -> np.ndarray:
        """Each row's squared error, less its squared length."""
        return (self.alpha * (self.gram @ self.alpha - 2 * self.linear)).sum(axis=0)

    def summary(self) -> tuple[np.ndarray, np.ndarray]:
        return kernels.summarise_rows(self.targets, self.alpha)


class _Hull(NamedTuple):
    """Profiles on which chunks are placed."""

    centre: np.ndarray
    probes: np.ndarray  # a centred row's products with these are its `linear`
    gram: np.ndarray
    column_weights: np.ndarray

    @classmethod
    def of(
        cls, data: Data, centre: np.ndarray, profiles: np.ndarray, drawn: Drawn | None = None
    ) -> "_Hull":
        """The profiles are centred already."""
        weights = data.column_weights
        probes = np.array(profiles, order="C")
        gram = (profiles * weights) @ profiles.T
        if drawn and drawn.faithfulness:
            curves = np.where(weights > 0, drawn.values - centre, 0)
            probes += drawn.faithfulness * curves
            gram += drawn.faithfulness * (curves * weights) @ curves.T
        return cls(centre, probes, gram, weights)

    def place(self, chunk: np.ndarray, weights: np.ndarray, slack: float) -> _Placed:
        targets = Targets.of(chunk, self.centre, weights, self.column_weights)
        # Copies, since the kernels take only arrays that can be written.
        _, linear = kernels.row_terms(targets, self.probes.copy())
        gram = self.gram.copy()
        alpha = np.zeros(linear.shape)
        kernels.place(gram, linear, alpha, slack)
        placed = _Placed(targets, alpha, gram, linear)

        k = len(gram)
        if gram.diagonal().max() * kernels.unit_of(gram, k) > FAR_OUT:
            # Rounding can then leave a row worse off than on its nearest corner.
            corner_losses = gram.diagonal()[:, None] - 2 * linear
            worse = placed.loss() > corner_losses.min(axis=0)
            placed.alpha[:, worse] = np.eye(k)[:, corner_losses[:, worse].argmin(axis=0)]
        return placed


def place(data: Data, profiles: np.ndarray, drawn: Drawn | None = None) -> np.ndarray:
    """The best weights (k x n) of every row on `profiles`, of least norm where there are ties."""
    centre = profiles.mean(axis=0)  # any centre will do, since the weights sum to 1
    hull = _Hull.of(data, centre, profiles - centre, drawn)
    [alpha] = data.rows.reduce(partial(_place_chunk, hull)).per_row
    return alpha


def _place_chunk(hull: _Hull, chunk: np.ndarray, weights: np.ndarray, _first: int) -> Tally:
    placed = hull.place(chunk, weights, kernels.TIES_BROKEN)
    return Tally(per_row=(placed.alpha,))


def summarise(
    data: Data, centre: np.ndarray, profiles: np.ndarray, drawn: Drawn, theta: np.ndarray
) -> tuple[np.ndarray, Summary, np.ndarray]:
    """Alpha on these centred profiles, as from `place`, and all that gamma needs of the data.

    That is alpha's summary, and λ times the products of the drawn times, Xθ, with every time.
    """
    hull = _Hull.of(data, centre, profiles, drawn)
    tally = data.rows.reduce(partial(_summarise_chunk, hull, theta, drawn.faithfulness))
    [alpha] = tally.per_row
    alpha_gram, sums, products = tally.sums
    return alpha, Summary(alpha_gram, sums), products


def _summarise_chunk(
    hull: _Hull,
    theta: np.ndarray,
    faithfulness: float,
    chunk: np.ndarray,
    weights: np.ndarray,
    _first: int,
) -> Tally:
    placed = hull.place(chunk, weights, kernels.TIES_BROKEN)
    products = np.zeros(theta.shape)
    if faithfulness:
        for block in np.hsplit(placed.targets.by_row, chunk.shape[1] // theta.shape[1]):
            products += (theta @ block.T * (faithfulness * weights)) @ block
    return Tally(sums=(*placed.summary(), products), per_row=(placed.alpha,))


def survey(data: Data, centre: np.ndarray, profiles: np.ndarray, axes: np.ndarray) -> RowMeasures:
    """Measure every row against these centred profiles, and along these axes."""
    hull = _Hull.of(data, centre, profiles)
    return RowMeasures(*data.rows.reduce(partial(_survey_chunk, hull, axes)).per_row)


def _survey_chunk(
    hull: _Hull, axes: np.ndarray, chunk: np.ndarray, weights: np.ndarray, _first: int
) -> Tally:
    placed = hull.place(chunk, weights, kernels.TIES_LEFT)
    squares = placed.targets.row_squares()
    _, along = kernels.row_terms(placed.targets, np.array(axes, order="C"))
    misfit = squares + placed.loss()
    leverage = (along * along).sum(axis=0)
    return Tally(per_row=(placed.alpha, squares, misfit, leverage))


def nominate(
    data: Data,
    centre: np.ndarray,
    profiles: np.ndarray,
    drawn: Drawn,
    directions: np.ndarray,
    allowed: np.ndarray,
) -> tuple[Summary, np.ndarray]:
    """The summary for these centred profiles, and the allowed rows furthest in each direction."""
    hull = _Hull.of(data, centre, profiles, drawn)
    barred = np.flatnonzero(~allowed)
    tally = data.rows.reduce(partial(_nominate_chunk, hull, directions, barred))
    return Summary(*tally.sums), _nominees(tally)


def _nominate_chunk(
    hull: _Hull,
    directions: np.ndarray,
    barred: np.ndarray,
    chunk: np.ndarray,
    weights: np.ndarray,
    first: int,
) -> Tally:
    placed = hull.place(chunk, weights, kernels.TIES_LEFT)
    sums = placed.summary()
    tally = _furthest_chunk(directions, barred, placed.targets.by_row, weights, first)
    return tally._replace(sums=sums)


def furthest(data: Data, directions: np.ndarray) -> np.ndarray:
    """The rows furthest along each direction."""
    none_barred = np.zeros(0, int)
    return _nominees(data.rows.reduce(partial(_furthest_chunk, directions, none_barred)))


def _furthest_chunk(
    directions: np.ndarray, barred: np.ndarray, chunk: np.ndarray, weights: np.ndarray, first: int
) -> Tally:
    felt = directions.any(axis=0)  # by the paper's criterion, only the few columns of theta
    used = slice(None) if felt.all() else np.flatnonzero(felt)  # a slice copies nothing
    scores = directions[:, used] @ chunk[:, used].T
    scores[:, weights == 0] = -np.inf
    start, stop = np.searchsorted(barred, [first, first + len(chunk)])
    scores[:, barred[start:stop] - first] = -np.inf
    return Tally(leaders=leading(scores, first + np.arange(len(chunk))))


def _nominees(tally: Tally) -> np.ndarray:
    scores, rows = tally.leaders
    return np.unique(rows[np.isfinite(scores)])
