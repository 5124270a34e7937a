"""Raw replies on disk, each with its URL, date and hash."""

import hashlib
import json
import os
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from platformdirs import user_cache_path

from biarch.output import write_files

_GZIP = b"\x1f\x8b"
_DIGITS_IN_NAME = 12  # of a hash: they only tell files apart, and the record has the whole


@dataclass(frozen=True)
class Reply:
    url: str
    body: bytes
    fetched: datetime


def cache_folder() -> Path:
    chosen = os.environ.get("BIARCH_CACHE_DIR")
    if chosen:
        return Path(chosen).expanduser()
    return user_cache_path("biarch", appauthor=False, opinion=False)


def load_reply(name: str, url: str) -> Reply | None:
    """The stored reply; None if there is none, or if it no longer matches its hash."""
    record_path = _record_path(name, url)
    try:
        record = json.loads(record_path.read_bytes())
        body = record_path.with_name(record["file"]).read_bytes()
        if hashlib.sha256(body).hexdigest() != record["sha256"]:
            return None
        return Reply(url, body, datetime.fromisoformat(record["fetched"]).astimezone(UTC))
    except (OSError, ValueError, LookupError, TypeError):
        return None


def store_reply(name: str, reply: Reply) -> None:
    """Write the body as it came, beside a JSON record, in place of any earlier reply."""
    record_path = _record_path(name, reply.url)
    folder = record_path.parent
    digest = hashlib.sha256(reply.body).hexdigest()
    suffix = ".tsv.gz" if reply.body.startswith(_GZIP) else ".tsv"
    body_name = f"{record_path.stem}-{digest[:_DIGITS_IN_NAME]}{suffix}"
    record = {
        "url": reply.url,
        "fetched": reply.fetched.isoformat(timespec="seconds"),
        "sha256": digest,
        "file": body_name,
    }
    files = {body_name: reply.body, record_path.name: json.dumps(record, indent=2).encode()}
    stored_bodies = folder.glob(f"{record_path.stem}-*.tsv*")
    older = [file.name for file in stored_bodies if file.name != body_name]
    write_files(folder, files, older)


def _record_path(name: str, url: str) -> Path:
    # One dataset has a URL for each key, and each has its own copy.
    url_digest = hashlib.sha256(url.encode()).hexdigest()
    return cache_folder() / f"{name}-{url_digest[:_DIGITS_IN_NAME]}.json"
