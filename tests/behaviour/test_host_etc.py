"""The host image's /etc, /var and accounts, and the layer that caches them.

Secrets are planted in an overlay of /etc, in a private mount namespace.
"""

import hashlib
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from support import machines, trees
from support.cli import Launcher, Sandbox
from support.trees import Link

pytestmark = pytest.mark.host_paths

native = pytest.mark.native
root = pytest.mark.root
callers = pytest.mark.parametrize("user", [
    pytest.param("root", marks=native), pytest.param("nobody", marks=native),
    pytest.param("root", marks=[pytest.mark.container, pytest.mark.podman], id="podman")])

SECRET = b"planted-7f3a"
SHIPPED = b"[app]\ncolour = blue\n"
MD5 = hashlib.md5(SHIPPED).hexdigest()
KEY = b"-----BEGIN PRIVATE KEY-----\n" + SECRET + b"\n-----END PRIVATE KEY-----\n"
CERTIFICATE = b"-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n"
PLANTED = {
    "app/intact": SHIPPED,
    "app/appended": SHIPPED + b"token = " + SECRET + b"\n",
    "app/edited": SECRET + b"\n" + SHIPPED,
    "app/restored": SECRET,
    "app/restored.dpkg-dist": SHIPPED,
    "app/private": SHIPPED,
    "app/local": SECRET,
    "app/plain": SHIPPED,
    "app/from-template": SHIPPED,
    "app/filled-in": SECRET,
    "app/key": KEY,
    "app/keys/server": SECRET,
    f"app/{SECRET.decode()}.d/conf": SHIPPED,
    "app/to-intact": Link("intact"),
    "app/to-usr": Link("/usr/bin/env"),
    "app/to-local": Link("local"),
    "app/dangling": Link(f"/usr/{SECRET.decode()}"),
    f"{SECRET.decode()}/site.d/conf": SHIPPED,
    "ssl/certs/ca-certificates.crt": SECRET + b"\n" + CERTIFICATE + KEY,
    "ssl/certs/server.pem": KEY,
    "ld.so.conf.d/local.conf": b"/usr/lib\n# " + SECRET + b"\n",
    **{name: b"# " + SECRET + b"\n" for name in [
        "profile", "bash.bashrc", "environment", "maven/settings.xml", "machine-id", "mailname",
        "fstab", "ssh/ssh_host_rsa_key.pub", "shells", "login.defs", "pam.d/common-auth"]},
}
CONFFILES = {f"app/{name}": MD5 for name in ["intact", "appended", "edited", "restored", "private"]}
CONFFILES["app/key"] = hashlib.md5(KEY).hexdigest()
DPKG = {
    "dpkg/status": ("Package: app\nConffiles:\n" + "".join(
        f" /etc/{path} {digest}\n" for path, digest in CONFFILES.items())).encode(),
    "dpkg/info/app:all.md5sums": f"{MD5}  etc/app/plain\n".encode(),
    "dpkg/info/app:all.postinst": SECRET,
    "dpkg/info/app:all.list": b"/etc/app\n/etc/app/keys\n/var/lib/store\n/var/lib/store/data\n",
    "store/data/table": SECRET,
    "dpkg/alternatives/tool": b"auto\n/usr/bin/tool\n\n/usr/bin/env\n10\n\n",
    "dpkg/alternatives/mine": b"auto\n/usr/bin/mine\n\n/home/" + SECRET + b"/mine\n10\n\n",
    "dpkg/diversions": b"/usr/bin/tool\n/usr/bin/tool.real\napp\n",
    "ucf/registry": b"app \t /etc/app/from-template\napp \t /etc/app/filled-in\n",
    "ucf/hashfile": (f"{MD5}  /etc/app/from-template\n"
                     f"{hashlib.md5(SECRET).hexdigest()}  /etc/app/filled-in\n").encode(),
}
SEARCH = (f"find /etc /var /run /home -printf '%p %l\\n' | grep {SECRET.decode()}; "
          f"grep -rls {SECRET.decode()} /etc /var /run /home; true")


def overlay(work, name, target, files):
    """Returns the command that shows `files` in the directory `target`."""
    trees.make(work / name, files)
    return f"mount -n -t overlay none -o lowerdir={name}:{target} {target}"


def layers(vitro):
    return sorted(os.listdir(vitro.home / "host"))


def with_added_file(vitro, work, name):
    """A caller whose machine has one more link in /etc, as if a package had been installed."""
    return machines.with_mounts(vitro, overlay(work, name, "/etc", {name: Link("/usr/bin/env")}))


def test_usual_directories_and_identity_files_exist(run_on_host):
    script = """stat -Lc %a /var/log /var/run /var/lock /var/tmp /var/lib /srv /mnt /etc/shadow
                cat /etc/machine-id; grep -c ' /proc ' /etc/mtab; grep -x /bin/sh /etc/shells
                cut -d: -f2 /etc/shadow /etc/gshadow | sort -u; sh -lc 'echo login'"""
    *modes, machine, mounts, shell, hashes, login = run_on_host.lines(script)
    assert modes == ["755", "755", "1777", "1777", "755", "755", "755", "600"]
    assert len(machine) == 32 and (mounts, shell, hashes, login) == ("1", "/bin/sh", "*", "login")


def test_etc_is_an_ordinary_directory_and_its_changes_are_the_sandboxs_own(vitro):
    sandbox = vitro.start()
    sandbox("echo >>/etc/shells; mv /etc/ld.so.cache /etc/moved; rm /etc/mtab; : >/var/log/new")
    assert sandbox.changes() == {"/etc/shells": "modified", "/etc/ld.so.cache": "deleted",
                                 "/etc/moved": "added", "/etc/mtab": "deleted",
                                 "/var/log/new": "added"}
    vitro("run", "sh", "-c", "test -f /etc/ld.so.cache -a ! -e /etc/moved")


@root
@callers
def test_only_what_packages_shipped_gets_in(vitro, work, user):
    people = (f"daemon2:{SECRET.decode()}:321:321:{SECRET.decode()}:/var/lib/d:/bin/false\n"
              f"{SECRET.decode()}:x:1001:1001::/home/a:/bin/sh\n"
              f"{SECRET.decode()}2:x:501:501::/home/b:/bin/sh\n"
              f"{SECRET.decode()}3:x:502:100::/data/people/c:/bin/sh\n")
    groups = f"daemon2:x:321:daemon2,{SECRET.decode()}\n{SECRET.decode()}2:x:501:\n"
    accounts = {"passwd": Path("/etc/passwd").read_bytes() + people.encode(),
                "group": Path("/etc/group").read_bytes() + groups.encode()}
    podmans = "/var/lib/containers"
    mounts = [overlay(work, "etc", "/etc", {**PLANTED, **accounts}),
              f"{{ [ ! -d {podmans} ] || mount -n --mkdir --rbind {podmans} lib/containers; }}",
              "mount -n --rbind lib /var/lib"]
    trees.make(work / "lib", DPKG)
    (work / "etc/app/private").chmod(0o640)
    (work / "etc/app/keys").chmod(0o710)
    run = Launcher(machines.with_mounts(vitro, *mounts, user=user), "run")
    script = (f"{SEARCH}; cd /etc; echo app/*; cat app/appended app/restored ssl/certs/*.crt; "
              "cat ld.so.conf.d/local.conf; grep -h daemon2 passwd group; "
              "stat -c %a app/keys; cd /var/lib; echo store/* dpkg/alternatives/* dpkg/div*")
    assert run.output(script) == (
        "app/appended app/from-template app/intact app/keys app/plain app/restored "
        f"app/to-intact app/to-usr\n{(2 * SHIPPED + CERTIFICATE).decode()}/usr/lib\n"
        "daemon2:x:321:321::/var/lib/d:/bin/false\ndaemon2:x:321:daemon2\n"
        "710\nstore/data dpkg/alternatives/tool dpkg/diversions\n")


@root
@native
def test_man_works_although_its_configuration_was_edited(vitro, work):
    caller = machines.with_mounts(vitro, overlay(work, "etc", "/etc", {"manpath.config": SECRET}))
    assert "/usr/share/man" in Launcher(caller, "run").output("man -w")


@root
@native
@pytest.mark.parametrize("rpm, expected", [
    (f"app\\n{hashlib.sha256(SHIPPED).hexdigest()} /etc/app/appended\\n", SHIPPED), ("", b"")],
    ids=["rpm", "unknown"])
def test_machine_without_dpkg_has_a_working_system(vitro, work, rpm, expected):
    program = overlay(work, "bin", "/usr/bin", {"rpm": f"#!/bin/sh\nprintf '{rpm}'".encode()})
    (work / "bin/rpm").chmod(0o755)
    caller = machines.with_mounts(vitro, overlay(work, "etc", "/etc", PLANTED), program,
                                  "mount -n -t tmpfs none /var/lib")
    script = f"{SEARCH}; cat /etc/app/appended; su nobody -c whoami; getent services https | wc -l"
    assert Launcher(caller, "run").output(script) == f"{expected.decode()}nobody\n1\n"


@root
@native
def test_declared_directories_have_their_owners(vitro, work):
    declared = (b"d /var/run/app 2775 daemon daemon\nd! /run/boot\nd /var/lib/app/a - - - -\n"
                b"d /var/../etc/escaped\nd /run/unknown 0700 no-such-user\nf /run/file\n")
    trees.make(work / "declared", {"app.conf": declared})
    caller = machines.with_mounts(vitro, "mount -n --bind declared /usr/lib/tmpfiles.d")
    script = "ls /run; stat -c '%a %U:%G' /run/app /var/lib/app/a; test ! -e /etc/escaped"
    assert Launcher(caller, "run").lines(script) == [
        "app", "lock", "2775 daemon:daemon", "755 root:root"]


@native
class TestCache:
    def test_concurrent_first_starts_share_one_layer(self, run_on_host, vitro):
        with ThreadPoolExecutor() as pool:
            assert set(pool.map(run_on_host.output, ["whoami"] * 4)) == {"root\n"}
        assert len(layers(vitro)) == 1

    def test_damaged_layer_is_prepared_again(self, run_on_host, vitro):
        run_on_host(["true"])
        for manifest in vitro.home.glob("host/*/manifest"):
            manifest.write_bytes(b"")
        assert run_on_host.output("whoami") == "root\n"

    def test_state_directory_may_be_behind_a_link(self, run_on_host, vitro, work):
        (work / "link").symlink_to(vitro.home)
        assert run_on_host.output("whoami", env={"VITRO_HOME": f"{work}/link"}) == "root\n"

    @root
    def test_layer_follows_the_machine_and_stays_while_a_sandbox_uses_it(self, vitro, work):
        sandbox = with_added_file(vitro, work, "first").start()
        sandbox("echo mine >/etc/mine")
        later = with_added_file(vitro, work, "second")
        later("run", "test", "-L", "/etc/second")
        vitro("image", "prune")
        assert sandbox.output("cat /etc/mine; readlink /etc/first") == "mine\n/usr/bin/env\n"
        later("restart", sandbox.id)
        Sandbox(vitro, sandbox.id)("test -L /etc/second -a ! -L /etc/first -a -f /etc/mine")
        assert sandbox.changes() == {"/etc/mine": "added"}
        vitro("rm", "-f", sandbox.id)
        vitro("image", "prune")
        assert not layers(vitro)


@native
@pytest.mark.parametrize("flags, expected", [([], "C.UTF-8"), (["-e", "LANG=C"], "C")])
def test_committed_image_keeps_the_locale(vitro, flags, expected):
    vitro("commit", vitro.start(*flags).id, "saved")
    assert f"LANG={expected}" in Launcher(vitro, "run").lines(
        ["env"], "--pull", "never", "--image", "saved")
