"""--project, --exclude and --include: what a sandbox sees of a project."""

import json
import os
import socket
from dataclasses import replace

import pytest

from support import machines, trees
from support.cli import Launcher
from support.mcp import Server

pytestmark = pytest.mark.trimmed_on("docker", "podman", "guest")

LIST = "find . ! -type d | sort"
# Large enough that small changes become a layer of their own.
BALLAST = bytes(range(256)) * 4096


@pytest.fixture
def project(work):
    return trees.make(work / "project", {"file": "original\n", "directory/inner": "inner\n"})


@pytest.mark.kept_on("docker", "podman", "guest", "kubernetes")
def test_sandbox_sees_the_files_with_their_modes_and_times(run, project):
    trees.make(project, {"ballast": BALLAST, "gone/file": "", ".hidden": "", "turns": "file"})
    run(["true"], "--project", "project:/srv")
    for name in ("gone/file", ".hidden", "turns"):
        (project / name).unlink()
    (project / "gone").rmdir()
    trees.make(project, {"turns/directory": "", "link": trees.Link("/etc"), "new\nline": "x"})
    modes = {".": 0o750, "file": 0o664, "directory": 0o555, "directory/inner": 0o701}
    for name, mode in modes.items():
        (project / name).chmod(mode)
        os.utime(project / name, ns=(0, 1_500_000_000_123_456_789))
    script = f"pwd; stat -c '%a %y' {' '.join(modes)} >&2; tar c . >/tmp/all.tar"
    done = run(script, "--project", "project:/srv", "--copy-out", "/tmp/all.tar:all.tar")
    assert done.out == "/srv\n"
    assert done.err.splitlines() == [f"{mode:o} 2017-07-14 02:40:00.123456789 +0000"
                                     for mode in modes.values()]
    assert trees.unpack((project.parent / "all.tar").read_bytes()) == trees.read(project)
    (project / "directory").chmod(0o755)


@pytest.mark.persistent
@pytest.mark.kept_on("docker", "guest")
def test_neither_side_sees_the_others_edits(vitro, start, project):
    (project / ".env").write_text("TOKEN=1")
    sandbox = start("--project", "project")
    (project / "file").write_text("host\n")
    before = trees.fingerprint(project)
    assert sandbox.changes() == {}
    sandbox("mv directory moved; echo sandbox >new")
    vitro("restart", sandbox.id)
    assert sandbox.lines("pwd; cat file moved/inner new") == [
        str(project), "original", "inner", "sandbox"]
    assert sandbox.changes()[f"{project}/directory"] == "deleted"
    assert trees.fingerprint(project) == before
    assert sandbox.inspect()["project"] == {"source": str(project), "target": str(project),
                                            "left_out": [".env"], "unreadable": []}


@pytest.mark.kept_on("podman", "guest", "kubernetes")
def test_files_belong_to_the_sandboxs_user_who_can_reach_them(engine, run, project):
    top = "0:0" if engine == "kubernetes" else "1234:4321"
    project.chmod(0o700)
    script = "stat -c %u:%g . file directory; echo more >>file; mv directory moved; ls"
    assert run.lines(script, "--project", "project:/root/app", "--user", "1234:4321") == [
        top, "1234:4321", "1234:4321", "file", "moved"]


@pytest.mark.native
def test_ordinary_user_gets_all_that_is_readable(vitro, busybox, project):
    trees.make(project, {"locked": "x", "closed/file": "x"})
    run = Launcher(machines.ordinary_user(vitro), "run", busybox)
    for name in ("locked", "closed"):
        (project / name).chmod(0)
    done = run(f"stat -c %u file; mv directory moved; {LIST}", "--project", "project", "-u", "7")
    (project / "closed").chmod(0o755)
    assert done.out.split() == ["7", "./file", "./moved/inner"]
    assert "as unreadable: closed, locked" in done.err


def test_image_needs_no_programs(vitro, bare, project):
    sandbox = vitro.start(*bare, "--project", "project")
    vitro("cp", sandbox.at("file"), "copy")
    assert (project.parent / "copy").read_text() == "original\n"


@pytest.mark.host_paths
@pytest.mark.kept_on("docker", "guest")
def test_project_stays_writable_among_other_mounts(run, work, project):
    trees.make(project, {"a/out/old": "", "cache/old": ""})
    (work / "out").mkdir()
    flags = ["--project", "project:/mnt/app", "--tmpfs", "/mnt", "--tmpfs", "/mnt/app/cache",
             "-v", "./out:/mnt/app/a/out:rw", "--read-only", "-w", "/mnt/app/directory"]
    script = f"cd ..; touch new a/out/made; ! touch /srv/new; cat directory/inner; {LIST}"
    assert run.lines(script, *flags) == [
        "inner", "./a/out/made", "./directory/inner", "./file", "./new"]
    assert trees.read(work / "out") == {"made": b""}


@pytest.mark.native
def test_workload_cannot_block_the_way_to_its_project(vitro, start, project):
    sandbox = start("--project", "project:/a/b/app")
    sandbox("echo kept >new; cd /; mv a/b a/c; touch a/b")
    vitro("restart", sandbox.id)
    assert sandbox.output("cat new") == "kept\n"


@pytest.mark.any_engine
class TestWhatIsLeftOut:
    def test_credentials_are_named_and_can_be_included(self, run, project):
        trees.make(project, {".env": "TOKEN=1", "directory/.env": "TOKEN=2"})
        done = run(LIST, "--project", "project", "--include", "/.env")
        assert done.out.split() == ["./.env", "./directory/inner", "./file"]
        assert done.err == ("vitro: left out of the project as credentials "
                            "(--include lets them in): directory/.env\n")

    def test_patterns_work_as_in_gitignore(self, run, project):
        stay = ["a/build", "a/docs/x", "a/keep.log", "data/set/small"]
        go = ["a/b.log", "build/x", "data/big", "data/set/big", "docs/x", "logs/x", "a/b/c.tmp"]
        trees.make(project / "sub", dict.fromkeys(stay + go, "x"))
        excludes = ["*.log", "build/", "./docs", "data", "logs", "a/**/*.tmp"]
        flags = [f"--exclude={pattern}" for pattern in excludes]
        flags += ["--include", "keep.log", "--include", "data/set/small"]
        assert run.lines(LIST, "--project", "project/sub", *flags) == [f"./{x}" for x in stay]

    @pytest.mark.tools
    def test_names_are_not_excluded_from_a_repository(self, vitro, run, project):
        vitro.tool("git", "init", "-q", project)
        trees.make(project, {".git/logs/HEAD": "", "logs/x": ""})
        assert run.lines("find . -name logs", "--project", "project", "--exclude", "logs") == [
            "./.git/logs"]

    def test_special_files_and_vitros_own_are_left_out(self, vitro, busybox, project):
        os.mkfifo(project / "fifo")
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(str(project / "s"))
        run = Launcher(replace(vitro, home=project / "state"), "run", busybox)
        assert run.lines("ls -A", "--project", "project") == ["directory", "file"]

    @pytest.mark.native
    @pytest.mark.parametrize("flags, message", [
        (["--project", "/"], "the whole machine"),
        (["--project", "."], "a whole home directory"),
        (["--project", "../state"], "keeps its sandboxes there"),
        (["--project", "/proc/sys"], "the kernel generates"),
        (["--project", "project/file"], "not a directory"),
        (["--project", "missing"], "No such file"),
        (["--project", "project:app"], "not absolute"),
        (["--project", "project:/"], "the sandbox's own"),
        (["--project", "project:/a/b", "-v", "./project:/a:rw"], "inside the mount at /a"),
        (["--project", "project:/a", "--tmpfs", "/a"], "both at /a"),
        (["--project", "project", "--exclude", "../x"], "names nothing inside"),
        (["--project", "project", "--exclude", "!x"], "--include"),
        (["--project", "project", "--engine", "local"], "no file system of its own"),
        (["--exclude", "x"], "need --project"),
    ])
    def test_bad_request_is_refused(self, vitro, work, project, flags, message):
        assert message in vitro.error_text("run", *flags, "true", env={"HOME": str(work)})
        assert trees.read(project) == {"file": b"original\n", "directory/inner": b"inner\n"}


@pytest.mark.any_engine
class TestManySandboxes:
    def test_jobs_of_a_batch_all_see_the_project_of_its_start(self, vitro, busybox, project):
        (project / ".env").write_text("TOKEN=1")
        job = json.dumps({"argv": ["sh", "-c", "cat file; echo job >file"]}).encode() + b"\n"
        batch = vitro.spawn("batch", *busybox, "-j", "1", "--project", "project", "-", stdin=-1)
        batch.write(job)
        first = batch.stdout.until(b"\n")
        (project / "file").write_text("later\n")
        vitro("run", *busybox, "--project", "project", "true")
        done = batch.finish(input=job * 3)
        assert [json.loads(line)["stdout"] for line in (first + done.stdout).splitlines()] == [
            "original\n"] * 4
        assert done.err.count(".env") == 1

    def test_batch_does_not_resume_on_a_changed_project(self, vitro, busybox, work, project):
        (work / "jobs").write_text('{"argv": ["true"]}\n')
        call = ["batch", *busybox, "--project", "project", "--results", "results", "jobs"]
        vitro(*call)
        vitro(*call, "--resume")
        (project / "file").write_text("later\n")
        assert "the content of --project" in vitro.error_text(*call, "--resume")

    def test_each_call_of_an_agent_sees_the_project_as_it_is(self, vitro, busybox, project):
        server = Server(vitro, *busybox, "--project", "project")
        for text in ("one", "two", "three"):
            (project / "file").write_text(text)
            assert text in server.run("cat file")

    def test_audit_reports_changes_to_the_project(self, audit, project):
        report = audit.report("echo more >>file", "--project", "project")
        assert [change["path"] for change in report["changes"]] == [f"{project}/file"]
