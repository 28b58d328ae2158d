"""ls, inspect, top, stats and logs."""

import signal
from datetime import datetime, timedelta, timezone

import pytest

from support import leaks
from support.timing import wait_for

pytestmark = pytest.mark.trimmed_on("podman", "guest")

MIB = 1 << 20


def test_ls_lists_each_sandbox(vitro, start, engine):
    assert vitro.report("ls") == []
    sandbox = start("--name", "box")
    [entry] = vitro.report("ls", "--engine", engine, env={"TZ": "XXX-9"})
    assert (entry["id"], entry["name"], entry["engine"], entry["state"]) == (
        sandbox.id, "box", engine, "running")
    age = datetime.now(timezone.utc) - datetime.fromisoformat(entry["created"])
    assert abs(age) < timedelta(minutes=10)
    assert {sandbox.id[:12], "box", "running"} <= set(vitro("ls").out.split())


@pytest.mark.limits
def test_inspect_shows_the_settings(vitro, start):
    sandbox = start("--name", "box", "--memory", "64m", "--cpus", "0.5", "--pids-limit", "20",
                    "--disk", "1g", "-w", "/job", program=["guest", "idle"])
    report = sandbox.inspect()
    assert {name: limit["value"] for name, limit in report["limits"].items()} == {
        "memory": 64 * MIB, "cpus": 0.5, "pids": 20, "disk": 1 << 30}
    assert (report["state"], report["workdir"], report["argv"], report["ports"]) == (
        "running", "/job", ["guest", "idle"], [])
    assert sandbox.id[:12] in vitro("inspect", "box").out


@pytest.mark.native
def test_inspect_gives_the_hosts_pid_for_pid_1(shared):
    status = leaks.status(shared.inspect()["pid"])
    assert (status["Name"], status["NSpid"].split()[-1]) == (leaks.HELPER_NAME, "1")


def test_top_lists_the_workload_and_not_the_supervisor(vitro, sandbox, marker):
    assert sandbox.top() == []
    pid = int(sandbox.output(f"{marker} & echo $!"))
    marker.wait_for()
    sandbox(["kill", "-STOP", pid])
    wait_for(lambda: sandbox.top() == [{"pid": pid, "state": "T", "argv": marker.argv}],
             "top to show one stopped process")
    assert str(marker) in vitro("top", sandbox.id).out


def test_arguments_in_top_and_inspect_stay_text(vitro, start, terminal):
    sandbox = start(program=["guest", "idle", "a\x1b[5mb", b"\xff"])
    assert sandbox.top()[0]["argv"] == ["guest", "idle", "a\x1b[5mb", "\ufffd"]
    for command in ("top", "inspect"):
        assert "\x1b[5m" not in terminal.show(vitro, command, sandbox.id)


@pytest.mark.limits
def test_stats_measure_the_workload(vitro, start):
    sandbox = start("--name", "box", "--memory", "128m", "--pids-limit", "20", "--disk", "1g",
                    program="guest spin 200; guest fill . 8; guest fork 3 hold & "
                            "guest alloc 32 hold")
    sandbox.wait_for_log("done\n" * 4)
    stats = wait_for(lambda: (now := sandbox.stats())["disk_bytes"] >= 8 * MIB and now,
                     "the files to be counted")
    assert (stats["id"], stats["name"], stats["oom_kills"]) == (sandbox.id, "box", 0)
    assert (stats["memory_limit_bytes"], stats["pids_limit"], stats["disk_limit_bytes"]) == (
        128 * MIB, 20, 1 << 30)
    assert stats["cpu_ms"] >= 150 and 5 <= stats["pids"] <= 10
    assert 32 * MIB <= stats["memory_bytes"] <= 128 * MIB and stats["disk_bytes"] < 16 * MIB
    assert "box" in vitro("stats", "box").out


def test_stats_are_live_on_a_terminal(vitro, start, terminal):
    start("--name", "watched")
    running = terminal.attach(vitro, "stats", "watched")
    for _ in range(2):
        terminal.screen.until(b"watched")
    terminal.type(b"\x03")
    assert running.finish(status=None).status in (0, 130, -signal.SIGINT)


def test_logs_hold_the_main_programs_streams_and_no_others(vitro, start):
    sandbox = start(program=r"printf 'err\n' >&2; printf '\377\000out\n'; guest idle")
    sandbox("echo from exec")
    sandbox.wait_for_log("out")
    vitro("stop", sandbox.id)
    done = vitro("logs", sandbox.id)
    assert (done.stdout, done.stderr) == (b"\377\000out\n", b"err\n")


def test_logs_follow_until_the_sandbox_stops(vitro, start):
    sandbox = start(program="mkfifo pipe; echo first; cat pipe; guest idle")
    follower = vitro.spawn("logs", "-f", sandbox.id)
    follower.stdout.until(b"first\n")
    sandbox("echo second >pipe")
    assert follower.stdout.until(b"\n") == b"second\n"
    vitro("stop", sandbox.id)
    assert follower.finish().out == ""
