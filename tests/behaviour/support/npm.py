"""Packages from npm that tests need."""

import fcntl
import subprocess
from contextlib import contextmanager


@contextmanager
def installed(source, folder):
    """Holds `folder` locked, with what the package.json in `source` asks for installed in it."""
    folder.mkdir(exist_ok=True)
    wanted = (source / "package.json").read_text()
    with open(folder / "installed", "a+") as stamp:
        fcntl.flock(stamp, fcntl.LOCK_EX)
        stamp.seek(0)
        if stamp.read() != wanted:
            (folder / "package.json").write_text(wanted)
            subprocess.run(["npm", "install", "--ignore-scripts", "--no-audit", "--no-fund",
                            "--no-package-lock", "--prefer-offline"],
                           cwd=folder, check=True, timeout=600)
            stamp.truncate(0)
            stamp.write(wanted)
            stamp.flush()
        yield folder
