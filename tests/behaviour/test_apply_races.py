"""Kills `vitro apply`, or edits the project, before each change that it makes there."""

import itertools
import os
import signal
import threading

import pytest

from support import trees
from support.applying import Project, SteppedApply, lines

pytestmark = [pytest.mark.native, pytest.mark.any_user, pytest.mark.stepped]

TREE = {name: lines(name) for name in ("merged", "renamed", "dir/gone", "shape")}
IN_SANDBOX = """sed -i '$s/^/box/' merged; mv renamed target; rm -r dir shape; mkdir shape
                echo new >shape/new; echo dir >.gitignore"""
ON_HOST = "sed -i 1s/^/host/ merged renamed"


def at_each_step(start, work, tree, in_sandbox, on_host):
    """Yields a new project, and an apply of it that is held one step later each time."""
    for count in itertools.count(1):
        box = Project(start, work, tree, name=f"project{count}")
        box(in_sandbox)
        box.on_host(on_host)
        call = SteppedApply(box)
        if not call.advance(count):
            assert count > 3
            call.running.finish(0)
            return
        yield box, call
        box.vitro("rm", "--force", box.id)


def kill(call):
    os.kill(call.pid, signal.SIGKILL)
    call.release()
    call.running.finish(None)


def test_apply_that_is_killed_can_be_finished_after_more_work(start, work):
    for box, call in at_each_step(start, work, TREE, IN_SANDBOX, ON_HOST):
        kill(call)
        box("sed -i '$s/^/more/' merged")
        box.apply()
        assert trees.read(box.path) == {
            "merged": b"host" + lines("merged", 19).encode() + b"moreboxmerged line 20\n",
            "target": b"host" + lines("renamed").encode(),
            "shape/new": b"new\n", ".gitignore": b"dir\n"}, call.step


def save_by_rename(path):
    if path.exists():
        path.with_name("saving").write_text("edit\n" + path.read_text())
        path.with_name("saving").rename(path)
    else:
        path.write_text("edit\n")


def save_in_place(path):
    """Returns a thread that is finished once vitro lets the file be opened."""
    def save(flags=0):
        with open(os.open(path, os.O_RDWR | os.O_CREAT | flags), "r+") as file:
            text = file.read()
            file.seek(0)
            file.write("edit\n" + text)

    try:
        return save(os.O_NONBLOCK)
    except BlockingIOError:
        waiting = threading.Thread(target=save)
        waiting.start()
        return waiting


@pytest.mark.parametrize("save, is_killed", [
    (save_by_rename, False), (save_in_place, False), (save_by_rename, True)])
def test_edit_made_during_an_apply_is_kept(start, work, save, is_killed):
    tree = {"changed": lines("changed"), "deleted": lines("deleted")}
    for box, call in at_each_step(start, work, tree, "echo box >>changed; rm deleted", "true"):
        waiting = [save(box.path / name) for name in tree]
        if is_killed and call.advance():
            kill(call)
        else:
            call.release()
            call.running.finish(None)
        for thread in filter(None, waiting):
            thread.join()
        box.apply(status=None)
        box.apply("changed")
        assert box.read("changed") == "edit\n" + lines("changed") + "box\n", call.step
        assert box.read("deleted").startswith("edit\n"), call.step
        assert sorted(os.listdir(box.path)) == sorted(tree), call.step


def test_applies_at_once_from_several_sandboxes_all_arrive(start, work, vitro):
    first = Project(start, work, {"file": lines("file", 40)})
    sandboxes = [first.sandbox, *(start("--project", first.path) for _ in range(2))]
    for number, sandbox in enumerate(sandboxes, 1):
        sandbox(f"sed -i {number}0s/^/box/ file")
    for running in [vitro.spawn("apply", sandbox.id) for sandbox in sandboxes * 2]:
        running.finish(0)
    assert first.read("file").count("box") == 3 and os.listdir(first.path) == ["file"]
