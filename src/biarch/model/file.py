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
from biarch.model.result import Arrays, Result, Settings
from biarch.output import write_files
from biarch.panel.stored_labels import times_from_json, times_to_json
from biarch.prepare.smoothing import KINDS, MOST_FUNCTIONS, Smoother
from biarch.prepare.transforms import Transform

FORMAT, VERSION = "biarch-model", 1
MOST_BYTES, MOST_HEADER_BYTES = 4 << 30, 512 << 20  # unpacked
HEADER = "model.json"
_PLAIN = {"rss": float, "tss": float, "converged": bool, "stop_reason": str, "n_iter": int}
_MAY_HOLD_NAN = {"curve_rmse", "time_rmse"}


def save_model(result: Result, path: str | Path) -> None:
    """Write a result, without its data. The file appears whole or not at all."""
    write_files(Path(path).parent, {Path(path).name: model_bytes(getattr(result, "result_", result))})


def model_bytes(result: Result) -> bytes:
    arrays = {item.name: getattr(result.arrays, item.name) for item in fields(Arrays)}
    header = {
        "format": FORMAT,
        "version": VERSION,
        "k": result.k,
        "c": result.c,
        "curves": times_to_json(result.curves),
        "times": times_to_json(result.times),
        "has_positions": result.arrays.positions is not None,
        **{name: getattr(result, name) for name in [*_PLAIN, "notes", "cautions"]},
        "settings": asdict(result.settings),
        "transforms": [{"step": str(step), "memory": step.memory} for step in result.transforms],
    }
    members = {HEADER: json.dumps(header).encode()}
    members |= {f"{name}.f64": array.astype("<f8").tobytes() for name, array in arrays.items() if array is not None}
    _check_sizes({name: len(content) for name, content in members.items()}, "The model")
    out = BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        for (
            name,
            content,
        ) in members.items():  # a bare ZipInfo has a fixed date, so equal fits give equal files
            packed = name in (HEADER, "beta.f64", "theta.f64", "sample_weights.f64", "curve_observed.f64")
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED if packed else zipfile.ZIP_STORED, 1)
    return out.getvalue()


def load_model(path: str | Path) -> Result:
    """Read a model file. The result has everything but the data."""
    try:
        with Path(path).open("rb") as file:
            try:
                with zipfile.ZipFile(file) as archive:
                    _check_sizes({member.filename: member.file_size for member in archive.infolist()}, str(path))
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
                raise InputError(f"{path} is not a biarch model file, or it is damaged ({error}).") from None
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
    curves, times = times_from_json(header["curves"]), times_from_json(header["times"])
    arrays: dict[str, Any] = dict.fromkeys(item.name for item in fields(Arrays))
    for name, shape in _shapes(len(curves), len(times), header["k"], header["c"], header["has_positions"]).items():
        if min(shape) < 1 or archive.getinfo(f"{name}.f64").file_size != 8 * np.prod(shape, dtype=float):
            raise ValueError(f"{name} has the wrong size")
        arrays[name] = np.frombuffer(_member(archive, f"{name}.f64"), "<f8").reshape(shape)
        if name not in _MAY_HOLD_NAN and not np.isfinite(arrays[name]).all():
            raise ValueError(f"{name} is not finite")
    for name, axis in (("alpha", 1), ("beta", 1), ("theta", 0), ("gamma", 0)):
        if (weights := arrays[name]) is not None and (weights.min() < 0 or np.abs(weights.sum(axis) - 1).max() > 1e-6):
            raise ValueError(f"{name} does not hold mixtures")
    plain: dict[str, Any] = {name: kind(header[name]) for name, kind in _PLAIN.items()}
    return Result(
        curves,
        times,
        Arrays(**arrays),
        **plain,
        notes=tuple(map(str, header["notes"])),
        cautions=tuple(map(str, header["cautions"])),
        settings=_settings(header["settings"]),
        transforms=tuple(map(_transform, header["transforms"])),
    )


def _shapes(n: int, m: int, k: int, c: int | None, has_positions: bool) -> dict[str, tuple[int, ...]]:
    shapes: dict[str, tuple[int, ...]] = {"alpha": (n, k), "beta": (k, n), "archetypes": (k, c or m)}
    shapes |= {"archetype_curves": (k, m), "curve_archetype_completed": (k,)}
    shapes |= dict.fromkeys(["sample_weights", "curve_rmse", "curve_observed"], (n,))
    shapes |= dict.fromkeys(["time_weights", "time_rmse"] + ["positions"] * bool(has_positions), (m,))
    if c is not None:
        shapes |= {"theta": (m, c), "gamma": (c, m), "time_archetype_completed": (c,)}
    return shapes


def _settings(stored: dict[str, Any]) -> Settings:
    smoother = stored["smoother"] and Smoother(**stored["smoother"])
    if smoother and not (
        smoother.kind in KINDS
        and smoother.size in range(3, MOST_FUNCTIONS + 1)
        and 0 < smoother.penalty < np.inf
        and 0 < smoother.high - smoother.low < np.inf
    ):
        raise ValueError("the smoothing is not valid")
    return replace(Settings(**stored), smoother=smoother)


def _transform(stored: dict[str, Any]) -> Transform:
    step = Transform.parse(stored["step"])
    memory = {name: [float(value) for value in values] for name, values in stored["memory"].items()}
    if any(len(values) != 1 + (step.kind == "standardise") for values in memory.values()):
        raise ValueError(f"the memory of {step} is not valid")
    return Transform(step.kind, step.argument, memory)
