"""The fitted steps in a model file: an object for each, and the arrays of the completer."""

from dataclasses import asdict, replace

import numpy as np
import pandas as pd

from biarch.deferred import Deferred
from biarch.model.contents import Folder, Json
from biarch.prepare.asinh_scale import AsinhScale
from biarch.prepare.completion import Completer
from biarch.prepare.factors import FACTORS, Factors
from biarch.prepare.filling import Completion, Smoothing
from biarch.prepare.screening import Screen
from biarch.prepare.smoothing import LEAST_FOURIER, MOST_FOURIER, Smoother
from biarch.prepare.steps import LogScale, Step, Transform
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
        case LogScale():
            return {"step": "log_scale"}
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
            return Screen(float(stored["low"]), float(stored["high"]), bool(stored["robust"]))
        case "asinh_scale":
            return AsinhScale(float(stored["level"]), float(stored["width"]))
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
    )
    if smoother.kind == "fourier":
        has_basis = smoother.size in range(LEAST_FOURIER, MOST_FOURIER + 1)
    else:
        has_basis = smoother.kind == "bspline" and 2 <= len(smoother.breaks) <= n_times
    ascends = (np.diff(smoother.breaks) > 0).all() and 0 < smoother.high - smoother.low < np.inf
    if not (has_basis and ascends and 0 < smoother.penalty < np.inf):
        raise ValueError("the smoothing is not valid")
    return smoother
