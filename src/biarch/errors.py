"""The one error for bad input, and wording that its messages share."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from difflib import get_close_matches


class InputError(ValueError):
    """Input that cannot be used. The message names the cause, and is all that the command line prints."""


class UnknownName(InputError):
    """A `name` that the data do not have."""

    name = ""


class FitWarning(UserWarning):
    """The fit is valid, but something about it deserves a look."""


def _as_keyword(name: str, value: object) -> str:
    return f"{name}={'...' if value is None else repr(value)}"


# Not a context variable, since errors are also raised on the threads that parse and fit.
_spellings: list[Callable[[str, object], str]] = [_as_keyword]


def option(name: str, value: object = None) -> str:
    """An option as this user would type it, given its keyword: `start='2001'`, or `--from 2001` in a command."""
    return _spellings[-1](name, value)


@contextmanager
def options_spelled(spelling: Callable[[str, object], str]) -> Iterator[None]:
    """Let `spelling` write the options that messages name."""
    _spellings.append(spelling)
    try:
        yield
    finally:
        _spellings.pop()


@contextmanager
def about(name: str | None) -> Iterator[None]:
    """Let errors name the indicator, if there is one."""
    try:
        yield
    except InputError as error:
        if name is not None:
            error.args = (f"In the indicator {name!r}: {error}",)
        raise


def text_of(label: object) -> str:
    """A label as it is printed. A whole day has no clock time."""
    return (
        re.sub(r" 00:00:00([+-]\d\d:\d\d)?$", "", str(label))
        if isinstance(label, datetime)
        else str(label)
    )


def listing(names: Iterable[object], most: int = 8) -> str:
    """Join names for a message, cutting a long list short."""
    texts = [text_of(name) for name in names]
    rest = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + rest


def unknown_name(kind: str, name: str, known: Iterable[object]) -> InputError:
    """The error for a mistyped name, with the nearest matches."""
    by_folded = {str(option).casefold(): str(option) for option in known}
    near = [
        by_folded[match] for match in get_close_matches(name.casefold(), by_folded, n=5, cutoff=0.5)
    ]
    hint = (
        f"Did you mean {listing(near)}?"
        if near
        else f"There are: {listing(by_folded.values(), 12)}."
    )
    error = UnknownName(f"There is no {kind} named {name!r}. {hint}")
    error.name = name
    return error
