"""Commits of the host image, which hold only the changes, and their exports, which are whole."""

import io
import json
import re
import shutil
import subprocess
import tarfile
from dataclasses import replace
from pathlib import Path

import pytest

from support import machines, oci, trees
from support.cli import Launcher
from support.store import Store

pytest_plugins = ["support.build_fixtures"]
pytestmark = [pytest.mark.host_paths, pytest.mark.trimmed_on("docker", "podman", "guest")]

native, root = pytest.mark.native, pytest.mark.root


def on(vitro, image):
    return Launcher(vitro, "run", ["--pull=never", "--image", image])


def listing(*directories):
    return f"find {' '.join(directories)} -printf '%p %M %U:%G %l\\n' | sort"


@pytest.mark.kept_on("docker", "podman", "guest")
def test_image_runs_as_the_sandbox_did(vitro, image_name):
    sandbox = vitro.start()
    sandbox("""echo mine >/etc/ssl/mine; rm /etc/shells; rmdir /mnt; chmod 700 /var/tmp
               rm -r /etc/alternatives; mkdir /etc/alternatives; echo new >/etc/alternatives/new
               echo carol:x:1234:0::/tmp:/bin/sh >>/etc/passwd""")
    proof = f"""cat /etc/ssl/mine; touch /etc/ssl/mine; ls -d /etc/shells /mnt 2>&1
                {listing("/etc/alternatives", "/var/tmp")}; echo $USER $SHELL $LANG"""
    vitro("commit", sandbox.id, image := image_name())
    assert Store(vitro).images()[image]["size_bytes"] < (
        100_000 if vitro.engine == "native" else 200 << 20)
    assert on(vitro, image).output(proof) == sandbox.output(proof)
    assert on(vitro, image).output(["id", "-u"], "--user", "carol") == "1234\n"
    vitro("rm", sandbox.id)


EDITS = """echo edited >edit; rm gone; rm -r tree; mkdir tree; echo new >tree/new; rm -r sub/deep
           ln edit link; chmod 750 . sub"""
FILES = {"edit": b"old\n", "gone": b"", "kept": b"kept\n", "tree/old": b"", "sub/deep/file": b""}


@root
@native
@pytest.mark.parametrize("user, places", [
    ("root", ["/usr/src", "/usr/src/nested"]), ("nobody", ["/usr/local"])])
def test_changes_in_every_overlay_survive_several_generations(vitro, work, user, places):
    """An ordinary user can overlay no directory that has a mount in it."""
    for number in range(len(places)):
        top = trees.make(work / f"top{number}", FILES)
        vitro.tool("chown", "-R", user, top)
        vitro.tool("chgrp", "-R", machines.NOBODY if user == "nobody" else 0, top)
    (work / "top0/nested").mkdir()
    caller = machines.with_mounts(
        vitro, *(f"mount -n --bind top{number} {place}" for number, place in enumerate(places)),
        user=user)
    proof = f"{listing(places[0])}; cat {places[-1]}/edit {places[-1]}/kept"
    sandbox = caller.start()
    for place in places:
        sandbox(EDITS, "-w", place)
    caller("commit", sandbox.id, "first")
    assert on(caller, "first").output(proof) == sandbox.output(proof)

    child = caller.start("--pull=never", "--image", "first")
    child("rm link kept tree/new; echo again >kept; mkdir sub/deep", "-w", places[-1])
    assert len(child.changes()) == 4
    caller("commit", child.id, "second")
    assert on(caller, "second").output(proof) == child.output(proof)
    assert sum(image["size_bytes"] for image in Store(caller).images().values()) < 200_000
    caller("rm", sandbox.id, child.id)


@root
@native
def test_changes_survive_where_no_overlay_can_be_mounted(vitro, work):
    """The upper directory of an overlay cannot be on another one."""
    for name in ("lower", "upper", "scratch", "home"):
        (work / name).mkdir()
    script = """mount -n -t overlay none -o lowerdir=lower,upperdir=upper,workdir=scratch home
                "$0" start --name box >/dev/null
                "$0" exec box sh -c 'rm /etc/shells; echo new >/etc/new'
                "$0" commit box first
                "$0" exec box sh -c 'rm /etc/new; echo later >/etc/later'
                "$0" commit box second; "$0" rm box
                "$0" run --pull=never --image first sh -c 'cat /etc/new; test ! -e /etc/shells'
                "$0" run --pull=never --image second sh -c 'cat /etc/later; test ! -e /etc/new'
                "$0" image ls --json"""
    *seen, images = replace(vitro, home=work / "home").tool(
        "unshare", "--mount", "sh", "-ec", script, vitro.path).out.splitlines()
    assert seen == ["new", "later"]
    assert all(image["size_bytes"] < 400 << 20 for image in json.loads(images))


def copy_with_libraries(top, *programs):
    """Puts each file, with what it loads, where it belongs in `top`, which stands in for /usr."""
    for program in programs:
        loaded = re.findall(r"(/\S+) \(0x", subprocess.run(
            ["ldd", program], capture_output=True, text=True).stdout)
        for path in map(Path, [program, *loaded]):
            directory = path.parent.resolve()
            if directory.is_relative_to("/usr"):
                (place := top / directory.relative_to("/usr")).mkdir(parents=True, exist_ok=True)
                shutil.copy(path, place)


@pytest.fixture(scope="module")
def small_usr(build, scratch):
    top = trees.make(scratch / "usr", {"share/public": b"public\n", "share/private": b"SECRET",
                                       "share/keys/a": b"SECRET", "local/bin/old": b"",
                                       "local/etc/npmrc": b"_authToken=SECRET\n"})
    (top / "share/private").chmod(0o600)
    (top / "share/keys").chmod(0o700)
    cache = subprocess.check_output(["/sbin/ldconfig", "-p"], text=True)
    copy_with_libraries(top, build / "vitro",
                        *re.findall(r"=> (\S+/lib(?:archive|crypto)\.so\.\d+)$", cache, re.M),
                        *map(shutil.which, "sh cat env mount setpriv unshare".split()))
    return top


def export_of_commit(vitro, small_usr, user):
    caller = machines.with_mounts(vitro, f"mount -n --bind {small_usr} /usr", user=user)
    sandbox = caller.start("-e", "A=b", "-w", "/usr/local/bin")
    sandbox("echo made >made")
    caller("commit", sandbox.id, "localhost/whole")
    caller("rm", sandbox.id)
    return caller("image", "export", "localhost/whole", "-").stdout


@root
@native
@pytest.mark.parametrize("user", ["root", "nobody"])
def test_export_runs_elsewhere_and_has_nothing_private(vitro, work, small_usr, user):
    archive = export_of_commit(vitro, small_usr, user)
    files = oci.files_of(archive)
    [manifest] = json.loads(files["manifest.json"])
    assert b"vitro." not in files[manifest["Config"]]
    with tarfile.open(fileobj=io.BytesIO(files[manifest["Layers"][0]])) as layer:
        assert layer.getmember("usr/share/public").uid == 0
        assert not any(b"SECRET" in layer.extractfile(entry).read() for entry in layer
                       if entry.isfile() and entry.name.startswith(("usr/share", "usr/local")))
    other = replace(vitro, home=work / "other")
    other("image", "import", "-", "copy", input=archive)
    assert on(other, "copy").output("cat made /usr/share/public; echo $A") == "made\npublic\nb\n"
    Store(other).settle()


@root
@native
@pytest.mark.bed
def test_docker_runs_an_export(vitro, small_usr):
    vitro.tool("docker", "load", input=export_of_commit(vitro, small_usr, "root"))
    try:
        assert vitro.tool("docker", "run", "--rm", "--pull=never", "--network=none",
                          "localhost/whole", "cat", "made").out == "made\n"
    finally:
        vitro.tool("docker", "image", "rm", "localhost/whole")
