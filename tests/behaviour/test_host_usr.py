"""The host image's private files in /usr, its dpkg database, and the preparation of its layer."""

import os
import shutil
import signal

import pytest

from support import leaks, machines, trees
from support.cli import Launcher
from support.stepping import Stepped, wait_until_done_or_waiting
from support.timing import wait_for

pytestmark = pytest.mark.host_paths

native = pytest.mark.native
root = pytest.mark.root


def plant(top):
    trees.make(top, {"a/.key": b"SECRET", "a/keys/SECRET/b": b"SECRET", "a/ok": b"ok"})
    (top / "a/.key").chmod(0o640)
    (top / "a/keys").chmod(0o700)


@root
@pytest.mark.container
@pytest.mark.podman
class TestContainer:
    @pytest.fixture
    def run(self, vitro):
        return Launcher(machines.with_mounts(vitro, "mount -n --bind src /usr/src"), "run")

    def test_container_reads_no_private_file_anywhere_in_usr(self, run, work):
        plant(work / "src")
        script = "cd /usr/src/a; ls keys; cat .key keys/*/* *; true"
        assert run.output(script) == "ok"
        (work / "src/a/new").write_text("SECRET")
        (work / "src/a/new").chmod(0o600)
        assert run.output(script) == "ok"

    def test_too_many_private_files_are_refused_until_covered(self, run, work):
        (work / "src/many").mkdir(parents=True)
        for number in range(501):
            (work / f"src/many/{number}").touch(0o600)
        assert "/usr/src/many/" in run.error_text(["true"])
        assert run.output("ls /usr/src/many", "--tmpfs", "/usr/src/many") == ""


def with_execute_only_programs(vitro, work):
    (work / "bin").mkdir()
    for name, mode in ("like-sudo", 0o4111), ("hidden", 0o111):
        shutil.copy("/usr/bin/echo", work / "bin" / name)
        (work / "bin" / name).chmod(mode)
    mount = "mount -n -t overlay none -o lowerdir=bin:/usr/bin /usr/bin"
    return Launcher(machines.with_mounts(vitro, mount), "run")


@root
@native
def test_setuid_program_that_cannot_be_read_is_run(vitro, work):
    script = "like-sudo ran; cat /usr/bin/like-sudo /usr/bin/hidden | wc -c"
    assert with_execute_only_programs(vitro, work).lines(script) == ["ran", "0"]


@root
@pytest.mark.container
@pytest.mark.podman
def test_container_runs_a_setuid_program_that_is_not_world_readable(vitro, work):
    script = "like-sudo ran; wc -c </usr/bin/hidden"
    assert with_execute_only_programs(vitro, work).lines(script) == ["ran", "0"]


@root
@native
def test_private_files_stay_private_when_usr_is_an_overlay(vitro, work):
    """The overlay that stands in for /usr gets this machine's programs as mounts of its own."""
    plant(work / "lower/local")
    programs = [name for name in ("bin", "sbin", "lib", "lib64") if os.path.isdir(f"/usr/{name}")]
    for path in ["top", "lower/local/bin", "lower/share", *(f"base/{name}" for name in programs)]:
        (work / path).mkdir(parents=True)
    sandbox = machines.with_mounts(
        vitro, "mount -n -t overlay -o lowerdir=lower:base none top",
        *(f"mount -n --bind /usr/{name} top/{name}" for name in programs),
        "mount -n --rbind top /usr").start()
    sandbox("touch /usr/local/bin/new /usr/local/a/new /usr/share/new")
    script = "cd /usr/local/a; chmod 777 .key keys; ls keys; cat .key keys/SECRET/b ok; true"
    assert sandbox.output(script) == "ok"
    assert b"SECRET" not in vitro("cp", sandbox.at("/usr/local"), "-", status=None).stdout


@pytest.mark.tools
def test_dpkg_knows_the_machines_files_and_installs_without_warnings(vitro, run_on_host, work):
    trees.make(work / "sample", {
        "DEBIAN/control": (b"Package: sample\nVersion: 1\nArchitecture: all\nDepends: dpkg\n"
                           b"Maintainer: none\nDescription: a sample\n"),
        "opt/sample/file": b""})
    vitro.tool("dpkg-deb", "--root-owner-group", "-Zgzip", "--build", "sample")
    done = run_on_host("""set -e; dpkg -S /usr/bin/dpkg; dpkg -L dpkg | grep -x /usr/bin/dpkg
                          dpkg -i sample.deb >log; ls /opt/sample
                          dpkg -r sample >log; test ! -e /opt/sample
                          ls /var/lib/dpkg/info | sed 's/.*[.]//' | sort -u""",
                       "--copy", "sample.deb")
    assert (done.out, done.err) == ("dpkg: /usr/bin/dpkg\n/usr/bin/dpkg\nfile\nformat\nlist\n", "")


class Preparing(Stepped):
    """A first start that is held when it has written a part of the layer."""

    def __init__(self, vitro):
        super().__init__(vitro, "run", "whoami")
        assert self.advance()

    def _is_step(self, pid, call, *paths):
        self.pid = int(pid)
        return any(path.endswith("host-tree.new/root/etc/passwd") for path in paths)


@native
@pytest.mark.stepped
class TestFirstStart:
    def test_second_start_waits_for_the_layer_and_shares_it(self, vitro, run_on_host):
        first = Preparing(vitro)
        second = run_on_host.spawn(["whoami"])
        wait_until_done_or_waiting(second)
        assert second.process.poll() is None
        first.release()
        assert first.running.finish().out == second.finish().out == "root\n"
        assert len(list(vitro.home.glob("host/*"))) == 1

    def test_kill_leaves_no_layer_and_a_waiting_start_takes_over(self, vitro, run_on_host):
        first = Preparing(vitro)
        second = run_on_host.spawn(["whoami"])
        wait_until_done_or_waiting(second)
        assert not list(vitro.home.glob("host/*"))
        os.kill(first.pid, signal.SIGKILL)
        first.release()
        first.running.finish(status=None)
        assert second.finish().out == "root\n"
        wait_for(lambda: not leaks.scratch_of(vitro.home), "the unfinished layer to go")
