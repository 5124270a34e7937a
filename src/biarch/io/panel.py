"""Reading a panel from a file or from Eurostat."""

import hashlib
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

import numpy as np
import pandas as pd

from biarch.errors import InputError, listing
from biarch.io.assembly.curve_names import name_curves
from biarch.io.assembly.description import remarks, split_curves, summarise
from biarch.io.assembly.kept_curves import select_curves
from biarch.io.assembly.pivot import pivot
from biarch.io.assembly.time_axis import with_time_axis
from biarch.io.assembly.where import apply_where
from biarch.io.assembly.window import window
from biarch.io.dispatch import read_records
from biarch.io.overrides import Names, Options, Overrides
from biarch.io.sources.arrays import sha256_of
from biarch.io.sources.disk import read_file
from biarch.panel.time_parsing import time_kind

_EUROSTAT = "eurostat:"


class ReadWarning(UserWarning):
    """The panel was read, and there is something to know about how."""


@dataclass(frozen=True)
class LoadedPanel:
    """A panel, with what is worth telling about it."""

    panel: pd.DataFrame
    summary: str  # one line: curves, times, span, frequency, gaps
    notes: tuple[str, ...]
    sha256: str  # of the bytes as stored or served
    source: str  # the path or URL
    warnings: tuple[str, ...] = ()  # those of the notes that must not be missed


def read_panel(
    source: str | Path,
    *,
    where: Mapping[str, Names] | None = None,
    only: Names | None = None,
    drop: Names | None = None,
    start: str | None = None,
    end: str | None = None,
    **overrides: Unpack[Overrides],
) -> pd.DataFrame:
    """Read a table of curves: curves in rows, times ascending in columns, NaN in the gaps.

    A long table whose curves each have their own times comes back long, with the columns curve, time and
    value. A table without times keeps its columns as they are.

    Every note that the command line would print is issued as a `ReadWarning`.

    Parameters
    ----------
    source : a path, or "eurostat:CODE"
    where : the value, or values, to keep of each dimension, such as {"unit": "PC_ACT"}
    only, drop : curves to keep or leave out, by any of their names; "aggregates" stands for all of those
    start, end : the first and last time, which may be coarser than the data
    **overrides : layout, header, time, value, label, sep, decimal, missing, dayfirst, encoding, sheet, table
        and time_format, each of which replaces a guess
    """
    options = Options.of(overrides, where)
    raw, _, urgent = _fetch(source)
    panel, _, notes = _read(raw, options, only, drop, start, end, urgent)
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
    """Like `read_panel`, with a summary, notes and the provenance in place of warnings."""
    options = Options.of(overrides, where)
    raw, origin, urgent = _fetch(source)
    panel, summary, notes = _read(raw, options, only, drop, start, end, urgent)
    digest = sha256_of(raw) if isinstance(raw, Path) else hashlib.sha256(raw).hexdigest()
    return LoadedPanel(panel, summary, (*urgent, *notes), digest, origin, tuple(urgent))


def _read(
    raw: bytes | Path,
    options: Options,
    only: Names | None,
    drop: Names | None,
    start: str | None,
    end: str | None,
    urgent: list[str],
) -> tuple[pd.DataFrame, str, list[str]]:
    """The panel, its summary and notes. Notes that must not be missed are added to `urgent`."""
    notes: list[str] = []
    records, filtered, frequency = apply_where(read_records(raw, options, notes), options)
    records, times = with_time_axis(records, frequency, options, notes)
    curves = name_curves(records, times, filtered, options)
    keep = select_curves(curves, only, drop, notes)
    panel, present = pivot(records, curves, keep, times, window(times, start, end, options))
    if empty := [curves.labels[curve] for curve in np.flatnonzero(keep & ~present) if curves.labels[curve]]:
        within = "" if start is None and end is None else " at the chosen times"
        urgent.append(f"Dropped curves with no value{within}: {listing(empty)}.")
    if records.time_codes is not None:
        urgent += split_curves([curves.labels[curve] for curve in np.flatnonzero(present)])
    notes += remarks(panel, curves, present, options)
    return panel, summarise(panel, records.has_times), notes


def _fetch(source: str | Path) -> tuple[bytes | Path, str, list[str]]:
    """The bytes (or a folder of Parquet files), where they came from, and warnings about them."""
    if isinstance(source, str) and source.lower().startswith(_EUROSTAT):
        from biarch.io.sources.eurostat import fetch_dataset

        reply, warning = fetch_dataset(source[len(_EUROSTAT) :], _check_readable)
        return reply.body, reply.url, [warning] if warning else []
    if str(source).startswith(("http:", "https:")):
        raise InputError(f"Download {source} first, and pass the file. Only eurostat:CODE is fetched by name.")
    return read_file(Path(source)), str(source), []


def _check_readable(table: bytes) -> None:
    """A download is fit to keep if it has times and values, whatever the caller goes on to choose from it."""
    records = read_records(table, Options(), [])
    if not records.has_times or not all(map(time_kind, records.time_labels)) or not records.valued.any():
        raise InputError("It has no values, or headings that are not times.")
