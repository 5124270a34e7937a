"""Text for a person. Results go to standard output, and notes to standard error."""

import re
import sys
from contextlib import suppress
from typing import TextIO


def print_note(note: str) -> None:
    with suppress(BrokenPipeError):  # nobody is listening, but the files are still wanted
        print(printable(note, sys.stderr), file=sys.stderr)


def printable(text: str, stream: TextIO) -> str:
    """Labels can hold control codes, and letters that the stream's encoding lacks."""
    encoding = stream.encoding or "utf-8"
    visible = re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", text)
    return visible.encode(encoding, "replace").decode(encoding)
