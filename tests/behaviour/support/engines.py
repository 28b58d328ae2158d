"""Docker and Podman as the tests see them: directly, and through a wrapper that logs calls."""

import json
import os
import shlex
from uuid import uuid4

from . import oci

ADDRESS_VARIABLE = {"docker": "DOCKER_HOST", "podman": "CONTAINER_HOST"}


def variable_of(engine):
    return f"VITRO_{engine.upper()}"


class Client:
    """The test bed's client of the caller's engine."""

    def __init__(self, vitro):
        self.vitro = vitro
        self.path = os.environ[variable_of(vitro.engine)]
        self.images = []
        self.containers = []
        self.log = vitro.cwd.parent / "calls"
        self.volume = None

    def __call__(self, *args, **options):
        return self.vitro.tool(self.path, *args, **options)

    def inspect(self, kind, name):
        return json.loads(self(kind, "inspect", name).out)[0]

    def has(self, kind, name):
        return self(kind, "inspect", name, status=None).status == 0

    def container_of(self, sandbox):
        return self.inspect("container", f"vitro-{sandbox.id}")

    def made_by_caller(self, *listing):
        """What `ps --all`, `volume ls` or `image ls` shows with the label of the caller's home."""
        cache = self.vitro.home / "engines" / self.vitro.engine
        label = f"vitro.home={os.readlink(cache / 'owner')[:32]}-{cache.stat().st_ino:x}"
        return self(*listing, "--quiet", f"--filter=label={label}").out.split()

    def new_image_name(self):
        self.images.append(f"localhost/vitro-test-{uuid4().hex}:latest")
        return self.images[-1]

    def load(self, image, name=None):
        name = name or self.new_image_name()
        self("load", input=oci.tar_of_files(oci.saved({name: image})))
        return name

    def start(self, image, *flags):
        """A container that vitro knows nothing of."""
        self.containers.append(f"external-{uuid4().hex}")
        self("run", "--detach", "--network=none", "--name", self.containers[-1], *flags, image,
             "guest", "idle")
        return self.containers[-1]

    def stand_in(self, script=""):
        """The environment for a vitro whose calls are logged, and go through `script` first."""
        self.log.write_text("")
        program = self.vitro.cwd.parent / "stand-in"
        program.write_text(f'#!/bin/sh\necho "$1 $2" >>{shlex.quote(str(self.log))}\n'
                           f'{script}\nexec {self.path} "$@"\n')
        program.chmod(0o755)
        return {variable_of(self.vitro.engine): str(program)}

    def calls(self):
        """The first two words of each call since this was last called."""
        lines = self.log.read_text().splitlines()
        self.log.write_text("")
        return lines

    def own_supervisor_volume(self):
        """Like stand_in(), but the supervisor's volume is one that no other test is using."""
        self.volume = f"test-{uuid4().hex}"
        return self.stand_in(f"""for word; do
            case $word in *vitro-init-*)
                word=$(echo "$word" | sed 's/vitro-init-[0-9a-f]*/{self.volume}/')
            esac
            shift; set -- "$@" "$word"
        done""")

    def close(self):
        for name in self.containers:
            self("kill", name, status=None)
            self("rm", "--force", "--volumes", name, status=None)
        for name in self.images:
            self("image", "rm", name, status=None)
        if self.volume:
            self("volume", "rm", self.volume, status=None)
