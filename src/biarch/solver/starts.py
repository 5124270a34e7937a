"""Where descents begin: archetypes spread over the data, or one of them moved to a badly fitted item."""

from typing import NamedTuple

import numpy as np

from biarch.solver import kernels
from biarch.solver.problem import Fits, Problem
from biarch.solver.tuning import GROWN, MISFIT_POWERS


class Side(NamedTuple):
    """The rows or the columns of a problem, as points whose distances are the loss's."""

    points: np.ndarray
    weights: np.ndarray
    fitted: bool = True  # whether a fit's own mixtures say how well it fits these points


class Geometry(NamedTuple):
    """A problem, with its rows and its columns as the points that starts are drawn from."""

    problem: Problem
    rows: Side
    columns: Side

    @property
    def sides(self) -> tuple[Side, Side]:
        return self.rows, self.columns


def side_of_times(points: np.ndarray, problem: Problem) -> Side:
    """From a point for each column. A time's point is made of its points in every block."""
    count = len(problem.allowed_columns)
    weights = problem.targets.column_weights[:count] * problem.allowed_columns
    return Side(np.hstack(list(points.reshape(len(points) // count, count, -1))), weights)


def fresh(geometry: Geometry, k: int, c: int, count: int, rng: np.random.Generator) -> Fits:
    beta = one_hot(_spread_out(geometry.rows, k, count, rng), len(geometry.rows.points))
    theta = one_hot(
        _spread_out(geometry.columns, c, count, rng), len(geometry.problem.allowed_columns)
    )
    return geometry.problem.begin(beta, theta, geometry.problem.rows[beta.argmax(axis=2)])


def shaken(geometry: Geometry, fit: Fits, count: int, rng: np.random.Generator) -> Fits:
    """Copies of a fit, each with an archetype moved to a badly fitted item on every side that may move."""
    beta, theta, profiles = copies(fit, count)
    trials, problem = np.arange(count), geometry.problem
    if problem.allowed_rows.any():
        slots, rows = (
            _each_in_turn(beta.shape[1], count, rng),
            _badly_fitted(geometry.rows, beta[0], fit.alpha[0], count, rng),
        )
        beta[trials, slots], profiles[trials, slots] = (
            one_hot(rows, beta.shape[2]),
            problem.rows[rows],
        )
    if theta.size and problem.allowed_columns.any():
        columns = _badly_fitted(geometry.columns, theta[0], fit.gamma[0], count, rng)
        theta[trials, _each_in_turn(theta.shape[1], count, rng)] = one_hot(columns, theta.shape[2])
    return problem.begin(beta, theta, profiles)


def nudged(geometry: Geometry, fit: Fits, count: int, rng: np.random.Generator) -> Fits:
    """Copies of a fit, each with most of its time archetypes moved to other times that they lead."""
    beta, theta, profiles = copies(fit, count)
    c = theta.shape[1]
    if not (c and geometry.problem.allowed_columns.any()):
        return shaken(geometry, fit, count, rng)
    chances = geometry.columns.weights * ((fit.gamma[0] * (fit.theta[0] == 0)) ** 4 + 1e-12)
    for trial in theta:
        slots = rng.permutation(c)[: c // 2 + 1]
        trial[slots] = one_hot(_draw(chances[slots], rng), trial.shape[1])
    return geometry.problem.begin(beta, theta, profiles)


def grown(geometry: Geometry, fit: Fits, k: int, c: int, rng: np.random.Generator) -> Fits:
    """Starts of size (k, c) that keep all the archetypes of a fit, and add badly fitted items."""
    more_rows, more_columns = k - fit.beta.shape[1], c - fit.theta.shape[1]
    count = GROWN if more_rows or more_columns else 1
    beta, theta, _ = copies(fit, count)
    if more_rows:
        rows = _badly_fitted(geometry.rows, beta[0], fit.alpha[0], count * more_rows, rng).reshape(
            count, -1
        )
        beta = np.concatenate([beta, one_hot(rows, beta.shape[2])], axis=1)
    if more_columns:
        columns = _badly_fitted(geometry.columns, theta[0], fit.gamma[0], count * more_columns, rng)
        theta = np.concatenate([theta, one_hot(columns.reshape(count, -1), theta.shape[2])], axis=1)
    return geometry.problem.begin(beta, theta, beta @ geometry.problem.rows)


def inherited(built: np.ndarray, mixed: np.ndarray, allowed: np.ndarray) -> np.ndarray:
    """β or θ without the items that are not allowed. An archetype left with none starts from its likeliest heir."""
    kept = built * allowed
    gone = np.flatnonzero(kept.sum(axis=1) == 0)
    kept[gone, np.where(allowed, mixed[gone], -1).argmax(axis=1)] = 1
    return kept / kept.sum(axis=1, keepdims=True)


def copies(fits: Fits, count: int) -> list[np.ndarray]:
    """The first fit's beta, theta and profiles, each `count` times."""
    return [np.repeat(part[:1], count, axis=0) for part in fits[:3]]


def one_hot(chosen: np.ndarray, size: int) -> np.ndarray:
    weights = np.zeros((chosen.size, size))
    weights[np.arange(chosen.size), chosen.ravel()] = 1
    return weights.reshape(*chosen.shape, size)


def _spread_out(side: Side, size: int, count: int, rng: np.random.Generator) -> np.ndarray:
    """Draw `size` points `count` times over, each with a chance that grows with its distance from the others."""
    chosen = np.zeros((count, size), np.int64)
    if chosen.size == 0:
        return chosen
    points = side.points - side.weights @ side.points / side.weights.sum()
    norms = np.einsum("ij,ij->i", points, points)
    unit = 1 / (norms.max() or 1)
    nearest = np.tile(norms * unit, (count, 1))
    free = np.tile(side.weights, (count, 1))
    for j in range(size):
        new = chosen[:, j] = _draw(free * (nearest * nearest + 1e-30), rng)
        free[np.arange(count), new] *= 1e-100
        distances = (norms + norms[new, None] - 2 * points[new] @ points.T) * unit
        nearest = np.minimum(nearest, distances) if j else distances
    return chosen


def _each_in_turn(size: int, count: int, rng: np.random.Generator) -> np.ndarray:
    return rng.permutation(size)[rng.permutation(count) % size]


def _badly_fitted(
    side: Side, weights: np.ndarray, mixtures: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    """Items drawn by their misfit. Some minima are left only through the worst, and some through ordinary ones."""
    archetypes = weights @ side.points
    if not side.fitted:
        mixtures = np.zeros(weights.shape)
        kernels.place(
            archetypes @ archetypes.T, archetypes @ side.points.T, mixtures, kernels.TIES_LEFT
        )
    residuals = side.points - mixtures.T @ archetypes
    squares = np.einsum("ij,ij->i", residuals, residuals) * (side.weights > 0)
    chances = (
        side.weights * (squares / (squares.max() or 1) + 1e-9) ** np.array(MISFIT_POWERS)[:, None]
    )
    return _draw(chances[np.arange(count) % len(chances)], rng)


def _draw(chances: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """One position from each line."""
    running = chances.cumsum(axis=1)
    return (running > rng.random((len(chances), 1)) * running[:, -1:]).argmax(axis=1)
