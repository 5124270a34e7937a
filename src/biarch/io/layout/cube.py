"""Records from a cube, whose dimensions are declared and need not be found."""

import numpy as np

from biarch.errors import InputError, listing, option
from biarch.io.formats.jsonstat import Cube, Dimension
from biarch.io.layout.headings import find_name, names_time
from biarch.io.layout.numbers import BAD, read_numbers
from biarch.io.layout.records import Key, Records
from biarch.io.layout.time_format import respell
from biarch.io.overrides import Options
from biarch.io.text import shown
from biarch.panel.time_parsing import time_kind

_ROLES = {"geo": "place", "metric": "measure"}


def read_cube(cube: Cube, options: Options, notes: list[str]) -> Records:
    numbers, states = read_numbers(cube.cells, [0], options, notes)
    if (wrong := np.flatnonzero(states == BAD)).size:
        text = shown(cube.cells.cell(wrong[0], 0))
        raise InputError(f"Value {cube.positions[wrong[0]]} is not a number: {text!r}.")
    if options.value is not None:
        raise InputError(
            f"{option('value', options.value)} matches nothing: JSON-stat has no columns. "
            f"Choose within a dimension ({listing(part.name for part in cube.dimensions)}) with {option('where')}."
        )
    time = _time_dimension(cube.dimensions, options.time)
    times = Key.of(time.name, time.codes, _time_texts(time, options, notes))
    keys = [
        key for dimension in cube.dimensions if dimension is not time for key in _keys(dimension)
    ]
    return Records(
        keys,
        numbers[:, 0],
        times.values,
        lambda record: f"value {cube.positions[record]}",
        times.codes,
        time_heading=time.name,
    )


def _time_texts(time: Dimension, options: Options, notes: list[str]) -> list[str]:
    """The labels, since ids need mean nothing. Only where the labels are no times may the ids stand in."""
    if options.time_format:
        return time.labels if any(respell(time.labels, options.time_format)) else time.ids
    if all(map(time_kind, time.labels)) or not all(
        time_kind(code) in tuple("ASQMWD") for code in time.ids
    ):
        return time.labels
    notes.append(
        f"The times were read from ids such as {time.ids[0]!r}, whose label is {shown(time.labels[0])!r}."
    )
    return time.ids


def _keys(dimension: Dimension) -> list[Key]:
    name, codes = dimension.name, dimension.codes
    role = "measure" if len(set(dimension.units)) > 1 else _ROLES.get(dimension.role, "")
    return [
        Key.of(name, codes, dimension.ids, role),
        Key.of(f"{name} label", codes, dimension.labels, "alias"),
    ]


def _time_dimension(dimensions: list[Dimension], chosen: str | None) -> Dimension:
    names = [dimension.name for dimension in dimensions]
    if chosen is not None:
        return dimensions[find_name("dimension", chosen, names)]
    marked = [dimension for dimension in dimensions if dimension.role == "time"]
    named = [dimension for dimension in dimensions if names_time(dimension.name)]
    if not marked and not named:
        raise InputError(
            f"None of the dimensions ({listing(names)}) is marked as time. Name it with {option('time')}."
        )
    return min(marked or named, key=lambda dimension: dimension.name != "time")
