"""-p and --wait-port."""

import random
import socket
import struct
from contextlib import ExitStack, suppress

import pytest

from support import loopback
from support.timing import CONCURRENT_CALLS, wait_for
from support.running import Reader

pytestmark = pytest.mark.trimmed_on("podman", "guest")


def echo_server(address="127.0.0.1", port=80):
    """Sends back what it gets, and then "bye"."""
    return ["guest", "listen", address, str(port)]


@pytest.fixture
def server(start):
    return start("-p", "0:80", "--wait-port", "80", program=echo_server())


@pytest.mark.parametrize("address", ["127.0.0.1", "0.0.0.0", "::1", "::"])
def test_port_reaches_whatever_the_server_listens_on(start, address):
    sandbox = start("-p", "127.0.0.1:0:80", "--wait-port", "80", program=echo_server(address))
    assert loopback.exchange(sandbox.host_port(80), b"hello ") == b"hello bye"


@pytest.mark.native
def test_port_is_on_the_hosts_loopback_only_and_gives_the_sandbox_no_network(server):
    suffix = f":{server.host_port(80):04X}"
    with open("/proc/net/tcp") as table:
        listening = [row[1] for row in map(str.split, table) if row[3] == "0A"]
    assert [address for address in listening if address.endswith(suffix)] == ["0100007F" + suffix]
    assert [line.split()[1] for line in server.lines("ip -o link | grep UP; ip route")] == ["lo:"]


@pytest.mark.kept_on("kubernetes")
def test_run_publishes_a_port_for_as_long_as_it_runs(run):
    running = run.spawn(echo_server(), "-p", "0:80")
    said = Reader(running.process.stderr.fileno())
    said.until(b"127.0.0.1:")
    port = int(said.until(b"\n"))
    running.stdout.until(b"listening\n")
    assert loopback.exchange(port, b"") == b"bye"
    running.process.terminate()
    running.finish(status=None)
    assert loopback.is_free(port)


def test_each_port_leads_to_its_own_server(start):
    sandbox = start("-p", "0:80", "-p", "0:81", "--wait-port", "80", "--wait-port", "81",
                    program="httpd -p 81 -h /srv; guest listen 127.0.0.1 80")
    request = b"GET /note HTTP/1.0\r\n\r\n"
    assert loopback.exchange(sandbox.host_port(80), request) == request + b"bye"
    assert loopback.exchange(sandbox.host_port(81), request).endswith(b"from the image\n")


def test_large_exchange_is_exact_and_a_half_close_gets_through(server):
    data = random.randbytes(4 << 20)
    same = loopback.exchange(server.host_port(80), data) == data + b"bye"
    assert same


def test_reset_from_either_side_does_not_pass_for_an_end(start):
    sandbox = start("-p", "0:80", "--wait-port", "80",
                    program=["guest", "listen-rudely", "127.0.0.1", "80"])
    port = sandbox.host_port(80)
    with loopback.connect(port) as client, client.makefile("rb") as replies:
        client.sendall(b"x.")
        assert replies.read(1) == b"x"
        with pytest.raises(ConnectionResetError):
            replies.read()
    with loopback.connect(port) as client:
        client.sendall(b"x")
        assert client.recv(1) == b"x"
        client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    sandbox.wait_for_log("read ECONNRESET")


def test_connections_do_not_wait_for_one_that_is_stalled(server):
    port = server.host_port(80)
    with ExitStack() as stack:
        stalled, *clients = [stack.enter_context(loopback.connect(port))
                             for _ in range(1 + CONCURRENT_CALLS)]
        stalled.settimeout(0.2)
        with suppress(TimeoutError):
            for _ in range(64):
                stalled.sendall(bytes(1 << 20))
        for n, client in enumerate(clients):
            client.sendall(bytes([n]))
        assert [client.recv(1)[0] for client in clients] == list(range(len(clients)))
        assert server.output("echo alive") == "alive\n"


def test_connection_is_closed_until_a_server_listens(start):
    sandbox = start("-p", "0:80")
    port = sandbox.host_port(80)
    with suppress(ConnectionResetError), loopback.connect(port) as client:
        assert client.recv(1) == b""
    sandbox.spawn(echo_server()).stdout.until(b"listening\n")
    assert loopback.exchange(port, b"") == b"bye"


def test_busy_port_is_named_and_leaves_nothing(vitro, busybox, run):
    with loopback.listener() as holder:
        port = loopback.port_of(holder)
        for error in (vitro.error("start", *busybox, "-p", f"{port}:80"),
                      run.error("true", "-p", f"{port}:80")):
            assert error["kind"] == "port_in_use" and str(port) in error["message"]
    assert vitro.report("ls") == []


@pytest.mark.persistent
def test_stop_frees_the_port_and_restart_takes_it_again(vitro, start):
    port = loopback.free_port()
    sandbox = start("-p", f"{port}:80", "--wait-port", "80", program=echo_server())
    assert sandbox.inspect()["ports"] == [{"host_port": port, "sandbox_port": 80}]
    with loopback.connect(port) as client:
        client.sendall(b"x")
        assert client.recv(1, socket.MSG_WAITALL) == b"x"
        vitro("stop", sandbox.id)
    wait_for(lambda: loopback.is_free(port), "the port to be free")
    vitro("restart", sandbox.id)
    assert loopback.exchange(port, b"") == b"bye"


def test_wait_port_waits_for_a_slow_server_and_needs_no_p(start):
    sandbox = start("--wait-port", "80", program="sleep 1; exec guest listen 127.0.0.1 80")
    assert sandbox.output(["guest", "connect", "80"]) == "connected\n"


@pytest.mark.parametrize("rest", [["false"], ["--wait-timeout", "200ms", "guest", "idle"]],
                         ids=["server ends", "time runs out"])
def test_port_that_never_opens_fails_the_start(vitro, busybox, rest):
    assert "8123" in vitro.error_text("start", *busybox, "--wait-port", "8123", *rest)
    assert not [entry for entry in vitro.report("ls") if entry["state"] == "running"]


def test_server_that_ends_before_it_listens_has_its_output_shown(vitro, busybox):
    said = vitro.error_text("start", *busybox, "--wait-port", "80", "sh", "-c",
                            "echo no such module >&2; exit 1")
    assert "exited with status 1" in said
    assert "no such module" in said
