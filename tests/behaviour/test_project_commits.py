"""`apply` fetches the commits that were made in a sandbox."""

import hashlib
import struct
import zlib

import pytest

from support import trees
from support.repositories import Developer

pytestmark = [pytest.mark.host_paths, pytest.mark.trimmed_on("docker", "podman", "guest")]


class Session:
    """A sandbox named "work" on the developer's project. Calling it runs a script inside."""

    def __init__(self, developer):
        self.vitro, self.host = developer.vitro, developer.shell
        self.sandbox = developer.start()

    def __call__(self, script, **options):
        return self.sandbox.output(f"set -e; {script}", **options).strip()

    def commit(self, flags=""):
        return self(f"echo more >>file; git commit -qam inside {flags}; git rev-parse HEAD")

    def apply(self, *args, status=0):
        return self.vitro.report("apply", "work", *args, status=status)

    def branches(self, directory="project"):
        listed = self.host("git for-each-ref --format='%(refname:short) %(objectname)' "
                           "refs/heads/vitro/", directory)
        return dict(line.split() for line in listed.splitlines())

    def has_unapplied(self):
        return self.vitro.report("ls")[0]["unapplied"]

    def refusal(self):
        report = self.apply(status=1)
        assert report["branch"] is None and self.has_unapplied()
        return {held["path"]: held["reason"] for held in report["held_back"]}


@pytest.fixture
def developer(vitro):
    return Developer(vitro)


@pytest.fixture
def inside(developer):
    developer.repository()
    return Session(developer)


@pytest.mark.kept_on("docker", "podman", "guest")
def test_commits_reach_a_branch_and_nothing_else_changes(developer, inside):
    inside.host("for name in reference-transaction post-update; do "
                "printf '#!/bin/sh\\ntouch ran' >.git/hooks/$name; chmod +x .git/hooks/$name; done")
    before = developer.git_files()
    tip = inside("git commit -q --allow-empty -m empty; git rev-parse HEAD")
    assert inside.has_unapplied()
    assert inside.apply("--dry-run")["branch"] == "vitro/work"
    assert developer.git_files() == before
    inside.vitro("stop", "work")
    assert "vitro/work" in inside.vitro("apply", "work").out
    assert inside.branches() == {"vitro/work": tip} and not inside.has_unapplied()
    assert before.items() < developer.git_files().items()
    assert inside.host("git fsck --strict; git status --porcelain") == ""


def test_looking_around_is_no_commit(inside):
    inside("git status; git checkout -qb other; git tag v1; git gc -q")
    assert inside.apply()["branches"] == [] and not inside.has_unapplied()


def test_the_branch_follows_more_commits_an_amend_and_a_repack(inside):
    for flags in ("", "", "--amend"):
        tip = inside.commit(flags)
        assert inside.apply()["branch"] == "vitro/work"
        assert inside.branches() == {"vitro/work": tip}
        inside.host("git pack-refs --all")
    assert len(inside.host("git reflog vitro/work").splitlines()) == 3
    tip = inside.commit()
    inside("git gc -q")
    inside.apply()
    assert inside.branches() == {"vitro/work": tip} and inside.host("git fsck --no-dangling") == ""


def test_a_conflict_or_a_named_path_fetches_nothing(inside):
    inside.commit()
    inside.host("echo mine >>file")
    assert inside.apply(status=1)["branch"] is None
    assert inside.apply("lib")["branch"] is None and inside.branches() == {}


def test_the_users_commit_and_checked_out_branch_stay(inside):
    inside.commit()
    inside.apply()
    mine = inside.host("""mine=$(git commit-tree -p vitro/work -m mine vitro/work^{tree})
                          git branch -f vitro/work $mine; echo $mine""")
    assert inside.apply()["branch"] == "vitro/work"
    second = inside.commit()
    assert inside.apply()["branch"] == "vitro/work+2"
    inside.host("git worktree add -q ../tree vitro/work+2")
    third = inside.commit()
    inside.apply()
    assert inside.branches() == {"vitro/work": mine, "vitro/work+2": second, "vitro/work+3": third}


def test_an_earlier_sandboxs_branch_is_only_added_to(developer):
    developer.repository()
    earlier = developer.shell("git branch vitro/work; git rev-parse HEAD")
    inside = Session(developer)
    tip = inside.commit()
    assert inside.apply()["branch"] == "vitro/work"
    inside("git reset -q --soft HEAD~2; git commit -qm squashed")
    assert inside.apply()["branch"] == "vitro/work+2"
    assert inside.branches()["vitro/work"] == tip != earlier


def test_other_branches_stashes_tags_and_submodules_are_fetched(developer):
    developer.repository("origin")
    developer.repository()
    developer.shell("git submodule -q add ../origin sub; git commit -qm submodule")
    inside = Session(developer)
    inside("""
        git checkout -qb fix/it; git commit -q --allow-empty -m fix; git tag -am a on-branch
        git checkout -q --detach main; git commit -q --allow-empty -m tagged; git tag -am a alone
        git checkout -q main; for n in 1 2; do echo $n >file; git stash -q; done
        git submodule -q absorbgitdirs; git -C sub commit -q --allow-empty -m sub
    """)
    assert inside.has_unapplied() and inside.apply()["branch"] is None
    assert inside.branches() == {
        f"vitro/work+{name}": inside(f"git rev-parse {ref}") for name, ref in {
            "fix-it": "fix/it", "tags-alone": "alone^{}", "stash-1": "stash@{1}",
            "stash-2": "stash"}.items()}
    assert inside.branches("project/sub") == {"vitro/work": inside("git -C sub rev-parse HEAD")}
    assert not inside.has_unapplied()


@pytest.mark.parametrize("layout", [
    "git -C origin config extensions.worktreeConfig true; git -C origin worktree add -q ../project",
    "git clone -q --depth 1 file://$PWD/origin project",
    "git -C origin config uploadpack.allowFilter true;"
    "git -C origin mv lib/code lib/absent; echo 1 >origin/lib/code; git -C origin add .;"
    "git -C origin commit -qm third; git clone -qn --filter=blob:none file://$PWD/origin project;"
    "cd project; git sparse-checkout set --no-cone /file /lib/code; git checkout -q",
], ids=["worktree", "shallow", "partial"])
def test_commits_are_fetched_to_any_kind_of_clone(developer, layout):
    developer.repository("origin")
    developer.shell(layout, ".")
    inside = Session(developer)
    inside("echo 2 >>lib/code")
    tip = inside.commit()
    inside.apply()
    assert inside.branches() == {"vitro/work": tip} and inside.host("git fsck") == ""


def test_a_parent_that_the_host_has_pruned_comes_from_the_copy(inside):
    tip = inside.commit()
    inside.host("git commit -q --amend -m new; git reflog expire --expire=now --all; git prune")
    inside.apply()
    assert inside.branches() == {"vitro/work": tip} and inside.host("git fsck") == ""


def test_a_one_shot_run_brings_its_commits_or_says_that_they_are_lost(developer):
    developer.repository()
    script = "git commit -q --allow-empty -m once"
    assert "discarded" in developer.run(script).err
    assert "discarded the commits" in developer.run(script, "--patch", "out").err
    assert "discarded" not in developer.run(script, "--apply").err
    assert developer.shell("git log -1 --format=%s --branches=vitro") == "once"


def test_commits_that_cannot_be_fetched_are_named(developer):
    developer.repository(flags="--object-format=sha256")
    inside = Session(developer)
    inside.commit()
    inside("git clone -q --no-local . clone; git init -q new; cd new;"
           "git -c user.name=a -c user.email=b commit -q --allow-empty -m new")
    refusal = inside.refusal()
    assert sorted(refusal) == [".git", "new/.git"] and "SHA-256" in refusal[".git"]
    assert "more" in inside.host("cat file")


def test_a_branch_named_vitro_is_left_alone(inside):
    inside.commit()
    inside.host("git branch vitro; git pack-refs --all")
    assert "named vitro" in inside.refusal()[".git"]


def test_only_a_lock_that_vitro_left_is_removed(inside):
    inside.commit()
    inside.host("mkdir .git/refs/heads/vitro; touch .git/refs/heads/vitro/work.lock")
    assert "work.lock" in inside.vitro.error_text("apply", "work")
    inside.host("chmod +t .git/refs/heads/vitro/work.lock")
    assert inside.apply()["branch"] == "vitro/work"


class Objects(dict):
    """Files for .git, made without Git's checks."""

    def add(self, kind, data, stored=None):
        name = hashlib.sha1(b"%s %d\0%s" % (kind, len(data), data)).hexdigest()
        self[f"objects/{name[:2]}/{name[2:]}"] = zlib.compress(
            stored or b"%s %d\0%s" % (kind, len(data), data))
        return name

    def tree(self, *entries):
        return self.add(b"tree", b"".join(f"{entry}\0".encode() + bytes.fromhex(name)
                                          for entry, name in entries))

    def holding(self, *entries, stored=None):
        blob = self.add(b"blob", b"text" * bool(stored), stored)
        return self.tree(*((entry, self.tree(("100644 a", blob)) if entry[0] == "4" else blob)
                           for entry in entries))

    def multiplied(self):
        tree = self.holding("100644 a")
        for _ in range(30):
            tree = self.tree(("40000 a", tree), ("40000 b", tree))
        return tree

    def with_huge_delta(self):
        delta = b"\1\x80\x80\x80\x80\x40"
        self["objects/pack/pack-a.pack"] = (b"PACK" + struct.pack(">IIB", 2, 1, 0x70 | len(delta))
                                            + bytes(20) + zlib.compress(delta) + bytes(20))
        return self.holding("100644 a")


BAD_TREES = [
    ("named .git", lambda objects: objects.holding("40000 .git")),
    ("named .git", lambda objects: objects.tree(
        ("40000 a", objects.holding("100644 .G\u200cit. ")))),
    ("named .git", lambda objects: objects.holding("40000 a\\GIT~1")),
    ("named .gitmodules", lambda objects: objects.holding("120000 .gitmodules")),
    ("not that of a file", lambda objects: objects.holding("40000 ..")),
    ("not that of a file", lambda objects: objects.holding("100644 a/b")),
    ("twice", lambda objects: objects.holding("120000 a", "100644 a.b", "40000 a")),
    ("is missing", lambda objects: objects.tree(("100644 a", "12" * 20))),
    ("wrong type", lambda objects: objects.tree(("100644 a", objects.holding("100644 a")))),
    ("does not match", lambda objects: objects.holding("100644 b", stored=b"blob 5\0other")),
    ("over the limit", lambda objects: objects.holding("100644 c", stored=b"blob 9999999999\0")),
    ("too many files", Objects.multiplied),
    ("over the limit", Objects.with_huge_delta),
]


@pytest.mark.kept_on("docker", "podman")
def test_bad_objects_never_reach_the_repository(developer, inside):
    before = developer.git_files()
    for fault, make_tree in BAD_TREES:
        objects = Objects()
        person = "a <b> 1 +0000"
        commit = f"tree {make_tree(objects)}\nauthor {person}\ncommitter {person}\n\n"
        objects["refs/heads/main"] = objects.add(b"commit", commit.encode()).encode()
        inside("tar x -C .git", input=trees.pack(objects))
        assert fault in inside.apply(status=1)["held_back"][0]["reason"]
    assert developer.git_files() == before
