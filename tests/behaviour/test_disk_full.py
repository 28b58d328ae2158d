"""VITRO_HOME on a disk that fills up: what was stored there before is still there after."""

import os
import subprocess
from contextlib import closing

import pytest

from support import oci, registries
from support.logs import gaps_in, numbers
from support.timing import wait_for
from support.store import Store

pytest_plugins = ["support.image_fixtures"]
pytestmark = [pytest.mark.root, pytest.mark.native, pytest.mark.any_engine]

PAGE = os.sysconf("SC_PAGE_SIZE")


class Disk:
    """A small tmpfs at VITRO_HOME, in a mount namespace that a waiting process holds."""

    def __init__(self, vitro):
        mount = 'mount -t tmpfs -o size=16m,mode=700 none "$VITRO_HOME" && echo && exec cat'
        holder = vitro.spawn_tool("unshare", "--mount", "sh", "-c", mount, stdin=subprocess.PIPE)
        holder.stdout.until(b"\n")
        pid = holder.process.pid
        self.vitro = vitro.under("nsenter", f"--mount=/proc/{pid}/ns/mnt", f"--wd={vitro.cwd}")
        self.filler = f"/proc/{pid}/root{vitro.home}/filler"

    def leave(self, pages):
        self.clear()
        free = os.statvfs(self.filler).f_bavail
        with open(self.filler, "wb") as filler:
            os.posix_fallocate(filler.fileno(), 0, (free - pages) * PAGE)

    def clear(self):
        open(self.filler, "wb").close()

    def at_each_step(self, *args):
        """Gives a command one page more each time, and yields after each failure."""
        for pages in range(64):
            self.leave(pages)
            done = self.vitro(*args, status=None)
            self.clear()
            if done.status == 0:
                assert pages > 0
                return
            assert done.status == 125 and "No space left" in done.err
            yield
        raise AssertionError(f"{args} never had enough room")


def image_of(base, version):
    return oci.Image([base, oci.tar(oci.entry("version", version))])


@pytest.fixture
def disk(vitro, store, base):
    made = Disk(vitro)
    Store(made.vitro).add("app", image_of(base, b"old"))
    yield made
    made.clear()
    Store(made.vitro).clear()


@pytest.fixture
def kept(disk):
    sandbox = disk.vitro.start("--pull", "never", "--image", "app")
    sandbox("echo -n new >/version")
    return sandbox


def version_of(disk, image):
    return Store(disk.vitro).output(image, "cat /version")


def replaces_only_when_there_is_room(disk, name, *args):
    images = Store(disk.vitro)
    before = images.images()
    for _ in disk.at_each_step(*args):
        assert images.images() == before
        images.prune()
        assert version_of(disk, name) == "old"
    assert images.images() != before


def test_import_over_a_name(disk, work):
    (work / "new.tar").write_bytes(oci.tar(oci.entry("version", b"new")))
    replaces_only_when_there_is_room(disk, "app", "image", "import", "new.tar", "app")


def test_pull_over_a_name(disk, base):
    with closing(registries.FaultyRegistry(image_of(base, b"new"))) as registry:
        Store(disk.vitro).add(registry.name, image_of(base, b"old"))
        replaces_only_when_there_is_room(disk, registry.name, "image", "pull", registry.name)
    assert version_of(disk, registry.name) == "new"


def test_commit_over_a_name(disk, kept):
    replaces_only_when_there_is_room(disk, "app", "commit", kept.id, "app")
    assert version_of(disk, "app") == kept.output("cat /version") == "new"


def test_start_leaves_no_half_made_sandbox(disk, kept):
    for _ in disk.at_each_step("start", "--pull", "never", "--image", "app"):
        assert [row["id"] for row in disk.vitro.report("ls")] == [kept.id]
    assert kept.output("cat /version") == "new"


def test_stop_and_restart_keep_the_files(disk, kept):
    disk.leave(0)
    disk.vitro("stop", kept.id)
    for _ in disk.at_each_step("restart", kept.id):
        assert kept.inspect()["state"] == "stopped"
    assert kept.output("cat /version") == "new"


def test_commands_that_free_space_work_on_a_full_disk(disk, kept):
    for args in ("rm", kept.id), ("prune",), ("image", "rm", "app"), ("image", "prune"):
        disk.leave(0)
        disk.vitro(*args)
    assert disk.vitro.report("ls") == [] and Store(disk.vitro).images() == {}


def test_log_marks_what_a_full_disk_lost_in_the_middle_and_at_the_end(disk):
    sandbox = disk.vitro.start("--pull", "never", "--image", "app", program=(
        "mkfifo /dev/shm/go; echo first; for n in 1 2 3; do cat /dev/shm/go; seq 5000; done"))
    sandbox.wait_for_log("first")
    disk.leave(0)
    sandbox(": >/dev/shm/go")
    printed = b"first\n" + numbers(5000)
    wait_for(lambda: "lost" in disk.vitro("logs", sandbox.id).out, "a gap")
    disk.clear()
    sandbox(": >/dev/shm/go")
    sandbox.wait_for_log(numbers(5000).decode())
    disk.leave(0)
    sandbox(": >/dev/shm/go", status=None)
    sandbox.wait_for_end()
    log = disk.vitro("logs", sandbox.id).stdout
    assert len(gaps_in(log, printed + 2 * numbers(5000))) == 2 and log.endswith(b"]\n")


def test_log_leaves_room_on_a_disk_that_is_smaller_than_the_limit(disk):
    sandbox = disk.vitro.start("--pull", "never", "--image", "app",
                               program="head -c 24m /dev/zero; echo end")
    sandbox.wait_for_end()
    assert os.statvfs(os.path.dirname(disk.filler)).f_bavail * PAGE > 1 << 19
    log = disk.vitro("logs", sandbox.id).stdout
    assert len(gaps_in(log, bytes(24 << 20) + b"end\n")) == 1 and log.endswith(b"end\n")


def test_connection_that_a_full_disk_left_unrecorded_is_counted(disk):
    sandbox = disk.vitro.start("--pull", "never", "--image", "app", "--allow-host", "allowed.test")
    ask = "printf 'CONNECT refused.test:1 HTTP/1.1\\r\\n\\r\\n' | nc 127.0.0.1 63128"
    disk.leave(0)
    result = sandbox.result(ask)
    assert (result["connections"], result["connections_omitted"]) == ([], 1)
    disk.clear()
    assert [row["host"] for row in sandbox.result(ask)["connections"]] == ["refused.test"]
