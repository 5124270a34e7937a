"""From the name of a file, or a table in memory, to the data and where they came from."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from biarch.errors import InputError, UnknownName, option
from biarch.io.dispatch import read_texts
from biarch.io.reading import Legend, LoadedPanel, load_panel
from biarch.io.sources.arrays import is_array_file, open_array, sha256_of
from biarch.io.sources.disk import read_file
from biarch.progress import progress
from biarch.workflow.files import MODEL


class Source(NamedTuple):
    table: Any
    name: str | None = None
    notes: tuple[str, ...] = ()  # what was read, then what the reader noticed
    sha256: Callable[[], str | None] = lambda: None
    reading: dict[str, Any] | None = None  # the options that the model should remember
    legend: Legend = Legend()

    @classmethod
    def of(cls, given: Any) -> "Source":
        if isinstance(given, str | Path):
            return read_source(given)
        if isinstance(given, LoadedPanel):
            return cls(
                given.panel,
                given.source,
                (given.summary, *given.notes),
                lambda: given.sha256,
                legend=given.legend,
            )
        return given if isinstance(given, Source) else cls(given)


def read_source(file: str | Path, on_dask: bool = False, **options: Any) -> Source:
    """A table, with `read_panel`'s options, or an array."""
    if is_array_file(path := Path(file)):
        if options:
            raise InputError(
                "An array file is read whole, so the options that select or parse data do not apply."
            )
        array = open_array(path, on_dask)
        note = f"Read an array of {' x '.join(f'{size:,}' for size in array.shape)}."
        return Source(array, str(file), (note,), lambda: sha256_of(path))
    if on_dask:
        raise InputError(
            f"{option('scheduler')} needs a .npy or Zarr input, which the workers can read in blocks."
        )
    with progress("Reading"):
        source = Source.of(load_panel(file, **options))
    return source._replace(
        reading={name: value for name, value in options.items() if name != "end"}
    )


def read_as_before(file: str | Path, remembered: dict[str, Any], **options: Any) -> Source:
    """A file for a model, read with the options of its fit, unless they are given anew or name what the file lacks."""
    kept = (
        {}
        if is_array_file(Path(file))
        else {name: value for name, value in remembered.items() if name not in options}
    )
    while True:
        try:
            source = read_source(file, **kept, **options)
        except UnknownName as error:
            fewer = _without(kept, error.name)
            if fewer == kept:
                raise
            kept = fewer
        else:
            repeated = " ".join(option(name, value) for name, value in kept.items())
            return source._replace(
                notes=(f"As in the fit: {repeated}.",) * bool(kept) + source.notes
            )


def _without(options: dict[str, Any], name: str) -> dict[str, Any]:
    where = {key: value for key, value in options.get("where", {}).items() if key != name}
    groups = [
        ",".join(part for part in group.split(",") if part.strip() != name)
        for group in options.get("drop", [])
    ]
    drop = [group for group in groups if group and group != name]
    options = options | {"where": where, "drop": drop}
    return {key: value for key, value in options.items() if value and value not in (name, [name])}


def model_file(path: str | Path) -> Path:
    """A model is named by its file, or by the folder that holds it."""
    return Path(path) / MODEL if Path(path).is_dir() else Path(path)


def read_groups(path: Path) -> pd.DataFrame:
    """A table with a header, whose first column names the curves."""
    try:
        table = read_texts(read_file(path))
    except InputError as error:
        raise InputError(f"In the groups file: {error}") from None
    return table.set_index(table.columns[0])


def read_weights(path: Path, table: Any) -> Any:
    """Weights by curve name, or in order for an array."""
    try:
        weights = load_panel(path, layout="rows").panel
    except InputError as error:
        raise InputError(f"In the weights file: {error}") from None
    if weights.shape[1] != 1:
        raise InputError(
            f"The weights file must have one column of numbers, but it has {weights.shape[1]}."
        )
    return (
        weights.iloc[:, 0] if isinstance(table, pd.DataFrame | dict) else weights.to_numpy()[:, 0]
    )
