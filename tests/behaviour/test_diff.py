"""`vitro diff`."""

import pytest

pytestmark = pytest.mark.trimmed_on("docker")


def test_diff_is_empty_after_commands_that_only_read(vitro, sandbox):
    sandbox(["true"])
    sandbox("cat /srv/note; ls -R /srv; : >/srv/brief; rm /srv/brief")
    assert sandbox.changes() == {}
    assert vitro("diff", sandbox.id).out == ""


def test_diff_sees_a_tmpfs_a_mode_change_and_a_deleted_directory(vitro, start):
    sandbox = start("--tmpfs", "/memory")
    sandbox("""echo >/memory/file; echo >/tmp/file; chmod 600 /srv/note; rm -r /srv/tree/branch
               mkdir -p /new/directory; ln -s note /srv/link""")
    report = vitro.report("diff", sandbox.id)
    assert [(entry["path"], entry["change"], entry["type"]) for entry in report] == [
        ("/memory/file", "added", "file"),
        ("/new", "added", "directory"),
        ("/new/directory", "added", "directory"),
        ("/srv/link", "added", "symlink"),
        ("/srv/note", "modified", "file"),
        ("/srv/tree/branch", "deleted", "directory"),
        ("/tmp/file", "added", "file"),
    ]
    text = vitro("diff", sandbox.id).out
    assert all(entry["path"] in text for entry in report)


def test_diff_sees_an_edit_of_the_same_size_with_its_time_put_back(sandbox):
    sandbox("cd /srv/tree; cp -p leaf old; echo LEAF >leaf; touch -r old leaf; rm old")
    assert sandbox.changes() == {"/srv/tree/leaf": "modified"}


def test_diff_sees_what_a_remade_directory_lost(sandbox):
    sandbox("rm -r /srv/tree; mkdir /srv/tree; : >/srv/tree/new; mv /srv/note /srv/moved")
    assert sandbox.changes().items() >= {
        "/srv/tree/leaf": "deleted", "/srv/tree/branch": "deleted", "/srv/tree/new": "added",
        "/srv/note": "deleted", "/srv/moved": "added"}.items()


def test_diff_lists_a_directory_whose_own_mode_changed(sandbox):
    sandbox("chmod 700 /srv/tree")
    assert sandbox.changes() == {"/srv/tree": "modified"}


@pytest.mark.kept_on("docker")
def test_awkward_names_stay_text(vitro, sandbox, terminal):
    sandbox(["touch", "a\x1b[5mb\nc", b"\xff"])
    assert set(sandbox.changes()) == {"/sandbox/a\x1b[5mb\nc", "/sandbox/\ufffd"}
    shown = terminal.show(vitro, "diff", sandbox.id)
    assert "\x1b[5m" not in shown and len(shown.splitlines()) == 2


@pytest.mark.host_paths
def test_diff_leaves_out_mounts(start):
    sandbox = start("-v", ".:/mnt:rw")
    sandbox(["touch", "/mnt/file"])
    assert sandbox.changes() == {}


@pytest.mark.persistent
def test_looking_at_a_stopped_sandbox_does_not_make_its_work_directory_again(vitro, start):
    sandbox = start("-w", "/srv/tree")
    sandbox("rm -r /srv/tree", "-w", "/")
    vitro("stop", sandbox.id)
    assert sandbox.changes() == {"/srv/tree": "deleted"}


def test_what_lies_below_a_very_long_path_is_listed(sandbox):
    # Built from the inside out, since no path that long can be named.
    part = "/".join(["0" * 200] * 18)
    sandbox("mkdir d; : >d/end;"
            f"for i in $(seq 10); do mkdir -p e/{part}; mv d e/{part}; mv e d; done")
    assert sandbox.changes()["/sandbox" + f"/d/{part}" * 10 + "/d/end"] == "added"
