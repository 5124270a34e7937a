"""Keeping the values of Z off filled cells, where a fit almost as good allows it."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from biarch.model.arrays import MOSTLY
from biarch.model.misfit import Misfit, measure
from biarch.parallel.blocks import Rows, Tally, by_longer_side
from biarch.parallel.matrices import fetch
from biarch.prepare.prepared import Prepared
from biarch.solver.data import Size, Solution, by_block
from biarch.solver.problem import WorkingSet
from biarch.solver.sparse_solve import AnySolver
from biarch.solver.starts import inherited

ALMOST = 1.01  # times the RSS on the observed cells
# Wider, or a fit near that limit would change its archetypes back and forth with each update.
ALMOST_IF_CONTINUED = 1.02
# Each try is a descent, which takes several passes over data that are streamed.
MOST_TRIES = 8
MOST_STREAMED_TRIES = 2


class Allowed(NamedTuple):
    """Which curves, and which times, archetypes may be built from."""

    curves: np.ndarray
    times: np.ndarray

    @classmethod
    def in_panel(cls, prepared: Prepared) -> "Allowed":
        return cls(prepared.data.row_weights > 0, prepared.data.time_weights > 0)


class Measured(NamedTuple):
    """A solution, set against the observed cells."""

    solution: Solution
    misfit: Misfit
    filled: np.ndarray  # k x m: the share of each value of βX that comes from filled cells
    rivals: tuple["Measured", ...] = ()  # other fits that are about as good, the best first

    @classmethod
    def of(cls, prepared: Prepared, solution: Solution) -> "Measured":
        observed = prepared.panel.values
        data = prepared.data
        misfit = measure(
            observed, solution.alpha, solution.profiles, data.row_weights, data.column_weights
        )
        filled = np.zeros((len(solution.beta), data.shape[1]))
        gappy_ingredients = np.flatnonzero(solution.beta.any(axis=0) & (prepared.gaps.in_rows > 0))
        if len(gappy_ingredients):
            filled = solution.beta[:, gappy_ingredients] @ np.isnan(
                fetch(observed, gappy_ingredients)
            )
        return cls(solution, misfit, filled)

    def doubtful(self) -> np.ndarray:
        """Which values of Z rest mostly on filled cells."""
        if self.solution.has_time_archetypes:
            return by_block(self.filled, self.solution.theta.T) > MOSTLY
        # A time of no weight has no bearing on the fit.
        return (self.filled > MOSTLY) & (self.misfit.column_weights > 0)

    @property
    def n_doubtful(self) -> int:
        return int(self.doubtful().sum())


def off_filled_cells(
    prepared: Prepared,
    size: Size,
    solver: AnySolver,
    found: WorkingSet,
    earlier: Solution | None = None,
) -> Measured:
    """Bar the curves or times whose gaps a value rests on, and descend again, while that helps.

    If `found` descended onto filled cells from an `earlier` fit, the descents start there again.
    """
    if not prepared.gaps.total:  # so there will be no further descent
        solver.release()
    best = Measured.of(prepared, solver.solution(found))
    # Of sparse curves, every value is a guess.
    if prepared.is_sparse or not best.n_doubtful:
        return best
    if earlier is not None and Measured.of(prepared, earlier).n_doubtful >= best.n_doubtful:
        earlier = None
    highest_rss = (ALMOST if earlier is None else ALMOST_IF_CONTINUED) * best.misfit.rss
    options = _narrower(prepared, best, Allowed.in_panel(prepared))
    for _ in range(MOST_STREAMED_TRIES if solver.streamed else MOST_TRIES):
        allowed = next(options, None)
        if allowed is None:
            break
        start = earlier or best.solution
        beta = inherited(start.beta, start.alpha, allowed.curves)
        theta = inherited(start.theta, start.gamma, allowed.times)
        resumed = solver.resume(size, beta, theta, allowed, nearby=not earlier, earlier=earlier)
        trial = Measured.of(prepared, solver.solution(resumed))
        if trial.misfit.rss <= highest_rss and trial.n_doubtful < best.n_doubtful:
            best = trial
            options = _narrower(prepared, best, allowed)
    return best


def _narrower(prepared: Prepared, fit: Measured, allowed: Allowed) -> Iterator[Allowed]:
    """Ways to free the doubtful values: those of all archetypes at once, then of each by itself."""
    doubtful_archetypes = np.flatnonzero(fit.doubtful().any(axis=1))
    groups = [[archetype] for archetype in doubtful_archetypes]
    if len(groups) > 1:
        groups.insert(0, list(doubtful_archetypes))

    # The side that has more items to spare goes first.
    n_curves, n_times = prepared.data.usable
    if not fit.solution.has_time_archetypes:
        ways = [_without_curves]
    elif n_times > n_curves:
        ways = [_without_times, _without_curves]
    else:
        ways = [_without_curves, _without_times]
    for archetypes in groups:
        for way in ways:
            yield from way(prepared, fit, archetypes, allowed)


def _without_times(
    prepared: Prepared, fit: Measured, archetypes: list[Any], allowed: Allowed
) -> Iterator[Allowed]:
    """Bar the times at which these archetype curves are mostly filled, in any indicator."""
    is_filled = fit.filled[archetypes] > MOSTLY
    left = allowed.times & ~is_filled.reshape(-1, len(allowed.times)).any(axis=0)
    left[list(prepared.anchors.columns)] = True
    if len(fit.solution.theta) <= left.sum() < allowed.times.sum():
        yield allowed._replace(times=left)


def _without_curves(
    prepared: Prepared, fit: Measured, archetypes: list[Any], allowed: Allowed
) -> Iterator[Allowed]:
    """Bar the curves that have gaps in the columns of Z where these archetypes are doubtful."""
    columns_of_z = fit.doubtful()[archetypes].any(axis=0)
    if fit.solution.has_time_archetypes:
        theta = np.kron(np.eye(prepared.data.blocks), fit.solution.theta)[columns_of_z]
        times = np.flatnonzero(theta.any(axis=0))
        filled_shares = _gaps_at(prepared, times) @ theta[:, times].T
        barred = (filled_shares > MOSTLY).any(axis=1)
    else:
        barred = _gaps_at(prepared, np.flatnonzero(columns_of_z)).any(axis=1)
    left = allowed.curves & ~barred
    left[list(prepared.anchors.rows)] = True
    if len(fit.solution.beta) <= left.sum() < allowed.curves.sum():
        yield allowed._replace(curves=left)


def _gaps_at(prepared: Prepared, columns: np.ndarray) -> np.ndarray:
    """Curves x these columns, read without a copy of a large panel's values."""
    oriented, flipped = by_longer_side(prepared.panel.values)
    if flipped:
        return np.isnan(fetch(oriented, columns)).T

    def of_chunk(chunk: np.ndarray, *_: Any) -> Tally:
        return Tally(per_row=(np.isnan(chunk[:, columns]).T,))

    [gaps] = Rows(oriented).reduce(of_chunk).per_row
    return gaps.T
