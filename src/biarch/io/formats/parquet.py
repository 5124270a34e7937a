"""A Parquet file to a grid."""

import pandas as pd
import pyarrow as pa

from biarch.errors import InputError
from biarch.io.formats.grid import Grid
from biarch.io.limits import check_bytes, check_cells
from biarch.panel.times import format_times


def read_parquet(data: bytes) -> Grid:
    from pyarrow import parquet

    try:
        file = parquet.ParquetFile(pa.BufferReader(data))
        about = file.metadata
        check_cells(about.num_rows, about.num_columns)
        unpacked = sum(about.row_group(group).total_byte_size for group in range(about.num_row_groups))
        check_bytes(unpacked, "Unpacked, the file")
        # Through pandas, which restores the index and the periods that it stored.
        return _grid(file.read().to_pandas())
    except InputError:
        raise
    except (pa.ArrowException, OSError, ValueError, LookupError, TypeError) as error:
        raise InputError(f"The Parquet file is damaged or is not a flat table ({error}).") from None


def _grid(frame: pd.DataFrame) -> Grid:
    depth = frame.columns.nlevels
    columns = []
    if not isinstance(frame.index, pd.RangeIndex) or frame.index.name is not None:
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
        names = pa.array(list(map(str, distinct)) if zoned else format_times(pd.Index(distinct)), pa.string())
        texts = names.take(pa.array(codes, mask=codes < 0))
    return pa.chunked_array([pa.array(header, pa.string()), texts.fill_null("")])
