"""Labels and numbers as text: never markup, in a font that has their characters, of known width."""

import math
from collections.abc import Iterable
from functools import cache
from typing import Any
from unicodedata import east_asian_width

import numpy as np
from matplotlib import font_manager, rcParams
from numpy.typing import ArrayLike

from biarch.errors import text_of
from biarch.model.result import Result
from biarch.plot.plotted_values import asinh_scale

POINTS_PER_INCH = 72
FONT_SIZE = 9.0
SMALL_FONT_SIZE = 8.0
LINE_HEIGHT = 1.25 * FONT_SIZE
MOST_CHARACTERS = 34  # of a label, so that it leaves room for the figure

# Widths of characters, in ems.
_WIDE = 1.0
_CAPITAL = 0.72
_ORDINARY = 0.64
_NARROW = 0.38
_REGULAR_WEIGHT = 400  # of a font that is neither light nor bold

_ROUNDING = 1e-9  # values that differ by less than this share of their magnitude count as equal
_LEAST_SHOWN = 3  # the scale shows as 300 to 2,999 units of the last decimal place
# Beyond these, scientific notation is shorter.
_MOST_DECIMALS = 7
_LARGEST_IN_FULL = 1e10


def shorten(label: object, most: int = MOST_CHARACTERS) -> str:
    """One printable line. A long label loses its middle: codes often differ only at an end."""
    text = "".join(character if character.isprintable() else " " for character in text_of(label))
    if len(text) <= most:
        return text
    tail = most // 3
    head = most - tail - 1
    return f"{text[:head]}…{text[-tail:]}"


def literal(texts: Iterable[str], size: float = FONT_SIZE) -> dict[str, Any]:
    """The text properties under which matplotlib draws these labels exactly as they are spelled."""
    properties: dict[str, Any] = {"parse_math": False, "usetex": False, "fontsize": size}
    fallbacks = _fallback_families("".join(texts))
    if fallbacks:
        properties["fontfamily"] = [*rcParams["font.family"], *fallbacks]
    return properties


def text_width(text: str, size: float = FONT_SIZE) -> float:
    """A generous width in points. Asking a renderer would cost as much as drawing."""
    return size * sum(map(_ems, text))


def decimals_for(values: Iterable[float]) -> int:
    """The decimal places that show about three digits of the values, and of their differences."""
    finite = [float(value) for value in values if math.isfinite(value)]
    if not any(finite):
        return 0
    scale = max(map(abs, finite))
    spread = max(finite) - min(finite)
    if spread > _ROUNDING * scale:
        # Differences may show one digit fewer than the values do.
        scale = min(scale, 10 * spread)
    return max(0, 2 - math.floor(math.log10(scale / _LEAST_SHOWN)))


def number(value: float, decimals: int | None = None) -> str:
    """A number for reading, with a true minus sign. The default is three significant digits."""
    if not math.isfinite(value):
        return "–"
    if decimals is None:
        decimals = decimals_for([_LEAST_SHOWN * value])
    is_scientific = decimals > _MOST_DECIMALS or abs(value) >= _LARGEST_IN_FULL
    text = f"{value:.3g}" if is_scientific else f"{value:z,.{decimals}f}"
    return text.replace("-", "−")


def value_texts(result: Result, values: ArrayLike | None = None) -> np.ndarray:
    """Z, or values like it, as text."""
    core = result.archetypes.to_numpy()
    if values is None:
        values = core
    # On the asinh scale the values span powers of ten, so each takes its own decimals.
    decimals = None if asinh_scale(result) else decimals_for(core.ravel())
    as_text = np.frompyfunc(lambda value: number(value, decimals), 1, 1)
    return as_text(np.asarray(values))


def _ems(character: str) -> float:
    if east_asian_width(character) in "WF" or character in "MWmw…%@":
        return _WIDE
    if character in " .,:;'|!()-Iijlftr":
        return _NARROW
    if character.isupper():
        return _CAPITAL
    return _ORDINARY


def _fallback_families(text: str) -> list[str]:
    """Font families for those characters of the text that the default font lacks."""
    unusual = {character for character in text if not character.isascii()}
    if not unusual:
        return []
    default = font_manager.findfont(font_manager.FontProperties())
    missing = [character for character in unusual if not _has_glyph(default, character)]
    families = {_family_with(character) for character in missing}
    return sorted(family for family in families if family)


def _has_glyph(path: str, character: str) -> bool:
    try:
        return bool(font_manager.get_font(path).get_char_index(ord(character)))
    except (OSError, RuntimeError):  # matplotlib's list of fonts can outlive their files
        return False


@cache
def _family_with(character: str) -> str | None:
    """The first installed family that has this character, with sans serif ones tried first."""
    fonts = list(filter(_is_regular, font_manager.fontManager.ttflist))
    fonts.sort(key=lambda font: ("Sans" not in font.name, font.name))
    return next((font.name for font in fonts if _has_glyph(font.fname, character)), None)


def _is_regular(font: font_manager.FontEntry) -> bool:
    # A "last resort" font claims every character and draws a box for it.
    is_last_resort = "lastresort" in font.name.lower().replace(" ", "")
    return font.style == "normal" and font.weight == _REGULAR_WEIGHT and not is_last_resort
