"""Text in any encoding to UTF-8."""

import re
import string

import chardet

from biarch.errors import InputError, option

_UNICODE = [
    "ascii",
    "utf-8",
    "utf-8-sig",
    "utf-16",
    "utf-16-le",
    "utf-16-be",
    "utf-32",
    "utf-32-le",
    "utf-32-be",
]
# A table has few words to go by. With more candidates than these, Western names pass for Thai or
# Chinese.
_CODE_PAGES = ["cp1252", "cp1250", "cp1251", "cp1253"]
_WESTERN_LEAD = 1.1  # a few names often leave a near tie, which goes to the commonest code page
# The detector knows languages, so it is shown the words without the numbers between them.
_NOT_LETTERS = (string.digits + string.punctuation + string.whitespace).encode()
_WORDS_ONLY = bytes.maketrans(_NOT_LETTERS, b" " * len(_NOT_LETTERS))
_WORD_BEYOND_ASCII = re.compile(r"[^\W\d]{0,20}[^\0-\x9f]\w{0,20}")


def to_utf8(data: bytes, encoding: str | None, notes: list[str]) -> bytes:
    """The text in UTF-8, without a byte-order mark. The encoding is detected unless it is given."""
    # UTF-16 and UTF-32 may be ASCII byte for byte, but then they hold zeros.
    if encoding is None and data.isascii() and b"\0" not in data:
        return data  # already UTF-8, and a large file is spared three copies

    name = encoding or _detect(data)
    try:
        text = data.decode(name).removeprefix("\ufeff")
    except (LookupError, ValueError) as error:
        raise InputError(
            f"The file cannot be read with {option('encoding', name)}: {error}."
        ) from None
    if encoding is None and name in _CODE_PAGES:
        _note_code_page(text, name, notes)
    return text.encode()


def _note_code_page(text: str, code_page: str, notes: list[str]) -> None:
    """A code page is only a guess, so the user is shown a word that depends on it."""
    word = _WORD_BEYOND_ASCII.search(text)
    if word is None:
        return
    other = "cp1250" if code_page == "cp1252" else "cp1252"
    notes.append(
        f"The file was read as {code_page}. If {word[0]!r} looks wrong, name the encoding, "
        f"as in {option('encoding', other)}."
    )


def _detect(data: bytes) -> str:
    guesses = chardet.detect_all(
        data.translate(_WORDS_ONLY),
        ignore_threshold=True,
        max_bytes=len(data),  # the only accent may be in the last row
        include_encodings=_UNICODE + _CODE_PAGES,
        compat_names=False,
    )
    best = max(guesses, key=lambda guess: guess["confidence"] * _prior_weight(guess["encoding"]))
    if best["encoding"] is None:
        raise InputError(
            "The file is not text in a known encoding. "
            f"If it is text, name it with {option('encoding')}."
        )
    return best["encoding"]


def _prior_weight(encoding: str | None) -> float:
    if encoding == "cp1252":
        return _WESTERN_LEAD
    return 1
