"""What the page says of itself and of its data, beside the findings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class About:
    title: str | None = None
    command: str | None = None
    source: str | None = None
    sha256: str | None = None
    notes: Sequence[str] = ()
    units: str | Mapping[str, str] = ""
    files: Sequence[str] = ()
