"""From the arguments that name data to the data."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from biarch.cli.terminal import progress, say
from biarch.errors import InputError
from biarch.io.options import Overrides
from biarch.io.panel import LoadedPanel, load_panel
from biarch.io.sources.arrays import is_array_file, open_array, sha256_of


class Source(NamedTuple):
    table: Any
    name: str
    notes: tuple[str, ...]  # what was read, then what the reader noticed
    sha256: Callable[[], str]

    @classmethod
    def of(cls, loaded: LoadedPanel) -> "Source":
        return cls(loaded.panel, loaded.source, (loaded.summary, *loaded.notes), lambda: loaded.sha256)


def read_source(file: str, arguments: Mapping[str, Any], on_dask: bool = False) -> Source:
    """Read FILE with the reader's options among a command's arguments."""
    names = ["where", "only", "drop", "start", "end", *Overrides.__annotations__]
    given = {name: arguments[name] for name in names if arguments[name]}
    if is_array_file(path := Path(file)):
        if given:
            raise InputError("An array file has no labels, so the options that select or parse data do not apply.")
        array = open_array(path, on_dask)
        return Source(
            array,
            file,
            (f"Read an array of {' x '.join(f'{size:,}' for size in array.shape)}.",),
            lambda: sha256_of(path),
        )
    if on_dask:
        raise InputError("--scheduler needs a .npy or Zarr input, which the workers can read in blocks.")
    where: dict[str, list[str]] = defaultdict(list)
    for condition in given.pop("where", ()):
        name, equals, value = condition.partition("=")
        if not (name and equals):
            raise InputError(f"--where takes NAME=VALUE, not {condition!r}.")
        where[name.strip()].append(value.strip())
    with progress("Reading"):
        return Source.of(load_panel(file, where=where, **given))


def read_weights(path: Path, table: Any) -> Any:
    """Weights by curve name, or in order for an array."""
    try:
        weights = load_panel(path, layout="rows").panel
    except InputError as error:
        raise InputError(f"In the weights file: {error}") from None
    if weights.shape[1] != 1:
        raise InputError(f"The weights file must have one column of numbers, but it has {weights.shape[1]}.")
    return weights.iloc[:, 0] if isinstance(table, pd.DataFrame) else weights.to_numpy()[:, 0]


@contextmanager
def cluster(address: str | None) -> Iterator[None]:
    """Make the Dask cluster at this address, if there is one, the place where Dask computes."""
    if address is None:
        yield
        return
    try:
        from distributed import Client

        client = Client(address, timeout=10)
    except ImportError:
        raise InputError("--scheduler needs Dask: install biarch with its dask extra.") from None
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        say(f"Using the Dask cluster at {address}, which has {len(client.nthreads())} worker(s).")
        yield
