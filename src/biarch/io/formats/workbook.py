"""A spreadsheet to a grid."""

import io
import re
from datetime import timedelta
from typing import Any

import pyarrow as pa
from python_calamine import CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from biarch.errors import InputError, listing, option, unknown_name
from biarch.io.formats.grid import Grid
from biarch.io.limits import check_cells

_DIGITS = re.compile(r"[-+]?\d[\d.,\s]*(\D{0,3})$")


def read_workbook(data: bytes, sheet: str | None, notes: list[str]) -> Grid:
    try:
        sheets = _read_sheets(data, sheet)
    except (InputError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # calamine's panics do not derive from Exception
        raise InputError(f"The workbook is damaged, too large or protected ({error}).") from None
    name = _choose_sheet(sheets)
    if len(sheets) > 1:
        notes.append(f"Read the sheet {name!r}. Choose another with {option('sheet')}.")
    columns = [
        pa.array(map(_text, column), pa.string()) for column in zip(*sheets[name], strict=True)
    ]
    if not columns:
        raise InputError(f"The sheet {name!r} is empty.")
    return Grid.of(columns)


def _read_sheets(data: bytes, wanted: str | None) -> dict[str, list[list[Any]]]:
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
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        check_cells(sheet.total_height + 1, sheet.total_width + 1)
        sheets[name] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    return sheets


def _choose_sheet(sheets: dict[str, list[list[Any]]]) -> str:
    """The one sheet of numbers, among covers, contents and notes."""
    if not sheets:
        raise InputError(f"The workbook has no visible sheet. Choose one with {option('sheet')}.")
    starts = {
        name: [cell for row in rows[:1000] for cell in row[:1000]] for name, rows in sheets.items()
    }
    counts = {
        name: sum(type(cell) in (int, float) for cell in cells) for name, cells in starts.items()
    }
    if not any(counts.values()):
        counts = {
            name: sum(bool(_DIGITS.match(str(cell))) for cell in cells)
            for name, cells in starts.items()
        }
    most = max(counts.values())
    tables = [name for name, count in counts.items() if count == most or count >= max(4, most / 20)]
    if most and len(tables) > 1:
        raise InputError(
            f"The workbook has {len(tables)} sheets of numbers: {listing(tables)}. "
            f"Choose one, for example with {option('sheet', tables[0])}."
        )
    return tables[0]


def _text(cell: object) -> str:
    if isinstance(cell, CellError):
        return cell.value
    if isinstance(cell, timedelta):
        seconds = round(cell.total_seconds())
        return f"{seconds // 3600}:{seconds // 60 % 60:02}:{seconds % 60:02}"
    return repr(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)
