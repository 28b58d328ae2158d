"""Commands that outlive their caller, pausing a sandbox, and labels."""

import json

import pytest

from support import schemas
from support.timing import wait_for

pytestmark = pytest.mark.trimmed_on("docker", "podman", "guest")
everywhere = pytest.mark.kept_on("docker", "podman", "guest")


def detach(sandbox, program, *flags, **options):
    return sandbox.output(program, "--detach", *flags, **options).strip()


def process(sandbox, word, *rest, **options):
    return sandbox.vitro("process", word, sandbox.id, *rest, **options)


def listed(sandbox):
    rows = schemas.parse("process-ls", process(sandbox, "ls", "--json").stdout)
    return {str(row["pid"]): row for row in rows}


@everywhere
def test_command_is_listed_written_to_read_and_waited_for(sandbox):
    pid = detach(sandbox, "echo $$; tr a-z A-Z; echo done >&2; exit 3", "-i")
    assert listed(sandbox)[pid]["state"] == "running"
    process(sandbox, "write", pid, input=b"one\n")
    process(sandbox, "wait", pid, "--timeout", "1ms", status=124)
    process(sandbox, "write", pid, "--close", input=b"two\n")
    result = schemas.parse("result", process(sandbox, "wait", pid, "--json", status=3).stdout)
    assert (result["stdout"], result["stderr"]) == (f"{pid}\nONE\nTWO\n", "done\n")
    assert process(sandbox, "logs", pid).out == result["stdout"]
    assert listed(sandbox)[pid]["ended"]["exit_code"] == 3
    assert "has ended" in sandbox.vitro.error_text("process", "kill", sandbox.id, pid)


def test_kill_ends_the_whole_tree(sandbox):
    pid = detach(sandbox, "setsid guest idle & echo ready; wait")
    wait_for(lambda: process(sandbox, "logs", pid).out == "ready\n", "the child")
    process(sandbox, "kill", pid)
    process(sandbox, "wait", pid, status=137)
    wait_for(lambda: not sandbox.top(), "the child to be reaped")


def test_signal_by_name_reaches_the_program(sandbox):
    pid = detach(sandbox, "trap 'exit 9' HUP; echo ready; while :; do sleep 1 & wait; done")
    wait_for(lambda: process(sandbox, "logs", pid).out == "ready\n", "the trap")
    process(sandbox, "kill", pid, "--signal", "sighup")
    process(sandbox, "wait", pid, status=9)


def test_only_the_latest_output_is_kept_and_the_loss_is_told(sandbox):
    pid = detach(sandbox, "seq 500000")
    wait_for(lambda: listed(sandbox)[pid]["ended"], "the end")
    logs = process(sandbox, "logs", pid)
    numbers = [int(line) for line in logs.out.splitlines()]
    assert numbers == list(range(numbers[0], 500001))
    assert len(logs.stdout) >= 1 << 20
    lost = listed(sandbox)[pid]["stdout_bytes"] - len(logs.stdout)
    assert f"the first {lost} bytes of its stdout are no longer kept" in logs.err


@everywhere
def test_follower_loses_nothing(sandbox):
    pid = detach(sandbox, "echo first; read go; seq 500000", "-i")
    follower = sandbox.vitro.spawn("process", "logs", "--follow", sandbox.id, pid)
    follower.stdout.until(b"first")
    process(sandbox, "write", pid, input=b"\n")
    assert follower.finish().out.split()[-500000:] == [str(n) for n in range(1, 500001)]


def test_secrets_are_masked_even_while_half_written(sandbox):
    pid = detach(sandbox, 'printf "a $S b %.6s" "$S"; read go', "-i", "--secret", "S",
                 env={"S": "hunter2hunter2"})
    wait_for(lambda: listed(sandbox)[pid]["stdout_bytes"] == 25, "the output")
    assert process(sandbox, "logs", pid).out == "a " + "*" * 14 + " b "


def test_program_that_cannot_start_is_an_error(sandbox):
    assert "nothing-here" in sandbox.error_text(["nothing-here"], "--detach")
    assert not listed(sandbox)
    done = process(sandbox, "wait", "4242", "--json", status=125)
    assert json.loads(done.stdout)["error"]["kind"] == "no_such_command"


def test_timeout_applies_only_if_given(sandbox):
    pid = detach(sandbox, ["guest", "idle"], "--timeout", "10ms")
    assert "timed out" in process(sandbox, "wait", pid, status=124).err


@everywhere
def test_pause_stops_everything_until_resume(sandbox):
    pid = detach(sandbox, "while :; do echo x; usleep 1000; done")
    sandbox.vitro("pause", sandbox.id)
    assert sandbox.inspect()["paused"]
    assert " paused " in sandbox.vitro("ls").out
    assert {row["state"] for row in sandbox.top()} <= set("tTZD")
    assert "paused" in sandbox.error_text(["true"])
    written = listed(sandbox)[pid]["stdout_bytes"]
    sandbox.vitro("resume", sandbox.id)
    assert not sandbox.inspect()["paused"]
    wait_for(lambda: listed(sandbox)[pid]["stdout_bytes"] > written + 4, "more output")


def test_paused_sandbox_stops_gracefully_and_restarts_unpaused(start):
    sandbox = start(program="trap 'echo bye; exit' TERM; echo ready; guest idle & wait")
    sandbox.wait_for_log("ready")
    sandbox.vitro("pause", sandbox.id)
    sandbox.vitro("restart", sandbox.id)
    sandbox.wait_for_log("bye")
    assert not sandbox.inspect()["paused"]


def test_labels_are_reported_kept_and_filtered(start, vitro):
    sandbox = start("--label", "team=a=b", "--label", "draft", "--ttl", "1h")
    start()
    vitro("restart", sandbox.id)
    assert sandbox.inspect()["labels"] == {"team": "a=b", "draft": ""}
    assert sandbox.inspect()["expires"] > sandbox.inspect()["started"]
    for wanted, ids in ("team=a=b", [sandbox.id]), ("team", [sandbox.id]), ("team=a", []):
        assert [row["id"] for row in vitro.report("ls", "--label", wanted)] == ids
