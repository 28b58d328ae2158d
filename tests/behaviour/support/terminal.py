"""A pseudo-terminal that stands for the one a person types in."""

import fcntl
import os
import re
import struct
import termios

from .running import Reader

# Drawn and erased again if a cluster happens to be slow.
WAIT_FOR_POD = re.compile(r"(\rwaiting for the pod[^\r]*)+\r\x1b\[K")


class Terminal:
    def __init__(self, rows=24, columns=80):
        self.master, self.slave = os.openpty()
        self.screen = Reader(self.master)
        self.resize(rows, columns)

    def attach(self, vitro, *args, **options):
        """Start vitro in the foreground of this terminal."""
        streams = dict(stdin=self.slave, stdout=self.slave, stderr=self.slave)
        return vitro.under("setsid", "--ctty").spawn(
            *args, start_new_session=False, **{**streams, **options})

    def show(self, vitro, *args, status=0):
        """All that a short command puts on the screen."""
        self.attach(vitro, *args).finish(status)
        os.write(self.slave, b"<end>")
        shown = self.screen.until(b"<end>").removesuffix(b"<end>").decode(errors="replace")
        return WAIT_FOR_POD.sub("", shown)

    def type(self, keys):
        os.write(self.master, keys)

    def resize(self, rows, columns):
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def settings(self):
        return termios.tcgetattr(self.slave)

    def close(self):
        os.close(self.master)
        os.close(self.slave)
