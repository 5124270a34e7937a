"""Text from a file, made fit to compare and to print."""

import unicodedata


def tidy(text: str) -> str:
    """One spelling for texts that look alike, without characters that a terminal would act on."""
    if not text.isprintable():
        text = "".join(" " if unicodedata.category(c) == "Cc" else c for c in text).replace(
            "\ufeff", ""
        )
    return unicodedata.normalize("NFC", " ".join(text.split()) if " " in text else text)


def shown(text: str) -> str:
    """A cell's text, cut to fit in a message."""
    return text if len(text) <= 60 else text[:57] + "..."
