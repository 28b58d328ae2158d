"""The choice of an engine, where the native one will not do."""

import pytest

from support import machines
from support.cli import Launcher

pytestmark = pytest.mark.native

ABSENT = {"VITRO_DOCKER": "/nonexistent/docker", "VITRO_PODMAN": "/nonexistent/podman"}


def test_one_error_gives_the_reason_of_each_engine(vitro, busybox):
    caller = machines.ordinary_user(vitro, machines.FORBID_USER_NAMESPACES)
    error = Launcher(caller, "run", busybox).error("true", "--engine", "auto", env=ABSENT)
    assert error["kind"] == "engine_unavailable" and "max_user_namespaces" in error["hint"]
    for reason in ("native: ", "docker: /nonexistent/docker", "podman: /nonexistent/podman"):
        assert reason in error["message"]
    assert "local" not in error["message"]


def test_doctor_passes_with_one_engine_of_three(vitro):
    report = vitro.report("doctor", "--engine", "auto", env=ABSENT)
    assert report["ok"] and [(found["name"], found["ok"]) for found in report["engines"]] == [
        ("native", True), ("docker", False), ("podman", False)]


@pytest.mark.bed
def test_docker_comes_before_podman(run, work):
    """The native engine has no runtime to choose."""
    def chosen(**env):
        return run.result("true", "--engine", "auto", "--runtime", "runc", env=env)["engine"]

    assert chosen() == "docker"
    assert chosen(VITRO_DOCKER="/nonexistent/docker") == "podman"
    assert chosen(DOCKER_HOST=f"unix://{work}/absent.sock") == "podman"


@pytest.mark.bed
def test_user_who_may_not_reach_the_daemon_is_told_how(vitro):
    report = machines.ordinary_user(vitro).report("doctor", "--engine", "docker", status=1)
    [failed] = [check for check in report["engines"][0]["checks"] if check["status"] == "failed"]
    assert failed["name"] == "permissions" and "usermod" in failed["remedy"]


@pytest.mark.bed
def test_daemon_behind_tcp_runs_a_root_directory_and_carries_files(vitro, run, work):
    remote = {"DOCKER_HOST": "tcp://127.0.0.1:2375"}
    (work / "file").write_text("there")
    run("echo ' and back' >>file", "--engine", "docker", "--copy", "file",
        "--copy-out", "file:back", env=remote)
    assert (work / "back").read_text() == "there and back\n"
    checks = vitro.report("doctor", "--engine", "docker", env=remote)["engines"][0]["checks"]
    assert [check["name"] for check in checks if check["status"] == "skipped"] == [
        "free disk", "start"]


@pytest.mark.bed
def test_gvisor_gives_the_same_results(vitro, busybox_root, work):
    flags = ["--engine", "docker", "--runtime", "runsc", "--rootfs", busybox_root]
    sandbox = vitro.start(*flags, "--disk", "8m")
    assert sandbox.result("kill -SEGV $$")["signal"] == 11
    late = sandbox.result("setsid sleep 77 & sleep 78", "--timeout", "2", "--user", "alice")
    assert late["outcome"] == "timeout" and sandbox.top() == []
    (work / "note").write_text("mine")
    vitro("cp", "note", sandbox.at("/srv/tree/copy"))
    assert sandbox.output("cat /srv/tree/copy") == "mine"
    assert sandbox.output(["tty"], "-t").startswith("/dev/pts/")
    assert sandbox.changes() == {"/srv/tree/copy": "added"}
    full = sandbox.result("for n in 1 2 3 4; do head -c 4m /dev/zero >$n; done; sleep 20")
    assert full["limits"]["disk"]["reached"] and full["exit_code"] != 0
