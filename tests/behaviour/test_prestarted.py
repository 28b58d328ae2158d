"""Prestarted sandboxes (spares), which must behave like those that are started on demand."""

import json
import shutil
import signal
import time
from pathlib import Path

import pytest

from support import leaks, oci
from support.mcp import Server
from support.timing import wait_for

pytestmark = [pytest.mark.host_paths, pytest.mark.trimmed_on("guest")]


def children_of(pid):
    return [int(child) for task in Path(f"/proc/{pid}/task").iterdir()
            for child in (task / "children").read_text().split()]


def server_with_spare(vitro, *flags):
    """The first spare is made while the first call runs."""
    server = Server(vitro, "--timeout", "10m", *flags)
    call = server.begin("run_command", command="touch left; sleep 1000")
    wait_for(lambda: len(leaks.scratch_of(vitro.home)) == 2, "a second sandbox")
    server.cancel(call)
    wait_for(lambda: len(leaks.scratch_of(vitro.home)) == 1, "the first sandbox to go")
    return server


def use_spare(vitro, server, command):
    """Returns the output, once the only sandbox is the next spare."""
    used = leaks.scratch_of(vitro.home)
    output = server.run(command)
    wait_for(lambda: len(now := leaks.scratch_of(vitro.home)) == 1 and now != used, "a new spare")
    return output


def supervisor_of_spare(server):
    """Of the native engine. It has forked the process that is to be the command."""
    def find():
        try:
            keepers = children_of(server.running.process.pid)
            return len(keepers) == 1 and next(
                pid for pid in children_of(keepers[0]) if children_of(pid))
        except (OSError, StopIteration):
            return None
    return wait_for(find, "the spare's supervisor")


@pytest.mark.kept_on("guest")
@pytest.mark.native
def test_a_call_takes_the_spare_and_its_idle_time_is_not_counted(vitro):
    server = server_with_spare(vitro)
    waiting = children_of(supervisor_of_spare(server))[0]
    start_time = Path(f"/proc/{waiting}/stat").read_text().split()[21]
    time.sleep(0.2)
    began = time.monotonic()
    result = server.call("run_command", command="ls; cat /proc/$$/stat")["structuredContent"]
    assert result["stdout"].split()[21] == start_time and "left" not in result["stdout"]
    assert result["usage"]["wall_ms"] <= 1000 * (time.monotonic() - began)
    server.finish()
    assert not leaks.scratch_of(vitro.home)


def test_copies_and_mounts_are_of_the_files_as_they_are_at_the_call(vitro, work):
    def write(text):
        (work / "new").write_text(text)
        (work / "new").replace(work / "mounted")
    write("1")
    (work / "copied").write_text("a")
    server = server_with_spare(vitro, "--copy", "copied", "-v", "mounted:/mounted")
    (work / "copied").write_text("b")
    assert use_spare(vitro, server, "cat copied /mounted") == "b1"
    write("2")
    assert server.run("cat copied /mounted") == "b2"
    server.finish()


@pytest.fixture
def import_version(request, vitro, engine, busybox_root):
    name = ("localhost/changing" if engine == "native"
            else request.getfixturevalue("client").new_image_name())

    def import_image(version):
        root = vitro.cwd / version
        (root / "bin").mkdir(parents=True)
        shutil.copy(busybox_root / "bin/busybox", root / "bin/sh")
        (root / "bin/sleep").symlink_to("sh")
        (root / "version").write_text(f"echo {version}")
        vitro("image", "import", "-", name, input=oci.tar_of_directory(root))
        return name
    return import_image


def test_an_image_that_was_replaced_is_not_run(vitro, import_version):
    server = server_with_spare(vitro, "--image", import_version("old"), "--pull", "never")
    assert use_spare(vitro, server, ". /version") == "old\n"
    import_version("new")
    assert server.run(". /version") == "new\n"
    server.finish()


@pytest.mark.native
def test_a_spare_that_has_died_is_replaced_and_none_outlives_a_killed_server(vitro):
    server = server_with_spare(vitro)
    footprint = leaks.Footprint(supervisor_of_spare(server))
    leaks.kill(footprint.pids[-1])
    footprint.wait_for_processes_to_end()
    assert use_spare(vitro, server, "echo well") == "well\n"
    footprint = leaks.Footprint(children_of(supervisor_of_spare(server))[0])
    server.running.signal(signal.SIGKILL)
    footprint.wait_until_gone()


@pytest.mark.native
@pytest.mark.parametrize("flags", [[], ["--allow-host", "example.invalid"]], ids=str)
def test_a_job_has_the_variables_that_run_would_give_it(vitro, flags):
    flags = [*flags, "--secret", "TOKEN", "-e", "BOTH=flag"]
    secret = {"TOKEN": "hunter2"}
    for own in ({"BOTH": "job", "PATH": "/usr/bin", "HTTP_PROXY": "own"}, {"TOKEN": "own"}):
        line = json.dumps({"argv": ["env"], "env": own}).encode()
        in_batch = json.loads(vitro("batch", *flags, "-", input=line, env=secret).out)
        alone = json.loads(vitro("run", "--json", *flags, *(f"-e{k}={v}" for k, v in own.items()),
                                 "env", env=secret).out)
        assert sorted(in_batch["stdout"].split()) == sorted(alone["stdout"].split())
