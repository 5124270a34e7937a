"""A section is what one analysis has to tell. Renderers lay it out, and compute nothing."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple

import pandas as pd

from biarch.panel.times import format_times

# The sizes of number for which two decimals, and no decimals, are the natural way to write them.
TWO_DECIMALS = 0.1, 1e3
NO_DECIMALS = 1e3, 1e12


class Swatch(NamedTuple):
    """The archetype in whose colour a row is marked."""

    side: Literal["curve", "time"]
    place: int


class Column(NamedTuple):
    heading: str
    texts: list[str]  # empty where there is no value
    is_number: bool


@dataclass(frozen=True, eq=False)
class Table:
    """A table for a person to read. Its index is shown unless it merely counts the rows."""

    name: str
    title: str
    frame: pd.DataFrame
    caption: str = ""
    weights: Collection[str] = ()  # the columns that get two decimals, however small they are
    numbers: Collection[str] = ()  # the columns of text that are aligned as numbers
    swatches: Sequence[Swatch] = ()

    def columns(self, rows: slice | list[int]) -> list[Column]:
        """These rows as text."""
        shown = self.frame.iloc[rows]
        columns = []
        if not (isinstance(self.frame.index, pd.RangeIndex) and shown.index.name is None):
            for level, name in enumerate(shown.index.names):
                labels = format_times(shown.index.get_level_values(level))
                columns.append(Column(str(name or ""), labels, is_number=False))
        for heading, (_, values) in zip(format_times(shown.columns), shown.items(), strict=True):
            columns.append(self._column(heading, values))
        return columns

    def _column(self, heading: str, values: pd.Series) -> Column:
        if values.dtype.kind == "f":
            return Column(heading, number_texts(values, heading in self.weights), is_number=True)
        is_number = values.dtype.kind in "iu" or heading in self.numbers
        return Column(heading, [text or "" for text in label_texts(values)], is_number)


class Section:
    """Each method gives one part of the findings, and is called only by renderers that show it."""

    key: ClassVar[str]  # under which the page finds the section's figures

    def headline(self) -> str:
        """What leads the section, in bold."""
        return ""

    def sentences(self) -> list[str]:
        """What every summary says."""
        return []

    def tables(self) -> list[Table]:
        """What every summary shows."""
        return []

    def prose(self) -> list[str]:
        """The gist of the tables, for a reader of the page who has never heard of the method."""
        return []

    def details(self) -> list[str | Table]:
        """What a summary has no room for, and the page has."""
        return []

    def files(self) -> dict[str, pd.DataFrame]:
        """Whole tables, by the name of their CSV file. Each index is named."""
        return {}

    def values(self) -> dict[str, Any]:
        """The keys that it adds to the JSON. A frame stands for the list of its rows."""
        return {}


def number_texts(values: pd.Series, are_weights: bool = False) -> list[str]:
    """In one format, which suits the largest."""
    largest = values.abs().max()
    if are_weights or largest == 0 or TWO_DECIMALS[0] <= largest < TWO_DECIMALS[1]:
        form = "z.2f"
    elif NO_DECIMALS[0] <= largest < NO_DECIMALS[1]:
        form = "z,.0f"
    else:
        form = "z.3g"
    return ["" if pd.isna(value) else format(value, form) for value in values]


def label_texts(values: pd.Series) -> list[str | None]:
    """Times and other labels as text, and None where there is none."""
    texts = iter(format_times(pd.Index(values.dropna())))
    return [None if absent else next(texts) for absent in values.isna()]


def with_texts(frame: pd.DataFrame, *names: str) -> pd.DataFrame:
    """With these columns of labels as text, or a time that is a number would pass for a value."""
    texts = {name: pd.Series(label_texts(frame[name]), frame.index, object) for name in names}
    return frame.assign(**texts)


def with_labels(frame: pd.DataFrame, heading: str) -> pd.DataFrame:
    """With its index as a first column of text."""
    labels = frame.index.to_flat_index().rename(heading)
    return with_texts(frame.set_axis(labels).reset_index(), heading)


def joined_headings(columns: pd.Index) -> list[str]:
    """Labels of two levels are joined, as in "debt: 2009"."""
    levels = (format_times(columns.get_level_values(level)) for level in range(columns.nlevels))
    return [": ".join(parts) for parts in zip(*levels, strict=True)]
