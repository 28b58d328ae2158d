"""@npm, @pip and @apt stand for the hosts that the image's configuration names."""

import shutil

import pytest

from support import packages
from support.cli import Launcher
from support.internet import LINK_LOCAL, LOOPBACK, PRIVATE, PUBLIC
from support.proxying import allow, attempt

pytest_plugins = ["support.network_fixtures"]

MIRROR = "http://private.good.test:8080"
# The host image is this machine's /usr, so that is where its settings go.
MACHINE_FILES = {
    "usr/pip.conf": f"[global]\nindex-url = {MIRROR}/simple\ntrusted-host = private.good.test\n",
    "usr/settings/npmrc": f"registry={MIRROR}\n",
    "usr/settings/sources.list": f"deb [trusted=yes] {MIRROR}/debian flat/\n",
    "usr/settings/apt.conf": 'Dir::Etc "/usr/settings"; Dir::State "/tmp"; Dir::Cache "/tmp";\n'
                             'Dir::State::status "/dev/null"; APT::Sandbox::User "root";\n',
}
SETTINGS = ["-e", "NPM_CONFIG_GLOBALCONFIG=/usr/settings/npmrc",
            "-e", "APT_CONFIG=/usr/settings/apt.conf"]
FETCHES = {
    "@pip": "python3 -m pip install -q --disable-pip-version-check -t . hello && cat hello.py",
    "@npm": "npm view --no-update-notifier hello name",
    "@apt": "apt-get update >&2 && apt-cache pkgnames",
}


@pytest.mark.tools
@pytest.mark.native
@pytest.mark.parametrize("rule", FETCHES)
def test_private_mirror_is_allowed_and_nothing_else(online, internet, rule):
    internet.files.update({**packages.for_pip(), **packages.for_npm(MIRROR), **packages.for_apt()})
    result = Launcher(online, "run").result(
        f"{FETCHES[rule]}; curl -s http://private.good.test/ >&2", *allow(rule), *SETTINGS)
    assert result["stdout"] == "hello\n", result
    protocol = "http" if rule == "@npm" else "tcp"
    assert result["connections"][0] == attempt("private.good.test", PRIVATE, 8080, protocol)
    assert result["connections"][-1] == attempt("private.good.test", None, 80, "tcp", False)


@pytest.mark.tools
@pytest.mark.host_paths
def test_mirror_may_come_from_the_environment_but_not_be_link_local(online):
    result = Launcher(online, "run").result(
        "curl -s http://link.good.test/ http://good.test/ http://other.test/", *allow("@pip"),
        "-e", "PIP_INDEX_URL=http://link.good.test/", "-e", "PIP_FIND_LINKS=http://good.test/")
    assert result["connections"][0] == attempt("link.good.test", LINK_LOCAL, 80, "tcp", False)
    assert [entry["allowed"] for entry in result["connections"]] == [False, True, False]


@pytest.mark.any_engine
@pytest.mark.any_user
def test_private_mirror_counts_only_if_the_user_chose_it(online, internet, busybox_root):
    root = shutil.copytree(busybox_root, online.cwd / "root", symlinks=True)
    (root / "bin/npm").write_text(f"""#!/bin/sh
        echo 'registry = "{MIRROR}"'; echo '@a:registry = "http://{LOOPBACK}:8080"'
        echo '@b:registry = "http://good.test"'""")
    (root / "bin/npm").chmod(0o755)

    def reached(*flags):
        return Launcher(online, "run", ["--rootfs", root]).output(
            f"for url in {MIRROR} http://{LOOPBACK}:8080 http://good.test; do wget -qO- $url/; "
            "http_proxy=$HTTP_PROXY wget -qO- $url/; done", *allow("@npm"), *flags).split()[1::2]

    assert reached("-e", f"DATABASE_URL=http://{LOOPBACK}:8080") == [PUBLIC] * 2
    assert reached("-e", f"NPM_CONFIG_REGISTRY={MIRROR}/") == [PRIVATE] * 2 + [PUBLIC] * 2


def test_manager_that_the_image_lacks_is_an_error(run_online):
    error = run_online.error("true", *allow("@npm"))
    assert error["kind"] == "bad_input" and "npm is not there" in error["message"]
