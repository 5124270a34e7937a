"""A result as the contents of a model file, and back. docs/model-file.md gives the format."""

from dataclasses import replace
from typing import Any

import numpy as np

from biarch.deferred import Deferred
from biarch.errors import InputError
from biarch.model.arrays import Arrays, pooled
from biarch.model.checksums import Checksums
from biarch.model.contents import Contents, Folder, Json
from biarch.model.estimates import Rival
from biarch.model.indicator_fit import IndicatorFit, Margins, Memory, Noise
from biarch.model.result import Result
from biarch.model.stored_steps import read_set_aside, read_step, write_step
from biarch.panel.stored_labels import times_from_json, times_to_json
from biarch.prepare.completion import CurveScores
from biarch.prepare.factors import Factors
from biarch.prepare.filling import completion_of
from biarch.prepare.prepared import InputRows
from biarch.prepare.stacking import Standing
from biarch.prepare.steps import Steps
from biarch.specification.settings import Specification

ROUNDING = 1e-6  # by which the weights of a mixture may miss a sum of 1


def to_contents(result: Result) -> Contents:
    arrays: dict[str, np.ndarray] = {}
    Folder(arrays).write(
        alpha=result.arrays.alpha,
        beta=result.arrays.beta,
        theta=result.arrays.theta,
        gamma=result.arrays.gamma,
        sample_weights=result.arrays.sample_weights,
        alpha_margin=result._margins.alpha.value,
        gamma_margin=result._margins.gamma.value,
        input_rows=result._input_rows.kept,
    )
    indicators = {}
    for place, (name, fit) in enumerate(result._fits.items()):
        indicators[name] = _write_indicator(fit, Folder(arrays, f"{place}/"))
    header = {
        "k": result.k,
        "c": result.c,
        "curves": times_to_json(result.curves),
        "n_input_rows": result._input_rows.total,
        "curve_archetypes": result.curve_archetypes,
        "time_archetypes": result.time_archetypes,
        "converged": result.converged,
        "n_iter": result.n_iter,
        "is_part": result._is_part,
        "notes": result.notes,
        "rival": result._rival,
        "settings": result.settings.to_json(),
        **_write_noise(result._noise),
        "indicators": indicators,
    }
    return Contents(header, arrays)


def _write_noise(noise: Noise) -> Json:
    return {"error": noise.variance, "persistence": noise.persistence.value}


def _write_indicator(fit: IndicatorFit, folder: Folder) -> Json:
    arrays = fit.arrays
    curve_scores = fit.memory.curve_scores.value
    folder.write(
        archetypes=arrays.archetypes,
        archetype_curves=arrays.archetype_curves,
        filled=arrays.filled,
        time_archetype_completed=arrays.time_archetype_completed,
        curve_rmse=arrays.curve_rmse,
        curve_spread=arrays.curve_spread,
        curve_observed=arrays.curve_observed,
        time_rmse=arrays.time_rmse,
        column_sums=fit.column_sums,
        time_weights=arrays.time_weights,
        positions=arrays.positions,
        scores=curve_scores.scores.mean,
        score_spread=curve_scores.scores.spread,
        curve_noise=curve_scores.noise,
        curve_checksums=fit.memory.checksums.value.curves,
        time_checksums=fit.memory.checksums.value.times,
        drawn_times=fit.memory.drawn_times.value,
        set_aside=np.array(fit.set_aside, dtype=float),
    )
    keeps_all_times = fit.given_times.equals(fit.times)
    return {
        "times": times_to_json(fit.times),
        "given_times": None if keeps_all_times else times_to_json(fit.given_times),
        "has_positions": arrays.positions is not None,
        "rss": fit.rss,
        "tss": fit.tss,
        "stop_reason": fit.stop_reason,
        "notes": fit.notes,
        "cautions": fit.cautions,
        "steps": [write_step(step, folder) for step in fit.steps.in_order],
        "standing": fit.standing,
        "n_set_aside": len(fit.set_aside.rows),
        **_write_noise(fit.noise),
    }


def from_contents(contents: Contents) -> Result:
    """Raises one of Python's own errors if anything is missing, or of the wrong size or type."""
    header = contents.header
    folder = Folder(contents.arrays)
    curves = times_from_json(header["curves"])
    settings = _read_settings(header["settings"])
    n_drawn = (header["c"] or 0) if settings.faithfulness else 0
    fits = {}
    for place, (name, stored) in enumerate(header["indicators"].items()):
        fits[name] = _read_indicator(contents, stored, f"{place}/", len(curves), n_drawn)
    arrays = pooled([fit.arrays for fit in fits.values()], [fit.standing for fit in fits.values()])
    n_times = len(next(iter(fits.values())).times)
    return Result(
        curves=curves,
        curve_archetypes=_names(header["curve_archetypes"], header["k"]),
        time_archetypes=_names(header["time_archetypes"], header["c"] or 0),
        converged=bool(header["converged"]),
        n_iter=int(header["n_iter"]),
        notes=_texts(header["notes"]),
        settings=settings,
        arrays=arrays,
        _fits=fits,
        _noise=_read_noise(header),
        _margins=Margins(
            Deferred.known(folder.read("alpha_margin", len(curves), header["k"])),
            Deferred.known(folder.read("gamma_margin", n_times, header["c"] or 0)),
        ),
        _input_rows=_read_input_rows(folder, len(curves), int(header["n_input_rows"])),
        _prepared=None,
        _rival=_read_rival(header),
        _is_part=bool(header["is_part"]),
    )


def _texts(stored: list[Any]) -> tuple[str, ...]:
    return tuple(map(str, stored))


def _names(stored: list[Any], count: int) -> tuple[str, ...]:
    names = _texts(stored)
    if not len(names) == len(set(names)) == count:
        raise ValueError("the archetypes' names are not valid")
    return names


def _read_rival(header: Json) -> Rival | None:
    if header["rival"] is None:
        return None
    curve_titles, time_titles, rss = header["rival"]
    if (len(curve_titles), len(time_titles)) != (header["k"], header["c"]):
        raise ValueError("the rival fit is not valid")
    return Rival(_texts(curve_titles), _texts(time_titles), float(rss))


def _read_settings(stored: Json) -> Specification:
    try:
        return Specification.from_json(stored)
    except InputError as error:  # it is the file that is at fault, and not an option of this call
        raise ValueError(f"in its settings: {error}") from None


def _read_noise(stored: Json) -> Noise:
    variance = float(stored["error"])
    persistence = float(stored["persistence"])
    if not (variance >= 0 and 0 <= persistence < 1):
        raise ValueError("the error is not valid")
    return Noise(variance, Deferred.known(persistence))


def _read_input_rows(folder: Folder, n_curves: int, total: int) -> InputRows:
    kept = folder.read("input_rows", n_curves)
    if kept.min() < 0 or kept.max() >= total:
        raise ValueError("the rows of the input are not valid")
    return InputRows(kept.astype(int), total)


def _read_indicator(
    contents: Contents, stored: Json, prefix: str, n_curves: int, n_drawn: int
) -> IndicatorFit:
    folder = Folder(contents.arrays, prefix)
    times = times_from_json(stored["times"])
    given_times = times if stored["given_times"] is None else times_from_json(stored["given_times"])
    steps = Steps(tuple(read_step(step, folder, len(times)) for step in stored["steps"]))
    rank = len(completion_of(steps).completer.value.loadings.spread) - 1
    fit = IndicatorFit(
        times=times,
        arrays=_read_arrays(contents, folder, n_curves, len(times), stored["has_positions"]),
        rss=float(stored["rss"]),
        tss=float(stored["tss"]),
        column_sums=folder.read("column_sums", 2, len(times)),
        stop_reason=str(stored["stop_reason"]),
        notes=_texts(stored["notes"]),
        cautions=_texts(stored["cautions"]),
        steps=steps,
        standing=Standing(*map(float, stored["standing"])),
        set_aside=read_set_aside(
            folder, "set_aside", stored["n_set_aside"], n_curves, len(given_times)
        ),
        given_times=given_times,
        noise=_read_noise(stored),
        memory=_read_memory(folder, n_curves, len(times), rank, n_drawn),
    )
    if fit.smoother and fit.arrays.positions is None:
        raise ValueError("the smoothing is not valid")
    return fit


def _read_arrays(contents: Contents, folder: Folder, n: int, m: int, has_positions: bool) -> Arrays:
    shared = Folder(contents.arrays)
    k = contents.header["k"]
    c = contents.header["c"]
    arrays = Arrays(
        alpha=_mixtures(shared.read("alpha", n, k), "alpha", axis=1),
        beta=_mixtures(shared.read("beta", k, n), "beta", axis=1),
        theta=None,
        gamma=None,
        archetypes=folder.read("archetypes", k, c or m),
        archetype_curves=folder.read("archetype_curves", k, m),
        sample_weights=shared.read("sample_weights", n),
        time_weights=folder.read("time_weights", m),
        curve_rmse=folder.read("curve_rmse", n),
        curve_spread=folder.read("curve_spread", n),
        time_rmse=folder.read("time_rmse", m),
        curve_observed=folder.read("curve_observed", n),
        filled=folder.read("filled", k, m),
        time_archetype_completed=None,
        positions=folder.read("positions", m) if has_positions else None,
    )
    if not c:
        return arrays
    return replace(
        arrays,
        theta=_mixtures(shared.read("theta", m, c), "theta", axis=0),
        gamma=_mixtures(shared.read("gamma", c, m), "gamma", axis=0),
        time_archetype_completed=folder.read("time_archetype_completed", c),
    )


def _mixtures(weights: np.ndarray, name: str, axis: int) -> np.ndarray:
    if weights.min() < 0 or np.abs(weights.sum(axis) - 1).max() > ROUNDING:
        raise ValueError(f"{name} does not hold mixtures")
    return weights


def _read_memory(folder: Folder, n_curves: int, n_times: int, rank: int, n_drawn: int) -> Memory:
    scores = Factors(folder.read("scores", n_curves, rank), folder.read("score_spread", rank, rank))
    noise = folder.read("curve_noise", n_curves)
    if not noise.min() > 0:
        raise ValueError("the completer is not valid")
    checksums = Checksums(
        folder.read("curve_checksums", n_curves), folder.read("time_checksums", n_times)
    )
    return Memory(
        Deferred.known(CurveScores(scores, noise)),
        Deferred.known(checksums),
        Deferred.known(folder.read("drawn_times", n_drawn, n_curves)),
    )
