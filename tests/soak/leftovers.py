"""Finds what the soak's sandboxes have left on a machine that others use too."""

import ctypes
import os
import re
import threading
from pathlib import Path

from support import leaks

from . import descendants

IN_CREATE = 0x100
ID_IN_CGROUP = 12


class SandboxIds:
    """Learns the id of every sandbox, since each begins as a directory in VITRO_HOME/run."""

    def __init__(self, homes):
        libc = ctypes.CDLL(None)
        self.ids = set()
        self.fd = libc.inotify_init1(os.O_CLOEXEC)
        for home in homes:
            (home / "run").mkdir(mode=0o700, parents=True)
            if libc.inotify_add_watch(self.fd, bytes(home / "run"), IN_CREATE) < 0:
                raise OSError(f"cannot watch {home}")
        threading.Thread(target=self._listen, daemon=True).start()

    def _listen(self):
        while True:
            names = re.findall(rb"[0-9a-f]{64}(?=\0)", os.read(self.fd, 1 << 16))
            self.ids.update(name[:ID_IN_CGROUP].decode() for name in names)

    def cgroups(self):
        return [f"cgroup {parent}/{name}" for parent, names, _ in os.walk("/sys/fs/cgroup")
                for name in names
                if name.startswith("vitro-") and name.split("-")[1] in self.ids]


def files(home):
    return [f"file {path}" for part in ("run", "sandboxes", "names")
            for path in (home / part).glob("*")]


def images(home):
    return [f"file {path}" for path in home.glob("images/*/*")]


def processes(bed):
    spared = bed.own_pids() | {stray.pid for stray in bed.strays()} if bed else set()
    lines = leaks.command_lines()
    return [f"process {process.pid} {lines.get(process.pid, '').replace(chr(0), ' ')[:200]}"
            for process in descendants.members() if process.pid not in spared]


def mounts(directory):
    """Podman keeps its store's directory mounted on itself."""
    return [f"mount {point}" for point in leaks.mounts_under(directory)
            if Path(point) != directory / "bed/podman/overlay"]


def everything(setup):
    return [*processes(setup.bed), *mounts(setup.directory), *setup.seen.cgroups(),
            *files(setup.safe_home), *files(setup.kill_home), *files(setup.stored_home),
            *images(setup.stored_home),
            *(setup.bed.containers() if setup.bed else [])]
