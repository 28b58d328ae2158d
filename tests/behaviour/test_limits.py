"""Memory, process, CPU and disk limits, with the machine's best means and with no cgroup at all.

Each workload asks for a few times its limit and no more, so a limit that failed would do no harm.
"""

import os
from pathlib import Path

import pytest

from support import leaks, machines
from support.cli import Launcher
from support.timing import FEW_ROUNDS, OOM_ROUNDS

pytestmark = [pytest.mark.limits, pytest.mark.kept_on("guest-root")]

MIB = 1 << 20


@pytest.fixture
def run_without_cgroups(vitro, busybox):
    return Launcher(machines.without_cgroups(vitro), "run", busybox)


@pytest.fixture(params=["run", pytest.param("run_without_cgroups", marks=[
    pytest.mark.native, pytest.mark.trimmed_on("guest-root")])])
def limited(request):
    return request.getfixturevalue(request.param)


def assert_stopped_by(limit, result):
    assert result["outcome"] in ("exited", "signaled", "oom") and result["exit_code"] != 0, result
    assert result["limits"][limit]["reached"] is True, result


def test_program_within_its_memory_is_left_alone_and_measured(limited):
    result = limited.result(["guest", "alloc", "32"], "--memory", "64m")
    assert result["exit_code"] == 0 and not result["limits"]["memory"]["reached"]
    assert 32 * MIB <= result["usage"]["peak_memory_bytes"] <= 64 * MIB


def test_program_over_its_memory_is_an_oom(limited):
    result = limited.result(["guest", "alloc", "128", "hold"], "--memory", "32m")
    assert (result["outcome"], result["signal"]) == ("oom", 9)
    assert result["usage"]["oom_kills"] >= 1 and result["limits"]["memory"]["reached"]


def test_runaway_memory_is_an_oom_every_time(run, engine):
    for _ in range(OOM_ROUNDS if engine == "native" else FEW_ROUNDS):
        result = run.result("ulimit -v 500000; exec tail /dev/zero", "--memory", "32m")
        assert result["outcome"] == "oom", result


def test_killed_child_is_counted_but_is_not_the_outcome(limited):
    result = limited.result("guest alloc 128 hold; echo child $?", "--memory", "32m")
    assert (result["outcome"], result["exit_code"]) == ("exited", 0)
    assert result["stdout"].endswith("child 137\n") and result["usage"]["oom_kills"] == 1


def test_memory_limit_is_for_all_processes_together(limited):
    script = "mkfifo ended; for n in 1 2 3 4; do (guest alloc 24 hold; : >ended) & done; : <ended"
    assert limited.result(script, "--memory", "64m")["usage"]["oom_kills"] >= 1


def test_least_memory_is_enough_to_run(run):
    assert run.output(["echo", "ran"], "--memory", "4m") == "ran\n"


def test_tmpfs_counts_as_memory(limited):
    result = limited.result(["guest", "fill", "/big", "128", "hold"],
                            "--memory", "32m", "--tmpfs", "/big:size=256m")
    assert_stopped_by("memory", result)


def test_files_on_disk_do_not_count_as_memory(limited):
    assert limited.result(["guest", "fill", ".", "48"], "--memory", "32m")["exit_code"] == 0


def test_forking_stops_at_the_process_limit(limited):
    result = limited.result(["guest", "fork", "200", "hold"], "--pids-limit", "16")
    assert_stopped_by("pids", result)
    assert result["message"] or int(result["stdout"].split()[-1]) < 16


def test_forking_within_the_limit_is_left_alone(limited):
    result = limited.result(["guest", "fork", "8"], "--pids-limit", "16")
    assert result["exit_code"] == 0 and not result["limits"]["pids"]["reached"]


def test_process_limit_is_each_sandboxs_own(run, marker):
    full = run.spawn(f"for n in $(seq 12); do {marker} & done; wait", "--pids-limit", "16")
    marker.wait_for(12)
    run(["guest", "fork", "12"], "--pids-limit", "16")
    full.process.terminate()
    full.finish(status=None)


@pytest.mark.parametrize("program", [
    "exec guest fill . 64 hold",
    "exec guest fill-unlinked . 64 hold",
    "dd if=/dev/zero of=one bs=1M count=64 && guest idle",
], ids=["many files", "unlinked files", "one file"])
def test_writing_stops_at_the_disk_limit(run, program):
    result = run.result(program, "--disk", "16m")
    assert_stopped_by("disk", result)
    assert result["signal"] != 9 or "disk" in result["message"]


def test_disk_limit_leaves_out_tmpfs_and_the_image(run):
    script = "guest fill /memory 16 && guest fill . 1 && sleep 0.5"
    result = run.result(script, "--disk", "2m", "--tmpfs", "/memory")
    assert result["exit_code"] == 0 and not result["limits"]["disk"]["reached"]


@pytest.mark.host_paths
def test_disk_limit_leaves_out_mounts(run):
    result = run.result("guest fill /mnt 16 && sleep 0.5", "--disk", "4m", "-v", ".:/mnt:rw")
    assert result["exit_code"] == 0 and not result["limits"]["disk"]["reached"]


def assert_held_to_a_quarter_cpu(result):
    """A bound from above, which a slow or busy machine only makes easier to meet."""
    assert result["exit_code"] == 0 and result["limits"]["cpus"]["value"] == 0.25
    assert 250 <= result["usage"]["cpu_ms"] <= result["usage"]["wall_ms"] / 2


def test_fraction_of_a_cpu_is_all_that_a_program_gets(run):
    assert_held_to_a_quarter_cpu(run.result(["guest", "spin", "300"], "--cpus", "0.25"))


def test_throttling_is_reported(run):
    """A share so small that even a busy machine would give more."""
    result = run.result(["guest", "spin", "100"], "--cpus", "0.05", "--timeout", "2m")
    assert result["exit_code"] == 0 and result["limits"]["cpus"]["reached"] is not False


def test_nproc_follows_cpus(run):
    assert run.output(["nproc"], "--cpus", "0.9") == "1\n"


@pytest.mark.host_paths
def test_cpus_are_capped_at_what_the_machine_has(run):
    result = run.result(["nproc"], "--cpus", "1000")
    assert result["limits"]["cpus"]["value"] == int(result["stdout"]) <= os.cpu_count()


@pytest.mark.native
def test_cgroups_enforce_where_they_can_be_had_and_go_afterwards(run, marker):
    unified = Path("/sys/fs/cgroup/cgroup.controllers").exists()
    limits = run.result(["true"])["limits"]
    assert {limits[name]["enforced_by"] for name in ("memory", "cpus", "pids")} == {
        "cgroup2" if unified else "cgroup1"}
    running = run.spawn(marker.argv)
    footprint = leaks.Footprint(marker.wait_for()[0])
    assert footprint.cgroups
    running.process.terminate()
    running.finish(status=None)
    footprint.wait_until_gone()


@pytest.mark.native
def test_cgroups_enforce_also_where_root_inside_is_not_the_caller(run, work):
    (work / "shared").mkdir()
    limits = run.result(["true"], "-v", "./shared:/mnt", "--user", "alice")["limits"]
    assert limits["memory"]["enforced_by"].startswith("cgroup")


@pytest.mark.rootless
@pytest.mark.native
def test_watchdog_takes_over_when_systemd_makes_no_scope(vitro, busybox, work):
    (work / "systemd").mkdir()
    (work / "systemd/private").touch()
    run = Launcher(vitro.under("env", f"XDG_RUNTIME_DIR={work}"), "run", busybox)
    result = run.result("exec guest alloc 128 hold", "--memory", "32m")
    assert (result["outcome"], result["limits"]["memory"]["enforced_by"]) == ("oom", "watchdog")


@pytest.mark.native
def test_workload_cannot_raise_its_own_limits(run):
    script = """for file in $(find /sys/fs/cgroup -name 'memory.*max' -o -name 'memory.*limit_in*')
                do (true >>$file) 2>/dev/null && echo writable $file; done
                exec guest alloc 128 hold"""
    result = run.result(script, "--memory", "32m")
    assert result["outcome"] == "oom" and "writable" not in result["stdout"]


@pytest.mark.native
class TestWithoutCgroups:
    def test_result_and_doctor_say_what_enforces(self, run_without_cgroups):
        limits = run_without_cgroups.result(["true"])["limits"]
        means = {name: limit["enforced_by"] for name, limit in limits.items()}
        assert means["memory"] == means["disk"] == "watchdog"
        assert means["pids"] in ("rlimit", "watchdog") and means["cpus"] in ("watchdog", "none")
        report = run_without_cgroups.vitro.report("doctor", "--engine", "native")
        assert report["ok"] and report["engines"][0]["limits"] == means

    def test_cpu_limit_that_was_asked_for_is_enforced_or_refused(self, run_without_cgroups):
        call = ["guest", "spin", "300"], "--cpus", "0.25"
        if run_without_cgroups.result(["true"])["limits"]["cpus"]["enforced_by"] == "none":
            assert run_without_cgroups.error(*call)["kind"] == "refused"
        else:
            assert_held_to_a_quarter_cpu(run_without_cgroups.result(*call))

    def test_killed_exec_takes_its_own_tree_only(self, vitro, busybox, new_marker):
        doomed, neighbour = new_marker(), new_marker()
        sandbox = machines.without_cgroups(vitro).start(*busybox)
        sandbox(f"setsid {neighbour} &")
        running = sandbox.spawn(f"(setsid {doomed} &); {doomed}", "--timeout", "0")
        doomed.wait_for(2)
        running.process.kill()
        doomed.wait_until_gone()
        assert neighbour.pids()

    @pytest.mark.root
    def test_ordinary_user_is_limited_too(self, vitro, busybox):
        run = Launcher(machines.ordinary_user(vitro), "run", busybox)
        assert run.result(["guest", "alloc", "128", "hold"], "--memory", "32m")["outcome"] == "oom"
        assert_stopped_by("pids", run.result(["guest", "fork", "200", "hold"], "--pids-limit=16"))
