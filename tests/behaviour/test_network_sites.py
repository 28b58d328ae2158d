"""An allowed server may host other sites. A connection must not ask for those."""

import queue
import ssl
from contextlib import suppress

import pytest

from support import tcp_servers
from support.internet import PUBLIC
from support.proxying import TO_PROXY, allow, attempt
from support.timing import WAIT_LIMIT

pytest_plugins = ["support.network_fixtures"]
pytestmark = [pytest.mark.any_engine, pytest.mark.any_user]

PORT = 8443
WAYS = {"tcp": f"nc good.test {PORT}", "connect": TO_PROXY}
CONNECT = f"CONNECT good.test:{PORT} HTTP/1.1\r\n\r\n".encode()


def hello(name):
    sent = ssl.MemoryBIO()
    with suppress(ssl.SSLWantReadError):
        ssl.create_default_context().wrap_bio(ssl.MemoryBIO(), sent, False, name).do_handshake()
    return sent.read()


def in_tiny_records(record):
    return b"".join(record[:3] + bytes([0, 1, byte]) for byte in record[5:])


def request(host, rest=b"\r\n"):
    return b"POST / HTTP/1.1\r\nHost: %s\r\n%s" % (host.encode(), rest)


GOOD = request("good.test", b"Transfer-Encoding: chunked\r\n\r\n2\r\nhi\r\n0\r\n\r\n")
# What is sent, and the protocol and the host of the refusal.
CASES = {
    "allowed name": (in_tiny_records(hello("www.good.test")) + b"more", None),
    "no name": (hello(PUBLIC), None),
    "other name": (hello("other.test"), ("tls", "other.test")),
    "split hello": (in_tiny_records(hello("other.test")), ("tls", "other.test")),
    "alert first": (b"\x15\3\1\0\2\1\x5a" + hello("other.test"), ("tls", "good.test")),
    "two requests, then frames": (GOOD + request(f"good.test:{PORT}") + b"\x81\0", None),
    "other protocol": (b"SSH-2.0-test\r\nHost: other.test\r\n\r\n", None),
    "other host": (request("other.test"), ("http", "other.test")),
    "later request": (GOOD + b"\r\n" + request("other.test"), ("http", "other.test")),
    "two hosts": (request("other.test", b"Host: good.test\r\n\r\n"), ("http", "good.test")),
    "whole URL": (f"GET http://other.test:{PORT}/ HTTP/1.0\n\n".encode(), ("http", "other.test")),
}


@pytest.fixture(scope="module")
def received(module_internet):
    """All that each connection brought."""
    streams = queue.Queue()
    tcp_servers.serve(module_internet, PORT, lambda far: streams.put(far.makefile("rb").read()))
    return streams


@pytest.mark.parametrize("way", WAYS)
def test_only_allowed_sites_can_be_asked_for(online, busybox, received, way):
    sandbox = online.start(*busybox, *allow(f"good.test:{PORT}", f"*.good.test:{PORT}"))
    for name, (sent, refusal) in CASES.items():
        # One byte at a time, so that it arrives in many segments.
        result = sandbox.result(f"dd bs=1 | {WAYS[way]}", "-i",
                                input=(CONNECT if way == "connect" else b"") + sent)
        got = received.get(timeout=WAIT_LIMIT)
        assert result["connections"] == [
            attempt("good.test", PUBLIC, PORT, way),
            *([attempt(refusal[1], None, PORT, refusal[0], False)] if refusal else [])], name
        if not refusal:
            assert got == sent, name
        elif refusal[0] == "tls":
            assert got == b"", name
        else:
            assert b"\n" not in got.removeprefix(GOOD + b"\r\n"), name
