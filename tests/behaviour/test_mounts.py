"""-v, --tmpfs and --read-only."""

import os
import stat

import pytest

from support import trees
from support.cli import Launcher
from support.mcp import Server
from support.timing import wait_for


@pytest.fixture
def project(work):
    return trees.make(work / "project", {"file": b"original", "directory/inner": b"inner"})


@pytest.mark.host_paths
class TestVolumes:
    @pytest.mark.parametrize("suffix", ["", ":ro"])
    def test_mount_is_read_only_unless_asked(self, run, project, suffix):
        before = trees.fingerprint(project)
        script = "cd /a/b; echo x >file; touch new; rm -r directory; chmod 777 file; cat file"
        assert run.output(script, "-v", f"./project:/a/b{suffix}") == "original"
        assert trees.fingerprint(project) == before

    def test_single_file_can_be_mounted(self, run, project):
        assert run.output("cat /srv/note", "-v", f"{project}/file:/srv/note") == "original"

    def test_private_files_of_the_caller_are_readable(self, run, project):
        (project / "file").chmod(0o600)
        project.chmod(0o700)
        assert run.output("cat file", "-v", "./project:/sandbox") == "original"

    def test_inner_mount_shows_whatever_the_order_of_the_flags(self, run, project):
        mounts = ["-v", "./project/directory:/mnt/directory:rw", "-v", "./project:/mnt"]
        run("touch /mnt/directory/new && ! touch /mnt/new", *mounts)
        assert (project / "directory/new").exists()

    def test_links_in_a_mount_lead_nowhere_on_the_host(self, run, work, project):
        (work / "private").write_text("private")
        trees.make(project, {"up": trees.Link("../private"), "abs": trees.Link(f"{work}/private")})
        assert run.output("cat /mnt/up /mnt/abs /mnt/file", "-v", "./project:/mnt",
                          status=1) == "original"

    def test_files_written_to_a_mount_end_up_the_callers(self, run, project):
        script = ("echo -n edited >file; rm -r directory; mkdir made; : >made/new; "
                  "chown 1000:50 made/*")
        run(f"cd /mnt; {script}; true", "-v", "./project:/mnt:rw")
        assert trees.read(project) == {"file": b"edited", "made/new": b""}
        owners = {(path.stat().st_uid, path.stat().st_gid) for path in project.rglob("*")}
        assert owners == {(os.geteuid(), os.getegid())}

    def test_files_written_by_another_user_end_up_the_callers(self, run, project):
        project.chmod(0o777)
        run(["touch", "/mnt/new"], "-v", "./project:/mnt:rw", "--user", "alice")
        assert (project / "new").stat().st_uid == os.geteuid()

    @pytest.mark.rootless
    @pytest.mark.native
    def test_files_are_given_back_when_the_callers_whole_unit_is_killed(
            self, vitro, busybox, project):
        unit = f"caller-{os.getpid()}.scope"
        caller = vitro.under("systemd-run", "--user", "--quiet", "--scope", f"--unit={unit}")
        running = Launcher(caller, "run", busybox).spawn(
            "chown 7 /mnt/file && echo ready && sleep 600", "-v", "./project:/mnt:rw",
            "--timeout=0")
        running.stdout.until(b"ready")
        assert (project / "file").stat().st_uid != os.geteuid()
        vitro.tool("systemctl", "--user", "kill", "--signal=KILL", unit)
        wait_for(lambda: (project / "file").stat().st_uid == os.geteuid(), "the file's return")

    def test_files_in_a_mount_are_never_setuid_even_while_it_runs(self, start, project):
        sandbox = start("-v", "./project:/mnt:rw")
        sandbox("cd /mnt; : >new; chmod 6755 new file; cp -p file copy; true")
        files = [path for path in project.iterdir() if path.is_file()]
        assert project / "new" in files
        assert not [path for path in files if trees.mode(path) & (stat.S_ISUID | stat.S_ISGID)]

    def test_mount_shows_later_changes_on_the_host(self, start, project):
        sandbox = start("-v", "./project:/mnt")
        (project / "later").write_text("later")
        assert sandbox.output("cat /mnt/later") == "later"


def test_tmpfs_is_an_empty_file_system_in_memory(run):
    script = "ls -A /srv; touch /srv/file /a/b/file && stat -f -c %T /srv /a/b"
    assert run.lines(script, "--tmpfs", "/srv", "--tmpfs=/a/b") == ["tmpfs", "tmpfs"]


def test_tmpfs_takes_a_size_a_mode_and_noexec(run, engine):
    script = "stat -c %a /t; cp /bin/guest /t; /t/guest print; echo $?; guest fill /t 8"
    # A pod's cannot be noexec, and asking for that is refused.
    noexec, status = ("", "0") if engine == "kubernetes" else (",noexec", "126")
    lines = run.lines(script, "--tmpfs", f"/t:size=4m,mode=750{noexec}", status=1)
    assert [line for line in lines if line] == ["750", status, "write ENOSPC"]


def test_read_only_leaves_tmp_home_and_the_work_directory_writable(run):
    script = "for dir in /tmp ~ . / /etc /srv; do touch $dir/new && echo $dir; done; true"
    assert run.lines(script, "--read-only") == ["/tmp", "/root", "."]


def test_read_only_combines_with_copy_user_and_tmpfs(run, project):
    script = "echo -n ' edited' >>file && cp file /t/ && cp /t/file ~/ && cat ~/file"
    flags = ["--read-only", "--copy", "project", "--user", "alice", "--tmpfs", "/t"]
    assert run.output(script, *flags) == "original edited"


@pytest.mark.any_engine
@pytest.mark.parametrize("flags", [["--copy", "data:/data"], ["-v", "data:/data"]])
def test_source_that_an_earlier_sandbox_made_a_link_is_refused(vitro, busybox, work, flags):
    trees.make(work, {"data/file": b"meant", "private/file": b"private"})
    server = Server(vitro, *busybox, "-v", ".:/project:rw", *flags)
    assert server.run("cat /data/file; cd /project; mv data old; ln -s private data") == "meant"
    assert server.error("run_command", command="cat /data/file")["kind"] == "refused"
