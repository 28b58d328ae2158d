"""Names and ids, and the state on disk."""

import json
import re
from dataclasses import replace

import pytest

from support import machines, schemas
from support.timing import CONCURRENT_CALLS


def record_of(sandbox):
    return sandbox.vitro.home / "sandboxes" / sandbox.id / "record.json"


def test_name_id_and_prefix_resolve_to_one_sandbox(vitro, start):
    name = "My_box-1.0".ljust(63, "x")
    sandbox = start("--name", name)
    assert re.fullmatch("[0-9a-f]{64}", sandbox.id)
    for reference in (name, sandbox.id, sandbox.id[:12], sandbox.id[:6]):
        assert vitro.report("inspect", reference)["id"] == sandbox.id


def test_short_prefix_of_an_id_names_no_sandbox(vitro, sandbox):
    for digits in (1, 2, 5):
        for command in ("rm", "stop", "inspect"):
            assert vitro.error(command, sandbox.id[:digits])["kind"] == "no_such_sandbox"
    assert sandbox.inspect()["state"] == "running"


def test_unnamed_sandbox_is_named_after_its_id(shared):
    assert shared.inspect()["name"] == shared.id[:12]


def test_name_wins_over_another_sandboxs_prefix(vitro, start):
    first = start()
    second = start("--name", first.id[:6])
    assert vitro.report("inspect", first.id[:6])["id"] == second.id


def test_prefix_of_two_ids_resolves_to_neither(vitro, sandbox):
    twin_id = sandbox.id[:-1] + ("0" if sandbox.id[-1] != "0" else "1")
    twin = vitro.home / "sandboxes" / twin_id
    twin.mkdir()
    (twin / "record.json").write_text("{")
    assert sandbox.id[:8] in vitro.error_text("rm", sandbox.id[:8])
    assert sandbox.inspect()["state"] == "running"


def test_bad_name_is_a_usage_error(vitro, busybox):
    for name in ("", "../up", "a/b", ".hidden", "-dash", "two words", "a:b", "é", "x" * 64):
        assert vitro.error("start", *busybox, f"--name={name}")["kind"] == "usage", name
    assert vitro.report("ls") == []


def test_name_is_taken_until_its_sandbox_is_removed(vitro, busybox, start):
    first = start("--name", "box")
    vitro("stop", "box")
    error = vitro.error("start", *busybox, "--name", "box")
    assert error["kind"] == "name_taken" and "box" in error["message"]
    vitro("rm", "box")
    assert start("--name", "box").id != first.id


def test_starts_that_race_for_a_name_leave_exactly_one_sandbox(vitro, busybox):
    racers = [vitro.spawn("start", "--json", *busybox, "--name", "box")
              for _ in range(CONCURRENT_CALLS)]
    losers = [done for racer in racers if (done := racer.finish(status=None)).status != 0]
    kinds = [schemas.parse("error", done.stdout)["error"]["kind"] for done in losers]
    assert kinds == ["name_taken"] * (CONCURRENT_CALLS - 1)
    assert [(entry["name"], entry["state"]) for entry in vitro.report("ls")] == [("box", "running")]


def test_unknown_sandbox_is_named_by_every_command(vitro):
    assert vitro.error("exec", "nobody", "true")["kind"] == "no_such_sandbox"
    for command in ("inspect", "top", "stats", "diff"):
        assert vitro.error(command, "nobody")["kind"] == "no_such_sandbox"
    for command in ("logs", "export", "stop", "restart", "rm"):
        assert "nobody" in vitro.error_text(command, "nobody")


def test_reference_is_never_a_path_or_an_empty_prefix(shared):
    for reference in ("", ".", "..", f"../sandboxes/{shared.id}"):
        assert shared.vitro.error("inspect", reference)["kind"] in ("no_such_sandbox", "usage")


def test_record_carries_a_format_version(shared):
    assert {"format", "version", "schema"} & set(json.loads(record_of(shared).read_text()))


def test_damaged_record_is_reported_and_hides_no_other(vitro, start):
    damaged, sound = start(), start()
    vitro("stop", damaged.id)
    whole = record_of(damaged).read_bytes()
    for content in (b"", whole[:len(whole) // 2], b"[]", b"\xff" * 100):
        record_of(damaged).write_bytes(content)
        listed = {entry["id"]: entry for entry in vitro.report("ls")}
        assert listed[damaged.id]["error"] and listed[damaged.id]["state"] == "stopped"
        assert listed[sound.id]["state"] == "running"
    sound(["true"])
    vitro("rm", damaged.id)
    assert [entry["id"] for entry in vitro.report("ls")] == [sound.id]


def test_state_directory_is_made_on_first_use_however_long_its_path(vitro, busybox):
    deep = replace(vitro, home=vitro.home / ("long name " * 15) / "state")
    sandbox = deep.start(*busybox)
    try:
        assert sandbox.output("echo reached") == "reached\n"
        assert vitro.report("ls") == []
    finally:
        deep("rm", sandbox.id)


def test_state_directory_may_hold_the_characters_of_mount_options(vitro, busybox):
    odd = replace(vitro, home=vitro.home / "a,b:c\\d")
    assert odd("run", *busybox, "echo", "ran").out == "ran\n"


def test_state_directory_that_cannot_be_made_is_named(vitro, busybox, work):
    (work / "file").touch()
    assert f"{work}/file" in replace(vitro, home=work / "file/state").error_text("start", *busybox)


@pytest.mark.root
def test_other_users_reach_neither_a_sandboxs_socket_nor_its_files(vitro, sandbox):
    sandbox("echo private >file; chmod 777 . file")
    paths = [path for path in vitro.home.rglob("*") if path.is_socket() or path.is_file()]
    assert record_of(sandbox) in paths
    script = 'for path; do [ -r "$path" ] || [ -w "$path" ] && echo "$path"; done; echo tried'
    done = vitro.tool("setpriv", f"--reuid={machines.NOBODY}", f"--regid={machines.NOBODY}",
                      "--clear-groups", "sh", "-c", script, "sh",
                      *[path for path in paths if sandbox.id in path.parts])
    assert done.out == "tried\n"
