"""The problems that are solved in place of the data: a small one to search, and a larger one to refine on."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from biarch.solver import passes, sampling, search, shrink, starts, tuning
from biarch.solver.data import Data, Size
from biarch.solver.outline import Outline
from biarch.solver.problem import Fits, Problem
from biarch.solver.starts import Geometry


class StandIns(NamedTuple):
    """The rows that the search builds archetypes from lie among those of the refined problem."""

    centre: np.ndarray
    total: float  # the sum of squares of all the data about it
    search_rows: np.ndarray
    searched: Problem
    refine_rows: np.ndarray
    refined: Problem
    geometry: Geometry  # a sketch of the searched problem
    unsketch: Callable[[Fits], Fits]
    outline: Outline | None = None  # of a streamed panel with time archetypes


def stand_ins_for(data: Data, largest: Size, effort: float, rng: np.random.Generator) -> StandIns:
    (n, m), two_sided, size = data.shape, largest.c > 0, max(largest.k, largest.c)
    few = max(round(tuning.SEARCH_ROWS * effort), tuning.ROWS_EACH * largest.k)
    if n <= (3 if two_sided else 2) * few:
        rows = np.arange(n)
        whole = data.subset(rows)
        centre = whole.centre(per_column=not two_sided)
        problem = Problem.of(whole, centre)
        sketch = shrink.sketched(problem, size, two_sided, rng)
        return StandIns(centre, problem.total, rows, problem, rows, problem, *sketch)

    centre, total, importance = survey = _survey(data, largest, rng)
    cells = int(tuning.WHOLE_CELLS * effort)
    if two_sided and n * m > cells:
        outline = Outline.of(data, survey, size, effort, rng)
        rows, refined = outline.extremes, outline.judging(outline.extremes)
        geometry = outline.searching(refined, rng)
        searched = geometry.problem
        return StandIns(
            centre, total, rows, searched, rows, refined, geometry, searched.restart, outline
        )

    if two_sided:  # time archetypes would follow the noise of a small sample
        few = max(few, round(tuning.TWO_SIDED_SEARCH_ROWS * effort))
    luck = 1 - rng.random(n)
    smaller, search_rows = shrink.sampled(data, importance, few, luck)
    many = n if n * m <= cells else max(2 * few, min(n // 8, cells // m))
    larger, refine_rows = shrink.sampled(data, importance, many, luck)
    searched, refined = Problem.of(smaller, centre), Problem.of(larger, centre)
    sketch = shrink.sketched(searched, size, two_sided, rng)
    return StandIns(centre, total, search_rows, searched, refine_rows, refined, *sketch)


def _survey(data: Data, largest: Size, rng: np.random.Generator) -> sampling.Survey:
    """Fit a plain sample roughly, and ask how much each row matters to such a fit."""
    weights, size, two_sided = data.row_weights, max(largest.k, largest.c), largest.c > 0
    pilot, _ = shrink.sampled(
        data, weights, max(tuning.PILOT_ROWS, 2 * largest.k), 1 - rng.random(len(weights))
    )
    centre = pilot.centre(per_column=not two_sided)
    problem = Problem.of(pilot, centre)
    geometry, _ = shrink.sketched(problem, size, two_sided, rng)
    fits = search.run(
        geometry.problem, starts.fresh(geometry, largest.k, largest.c, 2, rng), tuning.ROUGH, 12
    )
    axes = sampling.whitening_axes(geometry.rows.points, problem.rows, size + 1)
    profiles = fits.beta[fits.rss.argmin()] @ problem.rows
    alpha, squares, misfit, leverage = passes.survey(data, centre, profiles, axes)
    return sampling.Survey(
        centre, float(weights @ squares), sampling.importance_of(weights, alpha, misfit, leverage)
    )
