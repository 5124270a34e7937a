"""Labels and numbers as text: never markup, in a font that has their characters, and of a known width."""

import math
from collections.abc import Iterable
from functools import cache
from typing import Any
from unicodedata import east_asian_width

import numpy as np
from matplotlib import font_manager, rcParams

from biarch.errors import text_of
from biarch.model.result import Result

FONT_SIZE = 9.0
SMALL_FONT_SIZE = 8.0
LINE_HEIGHT = 1.25 * FONT_SIZE


def shorten(label: object, most: int = 34) -> str:
    """One printable line. The middle of a long label goes, since codes often differ only at an end."""
    text = "".join(character if character.isprintable() else " " for character in text_of(label))
    if len(text) <= most:
        return text
    tail = most // 3
    return f"{text[: most - tail - 1]}…{text[-tail:]}"


def literal(texts: Iterable[str], size: float = FONT_SIZE) -> dict[str, Any]:
    """The text properties under which matplotlib draws these labels exactly as they are spelled."""
    properties: dict[str, Any] = {"parse_math": False, "usetex": False, "fontsize": size}
    unusual = sorted({character for text in texts for character in text if not character.isascii()})
    default = font_manager.findfont(font_manager.FontProperties()) if unusual else ""
    missing = [character for character in unusual if not _has_glyph(default, character)]
    if fallbacks := sorted(
        {family for character in missing if (family := _family_with(character))}
    ):
        properties["fontfamily"] = [*rcParams["font.family"], *fallbacks]
    return properties


def text_width(text: str, size: float = FONT_SIZE) -> float:
    """A generous width in points. Asking a renderer would cost as much as drawing."""
    return size * sum(map(_ems, text))


def decimals_for(values: Iterable[float]) -> int:
    """The decimal places that show about three digits of the values, and of the differences between them."""
    finite = [float(value) for value in values if math.isfinite(value)] or [0.0]
    size, spread = max(map(abs, finite)), max(finite) - min(finite)
    scale = min(size, 10 * spread) if spread > 1e-9 * size else size
    return max(0, 2 - math.floor(math.log10(scale / 3))) if scale else 0


def number(value: float, decimals: int | None = None) -> str:
    """A number for reading, with a true minus sign."""
    if not math.isfinite(value):
        return "–"
    if decimals is None:
        decimals = decimals_for([3 * value])
    text = f"{value:.3g}" if decimals > 7 or abs(value) >= 1e10 else f"{value:z,.{decimals}f}"
    return text.replace("-", "−")


def _ems(character: str) -> float:
    if east_asian_width(character) in "WF" or character in "MWmw…%@":
        return 1.0
    if character in " .,:;'|!()-Iijlftr":
        return 0.38
    return 0.72 if character.isupper() else 0.64


def _has_glyph(path: str, character: str) -> bool:
    try:
        return bool(font_manager.get_font(path).get_char_index(ord(character)))
    except (OSError, RuntimeError):  # matplotlib's list of fonts can outlive their files
        return False


@cache
def _family_with(character: str) -> str | None:
    upright = [
        font
        for font in font_manager.fontManager.ttflist
        # A "last resort" font claims every character and draws a box for it.
        if font.style == "normal"
        and font.weight == 400
        and "lastresort" not in font.name.lower().replace(" ", "")
    ]
    upright.sort(key=lambda font: ("Sans" not in font.name, font.name))
    return next((font.name for font in upright if _has_glyph(font.fname, character)), None)


def value_texts(result: Result, values: Any = None) -> np.ndarray:
    """Z, or values like it, as text. They share their decimals unless the scale was tamed."""
    core = result.archetypes.to_numpy()
    decimals = None if result.settings.steps.taming else decimals_for(core.ravel())
    return np.frompyfunc(lambda value: number(value, decimals), 1, 1)(
        core if values is None else np.asarray(values)
    )
