"""A file's bytes: read within the limits, and unpacked."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
import zlib
from pathlib import Path, PurePosixPath
from typing import IO

from biarch.errors import InputError, listing, option, unknown_name
from biarch.io.limits import check_bytes

ZIP = b"PK\x03\x04"
# What the standard library raises for damaged, encrypted or unsupported archives.
ARCHIVE_ERRORS = (
    OSError,
    EOFError,
    ValueError,
    RuntimeError,
    zlib.error,
    lzma.LZMAError,
    zipfile.BadZipFile,
)
_STREAMS = {rb"\x1f\x8b": gzip, rb"BZh[1-9]1AY&SY": bz2, rb"\xfd7zXZ": lzma}
_BESIDE_THE_DATA = re.compile(
    r"meta_?data|readme|licen[cs]e|^\.|\.(pdf|md|html?|xml|docx?)$", re.IGNORECASE
)


def read_file(path: Path) -> bytes | Path:
    """The bytes. A folder of Parquet files is returned as it is, for Arrow to read."""
    try:
        path = path.expanduser()
        if path.is_dir() and any(path.rglob("*.parq*")):
            return path
        check_bytes(path.stat().st_size, "The file")
        with path.open("rb") as file:
            return file.read() if path.is_file() else _read_stream(file, "The file")
    except FileNotFoundError:
        raise InputError(f"There is no file {path}.") from None
    except InputError:
        raise
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(
            f"Cannot read {path}: {getattr(error, 'strerror', None) or error}."
        ) from None


def _read_stream(stream: IO[bytes], what: str) -> bytes:
    """All of a stream whose length is not known, or not to be believed."""
    pieces, size = [], 0
    while piece := stream.read(1 << 22):
        pieces.append(piece)
        size += len(piece)
        check_bytes(size, what)
    return b"".join(pieces)


def unpack(data: bytes, member: str | None = None) -> bytes:
    """The table inside a compressed file or archive. Anything else, workbooks included, is returned as is."""
    try:
        # Twice, for a compressed file inside an archive, but no more: an archive can contain itself.
        return _unpack_once(_unpack_once(data, member), member)
    except InputError:
        raise
    except ARCHIVE_ERRORS as error:
        raise InputError(f"The compressed file is damaged or cut short ({error}).") from None


def _unpack_once(data: bytes, member: str | None) -> bytes:
    for magic, module in _STREAMS.items():
        if re.match(magic, data):
            with module.open(io.BytesIO(data)) as stream:
                return _read_stream(stream, "Unpacked, the file")
    if not data.startswith(ZIP):
        return data
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        names = [entry.filename for entry in archive.infolist() if not entry.is_dir()]
        if {"[Content_Types].xml", "mimetype"} & set(names):
            check_bytes(
                sum(entry.file_size for entry in archive.infolist()), "Unpacked, the workbook"
            )
            return data
        name = _choose_member(names, member)
        check_bytes(archive.getinfo(name).file_size, "Unpacked, the file")
        with archive.open(name) as stream:
            return _read_stream(stream, "Unpacked, the file")


def _choose_member(names: list[str], member: str | None) -> str:
    for name in names:
        if member in (name, PurePosixPath(name).name):
            return name
    tables = [
        name for name in names if not _BESIDE_THE_DATA.search(PurePosixPath(name).name)
    ] or names
    if len(tables) == 1:
        return tables[0]
    if member is not None:
        raise unknown_name("file in the archive", member, names)
    example = f", for example with {option('sheet', tables[0])}" if tables else ""
    raise InputError(
        f"The archive holds {len(tables)} files ({listing(tables)}). Choose one{example}."
    )
