"""Runs vitro one step at a time. A step is a system call on state that other calls share."""

import os
import platform
import re
import select
import socket
import time
from pathlib import Path

from .timing import WAIT_LIMIT

CHANGES = {"create", "link", "lock", "mkdir", "rename", "symlink", "unlink"}
SHARED = re.compile(r"""(run|sandboxes)(/ID(/(lease|image|record\.json|farewell|door))?)?
                      | snapshots(/\w+)? | sandboxes/ID/snapshot(s|-base|\.index)
                      | names(/[^/]+)?
                      | images/(lock|names|names/[^/]+|blobs|blobs/ID|layers|layers/ID(\.ID)?)
                      | builds/\w+(/entry)?""", re.VERBOSE)
# flock, fcntl and clock_nanosleep: vitro waits for another call in one of these.
LOCKING, SLEEPING = {"x86_64": ({"73", "72"}, "230"), "aarch64": ({"32", "25"}, "115")}[
    platform.machine()]


class Stepped:
    """A call of vitro that is held before a step until advance() or release()."""

    def __init__(self, vitro, *args, with_helpers=False, with_reads=False, directory=None,
                 **options):
        """With `with_helpers`, the steps of helpers that go on after the command count too."""
        self.control, far = socket.socketpair()
        self.control.settimeout(WAIT_LIMIT)
        self.lines = self.control.makefile()
        self.with_reads = with_reads
        self.seen = set()
        self.is_held = False
        self.step = self.pid = None
        with far:
            self.running = vitro.spawn_tool(
                vitro.path.parent / "tests/stepper/stepper", far.fileno(),
                directory or vitro.home, "last" if with_helpers else "first", vitro.path, *args,
                pass_fds=[far.fileno()], **options)

    def advance(self, count=1):
        """Go on to the next step, and return whether there was one."""
        while count:
            if self.is_held:
                self.control.send(b".")
            line = self.lines.readline()
            self.is_held = bool(line)
            if not line:
                return False
            count -= self._is_step(*line.split())
        return True

    def advance_to(self, pattern):
        while self.advance():
            if re.search(pattern, self.step):
                return
        raise AssertionError(f"no step like {pattern}")

    def _is_step(self, pid, call, *paths):
        shown = [re.sub("[0-9a-f]{64}", "ID", path) for path in paths]
        if not any(map(SHARED.fullmatch, shown)) or not (call in CHANGES or self.with_reads):
            return False
        # A loop that polls makes the same calls until something changes.
        if (call, *paths) in self.seen:
            return False
        if call in CHANGES:
            self.seen.clear()
        self.seen.add((call, *paths))
        self.pid, self.step = int(pid), " ".join([call, *shown])
        return True

    def release(self):
        self.lines.close()
        self.control.close()


def wait_until_done_or_waiting(running):
    """Return when a call has ended, or is waiting for a lock or for a sandbox to stop."""
    pid, waits = running.process.pid, 0
    deadline = time.monotonic() + WAIT_LIMIT
    ended = os.pidfd_open(pid)
    try:
        while waits < 30 and not select.select([ended], [], [], 0.002)[0]:
            assert time.monotonic() < deadline, f"{running.argv} neither ends nor waits"
            try:
                call = Path(f"/proc/{pid}/syscall").read_text().split()[0]
            except OSError:
                continue
            waits += 10 if call in LOCKING else call == SLEEPING
    finally:
        os.close(ended)
