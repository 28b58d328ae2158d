"""The native engine's images beside Docker's and Podman's."""

import io
import os
import tarfile
import uuid
from contextlib import closing

import pytest

from support import oci, registries, trees
from support.oci import Image, entry, directory, hard_link, symlink, tar

pytest_plugins = ["support.image_fixtures"]
pytestmark = [pytest.mark.native, pytest.mark.tools, pytest.mark.bed]

# Each engine creates these in its own way.
ENGINE_PATHS = ("dev", "proc", "sys", "sandbox", ".dockerenv", "etc/hosts", "etc/hostname",
                "etc/resolv.conf", "etc/mtab")


def call(vitro, program, *args, **options):
    return vitro.tool(os.environ[f"VITRO_{program.upper()}"], *args, **options)


@pytest.fixture
def name(vitro):
    made = f"localhost/vitro-test-{uuid.uuid4().hex}"
    yield made
    for program in ("docker", "podman"):
        call(vitro, program, "rmi", made, status=None)


def tree_of(archive):
    tree = {}
    with tarfile.open(fileobj=io.BytesIO(archive)) as opened:
        for member in opened:
            path = os.path.normpath(member.name)
            if any(f"{path}/".startswith(f"{top}/") for top in ENGINE_PATHS):
                continue
            is_file = member.isfile() or member.islnk()
            content = oci.digest(opened.extractfile(member).read()) if is_file else member.linkname
            tree[path] = (oct(member.mode & 0o7777), member.uid, member.gid, content,
                          int(member.mtime) if is_file else member.type)
    return tree


def assert_same_tree(vitro, store, in_docker, in_vitro):
    container = call(vitro, "docker", "create", in_docker, "true").out.strip()
    try:
        expected = tree_of(call(vitro, "docker", "export", container).stdout)
    finally:
        call(vitro, "docker", "rm", container)
    assert len(expected) > 100
    assert tree_of(vitro("export", vitro.start(*store.flags(in_vitro)).id).stdout) == expected


def load(vitro, program, name, image):
    return call(vitro, program, "load", status=None,
                input=oci.tar_of_files(oci.saved({f"{name}:latest": image})))


def test_image_that_docker_built_has_the_same_tree_after_a_pull(
        vitro, store, name, work, base, tmp_path):
    trees.make(work, {"base.tar": base, "Dockerfile": b"""FROM scratch
        ADD base.tar /
        RUN echo 1 >/one && chown 1000:50 /one && chmod 4750 /one && ln /one /two && mkfifo /fifo
        RUN rm /srv/note && rm -r /srv/tree && mkdir -m 2710 /srv/tree && ln -s /one /srv/tree/link
        RUN rm /two && mkdir -p /two/$(printf %0200d 0) && rm -r /home/alice && touch /home/alice
        """})
    call(vitro, "docker", "build", "--network", "none", "--force-rm", "--no-cache",
         "-t", name, ".", env={"DOCKER_BUILDKIT": "0"})
    call(vitro, "docker", "save", "-o", "saved.tar", name)
    with closing(registries.Registry(tmp_path / "storage", tmp_path / "registry")) as registry:
        pushed = registry.copy_from(f"docker-archive:{work}/saved.tar", "built")
        store("pull", pushed)
    assert_same_tree(vitro, store, name, pushed)


ODD_LAYERS = {
    # Where a lower layer has the parent, vitro follows containerd instead: test_image_parents.py.
    "implied parents": [tar(entry("new/deep/file", uid=5))],
    "below a lower link": [tar(symlink("way", "srv")), tar(entry("way/file"))],
    "below its own link": [tar(directory("real"), symlink("way", "real"), entry("way/file"))],
    "opaque root": [tar(entry(".wh..wh..opq"), entry("new"))],
    "opaque and whiteout": [tar(entry("srv/tree/.wh..wh..opq"), entry("srv/.wh.note"))],
    "file over a directory": [tar(entry("srv", b"file")), tar(entry("srv/again"))],
    "absolute names": [tar(entry("/abs/file", b"x"), hard_link("./abs/link", "/abs/file"))],
}


@pytest.mark.parametrize("case", ODD_LAYERS)
def test_odd_layers_give_the_tree_that_docker_shows(vitro, store, name, base, case):
    image = Image([base, *ODD_LAYERS[case]])
    assert load(vitro, "docker", name, image).status == 0
    store.add(name, image)
    assert_same_tree(vitro, store, name, name)


def test_hard_link_to_a_lower_layer_is_refused_as_docker_refuses_it(vitro, store, name, base):
    image = Image([base, tar(hard_link("link", "srv/note"))])
    assert load(vitro, "docker", name, image).status != 0
    error = store.refusal("import", "-", name, input=oci.tar_of_files(oci.layout(v1=image)))
    assert error["kind"] == "bad_input" and "link" in error["message"]


@pytest.mark.parametrize("program", ["docker", "podman"])
def test_image_goes_to_an_engine_and_comes_back_with_its_id(vitro, store, name, base, program):
    twice = tar(entry("note", name.encode()))
    image = Image([base, twice, twice])
    store.add(name, image)
    call(vitro, program, "load", input=store("export", name, "-").stdout)
    store("rm", name)
    store("import", f"{program}:{name}", "back")
    assert store.images()["back:latest"]["id"] == oci.digest(image.config)
    assert store.output("back", "cat /note") == name


@pytest.mark.parametrize("program", ["docker", "podman"])
def test_image_that_an_engine_lacks_is_no_such_image(store, name, program):
    assert store.refusal("import", f"{program}:{name}", "app")["kind"] == "no_such_image"


def test_docker_takes_a_committed_image(vitro, store, name, base):
    store.add("app", Image([base]))
    sandbox = vitro.start(*store.flags("app"))
    sandbox("rm -r /srv/tree /srv/note && mkdir /srv/tree && echo new >/srv/tree/new")
    vitro("commit", sandbox.id, name)
    call(vitro, "docker", "load", input=store("export", name, "-").stdout)
    assert_same_tree(vitro, store, name, name)
