"""A store whose layers have lost files is noticed, and repaired."""

import functools
import os
import shutil

import pytest

from support import oci, registries
from support.timing import CONCURRENT_CALLS

pytest_plugins = ["support.image_fixtures"]
pytestmark = [pytest.mark.native, pytest.mark.trimmed_on("sanitized", "guest")]

DATA = oci.tar(oci.directory("data"), *(oci.entry(f"data/{n}", b"%d\n" % n) for n in range(3)))
READ, WHOLE = "cat /data/0 /data/1 /data/2", "0\n1\n2\n"


@pytest.fixture
def image(store, base):
    made = oci.Image([base, DATA])
    store.add("app", made)
    return made


@pytest.fixture
def layer(vitro, image):
    return vitro.home / "images/layers" / oci.digest(DATA).removeprefix("sha256:")


@pytest.fixture
def blob(vitro, image):
    return vitro.home / "images/blobs" / oci.digest(image.packed[1]).removeprefix("sha256:")


def change(vitro, directory, command):
    """An ordinary user's layers may belong to their other ids."""
    as_owner = ("unshare", "--map-auto", "--map-root-user") if os.geteuid() else ()
    vitro.tool(*as_owner, "sh", "-c", f'cd "$0" && {command}', directory)


@pytest.fixture
def damage(vitro, layer):
    return functools.partial(change, vitro, layer)


@pytest.mark.kept_on("sanitized", "guest")
@pytest.mark.parametrize("loss", ["rm checksum root/data/1", "rm -r root/data", "rm -r root"])
def test_a_start_unpacks_a_damaged_layer_again(store, damage, loss):
    damage(loss)
    assert store.output("app", READ) == WHOLE


def test_a_start_unpacks_a_missing_layer_again(store, damage, layer):
    damage("rm -r root")
    shutil.rmtree(layer)
    assert store.output("app", READ) == WHOLE


def test_a_whole_layer_with_no_checksum_stays_in_place(store, layer):
    before = (layer / "root").stat().st_ino
    (layer / "checksum").unlink()
    assert store.output("app", READ) == WHOLE
    assert (layer / "root").stat().st_ino == before and (layer / "checksum").exists()
    assert len(store.parts("layers")) == 2


@pytest.mark.parametrize("loss", [
    "rm root/data/1", ": >root/data/1", "echo 7 >root/data/1", "chmod 0 root/data/1"])
def test_importing_again_repairs_a_layer(store, image, damage, loss):
    damage(loss)
    store.add("app", image)
    assert store.output("app", READ, "--user", "1000") == WHOLE


@pytest.mark.kept_on("sanitized", "guest")
def test_importing_a_root_file_system_again_repairs_it(vitro, store, base):
    store("import", "-", "flat", input=base)
    (note,) = vitro.home.glob("images/layers/*/root/srv/note")
    change(vitro, note.parent, "rm note")
    store("import", "-", "flat", input=base)
    assert store.output("flat", "cat /srv/note") == "from the image\n"


@pytest.mark.parametrize("how", ["import", "pull"])
def test_a_layer_whose_blob_is_damaged_too_needs_its_source(vitro, store, image, damage, blob, how):
    damage("rm -r root/data")
    blob.write_bytes(bytes(blob.stat().st_size))
    error = vitro.error("run", *store.flags("app"), "true")
    assert error["kind"] == "bad_input" and "app:latest is damaged" in error["message"]
    assert "import it again" in error["hint"]
    if how == "import":
        store.add("app", image)
    else:
        registry = registries.FaultyRegistry(image)
        store("pull", registry.name)
        registry.close()
        assert not registry.asked_for(oci.digest(image.packed[0]))
    assert store.output("app", READ) == WHOLE and blob.read_bytes() == image.packed[1]


@pytest.mark.kept_on("sanitized", "guest")
def test_a_repair_takes_nothing_from_a_running_sandbox(vitro, store, image, damage):
    damage("rm root/data/1")
    sandbox = vitro.start(*store.flags("app"))
    sandbox("echo mine >file")
    store.add("app", image)
    assert store.prune()["layers"] == 0
    assert sandbox.output("cat /data/0 /data/2") == "0\n2\n"
    vitro("restart", sandbox.id)
    assert sandbox.output(READ + " file") == WHOLE + "mine\n"
    vitro("rm", sandbox.id)
    assert store.prune()["layers"] == 1 and store.output("app", READ) == WHOLE


def test_many_starts_share_one_repair(vitro, store, damage):
    damage("rm checksum root/data/1")
    runs = [vitro.spawn("run", *store.flags("app"), "sh", "-c", READ)
            for _ in range(CONCURRENT_CALLS)]
    assert {running.finish().out for running in runs} == {WHOLE}
    assert len(store.parts("layers")) == 3
