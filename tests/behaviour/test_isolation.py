"""What a workload can see and do, tried from inside against things that the test has made."""

import os
import secrets
import socket

import pytest

from support import leaks, loopback, trees
from support.timing import wait_for

# chown, dac_override, fowner, fsetid, kill, setgid, setuid and net_bind_service.
PACKAGE_MANAGER_CAPABILITIES = sum(1 << bit for bit in (0, 1, 3, 4, 5, 6, 7, 10))

FORBIDDEN_CALLS = ("add_key bpf clone_newuser io_uring_setup keyctl mount no_aslr perf_event_open "
                   "request_key setns umount2 unshare_newuser userfaultfd").split()


def own_status(launcher, *flags):
    lines = launcher.lines(["cat", "/proc/self/status"], *flags)
    return {name: value.strip() for name, _, value in (line.partition(":") for line in lines)}


def test_callers_files_are_out_of_sight(launch, work):
    (work / "private").write_text("private")
    paths = [work / "private", launch.vitro.home, f"/proc/1/root{work}", f"/../..{work}"]
    assert launch.output(["ls", "-d", "/srv", *paths], status=1) == "/srv\n"


def test_callers_environment_is_in_no_process(launch):
    seen = launch.output("cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline; true",
                         env={"TOKEN": "of-the-caller"})
    assert "PATH=" in seen and "of-the-caller" not in seen


def test_callers_processes_are_out_of_sight_and_reach(launch):
    bystander = launch.vitro.spawn_tool("sleep", "271")
    script = f"! kill -0 {bystander.process.pid} && cat /proc/[0-9]*/comm"
    assert set(launch.lines(script)) <= {leaks.HELPER_NAME, "sh", "cat", "exe"}


def test_callers_descriptors_stay_outside(launch, work):
    with open(work / "private", "w+") as file:
        listing = launch.lines("ls -l /proc/$$/fd; true", stdin=file, stderr=file,
                               pass_fds=[file.fileno()])
    targets = {line.split()[-3]: line.split()[-1] for line in listing if " -> " in line}
    assert set(targets) == {"0", "1", "2"}
    assert not [target for target in targets.values() if "private" in target]


def test_callers_loopback_server_is_out_of_reach(launch):
    with loopback.listener() as server:
        attempt = ["guest", "connect", loopback.port_of(server)]
        assert launch.output(attempt, status=1) == "connect ECONNREFUSED\n"


def test_callers_abstract_socket_is_out_of_reach(launch):
    name = f"behaviour-{secrets.token_hex(8)}"
    with socket.create_server(f"\0{name}", family=socket.AF_UNIX):
        attempt = ["guest", "connect-abstract", name]
        assert launch.output(attempt, status=1) == "connect ECONNREFUSED\n"


def test_own_loopback_works_even_on_a_low_port(run):
    script = "guest listen 127.0.0.1 80 >/dev/null & until guest connect 80; do sleep .05; done"
    assert run.lines(script, "--network", "none")[-1] == "connected"


@pytest.mark.native
def test_loopback_is_the_only_way_out(launch):
    assert [line.split()[1] for line in launch.lines("ip -o link | grep UP; ip route")] == ["lo:"]


def test_every_namespace_is_its_own(launch, engine):
    kinds = ["mnt", "pid", "net", "ipc", "uts"] + ["user", "cgroup"] * (engine == "native")
    inside = launch.lines(f"for kind in {' '.join(kinds)}; do readlink /proc/self/ns/$kind; done")
    assert len(inside) == len(kinds)
    assert not set(inside) & {os.readlink(f"/proc/self/ns/{kind}") for kind in kinds}


def test_sandboxes_do_not_see_each_other(run, sandbox, marker):
    sandbox(f"touch /tmp/mine /dev/shm/mine mine; {marker} &")
    marker.wait_for()
    assert run.output("ls /tmp /dev/shm . | grep mine; pidof guest; true") == ""


@pytest.mark.native
def test_root_inside_is_not_the_hosts_root(shared, marker):
    shared.spawn(marker.argv)
    outside = leaks.status(marker.wait_for()[0])
    assert "0" not in " ".join(outside[name] for name in ("Uid", "Gid", "Groups")).split()


def test_only_the_capabilities_of_a_package_manager_are_kept(launch):
    status = own_status(launch)
    assert int(status["CapEff"], 16) == int(status["CapBnd"], 16) == PACKAGE_MANAGER_CAPABILITIES
    assert (status["NoNewPrivs"], status["Seccomp"]) == ("1", "2")


@pytest.mark.parametrize("flag", ["--read-only", "--user=alice"])
def test_no_capability_is_kept_with(run, flag):
    status = own_status(run, flag)
    assert [int(status[name], 16) for name in ("CapEff", "CapPrm", "CapAmb")] == [0, 0, 0]


def test_setuid_program_gains_nothing(shared):
    shared("mkdir /suid && cp /bin/busybox /suid/ && chmod 4755 /suid/busybox")
    script = "/suid/busybox grep -E '^(Uid|CapEff)' /proc/self/status"
    assert shared.output(script, "--user", "alice").split() == [
        "Uid:", *["1000"] * 4, "CapEff:", "0" * 16]


def test_filter_denies_dangerous_system_calls(launch):
    lines = launch.lines(["guest", "syscall", "getpid", "clone3", *FORBIDDEN_CALLS])
    answers = dict(line.split() for line in lines)
    assert (answers.pop("getpid"), answers.pop("clone3")) == ("OK", "ENOSYS")
    assert [name for name in FORBIDDEN_CALLS if answers[name] not in ("EPERM", "ENOSYS")] == []


def test_workload_is_not_pid_1_and_is_the_first_to_be_oom_killed(launch):
    pid, init, score = launch.lines("echo $$; cat /proc/1/comm /proc/self/oom_score_adj")
    assert pid != "1" and (init, score) == (leaks.HELPER_NAME, "1000")


def test_supervisor_is_closed_to_the_workload(launch):
    script = """for file in mem environ exe fd/0 fd/1 fd/2 fd/3 root/srv/note; do
                    (: </proc/1/$file) 2>/dev/null && echo opened $file
                done; echo tried"""
    assert launch.output(script) == "tried\n"


def test_signals_from_inside_do_not_end_the_supervisor(launch):
    script = f"""grep -qx {leaks.HELPER_NAME} /proc/1/comm || exit
                 for name in KILL STOP TERM INT HUP; do kill -$name 1; done; sleep 0.2; exit 5"""
    assert launch.result(script)["exit_code"] == 5


def test_only_harmless_devices_exist_and_none_can_be_made(launch):
    script = "! mknod /tmp/null c 1 3 && ! mknod /null c 1 3 && ls -lL /dev | grep '^[bc]'"
    devices = {line.split()[-1] for line in launch.lines(script)}
    usual = {"null", "zero", "full", "random", "urandom"}
    assert usual <= devices <= usual | {"tty", "ptmx", "console", "core", "stdin"}


def test_kernel_settings_are_not_writable(launch):
    script = """for file in /proc/sys/kernel/core_pattern /proc/sys/vm/swappiness \\
                            /proc/sysrq-trigger /sys/kernel/uevent_helper; do
                    [ -e $file ] && [ ! -c $file ] && (: >>$file) && echo opened $file
                done; echo tried"""
    assert launch.output(script) == "tried\n"


def test_each_run_starts_from_a_fresh_image(run):
    run("echo changed >/srv/note; rm -r /srv/tree; mkdir /srv/tree; touch /tmp/a ~/b c")
    seen = run.lines("cat /srv/note /srv/tree/leaf; find /tmp ~ . -type f")
    assert seen == ["from the image", "leaf"]


@pytest.mark.host_paths
def test_rootfs_directory_is_never_changed(vitro, work, busybox_root):
    root = work / "root"
    trees.make(root, {"note": b"original", "tree/leaf": b"leaf",
                      "busybox": (busybox_root / "bin/busybox").read_bytes()})
    (root / "busybox").chmod(0o755)
    before = trees.fingerprint(root)
    script = "echo x >>/note; /busybox chmod 777 /note /; /busybox rm -r /tree; : >/new; : >here"
    vitro("run", "--rootfs", root, "--tmpfs", "/a/b", "--", "/busybox", "sh", "-ec", script)
    assert trees.fingerprint(root) == before


@pytest.mark.host_paths
def test_links_in_a_rootfs_do_not_lead_set_up_outside_it(vitro, work, busybox_root):
    outside = trees.make(work, {"outside": None}) / "outside"
    root = trees.make(work / "root", {
        "guest": (busybox_root / "bin/guest").read_bytes(),
        **{name: trees.Link(str(outside)) for name in ("sandbox", "tmp", "root", "etc", "mnt")}})
    (root / "guest").chmod(0o755)
    (work / "file").touch()
    before = trees.fingerprint(outside)
    done = vitro("run", "--rootfs", root, "--copy", "file", "--tmpfs", "/mnt/new",
                 "--", "/guest", "fill", ".", "1", status=None)
    assert done.status in (0, 125) and trees.fingerprint(outside) == before


def test_awkward_files_left_by_a_workload_are_still_removed(run):
    run("""mkdir -p locked/in; touch locked/in/file; chown -R 1000 locked; chmod -R 0 locked
           deep=$(printf 'd/%.0s' $(seq 300)); mkdir -p $deep; mkfifo fifo; ln -s /srv link""")
    wait_for(lambda: not leaks.scratch_of(run.vitro.home), "the files to go")
