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
# A table has few words to judge by. With more candidates than these, Western names pass for Thai or Chinese.
_CODE_PAGES = ["cp1252", "cp1250", "cp1251", "cp1253"]
_WESTERN_LEAD = 1.1  # a few names often leave a near tie, which goes to the commonest code page
# The detector knows languages, so it is shown the words without the numbers between them.
_NOT_LETTERS = (string.digits + string.punctuation + string.whitespace).encode()
_WORDS_ONLY = bytes.maketrans(_NOT_LETTERS, b" " * len(_NOT_LETTERS))


def to_utf8(data: bytes, encoding: str | None, notes: list[str]) -> bytes:
    if encoding is None and data.isascii() and b"\0" not in data:
        return data  # already UTF-8, and a large file is spared three copies
    name = encoding or _detect(data)
    try:
        text = data.decode(name).removeprefix("\ufeff")
    except (LookupError, ValueError) as error:
        raise InputError(
            f"The file cannot be read with {option('encoding', name)}: {error}."
        ) from None
    if (
        encoding is None
        and name in _CODE_PAGES
        and (word := re.search(r"[^\W\d]{0,20}[^\0-\x9f]\w{0,20}", text))
    ):
        other = option("encoding", "cp1250" if name == "cp1252" else "cp1252")
        notes.append(
            f"The file was read as {name}. If {word[0]!r} looks wrong, name the encoding, as in {other}."
        )
    return text.encode()


def _detect(data: bytes) -> str:
    words, known = data.translate(_WORDS_ONLY), _UNICODE + _CODE_PAGES
    guesses = chardet.detect_all(
        words,
        ignore_threshold=True,
        max_bytes=len(data),
        include_encodings=known,
        compat_names=False,
    )
    found = max(
        guesses,
        key=lambda guess: (
            guess["confidence"] * (_WESTERN_LEAD if guess["encoding"] == "cp1252" else 1)
        ),
    )
    if found["encoding"] is None:
        raise InputError(
            f"The file is not text in a known encoding. If it is text, name it with {option('encoding')}."
        )
    return found["encoding"]
