"""Files of several owners, as archives and package managers make them."""

import io
import tarfile

import pytest

from support import machines, trees
from support.cli import Launcher


def archive_of_another_owner():
    member = tarfile.TarInfo("theirs")
    member.uid, member.gid = 1234, 4321
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w") as archive:
        archive.addfile(member)
    return stream.getvalue()


def test_tar_and_chown_keep_other_owners(run):
    script = "tar x && chown 65534:65534 /srv/note && stat -c %u:%g theirs /srv/note"
    assert run.lines(script, input=archive_of_another_owner()) == ["1234:4321", "65534:65534"]


def test_images_files_belong_to_root_and_can_be_replaced(run):
    script = "stat -c %u:%g /srv/note; rm -r /srv; mkdir /srv; echo new >/srv/note; ls /srv"
    assert run.lines(script) == ["0:0", "note"]


@pytest.mark.rootless
@pytest.mark.native
def test_ordinary_users_subuid_range_is_mapped(run):
    assert sum(int(line.split()[2]) for line in run.lines(["cat", "/proc/self/uid_map"])) >= 65536


@pytest.mark.tools
@pytest.mark.host_paths
def test_dpkg_installs_a_package(vitro, run_on_host, work):
    control = (b"Package: sample\nVersion: 1\nArchitecture: all\n"
               b"Maintainer: none\nDescription: a sample\n")
    trees.make(work / "sample", {
        "DEBIAN/control": control,
        "DEBIAN/postinst": b"#!/bin/sh\nchown 1234:4321 /opt/sample\n",
        "opt/sample": b"installed\n"})
    (work / "sample/DEBIAN/postinst").chmod(0o755)
    vitro.tool("dpkg-deb", "--root-owner-group", "-Zgzip", "--build", "sample")
    script = """mkdir -p db/updates db/info; : >db/status
                dpkg --admindir=$PWD/db --log=log -i sample.deb >&2
                cat /opt/sample; stat -c %u:%g /opt/sample"""
    assert run_on_host.lines(script, "--copy", "sample.deb") == ["installed", "1234:4321"]


@pytest.mark.native
class TestWithOneId:
    @pytest.fixture
    def run(self, vitro, busybox):
        return Launcher(machines.ordinary_user(vitro), "run", busybox)

    def test_ordinary_work_needs_no_range(self, run):
        done = run("id -u; echo kept >file; cat file")
        assert (done.out, done.err) == ("0\nkept\n", "")

    def test_failed_chown_gets_a_hint(self, run):
        assert "subuid" in run(": >file; chown 1234 file", status=1).err

    def test_doctor_suggests_a_fix(self, run):
        checks = run.vitro.report("doctor", "--engine", "native")["engines"][0]["checks"]
        assert [check for check in checks
                if check["status"] == "warning" and "subuid" in check["remedy"]]
