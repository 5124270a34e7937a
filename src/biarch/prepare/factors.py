"""A factor model with gaps, by variational Bayes.

    curves = mean curve + scores x loadings + each curve's own noise

`values` has zeros in the gaps, and `observed` is 1 or 0. Scores and loadings are found in turn, by
Bayesian regressions: `gram` is the packed lower triangle of X'WX, `linear` is X'Wy, and `prior` is
a precision. The priors are learnt too, so nothing needs tuning.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

FACTORS = 10  # at most
LINES_PER_FACTOR = 3  # curves, and times: a small panel gets fewer factors
ROUNDS = 4  # few, since they start from principal components
OVERSAMPLING = 4  # spare directions, which make a randomised decomposition more accurate
LEAST_LINES_TO_PRUNE = 100  # curves, and times: the bound on noise holds for large matrices

# Sparse curves have few values each, so they get fewer factors, which are smooth.
SMOOTH_FACTORS = 4
SPLINES = 12  # for each factor
SMOOTH_ROUNDS = 60  # at most
SMOOTH_TOLERANCE = 2e-4  # the relative change in the noise at which the rounds stop
SPLINE_RIDGE = 1e-3  # second differences alone would leave straight lines without a prior
FLAT_PRIOR = 1e-9  # for coefficients whose prior is in their Gram matrix already

# The share of a curve's noise that comes from its own residuals. The rest is pooled, so that a
# curve which happens to fit well is not trusted without limit.
OWN_NOISE = 0.9
LEAST_NOISE = 1e-9  # an exact fit must not give infinite weights
LEAST_VARIANCE = 1e-12  # keeps the precision of a factor that has vanished finite
MOST_PERSISTENCE = 0.999  # at 1, the formulas of an AR(1) process divide by zero


class Factors(NamedTuple):
    """The factors of each curve, or of each time, and the covariance of their errors on average."""

    mean: np.ndarray
    spread: np.ndarray

    def squares(self) -> np.ndarray:
        """Each line's expected outer product, as a packed lower triangle."""
        rows, columns = triangle(len(self.spread))
        return self.mean[:, rows] * self.mean[:, columns] + self.spread[rows, columns]

    def with_constant(self) -> "Factors":
        """Led by a factor that is 1, whose loadings are the mean curve."""
        n_lines, rank = self.mean.shape
        spread = np.zeros((rank + 1, rank + 1))
        spread[1:, 1:] = self.spread
        return Factors(np.column_stack([np.ones(n_lines), self.mean]), spread)

    def without_constant(self) -> "Factors":
        return Factors(self.mean[:, 1:], self.spread[1:, 1:])

    def only(self, kept: np.ndarray) -> "Factors":
        return Factors(self.mean[:, kept], self.spread[np.ix_(kept, kept)])


class Learnt(NamedTuple):
    scores: Factors
    loadings: Factors  # led by the mean curve
    noise: np.ndarray  # a variance for each curve
    pooled_noise: float
    prior: np.ndarray  # the precision of each loading


class Posterior(NamedTuple):
    factors: Factors
    variances: np.ndarray  # of each line's factors


@cache
def triangle(size: int) -> tuple[np.ndarray, np.ndarray]:
    """The row and the column of each entry of a packed lower triangle."""
    rows, columns = np.tril_indices(size)
    return rows, columns


def posterior(
    gram: np.ndarray, linear: np.ndarray, prior: np.ndarray, weights: np.ndarray | None = None
) -> Posterior:
    """Each line's mean. With `weights`, also its variances and the weighted mean covariance."""
    from biarch.prepare import gap_kernels  # importing it compiles it

    n_lines, rank = linear.shape
    covariance = np.zeros((rank, rank))
    if weights is None:
        variances = np.zeros((0, rank))
    else:
        variances = np.zeros((n_lines, rank))
        variances[:, 0] = weights / (weights.sum() or 1)  # the kernel reads its weights from here
    mean = gap_kernels.posterior(
        gram=np.ascontiguousarray(gram),
        linear=np.ascontiguousarray(linear),
        prior=prior + np.zeros(linear.shape),
        variances=variances,
        covariance=covariance,
    )
    return Posterior(Factors(mean, covariance), variances)


class Evidence(NamedTuple):
    """What each curve's observed cells, less the mean curve, tell about its scores."""

    gram: np.ndarray
    linear: np.ndarray
    squares: np.ndarray  # the sum of squares of those cells
    counts: np.ndarray  # and their number

    @classmethod
    def of(
        cls, values: np.ndarray, observed: np.ndarray, loadings: np.ndarray, products: np.ndarray
    ) -> "Evidence":
        """`products` are the loadings' `Factors.squares`."""
        return cls(
            gram=observed @ products,
            linear=values @ loadings,
            squares=np.vecdot(values, values),
            counts=observed.sum(axis=1),
        )

    def scores(self, noise: np.ndarray, with_spread: bool = False) -> tuple[Factors, np.ndarray]:
        """The scores at this noise, and the RSS that each curve is then expected to have."""
        rank = self.linear.shape[1]
        found = posterior(
            gram=self.gram / noise[:, None],
            linear=self.linear / noise[:, None],
            prior=np.ones(rank),
            weights=self.counts if with_spread else None,
        )
        if with_spread:
            degrees_of_freedom = rank - found.variances.sum(axis=1)
        else:  # a rough figure, which needs no inverse
            degrees_of_freedom = np.minimum(rank, self.counts / 2)
        mean = found.factors.mean
        # The normal equations give the RSS without another pass over the cells.
        penalised_rss = self.squares - np.vecdot(mean, self.linear)
        rss = penalised_rss + noise * (degrees_of_freedom - np.vecdot(mean, mean))
        return found.factors, np.maximum(rss, 0)

    def own_noise(self, rss: np.ndarray, pooled: float) -> np.ndarray:
        """Each curve's mean square, shrunk towards the pooled one."""
        return OWN_NOISE * rss / np.maximum(self.counts, 1) + (1 - OWN_NOISE) * pooled


def learn(
    values: np.ndarray, observed: np.ndarray, steps: np.ndarray | None, smooth: bool
) -> Learnt:
    """`steps` are the times, if the columns are times. With `smooth`, loadings are splines."""
    n_curves, n_times = values.shape
    scores, pooled = _first_guess(values, observed, steps, _rank(n_curves, n_times, smooth))
    noise = np.full(n_curves, pooled)
    prior = np.ones(scores.mean.shape[1] + 1)
    counts = observed.sum(axis=0)
    # Splines carry the loadings across the gaps of sparse curves, so those are not interpolated.
    filled, variance = interpolated(values, observed, None if smooth else steps)
    splines = None
    if smooth and steps is not None:
        splines = _splines(steps)

    for _ in range(SMOOTH_ROUNDS if smooth else ROUNDS):
        gram, linear = loading_terms(filled, variance, scores, noise)
        if splines is None:
            loadings, prior = _free_loadings(gram, linear, prior, counts)
        else:
            loadings, prior = _smooth_loadings(gram, linear, prior, splines, counts)

        evidence = _evidence(values, observed, loadings)
        scores, rss = evidence.scores(noise, with_spread=True)

        previous = pooled
        pooled = max(float(rss.sum() / counts.sum()), LEAST_NOISE)
        if smooth:
            noise = np.full(n_curves, pooled)
            if abs(pooled - previous) < SMOOTH_TOLERANCE * pooled:
                break
        else:
            noise = evidence.own_noise(rss, pooled)
    return _pruned(Learnt(scores, loadings, noise, pooled, prior))


def _rank(n_curves: int, n_times: int, smooth: bool) -> int:
    if smooth:
        rank = min(SMOOTH_FACTORS, n_curves // 2)
    else:
        rank = min(FACTORS, math.ceil(min(n_curves, n_times) / LINES_PER_FACTOR))
    return max(rank, 1)


def _evidence(values: np.ndarray, observed: np.ndarray, loadings: Factors) -> Evidence:
    centred = values - observed * loadings.mean[:, 0]
    factor_loadings = loadings.without_constant()
    return Evidence.of(centred, observed, factor_loadings.mean, factor_loadings.squares())


def _pruned(learnt: Learnt) -> Learnt:
    """A factor that explains no more than one would of pure noise only costs time."""
    scores = learnt.scores.mean
    loadings = learnt.loadings.without_constant().mean
    n_curves = len(scores)
    n_times = len(loadings)
    explained = (loadings**2).mean(axis=0) * (scores**2).mean(axis=0)
    # The upper edge of the Marchenko-Pastur law, for each cell.
    noise_edge = learnt.pooled_noise * (n_curves**-0.5 + n_times**-0.5) ** 2
    is_small_panel = min(n_curves, n_times) < LEAST_LINES_TO_PRUNE
    kept = (explained > noise_edge) | (explained == explained.max()) | is_small_panel
    kept_with_mean = np.append(True, kept)
    return learnt._replace(
        scores=learnt.scores.only(kept),
        loadings=learnt.loadings.only(kept_with_mean),
        prior=learnt.prior[kept_with_mean],
    )


def interpolated(
    values: np.ndarray, observed: np.ndarray, steps: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """The values with each gap interpolated, and the variance of each cell as evidence.

    A curve unlike all others has a factor to itself, about which its gaps would otherwise tell
    nothing. Without `steps`, a gap has an infinite variance.
    """
    from biarch.prepare import gap_kernels  # importing it compiles it

    if steps is None:
        return values, np.where(observed > 0, 0, np.inf)
    filled = values.copy()
    variance = gap_kernels.interpolate(filled, observed, np.array(steps))
    return filled, variance


def loading_terms(
    values: np.ndarray, variance: np.ndarray, scores: Factors, noise: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The `gram` and `linear` from which `posterior` finds each time's mean and loadings."""
    precision = 1 / (noise[:, None] + variance)
    design = scores.with_constant()
    gram = precision.T @ design.squares()
    linear = (precision * values).T @ design.mean
    return gram, linear


def persistence_of(residuals: np.ndarray) -> float:
    """The correlation of neighbouring residuals. NaN marks a gap."""
    both_observed = ~np.isnan(residuals[:, 1:] + residuals[:, :-1])
    now = residuals[:, 1:][both_observed]
    before = residuals[:, :-1][both_observed]
    squares = now @ now + before @ before
    correlation = 2 * (now @ before) / (squares or 1)
    return float(np.clip(correlation, 0, MOST_PERSISTENCE))


def _first_guess(
    values: np.ndarray, observed: np.ndarray, steps: np.ndarray | None, rank: int
) -> tuple[Factors, float]:
    """Principal components of the panel, filled crudely, and the noise that they leave."""
    mean_curve = values.sum(axis=0) / np.maximum(observed.sum(axis=0), 1)
    centred = (values - mean_curve) * observed
    filled, _ = interpolated(centred, observed, steps)
    left = _left_singular_vectors(filled, rank, has_order=steps is not None)
    rss = (((filled - left @ (left.T @ filled)) * observed) ** 2).sum()
    noise = max(float(rss / observed.sum()), LEAST_NOISE)
    scores = left * np.sqrt(len(left))  # of mean square 1, like their prior
    return Factors(scores, np.zeros((rank, rank))), noise


def _left_singular_vectors(matrix: np.ndarray, rank: int, has_order: bool) -> np.ndarray:
    """The leading ones, by a random projection and one step of the power method."""
    rng = np.random.default_rng(0)  # the completion belongs to the data, not to the seed of a fit
    if has_order:
        directions = rng.standard_normal((matrix.shape[1], rank + OVERSAMPLING))
    else:  # a draw for each column would make the order of a table's columns count
        directions = matrix.T @ rng.standard_normal((len(matrix), rank + OVERSAMPLING))
    basis = np.linalg.qr(matrix @ directions).Q
    basis = np.linalg.qr(matrix @ (matrix.T @ basis)).Q
    reduced = basis.T @ matrix
    largest_first = np.linalg.eigh(reduced @ reduced.T).eigenvectors[:, ::-1]
    return basis @ largest_first[:, :rank]


def _free_loadings(
    gram: np.ndarray, linear: np.ndarray, prior: np.ndarray, counts: np.ndarray
) -> tuple[Factors, np.ndarray]:
    """Loadings for each time by itself, and the prior precision that they suggest."""
    loadings = posterior(gram, linear, prior, weights=counts).factors
    variance = (loadings.mean**2).mean(axis=0) + loadings.spread.diagonal()
    return loadings, 1 / (variance + LEAST_VARIANCE)


def _splines(steps: np.ndarray) -> np.ndarray:
    from biarch.prepare.bases import Splines  # SciPy's splines are slow to import

    return Splines.even(steps[0], steps[-1], SPLINES).functions(steps).toarray()


def _smooth_loadings(
    gram: np.ndarray,
    linear: np.ndarray,
    stiffness: np.ndarray,
    splines: np.ndarray,
    counts: np.ndarray,
) -> tuple[Factors, np.ndarray]:
    """Loadings that are penalised splines, and the stiffness that each then seems to have."""
    rank = len(stiffness)
    n_splines = splines.shape[1]
    second_differences = np.diff(np.eye(n_splines), 2, axis=0)
    penalty = second_differences.T @ second_differences + SPLINE_RIDGE * np.eye(n_splines)

    # The coefficients of all the factors are one regression, with a block for each pair of factors.
    rows, columns = triangle(rank)
    blocks = (splines.T * gram.T[:, None]) @ splines
    joint = np.zeros((rank, n_splines, rank, n_splines))
    joint[rows, :, columns] = blocks
    joint[columns, :, rows] = blocks
    joint = joint.reshape(rank * n_splines, -1) + np.kron(np.diag(stiffness), penalty)
    found = posterior(
        gram=joint[triangle(len(joint))][None],
        linear=(linear.T @ splines).reshape(1, -1),
        prior=np.array(FLAT_PRIOR),
        weights=np.ones(1),
    ).factors
    coefficients = found.mean.reshape(rank, n_splines)
    covariance = found.spread.reshape(rank, n_splines, rank, n_splines)

    mean_products = (splines.T * counts) @ splines / counts.sum()  # over the observed cells
    spread = np.einsum("aibj,ij->ab", covariance, mean_products)
    # The expected penalty is that of the mean, plus that of the errors.
    roughness_of_mean = np.vecdot(coefficients @ penalty, coefficients)
    roughness = np.einsum("aiaj,ij->a", covariance, penalty) + roughness_of_mean
    return Factors(splines @ coefficients.T, spread), n_splines / (roughness + LEAST_VARIANCE)
