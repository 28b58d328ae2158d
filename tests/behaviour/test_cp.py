"""`vitro cp` and `vitro export`."""

import os
import random
import stat

import pytest

from support import trees
from support.timing import MANY_FILES
from support.trees import Link

pytestmark = pytest.mark.trimmed_on("podman")

AWKWARD_TREE = {
    "empty": b"",
    "empty directory": None,
    "-dash: \"and\"\nnewline": b"awkward",
    os.fsdecode(b"\xff\xfe"): b"not UTF-8",
    "/".join(["long" * 50] * 3): b"long",
    "binary": bytes(range(256)),
    "relative": Link("binary"),
    "dangling": Link("../absent"),
    "absolute": Link("/etc/passwd"),
}


@pytest.fixture
def cp(shared):
    return lambda *args, **options: shared.vitro("cp", *args, **options)


@pytest.fixture
def inside(shared, work):
    """A directory name in the shared sandbox that is this test's own."""
    return f"/{work.parent.name}"


def test_large_file_makes_the_round_trip_silently(cp, shared, work, inside):
    data = random.randbytes(5 << 20)
    (work / "sent").write_bytes(data)
    for done in cp("sent", shared.at(inside)), cp(shared.at(inside), "back"):
        assert (done.stdout, done.stderr) == (b"", b"")
    same = (work / "back").read_bytes() == data
    assert same


@pytest.mark.kept_on("kubernetes")
def test_tree_makes_the_round_trip_and_links_stay_links(cp, shared, work, inside):
    trees.make(work / "sent", AWKWARD_TREE)
    cp("sent", shared.at(inside))
    cp(shared.at(inside), "back")
    assert trees.read(work / "back") == AWKWARD_TREE


def test_many_files_make_the_round_trip(cp, shared, work, inside):
    tree = {f"{n % 10}/{n}": b"%d" % n for n in range(MANY_FILES)}
    cp(trees.make(work / "sent", tree), shared.at(inside))
    cp(shared.at(inside), "back")
    assert trees.read(work / "back") == tree


def test_modes_and_times_are_kept(cp, shared, work, inside):
    sent = trees.make(work / "sent", {"locked/script": b""})
    (sent / "locked/script").chmod(0o750)
    os.utime(sent / "locked/script", (1e9, 1e9))
    (sent / "locked").chmod(0o555)
    cp("sent", shared.at(inside))
    cp(shared.at(inside), "back")
    script = work / "back/locked/script"
    seen = trees.mode(script), trees.mode(script.parent), script.stat().st_mtime
    for directory in (sent / "locked", script.parent):
        directory.chmod(0o755)
    assert seen == (0o750, 0o555, 1e9)


def test_copying_in_follows_the_rules_of_cp(cp, shared, work, inside):
    trees.make(work, {"file": b"", "directory/inner": b""})
    cp("directory", shared.at(inside))
    cp("directory", shared.at(inside))
    cp("file", shared.at(inside))
    cp("file", shared.at(f"{inside}/renamed"))
    assert sorted(shared.lines("find . -type f", "-w", inside)) == [
        "./directory/inner", "./file", "./inner", "./renamed"]


def test_copying_out_follows_the_rules_of_cp(cp, shared, work):
    trees.make(work, {"into": None, "contents/kept": b"kept", "replaced": b"old " * 100})
    cp(shared.at("/srv/tree/branch"), "into")
    cp(shared.at("/srv/tree/branch/."), "contents")
    cp(shared.at("/srv/tree/leaf"), "replaced")
    assert trees.read(work) == {"into/branch/twig": b"twig\n", "contents/twig": b"twig\n",
                                "contents/kept": b"kept", "replaced": b"leaf\n"}


def test_relative_path_starts_from_the_work_directory(cp, shared, work):
    trees.make(work, {"with:colon": b"1"})
    cp("./with:colon", shared.at("relative"))
    assert shared.output(["cat", "/sandbox/relative"]) == "1"


def test_tmpfs_is_reached_under_read_only_in_an_image_with_no_tools(vitro, bare, work):
    sandbox = vitro.start(*bare, "--read-only", "--tmpfs", "/memory")
    vitro("cp", trees.make(work / "sent", AWKWARD_TREE), sandbox.at("/memory"))
    sandbox(["/guest", "fill", "/memory/sent", "1"])
    vitro("cp", sandbox.at("/memory/sent"), "back")
    assert trees.read(work / "back") == {**AWKWARD_TREE, "fill-0": b"x" * (1 << 20)}
    assert "/sent" in vitro.error_text("cp", "sent", sandbox.at("/sent"))


def test_files_that_the_workload_locked_can_be_copied_out(cp, shared, work, inside):
    shared(f"mkdir {inside}; echo -n 1 >{inside}/f; chown -R alice {inside}; chmod 700 {inside}")
    cp(shared.at(inside), "back")
    assert trees.read(work / "back") == {"f": b"1"}
    assert (work / "back/f").stat().st_uid == os.geteuid()


def test_nothing_copied_out_is_setuid_or_a_device(cp, shared, work, inside):
    shared(f"mkdir {inside}; cd {inside}; : >program; chmod 6755 program; mkfifo fifo; true")
    cp(shared.at(inside), "back")
    cp(shared.at("/dev/null"), "back", status=None)
    assert trees.mode(work / "back/program") == 0o755
    assert not [path for path in (work / "back").iterdir() if stat.S_ISCHR(path.lstat().st_mode)]


@pytest.mark.parametrize("replacement", ["mkdir link; echo new >link/file", "echo new >link"])
def test_link_copied_out_earlier_does_not_lead_a_later_copy_outside(
        cp, shared, work, inside, replacement):
    outside = trees.make(work / "outside", {"file": b"untouched"})
    target = outside if "mkdir" in replacement else outside / "file"
    shared(f"mkdir {inside}; ln -s {target} {inside}/link")
    cp(shared.at(inside), "back")
    shared(f"rm link; {replacement}", "-w", inside)
    assert cp(shared.at(f"{inside}/."), "back", status=None).status in (0, 125)
    assert trees.read(outside) == {"file": b"untouched"}


def test_links_in_the_sandbox_resolve_in_the_sandbox(cp, shared, work, inside):
    outside = trees.make(work / "outside", {"private": b"private"})
    trees.make(work, {"file": b""})
    shared(["ln", "-s", outside, inside])
    cp(shared.at(f"{inside}/private"), "stolen", status=125)
    cp("file", shared.at(f"{inside}/planted"), status=125)
    assert trees.read(work) == {"outside/private": b"private", "file": b""}


def test_tar_stream_goes_in_and_comes_out(cp, shared, inside):
    tree = {name: content for name, content in AWKWARD_TREE.items() if content is not None}
    shared(["mkdir", inside])
    cp("-", shared.at(inside), input=trees.pack(tree))
    assert trees.unpack(cp(shared.at(inside), "-").stdout) == {
        f"{inside[1:]}/{name}": content for name, content in tree.items()}


@pytest.mark.parametrize("stream", [
    b"this is not a tar stream\n" * 100,
    trees.pack({"file": bytes(100_000)})[:50_000],
], ids=["not a tar", "cut short"])
def test_bad_tar_stream_is_an_error_and_the_sandbox_lives_on(shared, stream):
    shared.vitro.error_text("cp", "-", shared.at("/tmp"), input=stream)
    assert shared.output("echo alive") == "alive\n"


def test_tar_entry_cannot_climb_out_of_its_directory(cp, shared, inside):
    shared(["mkdir", "-p", f"{inside}/directory"])
    cp("-", shared.at(f"{inside}/directory"), input=trees.pack({"../climbed": b""}), status=None)
    assert shared.lines(["ls", inside]) == ["directory"]


def test_missing_path_is_named_on_either_side(shared, work):
    assert "/absent" in shared.vitro.error_text("cp", shared.at("/absent"), "copy")
    assert "absent" in shared.vitro.error_text("cp", "absent", shared.at("/tmp"))
    assert "absent" in shared.vitro.error_text("cp", shared.at("/srv/note"), "absent/copy")
    assert trees.read(work) == {}


def test_one_side_must_be_a_sandbox(vitro, work):
    trees.make(work, {"file": b""})
    vitro.error_text("cp", "file", "copy")
    assert "nobody" in vitro.error_text("cp", "file", "nobody:/tmp")
    assert trees.read(work) == {"file": b""}


def test_export_is_the_changed_file_system_without_its_mounts(vitro, start, work):
    sandbox = start("--tmpfs", "/memory")
    sandbox("echo -n new >/new; rm -r /srv/tree; : >/memory/file")
    vitro("export", "-o", "files.tar", sandbox.id)
    tree = trees.unpack((work / "files.tar").read_bytes())
    assert trees.unpack(vitro("export", sandbox.id).stdout).keys() == tree.keys()
    assert (tree["new"], tree["srv/note"]) == (b"new", b"from the image\n")
    assert tree["bin/sh"] == Link("busybox")
    assert not [name for name in tree if name.startswith(("srv/tree", "memory/", "proc/", "sys/"))]
