"""Text cells to numbers, a batch at a time."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from biarch.errors import InputError, listing, option
from biarch.io.formats.grid import Grid
from biarch.io.overrides import Options
from biarch.parallel.threads import run_all, using_threads

NUMBER, EMPTY, GAP, BAD = range(4)  # a gap is a cell that says it has no value

_BATCH = 250_000
_GAPS = (
    r"#?n/?a|n\.[adv]\.?|n/?d|-?nan|<na>|nat|null|none|nil|missing|no data|not available|k\.a\.|\\n"
    r"|x|\[[a-z]\]|\(na\)|\?|\.{1,4}|\*{3,}|-{1,3}|[–—−…]"
)
# Status letters follow a space, so that 5m and 1e are not taken for 5 and 1.
_FLAGS = (
    r" [bcdefimnprsuvz]{1,4}(?: ?[|@]+[A-Za-z])?| ?[|@]+[A-Za-z]| ?[(\[][A-Za-z]{1,3}[)\]]| ?\*+"
)
_GAP = re.compile(rf"(?i:{_GAPS})|: ?[A-Za-z@| ]{{0,7}}|(?:\.\.?|-)(?:{_FLAGS})")
# What a spreadsheet shows when a formula fails, in any language.
_ERROR_CELL = re.compile(r"#[¡¿]?[A-ZÀ-Ü/_.0]{2,14}[!?]|#N/?[ADV]|#GETTING_DATA|Err:\d{3}")
_EXPONENTS = {
    "k": "e3",
    "K": "e3",
    "M": "e6",
    "B": "e9",
    "bn": "e9",
    "T": "e12",
    "TR": "e12",
    "tn": "e12",
}
_PLAIN = re.compile(r"[-+]?\d+([.,]\d*)?([eE][-+]?\d+)?")
_SIGNS = str.maketrans("−–‐’", "---'")
_CURRENCY = "[$€£¥]"


def _number_pattern(point: str, group: str) -> str:
    """The same pattern serves Python for samples and Arrow for whole columns."""
    whole = rf"[1-9]\d{{0,2}}(?:[{group} ']\d{{3}})+|[1-9]\d?(?:[{group}]\d\d)+[{group}]\d{{3}}|\d+"
    digits = rf"(?:(?:{whole})(?:[{point}]\d*)?|[{point}]\d+)"
    return (
        rf"^(?P<open>\()?(?P<sign>[-+])?(?:{_CURRENCY} ?)?(?P<inner>-)?(?P<digits>{digits})"
        rf"(?:(?P<exponent>[eE][-+]?\d+)|(?P<scale>{'|'.join(_EXPONENTS)}))?"
        rf"(?: ?(?:%|{_CURRENCY}))?(?P<close>[-)])?(?P<flag>{_FLAGS})?$"
    )


_PATTERNS = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}
_NUMBERS = [re.compile(pattern) for pattern in _PATTERNS.values()]


def is_number(text: str) -> bool:
    text = _normal(text)
    return any(pattern.match(text) for pattern in _NUMBERS)


def either_decimal_mark() -> str:
    return f"{option('decimal', '.')} or {option('decimal', ',')}"


def is_gap(text: str) -> bool:
    return bool(_GAP.fullmatch(text) or _ERROR_CELL.fullmatch(text))


def declared_gaps(options: Options, decimal: str = ".") -> set[str]:
    """The caller's own spellings of no value. With a decimal comma, -99,9 is one of them and not two."""
    gaps = set()
    for text in options.missing:
        is_one = decimal == "," and re.fullmatch(r"-?\d+,\d+", text)
        gaps |= {text} if is_one else {piece.strip() for piece in text.split(",")}
    return gaps - {""}


def _normal(text: str) -> str:
    if text.isascii():
        return text
    # Superscripts are footnote marks, which normalising would turn into digits.
    return unicodedata.normalize("NFKC", text.rstrip("⁰¹²³⁴⁵⁶⁷⁸⁹⁽⁾")).translate(_SIGNS).strip()


@dataclass(frozen=True)
class _Seen:
    """What the batches met besides plain numbers."""

    flags: set[str] = field(default_factory=set)
    scales: set[str] = field(default_factory=set)
    gaps: set[str] = field(default_factory=set)


def read_numbers(
    grid: Grid, columns: Sequence[int], options: Options, notes: list[str]
) -> tuple[np.ndarray, np.ndarray]:
    """The values of some columns, NaN where there is none, and the state of each cell."""
    decimal = options.decimal or _decimal_mark(grid, columns)
    values = np.empty(grid.height * len(columns))
    states = np.empty(len(values), dtype=np.int8)
    declared, seen = declared_gaps(options, decimal), _Seen()
    gaps = {*declared, *options.missing}
    codes = {text: float(text.replace(",", ".")) for text in declared if _PLAIN.fullmatch(text)}

    def convert(batch: tuple[int, list[pa.Array]]) -> None:
        first, pieces = batch
        found, state = _read_batch(pa.concat_arrays(pieces), decimal, gaps, seen)
        state[np.isinf(found)] = BAD
        for text, code in codes.items():
            if (coded := found == code).any():
                state[coded] = GAP
                seen.gaps.add(text)
        found[state != NUMBER] = np.nan
        values[first : first + len(found)], states[first : first + len(found)] = found, state

    with using_threads(None):
        run_all(convert, _pieces(grid, columns))
    notes += _describe(seen, set() if seen.gaps >= set(options.missing) else declared - seen.gaps)
    return grid.as_matrix(values, len(columns)), grid.as_matrix(states, len(columns))


def _describe(seen: _Seen, unmatched: set[str]) -> list[str]:
    notes = []
    if seen.flags:
        notes.append(f"Values marked {listing(sorted(seen.flags))} were read without their marks.")
    if seen.scales:
        meanings = (
            f"{scale} as {float('1' + _EXPONENTS[scale]):,.0f}" for scale in sorted(seen.scales)
        )
        notes.append(f"Letters after values were read as multipliers: {'; '.join(meanings)}.")
    if errors := sorted(filter(_ERROR_CELL.fullmatch, seen.gaps - {"#N/A"})):
        notes.append(f"A spreadsheet's errors were read as gaps: {listing(errors)}.")
    if unmatched:
        notes.append(
            f"{option('missing', ','.join(sorted(unmatched)))} matches no value in the table."
        )
    return notes


def _pieces(grid: Grid, columns: Sequence[int]) -> Iterator[tuple[int, list[pa.Array]]]:
    """The cells in groups large enough to hide the cost of a call, and where each starts."""
    waiting, first, count = [], 0, 0
    for piece in grid.pieces(columns):
        waiting.append(piece)
        count += len(piece)
        if count >= _BATCH:
            yield first, waiting
            waiting, first, count = [], first + count, 0
    if count:
        yield first, waiting


def _batches(grid: Grid, columns: Sequence[int]) -> Iterator[pa.Array]:
    return (pa.concat_arrays(pieces) for _, pieces in _pieces(grid, columns))


def _buffers(cells: pa.Array) -> tuple[np.ndarray, bytes]:
    """Where each cell starts in the array's text, and that text."""
    _, offsets, text = cells.buffers()
    starts = np.frombuffer(offsets, np.int32, len(cells) + 1, 4 * cells.offset)
    return starts - starts[0], text[starts[0] : starts[-1]].to_pybytes() if text else b""


def _read_batch(
    cells: pa.Array, decimal: str, gaps: set[str], seen: _Seen
) -> tuple[np.ndarray, ...]:
    starts, text = _buffers(cells)
    if b" " in text or b"\t" in text:
        cells = pc.ascii_trim_whitespace(cells)
        starts, text = _buffers(cells)
    filled = starts[1:] > starts[:-1]
    states = np.where(filled, np.int8(NUMBER), np.int8(EMPTY))
    if not text:
        return np.full(len(cells), np.nan), states
    # Nearly every cell that ends in a digit is a plain number, and Arrow converts those at once.
    plain = filled & (np.frombuffer(text, np.uint8)[starts[1:] - 1] - np.uint8(ord("0")) < 10)
    if decimal == ",":
        text = text.translate(bytes.maketrans(b",.", b".,"))
    buffers = map(pa.py_buffer, (starts, text, np.packbits(plain, bitorder="little")))
    try:
        numbers = pa.StringArray.from_buffers(len(cells), *buffers).cast(pa.float64())
        values = numbers.to_numpy(zero_copy_only=False, writable=True)
        rest = np.flatnonzero(filled & ~plain)
    except pa.ArrowInvalid:
        values, rest = np.full(len(cells), np.nan), np.flatnonzero(filled)
    if len(rest):
        encoded = cells.take(rest).dictionary_encode()
        distinct_values, distinct_states = _read_dressed(encoded.dictionary, decimal, gaps, seen)
        codes = encoded.indices.to_numpy()
        values[rest], states[rest] = distinct_values[codes], distinct_states[codes]
    return values, states


def _read_dressed(
    texts: pa.Array, decimal: str, gaps: set[str], seen: _Seen
) -> tuple[np.ndarray, ...]:
    """Distinct texts that may carry signs, separators and flags, or say that there is no value."""
    if not pc.all(pc.ascii_is_printable(texts)).as_py():
        texts = pa.array([_normal(text.strip("\0\x1a")) for text in texts.to_pylist()])
    parts = pc.extract_regex(texts, _PATTERNS[decimal])
    found = parts.is_valid().to_numpy(zero_copy_only=False)
    parts = parts.filter(found)

    def has(name: str, mark: str) -> np.ndarray:
        return pc.equal(parts.field(name), mark).to_numpy(zero_copy_only=False)

    digits = parts.field("digits")
    for group in ",. '".replace(decimal, ""):
        digits = pc.replace_substring(digits, group, "")
    scales = pa.array(_EXPONENTS.values()).take(
        pc.index_in(parts.field("scale"), pa.array(_EXPONENTS.keys()))
    )
    digits = pc.binary_join_element_wise(digits, parts.field("exponent"), scales.fill_null(""), "")
    sizes = pc.replace_substring(digits, ",", ".").cast(pa.float64()).to_numpy()
    minuses = np.sum(
        [has("open", "("), has("sign", "-"), has("inner", "-"), has("close", "-")], axis=0
    )
    values, states = np.full(len(texts), np.nan), np.full(len(texts), BAD, dtype=np.int8)
    values[found] = np.where(minuses, -sizes, sizes)
    states[found] = np.where((minuses > 1) | (has("open", "(") != has("close", ")")), BAD, NUMBER)
    seen.flags.update(flag.strip() for flag in parts.field("flag").unique().to_pylist() if flag)
    seen.scales.update(filter(None, parts.field("scale").unique().to_pylist()))
    others = texts.filter(~found).to_pylist()
    states[~found] = [
        EMPTY if not text else GAP if text in gaps or is_gap(text) else BAD for text in others
    ]
    seen.gaps.update(others)
    return values, states


def _decimal_mark(grid: Grid, columns: Sequence[int]) -> str:
    """Point or comma, by the first cells that can be read in only one way."""
    doubtful: dict[str, str] = {}  # for each mark, a cell such as 1,234
    for cells in _batches(grid, columns):
        text = _buffers(cells)[1]
        marks = [mark for mark in ".," if mark.encode() in text]
        if not marks:
            continue
        if marks == ["."] and grid.sep != ";":
            return "."
        texts = pc.utf8_trim_whitespace(
            cells.filter(pc.match_substring_regex(cells, r"\d[.,]|[.,]\d"))
        )
        for start in range(0, len(texts), 2000):
            votes = dict.fromkeys(".,", 0)
            for cell in map(_normal, texts[start : start + 2000].to_pylist()):
                readings = [
                    mark
                    for mark, pattern in zip(".,", _NUMBERS, strict=True)
                    if pattern.match(cell)
                ]
                if len(readings) == 1:
                    votes[readings[0]] += 1
                elif readings:
                    doubtful.setdefault("," if "," in cell else ".", cell)
            if any(votes.values()):
                return max(votes, key=votes.__getitem__)
    return _mark_by_custom(grid, columns, doubtful)


def _mark_by_custom(grid: Grid, columns: Sequence[int], doubtful: dict[str, str]) -> str:
    """Every mark is followed by three digits, so it could separate thousands."""
    if not doubtful or grid.sep in (",", "") or (grid.sep != ";" and "," not in doubtful):
        return "."
    bare = (
        pc.match_substring_regex(cells, r"^[^.,]*[1-9][^.,]*$") for cells in _batches(grid, columns)
    )
    if grid.sep == ";" and len(doubtful) == 1 and not any(pc.any(found).as_py() for found in bare):
        return next(iter(doubtful))  # a fixed three decimals throughout
    raise InputError(
        f"The value {next(iter(doubtful.values()))!r} could have a decimal mark or a thousands separator, "
        f"and no other value settles it. Add {either_decimal_mark()} to say which is the decimal mark."
    )
