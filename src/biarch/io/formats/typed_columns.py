"""Parquet and Stata, whose columns have names and types, to a grid."""

import io
import struct
from pathlib import Path

import pandas as pd
import pyarrow as pa

from biarch.errors import InputError
from biarch.io.formats.grid import Grid
from biarch.io.limits import check_bytes, check_cells
from biarch.panel.times import format_times

# What Arrow and pandas raise for damaged files.
_PARQUET_ERRORS = (pa.ArrowException, OSError, ValueError, LookupError, TypeError)
_STATA_ERRORS = (
    ValueError,
    LookupError,
    TypeError,
    OSError,
    OverflowError,
    MemoryError,
    StopIteration,
    struct.error,
)


def read_parquet(source: bytes | Path) -> Grid:
    """A file's bytes, or a folder of parts whose subfolders, such as geo=AT, stand for columns."""
    from pyarrow import parquet

    try:
        readable = source if isinstance(source, Path) else pa.BufferReader(source)
        dataset = parquet.ParquetDataset(readable)
        # The limits are checked on the metadata, before anything is unpacked.
        parts = [fragment.metadata for fragment in dataset.fragments]
        check_cells(sum(part.num_rows for part in parts), len(dataset.schema))
        groups = [part.row_group(group) for part in parts for group in range(part.num_row_groups)]
        check_bytes(sum(group.total_byte_size for group in groups), "Unpacked, the file")
        # Through pandas, which restores the index and the periods that it stored.
        return _grid(dataset.read().to_pandas())
    except InputError:  # a ValueError, which the next clause would reword
        raise
    except _PARQUET_ERRORS as error:
        raise InputError(
            f"The Parquet data are damaged or are not a flat table ({error})."
        ) from None


def read_stata(data: bytes) -> Grid:
    try:
        frame = pd.read_stata(io.BytesIO(data))
    except _STATA_ERRORS as error:
        reason = " ".join(str(error).split())  # on one line
        raise InputError(f"The Stata file is damaged or cannot be read ({reason}).") from None
    return _grid(frame)


def _grid(frame: pd.DataFrame) -> Grid:
    """The frame as text: its index as the first columns, and a header row for each level."""
    if frame.empty:
        raise InputError("The table holds no values.")
    n_header_rows = frame.columns.nlevels
    columns = []

    index = frame.index
    only_numbers_rows = index.equals(pd.RangeIndex(len(frame))) and index.name is None
    if not only_numbers_rows:
        for level, name in enumerate(index.names):
            headings = [""] * n_header_rows
            if name is not None:
                headings[-1] = str(name)
            columns.append(_column(headings, index.get_level_values(level)))

    header_rows = [
        format_times(frame.columns.get_level_values(level)) for level in range(n_header_rows)
    ]
    for position, (_, values) in enumerate(frame.items()):
        headings = [row[position] for row in header_rows]
        columns.append(_column(headings, values))
    return Grid.of(columns)


def _column(headings: list[str], values: pd.Index | pd.Series) -> pa.ChunkedArray:
    return pa.chunked_array([pa.array(headings, pa.string()), _texts(values).fill_null("")])


def _texts(values: pd.Index | pd.Series) -> pa.Array:
    """Each value as text, with nulls for the missing."""
    if values.dtype.kind in "iuf":
        return pa.array(values.to_numpy(), from_pandas=True).cast(pa.string())

    # Names and times repeat, so each is formatted once.
    codes, distinct = pd.factorize(values)
    if isinstance(distinct.dtype, pd.DatetimeTZDtype):
        texts = [str(stamp) for stamp in distinct]  # with its offset
    else:
        texts = format_times(pd.Index(distinct))
    return pa.array(texts, pa.string()).take(pa.array(codes, mask=codes < 0))
