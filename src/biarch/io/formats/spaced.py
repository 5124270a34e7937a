"""Text whose cells are set apart by spaces, to text with tabs."""

import re
from collections import Counter
from typing import NamedTuple

from biarch.errors import InputError

_CELL = re.compile(rb'"(?:[^"]|"")*"|\S+')
# Between digits, a no-break space groups thousands.
_HARD_SPACE = re.compile(rb"\xc2\xa0(?:(?!\d)|(?<!\d..))")
_NUMBER = re.compile(rb'"?[-+]?[.,]?\d.*|NA|NaN|n/a|[.:-]+')  # or a mark for a gap

_SAMPLE_LINES = 300  # from the top, in which the width and the alignment are found
_SAMPLE_CELLS = 20  # from the end of a line, since names come first
_MOST_CELLS_PER_NUMBER = 3  # in a row of values, which may also hold names and flags


class _Place(NamedTuple):
    """Where a line stands, which decides how to read it if it does not fit the columns."""

    row: int  # from 1
    in_table: bool  # a row of values has been met, and no prose since
    above_values: bool  # the next line is a full row of values

    @property
    def may_be_header(self) -> bool:
        return self.above_values and not self.in_table


def with_tabs(data: bytes) -> bytes:
    """Line for line, so that rows keep their numbers. A line of prose becomes one cell."""
    lines = _HARD_SPACE.sub(b" ", data).splitlines()
    sample = [line for line in lines[:_SAMPLE_LINES] if not _is_comment(line)]
    width = _usual_width(sample)
    aligned = any(map(_is_padded, sample))

    tabbed: list[bytes] = []
    in_table = False
    for row, line in enumerate(lines, start=1):
        cells = _cells(line)
        # Among aligned columns, single spaces throughout give a sentence away.
        is_sentence = aligned and not _is_padded(line) and not _are_values(cells)
        is_prose = is_sentence or _is_comment(line)
        if is_prose or len(cells) != width:
            below_full_row = bool(tabbed) and tabbed[-1].count(b"\t") == width - 1
            if below_full_row and _are_values(cells):
                in_table = True
            above_values = row < len(lines) and _is_full_row_of_values(lines[row], width)
            place = _Place(row, in_table=in_table, above_values=above_values)

            cells = _odd_cells(line, width, place.may_be_header)
            if aligned and _describes_table(cells, width, in_table):
                cells = [b" ".join([b"#", *cells])]
            elif aligned and not is_prose and len(cells) != width:
                _refuse_unmarked_gaps(line, cells, width, place)
        in_table = len(cells) > 1 and (in_table or _are_values(cells))
        tabbed.append(b"\t".join(cells))
    return b"\n".join([*tabbed, b""])


def _usual_width(lines: list[bytes]) -> int:
    """The commonest number of cells in a row of values, and in a tie the larger."""
    widths = Counter(len(cells) for cells in map(_cells, lines) if _are_values(cells))
    return max(widths, key=lambda width: (widths[width], width), default=1)


def _odd_cells(line: bytes, width: int, may_be_header: bool) -> list[bytes]:
    """The cells of prose, or of a line with more or fewer words than the table has columns."""
    if _is_comment(line):
        words = _cells(line.lstrip(b"# \t"))
        names_columns = len(words) == width and not any(map(_NUMBER.match, words))
        if may_be_header and names_columns:
            return words
        return []

    phrases = re.split(rb"\s{2,}|\t", line.strip())
    if len(phrases) == width and b'"' not in line:
        return phrases  # names with spaces, in aligned columns

    words = _cells(line)
    if may_be_header and len(words) == width - 1:
        return [b"", *words]  # R and pandas leave out the cell above the row names
    if may_be_header and len(words) == width:
        return words
    if _ends_in_values(words):
        return words
    return [b" ".join(line.replace(b'"', b" ").split())]


def _describes_table(cells: list[bytes], width: int, in_table: bool) -> bool:
    """A few numbers above or below an aligned table give its span, or its code for no value."""
    are_few_numbers = _are_values(cells) and 2 * len(cells) < width
    is_code_for_gap = len(cells) == 1 and cells[0].startswith(b"-")
    return are_few_numbers and (not in_table or is_code_for_gap)


def _refuse_unmarked_gaps(line: bytes, cells: list[bytes], width: int, place: _Place) -> None:
    """Where gaps are left blank, the values after them would shift into the wrong columns."""
    words = _cells(line)
    # A short line of prose that ends the table is a footnote.
    is_table_row = place.in_table and (len(cells) > 1 or place.above_values)
    if is_table_row and 1 < len(words) < width:
        raise _unmarked_gaps(place.row, "fewer")

    # If most rows have a gap, it is the header and the full rows that stand out.
    is_header_or_values = place.may_be_header or all(map(_NUMBER.fullmatch, words[1:]))
    if is_header_or_values and len(words) > width:
        raise _unmarked_gaps(place.row, "more")


def _unmarked_gaps(row: int, more_or_fewer: str) -> InputError:
    return InputError(
        f"Row {row} has {more_or_fewer} cells than the others, and spaces do not show which are "
        "missing. Write NA in the gaps."
    )


def _cells(line: bytes) -> list[bytes]:
    if b'"' in line:
        return _CELL.findall(line)
    return line.split()


def _is_comment(line: bytes) -> bool:
    return line.lstrip().startswith(b"#")


def _is_padded(line: bytes) -> bool:
    return b"  " in line.strip()


def _is_full_row_of_values(line: bytes, width: int) -> bool:
    cells = _cells(line)
    return len(cells) == width and _are_values(cells) and not _is_comment(line)


def _ends_in_values(cells: list[bytes]) -> bool:
    after_name = cells[1:]
    return bool(after_name) and all(map(_NUMBER.fullmatch, after_name[-2:]))


def _are_values(cells: list[bytes]) -> bool:
    """Whether enough of the cells are numbers, leaving aside a first that may be a name."""
    after_name = cells[1:] or cells
    sample = after_name[-_SAMPLE_CELLS:]
    n_numbers = sum(bool(_NUMBER.fullmatch(cell)) for cell in sample)
    return bool(sample) and _MOST_CELLS_PER_NUMBER * n_numbers >= len(sample)
