"""Finds, from the host's side, what a sandbox consists of and what it leaves behind."""

import os
import re
import secrets
import signal
from contextlib import suppress
from pathlib import Path

from .timing import wait_for

HELPER_NAME = "vitro-init"


def _proc(pid, name):
    try:
        with open(f"/proc/{pid}/{name}", errors="replace") as file:
            return file.read()
    except OSError:
        return ""


def status(pid):
    """The fields of /proc/PID/status, or none if the process is gone."""
    fields = (line.partition(":") for line in _proc(pid, "status").splitlines())
    return {name: value.strip() for name, _, value in fields}


def is_alive(pid):
    return status(pid).get("State", "X")[0] not in "XZ"


def kill(pid):
    with suppress(ProcessLookupError):
        os.kill(pid, signal.SIGKILL)


def command_lines():
    return {int(pid): _proc(pid, "cmdline") for pid in os.listdir("/proc") if pid.isdigit()}


class Marker:
    """A process, unique to one test, that a workload can start and the host can recognise."""

    def __init__(self):
        self.argv = ["guest", "idle", f"marker-{secrets.token_hex(8)}"]

    def __str__(self):
        return " ".join(self.argv)

    def pids(self):
        wanted = "\0".join(self.argv) + "\0"
        return [pid for pid, line in command_lines().items() if line == wanted]

    def wait_for(self, count=1):
        def enough():
            pids = self.pids()
            return len(pids) >= count and pids
        return wait_for(enough, f"{count} of `{self}`")

    def wait_until_gone(self):
        wait_for(lambda: not self.pids(), f"`{self}` to end")

    def kill_survivors(self):
        for pid in self.pids():
            kill(pid)


def _mounts():
    """(root, mount point, type) of each mount that this process sees."""
    for line in _proc("self", "mountinfo").splitlines():
        fields = line.split()
        yield fields[3], fields[4], fields[fields.index("-") + 1]


def _vitro_cgroups(pid):
    paths = re.findall(r":(/(?:.*?/)??vitro-[^/\n]*)", _proc(pid, "cgroup"))
    directories = {Path(point, os.path.relpath(path, root))
                   for root, point, kind in _mounts() if kind.startswith("cgroup")
                   for path in paths}
    return {directory for directory in directories if directory.is_dir()}


class Footprint:
    """A live workload with the helpers above it and its cgroups.

    Taken while it runs, because afterwards nothing tells one test's cgroups from another's.
    """

    def __init__(self, pid):
        self.cgroups = _vitro_cgroups(pid)
        self.pids = [pid]
        while pid := int(status(pid).get("PPid", 0)):
            if status(pid).get("Name") == HELPER_NAME:
                self.pids.append(pid)

    def wait_for_processes_to_end(self):
        wait_for(lambda: not any(map(is_alive, self.pids)), f"processes {self.pids} to end")

    def wait_until_gone(self):
        self.wait_for_processes_to_end()
        wait_for(lambda: not any(directory.exists() for directory in self.cgroups),
                 f"cgroups {self.cgroups} to go")


def scratch_of(home):
    """What one-shot sandboxes hold in a state directory."""
    return sorted(home.glob("run/*"))


def mounts_under(directory):
    return [point for _, point, _ in _mounts() if Path(point).is_relative_to(directory)]
