"""`image import` and `image export`: every form of source, and every way for one to be broken."""

import bz2
import gzip
import json
import lzma
import os
import signal
import subprocess

import pytest

from support import machines, oci, trees
from support.oci import Image, Index, entry, noted, tar, tar_of_files
from support.timing import wait_for
from support.store import Store

pytest_plugins = ["support.image_fixtures"]
pytestmark = [pytest.mark.native, pytest.mark.any_user]

NOISE = tar(entry("noise", os.urandom(300_000)), entry("last", b"last\n"))


def zstd(data):
    return subprocess.run(["zstd", "-c"], input=data, stdout=subprocess.PIPE, check=True).stdout


def in_two_members(data):
    return gzip.compress(data[:1000], 1) + gzip.compress(data[1000:], 1) + bytes(100)


PACKINGS = [
    pytest.param(bytes, id="plain"),
    pytest.param(lambda data: gzip.compress(data, 1), id="gzip"),
    pytest.param(in_two_members, id="gzip-padded"),
    pytest.param(zstd, id="zstd", marks=pytest.mark.tools),
    pytest.param(lambda data: lzma.compress(data, preset=0), id="xz"),
    pytest.param(lambda data: bz2.compress(data, 1), id="bzip2"),
]


@pytest.mark.parametrize("pack", PACKINGS)
def test_root_file_system_gives_one_tree_however_it_is_packed(store, work, base, pack):
    (work / "root.tar").write_bytes(pack(base))
    done = store("import", "root.tar", "app")
    assert (done.out, done.err) == ("", "")
    assert store.output("app", "cat /srv/note; stat -c %a /tmp") == "from the image\n1777\n"
    assert store.parts("layers") == [oci.digest(base)[7:]]


@pytest.mark.parametrize("pack", PACKINGS)
def test_truncated_root_file_system_leaves_no_image(store, work, pack):
    packed = pack(tar(entry("etc/first")).rstrip(b"\0").ljust(512, b"\0") + NOISE)
    (work / "cut.tar").write_bytes(packed[:len(packed) // 2])
    error = store.refusal("import", "cut.tar", "app")
    assert error["kind"] == "bad_input" and "cut.tar" in error["message"]


def test_tar_that_is_cut_between_two_entries_is_noticed(store):
    whole = tar(entry("etc/one", b"1"), entry("etc/two", b"2"))
    assert store.refusal("import", "-", "app", input=whole[:1024])["kind"] == "bad_input"


def test_flipped_byte_in_a_gzipped_root_file_system_is_noticed(store):
    packed = bytearray(gzip.compress(tar(entry("etc/noise", os.urandom(300_000)))))
    packed[150_000] ^= 1
    assert "corrupt" in store.refusal("import", "-", "app", input=bytes(packed))["message"]


@pytest.mark.parametrize("content", [b"", b"just some text\n", os.urandom(5000)], ids=len)
def test_file_that_is_not_an_archive_is_refused(store, work, content):
    (work / "thing").write_bytes(content)
    error = store.refusal("import", "thing", "app")
    assert error["kind"] == "bad_input" and "thing" in error["message"]


def test_missing_source_and_plain_directory_are_explained(store, work):
    assert store.refusal("import", "nothing.tar", "app")["kind"] == "no_such_path"
    assert "--rootfs" in store.refusal("import", ".", "app")["hint"]


def test_root_file_system_may_have_a_manifest_json_of_its_own(store):
    layer = tar(entry("manifest.json", b'{"name": "web app"}'), entry("index.json", b"[]"))
    store("import", "-", "app", input=layer)
    assert store.parts("layers") == [oci.digest(layer)[7:]]


FORMS = {"oci": lambda image: oci.layout(v1=image), "saved": lambda image: oci.saved({"a": image})}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("holder", ["directory", "tar", "tar.gz", "pipe"])
def test_image_keeps_its_id_in_any_form(store, work, base, form, holder):
    image = noted(base, "hello")
    files = FORMS[form](image)
    archive = tar_of_files(files)
    trees.make(work / "directory", files)
    trees.make(work, {"tar": archive, "tar.gz": gzip.compress(archive, 1)})
    if holder == "pipe":
        store("import", "-", "app", input=archive)
    else:
        store("import", holder, "app")
    assert store.images()["app:latest"]["id"] == oci.digest(image.config)
    assert store.output("app", "cat /note") == "hello"


def test_saved_layer_may_be_a_link_to_another(store, base):
    image = Image([base, NOISE, NOISE])
    files = oci.saved({"a": image})
    listing = json.loads(files["manifest.json"])
    original, listing[0]["Layers"][2] = listing[0]["Layers"][2], "0" * 64 + "/layer.tar"
    files["manifest.json"] = json.dumps(listing).encode()
    archive = tar(oci.symlink("0" * 64 + "/layer.tar", f"../{original}"),
                  *(entry(name, data) for name, data in files.items()))
    store("import", "-", "app", input=archive)
    assert store.output("app", "cat /last") == "last\n"


@pytest.mark.parametrize("bundle", [
    lambda one, two: oci.layout(one=one, two=two),
    lambda one, two: oci.saved({"app:one": one, "docker.io/library/app:two": two}),
], ids=["oci", "saved"])
def test_name_chooses_among_several_images(store, base, bundle):
    archive = tar_of_files(bundle(noted(base, "1"), noted(base, "2")))
    error = store.refusal("import", "-", "app", input=archive)
    assert all(word in error["message"] for word in ("several", "one", "two"))
    store("import", "-", "app:two", input=archive)
    assert store.output("app:two", "cat /note") == "2"


def test_index_gives_the_build_for_this_machine(store, base):
    store.add("app", Index([noted(base, "theirs", architecture="s390x"), noted(base, "ours")]))
    assert store.output("app", "cat /note") == "ours"


@pytest.mark.parametrize("wrap", [lambda image: image, lambda image: Index([image])])
def test_another_architecture_is_refused_by_name(store, wrap):
    archive = tar_of_files(oci.layout(v1=wrap(Image([NOISE], architecture="s390x"))))
    message = store.refusal("import", "-", "app", input=archive)["message"]
    assert "linux/s390x" in message and f"linux/{oci.ARCHITECTURE}" in message


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("damage", ["flip", "drop"])
def test_any_damaged_blob_leaves_no_image(store, form, damage):
    files = FORMS[form](Image([tar(entry("a")), NOISE]))
    for name in (name for name in files if len(name) > 64):
        damaged = {**files, name: files[name].replace(b"a", b"b", 1) + b" "}
        if damage == "drop":
            del damaged[name]
        error = store.refusal("import", "-", "app", input=tar_of_files(damaged))
        assert error["kind"] == "bad_input"
        assert ("corrupt" if damage == "flip" else name) in error["message"]


@pytest.mark.parametrize("known", [False, True])
def test_layer_cannot_pose_as_another(store, base, known):
    if known:
        store.add("honest", Image([base]))
    forged = Image([base])
    forged.packed = [gzip.compress(NOISE)]
    error = store.refusal("import", "-", "forged", input=tar_of_files(oci.layout(v1=forged)))
    assert oci.digest(base) in error["message"] and oci.digest(NOISE) in error["message"]


def test_digest_cannot_name_a_path(store):
    files = oci.layout(v1=Image([]))
    files["index.json"] = json.dumps({"manifests": [{"digest": "sha256:../../x", "size": 1}]})
    files["index.json"] = files["index.json"].encode()
    assert "digest" in store.refusal("import", "-", "app", input=tar_of_files(files))["message"]


@pytest.mark.parametrize("image, words", [
    (lambda: Image([tar()] * 257), "256 layers"),
    (lambda: Image([], {"Env": ["A=" + "a" * (8 << 20)]}), "8 MiB"),
])
def test_limits_are_named(store, image, words):
    error = store.refusal("import", "-", "app", input=tar_of_files(oci.layout(v1=image())))
    assert error["kind"] == "too_large" and words in error["message"]


def test_failed_import_keeps_the_image_that_had_the_name(store, base):
    store.add("app", noted(base, "old"))
    store.refusal("import", "-", "app", input=NOISE[:5000])
    assert store.output("app", "cat /note") == "old"


def test_kill_in_mid_import_leaves_no_image(vitro, store, work):
    (work / "many.tar").write_bytes(tar(*(entry(f"etc/{i}", b"x") for i in range(10_000))))
    importer = vitro.spawn("image", "import", "many.tar", "app")
    wait_for(lambda: any(vitro.home.glob("run/*/layers/*/root/etc")), "the unpacking to start")
    importer.signal(signal.SIGKILL)
    importer.finish(-signal.SIGKILL)
    assert store.images() == {} and store.parts() == []
    wait_for(lambda: store.prune() and not any(vitro.home.glob("run/" + "?" * 64)), "the sweep")


@pytest.mark.root
@pytest.mark.parametrize("content", [os.urandom, bytes], ids=["blob", "tree"])
def test_full_disk_is_named_and_leaves_nothing(vitro, work, content):
    (work / "big.tgz").write_bytes(gzip.compress(tar(entry("etc/big", content(8 << 20))), 1))
    script = """mount -t tmpfs -o size=4m,mode=700 none "$VITRO_HOME" && cd "$VITRO_HOME" || exit
                "$0" image import "$1" app; echo $?; find . -type f -size +1; ls images/names"""
    done = vitro.tool("unshare", "--mount", "sh", "-c", script, vitro.path, work / "big.tgz")
    assert done.out == "125\n" and "No space left" in done.err


def test_user_with_one_id_gets_files_that_are_all_roots(vitro, base):
    alone = Store(machines.ordinary_user(vitro))
    alone.add("app", Image([base, tar(entry("hers", uid=1000, gid=1000, mode=0o600))]))
    assert alone.output("app", "stat -c '%u:%g %a' /hers") == "0:0 600\n"
    alone.clear()


def test_export_holds_the_very_blobs_that_came_in(store, work, base):
    image = noted(base, "hello")
    store.add("app:v1", image)
    store("export", "app:v1", "app.tar")
    files = oci.files_of((work / "app.tar").read_bytes())
    assert {"sha256:" + name[13:]: data
            for name, data in files.items() if name.startswith("blobs/")} == image.blobs
    assert json.loads(files["manifest.json"])[0]["RepoTags"] == ["app:v1"]
    assert store("export", "app:v1", "-").stdout == (work / "app.tar").read_bytes()

    before = store.images()
    store("rm", "app:v1")
    store("import", "app.tar", "app:v1")
    assert store.images() == before


def test_failed_export_writes_no_file(store, work):
    assert store.error("export", "nothing", "out.tar")["kind"] == "no_such_image"
    assert list(work.iterdir()) == []


@pytest.mark.parametrize("engine_name", ["docker", "podman"])
def test_missing_engine_is_named_with_its_variable(store, engine_name):
    variable = f"VITRO_{engine_name.upper()}"
    error = store.refusal("import", f"{engine_name}:app", "app", env={variable: "/no/such"})
    assert error["kind"] == "engine_unavailable" and variable in error["hint"]


def test_name_in_an_engine_cannot_pass_for_a_flag(store):
    error = store.refusal("import", "docker:--output=x", "app", env={"VITRO_DOCKER": "false"})
    assert error["kind"] == "usage"
