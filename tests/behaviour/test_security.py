"""The claims of docs/reference/security.md that belong to no other topic."""

import json
import os
import platform
import re
import signal
import stat
from fcntl import F_GET_SEALS, F_SEAL_SEAL, F_SEAL_WRITE, fcntl
from pathlib import Path

import pytest

from support import PROJECT, leaks, trees
from support.cli import Launcher

ROOTS_FIRST_ID = 1879048192
F_SEAL_FUTURE_WRITE = 0x10


def answers(launcher, *calls):
    return dict(line.split() for line in launcher.lines(["guest", "syscall", *calls]))


def with_private_mount(vitro, *mount):
    """A caller who sees that mount, as nobody else does."""
    script = f'mount -n {" ".join(map(str, mount))} && exec "$@"'
    return vitro.under("unshare", "--mount", "sh", "-c", script, "sh")


def test_session_is_the_sandboxs_own(shared):
    # A session whose leader is outside the PID namespace shows as 0.
    assert shared.output(["cat", "/proc/self/stat"]).split()[5] != "0"


def test_supervisor_cannot_be_traced_or_starved(shared):
    assert shared.output(["cat", "/proc/1/comm"]) == f"{leaks.HELPER_NAME}\n"
    assert set(answers(shared, "ptrace_init", "prlimit_init").values()) == {"EPERM"}


def test_modules_handles_and_other_socket_families_are_refused(shared):
    calls = "delete_module finit_module open_by_handle_at socket_alg socket_packet socket_vsock"
    assert answers(shared, *calls.split()) == dict.fromkeys(calls.split(), "EPERM")


def test_calls_with_a_fallback_fail_so_that_it_is_taken(shared):
    assert answers(shared, "clone3", "newer") == {"clone3": "ENOSYS", "newer": "ENOSYS"}


if platform.machine() == "x86_64":
    def test_32_bit_call_ends_the_program(vitro, build, shared):
        # A kernel that has no such calls ends it with SIGSEGV, in a sandbox or not.
        outside = vitro.tool(build / "tests/guest/guest", "syscall-32", status=None)
        inside = shared.result(["guest", "syscall-32"])
        assert inside["signal"] == (-outside.status or signal.SIGSYS)


@pytest.mark.bed
@pytest.mark.any_engine
def test_filter_allows_no_call_that_dockers_profile_does_not(vitro, busybox):
    name = "vitro-" + vitro.start(*busybox, "--engine=docker").id
    container = vitro.tool(os.environ["VITRO_DOCKER"], "inspect", "--format={{.Id}}", name).out
    tasks = Path(os.environ["VITRO_ENGINE_BED"], "docker-run/containerd/daemon")
    [bundle] = tasks.glob(f"*/moby/{container.strip()}/config.json")
    dockers = {name for rule in json.loads(bundle.read_text())["linux"]["seccomp"]["syscalls"]
               if rule["action"] == "SCMP_ACT_ALLOW" for name in rule["names"]}
    rules = (PROJECT / "src/init/seccomp/allowed_syscalls.c").read_text()
    lists = re.findall(r"(?:always|mode_setters)\[\] =(.*?);\n", rules, re.DOTALL)
    ours = set(" ".join(re.findall(r'"([\w ]+)"', "".join(lists))).split())
    ours.update(re.findall(r'allow_if\(rules, "(\w+)"', rules))
    assert {"read", "chmod", "socket"} <= ours
    assert ours - dockers <= {"process_vm_readv", "process_vm_writev"}


def test_no_cgroup_file_is_writable(shared):
    script = """for file in $(find /sys/fs/cgroup -maxdepth 2 -type f); do
                    { true >>$file; } 2>/dev/null && echo opened $file
                done; echo tried"""
    assert shared.output(script) == "tried\n"


def test_each_part_of_the_state_directory_is_private(shared):
    parts = {path.name: trees.mode(path) for path in shared.vitro.home.iterdir()}
    assert "sandboxes" in parts and set(parts.values()) == {0o700}


@pytest.mark.native
class TestNative:
    """Docker and Podman arrange these themselves, as docs/reference/engines.md says."""

    def test_root_inside_is_an_unused_id_or_the_callers(self, shared):
        outside = int(shared.output(["cat", "/proc/self/uid_map"]).split()[1])
        assert outside == (os.geteuid() or ROOTS_FIRST_ID)

    def test_mounts_are_nosuid_and_nodev(self, run, work):
        (work / "shared").mkdir()
        table = run.lines(["cat", "/proc/self/mountinfo"], "-v", "./shared:/a", "-v",
                          "./shared:/b:rw", "--tmpfs", "/c")
        options = {row[4]: set(row[5].split(",")) for row in map(str.split, table)}
        for point in ("/", "/a", "/b", "/c", "/dev/shm", "/proc"):
            assert {"nosuid", "nodev"} <= options[point], point

    def test_sys_has_only_cpus_huge_pages_and_its_own_cgroup(self, shared):
        found = shared.lines("cd /sys; find * -maxdepth 2 ! -path 'fs/cgroup/*' | sort")
        assert found == ["devices", "devices/system", "devices/system/cpu", "fs", "fs/cgroup",
                         "kernel", "kernel/mm", "kernel/mm/transparent_hugepage"]

    def test_supervisor_is_outside_the_workloads_cgroup(self, shared):
        # Those of the sandbox's cgroup namespace that are outside it show as relative paths.
        memberships = shared.lines("grep -e :memory: /proc/1/cgroup || cat /proc/1/cgroup")
        is_limited = shared.inspect()["limits"]["memory"]["enforced_by"].startswith("cgroup")
        assert not is_limited or all(":/.." in line for line in memberships)

    @pytest.mark.root
    def test_supervisor_runs_from_a_sealed_memfd(self, shared):
        with open(f"/proc/{shared.inspect()['pid']}/exe", "rb") as program:
            seals = fcntl(program, F_GET_SEALS)
        assert seals & (F_SEAL_WRITE | F_SEAL_FUTURE_WRITE) and seals & F_SEAL_SEAL

    @pytest.mark.root
    def test_private_files_in_usr_local_etc_cannot_be_read(self, vitro, work):
        trees.make(work / "etc", {"key": b"private", "note": b"public"})
        (work / "etc/key").chmod(0o600)
        run = Launcher(with_private_mount(vitro, "--bind", "etc", "/usr/local/etc"), "run")
        assert run.output("cat /usr/local/etc/*", status=1) == "public"

    @pytest.mark.root
    def test_writable_mount_that_cannot_map_ids_is_refused(self, vitro, busybox, work):
        (work / "shared").mkdir()
        run = Launcher(with_private_mount(vitro, "-t ramfs none shared"), "run", busybox)
        assert "cannot map ids" in run.error_text("true", "-v", "./shared:/mnt:rw")


@pytest.mark.host_paths
class TestHostFiles:
    def test_no_package_managers_sources_come_from_etc(self, run_on_host):
        found = run_on_host.lines(["find", "/etc/", "-type", "f", "-printf", "%P\n"])
        sources = r"apt/(sources|auth).*|yum.repos.d/.*|pip.conf|npmrc|gitconfig|netrc"
        assert "passwd" in found and not [name for name in found if re.fullmatch(sources, name)]

    def test_state_directory_is_never_mounted(self, run):
        home = run.vitro.home
        assert run.error("true", "--allow-path", home, "-v", f"{home}:/mnt")["kind"] == "refused"

    def test_writable_mount_forbids_setuid_and_is_cleared_at_the_end(self, vitro, start, work):
        directory = trees.make(work / "shared", {"file": b""})
        sandbox = start("-v", "./shared:/mnt:rw")
        done = sandbox("ln -s /mnt/file link; chmod u+s link; chmod g+s /mnt/file", status=1)
        assert done.err.count("Operation not permitted") == 2
        assert answers(sandbox, "openat2") == {"openat2": "ENOSYS"}
        (directory / "file").chmod(0o644 | stat.S_ISUID)
        vitro("rm", sandbox.id)
        assert trees.mode(directory / "file") == 0o644

    def test_read_only_mount_does_not_block_a_fifo(self, run, work):
        (work / "shared").mkdir()
        os.mkfifo(work / "shared/fifo")
        (work / "shared/fifo").chmod(0o666)
        with open(work / "shared/fifo", "r+b", buffering=0) as fifo:
            run("echo through >/mnt/fifo", "-v", "./shared:/mnt")
            assert fifo.read(100) == b"through\n"
