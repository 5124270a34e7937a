"""Records from a table with one curve per row."""

import re

import numpy as np
import pandas as pd

from biarch.errors import option
from biarch.io.formats.grid import Grid
from biarch.io.layout import headings
from biarch.io.layout.bad_cells import refuse_bad_cells, refuse_empty_body, refuse_unheaded_numbers
from biarch.io.layout.calendar_texts import is_part_of_year, is_period, is_year
from biarch.io.layout.cell_values import EMPTY, read_numbers
from biarch.io.layout.classified_cells import Sample
from biarch.io.layout.codes import last_given
from biarch.io.layout.column_roles import split_columns
from biarch.io.layout.orientation import Across
from biarch.io.layout.records import Key, Records
from biarch.io.layout.row_roles import curve_rows
from biarch.io.layout.unread_times import refuse_unread_headings
from biarch.io.overrides import Options

_CLASS_AS_FLOAT = re.compile(r"-?\d\.\d+e\+\d\d?|-?\d+\.0+")  # 1.0000000e+00 or 1.0


def read_across(
    grid: Grid, sample: Sample, layout: Across, options: Options, notes: list[str]
) -> Records:
    header = [""] * grid.width if layout.header is None else grid.row(layout.header)
    columns, key_columns = split_columns(grid, header, sample, layout, options, notes)
    key_names = [headings.before_backslash(name) for name in header]
    body = grid.rows(layout.start)
    if layout.header is not None:
        if body.height and _starts_with_key_names(sample, layout, header, key_columns):
            pairs = zip(body.row(0), key_names, strict=True)
            key_names = [below or above for below, above in pairs]
            body = body.rows(1)
        unheaded = [j for j in key_columns if not header[j] and j > columns[0]]
        refuse_unheaded_numbers(body, unheaded)
        # Among the values, a column without a heading is no key. After them it may be one.
        key_columns = [j for j in key_columns if j not in unheaded or j == grid.width - 1]
    refuse_empty_body(body)

    values, states = read_numbers(body, columns, options, notes)
    keys = [_key(body, j, key_names[j], layout) for j in key_columns]
    keep = curve_rows(body, columns, states, keys=keys, header=header, notes=notes)
    refuse_bad_cells(body, columns, states, kept_rows=keep, header=header, options=options)

    labels, has_times = _column_labels(grid, header, columns, layout, options)
    if layout.header is None:
        notes.append(
            "The table has no header, so its columns were numbered. "
            f"If it has one, add {option('header', str(body.skipped + 1))}."
        )
    keys = _fill_outer_labels(keys, keep)
    keys, keep = _with_sections(keys, keep, states)
    records = Records(
        keys=keys,
        values=values,
        time_labels=labels,
        place=body.row_name,
        time_place=lambda time: grid.place(layout.header or 0, columns[time]),
        has_times=has_times,
        time_heading=next(filter(headings.names_time, header[: columns[0]]), ""),
        has_header=layout.header is not None,
    )
    return records.where(keep)


def _starts_with_key_names(
    sample: Sample, layout: Across, header: list[str], key_columns: list[int]
) -> bool:
    """Whether the row under the times holds the label columns' names, as in pivot tables."""
    if layout.start not in sample.kind or not key_columns:
        return False
    corner = header[key_columns[0]]
    if corner and not headings.names_time(corner):  # the header names the labels itself
        return False
    value_columns = [j for j in sample.numeric if j not in key_columns]
    return not any(sample.text[layout.start][j] for j in value_columns)


def _key(body: Grid, column: int, name: str, layout: Across) -> Key:
    codes, texts = body.distinct(column)
    if layout.header is None:  # classes may be written as floats, like the values
        texts = [_as_class(text) for text in texts]
    return Key.of(name or str(column + 1), codes, texts)


def _as_class(text: str) -> str:
    if _CLASS_AS_FLOAT.fullmatch(text):
        return f"{float(text):.10g}"
    return text


def _fill_outer_labels(keys: list[Key], keep: np.ndarray) -> list[Key]:
    """Repeat an outer label down its group of rows, where a pivot table writes it only once."""
    filled_keys = list(keys)
    for index, outer in enumerate(keys[:-1]):
        if "" not in outer.values or not keep.any():
            continue
        given = outer.filled()
        starts_with_label = given[keep][0]
        is_written_once = _are_distinct(outer.codes[given & keep])
        # If the inner labels tell the rows apart, an empty outer label may just be empty.
        inner_repeats = not _are_distinct(keys[index + 1].codes[keep])
        if starts_with_label and is_written_once and inner_repeats:
            filled_keys[index] = outer.take(last_given(given))
    return filled_keys


def _are_distinct(codes: np.ndarray) -> bool:
    return len(np.unique(codes)) == len(codes)


def _with_sections(
    keys: list[Key], keep: np.ndarray, states: np.ndarray
) -> tuple[list[Key], np.ndarray]:
    """The keys and kept rows, once subheadings under which the same names recur are a dimension."""
    is_empty = (states == EMPTY).all(axis=1)
    subheadings = np.flatnonzero(keep & is_empty)
    is_curve = keep & ~is_empty
    if not keys or not len(subheadings) or not is_curve.any():
        return keys, keep
    names = pd.MultiIndex.from_arrays([key.codes[is_curve] for key in keys])
    if names.is_unique:
        return keys, keep
    # Rows above the first subheading are in section 0, which has no name.
    sections = np.searchsorted(subheadings, np.arange(len(keep)), side="right")
    names_by_section = pd.MultiIndex.from_arrays([*names.codes, sections[is_curve]])
    if not names_by_section.is_unique:
        return keys, keep
    titles = [keys[0].text_of(row) for row in subheadings.tolist()]
    section = Key.of("section", sections, ["", *titles], role="measure")
    return [*keys, section], is_curve


def _column_labels(
    grid: Grid, header: list[str], columns: list[int], layout: Across, options: Options
) -> tuple[list[str], bool]:
    """The labels of the columns of values, and whether they are times."""
    if layout.header is None:
        return [str(number + 1) for number in range(len(columns))], layout.has_times
    written = [header[j] for j in columns]
    labels = _with_years_above(grid, layout.header, columns, written)
    may_hide_times = not layout.has_times and options.time != "none"
    if may_hide_times:
        labels = _without_stem(labels)
    # Each step above changes the labels only if that makes them times.
    has_times = layout.has_times or labels[0] != written[0]
    if may_hide_times and not has_times:
        refuse_unread_headings(labels, grid.place(layout.header, columns[0]), options)
    return labels, has_times


def _with_years_above(
    grid: Grid, header_row: int, columns: list[int], labels: list[str]
) -> list[str]:
    """Months under a row of years, where each year is written over its first month."""
    if header_row == 0 or not is_year(grid.cell(header_row - 1, columns[0])):
        return labels
    joined = []
    year = ""
    for column, label in zip(columns, labels, strict=True):
        year = grid.cell(header_row - 1, column) or year
        joined.append(f"{year} {label}")
    if all(map(is_part_of_year, joined)):
        return joined
    return labels


def _without_stem(labels: list[str]) -> list[str]:
    """The times in gdp_2001, gdp_2002 and so on, or in "2001 estimate" and its like."""
    around_digits = re.split(r"\d", labels[0])
    stem = around_digits[0]
    ending = around_digits[-1]
    are_shared = all(label.startswith(stem) and label.endswith(ending) for label in labels)
    if len(labels) < 2 or not are_shared:
        return labels
    times = [label.removeprefix(stem).removesuffix(ending) for label in labels]
    if all(map(is_period, times)):
        return times
    return labels
