"""The processes that the soak has started, directly or not. It kills no other."""

import ctypes
import os
import signal
import sys
from contextlib import suppress
from dataclasses import dataclass

PR_SET_CHILD_SUBREAPER = 36


@dataclass(frozen=True)
class Process:
    pid: int
    name: str
    parent: int
    start_time: int

    def holds(self, path):
        """Whether it has that file open."""
        with suppress(OSError):
            for fd in os.listdir(f"/proc/{self.pid}/fd"):
                with suppress(OSError):
                    if os.readlink(f"/proc/{self.pid}/fd/{fd}") == str(path):
                        return True
        return False


def look_up(pid):
    """None if it has ended."""
    try:
        with open(f"/proc/{pid}/stat", errors="replace") as file:
            head, _, tail = file.read().rpartition(")")
    except OSError:
        return None
    fields = tail.split()
    if not fields or fields[0] in "XZ":
        return None
    return Process(pid, head.partition("(")[2], int(fields[1]), int(fields[19]))


def adopt_orphans():
    """Returns in a child. The parent inherits every orphan, so that none leaves the tree."""
    if ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) != 0:
        sys.exit("soak: cannot become a subreaper")
    child = os.fork()
    if child == 0:
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        return
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, lambda number, _: os.kill(child, number))
    while (ended := os.wait())[0] != child:
        pass
    os._exit(os.waitstatus_to_exitcode(ended[1]))


def is_member(process):
    while process and process.parent != os.getppid():
        process = look_up(process.parent)
    return process is not None


def processes(since=0):
    """Those of the machine from the id `since` on, which is quick and misses some."""
    pids = (int(name) for name in os.listdir("/proc") if name.isdigit())
    return [process for pid in pids if pid >= since and (process := look_up(pid))]


def members():
    return [process for process in processes()
            if process.pid != os.getpid() and is_member(process)]


def kill(process):
    """Returns whether it was still there. The pidfd guards against the reuse of its id."""
    with suppress(ProcessLookupError):
        pidfd = os.pidfd_open(process.pid)
        try:
            now = look_up(process.pid)
            if now and now.start_time == process.start_time and is_member(now):
                signal.pidfd_send_signal(pidfd, signal.SIGKILL)
                return True
        finally:
            os.close(pidfd)
    return False
