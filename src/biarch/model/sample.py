"""What a refit works on: all of a small panel, or a sample of a large one, in memory.

A sparse matrix is refitted whole, since a sample of it would hold next to no entries.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from biarch.model.arrays import Arrays
from biarch.solver.data import Data, Size
from biarch.solver.sampling import draw_luck, importance_of, priority_sample
from biarch.solver.sparse_solve import is_solved_sparsely
from biarch.solver.starts import inherited
from biarch.solver.tuning import SEARCH_ROWS

MOST_ITEMS = 2 * SEARCH_ROWS  # curves, and times, that are refitted: as many as are searched whole
CERTAIN = 1e6  # an importance at which an archetype's ingredient is always in the sample


class Side(NamedTuple):
    """The curves or the times that are refitted, and the fit's weights on them."""

    items: np.ndarray
    counts: np.ndarray  # how many each stands for
    built: np.ndarray  # beta, or theta transposed
    mixed: np.ndarray  # alpha transposed, or gamma

    @classmethod
    def of(
        cls,
        weights: np.ndarray,
        built: np.ndarray,
        mixed: np.ndarray,
        rmse: np.ndarray,
        most: int,
        rng: np.random.Generator,
    ) -> "Side":
        """All of them or, if they are many, a weighted sample that keeps the extremes."""
        items = np.arange(len(weights))
        counts = np.ones(len(weights))
        if len(weights) > most:
            importance = importance_of(weights, mixed, np.nan_to_num(rmse) ** 2)
            importance = importance + CERTAIN * built.sum(axis=0)
            items, counts = priority_sample(importance, most, draw_luck(len(weights), rng))
        mixed = mixed[:, items]
        # Very many archetypes can have more ingredients than the sample has room for.
        return cls(items, counts, inherited(built[:, items], mixed, weights[items] > 0), mixed)


@dataclass(frozen=True)
class Sample:
    data: Data
    size: Size
    curves: Side
    times: Side
    n_times: int  # of the whole panel
    are_times: bool
    profiles: np.ndarray  # the fit's, at these times

    @classmethod
    def of(cls, arrays: Arrays, data: Data, size: Size, rng: np.random.Generator) -> Self:
        n_times = len(data.time_weights)
        theta = gamma = np.zeros((0, n_times))
        if arrays.theta is not None and arrays.gamma is not None:
            theta = arrays.theta.T
            gamma = arrays.gamma
        is_sparse = is_solved_sparsely(data, size)
        most = max(data.shape) if is_sparse else MOST_ITEMS
        curves = Side.of(
            data.row_weights, arrays.beta, arrays.alpha.T, arrays.curve_rmse, most, rng
        )
        times = Side.of(data.time_weights, theta, gamma, arrays.time_rmse, most, rng)
        if not is_sparse:
            data = _in_memory(data, curves, times)
        by_block = arrays.profiles.reshape(size.k, data.blocks, n_times)
        profiles = by_block[:, :, times.items].reshape(size.k, -1)
        return cls(data, size, curves, times, n_times, arrays.positions is not None, profiles)

    def drawn(self, beta: np.ndarray, theta: np.ndarray) -> list[np.ndarray]:
        if not len(theta):
            return [self.data.mixed(beta)]
        return [self.data.mixed(beta), self.data.transposed().mixed(theta)]


def _in_memory(data: Data, curves: Side, times: Side) -> Data:
    """The longer side is cut first, to copy the least."""
    if len(data.time_weights) > data.shape[0]:
        cut = data.transposed().subset(times.items, times.counts).transposed()
        cut = cut.subset(curves.items, curves.counts)
    else:
        cut = data.subset(curves.items, curves.counts)
        cut = cut.transposed().subset(times.items, times.counts).transposed()
    return replace(cut, has_order=data.has_order)
