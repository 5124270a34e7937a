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
    given = {name: arguments[name] for name in names if arguments.get(name)}
    if "where" in given:
        where = defaultdict(list)
        for name, value in pairs("--where", "NAME=VALUE", given["where"]):
            where[name].append(value)
        given["where"] = dict(where)
    return given | {name: list(given[name]) for name in ("only", "drop", "value") if name in given}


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


def parse_transforms(
    texts: list[str] | None, table: Any
) -> list[str] | dict[str, list[str]] | None:
    """NAME=STEP is for one indicator, and a plain STEP for all of them."""
    from biarch.panel.indicators import indicators_of

    if not texts or not (names := indicators_of(table)):
        return texts
    steps: dict[str, list[str]] = {}
    for text in texts:
        name, _, step = text.rpartition("=")
        for each in [name] if name else names:
            steps.setdefault(each, []).append(step)
    return steps


def parse_weights(texts: list[str] | None) -> dict[str, float] | None:
    weights = {}
    for name, weight in pairs("--indicator-weight", "NAME=NUMBER", texts or ()):
        try:
            weights[name] = float(weight)
        except ValueError:
            raise InputError(
                f"--indicator-weight takes NAME=NUMBER, and {weight!r} is not a number."
            ) from None
    return weights or None


def paths(*given: str | Path | None) -> list[Path]:
    return [Path(each) for each in given if each]


def name_of(file: str) -> str:
    """What a folder of results is called after."""
    return Path(
        file.split(":")[-1].split("/")[0] if file.startswith("eurostat:") else file
    ).name.split(".")[0]


def destination(
    arguments: Mapping[str, Any], name: str, files: list[str], inputs: list[Path]
) -> Path | None:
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
