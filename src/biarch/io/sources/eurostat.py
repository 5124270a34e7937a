"""A client for the SDMX 2.1 interface of Eurostat's dissemination API."""

import json
import os
import re
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from http import HTTPStatus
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
from biarch.findings.wording import count
from biarch.io.limits import check_bytes
from biarch.io.sources.cache import Reply, load_reply, store_reply
from biarch.io.sources.disk import unpack
from biarch.io.text import tidy

BASE_URL = "https://ec.europa.eu/eurostat/api/dissemination"
CONNECT_SECONDS = 5.0  # short, so that someone offline soon gets the cached copy
READ_SECONDS = 60.0  # of silence
DOWNLOAD_SECONDS = 900.0  # in all, since a trickle is never silent
QUEUE_SECONDS = 600.0  # of waiting for a queued request
PAUSE_SECONDS = 1.0  # the scale of the waits between retries and between polls
LONGEST_PAUSE_SECONDS = 30  # whatever Retry-After asks for
RETRIES = 2

_PAUSE_GROWTH = 1.5  # a long wait is polled less and less often
_SERVER_ERRORS = range(500, 600)
_CLIENT_ERRORS = range(400, 500)
_PIECE_BYTES = 1 << 14  # received between checks of the limit and the deadline
_LONGEST_XML_BYTES = 100_000  # tickets and faults are short, so nothing longer is parsed
_LONGEST_EXPLANATION = 400  # characters of the server's words that a message quotes
_SECONDS_IN = {"day": 86_400, "hour": 3600, "minute": 60}

_REQUEST = re.compile(
    r"(?P<code>[A-Za-z0-9][\w$-]{0,99})(?:/(?P<key>[\w.+-]*\w[\w.+-]*|\.{3,}))?/?", re.ASCII
)
# Such as "freq,unit,geo\TIME_PERIOD", perhaps after a byte-order mark.
_TSV_HEADER = re.compile(rb"(?:\xef\xbb\xbf)?(?P<dimensions>[\w,]+)\\\w+ *\t")


class _Unavailable(Exception):
    """The service gave no answer to the question, so an earlier answer is the best there is."""


class _Retry(Retry):
    # Without 413, which from Eurostat means that the request will always be too large.
    RETRY_AFTER_STATUS_CODES = frozenset(
        {HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.SERVICE_UNAVAILABLE}
    )


def fetch_dataset(request: str, check: Callable[[bytes], None]) -> tuple[Reply, list[str]]:
    """The dataset `CODE` or `CODE/KEY` as TSV, with a warning if it is old or could not be kept.

    `check` raises InputError for a table that cannot be read, which must not replace a good copy.
    """
    code, key = _code_and_key(request)
    base = (os.environ.get("BIARCH_EUROSTAT_URL") or BASE_URL).rstrip("/")
    resource = f"{code}/{key}" if key else code
    url = f"{base}/sdmx/2.1/data/{resource}?format=TSV&compressed=true"

    try:
        reply = Reply(url, _download(base, url, key), fetched=datetime.now(UTC))
    except _Unavailable as reason:
        cached = load_reply(code, url)
        if cached is None:
            raise InputError(
                f"Eurostat is not available ({reason}), and there is no cached copy of {code}. "
                f"Download {url} where you can, and pass the file in place of eurostat:CODE "
                f"(for the paper's case, as {option('source')})."
            ) from None
        return cached, [f"Eurostat is not available ({reason}). {_using(cached)}"]

    try:
        check(reply.body)
    except InputError as error:
        cached = load_reply(code, url)
        if cached is None:
            return reply, []  # the caller meets the same fault, or has an option that mends it
        return cached, [f"Eurostat's reply cannot be read. {error} {_using(cached)}"]

    try:
        store_reply(code, reply)
    except InputError as error:
        return reply, [f"The download could not be cached. {error}"]
    return reply, []


def _code_and_key(request: str) -> tuple[str, str]:
    """The dataset's code, and the key that selects a part of it, which is empty for the whole."""
    parts = _REQUEST.fullmatch(request.strip())
    if parts is None:
        raise InputError(
            f"{request!r} is not a Eurostat dataset. Write eurostat:CODE or eurostat:CODE/KEY, "
            "as in eurostat:irt_lt_mcby_m/M.MCBY.DE+EL."
        )
    key = parts["key"] or ""
    if key.lower() == "all":  # SDMX's word for no key
        key = ""
    return parts["code"].lower(), key


def _using(cached: Reply) -> str:
    return (
        f"Using the cached copy of {cached.fetched:%Y-%m-%d %H:%M} UTC, "
        f"which is {_age(cached.fetched)} old."
    )


def _age(moment: datetime) -> str:
    """The time since `moment`, in the largest unit that fits."""
    seconds = (datetime.now(UTC) - moment).total_seconds()
    for unit, length in _SECONDS_IN.items():
        amount = int(seconds // length)
        if amount > 0:
            return count(amount, unit)
    return "less than a minute"


def _download(base: str, url: str, key: str) -> bytes:
    with _client() as client:
        body = _get(client, url)
        fields = _xml_fields(_unpacked(body))
        is_ticket = "id" in fields and "status" in fields
        if is_ticket:
            body = _await_ticket(client, base, ticket=quote(fields["id"], safe=""))
    _check_data(_unpacked(body), key)
    return body


def _client() -> requests.Session:
    """Only a busy, failing or silent server is asked again."""
    retry = _Retry(
        total=RETRIES,
        connect=0,
        other=0,
        status_forcelist=[HTTPStatus.TOO_MANY_REQUESTS, *_SERVER_ERRORS],
        backoff_factor=PAUSE_SECONDS,
        retry_after_max=LONGEST_PAUSE_SECONDS,
        raise_on_status=False,  # the last reply may hold an explanation
    )
    client = requests.Session()
    for scheme in ("http://", "https://"):
        client.mount(scheme, HTTPAdapter(max_retries=retry))
    return client


def _get(client: requests.Session, url: str, for_ticket: bool = False) -> bytes:
    """The body of one reply of status 200."""
    timeouts = (CONNECT_SECONDS, READ_SECONDS)
    try:
        with client.get(url, stream=True, allow_redirects=False, timeout=timeouts) as response:
            body = _receive(response)
    except (MissingSchema, InvalidSchema, InvalidURL) as error:
        raise InputError(f"BIARCH_EUROSTAT_URL is not a usable address: {error}") from None
    except (ChunkedEncodingError, ContentDecodingError):
        raise _Unavailable("the reply broke off") from None
    except requests.RequestException as error:
        raise _Unavailable(f"the connection failed: {_first_cause(error)}") from None
    if response.status_code != HTTPStatus.OK:
        raise _status_error(response.status_code, body, for_ticket)
    return body


def _status_error(status: int, body: bytes, for_ticket: bool) -> InputError | _Unavailable:
    """A refusal if the fault is the caller's, or else an outage, which a cached copy may cover."""
    with suppress(InputError):
        body = unpack(body)
    problem = f"HTTP {status}"
    explanation = _explanation(body)
    if explanation:
        problem += f": {explanation}"

    if for_ticket and status == HTTPStatus.BAD_REQUEST:
        # The request was accepted, so the fault is not the caller's.
        return _Unavailable(f"it does not know the queued request, {problem}")
    if status in _CLIENT_ERRORS and status != HTTPStatus.TOO_MANY_REQUESTS:
        return _refusal(problem, too_large=status == HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
    return _Unavailable(problem)


def _refusal(explanation: str, too_large: bool) -> InputError:
    message = f"Eurostat refused the request ({explanation})."
    if too_large:
        message += " Ask for a part of the dataset with a key, as in eurostat:CODE/KEY."
    return InputError(message)


def _receive(response: requests.Response) -> bytes:
    deadline = time.monotonic() + DOWNLOAD_SECONDS
    body = bytearray()
    for piece in response.iter_content(_PIECE_BYTES):
        body += piece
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
    deadline = time.monotonic() + QUEUE_SECONDS
    pause = PAUSE_SECONDS
    while time.monotonic() < deadline:
        reply = _get(client, f"{base}/1.0/async/status/{ticket}", for_ticket=True)
        status = _xml_fields(_unpacked(reply)).get("status", "unreadable")
        if status == "AVAILABLE":
            return _get(client, f"{base}/1.0/async/data/{ticket}", for_ticket=True)
        if status not in ("SUBMITTED", "PROCESSING"):
            raise _Unavailable(f"the queued request ended as {status}")
        time.sleep(pause)
        pause = min(pause * _PAUSE_GROWTH, LONGEST_PAUSE_SECONDS)
    raise _Unavailable(f"the request was still queued after {QUEUE_SECONDS:g} seconds")


def _unpacked(body: bytes) -> bytes:
    """Like `unpack`, but damage counts as an outage, since the file is not the caller's."""
    try:
        return unpack(body)
    except InputError as error:
        raise _Unavailable(str(error).rstrip(".")) from None


def _check_data(text: bytes, key: str) -> None:
    """Status 200 also comes with faults, web pages and tables that lack what was asked for."""
    corner = _TSV_HEADER.match(text)
    if corner is None:
        raise _not_data_error(text)

    header, *lines = text.splitlines()
    rows = [line for line in lines if line.strip()]
    if not rows:
        raise InputError("Eurostat has no data for this request. Check the codes in the key.")
    n_times = header.count(b"\t")
    if any(row.count(b"\t") < n_times for row in rows):
        raise _Unavailable("the reply broke off")
    if key:
        _check_key(key, dimensions=corner["dimensions"].decode().split(","), rows=rows)


def _not_data_error(text: bytes) -> InputError | _Unavailable:
    explanation = _explanation(text)
    fault_code = _xml_fields(text).get("faultcode")
    is_json_error = bool(explanation) and b'"error"' in text  # a JSON warning is no refusal
    if fault_code is not None or is_json_error:
        return _refusal(explanation, too_large=fault_code == "413")
    return _Unavailable(explanation or "it sent a web page or something else that is not data")


def _check_key(key: str, dimensions: list[str], rows: list[bytes]) -> None:
    """Every code in the key must come back, or a mistyped one would be left out unnoticed."""
    first_cells = (row.partition(b"\t")[0] for row in rows)
    series = [cell.decode(errors="replace").split(",") for cell in first_cells]
    for position, (dimension, wanted) in enumerate(zip(dimensions, key.split("."), strict=False)):
        returned = sorted({codes[position].upper() for codes in series if position < len(codes)})
        for code in wanted.split("+"):
            if code and code.upper() not in returned:  # an empty position means all codes
                raise unknown_name(f"{dimension} in Eurostat's reply", code, returned)


def _xml_fields(body: bytes) -> dict[str, str]:
    """The texts of a short XML reply by their tags, without namespaces. Empty for anything else."""
    if len(body) >= _LONGEST_XML_BYTES:
        return {}
    try:
        root = ElementTree.fromstring(body)
    except (ElementTree.ParseError, LookupError, ValueError):
        return {}
    fields = {}
    for element in root.iter():
        text = tidy(element.text or "")
        if text:
            tag = element.tag.rpartition("}")[2]  # ElementTree writes "{namespace}tag"
            fields[tag] = text
    return fields


def _explanation(body: bytes) -> str:
    """The server's own words in an XML fault or a JSON error."""
    words = _xml_fields(body).get("faultstring") or _json_problems(body)
    return words[:_LONGEST_EXPLANATION]


def _json_problems(body: bytes) -> str:
    """The labels of a JSON reply's errors or warnings. Empty for anything else."""
    try:
        document = json.loads(body)
        problems = document.get("error") or document["warning"]
        if not isinstance(problems, list):
            problems = [problems]
        return tidy("; ".join(problem["label"] for problem in problems))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return ""
