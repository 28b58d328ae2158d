"""How many fresh sandboxes `vitro batch` gets through, and whether its memory grows with them."""

import json
import subprocess
from collections.abc import Iterator

from . import latency, turns
from .figures import Figure, size
from .processes import memory_of
from .workspace import BenchError, Command, Workspace, check_status

ROUNDS = 5
JOBS = 300
MANY_JOBS = 10_000
TRUE = ["/bin/true"]
# About 20 ms, so that a job is more than its sandbox.
BUSY = ["sh", "-c", "i=0; while [ $i -lt 15000 ]; do i=$((i + 1)); done"]


def _line(argv: list[str]) -> str:
    return json.dumps({"argv": argv}) + "\n"


def command(workspace: Workspace, argv: list[str], count: int, *flags: str) -> Command:
    jobs = workspace.directory / "jobs"
    jobs.write_text(_line(argv) * count)
    return [workspace.vitro, "batch", *flags, jobs]


def _batch_rate(workspace: Workspace, argv: list[str], count: int, *flags: str) -> float:
    results = workspace.directory / "results"
    results.unlink(missing_ok=True)
    batch = command(workspace, argv, count, f"--results={results}", *flags)
    seconds, _ = turns.time_pipeline(batch)
    if results.read_text().count("\n") != count:
        raise BenchError("batch did not give one result for each job")
    return count / seconds


def _rate(name: str, per_second: float, peer: str, peer_rate: float, at_least: float) -> Figure:
    ratio = per_second / peer_rate
    return Figure(name, f"{per_second:.0f} /s", f">= {at_least:g}", ratio >= at_least,
                  f"{peer_rate:.0f} /s {peer}", f"{ratio:.2f}")


def throughput(workspace: Workspace) -> Iterator[Figure]:
    """batch -j 2, against two loops of bubblewrap and against -j 1"""
    bubblewrap, on_busybox, on_host, one, two = turns.of_trials(
        ROUNDS,
        lambda: JOBS / turns.time_pipeline(latency.bubblewrap_loops(workspace, JOBS))[0],
        lambda: _batch_rate(workspace, TRUE, JOBS, "-j2", f"--rootfs={workspace.busybox}"),
        lambda: _batch_rate(workspace, TRUE, JOBS, "-j2"),
        lambda: _batch_rate(workspace, BUSY, JOBS // 5, "-j1"),
        lambda: _batch_rate(workspace, BUSY, JOBS // 5, "-j2"))
    for image, starts in (("busybox root", on_busybox), ("host image", on_host)):
        yield _rate(f"batch -j 2 of /bin/true, {image}", starts, "2 x bwrap", bubblewrap, 1)
    yield _rate("batch -j 2 of a short shell loop", two, "-j 1", one, at_least=1.6)


def growth(workspace: Workspace) -> Iterator[Figure]:
    """the memory of batch, after 1,000 jobs and after 10,000"""
    argv = [str(workspace.vitro), "batch", "-j2", "-"]
    marks = []
    with subprocess.Popen(argv, text=True, stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as process:
        assert process.stdin and process.stdout
        for done in range(100, MANY_JOBS + 1, 100):
            process.stdin.write(_line(TRUE) * 100)
            process.stdin.flush()
            for _ in range(100):
                process.stdout.readline()
            if done in (MANY_JOBS // 10, MANY_JOBS):
                marks.append(memory_of([process.pid]).private)
    check_status(argv, process.returncode)
    yield size(f"batch, 1000 to {MANY_JOBS} jobs: growth of memory", marks[1] - marks[0],
               at_most_mb=0.5)
