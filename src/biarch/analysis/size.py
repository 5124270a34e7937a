"""Choosing the numbers of archetypes from the surface of RSS."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from biarch.errors import InputError
from biarch.model.filled import Measured, off_filled_cells
from biarch.model.fit import generator, solver_for
from biarch.model.label import label
from biarch.model.result import Result
from biarch.parallel.threads import run_all, using_threads
from biarch.prepare.course import Prepared, Recipe, prepare
from biarch.progress import progress
from biarch.solver.data import Shape
from biarch.solver.search import Budget
from biarch.solver.solve import Minimum

SIZES = range(1, 7)
LEAST_GAIN, NEGLIGIBLE = 0.005, 0.0003  # of the TSS, for each archetype
NOISE_MARGIN = 1.5
BUDGET = Budget(starts=4, patience=8)
TOLERANCE = 1e-6
MOST_CELLS = 900

Size = tuple[int, int | None]


@dataclass(frozen=True, eq=False)
class Choice:
    """A surface of RSS, with k in rows and c in columns, and the size at which it flattens."""

    rss: pd.DataFrame
    best: Size
    runners_up: tuple[Size, ...]
    reason: str
    result: Result  # the fit at `best`

    @property
    def explained(self) -> pd.DataFrame:
        return 1 - self.rss / (self.result.tss or 1)


def select(
    panel: Any,
    k: int | Iterable[int] = SIZES,
    c: int | Iterable[int] | None = SIZES,
    *,
    sample_weight: Any = None,
    archetypoids: str | None = None,
    transforms: Sequence[str] | None = None,
    smoothing: str | None = None,
    grid: Any = None,
    robust: bool = False,
    exclude: Any = None,
    effort: float = 1,
    random_state: Any = 0,
    n_jobs: int | None = None,
) -> Choice:
    """Fit every (k, c), and choose the one at which more archetypes stop paying. `c=None` is plain AA.

    Sizes beyond the panel's own are skipped. The other parameters are the estimators'.
    """
    with using_threads(n_jobs):
        prepared = prepare(panel, Recipe(grid, sample_weight, transforms, smoothing, exclude, robust))
        return choose(prepared, k, c, archetypoids, random_state, effort)


def choose(prepared: Prepared, k: Any, c: Any, archetypoids: str | None, random_state: Any, effort: float) -> Choice:
    data, rng = prepared.data, generator(random_state)
    ks = _sizes(k, data.usable[0])
    cs = [None] if c is None else _sizes(c, data.usable[1])
    if len(ks) * len(cs) > MOST_CELLS:
        raise InputError(f"{len(ks)} x {len(cs)} sizes are beyond the limit of {MOST_CELLS}. Try a coarser range.")
    cells = list(product(range(len(ks)), range(len(cs))))
    shapes = {(i, j): prepared.shape(ks[i], cs[j], archetypoids) for i, j in cells}
    solver = solver_for(prepared, shapes[cells[-1]], rng, effort)
    generators = dict(zip(cells, rng.spawn(len(cells)), strict=True))
    found: dict[tuple[int, int], Minimum] = {}
    surface = np.zeros((len(ks), len(cs)))

    def fit_cell(cell: tuple[int, int]) -> None:
        i, j = cell
        smaller = [found[near].seed for near in ((i - 1, j), (i, j - 1), (i - 1, j - 1)) if min(near) >= 0]
        found[cell] = solver.minimise(shapes[cell], generators[cell], BUDGET if smaller else None, smaller, TOLERANCE)
        surface[cell] = found[cell].found.rss
        if data.values is not prepared.panel.values:  # the solver's RSS is that of filled or smoothed values
            surface[cell] = Measured.of(prepared, solver.solution(found[cell].found)).misfit.rss
        advance()

    with progress("Choosing the size", len(cells)) as advance:
        for diagonal in range(len(ks) + len(cs) - 1):
            run_all(fit_cell, [cell for cell in cells if sum(cell) == diagonal])

    # The chosen size gets the full search. Should that change the choice, so does the new one.
    results: dict[tuple[int, int], Result] = {}
    misfit = Measured.of(prepared, solver.solution(found[0, 0].found)).misfit
    tss = misfit.tss(misfit.centre(grand_mean=c is not None))
    while True:
        # A larger model holds every smaller one, so it can always reach the smaller one's RSS.
        surface = np.minimum.accumulate(np.minimum.accumulate(surface, axis=0), axis=1)
        order, why = _ranked(surface, tss, [shapes[cell] for cell in cells], prepared)
        if (cell := cells[order[0]]) in results:
            break
        minimum = solver.minimise(shapes[cell], rng, known=[found[cell].seed])
        best = off_filled_cells(prepared, shapes[cell], solver, minimum.found)
        results[cell] = label(prepared, shapes[cell], best, random_state, None)
        surface[cell] = results[cell].rss
    sizes = [(ks[cells[place][0]], cs[cells[place][1]]) for place in order[:4]]
    table = pd.DataFrame(surface, pd.Index(ks, name="k"), pd.Index(["AA"] if c is None else cs, name="c"))
    return Choice(table, sizes[0], tuple(sizes[1:]), _reason(results[cell], why, sizes, ks, cs), results[cell])


def _sizes(given: Any, most: int) -> list[Any]:
    if isinstance(given, range) and len(given) > MOST_CELLS:  # too long to list
        given = (given if given.step > 0 else given[::-1])[: most + 1]
    sizes = sorted(set(given)) if isinstance(given, Iterable) else [given]
    if not sizes:
        raise InputError("There are no sizes to choose from.")
    return [size for size in sizes if size <= most] or sizes[:1]


def _ranked(surface: np.ndarray, tss: float, shapes: list[Shape], prepared: Prepared) -> tuple[np.ndarray, str]:
    """The cells, by RSS plus a price for each archetype, best first, and what set the price."""
    n, m = prepared.data.shape
    # What one more dimension takes from pure noise: the edge of the Marchenko-Pastur law.
    luck = surface.min() * (np.sqrt(n) + np.sqrt(m)) ** 2 / (n * m - prepared.gaps.total)
    noise = max(NOISE_MARGIN * luck / (2 if shapes[0].c else 1), NEGLIGIBLE * tss)
    counts = np.array([shape.k + shape.c for shape in shapes])
    order = np.lexsort((counts, surface.ravel() + noise * counts))
    chosen = np.unravel_index(order[0], surface.shape)
    if noise >= LEAST_GAIN * tss or all(
        place < size - 1 or size == 1 for place, size in zip(chosen, surface.shape, strict=True)
    ):
        return (
            order,
            "the surface is flat: further archetypes explain next to nothing, or no more than of noise",
        )
    order = np.lexsort((counts, surface.ravel() + LEAST_GAIN * tss * counts))
    return order, f"further archetypes explain less than {LEAST_GAIN:.1%} of the variation each"


def _reason(result: Result, why: str, sizes: list[Size], ks: list[int], cs: list[Any]) -> str:
    names = [f"k = {k}" + ("" if c is None else f", c = {c}") for k, c in sizes]
    reason = f"Chose {names[0]}, which explains {result.explained:.1%}. Beyond it, among the sizes tried, {why}."
    if names[1:]:
        reason += f" Runners-up: {'; '.join(names[1:])}."
    for name, size, tried, most in (
        ("k", result.k, ks, len(result.curves)),
        ("c", result.c, cs, len(result.times)),
    ):
        if len(tried) > 1 and size == tried[-1] < most:
            reason += f" That is the largest {name} tried, so a larger one may be better."
    return reason
