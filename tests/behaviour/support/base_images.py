"""Root file systems for Node, Python, Git and apt, made of this machine's own programs."""

import os
import re
import shutil
import subprocess
import sysconfig
import tarfile
from pathlib import Path

from . import oci, trees

STDLIB = Path(sysconfig.get_path("stdlib"))
UNUSED = re.compile(r"/python3[.\d]*/(test|idlelib|lib2to3|config-[^/]*)$|/npm/(docs|man)$")
# The programs, whose libraries come along, and the other files.
CONTENTS = {
    "git": (["/usr/bin/git"], ["/usr/share/git-core"]),
    "node": (["/usr/bin/node"],
             ["/usr/bin/npm", Path("/usr/bin/npm").resolve().parents[1], "/usr/share/nodejs"]),
    "python": (["/usr/bin/python3", *STDLIB.glob("lib-dynload/*.so")],
               [STDLIB, "/usr/lib/python3/dist-packages/pip"]),
}


def _libraries(programs):
    listing = subprocess.run(["ldd", *programs], capture_output=True, text=True).stdout
    return set(re.findall(r"(/\S+) \(0x", listing))


def _with_links(path):
    """The path without links among its directories, and each that it leads to in turn."""
    path = Path(path).parent.resolve() / Path(path).name
    return [path, *_with_links(path.parent / os.readlink(path))] if path.is_symlink() else [path]


def write(kind, busybox_root, destination):
    """A tar with busybox in /usr/bin, and the programs of `kind` where this machine has them."""
    def adopt(member):
        member.uid = member.gid = 0
        return None if UNUSED.search(member.name) else member

    programs, others = CONTENTS[kind]
    paths = {found for path in [*programs, *others, *_libraries(programs)]
             if os.path.exists(path) for found in _with_links(path)}
    with tarfile.open(destination, "w", format=tarfile.GNU_FORMAT) as archive:
        for name in ("etc", "root", "tmp"):
            archive.add(busybox_root / name, name, filter=adopt)
        archive.add(busybox_root / "bin", "usr/bin", filter=adopt)
        for name in ("bin", "lib", "lib64"):
            archive.addfile(oci.symlink(name, f"usr/{name}")[0])
        for path in sorted(paths):
            if paths.isdisjoint(path.parents):
                archive.add(path, filter=adopt)
    return destination


def make_apt_root(busybox_root, root, source):
    """A directory with busybox, apt and dpkg, in which no package is installed."""
    programs = [*(f"/usr/bin/{name}" for name in ("apt-get", "dpkg", "dpkg-deb", "dpkg-split")),
                "/usr/bin/tar", "/bin/sh", *Path("/usr/lib/apt/methods").iterdir()]
    shutil.copytree(busybox_root, root, symlinks=True)
    # Busybox's shell would prefer its own dpkg-deb and tar.
    (root / "bin/sh").unlink()
    for path in [*programs, *_libraries(programs), *Path("/usr/share/dpkg").glob("*table")]:
        copy = root / Path(path).relative_to("/")
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, copy)
    for directory in ("etc/apt/apt.conf.d", "etc/apt/preferences.d", "var/lib/apt/lists/partial",
                      "var/cache/apt/archives/partial", "var/log/apt"):
        (root / directory).mkdir(parents=True)
    (root / "bin/ldconfig").symlink_to("true")
    return trees.make(root, {"var/lib/dpkg/status": "", "etc/apt/sources.list": source})
