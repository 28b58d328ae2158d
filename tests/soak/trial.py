"""One run of the soak: its calls of vitro, and the kill that may land in one of them."""

import os
import signal
import subprocess
import threading
import time
from collections import defaultdict
from contextlib import suppress

from support.cli import FAILURE
from support.leaks import HELPER_NAME
from support.running import SANITIZER_REPORT, Finished

from . import descendants
from .checks import Mismatch, require

# Seconds until a call counts as hung.
WAIT_LIMIT = 300
PIPE_SIZE = 4096

# How long each kind of call has lately taken, so that kills land in all its phases at any load.
durations = defaultdict(lambda: 0.1)


class Interrupted(Exception):
    """A call failed with an error after a kill."""


class Trial:
    def __init__(self, setup, rng, engine, home, directory, victim):
        self.setup = setup
        self.rng = rng
        self.engine = engine
        self.home = home
        self.directory = directory
        self.victim = victim
        self.aim = rng.random()
        self.stalls = rng.random() < 0.6
        self.calls_before_kill = 0
        self.calls = 0
        self.last_call = ()
        self.killed = None
        self.sandbox = None  # what `inspect` gave, while there is a persistent one
        self.first_pid = None
        self.outages = setup.bed.outages if engine == "docker" else 0

    def is_disturbed(self):
        """Whether a helper or the daemon was killed. A client takes only its own call with it."""
        if self.engine == "docker" and (self.outages % 2 or self.outages != self.setup.bed.outages):
            return True
        return self.killed not in (None, "client")

    def _targets(self, client):
        """On Docker and Podman, the bridge to a supervisor counts as one too."""
        if self.victim == "client":
            return [client] if client else []
        helpers = [process for process in descendants.processes(since=self.first_pid)
                   if process.name == HELPER_NAME]
        if self.sandbox:
            lease = self.home / "sandboxes" / self.sandbox["id"] / "lease"
            keepers = [each for each in helpers
                       if each.parent == os.getppid() and each.holds(lease)]
        else:
            keepers = [each for each in helpers if client and each.parent == client.pid]
        behind = [each for each in helpers if each.parent in [keeper.pid for keeper in keepers]]
        if self.sandbox and self.engine != "native":
            behind += [each for each in helpers if each.pid == self.sandbox["pid"]]
        return keepers if self.victim == "keeper" else behind

    def _kill_victim(self, client):
        if self.victim == "daemon":
            has_hit = self.setup.bed.kill_daemon()
        else:
            targets = self._targets(client)
            has_hit = targets and descendants.kill(targets[int(self.aim * 1000) % len(targets)])
        if has_hit:
            self.killed = self.victim

    def _arm(self, process, delay, input):
        """Returns the timer of the kill, and the input that is still to be sent."""
        timer = threading.Timer(delay, self._kill_victim, [descendants.look_up(process.pid)])
        timer.start()
        # Most calls are too short to hit, unless they have to wait for the rest of their input.
        if self.stalls:
            with suppress(BrokenPipeError):
                input = input[os.write(process.stdin.fileno(), input[:PIPE_SIZE]):]
            timer.join()
        return timer, input

    def is_next_call_hit(self):
        return bool(self.victim) and self.calls == self.calls_before_kill

    def call(self, *args, input=b""):
        # No session of its own: Linux schedules each session as a group, and a call that is alone
        # in one is seldom preempted, which hides the races between calls.
        process = subprocess.Popen(
            [self.setup.vitro, *args], cwd=self.directory, process_group=0,
            env={**os.environ, "VITRO_HOME": str(self.home), "VITRO_ENGINE": self.engine},
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        began, kind, timer = time.monotonic(), (self.engine, args[0]), None
        self.first_pid = self.first_pid or process.pid
        if self.is_next_call_hit():
            timer, input = self._arm(process, self.aim ** 2 * durations[kind], input)
        self.calls += 1
        self.last_call = args
        try:
            output = process.communicate(input, timeout=WAIT_LIMIT)
        except subprocess.TimeoutExpired:
            process.kill()
            raise Mismatch(f"{args} hangs") from None
        finally:
            if timer:
                timer.join()
        if not timer:
            durations[kind] += (time.monotonic() - began - durations[kind]) / 8
        done = Finished(process.returncode, *output)
        require(not SANITIZER_REPORT.search(done.stderr), done.err)
        require(done.status >= 0 or (done.status, self.killed) == (-signal.SIGKILL, "client"),
                f"{args} died of signal {-done.status}")
        return done

    def abort(self, done):
        """Ends the trial, whose call must have failed with an error and because of a kill."""
        is_open = done.status == FAILURE and b"vitro: " in done.stderr
        require(done.status < 0 or (is_open and self.is_disturbed()),
                f"call {self.calls} ({' '.join(map(str, self.last_call[:2]))}) failed with status "
                f"{done.status}: {done.stderr[-500:]!r}")
        raise Interrupted

    def succeed(self, *args, **options):
        done = self.call(*args, **options)
        if done.status != 0:
            self.abort(done)
        return done
