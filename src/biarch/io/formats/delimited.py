"""Delimited text to a grid."""

import csv
import io
import re
from collections import Counter
from contextlib import suppress
from itertools import islice, takewhile

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from biarch.errors import InputError, option
from biarch.io.formats.grid import Grid, WideGrid
from biarch.io.formats.spaced import with_tabs
from biarch.io.limits import check_cells

_LINE = re.compile(rb"[^\r\n]+")
_START_OF_LINE = re.compile(r'^(?:"[^"]*"|[^"]){0,400}')  # never cut within quotes
_PIECE = 1 << 18  # bytes that stay in cache
_PACKED_KEYS = re.compile(r"\w+(,\w+)+\\\w+ *")


def read_delimited(data: bytes, sep: str | None) -> Grid:
    """The cells of UTF-8 text. Rows may differ in length, and keep their numbers."""
    lines = _first_lines(data)
    # In SDMX's tab-separated form, the first cell packs the dimensions with commas.
    sep = sep or (
        "\t" if lines and _PACKED_KEYS.fullmatch(lines[0].partition("\t")[0]) else _sniff(lines)
    )
    if sep == " ":
        data, sep = with_tabs(data), "\t"
    elif any(f'{sep} "' in line for line in lines):
        data = data.replace(
            f'{sep} "'.encode(), f'{sep}"'.encode()
        )  # a quote opens only at a cell's start
    if not data.endswith((b"\n", b"\r")):
        data += b"\n"
    try:
        return _split_packed_keys(_parse_ragged(data, sep))
    except (pa.ArrowException, csv.Error) as error:
        raise InputError(f"The file is not a readable table: {str(error)[:120]!r}.") from None


def _first_lines(data: bytes) -> list[str]:
    lines = (
        line[0].decode()
        for line in takewhile(lambda line: line.start() < 4_000_000, _LINE.finditer(data))
    )
    return list(islice((line for line in lines if not line.startswith("#")), 200))


def _sniff(lines: list[str]) -> str:
    from clevercsv import Detector

    # A run of spaces is one separator, which the sniffer has no notion of.
    starts = [_START_OF_LINE.findall(line[:20_000])[0] for line in lines[:100] if "\0" not in line]
    sample = [re.sub(" +", " ", start.strip(" ")) for start in starts]
    dialect = Detector().detect("\n".join(sample), delimiters=_possible_separators(sample))
    if dialect is None:
        raise InputError(
            f"More than one character could separate the cells. Name it with {option('sep')}."
        )
    return dialect.delimiter or ","


def _possible_separators(lines: list[str]) -> str:
    """Spaces and commas also occur within cells, as in "1,5 p". A comma that separates is in every row."""
    marked = [line for line in lines if re.search("[;|\t]", line)]
    if 2 * len(marked) <= len(lines):
        return ";|\t, "
    return ";|\t," if all("," in line for line in marked) else ";|\t"


def _parse_ragged(data: bytes, sep: str) -> Grid:
    """Arrow takes rows of one length, so the others are set aside, padded and put back."""
    raw, end = np.frombuffer(data, np.uint8), ord("\n" if b"\n" in data else "\r")
    height = sum(
        int(np.count_nonzero(raw[i : i + _PIECE] == end)) for i in range(0, len(raw), _PIECE)
    )
    widths = [re.sub(r'"[^"]*"', "", line).count(sep) + 1 for line in _first_lines(data)] or [1]
    if _is_wide(height, max(widths)):
        return _parse_wide(data, sep)
    width = Counter(widths).most_common(1)[0][0]
    check_cells(height, width)
    table, odd = _parse(data, sep, width)
    _check_quotes(data, table, odd)
    if not odd:
        return Grid.of(table.columns, sep)
    widest = max(width, *(row.actual_columns for row in odd))
    check_cells(height, widest)
    if _is_wide(height, widest):
        return _parse_wide(data, sep)
    texts = [row.text + sep * (widest - row.actual_columns) for row in odd]
    # R's write.table leaves out the cell above the row names.
    if (
        len(odd) == 1
        and odd[0].number == 1
        and odd[0].actual_columns == width - 1
        and _is_full(table)
    ):
        texts[0] = sep + odd[0].text
    padded, _ = _parse("".join(text + "\n" for text in texts).encode(), sep, widest)
    blank = pa.repeat("", table.num_rows)
    table = pa.table([*table.columns, *[blank] * (widest - width)], names=padded.column_names)
    is_odd = np.zeros(table.num_rows + len(odd), dtype=bool)
    is_odd[[row.number - 1 for row in odd]] = True
    order = np.where(is_odd, table.num_rows + is_odd.cumsum(), (~is_odd).cumsum()) - 1
    return Grid.of(pa.concat_tables([table, padded]).take(order).columns, sep)


def _is_wide(height: int, width: int) -> bool:
    return width > 2000 and height < 1000


def _parse_wide(data: bytes, sep: str) -> WideGrid:
    text = io.TextIOWrapper(io.BytesIO(data), "utf-8", newline="")
    rows: list[pa.Array] = []
    for cells in csv.reader(text, delimiter=sep, strict=True):
        check_cells(len(rows) + 1, len(cells))
        rows.append(pa.array(cells, pa.string()))
    width = max(map(len, rows))
    check_cells(len(rows), width)
    if len(rows[0]) == width - 1 and all(len(row) == width and row[-1].as_py() for row in rows[1:]):
        rows[0] = pa.concat_arrays([pa.array([""]), rows[0]])
    return WideGrid.of(
        [pa.concat_arrays([row, pa.repeat("", width - len(row))]) for row in rows], sep
    )


def _parse(data: bytes, sep: str, width: int) -> tuple[pa.Table, list[arrow_csv.InvalidRow]]:
    odd: list[arrow_csv.InvalidRow] = []

    def set_aside(row: arrow_csv.InvalidRow) -> str:
        odd.append(row)
        return "skip"

    names = [str(j) for j in range(width)]
    block = min(max(width * 16_384, 1 << 21), 1 << 28)  # Arrow makes an array per column and block

    def read(threaded: bool) -> pa.Table:
        return arrow_csv.read_csv(
            pa.BufferReader(data),
            arrow_csv.ReadOptions(column_names=names, block_size=block, use_threads=threaded),
            arrow_csv.ParseOptions(
                delimiter=sep,
                newlines_in_values=b'"' in data,
                ignore_empty_lines=False,
                invalid_row_handler=None if threaded else set_aside,
            ),
            arrow_csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()), check_utf8=False
            ),
        )

    if len(data) > block:
        with suppress(pa.ArrowInvalid):  # Arrow numbers odd rows only when it works in one thread
            return read(threaded=True), odd
    return read(threaded=False), odd


def _check_quotes(data: bytes, table: pa.Table, odd: list[arrow_csv.InvalidRow]) -> None:
    """An unclosed quote would swallow the rows below it."""
    if b'"' not in data:
        return
    unclosed = [row.number for row in odd if row.text.count('"') % 2 and "\n" in row.text]
    if table.num_rows and "\n" in table.columns[-1][-1].as_py() and data.count(b'"') % 2:
        unclosed.append(table.num_rows + len(odd))
    if unclosed:
        raise InputError(f"A quotation mark in row {unclosed[0]} is never closed.")


def _is_full(table: pa.Table) -> bool:
    return bool(table.num_rows) and pc.mean(pc.not_equal(table.columns[-1], "")).as_py() > 0.9


def _split_packed_keys(grid: Grid) -> Grid:
    r"""Split a first column headed like `freq,unit,geo\TIME_PERIOD` into one column per dimension."""
    corner = next(filter(_PACKED_KEYS.fullmatch, grid.column(0)[:30].to_pylist()), None)
    if corner is None:
        return grid
    count = corner.count(",") + 1
    parts = pc.split_pattern(pc.binary_join_element_wise(grid.column(0), "," * count, ""), ",")
    return grid.with_first_column_as([pc.list_element(parts, j) for j in range(count)])
