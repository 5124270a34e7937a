"""The problems solved in place of the data: a small one to search, and a larger to refine on."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from biarch.solver import clouds, passes, sampling, search, shrink, starts, tuning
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

    @property
    def exact(self) -> bool:
        """Whether the search sees the data themselves, with no sample and no sketch."""
        return self.geometry.problem is self.refined

    def faithful(self, faithfulness: float) -> "StandIns":
        """The same rows and sketches of data in memory, with the terms of a faithful loss."""
        if not faithfulness:
            return self
        searched = refined = clouds.faithful(self.searched, faithfulness)
        if self.refined is not self.searched:
            refined = clouds.faithful(self.refined, faithfulness)
        sketch = searched
        if self.geometry.problem is not self.searched:
            sketch = clouds.faithful(self.geometry.problem, faithfulness, searched.times)
        geometry = self.geometry._replace(problem=sketch)
        return self._replace(searched=searched, refined=refined, geometry=geometry)


def stand_ins_for(data: Data, largest: Size, effort: float, rng: np.random.Generator) -> StandIns:
    """For fits up to the size `largest`: the whole data, an outline, or two nested samples."""
    n, m = data.shape
    two_sided = largest.c > 0
    per_side = max(largest.k, largest.c)
    n_searched = max(round(tuning.SEARCH_ROWS * effort), tuning.ROWS_EACH * largest.k)
    whole_samples = tuning.TWO_SIDED_WHOLE_SAMPLES if two_sided else tuning.WHOLE_SAMPLES
    if n <= whole_samples * n_searched:
        return _whole(data, per_side, two_sided, rng).faithful(largest.faithfulness)

    survey = _survey(data, largest, rng)
    most_cells = int(tuning.WHOLE_CELLS * effort)
    streamed = n * m > most_cells
    if two_sided and streamed:
        outline = Outline.of(data, survey, per_side, largest.faithfulness, effort, rng)
        return _outlined(outline, rng)

    if two_sided:  # time archetypes would follow the noise of a small sample
        n_searched = max(n_searched, round(tuning.TWO_SIDED_SEARCH_ROWS * effort))
    n_refined = n
    if streamed:
        affordable = min(n // tuning.REFINED_ONE_IN, most_cells // m)
        n_refined = max(2 * n_searched, affordable)

    luck = sampling.draw_luck(n, rng)  # shared, so that the smaller sample lies within the larger
    smaller, search_rows = shrink.sampled(data, survey.importance, n_searched, luck)
    larger, refine_rows = shrink.sampled(data, survey.importance, n_refined, luck)
    searched = Problem.of(smaller, survey.centre)
    refined = Problem.of(larger, survey.centre)
    geometry, unsketch = shrink.sketched(searched, per_side, two_sided, rng)
    return StandIns(
        centre=survey.centre,
        total=survey.total,
        search_rows=search_rows,
        searched=searched,
        refine_rows=refine_rows,
        refined=refined,
        geometry=geometry,
        unsketch=unsketch,
    ).faithful(largest.faithfulness)


def _whole(data: Data, per_side: int, two_sided: bool, rng: np.random.Generator) -> StandIns:
    rows = np.arange(data.shape[0])
    in_memory = data.subset(rows)
    centre = in_memory.centre(per_column=not two_sided)
    problem = Problem.of(in_memory, centre)
    geometry, unsketch = shrink.sketched(problem, per_side, two_sided, rng)
    return StandIns(
        centre=centre,
        total=problem.total,
        search_rows=rows,
        searched=problem,
        refine_rows=rows,
        refined=problem,
        geometry=geometry,
        unsketch=unsketch,
    )


def _outlined(outline: Outline, rng: np.random.Generator) -> StandIns:
    refined = outline.ranking_problem(outline.extremes)
    geometry = outline.leg_geometry(refined, rng)
    return StandIns(
        centre=outline.centre,
        total=outline.total,
        search_rows=outline.extremes,
        searched=geometry.problem,
        refine_rows=outline.extremes,
        refined=refined,
        geometry=geometry,
        unsketch=geometry.problem.restart,  # an outline has low rank already
        outline=outline,
    )


def _survey(data: Data, largest: Size, rng: np.random.Generator) -> sampling.Survey:
    """Fit a plain sample roughly, and ask how much each row matters to such a fit."""
    weights = data.row_weights
    two_sided = largest.c > 0
    per_side = max(largest.k, largest.c)
    n_pilot_rows = max(tuning.PILOT_ROWS, 2 * largest.k)
    pilot, _ = shrink.sampled(data, weights, n_pilot_rows, sampling.draw_luck(len(weights), rng))
    centre = pilot.centre(per_column=not two_sided)
    problem = Problem.of(pilot, centre)

    geometry, _ = shrink.sketched(problem, per_side, two_sided, rng)
    fits = starts.fresh(geometry, largest.k, largest.c, tuning.PILOT_STARTS, rng)
    search.run(geometry.problem, fits, tuning.ROUGH, tuning.PILOT_STEPS)
    profiles = fits.beta[fits.loss.argmin()] @ problem.rows
    axes = sampling.whitening_axes(geometry.rows.points, problem.rows, count=per_side + 1)

    measures = passes.survey(data, centre, profiles, axes)
    importance = sampling.importance_of(weights, measures.alpha, measures.misfit, measures.leverage)
    return sampling.Survey(centre, total=float(weights @ measures.squares), importance=importance)
