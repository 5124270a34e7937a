"""A slow, obvious biarchetype solver: a general QP solver on one block at a time.

It shares no code with biarch.
"""

from itertools import combinations

import numpy as np
from scipy.optimize import minimize, nnls


def rss(x, alpha, beta, theta, gamma, weights=1.0, complete=None):
    """`x` may have NaN, and `complete` is then what the archetypes are built from."""
    source = x if complete is None else complete
    return float(np.nansum(weights * (x - alpha @ beta @ source @ theta @ gamma) ** 2))


def simplex_least_squares(design, target):
    """The mixture of `design`'s columns nearest to `target`, by Lawson and Hanson's reduction."""
    offsets = design - target[:, None]
    offsets = offsets / (np.abs(offsets).max() or 1)
    scaled = nnls(
        np.vstack([offsets, np.ones(design.shape[1])]),
        np.append(np.zeros(len(target)), 1),
        maxiter=10_000,
    )[0]
    return scaled / scaled.sum()


def least_norm_equivalent(design, mixture):
    """The mixture of least norm that gives the same point."""
    _, values, directions = np.linalg.svd(np.vstack([design, np.ones(len(mixture))]))
    free = directions[(values > 1e-9 * values[0]).sum() :].T
    keep = {"type": "ineq", "fun": lambda step: mixture + free @ step}
    found = minimize(
        lambda step: ((mixture + free @ step) ** 2).sum(),
        np.zeros(free.shape[1]),
        constraints=keep,
        tol=1e-14,
    )
    return mixture + free @ found.x


def mixtures(x, profiles, weights=1.0):
    """The best weights of each row of `x` on the rows of `profiles`, over its observed cells."""
    roots = np.sqrt(np.broadcast_to(weights, x.shape)) * ~np.isnan(x)
    return np.array(
        [
            simplex_least_squares((profiles * root).T, row * root)
            for row, root in zip(np.nan_to_num(x), roots, strict=True)
        ]
    )


def _rebuild(x, mixing, built, curves, weights):
    roots = np.sqrt(weights) * ~np.isnan(x)
    for j in range(len(built)):
        others = mixing @ built @ curves - np.outer(mixing[:, j], built[j] @ curves)
        design = np.array([(np.outer(mixing[:, j], curve) * roots).ravel() for curve in curves]).T
        built[j] = simplex_least_squares(design, ((np.nan_to_num(x) - others) * roots).ravel())


def improve(x, alpha, beta, theta=None, gamma=None, weights=1.0, complete=None, sweeps=3):
    """The RSS after sweeps of exact block descent. Without theta and gamma, it is plain AA."""
    source, weights, two_sided = (
        x if complete is None else complete,
        np.broadcast_to(weights, x.shape),
        theta is not None,
    )
    beta, theta, gamma = (
        np.eye(x.shape[1]) if part is None else np.array(part) for part in (beta, theta, gamma)
    )
    for _ in range(sweeps):
        alpha = mixtures(x, beta @ source @ theta @ gamma, weights)
        _rebuild(x, alpha, beta, source @ theta @ gamma, weights)
        if two_sided:
            gamma = mixtures(x.T, (alpha @ beta @ source @ theta).T, weights.T).T
            _rebuild(x.T, gamma.T, theta.T, (alpha @ beta @ source).T, weights.T)
    return rss(x, alpha, beta, theta, gamma, weights, complete)


def best_archetypoids(x, k, c=None, sweeps=40):
    """The least RSS over every choice of k rows and, if given, c columns."""
    best = np.inf
    for rows in map(list, combinations(range(len(x)), k)):
        if c is None:
            best = min(best, ((x - mixtures(x, x[rows]) @ x[rows]) ** 2).sum())
            continue
        for columns in map(list, combinations(range(x.shape[1]), c)):
            core, profiles, last = x[np.ix_(rows, columns)], x[rows], np.inf
            for _ in range(sweeps):
                alpha = mixtures(x, profiles)
                profiles = core @ mixtures(x.T, (alpha @ core).T).T
                now = ((x - alpha @ profiles) ** 2).sum()
                if last - now < 1e-8 * now:
                    break
                last = now
            best = min(best, now)
    return best


def faithful_loss(x, alpha, beta, theta, gamma, faithfulness, weights=1.0):
    """`x` is n x m, or a stack of indicators on one scale."""

    def squares(guess):
        return float((weights * (x - guess) ** 2).sum())

    drawn = squares(alpha @ beta @ x) + squares(x @ theta @ gamma)
    return squares(alpha @ beta @ x @ theta @ gamma) + faithfulness * drawn


def improve_faithful(x, alpha, beta, theta, gamma, faithfulness, weights=1.0, held=(), sweeps=2):
    """The faithful loss after sweeps over every mixture but those of the `held` factors.

    The residuals are affine in any one mixture, so its design is read off at the corners.
    """
    roots = np.sqrt(weights)
    factors = {"alpha": alpha, "beta": beta, "theta": theta, "gamma": gamma}
    factors = {name: np.array(factor) for name, factor in factors.items()}

    def residuals():
        alpha, beta, theta, gamma = factors.values()
        guesses = [alpha @ (beta @ x @ theta) @ gamma, alpha @ (beta @ x), x @ theta @ gamma]
        scales = [1, np.sqrt(faithfulness), np.sqrt(faithfulness)]
        each = zip(scales, guesses, strict=True)
        return np.concatenate([(scale * roots * (x - guess)).ravel() for scale, guess in each])

    for _ in range(sweeps):
        for name in [name for name in factors if name not in held]:
            for mixture in factors[name].T if name in ("theta", "gamma") else factors[name]:
                design = []
                for corner in np.eye(len(mixture)):
                    mixture[:] = corner
                    design.append(residuals())
                mixture[:] = simplex_least_squares(np.transpose(design), np.zeros(len(design[0])))
    return faithful_loss(x, *factors.values(), faithfulness, weights)
