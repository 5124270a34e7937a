"""The model file: a zip of one JSON document and raw arrays. docs/model-file.md gives the format."""

import json
import zipfile
import zlib
from dataclasses import asdict, fields, replace
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np

from biarch.errors import InputError
from biarch.model.digest import StoredDigest
from biarch.model.joint import JointResult
from biarch.model.migration import from_version_1
from biarch.model.result import Arrays, Result, Settings, as_result
from biarch.output import write_files
from biarch.panel.stored_labels import times_from_json, times_to_json
from biarch.parallel.threads import using_threads
from biarch.prepare.completion import Completer, CurveScores
from biarch.prepare.factors import FACTORS, Factors
from biarch.prepare.screening import REASONS, Cells, Screen
from biarch.prepare.smoothing import KINDS, MOST_FOURIER, Smoother
from biarch.prepare.stacking import Standing
from biarch.prepare.steps import Steps
from biarch.prepare.taming import Taming
from biarch.prepare.transforms import REMEMBERED, Transform

FORMAT, VERSION = "biarch-model", 2
MOST_BYTES, MOST_HEADER_BYTES = 4 << 30, 512 << 20  # unpacked
HEADER = "model.json"
_PLAIN = {"rss": float, "tss": float, "converged": bool, "stop_reason": str, "n_iter": int}
_TEXTS = ("curve_archetypes", "time_archetypes", "notes", "cautions")
_COMPLETER = {
    "level": float,
    "width": float,
    "noise": float,
    "persistence": float,
    "leverage": float,
    "smooth": bool,
}
_MAY_HOLD_NAN = {
    "curve_rmse",
    "time_rmse",
    "curve_spread",
    "curve_checksums",
    "time_checksums",
    "set_aside",
}
_PACKED = {
    "beta",
    "theta",
    "sample_weights",
    "curve_observed",
    "filled",
    "alpha_margin",
    "gamma_margin",
}
Stored = dict[str, Any]


def save_model(result: Any, path: str | Path) -> None:
    """Write a result, or a fitted estimator's, without its data. The file appears whole or not at all.

    Parameters
    ----------
    result : Result, estimator, Choice or Analysis
        A fit.
    path : str or Path
        The model file.

    Examples
    --------
    >>> model = biarch.BiarchetypeAnalysis((3, 3)).fit(biarch.datasets.employment())
    >>> biarch.save_model(model, "model.biarch")
    """
    write_files(Path(path).parent, {Path(path).name: model_bytes(as_result(result))})


def model_bytes(result: Result) -> bytes:
    header: Stored = {"format": FORMAT, "version": VERSION}
    with using_threads(None):
        if result.indicators:
            header |= {
                "notes": result.notes,
                "error": result.digest.error,
                "persistence": result.digest.persistence,
            }
            parts = [
                replace(part, settings=replace(result.settings, steps=part.settings.steps))
                for part in result.parts
            ]
            header["indicators"] = dict(zip(result.indicators, map(_header_of, parts), strict=True))
        else:
            header |= _header_of(result)
        members = {HEADER: json.dumps(header).encode()}
        for place, part in enumerate(result.parts):
            folder = f"{place}/" if result.indicators else ""
            arrays = {name: array for name, array in _arrays_of(part).items() if array is not None}
            members |= {
                f"{folder}{name}.f64": array.astype("<f8").tobytes()
                for name, array in arrays.items()
            }
    _check_sizes({name: len(content) for name, content in members.items()}, "The model")
    out = BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        for name, content in members.items():
            packing = (
                zipfile.ZIP_DEFLATED
                if name == HEADER or Path(name).stem in _PACKED
                else zipfile.ZIP_STORED
            )
            # A bare ZipInfo has a fixed date, so equal fits give equal files.
            archive.writestr(zipfile.ZipInfo(name), content, packing, 1)
    return out.getvalue()


def _header_of(result: Result) -> Stored:
    digest, steps = result.digest, result.settings.steps
    return {
        "k": result.k,
        "c": result.c,
        "curves": times_to_json(result.curves),
        "times": times_to_json(result.times),
        "has_positions": result.arrays.positions is not None,
        **{name: getattr(result, name) for name in [*_PLAIN, *_TEXTS]},
        "settings": {
            name: getattr(result.settings, name)
            for name in ("real_curves", "real_times", "seed", "reading", "asked")
        },
        "transforms": [{"step": str(step), "memory": step.memory} for step in steps.transforms],
        **{
            name: (step := getattr(steps, name)) and asdict(step)
            for name in ("screen", "taming", "smoother")
        },
        "binned": steps.binned,
        "standing": steps.standing,
        "completer": {
            name: kind(getattr(digest.completer, name)) for name, kind in _COMPLETER.items()
        },
        "rank": len(digest.curve_scores.scores.spread),
        "n_set_aside": len(result.faults.rows),
        "error": digest.error,
        "persistence": digest.persistence,
    }


def _arrays_of(result: Result) -> Stored:
    digest, completer = result.digest, result.digest.completer
    return {item.name: getattr(result.arrays, item.name) for item in fields(Arrays)} | {
        "loadings": completer.loadings.mean,
        "loading_spread": completer.loadings.spread,
        "steps": completer.steps,
        "low": completer.low,
        "high": completer.high,
        "scores": digest.curve_scores.scores.mean,
        "score_spread": digest.curve_scores.scores.spread,
        "curve_noise": digest.curve_scores.noise,
        "alpha_margin": digest.alpha_margin,
        "gamma_margin": digest.gamma_margin,
        "curve_checksums": digest.checksums[0],
        "time_checksums": digest.checksums[1],
        "set_aside": np.array(result.faults, dtype=float),
    }


def load_model(path: str | Path) -> Result:
    """Read a model file. The result has everything but the data.

    Parameters
    ----------
    path : str or Path
        The model file.

    Returns
    -------
    Result

    Examples
    --------
    >>> model = biarch.BiarchetypeAnalysis((3, 3)).fit(biarch.datasets.employment())
    >>> biarch.save_model(model, "model.biarch")
    >>> biarch.load_model("model.biarch").k
    3
    """
    try:
        with Path(path).open("rb") as file:
            try:
                with zipfile.ZipFile(file) as archive:
                    _check_sizes(
                        {member.filename: member.file_size for member in archive.infolist()},
                        str(path),
                    )
                    return _read(archive, path)
            except InputError:
                raise
            except (
                zipfile.BadZipFile,
                zlib.error,
                EOFError,
                OSError,
                LookupError,
                ValueError,
                TypeError,
                AttributeError,
                OverflowError,
                RuntimeError,
            ) as error:
                raise InputError(
                    f"{path} is not a biarch model file, or it is damaged ({error})."
                ) from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def _check_sizes(sizes: dict[str, int], name: str) -> None:
    if sum(sizes.values()) > MOST_BYTES or sizes.get(HEADER, 0) > MOST_HEADER_BYTES:
        limits = f"{MOST_BYTES >> 30} GiB unpacked, and {MOST_HEADER_BYTES >> 20} MiB of labels"
        raise InputError(f"{name} is too large: the limits for a model file are {limits}.")


def _member(archive: zipfile.ZipFile, name: str) -> bytes:
    if archive.getinfo(name).compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError(f"{name} is packed in an unknown way")
    with archive.open(name) as member:  # a bounded read, whatever the packed stream holds
        return member.read(archive.getinfo(name).file_size + 1)


def _read(archive: zipfile.ZipFile, path: str | Path) -> Result:
    header = json.loads(_member(archive, HEADER))
    if header["format"] != FORMAT or header["version"] < 1:
        raise ValueError("unknown format")
    if header["version"] > VERSION:
        raise InputError(
            f"{path} has format version {header['version']}, and this biarch reads up to {VERSION}. Upgrade biarch."
        )
    if "indicators" not in header:
        return _read_one(archive, header, "")
    stored = enumerate(header["indicators"].items())
    parts = {
        name: _read_one(archive, own | {"version": header["version"]}, f"{place}/")
        for place, (name, own) in stored
    }
    if (
        len(
            {
                (len(part.curves), part.k, part.c, part.c and len(part.times))
                for part in parts.values()
            }
        )
        != 1
    ):
        raise ValueError("the indicators do not belong together")
    return JointResult.of(
        parts,
        tuple(map(str, header["notes"])),
        None,
        float(header["error"]),
        float(header["persistence"]),
    )


def _read_one(archive: zipfile.ZipFile, header: Stored, folder: str) -> Result:
    curves, times = times_from_json(header["curves"]), times_from_json(header["times"])
    arrays: Stored = dict.fromkeys(item.name for item in fields(Arrays))
    for name, shape in _shapes(len(curves), len(times), header).items():
        if min(shape) < 0 or archive.getinfo(f"{folder}{name}.f64").file_size != 8 * np.prod(
            shape, dtype=float
        ):
            raise ValueError(f"{name} has the wrong size")
        arrays[name] = np.frombuffer(_member(archive, f"{folder}{name}.f64"), "<f8").reshape(shape)
        if name not in _MAY_HOLD_NAN and not np.isfinite(arrays[name]).all():
            raise ValueError(f"{name} is not finite")
    for name, axis in (("alpha", 1), ("beta", 1), ("theta", 0), ("gamma", 0)):
        if (weights := arrays[name]) is not None and (
            weights.min() < 0 or np.abs(weights.sum(axis) - 1).max() > 1e-6
        ):
            raise ValueError(f"{name} does not hold mixtures")
    if header["version"] == 1:
        header, arrays = from_version_1(header, arrays, curves, times)
    plain: Stored = {name: kind(header[name]) for name, kind in _PLAIN.items()}
    plain |= {name: tuple(map(str, header[name])) for name in _TEXTS}
    if [len(set(plain[name])) for name in _TEXTS[:2]] != [header["k"], header["c"] or 0]:
        raise ValueError("the archetypes' names are not valid")
    return Result(
        curves,
        times,
        arrays=Arrays(**{item.name: arrays[item.name] for item in fields(Arrays)}),
        digest=_digest(header, arrays),
        faults=_faults(arrays["set_aside"], len(curves), len(times)),
        settings=Settings(**header["settings"], steps=_steps(header, len(times))),
        **plain,
    )


def _shapes(n: int, m: int, header: Stored) -> dict[str, tuple[int, ...]]:
    k, c = header["k"], header["c"]
    shapes: dict[str, tuple[int, ...]] = {
        "alpha": (n, k),
        "beta": (k, n),
        "archetypes": (k, c or m),
    }
    shapes |= {"archetype_curves": (k, m)} | dict.fromkeys(
        ["sample_weights", "curve_rmse", "curve_observed"], (n,)
    )
    shapes |= dict.fromkeys(
        ["time_weights", "time_rmse"] + ["positions"] * bool(header["has_positions"]), (m,)
    )
    if c is not None:
        shapes |= {"theta": (m, c), "gamma": (c, m), "time_archetype_completed": (c,)}
    if header["version"] == 1:
        return shapes | {"curve_archetype_completed": (k,)}
    if not 1 <= (rank := header["rank"]) <= FACTORS:
        raise ValueError("the completer's rank is not valid")
    shapes |= {"filled": (k, m), "alpha_margin": (n, k), "gamma_margin": (m, c or 0)}
    shapes |= {
        "loadings": (m, rank + 1),
        "loading_spread": (rank + 1, rank + 1),
        "set_aside": (4, header["n_set_aside"]),
    }
    shapes |= {"scores": (n, rank), "score_spread": (rank, rank)}
    shapes |= dict.fromkeys(["curve_spread", "curve_noise", "curve_checksums"], (n,))
    return shapes | dict.fromkeys(["steps", "low", "high", "time_checksums"], (m,))


def _digest(header: Stored, arrays: Stored) -> StoredDigest:
    numbers: Stored = {name: kind(header["completer"][name]) for name, kind in _COMPLETER.items()}
    error, persistence = float(header["error"]), float(header["persistence"])
    positive = [
        numbers["width"],
        numbers["noise"],
        1 - numbers["persistence"],
        1 - persistence,
        arrays["curve_noise"].min(),
    ]
    if not (min(positive) > 0 and min(error, persistence, numbers["persistence"]) >= 0):
        raise ValueError("the completer is not valid")
    lines: Stored = {name: np.array(arrays[name]) for name in ("steps", "low", "high")}
    return StoredDigest(
        Completer(
            loadings=Factors(arrays["loadings"], arrays["loading_spread"]), **numbers, **lines
        ),
        CurveScores(Factors(arrays["scores"], arrays["score_spread"]), arrays["curve_noise"]),
        error,
        persistence,
        arrays["alpha_margin"],
        arrays["gamma_margin"],
        (arrays["curve_checksums"], arrays["time_checksums"]),
    )


def _faults(stored: np.ndarray, n: int, m: int) -> Cells:
    places = stored[[0, 1, 3]]
    if not ((places >= [[0], [-1], [0]]) & (places < [[n], [m], [len(REASONS)]])).all():
        raise ValueError("the cells that were set aside are not valid")
    rows, columns, reasons = places.astype(int)
    return Cells(rows, columns, stored[2], reasons)


def _steps(header: Stored, m: int) -> Steps:
    smoother = header["smoother"] and Smoother(
        **header["smoother"] | {"breaks": tuple(header["smoother"]["breaks"])}
    )
    if smoother and not (
        smoother.kind in KINDS
        and (
            smoother.size in range(3, MOST_FOURIER + 1)
            if smoother.kind == "fourier"
            else 2 <= len(smoother.breaks) <= m
        )
        and (np.diff(smoother.breaks) > 0).all()
        and 0 < smoother.penalty < np.inf
        and 0 < smoother.high - smoother.low < np.inf
    ):
        raise ValueError("the smoothing is not valid")
    screen, taming = header["screen"], header["taming"]
    screen = screen and Screen(float(screen["low"]), float(screen["high"]), bool(screen["robust"]))
    taming = taming and Taming(float(taming["level"]), float(taming["width"]))
    return Steps(
        tuple(map(_transform, header["transforms"])),
        screen,
        taming,
        smoother,
        bool(header["binned"]),
        Standing(*map(float, header["standing"])),
    )


def _transform(stored: Stored) -> Transform:
    step = Transform.parse(stored["step"])
    memory = {name: [float(value) for value in values] for name, values in stored["memory"].items()}
    if any(len(values) != REMEMBERED[step.kind] for values in memory.values()):
        raise ValueError(f"the memory of {step} is not valid")
    return Transform(step.kind, step.argument, memory)
