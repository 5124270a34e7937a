"""A factor model with gaps, by variational Bayes: curves = mean curve + scores x loadings + each curve's own noise.

`values` has zeros in the gaps, and `observed` is 1 or 0. The priors are learnt too, so nothing needs tuning.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

FACTORS, SMOOTH_FACTORS, SPLINES = 10, 4, 12
ROUNDS, SMOOTH_ROUNDS = 4, 60
OWN_NOISE = 0.9  # the rest is pooled, so that a curve which happens to fit well is not trusted without limit
LEAST_NOISE = 1e-9


class Factors(NamedTuple):
    """The factors of each curve, or of each time, and the covariance of their errors on average."""

    mean: np.ndarray
    spread: np.ndarray

    def squares(self) -> np.ndarray:
        """Each line's expected outer product, as a packed lower triangle."""
        a, b = triangle(len(self.spread))
        return self.mean[:, a] * self.mean[:, b] + self.spread[a, b]

    def with_constant(self) -> "Factors":
        """Led by a factor that is 1, whose loadings are the mean curve."""
        spread = np.zeros((len(self.spread) + 1,) * 2)
        spread[1:, 1:] = self.spread
        return Factors(np.column_stack([np.ones(len(self.mean)), self.mean]), spread)

    def only(self, kept: np.ndarray) -> "Factors":
        return Factors(self.mean[:, kept], self.spread[np.ix_(kept, kept)])

    def without_constant(self) -> "Factors":
        return Factors(self.mean[:, 1:], self.spread[1:, 1:])


class Learnt(NamedTuple):
    scores: Factors
    loadings: Factors  # led by the mean curve
    noise: np.ndarray  # of each curve
    pooled: float
    prior: np.ndarray  # the precision of each loading


class Posterior(NamedTuple):
    factors: Factors
    variances: np.ndarray


@cache
def triangle(size: int) -> tuple[np.ndarray, np.ndarray]:
    a, b = np.tril_indices(size)
    return a, b


def posterior(
    gram: np.ndarray, linear: np.ndarray, prior: np.ndarray, weights: np.ndarray | None = None
) -> Posterior:
    """Each line's mean. With `weights` also its variances, and the weighted mean of the covariances."""
    from biarch.prepare import gap_kernels

    size = linear.shape[1]
    variances, covariance = (
        np.zeros((0 if weights is None else len(linear), size)),
        np.zeros((size, size)),
    )
    if weights is not None:
        variances[:, 0] = weights / (weights.sum() or 1)
    inputs = (
        np.ascontiguousarray(gram),
        np.ascontiguousarray(linear),
        prior + np.zeros(linear.shape),
    )
    return Posterior(
        Factors(gap_kernels.posterior(*inputs, variances, covariance), covariance), variances
    )


class Evidence(NamedTuple):
    """What each curve's observed cells, less the mean curve, say about its scores."""

    gram: np.ndarray
    linear: np.ndarray
    squares: np.ndarray
    counts: np.ndarray

    @classmethod
    def of(
        cls, values: np.ndarray, observed: np.ndarray, loadings: np.ndarray, products: np.ndarray
    ) -> "Evidence":
        """`products` are the loadings' `Factors.squares`."""
        return cls(
            observed @ products, values @ loadings, np.vecdot(values, values), observed.sum(axis=1)
        )

    def scores(self, noise: np.ndarray, with_spread: bool = False) -> tuple[Factors, np.ndarray]:
        """The scores at this noise, and the sum of squares that each curve is then expected to leave."""
        rank, weights = self.linear.shape[1], self.counts if with_spread else None
        found = posterior(
            self.gram / noise[:, None], self.linear / noise[:, None], np.ones(rank), weights
        )
        mean = found.factors.mean
        freedom = (
            rank - found.variances.sum(axis=1) if with_spread else np.minimum(rank, self.counts / 2)
        )
        left = (
            self.squares - np.vecdot(mean, self.linear) + noise * (freedom - np.vecdot(mean, mean))
        )
        return found.factors, np.maximum(left, 0)

    def own_noise(self, left: np.ndarray, pooled: float) -> np.ndarray:
        return OWN_NOISE * left / np.maximum(self.counts, 1) + (1 - OWN_NOISE) * pooled


def learn(
    values: np.ndarray, observed: np.ndarray, steps: np.ndarray | None, smooth: bool
) -> Learnt:
    """`steps` are the times, if the columns are times. With `smooth`, the loadings are splines in them."""
    n, m = values.shape
    rank = min(SMOOTH_FACTORS, n // 2) if smooth else min(FACTORS, (min(n, m) + 2) // 3)
    scores, pooled = _first_guess(values, observed, steps, max(rank, 1))
    noise, prior, counts = (
        np.full(n, pooled),
        np.ones(scores.mean.shape[1] + 1),
        observed.sum(axis=0),
    )
    hinted, variance = hints(values, observed, None if smooth else steps)
    splines = _splines(steps) if smooth and steps is not None else None
    for _ in range(SMOOTH_ROUNDS if smooth else ROUNDS):
        gram, linear = loading_terms(hinted, variance, scores, noise)
        if splines is None:
            loadings = posterior(gram, linear, prior, counts).factors
            prior = 1 / ((loadings.mean**2).mean(axis=0) + loadings.spread.diagonal() + 1e-12)
        else:
            loadings, prior = _smooth_loadings(gram, linear, prior, splines, counts)
        own = loadings.without_constant()
        evidence = Evidence.of(
            values - observed * loadings.mean[:, 0], observed, own.mean, own.squares()
        )
        scores, left = evidence.scores(noise, with_spread=True)
        before, pooled = pooled, max(float(left.sum() / counts.sum()), LEAST_NOISE)
        noise = np.full(n, pooled) if smooth else evidence.own_noise(left, pooled)
        if smooth and abs(pooled - before) < 2e-4 * pooled:
            break
    # A factor that explains no more than one would of pure noise only costs time.
    sizes = (loadings.mean[:, 1:] ** 2).mean(axis=0) * (scores.mean**2).mean(axis=0)
    kept = (sizes > pooled * (n**-0.5 + m**-0.5) ** 2) | (sizes == sizes.max()) | (min(n, m) < 100)
    with_mean = np.append(True, kept)
    return Learnt(scores.only(kept), loadings.only(with_mean), noise, pooled, prior[with_mean])


def hints(
    values: np.ndarray, observed: np.ndarray, steps: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """The values with each gap interpolated, and the variance of each cell as evidence.

    A curve unlike all others has a factor to itself, about which its gaps would otherwise say nothing.
    """
    from biarch.prepare import gap_kernels

    if steps is None:
        return values, np.where(observed > 0, 0, np.inf)
    lines = values.copy()
    return lines, gap_kernels.interpolate(lines, observed, np.array(steps))


def loading_terms(
    values: np.ndarray, variance: np.ndarray, scores: Factors, noise: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """What `posterior` needs to find each time's mean and loadings."""
    trust, design = 1 / (noise[:, None] + variance), scores.with_constant()
    return trust.T @ design.squares(), (trust * values).T @ design.mean


def persistence_of(residuals: np.ndarray) -> float:
    """The correlation of neighbouring residuals. NaN marks a gap."""
    both = ~np.isnan(residuals[:, 1:] + residuals[:, :-1])
    now, before = residuals[:, 1:][both], residuals[:, :-1][both]
    return float(np.clip(2 * (now @ before) / (now @ now + before @ before or 1), 0, 0.999))


def _first_guess(
    values: np.ndarray, observed: np.ndarray, steps: np.ndarray | None, rank: int
) -> tuple[Factors, float]:
    """Principal components of the panel, filled crudely, and the noise that they leave."""
    centred = (values - values.sum(axis=0) / np.maximum(observed.sum(axis=0), 1)) * observed
    filled = hints(centred, observed, steps)[0]
    # The completion belongs to the data, not to the seed of a fit.
    left = filled @ np.random.default_rng(0).standard_normal((filled.shape[1], rank + 4))
    left = np.linalg.qr(filled @ (filled.T @ np.linalg.qr(left)[0]))[0]
    reduced = left.T @ filled
    left = left @ np.linalg.eigh(reduced @ reduced.T)[1][:, ::-1][:, :rank]
    noise = (((filled - left @ (left.T @ filled)) * observed) ** 2).sum() / observed.sum()
    return Factors(left * np.sqrt(len(left)), np.zeros((rank, rank))), max(
        float(noise), LEAST_NOISE
    )


def _splines(steps: np.ndarray) -> np.ndarray:
    from biarch.prepare.bases import Splines

    return Splines.even(steps[0], steps[-1], SPLINES).functions(steps).toarray()


def _smooth_loadings(
    gram: np.ndarray,
    linear: np.ndarray,
    stiffness: np.ndarray,
    splines: np.ndarray,
    counts: np.ndarray,
) -> tuple[Factors, np.ndarray]:
    """Loadings that are penalised splines, and the stiffness that each then seems to have."""
    size, count = len(stiffness), splines.shape[1]
    bends = np.diff(np.eye(count), 2, axis=0)
    penalty, (a, b) = bends.T @ bends + 1e-3 * np.eye(count), triangle(size)
    joint = np.zeros((size, count, size, count))
    joint[a, :, b] = joint[b, :, a] = (splines.T * gram.T[:, None]) @ splines
    joint = joint.reshape(size * count, -1) + np.kron(np.diag(stiffness), penalty)
    found = posterior(
        joint[triangle(len(joint))][None],
        (linear.T @ splines).reshape(1, -1),
        np.array(1e-9),
        np.ones(1),
    )
    coefficients, covariance = (
        found.factors.mean.reshape(size, count),
        found.factors.spread.reshape(size, count, size, -1),
    )
    spread = np.einsum("aibj,ij->ab", covariance, (splines.T * counts) @ splines / counts.sum())
    roughness = np.einsum("aiaj,ij->a", covariance, penalty) + np.vecdot(
        coefficients @ penalty, coefficients
    )
    return Factors(splines @ coefficients.T, spread), count / (roughness + 1e-12)
