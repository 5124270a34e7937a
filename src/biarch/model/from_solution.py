"""Labels go back on here: a solution is put in its order, named, and becomes a result."""

from dataclasses import replace

import numpy as np

from biarch.errors import about
from biarch.model import cautions, names
from biarch.model.arrays import Arrays, pooled
from biarch.model.continuing import order_like
from biarch.model.filled_cells import Measured
from biarch.model.indicator_fit import IndicatorFit, Margins, Memory, Noise
from biarch.model.result import Result
from biarch.model.rival import first_unlike
from biarch.prepare.column_means import column_means
from biarch.prepare.filling import Smoothing
from biarch.prepare.prepared import Prepared
from biarch.solver.data import Solution, by_block

DECIMALS = 6  # weights that agree to these are tied, and the earlier time wins


def label(prepared: Prepared, found: Measured, earlier: Result | None = None) -> Result:
    """A fit that continues an `earlier` one keeps its names and its order."""
    found = _in_order(prepared, found, earlier)
    solution = found.solution
    new_names = dict(prepared.settings.names or {})
    curve_names, time_names = _names(prepared, solution, earlier)
    if earlier is not None:
        done = (earlier.settings.names or {}).items()
        new_names = {old: new for old, new in new_names.items() if (old, new) not in done}

    panel = prepared.panel
    curve_titles = names.titles(curve_names, solution.beta, panel.curves, names.curve_texts)
    time_titles = names.titles(time_names, solution.theta, panel.times, names.time_texts)
    fits = {}
    for name, indicator in prepared.indicators.items():
        alone = prepared.alone(name)
        # A lone indicator has just been measured, and need not be read again.
        own = found if len(prepared.indicators) == 1 else _measured_alone(alone, solution)
        with about(name):
            fit = _indicator_fit(alone, own, curve_titles, time_titles)
        fits[name] = replace(fit, standing=indicator.standing)

    arrays = pooled([fit.arrays for fit in fits.values()], [fit.standing for fit in fits.values()])
    noise = Noise.of(prepared, arrays, found.misfit.rss / found.misfit.mass)
    result = Result(
        curves=prepared.panel.curves,
        curve_archetypes=curve_names,
        time_archetypes=time_names,
        converged=solution.converged,
        n_iter=solution.n_iter,
        notes=prepared.notes,
        settings=prepared.settings,
        arrays=arrays,
        _fits=fits,
        _noise=noise,
        _margins=Margins.of(prepared, arrays, noise),
        _input_rows=prepared.input_rows,
        _prepared=prepared,
        _rival=first_unlike(prepared, found),
    )
    return replace(result, notes=result.notes + result.cautions).rename(new_names)


def _in_order(prepared: Prepared, found: Measured, earlier: Result | None) -> Measured:
    """Curve archetypes by level and time archetypes by time, or both like the earlier ones."""
    solution = found.solution
    if earlier is None:
        levels = solution.profiles @ prepared.data.column_weights
        curve_order = np.argsort(levels, kind="stable")
        time_order = _by_time(solution.theta) if prepared.data.has_order else _by_level(solution)
    else:
        curve_order, time_order = order_like(earlier, prepared, solution)
    # In place, since they can be large.
    solution.alpha[:] = solution.alpha[curve_order]
    solution.beta[:] = solution.beta[curve_order]
    solution = solution._replace(core=solution.core[curve_order])
    if solution.has_time_archetypes:
        solution = solution._replace(
            theta=solution.theta[time_order],
            gamma=_bridged(prepared, solution.gamma[time_order]),
            core=by_block(solution.core, np.eye(len(time_order))[:, time_order]),
        )
    return found._replace(solution=solution, filled=found.filled[curve_order])


def _by_time(theta: np.ndarray) -> np.ndarray:
    """By each archetype's largest ingredient and, where two share it, by their mean time."""
    largest = theta.round(DECIMALS).argmax(axis=1)
    mean_time = theta @ np.arange(theta.shape[1])
    return np.lexsort((mean_time, largest))


def _by_level(solution: Solution) -> np.ndarray:
    """The column archetypes of a table, by the value that the lowest row archetype has in each."""
    if not solution.has_time_archetypes:
        return np.zeros(0, int)
    lowest = solution.core[solution.core.sum(axis=1).argmin()]
    return np.argsort(lowest[: len(solution.theta)], kind="stable")


def _bridged(prepared: Prepared, gamma: np.ndarray) -> np.ndarray:
    """A time at which no indicator has a value gets its weights from the times on either side."""
    data = prepared.data
    positions = prepared.panel.positions
    lacks_every_curve = prepared.gaps.in_columns == len(data.row_weights)
    empty = lacks_every_curve.reshape(data.blocks, -1).all(axis=0)
    if empty.any() and positions is not None:
        for weights in gamma:
            weights[empty] = np.interp(positions[empty], positions[~empty], weights[~empty])
    return gamma


def _names(
    prepared: Prepared, solution: Solution, earlier: Result | None
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Those of an earlier fit are kept, but for an archetype that has just become an anchor."""
    curve_names, time_names = names.of_solution(solution, prepared.panel)
    if earlier is None:
        return curve_names, time_names
    settings = prepared.settings
    before = earlier.settings
    rows = _added(prepared.anchors.rows, settings.anchors, before.anchors)
    columns = _added(prepared.anchors.columns, settings.time_anchors, before.time_anchors)
    return (
        _kept(earlier.curve_archetypes, curve_names, solution.beta[:, rows]),
        _kept(earlier.time_archetypes, time_names, solution.theta[:, columns]),
    )


def _added(
    places: tuple[int, ...], anchors: tuple[str, ...] | None, before: tuple[str, ...] | None
) -> list[int]:
    each = zip(places, anchors or (), strict=True)
    return [place for place, anchor in each if anchor not in (before or ())]


def _kept(old: tuple[str, ...], new: tuple[str, ...], on_anchors: np.ndarray) -> tuple[str, ...]:
    is_anchor = (on_anchors == 1).any(axis=1)
    return names.distinct(np.where(is_anchor, new, old).tolist(), shares=is_anchor.astype(float))


def _measured_alone(alone: Prepared, solution: Solution) -> Measured:
    """The shared weights, with one indicator's own Z."""
    core = alone.data.mixed(solution.beta)
    if solution.has_time_archetypes:
        core = core @ solution.theta.T
    return Measured.of(alone, solution._replace(core=core))


def _indicator_fit(
    alone: Prepared, found: Measured, curve_titles: tuple[str, ...], time_titles: tuple[str, ...]
) -> IndicatorFit:
    [indicator] = alone.indicators.values()
    solution = found.solution
    misfit = found.misfit
    centre = misfit.centre(grand_mean=solution.has_time_archetypes)
    if indicator.steps.of_kind(Smoothing) and not solution.has_time_archetypes:
        # No smooth archetype can follow the rough part of the mean curve, so nor may the baseline.
        centre = column_means(alone.data.values, alone.data.row_weights)
    tss = misfit.tss(centre)
    cautions.require_resolved(alone, misfit, tss)

    arrays = _arrays(alone, found)
    is_exact = misfit.rss <= cautions.EXACT * tss
    stop_reason = cautions.stop_reason(solution.converged, is_exact)
    warnings = list(cautions.of_archetypes(alone, arrays, curve_titles, time_titles, is_exact))
    if not solution.converged:
        warnings.insert(0, f"The fit did not converge: {stop_reason}.")
    return IndicatorFit(
        times=indicator.panel.times,
        arrays=arrays,
        rss=misfit.rss,
        tss=tss,
        column_sums=misfit.column_sums,
        stop_reason=stop_reason,
        notes=(*indicator.notes, *warnings),
        cautions=tuple(warnings),
        steps=indicator.steps,
        standing=indicator.standing,
        set_aside=indicator.set_aside,
        given_times=indicator.given_times,
        noise=Noise.of(alone, arrays, misfit.rss / misfit.mass),
        memory=Memory.of(alone, indicator.steps, arrays),
    )


def _arrays(alone: Prepared, found: Measured) -> Arrays:
    solution = found.solution
    misfit = found.misfit
    n_curves, n_times = alone.data.shape
    positions = alone.panel.positions
    of_plain_analysis = Arrays(
        alpha=solution.alpha.T,
        beta=solution.beta,
        theta=None,
        gamma=None,
        archetypes=solution.core,
        archetype_curves=solution.core,
        sample_weights=alone.data.row_weights,
        time_weights=alone.data.column_weights,
        curve_rmse=misfit.rows.root_mean(misfit.rows.rss),
        curve_spread=misfit.rows.root_mean(misfit.rows.squares),
        time_rmse=misfit.columns.root_mean(misfit.columns.rss),
        curve_observed=1 - alone.gaps.in_rows / n_times,
        filled=found.filled,
        time_archetype_completed=None,
        positions=None if positions is None else np.array(positions),
    )
    if not solution.has_time_archetypes:
        return of_plain_analysis
    return replace(
        of_plain_analysis,
        theta=solution.theta.T,
        gamma=solution.gamma,
        archetype_curves=alone.data.mixed(solution.beta),
        time_archetype_completed=alone.gaps.in_columns / n_curves @ solution.theta.T,
    )
