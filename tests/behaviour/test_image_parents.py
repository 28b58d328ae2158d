"""A directory that a layer does not list is as containerd's overlay snapshotter leaves it."""

import pytest

from support import oci
from support.oci import Image, directory, entry, hard_link, symlink, tar

pytest_plugins = ["support.image_fixtures"]
pytestmark = [pytest.mark.native, pytest.mark.trimmed_on("guest")]

LOWER = tar(directory("home/alice", 0o750, uid=1000, gid=50, mtime=2000),
            directory("home/alice/keys", 0o700, uid=1000, mtime=3000),
            directory("opaque", 0o711, uid=5), directory("opaque/sub", 0o700, uid=6),
            entry("opaque/old"), directory("gone", 0o700, uid=3), directory("replaced", 0o700),
            directory("listed", 0o700), symlink("link", "srv"))
UPPER = tar(entry("tmp/x"), entry("home/alice/keys/x"))


def modes(store, name, paths):
    return store.output(name, f"stat -c %a:%u:%g {paths}").split()


@pytest.mark.kept_on("guest")
def test_unlisted_directory_keeps_its_mode_owner_and_time(store, base):
    store.add("app", Image([base, LOWER, UPPER, tar(entry("home/alice/y"))]))
    script = "touch /tmp/a && stat -c %a /tmp && stat -c %a:%u:%g:%Y /home/alice /home/alice/keys"
    assert store.output("app", script, "--user", "alice").split() == [
        "1777", "750:1000:50:2000", "700:1000:0:3000"]


def test_deleted_replaced_and_listed_directories_inherit_nothing(store, base):
    store.add("app", Image([
        base, LOWER,
        tar(entry(".wh.gone"), entry("replaced/x"), entry("srv/tree/branch/x"), entry("link/x"),
            entry("listed/x"), directory("listed", 0o751)),
        tar(entry("gone/x"), entry("replaced", mode=0o640), entry("srv/tree/.wh.branch"))]))
    assert modes(store, "app", "/gone /replaced /listed /link") == [
        "755:0:0", "640:0:0", "751:0:0", "755:0:0"]
    assert store.output("app", "find /srv/tree /link").split() == [
        "/srv/tree", "/srv/tree/leaf", "/link", "/link/x"]


def test_opaque_directory_hides_contents_but_not_modes(store, base):
    store.add("app", Image([base, LOWER, tar(entry("opaque/sub/hidden/x"), entry("opaque/lost/x")),
                            tar(entry("opaque/.wh..wh..opq"), entry("opaque/sub/new"))]))
    assert modes(store, "app", "/opaque /opaque/sub") == ["711:5:0", "700:6:0"]
    assert store.output("app", "find /opaque").split() == [
        "/opaque", "/opaque/sub", "/opaque/sub/new"]


def test_shared_layer_inherits_from_each_image_that_has_it(vitro, store, base):
    store.add("one", Image([base, UPPER]))
    store.add("other", Image([base, tar(directory("tmp", 0o770, gid=50)), UPPER]))
    assert modes(store, "one", "/tmp") + modes(store, "other", "/tmp") == ["1777:0:0", "770:0:50"]
    sandbox = vitro.start(*store.flags("other"))
    store("rm", "other")
    store.prune()
    vitro("restart", sandbox.id)
    vitro("commit", sandbox.id, "later")
    assert sandbox.changes() == {} and modes(store, "later", "/tmp") == ["770:0:50"]


@pytest.mark.root
def test_layer_that_was_stored_without_marks_is_unpacked_again(vitro, store, base):
    store.add("app", Image([base, UPPER]))
    layer = vitro.home / "images/layers" / oci.digest(UPPER).removeprefix("sha256:")
    vitro.tool("sh", "-c", 'cd "$0" && rm checksum && cp -r root new && rm -r root && mv new root',
               layer)
    assert modes(store, "app", "/tmp") == ["1777:0:0"]


def test_hard_link_to_a_lower_layer_is_refused(store, base):
    archive = oci.tar_of_files(oci.layout(v1=Image([base, tar(hard_link("copy", "srv/note"))])))
    assert "hard link to srv/note" in store.refusal("import", "-", "app", input=archive)["message"]
