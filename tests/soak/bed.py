"""The soak's own Docker daemon and Podman store."""

import os
import subprocess
import threading
from contextlib import contextmanager
from pathlib import Path

from support.timing import wait_for

from . import descendants

SCRIPT = Path(__file__).resolve().parent.parent / "beds/engines/private"


class Bed:
    def __init__(self, directory):
        self.directory = directory
        self.changed = threading.Condition()
        self.protected = 0
        self.is_reserved = False
        self.dying = []
        self.outages = 0  # goes up at each kill and each restart, so it is odd in between

    def _script(self, verb, *args):
        return subprocess.run([SCRIPT, verb, self.directory, *args], check=True,
                              stdout=subprocess.PIPE).stdout

    def up(self):
        self._script("up")
        for line in self._script("run", "env", "-0").split(b"\0")[:-1]:
            name, _, value = line.partition(b"=")
            os.environb[name] = value
        for name in ("DOCKER_CONTEXT", "CONTAINER_HOST", "CONTAINER_CONNECTION"):
            os.environ.pop(name, None)

    def down(self):
        for process in self.strays():
            descendants.kill(process)
        self._script("down")

    def _pid(self, name):
        return int((self.directory / f"{name}.pid").read_text())

    def own_pids(self):
        return set(map(self._pid, ("holder", "docker", "docker-run/containerd/containerd")))

    def strays(self):
        """What a killed daemon has left of its own, for containers that it was starting."""
        return [process for process in descendants.members()
                if self.outages and process.name.startswith(("containerd-shim", "runc:"))]

    def containers(self):
        return [f"{engine} container {line}" for engine in ("docker", "podman")
                for line in subprocess.check_output(
                    [os.environ[f"VITRO_{engine.upper()}"], "ps", "--all",
                     "--format={{.Names}} {{.Status}}"], text=True).splitlines()]

    @contextmanager
    def keep_up(self):
        """Gives whether the daemon is sure to stay up until the end of the block."""
        with self.changed:
            granted = not self.is_reserved
            self.protected += granted
        try:
            yield granted
        finally:
            with self.changed:
                self.protected -= granted
                self.changed.notify_all()

    @contextmanager
    def reserve_kill(self):
        """Gives whether the block may kill the daemon, which is then restarted at its end."""
        with self.changed:
            granted, self.is_reserved = not self.is_reserved, True
            self.changed.wait_for(lambda: not granted or self.protected == 0)
        try:
            yield granted
        finally:
            if granted:
                self.restart()
                self.is_reserved = False

    def kill_daemon(self):
        self.outages += 1
        self.dying = [descendants.look_up(pid) for pid in self.own_pids() - {self._pid("holder")}]
        return descendants.kill(descendants.look_up(self._pid("docker")))

    def restart(self):
        if self.outages % 2:
            wait_for(lambda: not any(descendants.look_up(each.pid) for each in self.dying),
                     "the daemon and its containerd to end")
            self._script("restart")
            self.outages += 1
