"""A program that a test has started, with a deadline on every wait."""

import os
import re
import select
import subprocess
import time
from dataclasses import dataclass

from .timing import WAIT_LIMIT

SANITIZER_REPORT = re.compile(rb"ERROR: \w+Sanitizer|: runtime error: ")


@dataclass
class Finished:
    status: int
    stdout: bytes
    stderr: bytes

    @property
    def out(self):
        return self.stdout.decode(errors="replace")

    @property
    def err(self):
        return self.stderr.decode(errors="replace")


class Reader:
    """Reads a descriptor piece by piece, and keeps what came early."""

    def __init__(self, fd):
        self.fd = fd
        self.pending = b""

    def until(self, text):
        """Return everything up to and including `text`."""
        self._fill(lambda: text in self.pending, repr(text))
        return self.exactly(self.pending.index(text) + len(text))

    def exactly(self, size):
        self._fill(lambda: len(self.pending) >= size, f"{size} bytes")
        taken, self.pending = self.pending[:size], self.pending[size:]
        return taken

    def _fill(self, enough, what):
        deadline = time.monotonic() + WAIT_LIMIT
        while not enough():
            ready = select.select([self.fd], [], [], max(0, deadline - time.monotonic()))[0]
            assert ready, f"gave up waiting for {what} after {self.pending[-500:]!r}"
            block = os.read(self.fd, 1 << 16)
            assert block, f"the stream ended before {what}, after {self.pending[-500:]!r}"
            self.pending += block


class Running:
    def __init__(self, argv, **options):
        self.argv = argv
        defaults = dict(stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                        start_new_session=True, bufsize=0)
        self.process = subprocess.Popen(argv, **{**defaults, **options})
        self.stdout = self.process.stdout and Reader(self.process.stdout.fileno())

    def write(self, data):
        self.process.stdin.write(data)

    def signal(self, number):
        self.process.send_signal(number)

    def finish(self, status=0, input=None, timeout=WAIT_LIMIT):
        """Wait for the exit, and for all who hold its pipes. A `status` of None accepts any."""
        stdout, stderr = self.process.communicate(input, timeout=timeout)
        early = self.stdout.pending if self.stdout else b""
        done = Finished(self.process.returncode, early + (stdout or b""), stderr or b"")
        assert not SANITIZER_REPORT.search(done.stderr), done.err
        assert status in (None, done.status), (
            f"status {done.status}, not {status}, from {str(self.argv)[:1000]}\n"
            f"stdout: {done.out[-2000:]}\nstderr: {done.err[-2000:]}")
        return done

    def close(self):
        with self.process:
            self.process.kill()
