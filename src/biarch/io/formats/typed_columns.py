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


def read_parquet(source: bytes | Path) -> Grid:
    """A file's bytes, or a folder of parts whose subfolders, such as geo=AT, stand for columns."""
    from pyarrow import parquet

    try:
        dataset = parquet.ParquetDataset(
            source if isinstance(source, Path) else pa.BufferReader(source)
        )
        parts = [fragment.metadata for fragment in dataset.fragments]
        check_cells(sum(part.num_rows for part in parts), len(dataset.schema))
        sizes = [
            part.row_group(group).total_byte_size
            for part in parts
            for group in range(part.num_row_groups)
        ]
        check_bytes(sum(sizes), "Unpacked, the file")
        # Through pandas, which restores the index and the periods that it stored.
        return _grid(dataset.read().to_pandas())
    except InputError:
        raise
    except (pa.ArrowException, OSError, ValueError, LookupError, TypeError) as error:
        raise InputError(
            f"The Parquet data are damaged or are not a flat table ({error})."
        ) from None


def read_stata(data: bytes) -> Grid:
    try:
        frame = pd.read_stata(io.BytesIO(data))
    except (
        ValueError,
        LookupError,
        TypeError,
        OSError,
        OverflowError,
        MemoryError,
        StopIteration,
        struct.error,
    ) as error:
        raise InputError(
            f"The Stata file is damaged or cannot be read ({' '.join(str(error).split())})."
        ) from None
    return _grid(frame)


def _grid(frame: pd.DataFrame) -> Grid:
    if frame.empty:
        raise InputError("The table holds no values.")
    depth = frame.columns.nlevels
    columns = []
    if not frame.index.equals(pd.RangeIndex(len(frame))) or frame.index.name is not None:
        for level, name in enumerate(frame.index.names):
            above = [""] * (depth - 1) + ["" if name is None else str(name)]
            columns.append(_column(above, frame.index.get_level_values(level)))
    headers = [format_times(frame.columns.get_level_values(level)) for level in range(depth)]
    for j, (_, values) in enumerate(frame.items()):
        columns.append(_column([header[j] for header in headers], values))
    return Grid.of(columns)


def _column(header: list[str], values: pd.Index | pd.Series) -> pa.ChunkedArray:
    if values.dtype.kind in "iuf":
        texts = pa.array(values.to_numpy(), from_pandas=True).cast(pa.string())
    else:
        codes, distinct = pd.factorize(values)
        zoned = isinstance(distinct.dtype, pd.DatetimeTZDtype)
        names = pa.array(
            list(map(str, distinct)) if zoned else format_times(pd.Index(distinct)), pa.string()
        )
        texts = names.take(pa.array(codes, mask=codes < 0))
    return pa.chunked_array([pa.array(header, pa.string()), texts.fill_null("")])
