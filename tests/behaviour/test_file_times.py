"""Modification times keep their nanoseconds, and their range, on every path."""

import io
import os
import tarfile
from decimal import Decimal

import pytest

from support import trees

pytest_plugins = ["support.build_fixtures"]
pytestmark = pytest.mark.trimmed_on("podman", "guest")

TIMES = {"half": 1_500_000_000_500_000_000, "tiny": 1_500_000_000_000_000_001,
         "early": -1_000_000_000_250_000_000, "late": 9_000_000_000_123_456_789}
EXPECTED = {f"{name}{part}": time for name, time in TIMES.items()
            for part in ("", "/file", "/link")}


@pytest.fixture
def tree(work):
    root = trees.make(work / "tree", {f"{name}/file": name for name in TIMES})
    for name in TIMES:
        (root / name / "link").symlink_to("file")
    for name, time in EXPECTED.items():
        os.utime(root / name, ns=(time, time), follow_symlinks=False)
    return root


def times_in(root, names=EXPECTED):
    return {name: (root / name).lstat().st_mtime_ns for name in names}


def times_in_tar(archive, prefix):
    with tarfile.open(fileobj=io.BytesIO(archive)) as opened:
        members = {name: opened.getmember(prefix + name) for name in EXPECTED}
    return {name: int(Decimal(member.pax_headers.get("mtime", member.mtime)) * 10**9)
            for name, member in members.items()}


def kept_by_images(engine):
    """Docker and Podman replace a time before 1970 when they unpack a layer."""
    return {name: time for name, time in EXPECTED.items() if time > 0 or engine == "native"}


def test_copies_and_tar_streams_keep_times(vitro, start, work, tree):
    sandbox = start("--copy", "tree:/copied")
    vitro("cp", "tree", sandbox.at("/sent"))
    packed = vitro.tool("tar", "-C", tree, "--format=pax", "-cf", "-", ".").stdout
    sandbox("mkdir /unpacked")
    vitro("cp", "-", sandbox.at("/unpacked"), input=packed)
    exported = vitro("export", sandbox.id).stdout
    for name in ("copied", "sent", "unpacked"):
        vitro("cp", sandbox.at(f"/{name}"), name)
        assert times_in(work / name) == times_in_tar(exported, f"{name}/") == EXPECTED

    (work / "by-tar").mkdir()
    archive = vitro("cp", sandbox.at("/sent"), "-").stdout
    vitro.tool("tar", "-C", "by-tar", "-xf", "-", input=archive)
    assert times_in(work / "by-tar/sent") == EXPECTED


@pytest.mark.host_paths
def test_images_keep_times(vitro, tree, image_name):
    committed, imported, expected = image_name(), image_name(), kept_by_images(vitro.engine)
    vitro("commit", vitro.start("--rootfs", tree).id, committed)
    vitro("image", "import", "-", imported, input=vitro("image", "export", committed, "-").stdout)
    seen = times_in_tar(
        vitro("export", vitro.start("--pull", "never", "--image", imported).id).stdout, "")
    assert {name: seen[name] for name in expected} == expected


def test_file_from_a_stream_is_not_older_than_one_written_before_it(shared):
    shared("touch /tmp/before")
    shared.vitro("cp", "/dev/stdin", shared.at("/tmp/after"), input=b"x")
    before, after = shared.lines("stat -c %y /tmp/before /tmp/after")
    assert before <= after
