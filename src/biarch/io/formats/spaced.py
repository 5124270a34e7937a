"""Text whose cells are set apart by spaces, to text with tabs."""

import re
from collections import Counter

from biarch.errors import InputError

_CELL = re.compile(rb'"(?:[^"]|"")*"|\S+')
# Between digits, a no-break space groups thousands.
_HARD_SPACE = re.compile(rb"\xc2\xa0(?:(?!\d)|(?<!\d..))")
_NUMBER = re.compile(rb'"?[-+]?[.,]?\d.*|NA|NaN|n/a|[.:-]+')


def with_tabs(data: bytes) -> bytes:
    """Line for line, so that rows keep their numbers. A line of prose becomes one cell."""
    lines = _HARD_SPACE.sub(b" ", data).splitlines()
    samples = [_cells(line) for line in lines[:300] if not _is_comment(line)]
    counts = Counter(len(cells) for cells in samples if _are_values(cells))
    width = max(counts, key=lambda count: (counts[count], count), default=1)
    aligned = any(b"  " in line.strip() for line in lines[:300] if not _is_comment(line))
    tabbed: list[bytes] = []
    in_table = False
    for number, line in enumerate(lines):
        cells = _cells(line)
        is_comment = _is_comment(line)
        is_sentence = aligned and b"  " not in line.strip() and not _are_values(cells)
        if len(cells) != width or is_comment or is_sentence:
            below = b"".join(lines[number + 1 : number + 2])
            above_values = (
                len(_cells(below)) == width
                and _are_values(_cells(below))
                and not _is_comment(below)
            )
            below_header = bool(tabbed) and tabbed[-1].count(b"\t") == width - 1
            in_table = in_table or (below_header and _are_values(cells))
            may_be_header = above_values and not in_table
            cells = _odd_cells(line, width, may_be_header)
            # A few numbers above or below an aligned table describe it: its span, or its code for no value.
            if (
                aligned
                and _are_values(cells)
                and 2 * len(cells) < width
                and (not in_table or _is_code(cells))
            ):
                cells = [b" ".join([b"#", *cells])]
            elif aligned and not is_comment and not is_sentence and len(cells) != width:
                words = _cells(line)
                if in_table and 1 < len(words) < width and (len(cells) > 1 or above_values):
                    raise _unmarked_gaps(number + 1, is_short=True)
                if len(words) > width and (may_be_header or all(map(_NUMBER.fullmatch, words[1:]))):
                    raise _unmarked_gaps(number + 1, is_short=False)
        in_table = len(cells) > 1 and (in_table or _are_values(cells))
        tabbed.append(b"\t".join(cells))
    return b"\n".join([*tabbed, b""])


def _unmarked_gaps(row: int, is_short: bool) -> InputError:
    return InputError(
        f"Row {row} has {'fewer' if is_short else 'more'} cells than the others, and spaces do not show which are "
        "missing. Write NA in the gaps."
    )


def _odd_cells(line: bytes, width: int, may_be_header: bool) -> list[bytes]:
    """The cells of a comment, a sentence, or a line with more or fewer words than the table has columns."""
    if _is_comment(line):
        words = _cells(line.lstrip(b"# \t"))
        return (
            words
            if may_be_header and len(words) == width and not any(map(_NUMBER.match, words))
            else []
        )
    cells = _cells(line)
    if len(phrases := re.split(rb"\s{2,}|\t", line.strip())) == width and b'"' not in line:
        return phrases  # names with spaces, in aligned columns
    if may_be_header and len(cells) == width - 1:
        return [b"", *cells]  # R and pandas leave out the cell above the row names
    if _ends_in_values(cells) or (may_be_header and len(cells) == width):
        return cells
    return [b" ".join(line.replace(b'"', b" ").split())]


def _is_code(cells: list[bytes]) -> bool:
    return len(cells) == 1 and cells[0].startswith(b"-")


def _ends_in_values(cells: list[bytes]) -> bool:
    return len(cells) > 1 and all(map(_NUMBER.fullmatch, cells[1:][-2:]))


def _cells(line: bytes) -> list[bytes]:
    return _CELL.findall(line) if b'"' in line else line.split()


def _is_comment(line: bytes) -> bool:
    return line.lstrip().startswith(b"#")


def _are_values(cells: list[bytes]) -> bool:
    last = cells[1:][-20:] or cells
    return bool(last) and 3 * sum(bool(_NUMBER.fullmatch(cell)) for cell in last) >= len(last)
