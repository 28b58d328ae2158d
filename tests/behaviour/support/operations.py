"""The operations that change what VITRO_HOME holds, all aimed at one image and one sandbox."""

import json
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from . import leaks, oci, registries
from .timing import wait_for
from .stepping import Stepped

FILES = range(5)
DATA = "".join(f"{n}\n" for n in FILES)
# The image's note says who made it, and the sandbox's own is in a directory that it made.
READ = 'for f in /data/*; do read -r x <$f && echo $x; done; read -r x </note; echo $x'
WORKLOAD = f'mkdir d && echo mine >d/a && {READ} && read -r x <d/a && test $x = mine'


def base_layer():
    busybox = Path(shutil.which("busybox")).read_bytes()
    return oci.tar(oci.directory("bin"), oci.entry("bin/busybox", busybox, mode=0o755),
                   *(oci.symlink(f"bin/{name}", "busybox") for name in ("sh", "mkdir", "true")),
                   oci.directory("data"), *(oci.entry(f"data/{n}", b"%d\n" % n) for n in FILES))


@dataclass(frozen=True)
class Operation:
    """In `words`, {image} and the like stand for a Home's. `uses` is what it reads or changes."""

    words: str
    uses: frozenset


def operation(words, *uses):
    return Operation(words, frozenset(uses))


ON_IMAGE = "--pull=never --image={image}"
OPERATIONS = {
    "run": operation(f"run {ON_IMAGE} sh -c {{workload}}", "image"),
    "start": operation(f"start {ON_IMAGE} --name=new", "image"),
    "start-same-name": operation(f"start {ON_IMAGE} --name=box", "sandbox"),
    "restart": operation("restart --time=0 box", "sandbox"),
    "stop": operation("stop --time=0 box", "sandbox"),
    "rm": operation("rm box", "sandbox"),
    "prune": operation("prune", "sandbox", "everything"),
    "sweep": operation("ls", "everything"),
    "commit": operation("commit box {image}", "sandbox", "image"),
    "import": operation("image import {archive} {image}", "image"),
    "pull": operation("image pull {image}", "image"),
    "image-rm": operation("image rm {image}", "image", "everything"),
    "build": operation("build --pull=never --base={image} --tag=built {target}", "image"),
    "snapshot": operation("snapshot create box later", "sandbox", "snapshots"),
    "snapshot-rm": operation("snapshot rm box saved", "sandbox", "snapshots"),
    "rollback": operation("rollback box saved", "sandbox", "snapshots"),
    "fork": operation("fork box --from=saved --name=new", "sandbox", "snapshots"),
}
# These all hold the transition lock, so a few pairs stand for the rest.
SNAPSHOT_PAIRS = {("snapshot", "prune"), ("fork", "rm"), ("snapshot-rm", "rollback")}


def can_meet(first, second):
    one, other = OPERATIONS[first].uses, OPERATIONS[second].uses
    if "snapshots" in one | other:
        return (first, second) in SNAPSHOT_PAIRS
    return bool(one & other) or "everything" in one | other


class Sources:
    """Three images that share their lower layer: the stored one, an archive's and a registry's."""

    def __init__(self, directory):
        base = base_layer()
        self.stored, self.archive = directory / "stored.tar", directory / "archive.tar"
        for path, note in (self.stored, "stored\n"), (self.archive, "imported\n"):
            path.write_bytes(oci.tar_of_files(oci.saved({"app:latest": oci.noted(base, note)})))
        self.registry = registries.FaultyRegistry(oci.noted(base, "pulled\n"))
        self.image = self.registry.name + ":latest"
        self.target = directory / "tool"
        self.target.write_text("#!/bin/sh\n")
        self.target.chmod(0o755)

    def close(self):
        self.registry.close()


class Home:
    """The stored image, a leftover, and a sandbox named box unless `sandbox` is None."""

    def __init__(self, vitro, sources, sandbox):
        self.vitro, self.sources = vitro, sources
        vitro("image", "import", sources.stored, sources.image)
        if sandbox:
            vitro("start", "--pull=never", "--image", sources.image, "--name=box")
            if sandbox == "saved":
                vitro("exec", "box", "sh", "-c", "echo saved >/note")
                vitro("snapshot", "create", "box", "saved")
            vitro("exec", "box", "sh", "-c", "echo box >/note")
        if sandbox == "stopped":
            vitro("stop", "--time=0", "box")
        leftover = vitro.home / "run" / ("0" * 64)
        leftover.mkdir()
        (leftover / "lease").touch()

    def args(self, name):
        values = {**vars(self.sources), "workload": WORKLOAD}
        return [word.format(**values) for word in OPERATIONS[name].words.split()]

    def spawn(self, name):
        return self.vitro.spawn(*self.args(name))

    def step(self, name, **options):
        return Stepped(self.vitro, *self.args(name), with_helpers=name == "run", **options)

    def _note(self, *call):
        """Of an image or a sandbox, whose other files must all be there."""
        output = self.vitro(*call, "sh", "-c", READ).out
        assert output.startswith(DATA), f"{call} has lost files"
        return output.removeprefix(DATA).strip()

    def _image_note(self, name):
        return self._note("run", "--pull=never", "--image", name)

    def _snapshot_notes(self, name):
        for snapshot in json.loads(self.vitro("snapshot", "ls", "--json", name).stdout):
            self.vitro("rollback", name, snapshot["label"])
            yield f"{name} at {snapshot['label']}", self._note("exec", name)

    def _check_store(self):
        """A start would repair a layer before the test could see the damage."""
        for layer in self.vitro.home.glob("images/layers/*"):
            assert "." not in layer.name and (layer / "root").is_dir(), f"{layer} was damaged"
            if (layer / "root/bin").exists():
                assert len(os.listdir(layer / "root/data")) == len(FILES)

    def settle(self):
        """Wait until the helpers of a call that was killed have ended, and sweep."""
        home = self.vitro.home
        wait_for(lambda: not leaks.scratch_of(home) or not self.vitro("ls"), "run/ to empty")

    def state(self):
        """What a user has. It removes all of that, and nothing else may be left."""
        self._check_store()
        layers = set(self.vitro.home.glob("images/layers/*"))
        sandboxes = json.loads(self.vitro("ls", "--json").stdout)
        names = [row["name"] for row in json.loads(self.vitro("image", "ls", "--json").stdout)]
        state = {name: self._image_note(name) for name in names}
        for row in sandboxes:
            if row["state"] == "stopped":
                self.vitro("restart", row["name"])
            assert row["name"] not in state
            state[row["name"]] = f"{row['state']} with {self._note('exec', row['name'])}"
            if (self.vitro.home / "sandboxes" / row["id"] / "snapshots").exists():
                state.update(self._snapshot_notes(row["name"]))
        assert set(self.vitro.home.glob("images/layers/*")) == layers, "a layer in use was missing"
        if "built:latest" in names and self.sources.image in names:
            self.vitro(*self.args("build"))
            assert self._image_note("built") == state[self.sources.image], "a stale build stayed"
        self._clear([row["name"] for row in sandboxes], names)
        return state

    def _clear(self, sandboxes, images):
        home = self.vitro.home
        if sandboxes:
            self.vitro("rm", *sandboxes)
        self.settle()
        self.vitro("image", *(["rm", *images] if images else ["prune"]))
        shutil.rmtree(home / "builds", ignore_errors=True)
        left = [*home.glob("sandboxes/*"), *home.glob("names/*"), *home.glob("images/*/*"),
                *home.glob("snapshots/*")]
        assert not left
        for running in self.vitro.started:
            running.close()
        self.vitro.started.clear()
