"""Panels with a known answer, for tests and benchmarks."""

from typing import NamedTuple

import numpy as np

_CONCENTRATION = 0.5  # of the Dirichlet weights: under 1, curves tend to lie near the edges
_CANDIDATE_CORES = 50  # one random core may be nearly flat, so the best of several is taken
_LEAST_DEVIATION = 1e-12  # against division by zero, for a core of one value
# So that a large panel is held only once:
_ROWS_FOR_DEVIATION = 10_000
_ROWS_AT_ONCE = 1024


class Planted(NamedTuple):
    """The `values` of a panel, and the `alpha`, `archetypes` and `gamma` that made it."""

    values: np.ndarray
    alpha: np.ndarray
    archetypes: np.ndarray
    gamma: np.ndarray

    def __repr__(self) -> str:
        n_curves, n_times = self.values.shape
        k, c = self.archetypes.shape
        return f"Planted({n_curves:,} curves x {n_times:,} times, k={k}, c={c})"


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
    alpha = rng.dirichlet(np.full(k, _CONCENTRATION), n)
    alpha[:k] = np.eye(k)
    moments = np.linspace(0, m - 1, c).round()
    gamma = np.array([np.interp(np.arange(m), moments, pure) for pure in np.eye(c)])
    archetypes = _well_separated(k, c, rng)
    values = alpha @ (archetypes @ gamma)

    noise_deviation = noise * values[:_ROWS_FOR_DEVIATION].std()
    for first in range(0, n, _ROWS_AT_ONCE):
        piece = values[first : first + _ROWS_AT_ONCE]
        piece += noise_deviation * rng.standard_normal(piece.shape)
    return Planted(values, alpha, archetypes, gamma)


def _well_separated(k: int, c: int, rng: np.random.Generator) -> np.ndarray:
    """Of some random cores, the one whose rows, and whose columns, are furthest from flat."""
    cores = rng.standard_normal((_CANDIDATE_CORES, k, c))
    # Centring takes one dimension from the side that is centred.
    of_rows = _thickness(cores, axis=1, rank=min(k - 1, c))
    of_columns = _thickness(cores, axis=2, rank=min(c - 1, k))
    deviations = np.maximum(cores.std(axis=(1, 2)), _LEAST_DEVIATION)
    separations = np.minimum(of_rows, of_columns) / deviations
    return cores[separations.argmax()]


def _thickness(cores: np.ndarray, axis: int, rank: int) -> np.ndarray:
    """Of each core, once centred along this axis: the least of its `rank` singular values."""
    centred = cores - cores.mean(axis=axis, keepdims=True)
    singular_values = np.linalg.svd(centred, compute_uv=False)
    return singular_values[:, max(rank - 1, 0)]
