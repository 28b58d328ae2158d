"""A probe of a command line that needs no build: its sandbox, its bounds and its record."""

import os
import re
import signal

import pytest

from support import trees
from support.timing import wait_for, with_deadline
from support.probing import probe, record_of

pytestmark = [pytest.mark.noexec, pytest.mark.trimmed_on("docker", "podman", "guest")]
TOOL = r"""
case "$*" in
--help) printf 'Usage: tool COMMAND\n\nCommands:\n  init    Start\n  remote  Others\n\n'
        echo 'Reads $TOOL_HOME.' ;;
--version) echo 'tool 1.2.3' ;;
'remote --help') printf 'Usage: tool remote\n\nCommands:\n  add  One more\n' ;;
*--help) echo "Usage: tool $1" ;;
init) test -e ~/.toolrc; echo made > /output/made ;;
'') wc -c ;;
*) echo "no such thing: $*" >&2; exit 2 ;;
esac
"""
BY_ARGUMENT = 'test "$1" = -c && eval "$2"'
STALLING = 'test "$1" = stall && { echo stalling; touch /output/early; sleep 600; }'


@pytest.fixture
def flags_for(work, busybox):
    """The flags that probe a shell script."""
    def make(script):
        trees.make_programs(work, {"tool": f"#!/bin/sh\n{script}\n"})
        return [*busybox, "--copy", "tool", "/sandbox/tool"]

    return make


@pytest.fixture
def explore(vitro, flags_for):
    return lambda script, *flags, **options: probe(vitro, *flags, *flags_for(script), **options)


@pytest.mark.kept_on("docker", "podman", "guest")
def test_command_line_is_explored(explore, vitro, work):
    record = explore(TOOL, "--timeout", "5m", "--strict", "--run", """say 'a b' "c\\"d" $HOME ''""")
    assert record.directory == work / "workspace/raw/runtime"
    assert (record["status"], record["runs"], record["complete"]) == ("ok", True, True)
    assert record["subcommands"] == ["init", "remote", "remote add"]
    assert record["environment"] == ["TOOL_HOME"]
    assert record["version"] == "tool 1.2.3" and record.text("cli/version.txt") == "tool 1.2.3\n"
    assert record.text("cli/help.txt").startswith("Usage: tool COMMAND\n")
    assert record.call("remote", "add", "--no-such-flag")["exit_code"] == 2
    assert record.call("say", "a b", 'c"d', "$HOME", "")["purpose"] == "user"
    fed = [record.text(seen["file"]) for seen in record.all(argv=record["command"])]
    assert fed[0].count("\n0\n") == 1 and fed[1].count("\n0\n") == 0

    assert record.call("init")["changes"] == [
        {"path": "/output/made", "change": "added", "type": "file"}]
    assert record.call("--help")["changes"] == record.call("remote")["changes"] == []
    assert record.call("init")["config_files"] == [{"path": "/root/.toolrc", "found": False}]
    assert os.listdir(record.directory / "output") == ["made"]
    assert "- `remote add`: `One more`\n" in record.text("report.md")
    assert record.text("crash-log.txt") == ""
    assert "vitro: exploring\n" in record.said
    assert vitro.report("ls") == []


def test_sandbox_has_the_promised_shape_and_can_be_kept(vitro, flags_for):
    flags = ["probe", "--keep", "--run", "-c 'echo kept > /output/note'", *flags_for(BY_ARGUMENT)]
    name = vitro(*flags).out.strip()
    assert re.fullmatch("probe-[0-9a-f]{16}", name)
    limits = vitro.report("inspect", name)["limits"]
    assert (limits["memory"]["value"], limits["pids"]["value"]) == (2 << 30, 256)
    seen = vitro("exec", name, "sh", "-c", "cat /output/note; touch /bin/x 2>&1; "
                 "grep ' /tmp ' /proc/mounts | tail -n 1; grep -c : /proc/net/dev").out.splitlines()
    assert seen[0] == "kept" and "Read-only" in seen[1] and seen[3:] == ["1"]
    assert {"noexec", "nosuid", "size=262144k"} <= set(re.split("[ ,]", seen[2]))
    assert vitro(*flags).out.strip() == name
    assert [sandbox["name"] for sandbox in vitro.report("ls")] == [name]


def test_files_come_out_masked_and_redirect_nothing(explore, work):
    trees.make_programs(work, {"outside/precious": "mine"})
    script = f"""
        echo "$TOKEN"; cd /output; echo "is $TOKEN." > "$TOKEN.txt"; test -e report.md && exit
        echo forged > report.md; ln report.md twin; ln -s ../report.md up; ln -s "$TOKEN" named
        ln -s {work}/outside cli; mkdir -p /tmp/a/b; echo "$TOKEN" > /tmp/a/b/c.log; : > /tmp/d"""
    flags = ["--secret", "TOKEN", "--out", "out", "--extract", "/tmp/**/*.log",
             "--extract", "/srv/t*", "--extract", "/srv/*.none"]
    record = explore(script, *flags, env={"TOKEN": "hush123"})
    assert record.text("output/***.txt") == "is ***.\n"
    assert record.text("output/twin") == "forged\n"
    assert record.text("report.md").startswith("# Probe report")
    assert os.readlink(record.directory / "output/up") == "../report.md"
    extracted = record.directory / "extracted"
    assert sorted(str(path.relative_to(extracted)) for path in extracted.rglob("*")
                  if path.is_file()) == ["srv/tree/branch/twig", "srv/tree/leaf", "tmp/a/b/c.log"]
    assert record["notes"] == ["nothing matches /srv/*.none"]
    for path in record.directory.rglob("*"):
        held = os.readlink(path).encode() if path.is_symlink() else (
            path.read_bytes() if path.is_file() else b"")
        assert b"hush123" not in os.fsencode(path) + held

    trees.make_programs(record.directory, {"my-notes": "mine"})
    again = explore("mkdir -p /output/cli; echo new > /output/cli/precious", "--out", "out")
    assert os.listdir(again.directory / "output") == ["cli"] and again.text("my-notes") == "mine"
    assert (work / "outside/precious").read_text() == "mine"


def test_output_of_the_target_is_never_interpreted(vitro, flags_for, work):
    script = r"""
        printf 'tool 1 \033]0;x\007 `<b>`\n```\n# Heading\nUsage: tool\nCommands:\n'
        printf '  one  Fine\n  ../../up  No\n  /abs  No\n  --flag  No\n  a/b  No\n  two:x  Fine\n'
        touch "$(printf '/output/`\033[2J\n# x')" """
    done = vitro("probe", "--out", "out", "--run", "'../\033[2J'", *flags_for(script))
    assert "Subcommands: one, two:x\n" in done.out and "\033" not in done.out + done.err
    assert all(re.fullmatch(r"[-\w]+\.txt", name) for name in os.listdir(work / "out/cli"))
    page = (work / "out/report.md").read_text()
    assert not re.search("[\0-\t\v-\x1f]", page)
    outside_code = re.sub(r"^    .*|`[^`\n]+`", "", page, flags=re.MULTILINE)
    assert not re.search("[`<]|# Heading|# x", outside_code)


def test_help_that_never_ends_is_kept_as_partial(explore):
    script = "echo Usage: tool; while :; do seq 1000; sleep 0.1; done"
    record = with_deadline(
        lambda seconds: explore(script, "--timeout", seconds, "--max-output", "1k"),
        lambda record: all("\n1\n" in record.text(seen["file"])
                           for seen in record.all(kind="call")))
    assert [(seen["outcome"], seen["partial"]) for seen in record.all(kind="call")] == [
        ("timeout", True)] * 3
    assert record.text("cli/help.txt").startswith("Usage: tool\n")
    assert record.text("cli/help.txt").endswith("[vitro: partial output: the program timed out]\n")
    assert record["notes"] == ["exploring stopped after 3 timeouts in a row"]
    assert not record["complete"]


def test_nesting_without_end_stops_at_the_bound(explore):
    record = explore(r'test $# = 0 || printf "Usage: tool\nCommands:\n  level%s  Deeper\n" $#')
    assert record["subcommands"] == ["level1", "level1 level2", "level1 level2 level3"]
    assert not record["complete"] and "3 levels" in record["notes"][0]


@pytest.mark.kept_on("docker", "podman")
@pytest.mark.limits
def test_crash_and_oom_are_logged_and_exploring_goes_on(explore):
    record = explore(BY_ARGUMENT, "--memory", "64m",
                     "--run", "-c 'echo dying; echo 1 > /output/before; kill -SEGV $$'",
                     "--run", "-c 'exec guest alloc 256'", "--run", "-c 'echo 2 > /output/after'")
    assert [seen["outcome"] for seen in record.all(purpose="user")] == ["signaled", "oom", "exited"]
    assert re.search(r"\(SEGV\).*\ndying\n.*out of memory", record.text("crash-log.txt"), re.DOTALL)
    assert record["restarts"] == 1
    assert sorted(os.listdir(record.directory / "output")) == ["after", "before"]


def test_program_that_does_not_start_fails_only_if_strict(vitro, busybox):
    record = probe(vitro, *busybox, "--strict", "nope", status=1)
    assert record["runs"] is False and "does not start" in record.said
    assert [seen["outcome"] for seen in record.all(kind="call")] == ["not_found"]


def test_probes_run_side_by_side_but_share_no_directory_and_can_be_interrupted(vitro, flags_for,
                                                                               work):
    flags = ["--timeout", "5m", "--run", "stall", *flags_for(STALLING)]
    running = {out: vitro.spawn("probe", "--json", "--keep", "--out", out, *flags) for out in "ab"}
    for out in running:
        wait_for(lambda: list((work / out).glob("cli/*-help.txt")), "the first call")
    names = {sandbox["name"] for sandbox in vitro.report("ls")}
    assert len(names) == 2
    for name in names:
        wait_for(lambda: "/output/early" in vitro("diff", name).out, "the last call")
    assert vitro.error("probe", "--out", "a", *flags)["kind"] == "name_taken"
    for one in running.values():
        one.signal(signal.SIGINT)
        record = record_of(one.finish(130))
        assert record["status"] == "cancelled" and record["sandbox"] in names
        assert "stalling" in record.output("stall") and (record.directory / "output/early").exists()
    assert vitro.report("ls") == []


@pytest.mark.any_engine
def test_no_usable_engine_is_skipped(vitro, flags_for):
    absent = {"VITRO_DOCKER": "/nonexistent/docker"}
    record = probe(vitro, "--engine", "docker", *flags_for(""), env=absent)
    assert record["status"] == "skipped" and record["message"] in record.said
    assert probe(vitro, "--engine", "docker", "--strict", "--base", "host", "/bin/sh", env=absent,
                 status=1)["status"] == "skipped"


@pytest.mark.any_engine
def test_usage_error_loses_nothing(vitro, explore, flags_for, work):
    trees.make_programs(work, {"Dockerfile": "mine"})
    assert vitro.error("probe", "--out", ".", *flags_for(""))["kind"] == "refused"
    assert (work / "Dockerfile").read_text() == "mine"
    record = explore("")
    for flags, words in [(["--pull", "never", "./missing"], "missing"), ([], "TARGET"),
                         (["--run", "'a", "x"], "quote"),
                         (["--path", "x", "x"], "--path"), (["--out", "tool/x", "x"], "tool/x")]:
        assert words in vitro.error_text("probe", *flags)
    assert record.text("report.md")
