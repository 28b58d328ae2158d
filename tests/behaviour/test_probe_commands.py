"""Where a probe finds subcommands and flags, and when it calls its report complete."""

import gzip
import re

import pytest

from support import trees
from support.probing import probe

pytestmark = [pytest.mark.noexec, pytest.mark.any_engine, pytest.mark.any_user]
PLAIN = r"Usage: tool [options] FILE\n\nOptions:\n  -o, --out FILE  Write there\n"
LAYERED = r"""
case "$*" in
--help) printf 'Usage: tool COMMAND\n\nMost used commands:\n  add, a  Add one\n\n'
        printf 'Run "tool help -a" for all commands, and "tool options" for the flags.\n' ;;
'help -a') printf 'All commands\nadd    drop    publish\n' ;;
options) printf 'Options:\n  -q, --quiet  Say less\n  --home=DIR   Work there\n' ;;
version) printf 'Client:\n Version: 4.5\n' ;;
'add help') printf 'Usage: tool add [-f] NAME\n' ;;
'drop help') printf 'Usage: tool drop {one|all}\n' ;;
'drop one help' | 'drop all help') "$0" drop help ;;
'publish help') printf 'Send it away\n\nUsage: tool publish\n' ;;
*) exit 2 ;;
esac
"""
MANUAL = r""".TH TOOL 1
.SH NAME
tool \- does things
.SH OPTIONS
.TP
.BI \-\-depth " n"
Go that deep.
"""


@pytest.fixture
def explore(vitro, work, busybox):
    """Probes a script on the PATH, beside other files under /usr/local."""
    def run(script, *flags, files=None, image=busybox):
        files = {"bin/tool": f"#!/bin/sh\n{script}\n", **(files or {})}
        trees.make_programs(work / "prefix", files)
        copies = [word for name in files for word in ("--copy", f"prefix/{name}:/opt/t/{name}")]
        return probe(vitro, *image, "--timeout", "5m", "-e", "PATH=/opt/t/bin:/usr/bin:/bin",
                     *copies, *flags, "tool")

    return run


def flags_of(record):
    return {(flag["command"], *flag["names"]) for flag in record["flags"]}


def test_pointers_are_followed_to_a_complete_report(explore, work):
    trees.make_programs(work, {"tool/main.py": ""})
    record = explore(LAYERED)
    assert (record["command"], record["version"]) == (["tool"], "Version: 4.5")
    assert record["subcommands"] == ["add", "drop", "publish", "drop one", "drop all"]
    assert record["commands"][0] == {"command": "add", "aliases": ["a"], "description": "Add one"}
    assert record["commands"][2]["description"] == "Send it away"
    assert flags_of(record) == {("", "-q", "--quiet"), ("", "--home"), ("add", "-f")}
    assert record["flags"][1] == {
        "command": "", "names": ["--home"], "takes_value": True, "description": "Work there"}
    assert (record["complete"], record["unexplored"]) == (True, [])
    assert "- `--home` with a value: `Work there`\n" in record.text("report.md")


def test_skipped_command_is_listed_but_never_called(explore):
    record = explore(LAYERED, "--skip", "pub*", "--skip", "drop o*")
    assert {"publish", "drop one"} <= set(record["subcommands"])
    assert not any({"publish", "one"} & set(seen["argv"]) for seen in record.all(kind="call"))
    assert record["unexplored"] == [{"what": f"tool {name}", "why": "it matches --skip"}
                                    for name in ("publish", "drop one")]


@pytest.mark.parametrize("text, why", [
    (PLAIN, None),
    ("Have a nice day", "no help"),
    (PLAIN + r"\nSee tool(1) for details.\n", "not installed"),
    (PLAIN + r"\nFull documentation: https://tool.test/\n", "points to more"),
    (PLAIN + r"\nRun tool help advanced for the rest.\n", "lists no command"),
    (PLAIN + r"  +x  Trace\n", "not understood"),
    (PLAIN + r"  -n  Unless --force is given\n", "--force"),
    (PLAIN + r"\nFirst run `tool init`.\n", "no list has: init"),
    (r"Usage: tool HOST ACTION\n", "place for a command"),
    (r"Usage: tool [command [flags]]\n", "place for a command"),
    (r"Usage: tool FILE\n\nCommands:\n  mute  Has no help\n", "no help"),
])
def test_any_sign_of_more_keeps_the_report_incomplete(explore, text, why):
    record = explore(f"test \"$*\" = --help && printf '{text}'")
    assert [why in entry["why"] for entry in record["unexplored"]] == ([True] if why else [])
    assert record["complete"] == (why is None)


def test_manual_page_and_declared_completions_are_read(explore):
    record = explore(rf"printf '{PLAIN}\nSee tool(1) for details.\n'", files={
        "share/man/man1/tool.1.gz": gzip.compress(MANUAL.encode()),
        "share/fish/vendor_completions.d/tool.fish": "complete -c tool -l fish\n",
        "share/zsh/site-functions/_tool": "_arguments '--zsh[one more]'\n"})
    assert flags_of(record) == {("", "-o", "--out"), ("", "--depth"), ("", "--fish"), ("", "--zsh")}
    assert record["complete"]


def test_manual_page_that_was_not_read_or_names_more_keeps_the_report_incomplete(explore):
    record = explore(f"test \"$*\" = --help && printf '{PLAIN}'", files={
        "bin/tool-other": "", "share/man/man1/tool-other.1": MANUAL,
        "share/man/man1/tool.1": MANUAL + "It undoes \\-\\-flat.\n",
        "share/man/man1/tool-extra.1": MANUAL})
    assert [entry["what"] for entry in record["unexplored"]] == [
        "tool", "/opt/t/share/man/man1/tool-extra.1"]
    assert record["unexplored"][0]["why"].endswith("--flat")


@pytest.mark.tools
def test_generated_completions_run_in_the_sandbox(explore):
    record = explore(r"""
        case "$*" in
        'completion bash') echo '_t() { COMPREPLY=($(compgen -W "$(tool words)" -- "$2")); }'
                           echo 'complete -F _t tool' ;;
        words) echo completion secret --hidden ;;
        *) printf 'Usage: tool COMMAND\n\nCommands:\n  completion  Print a script\n' ;;
        esac""", image=["--image", "host"])
    assert record["subcommands"] == ["completion", "secret"]
    assert flags_of(record) == {("", "--hidden")}


@pytest.mark.tools
@pytest.mark.trimmed_on("sanitized")
def test_curl_has_all_the_flags_that_it_lists(vitro):
    listed = vitro.tool("/usr/bin/curl", "--help", "all").out
    record = probe(vitro, "--image", "host", "/usr/bin/curl")
    names = {name for flag in record["flags"] for name in flag["names"]}
    expected = set(re.findall(r"(?m)^ +(?:-., )?(--[-.\w]+)", listed))
    assert len(expected) > 200 and expected <= names
