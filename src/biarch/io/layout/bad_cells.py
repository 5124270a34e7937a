"""The values in a table's body, and the faults that any layout can have."""

from collections.abc import Sequence

import numpy as np

from biarch.errors import InputError
from biarch.io.formats.grid import Grid
from biarch.io.layout.numbers import BAD, either_decimal_mark, is_number, read_numbers
from biarch.io.overrides import Options
from biarch.io.text import shown


def read_body(
    body: Grid, columns: Sequence[int], options: Options, notes: list[str]
) -> tuple[np.ndarray, np.ndarray]:
    if not body.height:
        raise InputError("The table has a header but no values below it.")
    return read_numbers(body, columns, options, notes)


def refuse_bad_cells(
    body: Grid,
    columns: Sequence[int],
    states: np.ndarray,
    rows: np.ndarray,
    header: list[str],
    options: Options,
) -> None:
    bad = (states == BAD) & rows[:, None]
    if not bad.any():
        return
    row = int(bad.any(axis=1).argmax())
    column = columns[int(bad[row].argmax())]
    text = body.cell(row, column)
    more = f" There are {bad.sum():,} such cells." if bad.sum() > 1 else ""
    if is_number(text) and "e" not in text.lower():
        hint = f"Its marks disagree with the other values. Correct it, or add {either_decimal_mark()} to name the mark."
    elif any(map(str.isdecimal, text)):
        hint = "Write it as a plain number."  # it says something, so calling it a gap would lose it
    else:
        hint = f"Correct it or, if it means no value, add {options.missing_also(text)}."
    raise InputError(
        f"{shown(text)!r} in {body.place(row, column, header[column])} is not a number.{more} {hint}"
    )


def check_unnamed(body: Grid, columns: Sequence[int]) -> None:
    """Numbers beyond the header mean that a row has slipped, as an unquoted 1,234 makes it do."""
    for column in columns:
        codes, texts = body.distinct(column)
        numbers = [code for code, text in enumerate(texts) if is_number(text.strip())]
        if numbers:
            row = int((codes == numbers[0]).argmax())
            raise InputError(
                f"The value {shown(body.cell(row, column))!r} in {body.place(row, column)} has no heading. "
                "Name the column or, if a cell in that row contains the separator, put the cell in quotes."
            )
