"""What a caller can tell the reader."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypedDict

from biarch.errors import InputError, listing, option
from biarch.io.text import shown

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
    value: Names | None  # the column of values in a long table, or several columns, as indicators
    indicator: str | None  # the column that says to which indicator each value belongs
    label: str | None  # the columns that name the curves, or "none" to number them
    sep: str | None
    decimal: str | None
    missing: (
        str | Sequence[str | float] | None
    )  # further spellings of "no value": a list, or text with commas
    dayfirst: str | None  # yes or no
    encoding: str | None
    sheet: str | None  # a workbook's sheet, or a file in a zip archive
    table: str | int | None  # which of several tables in one file, by its number from 1
    time_format: str | None  # strftime's codes, with %q for a quarter; or "number" or "spreadsheet"


@dataclass(frozen=True)
class Options:
    """The overrides, checked."""

    layout: str | None = None
    header: str | None = None
    time: str | None = None
    value: str | None = None  # the one of `values` that is being read
    values: tuple[str, ...] = ()
    indicator: str | None = None
    label: str | None = None
    sep: str | None = None
    decimal: str | None = None
    missing: tuple[str, ...] = ()
    dayfirst: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    table: str | None = None
    time_format: str | None = None
    where: Mapping[str, list[str]] = field(default_factory=dict)

    @classmethod
    def of(
        cls, overrides: Mapping[str, object], where: Mapping[str, Names] | None = None
    ) -> "Options":
        given = {
            name: ",".join(_texts(value)) for name, value in overrides.items() if value is not None
        }
        for name in given.keys() & {"sep", *_CHOICES}:
            given[name] = _SPELLED_OUT.get(given[name].lower(), given[name].lower())
            if name in _CHOICES and given[name] not in _CHOICES[name]:
                choices = " or ".join(map(repr, _CHOICES[name]))
                raise InputError(
                    f"{option(name, given[name])} is not understood. It must be {choices}."
                )
        sep, header = given.get("sep", ","), given.get("header", "none")
        if len(sep) != 1 or not sep.isascii() or sep in '"\r\n\0':
            raise InputError(
                f"{option('sep', sep)} is not understood. It must be one character, 'tab' or 'space'."
            )
        if header != "none" and not (header.isdecimal() and int(header) > 0):
            raise InputError(
                f"{option('header', header)} is not understood. It must be a row number from 1, or 'none'."
            )
        missing = () if given.pop("missing", None) is None else tuple(_texts(overrides["missing"]))
        conditions = {str(name): _texts(wanted) for name, wanted in (where or {}).items()}
        values = (
            ()
            if given.pop("value", None) is None
            else tuple(dict.fromkeys(_texts(overrides["value"])))
        )
        if len(values) > 1 and "indicator" in given:
            raise InputError(
                f"Name the indicators with {option('indicator')} or with {option('value')}, not both."
            )
        return cls(
            **given,
            value=values[0] if values else None,
            values=values,
            missing=missing,
            where=conditions,
        )

    @property
    def header_row(self) -> int | None:
        return None if self.header is None or self.header == "none" else int(self.header)

    @property
    def day_is_first(self) -> bool | None:
        return None if self.dayfirst is None else self.dayfirst == "yes"

    @property
    def where_texts(self) -> dict[str, str]:
        return {name: ",".join(wanted) for name, wanted in self.where.items()}

    # A suggestion replaces the keyword that it names, so it repeats what was already given.
    def where_also(self, name: str, value: str) -> str:
        return option("where", self.where_texts | {name: value})

    def missing_also(self, text: str) -> str:
        return option("missing", ",".join([*self.missing, text]))


def choose_table(titles: list[str], wanted: str | None) -> int:
    """The position of the table to read. Different tables are never pooled."""
    numbers = [str(number + 1) for number in range(len(titles))]
    if wanted in numbers or (wanted is None and len(titles) == 1):
        return int(wanted or 1) - 1
    if len(titles) == 1:
        raise InputError(f"{option('table', wanted)} matches nothing: the file holds one table.")
    tables = listing(
        (f"{number} ({shown(title)})" for number, title in zip(numbers, titles, strict=True)), 20
    )
    problem = "" if wanted is None else f"{option('table', wanted)} matches nothing. "
    raise InputError(
        f"{problem}The file holds {len(titles)} tables: {tables}. Choose one, for example with {option('table', '1')}."
    )


def _texts(given: object) -> list[str]:
    """One value or several, as texts."""
    return (
        [str(item) for item in given]
        if isinstance(given, Iterable) and not isinstance(given, str)
        else [str(given)]
    )
