"""What a released vitro stored opens whole in this one. `old` makes it, and `vitro` reads it."""

import io
import json
import os
import random
import signal
import subprocess
import tarfile
from dataclasses import replace
from pathlib import Path

import pytest

from support import PROJECT, leaks, oci, trees
from support.cli import FAILURE, Launcher, Sandbox
from support.timing import wait_for
from support.repro import Repro
from support.store import Store
from support.targets import Builder

pytest_plugins = ["support.build_fixtures"]
pytestmark = [pytest.mark.releases, pytest.mark.persistent]

COMMITS = [line for line in (PROJECT / "tests/beds/releases/commits.txt").read_text().splitlines()
           if not line.startswith("#")]

BLOB = random.Random(0).randbytes(300_000)
UPPER_LAYERS = [
    oci.tar(oci.directory("data"), oci.entry("data/blob", BLOB), oci.entry("data/dropped", b"1"),
            oci.entry("data/owned", b"alice's", uid=1000, gid=50, mode=0o640),
            oci.directory("data/opaque"), oci.entry("data/opaque/hidden", b"2"),
            oci.entry("data/edited", b"first\n"), oci.entry("data/deleted", b"3")),
    oci.tar(oci.directory("data"), oci.entry("data/.wh.dropped"), oci.directory("data/opaque"),
            oci.entry("data/opaque/.wh..wh..opq"), oci.entry("data/opaque/shown", b"4"),
            oci.symlink("data/link", "blob")),
]
IMAGE_FILES = {"blob": BLOB, "owned": b"alice's", "edited": b"first\n", "deleted": b"3",
               "opaque/shown": b"4", "link": trees.Link("blob")}

EDIT = """set -e; cd /data
    echo second >>edited; rm deleted
    rm -r opaque; mkdir opaque; echo 5 >opaque/fresh
    cp blob 'new blob'; chmod 751 'new blob'; chown 1000:50 'new blob'; ln 'new blob' twin"""
EDITED_FILES = {"blob": BLOB, "owned": b"alice's", "edited": b"first\nsecond\n",
                "opaque/fresh": b"5\n", "link": trees.Link("blob"), "new blob": BLOB, "twin": BLOB}

# Enough for the log to be rotated once, and too little for any release to drop a line.
LOG_LINES = 800_000
LOG = "".join(f"{number}\n" for number in range(1, LOG_LINES + 1)).encode()
MAIN = f"""if [ -e /started ]; then echo again; else touch /started; seq {LOG_LINES}; fi
    exec sleep 1000"""

SECRET = {"TOKEN": "hunter2-hunter2"}
SHOW_SETTINGS = 'echo "$IMAGE|$LITERAL|$INHERITED|$FILED|${#TOKEN}|$PWD"'
SETTINGS = "of the image|a b|passed on|from a file|15|/srv\n"
LIST_FILES = """find /data -exec stat -c '%n %F %a %u:%g' {} + | sort
    find /data -type f -exec stat -c '%n %h %Y' {} + -exec sha256sum {} + | sort"""


@pytest.fixture(params=COMMITS, ids=lambda commit: commit[:7])
def old(request, vitro):
    """The same caller as `vitro`, with a released command."""
    return replace(vitro, path=Path(os.environ["VITRO_RELEASES"], request.param, "vitro").resolve())


@pytest.fixture
def new_name(vitro, image_name):
    """Makes names for images. The images must be removable, and leave nothing in the store."""
    yield image_name
    vitro.remove_sandboxes()
    if vitro.engine == "native":
        Store(vitro).clear()


@pytest.fixture
def image(old, new_name, busybox_tar):
    """The name of an image of three layers, which the release imported."""
    name = new_name()
    # An engine's store is shared by the tests, and the label keeps their images apart.
    made = oci.Image([busybox_tar, *UPPER_LAYERS],
                     {"Env": ["PATH=/bin", "IMAGE=of the image"], "Labels": {"name": name}})
    old("image", "import", "-", name, input=oci.tar_of_files(oci.saved({name: made})))
    return name


@pytest.fixture
def sandbox(old, vitro, image, work):
    """A sandbox with changed files and a rotated log, still under the release's own processes."""
    (work / "variables").write_text("FILED=from a file\n")
    made = old.start(*on(image), "--name=kept", "--memory=64m", "--pids-limit=99", "-w/srv",
                     "-eLITERAL=a b", "-eINHERITED", "--env-file=variables", "--secret=TOKEN",
                     program=MAIN, env={**SECRET, "INHERITED": "passed on"})
    made(EDIT)
    made.wait_for_log(f"\n{LOG_LINES}\n")
    assert (vitro.home / "sandboxes" / made.id / "log.old").exists()
    return Sandbox(vitro, made.id)


def on(image):
    return "--pull=never", "--image", image


def report(caller, *args):
    """Not checked against the schemas, which are those of this version alone."""
    return json.loads(caller(*args, "--json").stdout)


def assert_includes(new, released):
    """A report may have gained fields since the release."""
    if isinstance(released, dict):
        for name, value in released.items():
            assert_includes(new[name], value)
    elif isinstance(released, list):
        for pair in zip(new, released, strict=True):
            assert_includes(*pair)
    else:
        assert new == released


def assert_same_report(old, vitro, *args):
    assert_includes(report(vitro, *args), report(old, *args))


def files_in_image(caller, image):
    return Launcher(caller, "run", on(image)).output(LIST_FILES)


def copied_files(vitro, sandbox, directory):
    vitro("cp", sandbox.at("/data"), directory)
    return trees.read(vitro.cwd / directory)


def exported_files(caller, sandbox):
    with tarfile.open(fileobj=io.BytesIO(caller("export", sandbox.id).stdout)) as archive:
        return {name: (member.isdir(), member.mode, member.uid, member.gid, int(member.mtime),
                       member.linkname if member.issym() else
                       None if member.isdir() else archive.extractfile(member).read())
                for member in archive
                if (name := os.path.normpath(member.name)).startswith(("data", "bin/", "srv/"))}


def check_image(old, vitro, name, files, new_name):
    """The image has `files` under /data, and works as any other does."""
    # Docker's and Podman's lists are their own, and other tests change them.
    if vitro.engine == "native":
        assert_same_report(old, vitro, "image", "ls")
    assert files_in_image(vitro, name) == files_in_image(old, name)
    released, new = (oci.files_of(caller("image", "export", name, "-").stdout)
                     for caller in (old, vitro))
    assert new == released

    child, derived = vitro.start(*on(name)), new_name()
    assert copied_files(vitro, child, "of-image") == files
    assert child.output("echo $IMAGE; echo more >/data/more") == "of the image\n"
    listing = child.output(LIST_FILES)
    vitro("commit", child.id, derived)
    vitro("rm", child.id)
    vitro("image", "rm", name)
    assert vitro.error("run", *on(name), "true")["kind"] == "no_such_image"
    assert files_in_image(vitro, derived) == listing


def check_status(old, vitro):
    """What can be asked without the sandbox's supervisor."""
    for args in ["ls"], ["inspect", "kept"]:
        assert_same_report(old, vitro, *args)
    assert oci.digest(vitro("logs", "kept").stdout) == oci.digest(LOG)


def released_files(old, sandbox):
    """Asked first: the release cannot reach the files of a container that this version has used."""
    return report(old, "diff", "kept"), exported_files(old, sandbox)


def check_files(vitro, sandbox, changes, files):
    assert_includes(report(vitro, "diff", "kept"), changes)
    assert sandbox.changes()["/data/deleted"] == "deleted"
    assert copied_files(vitro, sandbox, "read") == EDITED_FILES
    exported = exported_files(vitro, sandbox)
    assert exported == files and exported["data/new blob"][-1] == BLOB


def check_commit(vitro, name, listing):
    vitro("commit", "kept", name)
    assert files_in_image(vitro, name) == listing
    assert SECRET["TOKEN"] not in vitro("run", *on(name), "env").out


def check_restart_and_removal(vitro, sandbox, listing):
    limits = sandbox.inspect()["limits"]
    vitro("restart", "kept", env=SECRET)
    sandbox.wait_for_log("again\n")
    assert oci.digest(vitro("logs", "kept").stdout) == oci.digest(LOG + b"again\n")
    assert sandbox.inspect()["limits"] == limits
    assert sandbox.output(SHOW_SETTINGS) == SETTINGS
    assert sandbox.output(LIST_FILES) == listing
    vitro("rm", "kept")
    assert_no_sandbox(vitro)


def assert_no_sandbox(vitro):
    assert vitro.report("ls") == []
    assert [*vitro.home.glob("sandboxes/*"), *vitro.home.glob("names/*")] == []


@pytest.mark.native
def test_an_imported_image(old, vitro, image, new_name):
    vitro("image", "prune")
    check_image(old, vitro, image, IMAGE_FILES, new_name)


def test_a_committed_image(old, vitro, image, new_name):
    source, name = old.start(*on(image)), new_name()
    source(EDIT)
    old("commit", source.id, name)
    old("rm", source.id)
    vitro("image", "rm", image)
    check_image(old, vitro, name, EDITED_FILES, new_name)


def test_a_stopped_sandbox(old, vitro, sandbox, new_name):
    listing = Sandbox(old, sandbox.id).output(LIST_FILES)
    old("stop", "kept")
    assert sandbox.inspect()["state"] == "stopped"
    check_status(old, vitro)
    check_files(vitro, sandbox, *released_files(old, sandbox))
    check_commit(vitro, new_name(), listing)
    check_restart_and_removal(vitro, sandbox, listing)


def test_a_stopped_sandbox_can_be_saved_rolled_back_and_forked(old, vitro, image):
    made = old.start(*on(image))
    made(EDIT)
    listing, changes = made.output(LIST_FILES), report(old, "diff", made.id)
    old("stop", "--time=0", made.id)
    vitro("snapshot", "create", made.id)
    vitro("cp", "/dev/null", made.at("/data/later"))
    vitro("rollback", made.id)
    assert "from a newer vitro" in old.error_text("restart", made.id)
    fork = Sandbox(vitro, vitro("fork", made.id).out.strip())
    assert fork.output(LIST_FILES) == listing
    assert_includes(report(vitro, "diff", fork.id), changes)


@pytest.mark.container
@pytest.mark.parametrize("flags", [["--network=outbound"], ["--allow-host=a.test", "--read-only"]],
                         ids=["outbound", "read-only"])
def test_a_restart_gives_a_container_todays_network(old, vitro, image, flags):
    made = old.start(*on(image), *flags)
    if "--read-only" not in flags:
        made(EDIT)
    listing, changes = made.output(LIST_FILES), report(old, "diff", made.id)
    vitro("restart", "--time=0", made.id)
    sandbox = Sandbox(vitro, made.id)
    assert sandbox.output("ip route; grep ^name /etc/resolv.conf") == "nameserver 127.0.0.11\n"
    assert sandbox.output(LIST_FILES) == listing
    assert_includes(report(vitro, "diff", made.id), changes)


@pytest.mark.native
@pytest.mark.parametrize("root", ["host", "rootfs"])
def test_a_stopped_sandbox_that_has_no_stored_image(old, vitro, busybox, root):
    made = old.start(*(busybox if root == "rootfs" else ()))
    made("cat >blob; echo mine >/etc/mine; echo home >~/file", input=BLOB)
    old("stop", made.id)
    assert_same_report(old, vitro, "diff", made.id)
    vitro("restart", made.id)
    assert Sandbox(vitro, made.id)("cat blob /etc/mine ~/file").stdout == BLOB + b"mine\nhome\n"


@pytest.mark.native
def test_a_sandbox_keeps_an_image_that_has_lost_its_name(old, vitro, sandbox, image):
    listing = Sandbox(old, sandbox.id).output(LIST_FILES)
    old("stop", "kept")
    vitro("image", "rm", image)
    vitro("image", "prune")
    check_restart_and_removal(vitro, sandbox, listing)


def test_a_running_sandbox_asks_for_a_restart(old, vitro, sandbox, new_name):
    listing = Sandbox(old, sandbox.id).output(LIST_FILES)
    before = sandbox.inspect()
    assert vitro.report("prune")["sandboxes"] == []
    check_status(old, vitro)
    for args in (["exec", "kept", "true"], ["top", "kept"], ["stats", "kept"], ["diff", "kept"],
                 ["cp", "kept:/data", "read"], ["cp", "variables", "kept:/data"],
                 ["export", "kept"], ["commit", "kept", new_name()]):
        assert "run `vitro restart kept`" in vitro(*args, status=FAILURE).err
    assert sandbox.inspect() == before

    follower = vitro.spawn("logs", "--follow", "kept")
    assert oci.digest(follower.stdout.exactly(len(LOG))) == oci.digest(LOG)
    vitro("stop", "kept")
    assert follower.finish().stdout == b""
    assert sandbox.inspect()["ended"]["reason"] == "stopped"
    check_restart_and_removal(vitro, sandbox, listing)


def test_a_running_sandbox_works_whole_after_a_restart(old, vitro, sandbox, new_name):
    released = released_files(old, sandbox)
    vitro("restart", "kept", env=SECRET)
    sandbox.wait_for_log("again\n")
    check_files(vitro, sandbox, *released)
    assert sandbox.output(SHOW_SETTINGS) == SETTINGS
    assert sandbox("cat", input=BLOB).stdout == BLOB
    assert sandbox.result("exit 3")["exit_code"] == 3
    assert SECRET["TOKEN"] not in sandbox.result("echo $TOKEN", env=SECRET)["stdout"]
    assert "sleep" in json.dumps(sandbox.top())
    assert (sandbox.stats()["memory_limit_bytes"], sandbox.stats()["pids_limit"]) == (64 << 20, 99)

    vitro("cp", "read", sandbox.at("/data/copied"))
    vitro("cp", sandbox.at("/data/copied"), "back")
    assert trees.read(vitro.cwd / "back") == EDITED_FILES
    if vitro.engine != "native":
        sandbox("echo >/dev/mine; echo >>/etc/hosts")
        assert {"/dev/mine", "/etc/hosts"} <= set(sandbox.changes())
    listing = sandbox.output(LIST_FILES)
    check_commit(vitro, new_name(), listing)
    vitro("restart", "kept", env=SECRET)
    assert sandbox.output(LIST_FILES) == listing
    vitro("rm", "kept")
    assert_no_sandbox(vitro)


def test_a_restart_leaves_the_other_sandboxes_alone(old, vitro, image):
    """On Docker and Podman, they all have their supervisor in one volume."""
    first, second, other = (old.start(*on(image)) for _ in range(3))
    for made in first, second:
        vitro("restart", made.id)
    old("restart", other.id)
    assert other.output("echo released") == "released\n"
    old("run", *on(image), "true")
    vitro("restart", first.id)
    for made in first, second:
        assert Sandbox(vitro, made.id).output("echo new") == "new\n"


@pytest.mark.parametrize("command", ["restart", "rm"])
def test_the_processes_of_a_running_sandbox_end(old, vitro, image, marker, command):
    made = old.start(*on(image), program=marker.argv)
    made(EDIT)
    footprint = leaks.Footprint(*marker.wait_for())
    vitro(command, made.id)
    footprint.wait_for_processes_to_end()
    if command == "restart":
        assert copied_files(vitro, made, "restarted") == EDITED_FILES
        vitro("rm", made.id)
    footprint.wait_until_gone()
    assert_no_sandbox(vitro)


def test_a_run_in_progress_is_left_alone(old, vitro, image):
    running = Launcher(old, "run", on(image)).spawn(
        "cp /data/blob mine; echo ready; read -r _; cat mine /data/blob", "--timeout=0",
        stdin=subprocess.PIPE)
    running.stdout.until(b"ready\n")
    assert vitro.report("prune")["leftovers"] == 0
    vitro("run", *on(image), "true")
    # Docker and Podman refuse to remove an image that is in use.
    if vitro.engine == "native":
        vitro("image", "rm", image)
        vitro("image", "prune")
    assert running.finish(input=b"\n").stdout == BLOB + BLOB


@pytest.mark.native
def test_what_a_killed_run_left_is_removed(old, vitro, image, marker):
    running = Launcher(old, "run", on(image)).spawn(marker.argv, "--timeout=0")
    footprint = leaks.Footprint(*marker.wait_for())
    # The client is stopped first, or it would clean up after its keeper.
    running.signal(signal.SIGSTOP)
    for pid in (*reversed(footprint.pids), running.process.pid):
        leaks.kill(pid)
    running.finish(status=-signal.SIGKILL)
    footprint.wait_for_processes_to_end()
    assert leaks.scratch_of(vitro.home)
    vitro("prune")
    footprint.wait_until_gone()
    wait_for(lambda: not leaks.scratch_of(vitro.home), "the run's directory to go")


def test_a_build_is_not_repeated(old, vitro, image, new_name, work):
    trees.make_programs(work, {"tool": "#!/bin/sh\necho first\n"})
    builder = Builder(vitro, new_name(), image)
    built = report(old, *builder.args("tool"))
    assert_includes(builder("tool"), {**built, "reused": True})
    assert Path(built["folder"], "Dockerfile").read_text() == built["dockerfile"]
    assert builder.run() == "first\n"
    trees.make_programs(work, {"tool": "#!/bin/sh\necho second\n"})
    assert not builder("tool")["reused"]
    assert builder.run() == "second\n"


def resume_half_way(old, vitro, command, *args, status):
    """The records of a results file that the release wrote up to the middle of its third line."""
    args = command, "-j1", "--results=results", *args
    path = vitro.cwd / "results"
    old(*args, status=status)
    lines = path.read_bytes().splitlines(keepends=True)
    path.write_bytes(b"".join(lines[:2]) + lines[2][:len(lines[2]) // 2])
    vitro(command, "--resume", *args[1:], status=status)
    whole = path.read_bytes()
    assert whole.startswith(b"".join(lines[:2]))
    vitro(command, "--resume", *args[1:], status=status)
    assert path.read_bytes() == whole
    return [json.loads(line) for line in whole.splitlines()]


def test_a_batch_is_resumed(old, vitro, image, work):
    # Only a job that the release ran fails, so the status shows that its record was counted.
    jobs = [{"id": f"é{number}", "stdin": str(number), "argv": ["sh", "-c", f"cat; exit {code}"]}
            for number, code in enumerate((0, 7, 0, 0))]
    (work / "jobs").write_text("".join(json.dumps(job) + "\n" for job in jobs))
    records = resume_half_way(old, vitro, "batch", *on(image), "jobs", status=1)
    assert [(record["id"], record["stdout"], record["exit_code"]) for record in records] == [
        ("é0", "0", 0), ("é1", "1", 7), ("é2", "2", 0), ("é3", "3", 0)]


def test_a_repro_is_resumed(old, vitro, image, work):
    crash = "kill -SEGV $$"
    trees.make_programs(work, {"target": '#!/bin/sh\n. "$1"\n'})
    Repro(vitro).write({"a": crash, "b": "", "c": crash + " ", "d": ""})
    flags = [*on(image), "--copy=target", "--input=in", "--summary=summary"]
    records = resume_half_way(old, vitro, "repro", *flags, "--", "./target", status=0)
    assert [(record["input"], record["status"]) for record in records] == [
        ("in/a", "crash"), ("in/b", "clean"), ("in/c", "crash"), ("in/d", "clean")]
    # A crash that the old release recorded has no stack, so it may be listed apart.
    groups = json.loads((work / "summary").read_bytes())["groups"]
    assert (sum(group["count"] for group in groups), groups[0]["smallest"]["input"]) == (2, "in/a")

    trees.make_programs(work, {"target": "#!/bin/sh\n"})
    vitro("repro", "--resume", "--results=results", *flags, "--", "./target", status=FAILURE)
