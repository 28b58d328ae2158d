"""`vitro doctor`, and machines where a sandbox cannot be made."""

import pytest

from support import machines, trees
from support.cli import Launcher


@pytest.mark.limits
@pytest.mark.host_paths
def test_doctor_passes_and_agrees_with_a_real_run(vitro, run, engine):
    report = vitro.report("doctor", "--engine", engine)
    [found] = report["engines"]
    assert report["ok"] and found["ok"] and found["name"] == engine
    assert found["checks"] and "failed" not in [check["status"] for check in found["checks"]]
    limits = run.result(["true"])["limits"]
    assert found["limits"] == {name: limit["enforced_by"] for name, limit in limits.items()}


def test_doctor_prints_what_enforces_each_limit(vitro, engine):
    text = vitro("doctor", "--engine", engine).out.lower()
    assert all(word in text for word in (engine, "memory", "cpus", "pids", "disk"))


@pytest.mark.native
@pytest.mark.parametrize("change, cause, remedy", [
    (machines.FORBID_USER_NAMESPACES, "user namespace", "user.max_user_namespaces"),
    (machines.FORBID_NETWORKS, "namespaces", "user.max_{mnt,net"),
    (machines.MASK_PROC, "/proc", "systempaths=unconfined"),
], ids=["user namespaces off", "network namespaces off", "proc masked"])
def test_unfit_machine_gets_the_cause_and_the_remedy_and_no_unconfined_run(
        vitro, busybox, work, change, cause, remedy):
    caller = machines.ordinary_user(vitro, change)

    error = Launcher(caller, "run", busybox).error(["touch", work / "ran"])
    assert error["kind"] == "engine_unavailable" and not (work / "ran").exists()
    assert cause in error["stderr"].lower() and remedy in error["stderr"]

    report = caller.report("doctor", "--engine", "native", status=1)
    failed = [check for check in report["engines"][0]["checks"] if check["status"] == "failed"]
    assert not report["ok"] and remedy in failed[0]["remedy"]
    assert remedy in caller("doctor", "--engine", "native", status=1).out


@pytest.mark.any_engine
def test_doctor_asks_the_cluster_that_is_named(vitro, work):
    trees.make(work, {"kubectl": b'#!/bin/sh\necho "$@" >>"$0.calls"\nexit 1\n'}, mode=0o755)
    vitro("doctor", "--engine", "kubernetes", "--context", "far", "--namespace", "ours",
          env={"VITRO_KUBECTL": str(work / "kubectl")}, status=1)
    calls = (work / "kubectl.calls").read_text()
    assert "far" in calls and "ours" in calls
