"""With no cgroup, the watchdog counts memory as the kernel would, and pauses without a trace."""

import pytest

from support import machines
from support.cli import Launcher

pytestmark = pytest.mark.native


@pytest.fixture
def run(vitro, busybox):
    return Launcher(machines.without_cgroups(vitro), "run", busybox)


def test_memory_shared_with_a_child_of_vfork_counts_once(run):
    result = run.result(["guest", "alloc-vfork", "24"], "--memory", "32m")
    assert (result["exit_code"], result["usage"]["oom_kills"]) == (0, 0)
    assert result["limits"]["memory"]["enforced_by"] == "watchdog"


def test_process_whose_main_thread_has_ended_is_held_to_its_memory(run):
    result = run.result(["guest", "alloc-leaderless", "64", "hold"], "--memory", "16m")
    assert result["outcome"] == "oom"


def test_pauses_do_not_show_to_a_shell_with_job_control(run):
    result = run.result("set -m; guest spin 200; echo status $?", "-t", "--cpus", "0.1")
    assert result["stdout"].split() == ["done", "status", "0"]
    assert result["limits"]["cpus"]["enforced_by"] == "watchdog"


def test_job_that_was_stopped_stays_stopped_through_pauses(run):
    script = "guest idle & kill -STOP $!; guest spin 150; grep State: /proc/$!/status"
    assert "T (stopped)" in run.output(script, "--cpus", "0.25")
