"""Given a column of times: where the table's body starts, and which rows above it are headers."""

import re
from dataclasses import dataclass

from biarch.io.layout import headings
from biarch.io.layout.calendar_texts import is_year, names_part_of_year
from biarch.io.layout.classified_cells import Sample
from biarch.io.overrides import Options
from biarch.panel.time_parsing import time_kind


@dataclass(frozen=True)
class Down:
    """Times in a column: curves in columns, or a long table."""

    headers: list[int]  # their rows; the one that names the columns comes first
    start: int  # the first row of the body
    time_column: int


def table_timed_by(sample: Sample, column: int, options: Options) -> Down | None:
    """The table that starts at the column's first run of times with values beside them."""
    start = _first_run_of_times(sample, column, options)
    if start is None:
        return None
    above = sample.above(start)
    # A row of values under the names is data even if its time is mistyped or absent.
    while len(above) > 1 and _is_data(sample, above[-1], column):
        start = above.pop()
    headers = _header_rows(sample, above, column, options)
    return Down(headers=headers, start=start, time_column=column)


def _first_run_of_times(sample: Sample, column: int, options: Options) -> int | None:
    """The row at which that run starts."""
    rows = sample.rows
    if options.header_row is not None:  # the grid has been cut to start at the header
        rows = rows[1:]
    run: list[int] = []
    for row in rows:
        kind = sample.kind[row][column]
        is_time = kind in ("time", "number")
        if not is_time and not _continues_year(sample, run, row, column):
            run = []
            continue
        run.append(row)
        n_values_beside = sample.count(row, "number", "gap")
        if kind == "number":
            n_values_beside -= 1
        # A single time may be a date among the titles, unless the table ends with it.
        is_long_enough = len(run) > 1 or row == rows[-1]
        if n_values_beside > 0 and is_long_enough:
            return run[0]
    return None


def _continues_year(sample: Sample, run: list[int], row: int, column: int) -> bool:
    """Whether the row is a later month of a year that is written only beside its first."""
    if not run or sample.text[row][column]:
        return False
    next_cell = sample.text[row].get(column + 1, "")
    return is_year(sample.text[run[0]][column]) and names_part_of_year(next_cell)


def _is_data(sample: Sample, row: int, time_column: int) -> bool:
    """Whether the row has numbers and no words, beside a time that is empty or has a digit."""
    has_words = any(sample.kind[row][j] == "text" for j in sample.numeric if j != time_column)
    if has_words or not sample.count(row, "number"):
        return False
    time = sample.text[row][time_column]
    return not time or bool(re.search(r"\d", time))


def _header_rows(sample: Sample, above: list[int], time_column: int, options: Options) -> list[int]:
    """Those of the rows above the body that are headers, starting with the columns' names."""
    if options.header == "none":
        return []
    columns = [*sample.numeric, *sample.worded]
    # A row that fills only the first numeric column is taken for a title.
    candidates = [row for row in above if any(sample.in_row(row, columns[1:]))]
    if not candidates:
        return []
    unit_rows = [row for row in candidates if headings.names_measure(sample.text[row][time_column])]
    naming = [row for row in candidates if row not in unit_rows]
    naming = [row for row in naming if not _is_remark(sample, row, time_column)]
    naming = naming or candidates

    # Names differ from column to column more than groups or descriptions do.
    variety = {row: _variety(sample.in_row(row, columns)) for row in candidates}
    if options.header:
        best = candidates[0]
    else:
        best = max(reversed(naming), key=lambda row: variety[row])
    # Header rows touch each other, whereas a title is set off by an empty row.
    touching = [row for row in candidates if _has_no_empty_row(sample, row, best)]
    equals = [row for row in touching if row in naming and variety[row] == variety[best]]
    name_row = min([best, *equals])

    # Units count wherever they stand, if they stand over the columns and are no line of a title.
    unit_rows = [row for row in unit_rows if sample.is_mostly(row, "text", "time", "number", "gap")]
    other_rows = {*touching, *unit_rows} - {name_row}
    return [name_row, *sorted(other_rows)]


def _variety(texts: list[str]) -> tuple[int, int]:
    """The number of distinct texts and then, to break ties, of filled cells."""
    filled = [text for text in texts if text]
    return len(set(filled)), len(filled)


def _has_no_empty_row(sample: Sample, start: int, stop: int) -> bool:
    return all(row in sample.rows for row in range(start, stop))


def _is_remark(sample: Sample, row: int, time_column: int) -> bool:
    """Whether a header row holds notes, or the dates on which the columns were released."""
    if headings.names_remark(sample.text[row][time_column]):
        return True
    n_dates = sum(time_kind(text) == "D" for text in sample.in_row(row, sample.numeric))
    return n_dates > len(sample.numeric) / 2
