"""Names, sharing, removal and `commit`."""

import json
import subprocess

import pytest

from support import oci
from support.oci import Image, entry, noted, tar
from support.timing import CONCURRENT_CALLS

pytest_plugins = ["support.image_fixtures"]
pytestmark = [pytest.mark.native, pytest.mark.trimmed_on("guest")]


@pytest.mark.parametrize("command", ["pull", "import", "export", "ls", "rm", "prune"])
def test_each_command_has_help_with_examples(vitro, command):
    text = vitro("image", command, "--help").out
    assert f"vitro image {command}" in text.partition("Examples:")[2]
    assert vitro("help", "image", command).out == text
    assert command in vitro("image", "--help").out.partition("Commands:")[2].split()


def test_unknown_command_lists_the_valid_ones(vitro):
    assert "prune" in vitro.error_text("image")
    assert "'image pul'" in vitro.error_text("image", "pul")
    assert "vitro image ls" in vitro.error_text("images")


def test_list_describes_each_image(store, base):
    image = noted(base, "")
    store.add("team/app:v1", image)
    row = store.images()["team/app:v1"]
    assert (row["id"], row["digest"]) == (oci.digest(image.config), oci.digest(image.manifest))
    assert row["layers"] == 2 and row["size_bytes"] > len(base)
    assert store("ls").out.splitlines()[1].split()[:3] == [
        "team/app:v1", row["id"][7:19], "2020-01-02T03:04:05Z"]


def test_every_spelling_of_a_name_finds_the_image(store, base):
    image = noted(base, "found")
    store.add("docker.io/library/app", image)
    assert list(store.images()) == ["app:latest"]
    for name in ("app", "library/app:latest", "app@" + oci.digest(image.manifest)):
        assert store.output(name, "cat /note") == "found"


@pytest.mark.parametrize("name", ["App", "a b", "../up", "app:", "host", "a@sha256:" + "0" * 64])
def test_bad_name_is_refused(store, name):
    assert store.refusal("import", "-", name, input=tar(entry("a")))["kind"] == "usage"


def test_missing_image_is_not_pulled_when_that_is_forbidden(vitro, store):
    assert vitro.error("run", *store.flags("app"), "true")["kind"] == "no_such_image"
    assert vitro.error("run", "--pull", "sometimes", "true")["kind"] == "usage"


def test_shared_layer_is_kept_once_and_until_its_last_image_goes(store, base):
    store.add("one", noted(base, "1"))
    store("import", "-", "two", input=oci.tar_of_files(oci.saved({"two": noted(base, "2")})))
    assert len(store.parts("layers")) == 3
    store("rm", "one")
    assert len(store.parts("layers")) == 2 and store.output("two", "cat /note") == "2"
    store("rm", "two")
    assert store.parts() == []


def test_rm_goes_on_past_a_missing_image(store):
    store.add("app", Image([]))
    assert store.error("rm", "nothing", "app")["kind"] == "no_such_image"
    assert store.images() == {}


def test_prune_takes_what_a_moved_name_left_behind(store, base):
    store.add("app", noted(base, "old"))
    store.add("app", noted(base, "new"))
    pruned = store.prune()
    assert pruned["layers"] == 1 and pruned["freed_bytes"] > 0
    assert store.prune() == {"layers": 0, "freed_bytes": 0}
    assert store.output("app", "cat /note") == "new"


def test_sandbox_keeps_its_image_whatever_happens_to_the_name(vitro, store, base):
    store.add("app", noted(base, "first"))
    sandbox = vitro.start(*store.flags("app"))
    store.add("app", noted(base, "second"))
    vitro("stop", sandbox.id)
    store("rm", "app")
    vitro("restart", sandbox.id)
    assert sandbox.output("cat /note") == "first"
    vitro("rm", sandbox.id)
    assert store.prune()["layers"] == 2


def test_running_command_keeps_its_image(vitro, store, base):
    store.add("app", noted(base, "kept"))
    running = vitro.spawn("run", *store.flags("app"), "sh", "-c", "echo up; read _; cat /note",
                          stdin=subprocess.PIPE)
    running.stdout.until(b"up\n")
    store("rm", "app")
    assert running.finish(input=b"\n").out == "kept"


def test_imports_and_removals_at_once_do_not_disturb_each_other(vitro, store, work, base):
    script = '''for round in 1 2 3; do
                    "$0" image import $1.tar $1 && "$0" run --pull never --image $1 cat /note &&
                    "$0" image rm $1 || exit; done'''
    names = [f"app{number}" for number in range(CONCURRENT_CALLS)]
    for name in names:
        (work / f"{name}.tar").write_bytes(oci.tar_of_files(oci.saved({name: noted(base, name)})))
    workers = [vitro.spawn_tool("sh", "-c", script, vitro.path, name) for name in names]
    assert [worker.finish().out for worker in workers] == [name * 3 for name in names]


def test_damaged_record_is_listed_and_can_be_removed(vitro, store, base):
    store.add("app", Image([base]))
    record = vitro.home / "images/names/app:latest"
    record.write_bytes(record.read_bytes()[:-80])
    assert "damaged" in store.images()["app:latest"]["error"]
    assert "damaged" in vitro.error_text("run", *store.flags("app"), "true")
    store("rm", "app")
    assert store.parts() == []


def test_store_of_a_later_version_is_left_alone(vitro, store):
    store.add("app", Image([]))
    (vitro.home / "images/format").write_text("2\n")
    assert "newer vitro" in store.refusal("prune")["hint"]
    (vitro.home / "images/format").write_text("1\n")


CHANGES = """echo new >/new && chown 1000:50 /new && chmod 4755 /new && ln /new /link &&
             rm /srv/note && rm -r /srv/tree && mkdir /srv/tree && echo fresh >/srv/tree/fresh"""
PROOF = "stat -c '%u:%g %a %h' /new; find /srv | sort | xargs"
CHANGED = "1000:50 4755 2\n/srv /srv/tree /srv/tree/fresh\n"


@pytest.mark.parametrize("stopped", [False, True])
def test_commit_adds_one_layer_of_changes(vitro, store, base, stopped):
    store.add("app", noted(base, "", run={"Cmd": ["cat", "/new"]}))
    sandbox = vitro.start(*store.flags("app"))
    sandbox(CHANGES)
    if stopped:
        vitro("stop", sandbox.id)
    vitro("commit", sandbox.id, "app:next")
    vitro("rm", sandbox.id)
    images = store.images()
    assert images["app:next"]["layers"] == 3
    assert images["app:next"]["size_bytes"] - images["app:latest"]["size_bytes"] < 100_000
    store("rm", "app")
    assert store.output("app:next", PROOF) == CHANGED
    assert vitro("run", *store.flags("app:next")).out == "new\n"


def test_commit_of_a_root_directory_stands_alone(vitro, store, sandbox):
    sandbox(CHANGES)
    vitro("commit", sandbox.id, "flat")
    assert store.images()["flat:latest"]["layers"] == 1
    assert store.output("flat", PROOF) == CHANGED


def test_commit_keeps_the_writable_directories_of_a_read_only_sandbox(vitro, store, base):
    store.add("app", Image([base]))
    sandbox = vitro.start(*store.flags("app"), "--read-only", "-w", "/srv")
    sandbox("echo made >made && rm note")
    vitro("commit", sandbox.id, "next")
    assert store.output("next", "ls").split() == ["made", "tree"]


def test_commit_carries_the_environment_and_never_a_secret(vitro, store, base):
    store.add("app", Image([base], {"Env": ["FROM=image"]}))
    sandbox = vitro.start(*store.flags("app"), "-w", "/made", "-e", "A=flag", "--secret", "TOKEN",
                          "-e", "URL=https://hunter2@host", env={"TOKEN": "hunter2"})
    vitro("commit", sandbox.id, "next")
    assert store.output("next", "echo $FROM $A $PWD $TOKEN $URL") == "image flag /made\n"
    exported = store("export", "next", "-").stdout
    assert b"hunter2" not in exported
    assert json.loads(oci.files_of(exported)["manifest.json"])[0]["RepoTags"] == ["next:latest"]


def test_commit_leaves_mounts_out(vitro, store, work, base):
    store.add("app", Image([base]))
    (work / "mine").write_text("mine")
    sandbox = vitro.start(*store.flags("app"), "-v", ".:/shared", "--tmpfs", "/memory")
    sandbox("touch /memory/file")
    vitro("commit", sandbox.id, "next")
    assert store.output("next", "ls /shared/* /memory/* 2>/dev/null; true") == ""


def test_commit_refuses_a_file_whose_name_would_delete_another(vitro, store, base):
    store.add("app", Image([base]))
    sandbox = vitro.start(*store.flags("app"))
    sandbox("touch /etc/.wh.passwd")
    error = vitro.error("commit", sandbox.id, "next")
    assert error["kind"] == "bad_input" and "/etc/.wh.passwd" in error["message"]
