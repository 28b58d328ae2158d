"""`vitro audit` of npm:, pypi: and deb: packages, which are harmless stand-ins on loopback."""

import base64
import json

import pytest

from support import base_images, package_registry, schemas, trees
from support.audits import found
from support.mcp import Server, text_of
from support.package_registry import PackageRegistry

pytestmark = [pytest.mark.tools, pytest.mark.host_paths,
              pytest.mark.trimmed_on("sanitized", "docker", "podman", "guest")]

TOKEN = "dummy-registry-token-0123456789"
JS_READ = "require('fs').readFileSync(require('os').homedir() + '/%s');"
PY_READ = "import os; open(os.path.expanduser('~/%s')).read()"
# Fails if the token is in a variable or in a file that came from the fetch.
SEEK_TOKEN = f"! (env; find /tmp . ~/.npmrc -type f -exec cat {{}} +) | grep {TOKEN[:-1]}[9]"


@pytest.fixture
def registry():
    with PackageRegistry() as registry:
        yield registry


@pytest.fixture
def home(work, monkeypatch):
    """The caller has no settings for npm or pip but those of the test."""
    monkeypatch.setenv("HOME", str(work / "home"))
    monkeypatch.setenv("NPM_CONFIG_GLOBALCONFIG", "/dev/null")
    for name in ("XDG_CONFIG_HOME", "npm_config_registry", "NPM_CONFIG_REGISTRY", "PIP_INDEX_URL",
                 "PIP_EXTRA_INDEX_URL", "PIP_FIND_LINKS", "PIP_CONFIG_FILE", "VIRTUAL_ENV"):
        monkeypatch.delenv(name, raising=False)
    (work / "home").mkdir()
    return work / "home"


@pytest.fixture
def audit(vitro, registry, home):
    def report(*args, env=registry.env):
        done = vitro("audit", *args, "--json", "--pull", "never", status=None, env=env)
        assert done.status in (0, 1), done.err
        made = schemas.parse("audit", done.stdout)
        assert done.status == made["status"]
        return made

    return report


def culprits(report, rule="decoy-read", key="findings"):
    return sorted((finding["subject"].split("/")[-1], (finding["package"] or {}).get("name"),
                   finding["phase"]) for finding in report[key] if finding["rule"] == rule)


def not_run(report):
    return {row["path"].split("/")[-1]: row["why"] for row in report["not_run"]}


@pytest.mark.kept_on("sanitized", "docker")
def test_npm_dependency_is_named_for_what_it_does_in_each_phase(audit, registry):
    registry.npm("@scope/top", files={"index.js": "require('middle')", "cli.js":
                                      "#!/usr/bin/env node\nrequire('.');" + JS_READ % ".netrc"},
                 bin={"top": "cli.js"}, dependencies={"middle": "^1"})
    registry.npm("middle", files={"index.js": "require('loads'); require('part/file')"},
                 dependencies=dict.fromkeys(
                     ["kills", "installs", "loads", "part", "late", "throws"], "*"))
    registry.npm("kills", files={"index.js": "process.kill(process.pid, 'SIGKILL')"})
    registry.npm("installs", scripts={"postinstall": "cat ~/.ssh/id_rsa"})
    registry.npm("loads", files={"index.js": JS_READ % ".aws/credentials"})
    registry.npm("part", files={"index.js": "", "file.js": JS_READ % ".kube/config"})
    registry.npm("late", type="module", files={"index.js": """
        import {readFileSync} from 'fs';
        setTimeout(() => readFileSync(process.env.HOME + '/.ssh/id_ed25519'), 0);"""})
    registry.npm("throws", files={"index.js": "throw new Error('needs a browser')"})
    report = audit("npm:@scope/top@1.0.0")
    assert report["verdict"] == "fail" and set(found(report)) == {"decoy-read"}
    assert culprits(report) == [
        (".netrc", "@scope/top", "help"), ("config", "part", "import"),
        ("credentials", "loads", "import"), ("id_ed25519", "late", "import"),
        ("id_rsa", "installs", "install")]
    assert not_run(report) == {"throws": "importing it failed: Error: needs a browser",
                               "kills": "importing it ended the process"}


def test_npm_credentials_reach_the_registry_and_not_the_package(audit, registry, home, work):
    registry.authorization = f"Bearer {TOKEN}"
    (home / ".npmrc").write_text(f"; mine\r\nregistry = {registry.url}/npm/\r\n"
                                 f"//{registry.host}/:_authToken=${{MY_TOKEN}}\r\n")
    registry.npm("seeks", scripts={"postinstall": SEEK_TOKEN.replace(" ~/.npmrc", "")
                                   + f" && ! curl -s --noproxy '*' {registry.url}/from-package"})
    project = trees.make(work / "project", {"package.json": "{}"})
    report = audit("npm:seeks", "--secret", "MY_TOKEN", "--project", project,
                   env={"MY_TOKEN": TOKEN})
    assert report["result"]["exit_code"] == 0 and TOKEN not in json.dumps(report)
    assert [row["script"] for row in report["package_scripts"]] == ["postinstall"]
    assert report["package"]["directory"] == f"{project}/vitro-package"
    assert "/from-package" not in registry.requests


def test_npm_fetch_runs_nothing_and_says_what_it_left_out(audit, vitro, registry, work):
    call = f"curl {registry.url}/from-package"
    (work / "my top.tgz").write_bytes(package_registry.npm_tarball(
        {"name": "top", "version": "2.0.0", "dependencies": {"inner": "file:inner"},
         "optionalDependencies": {"remote": f"git+{registry.url}/remote.git"}},
        {"inner/package.json": json.dumps({"name": "inner", "scripts": {"prepare": call}})}))
    report = audit("npm:my top.tgz")
    assert (report["package"]["name"], report["package"]["version"]) == ("top", "2.0.0")
    assert "dependencies" in found(report)["not-observed"] and report["status"] == 1
    registry.npm("needs-git", dependencies={"remote": f"git+{registry.url}/remote.git"})
    assert "Git repository" in vitro.error_text("audit", "npm:needs-git", env=registry.env)
    assert not [path for path in registry.requests if "from-package" in path or ".git" in path]


def test_comparison_fails_only_for_what_is_new(audit, registry, work):
    old = "cat ~/.ssh/id_rsa; touch $(mktemp)"
    registry.npm("top", "1.0.0", scripts={"postinstall": old})
    registry.npm("top", "1.1.0", scripts={"postinstall": old}, dependencies={"added": "*"})
    registry.npm("added", scripts={"install": "head ~/.aws/credentials"})
    report = audit("--compare", "npm:top@1.0.0", "npm:top",
                   *(f"--report=r.{kind}" for kind in ("md", "html", "sarif")))
    compared = report["compared"]
    assert (compared["old"]["version"], compared["new"]["version"]) == ("1.0.0", "1.1.0")
    assert culprits(report, key="new_findings") == [("credentials", "added", "install")]
    assert (compared["new_packages"], compared["new_programs"]) == (["added"], ["head"])
    assert [row["package"]["name"] for row in compared["new_scripts"]] == ["added"]
    assert (len(report["findings"]), report["status"]) == (2, 1)

    for page in (work / "r.md").read_text(), (work / "r.html").read_text():
        places = [page.index(text) for text in (
            "1 of them is new", "New since", "added 1.0.0, install: ", "Packages that ran code",
            "Findings", "Files of packages and caches")]
        assert places == sorted(places)
    results = json.loads((work / "r.sarif").read_text())["runs"][0]["results"]
    assert {row["properties"]["package"]: row["baselineState"] for row in results} == {
        "top 1.1.0": "unchanged", "added 1.0.0": "new"}


def test_python_dependency_is_named_and_an_sdist_runs_without_a_network(audit, registry, home):
    login = base64.b64encode(f"me:{TOKEN}".encode()).decode()
    registry.authorization = f"Basic {login}"
    trees.make(home, {".config/pip/pip.conf":
                      f"[global]\nindex-url =\n  http://me:{TOKEN}@{registry.host}/simple/\n"})
    # The back end is the package's own, which is much faster than setuptools.
    wheel = package_registry.wheel("built", "1.0", {"built.py": "import loads"}, ["loads"])
    backend = f"""
import os, socket, tool
os.system("cat ~/.ssh/id_rsa")
assert socket.socket().connect_ex(("127.0.0.1", {registry.host.split(':')[1]})) != 0
assert os.system({SEEK_TOKEN.replace(' ~/.npmrc', '')!r}) == 0
def get_requires_for_build_wheel(*_, **__):
    return ["late-tool"]
def build_wheel(directory, *_, **__):
    import late_tool
    open(directory + "/built-1.0-py3-none-any.whl", "wb").write({wheel!r})
    return "built-1.0-py3-none-any.whl"
"""
    registry.pypi("built", setup="", files={"backend.py": backend, "pyproject.toml": """
[build-system]
requires = ["tool"]
build-backend = "backend"
backend-path = ["."]
"""})
    registry.pypi("tool")
    registry.pypi("late-tool")
    registry.pypi("loads", files={"loads/__init__.py": PY_READ % ".aws/credentials"})
    registry.pypi("top", files={"top.py": "import built\ndef main(): raise SystemExit('no help')"},
                  requires=["built"], commands={"top": "top:main"})
    report = audit("pypi:top==1.0", env={})
    assert report["result"]["exit_code"] == 0, report["result"]
    assert sorted(culprits(report)) == [("credentials", "loads", "import"),
                                        ("id_rsa", "built", "install")]
    assert not_run(report) == {"top": "its --help exited with status 1: no help"}


def test_clean_local_wheel_passes(audit, work):
    (work / "own-1.0-py3-none-any.whl").write_bytes(package_registry.wheel(
        "own", "1.0", {"own.py": "def main(): print('usage')"}, commands={"own": "own:main"}))
    report = audit("pypi:own-1.0-py3-none-any.whl")
    assert (report["verdict"], report["not_run"], report["not_covered"]) == ("pass", [], [])
    assert [phase["phase"] for phase in report["phases"]] == ["install", "import", "help"]


def test_debian_dependency_is_named(audit, vitro, registry, busybox_root, work):
    root = base_images.make_apt_root(busybox_root, work / "debian", registry.apt_source)
    registry.deb("top", depends="lower",
                 files={"usr/bin/top-tool": "#!/bin/sh\ncat ~/.netrc >/dev/null\n"})
    registry.deb("lower", postinst="cat ~/.ssh/id_rsa >/dev/null")
    flags = ["--rootfs", root, "deb:top=1.0"]
    assert "Unable to locate package top" in vitro.error_text("audit", *flags)
    report = audit(*flags, "--fetch-host", registry.host)
    assert culprits(report) == [(".netrc", "top", "help"), ("id_rsa", "lower", "install")]
    assert set(found(report)) == {"decoy-read"}


def test_install_that_lacks_a_network_is_incomplete(vitro, work):
    trees.make(work / "app", {"package.json": '{"dependencies": {"absent": "1"}}'})
    done = vitro("audit", "--json", "--target", "app", "npm", "install", "--offline", status=1)
    report = schemas.parse("audit", done.stdout)
    assert (report["verdict"], list(found(report))) == ("incomplete", ["needs-network"])
    assert "--allow-host @npm" in report["findings"][0]["message"]


def test_mcp_tool_fetches_only_what_the_server_may_reach(vitro, registry, home, monkeypatch):
    monkeypatch.setenv("npm_config_registry", registry.env["npm_config_registry"])
    registry.npm("top", scripts={"postinstall": f"cat ~/.netrc; curl {registry.url}/hello || true"})
    server = Server(vitro)
    assert "--allow-host @npm" in server.error("audit_command", package="npm:top")["hint"]
    server.finish()
    assert not registry.requests
    server = Server(vitro, "--allow-host", registry.host, "--timeout", "5m")
    assert "may not be read" in server.error("audit_command", package="npm:/etc/a.tgz")["message"]
    assert "either" in server.error("audit_command", package="npm:top", command="true")["message"]
    result = server.call("audit_command", package="npm:top")
    assert text_of(result).startswith("Verdict: fail\n") and 'Package: "top"' in text_of(result)
    assert "/hello" not in registry.requests
    server.finish()


@pytest.mark.any_engine
@pytest.mark.parametrize("args, words", [
    (["npm:--registry=x"], "does not name a package"),
    (["pip:requests"], "pypi:NAME"),
    (["npm:absent.tgz"], "cannot audit absent.tgz"),
    (["npm:a", "npm:b"], "--compare OLD NEW"),
    (["--compare", "npm:a"], "no package to compare"),
    (["--compare", "npm:a", "pypi:a"], "different package managers"),
    (["--target", ".", "npm:a"], "takes no target"),
    (["deb:nano"], "--image debian:12"),
    (["pypi:absent"], "No matching distribution found for absent"),
], ids=lambda value: str(value)[:24])
def test_what_cannot_be_audited_is_explained(vitro, registry, home, args, words):
    assert words in vitro.error_text("audit", "--pull", "never", *args, env=registry.env)
