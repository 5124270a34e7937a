"""The model file: a zip of one JSON document and raw arrays."""

import json
import zipfile
import zlib
from io import BytesIO
from pathlib import Path, PurePosixPath
from typing import BinaryIO

import numpy as np

from biarch.errors import InputError
from biarch.model.contents import Contents
from biarch.model.migrations import MIGRATIONS
from biarch.model.result import Fit, Result, as_result
from biarch.model.stored_result import from_contents, to_contents
from biarch.output import write_files
from biarch.parallel.threads import using_threads

FORMAT = "biarch-model"
VERSION = len(MIGRATIONS) + 1
HEADER = "model.json"
SUFFIX = ".f64"
DOUBLES = "<f8"
MEBIBYTE = 1 << 20
GIBIBYTE = 1 << 30
# Unpacked. They are far above a model of ten million curves, and stop a file that is a zip bomb.
MOST_BYTES = 4 * GIBIBYTE
MOST_HEADER_BYTES = 512 * MEBIBYTE
# These are mostly text, zeros or ones. The digits of the other arrays do not compress.
_COMPRESSED = {
    "model",
    "beta",
    "theta",
    "sample_weights",
    "input_rows",
    "curve_observed",
    "filled",
    "alpha_margin",
    "gamma_margin",
}
_SIGNS_OF_DAMAGE = (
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
)


def save_model(result: Fit, path: str | Path) -> None:
    """Write a fit without its data. The file appears whole or not at all.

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
    with using_threads(None):
        header, arrays = to_contents(result)
    members = {HEADER: json.dumps({"format": FORMAT, "version": VERSION, **header}).encode()}
    for name, array in arrays.items():
        members[name + SUFFIX] = array.astype(DOUBLES).tobytes()
    _check_sizes({name: len(content) for name, content in members.items()}, "The model")
    out = BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        for name, content in members.items():
            compressed = PurePosixPath(name).stem in _COMPRESSED
            method = zipfile.ZIP_DEFLATED if compressed else zipfile.ZIP_STORED
            # A bare ZipInfo has a fixed date, so equal fits give equal files.
            archive.writestr(zipfile.ZipInfo(name), content, method, compresslevel=1)
    return out.getvalue()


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
            return _read(file, str(path))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def _read(file: BinaryIO, name: str) -> Result:
    try:
        with zipfile.ZipFile(file) as archive:
            _check_sizes({member.filename: member.file_size for member in archive.infolist()}, name)
            header = json.loads(_member(archive, HEADER))
            version = _version(header, name)
            contents = Contents(header, _arrays(archive))
        for migrate in MIGRATIONS[version - 1 :]:
            contents = migrate(contents)
        return from_contents(contents)
    except InputError:
        raise
    except _SIGNS_OF_DAMAGE as error:
        raise InputError(
            f"{name} is not a biarch model file, or it is damaged ({error})."
        ) from None


def _version(header: dict, name: str) -> int:
    version = header["version"]
    if header["format"] != FORMAT or version < 1:
        raise ValueError("unknown format")
    if version > VERSION:
        raise InputError(
            f"{name} has format version {version}, and this biarch reads up to {VERSION}. "
            "Upgrade biarch."
        )
    return version


def _check_sizes(sizes: dict[str, int], name: str) -> None:
    if sum(sizes.values()) > MOST_BYTES or sizes.get(HEADER, 0) > MOST_HEADER_BYTES:
        raise InputError(
            f"{name} is too large: the limits for a model file are {MOST_BYTES // GIBIBYTE} GiB "
            f"unpacked, and {MOST_HEADER_BYTES // MEBIBYTE} MiB of labels."
        )


def _arrays(archive: zipfile.ZipFile) -> dict[str, np.ndarray]:
    names = {name for name in archive.namelist() if name.endswith(SUFFIX)}
    return {
        name.removesuffix(SUFFIX): np.frombuffer(_member(archive, name), DOUBLES) for name in names
    }


def _member(archive: zipfile.ZipFile, name: str) -> bytes:
    entry = archive.getinfo(name)
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError(f"{name} is packed in an unknown way")
    with archive.open(name) as member:  # a bounded read, whatever the packed stream holds
        return member.read(entry.file_size + 1)
