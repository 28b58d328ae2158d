"""The calls of a probe: they run in parallel, and none sees what another has done."""

import os

import pytest

from support import trees
from support.probing import probe

pytestmark = [pytest.mark.noexec, pytest.mark.trimmed_on("podman", "guest")]
# Each call says what it finds, and three of the first do a different kind of damage each.
DAMAGING = r"""#!/bin/sh
cat /sandbox/settings; ls -A /tmp /output /dev/shm; pidof sleep
case "$1" in
--help) mkdir /tmp/cache; echo 1 | tee /tmp/cache/a.log /dev/shm/b > /output/first ;;
-h) echo spoilt > /sandbox/settings ;;
help) sleep 600 > /dev/null 2>&1 & ;;
esac
exit 0
"""


def test_no_call_sees_the_damage_of_another_and_the_jobs_change_nothing(vitro, busybox, work):
    trees.make_programs(work / "files", {"tool": DAMAGING, "settings": "intact\n"})
    one, several = (probe(vitro, *busybox, "--copy", "files", "-j", jobs, "--out", jobs,
                          "--extract", "/tmp/**/*.log", "/sandbox/tool") for jobs in "13")
    found = {one.text(seen["file"]).partition("--- stdout")[2] for seen in one.all(kind="call")}
    assert len(found) == 1 and "\nintact\n" in found.pop()
    assert [change["path"] for change in one.call("-h")["changes"]] == ["/sandbox/settings"]
    assert os.listdir(one.directory / "output") == ["first"]
    assert one.text("extracted/tmp/cache/a.log") == "1\n"
    assert not any("nothing matches" in note for note in one["notes"])
    assert one["observations"][1:] == several["observations"][1:]
