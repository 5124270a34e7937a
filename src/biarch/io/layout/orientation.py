"""Where the times are: across a header row, or down a column."""

import re
from collections import Counter
from dataclasses import dataclass, replace

from biarch.errors import InputError, option
from biarch.io.formats.grid import Grid
from biarch.io.layout import headings
from biarch.io.layout.classified_cells import LEFT_COLUMNS, Sample, is_calendar_number
from biarch.io.layout.unread_times import refuse_unread_column
from biarch.io.overrides import Options
from biarch.panel.time_parsing import time_kind

# Hours, half-hours and so on: numbered columns of these counts divide each row's day or year.
_SUBDIVISIONS = {True: (12, 52, 53, 365, 366), False: (24, 48, 96, 144, 288)}


@dataclass(frozen=True)
class Across:
    """Curves in rows."""

    header: int | None
    start: int
    has_times: bool


@dataclass(frozen=True)
class Down:
    """Times in a column: curves in columns, or a long table."""

    headers: list[int]  # the one that names the columns comes first
    start: int
    time: int


def find_layout(grid: Grid, sample: Sample, options: Options, notes: list[str]) -> Across | Down:
    if not sample.numeric:
        raise InputError(_why_no_numbers(grid, sample, options))
    wants_down = (
        options.layout in ("columns", "long") or options.value or options.time not in (None, "none")
    )
    down = (
        None if options.layout == "rows" or options.time == "none" else _down(grid, sample, options)
    )
    if wants_down and options.layout != "rows":
        if down is None:
            refuse_unread_column(grid, sample, options)
            raise InputError(f"No column of times was found. Name it with {option('time')}.")
        return down
    if options.value:
        raise InputError(
            f"{option('value', options.value)} matches nothing with {option('layout', 'rows')}."
        )
    header = None if options.header == "none" else _time_header(sample, down, options)
    if header is not None and down is not None:
        return _either_way(sample, header, down, notes)
    is_dated = header is not None and any(sample.is_dated(header, j) for j in sample.numeric)
    if down is None and not is_dated and options.time != "none" and options.layout != "rows":
        insist = (
            "" if header is None else f"If each row is a curve, add {option('layout', 'rows')}."
        )
        refuse_unread_column(grid, sample, options, header, insist)
    if (
        header is None
        and down is not None
        and down.headers
        and not sample.is_dated(down.start, down.time)
    ):
        insist = (
            f"If column {down.time + 1} holds the times, add {option('time', str(down.time + 1))}."
        )
        refuse_unread_column(grid, sample, options, down.headers[0], insist)
    if header is not None:
        return Across(header, header + 1, options.time != "none")
    return down or _plain_matrix(sample, options)


def _why_no_numbers(grid: Grid, sample: Sample, options: Options) -> str:
    if not sample.rows:
        return "The file is empty."
    if len(sample.rows) == 1:
        return "The file has a single row, and no values below it."
    last = sample.rows[len(sample.rows) // 2]
    cells = ", ".join(repr(text[:30]) for text in list(sample.text[last].values())[:5])
    hint = f" If the separator is wrong, name it with {option('sep')}." if grid.sep else ""
    return f"The table has no column of numbers: {grid.row_name(last)} reads {cells}.{hint}"


def _time_header(sample: Sample, down: Down | None, options: Options) -> int | None:
    """The row of times above the columns of numbers, if there is one."""
    half = len(sample.numeric) / 2
    worded_rows = 0
    for row in sample.top[:1] if options.header else sample.top:
        if down is not None and row >= down.start:
            break
        if _is_over_parts_of_years(sample, row):
            break
        if _is_row_of_times(sample, row, down, forced=options.header is not None):
            return row
        if sample.count(row, "number", "gap") > half:
            break
        words = {sample.text[row][j] for j in sample.numeric if sample.kind[row][j] == "text"}
        worded_rows += len(words) > half
        if worded_rows and down is not None:
            break
    return None


def _is_over_parts_of_years(sample: Sample, row: int) -> bool:
    """Years above a row of months or quarters, which is then the header."""
    column = sample.numeric[-1]
    below = sample.text.get(row + 1, {}).get(column, "")
    is_year = time_kind(sample.text[row][column]) == "A"
    return is_year and _is_part_of_year(below)


def _is_part_of_year(text: str) -> bool:
    return text[:1].isalpha() and time_kind(f"2000 {text}") in ("S", "Q", "M")


def _is_row_of_times(sample: Sample, row: int, down: Down | None, forced: bool) -> bool:
    text, kind = sample.text[row], sample.kind[row]
    timed = [j for j in sample.columns if kind[j] in ("time", "number") and j not in sample.worded]
    numeric = [j for j in sample.numeric if timed and j >= timed[0]]
    covered = len(set(timed) & set(numeric))
    if (
        not covered
        or 2 * covered <= sum(bool(text[j]) for j in numeric)
        or 5 * covered < 2 * len(numeric)
    ):
        return False
    dated = 2 * sum(sample.is_dated(row, j) for j in timed) > len(timed)
    if len({text[j] for j in timed}) < 2:
        has_year = bool(re.search(r"\d{4}", text[timed[0]]))
        return (
            dated
            and has_year
            and down is None
            and len(numeric) == len(timed)
            and row >= sample.body[0] - 1
        )
    corners = [
        j for j in (*sample.worded, *sample.numeric) if j not in timed and (j < timed[0] or text[j])
    ]
    above = [
        r
        for r in sample.top
        if r < row and len({sample.text[r][j] for j in timed} - {""}) == len(timed)
    ]
    worded_times = sum(kind[j] == "time" for j in timed)
    if forced or worded_times > (len(timed) // 2 if above else 0):
        return True
    if above and not (dated and _is_monotonic([text[j] for j in timed]) and len(timed) > 3):
        return False  # the columns already have names, so these numbers are values
    return _are_header_numbers(sample, row, timed, corners) or (dated and bool(corners))


def _are_header_numbers(sample: Sample, row: int, timed: list[int], corners: list[int]) -> bool:
    """Whether a row of plain numbers is the grid of times, and not the first curve."""
    labels = [sample.text[row][j] for j in timed]
    below = sample.after(row)[:5]
    ordered = _is_monotonic(labels)
    like_the_rest = 2 * sum(_is_monotonic([sample.text[r][j] for j in timed]) for r in below) > len(
        below
    )
    if not corners:
        counts_up = labels[:LEFT_COLUMNS] == [str(j) for j in range(len(labels))][:LEFT_COLUMNS]
        years = all(map(is_calendar_number, labels))
        return counts_up or (ordered and (years or (len(labels) > 4 and not like_the_rest)))
    corner = sample.text[row][corners[0]]
    named = (
        headings.names_curve,
        headings.names_place,
        headings.names_time,
        headings.names_row_number,
    )
    if corners[0] in sample.numeric:
        return sample.kind[row][corners[0]] == "text" or (not corner and ordered)
    like_a_label = any(_shape(corner) == _shape(sample.text[r][corners[0]]) for r in below)
    if not like_a_label and any(rule(corner) for rule in named):
        return True
    return ordered and not (like_a_label and (like_the_rest or len(labels) < 5))


def _shape(text: str) -> str:
    return re.sub(r"\d+", "9", re.sub("[a-z]", "a", re.sub("[A-Z]", "A", text)))


def _is_monotonic(texts: list[str]) -> bool:
    try:
        numbers = [float(text.replace(",", ".")) for text in texts if text]
    except ValueError:
        return False
    return len(set(numbers)) == len(numbers) > 1 and sorted(numbers) in (numbers, numbers[::-1])


def _either_way(sample: Sample, header: int, down: Down, notes: list[str]) -> Across | Down:
    """Both the header and a column read as times, as in a table of days by hours."""
    across = Across(header, header + 1, True)
    columns = [j for j in sample.numeric if j != down.time and sample.text[header][j]]
    if any(sample.is_on_calendar(header, j) for j in columns):
        return across
    labels = [sample.text[header][j] for j in columns]
    yearly = time_kind(sample.text[down.start][down.time]) == "A"
    ends = [int(label) if label.isdecimal() else -1 for label in (labels[0], labels[-1])]
    if ends[0] in (0, 1) and ends[1] - ends[0] + 1 in _SUBDIVISIONS[yearly]:
        notes.append(
            f"Each row was read as a curve. If the curves are the columns, add {option('layout', 'columns')}."
        )
        return across
    notes.append(
        f"Each column was read as a curve. If the curves are the rows, add {option('layout', 'rows')}."
    )
    return down


def _down(grid: Grid, sample: Sample, options: Options) -> Down | None:
    if options.time is not None:
        return _down_named(sample, options.time.split(",")[0], options)
    found = [_down_from(sample, j, options) for j in sample.columns]
    ranked = [(rank, down) for down in found if down and (rank := _rank(sample, down))]
    if ranked:
        return _with_years_beside(sample, max(ranked, key=lambda pair: pair[0])[1])
    return _down_from(sample, sample.columns[0], options) if options.layout == "columns" else None


def _with_years_beside(sample: Sample, down: Down) -> Down:
    """Month names that follow a column of years, even of one year, are a part of its times."""
    first = sample.text[down.start]
    if (
        time_kind(first[down.time]) == "month name"
        and time_kind(first.get(down.time - 1, "")) == "A"
    ):
        return replace(down, time=down.time - 1)
    return down


def _down_named(sample: Sample, wanted: str, options: Options) -> Down | None:
    header = next((r for r in sample.top if wanted in sample.text[r].values()), None)
    if header is None:
        header = max(
            sample.top, key=lambda r: sum(kind == "text" for kind in sample.kind[r].values())
        )
    column = sample.columns[
        headings.find_column(wanted, list(sample.text[header].values()), "time")
    ]
    return _down_from(sample, column, options) or Down([header], header + 1, column)


def _down_from(sample: Sample, column: int, options: Options) -> Down | None:
    """The table that starts at the column's first run of times with values beside them."""
    run: list[int] = []
    for row in sample.rows[1:] if options.header not in (None, "none") else sample.rows:
        # A year may be written only beside its first month.
        continues = (
            run and not sample.text[row][column] and time_kind(sample.text[run[0]][column]) == "A"
        )
        is_time = sample.kind[row][column] in ("time", "number")
        run = (
            [*run, row]
            if is_time or (continues and _is_part_of_year(sample.text[row].get(column + 1, "")))
            else []
        )
        beside = sample.count(row, "number", "gap") - (sample.kind[row][column] == "number")
        if run and beside > 0 and (len(run) > 1 or row == sample.rows[-1]):
            break
    else:
        return None
    start = run[0]
    above = [r for r in sample.top if r < start]
    # A row of values under the names is data even if its time is mistyped or absent.
    while len(above) > 1 and _is_data(sample, above[-1], column):
        start = above.pop()
    if options.header == "none":
        return Down([], start, column)
    used = [*sample.numeric, *sample.worded]
    filled = {r: sum(bool(sample.text[r][j]) for j in used) for r in above}
    distinct = {r: len({sample.text[r][j] for j in used} - {""}) for r in above}
    # Header rows touch each other. A title is set off by an empty row, or fills a single cell.
    headers = [r for r in above if any(sample.text[r][j] for j in used if j != used[0])]
    if not headers:
        return Down([], start, column)
    measures = [r for r in headers if headings.names_measure(sample.text[r][column])]
    naming = [
        r for r in headers if r not in measures and not _is_remark(sample, r, column)
    ] or headers
    # Units count wherever they stand, if they stand over the columns and are no line of a title.
    measures = [
        r
        for r in measures
        if 2 * sum(bool(sample.text[r][j]) for j in sample.numeric) > len(sample.numeric)
    ]
    name_row = (
        headers[0]
        if options.header
        else max(reversed(naming), key=lambda r: (distinct[r], filled[r]))
    )
    block = [r for r in headers if all(between in sample.rows for between in range(r, name_row))]
    ties = [
        r
        for r in block
        if r in naming and (distinct[r], filled[r]) == (distinct[name_row], filled[name_row])
    ]
    name_row = min([name_row, *ties])
    return Down([name_row, *sorted({*block, *measures} - {name_row})], start, column)


def _is_remark(sample: Sample, row: int, column: int) -> bool:
    """A header row of notes, or of the dates on which the columns were released."""
    dates = sum(time_kind(sample.text[row][j]) == "D" for j in sample.numeric)
    return headings.names_remark(sample.text[row][column]) or 2 * dates > len(sample.numeric)


def _is_data(sample: Sample, row: int, column: int) -> bool:
    own = sample.text[row][column]
    others = sample.count(row, "text") - (
        column in sample.numeric and sample.kind[row][column] == "text"
    )
    return (
        sample.count(row, "number") > 0 and not others and (not own or bool(re.search(r"\d", own)))
    )


def _rank(sample: Sample, down: Down) -> tuple[int, ...] | None:
    """How likely a column is to hold the times; None if it does not."""
    column = down.time
    above = [sample.text[r][column] for r in sample.top if r < down.start]
    name = sample.text[down.headers[0]][column] if down.headers else ""
    named = headings.names_time(name) or any(map(headings.names_time, above[-1:]))
    rows = [r for r in sample.rows if r >= down.start and sample.text[r][column]]
    rows = [r for r in rows if r in sample.body] or rows
    texts = [sample.text[r][column] for r in rows]
    dated = 5 * sum(sample.is_dated(r, column) for r in rows) >= 3 * len(rows)
    if dated and column in sample.numeric and not named:
        # Unnamed numbers between 1500 and 2200 are years only ahead of the values, and in some order.
        in_order = _is_monotonic(list(dict.fromkeys(texts))) or 2 * len(set(texts)) <= len(texts)
        dated = (
            column == sample.numeric[0]
            and in_order
            and not (len(down.headers) == 1 and headings.names_curve(name))
        )
    if not dated and not (
        named and column in sample.numeric and _runs_like_time(sample, rows, column)
    ):
        return None
    kinds = Counter(time_kind(text) for text in texts)
    if headings.names_remark(name) or (kinds["step"] and not named and not _counts_up(texts)):
        return None
    yearless = kinds["clock"] + kinds["month name"] + kinds["weekday"] > 0
    if yearless and (len(set(texts)) < 2 or 2 * len(rows) < len(sample.body)):  # a curve called May
        return None
    # Statistical offices put the period itself beside a date that only stands for it.
    period = headings.plain(name) == "time period"
    varies = len(set(texts)) > 1
    on_calendar = dated and sample.is_on_calendar(rows[0], column)
    return (
        varies or named,
        dated,
        on_calendar,
        not yearless,
        varies,
        named,
        period,
        len(set(texts)),
        -column,
    )


def _counts_up(texts: list[str]) -> bool:
    return _is_monotonic([re.sub(r"^\D+", "", text) for text in dict.fromkeys(texts)])


def _runs_like_time(sample: Sample, rows: list[int], column: int) -> bool:
    """Plain numbers are times if they run one way, or if another column names the same curve repeatedly."""
    texts = [sample.text[r][column] for r in rows if sample.kind[r][column] == "number"]
    # Rows that each have a name are cases, which may happen to be sorted by age.
    cases = any(len({sample.text[r][j] for r in rows}) == len(rows) for j in sample.worded)
    if not cases and _is_monotonic(list(dict.fromkeys(texts))):
        return True
    header = sample.text[max((r for r in sample.top if r < rows[0]), default=rows[0])]
    few_values = len(sample.numeric) <= 3 or any(map(headings.names_value, header.values()))
    for j in sample.columns:
        owners = [sample.text[r][j] for r in rows]
        is_key = headings.names_curve(header[j]) or (j in sample.worded and few_values)
        if (
            is_key
            and j != column
            and (len(set(owners)) < len(owners) or headings.names_value(header[max(header)]))
        ):
            return True
    return False


def _plain_matrix(sample: Sample, options: Options) -> Across:
    """No times anywhere: the columns are named variables, or have no names."""
    if options.header is not None:
        return Across(None, 0, True) if options.header == "none" else Across(0, 1, False)
    half = len(sample.numeric) / 2
    start = next(
        (r for r in sample.rows if sample.count(r, "number", "gap") > half), sample.body[0]
    )
    if _is_over_parts_of_years(sample, start):
        return Across(start + 1, start + 2, False)
    named = [r for r in sample.top if r < start and sample.count(r, "text", "time") > half]
    if not named:
        return Across(None, start, True)
    header = max(named, key=lambda r: len(set(sample.text[r].values()) - {""}))
    return Across(header, header + 1, False)
