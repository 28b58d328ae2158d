"""The sandbox's file system behaves like a local one, although it is an overlay."""

import stat

import pytest

from support import images, trees

LISTING = "find . -exec stat -c '%n %F %a %u:%g %Y %N' {} + | sort; find . -type f | xargs cat"


def test_files_are_on_their_directorys_device_with_the_inodes_that_it_lists(shared):
    script = "mkdir -p new/sub; : >new/file; : >>/srv/note; guest inodes new /bin /srv /srv/tree"
    assert shared.output(script) == ""


@pytest.mark.host_paths
def test_du_stays_on_one_file_system_on_the_host_image(run_on_host, build):
    script = ("mkdir d; head -c 2M /dev/zero >d/file; du -skx d; touch /usr/local/new 2>&-;"
              "./guest inodes d /usr/share /usr/local")
    size, _ = run_on_host.output(script, "--copy", build / "tests/guest/guest",
                                 "--allow-path", build).split()
    assert int(size) >= 2048


@pytest.mark.kept_on("kubernetes")
def test_directory_of_the_image_is_renamed(sandbox):
    script = "guest rename /srv/tree /tmp/moved; cat /tmp/moved/branch/twig; ls -A /srv"
    assert sandbox.output(script) == "twig\nnote\n"
    assert {"/srv/tree", "/tmp/moved/branch/twig"} <= set(sandbox.changes())


def test_renamed_directory_keeps_what_it_had_and_what_was_changed_in_it(run):
    script = f"""cd /srv/tree; ln -s leaf link; mkfifo fifo; mkdir own; rm branch/twig
        : >branch/new; chmod 2750 branch; chmod 4755 leaf; touch -d 2001-02-03 . branch
        ({LISTING}) >/tmp/before; exec 3>>leaf; cd ..
        guest rename tree/ moved && cd moved && ({LISTING}) | diff /tmp/before - &&
        echo more >&3 && cat leaf"""
    assert run.output(script) == "leaf\nmore\n"


@pytest.mark.host_paths
def test_hard_links_in_a_renamed_directory_stay_one_file(vitro, build, work):
    root = trees.make(images.make_bare(work / "root", build / "tests/guest/guest"),
                      {"tree/one": b"x", "tree/sub": None})
    (root / "tree/sub/two").hardlink_to(root / "tree/one")
    sandbox = vitro.start("--rootfs", root)
    sandbox(["/guest", "rename", "/tree", "/moved"])
    vitro("cp", sandbox.at("/moved"), "out")
    assert (work / "out/one").samefile(work / "out/sub/two")


def test_directory_is_renamed_through_proc(run):
    script = "cd /srv; guest rename /proc/self/cwd/tree /dev/fd/3/moved 3</tmp; ls /tmp/moved"
    assert run.output(script) == "branch\nleaf\n"


def test_directories_of_the_image_are_exchanged(run):
    script = "guest rename /srv/tree /home exchange && ls /srv/tree /home"
    assert run.output(script).split() == ["/home:", "branch", "leaf", "/srv/tree:", "alice"]


def test_rename_fails_as_it_would_elsewhere(start):
    sandbox = start("--user", "alice")
    assert sandbox("guest rename /srv/tree /srv/moved", status=1).out == "rename EACCES\n"
    assert sandbox.changes() == {}
    script = ("guest rename /srv/tree /home; guest rename /srv/tree /dev/shm/tree;"
              "guest rename /srv/tree /srv/note; ls -A /srv")
    assert sandbox.lines(script, "--user", "root") == [
        "rename ENOTEMPTY", "rename EXDEV", "rename ENOTDIR", "note", "tree"]


def test_directory_that_a_process_works_in_is_not_replaced_under_it(run):
    script = "cd /srv/tree/branch; guest rename /srv/tree /srv/moved; cat twig"
    assert run.output(script).endswith("twig\n")


def test_process_that_outlives_its_command_still_renames(sandbox):
    sandbox("mkfifo go done; (read <go; guest rename /srv/tree /srv/moved >done) >&- 2>&- &")
    assert sandbox.output("echo >go; cat done; ls /srv/moved") == "branch\nleaf\n"


def test_rename_is_refused_if_the_copy_would_pass_the_disk_limit(run):
    result = run.result("guest rename /bin /moved; ls -d /bin", "--disk", "1m")
    assert result["stdout"] == "rename ENOSPC\n/bin\n" and result["limits"]["disk"]["reached"]


class TestDisturbedRename:
    FILES = 600
    FILL = f"cd /srv/tree; for name in $(seq {FILES}); do echo old >$name; done; cd /srv"

    def test_no_process_finds_the_tree_in_part(self, sandbox):
        script = f"""{self.FILL}; set -- $(find tree -name '[0-9]*' | head -n 1); mkfifo ready
            (echo >ready; while echo new >>$1; do :; done) 2>&- &
            read <ready; guest rename tree moved; wait
            cat moved/[0-9]* | grep -c old; ls -A /srv; ls -A / /tmp | grep vitro; true"""
        assert sandbox.lines(script) == [str(self.FILES), "moved", "note", "ready"]

    @pytest.mark.persistent
    def test_start_undoes_a_move_that_was_killed_with_the_sandbox(self, vitro, sandbox, work):
        fields = {b"/srv": 4096, b"tree": 256, b".vitro-rename-abcdef": 256, b"\1": 1}
        (work / "journal").write_bytes(b"".join(f.ljust(size, b"\0") for f, size in fields.items()))
        vitro("cp", "journal", sandbox.at("/.vitro-rename"))
        sandbox("""cd /srv; mkdir -p .vitro-rename-abcdef/branch
            mv tree/branch/twig .vitro-rename-abcdef/branch; mv tree/leaf .vitro-rename-abcdef""")
        vitro("restart", sandbox.id)
        assert sandbox.lines("find /srv /.vitro-rename -type f 2>&- | sort; ls -A /srv") == [
            "/srv/note", "/srv/tree/branch/twig", "/srv/tree/leaf", "note", "tree"]


def test_audited_command_renames_too(audit):
    assert audit.report("guest rename /srv/tree /srv/moved")["result"]["exit_code"] == 0


@pytest.mark.persistent
def test_renamed_directory_survives_a_restart(vitro, sandbox):
    sandbox("guest rename /srv/tree /srv/moved")
    vitro("restart", sandbox.id)
    assert sandbox.lines("guest inodes /srv /srv/moved; find /srv -type f | sort") == [
        "/srv/moved/branch/twig", "/srv/moved/leaf", "/srv/note"]


@pytest.mark.host_paths
class TestChmodBesideAWritableMount:
    @pytest.fixture
    def sandbox(self, start, work):
        trees.make(work / "shared", {"file": b""})
        return start("-v", "./shared:/mnt:rw")

    def test_directory_takes_setgid(self, sandbox, work):
        sandbox("mkdir /mnt/team && chmod g+s /mnt/team && cd /mnt && chmod g+w team")
        assert trees.mode(work / "shared/team") == 0o775 | stat.S_ISGID

    def test_sandboxs_own_files_take_both_bits(self, sandbox):
        script = ": >own; : >/dev/shm/own; chmod 6755 own /dev/shm/own; stat -c %a own /dev/shm/own"
        assert sandbox.lines(script) == ["6755", "6755"]

    def test_caller_gains_no_rights(self, sandbox):
        done = sandbox("chmod u+s /bin/busybox; chmod g+s /srv /absent", "--user=alice", status=1)
        assert done.err.count("not permitted") == 2 and "No such file" in done.err

    def test_mount_is_still_guarded_after_its_parent_is_renamed(self, start, work):
        trees.make(work / "shared", {"file": b""})
        sandbox = start("-v", "./shared:/top/mnt:rw")
        sandbox("mv /top /other; chmod u+s /top/mnt/file /other/mnt/file", status=1)
        assert not trees.mode(work / "shared/file") & stat.S_ISUID
