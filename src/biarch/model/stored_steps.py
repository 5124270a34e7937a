"""The fitted steps in a model file: an object for each, and the arrays of those that have any."""

from dataclasses import asdict, replace

import numpy as np
import pandas as pd

from biarch.deferred import Deferred
from biarch.model.contents import Folder, Json
from biarch.prepare.asinh_scale import AsinhScale
from biarch.prepare.column_scale import ColumnScale
from biarch.prepare.completion import Completer
from biarch.prepare.factors import FACTORS, Factors
from biarch.prepare.faulty_cells import Resisting
from biarch.prepare.filling import Completion, Smoothing
from biarch.prepare.log_scale import AskedLogScale, LogScale
from biarch.prepare.plausible import Plausible
from biarch.prepare.resistant_fit import LEAST_NEIGHBOURLY, ResistantFit
from biarch.prepare.screening import Screen
from biarch.prepare.set_aside import REASONS, WHOLE_CURVE, SetAside
from biarch.prepare.smoothing import LEAST_FOURIER, MOST_FOURIER, Smoother
from biarch.prepare.steps import Step, Transform
from biarch.prepare.transforms import parse_transform


def write_step(step: Step, folder: Folder) -> Json:
    match step:
        case Transform():
            memory = dict(zip(step.memory.index, step.memory.to_numpy().tolist(), strict=True))
            return {"step": "transform", "text": str(step), "memory": memory}
        case Screen():
            return {"step": "screen", **asdict(step)}
        case AsinhScale():
            return {"step": "asinh_scale", **asdict(step)}
        case AskedLogScale():
            return {"step": "asked_log_scale"}
        case LogScale():
            return {"step": "log_scale"}
        case ColumnScale():
            folder.write(column_means=step.means, column_units=step.units)
            return {"step": "column_scale", "columns": step.columns}
        case Resisting():
            return {"step": "resisting", **_write_resisting(step, folder)}
        case Completion():
            completer = _write_completer(step.completer.value, folder)
            return {"step": "completion", "binned": step.binned, **completer}
        case Smoothing():
            return {"step": "smoothing", **asdict(step.smoother)}
    raise TypeError(f"{step!r} cannot be stored")


def read_step(stored: Json, folder: Folder, n_times: int) -> Step:
    match stored["step"]:
        case "transform":
            return _read_transform(stored)
        case "screen":
            return _read_screen(stored)
        case "resisting":
            return _read_resisting(stored, folder)
        case "asinh_scale":
            return AsinhScale(float(stored["level"]), float(stored["width"]))
        case "column_scale":
            return _read_column_scale(stored, folder, n_times)
        case "asked_log_scale":
            return AskedLogScale()
        case "log_scale":
            return LogScale()
        case "completion":
            completer = _read_completer(stored, folder, n_times)
            return Completion(Deferred.known(completer), bool(stored["binned"]))
        case "smoothing":
            return Smoothing(_read_smoother(stored, n_times))
    raise ValueError(f"{stored['step']!r} is not a step")


def _read_transform(stored: Json) -> Transform:
    step = parse_transform(stored["text"])
    memory = stored["memory"]
    if any(len(values) != step.n_remembered for values in memory.values()):
        raise ValueError(f"the memory of {step} is not valid")
    return replace(step, memory=pd.DataFrame(list(memory.values()), list(memory), dtype=float))


def _read_screen(stored: Json) -> Screen:
    rules = tuple(
        Plausible(
            low=float(rule["low"]),
            high=float(rule["high"]),
            span=float(rule["span"]),
            has_tails=bool(rule["has_tails"]),
            heaps=tuple(map(float, rule["heaps"])),
        )
        for rule in stored["rules"]
    )
    columns = tuple(map(str, stored["columns"]))
    if len(rules) != max(len(columns), 1):
        raise ValueError("the screening is not valid")
    return Screen(rules, columns)


def _write_resisting(step: Resisting, folder: Folder) -> Json:
    folder.write(own_faults=np.array(step.own_faults, dtype=float))
    stored = {"times": step.times, "curves": step.curves, "n_faults": len(step.own_faults.rows)}
    fit = step.fit
    if fit is None:
        return stored | {"fit": None}
    folder.write(resistant_fit=np.column_stack([fit.centre, fit.units, fit.noisiness, fit.factors]))
    described = {"least_scale": fit.least_scale, "has_neighbours": fit.has_neighbours}
    return stored | {"fit": described | {"rank": fit.factors.shape[1]}}


def _read_resisting(stored: Json, folder: Folder) -> Resisting:
    times = tuple(map(str, stored["times"]))
    curves = tuple(map(str, stored["curves"]))
    faults = read_set_aside(folder, "own_faults", stored["n_faults"], len(curves), len(times))
    own = stored["fit"]
    if own is None:
        return Resisting(None, times, faults, curves)
    centre, units, noisiness, *factors = folder.read("resistant_fit", len(times), own["rank"] + 3).T
    has_neighbours = bool(own["has_neighbours"])
    if min(units.min(), noisiness.min()) <= 0 or (
        has_neighbours and len(times) < LEAST_NEIGHBOURLY
    ):
        raise ValueError("the resistant fit is not valid")
    fit = ResistantFit(
        centre=centre,
        units=units,
        factors=np.reshape(factors, (-1, len(times))).T,
        noisiness=noisiness,
        least_scale=float(own["least_scale"]),
        has_neighbours=has_neighbours,
    )
    return Resisting(fit, times, faults, curves)


def read_set_aside(folder: Folder, name: str, count: int, n_curves: int, n_times: int) -> SetAside:
    rows, columns, values, reasons = folder.read(name, len(SetAside._fields), count)
    is_valid = (rows >= 0) & (rows < n_curves)
    is_valid &= (columns >= WHOLE_CURVE) & (columns < n_times)
    is_valid &= (reasons >= 0) & (reasons < len(REASONS))
    if not is_valid.all():
        raise ValueError("the cells that were set aside are not valid")
    return SetAside(rows.astype(int), columns.astype(int), values, reasons.astype(int))


def _read_column_scale(stored: Json, folder: Folder, n_times: int) -> ColumnScale:
    columns = tuple(map(str, stored["columns"]))
    units = folder.read("column_units", n_times)
    if len(columns) != n_times or units.min() <= 0:
        raise ValueError("the columns' scale is not valid")
    return ColumnScale(columns, folder.read("column_means", n_times), units)


def _write_completer(completer: Completer, folder: Folder) -> Json:
    folder.write(
        loadings=completer.loadings.mean,
        loading_spread=completer.loadings.spread,
        steps=completer.steps,
        low=completer.low,
        high=completer.high,
    )
    return {
        "rank": len(completer.loadings.spread) - 1,
        "level": float(completer.level),
        "width": float(completer.width),
        "noise": float(completer.noise),
        "persistence": float(completer.persistence),
        "leverage": float(completer.leverage),
        "smooth": bool(completer.smooth),
    }


def _read_completer(stored: Json, folder: Folder, n_times: int) -> Completer:
    if not 1 <= stored["rank"] <= FACTORS:
        raise ValueError("the completer's rank is not valid")
    n_loadings = stored["rank"] + 1  # they are led by the mean curve
    completer = Completer(
        level=float(stored["level"]),
        width=float(stored["width"]),
        loadings=Factors(
            folder.read("loadings", n_times, n_loadings),
            folder.read("loading_spread", n_loadings, n_loadings),
        ),
        noise=float(stored["noise"]),
        persistence=float(stored["persistence"]),
        leverage=float(stored["leverage"]),
        # The kernels do not take read-only arrays.
        steps=folder.read("steps", n_times).copy(),
        low=folder.read("low", n_times).copy(),
        high=folder.read("high", n_times).copy(),
        smooth=bool(stored["smooth"]),
    )
    if not (completer.width > 0 and completer.noise > 0 and 0 <= completer.persistence < 1):
        raise ValueError("the completer is not valid")
    return completer


def _read_smoother(stored: Json, n_times: int) -> Smoother:
    smoother = Smoother(
        kind=stored["kind"],
        size=stored["size"],
        penalty=stored["penalty"],
        low=stored["low"],
        high=stored["high"],
        breaks=tuple(stored["breaks"]),
        has_line=bool(stored["has_line"]),
        floor=None if stored["floor"] is None else float(stored["floor"]),
    )
    if smoother.kind == "fourier":
        has_basis = smoother.size in range(LEAST_FOURIER, MOST_FOURIER + 1)
    else:
        has_basis = smoother.kind == "bspline" and 2 <= len(smoother.breaks) <= n_times
    ascends = (np.diff(smoother.breaks) > 0).all() and 0 < smoother.high - smoother.low < np.inf
    if not (has_basis and ascends and 0 < smoother.penalty < np.inf):
        raise ValueError("the smoothing is not valid")
    return smoother
