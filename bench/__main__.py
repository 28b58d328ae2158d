"""Takes vitro and a plain tool in turn, and prints medians, ratios and targets.

The status is 0 if every target is met, 1 if one is missed, and 2 if a benchmark could not run.
"""

import argparse
import os
import platform
import signal
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from . import (audit, audit_rates, batch, bound_secret, build, copying, engines, files, images,
               kubernetes, latency, mcp, memory, network, peers, probe, profiles, projects, repro,
               storage, streams)
from .figures import HEADER, Figure
from .workspace import BenchError, Workspace, open_workspace

BENCHMARKS: dict[str, Callable[[Workspace], Iterator[Figure]]] = {
    "start": latency.start,
    "rootless": latency.rootless,
    "peers": peers.compare,
    "stream": streams.throughput,
    "download": network.download,
    "secret": bound_secret.https,
    "memory": memory.while_printing,
    "exec": latency.command_exec,
    "library": latency.library_exec,
    "cp-small": copying.small_files,
    "cp-large": copying.large_file,
    "project": projects.measure,
    "rename": files.rename,
    "idle": memory.while_idle,
    "pull": images.transfer,
    "pull-big": images.large,
    "layers": images.start,
    "storage": storage.measure,
    "mcp": mcp.latency,
    "mcp-many": mcp.growth,
    "audit": audit.against_export,
    "audit-watch": audit.watching,
    "audit-many": audit.many_changes,
    "audit-corpus": audit_rates.rates,
    "repro": repro.overhead,
    "repro-docker": repro.against_docker,
    "repro-many": repro.growth,
    "batch": batch.throughput,
    "batch-many": batch.growth,
    "build": build.unchanged,
    "engines": engines.latency,
    "kubernetes": kubernetes.measure,
    "probe": probe.exploring,
    "probe-recall": probe.recall,
    "profile-start": profiles.start,
    "profile-cpu": profiles.cpu,
}


def parse_names() -> list[str]:
    listing = "".join(f"\n  {name:13} {run.__doc__}" for name, run in BENCHMARKS.items())
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__,
                                     epilog=f"benchmarks:{listing}",
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME", help="default: all")
    names: list[str] = parser.parse_args().names
    for name in names:
        if name not in BENCHMARKS:
            parser.error(f"no benchmark is named {name!r}; choose from {', '.join(BENCHMARKS)}")
    return names or [name for name in BENCHMARKS if name != "rootless" or os.geteuid()]


def describe_machine() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    models = [line.partition(": ")[2] for line in lines if line.startswith("model name")]
    cgroup = "v2" if Path("/sys/fs/cgroup/cgroup.controllers").exists() else "v1"
    return (f"{len(os.sched_getaffinity(0))} x {models[0] if models else platform.machine()}, "
            f"Linux {platform.release()}, cgroup {cgroup}, uid {os.geteuid()}, "
            f"load {os.getloadavg()[0]:.1f}")


def run_benchmark(name: str) -> int:
    missed = False
    try:
        with open_workspace(Path(os.environ.get("VITRO_BUILD", "build")).resolve()) as workspace:
            for figure in BENCHMARKS[name](workspace):
                print(figure.row(), flush=True)
                missed |= not figure.met
    except (BenchError, OSError) as failure:
        print(f"bench/run: {name}: {failure}", file=sys.stderr)
        return 2
    return int(missed)


def main() -> int:
    names = parse_names()
    # Unwinding is what removes the sandboxes and the files.
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda received, _: sys.exit(128 + received))
    print(describe_machine(), HEADER, sep="\n\n", flush=True)
    return max(run_benchmark(name) for name in names)


if __name__ == "__main__":
    sys.exit(main())
