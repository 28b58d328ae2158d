"""The two small images that the tests run on, and how an engine is given them."""

import shutil
import subprocess

from . import cluster, oci, trees

FILES = {
    "etc/passwd": "root:x:0:0::/root:/bin/sh\nalice:x:1000:1000::/home/alice:/bin/sh\n",
    "etc/group": "root:x:0:\nalice:x:1000:\nstaff:x:50:\n",
    "srv/note": "from the image\n",
    "srv/tree/leaf": "leaf\n",
    "srv/tree/branch/twig": "twig\n",
}


def make_bare(root, guest):
    """One static file, /guest: no shell, no tar, no libc and no mount points."""
    root.mkdir()
    shutil.copy(guest, root / "guest")
    return root


def make_busybox(root, guest):
    """Busybox, the guest program, the users root and alice, and a few files under /srv."""
    busybox = shutil.which("busybox")
    assert busybox, "the tests need a static busybox (Debian's busybox-static)"
    for directory in ("bin", "root", "home/alice", "tmp"):
        (root / directory).mkdir(parents=True)
    (root / "tmp").chmod(0o1777)
    shutil.copy(busybox, root / "bin/busybox")
    shutil.copy(guest, root / "bin/guest")
    for applet in subprocess.check_output([busybox, "--list"], text=True).split():
        if applet != "busybox":
            (root / "bin" / applet).symlink_to("busybox")
    return trees.make(root, FILES)


def flags_for(root):
    """The flags that make a sandbox from the directory `root`."""
    if cluster.BED:
        # The check has tests of its own, and would double the cost of all others.
        return ["--image", cluster.load(oci.Image([oci.tar_of_directory(root)])), "--pull", "never",
                "--accept-open-network"]
    return ["--rootfs", str(root)]
