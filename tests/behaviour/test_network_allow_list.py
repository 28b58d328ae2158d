"""--allow-host: what the filter lets through, what it refuses, and what it reports."""

import os

import pytest

from support import leaks
from support.internet import LINK_LOCAL, LOOPBACK, OTHER_PUBLIC, PRIVATE, PUBLIC
from support.timing import WAIT_LIMIT, wait_for
from support.proxying import TO_PROXY, allow, ask, attempt, get, tunnel

pytest_plugins = ["support.network_fixtures"]
pytestmark = pytest.mark.trimmed_on("docker")


@pytest.fixture
def served(online, busybox):
    return online.start(*busybox, *allow("good.test"))


@pytest.mark.kept_on("kubernetes")
def test_listed_host_is_reached_and_another_is_refused_by_name(run_online, internet, engine):
    result = run_online.result("export http_proxy=$HTTP_PROXY; "
                               "wget -qO- http://good.test/; wget -qO- http://other.test/",
                               *allow("good.test"))
    assert result["stdout"] == f"reached {PUBLIC}\n"
    assert "403 vitro: other.test:80 is not on the sandbox's allow-list" in result["stderr"]
    assert "other.test:80" in result["message"] and "--allow-host" in result["message"]
    isolation = {"enforced_by": "none", "open": True} if engine == "kubernetes" else {}
    assert result["network"] == {"mode": "allow_list", "enforced_by": "namespace", **isolation}
    assert result["connections"] == [attempt("good.test", PUBLIC),
                                     attempt("other.test", None, allowed=False)]
    assert internet.names.asked == ["good.test"]
    assert [request.address for request in internet.requests()] == [PUBLIC]


@pytest.mark.any_engine
@pytest.mark.parametrize("rules, host, port, address, allowed", [
    ("GOOD.test.", "good.test", 80, PUBLIC, True),
    ("good.test", "good.test", 8080, None, False),
    ("good.test:8080", "good.test", 8080, PUBLIC, True),
    ("*.good.test", "www.good.test", 80, PUBLIC, True),
    ("*.good.test", "notgood.test", 80, None, False),
    ("*", OTHER_PUBLIC, 80, OTHER_PUBLIC, True),
    ("*", "loop.good.test", 80, LOOPBACK, False),
    ("*", "2130706433", 80, LOOPBACK, False),
    ("*", LINK_LOCAL, 80, LINK_LOCAL, False),
    ("*.good.test", "private.good.test", 80, PRIVATE, False),
    ("*.good.test", "mixed.good.test", 80, PUBLIC, True),
    (f"*.good.test {PRIVATE}", "private.good.test", 80, PRIVATE, True),
    ("link.good.test", "link.good.test", 80, LINK_LOCAL, True),
    ("localhost", "localhost", 80, LOOPBACK, True),
])
def test_rules_bind_plain_http_and_tunnels_alike(run_online, internet, rules, host, port, address,
                                                 allowed):
    result = run_online.result(
        f'printf %s "$PLAIN" | {TO_PROXY}; printf %s "$TUNNEL" | {TO_PROXY}',
        *allow(*rules.split()), "-e", b"PLAIN=" + get(f"http://{host}:{port}/"),
        "-e", b"TUNNEL=" + tunnel(f"{host}:{port}"))
    assert result["connections"] == [attempt(host, address, port, protocol, allowed)
                                     for protocol in ("http", "connect")]
    assert result["stdout"].count(
        f"reached {address}" if allowed else f"403 vitro: {host}:{port} ") == 2
    assert [request.address for request in internet.requests()] == [address] * 2 * allowed


@pytest.mark.any_engine
@pytest.mark.parametrize("host, port, address, words", [
    ("unknown.test", 80, None, "cannot resolve unknown.test"),
    ("good.test", 81, PUBLIC, "cannot reach good.test:81: Connection refused"),
])
def test_allowed_host_that_is_not_there_is_a_bad_gateway(run_online, host, port, address, words):
    result = ask(run_online, get(f"http://{host}:{port}/"), f"{host}:{port}")
    assert result["stdout"].startswith(f"HTTP/1.1 502 vitro: {words}\r\n")
    assert result["connections"] == [attempt(host, address, port)]


@pytest.mark.parametrize("is_chunked", [False, True])
def test_upload_arrives_whole(run_online, internet, is_chunked):
    body = os.urandom(1 << 20)
    framed = b"Content-Length: %d\r\n\r\n%s" % (len(body), body)
    if is_chunked:
        framed = (b"Transfer-Encoding: chunked\r\n\r\n3;a=b\r\n%s\r\n%X\r\n%s\r\n0\r\nA: b\r\n\r\n"
                  % (body[:3], len(body) - 3, body[3:]))
    result = ask(run_online, b"PUT http://good.test/ HTTP/1.1\r\n" + framed, "good.test")
    assert result["stdout"].endswith(f"reached {PUBLIC}\n")
    assert [request.body == body for request in internet.requests()] == [True]


@pytest.mark.any_engine
def test_refused_upload_can_finish_and_read_why(run_online):
    result = run_online.result("""
        { printf 'PUT http://other.test/ HTTP/1.1\\r\\nContent-Length: 8388608\\r\\n\\r\\n'
          head -c 8388608 /dev/zero; } >request
        nc 127.0.0.1 ${HTTP_PROXY##*:} -e sh -c 'cat request && cat >answer'; cat answer
        """, *allow("good.test"))
    assert result["stdout"].startswith("HTTP/1.1 403 vitro: other.test:80 ")


@pytest.mark.any_engine
@pytest.mark.parametrize("rest", [b"\r\n", b"Content-Length: 2\r\n\r\nhi",
                                  b"Transfer-Encoding: chunked\r\n\r\n2\r\nhi\r\n0\r\n\r\n"])
def test_second_request_and_false_host_header_go_nowhere(run_online, internet, rest):
    first = b"POST http://good.test/stubborn HTTP/1.1\r\nHost: other.test\r\n" + rest
    result = ask(run_online, first + get("http://other.test/"), "good.test")
    assert result["stdout"].endswith("go on\n")
    [request] = internet.requests()
    assert request.headers.get_all("Host") == ["good.test"]


@pytest.mark.any_engine
@pytest.mark.parametrize("sent, status", [
    (b"\x16\x03\x01\0\n\n", 400),
    (b"PUT http://good.test/ HTTP/1.1\nContent-Length: 1\nTransfer-Encoding: chunked\n\n", 400),
    (b"GET http://good.test/ HTTP/1.1\r\nA: " + b"a" * 70000 + b"\r\n\r\n", 431),
], ids=["not HTTP", "two lengths", "long head"])
def test_bad_request_is_answered_and_goes_nowhere(run_online, internet, sent, status):
    assert ask(run_online, sent, "good.test")["stdout"].startswith(f"HTTP/1.1 {status} vitro: ")
    assert not internet.requests()


@pytest.mark.any_engine
@pytest.mark.any_user
def test_request_that_the_proxy_rejects_is_not_recorded_as_allowed(run_online):
    result = run_online.result(f"{TO_PROXY}; false", *allow("good.test"),
                               input=get("https://good.test/"))
    assert result["stdout"].startswith("HTTP/1.1 400 vitro: ")
    assert result["connections"] == [attempt("good.test", None, 443, allowed=False)]
    assert "--allow-host" not in str(result["message"])


@pytest.mark.any_engine
def test_secret_in_a_host_name_is_masked(run_online):
    result = run_online.result("wget -qO- http://$KEY.other.test/", *allow("good.test"),
                               "--secret", "KEY", env={"KEY": "Hunter2Hunter2"})
    assert [entry["host"] for entry in result["connections"]] == ["***.other.test"]
    assert "hunter2" not in result["message"].lower()


def test_each_exec_reports_its_own_attempts(served):
    assert served.result("wget -qO- http://good.test/")["connections"] == [
        attempt("good.test", PUBLIC, protocol="tcp")]
    assert served.result("true")["connections"] == []
    many = served.result("for i in $(seq 20); do wget -qO- http://good.test/ & done; wait")
    assert many["stdout"] == f"reached {PUBLIC}\n" * 20 and len(many["connections"]) == 20


@pytest.mark.persistent
def test_list_holds_after_a_restart(served, online):
    online("restart", served.id)
    result = served.result("wget -qO- http://other.test/; wget -qO- http://good.test/")
    assert [entry["allowed"] for entry in result["connections"]] == [False, True]
    assert result["stdout"] == f"reached {PUBLIC}\n"


def test_killing_vitro_ends_its_connections(run_online, internet, marker):
    with internet.socket() as listener:
        listener.bind((PUBLIC, 0))
        listener.listen()
        listener.settimeout(WAIT_LIMIT)
        target = f"{PUBLIC}:{listener.getsockname()[1]}"
        running = run_online.spawn(f"wget -qO- http://{target}/ & {marker}", *allow(target))
        with listener.accept()[0] as held:
            footprint = leaks.Footprint(marker.wait_for()[0])
            running.process.kill()
            held.settimeout(listener.gettimeout())
            assert held.makefile("rb").read().startswith(b"GET / ")
    footprint.wait_until_gone()
    wait_for(lambda: not internet.processes(), "the filter's processes to end")


@pytest.mark.any_engine
@pytest.mark.parametrize("value, words", [
    ("https://good.test/path", "write it as good.test:443"),
    *((value, "is not a host to allow")
      for value in ["", "good.test:0", "*good.test", "10.0.0.0/8", "a.test,b.test", "@cargo"]),
])
def test_bad_rule_is_a_usage_error(run, value, words):
    error = run.error("true", *allow(value))
    assert error["kind"] == "usage" and words in error["stderr"]
