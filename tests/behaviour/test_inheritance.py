"""What a program starts with, whatever state its caller and its supervisor are in."""

import pytest

from support.cli import Launcher

SIGNAL_MASKS = ["grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"]
EMPTY_MASKS = ["SigBlk:", "0" * 16, "SigIgn:", "0" * 16]


def with_signals_ignored(vitro):
    return vitro.under("env", "--ignore-signal", "--block-signal")


def test_no_signal_is_ignored_or_blocked_in_a_run(vitro, busybox):
    run = Launcher(with_signals_ignored(vitro), "run", busybox)
    assert run.output(SIGNAL_MASKS).split() == EMPTY_MASKS


def test_no_signal_is_ignored_or_blocked_in_a_started_sandbox(vitro, busybox):
    sandbox = with_signals_ignored(vitro).start(*busybox, program=["guest", "idle"])
    main, = sandbox.top()
    of_main = [*SIGNAL_MASKS[:-1], f"/proc/{main['pid']}/status"]
    assert sandbox.output(of_main).split() == EMPTY_MASKS
    assert sandbox.output(SIGNAL_MASKS, "-t").split() == EMPTY_MASKS


@pytest.mark.native
@pytest.mark.limits
def test_main_program_has_the_whole_process_limit_to_itself(vitro, start):
    sandbox = start("--pids-limit", "2", program="sleep 0.2; exec guest fork 1 hold")
    sandbox.wait_for_log("\n")
    assert vitro("logs", sandbox.id).out == "done\n"


@pytest.mark.kept_on("kubernetes")
def test_core_limit_stays_at_the_value_that_keeps_dumps_from_the_host(shared):
    script = """ulimit -c unlimited && ulimit -c 0 && ulimit -n 99 &&
                grep -e core -e 'open files' /proc/self/limits"""
    assert [line.split()[-3:-1] for line in shared.lines(script)] == [["1", "1"], ["99", "99"]]
