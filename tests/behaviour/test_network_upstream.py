"""--allow-host for a caller who is behind a proxy."""

import base64

import pytest

from support.internet import LOOPBACK, OTHER_PUBLIC, PRIVATE, PUBLIC
from support.proxying import allow, ask, attempt, get, tunnel

pytest_plugins = ["support.network_fixtures"]
pytestmark = pytest.mark.any_engine

PROXY = f"http://alice:open%20sesame@{PRIVATE}:3128/"
BEHIND = {"http_proxy": PROXY, "HTTPS_PROXY": PROXY}
LOGIN = "Basic " + base64.b64encode(b"alice:open sesame").decode()


def test_plain_http_uses_the_proxy_with_only_the_callers_credentials(run_online, internet):
    sent = b"GET http://far.test/a?b HTTP/1.1\r\nProxy-Authorization: mine\r\n\r\n"
    result = ask(run_online, sent, "far.test", env=BEHIND)
    assert result["stdout"].endswith("from upstream\n")
    assert result["connections"] == [attempt("far.test", None)]
    [request] = internet.requests()
    assert request.line == "GET http://far.test/a?b HTTP/1.1"
    assert request.headers.get_all("Proxy-Authorization") == [LOGIN]


def test_tunnel_uses_the_proxy(run_online, internet):
    result = ask(run_online, tunnel("far.test:80"), "far.test", env=BEHIND)
    assert result["stdout"].endswith(f"reached {OTHER_PUBLIC}\n")
    assert {request.line: request.headers["Proxy-Authorization"] for request in internet.requests()
            } == {"CONNECT far.test:80 HTTP/1.1": LOGIN, "GET / HTTP/1.0": None}


def test_refusal_by_the_proxy_is_passed_on(run_online):
    result = ask(run_online, tunnel("far.test:443"), "far.test", env=BEHIND)
    assert "502 vitro: the upstream proxy answered 407 for far.test:443" in result["stdout"]


def test_proxy_credentials_stay_outside(run_online):
    assert "alice:" not in run_online.output("env", *allow("*"), env=BEHIND)


@pytest.mark.parametrize("host", ["other.test", "mixed.good.test"])
def test_refused_request_never_reaches_the_proxy(run_online, internet, host):
    result = ask(run_online, get(f"http://{host}/"), "*.good.test", env=BEHIND)
    assert result["stdout"].startswith("HTTP/1.1 403") and not internet.requests()


@pytest.mark.parametrize("no_proxy, host, answer", [
    ("a.test, .good.test", "www.good.test", f"reached {PUBLIC}"),
    ("good.test", "notgood.test", "from upstream"),
    ("10.0.0.0/8", PRIVATE, f"reached {PRIVATE}"),
    ("", "localhost", f"reached {LOOPBACK}"),
])
def test_no_proxy_and_loopback_bypass_the_proxy(run_online, no_proxy, host, answer):
    result = ask(run_online, get(f"http://{host}/"), host, env={**BEHIND, "no_proxy": no_proxy})
    assert result["stdout"].endswith(f"{answer}\n")


@pytest.mark.parametrize("proxy", [f"socks5://alice:sesame@{PRIVATE}",
                                   f"http://alice:12#sesame@{PRIVATE}"])
def test_unusable_proxy_is_an_error(run_online, proxy):
    error = run_online.error("true", *allow("*"), env={"https_proxy": proxy})
    assert error["kind"] == "usage"
    assert "https_proxy" in error["stderr"] and "sesame" not in error["stderr"]
