"""Block descent on a sparse matrix, which it sees only through products with vectors.

Alpha and gamma are exact, from the usual kernel. But rows that share few entries are nearly
orthogonal, so an archetype is a mixture of hundreds of them, which is too many for that kernel.
Beta and theta take spectral projected gradient steps instead.
"""

from typing import Any, NamedTuple

import numpy as np

from biarch.solver import kernels
from biarch.solver.tuning import GRADIENT_STEPS


class SparseSide(NamedTuple):
    """The rows of a matrix or, given its transpose, the columns."""

    items: Any  # CSR, with a row for each item
    transposed: Any
    weights: np.ndarray  # of the items
    metric: np.ndarray  # the weights of the other side
    allowed: np.ndarray  # the positions of the items that archetypes may be built from
    n_held: int  # the first archetypes are anchors


class Factors(NamedTuple):
    """Of one side, as (archetypes x items): beta and alpha, or theta and gamma."""

    built: np.ndarray
    mixed: np.ndarray


class Errors(NamedTuple):
    """Two terms of the loss, each less the matrix's own sum of squares."""

    through_z: float  # in plain archetype analysis, 0
    drawn: float  # times its weight


class Space:
    """One side's problem, with the other held still: archetype analysis under a sum of two norms.

    One sees an item through Z, and the other sees it whole. Plain archetypes have only the second.
    """

    def __init__(self, side: SparseSide, other: Factors, drawn_weight: float) -> None:
        self.side = side
        self.drawn_metric = drawn_weight * side.metric
        self.has_drawn_term = drawn_weight > 0
        weighted = other.mixed * side.metric
        self.points = (side.items @ other.built.T).T  # the items as ingredients of Z
        self.targets = (side.items @ weighted.T).T  # and as they are to be fitted by it
        self.gram = weighted @ other.mixed.T

    def drawn(self, mixtures: np.ndarray) -> np.ndarray:
        """The products of these mixtures of the items with every item, by the second norm."""
        if not self.has_drawn_term:
            return np.zeros(mixtures.shape)
        curves = (self.side.transposed @ mixtures.T).T
        return (self.side.items @ (curves * self.drawn_metric).T).T

    def through_z(self, mixtures: np.ndarray) -> np.ndarray:
        """Their products with every item as an ingredient, by the first norm."""
        return mixtures @ self.points.T @ self.gram @ self.points

    def placed(self, factors: Factors, slack: float) -> tuple[Factors, np.ndarray, Errors]:
        """With the best mixtures. Then the archetypes' products with the ingredients."""
        built = factors.built
        drawn = self.drawn(built)
        through_z = self.through_z(built)
        grams = through_z @ built.T, drawn @ built.T
        linears = built @ self.points.T @ self.targets, drawn
        mixed = np.array(factors.mixed, order="C")
        kernels.place(np.add(*grams), np.add(*linears, order="C"), mixed, slack)
        weighted = mixed * self.side.weights
        terms = zip(grams, linears, strict=True)
        errors = Errors(*(np.vdot(weighted, gram @ mixed - 2 * linear) for gram, linear in terms))
        return Factors(built, mixed), through_z + drawn, errors

    def improved(self, factors: Factors) -> tuple[Factors, Errors]:
        """A step of each factor, and the errors between the two."""
        (built, mixed), products, errors = self.placed(factors, kernels.TIES_LEFT)
        weighted = mixed * self.side.weights
        overlaps = weighted @ mixed.T
        pulls = weighted @ self.targets.T @ self.points + self.drawn(weighted)
        built = built.copy()
        for one in range(self.side.n_held, len(built)):
            if overlaps[one, one] > 0:
                gradient = (overlaps[one] @ products - pulls[one]) / overlaps[one, one]
                products[one] += self._descend(built[one], gradient)
        return Factors(built, mixed), errors

    def _descend(self, weights: np.ndarray, gradient: np.ndarray) -> np.ndarray:
        """Move one archetype's weights in place, and return the change in its products."""
        allowed = self.side.allowed
        change = np.zeros(len(weights))
        direction = np.zeros(len(weights))
        length = 1 / (np.ptp(gradient[allowed]) + kernels.TINY)
        for _ in range(GRADIENT_STEPS):
            slopes = gradient + change
            direction[allowed] = _onto_simplex((weights - length * slopes)[allowed])
            direction[allowed] -= weights[allowed]
            products = self.through_z(direction) + self.drawn(direction)
            curvature = direction @ products
            fall = -direction @ slopes
            if not (fall > 0 and curvature > 0):
                break
            step = min(fall / curvature, 1)
            weights += step * direction
            change += step * products
            length = direction @ direction / curvature
        return change


def _onto_simplex(values: np.ndarray) -> np.ndarray:
    """The nearest weights, by Michelot's method, which needs no sort."""
    values = values - values.max()  # so that the largest keeps its precision
    kept = values[values > -1]
    while True:
        threshold = (kept.sum() - 1) / len(kept)
        above = kept[kept > threshold]
        if len(above) == len(kept):
            return np.maximum(values - threshold, 0)
        kept = above
