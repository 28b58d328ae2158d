"""start, stop, restart, rm and prune."""

import os
import signal
import time

import pytest

from support import leaks, trees
from support.timing import DEADLINE, wait_for

pytestmark = pytest.mark.trimmed_on("docker")

# A main program that ends when a test says so, by making the file `go`.
AWAIT_GO = "until [ -e go ]; do sleep .05; done; rm go"


def release(sandbox):
    """The sandbox may stop under the command that releases it."""
    sandbox(["touch", "go"], status=None)


def test_start_prints_only_the_id_and_returns_ready(vitro, busybox):
    done = vitro("start", *busybox, "--name", "box")
    assert (len(done.out), done.err) == (65, "")
    assert vitro("exec", "box", "echo", "ready").out == "ready\n"


def test_sandbox_outlives_its_callers_terminal(vitro, busybox, terminal):
    terminal.show(vitro, "start", *busybox, "--name", "box")
    terminal.type(b"\x03")
    assert vitro("exec", "box", "echo", "alive").out == "alive\n"


def test_sandbox_keeps_none_of_its_callers_descriptors(vitro, start):
    read_end, write_end = os.pipe()
    with open(read_end, "rb") as pipe:
        with open(write_end, "wb"):
            start(pass_fds=[write_end])
        assert vitro.tool("cat", stdin=pipe).out == ""


@pytest.mark.parametrize("program", ["/nope", "/etc"])
def test_main_program_that_cannot_start_leaves_nothing(vitro, busybox, program):
    error = vitro.error("start", *busybox, "--", program)
    assert error["kind"] in ("no_such_path", "bad_input") and program in error["message"]
    assert vitro.report("ls") == [] and not list(vitro.home.glob("sandboxes/[0-9a-f]*"))


@pytest.mark.parametrize("ending, expected", [
    ("exit 137", ("exited", 137, None)),
    ("kill -SEGV $$", ("signaled", None, 11)),
    pytest.param("exec guest alloc 128 hold", ("oom", None, 9), marks=pytest.mark.limits),
])
def test_sandbox_ends_with_its_main_program_and_says_why(start, marker, ending, expected):
    sandbox = start("--memory", "32m", program=f"{marker} & {AWAIT_GO}; {ending}")
    marker.wait_for()
    release(sandbox)
    ended = sandbox.wait_for_end()
    assert (ended["reason"], ended["exit_code"], ended["signal"]) == expected
    marker.wait_until_gone()


def test_main_program_that_ends_at_once_is_still_reported(start):
    sandbox = start(program="echo brief")
    assert sandbox.wait_for_end()["exit_code"] == 0
    sandbox.wait_for_log("brief")


def test_ttl_ends_a_forgotten_sandbox(start):
    assert start("--ttl", DEADLINE).wait_for_end()["reason"] == "ttl"


def test_bad_ttl_and_grace_time_are_named(vitro, busybox):
    assert "someday" in vitro.error_text("start", *busybox, "--ttl", "someday")
    assert "someday" in vitro.error_text("stop", "--time", "someday", "box")


@pytest.mark.limits
def test_full_disk_ends_the_writer_and_says_why(start):
    sandbox = start("--disk", "16m", program=["guest", "fill", ".", "64", "hold"])
    assert sandbox.wait_for_end()["reason"] == "disk"


def test_stop_lets_every_process_clean_up(vitro, start):
    tidy = "trap 'sleep 0.2; echo tidied $0; exit' TERM; echo ready $0; guest idle & wait"
    sandbox = start(program=["sh", "-c", tidy, "main"])
    command = sandbox.spawn(["sh", "-c", tidy, "exec"])
    command.stdout.until(b"ready exec\n")
    sandbox.wait_for_log("ready main")
    vitro("stop", sandbox.id)
    assert sandbox.inspect()["ended"]["reason"] == "stopped"
    assert "tidied main" in vitro("logs", sandbox.id).out
    assert command.finish(status=None).out == "tidied exec\n"


@pytest.mark.limits
def test_stop_kills_after_its_time_and_leaves_nothing_running(vitro, start, marker):
    sandbox = start(program=f"trap '' TERM; setsid {marker} & {marker}")
    footprint = leaks.Footprint(marker.wait_for(2)[0])
    began = time.monotonic()
    vitro("stop", "--time", "1", sandbox.id)
    assert time.monotonic() - began >= 1 and not marker.pids()
    footprint.wait_until_gone()


def test_stopped_sandbox_says_that_it_is_not_running(vitro, sandbox):
    vitro("stop", sandbox.id)
    vitro("stop", sandbox.id)
    assert sandbox.error(["true"])["kind"] == "not_running"
    assert vitro.error("top", sandbox.id)["kind"] == "not_running"
    assert [entry["state"] for entry in vitro.report("ls")] == ["stopped"]


@pytest.mark.persistent
class TestFilesSurvive:
    def test_a_stop(self, vitro, sandbox):
        sandbox("echo -n kept >file; rm /srv/note")
        vitro("stop", sandbox.id)
        assert sandbox.changes() == {"/sandbox/file": "added", "/srv/note": "deleted"}
        vitro("cp", sandbox.at("file"), "copy")
        vitro("cp", "copy", sandbox.at("second"))
        assert trees.unpack(vitro("export", sandbox.id).stdout)["sandbox/second"] == b"kept"
        assert sandbox.inspect()["state"] == "stopped"
        vitro("restart", sandbox.id)
        assert sandbox.output("cat file second; ls /srv") == "keptkepttree\n"

    def test_a_crash_of_the_main_program(self, vitro, start):
        sandbox = start(program="echo -n kept >file; kill -ABRT $$")
        sandbox.wait_for_end()
        assert trees.unpack(vitro("cp", sandbox.at("file"), "-").stdout) == {"file": b"kept"}

    @pytest.mark.native
    @pytest.mark.limits
    def test_the_loss_of_every_process_as_in_a_reboot(self, vitro, sandbox, marker):
        sandbox(f"echo kept >file; {marker} &")
        footprint = leaks.Footprint(marker.wait_for()[0])
        for pid in reversed(footprint.pids):
            leaks.kill(pid)
        assert sandbox.wait_for_end()["reason"] == "lost"
        vitro("restart", sandbox.id)
        assert sandbox.output(["cat", "file"]) == "kept\n"
        vitro("rm", sandbox.id)
        footprint.wait_until_gone()


@pytest.mark.persistent
def test_restart_keeps_the_settings_and_runs_the_main_program_again(vitro, start, marker):
    sandbox = start("--name", "box", "-e", "WORD=again", "-w", "/job", "--memory", "64m",
                    program=f"echo $WORD >>starts; exec {marker}")
    first = marker.wait_for()
    before = sandbox.inspect()
    vitro("restart", "box")
    wait_for(lambda: marker.pids() not in ([], first), "a new main program")
    assert sandbox.lines(["cat", "/job/starts"]) == ["again", "again"]
    after = sandbox.inspect()
    for field in ("id", "name", "created", "limits", "argv", "state"):
        assert after[field] == before[field]


@pytest.mark.limits
@pytest.mark.parametrize("flags", [[], ["-f"]], ids=["plain", "-f"])
def test_rm_kills_a_running_sandbox_and_leaves_nothing(vitro, start, marker, flags):
    sandbox = start(program=f"trap '' TERM; mkdir d; chown 1000 d; chmod 0 d; {marker}")
    footprint = leaks.Footprint(marker.wait_for()[0])
    vitro("rm", *flags, sandbox.id)
    assert not marker.pids() and not (vitro.home / "sandboxes" / sandbox.id).exists()
    assert vitro.error("inspect", sandbox.id)["kind"] == "no_such_sandbox"
    footprint.wait_until_gone()


@pytest.mark.native
def test_rm_kills_a_sandbox_whose_supervisor_was_stopped_from_outside(vitro, start, marker):
    sandbox = start(program=marker.argv)
    footprint = leaks.Footprint(marker.wait_for()[0])
    os.kill(sandbox.inspect()["pid"], signal.SIGSTOP)
    vitro("rm", sandbox.id)
    assert not marker.pids() and vitro.report("ls") == []
    footprint.wait_until_gone()


def test_rm_goes_on_past_an_unknown_name(vitro, start):
    first, second = start(), start()
    assert "nobody" in vitro("rm", first.id, "nobody", second.id, status=125).err
    assert vitro.report("ls") == []


def test_prune_removes_stopped_sandboxes_only(vitro, start):
    running, stopped = start(), start("--name", "done")
    vitro("stop", "done")
    assert vitro.report("prune")["sandboxes"] == [{"id": stopped.id, "name": "done"}]
    assert [entry["id"] for entry in vitro.report("ls")] == [running.id]
    running(["true"])


@pytest.mark.any_engine
def test_prune_removes_the_name_of_a_start_that_was_killed(vitro):
    names = trees.make(vitro.home / "names", {"orphan": trees.Link("0" * 64)})
    vitro("prune")
    assert not list(names.iterdir())
