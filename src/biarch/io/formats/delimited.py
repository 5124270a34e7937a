"""Delimited text to a grid."""

import csv
import re
from collections import Counter
from contextlib import suppress
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from biarch.errors import InputError, option
from biarch.io.formats.grid import Grid
from biarch.io.limits import check_cells

# Weights on the sniffer's scores: commas and spaces are common within cells, and the others are not.
_SEPARATORS = {"\t": 4.0, ";": 4.0, "|": 4.0, ",": 1.0, " ": 0.5}
_LINE = re.compile(rb"[^\r\n]+")
_ENCODINGS = ["utf_8", "utf_32", "utf_16", "cp1252"]
_PIECE = 1 << 18  # bytes that stay in cache
_PACKED_KEYS = re.compile(r"\w+(,\w+)+\\\w+ *")


def to_utf8(data: bytes, encoding: str | None, notes: list[str]) -> bytes:
    if encoding is None:
        if data.isascii():
            return data
        from charset_normalizer import from_bytes

        # Code pages cannot be told apart from a few accents, so only the commonest is a candidate.
        # Tables are not prose, so the order above decides and not the library's scores.
        matches = from_bytes(data, cp_isolation=_ENCODINGS, threshold=100.0, preemptive_behaviour=False)
        possible = [name for match in matches for name in match.could_be_from_charset]
        if not possible:
            raise InputError(
                f"The file is not text in a known encoding. If it is text, name its encoding with {option('encoding')}."
            )
        encoding = min(possible, key=_ENCODINGS.index)
        if encoding == "utf_8":
            return data.removeprefix(b"\xef\xbb\xbf")
        if encoding == "cp1252":
            notes.append(
                f"The file was read as Windows-1252. If names look wrong, name its encoding with {option('encoding')}."
            )
    try:
        return data.decode(encoding).removeprefix("\ufeff").encode()
    except (LookupError, ValueError) as error:
        raise InputError(f"The file cannot be read with {option('encoding', encoding)}: {error}.") from None


def read_delimited(data: bytes, sep: str | None) -> Grid:
    """The cells of UTF-8 text. Rows may differ in length, and keep their numbers."""
    lines = _first_lines(data)
    sep = sep or ("\t" if lines and _PACKED_KEYS.fullmatch(lines[0].partition("\t")[0]) else _sniff(lines))
    aligned = sep == " " and any("  " in line for line in lines)
    if sep == " ":
        data = re.sub(rb"(?m)^ | (?=\r|$)", b"", re.sub(rb"[ \t]{2,}|\t", b" ", data))
        lines = _first_lines(data)
    elif any(f'{sep} "' in line for line in lines):
        data = data.replace(f'{sep} "'.encode(), f'{sep}"'.encode())  # a quote opens only at a cell's start
        lines = _first_lines(data)
    if not data.endswith((b"\n", b"\r")):
        data += b"\n"
    try:
        # Quoted text is blanked because the csv module limits a cell's length.
        rows = csv.reader((re.sub(r'"[^"]*"', "", line) for line in lines), delimiter=sep, quotechar=None)
        width = Counter(map(len, rows)).most_common(1)[0][0] if lines else 1
        table = _parse_ragged(data, sep, max(width, 1), aligned)
    except (pa.ArrowException, csv.Error) as error:
        raise InputError(f"The file is not a readable table: {str(error)[:120]!r}.") from None
    return Grid.of(_split_packed_keys(table.columns), sep)


def _first_lines(data: bytes) -> list[str]:
    lines = (line[0].decode() for line in _LINE.finditer(data) if line.start() < 4_000_000)
    return list(islice((line for line in lines if not line.startswith("#")), 200))


def _sniff(lines: list[str]) -> str:
    from clevercsv.consistency import ConsistencyDetector
    from clevercsv.dialect import SimpleDialect

    sample = "\n".join(map(_outline, lines[:100]))
    dialects = [SimpleDialect(sep, '"', "") for sep in _SEPARATORS if sep in sample]
    scores = ConsistencyDetector(skip=False).compute_consistency_scores(sample, dialects)
    weighted = {str(d.delimiter): (scores[d].Q or 0) * _SEPARATORS[str(d.delimiter)] for d in dialects}
    return max(weighted, key=weighted.__getitem__, default=",")


def _outline(line: str) -> str:
    """The start of a line, with every word as "a": the sniffer would hold marks such as ":" against it."""
    line = re.sub(r'"[^"]*"|[^\d\t;|, "]+(?<!\d\.)', "a", line[:20_000])
    line = " ".join(filter(None, re.sub(r'"|(?<=\d)a', "", line).split(" ")))
    sep = next((sep for sep in _SEPARATORS if line.count(sep) > 30), None)
    return (sep.join(line.split(sep)[:30]) if sep else line)[:2000]


def _parse_ragged(data: bytes, sep: str, width: int, aligned: bool) -> pa.Table:
    """Arrow takes rows of one length, so the others are set aside, padded and put back."""
    raw, end = np.frombuffer(data, np.uint8), ord("\n" if b"\n" in data else "\r")
    lines = sum(int(np.count_nonzero(raw[i : i + _PIECE] == end)) for i in range(0, len(raw), _PIECE))
    check_cells(lines, width)
    table, odd = _parse(data, sep, width)
    _check_quotes(data, table, odd)
    if not odd:
        return table
    widest = max(width, *(row.actual_columns for row in odd))
    check_cells(lines, widest)
    texts = [row.text + sep * (widest - row.actual_columns) for row in odd]
    for index, row in enumerate(odd):
        if row.actual_columns != width - 1 and not aligned:
            continue
        # R's write.table and pandas leave out the cell above the row names.
        if row.number == 1 and row.actual_columns == width - 1 and len(odd) == 1 and _is_full(table):
            texts[index] = sep + row.text
        elif aligned and 2 < row.number <= lines and row.actual_columns < width and _ends_in_numbers(row.text):
            raise InputError(
                f"Row {row.number} has fewer values than the others, and spaces do not show which are "
                "missing. Write NA in the gaps."
            )
    padded, _ = _parse("".join(text + "\n" for text in texts).encode(), sep, widest)
    blank = pa.repeat("", table.num_rows)
    table = pa.table([*table.columns, *[blank] * (widest - width)], names=padded.column_names)
    is_odd = np.zeros(table.num_rows + len(odd), dtype=bool)
    is_odd[[row.number - 1 for row in odd]] = True
    order = np.where(is_odd, table.num_rows + is_odd.cumsum(), (~is_odd).cumsum()) - 1
    return pa.concat_tables([table, padded]).take(order)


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
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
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


def _ends_in_numbers(text: str) -> bool:
    return bool(re.fullmatch(r"\S+( [-+.,\d]+)+", text))


def _split_packed_keys(columns: list[pa.ChunkedArray]) -> list[pa.ChunkedArray]:
    r"""Split a first column headed like `freq,unit,geo\TIME_PERIOD` into one column per dimension."""
    for corner in columns[0][:30].to_pylist():
        if _PACKED_KEYS.fullmatch(corner):
            count = corner.count(",") + 1
            parts = pc.split_pattern(pc.binary_join_element_wise(columns[0], "," * count, ""), ",")
            return [*(pc.list_element(parts, j) for j in range(count)), *columns[1:]]
    return columns
