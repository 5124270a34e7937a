"""Other libraries' containers, as a DataFrame or as an array with labels. They are known by their attributes."""

from typing import Any

import numpy as np
import pandas as pd

from biarch.errors import InputError
from biarch.panel.long_table import TIME_NAME

BASIS_POINTS = 512


def is_labelled(table: Any) -> bool:
    """Whether the input brings labels of its own, as opposed to being some kind of array."""
    return hasattr(table, "columns") or is_functional(table) or is_xarray(table)


def is_functional(table: Any) -> bool:
    return hasattr(type(table), "dim_codomain")


def is_xarray(table: Any) -> bool:
    return hasattr(type(table), "dims") and hasattr(type(table), "coords")


def from_other_frame(table: Any) -> pd.DataFrame:
    """Polars, PyArrow and the like."""
    import narwhals

    frame = narwhals.from_native(table)
    columns = (frame.collect() if isinstance(frame, narwhals.LazyFrame) else frame).to_dict()
    return pd.DataFrame({name: column.to_numpy() for name, column in columns.items()})


def from_functional(curves: Any) -> pd.DataFrame:
    """scikit-fda's FDataGrid, FDataBasis and FDataIrregular."""
    if curves.dim_domain != 1 or curves.dim_codomain != 1:
        raise InputError("Only curves with one argument and one value can be analysed.")
    names = list(curves.sample_names)
    index = pd.RangeIndex(len(names)) if None in names else pd.Index(names)
    if hasattr(curves, "start_indices"):
        counts = np.diff(curves.start_indices, append=len(curves.points))
        return pd.DataFrame(
            {
                "curve": index.repeat(counts),
                "time": curves.points[:, 0],
                "value": curves.values[:, 0],
            }
        )
    if hasattr(curves, "data_matrix"):
        times, values = curves.grid_points[0], curves.data_matrix
    else:  # at the middles of equal cells, equal weights are the midpoint rule
        low, high = curves.domain_range[0]
        times = low + (high - low) * (np.arange(BASIS_POINTS) + 0.5) / BASIS_POINTS
        values = curves(times)
    return pd.DataFrame(values[:, :, 0], index, times, copy=False)


def from_xarray(array: Any) -> tuple[Any, pd.Index, pd.Index]:
    """The values, the curves and the times. Time is the second dimension, unless only the first looks like it."""
    if hasattr(array, "data_vars"):
        [array] = array.data_vars.values()
    if array.ndim != 2:
        raise InputError(f"Expected two dimensions, curves and times, not {array.dims}.")
    first, second = (
        array[dim].dtype.kind in "mM" or bool(TIME_NAME.fullmatch(str(dim))) for dim in array.dims
    )
    array = array.transpose() if first and not second else array
    curves, times = (array.get_index(dim) for dim in array.dims)
    return array.data, curves, times
