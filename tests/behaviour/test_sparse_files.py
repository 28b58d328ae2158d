"""A sparse file costs what its data costs, or is refused at once.

The files are small enough to be harmless if their holes are filled.
"""

import io
import os
import tarfile

import pytest

from support import oci

pytest_plugins = ["support.build_fixtures"]
pytestmark = pytest.mark.trimmed_on("podman", "guest")

SIZE = 3 << 29
LITTLE = 32 << 20


def make_sparse(path, size=SIZE):
    with open(path, "wb") as file:
        file.seek(size // 2)
        file.write(b"middle")
        file.truncate(size)


def assert_sparse(path, size=SIZE):
    assert path.stat().st_size == size and path.stat().st_blocks * 512 < LITTLE
    with open(path, "rb") as file:
        assert os.pread(file.fileno(), 7, size // 2) == b"middle\0"


def assert_refused(error):
    assert error["kind"] == "too_large" and "sparse file" in error["message"]


@pytest.fixture
def holding(start, work):
    make_sparse(work / "holes")
    return start("--copy", "holes:/holes")


def test_holes_stay_holes_in_copies_and_archives(vitro, holding, work):
    vitro("cp", holding.at("/holes"), "back")
    assert_sparse(work / "back")
    archive = vitro("cp", holding.at("/holes"), "-").stdout
    assert len(archive) < LITTLE and len(vitro("export", holding.id).stdout) < LITTLE
    tarfile.open(fileobj=io.BytesIO(archive)).extractall(work / "by-python")
    assert_sparse(work / "by-python/holes")
    vitro("cp", "-", holding.at("/srv"), input=archive)
    vitro("cp", holding.at("/srv/holes"), "again")
    assert_sparse(work / "again")
    assert "sparse file" in vitro.error_text("cp", holding.at("/holes"), "/dev/null")


def test_hard_link_across_a_mount_keeps_its_holes(vitro, start, work):
    (work / "tree/memory").mkdir(parents=True)
    make_sparse(work / "tree/holes", 2 * LITTLE)
    os.link(work / "tree/holes", work / "tree/memory/holes")
    sandbox = start("--tmpfs", "/tree/memory")
    vitro("cp", "tree/.", sandbox.at("/tree"))
    vitro("cp", sandbox.at("/tree/holes"), "one")
    vitro("cp", sandbox.at("/tree/memory/holes"), "other")
    assert_sparse(work / "one", 2 * LITTLE)
    assert_sparse(work / "other", 2 * LITTLE)


@pytest.mark.native
def test_holes_stay_holes_in_an_image(vitro, holding, work, image_name):
    name = image_name()
    vitro("commit", holding.id, name)
    assert sum(path.lstat().st_blocks for path in vitro.home.glob("images/blobs/*")) * 512 < LITTLE
    vitro("run", "--pull", "never", "--image", name, "--copy-out", "/holes:back", "true")
    assert_sparse(work / "back")


@pytest.mark.container
def test_engine_is_not_left_to_fill_large_holes(vitro, holding, work, image_name):
    assert_refused(vitro.error("commit", holding.id, image_name()))
    assert_refused(vitro.error("run", "--rootfs", work, "true"))
    assert "sparse file" in vitro.error_text("image", "import", "-", image_name(),
                                             input=vitro("export", holding.id).stdout)


@pytest.mark.container
def test_engine_can_save_an_image_with_small_holes(vitro, sandbox, image_name):
    name = image_name()
    sandbox("truncate -s 1M /holes")
    vitro("commit", sandbox.id, name)
    assert "manifest.json" in oci.files_of(vitro("image", "export", name, "-").stdout)


@pytest.mark.any_engine
def test_sparse_blob_is_refused(vitro, work):
    (work / "image/blobs/sha256").mkdir(parents=True)
    image = oci.Image([oci.tar()])
    for name, data in oci.layout(latest=image).items():
        (work / "image" / name).write_bytes(data)
    make_sparse(work / "image/blobs" / oci.digest(image.packed[0]).replace(":", "/"))
    vitro.tool("tar", "-C", "image", "-cSf", "image.tar", ".")
    for source in ("image", "image.tar"):
        assert "sparse file" in vitro.error_text("image", "import", source, "app")


@pytest.mark.any_engine
def test_holes_and_zeros_count_as_the_same_input(vitro, busybox, work):
    make_sparse(work / "holes", 1 << 20)
    (work / "jobs").write_text('{"argv": ["true"]}\n')
    batch = ("batch", *busybox, "--copy", "holes", "--results", "results", "jobs")
    vitro(*batch)
    (work / "holes").write_bytes((work / "holes").read_bytes())
    vitro(*batch, "--resume")


@pytest.mark.any_engine
def test_dockerfile_build_refuses_large_holes(vitro, work):
    make_sparse(work / "holes")
    (work / "Dockerfile").write_text("FROM scratch\n")
    assert_refused(vitro.error("build", "-t", "app", "-f", "Dockerfile", ".",
                               env={"VITRO_DOCKER": "true"}))
