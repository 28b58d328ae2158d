"""Packages from npm that tests need."""

import fcntl
import subprocess
from contextlib import contextmanager


@contextmanager
def installed(source, directory):
    """Holds `directory` locked, with what the package.json in `source` asks for installed in it."""
    directory.mkdir(exist_ok=True)
    wanted = (source / "package.json").read_text()
    with open(directory / "installed", "a+") as stamp:
        fcntl.flock(stamp, fcntl.LOCK_EX)
        stamp.seek(0)
        if stamp.read() != wanted:
            (directory / "package.json").write_text(wanted)
            subprocess.run(["npm", "install", "--ignore-scripts", "--no-audit", "--no-fund",
                            "--no-package-lock", "--prefer-offline"],
                           cwd=directory, check=True, timeout=600)
            stamp.truncate(0)
            stamp.write(wanted)
            stamp.flush()
        yield directory
