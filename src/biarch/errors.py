"""The one error for bad input, and wording that its messages share."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Input that cannot be used. The message names the cause, and is all that the command line prints."""


class FitWarning(UserWarning):
    """The fit is valid, but something about it deserves a look."""


def listing(names: Iterable[object], most: int = 8) -> str:
    """Join names for a message, cutting a long list short."""
    texts = [str(name) for name in names]
    rest = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + rest


def unknown_name(kind: str, name: str, known: Iterable[object]) -> InputError:
    """The error for a mistyped name, with the nearest matches."""
    by_folded = {str(option).casefold(): str(option) for option in known}
    near = [by_folded[match] for match in get_close_matches(name.casefold(), by_folded, n=5, cutoff=0.5)]
    hint = f"Did you mean {listing(near)}?" if near else f"There are: {listing(by_folded.values(), 12)}."
    return InputError(f"There is no {kind} named {name!r}. {hint}")
