"""Repeated commits, which share layers, and commits of projects."""

import io
import json
import subprocess
import tarfile

import pytest

from support import oci, trees
from support.cli import Launcher
from support.store import Store

pytest_plugins = ["support.build_fixtures"]
pytestmark = [pytest.mark.persistent, pytest.mark.trimmed_on("docker", "podman", "guest")]

STATE = """exec 2>&1
           for f in $(find /srv | sort); do stat -c '%n %A %u' $f; [ -d $f ] || md5sum $f; done"""


def state_of(vitro, image, script=STATE):
    return Launcher(vitro, "run", ["--pull=never", "--image", image]).output(script)


def layers_of(vitro, image):
    files = oci.files_of(vitro("image", "export", image, "-").stdout)
    return [files[name] for name in json.loads(files["manifest.json"])[0]["Layers"]]


def assert_no_path_is_repeated(vitro, image):
    """Docker refuses such a layer."""
    for layer in layers_of(vitro, image):
        names = tarfile.open(fileobj=io.BytesIO(layer)).getnames()
        assert len(names) == len(set(names))


@pytest.fixture
def box(vitro, image_name, busybox_tar):
    vitro("image", "import", "-", base := image_name(), input=busybox_tar)
    sandbox = vitro.start("--pull=never", "--image", base)
    sandbox("cd /srv; head -c 1000000 /dev/urandom >large; mkdir -p a/b; echo >a/b/c; echo >one")
    yield sandbox
    vitro.remove_sandboxes()


@pytest.mark.kept_on("docker", "podman", "guest")
def test_second_commit_adds_only_what_changed_and_outlives_the_first(vitro, box, image_name):
    vitro("commit", box.id, first := image_name())
    box("cd /srv; echo 2 >one; rm -r a note; echo file >a; rm -r tree; mkdir tree; chmod 700 tree")
    vitro("commit", box.id, second := image_name())
    *shared, added = layers_of(vitro, second)
    assert shared == layers_of(vitro, first) and len(added) < 100_000
    vitro("image", "rm", first)
    assert state_of(vitro, second) == box.output(STATE)


@pytest.mark.kept_on("podman")
def test_commit_is_whole_after_the_last_one_was_removed(vitro, box, image_name):
    vitro("commit", box.id, image := image_name())
    vitro("image", "rm", image)
    box("rm /srv/one")
    vitro("commit", box.id, image)
    assert state_of(vitro, image) == box.output(STATE)


@pytest.mark.kept_on("docker")
def test_commit_after_a_rollback_or_of_a_fork_is_whole(vitro, box, image_name):
    box("touch /srv/a/brief")
    vitro("snapshot", "create", box.id)
    box("rm /srv/a/brief; chmod 700 /srv/a")
    vitro("snapshot", "create", box.id)
    expected = box.output(STATE)
    box("rm /srv/note; echo later >/srv/one; touch /srv/later")
    vitro("commit", box.id, image_name())
    fork = vitro("fork", "--from", "2", box.id).out.strip()
    vitro("rollback", box.id)
    for sandbox in box.id, fork:
        vitro("commit", sandbox, image := image_name())
        assert state_of(vitro, image) == expected
        assert_no_path_is_repeated(vitro, image)


@pytest.mark.native
def test_layers_are_merged_before_there_are_many(vitro, box):
    counts = []
    for number in range(18):
        box(f"rm -f /srv/file-*; echo >/srv/file-{number}")
        if number == 3:
            vitro("restart", "--time=0", box.id)
        vitro("commit", box.id, "again")
        counts.append(Store(vitro).images()["again:latest"]["layers"])
    assert counts == [*range(2, 18), 2, 3]
    assert state_of(vitro, "again") == box.output(STATE)


@pytest.mark.native
def test_later_commit_has_the_edits_that_the_host_made_to_a_rootfs(vitro, busybox_root, work):
    subprocess.run(["cp", "-a", busybox_root, root := work / "root"], check=True)
    trees.make(root, {"srv/edited": b"old", "srv/gone": b""})
    sandbox = vitro.start("--rootfs", root)
    vitro("commit", sandbox.id, "again")
    (root / "srv/edited").write_text("new")
    (root / "srv/gone").unlink()
    vitro("restart", "--time=0", sandbox.id)
    vitro("commit", sandbox.id, "again")
    assert state_of(vitro, "again") == sandbox.output(STATE)


@pytest.mark.native
def test_commit_on_a_very_deep_image_has_one_layer(vitro, busybox_tar):
    deep = oci.Image([busybox_tar, *(oci.tar(oci.entry(f"srv/{number}")) for number in range(100))])
    Store(vitro).add("deep", deep)
    sandbox = vitro.start("--pull=never", "--image", "deep")
    sandbox("rm /srv/7")
    vitro("commit", sandbox.id, "flat")
    assert Store(vitro).images()["flat:latest"]["layers"] == 1
    assert state_of(vitro, "flat", "ls /srv") == sandbox.output("ls /srv")


@pytest.mark.kept_on("docker")
def test_project_is_in_the_image(vitro, work, image_name, busybox_tar):
    trees.make(work, {"p/kept": b"kept", "p/edit": b"old", "p/dir/gone": b"", "p/dir/later": b""})
    vitro("image", "import", "-", base := image_name(), input=busybox_tar)
    sandbox = vitro.start("--pull=never", "--image", base, "--user", "alice",
                          "--project", "p:/srv/new/project")
    for change in "echo new >edit; rm dir/gone", "rm dir/later; chmod 750 dir":
        sandbox(change)
        vitro("commit", sandbox.id, image := image_name())
        assert state_of(vitro, image) == sandbox.output(STATE)
    assert_no_path_is_repeated(vitro, image)
    vitro("rm", "--force", sandbox.id)
