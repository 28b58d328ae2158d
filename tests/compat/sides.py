"""Fetches a case's dependencies, and runs its checks outside and inside a sandbox."""

import hashlib
import os
import pwd
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

HERE = Path(__file__).parent
CASES = HERE / "cases"
CACHE = Path(os.environ.get("VITRO_COMPAT_CACHE") or Path.home() / ".cache/vitro-beds/compat")
TIMEOUT_S = 1800
WITH_SUBIDS = 'mount --bind "$0" /etc/subuid && mount --bind "$0" /etc/subgid && exec "$@"'


def call(*command, **options):
    done = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, text=True, errors="backslashreplace",
                          timeout=TIMEOUT_S + 60, **options)
    if done.returncode != 0:
        sys.exit(f"{done.stdout}status {done.returncode} from: {' '.join(map(str, command))}")


@contextmanager
def scratch_directory():
    path = Path(tempfile.mkdtemp(prefix="vitro-compat.", dir="/var/tmp"))
    try:
        yield path
    finally:
        # vitro moves and deletes a sandbox's files in the background, which can get in the way.
        for _ in range(100):
            shutil.rmtree(path, ignore_errors=True)
            if not path.exists():
                break
            time.sleep(0.1)
        else:
            shutil.rmtree(path)


def fetch(case):
    """Returns the case's directory in the cache, whose `project` has the dependencies too."""
    digest = hashlib.sha256()
    for path in [HERE / "run-checks", *sorted((CASES / case).rglob("*"))]:
        if path.is_file():
            digest.update(bytes(path.relative_to(HERE)) + b"\0" + path.read_bytes())
    cached = CACHE / case / digest.hexdigest()[:16]
    if not cached.exists():
        shutil.rmtree(CACHE / case, ignore_errors=True)
        partial = CACHE / case / "partial"
        shutil.copytree(CASES / case, partial / "project")
        shutil.copy(HERE / "run-checks", partial / "project")
        # With the caller's environment, it uses the registries that the machine is set up for.
        call("bash", "-euc", "fetch() { :; }; . ./checks.sh; fetch; chmod -R a+rX .",
             cwd=partial / "project")
        partial.rename(cached)
    return cached


def run_outside(cached, user, scratch):
    """Leaves the results in the cache, as `user`."""
    (scratch / "home").mkdir()
    call("cp", "-a", cached / "project", scratch / "home")
    call(HERE / "outside", scratch, user)
    shutil.rmtree(cached / user, ignore_errors=True)
    shutil.move(scratch / "home/project/results", cached / user)


def run_inside(cached, caller, user, scratch):
    """Leaves the results in `scratch`. Only the timeout differs from vitro's defaults."""
    # The caller gets copies, since the checkout and the cache may be closed to it.
    call("cp", "-a", cached / "project", Path(os.environ["VITRO_BUILD"]) / "vitro", scratch)
    call("chown", "-R", f"{caller}:", scratch)
    prefix = []
    if caller != "root":
        (scratch / "subids").write_text(f"{caller}:3000000:65536\n")
        prefix = ["unshare", "--mount", "sh", "-c", WITH_SUBIDS, scratch / "subids", "setpriv",
                  f"--reuid={caller}", f"--regid={pwd.getpwnam(caller).pw_gid}", "--clear-groups"]
    call(*prefix, "./vitro", "run", "--engine=native", "--pull=never", "--no-stdin",
         f"--timeout={TIMEOUT_S}s", *([] if user == "root" else ["--user", user]),
         "--copy=project", "--copy-out=results:results", "./run-checks", cwd=scratch,
         env={"PATH": os.environ["PATH"], "HOME": str(scratch), "VITRO_HOME": f"{scratch}/state"})
