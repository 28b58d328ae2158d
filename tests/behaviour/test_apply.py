"""`vitro diff --patch`, `vitro apply`, and what protects work that is not applied yet."""

import functools
import os
import re
from pathlib import Path

import pytest

from support import trees
from support.applying import Project, git, lines, state
from support.mcp import Server
from support.trees import Link

pytestmark = pytest.mark.trimmed_on("docker", "podman", "guest")
everywhere = pytest.mark.kept_on("docker", "podman", "kubernetes", "guest")


@pytest.fixture
def project(start, work):
    return functools.partial(Project, start, work)


@everywhere
def test_patch_passes_git_apply_and_apply_gives_the_same_tree(project):
    box = project({"edited": lines("e"), "deleted": "d\n", "old name": lines("r"), "tool": "t\n",
                   "picture": b"\0\1\2" * 99, "empty": "", "crlf": "a\r\nb\r\n", "same": "size",
                   "was-file": "f\n", "was-dir/deep/f": "g\n", "was-link": Link("edited"),
                   "to-link": "l\n", "remade/lost": "x\n", "remade/kept": "y\n"})
    box(r"""sed -i s/line\ 3$/three/ edited; rm deleted empty; chmod +x tool; printf SIZE >same
            mkdir sub; mv 'old name' 'sub/new name'; echo more >>'sub/new name'
            printf '\0\377' >>picture; printf '\0' >new.bin; : >new-empty; printf 'c\r\n' >>crlf
            echo hi >"$(printf 'a\nb"\\\303\251\377')"; printf 'no newline' >tail
            rm was-file; mkdir was-file; echo in >was-file/inner; rm -r was-dir; echo h >was-dir
            rm was-link to-link; echo file >was-link; ln -s edited to-link; mkfifo fifo
            rm -r remade; mkdir remade; echo y >remade/kept""")
    expected = box.patched_copy()
    assert b"rename from old name\nrename to sub/new name\n" in box.patch()
    assert box.apply("--dry-run")["applied"] and state(box.path) != expected
    box.apply()
    assert state(box.path) == expected
    assert expected["tool"] == (b"t\n", True) and expected["same"] == (b"SIZE", False)
    assert expected[os.fsdecode(b'a\nb"\\\xc3\xa9\xff')][0] == b"hi\n"
    assert "remade/lost" not in expected and "remade/kept" in expected
    assert box.patch() == b"" and box.apply()["applied"] == []


@everywhere
def test_host_edits_are_merged_and_never_undone(project):
    box = project({name: lines(name) for name in ("both", "host", "renamed", "moved", "dir/old")})
    box.on_host("""sed -i 1s/^/host/ both host renamed; chmod 640 both; echo >dir/new
                   mv moved elsewhere""")
    assert box("head -1 host").out == "host line 1\n"
    box("sed -i '$s/^/box/' both moved; mv renamed target; rm -r dir")
    assert box.apply()["applied"] == ["both", "dir/old", "elsewhere", "renamed", "target"]
    box("sed -i '$s/^/again/' both")
    box.apply()
    assert box.read("both") == f"host{lines('both', 19)}againboxboth line 20\n"
    assert box.read("host").startswith("hosthost") and box.read("target").startswith("hostrenamed")
    assert "boxmoved" in box.read("elsewhere") and os.listdir(box.path / "dir") == ["new"]
    assert trees.mode(box.path / "both") == 0o640


def test_conflicts_are_listed_and_nothing_is_written(project):
    names = ("lines", "gone-here", "gone-there", "moved", "dir/a", "parent/a", "fine")
    box = project({"binary": b"\0" + lines("b").encode(), **{name: lines(name) for name in names}})
    box("""sed -i 1s/^/box/ lines gone-here fine; echo >>binary; echo box >added; mv moved there
           rm -r gone-there dir; echo >dir; echo >parent/b""")
    box.on_host("""sed -i 1s/^/host/ lines gone-there binary; echo host >added; echo >dir/b
                   rm -r gone-here moved parent; echo >parent""")
    before = trees.fingerprint(box.path)
    report = box.apply(status=1)
    assert report["applied"] == [] and trees.fingerprint(box.path) == before
    assert sorted(report["conflicts"]) == ["added", "binary", "dir", "gone-here", "gone-there",
                                           "lines", "moved", "parent/b"]
    assert box.apply("fine")["applied"] == ["fine"]


def test_excluded_file_is_not_taken_for_one_that_the_host_renamed(project):
    box = project({"settings": lines("s"), "settings.local": lines("s")}, "--exclude", "*.local")
    box("echo box >>settings")
    box.on_host("rm settings")
    assert list(box.apply(status=1)["conflicts"]) == ["settings"]


def test_file_that_a_host_program_is_writing_is_a_conflict(project):
    box = project({"log": lines("log")})
    box("sed -i 1d log")
    with open(box.path / "log", "a") as writer:
        assert "open for writing" in box.apply(status=1)["conflicts"]["log"]
        writer.write("last\n")
    box.apply()
    assert box.read("log") == lines("log").removeprefix("log line 1\n") + "last\n"


@pytest.mark.kept_on("docker", "podman")
def test_nothing_outside_the_project_or_in_a_repository_changes(project, work):
    outside = trees.make(work / "outside", {"file": "safe\n"})
    box = project({"dir/file": "in\n", "linked/file": "in\n", ".git/config": "", "a": "a\n"})
    box(f"""rm -r dir; mkdir -p {outside}; ln -s {outside} dir; echo evil >dir/file
            echo evil >linked/new
            for name in .git .GIT 'sub/.git. ' git~1 "$(printf '.g\\342\\200\\214it')"; do
                mkdir -p "$name"; echo evil >"$name/config"; done""")
    box.on_host(f"rm -r linked; ln -s {outside} linked")
    before = trees.fingerprint(outside), trees.fingerprint(box.path / ".git")
    assert list(box.apply(status=1)["conflicts"]) == ["linked/new"]
    box("rm linked/new")
    report = box.apply(status=1)
    assert (report["applied"], list(report["held_back"])) == (["dir/file"], ["dir"])
    assert box.apply("dir")["applied"] == ["dir"]
    assert (trees.fingerprint(outside), trees.fingerprint(box.path / ".git")) == before
    assert sorted(os.listdir(box.path)) == [".git", "a", "dir", "linked"]
    assert box.vitro.error("apply", box.id, ".git/config")["kind"] == "refused"
    assert box.vitro.error("apply", box.id, "../outside")["kind"] == "usage"


@pytest.mark.kept_on("docker", "podman")
def test_what_the_host_would_run_is_held_back_until_it_is_named(project):
    box = project({"a": "a\n", "out": Link("/etc"), ".env": "TOKEN=host\n", "sub/b": "b\n"})
    box("""mkdir -p .github/workflows; echo x >.github/workflows/ci.yml; echo x >.envrc; echo >>a
           ln -s .. up; ln -s up/x chain; ln -s out/passwd through; ln -s .git/hooks hooks
           ln -s sub/top/.. later; ln -s sub .vscode; ln -s ../a sub/inside; echo box >.env""")
    report = box.apply(status=1)
    assert report["applied"] == ["a", "sub/inside"]
    assert sorted(report["held_back"]) == [".env", ".envrc", ".github/workflows/ci.yml", ".vscode",
                                           "chain", "hooks", "later", "through", "up"]
    assert box.apply(".github", status=1)["applied"] == []
    assert box.apply(".github/workflows/ci.yml", box.path / ".envrc")["applied"] == [
        ".envrc", ".github/workflows/ci.yml"]
    assert list(box.apply(".env", status=1)["conflicts"]) == [".env"]
    assert box.read(".env") == "TOKEN=host\n"


@pytest.mark.kept_on("docker")
def test_the_hosts_rules_say_what_is_ignored(project):
    box = project({".gitignore": "build/\n*.log\n", "build/tracked": "1\n", "build/old": "1\n",
                   "tracked.log": "1\n", "sub/.gitignore": "!keep.log\n", "code": "1\n"},
                  tracked=[".gitignore", "build/tracked", "tracked.log", "sub", "code"])
    box("""echo 2 | tee build/tracked build/old build/new tracked.log new.log hidden code \
               sub/keep.log sub/other.log
           printf 'hidden\\ncode\\n' >.gitignore; echo '* -diff' >.gitattributes""")
    assert sorted(box.changes()) == [".gitattributes", ".gitignore", "build/tracked", "code",
                                     "sub/keep.log", "tracked.log"]
    assert b"-1\n+2\n" in box.patch("code")
    assert sorted(box.changes("sub")) == ["sub/keep.log"]
    assert box.apply("build", "new.log")["applied"] == ["build/new", "build/old", "build/tracked",
                                                        "new.log"]


@pytest.mark.kept_on("docker")
def test_the_sandboxs_rules_hide_only_new_files(project):
    box = project({"old.tmp": "1\n", "out/old": "1\n", "gone.tmp": "1\n",
                   "sub/.gitignore": "!keep.tmp\n"}, tracked=["gone.tmp"])
    box.on_host("echo host >late.tmp")
    box(r"""printf '\357\273\277deps/\r\n*.tmp  \n/out\n#note\na/**/z\n' >.gitignore
            mkdir -p deps/x .venv/lib a/b sub/out; echo '*' >.venv/.gitignore; rm gone.tmp
            echo 2 | tee deps/x/y .venv/lib/y old.tmp new.tmp late.tmp out/old out/new '#note' \
                a/b/z sub/deps sub/keep.tmp sub/other.tmp sub/out/new""")
    assert sorted(box.changes()) == ["#note", ".gitignore", "gone.tmp", "late.tmp", "old.tmp",
                                     "out/old", "sub/deps", "sub/keep.tmp", "sub/out/new"]
    assert sorted(box.changes("deps", "new.tmp")) == ["deps/x/y", "new.tmp"]


@pytest.mark.parametrize("setting", ["index.version=2", "index.version=4", "core.splitIndex=true"])
def test_the_sandboxs_rules_do_not_hide_what_it_tracks(project, work, setting):
    box = project({"a": "1\n"})
    made = trees.make(work / "made", {".gitignore": "out\n", "out/added": "1\n",
                                      "out/intended": "2\n", "out/other": "3\n"})
    git(made, "init", "-q", "--template=")
    git(made, "-c", setting, "add", "--force", "out/added")
    git(made, "-c", setting, "add", "--force", "--intent-to-add", "out/intended")
    box.vitro("cp", made, box.sandbox.at("made"))
    unsure = ["made/out/other"] if "split" in setting else []
    assert sorted(box.changes()) == ["made/.gitignore", "made/out/added", "made/out/intended",
                                     *unsure]


def test_rules_are_read_as_git_reads_them(project, work):
    """The project is a subdirectory, so some rules come from above it."""
    top = trees.make(work / "top", {".gitignore": "*.log\ncache\n/app/lib/*\n", "mine": "*.swp\n"})
    git(top, "init", "-q")
    git(top, "config", "core.excludesFile", top / "mine")
    git(top, "config", "core.ignoreCase", "true")
    (top / ".git/info/exclude").write_text("*.tmp\n!b.swp\n")
    box = project({"data/.gitignore": "!*.log\n!cache\n", "lib/.gitignore": "!a\\ b\n"},
                  name="top/app")
    box("""mkdir cache data/cache
           touch a.LOG a.swp b.swp a.tmp cache/a data/a.log data/cache/a 'lib/a b' lib/c""")
    assert sorted(box.changes()) == ["b.swp", "data/a.log", "data/cache/a", "lib/a b"]


def test_rules_of_a_submodule_and_of_a_directory_without_git(project, work):
    nested = trees.make(work / "project/nested", {"tracked.log": "1\n", ".gitignore": "*.o\n"})
    git(nested, "init", "-q")
    git(nested, "add", ".")
    box = project({".gitignore": "*.log\n"})
    box("echo 2 | tee a.log a.o nested/tracked.log nested/a.log nested/a.o")
    assert sorted(box.changes()) == ["a.o", "nested/a.log", "nested/tracked.log"]


def test_terminal_shows_every_character(project, terminal):
    box = project({"code": "a\nb\n", "picture": b"\0\1\2\3"})
    box(r"""printf 'a\r\nb\nevil\033[2K\342\200\256\0\n' >code; printf '\0\4' >picture
            echo >"$(printf 'x\033[1A')" """)
    paging = box.vitro.under("env", "TERM=xterm", "NO_COLOR=", "PAGER=sed s/^/paged:/")
    shown = terminal.show(paging, "diff", "--patch", box.id)
    assert "paged:\x1b[32m+evil\\x1b[2K\\u202e\\x00\x1b[m" in shown and "+a\\r\x1b[m" in shown
    assert "Binary file: 2 bytes, was 4" in shown
    assert "\x1b" not in re.sub(r"\x1b\[\d*m", "", shown)


def test_diff_takes_paths_and_counts_lines(project):
    box = project({"src/a": lines("a"), "b": lines("b")})
    box("sed -i '1,2d; 3s/^/x/' src/a; mv b c; echo >/tmp/other")
    assert box.vitro("diff", box.id, "src").out == f"modified  {box.path}/src/a\n"
    assert box.vitro("diff", "--stat", box.id).out == (
        " b => c |   0\n src/a  |   4 +---\n 2 files changed, 1 insertion(+), 3 deletions(-)\n")
    assert box.vitro.error("apply", box.id, "srcc")["kind"] == "no_such_path"


def test_sandbox_without_a_project_has_nothing_to_apply(vitro, sandbox, run):
    assert "--project" in vitro.error_text("apply", sandbox.id)
    assert "--project" in run.error_text("true", "--apply")


def test_file_that_is_too_large_is_named(project):
    box = project({"a": ""})
    box("dd if=/dev/null of=huge bs=1 seek=2000000000 2>/dev/null")
    assert "huge" in box.vitro.error_text("apply", box.id)


@pytest.mark.root
def test_root_keeps_the_owner(project):
    box = project({"a": "1\n"})
    box.on_host("chown -R 1234:1234 .; chmod 4650 a")
    box("echo 2 >a; chmod +x a; mkdir new; echo >new/b")
    box.apply()
    assert {(box.path / name).stat().st_uid for name in ("a", "new", "new/b")} == {1234}
    assert trees.mode(box.path / "a") == 0o750


@pytest.mark.persistent
@pytest.mark.kept_on("podman", "guest")
def test_unapplied_work_is_not_removed_by_accident(project, vitro):
    def unapplied():
        return [row["unapplied"] for row in vitro.report("ls")]

    box = project({".gitignore": "*.o\n", "a": "1\n"})
    box("echo >a.o; touch a")
    assert unapplied() == [False]
    box("echo 2 >a")
    assert unapplied() == [True] and vitro("ls").out.endswith(" yes\n")
    vitro("stop", box.id)
    assert "--force" in vitro.error_text("rm", box.id)
    assert vitro.report("prune")["sandboxes"] == []
    assert box.apply()["applied"] == ["a"] and unapplied() == [False]
    vitro("cp", box.path / "a", box.sandbox.at("b"))
    assert unapplied() == [True]
    box.apply()
    assert len(vitro.report("prune")["sandboxes"]) == 1


@pytest.mark.kept_on("docker", "kubernetes")
def test_run_applies_and_writes_a_patch(run, work):
    path = trees.make(work / "project", {"a": "1\n"})
    run("echo 2 >a; exit 3", "--project", path, "--apply", "--patch", "out.patch", status=3)
    assert (path / "a").read_text() == "2\n" and "-1\n+2\n" in (work / "out.patch").read_text()


def test_run_says_what_it_discards_and_saves_what_it_cannot_apply(run, work):
    path = trees.make(work / "project", {"a": "1\n", ".gitignore": "*.o\n"})
    assert run("echo >a.o", "--project", path).err == ""
    assert "discarded the changes to 1 file" in run("echo 2 >a", "--project", path).err
    for script, status in (("echo 2 >.envrc", 1), ("echo 2 >a; kill -9 $$", 137)):
        done = run(script, "--project", path, "--apply", status=status, env={"TMPDIR": str(work)})
        assert "+2\n" in Path(re.search(r"saved in (.*)", done.err)[1]).read_text()
    assert trees.read(path) == {"a": b"1\n", ".gitignore": b"*.o\n"}


def test_mcp_server_saves_the_work_of_a_sandbox_that_it_removes(vitro, busybox, work):
    path = trees.make(work / "project", {"a": "1\n"})
    server = Server(vitro, *busybox, "--project", path, env={"TMPDIR": str(work)})
    server.run("echo 2 >a", sandbox=server.create_sandbox())
    assert "saved in" in server.running.finish(0).err
    assert ["-1\n+2\n" in patch.read_text() for patch in work.glob("*.patch")] == [True]


@pytest.mark.cluster
@pytest.mark.kept_on("kubernetes")
def test_pod_is_not_deleted_with_unapplied_work(project, vitro, busybox):
    box = project({"a": "1\n"})
    box("echo 2 >a")
    assert "unapplied work" in vitro.error_text("stop", box.id)
    assert "--ttl" in vitro.error_text("start", *busybox, "--project", box.path, "--ttl", "1h")
    box.apply()
    vitro("stop", box.id)
    vitro("rm", box.id)
