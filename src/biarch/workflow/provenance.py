"""From the name of a file, or a table in memory, to the data and where they came from."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from biarch.deferred import Deferred
from biarch.errors import InputError, option
from biarch.io.assembly.legend import Legend
from biarch.io.reading import LoadedPanel, load_panel
from biarch.io.sources.array_files import is_array_file, open_array, sha256_of
from biarch.progress import progress


@dataclass(frozen=True, eq=False)
class Source:
    table: Any
    name: str | None = None  # a path or a URL
    notes: tuple[str, ...] = ()  # what was read, then what the reader noticed
    sha256: Deferred[str] | None = None
    reading: dict[str, Any] | None = None  # the reader's keywords, if it was used
    legend: Legend = field(default_factory=Legend)
    value_heading: str = ""  # of the column of values, in a table that has one

    @classmethod
    def of(cls, given: Any) -> "Source":
        if isinstance(given, Source):
            return given
        if isinstance(given, str | Path):
            return read_source(given)
        if not isinstance(given, LoadedPanel):
            return cls(given)
        return cls(
            table=given.panel,
            name=given.source,
            notes=(given.summary, *given.notes),
            sha256=Deferred.known(given.sha256),
            reading=given._keywords,
            legend=given.legend,
            value_heading=given._value_heading,
        )

    @property
    def short_name(self) -> str | None:
        """A report is passed on, so it does not show the folders that a file lay in."""
        if self.name is None or "://" in self.name:
            return self.name
        return Path(self.name).name


def read_source(file: str | Path, on_dask: bool = False, **options: Any) -> Source:
    """A table, with the keywords of `read_panel`, or an array."""
    path = Path(file)
    if is_array_file(path):
        if options:
            raise InputError(
                "An array file is read whole, "
                "so the options that select or parse data do not apply."
            )
        array = open_array(path, on_dask)
        note = f"Read an array of {' x '.join(f'{length:,}' for length in array.shape)}."
        return Source(array, str(file), (note,), sha256=Deferred(sha256_of, path))
    if on_dask:
        raise InputError(
            f"{option('scheduler')} needs a .npy or Zarr input, "
            "which the workers can read in blocks."
        )
    with progress("Reading"):
        return Source.of(load_panel(file, **options))
