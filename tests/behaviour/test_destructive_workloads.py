"""Nothing that a workload does to its sandbox stops the owner from reading its files."""

from subprocess import PIPE

import pytest

from support import trees
from support.timing import wait_for


@pytest.mark.persistent
@pytest.mark.parametrize("flags, damage", [
    ([], "cd /; rmdir /sandbox; : >/sandbox"),
    (["--user", "alice"], "sed -i /alice/d /etc/passwd"),
], ids=["working directory replaced", "user removed"])
def test_stopped_sandbox_still_gives_its_files(vitro, start, work, flags, damage):
    sandbox = start(*flags)
    sandbox(f"set -e; echo -n kept >/srv/note; {damage}", "--user", "0")
    vitro("stop", sandbox.id)
    vitro("cp", sandbox.at("/srv/note"), "note")
    assert trees.read(work) == {"note": b"kept"}
    assert trees.unpack(vitro("export", sandbox.id).stdout)["srv/note"] == b"kept"


def test_stopping_every_process_does_not_hang_a_cp(vitro, sandbox):
    stream = trees.pack({"first": b"1", "second": b"2" * (1 << 20)})
    half = len(stream) // 2
    copying = vitro.spawn("cp", "-", sandbox.at("/srv"), stdin=PIPE)
    copying.write(stream[:half])
    wait_for(lambda: "first" in sandbox.lines(["ls", "/srv"]), "the copy to be under way")
    # Only a process namespace has the supervisor as PID 1, and only there is -1 harmless.
    sandbox("[ $PPID = 1 ] && kill -STOP -1")
    copying.finish(input=stream[half:])
    assert sandbox.output("wc -c </srv/second") == f"{1 << 20}\n"
