"""The official TypeScript clients, and the examples of docs/guides/mcp.md."""

import json
import os
import re
import shutil
import sys

import pytest

from support import PROJECT, npm

pytestmark = [pytest.mark.tools, pytest.mark.any_engine, pytest.mark.trimmed_on("sanitized")]

SOURCE = PROJECT / "tests/mcp-clients"


@pytest.fixture(scope="session")
def clients(build):
    """Installed into the build directory, and again whenever package.json changes."""
    with npm.installed(SOURCE, build / "mcp-clients") as directory:
        for script in SOURCE.glob("*.js"):
            os.replace(shutil.copy(script, directory / "draft"), directory / script.name)
    return directory


@pytest.mark.parametrize("script, settings", [
    ("sdk-1.js", {}),
    ("client-2.js", {"NEGOTIATION": "auto", "EXPECTED_REVISION": "2026-07-28"}),
    ("client-2.js", {"NEGOTIATION": "legacy", "EXPECTED_REVISION": "2025-11-25"}),
])
def test_an_official_client_uses_every_tool(vitro, busybox, clients, script, settings):
    done = vitro.tool("node", clients / script, vitro.path, "mcp", *busybox, env=settings)
    tools = json.loads(done.out)
    assert sorted(tools["used"]) == sorted(tools["listed"])


def examples(language):
    page = (PROJECT / "docs/guides/mcp.md").read_text()
    return re.findall(f"```{language}\n(.*?)```", page, re.S)


def test_the_python_example_runs(vitro):
    [example] = examples("python")
    assert len(example.splitlines()) <= 10
    script = example + """
print(json.dumps([run_command("cat", "hi"), run_command("true"), run_command("echo no; exit 3"),
                  run_command("true", timeout="soon")]))"""
    path = f"{vitro.path.parent}:{os.environ['PATH']}"
    *answers, error = json.loads(vitro.tool(sys.executable, "-c", script, env={"PATH": path}).out)
    assert answers == ["hi", "(No output)", "Failed: exit code 3\nno\n"]
    assert "--timeout" in error


def test_the_configurations_start_the_server(vitro):
    for example in examples("json"):
        [servers] = json.loads(example).values()
        assert vitro(*servers["vitro"]["args"]).err == ""
