import datetime
import gzip
import socket
import ssl
import threading
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from email.utils import formatdate
from itertools import repeat

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from reins.core import http
from reins.core.http import connections
from tests.servers import HANG_UP, Answer, Service


@pytest.fixture(autouse=True)
def nothing_allowed(settings):
    settings.EGRESS_ALLOW = []


def fetch(url, method="GET", **options):
    with http.request(method, url, **{"timeout": 10, "allow": ["127.0.0.1"]} | options) as response:
        response.read()
        return response


def in_turn(*answers):
    remaining = iter(answers)
    return Service(lambda request: next(remaining))


@contextmanager
def raw_server(pieces, pause=0.0, scheme="http", heard=None):
    """Sends one client these bytes, whatever it asks."""

    def serve():
        with suppress(OSError), listener.accept()[0] as peer:
            peer.recv(65536)
            if heard:
                heard()
            for piece in pieces:
                peer.sendall(piece)
                time.sleep(pause)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        yield f"{scheme}://127.0.0.1:{listener.getsockname()[1]}"


def test_a_request_arrives_as_given():
    with Service(lambda request: {"ok": True}) as service:
        response = fetch(f"{service.url}/a b/%2F?q=健", "post", headers={"x-name": "张三"}, body=b"[1]")
    [seen] = service.requests
    assert (seen.method, seen.path, seen.query, seen.json) == ("POST", "/a%20b/%2F", {"q": "健"}, [1])
    assert seen.headers["X-Name"].encode("latin-1").decode() == "张三"
    assert seen.headers["Host"] == service.host
    assert (response.status, response.text()) == (200, '{"ok": true}')


@pytest.mark.parametrize("headers", [{"X-Key": "hunter2\r\nX-Other: 1"}, {"hunter2: x": "1"}])
def test_a_malformed_header_is_refused_unsent_and_unquoted(headers):
    with in_turn() as service, pytest.raises(http.HttpError, match="header") as caught:
        fetch(service.url, headers=headers)
    assert "hunter2" not in str(caught.value)
    assert not caught.value.sent
    assert not service.requests


def test_reads_share_a_connection_and_a_write_has_its_own():
    with Service(lambda request: Answer(200, iter([b"a", b"b"]))) as service:
        for method in ("GET", "HEAD", "GET"):
            fetch(service.url, method)
        fetch(service.url, "POST", repeatable=False)
    *reads, write = [request.client_port for request in service.requests]
    assert len(set(reads)) == 1
    assert write not in reads


def test_a_body_left_unread_never_reaches_the_next_call():
    with in_turn(Answer(200, b"x" * 500_000), "second") as service:
        with http.request("GET", service.url, timeout=10, allow=[service.host]):
            pass
        assert fetch(service.url).text() == '"second"'


def test_a_stale_connection_is_replaced_once():
    with in_turn(1, HANG_UP, 2, HANG_UP, HANG_UP) as service:
        assert [fetch(service.url).text() for _ in range(2)] == ["1", "2"]
        with pytest.raises(http.Unreachable):
            fetch(service.url)
    assert len(service.requests) == 5


def test_a_write_whose_answer_is_lost_is_not_sent_again():
    with in_turn(1, HANG_UP) as service:
        fetch(service.url)
        with pytest.raises(http.Unreachable) as caught:
            fetch(f"{service.url}/refund?key=hunter2", "POST", body=b"{}", repeatable=False)
    assert caught.value.sent
    assert len(service.requests) == 2
    assert service.host in str(caught.value)
    assert "refund" not in str(caught.value)


def test_a_refused_connection_is_known_to_be_unsent():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(http.Unreachable, match="refused") as caught:
            fetch(f"http://127.0.0.1:{unused.getsockname()[1]}")
    assert (caught.value.sent, caught.value.transient) == (False, True)


@pytest.mark.parametrize(
    "head",
    [b"HTTP/1.1 200 OK\r\nX-Slow: ", b"HTTP/1.1 200 OK\r\nContent-Length: 9999\r\n\r\n", b"HTTP/1.0 200 OK\r\n\r\n"],
)
def test_the_deadline_holds_against_a_drip(head):
    with raw_server([head, *repeat(b"x", 9000)], 0.02) as url, pytest.raises(http.TimedOut, match=r"within 0\.2 s"):
        fetch(url, timeout=0.2)


def test_silence_ends_a_call_before_its_deadline():
    with raw_server([b""], 5) as url, pytest.raises(http.TimedOut, match="silent") as caught:
        fetch(url, idle_timeout=0.05)
    assert caught.value.sent


@pytest.mark.parametrize(("scheme", "sent"), [("http", True), ("https", False)])
def test_abort_ends_a_wait_for_the_answer_or_the_handshake(scheme, sent):
    abort = http.Abort()
    with raw_server([b""], 60, scheme, abort.trigger) as url, ThreadPoolExecutor(1) as threads:
        error = threads.submit(fetch, url, abort=abort, timeout=20).exception(10)
    assert isinstance(error, http.Aborted)
    assert (error.sent, error.transient) == (sent, False)


def test_abort_beforehand_sends_nothing():
    abort = http.Abort()
    abort.trigger()
    with in_turn() as service, pytest.raises(http.Aborted) as caught:
        fetch(service.url, abort=abort)
    assert not caught.value.sent
    assert not service.requests
    assert abort.wait(60)


def test_abort_afterwards_leaves_the_kept_connection_alone():
    abort = http.Abort()
    with in_turn(1, 2) as service:
        fetch(service.url, abort=abort)
        abort.trigger()
        fetch(service.url)
    assert len({request.client_port for request in service.requests}) == 1


def test_the_deadline_holds_while_a_name_is_looked_up(monkeypatch):
    released = threading.Event()

    def stuck(*args, flags=0, **options):
        if not flags:
            released.wait(30)
        raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")

    monkeypatch.setattr(socket, "getaddrinfo", stuck)
    with pytest.raises(http.TimedOut) as caught:
        fetch("http://shop.invalid", timeout=0.05)
    assert not caught.value.sent
    released.set()
    with pytest.raises(http.Unreachable, match=r"find the host of shop\.invalid:80"):
        fetch("http://shop.invalid")


def test_chunks_are_given_as_they_arrive():
    received = threading.Event()

    def body():
        yield b"first"
        yield b"second" if received.wait(5) else b"late"

    with (
        in_turn(Answer(200, body())) as service,
        http.request("GET", service.url, timeout=10, allow=[service.host]) as response,
    ):
        chunks = response.chunks()
        assert next(chunks) == b"first"
        received.set()
        assert list(chunks) == [b"second"]


@pytest.mark.parametrize("rest", [b"Content-Length: 9\r\n\r\nshort", b"Transfer-Encoding: chunked\r\n\r\n1\r\nx\r\n"])
def test_a_cut_body_is_not_taken_for_a_whole_one(rest):
    with raw_server([b"HTTP/1.1 200 OK\r\n" + rest]) as url, pytest.raises(http.Unreachable, match="complete"):
        fetch(url)


def test_early_hints_are_not_the_answer():
    with raw_server([b"HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\nHTTP/1.0 200 OK\r\n\r\nreal"]) as url:
        assert fetch(url).text() == "real"


def test_another_protocol_is_named_as_the_cause():
    with raw_server([b"220 mail ready\r\n"]) as url, pytest.raises(http.HttpError, match="valid HTTP"):
        fetch(url)


def test_size_is_limited_after_decompression():
    zipped = {"Content-Encoding": "gzip"}
    bomb = Answer(200, gzip.compress(bytes(30_000_000), 1), zipped)
    with in_turn(Answer(200, gzip.compress(b"x" * 200_000), zipped), bomb, Answer(200, repeat(b"x" * 999))) as service:
        assert fetch(service.url, max_bytes=200_000).read() == b"x" * 200_000
        tracemalloc.start()
        with pytest.raises(http.AnswerTooLarge):
            fetch(service.url, max_bytes=200_000)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        with pytest.raises(http.AnswerTooLarge, match="5,000 bytes"):
            fetch(service.url, max_bytes=5000)
    assert peak < 3_000_000


@pytest.mark.parametrize(
    ("charset", "body", "text"),
    [("gbk", "健康".encode("gbk"), "健康"), ("nonsense", b"\xef\xbb\xbfa\x00\xff", "a\ufffd\ufffd")],
)
def test_text_is_decoded_as_declared_and_storable(charset, body, text):
    with in_turn(Answer(200, body, {"Content-Type": f"text/plain; charset={charset}"})) as service:
        assert fetch(service.url).text() == text


def test_retry_after_is_seconds_or_a_date():
    values = ["2.5", formatdate(time.time() + 600, usegmt=True), "-1", "soon", "inf"]
    with in_turn(*(Answer(429, b"", {"Retry-After": value}) for value in values)) as service:
        assert [fetch(service.url).retry_after for _ in values] == [2.5, pytest.approx(600, abs=60), 0, None, None]


def moved(location):
    return Answer(302, b"moved", {"Location": location})


def test_headers_follow_a_redirect_only_within_their_origin():
    with in_turn("end") as other, in_turn(moved("/b"), moved(other.url)) as first:
        assert fetch(first.url, headers={"X-Key": "k"}).text() == '"end"'
    assert [request.headers["X-Key"] for request in first.requests + other.requests] == ["k", "k", None]


def test_each_redirect_is_guarded():
    with in_turn() as other, in_turn(moved(other.url), moved("file:///x")) as first:
        with pytest.raises(http.EgressRefused) as caught:
            fetch(first.url, allow=[first.host])
        with pytest.raises(http.HttpError, match="redirected"):
            fetch(first.url)
    assert caught.value.sent
    assert not other.requests


def test_redirects_are_limited_and_writes_follow_none():
    with Service(lambda request: moved("/again")) as service:
        with pytest.raises(http.HttpError, match="more than 3 redirects"):
            fetch(service.url)
        assert len(service.requests) == 4
        assert fetch(service.url, "POST").status == fetch(service.url, repeatable=False).status == 302


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "2130706433", "0x7f.1", "127.1", "[::ffff:127.0.0.1]"])
def test_loopback_is_refused_however_it_is_spelt(host):
    with in_turn() as service, pytest.raises(http.EgressRefused) as caught:
        fetch(f"http://{host}:{service.port}", allow=[])
    assert f"add {host}:{service.port} to REINS_EGRESS_ALLOW" in str(caught.value)
    assert not caught.value.sent
    assert not service.requests


def test_a_kept_connection_does_not_outlive_its_permission(settings):
    with in_turn(1) as service:
        settings.EGRESS_ALLOW = [service.host]
        fetch(service.url, allow=[])
        settings.EGRESS_ALLOW = []
        with pytest.raises(http.EgressRefused):
            fetch(service.url, allow=[])


def test_proxy_variables_are_ignored(monkeypatch):
    with in_turn() as proxy, in_turn(1) as service:
        monkeypatch.setenv("http_proxy", proxy.url)
        monkeypatch.setenv("no_proxy", "")
        assert fetch(service.url).text() == "1"


def test_tls_is_verified_against_the_name(tmp_path, monkeypatch):
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name.from_rfc4514_string("CN=localhost")
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(x509.SubjectAlternativeName([x509.DNSName("localhost")]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = tmp_path / "localhost.pem"
    encoding = serialization.Encoding.PEM
    private = key.private_bytes(encoding, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    pem.write_bytes(certificate.public_bytes(encoding) + private)
    serving = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    serving.load_cert_chain(pem)

    with Service(lambda request: 1, tls=serving) as service:
        url = f"https://localhost:{service.port}"
        with pytest.raises(http.Unreachable, match="not trusted") as caught:
            fetch(url)
        monkeypatch.setattr(connections, "tls_context", lambda: ssl.create_default_context(cafile=pem))
        assert fetch(url).text() == fetch(url).text() == "1"
        with pytest.raises(http.Unreachable, match="mismatch"):
            fetch(service.url)
    assert (caught.value.sent, caught.value.transient) == (False, False)
    assert len({request.client_port for request in service.requests}) == 1


def test_128_threads_each_get_their_own_answers():
    together = threading.Barrier(128)

    def echo(request):
        together.wait(30)
        return request.path

    with Service(echo) as service, ThreadPoolExecutor(128) as threads:
        texts = list(threads.map(lambda number: fetch(f"{service.url}/{number}", timeout=60).text(), range(384)))
    assert texts == [f'"/{number}"' for number in range(384)]
    assert [thread.name for thread in threading.enumerate()].count("http-deadlines") == 1
