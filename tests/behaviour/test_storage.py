"""df, what prune frees, and deletion in the background."""

import fcntl
import os
import re
import shutil
import time
from pathlib import Path

import pytest

from support import leaks, oci, trees
from support.stepping import Stepped
from support.store import Store
from support.timing import wait_for

pytest_plugins = ["support.build_fixtures"]
pytestmark = [pytest.mark.persistent, pytest.mark.trimmed_on("docker", "podman", "guest")]

native = pytest.mark.native
MIB = 1 << 20
MANY_FILES = "mkdir /many; cd /many; seq 600 | xargs touch"


def megabytes(usage, key="size_bytes"):
    return round(usage[key] / MIB)


def prune_as_announced(vitro, *flags):
    Store(vitro).settle()
    before = vitro.report("df", *flags)
    pruned = vitro.report("prune", *flags)
    Store(vitro).settle()
    after = vitro.report("df", *flags)
    assert pruned["freed"] == {kind: before[kind]["reclaimable_bytes"] for kind in pruned["freed"]}
    assert after["total"]["reclaimable_bytes"] == 0
    shrinkage = before["total"]["size_bytes"] - after["total"]["size_bytes"]
    assert abs(shrinkage - pruned["freed_bytes"]) < 64 << 10
    return pruned


@native
@pytest.mark.kept_on("guest")
def test_df_counts_links_once_holes_never_and_files_of_any_owner(vitro, start):
    sandbox = start()
    sandbox(f"""mkdir -m 700 /d; head -c {3 * MIB} /dev/urandom >/d/a; ln /d/a /d/b
                truncate -s {900 * MIB} /d/c; chown -R alice /d""")
    usage = vitro.report("df")["sandboxes"]
    assert (usage["count"], megabytes(usage), usage["reclaimable_bytes"]) == (1, 3, 0)
    assert re.search(r"^sandboxes +1 +3.* MiB +0 bytes$", vitro("df").out, re.M)
    vitro("stop", sandbox.id)
    assert megabytes(prune_as_announced(vitro), "freed_bytes") == 3


@native
def test_prune_frees_the_layers_of_its_sandboxes_and_no_shared_one(vitro, busybox_tar):
    store = Store(vitro)
    store.add("kept", oci.Image([busybox_tar]))
    alone = vitro.report("df")["images"]
    store.add("gone", oci.Image([busybox_tar, oci.tar(oci.entry("large", os.urandom(MIB)))]))
    sandbox = vitro.start(*store.flags("gone"))
    store("rm", "gone")
    assert vitro.report("df")["images"]["reclaimable_bytes"] == 0
    vitro("stop", sandbox.id)
    assert megabytes(prune_as_announced(vitro)["freed"], "images") == 2
    assert vitro.report("df")["images"] == alone and store.output("kept", "echo runs") == "runs\n"


@native
def test_prune_frees_unused_project_caches_and_outdated_host_layers(vitro, work):
    trees.make(work, {"used/a": os.urandom(MIB), "unused/a": os.urandom(2 * MIB)})
    sandbox = vitro.start("--project", "used")
    vitro("run", "--project", "unused", "true")
    [current] = vitro.home.glob("host/*")
    trees.make(current.with_name("0-0123456789abcdef"), {"root/file": os.urandom(MIB)})
    freed = prune_as_announced(vitro)["freed"]
    assert (megabytes(freed, "projects"), megabytes(freed, "host_layers")) == (2, 1)
    assert sandbox.output("wc -c <a") == f"{MIB}\n"
    sandbox("touch unapplied")
    vitro("stop", sandbox.id)
    assert prune_as_announced(vitro)["freed_bytes"] == 0
    vitro("rm", "--force", sandbox.id)
    assert "of project caches" in vitro("prune").out
    assert list(vitro.home.glob("host/*")) == [current]


@native
def test_snapshots_count_once_and_stay_while_a_fork_needs_them(vitro, sandbox):
    sandbox(f"head -c {2 * MIB} /dev/urandom >/file")
    fork = vitro("fork", sandbox.id).out.strip()
    vitro("stop", sandbox.id)
    assert megabytes(vitro.report("df")["snapshots"]) == 2
    assert prune_as_announced(vitro)["freed"]["snapshots"] == 0
    vitro("stop", fork)
    assert megabytes(prune_as_announced(vitro)["freed"], "snapshots") == 2


@pytest.mark.kept_on("docker")
def test_prune_removes_old_builds_but_no_image_that_the_user_named(vitro, on_busybox, work):
    shutil.copy(shutil.which("busybox"), work / "true")
    named = Path(on_busybox("true")["folder"])
    vitro("probe", "--base", on_busybox.base, "--pull=never", "--out", "out", "true")
    [unnamed] = {*named.parent.glob("?" * 16)} - {named}
    images = Store(vitro).images
    [made_up] = (name for name in images() if name.startswith("localhost/vitro-build:"))
    assert prune_as_announced(vitro)["builds"] == 0 and made_up in images()
    for directory in named, unnamed:
        os.utime(directory, (0, time.time() - 8 * 86400))
    assert prune_as_announced(vitro, "--keep-builds", "9d")["builds"] == 0
    pruned = prune_as_announced(vitro)
    assert pruned["builds"] == 2 and not named.exists() and not unnamed.exists()
    assert made_up not in images() and on_busybox.name in images()
    assert (pruned["freed"]["builds"] > MIB) == (vitro.engine == "native")


@native
@pytest.mark.stepped
def test_prune_leaves_a_running_probe_its_image(vitro, on_busybox, work):
    shutil.copy(shutil.which("busybox"), work / "true")
    probe = Stepped(vitro, "probe", "--base", on_busybox.base, "--pull=never", "--out=out", "true")
    probe.advance_to("create builds/.*/entry")
    probe.advance_to("mkdir run/ID")
    assert vitro.report("prune", "--keep-builds=0")["builds"] == 0
    probe.release()
    probe.running.finish(0)


@native
def test_prune_leaves_a_waiting_apply_its_base(vitro, work):
    """Without the base, the twin would look like the new name of the deleted file."""
    text = b"".join(b"line %d\n" % number for number in range(20))
    trees.make(work, {"p/file": text, "p/twin": text})
    lock = os.open(work / "p", os.O_RDONLY)
    fcntl.flock(lock, fcntl.LOCK_EX)
    run = vitro.spawn("run", "--project=p", "--apply", "--patch=saved",
                      "sh", "-c", "echo more >>file; echo ran")
    run.stdout.until(b"ran\n")
    wait_for(lambda: not list(vitro.home.glob("run/*/project")), "the end of the sandbox")
    (work / "p/file").unlink()
    vitro("prune")
    os.close(lock)
    run.finish(1)
    assert (work / "p/twin").read_bytes() == text


@pytest.mark.container
@pytest.mark.kept_on("docker", "podman")
def test_df_asks_the_engine_for_its_share(vitro, work, busybox_root):
    sandbox = vitro.start("--rootfs", shutil.copytree(busybox_root, work / "root", symlinks=True))
    sandbox(f"head -c {3 * MIB} /dev/urandom >/file")
    [usage] = vitro.report("df")["engines"]
    assert usage["name"] == vitro.engine and usage["images"]["count"] == 1
    assert (usage["containers"]["count"], megabytes(usage["containers"])) == (1, 3)
    [usage] = vitro.report("df", env={f"VITRO_{vitro.engine.upper()}": "/nonexistent"})["engines"]
    assert "/nonexistent" in usage["error"]
    vitro("rm", sandbox.id)
    Store(vitro).prune()


@native
@pytest.mark.stepped
def test_rm_does_not_depend_on_the_deletion_which_is_finished_if_killed(vitro, start):
    sandbox = start("--name", "box")
    sandbox(MANY_FILES)
    vitro("stop", "box")
    removal = Stepped(vitro, "rm", "box", with_helpers=True)
    while not (call := re.match(r"(\d+) unlink .*/many/", line := removal.lines.readline())):
        assert line
        removal.control.send(b".")
    leaks.kill(int(call[1]))
    removal.release()
    removal.running.finish(0)
    assert not list(vitro.home.glob("names/*")) and list(vitro.home.glob("run/*/upper0/many/*"))
    assert vitro.report("prune")["leftovers"] == 1


@native
@pytest.mark.kept_on("guest")
def test_sandbox_that_is_still_being_deleted_keeps_no_layer(vitro, busybox_tar):
    store = Store(vitro)
    store.add("app", oci.Image([busybox_tar]))
    sandbox = vitro.start(*store.flags("app"))
    sandbox(f"{MANY_FILES}; chown -R alice .")
    vitro("rm", sandbox.id)
    store("rm", "app")
    assert store.parts("layers") == []
