"""The Eurostat client, against a real HTTP server on loopback."""

import gzip
import hashlib
import json
import threading
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from biarch.errors import InputError
from biarch.io.reading import ReadWarning, load_panel, read_panel
from biarch.io.sources import eurostat

TSV = (
    b"freq,int_rt,geo\\TIME_PERIOD\t2015-06 \t2015-07 \r\n"
    b"M,MCBY,DE\t0.79 \t-0.52 e\r\n"
    b"M,MCBY,EL\t11.43 \t: \r\n"
)
DATA = (200, gzip.compress(TSV))
PAGE = (200, b"<!DOCTYPE html><html><body>Back soon<br></body></html>")
SOURCE = "eurostat:irt_lt_mcby_m"
ENVELOPE = (
    '<e:Envelope xmlns:e="http://schemas.xmlsoap.org/soap/envelope/">'
    "<e:Body>{}</e:Body></e:Envelope>"
)
TICKET = (200, ENVELOPE.format("<queued><id>a-1</id><status>SUBMITTED</status></queued>").encode())
SILENCE = (0, b"")

pytestmark = pytest.mark.filterwarnings("ignore:Values marked e")


def queue(status):
    inner = f'<n:status xmlns:n="urn:n"><n:key>a-1</n:key><n:status>{status}</n:status></n:status>'
    return 200, ENVELOPE.format(inner).encode()


def fault(code, text):
    inner = f"<faultcode>{code}</faultcode><faultstring>{text}</faultstring>"
    return f'<S:Fault xmlns:S="urn:s">{inner}</S:Fault>'.encode()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        replies = self.server.replies
        self.server.paths.append(self.path)
        status, body, *headers = replies.pop(0) if len(replies) > 1 else replies[0]
        if not status:
            self.server.finished.wait(5)
            return
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | dict(headers)).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def server(tmp_path, monkeypatch):
    """Gives its `replies` in turn, and then the last one for ever."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.replies, server.paths, server.finished = [DATA], [], threading.Event()
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setenv("BIARCH_EUROSTAT_URL", f"http://127.0.0.1:{server.server_port}/api/")
    monkeypatch.setenv("BIARCH_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(eurostat, "PAUSE_SECONDS", 0.001)
    monkeypatch.setattr(eurostat, "LONGEST_PAUSE_SECONDS", 0)
    yield server
    stop(server)


def stop(server):
    server.finished.set()
    server.shutdown()
    server.server_close()


def test_a_download_is_read_and_cached_with_its_provenance(server, tmp_path):
    loaded = load_panel(SOURCE)
    assert loaded.panel.loc["DE"].tolist() == [0.79, -0.52]
    assert server.paths == ["/api/sdmx/2.1/data/irt_lt_mcby_m?format=TSV&compressed=true"]
    [path] = (tmp_path / "cache").glob("*.json")
    record = json.loads(path.read_text())
    assert record["url"] == loaded.source
    assert record["sha256"] == loaded.sha256 == hashlib.sha256(DATA[1]).hexdigest()
    assert read_panel(path.with_name(record["file"])).equals(loaded.panel)


def test_a_new_download_replaces_the_old(server, tmp_path):
    server.replies = [DATA, (200, TSV.replace(b"0.79", b"0.8"))]
    load_panel(SOURCE)
    assert load_panel(SOURCE).panel.iloc[0, 0] == 0.8
    assert len(list((tmp_path / "cache").iterdir())) == 2


def test_offline_the_cache_is_used_and_its_age_given(server, tmp_path):
    fresh = read_panel(SOURCE)
    [path] = (tmp_path / "cache").glob("*.json")
    earlier = (datetime.now(UTC) - timedelta(days=12, hours=1)).isoformat()
    path.write_text(json.dumps(json.loads(path.read_text()) | {"fetched": earlier}))
    stop(server)
    with pytest.warns(ReadWarning, match="12 days old"):
        assert read_panel(SOURCE).equals(fresh)


def test_offline_without_a_sound_cache_says_how_to_pass_a_file(server, tmp_path):
    read_panel(SOURCE)
    next((tmp_path / "cache").glob("*.gz")).write_bytes(TSV.replace(b"0.79", b"9"))
    stop(server)
    with pytest.raises(InputError, match=r"no cached copy.*pass the file"):
        read_panel(SOURCE)


def test_a_queued_request_is_collected(server):
    server.replies = [TICKET, queue("SUBMITTED"), queue("PROCESSING"), queue("AVAILABLE"), DATA]
    assert read_panel(SOURCE).loc["EL"].iloc[0] == 11.43
    assert server.paths[1:] == ["/api/1.0/async/status/a-1"] * 3 + ["/api/1.0/async/data/a-1"]


def test_the_queue_may_answer_in_gzip(server):
    server.replies = [
        *((200, gzip.compress(body)) for _, body in (TICKET, queue("AVAILABLE"))),
        DATA,
    ]
    assert read_panel(SOURCE).loc["EL"].iloc[0] == 11.43


@pytest.mark.parametrize("damage", [(b"0.79", b"oops"), (b"2015-07", b"soon")])
def test_an_unreadable_reply_leaves_the_good_copy(server, damage):
    server.replies = [DATA, (200, TSV.replace(*damage)), PAGE]
    fresh = read_panel(SOURCE)
    for cause in ("cannot be read", "not available"):
        with pytest.warns(ReadWarning, match=f"{cause}.*cached copy"):
            assert read_panel(SOURCE).equals(fresh)


@pytest.mark.parametrize(("key", "sent"), [("all", ""), ("M..DE+EL/", "/M..DE+EL"), ("", "")])
def test_other_valid_keys(server, key, sent):
    assert list(read_panel(f"{SOURCE}/{key}").index) == ["DE", "EL"]
    assert server.paths[0].startswith(f"/api/sdmx/2.1/data/irt_lt_mcby_m{sent}?")


def test_a_queue_is_not_waited_on_for_ever(server, monkeypatch):
    monkeypatch.setattr(eurostat, "QUEUE_SECONDS", 0.05)
    server.replies = [TICKET, queue("PROCESSING")]
    with pytest.raises(InputError, match="still queued"):
        read_panel(SOURCE)


def test_a_busy_server_is_asked_again(server):
    server.replies = [(503, b""), (429, b"", ("Retry-After", "0")), DATA]
    assert read_panel(SOURCE).shape == (2, 2)


def test_a_silent_server_times_out(server, monkeypatch):
    monkeypatch.setattr(eurostat, "READ_SECONDS", 0.1)
    server.replies = [SILENCE]
    with pytest.raises(InputError, match="timed out"):
        read_panel(SOURCE)


@pytest.mark.parametrize(
    ("replies", "requests", "message"),
    [
        ([(500, b"")], 3, "HTTP 500"),
        ([(429, b"", ("Retry-After", "3600"))], 3, "HTTP 429"),
        ([(413, b"", ("Retry-After", "1"))], 1, "HTTP 413"),
        (
            [(404, b'{"error": [{"status": 404, "id": 100, "label": "No such dataset"}]}')],
            1,
            "No such dataset",
        ),
        ([(413, fault(413, "EXTRACTION_TOO_BIG"))], 1, "EXTRACTION_TOO_BIG.*CODE/KEY"),
        ([(200, fault(413, "EXTRACTION_TOO_BIG"))], 1, "CODE/KEY"),
        ([(400, gzip.compress(fault(150, "Bad code")))], 1, "refused.*Bad code"),
        ([(200, gzip.compress(fault(140, "Bad key")))], 1, "refused.*Bad key"),
        ([TICKET, (400, fault(100, "UNKNOWN_REQUEST"))], 2, "not available.*UNKNOWN_REQUEST"),
        ([(200, TSV.replace(b"0.79", b"oops"))], 1, "'oops' in row 2"),
        ([(200, fault(100, "No results found"))], 1, "refused.*No results found"),
        ([(200, b'{"warning": {"status": 413, "label": "Try later"}}')], 1, "Try later"),
        ([PAGE], 1, "not data"),
        ([(200, b"")], 1, "not data"),
        ([(302, b"", ("Location", "/sorry"))], 1, "HTTP 302"),
        ([(200, DATA[1][:-9])], 1, "cut short"),
        ([(200, TSV[:-10])], 1, "broke off"),
        ([(200, TSV, ("Content-Length", 999))], 1, "broke off"),
        ([(200, TSV.splitlines()[0])], 1, "no data"),
        ([TICKET, queue("EXPIRED")], 2, "EXPIRED"),
        ([TICKET, queue("AVAILABLE"), PAGE], 3, "not data"),
    ],
)
def test_failures_are_explained_and_never_cached(server, tmp_path, replies, requests, message):
    server.replies = list(replies)
    with pytest.raises(InputError, match=message):
        read_panel(SOURCE)
    assert len(server.paths) == requests
    assert not list(tmp_path.rglob("*.*"))


def test_an_outage_falls_back_on_the_cache_but_a_refusal_does_not(server):
    server.replies = [DATA, PAGE, (404, fault(100, "withdrawn"))]
    fresh = read_panel(SOURCE)
    with pytest.warns(ReadWarning, match="less than a minute old"):
        assert read_panel(SOURCE).equals(fresh)
    with pytest.raises(InputError, match="withdrawn"):
        read_panel(SOURCE)


def test_every_code_in_a_key_must_come_back(server):
    assert list(read_panel(f"{SOURCE}/M..DE+EL").index) == ["DE", "EL"]
    assert server.paths[0].startswith("/api/sdmx/2.1/data/irt_lt_mcby_m/M..DE+EL?")
    with pytest.raises(InputError, match=r"no geo .* named 'GR'"):
        read_panel(f"{SOURCE}/M..DE+GR")


@pytest.mark.parametrize("name", ["", "../etc", "a b", "a/..", "a?x=1"])
def test_a_malformed_name_is_not_sent(server, name):
    with pytest.raises(InputError, match="eurostat:CODE"):
        read_panel(f"eurostat:{name}")
    assert not server.paths


def test_a_cache_that_cannot_be_written_only_warns(tmp_path):
    (tmp_path / "cache").write_text("a file, not a folder")
    with pytest.warns(ReadWarning, match="could not be cached"):
        assert read_panel(SOURCE).shape == (2, 2)
