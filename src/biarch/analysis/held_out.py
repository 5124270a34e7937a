"""The errors of any size of model on the folds."""

import numpy as np

from biarch.analysis.folds import Fold
from biarch.parallel.threads import run_all
from biarch.solver import passes
from biarch.solver.data import Size, Solution, by_block, cross_sections
from biarch.solver.passes import Drawn
from biarch.solver.problem import Fits
from biarch.solver.search import Budget
from biarch.solver.solve import Solver

# A rough fit predicts about as well as an exact one, and there are eight folds for every size.
BUDGET = Budget(starts=4, patience=0, finalists=1, tol=1e-4)
CHAINED = 12  # up to this size, each fit also starts from a smaller one


def held_out_variation(folds: list[Fold], two_sided: bool) -> float:
    return float(sum(fold.error(fold.mean(two_sided)) for fold in folds))


class HeldOut:
    """A size's errors depend only on it and the folds, so no seed or range changes a choice."""

    def __init__(self, folds: list[Fold], like: Size) -> None:
        """Every size is of the same kind as `like`, in all but its k and c."""
        self.total = held_out_variation(folds, two_sided=like.c > 0)
        self._fitters = [_Fitter(fold, like) for fold in folds]
        self._errors: dict[tuple[int, int], np.ndarray] = {}

    def errors(self, k: int, c: int) -> np.ndarray:
        """The sum of squared errors in each fold."""
        if (k, c) not in self._errors:
            self._errors[k, c] = np.array(run_all(lambda fitter: fitter.error(k, c), self._fitters))
        return self._errors[k, c]

    def share(self, k: int, c: int) -> float:
        """Of the held-out variation that this size explains. NaN if there is none."""
        if not self.total > 0:
            return np.nan
        return 1 - float(self.errors(k, c).sum()) / self.total


class _Fitter:
    """The fits of every size to one fold."""

    def __init__(self, fold: Fold, like: Size) -> None:
        self.fold = fold
        self.like = like
        self._by_time = fold.train.transposed()
        self.solver = Solver(fold.train, self._size(CHAINED, CHAINED), np.random.default_rng(0))
        self.seeds: dict[Size, Fits] = {}
        self.errors: dict[Size, float] = {}

    def error(self, k: int, c: int) -> float:
        size = self._size(k, c)
        if size not in self.errors:
            self._fit(size)
        return self.errors[size]

    def _size(self, k: int, c: int) -> Size:
        """A fold has fewer curves and times than the panel."""
        n_curves, n_times = self.fold.train.usable
        return self.like._replace(k=min(k, n_curves), c=min(c, n_times) if self.like.c else 0)

    def _fit(self, size: Size) -> None:
        rng = np.random.default_rng((size.k, size.c))
        solver = self.solver
        known = []
        if max(size.k, size.c) > CHAINED:
            solver = Solver(self.fold.train, size, rng)
        elif (smaller := self._below(size)) != size:
            if smaller not in self.seeds:
                self._fit(smaller)
            known = [self.seeds[smaller]]
        minimum = solver.minimise(size, rng, BUDGET, known)
        self.seeds[size] = minimum.seed
        self.errors[size] = self.fold.error(self._predicted(solver.solution(minimum.found)))

    def _below(self, size: Size) -> Size:
        """With one fewer on the larger side, and without archetypoids, which are slow to fit."""
        train = self.fold.train
        most = max(size.k - 1, size.c - 1, 1)
        k = max(min(size.k, most), len(train.anchor_rows))
        c = max(min(size.c, most), len(train.anchor_columns))
        if (k, c) == (size.k, size.c):
            return size
        return Size(k, c, faithfulness=size.faithfulness)

    def _predicted(self, solution: Solution) -> np.ndarray:
        """The corner, from the held curves' alpha and the archetypes' values at the held times."""
        fold = self.fold
        faithfulness = self.like.faithfulness
        if solution.has_time_archetypes:
            sections = cross_sections(solution.alpha, solution.core, len(solution.theta))
            drawn_times = Drawn(self._by_time.mixed(solution.theta), faithfulness)
            ahead = by_block(solution.core, passes.place(fold.times, sections, drawn_times))
        else:
            ahead = solution.beta @ fold.ahead.values
        drawn_curves = Drawn(fold.train.mixed(solution.beta), faithfulness)
        return passes.place(fold.curves, solution.profiles, drawn_curves).T @ ahead
