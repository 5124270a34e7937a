"""Numbers, labels and lists as they stand in a sentence or a figure."""

import math
from collections.abc import Iterable

from biarch.errors import text_of

LONGEST_IN_FIGURE = 34  # characters
LONGEST_IN_SENTENCE = 60
MOST_NAMED = 6  # items in one sentence
SHOWN_DIGITS = 3
LEAST_SHOWN = 0.005  # a smaller weight would be shown as 0.00
# Values that differ by under a tenth of their size get a further digit, so that they look unlike.
SPREAD_FACTOR = 10
ROUNDING = 1e-9  # a smaller relative spread is no difference
NEXT_DIGIT_BELOW = 3  # so 2.54 keeps its last digit where 3.5 does not
# Beyond these, a number is shorter with an exponent.
MOST_DECIMALS = 7
LARGEST_PLAIN = 1e10


def shorten(label: object, most: int = LONGEST_IN_FIGURE) -> str:
    """One printable line. A long label loses its middle, since codes often differ at an end."""
    text = "".join(_printable(character) for character in text_of(label))
    if len(text) <= most:
        return text
    tail = most // 3
    return f"{text[: most - tail - 1]}…{text[-tail:]}"


def _printable(character: str) -> str:
    return character if character.isprintable() else " "


def decimals_for(values: Iterable[float]) -> int:
    """The decimal places that show about three digits of the values, and of their differences."""
    finite = [float(value) for value in values if math.isfinite(value)]
    scale = max(map(abs, finite), default=0)
    if not scale:
        return 0
    spread = max(finite) - min(finite)
    if spread > ROUNDING * scale:
        scale = min(scale, SPREAD_FACTOR * spread)
    return max(0, SHOWN_DIGITS - 1 - math.floor(math.log10(scale / NEXT_DIGIT_BELOW)))


def number(value: float, decimals: int | None = None) -> str:
    """A number for reading, with a true minus sign. By default it has three digits."""
    if not math.isfinite(value):
        return "–"
    if decimals is None:
        decimals = decimals_for([NEXT_DIGIT_BELOW * value])
    if decimals > MOST_DECIMALS or abs(value) >= LARGEST_PLAIN:
        text = f"{value:.{SHOWN_DIGITS}g}"
    else:
        text = f"{value:z,.{decimals}f}"
    return text.replace("-", "−")


def floored_percent(share: float) -> str:
    """So that under half never reads as 50%, nor nearly all as 100%. 29 of 100 is still 29%."""
    return f"{math.floor(100 * share + ROUNDING)}%"


def plural(noun: str, amount: int) -> str:
    return noun if amount == 1 else f"{noun}s"


def count(amount: int, noun: str) -> str:
    return f"{amount:,} {plural(noun, amount)}"


def quoted(label: object) -> str:
    return f"“{shorten(label, LONGEST_IN_SENTENCE)}”"


def is_short(length: int) -> bool:
    """Whether a sentence names all of so many items. "And 2 others" would save nothing."""
    return length <= MOST_NAMED + 2


def series(items: Iterable[str]) -> str:
    """As in "A, B and C". A long one ends in "and 9 others"."""
    texts = list(items)
    if not is_short(len(texts)):
        texts[MOST_NAMED:] = [f"{len(texts) - MOST_NAMED} others"]
    *most, last = texts
    if not most:
        return last
    return f"{', '.join(most)} and {last}"


def span(start: str, end: str) -> str:
    return start if start == end else f"{start} to {end}"


def blend(titles: Iterable[str], weights: Iterable[float]) -> str:
    """As in "0.62 on A, 0.38 on B", with the largest first and without those that round to 0."""
    parts = sorted(zip(titles, weights, strict=True), key=lambda part: -part[1])
    shown = [(title, weight) for title, weight in parts if weight >= LEAST_SHOWN]
    return ", ".join(f"{weight:.2f} on {quoted(title)}" for title, weight in shown)


def size_text(k: int, c: int | None) -> str:
    if not c:
        return f"k = {k}"
    return f"k = {k}, c = {c}"
