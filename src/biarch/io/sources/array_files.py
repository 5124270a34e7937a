"""Arrays on disk: .npy and Zarr, which are read in blocks, and sparse matrices."""

import hashlib
from pathlib import Path
from typing import Any

import numpy as np

from biarch.errors import InputError, listing
from biarch.io.sources.sparse_files import is_sparse_file, read_sparse

BLOCK_BYTES = 32 << 20
_BYTES_PER_CELL = 8  # as a double, whatever type is stored
_TABLE_DIMENSIONS = (2, 3)  # curves by times, and perhaps by indicators
_ZARR_METADATA = ("zarr.json", ".zarray", ".zgroup")
_WHOLE_AXIS = -1  # to Dask, a chunk that spans its axis


def is_array_file(path: Path) -> bool:
    if path.suffix.lower() in (".npy", ".zarr") or is_sparse_file(path):
        return True
    return any((path / name).is_file() for name in _ZARR_METADATA)


def open_array(path: Path, on_dask: bool = False) -> Any:
    """A memory map of a .npy file or, for Zarr or with `on_dask`, a Dask array over the path."""
    if not path.exists():
        raise InputError(f"There is no file {path}.")
    try:
        if is_sparse_file(path):
            return read_sparse(path)
        if path.is_dir():
            return _open_zarr(path.resolve())
        return _open_npy(path, on_dask)
    except ImportError:
        raise InputError(
            "Zarr input needs Dask, xarray and Zarr: install biarch with its dask extra."
        ) from None
    except InputError:  # a ValueError, which the next clause would reword
        raise
    except (OSError, ValueError, EOFError, TypeError) as error:
        raise InputError(f"{path} cannot be read as an array: {error}") from None


def sha256_of(path: Path) -> str:
    """The hash of a file, or of a folder's files in the order of their names."""
    parts = [path]
    if path.is_dir():
        parts = sorted(filter(Path.is_file, path.rglob("*")))
    digest = hashlib.sha256()
    for part in parts:
        with part.open("rb") as file:
            hashlib.file_digest(file, lambda: digest)  # every file feeds the same digest
    return digest.hexdigest()


def _open_npy(path: Path, on_dask: bool) -> Any:
    mapped = np.lib.format.open_memmap(path, mode="r")
    if not on_dask:
        return mapped

    import dask.array as da

    file = _NpyFile(path.resolve(), like=mapped)
    return da.from_array(file, chunks=_block_shape(mapped), name=False, fancy=False)


def _open_zarr(path: Path) -> Any:
    """What xarray wrote is read by xarray, which knows its fill value, its scale and its labels."""
    import dask.array as da
    import xarray
    import zarr

    stored = zarr.open(path, mode="r")
    if isinstance(stored, zarr.Group):
        variables = xarray.open_zarr(path, consolidated=False).data_vars
        tables = [table for table in variables.values() if table.ndim in _TABLE_DIMENSIONS]
        if len(tables) != 1:
            raise InputError(
                f"{path} holds {listing(variables) or 'nothing'}. "
                f"Name one table, as in {path / 'NAME'}."
            )
        return tables[0]
    if _has_named_dimensions(stored):
        return xarray.open_zarr(path.parent, consolidated=False)[path.name]
    return da.from_zarr(stored, chunks=_block_shape(stored))


def _has_named_dimensions(stored: Any) -> bool:
    """Whether a Zarr array bears the mark of xarray."""
    if "_ARRAY_DIMENSIONS" in stored.attrs:  # Zarr 2
        return True
    names = getattr(stored.metadata, "dimension_names", None) or ()  # Zarr 3
    return len(names) > 0 and all(names)


def _block_shape(array: Any) -> tuple[int, ...]:
    """Blocks that span the shorter side, in whole stored chunks."""
    shape = array.shape
    if len(shape) not in _TABLE_DIMENSIONS or 0 in shape:
        raise ValueError(f"expected a table with one curve in each row, not the shape {shape}.")

    long_axis = int(np.argmax(shape[:2]))
    chunk_length = getattr(array, "chunks", (1, 1))[long_axis]  # a .npy file has no chunks
    cells_across = int(np.prod(shape)) // shape[long_axis]
    chunk_bytes = _BYTES_PER_CELL * cells_across * chunk_length
    chunks_per_block = max(1, BLOCK_BYTES // chunk_bytes)

    block = [_WHOLE_AXIS] * len(shape)
    block[long_axis] = chunks_per_block * chunk_length
    return tuple(block)


class _NpyFile:
    """Travels to a worker as a path, where a memory map would travel as its contents."""

    def __init__(self, path: Path, like: np.ndarray) -> None:
        self.path = path
        self.shape = like.shape
        self.dtype = like.dtype
        self.ndim = like.ndim

    def __getitem__(self, index: tuple[slice, ...]) -> np.ndarray:
        return np.array(np.lib.format.open_memmap(self.path, mode="r")[index])
