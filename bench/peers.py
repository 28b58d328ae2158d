"""A fresh sandbox from vitro and from each of its peers, as a table and as the README's chart."""

import json
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import median, quantiles

from . import chart, engines, latency, turns
from .figures import Figure, duration
from .processes import GONE, ProcessTree, memory_of
from .workspace import Command, Workspace, check_status, output_of, program

ROUNDS = 100
MEMORY_ROUNDS = 10
CHART = Path(__file__).resolve().parent.parent / "docs/pictures/start.svg"
# crun 1.8 refuses a machine that has both versions of cgroups mounted.
ONE_CGROUP_VERSION = ["unshare", "--mount", "sh", "-c",
                      'umount /sys/fs/cgroup/unified 2>/dev/null; exec "$@"', "sh"]


@dataclass(frozen=True)
class Contender:
    name: str
    short_run: Command
    long_run: Command  # for long enough that its processes can be looked at
    daemons: tuple[int, ...] = ()


def _wrapping(name: str, words: Command, daemons: tuple[int, ...] = ()) -> Contender:
    return Contender(name, [*words, "/bin/true"], [*words, "/bin/busybox", "sleep", "0.2"], daemons)


def _runtime(workspace: Workspace, name: str) -> Contender:
    """With the runtime's own default settings, which have no filter, and with vitro's limits."""
    def running(*argv: str) -> Command:
        bundle = workspace.directory / f"{name}-{len(argv)}"
        bundle.mkdir()
        output_of([program(name), "spec", "--bundle", bundle])
        settings = json.loads((bundle / "config.json").read_text())
        settings["process"].update(args=argv, terminal=False)
        settings["root"]["path"] = str(workspace.busybox)
        settings["linux"]["resources"].update(
            memory={"limit": 2 << 30}, pids={"limit": 256}, cpu={"quota": 200000, "period": 100000})
        (bundle / "config.json").write_text(json.dumps(settings))
        return [program(name), "--root", workspace.directory / f"{name}-state", "run",
                "--bundle", bundle, f"{workspace.directory.name}-{name}"]

    return Contender(name, running("/bin/true"), running("/bin/busybox", "sleep", "0.2"))


def _own_memory(pids: set[int]) -> int:
    total = 0
    for pid in pids:
        # A kernel thread has no program, and the workload is not the tool's.
        with suppress(*GONE, KeyError):
            if Path(f"/proc/{pid}/exe").readlink().name != "busybox":
                total += memory_of([pid]).pss
    return total


def _is_running(pid: int, tool: str | Path) -> bool:
    """As opposed to one of the wrappers before it."""
    with suppress(*GONE):
        return Path(f"/proc/{pid}/exe").samefile(tool)
    return False


def _peak_memory(contender: Contender, inside: Command) -> int:
    """Of its daemons and of every process that appears, since some leave their parents."""
    peak = 0
    for _ in range(MEMORY_ROUNDS):
        others = ProcessTree().all() - set(contender.daemons)
        with subprocess.Popen([*inside, *contender.long_run], stdin=subprocess.DEVNULL) as running:
            while running.poll() is None:
                if _is_running(running.pid, contender.long_run[0]):
                    peak = max(peak, _own_memory(ProcessTree().all() - others))
        check_status(contender.long_run, running.returncode)
    return peak


def _contenders(workspace: Workspace) -> list[Contender]:
    dockerd = int((workspace.directory / "engines/docker.pid").read_text())
    return [
        _wrapping("vitro", [workspace.vitro, "run", "--rootfs", workspace.busybox]),
        _wrapping("bubblewrap", latency.bubblewrap(workspace)),
        _runtime(workspace, "crun"),
        _runtime(workspace, "runc"),
        _wrapping("Podman", engines.own_run("podman")),
        _wrapping("Docker", engines.own_run("docker"), (dockerd, *ProcessTree().below(dockerd))),
    ]


def compare(workspace: Workspace) -> Iterator[Figure]:
    """a fresh sandbox against five peers, and the README's chart; needs root"""
    with engines.private_engines(workspace) as with_engines:
        inside = [*with_engines, *ONE_CGROUP_VERSION]
        for engine in ("docker", "podman"):
            engines.import_busybox(workspace, with_engines, engine)
        contenders = _contenders(workspace)
        times = turns.samples(workspace, ROUNDS, *(each.short_run for each in contenders),
                              pause=0.1, inside=inside)
        peaks = [_peak_memory(each, inside) for each in contenders]

    bars = [chart.Bar(each.name, median(seconds) * 1e3, quantiles(seconds, n=100)[-1] * 1e3, peak)
            for each, seconds, peak in zip(contenders, times, peaks)]
    CHART.parent.mkdir(exist_ok=True)
    CHART.write_text(chart.draw(bars))
    for peer, seconds in zip(contenders[1:], times[1:]):
        yield duration("run /bin/true", median(times[0]), peer.name, median(seconds),
                       at_most=0.9 if peer.name == "bubblewrap" else 1)
    print(chart.table(bars))
