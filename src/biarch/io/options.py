"""What a caller can tell the reader."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypedDict

from biarch.errors import InputError

Names = str | Sequence[str]

_CHOICES = {
    "layout": ("rows", "columns", "long"),
    "decimal": (".", ","),
    "dayfirst": ("yes", "no"),
}
_SPELLED_OUT = {
    "tab": "\t",
    "\\t": "\t",
    "space": " ",
    "whitespace": " ",
    "comma": ",",
    "point": ".",
    "semicolon": ";",
    "true": "yes",
    "false": "no",
}


class Overrides(TypedDict, total=False):
    """Keywords that replace the reader's guesses. None leaves a guess in place."""

    layout: str | None  # rows, columns or long: where the curves are
    header: str | None  # the number of the row that names the columns, or "none"
    time: str | None  # the column of times, or "none" if the table has no times
    value: str | None  # the column of values in a long table
    label: str | None  # the columns that name the curves, or "none" to number them
    sep: str | None
    decimal: str | None
    missing: str | None  # further spellings of "no value", separated by commas
    dayfirst: str | None  # yes or no
    encoding: str | None
    sheet: str | None  # a workbook's sheet, or a file in a zip archive


@dataclass(frozen=True)
class Options:
    """The overrides, checked."""

    layout: str | None = None
    header: str | None = None
    time: str | None = None
    value: str | None = None
    label: str | None = None
    sep: str | None = None
    decimal: str | None = None
    missing: str | None = None
    dayfirst: str | None = None
    encoding: str | None = None
    sheet: str | None = None

    @classmethod
    def of(cls, overrides: Mapping[str, object]) -> "Options":
        given = {name: str(value) for name, value in overrides.items() if value is not None}
        for name in given.keys() & {"sep", *_CHOICES}:
            given[name] = _SPELLED_OUT.get(given[name].lower(), given[name].lower())
            if name in _CHOICES and given[name] not in _CHOICES[name]:
                choices = " or ".join(map(repr, _CHOICES[name]))
                raise InputError(f"--{name} must be {choices}, not {given[name]!r}.")
        sep, header = given.get("sep", ","), given.get("header", "none")
        if len(sep) != 1 or not sep.isascii() or sep in '"\r\n\0':
            raise InputError(f"--sep must be one character, 'tab' or 'space', not {sep!r}.")
        if header != "none" and not (header.isdecimal() and int(header) > 0):
            raise InputError(f"--header must be a row number from 1, or 'none', not {header!r}.")
        return cls(**given)

    @property
    def day_is_first(self) -> bool | None:
        return None if self.dayfirst is None else self.dayfirst == "yes"
