"""Each option is described once, in `Specification`, and shown wherever it can be given."""

import inspect
import re
from collections.abc import Callable, Iterable
from functools import wraps
from typing import ParamSpec, TypeVar, get_args

from biarch.specification.settings import Specification

Parameters = ParamSpec("Parameters")
Returned = TypeVar("Returned")
Documented = TypeVar("Documented")

MARK = re.compile(r"^\{(\w+)\}$", re.MULTILINE)


def takes_options(function: Callable[Parameters, Returned]) -> Callable[Parameters, Returned]:
    """Spell out `**options: Unpack[...]` in the signature, for `help` and for completion."""
    signature = inspect.signature(function)
    *own, options = signature.parameters.values()
    [keywords] = get_args(options.annotation)
    spelled_out = [
        inspect.Parameter(
            name, inspect.Parameter.KEYWORD_ONLY, default=getattr(Specification, name)
        )
        for name in keywords.__annotations__
    ]
    signature = signature.replace(parameters=[*own, *spelled_out])

    @wraps(function)
    def checked(*arguments: Parameters.args, **given: Parameters.kwargs) -> Returned:
        signature.bind(*arguments, **given)  # refuses an unknown keyword, as Python would
        return function(*arguments, **given)

    checked.__signature__ = signature  # type: ignore[attr-defined]
    return describes_options(checked)


def describes_options(subject: Documented) -> Documented:
    """In a docstring, `{name}` becomes that option's entry, and `{options}` all the others."""
    text = inspect.cleandoc(subject.__doc__ or "")
    entries = _entries(inspect.getdoc(Specification) or "")
    described = {*_entries(text), *MARK.findall(text)}
    parameters: Iterable[str] = inspect.signature(subject).parameters  # type: ignore[arg-type]
    entries["options"] = "\n".join(
        entries.get(name, "") for name in parameters if name not in described
    )
    subject.__doc__ = MARK.sub(lambda mark: entries[mark[1]], text)
    return subject


def _entries(docstring: str) -> dict[str, str]:
    """By name: the line "name : type", with the indented lines below it."""
    found = re.finditer(r"^(\w+) : .*(\n +.*)*", docstring, re.MULTILINE)
    return {entry[1]: entry[0] for entry in found}
