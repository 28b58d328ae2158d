"""A command lives no longer than its deadline or its caller, and takes its tree with it."""

import signal
from subprocess import PIPE

import pytest

from support import leaks, schemas
from support.timing import DEADLINE, wait_for, with_deadline


def test_timeout_keeps_the_output_so_far(launch):
    result = launch.timed_out("echo b >&2; echo a; guest idle", "a\n")
    assert result["stderr"] == "b\n" and result["usage"]["wall_ms"] >= DEADLINE * 900


def test_timeout_sends_term_first_and_a_clean_exit_does_not_hide_it(shared):
    script = "trap 'echo tidied; exit 0' TERM; guest idle & wait"
    assert shared.timed_out(script, "tidied\n")["exit_code"] is None


@pytest.mark.limits
def test_timeout_ends_a_stubborn_tree_and_nothing_else(sandbox, new_marker):
    doomed, neighbour = new_marker(), new_marker()
    other_command = sandbox.spawn(neighbour.argv, "--timeout", "0")
    neighbour.wait_for()
    script = f"trap '' TERM; (setsid {doomed} &); setsid {doomed} & echo started; {doomed}"
    assert sandbox.timed_out(script, "started\n")["signal"] == 9
    assert not doomed.pids()
    assert sandbox.output("echo alive") == "alive\n"
    assert neighbour.pids() and other_command.process.poll() is None


def test_timeout_ends_a_program_that_has_stopped_itself(shared):
    assert shared.result("kill -STOP $$", "--timeout", "0.2s")["outcome"] == "timeout"


def test_timeout_ends_the_program_even_if_nobody_reads_its_output(launch, marker):
    def attempt(seconds):
        running = launch.spawn(f"{marker} & until pidof guest >/dev/null; do :; done; yes",
                               "--timeout", seconds)
        first = running.process.stdout.read(1)
        marker.wait_until_gone()
        running.finish(status=124)
        return first

    assert with_deadline(attempt) == b"y"


@pytest.mark.parametrize("timeout", ["0", "5m", "90", "90.5s"])
def test_program_that_ends_in_time_is_not_disturbed(shared, timeout):
    assert shared.result("sleep 0.1", "--timeout", timeout)["exit_code"] == 0


def test_run_ends_with_its_program_and_takes_the_background_with_it(run, marker):
    running = run.spawn(f"setsid {marker} & {marker} & cat", stdin=PIPE)
    footprint = leaks.Footprint(marker.wait_for(2)[0])
    running.finish(status=0)
    assert not marker.pids()
    footprint.wait_until_gone()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP], ids=str)
def test_signal_to_vitro_ends_the_whole_tree(launch, marker, number):
    running = launch.spawn(f"setsid {marker} & {marker}", "--timeout", "0")
    marker.wait_for(2)
    running.signal(number)
    assert running.finish(status=None).status in (128 + number, -number)
    marker.wait_until_gone()


def test_interrupted_command_still_gives_its_result(launch, marker):
    running = launch.spawn(f"echo so far; {marker}", "--json")
    marker.wait_for()
    running.signal(signal.SIGTERM)
    result = schemas.parse("result", running.finish(status=143).stdout)
    assert result["outcome"] in ("signaled", "cancelled") and result["stdout"] == "so far\n"


def test_program_that_ignores_a_forwarded_term_is_cancelled(shared, marker):
    running = shared.spawn(f"trap '' TERM; {marker}", "--json", "--timeout", "0")
    marker.wait_for()
    running.signal(signal.SIGTERM)
    assert schemas.parse("result", running.finish(status=143).stdout)["outcome"] == "cancelled"
    assert not marker.pids()


def test_program_can_handle_a_forwarded_interrupt(launch):
    running = launch.spawn("trap 'echo caught; exit 7' INT; echo ready; while :; do sleep 1; done")
    running.stdout.until(b"ready\n")
    running.signal(signal.SIGINT)
    assert running.finish(status=7).out == "caught\n"


@pytest.mark.limits
def test_terminated_run_leaves_nothing(run, marker):
    running = run.spawn(marker.argv)
    footprint = leaks.Footprint(marker.wait_for()[0])
    running.signal(signal.SIGTERM)
    running.finish(status=None)
    footprint.wait_until_gone()


@pytest.mark.limits
def test_killed_run_leaves_nothing_running_and_the_next_call_cleans_up(run, marker):
    running = run.spawn(f"trap '' TERM HUP; echo x >file; setsid {marker} & {marker}",
                        "--timeout", "0")
    footprint = leaks.Footprint(marker.wait_for(2)[0])
    running.signal(signal.SIGKILL)
    running.finish(status=-signal.SIGKILL)
    marker.wait_until_gone()
    footprint.wait_for_processes_to_end()
    run(["true"])
    footprint.wait_until_gone()
    wait_for(lambda: not leaks.scratch_of(run.vitro.home), "the killed run's files to go")


@pytest.mark.native
def test_run_killed_during_start_up_leaves_nothing(run, marker):
    for delay in (0.002, 0.004, 0.008, 0.016, 0.064):
        impatient = run.vitro.under("timeout", "--foreground", "--signal=KILL", str(delay))
        impatient(*run.args(marker.argv, "--timeout", "0"), status=137)
    marker.wait_until_gone()
    left = set(leaks.scratch_of(run.vitro.home))
    wait_for(lambda: run(["true"]) and left.isdisjoint(leaks.scratch_of(run.vitro.home)),
             "leftovers to go")


def test_cleanup_keeps_a_run_that_is_in_progress(run):
    running = run.spawn("echo kept >file; echo ready; cat; cat file", stdin=PIPE)
    running.stdout.until(b"ready\n")
    run(["true"])
    assert run.vitro.report("prune").items() >= {"sandboxes": [], "leftovers": 0}.items()
    assert running.finish().out == "kept\n"


@pytest.mark.limits
def test_killed_exec_takes_its_whole_tree_and_spares_the_sandbox(shared, marker):
    running = shared.spawn(f"trap '' TERM HUP; (setsid {marker} &); {marker}", "--timeout", "0")
    marker.wait_for(2)
    running.signal(signal.SIGKILL)
    marker.wait_until_gone()
    assert shared.output("echo alive") == "alive\n"
