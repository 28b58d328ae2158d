"""Builds with the real npm and pip, from an index on loopback."""

import gzip
import tarfile
from urllib.request import ProxyHandler, build_opener

import pytest

from support import trees
from support.targets import Builder

pytest_plugins = ["support.build_fixtures"]
pytestmark = [
    pytest.mark.tools, pytest.mark.host_paths,
    pytest.mark.trimmed_on("sanitized", "docker", "podman"),
]

COMMANDER = "require('commander').program.name('greet').version('1.2.3').parse()"
# Asks the proxy for a port of loopback that is not the index's.
PORT_PROBE = """
const proxy = new URL(process.env.HTTP_PROXY);
require('http').get({host: proxy.hostname, port: proxy.port, path: 'http://127.0.0.1:1/'},
                    answer => console.log('got', answer.resume().statusCode, process.env.TOKEN));
"""
PROJECT = """
[build-system]
requires = ["setuptools", "wheel"]
build-backend = "setuptools.build_meta"
[project]
name = "my-tool"
version = "1"
dependencies = ["hello"]
scripts = {another = "tool:main", my-tool = "tool:main"}
"""


def contents_of(archive):
    with tarfile.open(archive) as opened:
        for member in filter(tarfile.TarInfo.isfile, opened):
            data = opened.extractfile(member).read()
            yield gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data


@pytest.mark.kept_on("docker")
def test_npm_reaches_only_its_index_and_the_image_keeps_no_trace_of_it(vitro, on_host, work, index):
    target = trees.make(work / "target", {
        "package.json": {"bin": "cli.js", "dependencies": {"commander": "*"},
                         "scripts": {"postinstall": "node probe.js"}},
        "cli.js": COMMANDER, "probe.js": PORT_PROBE, "node_modules/stale/index.js": ""})
    registry = index.url.replace("//", "//me:password-1@")
    report = on_host(target, "-e", f"npm_config_registry={registry}", "--secret", "TOKEN",
                     env={"TOKEN": "token-2"})
    assert "got 403 ***" in report["log"]
    assert on_host.run(*report["command"], "--version") == "1.2.3\n"

    vitro("image", "export", on_host.name, "image.tar")
    everything = b"".join(contents_of(work / "image.tar"))
    assert b"node_modules/commander" in everything
    for trace in ("password-1", "token-2", "_PROXY=", index.url[7:], "node_modules/stale"):
        assert trace.encode() not in everything


def test_an_express_application_on_a_stored_base_serves(vitro, work, index, base_image, image_name):
    builder = Builder(vitro, image_name(), base_image("node"))
    trees.make(work, {"package.json": {"dependencies": {"express": "*"}},
                      "server.js": "require('express')().get('/', (_, out) => out.send('hello'))"
                                   ".listen(process.env.PORT)"})
    assert builder(".", *index.flags)["target_type"] == "node-web"
    server = vitro.start("--pull=never", "--image", builder.name, "--image-command",
                         "-p", "0:8080", "--wait-port", "8080")
    with build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{server.host_port(8080)}") as page:
        assert page.read() == b"hello"
    vitro("rm", server.id)


def test_requirements_are_installed_for_a_script(on_host, work, index):
    trees.make(work, {"requirements.txt": "# ours\r\nhello\r\n".encode("utf-16"),
                      "main.py": "import importlib.util as u; print(u.find_spec('hello').origin)"})
    assert on_host(".", *index.flags)["target_type"] == "python-cli"
    assert on_host.run().startswith("/app/.venv/")


def test_a_package_gives_the_command_that_it_declares(on_host, work, index):
    trees.make(work, {"pyproject.toml": PROJECT, "tool.py": "def main(): print('from the tool')"})
    report = on_host(".", *index.flags)
    assert (report["target_type"], report["command"]) == ("python-cli", ["/app/.venv/bin/my-tool"])
    assert 'ENTRYPOINT ["/app/.venv/bin/my-tool"]' in report["dockerfile"]
    assert on_host(".", *index.flags) == {**report, "reused": True}
    assert on_host.run() == "from the tool\n"
