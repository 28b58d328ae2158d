"""`vitro image` and `commit` with the images that Docker and Podman keep."""

import shutil
from contextlib import closing

import pytest

from support import oci, registries, trees
from support.cli import Launcher
from support.oci import Image, entry, tar
from support.store import Store

pytest_plugins = ["support.image_fixtures"]
pytestmark = pytest.mark.container


@pytest.fixture
def store(vitro):
    return Store(vitro)


@pytest.fixture
def name(client):
    return client.new_image_name()


@pytest.fixture
def image(base, name):
    """One that no other test has."""
    return Image([base, tar(entry("note", name.encode()))], {"Env": ["PATH=/bin"]})


@pytest.mark.parametrize("form", ["rootfs", "saved", "layout"])
def test_each_form_is_imported_under_the_given_name_alone(store, client, name, image, form, work,
                                                          busybox_root):
    other = client.new_image_name()
    if form == "rootfs":
        root = shutil.copytree(busybox_root, work / "root", symlinks=True)
        archive = oci.tar_of_directory(trees.make(root, {"note": name.encode()}))
    else:
        archive = oci.tar_of_files(oci.saved({other: image}) if form == "saved"
                                   else oci.layout(v1=image))
    assert store("import", "-", name, input=archive).err == ""
    assert store.output(name, "cat /note") == name
    assert not client.has("image", other) and store.parts() == []


def test_short_name_is_listed_exported_and_removed_as_on_the_native_engine(
        vitro, store, client, image, name, engine):
    short = name.removeprefix("localhost/")
    client.images.append(short)
    store.add(short, image)
    row = store.images()[short]
    assert (row["engine"], row["id"], row["layers"]) == (engine, oci.digest(image.config), 2)
    assert not [listed for listed in store.images() if "vitro-helper" in listed]
    vitro("image", "import", "--engine", "native", "-", "back",
          input=store("export", short, "-").stdout)
    assert vitro("run", "--engine", "native", "--image", "back", "cat", "/note").out == name
    vitro("image", "rm", "--engine", "native", "back")
    store("rm", short)
    assert short not in store.images()
    assert store.error("rm", short)["kind"] == "no_such_image"
    assert store.error("export", short, "file")["kind"] == "no_such_image"


def test_an_image_can_be_removed_as_soon_as_its_run_has_returned(store, client, image, name):
    store.add(name, image)
    assert store.output(name, "cat /note") == name
    store("rm", name)
    assert not client.has("image", name)


def test_listing_outlasts_an_image_that_goes_meanwhile(store, image, name, engine, work):
    store.add(name, image)
    stand_in = work / "client"
    stand_in.write_text(f"""#!/bin/sh
        case "$*" in *"image ls"*) if mkdir {work}/failed 2>/dev/null; then
            echo 'Error: locating image with ID "4e": image not known' >&2; exit 125
        fi;; esac
        exec /usr/bin/{engine} "$@"
        """)
    stand_in.chmod(0o755)
    assert name in store("ls", "--json", env={f"VITRO_{engine.upper()}": str(stand_in)}).out
    assert (work / "failed").exists()


def test_bad_source_is_refused_and_gives_no_image(store, client, name, base):
    foreign = oci.tar_of_files(oci.layout(v1=Image([base], architecture="s390x")))
    for source in (base[:len(base) // 1024 * 512], b"no tar at all", foreign):
        assert store.error("import", "-", name, input=source)["kind"] == "bad_input"
    assert not client.has("image", name)


def test_run_pulls_by_its_policy(vitro, client, image, name, tmp_path):
    with closing(registries.Registry(tmp_path / "storage", tmp_path / "registry")) as registry:
        pushed = registry.push("app", image)
        client.images.append(pushed)
        run = Launcher(vitro, "run", ["--image", pushed])
        assert run.error("true", "--pull", "never")["kind"] == "no_such_image"
        assert run.output("cat /note") == name
        registry.push("app", Image([*image.layers, tar(entry("note", b"newer"))]))
        assert run.output("cat /note") == name
        assert run.output("cat /note", "--pull", "always") == "newer"
        missing = Store(vitro).error("pull", f"{registry.host}/absent")
        assert missing["kind"] == "no_such_image"


def test_pull_is_retried_after_a_transient_fault(store, client, image, name):
    client.load(image, name)
    env = client.stand_in(f"""if [ "$1" = pull ]; then
        [ "$(wc -l <{client.log})" -le 2 ] || exit 0
        echo 'received unexpected HTTP status: 503 Service Unavailable' >&2; exit 1
    fi""")
    store("pull", name, env=env)
    assert client.calls().count("pull --quiet") == 3


def test_commit_has_the_files_and_config_and_nothing_of_vitros(vitro, store, client, base, name):
    origin = client.load(Image([base], {"Env": ["PATH=/bin"], "Cmd": ["echo", "the command"]}))
    sandbox = vitro.start(*store.flags(origin), "--read-only", "-w", "/job", "-e", "WORD=a 'b'\n$c",
                          "--secret", "TOKEN", env={"TOKEN": "of-the-caller"})
    sandbox("echo kept >file")
    vitro("stop", sandbox.id)
    vitro("commit", sandbox.id, name)
    assert store.output(name, 'cat file; echo "$WORD$TOKEN"') == "kept\na 'b'\n$c\n"
    assert vitro("run", *store.flags(name)).out == "the command\n"
    config = client.inspect("image", name)["Config"]
    assert not config.get("Entrypoint") and not config.get("Labels") and not config.get("User")
    assert "TOKEN" not in str(config)


def test_prune_removes_this_homes_idle_helper_images_and_no_other(
        vitro, store, client, image, work, busybox_root):
    own = client.load(image)
    idle, busy = (shutil.copytree(busybox_root, work / root, symlinks=True) for root in "ab")
    trees.make(busy, {"more": b"more"})
    vitro("rm", vitro.start("--rootfs", idle).id)
    sandbox = vitro.start("--rootfs", busy)
    assert store.prune()["layers"] == 1
    assert len(client.made_by_caller("image", "ls")) == 1 and client.has("image", own)
    assert sandbox.output("cat /more") == "more"


@pytest.mark.parametrize("word", ["toomanyrequests", "unauthorized"])
def test_name_that_reads_like_an_error_does_not_decide_a_failed_pull(store, client, word):
    env = client.stand_in("""if [ "$1" = pull ]; then
        name=$*
        case $name in
        *unauthorized*) echo "something else is wrong with $name" ;;
        *) echo "manifest for $name not found: manifest unknown" ;;
        esac >&2; exit 1
    fi""")
    said = store.vitro.error_text("image", "pull", f"localhost/{word}:1", env=env)
    assert client.calls().count("pull --quiet") == 1
    assert ("check the name" in said) == (word == "toomanyrequests")


@pytest.mark.parametrize("path", ["/`cpu.max`", "/cannot connect to the docker", "/vitro-init"])
def test_path_that_reads_like_an_error_causes_no_repair_and_no_retry(run, client, path):
    run("true")
    env = client.stand_in(f"""if [ "$1" = run ]; then
        echo 'cannot mount {path}: invalid argument' >&2; exit 125
    fi""")
    assert "invalid argument" in run.error_text("true", "--tmpfs", path, env=env)
    assert len([call for call in client.calls() if call.startswith("run ")]) == 1
    assert run.result("true")["limits"]["cpus"]["enforced_by"] == "engine"
