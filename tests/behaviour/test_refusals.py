"""What vitro never offers. The program is `true`, so a guard that failed would harm nothing."""

import socket

import pytest

pytestmark = pytest.mark.trimmed_on("docker", "podman", "guest")


@pytest.mark.parametrize("flags, rule", [
    (["--privileged"], "privileged"),
    (["--network", "host"], "host"),
    (["--pid", "host"], "host"),
    (["--ipc=host"], "host"),
    (["--uts", "host"], "host"),
    (["--userns", "host"], "host"),
    (["--device", "/dev/null"], "device"),
    (["--gpus", "all"], "gpu"),
    (["--security-opt", "seccomp=unconfined"], "seccomp"),
    (["--security-opt", "apparmor=unconfined"], "apparmor"),
    (["-p", "0.0.0.0:0:80"], "loopback"),
], ids=lambda value: " ".join(value) if isinstance(value, list) else "")
def test_dangerous_docker_flag_is_refused_with_the_rule(run, flags, rule):
    error = run.error("true", *flags)
    assert error["kind"] == "refused"
    assert rule in error["stderr"].lower()


def test_start_refuses_too_and_leaves_nothing(vitro, busybox):
    assert vitro.error("start", *busybox, "--privileged")["kind"] == "refused"
    assert vitro.report("ls") == []


def test_allow_host_and_outbound_exclude_each_other(run):
    error = run.error("true", "--network", "outbound", "--allow-host", "localhost")
    assert error["kind"] in ("usage", "refused")


@pytest.mark.host_paths
class TestMounts:
    @pytest.mark.parametrize("source", ["/", "/proc", "/proc/sys", "/sys", "/dev", "/run"])
    def test_system_directory_is_refused_even_if_allowed(self, run, source):
        error = run.error("true", "--allow-path", source, "-v", f"{source}:/mnt")
        assert error["kind"] == "refused" and source in error["message"]

    def test_whole_home_directory_is_refused_but_a_project_in_it_is_not(self, run, work):
        (work / "project").mkdir()
        at_home = {"HOME": str(work)}
        error = run.error("true", "-v", ".:/mnt", env=at_home)
        assert error["kind"] == "refused" and "home" in error["stderr"]
        run("test -d /mnt", "-v", "./project:/mnt", env=at_home)

    def test_home_of_another_is_refused_by_its_place_alone(self, run):
        error = run.error("true", "-v", "/home/no-such-user/:/mnt")
        assert error["kind"] == "refused" and "whole home" in error["stderr"]

    def test_directory_that_holds_the_home_directory_is_refused(self, run, work):
        (work / "me").mkdir()
        assert run.error("true", "-v", ".:/mnt", env={"HOME": f"{work}/me"})["kind"] == "refused"

    @pytest.mark.parametrize("name", ["docker.sock", "podman.sock"])
    def test_engine_socket_is_refused(self, run, work, name):
        with socket.socket(socket.AF_UNIX) as stand_in:
            stand_in.bind(str(work / name))
            error = run.error("true", "-v", f"./{name}:/engine.sock")
        assert error["kind"] == "refused" and "socket" in error["stderr"]

    @pytest.mark.parametrize("source", ["../workshop", "./link", "{outside}"])
    def test_source_outside_the_current_directory_needs_allow_path(self, run, work, source):
        outside = work.with_name("workshop")
        outside.mkdir()
        (outside / "file").write_text("outside")
        (work / "link").symlink_to(outside)
        mount = ["-v", f"{source.format(outside=outside)}:/mnt"]
        error = run.error("true", *mount)
        assert error["kind"] == "refused" and "--allow-path" in error["stderr"]
        assert run.output("cat /mnt/file", *mount, "--allow-path", outside) == "outside"
