"""Delimited text to a grid."""

import csv
import io
import re
from collections import Counter
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from biarch.errors import InputError, option
from biarch.io.formats.grid import Grid, WideGrid
from biarch.io.formats.spaced import with_tabs
from biarch.io.limits import check_cells

_LINE = re.compile(rb"[^\r\n]+")
_QUOTED = re.compile(r'"[^"]*"')
# In SDMX's tab-separated form, the first cell packs the dimensions: "freq,unit,geo\TIME_PERIOD".
_PACKED_KEYS = re.compile(r"\w+(,\w+)+\\\w+ *")
_PACKED_KEYS_ROWS = 30  # are searched for that cell, since titles may stand above it

# The separator and the width are found from the first lines, at a cost that has a bound.
_SAMPLE_LINES = 200
_SAMPLE_BYTES = 4_000_000  # ends the sample sooner if the lines are long
_SNIFFED_LINES = 100
_SNIFFED_CHARACTERS = 20_000  # of a line, however long its quoted cells are
# A line that is cut within quotes would make the separator look like a space.
_START_OF_LINE = re.compile(r'^(?:"[^"]*"|[^"]){0,400}')

# A table of many short columns is stored by row, so that its memory follows its cells.
_WIDE_COLUMNS = 2000
_WIDE_ROWS = 1000

# Arrow makes an array for each column in each block, so a wider table needs larger blocks.
_BLOCK_BYTES_PER_COLUMN = 16_384
_SMALLEST_BLOCK_BYTES = 1 << 21
_LARGEST_BLOCK_BYTES = 1 << 28

_PIECE_BYTES = 1 << 18  # so few stay in cache
_FULL_COLUMN_SHARE = 0.9  # filled: a separator that merely ends each row leaves an empty column
_LONGEST_REASON = 120  # characters of the parser's message, which may quote the file


def read_delimited(data: bytes, sep: str | None) -> Grid:
    """The cells of UTF-8 text. Rows may differ in length, and keep their numbers."""
    lines = _first_lines(data)
    sep = sep or _find_separator(lines)
    if sep == " ":
        data = with_tabs(data)
        sep = "\t"
    elif any(f'{sep} "' in line for line in lines):
        # To the parser, a quote opens only at the very start of a cell.
        data = data.replace(f'{sep} "'.encode(), f'{sep}"'.encode())
    if not data.endswith((b"\n", b"\r")):
        data += b"\n"

    try:
        return _split_packed_keys(_parse_ragged(data, sep))
    except (pa.ArrowException, csv.Error) as error:
        reason = str(error)[:_LONGEST_REASON]
        raise InputError(f"The file is not a readable table: {reason!r}.") from None


def _first_lines(data: bytes) -> list[str]:
    """A sample from the top of the file, without comments and empty lines."""
    lines: list[str] = []
    for match in _LINE.finditer(data):
        if match.start() >= _SAMPLE_BYTES:
            break
        line = match[0].decode()
        if not line.startswith("#"):
            lines.append(line)
        if len(lines) == _SAMPLE_LINES:
            break
    return lines


def _find_separator(lines: list[str]) -> str:
    if lines:
        corner = lines[0].partition("\t")[0]
        if _PACKED_KEYS.fullmatch(corner):  # its commas are within one cell
            return "\t"
    return _sniff(lines)


def _sniff(lines: list[str]) -> str:
    # The standard library's sniffer is misled by titles, short rows and decimal commas.
    from clevercsv import Detector

    sample = [_for_sniffer(line) for line in lines[:_SNIFFED_LINES] if "\0" not in line]
    dialect = Detector().detect("\n".join(sample), delimiters=_possible_separators(sample))
    if dialect is None:
        raise InputError(
            f"More than one character could separate the cells. Name it with {option('sep')}."
        )
    return dialect.delimiter or ","  # a single column has none


def _for_sniffer(line: str) -> str:
    start = _START_OF_LINE.findall(line[:_SNIFFED_CHARACTERS])[0]
    # A run of spaces is one separator, which the sniffer has no notion of.
    return re.sub(" +", " ", start.strip(" "))


def _possible_separators(lines: list[str]) -> str:
    """Spaces and commas also occur within cells, as in "1,5 p", so they must earn their place."""
    marked = [line for line in lines if re.search("[;|\t]", line)]
    most_are_marked = 2 * len(marked) > len(lines)
    if not most_are_marked:
        return ";|\t, "
    if all("," in line for line in marked):  # a comma that separates is in every row
        return ";|\t,"
    return ";|\t"


def _parse_ragged(data: bytes, sep: str) -> Grid:
    """Arrow takes rows of one length, so the others are set aside, padded and put back."""
    height = _count_lines(data)
    widths = [_count_cells(line, sep) for line in _first_lines(data)] or [1]
    if _is_wide(height, max(widths)):
        return _parse_wide(data, sep)

    [(usual_width, _)] = Counter(widths).most_common(1)
    check_cells(height, usual_width)
    table, odd_rows = _parse(data, sep, usual_width)
    _check_quotes(data, table, odd_rows)
    if not odd_rows:
        return Grid.of(table.columns, sep)

    # Rows below the sample may be longer than any in it.
    full_width = max(usual_width, *(row.actual_columns for row in odd_rows))
    check_cells(height, full_width)
    if _is_wide(height, full_width):
        return _parse_wide(data, sep)
    return Grid.of(_with_odd_rows(table, odd_rows, sep, full_width).columns, sep)


def _count_lines(data: bytes) -> int:
    line_end = ord("\n" if b"\n" in data else "\r")
    raw = np.frombuffer(data, np.uint8)
    pieces = (raw[start : start + _PIECE_BYTES] for start in range(0, len(raw), _PIECE_BYTES))
    return sum(int(np.count_nonzero(piece == line_end)) for piece in pieces)


def _count_cells(line: str, sep: str) -> int:
    return _QUOTED.sub("", line).count(sep) + 1


def _with_odd_rows(
    table: pa.Table, odd_rows: list[arrow_csv.InvalidRow], sep: str, width: int
) -> pa.Table:
    """The table with the rows that were set aside back in their places, all padded to `width`."""
    texts = [row.text + sep * (width - row.actual_columns) for row in odd_rows]
    if _lacks_corner_cell(table, odd_rows):
        texts[0] = sep + odd_rows[0].text
    odd_table, _ = _parse("".join(text + "\n" for text in texts).encode(), sep, width)

    padding = [pa.repeat("", table.num_rows)] * (width - table.num_columns)
    table = pa.table([*table.columns, *padding], names=odd_table.column_names)

    # Stacked, the odd rows come last. `order` finds each row of the file in the stack.
    stacked = pa.concat_tables([table, odd_table])
    is_odd = np.zeros(table.num_rows + len(odd_rows), dtype=bool)
    is_odd[[row.number - 1 for row in odd_rows]] = True
    order = np.where(is_odd, table.num_rows + is_odd.cumsum(), (~is_odd).cumsum()) - 1
    return stacked.take(order)


def _lacks_corner_cell(table: pa.Table, odd_rows: list[arrow_csv.InvalidRow]) -> bool:
    """R's write.table leaves out the cell above the row names."""
    if len(odd_rows) != 1 or table.num_rows == 0:
        return False
    [row] = odd_rows
    is_short_header = row.number == 1 and row.actual_columns == table.num_columns - 1
    if not is_short_header:
        return False
    filled_share = pc.mean(pc.not_equal(table.columns[-1], "")).as_py()
    return filled_share > _FULL_COLUMN_SHARE


def _is_wide(height: int, width: int) -> bool:
    return width > _WIDE_COLUMNS and height < _WIDE_ROWS


def _parse_wide(data: bytes, sep: str) -> WideGrid:
    text = io.TextIOWrapper(io.BytesIO(data), "utf-8", newline="")
    rows: list[pa.Array] = []
    for cells in csv.reader(text, delimiter=sep, strict=True):
        check_cells(len(rows) + 1, len(cells))
        rows.append(pa.array(cells, pa.string()))
    width = max(map(len, rows))
    check_cells(len(rows), width)

    # R's write.table leaves out the cell above the row names.
    header, *body = rows
    is_short_header = len(header) == width - 1
    if is_short_header and all(len(row) == width and row[-1].as_py() for row in body):
        rows[0] = pa.concat_arrays([pa.array([""]), header])
    padded = [pa.concat_arrays([row, pa.repeat("", width - len(row))]) for row in rows]
    return WideGrid.of(padded, sep)


def _parse(data: bytes, sep: str, width: int) -> tuple[pa.Table, list[arrow_csv.InvalidRow]]:
    """The rows that have `width` cells, as text, and the odd ones that do not."""
    odd_rows: list[arrow_csv.InvalidRow] = []
    names = [str(column) for column in range(width)]
    block_bytes = max(width * _BLOCK_BYTES_PER_COLUMN, _SMALLEST_BLOCK_BYTES)
    block_bytes = min(block_bytes, _LARGEST_BLOCK_BYTES)

    def set_aside(row: arrow_csv.InvalidRow) -> str:
        odd_rows.append(row)
        return "skip"

    def read(threaded: bool) -> pa.Table:
        reading = arrow_csv.ReadOptions(
            column_names=names, block_size=block_bytes, use_threads=threaded
        )
        parsing = arrow_csv.ParseOptions(
            delimiter=sep,
            newlines_in_values=b'"' in data,
            ignore_empty_lines=False,  # rows must keep their numbers
            invalid_row_handler=None if threaded else set_aside,
        )
        converting = arrow_csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()), check_utf8=False
        )
        return arrow_csv.read_csv(pa.BufferReader(data), reading, parsing, converting)

    # Arrow numbers odd rows only when it works in one thread, so the first of them ends this try.
    if len(data) > block_bytes:
        with suppress(pa.ArrowInvalid):
            return read(threaded=True), []
    table = read(threaded=False)
    return table, odd_rows


def _check_quotes(data: bytes, table: pa.Table, odd_rows: list[arrow_csv.InvalidRow]) -> None:
    """An unclosed quote would swallow the rows below it."""
    if b'"' not in data:
        return
    unclosed = [row.number for row in odd_rows if row.text.count('"') % 2 and "\n" in row.text]
    # One that opens in the last column leaves its row with the usual number of cells.
    last_cell_spans_lines = table.num_rows > 0 and "\n" in table.columns[-1][-1].as_py()
    if last_cell_spans_lines and data.count(b'"') % 2:
        unclosed.append(table.num_rows + len(odd_rows))
    if unclosed:
        raise InputError(f"A quotation mark in row {unclosed[0]} is never closed.")


def _split_packed_keys(grid: Grid) -> Grid:
    r"""Split a first column like `freq,unit,geo\TIME_PERIOD` into one column for each dimension."""
    first_column = grid.column(0)
    top_cells = first_column[:_PACKED_KEYS_ROWS].to_pylist()
    corner = next(filter(_PACKED_KEYS.fullmatch, top_cells), None)
    if corner is None:
        return grid

    n_keys = corner.count(",") + 1
    # Extra commas give every cell enough parts, even a title or a footnote.
    padded = pc.binary_join_element_wise(first_column, "," * n_keys, "")
    parts = pc.split_pattern(padded, ",")
    return grid.with_first_column_as([pc.list_element(parts, key) for key in range(n_keys)])
