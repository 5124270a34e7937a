"""From the text of arguments to the library's keywords."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from biarch.cli.terminal import say
from biarch.errors import InputError
from biarch.io.overrides import Overrides
from biarch.output import check_folder


def reader_options(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Those of a command's arguments that are for the reader, and were given."""
    names = ["where", "only", "drop", "start", "end", *Overrides.__annotations__]
    given = {name: arguments[name] for name in names if arguments[name]}
    if "where" in given:
        where = defaultdict(list)
        for name, value in pairs("--where", "NAME=VALUE", given["where"]):
            where[name].append(value)
        given["where"] = dict(where)
    return given | {name: list(given[name]) for name in ("only", "drop") if name in given}


def pairs(flag: str, form: str, texts: Iterable[str]) -> Iterator[tuple[str, str]]:
    for text in texts:
        name, equals, value = text.partition("=")
        if not (name and equals):
            raise InputError(f"{flag} takes {form}, not {text!r}.")
        yield name.strip(), value.strip()


def parse_sizes(flag: str, text: str | None) -> range | None:
    if text is None:
        return None
    low, dash, high = text.partition("-")
    high = high if dash else low
    if (flag, text) != ("-c", "0") and not (
        low.isdecimal() and high.isdecimal() and 1 <= int(low) <= int(high) < 10**6
    ):
        raise InputError(f"{flag} takes a number from 1, or a range such as 2-8, not {text!r}.")
    return range(int(low), int(high) + 1)


def destination(arguments: Mapping[str, Any], name: str, files: list[str], inputs: list[Path]) -> Path | None:
    """The folder to write to, if any, checked before the work begins."""
    out = arguments["out"]
    if arguments["no_files"] and out is not None:
        raise InputError("--out and --no-files contradict each other.")
    if out is None and (arguments["no_files"] or arguments["json"]):
        return None
    folder = Path(out or f"biarch-{name}")
    check_folder(folder, files, inputs)
    return folder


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
