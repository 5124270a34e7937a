"""The RSS of every size, and its elbow: the paper's way of choosing."""

from itertools import product

import numpy as np

from biarch.model.filled import Measured
from biarch.model.fit import solver_for
from biarch.parallel.threads import run_all
from biarch.prepare.prepared import Prepared
from biarch.progress import progress
from biarch.solver.data import Size
from biarch.solver.search import Budget
from biarch.solver.solve import Minimum

LEAST_GAIN, NEGLIGIBLE = 0.005, 0.0003  # of the TSS, for each archetype
NOISE_MARGIN = 1.5
BUDGET = Budget(starts=4, patience=16, returns=8, horizon=60, finalists=4, tol=1e-6)
# The first pass makes nearly all of the gain.
STREAMED_BUDGET = Budget(starts=4, patience=8, returns=4, finalists=2, tol=1e-4, passes=1)
Cell = tuple[int, int]


class Surface:
    """Fits to all of the panel, each started from its smaller neighbours as well as afresh."""

    def __init__(
        self, prepared: Prepared, shapes: list[list[Size]], rng: np.random.Generator, effort: float
    ) -> None:
        self.prepared, self.shapes, self.rss = (
            prepared,
            shapes,
            np.zeros((len(shapes), len(shapes[0]))),
        )
        self.solver = solver_for(prepared, shapes[-1][-1], rng, effort)
        self.found: dict[Cell, Minimum] = {}
        cells = list(product(range(len(shapes)), range(len(shapes[0]))))
        self._generators = dict(zip(cells, rng.spawn(len(cells)), strict=True))
        with progress("Fitting every size", len(cells)) as self._advance:
            for diagonal in range(sum(self.rss.shape) - 1):
                run_all(self._fit, [cell for cell in cells if sum(cell) == diagonal])

    def _fit(self, cell: Cell) -> None:
        (i, j), prepared = cell, self.prepared
        smaller = [
            self.found[near].seed
            for near in ((i - 1, j), (i, j - 1), (i - 1, j - 1))
            if min(near) >= 0
        ]
        budget = (STREAMED_BUDGET if self.solver.streamed else BUDGET) if smaller else None
        self.found[cell] = minimum = self.solver.minimise(
            self.shapes[i][j], self._generators[cell], budget, smaller
        )
        self.rss[cell] = minimum.found.rss
        if (
            prepared.data.values is not prepared.panel.values
        ):  # the solver's RSS is that of filled or smoothed values
            self.rss[cell] = Measured.of(prepared, self.solver.solution(minimum.found)).misfit.rss
        self._advance()

    def falling(self) -> np.ndarray:
        """A larger model holds every smaller one, so it can always reach the smaller one's RSS."""
        return np.minimum.accumulate(np.minimum.accumulate(self.rss, axis=0), axis=1)

    def elbow(self) -> Cell:
        """The cell of least RSS plus a price for each archetype."""
        (n, m), rss, two_sided = self.prepared.data.shape, self.falling(), self.shapes[0][0].c > 0
        misfit = Measured.of(self.prepared, self.solver.solution(self.found[0, 0].found)).misfit
        tss = misfit.tss(misfit.centre(two_sided, self.prepared.data.blocks))
        # What one more dimension takes from pure noise: the edge of the Marchenko-Pastur law.
        luck = rss.min() * (np.sqrt(n) + np.sqrt(m)) ** 2 / (n * m - self.prepared.gaps.total)
        counts = np.array([[shape.k + shape.c for shape in line] for line in self.shapes])

        def cheapest(price: float) -> Cell:
            return divmod(
                int(np.lexsort((counts.ravel(), (rss + price * counts).ravel()))[0]), rss.shape[1]
            )

        noise = max(NOISE_MARGIN * luck / (1 + two_sided), NEGLIGIBLE * tss)
        flattens = all(
            place < size - 1 or size == 1
            for place, size in zip(cheapest(noise), rss.shape, strict=True)
        )
        return cheapest(noise if flattens else max(noise, LEAST_GAIN * tss))
