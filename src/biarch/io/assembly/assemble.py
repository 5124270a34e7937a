"""The steps from a file's bytes to its panel, taken once for each indicator."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from biarch.errors import InputError, about, listing
from biarch.io.assembly.curve_names import name_curves
from biarch.io.assembly.description import (
    cautions_about,
    near_duplicate_names,
    possible_code,
    summarise,
)
from biarch.io.assembly.kept_curves import select_curves
from biarch.io.assembly.legend import Legend, full_names, unit_of
from biarch.io.assembly.pivot import pivot
from biarch.io.assembly.reshaping import averaged, folded
from biarch.io.assembly.time_axis import with_time_axis
from biarch.io.assembly.time_span import window
from biarch.io.assembly.where import Filtered, apply_where, find_key
from biarch.io.dispatch import read_records
from biarch.io.layout.records import Records
from biarch.io.overrides import Names, Options
from biarch.panel.indicators import MOST_INDICATORS


class Selection(NamedTuple):
    """The curves and times that the caller wants, and in what shape."""

    only: Names | None
    drop: Names | None
    start: str | int | None
    end: str | int | None
    frequency: str | None
    fold: str | None


class Assembled(NamedTuple):
    panel: pd.DataFrame | dict[str, pd.DataFrame]
    summary: str
    warnings: list[str]  # what must not be missed
    notes: list[str]  # all else that the reader noticed
    legend: Legend
    value_heading: str  # of the first column of values, in a table that has one


class _Indicator(NamedTuple):
    name: str | None  # None for a single panel
    panel: pd.DataFrame
    summary: str
    labels: list[str]  # of the curves in the panel
    empty_labels: list[str]  # of the curves that were wanted, and have no value
    warnings: list[str]
    value_heading: str


def assemble(
    content: bytes | Path, options: Options, selection: Selection, source_warnings: list[str]
) -> Assembled:
    """The panel, or one for each indicator, with all that is to be told about it."""
    notes: list[str] = []
    legend = Legend()
    indicators = []
    for name, filtered in _records_by_indicator(content, options, notes):
        indicators.append(_indicator(name, filtered, options, selection, notes, legend))

    warnings = [*_dropped_curves(indicators, selection), *source_warnings]
    for indicator in indicators:
        warnings += indicator.warnings

    heading = indicators[0].value_heading
    named = {indicator.name: indicator for indicator in indicators if indicator.name is not None}
    if not named:
        [single] = indicators
        return Assembled(single.panel, single.summary, warnings, notes, legend, heading)
    return Assembled(
        panel={name: indicator.panel for name, indicator in named.items()},
        summary="; ".join(f"{name}: {indicator.summary}" for name, indicator in named.items()),
        warnings=warnings,
        notes=list(dict.fromkeys(notes)),  # a note on the file comes up with every indicator
        legend=legend,
        value_heading=heading,
    )


def _records_by_indicator(
    content: bytes | Path, options: Options, notes: list[str]
) -> Iterator[tuple[str | None, Filtered]]:
    """Each indicator's name, or None for a single panel, with the records that `where` keeps."""
    if len(options.values) > 1:
        # Records hold one column of values, so the file is read again for each.
        for value in options.values:
            one_column = replace(options, value=value)
            filtered = apply_where(read_records(content, one_column, notes), options)
            yield filtered.records.value_heading or value, filtered
        return

    filtered = apply_where(read_records(content, options, notes), options)
    if options.indicator is None:
        yield None, filtered
        return

    records = filtered.records
    key = find_key(records.keys, options.indicator)
    names = key.take(records.valued).present()
    if len(names) > MOST_INDICATORS:
        example = options.where_also(key.name, ",".join(names[:2]))
        raise InputError(
            f"{key.name} has {len(names):,} values, and the limit is {MOST_INDICATORS} indicators. "
            f"Choose some, for example with {example}."
        )
    for name in names:
        # The others' records stay, without values, so that `only` and `drop` know every curve.
        is_other = key.codes != key.values.index(name)
        yield name, filtered._replace(records=_without_values(records, is_other))


def _without_values(records: Records, blank: np.ndarray) -> Records:
    if records.values.ndim == 2:  # each record is a whole curve
        blank = blank[:, np.newaxis]
    return replace(records, values=np.where(blank, np.nan, records.values))


def _indicator(
    name: str | None,
    filtered: Filtered,
    options: Options,
    selection: Selection,
    notes: list[str],
    legend: Legend,
) -> _Indicator:
    """One indicator's panel. What is found on the way is added to `notes` and `legend`."""
    with about(name):
        records, times = with_time_axis(filtered.records, filtered.frequency, options, notes)
        curves = name_curves(records, times, filtered.key_names, options)
        wanted = select_curves(curves, selection.only, selection.drop, notes)
        span = window(times, selection.start, selection.end, options)
        panel, present = pivot(records, curves, wanted, times, span)

    labels = curves.labels_of(present)
    warnings = []
    if records.time_codes is not None:
        warnings = near_duplicate_names(labels)

    cautions = cautions_about(curves, present)
    notes.extend([*cautions, *possible_code(panel, options)])
    legend.cautions.extend(cautions)
    legend.full_names.update(full_names(curves, present))
    if any(key.is_measure for key in records.keys):
        in_panel = records.valued & present[curves.codes]
        legend.units[name or ""] = unit_of(records, in_panel)

    with about(name):
        if selection.frequency is not None:
            panel = averaged(panel, selection.frequency, notes)
        if selection.fold is not None:
            panel = folded(panel, selection.fold, notes)
    return _Indicator(
        name=name,
        panel=panel,
        summary=summarise(panel, records.has_times),
        labels=labels,
        empty_labels=curves.labels_of(wanted & ~present),
        warnings=warnings,
        value_heading=records.value_heading,
    )


def _dropped_curves(indicators: list[_Indicator], selection: Selection) -> list[str]:
    """A warning of the curves that have no value in any indicator, if there are such."""
    kept = {label for indicator in indicators for label in indicator.labels}
    empty = dict.fromkeys(label for indicator in indicators for label in indicator.empty_labels)
    dropped = [label for label in empty if label and label not in kept]
    if not dropped:
        return []
    lack = "no value"
    if selection.start is not None or selection.end is not None:
        lack += " at the chosen times"
    return [f"Dropped curves with {lack}: {listing(dropped)}."]
