"""Raw replies on disk, each with its URL, date and hash."""

import hashlib
import json
import os
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from platformdirs import user_cache_path

from biarch.output import write_files


@dataclass(frozen=True)
class Reply:
    url: str
    body: bytes
    fetched: datetime


def cache_folder() -> Path:
    if chosen := os.environ.get("BIARCH_CACHE_DIR"):
        return Path(chosen).expanduser()
    return user_cache_path("biarch", appauthor=False, opinion=False)


def _record_path(name: str, url: str) -> Path:
    return cache_folder() / f"{name}-{hashlib.sha256(url.encode()).hexdigest()[:12]}.json"


def load_reply(name: str, url: str) -> Reply | None:
    """The stored reply; None if there is none, or if it no longer matches its hash."""
    path = _record_path(name, url)
    try:
        record = json.loads(path.read_bytes())
        body = path.with_name(record["file"]).read_bytes()
        reply = Reply(url, body, datetime.fromisoformat(record["fetched"]).astimezone(UTC))
        return reply if hashlib.sha256(body).hexdigest() == record["sha256"] else None
    except (OSError, ValueError, LookupError, TypeError):
        return None


def store_reply(name: str, reply: Reply) -> None:
    path = _record_path(name, reply.url)
    digest = hashlib.sha256(reply.body).hexdigest()
    suffix = ".tsv.gz" if reply.body.startswith(b"\x1f\x8b") else ".tsv"
    body = path.with_name(f"{path.stem}-{digest[:12]}{suffix}")
    fetched = reply.fetched.isoformat(timespec="seconds")
    record = {"url": reply.url, "fetched": fetched, "sha256": digest, "file": body.name}
    older = [file.name for file in path.parent.glob(f"{path.stem}-*.tsv*") if file != body]
    write_files(
        path.parent,
        {body.name: reply.body, path.name: json.dumps(record, indent=2).encode()},
        older,
    )
