"""Cleanup takes what a sandbox left, and nothing else."""

import os
from subprocess import PIPE

import pytest

from support import leaks, machines
from support.cli import Launcher
from support.timing import wait_for


def test_killed_start_leaves_no_name(vitro, busybox, marker):
    starting = vitro.spawn("start", *busybox, "--name", "web", "--wait-port", "80", "--",
                           *marker.argv)
    marker.wait_for()
    assert os.listdir(vitro.home / "names") == ["web"]
    starting.process.kill()
    marker.wait_until_gone()
    wait_for(lambda: vitro.report("ls") == [] and not os.listdir(vitro.home / "names"),
             "the name to go")
    assert not leaks.scratch_of(vitro.home)


@pytest.fixture
def user_with_subids(vitro, tmp_path):
    """An ordinary user, in a private view of the machine that gives them a range of ids."""
    ranges = tmp_path / "ranges"
    ranges.write_text(f"{machines.NOBODY}:700000:65536\n")
    script = 'for f in /etc/sub[ug]id; do mount -n --bind "$0" $f || exit; done; exec "$@"'
    return machines.as_nobody(vitro.under(
        "env", "-u", "XDG_RUNTIME_DIR", "-u", "DBUS_SESSION_BUS_ADDRESS",
        "unshare", "--mount", "sh", "-c", script, ranges))


@pytest.mark.native
@pytest.mark.root
def test_file_that_the_host_made_in_a_mount_meanwhile_keeps_its_group(user_with_subids, busybox,
                                                                      work):
    running = Launcher(user_with_subids, "run", busybox).spawn(
        "touch /mnt/guests && chgrp 50 /mnt/guests && echo ready; cat", "-v", ".:/mnt:rw",
        stdin=PIPE)
    running.stdout.until(b"ready\n")
    assert (work / "guests").stat().st_gid != machines.NOBODY
    (work / "hosts").touch()
    os.chown(work / "hosts", machines.NOBODY, 1234)
    running.finish()
    groups = {path.name: path.stat().st_gid for path in work.iterdir()}
    assert groups == {"guests": machines.NOBODY, "hosts": 1234}


@pytest.mark.any_engine
def test_directory_that_vitro_did_not_make_is_not_removed(vitro):
    own = vitro.home / "run/experiment"
    own.mkdir(parents=True)
    assert vitro.report("prune")["leftovers"] == 0
    own.rmdir()
