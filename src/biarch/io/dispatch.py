"""From a file's bytes to records, whatever its format. The content decides, not the file's name."""

import re

from biarch.errors import InputError, option
from biarch.io.formats.delimited import read_delimited, to_utf8
from biarch.io.formats.grid import Grid
from biarch.io.formats.jsonstat import read_jsonstat
from biarch.io.formats.parquet import read_parquet
from biarch.io.formats.workbook import read_workbook
from biarch.io.layout.across import read_across
from biarch.io.layout.cube import read_cube
from biarch.io.layout.down import read_down
from biarch.io.layout.orientation import Across, find_layout
from biarch.io.layout.records import Records
from biarch.io.layout.sample import Sample
from biarch.io.options import Options
from biarch.io.sources.disk import ZIP, unpack

_OLD_EXCEL = b"\xd0\xcf\x11\xe0"
_OTHER_FORMATS = {
    rb"\s*<(\?xml|!doctype|html|\w+:\w+)": "a web page or XML",
    rb"%PDF": "a PDF document",
    rb"\x89PNG|\xff\xd8\xff": "an image",
    rb"\x93NUMPY|\x89HDF|ARROW1|RD[AX]\d\n|<stata_dta>|SQLite format": "in another program's own format",
}


def read_records(raw: bytes, options: Options, notes: list[str]) -> Records:
    data = unpack(raw, options.sheet)
    if data.startswith((ZIP, _OLD_EXCEL)):
        return _from_grid(read_workbook(data, options.sheet, notes), options, notes)
    if data.startswith(b"PAR1"):
        return _from_grid(read_parquet(data), options, notes)
    for pattern, what in _OTHER_FORMATS.items():
        if re.match(pattern, data[:1000], re.IGNORECASE):
            raise InputError(f"The file is {what}. Tables are read from CSV, Excel, Parquet and JSON-stat.")
    text = to_utf8(data, options.encoding, notes)
    if not re.search(rb"\S", text):
        raise InputError("The file is empty.")
    if re.match(rb'\s*(\{\s*["}]|\[\s*[\[{\]])', text):
        return read_cube(read_jsonstat(text), options, notes)
    return _from_grid(read_delimited(text, options.sep), options, notes)


def _from_grid(grid: Grid, options: Options, notes: list[str]) -> Records:
    if options.header not in (None, "none"):
        row = int(str(options.header))
        if row >= grid.height:
            raise InputError(
                f"{option('header', options.header)} leaves no values: the table has {grid.height:,} rows."
            )
        grid = grid.rows(row - 1)
    if not grid.height:
        raise InputError("The file is empty.")
    sample = Sample(grid, options)
    layout = find_layout(grid, sample, options, notes)
    if isinstance(layout, Across):
        return read_across(grid, sample, layout, options, notes)
    return read_down(grid, sample, layout, options, notes)
