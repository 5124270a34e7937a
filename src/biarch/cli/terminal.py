"""Text for a person. Results go to standard output; notes and progress go to standard error."""

import re
import sys
from contextlib import suppress
from typing import TYPE_CHECKING

from rich.console import Console
from rich.table import Table
from rich.text import Text

if TYPE_CHECKING:
    import pandas as pd

MOST_ROWS = 24


def say(note: str) -> None:
    with suppress(BrokenPipeError):  # nobody is listening, but the files are still wanted
        print(_printable(note, sys.stderr.encoding), file=sys.stderr)


def show(text: str = "", style: str = "") -> None:
    _console().print(_text(text, style), soft_wrap=not sys.stdout.isatty())


def show_table(
    title: str, table: "pd.DataFrame", label: str = "", weights: bool = False, right: bool = False
) -> None:
    """Print a table, or its first and last rows if it is long. `weights` always get two decimals."""
    from biarch.panel.times import format_times
    from biarch.workflow.spreadsheet import texts_of

    half, hidden = MOST_ROWS // 2, len(table) - MOST_ROWS
    table = table.iloc[[*range(half), *range(-half, 0)]] if hidden > 0 else table
    grid = Table(box=None, pad_edge=False, header_style="dim")
    grid.add_column(_text(label or table.index.name or ""), overflow="fold")
    columns = [format_times(table.index)]
    for name, (_, column) in zip(format_times(table.columns), table.items(), strict=True):
        numeric = column.dtype.kind == "f" and name not in (
            "end",
            "peak",
            "lowest_at",
            "highest_at",
        )
        grid.add_column(
            _text(name), justify="right" if numeric or right else "left", overflow="fold"
        )
        columns.append(
            numbers(column, weights and name != "rmse")
            if numeric
            else [text or "" for text in texts_of(column)]
        )
    for place, row in enumerate(zip(*columns, strict=True)):
        if hidden > 0 and place == half:
            grid.add_row(f"({hidden:,} more)")
        grid.add_row(*map(_text, row))
    show()
    show(title, "bold")
    _console().print(grid)


def _console() -> Console:
    return Console(width=None if sys.stdout.isatty() else 200)


def numbers(column: "pd.Series", weights: bool = False) -> list[str]:
    largest = 1 if weights else column.abs().max()
    form = (
        ",.0f"
        if 1e3 <= largest < 1e12
        else ".2f"
        if 0.1 <= largest < 1e3 or largest == 0
        else ".3g"
    )
    return [format(value, "z" + form) if value == value else "" for value in column]


def _text(text: object, style: str = "") -> Text:
    return Text(_printable(str(text), sys.stdout.encoding), style)


def _printable(text: str, encoding: str) -> str:
    """Labels can hold control codes, and letters that the terminal's encoding lacks."""
    return (
        re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", text)
        .encode(encoding, "replace")
        .decode(encoding)
    )
