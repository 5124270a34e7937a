"""Several indicators over the same curves: taking them out of a container, and onto common labels."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from biarch.errors import InputError
from biarch.panel import containers
from biarch.panel.labelled import Panel
from biarch.panel.long_table import TIME_NAME
from biarch.panel.matching import is_numbering, places_in, times_like
from biarch.panel.times import time_positions
from biarch.parallel.lazy import cellwise, selected

MOST_INDICATORS = 100
_INDICATOR_DIMENSIONS = ("indicator", "variable", "measure", "series", "channel", "component")


def indicators_of(table: Any) -> dict[str, Any] | None:
    """A table for each indicator, by name; None if the input is a single table."""
    if containers.is_xarray(table):
        tables = _from_xarray(table)
    elif isinstance(table, Mapping):
        tables = dict(table)
    elif containers.is_functional(table):
        several = table.dim_domain == 1 and table.dim_codomain > 1
        names = [
            place if name is None else name for place, name in enumerate(table.coordinate_names)
        ]
        tables = dict(zip(names, table.coordinates, strict=True)) if several else None
    else:
        tables = (
            dict(enumerate(table.transpose(2, 0, 1))) if getattr(table, "ndim", 2) == 3 else None
        )
    if tables is not None and not 1 <= len(tables) == len(set(map(str, tables))) <= MOST_INDICATORS:
        raise InputError(
            f"There must be 1 to {MOST_INDICATORS} indicators with distinct names, not {len(tables):,}. "
            "An array of three dimensions holds curves x times x indicators."
        )
    return tables and {str(name): each for name, each in tables.items()}


def _from_xarray(array: Any) -> dict[Any, Any] | None:
    if hasattr(array, "data_vars"):
        return dict(array.data_vars) if len(array.data_vars) > 1 else None
    if array.ndim != 3:
        return None
    others = [
        dim
        for dim in array.dims
        if array[dim].dtype.kind not in "mM" and not TIME_NAME.fullmatch(str(dim))
    ]
    likeliest = (
        array.dims[-1]
        if array.dims[-1] in others or not others
        else min(others, key=array.sizes.get)
    )
    dim = next((dim for dim in array.dims if str(dim).lower() in _INDICATOR_DIMENSIONS), likeliest)
    return {
        name: array.isel({dim: place}, drop=True) for place, name in enumerate(array.get_index(dim))
    }


def on_common_curves(panels: list[Panel]) -> list[Panel]:
    """Each with every curve that any has, as gaps where it lacks one."""
    curves = panels[0].curves
    if any(is_numbering(panel.curves) for panel in panels):
        if any(len(panel.curves) != len(curves) for panel in panels):
            raise InputError(
                "Indicators whose curves have no labels must have the same number of curves."
            )
        curves = next((panel.curves for panel in panels if not is_numbering(panel.curves)), curves)
        panels = [
            replace(panel, curves=curves) if is_numbering(panel.curves) else panel
            for panel in panels
        ]
    for panel in panels[1:]:
        if (lacking := places_in(panel.curves, curves, "curve") < 0).all():
            raise InputError(
                f"The indicators have no curve in common: {curves[0]!r}, {panel.curves[0]!r} and so on."
            )
        curves = curves.append(panel.curves[lacking]) if lacking.any() else curves
    return [
        replace(
            panel,
            values=in_places(panel.values, places_in(panel.curves, curves, "curve"), len(curves)),
            curves=curves,
        )
        for panel in panels
    ]


def on_common_times(panels: list[Panel]) -> list[Panel]:
    """Likewise for times, which must be ascending and of one kind."""
    times = panels[0].times
    if all(panel.times.equals(times) for panel in panels):
        return panels
    try:
        own = [times_like(panel.times, times) for panel in panels]
    except InputError:
        own = [None]
    numbered = any(is_numbering(panel.times) for panel in panels)
    if any(each is None for each in own) or (
        numbered and len({panel.times[-1] for panel in panels}) > 1
    ):
        raise InputError(
            "Time archetypes need the indicators on times of one kind. "
            "Only plain archetype analysis takes a grid for each."
        )
    times = times.append(own[1:]).unique().sort_values()
    return [
        replace(
            panel,
            values=in_places(panel.values.T, places_in(each, times, "time"), len(times)).T,
            times=times,
            positions=time_positions(times),
        )
        for panel, each in zip(panels, own, strict=True)
    ]


def in_places(values: Any, places: np.ndarray, count: int) -> Any:
    """`count` rows, each the one that belongs in its place, or else gaps. A place of -1 drops a row."""
    source = np.full(count, -1)
    source[places[places >= 0]] = np.flatnonzero(places >= 0)
    if len(places) == count and (source == np.arange(count)).all():
        return values
    values = selected(values, source)
    return (
        cellwise(np.add, values, np.where(source < 0, np.nan, 0)[:, None])
        if (source < 0).any()
        else values
    )
