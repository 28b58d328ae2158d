"""One benchmark's directory, image and sandboxes, all removed when it ends."""

import json
import os
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

GIB = 1 << 30
APPLETS = ("sh", "true", "cat", "rm")

Command = Sequence[str | Path]


class BenchError(Exception):
    """The figure cannot be measured, or the work that was timed went wrong."""


def program(name: str) -> str:
    path = shutil.which(name)
    if path is None:
        raise BenchError(f"{name} is not installed")
    return path


def check_status(command: Command, status: int) -> None:
    if status:
        raise BenchError(f"status {status} from: {shlex.join(map(str, command))}")


def output_of(command: Command) -> str:
    done = subprocess.run(command, text=True, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE)
    check_status(command, done.returncode)
    return done.stdout


@dataclass(frozen=True)
class Workspace:
    build: Path
    directory: Path

    @property
    def vitro(self) -> Path:
        return self.build / "vitro"

    @property
    def busybox(self) -> Path:
        return self.directory / "busybox"

    def start_sandbox(self) -> str:
        # The time to live ends it even if the benchmark is killed outright.
        return output_of([self.vitro, "start", "--rootfs", self.busybox, "--ttl", "20m"]).strip()

    def pid_of(self, sandbox: str) -> int:
        return int(json.loads(output_of([self.vitro, "inspect", "--json", sandbox]))["pid"])

    def require_disk(self, size: int) -> None:
        if shutil.disk_usage(self.directory).free < size:
            raise BenchError(
                f"needs {size / GIB:g} GiB free in {self.directory.parent}; set TMPDIR")

    def remove_sandboxes(self) -> None:
        for sandbox in json.loads(output_of([self.vitro, "ls", "--json"])):
            subprocess.run([self.vitro, "rm", "--force", sandbox["id"]], stdout=subprocess.DEVNULL)
        output_of([self.vitro, "prune"])


def _make_busybox(root: Path) -> None:
    for name in ("bin", "dev", "proc", "tmp"):
        (root / name).mkdir(parents=True)
    shutil.copy(program("busybox"), root / "bin/busybox")
    for applet in APPLETS:
        (root / "bin" / applet).symlink_to("busybox")


@contextmanager
def open_workspace(build: Path) -> Iterator[Workspace]:
    # /tmp may be memory, where neither an overlay's upper layer nor gigabytes belong.
    parent = os.environ.get("TMPDIR", "/var/tmp")
    with tempfile.TemporaryDirectory(prefix="vitro-bench.", dir=parent) as directory:
        workspace = Workspace(build, Path(directory).resolve())
        os.environ.update(VITRO_HOME=str(workspace.directory / "home"), VITRO_ENGINE="native",
                          VITRO_IMAGE="host", LC_ALL="C")
        os.umask(0o022)
        _make_busybox(workspace.busybox)
        try:
            yield workspace
        finally:
            workspace.remove_sandboxes()
