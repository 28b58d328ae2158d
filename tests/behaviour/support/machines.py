"""Callers on restricted machines, each made of private namespaces around the real vitro."""

import os
import shlex
from dataclasses import replace

NOBODY = 65534

# /run holds the way to systemd, which could otherwise supply a cgroup.
HIDE_CGROUPS = "mount -n -t tmpfs none /sys/fs/cgroup && mount -n -t tmpfs none /run"
# A user namespace that maps one id has no range to hand on.
HIDE_SUBUIDS = "for f in /etc/sub[ug]id; do [ ! -e $f ] || mount -n --bind /dev/null $f; done"
FORBID_USER_NAMESPACES = "echo 0 >/proc/sys/user/max_user_namespaces"
FORBID_NETWORKS = "echo 0 >/proc/sys/user/max_net_namespaces"
# As Docker does. The kernel then refuses a fresh /proc to a less privileged namespace.
MASK_PROC = "mount -n --bind /dev/null /proc/uptime"


def _after(script):
    return "sh", "-c", f'{script} && exec "$@"', "sh"


def as_nobody(vitro):
    """The build directory is mounted beside the test's files, as nobody may have no way to it."""
    build = vitro.cwd.parent / "build"
    build.mkdir()
    for directory in (vitro.home, vitro.cwd):
        os.chown(directory, NOBODY, NOBODY)
    mount = shlex.join(["mount", "-n", "--bind", str(vitro.path.parent), str(build)])
    return replace(vitro, path=build / vitro.path.name).under(
        "unshare", "--mount", *_after(mount), "env", f"HOME={vitro.home.parent}/nobody",
        "setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups")


def ordinary_user(vitro, *steps):
    """An ordinary user with one id and no cgroup, on a machine that `steps` have changed."""
    if os.geteuid() == 0:
        vitro = as_nobody(vitro)
    return vitro.under(
        "unshare", "--user", "--map-current-user", "--mount", "--keep-caps",
        *_after(" && ".join([HIDE_CGROUPS, HIDE_SUBUIDS, *steps])),
        "setpriv", "--inh-caps=-all", "--ambient-caps=-all")


def without_cgroups(vitro):
    """The same caller, who can write no cgroup."""
    if os.geteuid() != 0:
        return ordinary_user(vitro)
    return vitro.under("unshare", "--mount", *_after(HIDE_CGROUPS))


def with_mounts(vitro, *steps, user="root"):
    """A caller in a private mount namespace that root has changed by the shell commands `steps`.

    Of the engines only Podman, which has no daemon, sees those changes.
    """
    caller = vitro.under("unshare", "--mount", *_after(" && ".join(steps or ["true"])))
    return caller if user == "root" else ordinary_user(caller)
