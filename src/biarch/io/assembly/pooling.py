"""Different things are never pooled: in one cell, in one curve, or in one panel."""

import numpy as np
import pandas as pd

from biarch.errors import InputError, option
from biarch.io.assembly.where import mixture_error
from biarch.io.layout import headings
from biarch.io.layout.codes import combine, count_distinct, determines
from biarch.io.layout.records import Key, Records
from biarch.io.overrides import Options
from biarch.panel.times import format_times


def refuse_pooling(
    records: Records,
    curves: np.ndarray,
    chosen: list[Key],
    free: list[Key],
    times: pd.Index,
    options: Options,
) -> None:
    """`chosen` are the keys that name the curves, and `free` those that vary and that `where` has not chosen in."""
    spliced = [
        key for key in free if not _is_among(key, chosen) and not determines(curves, key.codes)
    ]
    for key in free:
        if key.is_measure and _is_among(key, spliced):
            raise mixture_error(key, options)
        if (
            key.is_measure
            and options.label is None
            and not _only_names_curves(key, records, chosen)
        ):
            raise mixture_error(
                key, options, after=f", or compare them anyway with {_as_label(chosen)}"
            )
    named = [key for key in spliced if key.is_place or headings.names_breakdown(key.name)]
    # A series key, which joins all the others, tells rows apart but is no dimension to choose from.
    for key in named:
        if not determines(key.codes, curves):
            raise _breakdown_error(key, chosen, options)
    _refuse_duplicates(records, curves, chosen, spliced, times, options)
    if named:
        raise _breakdown_error(named[0], chosen, options)


def _is_among(key: Key, keys: list[Key]) -> bool:
    return any(key is other for other in keys)


def _only_names_curves(key: Key, records: Records, chosen: list[Key]) -> bool:
    """Indicators may be the curves, and a column called "unit" may number them, as it does in econometrics."""
    if not _is_among(key, chosen) or key.role == "measure" or headings.names_frequency(key.name):
        return False
    in_units = headings.names_unit(key.name) and any(map(headings.reads_as_unit, key.present()))
    return not in_units and not any(other.is_place for other in records.keys)


def _breakdown_error(key: Key, chosen: list[Key], options: Options) -> InputError:
    if key.is_measure or headings.names_remark(key.name):
        return mixture_error(key, options)
    return mixture_error(
        key, options, before=f"Make a curve of each with {_as_label([*chosen, key])}, or choose"
    )


def _as_label(keys: list[Key]) -> str:
    return option("label", ",".join(key.name for key in keys))


def _refuse_duplicates(
    records: Records,
    curves: np.ndarray,
    chosen: list[Key],
    spliced: list[Key],
    times: pd.Index,
    options: Options,
) -> None:
    cells = records.cells(curves)
    distinct = count_distinct(cells)
    if distinct == len(cells):
        return
    cells = pd.factorize(cells)[0]
    keys = [*spliced, *(key for key in records.keys if key.is_remark)]
    dimensions = [
        key
        for key in keys
        if count_distinct(combine(cells, key.codes)) > distinct and not _numbers_rows(key)
    ]
    if dimensions:
        key = min(
            dimensions,
            key=lambda key: (key.is_remark, determines(key.codes, curves), key.is_numeric()),
        )
        raise _breakdown_error(key, chosen, options)
    second = int(pd.Series(cells).duplicated().argmax())
    first = int((cells == cells[second]).argmax())
    curve = " ".join(key.values[key.codes[first]] for key in chosen)
    places = f"{records.place(first)} and {records.place(second)}"
    if records.time_codes is None:
        raise InputError(
            f"The curve {curve!r} appears twice, in {places}. Values are never averaged: number the curves with "
            f"{option('label', 'none')}, or remove one of the duplicates."
        )
    time = format_times(times)[records.time_codes[first]]
    raise InputError(
        f"{f'The curve {curve!r}' if chosen else 'The table'} has two values at {time}, in {places}. "
        "Values are never averaged: add a column that tells them apart, or remove one of the duplicates."
    )


def _numbers_rows(key: Key) -> bool:
    return key.is_numeric() and count_distinct(key.codes) == len(key.codes)
