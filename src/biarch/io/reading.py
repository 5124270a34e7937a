"""Reading a panel from a file or from Eurostat."""

import hashlib
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from biarch.display import Displayed
from biarch.errors import InputError, about, listing
from biarch.io.assembly.curve_names import name_curves
from biarch.io.assembly.description import remarks, split_curves, summarise
from biarch.io.assembly.kept_curves import select_curves
from biarch.io.assembly.legend import full_names, unit_of
from biarch.io.assembly.pivot import pivot
from biarch.io.assembly.time_axis import with_time_axis
from biarch.io.assembly.time_span import window
from biarch.io.assembly.where import apply_where, find_key
from biarch.io.dispatch import read_records
from biarch.io.layout.records import Records
from biarch.io.overrides import Names, Options, Overrides
from biarch.io.sources.arrays import sha256_of
from biarch.io.sources.disk import read_file
from biarch.panel.indicators import MOST_INDICATORS
from biarch.panel.time_parsing import time_kind

_EUROSTAT = "eurostat:"


class ReadWarning(UserWarning):
    """The panel was read, and there is something to know about how."""


@dataclass(frozen=True)
class Legend:
    """What a report should pass on to its reader."""

    full_names: dict[str, str] = field(default_factory=dict)  # by the curves' labels
    units: dict[str, str] = field(
        default_factory=dict
    )  # by indicator, or under "" for a single panel
    cautions: list[str] = field(default_factory=list)  # what could distort a fit


@dataclass(frozen=True, repr=False)
class LoadedPanel(Displayed):
    """A panel, with what is worth telling about it.

    Attributes
    ----------
    panel : DataFrame, or dict of DataFrame
        What `read_panel` returns.
    summary, notes : str and tuple of str
        What was read, and what the reader noticed.
    sha256, source : str
        The hash of the bytes, and where they came from.
    legend : Legend
        The `full_names`, `units` and `cautions` for a report.
    """

    panel: Any  # a DataFrame, or one for each indicator
    summary: str  # one line: curves, times, span, frequency, gaps
    notes: tuple[str, ...]
    sha256: str  # of the bytes as stored or served
    source: str  # the path or URL
    warnings: tuple[str, ...] = ()  # those of the notes that must not be missed
    legend: Legend = field(default_factory=Legend)

    def _display(self) -> tuple[Any, ...]:
        return ([self.summary, *self.notes],)


def read_panel(
    source: str | Path,
    *,
    where: Mapping[str, Names] | None = None,
    only: Names | None = None,
    drop: Names | None = None,
    start: str | None = None,
    end: str | None = None,
    **overrides: Unpack[Overrides],
) -> Any:
    """Read a table of curves: curves in rows, times ascending in columns, NaN in the gaps.

    A long table whose curves each have their own times comes back long, with the columns curve, time and
    value. A table without times keeps its columns as they are. With several columns in `value`, or with
    `indicator`, the result is a dict with a table for each indicator.

    Every note that the command line would print is issued as a `ReadWarning`.

    Parameters
    ----------
    source : str or Path
        A file, or `"eurostat:CODE"`.
    where : dict, optional
        The value, or values, to keep of each dimension, such as `{"unit": "PC_ACT"}`.
    only : str or list of str, optional
        The curves to keep, by any of their names.
    drop : str or list of str, optional
        The curves to leave out. `"aggregates"` stands for all totals.
    start : str, optional
        The first time, which may be coarser than the data.
    end : str, optional
        The last time.
    **overrides : str
        `layout`, `header`, `time`, `value`, `indicator`, `label`, `sep`, `decimal`, `missing`, `dayfirst`,
        `encoding`, `sheet`, `table` and `time_format`, each of which replaces a guess.

    Returns
    -------
    DataFrame, or dict of DataFrame

    Examples
    --------
    >>> biarch.datasets.employment().to_csv("jobs.csv")
    >>> biarch.read_panel("jobs.csv", start="2000").shape
    (17, 237)
    """
    options = Options.of(overrides, where)
    raw, _, urgent = _fetch(source)
    panel, _, notes, _ = _read(raw, options, only, drop, start, end, urgent)
    for message in [*urgent, *notes]:
        warnings.warn(message, ReadWarning, stacklevel=2)
    return panel


def load_panel(
    source: str | Path,
    *,
    where: Mapping[str, Names] | None = None,
    only: Names | None = None,
    drop: Names | None = None,
    start: str | None = None,
    end: str | None = None,
    **overrides: Unpack[Overrides],
) -> LoadedPanel:
    """Like `read_panel`, with a summary, notes and the provenance in place of warnings.

    Parameters
    ----------
    source : str or Path
        A file, or `"eurostat:CODE"`.
    where : dict, optional
        The value, or values, to keep of each dimension, such as `{"unit": "PC_ACT"}`.
    only : str or list of str, optional
        The curves to keep, by any of their names.
    drop : str or list of str, optional
        The curves to leave out. `"aggregates"` stands for all totals.
    start : str, optional
        The first time, which may be coarser than the data.
    end : str, optional
        The last time.
    **overrides : str
        `layout`, `header`, `time`, `value`, `indicator`, `label`, `sep`, `decimal`, `missing`, `dayfirst`,
        `encoding`, `sheet`, `table` and `time_format`, each of which replaces a guess.

    Returns
    -------
    LoadedPanel

    Examples
    --------
    >>> biarch.datasets.employment().to_csv("jobs.csv")
    >>> biarch.load_panel("jobs.csv", start="2000").panel.shape
    (17, 237)
    """
    options = Options.of(overrides, where)
    raw, origin, urgent = _fetch(source)
    panel, summary, notes, legend = _read(raw, options, only, drop, start, end, urgent)
    digest = sha256_of(raw) if isinstance(raw, Path) else hashlib.sha256(raw).hexdigest()
    return LoadedPanel(panel, summary, (*urgent, *notes), digest, origin, tuple(urgent), legend)


def _read(
    raw: bytes | Path,
    options: Options,
    only: Names | None,
    drop: Names | None,
    start: str | None,
    end: str | None,
    urgent: list[str],
) -> tuple[Any, str, list[str], Legend]:
    """The panel, or one for each indicator; a summary; and notes. Those not to be missed are added to `urgent`."""
    notes: list[str] = []
    panels, summaries, empty, kept, legend = {}, {}, [], set(), Legend()
    for name, (records, filtered, frequency) in _indicators(raw, options, notes):
        with about(name):
            records, times = with_time_axis(records, frequency, options, notes)
            curves = name_curves(records, times, filtered, options)
            keep = select_curves(curves, only, drop, notes)
            panels[name], present = pivot(
                records, curves, keep, times, window(times, start, end, options)
            )
        labels = [curves.labels[curve] for curve in np.flatnonzero(present)]
        kept.update(labels)
        empty += [curves.labels[curve] for curve in np.flatnonzero(keep & ~present)]
        urgent += split_curves(labels) if records.time_codes is not None else []
        notes += (cautions := remarks(panels[name], curves, present, options))
        legend.cautions.extend(cautions)
        legend.full_names.update(full_names(curves, present))
        if any(key.is_measure for key in records.keys):
            legend.units[name or ""] = unit_of(records, records.valued & present[curves.codes])
        summaries[name] = summarise(panels[name], records.has_times)
    if dropped := [label for label in dict.fromkeys(empty) if label and label not in kept]:
        within = "" if start is None and end is None else " at the chosen times"
        urgent.insert(0, f"Dropped curves with no value{within}: {listing(dropped)}.")
    if None in panels:
        return panels[None], summaries[None], notes, legend
    return (
        panels,
        "; ".join(f"{name}: {text}" for name, text in summaries.items()),
        list(dict.fromkeys(notes)),
        legend,
    )


def _indicators(
    raw: bytes | Path, options: Options, notes: list[str]
) -> Iterator[tuple[str | None, tuple[Records, set[str], str | None]]]:
    """Each indicator's name, or None for a single panel, with what `apply_where` gives for it."""
    if len(options.values) > 1:
        for value in options.values:
            chosen = apply_where(read_records(raw, replace(options, value=value), notes), options)
            yield chosen[0].value_heading or value, chosen
        return
    records, filtered, frequency = apply_where(read_records(raw, options, notes), options)
    if options.indicator is None:
        yield None, (records, filtered, frequency)
        return
    key = find_key(records.keys, options.indicator)
    if len(names := key.take(records.valued).present()) > MOST_INDICATORS:
        raise InputError(
            f"{key.name} has {len(names):,} values, and the limit is {MOST_INDICATORS} indicators. "
            f"Choose some, for example with {options.where_also(key.name, ','.join(names[:2]))}."
        )
    for name in names:
        # The other indicators' records stay, without values, so that `only` and `drop` know every curve.
        others = (key.codes != key.values.index(name)).reshape(-1, *[1] * (records.values.ndim - 1))
        yield (
            name,
            (
                replace(records, values=np.where(others, np.nan, records.values)),
                filtered,
                frequency,
            ),
        )


def _fetch(source: str | Path) -> tuple[bytes | Path, str, list[str]]:
    """The bytes (or a folder of Parquet files), where they came from, and warnings about them."""
    if isinstance(source, str) and source.lower().startswith(_EUROSTAT):
        from biarch.io.sources.eurostat import fetch_dataset

        reply, warning = fetch_dataset(source[len(_EUROSTAT) :], _check_readable)
        return reply.body, reply.url, [warning] if warning else []
    if str(source).startswith(("http:", "https:")):
        raise InputError(
            f"Download {source} first, and pass the file. Only eurostat:CODE is fetched by name."
        )
    return read_file(Path(source)), str(source), []


def _check_readable(table: bytes) -> None:
    """A download is fit to keep if it has times and values, whatever the caller goes on to choose from it."""
    records = read_records(table, Options(), [])
    if (
        not records.has_times
        or not all(map(time_kind, records.time_labels))
        or not records.valued.any()
    ):
        raise InputError("It has no values, or headings that are not times.")
