"""The RSS of every size, and its elbow: the paper's way of choosing."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from biarch.model.filled_cells import Measured
from biarch.model.fit import fit, searched
from biarch.model.from_solution import label
from biarch.model.result import Result
from biarch.parallel.threads import run_all
from biarch.prepare.prepared import Prepared
from biarch.progress import progress
from biarch.solver.problem import Fits
from biarch.solver.search import Budget
from biarch.solver.solve import Minimum
from biarch.solver.sparse_solve import solver_for

# The price of an archetype, as a share of the TSS: always at least NEGLIGIBLE, and LEAST_GAIN
# where the RSS does not flatten among the sizes on offer.
NEGLIGIBLE = 0.0003
LEAST_GAIN = 0.005
OF_THE_EXPLAINED = 0.05  # but no more than this, where no size explains much, as of word counts
NOISE_MARGIN = 1.5  # times what an archetype would take from pure noise
# A size that starts from its neighbours needs less search than a fit on its own.
BUDGET = Budget(starts=4, patience=16, returns=8, horizon=60, finalists=4, tol=1e-6)
# A faithful fit is not at the least RSS in any case, and its steps take twice as long.
FAITHFUL_BUDGET = Budget(starts=2, patience=4, finalists=2, tol=1e-5)
# The first pass makes nearly all of the gain.
STREAMED_BUDGET = Budget(starts=4, patience=8, returns=4, finalists=2, tol=1e-4, passes=1)

Place = tuple[int, int]  # among the values of k, and among those of c


class Surface:
    """Fits to all of the panel, each started from its smaller neighbours as well as afresh."""

    def __init__(self, prepared: Prepared, ks: Sequence[int], cs: Sequence[int]) -> None:
        self.prepared = prepared
        self.rss = np.zeros((len(ks), len(cs)))
        places = list(product(range(len(ks)), range(len(cs))))
        self.sizes = {(i, j): prepared.size(ks[i], cs[j]) for i, j in places}
        self.seeds: dict[Place, Fits] = {}
        self._rng = np.random.default_rng(prepared.settings.random_state)
        largest = self.sizes[places[-1]]
        self.solver = solver_for(prepared.data, largest, self._rng, prepared.settings.effort)
        self._generators = dict(zip(places, self._rng.spawn(len(places)), strict=True))
        with progress("Fitting every size", len(places)) as self._advance:
            # The sizes on one diagonal do not start from each other, so they can share the threads.
            for diagonal in range(len(ks) + len(cs) - 1):
                run_all(self._fit, [place for place in places if sum(place) == diagonal])

    def _fit(self, place: Place) -> None:
        i, j = place
        neighbours = [near for near in ((i - 1, j), (i, j - 1), (i - 1, j - 1)) if min(near) >= 0]
        budget = self._budget if neighbours else None
        seeds = [self.seeds[near] for near in neighbours]
        minimum = self.solver.minimise(self.sizes[place], self._generators[place], budget, seeds)
        self.seeds[place] = minimum.seed
        if not neighbours:
            self._smallest = minimum
        if self.prepared.is_filled:  # the solver's RSS is then not that of the observed cells
            self.rss[place] = self._measured(minimum).misfit.rss
        else:
            self.rss[place] = minimum.found.rss
        self._advance()

    @property
    def _budget(self) -> Budget:
        if self.solver.streamed:
            return STREAMED_BUDGET
        return FAITHFUL_BUDGET if self.solver.faithfulness else BUDGET

    def _measured(self, minimum: Minimum) -> Measured:
        return Measured.of(self.prepared, self.solver.solution(minimum.found))

    def best_fit(self, place: Place) -> Result:
        """A full search at one size."""
        size = self.sizes[place]
        if size.faithfulness:  # the very same as if the size had been given, so no name can differ
            self.solver.release()
            return fit(self.prepared, size)
        known = [self.seeds[place]]
        return label(self.prepared, searched(self.prepared, size, self.solver, self._rng, known))

    def falling(self) -> np.ndarray:
        """A larger model holds every smaller one, so it can always reach the smaller one's RSS."""
        return np.minimum.accumulate(np.minimum.accumulate(self.rss, axis=0), axis=1)

    def elbow(self) -> Place:
        """Where the RSS, plus a price for each archetype, is least."""
        prepared = self.prepared
        two_sided = prepared.settings.two_sided
        misfit = self._measured(self._smallest).misfit
        tss = misfit.tss(misfit.centre(two_sided, prepared.data.blocks))
        # What one more dimension takes from pure noise: the edge of the Marchenko-Pastur law.
        n, m = prepared.data.shape
        by_luck = self.rss.min() * (np.sqrt(n) + np.sqrt(m)) ** 2 / (n * m - prepared.gaps.total)
        archetypes_in_a_dimension = 2 if two_sided else 1
        price = max(NOISE_MARGIN * by_luck / archetypes_in_a_dimension, NEGLIGIBLE * tss)
        cheapest = self._cheapest(price)
        if self._is_at_the_edge(cheapest):
            least_gain = min(LEAST_GAIN * tss, OF_THE_EXPLAINED * (tss - self.rss.min()))
            return self._cheapest(max(price, least_gain))
        return cheapest

    def _cheapest(self, price: float) -> Place:
        rss = self.falling()

        def cost(place: Place) -> tuple[float, int]:
            count = self.sizes[place].k + self.sizes[place].c
            return rss[place] + price * count, count

        return min(self.sizes, key=cost)

    def _is_at_the_edge(self, place: Place) -> bool:
        each_side = zip(place, self.rss.shape, strict=True)
        return any(0 < index == length - 1 for index, length in each_side)
