"""A spreadsheet to a grid."""

import io
import re
import warnings
import zipfile
from datetime import timedelta
from typing import Any
from xml.etree import ElementTree

import pyarrow as pa

from biarch.errors import InputError, listing, option, unknown_name
from biarch.io.formats.grid import Grid
from biarch.io.limits import check_cells
from biarch.io.sources.disk import ZIP

_DIGITS = re.compile(r"[-+]?\d[\d.,\s]*(\D{0,3})$")
_REFERENCE = re.compile(rb'<(?:\w+:)?c\s[^>]*?\br="([A-Z]+)(\d+)"[^>]*(?<!/)>')
_ERROR_CELL = re.compile(rb'<(?:\w+:)?c\s(?=[^>]*\bt="e")[^>]*?\br="([A-Z]+)(\d+)".*?<(?:\w+:)?v>([^<]*)', re.S)


def read_workbook(data: bytes, sheet: str | None, notes: list[str]) -> Grid:
    try:
        sheets = _read_sheets(data, sheet)
    except (InputError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # calamine's panics do not derive from Exception
        raise InputError(f"The workbook is damaged or cannot be read ({error}).") from None
    name = _choose_sheet(sheets)
    if len(sheets) > 1:
        notes.append(f"Read the sheet {name!r}. Choose another with {option('sheet')}.")
    columns = [pa.array(map(_text, column), pa.string()) for column in zip(*sheets[name], strict=True)]
    if not columns:
        raise InputError(f"The sheet {name!r} is empty.")
    return Grid.of(columns)


def _read_sheets(data: bytes, wanted: str | None) -> dict[str, list[list[Any]]]:
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    names = [
        sheet.name
        for sheet in book.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
    ]
    if wanted is not None:
        names = [name for name in book.sheet_names if name.casefold() == wanted.casefold()]
        if not names and wanted.isdecimal() and 1 <= int(wanted) <= len(book.sheet_names):
            names = [book.sheet_names[int(wanted) - 1]]
        if not names:
            raise unknown_name("sheet", wanted, book.sheet_names)
    sheets = {}
    for name in names:
        xml = _sheet_xml(data, name)
        # calamine fills the whole rectangle, however few of its cells are in use.
        used = _REFERENCE.findall(xml)
        letters, rows = {letter for letter, _ in used}, {row for _, row in used}
        check_cells(max(map(int, rows), default=0), max(map(_column_number, letters), default=0))
        with warnings.catch_warnings():
            # It warns of a default about merged cells, which older releases have no keyword to set.
            warnings.simplefilter("ignore", DeprecationWarning)
            cells: list[list[Any]] = book.get_sheet_by_name(name).to_python(skip_empty_area=False)
        # calamine gives #DIV/0! and its like as empty cells, which would pass for gaps.
        for letter, row, error in _ERROR_CELL.findall(xml) if b't="e"' in xml else []:
            cells[int(row) - 1][_column_number(letter) - 1] = error.decode()
        sheets[name] = cells
    return sheets


def _sheet_xml(data: bytes, name: str) -> bytes:
    """A sheet's own part of an xlsx file, and nothing for other formats."""
    if not data.startswith(ZIP):
        return b""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            return b""
        sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
        attributes = next(sheet.attrib for sheet in sheets if sheet.get("name") == name)
        link = next(value for key, value in attributes.items() if key.endswith("}id"))
        links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        target = next(entry.attrib["Target"] for entry in links if entry.get("Id") == link)
        return archive.read(target[1:] if target.startswith("/") else f"xl/{target}")


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(letters)))


def _choose_sheet(sheets: dict[str, list[list[Any]]]) -> str:
    """The one sheet of numbers, among covers, contents and notes."""
    if not sheets:
        raise InputError(f"The workbook has no visible sheet. Choose one with {option('sheet')}.")
    starts = {name: [cell for row in rows[:1000] for cell in row[:1000]] for name, rows in sheets.items()}
    counts = {name: sum(type(cell) in (int, float) for cell in cells) for name, cells in starts.items()}
    if not any(counts.values()):
        counts = {name: sum(bool(_DIGITS.match(str(cell))) for cell in cells) for name, cells in starts.items()}
    most = max(counts.values())
    tables = [name for name, count in counts.items() if count == most or count >= max(4, most / 20)]
    if most and len(tables) > 1:
        raise InputError(
            f"The workbook has {len(tables)} sheets of numbers: {listing(tables)}. "
            f"Choose one, for example with {option('sheet', tables[0])}."
        )
    return tables[0]


def _text(cell: object) -> str:
    if isinstance(cell, timedelta):
        seconds = round(cell.total_seconds())
        return f"{seconds // 3600}:{seconds // 60 % 60:02}:{seconds % 60:02}"
    return repr(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)
