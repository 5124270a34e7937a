"""A client for the SDMX 2.1 interface of Eurostat's dissemination API."""

import json
import os
import re
import time
from datetime import UTC, datetime
from urllib.parse import quote
from xml.etree import ElementTree

import httpx

from biarch.errors import InputError, option, unknown_name
from biarch.io.limits import check_bytes
from biarch.io.sources.cache import Reply, cache_folder, load_reply, store_reply
from biarch.io.sources.disk import unpack
from biarch.io.text import tidy

BASE_URL = "https://ec.europa.eu/eurostat/api/dissemination"
CONNECT_SECONDS = 5.0
READ_SECONDS = 60.0  # of silence
DOWNLOAD_SECONDS = 900.0
QUEUE_SECONDS = 600.0
PAUSE_SECONDS = 1.0  # before the first retry or poll; later ones wait longer
LONGEST_PAUSE_SECONDS = 30.0
ATTEMPTS = 3

_REQUEST = re.compile(r"(?P<code>[A-Za-z0-9][\w$-]{0,99})(?:/(?P<key>[\w.+-]*\w[\w.+-]*))?", re.ASCII)
_TSV_HEADER = re.compile(rb"(?:\xef\xbb\xbf)?([\w,]+)\\\w+ *\t")


class _Unavailable(Exception):
    """The service gave no answer to the question, so an earlier answer is the best there is."""


def fetch_dataset(request: str) -> tuple[Reply, str | None]:
    """The dataset `CODE` or `CODE/KEY` as TSV, and a warning if it is an old copy or could not be kept."""
    parts = _REQUEST.fullmatch(request.strip())
    if parts is None:
        raise InputError(
            f"{request!r} is not a Eurostat dataset. Write eurostat:CODE or eurostat:CODE/KEY, as in "
            "eurostat:irt_lt_mcby_m/M.MCBY.DE+EL."
        )
    code, key = parts["code"].lower(), parts["key"] or ""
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
        age = f"of {cached.fetched:%Y-%m-%d %H:%M} UTC, which is {_age(cached.fetched)} old"
        return cached, f"Eurostat is not available ({reason}). Using the cached copy {age}."
    try:
        store_reply(code, reply)
    except OSError as error:
        return reply, f"The download could not be cached in {cache_folder()}: {error.strerror}."
    return reply, None


def _age(moment: datetime) -> str:
    seconds = (datetime.now(UTC) - moment).total_seconds()
    for unit, length in [("day", 86_400), ("hour", 3600), ("minute", 60)]:
        if (count := int(seconds // length)) > 0:
            return f"{count:,} {unit}{'s' * (count > 1)}"
    return "less than a minute"


def _download(base: str, url: str, key: str) -> bytes:
    with httpx.Client(timeout=httpx.Timeout(READ_SECONDS, connect=CONNECT_SECONDS)) as client:
        body = _get(client, url)
        ticket = _xml_fields(_unpacked(body))
        if "id" in ticket and "status" in ticket:
            body = _await_ticket(client, base, quote(ticket["id"], safe=""))
    _check_data(_unpacked(body), key)
    return body


def _get(client: httpx.Client, url: str) -> bytes:
    """One reply of status 200. Only a busy or failing server is asked again."""
    for attempt in range(ATTEMPTS):
        pause = PAUSE_SECONDS * 2**attempt
        try:
            response, body = _receive(client, url)
        except (httpx.InvalidURL, httpx.UnsupportedProtocol) as error:
            raise InputError(f"BIARCH_EUROSTAT_URL is not a usable address: {error}") from None
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
            raise _Unavailable(f"no connection: {error}") from None
        except httpx.HTTPError as error:
            problem = "it timed out" if isinstance(error, httpx.TimeoutException) else "the reply broke off"
        else:
            status = response.status_code
            if status == 200:
                return body
            explanation = _explanation(body)
            problem = f"HTTP {status}" + (f": {explanation}" if explanation else "")
            if status < 400:  # outages redirect to a web page
                raise _Unavailable(f"{problem}, in place of data")
            if status < 500 and status != 429:
                raise InputError(f"Eurostat refused the request ({problem}).")
            asked = response.headers.get("Retry-After", "")
            pause = float(asked) if asked.isdecimal() else pause
        if attempt + 1 == ATTEMPTS or pause > LONGEST_PAUSE_SECONDS:
            break
        time.sleep(pause)
    raise _Unavailable(problem)


def _receive(client: httpx.Client, url: str) -> tuple[httpx.Response, bytes]:
    deadline, body = time.monotonic() + DOWNLOAD_SECONDS, bytearray()
    with client.stream("GET", url) as response:
        for chunk in response.iter_bytes():
            body += chunk
            check_bytes(len(body), "Eurostat's reply")
            if time.monotonic() > deadline:
                raise _Unavailable("the download is too slow")
    return response, bytes(body)


def _await_ticket(client: httpx.Client, base: str, ticket: str) -> bytes:
    """Large requests are queued, and collected when they are ready."""
    deadline, pause = time.monotonic() + QUEUE_SECONDS, PAUSE_SECONDS
    while time.monotonic() < deadline:
        status = _xml_fields(_get(client, f"{base}/1.0/async/status/{ticket}")).get("status", "unreadable")
        if status == "AVAILABLE":
            return _get(client, f"{base}/1.0/async/data/{ticket}")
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
            raise InputError(f"Eurostat refused the request ({explanation}).")
        raise _Unavailable(explanation or "it sent a web page or something else that is not data")
    lines = text.splitlines()
    rows = [line for line in lines[1:] if line.strip()]
    if not rows:
        raise InputError("Eurostat has no data for this request. Check the codes in the key.")
    if rows[-1].count(b"\t") < lines[0].count(b"\t"):
        raise _Unavailable("the reply broke off")
    series = [row.partition(b"\t")[0].decode(errors="replace").split(",") for row in rows] if key else []
    for position, (dimension, wanted) in enumerate(zip(header[1].decode().split(","), key.split("."), strict=False)):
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
    return {node.tag.rpartition("}")[2]: text for node in elements if (text := tidy(node.text or ""))}


def _explanation(body: bytes) -> str:
    """The server's own words in an XML fault or a JSON error."""
    if fault := _xml_fields(body).get("faultstring"):
        return fault[:400]
    try:
        document = json.loads(body)
        problems = document.get("error") or document["warning"]
        labels = [problem["label"] for problem in (problems if isinstance(problems, list) else [problems])]
        return tidy("; ".join(labels))[:400]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return ""
