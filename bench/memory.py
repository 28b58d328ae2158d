"""What vitro's own processes cost, apart from the programs that they run."""

import time
from collections.abc import Iterator
from contextlib import suppress

from . import turns
from .figures import Figure, size
from .processes import GONE, Memory, ProcessTree, available_memory, cpu_ns_of, memory_of
from .workspace import GIB, BenchError, Workspace

SANDBOXES = 200
IDLE_SECONDS = 10
# It stalls first, so that every buffer on the way fills.
READER = ["sh", "-c", "sleep 1; exec cat >/dev/null"]
# It pauses at the end, so that the last state is sampled too.
WRITER = ["sh", "-c", f"head -c {GIB} /dev/zero && sleep 0.2"]


def _peak(workspace: Workspace, *flags: str) -> Memory:
    samples: list[Memory] = []
    command = [str(workspace.vitro), "run", "--timeout", "5m", *flags, "--", *WRITER]
    with turns.pipeline(command, READER) as (vitro, _):
        while vitro.poll() is None:
            helpers = ProcessTree().helpers_below(vitro.pid)
            with suppress(*GONE):
                sample = memory_of([vitro.pid, *helpers])
                if helpers or samples:
                    samples.append(sample)
            time.sleep(0.01)
    if not samples:
        raise BenchError("found no supervisor below the vitro command")
    return Memory(max(each.pss for each in samples), max(each.private for each in samples))


def while_printing(workspace: Workspace) -> Iterator[Figure]:
    """the peak memory of vitro's processes while a program prints 1 GiB"""
    modes: dict[str, list[str]] = {"streamed": [], "captured": ["--json"]}
    for mode, flags in modes.items():
        peak = _peak(workspace, *flags)
        yield size(f"1 GiB of output, {mode}: peak Pss", peak.pss, at_most_mb=8)
        yield size(f"1 GiB of output, {mode}: peak private", peak.private, at_most_mb=8)


def while_idle(workspace: Workspace) -> Iterator[Figure]:
    """the memory and CPU time of 200 idle sandboxes"""
    supervisors: list[int] = []
    for _ in range(SANDBOXES):
        if available_memory() < GIB // 2:
            raise BenchError(f"memory ran low after {len(supervisors)} sandboxes")
        supervisors.append(workspace.pid_of(workspace.start_sandbox()))
    time.sleep(2)

    tree = ProcessTree()
    pids = {pid for supervisor in supervisors for pid in tree.helpers_of_sandbox(supervisor)}
    before = cpu_ns_of(pids)
    time.sleep(IDLE_SECONDS)
    spent = cpu_ns_of(pids) - before
    used = memory_of(pids)

    idle = f"{SANDBOXES} idle sandboxes"
    yield size(f"{idle}: private, each", used.private / SANDBOXES, at_most_mb=2)
    yield size(f"{idle}: Pss, each", used.pss / SANDBOXES, at_most_mb=2)
    yield Figure(f"{idle}: CPU in {IDLE_SECONDS} s, in all", f"{spent / 1e6:.3f} ms", "0",
                 met=spent == 0)
