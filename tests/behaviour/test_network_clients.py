"""curl, Git, pip and npm through --allow-host, over TLS."""

import shutil

import pytest

from support import packages
from support.cli import Launcher
from support.internet import PUBLIC
from support.proxying import allow, attempt

pytest_plugins = ["support.network_fixtures"]
pytestmark = [pytest.mark.tools, pytest.mark.host_paths, pytest.mark.trimmed_on("sanitized")]

# Each prints hello.
FETCHES = {
    "curl": "curl -fsS --cacert ca.pem https://$SITE/file",
    "git": "git -c http.sslCAInfo=$PWD/ca.pem clone -q https://$SITE/hello.git && cat hello/file",
    "pip": "/usr/bin/python3 -m pip install -q --retries 1 --disable-pip-version-check "
           "--cert ca.pem -i https://$SITE/simple -t . hello && cat hello.py",
    "npm": "npm install --no-audit --no-update-notifier --fetch-retries 0 --cafile ca.pem "
           "--registry https://$SITE hello >&2 && cat node_modules/hello/file",
}


@pytest.fixture(scope="module")
def certificate(module_internet):
    module_internet.files.update({
        "/file": b"hello\n", **packages.for_git(module_internet.directory / "git"),
        **packages.for_pip(), **packages.for_npm("https://good.test")})
    return module_internet.serve_tls()


@pytest.mark.parametrize("tool", FETCHES)
def test_client_fetches_from_one_server_and_is_refused_by_another(online, internet, certificate,
                                                                  tool):
    def fetch(site):
        return Launcher(online, "run").result(FETCHES[tool], *allow("good.test"),
                                              "--copy", "ca.pem", "-e", f"SITE={site}")

    shutil.copy(certificate, online.cwd / "ca.pem")
    refused = fetch("other.test")
    assert refused["exit_code"] and "403" in refused["stderr"], refused
    assert "other.test:443" in refused["message"] and not internet.requests()
    assert refused["connections"][0] == attempt("other.test", None, 443, "connect", False)

    fetched = fetch("good.test")
    assert (fetched["exit_code"], fetched["stdout"]) == (0, "hello\n"), fetched
    assert fetched["connections"][0] == attempt("good.test", PUBLIC, 443, "connect")
