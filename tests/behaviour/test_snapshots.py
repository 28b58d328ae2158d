"""`snapshot`, `rollback` and `fork` give back exactly the files that a sandbox had."""

import copy
import json
import random
import subprocess

import pytest

from support import schemas, trees
from support.applying import Project, lines
from support.cli import Launcher, Sandbox
from support.timing import wait_for

pytestmark = pytest.mark.trimmed_on("docker", "podman", "guest")
everywhere = pytest.mark.kept_on("docker", "podman", "guest")

LIST = """cd /; find $D | sort | while read -r f; do
    stat -c '%n %F %a %u:%g %y' "$f"; [ -f "$f" ] && stat -c '%h %s' "$f" && cat "$f"; done; :"""


def take(sandbox, *label):
    done = sandbox.vitro("snapshot", "create", "--json", sandbox.id, *label)
    return schemas.parse("snapshot", done.stdout)


def labels(sandbox):
    done = sandbox.vitro("snapshot", "ls", "--json", sandbox.id)
    return [row["label"] for row in schemas.parse("snapshot-ls", done.stdout)]


def roll_back(sandbox, *label, **options):
    sandbox.vitro("rollback", sandbox.id, *label, **options)


def fork(sandbox, *flags, **options):
    return Sandbox(sandbox.vitro, sandbox.vitro("fork", sandbox.id, *flags, **options).out.strip())


def listing(sandbox, directories="sandbox"):
    return sandbox.output(f"D='{directories}'; {LIST}")


def layers(vitro):
    return list(vitro.home.glob("snapshots/*"))


def test_a_rollback_goes_back_and_forward_and_labels_are_numbered(sandbox):
    sandbox("echo one >a")
    assert sandbox.vitro("snapshot", "create", sandbox.id).out == "1\n"
    sandbox("echo two >a; echo two >b")
    take(sandbox, "2")
    assert take(sandbox)["label"] == "3"
    sandbox("rm a; echo three >c")
    roll_back(sandbox, "1")
    assert sandbox.output("ls; cat a") == "a\none\n"
    roll_back(sandbox)
    assert sandbox.output("ls; cat a b") == "a\nb\ntwo\ntwo\n"
    assert labels(sandbox) == ["1", "2", "3"]


def random_edits(rng):
    """Most of these fail, or do something else than they seem to, which is the point."""
    def path():
        return "/".join(rng.choices("ab", k=rng.randint(1, 3)))

    edits = ["mkdir -p {0}", "mkdir -p {0}", "echo {n} >{0}", "echo {n} >{0}", "rm -rf {0}",
             "rm -rf {0}; mkdir {0}", "mv {0} {1}", "chmod {mode} {0}", "ln -s {n} {0}",
             "mkfifo {0}x"]
    steps = [rng.choice(edits).format(path(), path(), n=rng.randint(100, 999),
                                      mode=rng.choice([750, 755])) for _ in range(6)]
    return f"exec 2>/dev/null; cd {rng.choice(['/sandbox', '/tree'])}; {'; '.join(steps)}; :"


@pytest.fixture
def image_with_tree(busybox_root, work):
    root = work / "root"
    subprocess.run(["cp", "-a", busybox_root, root], check=True)
    for path in "a/a/a", "a/a/b", "a/b", "b/a/a", "b/b/b":
        (root / "tree" / path).parent.mkdir(parents=True, exist_ok=True)
        (root / "tree" / path).write_text(path)
    return "--rootfs", root


@pytest.mark.parametrize("rounds", [
    pytest.param(4, marks=everywhere), pytest.param(40, marks=pytest.mark.any_engine)])
def test_random_edits_come_back_with_the_same_diff(vitro, image_with_tree, rounds):
    """With 40 rounds, layers are merged, both before and after the rollbacks."""
    rng = random.Random(rounds)
    sandbox = vitro.start(*image_with_tree)
    states = {}
    for round_number in range(rounds):
        sandbox(random_edits(rng))
        label = take(sandbox)["label"]
        states[label] = listing(sandbox, "sandbox tree"), sandbox.changes()
        if round_number % 7 == 1:
            roll_back(sandbox)
    for label in list(states)[:-1:2]:
        vitro("snapshot", "rm", sandbox.id, label)
        del states[label]
    for label in list(states)[::-3]:
        roll_back(sandbox, label)
        assert (listing(sandbox, "sandbox tree"), sandbox.changes()) == states[label], label


MAKE_ODD_FILES = """
import os
os.makedirs("d/e")
open("d/e/linked", "w").write("data")
os.link("d/e/linked", "twin")
os.setxattr("twin", "user.note", b"a\\0b")
os.setxattr("d", "user.note", b"")
os.setxattr(".", "user.note", b"top")
os.symlink("nowhere", "link")
with open("sparse", "wb") as file:
    file.seek(1 << 30)
    file.write(b"end")
for name in "twin", "d", "link":
    try:
        os.lchown(name, 12, 34)
    except OSError:
        pass
    os.utime(name, ns=(0, 1234567890123456789), follow_symlinks=False)
os.chmod("twin", 0o6751)
os.chmod("d/e", 0o2500)
"""
SHOW_ODD_FILES = """
import os
for top, directories, files in sorted(os.walk(".")):
    for path in [top] + sorted(f"{top}/{name}" for name in files):
        st = os.lstat(path)
        print(path, oct(st.st_mode), st.st_uid, st.st_gid, st.st_mtime_ns, st.st_blocks < 100,
              path != top and (st.st_size, st.st_nlink),
              [(name, os.getxattr(path, name)) for name in os.listxattr(path, follow_symlinks=False)
               if name.startswith("user.")])
"""


@pytest.mark.tools
@pytest.mark.host_paths
@pytest.mark.kept_on("docker")
def test_a_fork_has_owners_modes_times_links_holes_and_attributes(vitro):
    sandbox = vitro.start()
    sandbox(["python3", "-c", MAKE_ODD_FILES])
    take(sandbox)
    # Only one name of the linked file moves, and an attribute goes.
    sandbox(["python3", "-c",
             "import os; os.rename('d', 'moved'); os.removexattr('.', 'user.note')"])
    show = ["python3", "-c", SHOW_ODD_FILES]
    expected = sandbox.output(show)
    assert "0o106751" in expected and "a\\x00b" in expected
    assert fork(sandbox).output(show) == expected


MAPPER = """
import mmap, sys
with open("mapped", "w+b") as file:
    file.truncate(4096)
    memory = mmap.mmap(file.fileno(), 4096)
for line in sys.stdin.buffer:
    memory[:len(line)] = line
    print("written", flush=True)
"""


@pytest.mark.tools
@pytest.mark.host_paths
@pytest.mark.kept_on("podman")
def test_a_write_through_a_mapping_is_not_missed(vitro):
    sandbox = vitro.start()
    mapper = sandbox.spawn(["python3", "-c", MAPPER], stdin=subprocess.PIPE)
    for word in "one", "two":
        mapper.process.stdin.write(f"{word}\n".encode())
        mapper.process.stdin.flush()
        mapper.stdout.until(b"written\n")
        take(sandbox, word)
    mapper.finish()
    assert fork(sandbox, "--from=two").output("head -1 mapped") == "two\n"


def test_a_change_that_keeps_the_size_and_the_time_is_not_missed(sandbox):
    rewrite = "echo {} >a; touch -d '2001-01-01 00:00:00' a"
    sandbox(rewrite.format("one"))
    take(sandbox)
    sandbox(rewrite.format("two"))
    assert fork(sandbox).output("cat a") == "two\n"


COUNTER = """i=0; [ -e /late ] && exec sleep 1000
    while :; do i=$((i + 1)); echo $i >/new; mv /new /early; echo $i >/new; mv /new /late; done"""


def test_a_snapshot_of_a_busy_sandbox_is_of_one_instant(start):
    sandbox = start(program=COUNTER)
    wait_for(lambda: sandbox("test -e /late", status=None).status == 0, "the first round")
    for _ in range(3):
        early, late = map(int, fork(sandbox).lines("cat /early /late"))
        assert early - late in (0, 1)


def test_a_snapshot_costs_what_changed_even_after_a_restart_and_a_rollback(sandbox):
    sandbox("head -c 3000000 /dev/urandom >big")
    assert take(sandbox)["size_bytes"] >= 3_000_000
    assert take(sandbox)["size_bytes"] == 0
    for command in "restart", "rollback":
        sandbox.vitro(command, sandbox.id)
        sandbox(f"echo {command} >small")
        assert 0 < take(sandbox)["size_bytes"] < 100_000


@pytest.mark.any_engine
def test_a_lost_index_costs_space_but_no_change(sandbox):
    sandbox("echo one >a; echo one >b")
    take(sandbox)
    (sandbox.vitro.home / "sandboxes" / sandbox.id / "snapshot.index").write_bytes(bytes(100))
    sandbox("rm a")
    assert fork(sandbox).output("ls") == "b\n"


@pytest.mark.kept_on("podman", "guest")
def test_a_stopped_sandbox_stays_stopped_and_its_fork_outlives_it(vitro, start):
    sandbox = start("--user=1000", "--read-only")
    sandbox("mkdir -m 700 private; echo one >private/a")
    vitro("stop", "--time=0", sandbox.id)
    take(sandbox)
    vitro("cp", "/dev/null", sandbox.at("later"))
    roll_back(sandbox)
    assert sandbox.inspect()["state"] == "stopped"
    child = fork(sandbox)
    changes = sandbox.changes()
    vitro("rm", sandbox.id)
    vitro("prune")
    vitro("restart", "--time=0", child.id)
    assert child.output("ls; cat private/a; stat -c %u private; echo two >private/a") == \
        "private\none\n1000\n"
    assert child.changes() == changes and labels(child) == ["fork"]
    roll_back(child)
    assert child.output("cat private/a") == "one\n"
    vitro("rm", child.id)
    assert layers(vitro) == []


def test_removing_snapshots_frees_their_layers(sandbox):
    for label in "one", "two":
        sandbox(f"echo {label} >a")
        take(sandbox, label)
    sandbox.vitro("snapshot", "rm", sandbox.id, "one")
    sandbox.vitro("snapshot", "rm", sandbox.id, "two")
    assert layers(sandbox.vitro) == []
    assert fork(sandbox).output("cat a") == "two\n"


def test_forks_have_the_settings_but_their_own_ports_log_and_memory(vitro, start, work):
    (work / "shared").mkdir()
    secret = {"TOKEN": "hunter2-hunter2"}
    sandbox = start("-eWORD=kept", "--secret=TOKEN", "-p0:80", "--tmpfs=/scratch", "--memory=64m",
                    "-vshared:/shared", program="ls /sandbox; echo up; sleep 1000", env=secret)
    sandbox("touch /scratch/a /sandbox/made")
    take(sandbox)
    (work / "shared/later").touch()
    assert "TOKEN" in vitro.error_text("fork", sandbox.id)
    assert "TOKEN" in vitro.error_text("rollback", sandbox.id)
    done = vitro("fork", "--count=2", "--from=1", sandbox.id, env=secret)
    forks = [Sandbox(vitro, id) for id in done.out.split()]
    assert len({box.host_port(80) for box in [sandbox, *forks]}) == 3
    assert forks[1].output("echo $WORD ${#TOKEN}; ls /shared; ls /scratch") == "kept 15\nlater\n"
    assert forks[0].inspect()["limits"] == sandbox.inspect()["limits"]
    forks[0].wait_for_log("up")
    assert vitro("logs", forks[0].id).out == "made\nup\n"


@pytest.mark.limits
def test_the_files_of_a_snapshot_count_against_the_disk_limit_until_they_are_removed(start):
    sandbox = start("--disk=8m")
    fill = "head -c 5000000 /dev/zero >{}"
    sandbox(fill.format("first"))
    take(sandbox)
    roll_back(sandbox)
    assert 5_000_000 <= sandbox.stats()["disk_bytes"] < 6_000_000
    assert sandbox.result(fill.format("second"))["limits"]["disk"]["reached"]
    sandbox("rm -f first second")
    assert not sandbox.result(fill.format("third"))["limits"]["disk"]["reached"]


def test_a_directory_of_a_snapshot_can_be_renamed_within_the_disk_limit(start):
    sandbox = start("--disk=8m")
    sandbox("mkdir -p d/e; head -c 5000000 /dev/zero >d/e/a")
    child = fork(sandbox)
    inode = child.output("echo two >d/b; stat -c %i d/b")
    assert child.output("mv d moved; stat -c %i moved/b") == inode, "mv had to copy"
    assert set(child.changes()) == {f"/sandbox/moved{rest}" for rest in ("", "/b", "/e", "/e/a")}


@pytest.mark.kept_on("podman", "guest")
def test_a_fork_has_the_project_as_its_parent_got_it_and_its_changes_apply(start, work):
    box = Project(start, work, {"edited": lines("e"), "deleted": "d\n",
                                "old/a": "a\n", "host": "h\n"})
    box("sed -i 1s/^/box/ edited; rm deleted")
    take(box.sandbox)
    box("rm -r old; mkdir old; echo b >old/b")
    box.on_host("echo later >host")
    patch, changes = box.patch(), box.sandbox.changes()
    child = copy.copy(box)
    child.sandbox = fork(box.sandbox)
    child.id = child.sandbox.id
    box.vitro("rm", "--force", box.id)
    box.vitro("prune")
    assert (child.patch(), child.sandbox.changes()) == (patch, changes)
    assert child("cat host; echo c >old/c").out == "h\n"
    assert child.apply()["applied"] == ["deleted", "edited", "old/a", "old/b", "old/c"]


def test_apply_after_a_rollback_undoes_nothing_on_the_host(start, work):
    box = Project(start, work, {"file": lines("f")})
    box("sed -i 1s/^/one/ file")
    box.apply()
    take(box.sandbox, "one")
    box("sed -i '$s/^/two/' file; echo new >added")
    box.apply()
    take(box.sandbox, "two")
    assert box.vitro("diff", "--patch", fork(box.sandbox, "--from=one").id).out == ""
    roll_back(box.sandbox, "one")
    box("sed -i 10s/^/three/ file")
    assert box.apply()["applied"] == ["file"]
    roll_back(box.sandbox, "two")
    assert box.apply()["applied"] == []
    assert all(word in box.read("file") for word in ("one", "two", "three"))
    assert box.read("added") == "new\n"


@pytest.mark.kept_on("docker")
def test_work_that_is_only_in_a_snapshot_is_kept_until_it_is_applied(start, work):
    box = Project(start, work, {"file": "old\n"})
    assert not take(box.sandbox, "clean")["unapplied"]
    box("echo idea >file")
    assert take(box.sandbox, "idea")["unapplied"]
    roll_back(box.sandbox, "clean")
    box("echo other >added")
    box.apply()
    box.vitro("stop", "--time=0", box.id)
    box.vitro("prune")
    assert [row["unapplied"] for row in box.vitro.report("ls")] == [True]
    assert "in its snapshot 'idea'" in box.vitro.error_text("rm", box.id)
    roll_back(box.sandbox, "idea")
    box.apply()
    box.vitro("rm", box.id)


def test_a_snapshot_counts_as_unapplied_until_later_files_are_applied(start, work):
    box = Project(start, work, {"file": "old\n"})
    box("echo draft >file")
    take(box.sandbox)
    box("echo old >file")
    assert "in its snapshot '1'" in box.vitro.error_text("rm", box.id)
    box("echo final >file")
    take(box.sandbox)
    roll_back(box.sandbox)
    box.apply()
    box.vitro("rm", box.id)


@pytest.mark.native
def test_export_and_commit_of_a_fork_have_the_files_of_its_snapshot(vitro, sandbox):
    sandbox("mkdir d; echo one >d/a; echo gone >d/b; rm /bin/yes")
    take(sandbox)
    sandbox("rm d/b")
    child = fork(sandbox)
    child("echo two >d/c")
    tree = trees.unpack(vitro("export", child.id).stdout)
    assert tree["sandbox/d/a"] == b"one\n" and not {"sandbox/d/b", "bin/yes"} & set(tree)
    vitro("commit", child.id, "first")
    grandchild = fork(vitro.start("--pull=never", "--image=first"))
    grandchild("rm -r d; mkdir d; echo three >d/new")
    last = fork(grandchild)
    last("echo four >d/newer")
    vitro("commit", last.id, "second")
    second = Launcher(vitro, "run", ["--pull=never", "--image=second"])
    assert second.output("cat d/*; ls /bin/yes 2>/dev/null; :") == "three\nfour\n"


@pytest.mark.any_engine
def test_only_a_sandbox_that_depends_on_layers_has_the_later_format(vitro, sandbox):
    def format_of(box):
        return json.loads((vitro.home / "sandboxes" / box.id / "record.json").read_text())["format"]

    take(sandbox)
    vitro("stop", "--time=0", sandbox.id)
    assert (format_of(sandbox), format_of(fork(sandbox))) == (1, 2)
    roll_back(sandbox)
    assert format_of(sandbox) == 2


@pytest.mark.any_engine
def test_mistakes_are_named_and_change_nothing(vitro, start):
    start("--name=box")
    assert "has no snapshots" in vitro.error_text("rollback", "box")
    vitro("snapshot", "create", "box", "taken")
    for words, message in [
        ("snapshot", "one of create, ls and rm"),
        ("snapshot create box taken", "already has a snapshot 'taken'"),
        ("snapshot create box ../x", "cannot be a snapshot's label"),
        ("snapshot rm box other", "has no snapshot 'other'"),
        ("rollback box other", "has no snapshot 'other'"),
        ("fork box --from=other", "has no snapshot 'other'"),
        ("fork box --name=box", "is taken"),
        ("fork box --name=../x", "cannot be a sandbox's name"),
        ("fork box --name=a --count=2", "cannot be used together"),
        ("fork box --count=0", "--count"),
    ]:
        assert message in vitro.error_text(*words.split())
    assert [row["state"] for row in vitro.report("ls")] == ["running"]


@pytest.mark.cluster
@pytest.mark.kept_on("kubernetes")
def test_kubernetes_refuses(vitro, sandbox):
    for words in ["snapshot", "create"], ["rollback"], ["fork"]:
        assert "kubernetes engine has no snapshots" in vitro.error_text(*words, sandbox.id)
