"""Labels as text: never markup, in a font that has their characters, of known width."""

from collections.abc import Iterable
from functools import cache
from typing import Any
from unicodedata import east_asian_width

from matplotlib import font_manager, rcParams

POINTS_PER_INCH = 72
FONT_SIZE = 9.0
SMALL_FONT_SIZE = 8.0
LINE_HEIGHT = 1.25 * FONT_SIZE

# Widths of characters, in ems.
_WIDE = 1.0
_CAPITAL = 0.72
_ORDINARY = 0.64
_NARROW = 0.38
_REGULAR_WEIGHT = 400  # of a font that is neither light nor bold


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
