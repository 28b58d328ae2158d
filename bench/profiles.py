"""Where a start's time goes, and what the CPUs do in a batch, as perf sees them."""

import re
from collections import Counter
from collections.abc import Iterator
from statistics import median

from . import batch, latency, repro
from .figures import Figure
from .workspace import BenchError, Command, Workspace, output_of, program

STARTS = 100
SAMPLES_A_SECOND = 5000
# perf reads the tracepoints' formats from here, which not every machine has mounted.
WITH_TRACEFS = ["unshare", "--mount", "sh", "-ec",
                'mountpoint -q /sys/kernel/tracing || mount -t tracefs - /sys/kernel/tracing; "$@"',
                "sh"]

# Each step of a start, and the process and the system call that end it.
FIRST_CALL = ("turns", "enter_clone3")
STEPS = [
    ("Load the command, and make the directory", "vitro", "enter_memfd_create"),
    ("Copy vitro-init into memory", "vitro", "enter_clone3"),
    ("Start the keeper, and send it the plan", "vitro-init", "enter_clone"),
    ("Clone PID 1; make its ids and cgroups", "vitro-init", "enter_fsopen"),
    ("Mount, while the network is made", "vitro-init", "enter_pivot_root"),
    ("Pivot, and start the supervisor", "vitro-init", "enter_clone"),
    ("Fork, enter the cgroups, load the filter", "vitro-init", "enter_execve"),
    ("The program", "true", "enter_exit_group"),
    ("Report and exit", "turns", "exit_wait4"),
]

# A sample belongs to the first of these that matches its process or a function on its stack.
WORK = [
    ("Idle", r"\bdo_idle\b(?!.*(softirq|rcu_core))"),
    ("The program", r"^(true|bugs) "),
    ("The network namespace", r"copy_net_ns|cleanup_net|dev_change_flags|rtnetlink"),
    ("Cgroups", r"cgroup_(mkdir|rmdir|file|seqfile)|\bcss_|kernfs_"),
    ("Directories and files on disk", r"ext4_(?!file_read|file_mmap)|blk_|jbd2"),
    ("The filter", r"do_seccomp"),
    ("Mounts, and reading their table", r"mount|ovl_|pivot_root|open_tree|fsconfig|_mnt|m_show"),
    ("Fork, exec, exit and page faults", r"kernel_clone|execve|do_exit|page_fault|mmap|mprotect"),
    ("The rest of the kernel", r"\bffff"),
    ("User code", r""),
]


def _record(workspace: Workspace, options: Command, command: Command, fields: str) -> str:
    perf, data = [*WITH_TRACEFS, program("perf")], workspace.directory / "perf.data"
    output_of([*perf, "record", "-qa", "-o", data, *options, "--", *command])
    return output_of([*perf, "script", "-i", data, "--ns", "-F", fields])


def _time_steps(workspace: Workspace, *flags: str) -> list[float]:
    calls = {FIRST_CALL[1], *(call for _, _, call in STEPS)}
    trace = _record(workspace, [f"--event=syscalls:sys_{call}" for call in calls],
                    [workspace.build / "bench/turns", str(STARTS), ":::", "/bin/sleep", "0.03",
                     ":::", workspace.vitro, "run", *flags, "/bin/true"], "comm,time,event")
    ends = {number: step[1:] for number, step in enumerate(STEPS, 1)}
    starts: list[list[float]] = []
    for process, seconds, call in re.findall(r"(\S+) +([\d.]+): +syscalls:sys_(\w+)", trace):
        if (process, call) == FIRST_CALL:
            starts.append([float(seconds)])
        elif starts and (process, call) == ends.get(len(starts[-1])):
            starts[-1].append(float(seconds))
    whole = [times for times in starts if len(times) > len(STEPS)]
    if len(whole) < STARTS:
        raise BenchError(f"only {len(whole)} starts took the steps that this profile knows")
    return [median(times[i + 1] - times[i] for times in whole) for i in range(len(STEPS))]


def start(workspace: Workspace) -> Iterator[Figure]:
    """the steps of a start, on a busybox root and on the host image; needs root"""
    on_busybox = _time_steps(workspace, f"--rootfs={workspace.busybox}")
    for (name, _, _), ours, on_host in zip(STEPS, on_busybox, _time_steps(workspace)):
        yield Figure(name, f"{ours * 1e3:.2f} ms", "", True, f"{on_host * 1e3:.2f} ms on host")


def _weigh_work(workspace: Workspace, command: Command, count: int) -> dict[str, float]:
    trace = _record(workspace, ["-g", f"-F{SAMPLES_A_SECOND}", "--event=cpu-clock"], command,
                    "comm,ip,sym")
    samples = (" ".join(sample.split()) for sample in trace.strip().split("\n\n"))
    counts = Counter(next(name for name, pattern in WORK if re.search(pattern, sample))
                     for sample in samples)
    return {name: counts[name] * 1e3 / SAMPLES_A_SECOND / count for name, _ in WORK}


def cpu(workspace: Workspace) -> Iterator[Figure]:
    """the CPUs' time for each sandbox of batch -j 2 and repro -j 2; needs root"""
    theirs = _weigh_work(workspace, latency.bubblewrap_loops(workspace, batch.JOBS), batch.JOBS)
    jobs = batch.command(workspace, batch.TRUE, batch.JOBS, "-j2", f"--rootfs={workspace.busybox}")
    jobs_on_host = batch.command(workspace, batch.TRUE, batch.JOBS, "-j2")
    inputs = repro.command(workspace, repro.compile_target(workspace),
                           repro.make_inputs(workspace, repro.INPUTS), "-j2")
    for title, command, count in (("batch", jobs, batch.JOBS),
                                  ("batch on host", jobs_on_host, batch.JOBS),
                                  ("repro", inputs, repro.INPUTS)):
        for name, spent in _weigh_work(workspace, command, count).items():
            yield Figure(f"{title}: {name}", f"{spent:.2f} ms", "", True,
                         f"{theirs[name]:.2f} ms bwrap")
