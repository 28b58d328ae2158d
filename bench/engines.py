"""vitro on Docker and Podman, against each engine's own commands."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from . import turns
from .figures import Figure, duration, speed_up
from .workspace import Command, Workspace, output_of

BED = Path(__file__).resolve().parent.parent / "tests/beds/engines/private"
ROUNDS = 30
IMAGE = "localhost/busybox:bench"
# vitro's defaults.
LIMITS = ["--network=none", "--memory=2g", "--memory-swap=2g", "--pids-limit=256",
          f"--cpus={min(2, len(os.sched_getaffinity(0)))}"]


@contextmanager
def private_engines(workspace: Workspace) -> Iterator[Command]:
    """Yields the prefix that runs a command with them."""
    directory = workspace.directory / "engines"
    try:
        output_of([BED, "up", directory])
        yield [BED, "run", directory]
    finally:
        subprocess.run([BED, "down", directory], stdout=sys.stderr)


def import_busybox(workspace: Workspace, inside: Command, engine: str) -> None:
    archive = workspace.directory / "busybox.tar"
    output_of(["tar", "-C", workspace.busybox, "-cf", archive, "."])
    output_of([*inside, workspace.vitro, "image", "import", "--engine", engine, archive, IMAGE])


def own_run(engine: str) -> Command:
    """The arguments that precede a program."""
    return [f"/usr/bin/{engine}", "run", "--rm", "--pull=never", *LIMITS, IMAGE]


def _measure(workspace: Workspace, inside: Command, engine: str) -> Iterator[Figure]:
    choice = ["--engine", engine, "--image", IMAGE, "--pull", "never"]
    import_busybox(workspace, inside, engine)
    own, vitro = turns.of_commands(workspace, ROUNDS, [*own_run(engine), "/bin/true"],
                                   [workspace.vitro, "run", *choice, "/bin/true"],
                                   pause=0.3, inside=inside)
    yield duration(f"run /bin/true, on {engine}", vitro, f"{engine} run", own, at_most=1.2)

    sandbox = output_of([*inside, workspace.vitro, "start", *choice, "--ttl", "20m"]).strip()
    try:
        own, vitro = turns.of_commands(
            workspace, ROUNDS, [f"/usr/bin/{engine}", "exec", f"vitro-{sandbox}", "/bin/true"],
            [workspace.vitro, "exec", sandbox, "/bin/true"], inside=inside)
    finally:
        output_of([*inside, workspace.vitro, "rm", sandbox])
    yield speed_up(f"exec /bin/true, on {engine}", vitro, f"{engine} exec", own, at_least=15)


def latency(workspace: Workspace) -> Iterator[Figure]:
    """run and exec on Docker and Podman, against their own; needs root"""
    with private_engines(workspace) as inside:
        for engine in ("docker", "podman"):
            yield from _measure(workspace, inside, engine)
