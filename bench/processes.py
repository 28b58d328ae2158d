"""Finds vitro's own processes, and reads what they use."""

import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

HELPER = "vitro-init"
GONE = (FileNotFoundError, ProcessLookupError)


class ProcessTree:
    """The machine's processes at one moment."""

    def __init__(self) -> None:
        self._parent: dict[int, int] = {}
        self._children: dict[int, list[int]] = {}
        self._helpers: set[int] = set()
        for directory in Path("/proc").glob("[0-9]*"):
            try:
                head, _, tail = (directory / "stat").read_text(errors="replace").rpartition(") ")
            except GONE:
                continue
            pid, parent = int(directory.name), int(tail.split()[1])
            self._parent[pid] = parent
            self._children.setdefault(parent, []).append(pid)
            if head.partition(" (")[2] == HELPER:
                self._helpers.add(pid)

    def all(self) -> set[int]:
        return set(self._parent)

    def below(self, pid: int) -> list[int]:
        children = self._children.get(pid, [])
        return [found for child in children for found in (child, *self.below(child))]

    def helpers_below(self, pid: int) -> list[int]:
        return [found for found in self.below(pid) if found in self._helpers]

    def helpers_of_sandbox(self, pid: int) -> list[int]:
        """The sandbox's PID 1, the helpers that hold it, and all of theirs."""
        while self._parent.get(pid) in self._helpers:
            pid = self._parent[pid]
        return [pid, *self.helpers_below(pid)]


@dataclass(frozen=True)
class Memory:
    pss: int
    private: int


def _sizes(path: str) -> dict[str, int]:
    rows = (line.split() for line in Path(path).read_text().splitlines())
    return {row[0].rstrip(":"): int(row[1]) * 1024 for row in rows if row[-1] == "kB"}


def memory_of(pids: Iterable[int]) -> Memory:
    """Raises one of GONE if a process has ended: a sum without it would be too low."""
    sizes = [_sizes(f"/proc/{pid}/smaps_rollup") for pid in pids]
    return Memory(pss=sum(size["Pss"] for size in sizes),
                  private=sum(size["Private_Clean"] + size["Private_Dirty"] for size in sizes))


def available_memory() -> int:
    return _sizes("/proc/meminfo")["MemAvailable"]


def cpu_ns_of(pids: Iterable[int]) -> int:
    # The clock that clock_getcpuclockid(3) names. /proc counts in ticks, which hide brief wake-ups.
    return sum(time.clock_gettime_ns(~pid << 3 | 2) for pid in pids)
