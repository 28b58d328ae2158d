"""vitro on a cluster of one node, against kubectl's own commands."""

import resource
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from . import turns
from .engines import IMAGE, import_busybox
from .figures import Figure, duration, speed_up
from .processes import ProcessTree, cpu_ns_of, memory_of
from .workspace import Command, Workspace, output_of

BED = Path(__file__).resolve().parent.parent / "tests/beds/kubernetes/cluster"
CHOICE = ["--engine", "kubernetes", "--image", IMAGE, "--pull", "never"]
ROUNDS = 10
JOBS = 40
IN_FLIGHT = 8
IDLE_SECONDS = 20


@contextmanager
def private_cluster(workspace: Workspace) -> Iterator[Command]:
    """Yields the prefix that runs a command with it. Its network is isolated, so checks pass."""
    directory, archive = workspace.directory / "cluster", workspace.directory / "image.tar"
    import_busybox(workspace, [], "native")
    output_of([workspace.vitro, "image", "export", IMAGE, archive])
    try:
        output_of([BED, "up", directory])
        output_of([BED, "load", directory, archive])
        output_of([BED, "isolate", directory, "on"])
        yield [BED, "run", directory]
    finally:
        subprocess.run([BED, "down", directory], stdout=sys.stderr)


@contextmanager
def _sandboxes(workspace: Workspace, inside: Command, count: int) -> Iterator[list[str]]:
    started: list[str] = []
    try:
        for _ in range(count):
            started.append(output_of([*inside, workspace.vitro, "start", *CHOICE]).strip())
        yield started
    finally:
        for sandbox in started:
            output_of([*inside, workspace.vitro, "rm", sandbox])


def _latency(workspace: Workspace, inside: Command) -> Iterator[Figure]:
    kubectl = workspace.directory / "cluster/bin/kubectl"
    # A name of its own each time, or the node would wait for the last pod to go.
    own_run = ["/bin/sh", "-c", f'exec "$0" run "own-$$" --rm -i --quiet --restart=Never '
               f"--image={IMAGE} --image-pull-policy=Never --command -- /bin/true", str(kubectl)]
    own, vitro = turns.of_commands(workspace, ROUNDS, own_run,
                                   [workspace.vitro, "run", *CHOICE, "/bin/true"],
                                   pause=2, inside=inside)
    yield duration("run /bin/true, on Kubernetes", vitro, "kubectl run", own, at_most=1.2)

    with _sandboxes(workspace, inside, 1) as [sandbox]:
        own, vitro = turns.of_commands(
            workspace, 3 * ROUNDS, [kubectl, "exec", f"vitro-{sandbox[:20]}", "--", "/bin/true"],
            [workspace.vitro, "exec", sandbox, "/bin/true"], inside=inside)
    yield speed_up("exec /bin/true, on Kubernetes", vitro, "kubectl exec", own, at_least=10)


def _holders(sandboxes: list[str]) -> list[int]:
    """Each one's kubectl, with the bridge and the keeper above it."""
    tree = ProcessTree()
    found: list[int] = []
    for sandbox in sandboxes:
        client = int(output_of(["pgrep", "-f", f"kubectl exec .* vitro-{sandbox[:20]} "]))
        found += {client, *tree.helpers_of_sandbox(client)}
    return found


def _cost(workspace: Workspace, inside: Command) -> Iterator[Figure]:
    with _sandboxes(workspace, inside, IN_FLIGHT) as sandboxes:
        pids = _holders(sandboxes)
        before = cpu_ns_of(pids)
        time.sleep(IDLE_SECONDS)
        idle_ms = (cpu_ns_of(pids) - before) / 1e6 / IDLE_SECONDS / IN_FLIGHT
        private = memory_of(pids).private / IN_FLIGHT
    yield Figure("client's memory for a pod in flight", f"{private / 1e6:.1f} MB", "", True)
    yield Figure("client's CPU for a pod in flight", f"{idle_ms:.2f} ms/s", "", True)

    jobs = workspace.directory / "jobs"
    jobs.write_text('{"argv": ["/bin/true"]}\n' * JOBS)
    start = resource.getrusage(resource.RUSAGE_CHILDREN)
    output_of([*inside, workspace.vitro, "batch", *CHOICE, "-j", "4", jobs])
    end = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = end.ru_utime + end.ru_stime - start.ru_utime - start.ru_stime
    yield Figure("client's CPU for a job of a batch", f"{seconds / JOBS * 1000:.0f} ms", "", True)


def measure(workspace: Workspace) -> Iterator[Figure]:
    """run and exec on Kubernetes, against kubectl's, and what a pod costs the client; needs root"""
    with private_cluster(workspace) as inside:
        yield from _latency(workspace, inside)
        yield from _cost(workspace, inside)
