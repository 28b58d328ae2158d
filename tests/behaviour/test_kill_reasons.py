"""When a limit or a stop ends something during a call, the call names the true reason."""

import subprocess

import pytest

from support import machines, schemas
from support.mcp import Server
from support.timing import DEADLINE, FEW_ROUNDS, with_deadline

# The shell allocates nothing until the FIFO closes, or the kernel could kill it as well.
LEAVE_HOG = "mkfifo alive; (exec guest alloc 128 hold 3>alive) >/dev/null 2>&1 & echo $! >pid"
AWAIT_HOG = "read _ <alive; while kill -0 $(cat pid) 2>&-; do sleep 0.05; done"
IDLE = "echo ready; exec guest idle"


@pytest.fixture(params=["cgroup", pytest.param("watchdog", marks=pytest.mark.native)])
def small(request, vitro, busybox):
    caller = vitro if request.param == "cgroup" else machines.without_cgroups(vitro)
    yield caller.start(*busybox, "--memory", "32m")
    caller.remove_sandboxes()


@pytest.mark.limits
def test_oom_kill_in_the_background_is_reported_and_not_charged_to_the_command(small, work):
    small(LEAVE_HOG)
    said = small(AWAIT_HOG, "--result", "result.json").err
    assert "memory limit of 32 MiB killed 1 of the sandbox's other processes" in said
    result = schemas.parse("result", (work / "result.json").read_bytes())
    assert (result["exit_code"], result["limits"]["memory"]["reached"]) == (0, True)
    assert (result["usage"]["oom_kills"], result["usage"]["other_oom_kills"]) == (0, 1)
    later = small.result("true")
    assert (later["usage"]["other_oom_kills"], later["limits"]["memory"]["reached"]) == (0, False)


@pytest.mark.limits
def test_oom_kill_of_a_child_is_reported_when_the_command_exits_0(small):
    said = small("guest alloc 128 hold; true").err
    assert "memory limit of 32 MiB killed 1 of the" in said and "other" not in said


@pytest.mark.limits
@pytest.mark.trimmed_on("sanitized", "docker", "podman", "guest")
def test_mcp_reports_an_oom_kill_in_the_background(vitro, busybox):
    server = Server(vitro, *busybox, "--memory", "32m")
    name = server.create_sandbox()
    server.run(LEAVE_HOG, sandbox=name)
    assert "(OOM) meanwhile, which killed 1 of its other" in server.run(AWAIT_HOG, sandbox=name)
    server.finish()


def test_command_is_not_blamed_for_what_another_wrote(start):
    sandbox = start("--disk", "2m")
    sandbox("mkfifo go; (cat go; guest fill . 8) >/dev/null 2>&1 &")
    said = sandbox(": >go; exec guest idle", status=137).err
    assert "every process in the sandbox was killed, because its files passed the disk" in said


def test_disk_limit_is_reported_when_the_command_exits_0(start):
    sandbox = start("--disk", "1m")
    sandbox("head -c 900k /dev/zero >one")
    assert "disk limit of 1 MiB" in sandbox("head -c 200k /dev/zero >two", status=None).err


@pytest.mark.trimmed_on("sanitized", "docker", "podman", "guest")
def test_ttl_is_named_during_a_command_and_after_it(start):
    def attempt(seconds):
        sandbox = start("--ttl", seconds)
        return sandbox, sandbox(IDLE, status=None)

    sandbox, done = with_deadline(attempt, lambda tried: tried[1].out == "ready\n")
    assert done.status != 0 and "the sandbox stopped: its TTL (--ttl " in done.err
    sandbox.wait_for_end()
    assert "TTL" in sandbox.error_text("true")
    assert "TTL" in sandbox.vitro.error_text("top", sandbox.id)


@pytest.mark.parametrize("flags, program, reason", [
    (["--ttl", DEADLINE], (), "its TTL (--ttl "),
    ([], f"sleep {DEADLINE}; exit 3", "its main program exited with status 3"),
], ids=["ttl", "main"])
def test_command_that_arrives_in_a_shutdown_gets_the_reason(vitro, start, flags, program, reason):
    for _ in range(FEW_ROUNDS):
        sandbox = start(*flags, program=program)
        done = vitro.tool("sh", "-c", '"$0" exec "$1" guest idle; "$0" exec --json "$1" true',
                          vitro.path, sandbox.id, status=125)
        error = schemas.parse("error", done.stdout)["error"]
        assert error["kind"] == "not_running" and reason in error["message"]


@pytest.mark.parametrize("command, reason", [
    ("stop", "it was asked to stop"),
    pytest.param("restart", "it was asked to restart", marks=pytest.mark.persistent),
    ("rm", "it was removed"),
    ("exec", "its main program exited with status 3"),
])
@pytest.mark.trimmed_on("guest")
def test_command_and_copies_name_what_stopped_their_sandbox(vitro, start, command, reason):
    sandbox = start(program="rm -f go; mkfifo go; head -c 32m /dev/zero >big; echo ready; "
                            "cat go; exit 3")
    sandbox.wait_for_log("ready")
    running = sandbox.spawn("trap 'exit 0' TERM; echo ready; guest idle & wait")
    running.stdout.until(b"ready\n")
    copy = vitro.spawn("cp", sandbox.at("big"), "-", stdin=subprocess.DEVNULL)
    copy.stdout.exactly(1)
    ending = vitro.spawn(command, sandbox.id, *(["sh", "-c", ": >go"] * (command == "exec")))
    assert f"the sandbox stopped: {reason}" in running.finish(status=None).err
    assert f"the sandbox stopped: {reason}" in copy.finish(status=125).err
    ending.finish(status=None)


def test_copy_that_the_disk_watchdog_aborts_names_the_limit(vitro, start):
    sandbox = start("--disk", "40m")
    sandbox("head -c 32m /dev/zero >big")
    copy = vitro.spawn("cp", sandbox.at("big"), "-")
    copy.stdout.exactly(1)
    sandbox(["guest", "fill", ".", "16", "hold"], status=137)
    assert "passed the disk limit of 40 MiB" in copy.finish(status=125).err
