"""Text from a file, made fit to compare and to print."""

import unicodedata

_BYTE_ORDER_MARK = "\ufeff"
_LONGEST_SHOWN = 60  # characters, since one cell may hold a whole paragraph
_ELLIPSIS = "..."


def tidy(text: str) -> str:
    """One spelling for texts that look alike, without characters that a terminal would act on."""
    if not text.isprintable():
        text = "".join(" " if unicodedata.category(char) == "Cc" else char for char in text)
        text = text.replace(_BYTE_ORDER_MARK, "")
    if " " in text:
        text = " ".join(text.split())
    return unicodedata.normalize("NFC", text)


def shown(text: str) -> str:
    """A cell's text, cut to fit in a message."""
    if len(text) <= _LONGEST_SHOWN:
        return text
    return text[: _LONGEST_SHOWN - len(_ELLIPSIS)] + _ELLIPSIS
