"""Labels go back on here: a solution is put in its order, named, and becomes a result."""

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from biarch.errors import InputError, about, listing, option, text_of
from biarch.model import names
from biarch.model.continuing import order_like
from biarch.model.digest import LiveDigest
from biarch.model.filled import Measured
from biarch.model.joint import JointResult
from biarch.model.misfit import Misfit
from biarch.model.result import MOSTLY, Arrays, Result, Settings
from biarch.parallel.matrices import fetch, sample_of
from biarch.prepare.prepared import Prepared
from biarch.prepare.steps import Recipe
from biarch.prepare.taming import median_and_deviation
from biarch.solver.data import Size, Solution, by_block

COMPARED_CELLS = 1 << 22


def label(
    prepared: Prepared, shape: Size, found: Measured, random_state: Any, earlier: Result | None
) -> Result:
    found, seed = (
        _in_order(prepared, found, earlier),
        int(random_state) if isinstance(random_state, int | np.integer) else None,
    )
    settings = Settings(shape.real_rows, shape.real_columns, seed, asked=_asked(prepared.recipe))
    if not prepared.indicators:
        return _labelled(prepared, found, settings, earlier)
    parts, solution = {}, found.solution
    for name, part in prepared.indicators.items():
        curves = part.data.mixed(solution.beta)
        own = Measured.of(
            part, solution._replace(core=curves @ solution.theta.T if shape.c else curves)
        )
        with about(name):
            parts[name] = _labelled(part, own, settings, earlier)
    return JointResult.of(parts, prepared.notes, prepared, found.misfit.rss / found.misfit.mass)


def _in_order(prepared: Prepared, found: Measured, earlier: Result | None) -> Measured:
    """Curve archetypes by level and time archetypes by time, or both like the earlier ones."""
    solution, data, positions = found.solution, prepared.data, prepared.panel.positions
    alpha, beta, theta, gamma, core = solution[:5]
    by_level = np.argsort(solution.profiles @ data.column_weights, kind="stable")
    by_time = np.lexsort((theta @ np.arange(theta.shape[1]), theta.round(6).argmax(axis=1)))
    if earlier is not None:
        by_level, by_time = order_like(earlier, prepared, solution)
    alpha[:], beta[:], core = (
        alpha[by_level],
        beta[by_level],
        core[by_level],
    )  # in place, since they can be large
    if len(theta):
        theta, gamma, core = (
            theta[by_time],
            gamma[by_time],
            by_block(core, np.eye(len(theta))[:, by_time]),
        )
        empty = (
            (prepared.gaps.in_columns == len(data.row_weights)).reshape(data.blocks, -1).all(axis=0)
        )
        if empty.any() and positions is not None:
            for line in gamma:
                line[empty] = np.interp(positions[empty], positions[~empty], line[~empty])
    return Measured(
        solution._replace(theta=theta, gamma=gamma, core=core), found.misfit, found.filled[by_level]
    )


def _asked(recipe: Recipe) -> dict[str, Any]:
    """The keywords of `analyse` that repeat this recipe on newer data, as plain values."""
    spans = (
        recipe.exclude
        if isinstance(recipe.exclude, list)
        else [recipe.exclude] * (recipe.exclude is not None)
    )
    asked = {
        "transforms": recipe.transforms,
        "smoothing": recipe.smoothing,
        "grid": recipe.grid if isinstance(recipe.grid, str) else None,
        "exclude": [
            "..".join(map(str, span)) if isinstance(span, tuple) else str(span) for span in spans
        ]
        or None,
        "robust": bool(recipe.robust),
        "as_is": not (recipe.screen or recipe.robust),
        "min_coverage": recipe.min_coverage or 0,
        "indicator_weights": recipe.indicator_weights,
    }
    return json.loads(json.dumps(asked, default=lambda value: np.asarray(value).tolist()))


def _labelled(
    prepared: Prepared, found: Measured, settings: Settings, earlier: Result | None
) -> Result:
    panel, data, gaps, (solution, misfit, filled) = (
        prepared.panel,
        prepared.data,
        prepared.gaps,
        found,
    )
    (n, m), (alpha, beta), core, two_sided = (
        data.shape,
        solution[:2],
        solution.core,
        len(solution.theta) > 0,
    )
    theta, gamma, curves = (
        (solution.theta.T, solution.gamma, data.mixed(beta)) if two_sided else (None, None, core)
    )
    arrays = Arrays(
        alpha=alpha.T,
        beta=beta,
        theta=theta,
        gamma=gamma,
        archetypes=core,
        archetype_curves=curves,
        sample_weights=data.row_weights,
        time_weights=data.column_weights,
        curve_rmse=misfit.rows.root_mean(misfit.rows.rss),
        curve_spread=misfit.rows.root_mean(misfit.rows.squares),
        time_rmse=misfit.columns.root_mean(misfit.columns.rss),
        curve_observed=1 - gaps.in_rows / m,
        filled=filled,
        time_archetype_completed=None if theta is None else gaps.in_columns / n @ theta,
        positions=None if panel.positions is None else np.array(panel.positions),
    )
    curve_names = [
        text_of(panel.curves[row]) for row in names.namesakes(arrays.alpha, beta, panel.curves)
    ]
    time_names = [] if theta is None else names.time_names(theta, panel.times)
    if earlier is not None:
        curve_names[: earlier.k], time_names[: earlier.c or 0] = (
            earlier.curve_archetypes,
            earlier.time_archetypes,
        )
    rss, tss = misfit.rss, misfit.tss(misfit.centre(grand_mean=two_sided))
    _require_resolved(prepared, rss, tss, misfit)
    result = Result(
        curves=panel.curves,
        times=panel.times,
        curve_archetypes=names.distinct(curve_names),
        time_archetypes=names.distinct(time_names),
        arrays=arrays,
        digest=LiveDigest(prepared, arrays, rss / misfit.mass),
        faults=prepared.set_aside,
        rss=rss,
        tss=tss,
        converged=solution.converged,
        stop_reason=_stop_reason(solution, rss, tss),
        n_iter=solution.n_iter,
        settings=replace(settings, steps=prepared.steps),
        cells=prepared,
    )
    cautions = tuple(_cautions(result))
    return replace(result, notes=prepared.notes + cautions, cautions=cautions)


def _require_resolved(prepared: Prepared, rss: float, tss: float, misfit: Misfit) -> None:
    """Refuse a fit in which a value lies so far out that the structure of the rest is lost in its rounding."""
    lines = [
        side.squares[:: len(side.squares) // 1000 + 1] for side in (misfit.rows, misfit.columns)
    ]
    if (
        all(np.median(squares) * np.prod(prepared.data.shape) > 1e-6 * tss for squares in lines)
        and rss > 1e-9 * tss
    ):
        return
    panel, weights = prepared.panel, prepared.data.row_weights
    level, deviation = median_and_deviation(sample_of(panel.values, weights, 10_000))
    rest = misfit.mass * deviation**2
    if rest < 1e-6 * tss and rss > 1e-9 * rest and (rss < 4e-13 * tss or rest < 1e-12 * tss):
        row = int(
            (
                weights * (misfit.rows.squares + misfit.rows.mass * (misfit.rows.mean - level) ** 2)
            ).argmax()
        )
        values = fetch(panel.values, [row])[0]
        column = int(np.nanargmax(np.abs(values - level) * misfit.column_weights))
        raise InputError(
            f"The value at {panel.place(row, column)} ({values[column]:g}) lies so far from the others that their "
            f"structure is lost in its rounding. Correct it, make it a gap, or use {option('robust', True)}."
        )


def _stop_reason(solution: Solution, rss: float, tss: float) -> str:
    if not solution.converged:
        return "the limit on steps was reached while the RSS was still falling"
    return "the fit is exact" if rss <= 1e-13 * tss else "the RSS stopped falling"


def _cautions(result: Result) -> Iterator[str]:
    arrays = result.arrays
    if not result.converged:
        yield f"The fit did not converge: {result.stop_reason}."
    sides = [("curve", result.curve_archetypes, arrays.alpha.T, arrays.filled.mean(axis=1))]
    if arrays.gamma is not None and arrays.time_archetype_completed is not None:
        sides.append(
            ("time", result.time_archetypes, arrays.gamma, arrays.time_archetype_completed)
        )
    for side, labels, weights, completed in sides:
        if (distinct := _distinct_items(result, side, weights)) < len(labels):
            yield f"There are only {distinct} distinct {side}s, so some {side} archetypes are redundant."
        elif (idle := weights.max(axis=1) < 1e-6).any():
            yield f"No {side} uses the archetype {listing(np.array(labels)[idle])}. Fewer would fit as well."
        if (flagged := completed > MOSTLY).any():
            yield f"These {side} archetypes rest mostly on filled gaps: {listing(np.array(labels)[flagged])}."


def _distinct_items(result: Result, side: str, weights: np.ndarray) -> int:
    """How many curves or times differ, counted only as far as the number of archetypes."""
    size, count = weights.shape
    # Equal items have equal weights, so the data need a look only if few weights differ.
    marks = np.sqrt(np.arange(2, size + 2)) @ weights
    if len(np.unique(marks[:: count // 4096 + 1].round(6))) >= size or result.cells is None:
        return size
    if np.prod(result.cells.data.shape) > COMPARED_CELLS:
        return len(np.unique(marks.round(6))) if result.rss <= 1e-13 * result.tss else size
    values = np.nan_to_num(fetch(result.cells.panel.values, slice(None)), nan=np.inf) + 0.0
    return len({line.tobytes() for line in (values if side == "curve" else values.T)})
