"""What a sandbox sees of an image's layers and configuration."""

import tarfile

import pytest

from support import oci, trees
from support.oci import Image, entry, directory, hard_link, symlink, tar

pytest_plugins = ["support.image_fixtures"]
pytestmark = [pytest.mark.native, pytest.mark.trimmed_on("guest")]


@pytest.fixture
def seen(store, base):
    """What a script prints in an image of busybox and the given layers."""
    def run(script, *layers):
        store.add("app", Image([base, *layers]))
        return store.output("app", script).split()
    return run


def test_whiteout_hides_a_file_or_a_whole_directory(seen):
    layer = tar(entry("srv/.wh.note"), entry("srv/tree/.wh.branch"))
    assert seen("find /srv | sort", layer) == ["/srv", "/srv/tree", "/srv/tree/leaf"]


@pytest.mark.parametrize("order", [list, reversed])
def test_opaque_directory_hides_only_what_is_below_it(seen, order):
    layer = tar(*order([entry("srv/.wh..wh..opq"), entry("srv/new")]))
    assert seen("find /srv", layer) == ["/srv", "/srv/new"]


def test_directory_that_is_made_again_starts_empty(seen):
    assert seen("ls -A /srv", tar(entry(".wh.srv")), tar(entry("srv/new"))) == ["new"]


@pytest.mark.kept_on("guest")
def test_owners_modes_times_and_hard_links_are_kept(seen):
    hers = dict(uid=1000, gid=50, mode=0o4750, mtime=1_000_000_000)
    layer = tar(entry("one", b"x", **hers), hard_link("two", "one", **hers))
    assert seen("stat -c '%u:%g:%a:%Y:%h' /one /two", layer) == ["1000:50:4750:1000000000:2"] * 2


def test_long_and_odd_names_are_kept(seen):
    name = "/".join(["d" * 200] * 10) + "/na\u00efve\udcff"
    script = "cd /" + name.rpartition("/")[0] + r" && cat $(printf 'na\303\257ve\377')"
    assert seen(script, tar(entry(name, b"found"))) == ["found"]


def test_device_becomes_a_closed_file_and_a_fifo_stays(seen):
    layer = tar(entry("odd/disk", type=tarfile.BLKTYPE, devmajor=7),
                entry("odd/null", type=tarfile.CHRTYPE, devmajor=1, devminor=3),
                entry("odd/fifo", type=tarfile.FIFOTYPE))
    assert seen("stat -c %n:%A /odd/*", layer) == [
        "/odd/disk:----------", "/odd/fifo:prw-r--r--", "/odd/null:----------"]


def test_device_and_a_hard_link_to_it_hide_what_is_below(seen):
    device = tar(entry("srv/note", type=tarfile.CHRTYPE, devmajor=1, devminor=3),
                 hard_link("srv/tree", "srv/note"))
    assert seen("stat -c %n:%s /srv/*", device) == ["/srv/note:0", "/srv/tree:0"]


def test_last_entry_of_a_name_counts(seen):
    layer = tar(entry("a", b"1"), entry("a", b"2"), entry("b/file"), entry("b", b"3"))
    assert seen("cat /a /b", layer) == ["23"]


def test_repeated_layer_overrides_those_before_it(seen):
    twice = tar(entry("note", b"twice"))
    assert seen("cat /note", twice, tar(entry("note", b"between")), twice) == ["twice"]


@pytest.mark.parametrize("empty", [b"", bytes(1024)], ids=len)
def test_empty_layer_changes_nothing(seen, empty):
    assert seen("cat /srv/tree/leaf", empty) == ["leaf"]


def test_as_many_layers_as_are_allowed_all_show(seen):
    layers = [tar(entry(f"many/{number}")) for number in range(255)]
    assert seen("ls /many | wc -l", *layers) == ["255"]


def test_layer_cannot_lock_the_root_directory(store, base):
    store.add("app", Image([base, tar(directory(".", 0o700, uid=7))], {"User": "alice"}))
    assert store.output("app", "id -u; cat /srv/tree/leaf") == "1000\nleaf\n"


def test_layer_cannot_set_overlay_attributes(seen):
    xattrs = {"SCHILY.xattr.user.overlay.opaque": "y"}
    assert seen("ls /srv", tar(directory("srv", pax_headers=xattrs))) == ["note", "tree"]


@pytest.mark.parametrize("entries", [
    lambda out: [entry("../" * 20 + f"{out}/kept", b"changed")],
    lambda out: [entry(f"{out}/kept", b"changed")],
    lambda out: [symlink("way", out), entry("way/kept", b"changed")],
    lambda out: [symlink("way", "../" * 20 + str(out)), entry("way/new", b"changed")],
    lambda out: [symlink("way", out / "kept"), entry("way", b"changed")],
    lambda out: [symlink("way", out), entry("way/.wh.kept")],
    lambda out: [symlink("way", out), entry("way/.wh..wh..opq")],
    lambda out: [symlink("way", out), directory("way", 0o777)],
    lambda out: [hard_link("way", out / "kept"), entry("way", b"changed")],
    lambda out: [symlink("way", out), hard_link("copy", "way/kept")],
    lambda out: [entry(".wh...")],
])
def test_no_entry_reaches_outside_its_layer(store, work, entries):
    outside = trees.make(work / "outside", {"kept": b"kept"})
    before = trees.fingerprint(outside)
    archive = oci.tar_of_files(oci.layout(v1=Image([tar(*entries(outside))])))
    assert store("import", "-", "app", input=archive, status=None).status in (0, 125)
    assert trees.fingerprint(outside) == before


def test_sandbox_never_changes_its_image(store, base):
    store.add("app", Image([base]))
    store.output("app", "echo changed >/srv/note && rm -r /srv/tree")
    assert store.output("app", "cat /srv/note /srv/tree/leaf") == "from the image\nleaf\n"


def test_env_user_and_work_directory_apply_and_flags_override_them(store, base):
    settings = {"Env": ["PATH=/bin", "A=image", "B=image"], "User": "alice", "WorkingDir": "/srv"}
    store.add("app", Image([base], settings))
    script = "echo $A $B $PATH $(id -u) $PWD"
    assert store.output("app", script) == "image image /bin 1000 /srv\n"
    assert store.output("app", script, "-e", "B=flag", "--user", "root", "-w", "/etc") == (
        "image flag /bin 0 /etc\n")


def test_program_replaces_entrypoint_and_cmd(vitro, store, base):
    store.add("app", Image([base], {"Entrypoint": ["echo", "entry"], "Cmd": ["cmd"]}))
    assert vitro("run", *store.flags("app")).out == "entry cmd\n"
    assert vitro("run", *store.flags("app"), "echo", "mine").out == "mine\n"


def test_start_idles_unless_it_is_asked_for_the_images_command(vitro, store, base):
    store.add("app", Image([base], {"Cmd": ["echo", "main"]}))
    assert vitro.start(*store.flags("app")).inspect()["argv"] == []
    vitro.start(*store.flags("app"), "--image-command").wait_for_log("main")
