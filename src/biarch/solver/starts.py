"""Where descents begin: archetypes spread over the data, or moved to badly fitted items."""

from typing import NamedTuple

import numpy as np

from biarch.solver import kernels
from biarch.solver.problem import Fits, Problem
from biarch.solver.tuning import GROWN, MISFIT_POWERS, NUDGE_POWER

# Floors on an item's chance, so that there is still one to draw where all chances would be 0.
DISTANCE_FLOOR = 1e-30  # all points coincide with those already drawn
MISFIT_FLOOR = 1e-9  # the fit is exact
NUDGE_FLOOR = 1e-12  # an archetype has no weight in any time but its own
REDRAWN = 1e-100  # far below those, so that a point is drawn twice only if no other is left


class Side(NamedTuple):
    """The rows or the columns of a problem, as points whose distances are the loss's."""

    points: np.ndarray
    weights: np.ndarray
    fitted: bool = True  # whether a fit's own mixtures tell how well it fits these points


class Geometry(NamedTuple):
    """A problem, with its rows and its columns as the points that starts are drawn from."""

    problem: Problem
    rows: Side
    columns: Side


class Starts(NamedTuple):
    """What `Problem.begin` makes fits from, stacked as in `Fits`."""

    beta: np.ndarray
    theta: np.ndarray
    profiles: np.ndarray


def side_of_times(points: np.ndarray, problem: Problem) -> Side:
    """From a point for each column. A time's point is made of its points in every block."""
    n_times = len(problem.allowed_columns)
    weights = problem.targets.column_weights[:n_times] * problem.allowed_columns
    blocks = points.reshape(len(points) // n_times, n_times, -1)
    return Side(np.hstack(list(blocks)), weights)


def fresh(geometry: Geometry, k: int, c: int, count: int, rng: np.random.Generator) -> Fits:
    """`count` starts, whose archetypes are single items that lie far apart."""
    problem = geometry.problem
    rows = _spread_out(geometry.rows, problem.anchor_rows, k, count, rng)
    columns = _spread_out(geometry.columns, problem.anchor_columns, c, count, rng)
    beta = one_hot(rows, len(geometry.rows.points))
    theta = one_hot(columns, len(problem.allowed_columns))
    return problem.begin(beta, theta, problem.rows[rows])


def shaken(geometry: Geometry, fit: Fits, count: int, rng: np.random.Generator) -> Fits:
    """Copies of a fit, each with one archetype on every free side moved to a badly fitted item."""
    problem = geometry.problem
    beta, theta, profiles = copies(fit, count)
    trials = np.arange(count)
    free_rows, free_columns = problem.movable(fit)
    if len(free_rows):
        slots = _each_in_turn(free_rows, count, rng)
        rows = _badly_fitted(geometry.rows, beta[0], fit.alpha[0], count, rng)
        beta[trials, slots] = one_hot(rows, beta.shape[2])
        profiles[trials, slots] = problem.rows[rows]
    if len(free_columns):
        columns = _badly_fitted(geometry.columns, theta[0], fit.gamma[0], count, rng)
        slots = _each_in_turn(free_columns, count, rng)
        theta[trials, slots] = one_hot(columns, theta.shape[2])
    return problem.begin(beta, theta, profiles)


def nudged(geometry: Geometry, fit: Fits, count: int, rng: np.random.Generator) -> Fits:
    """Copies of a fit, each with most time archetypes moved to other times that they lead."""
    _, free = geometry.problem.movable(fit)
    if not len(free):
        return shaken(geometry, fit, count, rng)
    beta, theta, profiles = copies(fit, count)
    gamma_elsewhere = fit.gamma[0] * (fit.theta[0] == 0)
    chances = geometry.columns.weights * (gamma_elsewhere**NUDGE_POWER + NUDGE_FLOOR)
    for trial in theta:
        slots = rng.permutation(free)[: len(free) // 2 + 1]
        trial[slots] = one_hot(_draw(chances[slots], rng), trial.shape[1])
    return geometry.problem.begin(beta, theta, profiles)


def grown(geometry: Geometry, fit: Fits, k: int, c: int, rng: np.random.Generator) -> Fits:
    """Starts of size (k, c) that keep all the archetypes of a fit, and add badly fitted items."""
    count = 1 if (k, c) == (fit.k, fit.c) else GROWN
    start = copies(fit, count)
    beta = _with_more(geometry.rows, start.beta, fit.alpha[0], k - fit.k, rng)
    theta = _with_more(geometry.columns, start.theta, fit.gamma[0], c - fit.c, rng)
    return geometry.problem.begin(beta, theta, beta @ geometry.problem.rows)


def inherited(built: np.ndarray, mixed: np.ndarray, allowed: np.ndarray) -> np.ndarray:
    """β or θ (`built`) without the items that are not allowed.

    An archetype left with none starts from the item that has most of it in α or γ (`mixed`).
    """
    kept = built * allowed
    emptied = np.flatnonzero(kept.sum(axis=1) == 0)
    heirs = np.where(allowed, mixed[emptied], -1).argmax(axis=1)
    kept[emptied, heirs] = 1
    return kept / kept.sum(axis=1, keepdims=True)


def anchored(built: np.ndarray, mixed: np.ndarray, anchors: tuple[int, ...]) -> np.ndarray:
    """β or θ with each anchor in place of the archetype that is most like it, by α or γ."""
    built = built.copy()
    is_free = np.ones(len(built), bool)
    # An archetype that is an anchor already has the first claim, whatever its weights.
    likeness = np.where(built == 1, np.inf, mixed)
    for anchor in sorted(anchors, key=lambda item: -likeness[:, item].max()):
        slot = np.where(is_free, likeness[:, anchor], -1).argmax()
        built[slot] = one_hot(np.array(anchor), built.shape[1])
        is_free[slot] = False
    return built


def anchors_first(built: np.ndarray, anchors: tuple[int, ...]) -> list[int]:
    """The order in which a descent needs the archetypes of β or θ, which has all the anchors."""
    first = [int(built[:, anchor].argmax()) for anchor in anchors]
    return first + [slot for slot in range(len(built)) if slot not in first]


def copies(fits: Fits, count: int) -> Starts:
    """The first fit's beta, theta and profiles, each `count` times."""
    return Starts(
        beta=np.repeat(fits.beta[:1], count, axis=0),
        theta=np.repeat(fits.theta[:1], count, axis=0),
        profiles=np.repeat(fits.profiles[:1], count, axis=0),
    )


def one_hot(chosen: np.ndarray, n_items: int) -> np.ndarray:
    """For each chosen position, weights along a new last axis that are all on that item."""
    weights = np.zeros((chosen.size, n_items))
    weights[np.arange(chosen.size), chosen.ravel()] = 1
    return weights.reshape(*chosen.shape, n_items)


def squared_lengths(points: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", points, points)


def _with_more(
    side: Side, built: np.ndarray, mixed: np.ndarray, more: int, rng: np.random.Generator
) -> np.ndarray:
    """Copies of β or θ, each with `more` further archetypes at badly fitted items."""
    if not more:
        return built
    count, _, n_items = built.shape
    items = _badly_fitted(side, built[0], mixed, count * more, rng)
    return np.concatenate([built, one_hot(items.reshape(count, more), n_items)], axis=1)


def _spread_out(
    side: Side, anchors: np.ndarray, size: int, count: int, rng: np.random.Generator
) -> np.ndarray:
    """`size` points, `count` times over: the anchors, then each likelier the further it is away."""
    chosen = np.zeros((count, size), np.int64)
    if chosen.size == 0:
        return chosen
    points = side.points - side.weights @ side.points / side.weights.sum()
    norms = squared_lengths(points)
    unit = 1 / (norms.max() or 1)
    nearest = np.tile(norms * unit, (count, 1))  # the first is drawn by its distance from the mean
    weights = np.tile(side.weights, (count, 1))
    for slot in range(size):
        if slot < len(anchors):
            new = np.full(count, anchors[slot])
        else:
            new = _draw(weights * (nearest * nearest + DISTANCE_FLOOR), rng)
        chosen[:, slot] = new
        weights[np.arange(count), new] *= REDRAWN
        distances = (norms + norms[new, None] - 2 * points[new] @ points.T) * unit
        nearest = distances if slot == 0 else np.minimum(nearest, distances)
    return chosen


def _each_in_turn(slots: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Which of these archetypes to move in each of `count` trials, all about equally often."""
    return rng.permutation(slots)[rng.permutation(count) % len(slots)]


def _badly_fitted(
    side: Side, built: np.ndarray, mixed: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    """Items drawn by their misfit, given β and α, or θ and γ."""
    archetypes = built @ side.points
    if not side.fitted:
        mixed = np.zeros(built.shape)
        gram = archetypes @ archetypes.T
        kernels.place(gram, archetypes @ side.points.T, mixed, kernels.TIES_LEFT)
    residuals = side.points - mixed.T @ archetypes
    squares = squared_lengths(residuals) * (side.weights > 0)
    misfit = squares / (squares.max() or 1) + MISFIT_FLOOR
    # Some minima are left only through the worst items, and some through ordinary ones.
    chances = side.weights * misfit ** np.array(MISFIT_POWERS)[:, None]
    return _draw(chances[np.arange(count) % len(chances)], rng)


def _draw(chances: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """One position from each line, in proportion to its chances."""
    cumulative = chances.cumsum(axis=1)
    thresholds = rng.random((len(chances), 1)) * cumulative[:, -1:]
    return (cumulative > thresholds).argmax(axis=1)
