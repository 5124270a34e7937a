"""Panels with a known answer, for tests and benchmarks."""

from typing import NamedTuple

import numpy as np


class Planted(NamedTuple):
    """The `values` of a panel, and the `alpha`, `archetypes` and `gamma` that made it."""

    values: np.ndarray
    alpha: np.ndarray
    archetypes: np.ndarray
    gamma: np.ndarray

    def __repr__(self) -> str:
        return "Planted({:,} curves x {:,} times, k={}, c={})".format(
            *self.values.shape, *self.archetypes.shape
        )


def planted(n: int, m: int, k: int, c: int, noise: float = 0.1, seed: int | None = 0) -> Planted:
    """`alpha Z gamma` plus white noise, whose standard deviation is `noise` times the signal's.

    The first k curves are pure, and time moves smoothly from one pure moment to the next.

    Parameters
    ----------
    n : int
        The number of curves.
    m : int
        The number of times.
    k : int
        The number of curve archetypes.
    c : int
        The number of time archetypes.
    noise : float
        Its standard deviation, over the signal's.
    seed : int or None
        The seed.

    Returns
    -------
    Planted

    Examples
    --------
    >>> biarch.datasets.planted(40, 60, 3, 3)
    Planted(40 curves x 60 times, k=3, c=3)
    """
    rng = np.random.default_rng(seed)
    alpha = rng.dirichlet(np.full(k, 0.5), n)
    alpha[:k] = np.eye(k)
    moments = np.linspace(0, m - 1, c).round()
    gamma = np.array([np.interp(np.arange(m), moments, pure) for pure in np.eye(c)])
    archetypes = _well_separated(k, c, rng)
    values = alpha @ (archetypes @ gamma)
    spread = noise * values[:10_000].std()
    for first in range(0, n, 1024):  # in pieces, so that a large panel is held only once
        piece = values[first : first + 1024]
        piece += spread * rng.standard_normal(piece.shape)
    return Planted(values, alpha, archetypes, gamma)


def _well_separated(k: int, c: int, rng: np.random.Generator) -> np.ndarray:
    """Of some random cores, the one whose rows, and whose columns, are furthest from flat."""
    cores = rng.standard_normal((50, k, c))
    thinnest = [
        np.linalg.svd(cores - cores.mean(axis=axis, keepdims=True), compute_uv=False)[
            :, max(rank - 1, 0)
        ]
        for axis, rank in ((1, min(k - 1, c)), (2, min(c - 1, k)))
    ]
    return cores[(np.minimum(*thinnest) / np.maximum(cores.std(axis=(1, 2)), 1e-12)).argmax()]
