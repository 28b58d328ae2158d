"""File systems that are mounted below /usr, a --rootfs, a mount's source or a copy's."""

import shutil
import tarfile
from io import BytesIO

import pytest

from support import machines, trees
from support.cli import Launcher, Sandbox

pytestmark = [pytest.mark.root, pytest.mark.host_paths]

native = pytest.mark.native
as_each_user = pytest.mark.parametrize("user", ["root", pytest.param("nobody", marks=native)])

# On every machine, and needed by no program that these tests run.
IN_USR = "/usr/src"


def bind(source, target):
    return f"mount -n --bind {source} {target}"


@pytest.fixture
def disk(work):
    trees.make(work, {"one": b"one\n", "other/deep": b"deep\n"})
    return trees.make(work / "disk", {"file": b"mounted\n", "single": b"under\n", "in/under": b""})


@pytest.fixture
def root(work, busybox_root):
    return shutil.copytree(busybox_root, work / "root", symlinks=True)


def mounts_at(place):
    """A directory, a file in it and a directory in it."""
    return [bind("disk", place), bind("one", f"{place}/single"), bind("other", f"{place}/in")]


def reading(place):
    return f"cd '{place}' && cat file single in/*"


MOUNTED = ["mounted", "one", "deep"]


class TestRootDirectory:
    @as_each_user
    def test_mounts_show_their_files(self, vitro, disk, root, user):
        (root / "a, b:c").mkdir()
        caller = machines.with_mounts(vitro, *mounts_at("'root/a, b:c'"), user=user)
        assert Launcher(caller, "run", ["--rootfs", root]).lines(reading("/a, b:c")) == MOUNTED

    @as_each_user
    def test_kernel_mounts_of_a_chroot_stay_out(self, vitro, disk, root, user):
        for name in ("proc", "run", "srv/proc"):
            (root / name).mkdir()
        caller = machines.with_mounts(vitro, bind("/proc", "root/proc"), bind("disk", "root/run"),
                                      bind("/proc", "root/srv/proc"), user=user)
        run = Launcher(caller, "run", ["--rootfs", root])
        assert run.lines("find /srv/proc /run ! -name .containerenv") == ["/srv/proc", "/run"]

    @as_each_user
    def test_changes_are_listed_exported_and_kept_over_a_restart(self, vitro, disk, root, user):
        caller = machines.with_mounts(vitro, *mounts_at("root/srv"), user=user)
        before = trees.fingerprint(disk)
        sandbox = caller.start("--rootfs", root)
        sandbox("echo edited >/srv/file; echo new >/srv/in/new")
        caller("stop", sandbox.id)
        assert sandbox.changes() == {"/srv/file": "modified", "/srv/in/new": "added"}
        with tarfile.open(fileobj=BytesIO(caller("export", sandbox.id).stdout)) as tar:
            files = {entry.name.removeprefix("./"): tar.extractfile(entry).read()
                     for entry in tar if entry.isfile() and "srv/" in entry.name}
        assert files == {"srv/file": b"edited\n", "srv/single": b"one\n",
                         "srv/in/deep": b"deep\n", "srv/in/new": b"new\n"}
        caller("restart", sandbox.id)
        assert sandbox.lines(reading("/srv")) == ["edited", "one", "deep", "new"]
        caller("rm", sandbox.id)
        assert trees.fingerprint(disk) == before

    @native
    def test_commit_has_the_files_of_mounts(self, vitro, disk, root):
        sandbox = machines.with_mounts(vitro, *mounts_at("root/srv")).start("--rootfs", root)
        vitro("commit", sandbox.id, "kept")
        run = Launcher(vitro, "run", ["--image", "kept", "--pull=never"])
        assert run.lines(reading("/srv")) == MOUNTED

    @native
    def test_mount_keeps_its_mode_and_owner_and_is_sealed_by_read_only(self, vitro, root):
        caller = machines.with_mounts(vitro, "mount -n -t tmpfs -o mode=750,uid=1000 none root/srv")
        run = Launcher(caller, "run", ["--rootfs", root, "--user", "alice"])
        script = "stat -c '%a %u' /srv; touch /srv/new"
        assert run.output(script) == "750 1000\n"
        assert "Read-only" in run(script, "--read-only", status=1).err

    @native
    def test_changes_outlast_mounts_that_come_and_go(self, vitro, disk, root):
        sandbox = vitro.start("--rootfs", root)
        sandbox("echo first >/srv/tree/first; echo own >/srv/note")
        machines.with_mounts(vitro, bind("disk", "root/srv/tree"), bind("one", "root/srv/note"))(
            "restart", sandbox.id)
        script = "cd /srv/tree; echo second >second; cat first file ../note"
        assert sandbox.lines(script) == ["first", "mounted", "own"]
        vitro("restart", sandbox.id)
        assert sandbox.lines("cd /srv/tree; cat first second leaf") == ["first", "second", "leaf"]
        vitro("stop", sandbox.id)
        shutil.rmtree(root / "srv/tree")
        vitro("restart", sandbox.id)
        assert sandbox.lines("cat /srv/tree/*") == ["first", "second"]


class TestUsr:
    @native
    @as_each_user
    def test_mounts_show_their_files(self, vitro, disk, user):
        caller = machines.with_mounts(vitro, *mounts_at(IN_USR), user=user)
        assert Launcher(caller, "run").lines(reading(IN_USR)) == MOUNTED

    @pytest.mark.container
    @pytest.mark.podman
    def test_mounts_show_their_files_in_a_container(self, vitro, disk):
        caller = machines.with_mounts(vitro, *mounts_at(IN_USR))
        assert Launcher(caller, "run").lines(reading(IN_USR)) == MOUNTED

    @as_each_user
    def test_kernel_mount_stays_out(self, vitro, user):
        caller = machines.with_mounts(vitro, bind("/proc", IN_USR), user=user)
        assert Launcher(caller, "run").output(["ls", "-A", IN_USR]) == ""

    @native
    @pytest.mark.parametrize("place", [IN_USR, "/usr/local"])
    def test_changes_outlast_the_mount(self, vitro, disk, place):
        sandbox = machines.with_mounts(vitro, *mounts_at(place)).start()
        sandbox(f"echo new >{place}/in/new")
        assert sandbox.changes() == {f"{place}/in/new": "added"}
        vitro("restart", sandbox.id)
        assert sandbox.output(f"cat {place}/in/*") == "new\n"

    @native
    def test_users_mount_lies_over_them(self, vitro, disk, work):
        (work / "mine").mkdir()
        run = Launcher(machines.with_mounts(vitro, *mounts_at(IN_USR)), "run")
        assert run.output(["ls", IN_USR], "-v", f"./mine:{IN_USR}:rw", "--read-only") == ""

    @native
    def test_ordinary_users_changes_are_never_hidden_by_a_new_mount(self, vitro, disk, work):
        (work / "local/bin").mkdir(parents=True)
        caller = machines.with_mounts(vitro, bind("local", "/usr/local"),
                                      "{ [ ! -e more ] || mount -n --bind disk /usr/local/bin; }",
                                      user="nobody")
        sandbox = Sandbox(caller, caller.start().id)
        sandbox("echo new >/usr/local/new")
        (work / "more").touch()
        assert "unmount" in caller.error_text("restart", sandbox.id)
        (work / "more").unlink()
        caller("restart", sandbox.id)
        assert sandbox.output("cat /usr/local/new") == "new\n"
        caller("rm", sandbox.id)


@native
@as_each_user
@pytest.mark.parametrize("flags", [("-v", "./project:/mnt"), ("--copy", "project:/mnt")])
def test_mounts_below_a_source_show_their_files(vitro, busybox, disk, work, flags, user):
    (work / "project/sub").mkdir(parents=True)
    caller = machines.with_mounts(vitro, *mounts_at("project/sub"), user=user)
    assert Launcher(caller, "run", busybox).lines(reading("/mnt/sub"), *flags) == MOUNTED


@native
def test_kernel_mount_below_a_copys_source_stays_out(vitro, busybox, work):
    (work / "project/proc").mkdir(parents=True)
    caller = machines.with_mounts(vitro, bind("/proc/sys/kernel/random", "project/proc"))
    assert Launcher(caller, "run", busybox).lines("find .", "--copy", "project") == [".", "./proc"]


@native
class TestPolicy:
    @pytest.mark.parametrize("flags", [("-v", "./root:/mnt"), ("--rootfs", "root")])
    @pytest.mark.parametrize("guarded, rule", [("$HOME", "home"), ("$VITRO_HOME", "VITRO_HOME")])
    def test_bind_mount_does_not_bring_in_what_is_never_offered(self, vitro, root, work, flags,
                                                                guarded, rule):
        (work / "home").mkdir()
        caller = machines.with_mounts(vitro, bind(guarded, "root/srv"))
        error = caller.error("run", *flags, "true", env={"HOME": str(work / "home")})
        assert error["kind"] == "refused" and rule in error["message"]

    @pytest.mark.parametrize("flags", [("-v", "./root:/mnt"), ("--rootfs", "root"), ()])
    def test_nothing_is_mounted_when_the_mount_table_cannot_be_read(self, vitro, root, flags):
        """The rest of /proc works, so only the check itself can stop the run."""
        caller = machines.with_mounts(vitro, bind("/dev/null", "/proc/$$/mountinfo"),
                                      bind("/dev/null", "/proc/$$/mounts"))
        assert "mount" in caller.error("run", *flags, "true")["message"]

    @pytest.mark.unsanitized
    def test_missing_proc_is_named(self, vitro, root):
        caller = machines.with_mounts(vitro, "mount -n -t tmpfs none /proc")
        said = caller.error_text("run", "-v", "./root:/mnt", "true")
        assert "cannot read the mount table" in said and "/proc" in said
