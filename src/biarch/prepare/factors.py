"""The variational updates of a factor model with gaps: curves = scores x loadings + noise.

`values` has zeros in the gaps, and `observed` is 1 or 0. The first factor is the mean curve.
"""

from typing import NamedTuple

import numpy as np

from biarch.prepare.basis import bspline_penalty
from biarch.prepare.interpolation import bridge


class Belief(NamedTuple):
    """For each curve or time: the mean of its factors, and their flattened second moments."""

    mean: np.ndarray
    square: np.ndarray


def free_loadings(values: np.ndarray, variance: np.ndarray, scores: Belief, noise: float, prior: np.ndarray) -> Belief:
    trust = (noise / (noise + variance)).T
    return _posterior(*evidence(values.T * trust, trust, scores, noise), prior, trust)


def first_guess(
    values: np.ndarray,
    observed: np.ndarray,
    steps: np.ndarray,
    rank: int,
    ordered: bool,
    rng: np.random.Generator,
) -> tuple[Belief, float]:
    """Principal components of the panel, filled crudely."""
    mean = values.sum(axis=0) / np.maximum(observed.sum(axis=0), 1)
    filled = (values - mean) * observed
    if ordered:
        filled += bridge(filled, observed, steps, 0.999)
    left = filled @ rng.standard_normal((filled.shape[1], rank + 2))
    left = np.linalg.qr(filled @ (filled.T @ left))[0]
    reduced = left.T @ filled
    left = left @ np.linalg.eigh(reduced @ reduced.T)[1][:, ::-1][:, :rank]
    noise = (((filled - left @ (left.T @ filled)) * observed) ** 2).sum() / max(observed.sum(), 1)
    scores = np.column_stack([np.ones(len(left)), left * np.sqrt(len(left))])
    return Belief(scores, _outer(scores)), max(noise, 1e-8)


def evidence(values: np.ndarray, observed: np.ndarray, other: Belief, noise: float) -> tuple[np.ndarray, np.ndarray]:
    """What each line's observed cells say about its factors: a flattened precision, and a linear term."""
    return observed @ other.square / noise, values @ other.mean / noise


def _posterior(precision: np.ndarray, linear: np.ndarray, prior: np.ndarray, observed: np.ndarray) -> Belief:
    size, own = len(prior), observed.min(axis=1) < 1
    source = np.where(own, np.arange(len(own)), own.argmin())  # lines without gaps share one inverse
    distinct, source = np.unique(source, return_inverse=True)
    covariance = np.linalg.inv(precision[distinct].reshape(-1, size, size) + np.diag(prior))[source]
    mean = np.einsum("iab,ib->ia", covariance, linear)
    return Belief(mean, covariance.reshape(len(mean), -1) + _outer(mean))


def scores_of(values: np.ndarray, observed: np.ndarray, loadings: Belief, noise: float) -> Belief:
    precision, linear = evidence(values, observed, loadings, noise)
    prior = np.ones(linear.shape[1])
    prior[0] = 1e20  # the first score is held at 1, so that its loadings are the mean curve
    linear[:, 0] += prior[0]
    return _posterior(precision, linear, prior, observed)


def smooth_loadings(
    precision: np.ndarray, linear: np.ndarray, stiffness: np.ndarray, splines: np.ndarray
) -> tuple[Belief, np.ndarray]:
    """Loadings that are penalised splines, and the stiffness that each then seems to have."""
    size, count = len(stiffness), splines.shape[1]
    penalty = bspline_penalty(count) + 1e-3 * np.eye(count)
    joint = (precision.T @ _outer(splines)).reshape(size, size, count, count).transpose(0, 2, 1, 3)
    covariance = np.linalg.inv(joint.reshape(size * count, -1) + np.kron(np.diag(stiffness), penalty))
    coefficients = covariance @ (linear.T @ splines).ravel()
    square = (covariance + np.outer(coefficients, coefficients)).reshape(size, count, size, count)
    at_times = _outer(splines) @ square.transpose(1, 3, 0, 2).reshape(count * count, -1)
    belief = Belief(splines @ coefficients.reshape(size, count).T, at_times)
    return belief, count / (np.einsum("aiaj,ij->a", square, penalty) + 1e-12)


def _outer(lines: np.ndarray) -> np.ndarray:
    return np.einsum("ia,ib->iab", lines, lines).reshape(len(lines), -1)
