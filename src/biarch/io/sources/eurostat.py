"""A client for the SDMX 2.1 interface of Eurostat's dissemination API."""

import json
import os
import re
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from urllib.parse import quote
from xml.etree import ElementTree

import requests
from requests.adapters import HTTPAdapter
from requests.exceptions import (
    ChunkedEncodingError,
    ContentDecodingError,
    InvalidSchema,
    InvalidURL,
    MissingSchema,
)
from urllib3 import Retry

from biarch.errors import InputError, option, unknown_name
from biarch.io.limits import check_bytes
from biarch.io.sources.cache import Reply, load_reply, store_reply
from biarch.io.sources.disk import unpack
from biarch.io.text import tidy

BASE_URL = "https://ec.europa.eu/eurostat/api/dissemination"
CONNECT_SECONDS = 5.0
READ_SECONDS = 60.0  # of silence
DOWNLOAD_SECONDS = 900.0
QUEUE_SECONDS = 600.0
PAUSE_SECONDS = 1.0  # the scale of the waits between retries and between polls
LONGEST_PAUSE_SECONDS = 30
RETRIES = 2

_REQUEST = re.compile(
    r"(?P<code>[A-Za-z0-9][\w$-]{0,99})(?:/(?P<key>[\w.+-]*\w[\w.+-]*|\.{3,}))?/?", re.ASCII
)
_TSV_HEADER = re.compile(rb"(?:\xef\xbb\xbf)?([\w,]+)\\\w+ *\t")


class _Unavailable(Exception):
    """The service gave no answer to the question, so an earlier answer is the best there is."""


class _Retry(Retry):
    # Without 413, which from Eurostat means that the request will always be too large.
    RETRY_AFTER_STATUS_CODES = frozenset({429, 503})


def fetch_dataset(request: str, check: Callable[[bytes], None]) -> tuple[Reply, str | None]:
    """The dataset `CODE` or `CODE/KEY` as TSV, and a warning if it is an old copy or could not be kept.

    `check` raises InputError for a table that cannot be read, which must not replace a good copy.
    """
    parts = _REQUEST.fullmatch(request.strip())
    if parts is None:
        raise InputError(
            f"{request!r} is not a Eurostat dataset. Write eurostat:CODE or eurostat:CODE/KEY, as in "
            "eurostat:irt_lt_mcby_m/M.MCBY.DE+EL."
        )
    code, key = parts["code"].lower(), parts["key"] or ""
    key = "" if key.lower() == "all" else key  # SDMX's word for no key
    base = (os.environ.get("BIARCH_EUROSTAT_URL") or BASE_URL).rstrip("/")
    url = f"{base}/sdmx/2.1/data/{code}{key and '/' + key}?format=TSV&compressed=true"
    try:
        reply = Reply(url, _download(base, url, key), datetime.now(UTC))
    except _Unavailable as reason:
        if (cached := load_reply(code, url)) is None:
            raise InputError(
                f"Eurostat is not available ({reason}), and there is no cached copy of {code}. Download "
                f"{url} where you can, and pass the file in place of eurostat:CODE (for the paper's case, "
                f"as {option('source')})."
            ) from None
        return cached, f"Eurostat is not available ({reason}). {_using(cached)}"
    try:
        check(reply.body)
    except InputError as error:
        cached = load_reply(code, url)
        if cached is None:
            return reply, None  # the caller meets the same fault, or has an option that mends it
        return cached, f"Eurostat's reply cannot be read. {error} {_using(cached)}"
    try:
        store_reply(code, reply)
    except InputError as error:
        return reply, f"The download could not be cached. {error}"
    return reply, None


def _using(cached: Reply) -> str:
    return f"Using the cached copy of {cached.fetched:%Y-%m-%d %H:%M} UTC, which is {_age(cached.fetched)} old."


def _age(moment: datetime) -> str:
    seconds = (datetime.now(UTC) - moment).total_seconds()
    for unit, length in [("day", 86_400), ("hour", 3600), ("minute", 60)]:
        if (count := int(seconds // length)) > 0:
            return f"{count:,} {unit}{'s' * (count > 1)}"
    return "less than a minute"


def _download(base: str, url: str, key: str) -> bytes:
    with _client() as client:
        body = _get(client, url)
        ticket = _xml_fields(_unpacked(body))
        if "id" in ticket and "status" in ticket:
            body = _await_ticket(client, base, quote(ticket["id"], safe=""))
    _check_data(_unpacked(body), key)
    return body


def _client() -> requests.Session:
    """Only a busy, failing or silent server is asked again."""
    retry = _Retry(
        total=RETRIES,
        connect=0,
        other=0,
        status_forcelist=[429, *range(500, 600)],
        backoff_factor=PAUSE_SECONDS,
        retry_after_max=LONGEST_PAUSE_SECONDS,
        raise_on_status=False,
    )
    client = requests.Session()
    for scheme in ("http://", "https://"):
        client.mount(scheme, HTTPAdapter(max_retries=retry))
    return client


def _get(client: requests.Session, url: str, for_ticket: bool = False) -> bytes:
    """One reply of status 200."""
    try:
        with client.get(
            url, stream=True, allow_redirects=False, timeout=(CONNECT_SECONDS, READ_SECONDS)
        ) as response:
            status, body = response.status_code, _receive(response)
    except (MissingSchema, InvalidSchema, InvalidURL) as error:
        raise InputError(f"BIARCH_EUROSTAT_URL is not a usable address: {error}") from None
    except (ChunkedEncodingError, ContentDecodingError):
        raise _Unavailable("the reply broke off") from None
    except requests.RequestException as error:
        raise _Unavailable(f"the connection failed: {_first_cause(error)}") from None
    if status == 200:
        return body
    with suppress(InputError):
        body = unpack(body)
    explanation = _explanation(body)
    problem = f"HTTP {status}" + (f": {explanation}" if explanation else "")
    if for_ticket and status == 400:  # the request was accepted, so the fault is not the caller's
        raise _Unavailable(f"it does not know the queued request, {problem}")
    if 400 <= status < 500 and status != 429:
        raise _refusal(problem, too_large=status == 413)
    raise _Unavailable(problem)


def _refusal(explanation: str, too_large: bool) -> InputError:
    advice = (
        " Ask for a part of the dataset with a key, as in eurostat:CODE/KEY." if too_large else ""
    )
    return InputError(f"Eurostat refused the request ({explanation}).{advice}")


def _receive(response: requests.Response) -> bytes:
    deadline, body = time.monotonic() + DOWNLOAD_SECONDS, bytearray()
    for chunk in response.iter_content(1 << 14):
        body += chunk
        check_bytes(len(body), "Eurostat's reply")
        if time.monotonic() > deadline:
            raise _Unavailable("the download is too slow")
    return bytes(body)


def _first_cause(error: BaseException) -> BaseException:
    """The system's own few words, which the library wraps in several layers."""
    while cause := error.__cause__ or error.__context__:
        error = cause
    return error


def _await_ticket(client: requests.Session, base: str, ticket: str) -> bytes:
    """Large requests are queued, and collected when they are ready."""
    deadline, pause = time.monotonic() + QUEUE_SECONDS, PAUSE_SECONDS
    while time.monotonic() < deadline:
        reply = _get(client, f"{base}/1.0/async/status/{ticket}", for_ticket=True)
        status = _xml_fields(_unpacked(reply)).get("status", "unreadable")
        if status == "AVAILABLE":
            return _get(client, f"{base}/1.0/async/data/{ticket}", for_ticket=True)
        if status not in ("SUBMITTED", "PROCESSING"):
            raise _Unavailable(f"the queued request ended as {status}")
        time.sleep(pause)
        pause = min(pause * 1.5, LONGEST_PAUSE_SECONDS)
    raise _Unavailable(f"the request was still queued after {QUEUE_SECONDS:g} seconds")


def _unpacked(body: bytes) -> bytes:
    try:
        return unpack(body)
    except InputError as error:
        raise _Unavailable(str(error).rstrip(".")) from None


def _check_data(text: bytes, key: str) -> None:
    """Status 200 also comes with faults, web pages and tables that lack what was asked for."""
    header = _TSV_HEADER.match(text)
    if header is None:
        explanation = _explanation(text)
        if "faultcode" in _xml_fields(text) or (explanation and b'"error"' in text):
            raise _refusal(explanation, too_large=_xml_fields(text).get("faultcode") == "413")
        raise _Unavailable(explanation or "it sent a web page or something else that is not data")
    lines = text.splitlines()
    rows = [line for line in lines[1:] if line.strip()]
    if not rows:
        raise InputError("Eurostat has no data for this request. Check the codes in the key.")
    if any(row.count(b"\t") < lines[0].count(b"\t") for row in rows):
        raise _Unavailable("the reply broke off")
    series = (
        [row.partition(b"\t")[0].decode(errors="replace").split(",") for row in rows] if key else []
    )
    for position, (dimension, wanted) in enumerate(
        zip(header[1].decode().split(","), key.split("."), strict=False)
    ):
        returned = sorted({codes[position].upper() for codes in series if position < len(codes)})
        for code in filter(None, wanted.split("+")):
            if code.upper() not in returned:
                raise unknown_name(f"{dimension} in Eurostat's reply", code, returned)


def _xml_fields(body: bytes) -> dict[str, str]:
    """The texts of a short XML reply by their tags, without namespaces. Empty for anything else."""
    try:
        elements = ElementTree.fromstring(body).iter() if len(body) < 100_000 else []
    except (ElementTree.ParseError, LookupError, ValueError):
        return {}
    return {
        node.tag.rpartition("}")[2]: text for node in elements if (text := tidy(node.text or ""))
    }


def _explanation(body: bytes) -> str:
    """The server's own words in an XML fault or a JSON error."""
    if fault := _xml_fields(body).get("faultstring"):
        return fault[:400]
    try:
        document = json.loads(body)
        problems = document.get("error") or document["warning"]
        labels = [
            problem["label"] for problem in (problems if isinstance(problems, list) else [problems])
        ]
        return tidy("; ".join(labels))[:400]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return ""
