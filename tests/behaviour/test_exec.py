"""Many commands in one sandbox."""

import os
import signal
from subprocess import PIPE

import pytest

from support import schemas
from support.timing import CONCURRENT_CALLS, EXEC_ROUNDS, EXEC_ROUNDS_PIDS_LIMIT, wait_for

pytestmark = pytest.mark.trimmed_on("podman")


def test_files_last_from_one_command_to_the_next(shared):
    shared("echo one >first; echo two >/tmp/second")
    assert shared.lines(["cat", "/sandbox/first", "/tmp/second"]) == ["one", "two"]


def test_program_is_never_handed_to_a_shell(shared):
    assert shared.result(["echo one && echo two"])["outcome"] == "not_found"


def test_flags_of_one_command_do_not_reach_the_next(start):
    sandbox = start("-e", "BOTH=sandbox", "-e", "KEPT=sandbox", "-w", "/project")
    script = "echo $BOTH $KEPT $PWD $(id -u)"
    changed = sandbox.output(script, "-e", "BOTH=command", "-w", "/tmp", "--user", "alice")
    assert changed == "command sandbox /tmp 1000\n"
    assert sandbox.output(script) == "sandbox sandbox /project 0\n"


def test_missing_work_directory_is_not_mistaken_for_a_missing_program(shared):
    error = shared.error(["true"], "-w", "/absent")
    assert error["kind"] == "no_such_path" and "/absent" in error["message"]


def test_paths_need_not_be_utf8(shared):
    shared(r"mkdir $(printf '/tmp/\377'); ln -s /bin/guest $(printf '/tmp/\377/\376')")
    assert shared([b"./\xfe", "print", "ran"], "-w", b"/tmp/\xff").out == "[ran]\n"


def test_sandbox_flags_are_not_silently_ignored(shared):
    assert "--memory" in shared.error_text(["true"], "--memory", "64m")


def test_commands_run_at_once_each_with_its_own_streams_and_outcome(shared):
    commands = [shared.spawn(f"echo ready; cat; exit {n}", "--timeout", "0", stdin=PIPE)
                for n in range(CONCURRENT_CALLS)]
    for running in commands:
        running.stdout.until(b"ready\n")
    for n, running in reversed(list(enumerate(commands))):
        assert running.finish(status=n, input=b"for %d" % n).out == f"for {n}"


def test_command_that_nobody_reads_does_not_stall_the_others(shared):
    stalled = shared.spawn(["yes"], "--timeout", "0")
    stalled.stdout.until(b"y\n")
    assert len(shared(["head", "-c", "1000000", "/dev/zero"]).stdout) == 1_000_000


@pytest.mark.limits
def test_usage_is_each_commands_own(shared, engine):
    heavy = shared.result("guest alloc 48 && guest spin 500")["usage"]
    light = shared.result(["true"])["usage"]
    assert heavy["cpu_ms"] >= 450 and light["cpu_ms"] < heavy["cpu_ms"]
    if engine == "native":
        assert light["peak_memory_bytes"] < 24 << 20 and heavy["peak_memory_bytes"] >= 48 << 20
    else:
        assert light["peak_memory_bytes"] is heavy["peak_memory_bytes"] is None


@pytest.mark.limits
def test_oom_kill_is_charged_to_its_own_command(start):
    sandbox = start("--memory", "32m")
    bystander = sandbox.spawn("touch /tmp/ready; cat; kill -9 $$", "--json", stdin=PIPE)
    sandbox("until [ -e /tmp/ready ]; do sleep 0.05; done")
    hog = sandbox.result(["guest", "alloc", "128", "hold"])
    assert (hog["outcome"], hog["usage"]["oom_kills"]) == ("oom", 1)
    result = schemas.parse("result", bystander.finish(status=137).stdout)
    assert (result["outcome"], result["usage"]["oom_kills"]) == ("signaled", 0)
    assert result["usage"]["other_oom_kills"] == 1
    assert sandbox.stats()["oom_kills"] == 1


@pytest.mark.limits
def test_background_writer_neither_holds_up_the_command_nor_gets_sigpipe(sandbox):
    loop = "while echo t && echo t >&2; do echo >>/tmp/beats; sleep .05; done"
    assert "ok" in sandbox.lines(f"({loop}) & echo ok")
    sandbox("rm -f /tmp/beats; until [ $(cat /tmp/beats | wc -l) -ge 5 ]; do sleep .05; done")


def test_background_writer_never_blocks_on_output_that_nobody_reads(sandbox):
    sandbox("(until [ -e go ]; do sleep .05; done; head -c 1000000 /dev/zero && touch wrote) &")
    sandbox("touch go; until [ -e wrote ]; do sleep .05; done")


def test_background_child_outlives_a_later_timeout(sandbox, marker):
    sandbox(f"{marker} & exit 1", status=1)
    pids = marker.wait_for()
    sandbox(["guest", "idle"], "--timeout", "100ms", status=124)
    assert marker.pids() == pids


@pytest.mark.limits
def test_orphans_are_reaped_and_never_fill_the_process_limit(start):
    sandbox = start("--pids-limit", EXEC_ROUNDS_PIDS_LIMIT)
    for _ in range(EXEC_ROUNDS):
        sandbox("true &")
    wait_for(lambda: sandbox.top() == [], "every orphan to be reaped")


def test_command_cut_off_by_removal_is_never_a_success(sandbox, marker):
    running = sandbox.spawn(marker.argv)
    marker.wait_for()
    sandbox.vitro("rm", sandbox.id)
    assert running.finish(status=None).status in (125, 137, 143)


@pytest.mark.host_paths
def test_death_of_the_supervisor_is_a_transport_error(sandbox, marker):
    running = sandbox.spawn(marker.argv, "--json")
    marker.wait_for()
    os.kill(sandbox.inspect()["pid"], signal.SIGKILL)
    report = schemas.parse("error", running.finish(status=125).stdout)
    assert report["error"]["kind"] == "transport"
