"""--engine local: a plain process with caps and a deadline. These run once, with native's tests."""

import os
import signal
import socket
from dataclasses import replace
from pathlib import Path

import pytest

from support import leaks, machines, trees
from support.cli import Launcher
from support.timing import wait_for

pytestmark = [pytest.mark.native, pytest.mark.trimmed_on("guest")]


@pytest.fixture
def local(vitro, build, monkeypatch):
    monkeypatch.setenv("PATH", str(build / "tests/guest"), prepend=os.pathsep)
    return Launcher(vitro, "run", ["--engine", "local"])


def test_result_says_that_nothing_is_isolated(local):
    result = local.result("id -u; readlink /proc/self/ns/net")
    assert result["stdout"].split() == [str(os.geteuid()), os.readlink("/proc/self/ns/net")]
    assert (result["engine"], result["isolated"]) == ("local", False)
    assert result["network"] == {"mode": "host", "enforced_by": "none"}
    assert {name: limit["enforced_by"] for name, limit in result["limits"].items()} == {
        "memory": "watchdog", "cpus": "watchdog", "pids": "watchdog", "disk": "none"}


@pytest.mark.parametrize("flags", [[], ["--json"]], ids=["streamed", "json"])
def test_every_run_warns_once(local, flags):
    warning, = local(["true"], *flags).err.splitlines()
    assert warning.startswith("vitro: warning: ") and "no isolation" in warning


def test_warning_comes_also_when_the_environment_chose_the_engine(vitro):
    assert "no isolation" in replace(vitro, engine="local")("run", "true").err


@pytest.mark.parametrize("program, ending", [
    ("exit 137", ("exited", 137, None)),
    ("kill -SEGV $$", ("signaled", None, signal.SIGSEGV)),
    (["/absent"], ("not_found", None, None)),
    (["/etc/passwd"], ("not_executable", None, None)),
], ids=["exited", "signaled", "not found", "not executable"])
def test_outcomes_are_told_apart(local, program, ending):
    result = local.result(program)
    assert (result["outcome"], result["exit_code"], result["signal"]) == ending


def test_only_path_and_home_come_from_the_caller(local):
    assert sorted(local.lines(["env"], "-e", "A=1", env={"TOKEN": "private", "HOME": "/x"})) == [
        "A=1", "HOME=/x", f"PATH={os.environ['PATH']}"]


def test_timeout_ends_a_stubborn_tree_and_nothing_else_of_the_users(vitro, local, new_marker):
    doomed, neighbour = new_marker(), new_marker()
    vitro.spawn_tool(*neighbour.argv)
    local.spawn(neighbour.argv, "--timeout", "0")
    neighbour.wait_for(2)
    script = f"trap '' TERM; (setsid {doomed} &); setsid {doomed} & echo started; {doomed}"
    assert local.timed_out(script, "started\n")["signal"] == 9
    assert not doomed.pids() and len(neighbour.pids()) == 2


def test_background_ends_with_the_program(local, marker):
    local(f"setsid {marker} & until grep -q guest /proc/$!/comm; do :; done")
    assert not marker.pids()


def test_killed_caller_leaves_nothing_running(local, marker):
    running = local.spawn(f"trap '' TERM HUP; (setsid {marker} &); {marker}", "--timeout", "0")
    footprint = leaks.Footprint(marker.wait_for(2)[0])
    running.signal(signal.SIGKILL)
    marker.wait_until_gone()
    footprint.wait_for_processes_to_end()


def test_watchdog_holds_it_to_its_memory(local):
    assert local.result(["guest", "alloc", "8"], "--memory", "16m")["exit_code"] == 0
    assert local.result(["guest", "alloc", "64", "hold"], "--memory", "16m")["outcome"] == "oom"


def test_watchdog_holds_it_to_its_processes(local):
    result = local.result(["guest", "fork", "24", "hold"], "--pids-limit", "8")
    assert result["signal"] == 9 and result["limits"]["pids"]["reached"]
    assert "8 processes" in result["message"]


def test_copies_pass_through_a_work_directory_that_is_thrown_away(local, work):
    trees.make(work, {"note": b"copied"})
    script = "pwd; ls -A; tr a-z A-Z <note >loud; rm note"
    directory, *names = local.lines(script, "--copy", "note", "--copy-out", "loud:out")
    assert names == ["note"] and trees.read(work) == {"note": b"copied", "out": b"COPIED"}
    wait_for(lambda: not Path(directory).exists(), "the working directory to go")


@pytest.mark.parametrize("flags", [
    "-v .:/mnt", "--tmpfs /mnt", "--rootfs .", "--user 1234", "--read-only", "-p 0:80",
    "--disk 1g", "--network none",
])
def test_what_only_a_sandbox_can_give_is_refused(local, work, flags):
    error = local.error(["touch", work / "ran"], *flags.split())
    assert error["kind"] == "refused" and "local engine" in error["message"]
    assert not (work / "ran").exists()


def test_image_is_refused(local):
    with socket.create_server(("127.0.0.1", 0)) as registry:
        error = local.error("true", "--image", f"127.0.0.1:{registry.getsockname()[1]}/app")
    assert error["kind"] == "refused" and "local engine" in error["message"]


def test_start_is_refused(vitro):
    assert vitro.error("start", "--engine", "local")["kind"] == "refused"
    assert vitro.report("ls") == []


def test_auto_never_falls_back_to_it(vitro):
    stranded = machines.ordinary_user(vitro, machines.FORBID_USER_NAMESPACES)
    no_engines = {"VITRO_DOCKER": "/absent", "VITRO_PODMAN": "/absent"}
    error = stranded.error("run", "--engine", "auto", "true", env=no_engines)
    assert error["kind"] == "engine_unavailable"
    assert stranded("run", "--engine", "local", "echo", "ran").out == "ran\n"
