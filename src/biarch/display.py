"""How objects show themselves: briefly, at a prompt and in a notebook."""

from collections.abc import Iterable
from html import escape
from typing import Any

MOST_ROWS = 12


def as_text(sentences: Iterable[str], *tables: Any) -> str:
    shown = (
        table.to_string(max_rows=MOST_ROWS, max_cols=MOST_ROWS, float_format="{:.3g}".format)
        for table in tables
    )
    return "\n".join([*sentences, *shown])


def as_html(sentences: Iterable[str], *tables: Any) -> str:
    parts = [f"<p>{escape(sentence)}</p>" for sentence in sentences]
    parts += [
        table.to_html(max_rows=MOST_ROWS, max_cols=MOST_ROWS, float_format="{:.3g}".format)
        for table in tables
    ]
    return in_notebook(parts)


def in_notebook(markup: Iterable[str]) -> str:
    """The classes keep Jupyter's MathJax away from labels that hold dollar signs."""
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(markup)}</div>'


class Displayed:
    """For classes whose `_display` gives their sentences, and then their tables."""

    def _display(self) -> tuple[Any, ...]:
        raise NotImplementedError

    def __repr__(self) -> str:
        return as_text(*self._display())

    def _repr_html_(self) -> str:
        return as_html(*self._display())
