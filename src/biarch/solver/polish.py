"""The same descent on data too large to copy: one pass per step, and beta chosen from a pool of rows."""

from typing import NamedTuple

import numpy as np

from biarch.solver import kernels, passes
from biarch.solver.data import Data
from biarch.solver.problem import problem_of
from biarch.solver.state import STATUS, Fits, Problem, Status


class Pooled(NamedTuple):
    """A single fit whose beta covers only some rows of the data."""

    rows: np.ndarray  # ascending
    fit: Fits

    def over(self, rows: np.ndarray) -> "Pooled":
        """The same fit over other rows, which must include all that it uses."""
        used = self.fit.beta.any(axis=(0, 1))
        beta, ahead, alpha = (np.zeros((*self.fit.beta.shape[:2], len(rows))) for _ in range(3))
        places = np.searchsorted(rows, self.rows[used])
        beta[:, :, places], ahead[:, :, places] = self.fit.beta[:, :, used], self.fit.beta_lead[:, :, used]
        return Pooled(rows, self.fit._replace(beta=beta, beta_lead=ahead, alpha=alpha))

    def trimmed(self) -> "Pooled":
        return self.over(self.rows[self.fit.beta.any(axis=(0, 1))])


def pull_on(problem: Problem, fits: Fits) -> np.ndarray:
    """The direction in which each row archetype of the first fit would like to leave the hull."""
    fit = fits.take([0])
    kernels.place(*kernels.row_terms(problem.targets, fit.lead[0]), fit.alpha[0], kernels.TIES_LEFT)
    return kernels.descend(problem, fit, 0, 1, 0.0, np.inf, kernels.summarise_rows(problem.targets, fit.alpha[0]))


def polish(
    data: Data,
    centre: np.ndarray,
    like: Problem,
    start: Pooled,
    pull: np.ndarray | None,
    tol: float,
    steps: int,
) -> Pooled:
    """Descend on all of `data`. `like` gives its total sum of squares, and says which sides may move."""
    pooled = start.trimmed()
    values = data.complete_rows(pooled.rows)
    for _ in range(steps):
        wanted = pull if like.move_rows else None
        summary, nominees = passes.summarise(data, centre, pooled.fit.lead[0], kernels.TIES_LEFT, wanted)
        if len(new := np.setdiff1d(nominees, pooled.rows)):
            rows = np.concatenate([pooled.rows, new])
            values = np.concatenate([values, data.complete_rows(new)])[np.argsort(rows)]
            pooled = pooled.over(np.sort(rows))
        pool = problem_of(Data(values, None, data.row_weights[pooled.rows], data.column_weights), centre)
        pool = like._replace(targets=pool.targets, rows=pool.rows, columns=pool.columns)
        pull = kernels.descend(pool, pooled.fit, 0, 1, tol, np.inf, summary)
        if pooled.fit.record[0, STATUS] != Status.RUNNING:
            break
    return pooled
