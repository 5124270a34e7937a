"""Arrays on disk, .npy and Zarr, which are read in blocks and never loaded whole."""

import hashlib
from pathlib import Path
from typing import Any

import numpy as np

from biarch.errors import InputError, listing

BLOCK_BYTES = 32 << 20


def is_array_file(path: Path) -> bool:
    return path.suffix.lower() in (".npy", ".zarr") or any(
        (path / name).is_file() for name in ("zarr.json", ".zarray", ".zgroup")
    )


def open_array(path: Path, on_dask: bool = False) -> Any:
    """A memory map of a .npy file or, for Zarr or with `on_dask`, a Dask array whose workers read the path."""
    if not path.exists():
        raise InputError(f"There is no file {path}.")
    try:
        if path.is_dir():
            return _open_zarr(path.resolve())
        mapped = np.lib.format.open_memmap(path, mode="r")
        if not on_dask:
            return mapped
        import dask.array as da

        return da.from_array(
            _NpyFile(path.resolve(), mapped), chunks=_blocks(mapped), name=False, fancy=False
        )
    except ImportError:
        raise InputError(
            "Zarr input needs Dask, xarray and Zarr: install biarch with its dask extra."
        ) from None
    except InputError:
        raise
    except (OSError, ValueError, EOFError, TypeError) as error:
        raise InputError(f"{path} cannot be read as an array: {error}") from None


def _open_zarr(path: Path) -> Any:
    """A store that xarray wrote is read by xarray, which knows its fill value, its scale and its labels."""
    import dask.array as da
    import xarray
    import zarr

    stored = zarr.open(path, mode="r")
    if isinstance(stored, zarr.Group):
        variables = xarray.open_zarr(path, consolidated=False).data_vars
        if (
            len(tables := [name for name, variable in variables.items() if variable.ndim in (2, 3)])
            != 1
        ):
            raise InputError(
                f"{path} holds {listing(variables) or 'nothing'}. Name one table, as in {path / 'NAME'}."
            )
        return variables[tables[0]]
    if "_ARRAY_DIMENSIONS" in stored.attrs or all(
        getattr(stored.metadata, "dimension_names", None) or [None]
    ):
        return xarray.open_zarr(path.parent, consolidated=False)[path.name]
    return da.from_zarr(stored, chunks=_blocks(stored))


def sha256_of(path: Path) -> str:
    """The hash of a file, or of a folder's files in the order of their names."""
    digest = hashlib.sha256()
    for part in sorted(filter(Path.is_file, path.rglob("*"))) if path.is_dir() else [path]:
        with part.open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    return digest.hexdigest()


def _blocks(array: Any) -> tuple[int, ...]:
    """Blocks that span the shorter side, in whole stored chunks."""
    if len(array.shape) not in (2, 3) or 0 in array.shape:
        raise ValueError(
            f"expected a table with one curve in each row, not the shape {array.shape}."
        )
    along, stored = int(np.argmax(array.shape[:2])), getattr(array, "chunks", (1, 1))
    across = int(np.prod(array.shape)) // array.shape[along]
    length = max(1, BLOCK_BYTES // (8 * across * stored[along])) * stored[along]
    return tuple(length if axis == along else -1 for axis in range(len(array.shape)))


class _NpyFile:
    """Travels to a worker as a path, where a memory map would travel as its contents."""

    def __init__(self, path: Path, like: np.ndarray) -> None:
        self.path, self.shape, self.dtype, self.ndim = path, like.shape, like.dtype, like.ndim

    def __getitem__(self, index: Any) -> np.ndarray:
        return np.array(np.lib.format.open_memmap(self.path, mode="r")[index])
