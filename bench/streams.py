"""How fast bytes flow into a sandbox and out again."""

from collections.abc import Iterator

from . import turns
from .figures import Figure, rate
from .workspace import GIB, BenchError, Command, Workspace

ROUNDS = 7
# Blocks as large as cat's own, so that neither end of the pipeline is what limits it.
SOURCE = ["dd", "if=/dev/zero", "bs=128K", "count=8192", "status=none"]
SINK = ["sh", "-c", "exec dd of=/dev/null bs=128K 2>&1"]


def _bytes_a_second(middle: Command) -> float:
    seconds, summary = turns.time_pipeline(SOURCE, middle, SINK)
    if f"\n{GIB} bytes".encode() not in summary:
        raise BenchError(f"{middle[0]} did not deliver 1 GiB: {summary!r}")
    return GIB / seconds


def throughput(workspace: Workspace) -> Iterator[Figure]:
    """1 GiB through vitro run cat, against a plain cat"""
    plain, vitro = turns.of_trials(
        ROUNDS,
        lambda: _bytes_a_second(["cat"]),
        lambda: _bytes_a_second([workspace.vitro, "run", "--timeout", "5m", "cat"]))
    yield rate("1 GiB through run cat", vitro, "cat", plain, at_least=0.9)
