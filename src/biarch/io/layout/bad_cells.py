"""The faults that a table's body can have in any layout."""

from collections.abc import Sequence

import numpy as np

from biarch.errors import InputError
from biarch.io.formats.grid import Grid
from biarch.io.layout.cell_values import BAD
from biarch.io.layout.numbers import either_decimal_mark, is_number
from biarch.io.overrides import Options
from biarch.io.text import shown


def refuse_empty_body(body: Grid) -> None:
    if not body.height:
        raise InputError("The table has a header but no values below it.")


def refuse_bad_cells(
    body: Grid,
    columns: Sequence[int],
    states: np.ndarray,
    *,
    kept_rows: np.ndarray,
    header: list[str],
    options: Options,
) -> None:
    """Name the first cell in the kept rows that is neither a number nor a gap."""
    bad = (states == BAD) & kept_rows[:, None]
    if not bad.any():
        return
    row = int(bad.any(axis=1).argmax())
    column = columns[int(bad[row].argmax())]
    text = body.cell(row, column)
    message = f"{shown(text)!r} in {body.place(row, column, header[column])} is not a number."
    n_bad = bad.sum()
    if n_bad > 1:
        message += f" There are {n_bad:,} such cells."
    raise InputError(f"{message} {_remedy(text, options)}")


def _remedy(text: str, options: Options) -> str:
    # A number with an exponent may have overflowed, whatever its marks.
    if is_number(text) and "e" not in text.lower():
        return (
            "Its marks disagree with the other values. "
            f"Correct it, or add {either_decimal_mark()} to name the mark."
        )
    if any(map(str.isdecimal, text)):  # it says something, so calling it a gap would lose it
        return "Write it as a plain number."
    return f"Correct it or, if it means no value, add {options.missing_also(text)}."


def refuse_unheaded_numbers(body: Grid, columns: Sequence[int]) -> None:
    """Numbers beyond the header mean that a row has slipped, as an unquoted 1,234 makes it do."""
    for column in columns:
        codes, texts = body.distinct(column)
        number_codes = [code for code, text in enumerate(texts) if is_number(text.strip())]
        if number_codes:
            row = int((codes == number_codes[0]).argmax())
            raise InputError(
                f"The value {shown(body.cell(row, column))!r} in {body.place(row, column)} "
                "has no heading. Name the column or, if a cell in that row contains the "
                "separator, put the cell in quotes."
            )
