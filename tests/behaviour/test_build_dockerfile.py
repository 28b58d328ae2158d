"""The Dockerfiles that vitro writes, and those that it hands to a builder."""

import os
from dataclasses import replace
from pathlib import Path

import pytest

from support import oci, trees
from support.engines import variable_of
from support.targets import Builder

pytest_plugins = ["support.build_fixtures"]
pytestmark = pytest.mark.host_paths

GREETER = "#!/bin/sh\necho hello\n"
OWN_FILE = 'FROM {}\nARG WORD\nENV WORD=$WORD\nCMD ["sh", "-c", "echo $WORD"]'
NO_BUILDERS = {variable_of(name): "/nonexistent/it" for name in ("docker", "podman", "buildah")}


@pytest.mark.container
def test_the_engine_builds_the_written_dockerfile(on_busybox, work, client, image_name):
    # Podman takes the name that a pattern has matched for a pattern again.
    pattern = "*[x]\\" if client.vitro.engine == "docker" else ""
    name = f"--a $HOME \"it's\" {pattern}é\nFROM scratch"
    trees.make(work, {name: GREETER, "decoy": ""})
    report = on_busybox(f"./{name}")
    assert "\nFROM scratch" not in report["dockerfile"]
    again = Builder(on_busybox.vitro, image_name(), None)
    client("build", "--network=none", "--force-rm", "-t", again.name,
           "-f", Path(report["folder"], "Dockerfile"), ".")
    assert again.run() == on_busybox.run() == "hello\n"


@pytest.mark.container
def test_a_dockerfile_of_the_users_is_built_for_its_engine_or_imported(vitro, on_busybox, work):
    trees.make(work, {"Dockerfile": OWN_FILE.format(on_busybox.base)})
    own = Builder(vitro, on_busybox.name, None)
    report = own(".", "-f", "Dockerfile", "--build-arg", "WORD=a b")
    assert (report["builder"], report["sandboxed"]) == (vitro.engine, False)
    assert report["command"] == ["sh", "-c", "echo $WORD"] and own.run() == "a b\n"

    native = replace(vitro, engine="native")
    only = {**NO_BUILDERS, variable_of(vitro.engine): os.environ[variable_of(vitro.engine)]}
    done = native("build", "-t", "tool", "-f", "Dockerfile", "--build-arg", "WORD", ".",
                  env={**only, "WORD": "c"})
    assert "outside vitro's limits" in done.err
    assert Builder(native, "tool", None).run() == "c\n"


@pytest.mark.container
def test_the_builder_gets_no_credentials(vitro, on_busybox, work):
    trees.make(work, {"Dockerfile": f'FROM {on_busybox.base}\nCOPY . /app\nCMD ["find", "/app"]',
                      ".dockerignore": "junk\n!kept.env\nDockerfile\n.dockerignore\n", "junk": "",
                      ".env": "A=1", "src/.netrc": "x", "kept.env": "A=2", "src/main": ""})
    own = Builder(vitro, on_busybox.name, None)
    assert ".env, src/.netrc" in "".join(own(".", "-f", "Dockerfile")["notes"])
    assert sorted(own.run().split()) == ["/app", "/app/kept.env", "/app/src", "/app/src/main"]


@pytest.mark.any_engine
@pytest.mark.parametrize("target", [".", "main"])
@pytest.mark.parametrize("other", ["Dockerfile.dockerignore", ".containerignore"])
def test_another_ignore_file_brings_no_credential_back(vitro, work, target, other):
    trees.make(work, {"Dockerfile": "", ".dockerignore": ".env\nmain\n", other: "", ".env": "A=1",
                      "main": GREETER,
                      "docker": '#!/bin/sh\n[ $1 = build ] || exit 0\n'
                                'for last; do :; done; ls -A "$last"; exit 1'})
    (work / "docker").chmod(0o755)
    log = Builder(vitro, "tool", None)(target, "-f", "Dockerfile", status=1,
                                       env={"VITRO_DOCKER": str(work / "docker")})["log"]
    assert "main" in log.split() and ".env" not in log.split()


@pytest.mark.container
def test_a_dockerfile_that_fails_is_reported(vitro, image_name, work):
    trees.make(work, {"Dockerfile": "FROM scratch\nCOPY absent /"})
    report = Builder(vitro, image_name(), None)(".", "-f", "Dockerfile", status=1)
    assert report["status"] == "build_failed" and "absent" in report["log"]


@pytest.mark.any_engine
def test_what_buildah_writes_is_imported(vitro, work, busybox_tar):
    image = oci.Image([busybox_tar], {"Cmd": ["echo", "hello"]})
    trees.make(work, {"Dockerfile": "", "made.tar": oci.tar_of_files(oci.layout(latest=image)),
                      "buildah": '#!/bin/sh\nfor word; do case $word in --tag=oci-archive:*)\n'
                                 'cp made.tar "${word#*:}"; esac; done'})
    (work / "buildah").chmod(0o755)
    builder = Builder(vitro, "tool", None)
    report = builder(".", "-f", "Dockerfile", env={**NO_BUILDERS, "VITRO_BUILDAH": "./buildah"})
    assert report["builder"] == "buildah" and builder.run() == "hello\n"


@pytest.mark.any_engine
def test_with_no_builder_installed_it_says_so(vitro, work):
    trees.make(work, {"Dockerfile": ""})
    error = Builder(vitro, "tool", None).error(".", "-f", "Dockerfile", env=NO_BUILDERS)
    assert error["kind"] == "engine_unavailable"
    assert "docker, podman or buildah, and none of them is installed" in error["message"]


@pytest.mark.any_engine
@pytest.mark.parametrize("dockerfile", [
    "FROM absent:1",
    "ARG NAME=other\nARG TAG\nfrom --platform=linux/amd64 \\\n  ${NAME}:${TAG:-1} AS one",
    "FROM scratch AS one\nFROM one\nCOPY --from=0 a b\nCOPY --from=absent:1 a b",
    "# syntax=absent:1\nFROM scratch",
])
def test_docker_is_not_left_to_pull_under_pull_never(vitro, work, dockerfile):
    trees.make(work, {"Dockerfile": dockerfile,
                      "docker": '#!/bin/sh\necho "$*" >>calls\n[ $1 = version ] && exit\n'
                                'echo "[]"; echo "Error: No such image: absent:1" >&2; exit 1'})
    (work / "docker").chmod(0o755)
    error = Builder(vitro, "tool", None).error(
        ".", "-f", "Dockerfile", "--build-arg", "NAME=absent",
        env={**NO_BUILDERS, "VITRO_DOCKER": str(work / "docker")})
    assert error["kind"] == "no_such_image" and "absent:1" in error["message"]
    assert "build" not in (work / "calls").read_text()
