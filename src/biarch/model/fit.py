"""Labels go back on here: a solution is put in its standard order and becomes a result."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from biarch.errors import InputError, listing
from biarch.model.result import MOSTLY, Arrays, Result, Settings
from biarch.prepare.course import Prepared
from biarch.solver.data import fetch
from biarch.solver.solve import Shape, Solution, solve

COMPARED_CELLS = 1 << 22


def generator(random_state: Any) -> np.random.Generator:
    """A generator of our own. NumPy's global state is never used."""
    if isinstance(random_state, np.random.RandomState):
        random_state = random_state.randint(2**31)
    try:
        return np.random.default_rng(random_state)
    except (TypeError, ValueError):
        raise InputError(f"The seed must be a whole number of at least 0, not {random_state!r}.") from None


def fit(prepared: Prepared, shape: Shape, random_state: Any) -> Result:
    return label(prepared, shape, solve(prepared.data, shape, generator(random_state)), random_state)


def label(prepared: Prepared, shape: Shape, solution: Solution, random_state: Any) -> Result:
    panel, data = prepared.panel, prepared.data
    n, m = data.shape
    profiles = solution.core @ solution.gamma if shape.c else solution.core
    by_level = np.argsort(profiles @ prepared.time_weights, kind="stable")
    beta, core, theta, gamma = solution.beta[by_level], solution.core[by_level], None, None
    if shape.c:
        by_time = np.lexsort((solution.theta @ np.arange(m), solution.theta.round(6).argmax(axis=1)))
        theta, gamma, core = solution.theta[by_time].T, solution.gamma[by_time], core[:, by_time]
        if (unseen := data.column_weights == 0).any() and panel.positions is not None:
            for line in gamma:
                line[unseen] = np.interp(panel.positions[unseen], panel.positions[~unseen], line[~unseen])
    used = np.flatnonzero(beta.any(axis=0))
    lacking = prepared.gaps.in_rows / m
    arrays = Arrays(
        alpha=solution.alpha[by_level].T,
        beta=beta,
        theta=theta,
        gamma=gamma,
        archetypes=core,
        archetype_curves=beta[:, used] @ data.complete_rows(used) if shape.c else core,
        sample_weights=data.row_weights,
        time_weights=prepared.time_weights,
        curve_rmse=np.sqrt(solution.row_error),
        time_rmse=np.sqrt(solution.column_error),
        curve_observed=1 - lacking,
        curve_archetype_completed=beta @ lacking,
        time_archetype_completed=None if theta is None else prepared.gaps.in_columns / n @ theta,
        positions=None if panel.positions is None else np.array(panel.positions),
    )
    seed = int(random_state) if isinstance(random_state, int | np.integer) else None
    parts: dict[str, Any] = {
        "curves": panel.curves,
        "times": panel.times,
        "arrays": arrays,
        "rss": solution.rss,
        "tss": solution.tss,
        "converged": solution.converged,
        "stop_reason": _stop_reason(solution),
        "n_iter": solution.n_iter,
        "settings": Settings(shape.real_rows, shape.real_columns, prepared.smoother, seed),
        "transforms": prepared.transforms,
        "cells": data,
    }
    cautions = tuple(_cautions(Result(**parts)))
    return Result(**parts, notes=prepared.notes + cautions, cautions=cautions)


def _stop_reason(solution: Solution) -> str:
    if not solution.converged:
        return "the limit on steps was reached while the RSS was still falling"
    return "the fit is exact" if solution.rss <= 1e-13 * solution.tss else "the RSS stopped falling"


def _cautions(result: Result) -> Iterator[str]:
    arrays = result.arrays
    if not result.converged:
        yield f"The fit did not converge: {result.stop_reason}."
    sides = [("curve", result.curve_archetypes, arrays.alpha.T, arrays.curve_archetype_completed)]
    if arrays.gamma is not None and arrays.time_archetype_completed is not None:
        sides.append(("time", result.time_archetypes, arrays.gamma, arrays.time_archetype_completed))
    for side, names, weights, completed in sides:
        if (distinct := _distinct_items(result, side, weights)) < len(names):
            yield f"There are only {distinct} distinct {side}s, so some {side} archetypes are redundant."
        elif (idle := weights.max(axis=1) < 1e-6).any():
            yield f"No {side} uses the archetype {listing(np.array(names)[idle])}. Fewer would fit as well."
        if (flagged := completed > MOSTLY).any():
            yield f"These {side} archetypes rest mostly on completed cells: {listing(np.array(names)[flagged])}."


def _distinct_items(result: Result, side: str, weights: np.ndarray) -> int:
    """How many curves or times differ, counted only as far as the number of archetypes."""
    size, count = weights.shape
    # Equal items have equal weights, so the data need a look only if few weights differ.
    marks = np.sqrt(np.arange(2, size + 2)) @ weights
    if len(np.unique(marks[:: count // 4096 + 1].round(6))) >= size or result.cells is None:
        return size
    if np.prod(result.cells.shape) > COMPARED_CELLS:
        return len(np.unique(marks.round(6))) if result.rss <= 1e-13 * result.tss else size
    values = np.nan_to_num(fetch(result.cells.values, slice(None)), nan=np.inf) + 0.0
    return len({line.tobytes() for line in (values if side == "curve" else values.T)})
