"""`commit` and `export` freeze the workload while they read, and always thaw it."""

import signal
import subprocess
import time

import pytest

from support import machines, trees
from support.timing import DEADLINE, FEW_ROUNDS, SLOW, wait_for

pytestmark = pytest.mark.trimmed_on("podman")

# At any instant, /early/n is /late/n or one more. A reader meets /middle between the two.
COUNTER = """
    mkdir /early /middle /late; yes | head -c 4000000 >/middle/bulk; i=0
    while :; do
        i=$((i + 1)); echo $i >/early/new; mv /early/new /early/n
        echo $i >/late/new; mv /late/new /late/n
    done"""
REWRITER = "while :; do yes | head -c 6000000 >/big; done"


def count(sandbox):
    return int(sandbox.vitro("cp", sandbox.at("/late/n"), "/dev/stdout", status=None).out or 0)


def wait_for_progress(sandbox):
    before = count(sandbox)
    wait_for(lambda: count(sandbox) > before, "the workload to go on")


def start_counter(vitro, busybox, *flags):
    sandbox = vitro.start(*busybox, *flags, program=COUNTER)
    wait_for_progress(sandbox)
    return sandbox


@pytest.fixture
def counter(vitro, busybox):
    return start_counter(vitro, busybox)


def hold_freeze(sandbox):
    """An export that has nowhere to spool to, and so freezes until its output is read."""
    (sandbox.vitro.home / "spool").touch()
    export = sandbox.vitro.spawn("export", sandbox.id)
    export.stdout.pending = export.stdout.exactly(1) + export.stdout.pending
    return export


def check_frozen_until_the_end_of(export, sandbox):
    seen = count(sandbox)
    tree = trees.unpack(export.finish().stdout)
    assert int(tree["late/n"]) == seen
    assert int(tree["early/n"]) - seen in (0, 1)
    wait_for_progress(sandbox)
    return tree


@pytest.mark.kept_on("kubernetes")
@pytest.mark.limits
def test_export_is_the_files_of_one_instant(counter):
    check_frozen_until_the_end_of(hold_freeze(counter), counter)


@pytest.mark.native
def test_watchdog_neither_ends_a_freeze_nor_is_ended_by_it(vitro, busybox):
    caller = machines.without_cgroups(vitro)
    sandbox = start_counter(caller, busybox, "--cpus", "0.1")
    export = hold_freeze(sandbox)
    sandbox.timed_out(["true"], "")
    check_frozen_until_the_end_of(export, sandbox)
    caller("rm", sandbox.id)


@pytest.mark.persistent
def test_commit_is_the_files_of_one_instant(vitro, counter):
    counter(f"({REWRITER}) >/dev/null 2>&1 & until [ -s /big ]; do :; done")
    vitro("commit", counter.id, "frozen:1")
    try:
        early, late, foreign = vitro("run", "--image", "frozen:1", "--pull", "never", "sh", "-c",
                                     r"cat /early/n /late/n; tr -d 'y\n' </big | wc -c").out.split()
    finally:
        vitro("image", "rm", "frozen:1")
    assert int(early) - int(late) in (0, 1) and foreign == "0"
    wait_for_progress(counter)


def test_file_that_is_being_rewritten_never_gets_bytes_that_it_did_not_hold(vitro, start, work):
    sandbox = start(program=REWRITER)
    sandbox("until [ -s /big ]; do :; done")
    for _ in range(3):
        vitro("cp", sandbox.at("/big"), "big")
        copies = [(work / "big").read_bytes(),
                  trees.unpack(vitro("export", sandbox.id).stdout)["big"]]
        packed = vitro("cp", sandbox.at("/big"), "-", status=None)
        if packed.status == 0:
            copies.append(trees.unpack(packed.stdout)["big"])
        else:
            assert "/big changed while it was read" in packed.err
        assert not any(b"\0" in copy for copy in copies)


def test_workload_is_thawed_when_the_last_of_two_clients_is_killed(counter):
    first, second = hold_freeze(counter), hold_freeze(counter)
    seen = count(counter)
    first.finish()
    assert count(counter) == seen
    second.signal(signal.SIGKILL)
    wait_for_progress(counter)


def test_commands_and_copies_wait_for_the_thaw_and_timeouts_run_on(vitro, counter):
    export = hold_freeze(counter)
    command = counter.spawn("echo ran >/ran; cat /ran")
    copy = vitro.spawn("cp", "/dev/null", counter.at("/copied"))
    assert counter.result("echo ran >/ran", "--timeout", DEADLINE)["outcome"] == "timeout"
    for path in "/ran", "/copied":
        vitro.error_text("cp", counter.at(path), "/dev/null")
    check_frozen_until_the_end_of(export, counter)
    assert command.finish().out == "ran\n"
    copy.finish()


def test_copy_that_waits_for_the_thaw_does_not_hold_up_an_earlier_command(vitro, sandbox):
    command = sandbox.spawn("echo ready; exec guest idle", "--timeout", 3 * DEADLINE)
    command.stdout.until(b"ready\n")
    export = hold_freeze(sandbox)
    copy = vitro.spawn("cp", "/dev/null", sandbox.at("/copied"))
    command.finish(status=124)
    export.finish()
    copy.finish()


def test_stop_thaws_for_a_clean_end_and_fails_the_export(vitro, start):
    sandbox = start(program="trap 'exit 7' TERM; echo ready; while :; do sleep 0.1; done")
    sandbox.wait_for_log("ready")
    export = hold_freeze(sandbox)
    vitro("stop", sandbox.id)
    assert sandbox.wait_for_end()["exit_code"] == 7
    assert "stopped" in export.finish(status=125).err


def test_process_that_the_workload_stopped_stays_stopped(vitro, sandbox):
    pid = sandbox.output("guest idle >/dev/null 2>&1 & kill -STOP $!; echo $!").strip()
    vitro("export", "-o", "/dev/null", sandbox.id)
    assert "T (stopped)" in sandbox.output(["grep", "State:", f"/proc/{pid}/status"])


def test_shell_with_job_control_does_not_see_the_freeze(vitro, sandbox):
    shell = sandbox.spawn("set -m; sh -c 'echo ready; until [ -e /go ]; do sleep 0.1; done';"
                          "echo status $?", "-t")
    shell.stdout.until(b"ready")
    vitro("export", "-o", "/dev/null", sandbox.id)
    sandbox(["touch", "/go"])
    assert shell.finish().out.split() == ["status", "0"]


def export_to_nowhere(sandbox):
    """Returns the seconds that it took."""
    began = time.monotonic()
    sandbox.vitro("export", "-o", "/dev/null", sandbox.id)
    return time.monotonic() - began


def start_waiter(sandbox, *flags):
    waiter = sandbox.spawn(["guest", "wait-undisturbed"], "-i", *flags, stdin=subprocess.PIPE)
    waiter.stdout.until(b"ready\n")
    return waiter


@pytest.mark.limits
@pytest.mark.parametrize("user", ["root", "alice"])
def test_program_gets_no_eintr_and_no_signal_about_itself_or_its_child(sandbox, user):
    waiter = start_waiter(sandbox, "--user", user)
    for _ in range(2):
        export_to_nowhere(sandbox)
    assert waiter.finish(input=b"\n").out == "undisturbed\n"


def test_copy_that_is_retried_frozen_disturbs_no_program(vitro, start):
    sandbox = start(program="yes | head -c 16000000 >/big; echo ready; i=0;"
                            "while :; do i=$((i + 1)); echo $i 1<>/big; done")
    waiter = start_waiter(sandbox)
    sandbox.wait_for_log("ready")
    for _ in range(FEW_ROUNDS):
        vitro("cp", sandbox.at("/big"), "big")
    assert waiter.finish(input=b"\n").out == "undisturbed\n"


def test_program_under_a_debugger_is_frozen_and_its_run_goes_on(start):
    sandbox = start(program=["guest", "debug", "sh", "-c", """
        mkdir /early /late; yes | head -c 4000000 >/middle; i=0
        while :; do i=$((i + 1)); echo $i >>/early/n; echo $i >>/late/n; usleep 1000; done"""])

    def lines():
        return sandbox.vitro("cp", sandbox.at("/late/n"), "/dev/stdout", status=None).stdout

    wait_for(lines, "the program to start")
    export = hold_freeze(sandbox)
    seen = lines()
    assert trees.unpack(export.finish().stdout)["late/n"] == seen
    wait_for(lambda: len(lines()) > len(seen), "the program to go on")


def test_program_that_may_not_be_traced_is_frozen_too(sandbox):
    """A program that its user cannot read is not dumpable, which bars ptrace in a container."""
    sandbox("cp /bin/busybox /sh; chmod 111 /sh; mkdir -m 777 /early /middle /late")
    sandbox.spawn(["/sh", "-c", COUNTER], "--user", "alice")
    wait_for_progress(sandbox)
    check_frozen_until_the_end_of(hold_freeze(sandbox), sandbox)


def test_parent_that_waits_in_vfork_does_not_delay_the_freeze(start):
    sandbox = start()
    unhindered = export_to_nowhere(sandbox)
    sandbox.spawn(["guest", "vfork"])
    wait_for(lambda: "D" in sandbox.output(["ps", "-o", "stat"]), "the parent to wait")
    allowance = 10 if SLOW else 1.5
    assert any(export_to_nowhere(sandbox) < unhindered + allowance for _ in range(FEW_ROUNDS))


def test_threads_that_exec_during_a_freeze_are_all_released(start):
    sandbox = start(program=["guest", "exec-from-thread", "1000000"])
    for _ in range(3 * FEW_ROUNDS):
        export_to_nowhere(sandbox)

    def rounds_left():
        return sandbox.output("ps -o args | grep -o 'thread [0-9][0-9]*' || :")

    before = wait_for(rounds_left, "the program to be listed")
    wait_for(lambda: rounds_left() not in ("", before), "the program to go on")


@pytest.mark.parametrize("source", ["export {0}", "cp {0}:/big -"])
def test_archive_can_be_piped_into_the_same_sandbox(vitro, sandbox, source):
    sandbox("yes | head -c 9000000 >/big")
    done = vitro.tool("sh", "-c", f"{vitro.path} {source.format(sandbox.id)} | "
                      f"{vitro.path} exec -i {sandbox.id} -- sh -c 'tar -xO big | cmp - /big'")
    assert done.err == ""
