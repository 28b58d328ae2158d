"""What the secret proxy does to HTTP, byte for byte. TLS plays no part, so the host is loopback."""

import base64
import gzip
import http.client
import io
import socket
import zlib

import pytest

from support.proxying import TO_PROXY
from support.secrets import PLAIN_PORT, VALUE

pytest_plugins = ["support.network_fixtures", "support.secret_fixtures"]
pytestmark = [pytest.mark.any_engine, pytest.mark.any_user, pytest.mark.trimmed_on("sanitized")]

HOST = f"127.0.0.1:{PLAIN_PORT}"
KEY = VALUE.encode()
START = f"/ HTTP/1.1\r\nHost: {HOST}\r\n"
GET = f"GET {START}\r\n"
OK = b"HTTP/1.1 200 OK\r\n"
CHUNKED = b"Transfer-Encoding: chunked\r\n\r\n"
UPGRADE = "Connection: Upgrade\r\nUpgrade: websocket\r\n"


@pytest.fixture
def exchange(run_online, internet, certificate):
    """Sends `request`, in which $KEY is expanded, to a server that answers with `pieces`.

    Returns what arrived, with the value in place of the placeholder. The value must not be in it.
    """
    def run(request, *pieces, closes=True):
        def script(_, client):
            client.connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            client.close_connection = closes
            for piece in pieces:
                client.wfile.write(piece)

        internet.sites[PLAIN_PORT].script = script
        program = f'echo $KEY; printf %s "CONNECT {HOST} HTTP/1.1\r\n\r\n{request}" | {TO_PROXY}'
        placeholder, rest = run_online(program, f"--secret=KEY@{HOST}").stdout.split(b"\n", 1)
        assert KEY[13:] not in rest and base64.b64encode(KEY)[20:] not in rest
        return rest.split(b"\r\n\r\n", 1)[1].replace(placeholder, KEY)

    return run


def parse(answer):
    class Connection:
        def makefile(self, *_):
            return io.BytesIO(answer)

    response = http.client.HTTPResponse(Connection())
    response.begin()
    return response


def chunks(body, size):
    parts = [body[at:at + size] for at in range(0, len(body), size)]
    return b"".join(b"%x\r\n%s\r\n" % (len(part), part) for part in parts) + b"0\r\n"


def frame(first, payload):
    return bytes([first, len(payload)]) + payload


def test_echo_is_replaced_in_status_headers_chunks_and_trailers(exchange):
    answer = exchange(GET, b"HTTP/1.1 103 Hints\r\nLink: %s\r\n\r\n" % KEY,
                      b"HTTP/1.1 302 %s\r\nLocation: /?%s\r\n" % (KEY, KEY), CHUNKED,
                      chunks(b"a %s%s." % (KEY, KEY), 1), b"Late: %s\r\n\r\n" % KEY)
    hints, final = answer.split(b"\r\n\r\n", 1)
    response = parse(final)
    assert hints.endswith(KEY) and final.endswith(b"0\r\nLate: %s\r\n\r\n" % KEY)
    assert (response.reason, response.headers["Location"]) == (VALUE, f"/?{VALUE}")
    assert response.read() == b"a %s%s." % (KEY, KEY)


def test_encoded_echo_is_overwritten_and_the_length_stays(exchange):
    escaped = [KEY.replace(b"_", escape) for escape in (b"%5F", b"\\u005f", b"&#95;")]
    body = b" ".join([*escaped, base64.b64encode(KEY)])
    response = parse(exchange(GET, OK, b"Content-Length: %d\r\n\r\n" % len(body), body))
    assert response.length == len(body)
    assert response.read().split()[:3] == [b"*" * len(text) for text in escaped]


@pytest.mark.parametrize("coding, compress", [
    (b"gzip", lambda body: gzip.compress(body[:30]) + gzip.compress(body[30:])),
    (b"deflate", zlib.compress),
    (b"deflate", lambda body: zlib.compress(body)[2:-4]),
], ids=["gzip", "zlib", "raw"])
def test_compressed_echo_is_replaced(exchange, internet, coding, compress):
    body = KEY + bytes(1 << 20) + KEY
    packed = compress(body)
    response = parse(exchange(f"GET {START}Accept-Encoding: br\r\n\r\n", OK,
                              b"Content-Encoding: %s\r\n" % coding,
                              b"Content-Length: %d\r\n\r\n" % len(packed), packed))
    assert "Content-Encoding" not in response.headers and response.read() == body
    assert internet.requests()[0].headers.get_all("Accept-Encoding") == ["identity"]


@pytest.mark.parametrize("head", [
    OK + b"Content-Encoding: br\r\n",
    OK + b"Content-Encoding: gzip\r\nContent-Encoding: gzip\r\n",
    OK + b"Transfer-Encoding: gzip, chunked\r\n",
    OK + b"Content-Length: 3\r\nContent-Length: 4\r\n",
    b"HTTP/1.1 206 Partial Content\r\n",
    b"HTTP/1.1 101 Switching\r\n" + UPGRADE.encode(),
    b"SSH-2.0\r\n",
])
def test_response_that_cannot_be_checked_is_not_passed_on(exchange, head):
    answer = exchange(GET, head + b"\r\nunchecked")
    assert answer.startswith(b"HTTP/1.1 502 vitro: ") and b"unchecked" not in answer


def test_response_that_is_cut_short_shows_no_part_of_the_value(exchange):
    answer = exchange(GET, OK + b"Content-Length: 999\r\n\r\nkey: " + KEY[:-1])
    assert answer.endswith(b"\r\n\r\nkey: ")


def test_ranges_other_protocols_and_trailers_do_not_reach_the_server(exchange, internet):
    exchange(f"POST {START}Range: bytes=0-3\r\nConnection: Upgrade\r\nUpgrade: h2c\r\n"
             "Transfer-Encoding: chunked\r\n\r\n2;x=$KEY\r\nok\r\n0\r\nHost: other.test\r\n\r\n",
             OK + b"\r\n")
    [request] = internet.requests()
    assert request.headers.keys() == ["Host", "Transfer-Encoding", "Accept-Encoding"]
    assert request.body == b"ok"


@pytest.mark.parametrize("request_, status", [
    (f"POST {START}Content-Length: 5\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n", 400),
    (f"POST {START}Transfer-Encoding: gzip, chunked\r\n\r\n0\r\n\r\n", 400),
    (f"POST {START}Transfer-Encoding : chunked\r\n\r\n0\r\n\r\n", 400),
    (f"CONNECT other.test:80 HTTP/1.1\r\nHost: {HOST}\r\n\r\n", 400),
    ("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n", 400),
    (f"GET {START}Host: other.test\r\n\r\n", 421),
    ("GET / HTTP/1.0\r\n\r\n", 421),
    (f"GET http://other.test/ HTTP/1.1\r\nHost: {HOST}\r\n\r\n", 421),
])
def test_ambiguous_request_is_refused(exchange, internet, request_, status):
    assert parse(exchange(request_, OK + b"\r\n")).status == status and not internet.requests()


def test_every_request_of_a_connection_is_checked(exchange, internet):
    answer = exchange(f"PUT {START}A: $KEY\r\nExpect: 100-continue\r\nContent-Length: 2\r\n\r\nok"
                      f"GET {START}A: 1 $KEY 2 $KEY\r\n\r\n"
                      "GET / HTTP/1.1\r\nHost: other.test\r\nA: $KEY\r\n\r\n",
                      b"HTTP/1.1 304 Same\r\nContent-Length: 9\r\n\r\n", closes=False)
    assert [line[9:12] for line in answer.splitlines() if line.startswith(b"HTTP/")] == [
        b"100", b"304", b"304", b"421"]
    assert [seen.headers["A"] for seen in internet.requests()] == [VALUE, f"1 {VALUE} 2 {VALUE}"]


def test_websocket_passes_frames_and_its_echo_is_replaced(exchange, internet):
    head = b"HTTP/1.1 101 Switching\r\n" + UPGRADE.encode() + b"\r\n"
    answer = exchange(
        f"GET {START}{UPGRADE}Sec-WebSocket-Extensions: permessage-deflate\r\nA: $KEY\r\n\r\n",
        head + frame(0x81, KEY), frame(0x01, b"a " + KEY[:30]), frame(0x89, KEY),
        frame(0x80, KEY[30:]), frame(0xc1, b"compressed"))
    assert answer == (head + frame(0x81, KEY) + frame(0x01, b"a ") + frame(0x89, KEY)
                      + frame(0x80, KEY))
    [request] = internet.requests()
    assert request.headers["A"] == VALUE and "Sec-WebSocket-Extensions" not in request.headers
