"""How many fresh sandboxes `vitro batch` gets through, and whether its memory grows with them."""

import json
import subprocess
import time
from collections.abc import Iterator

from . import latency, turns
from .figures import Figure, size
from .processes import memory_of
from .workspace import BenchError, Workspace, check_status, output_of

ROUNDS = 5
JOBS = 300
MANY_JOBS = 10_000
TRUE = ["/bin/true"]
# About 20 ms, so that a job is more than its sandbox.
BUSY = ["sh", "-c", "i=0; while [ $i -lt 15000 ]; do i=$((i + 1)); done"]


def _line(argv: list[str]) -> str:
    return json.dumps({"argv": argv}) + "\n"


def _batch_rate(workspace: Workspace, argv: list[str], count: int, parallel: int,
                *flags: str) -> float:
    jobs, results = workspace.folder / "jobs", workspace.folder / "results"
    jobs.write_text(_line(argv) * count)
    results.unlink(missing_ok=True)
    start = time.perf_counter()
    output_of([workspace.vitro, "batch", f"-j{parallel}", *flags, "--results", results, jobs])
    seconds = time.perf_counter() - start
    if results.read_text().count("\n") != count:
        raise BenchError("batch did not give one result for each job")
    return count / seconds


def _bubblewrap_rate(workspace: Workspace) -> float:
    loop = ["sh", "-ec", f'for i in $(seq {JOBS // 2}); do "$@"; done', "sh",
            *map(str, latency.bubblewrap(workspace)), *TRUE]
    start = time.perf_counter()
    for process in [subprocess.Popen(loop) for _ in range(2)]:
        check_status(loop, process.wait())
    return JOBS / (time.perf_counter() - start)


def _rate(name: str, per_second: float, peer: str, peer_rate: float, at_least: float) -> Figure:
    ratio = per_second / peer_rate
    return Figure(name, f"{per_second:.0f} /s", f">= {at_least:g}", ratio >= at_least,
                  f"{peer_rate:.0f} /s {peer}", f"{ratio:.2f}")


def throughput(workspace: Workspace) -> Iterator[Figure]:
    """batch -j 2, against two loops of bubblewrap and against -j 1"""
    bubblewrap, on_busybox, on_host, one, two = turns.of_trials(
        ROUNDS,
        lambda: _bubblewrap_rate(workspace),
        lambda: _batch_rate(workspace, TRUE, JOBS, 2, f"--rootfs={workspace.busybox}"),
        lambda: _batch_rate(workspace, TRUE, JOBS, 2),
        lambda: _batch_rate(workspace, BUSY, JOBS // 5, 1),
        lambda: _batch_rate(workspace, BUSY, JOBS // 5, 2))
    for image, starts in (("busybox root", on_busybox), ("host image", on_host)):
        yield _rate(f"batch -j 2 of /bin/true, {image}", starts, "2 x bwrap", bubblewrap, 1)
    yield _rate("batch -j 2 of a short shell loop", two, "-j 1", one, at_least=1.6)


def growth(workspace: Workspace) -> Iterator[Figure]:
    """the memory of batch, after 1,000 jobs and after 10,000"""
    command = [str(workspace.vitro), "batch", "-j2", "-"]
    marks = []
    with subprocess.Popen(command, text=True, stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as process:
        assert process.stdin and process.stdout
        for done in range(100, MANY_JOBS + 1, 100):
            process.stdin.write(_line(TRUE) * 100)
            process.stdin.flush()
            for _ in range(100):
                process.stdout.readline()
            if done in (MANY_JOBS // 10, MANY_JOBS):
                marks.append(memory_of([process.pid]).private)
    check_status(command, process.returncode)
    yield size(f"batch, 1000 to {MANY_JOBS} jobs: growth of memory", marks[1] - marks[0],
               at_most_mb=0.5)
