"""Write reference.md from the docstrings.

With --check, fail if it is out of date, or a parameter is undocumented.
"""

import inspect
import sys
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from numpydoc.docscrape import NumpyDocString

import biarch

TARGET = Path(__file__).with_name("reference.md")
HEAD = (
    "# Reference\n\n"
    "Written by `make docs` from the docstrings. The examples follow `import biarch`.\n"
)


def public_objects() -> Iterator[tuple[str, Any]]:
    for module in (biarch, biarch.plot, biarch.datasets):
        for name in sorted(module.__all__, key=str.casefold):
            if not inspect.ismodule(found := getattr(module, name)):
                yield f"{module.__name__}.{name}", found


def section(name: str, found: Any, level: str = "##") -> Iterator[str]:
    doc = NumpyDocString(inspect.getdoc(found) or "")
    yield f"{level} `{name}`"
    if inspect.isfunction(found) or hasattr(found, "fit"):
        yield f"```text\n{name.rpartition('.')[2]}({', '.join(parameters(name, found, doc))})\n```"
    yield from ("\n".join(doc[part]) for part in ("Summary", "Extended Summary") if any(doc[part]))
    for part in ("Parameters", "Attributes"):
        if rows := [
            f"| `{item.name}` | {item.type} | {' '.join(item.desc)} |" for item in doc[part]
        ]:
            yield "\n".join([f"| {part.lower()[:-1]} | type | meaning |", "|---|---|---|", *rows])
    yield from (f"Returns {item.type}. {' '.join(item.desc)}".strip() for item in doc["Returns"])
    if doc["Examples"]:
        yield "\n".join(["```pycon", *doc["Examples"], "```"])
    if inspect.isclass(found):
        yield from members(found)


def parameters(name: str, found: Any, doc: NumpyDocString) -> list[str]:
    given = [
        each.replace(annotation=each.empty) for each in inspect.signature(found).parameters.values()
    ]
    given = [each for each in given if each.name != "self"]
    if [each.name for each in given] != [item.name.lstrip("*") for item in doc["Parameters"]]:
        raise SystemExit(f"The docstring of {name} does not list its parameters.")
    return str(inspect.Signature(given))[1:-1].split(", ")


def members(kind: type) -> Iterator[str]:
    """Those that biarch itself defines and documents."""
    own = {}
    for base in reversed(kind.__mro__):
        own |= vars(base) if base.__module__.startswith("biarch") else {}
    own = {name: each for name, each in own.items() if not name.startswith("_") and each.__doc__}
    properties = {
        name: each for name, each in own.items() if isinstance(each, property | cached_property)
    }
    if rows := [
        f"| `{name}` | {inspect.getdoc(each).splitlines()[0]} |"
        for name, each in properties.items()
    ]:
        yield "\n".join(["| property | holds |", "|---|---|", *rows])
    for name, each in own.items():
        if inspect.isfunction(each) and not name.startswith(("set_", "in_units")):
            yield from section(f"{kind.__name__}.{name}", each, "###")


if __name__ == "__main__":
    text = "\n".join([HEAD, *(f"{part}\n" for item in public_objects() for part in section(*item))])
    if "--check" not in sys.argv:
        TARGET.write_text(text, "utf-8")
    elif TARGET.read_text("utf-8") != text:
        raise SystemExit("docs/reference.md is out of date. Run make docs.")
