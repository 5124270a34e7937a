"""Sparse matrices on disk: SciPy's .npz, and Matrix Market."""

import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from biarch.errors import listing
from biarch.io.limits import check_bytes
from biarch.io.sources.disk import ARCHIVE_ERRORS

_MATRIX_MARKET = (".mtx", ".mtx.gz", ".mtx.bz2")
_BYTES_PER_ENTRY = 16  # a double and its two places


def is_sparse_file(path: Path) -> bool:
    return path.name.lower().endswith((".npz", *_MATRIX_MARKET))


def read_sparse(path: Path) -> Any:
    """Either format may hold a dense matrix instead. A damaged file raises ValueError."""
    try:
        if path.suffix.lower() == ".npz":
            return _read_npz(path)
        return _read_matrix_market(path)
    except (*ARCHIVE_ERRORS, KeyError, OverflowError) as error:
        raise ValueError(error) from None


def _read_npz(path: Path) -> Any:
    from scipy import sparse

    with zipfile.ZipFile(path) as archive:
        check_bytes(sum(entry.file_size for entry in archive.infolist()), "Unpacked, the file")
    with np.load(path) as arrays:
        if len(arrays) == 1:
            [array] = arrays.values()
            return array
        if "format" not in arrays:
            raise ValueError(f"it holds {listing(arrays)}, and not one matrix.")
    matrix = sparse.load_npz(path)
    if hasattr(matrix, "check_format"):  # loading trusts the indices of the compressed formats
        matrix.check_format()
    return matrix


def _read_matrix_market(path: Path) -> Any:
    from scipy import io

    _, _, n_entries, *_ = io.mminfo(path)
    check_bytes(_BYTES_PER_ENTRY * n_entries, "The matrix")
    return io.mmread(path)
