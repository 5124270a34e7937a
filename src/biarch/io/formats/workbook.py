"""A spreadsheet to a grid."""

import io
import re
from collections.abc import Sequence
from datetime import timedelta

import pyarrow as pa
from python_calamine import CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from biarch.errors import InputError, listing, option, unknown_name
from biarch.io.formats.grid import Grid
from biarch.io.limits import check_cells

_Rows = Sequence[Sequence[object]]

_NUMBER_AS_TEXT = re.compile(r"[-+]?\d[\d.,\s]*(\D{0,3})$")  # perhaps with a flag or a unit
_SAMPLE_SIDE = 1000  # rows and columns at a sheet's top left, in which its numbers are counted
# A cover or a page of notes holds a few numbers too, so a second table must pass both of these.
_FEWEST_NUMBERS = 4
_MOST_TIMES_SMALLER = 20  # than the sheet with the most numbers
_SECONDS_PER_MINUTE = 60
_MINUTES_PER_HOUR = 60


def read_workbook(data: bytes, sheet: str | None, notes: list[str]) -> Grid:
    """The cells of the sheet that was asked for, or else of the only sheet of numbers."""
    try:
        sheets = _read_sheets(data, sheet)
    except (InputError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # calamine's panics do not derive from Exception
        raise InputError(f"The workbook is damaged, too large or protected ({error}).") from None

    name = _choose_sheet(sheets)
    if len(sheets) > 1:
        notes.append(f"Read the sheet {name!r}. Choose another with {option('sheet')}.")
    rows = sheets[name]
    columns = [pa.array(map(_text, column), pa.string()) for column in zip(*rows, strict=True)]
    if not columns:
        raise InputError(f"The sheet {name!r} is empty.")
    return Grid.of(columns)


def _read_sheets(data: bytes, wanted: str | None) -> dict[str, _Rows]:
    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    sheets: dict[str, _Rows] = {}
    for name in _candidate_sheets(book, wanted):
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        check_cells(sheet.total_height + 1, sheet.total_width + 1)
        # The empty area stays, so that rows and columns keep their numbers.
        sheets[name] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    return sheets


def _candidate_sheets(book: CalamineWorkbook, wanted: str | None) -> list[str]:
    """The sheet with the wanted name or number, even if it is hidden, or else all visible ones."""
    if wanted is None:
        return [
            sheet.name
            for sheet in book.sheets_metadata
            if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
        ]
    # A name comes before a number, since a sheet may be called "2".
    named = [name for name in book.sheet_names if name.casefold() == wanted.casefold()]
    if named:
        return named
    if wanted.isdecimal() and 1 <= int(wanted) <= len(book.sheet_names):
        return [book.sheet_names[int(wanted) - 1]]
    raise unknown_name("sheet", wanted, book.sheet_names)


def _choose_sheet(sheets: dict[str, _Rows]) -> str:
    """The one sheet of numbers, among covers, contents and notes."""
    if not sheets:
        raise InputError(f"The workbook has no visible sheet. Choose one with {option('sheet')}.")
    counts = _count_numbers(sheets)
    most = max(counts.values())
    enough = max(_FEWEST_NUMBERS, most / _MOST_TIMES_SMALLER)
    tables = [name for name, count in counts.items() if count == most or count >= enough]
    if most > 0 and len(tables) > 1:
        raise InputError(
            f"The workbook has {len(tables)} sheets of numbers: {listing(tables)}. "
            f"Choose one, for example with {option('sheet', tables[0])}."
        )
    return tables[0]


def _count_numbers(sheets: dict[str, _Rows]) -> dict[str, int]:
    """The numbers in each sheet. Those stored as text count only if no sheet has any other."""
    samples = {name: _top_left_cells(rows) for name, rows in sheets.items()}
    # By the exact type, since a Boolean is also an int.
    counts = {
        name: sum(type(cell) in (int, float) for cell in cells) for name, cells in samples.items()
    }
    if any(counts.values()):
        return counts
    return {
        name: sum(bool(_NUMBER_AS_TEXT.match(str(cell))) for cell in cells)
        for name, cells in samples.items()
    }


def _top_left_cells(rows: _Rows) -> list[object]:
    return [cell for row in rows[:_SAMPLE_SIDE] for cell in row[:_SAMPLE_SIDE]]


def _text(cell: object) -> str:
    if isinstance(cell, CellError):
        return cell.value
    if isinstance(cell, timedelta):  # str would write 24:00 as "1 day, 0:00:00"
        minutes, seconds = divmod(round(cell.total_seconds()), _SECONDS_PER_MINUTE)
        hours, minutes = divmod(minutes, _MINUTES_PER_HOUR)
        return f"{hours}:{minutes:02}:{seconds:02}"
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")  # a year may be stored as 2015.0
    return str(cell)
