"""The errors of any size of model on the folds."""

import numpy as np

from biarch.analysis.folds import Fold
from biarch.parallel.threads import run_all
from biarch.solver import passes
from biarch.solver.data import Size, by_block, cross_sections
from biarch.solver.problem import Fits
from biarch.solver.search import Budget
from biarch.solver.solve import Solver

BUDGET = Budget(starts=4, patience=0, finalists=1, tol=1e-4)
CHAINED = 12  # up to this size, each fit also starts from a smaller one


class HeldOut:
    """A size's errors depend on nothing but the size and the folds, so no seed or range can change a choice."""

    def __init__(self, folds: list[Fold], like: Size) -> None:
        self.folds, self.like = folds, like
        self.total = float(sum(fold.error(fold.mean(like.c > 0)) for fold in folds))
        self._fitters = [_Fitter(fold, like) for fold in folds]
        self._errors: dict[tuple[int, int], np.ndarray] = {}

    def errors(self, k: int, c: int) -> np.ndarray:
        """The sum of squared errors in each fold."""
        if (k, c) not in self._errors:
            self._errors[k, c] = np.array(run_all(lambda fitter: fitter.error(k, c), self._fitters))
        return self._errors[k, c]

    def share(self, errors: np.ndarray) -> float:
        return 1 - float(errors.sum()) / self.total if self.total > 0 else np.nan


class _Fitter:
    def __init__(self, fold: Fold, like: Size) -> None:
        self.fold, self.like = fold, like
        self.solver = Solver(fold.train, self._shape(CHAINED, CHAINED), np.random.default_rng(0))
        self.seeds: dict[Size, Fits] = {}
        self.found: dict[Size, float] = {}

    def error(self, k: int, c: int) -> float:
        if (shape := self._shape(k, c)) not in self.found:
            self._fit(shape)
        return self.found[shape]

    def _shape(self, k: int, c: int) -> Size:
        n, m = self.fold.train.usable
        return self.like._replace(k=min(k, n), c=min(c, m) if self.like.c else 0)

    def _fit(self, shape: Size) -> None:
        (k, c), fold, rng = shape[:2], self.fold, np.random.default_rng(shape[:2])
        solver, known = self.solver, []
        if max(k, c) > CHAINED:
            solver = Solver(fold.train, shape, rng)
        elif max(k, c) > 1:
            smaller = Size(
                *self._shape(k - (k >= c), c - (c >= k))[:2]
            )  # free, which is far quicker to fit
            if smaller not in self.seeds:
                self._fit(smaller)
            known = [self.seeds[smaller]]
        minimum = solver.minimise(shape, rng, BUDGET, known)
        solution = solver.solution(minimum.found)
        if c:
            ahead = by_block(
                solution.core,
                passes.place(fold.times, cross_sections(solution.alpha, solution.core, c)),
            )
        else:
            ahead = solution.beta @ fold.ahead.values
        self.seeds[shape], self.found[shape] = (
            minimum.seed,
            fold.error(passes.place(fold.curves, solution.profiles).T @ ahead),
        )
