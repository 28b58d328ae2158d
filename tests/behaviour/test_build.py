"""`vitro build`: what goes into the image, when it is made again, and the steps' bounds."""

import json
import os
import shutil
import signal
import time
from dataclasses import replace
from pathlib import Path

import pytest

from support import oci, trees
from support.targets import Builder

pytest_plugins = ["support.build_fixtures"]
pytestmark = [pytest.mark.host_paths, pytest.mark.trimmed_on("docker", "podman", "guest")]

LISTER = "#!/bin/sh\nfind . ! -type d | sort\n"
INSTALLS = {"package.json": {"bin": "a.js", "scripts": {"postinstall": "x"}}, "a.js": ""}


@pytest.mark.kept_on("docker")
def test_a_static_binary_becomes_the_images_command_and_is_not_built_twice(on_busybox, work):
    (work / "pwd").symlink_to(shutil.which("busybox"))
    first, second = on_busybox("pwd"), on_busybox("pwd")
    assert (first["target_type"], first["command"]) == ("binary", ["/app/pwd"])
    assert "static" in first["evidence"] and first["sandboxed"] and not first["reused"]
    assert second == {**first, "reused": True}
    assert Path(first["folder"], "Dockerfile").read_text() == first["dockerfile"]
    assert on_busybox.run() == "/app\n"


@pytest.mark.any_engine
def test_a_build_removes_what_no_build_has_used_for_a_month(on_host):
    own = Path(on_host("/usr/bin/env")["folder"])
    recent, old, foreign = map(own.with_name, ["a" * 16, "b" * 16, "the-users-directory"])
    for directory, days in (recent, 29), (old, 31), (foreign, 31):
        shutil.copytree(own, directory)
        os.utime(directory, (0, time.time() - days * 86400))
    assert on_host("/usr/bin/env")["reused"]
    assert recent.exists() and foreign.exists() and not old.exists()
    shutil.rmtree(recent)
    shutil.rmtree(foreign)


@pytest.mark.kept_on("podman", "guest")
def test_a_dynamic_binary_on_host_runs_from_a_small_image(vitro, on_host, work, engine):
    assert "dynamic" in on_host("/usr/bin/env", "-e", "STEPS=only")["evidence"]
    assert "PATH=" in (variables := on_host.run()) and "STEPS" not in variables
    vitro("image", "export", on_host.name, "image.tar")
    # Docker's and Podman's one layer also has the files outside /usr, such as dpkg's database.
    assert (work / "image.tar").stat().st_size < (8 if engine == "native" else 64) << 20


@pytest.mark.any_engine
def test_only_the_store_that_built_an_image_on_host_gives_it_the_hosts_files(vitro, on_host, work):
    on_host("/usr/bin/env")
    vitro("image", "export", on_host.name, "image.tar")
    other = replace(vitro, home=work / "other")
    other("image", "import", "image.tar", "copy")
    error = other.error("run", "--pull=never", "--image", "copy")
    assert error["kind"] == "refused" and "built on host" in error["message"]


@pytest.mark.any_engine
def test_a_missing_loader_is_named_with_the_libraries(on_busybox):
    report = on_busybox("/usr/bin/env", status=1)
    assert "ld-linux" in report["missing_libraries"][0]
    assert "libc.so.6" in report["failure"]["message"] and report["image"] is None


@pytest.mark.tools
@pytest.mark.any_engine
def test_a_missing_library_is_named_without_running_the_program(vitro, on_host, work):
    trees.make(work, {"rare.c": "int rare(void) { return 0; }",
                      "main.c": 'int rare(void), puts(const char *);\n'
                                'int main(void) { puts("I ran"); return rare(); }'})
    (work / "both").mkdir()
    vitro.tool("cc", "-shared", "-o", "both/librare.so", "rare.c")
    vitro.tool("cc", "-o", "both/tool", "main.c", "-Lboth", "-lrare")
    alone = on_host("both/tool", status=1)
    assert alone["missing_libraries"] == ["librare.so"] and "I ran" not in alone["log"]
    assert on_host("both/librare.so")["target_type"] == "binary-library"
    assert "I ran" not in on_host("both")["log"] and on_host.run() == "I ran\n"


@pytest.mark.any_engine
def test_a_change_of_file_base_variable_or_image_builds_again(vitro, on_busybox, work, busybox_tar):
    def is_built(*flags):
        return not on_busybox(".", *flags)["reused"]

    trees.make(work, {"list": LISTER, "data": "one", ".git/HEAD": "", ".dockerignore": "*.log"})
    assert is_built()
    trees.make(work, {"data": "one", ".git/HEAD": "moved", "new.log": ""})
    assert not is_built()

    before = (work / "data").stat()
    (work / "data").write_text("two")
    os.utime(work / "data", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert is_built() and on_busybox.run("cat", "data") == "two"
    (work / "data").chmod(0o755)
    assert is_built()
    (work / "data").rename(work / "other")
    assert is_built()
    changed = oci.saved({"base": oci.Image([busybox_tar, oci.tar_of_files({"new": b""})])})
    vitro("image", "import", "-", on_busybox.base, input=oci.tar_of_files(changed))
    assert is_built()
    vitro("image", "rm", on_busybox.name)
    assert is_built() and is_built("-e", "A=1") and is_built("--type", "web")
    assert not is_built("--type", "web")
    with_secret = on_busybox(".", "--type", "web", "--secret", "KEY", env={"KEY": "open-sesame"})
    assert not with_secret["reused"]


@pytest.mark.any_engine
def test_ignored_files_and_what_links_lead_to_stay_out(on_busybox, work):
    patterns = "\ufeff# notes\r\n/logs/\r\n!logs/keep\r\n**/*.tmp"
    target = trees.make(work / "target", {
        "list": LISTER, ".git/config": "", "logs/a": "", "logs/keep": "", "deep/er/a.tmp": "",
        "deep/logs/b": "", ".dockerignore": patterns})
    (work / "private").write_text("private")
    (target / "link").symlink_to(work / "private")
    os.mkfifo(target / "pipe")
    on_busybox(target)
    assert on_busybox.run().split() == ["./.dockerignore", "./deep/logs/b", "./link", "./list",
                                        "./logs/keep"]
    assert on_busybox.run("cat", "link", status=1) == ""


@pytest.mark.any_engine
def test_two_builds_of_one_name_are_serialised(vitro, on_busybox, work):
    trees.make(work, {"list": LISTER})
    both = [vitro.spawn(*on_busybox.args(".")) for _ in range(2)]
    done = sorted((running.finish() for running in both), key=lambda one: "unchanged" in one.out)
    assert ["(unchanged)" in one.out for one in done] == [False, True]
    assert "vitro: chmod +x /app/list\n" in done[0].err


@pytest.mark.any_engine
def test_a_target_above_the_disk_limit_is_refused(on_busybox, work):
    trees.make(work, {"list": LISTER, "big": b"x" * (3 << 20)})
    assert on_busybox.error(".", "--disk", "2m")["kind"] == "too_large"


@pytest.fixture
def with_fake_npm(vitro, image_name, busybox_tar):
    """Builds on a base whose npm just runs ./install, which costs far less than the real one."""
    npm = b"""#!/bin/sh
        [ $1 = config ] && echo 'registry = "http://index.invalid/"' || exec sh install"""
    tools = oci.tar(oci.entry("bin/npm", npm, mode=0o755),
                    oci.entry("bin/node", b"#!/bin/sh", mode=0o755))
    base = image_name()
    vitro("image", "import", "-", base,
          input=oci.tar_of_files(oci.saved({"base": oci.Image([busybox_tar, tools])})))
    return Builder(vitro, image_name(), base)


@pytest.mark.parametrize("script, flags, words", [
    ("printf 'no \\033[2Jluck'; exit 3", [], "status 3"),
    ("echo no luck; sleep 60", ["--timeout", "1s"], "status 124"),
    ("echo no luck; dd if=/dev/zero of=/dev/null bs=200M count=1", ["-m", "64m"], "status 137"),
], ids=["exit", "timeout", "memory"])
def test_a_failed_step_is_reported_and_leaves_no_image(vitro, with_fake_npm, work, script, flags,
                                                       words):
    trees.make(work, {**INSTALLS, "install": script})
    done = vitro(*with_fake_npm.args(".", *flags), status=1)
    assert "the build failed: `npm install" in done.err and words in done.err
    assert "\033" not in done.err and done.out == ""
    assert words in Path(done.err.split()[-1]).read_text()
    assert with_fake_npm.name not in vitro("image", "ls").out


def test_an_interrupt_leaves_nothing(vitro, with_fake_npm, work, marker):
    trees.make(work, {**INSTALLS, "install": str(marker)})
    running = vitro.spawn(*with_fake_npm.args("."))
    marker.wait_for()
    running.signal(signal.SIGINT)
    assert "cancelled" in running.finish(128 + signal.SIGINT).err
    marker.wait_until_gone()
    assert with_fake_npm.name not in vitro("image", "ls").out


PRIVATE_KEY = f"-----BEGIN PRIVATE KEY-----\n{'A' * 64}\n-----END PRIVATE KEY-----\n"
CREDENTIALS = {".aws/credentials": "", ".env": "A=1", ".env.local": "", ".env~": "",
               "deploy_key": PRIVATE_KEY, "id_ed25519": "",
               "pip.conf": "index-url = https://me:pw@host/simple",
               "project-4f3a.json": json.dumps({"private_key": PRIVATE_KEY}),
               "src/.npmrc": "//host/:_authToken=abc", "src/tls.pem": PRIVATE_KEY + "#\n" * 40000}
HARMLESS = {".env.example": "", ".npmrc": "//host/:_authToken=${TOKEN}\n", "list": LISTER,
            "src/ca.pem": "-----BEGIN CERTIFICATE-----", "src/env.py": "",
            "src/is-key": "grep -e '-----BEGIN PRIVATE KEY-----' $1"}


@pytest.mark.any_engine
def test_credentials_stay_out_unless_they_are_asked_for(on_busybox, work):
    def copied():
        return {path[2:] for path in on_busybox.run().split()} - {".dockerignore"}

    trees.make(work, {**CREDENTIALS, **HARMLESS, ".dockerignore": "src\n!src\n"})
    report = on_busybox(".", "--type", "binary")
    assert copied() == set(HARMLESS)
    assert ", ".join(CREDENTIALS) in report["notes"][-1]
    assert "\n/src/tls.pem\n" in Path(report["folder"], "Dockerfile.dockerignore").read_text()
    assert on_busybox(".", "--type", "binary") == {**report, "reused": True}

    trees.make(work, {".dockerignore": "!.env\n!**/*.pem\n"})
    on_busybox(".", "--type", "binary")
    assert copied() == {*HARMLESS, ".env", "src/tls.pem"}


@pytest.mark.tools
@pytest.mark.native
def test_a_step_whose_file_an_image_on_host_would_lose_fails_the_build(on_host, work):
    package = {"bin": "a.js", "scripts": {"postinstall": "echo >/made-by-the-step"}}
    trees.make(work, {"package.json": package, "a.js": ""})
    report = on_host(".", "-e", "npm_config_registry=http://index.invalid/",
                     "-e", "npm_config_offline=true", status=1)
    assert "a step changed /made-by-the-step" in report["failure"]["message"]
