"""Sections in brief: as text for a terminal or a prompt, and as HTML for a notebook."""

from collections.abc import Iterable, Iterator, Sequence
from html import escape
from io import StringIO
from typing import TextIO

import pandas as pd

from biarch.console import printable
from biarch.findings.section import Column, Section, Table

# Of a table: about one screen for a command, and half that where an object shows itself.
MOST_ROWS = 24
MOST_OWN_ROWS = 12
PIPED_WIDTH = 200  # where there is no screen to fit, rows should not be folded


class Bold(str):
    """A line that leads those after it."""


Block = str | Table


def in_brief(sections: Sequence[Section]) -> Iterator[Block]:
    """All that the sections say, and then all that they show."""
    for section in sections:
        if headline := section.headline():
            yield Bold(headline)
        yield from section.sentences()
    for section in sections:
        yield from section.tables()


def write_text(blocks: Iterable[Block], stream: TextIO, most_rows: int = MOST_ROWS) -> None:
    # Rich takes a while to import, and a script may never print.
    from rich.console import Console
    from rich.table import Table as Grid
    from rich.text import Text

    piped = not stream.isatty()
    console = Console(file=stream, width=PIPED_WIDTH if piped else None, force_jupyter=False)

    def literal(text: str) -> Text:
        """Never markup."""
        return Text(printable(text, stream), "bold" if isinstance(text, Bold) else "")

    for block in blocks:
        if isinstance(block, str):
            console.print(literal(block), soft_wrap=piped)
            continue
        grid = Grid(box=None, pad_edge=False, header_style="dim")
        columns = _first_and_last_rows(block, most_rows)
        for heading, _, is_number in columns:
            grid.add_column(
                literal(heading), justify="right" if is_number else "left", overflow="fold"
            )
        for row in zip(*(column.texts for column in columns), strict=True):
            grid.add_row(*map(literal, row))
        console.print()
        console.print(literal(Bold(block.title)), soft_wrap=piped)
        console.print(grid)
        if block.caption:
            console.print(literal(block.caption), soft_wrap=piped)


def as_html(blocks: Iterable[Block]) -> str:
    return in_notebook(_markup(block) for block in blocks)


def in_notebook(markup: Iterable[str]) -> str:
    """The classes keep Jupyter's MathJax away from labels that hold dollar signs."""
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(markup)}</div>'


def _markup(block: Block) -> str:
    if isinstance(block, Bold):
        return f"<p><b>{escape(block)}</b></p>"
    if isinstance(block, str):
        return f"<p>{escape(block)}</p>"
    columns = _first_and_last_rows(block, MOST_OWN_ROWS)
    texts = pd.DataFrame([column.texts for column in columns], [each.heading for each in columns])
    return _markup(Bold(block.title)) + texts.T.to_html(index=False) + _markup(block.caption)


def _first_and_last_rows(table: Table, most: int) -> list[Column]:
    hidden = len(table.frame) - most
    if hidden <= 0:
        return table.columns(slice(None))
    half = most // 2
    columns = table.columns([*range(half), *range(-half, 0)])
    for column in columns:
        column.texts.insert(half, "")
    columns[0].texts[half] = f"({hidden:,} more)"
    return columns


class Displayed:
    """For objects that show their `_blocks` at a prompt and in a notebook."""

    def _blocks(self) -> Iterable[Block]:
        raise NotImplementedError

    def __repr__(self) -> str:
        text = StringIO()
        write_text(self._blocks(), text, MOST_OWN_ROWS)
        return text.getvalue().strip("\n")

    def _repr_html_(self) -> str:
        return as_html(self._blocks())
