"""Completion in the real shells, and the man pages."""

import re

import pytest

from support import PROJECT

SCRIPTS = PROJECT / "data/completions"
SHELLS = {
    "bash": (["bash", "--norc", "--noprofile"], f"source {SCRIPTS}/vitro.bash"),
    "zsh": (["zsh", "-f"], "mkdir fns; cp %s/vitro.zsh fns/_vitro; fpath+=($PWD/fns);"
            " autoload compinit; compinit -Du" % SCRIPTS),
    "fish": (["fish", "--no-config"], f"source {SCRIPTS}/vitro.fish"),
}

pytestmark = [
    pytest.mark.any_engine, pytest.mark.native, pytest.mark.tools,
    pytest.mark.trimmed_on("sanitized"),
]


def offers(vitro, *words):
    return [line.split("\t")[0] for line in vitro("--complete", *words).out.splitlines()]


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes_commands_flags_values_names_and_files(vitro, start, terminal, work, shell):
    argv, set_up = SHELLS[shell]
    start("--name", "workbench")
    (work / "settings.env").touch()
    lines = {
        "doc": "doctor",
        "image imp": "image import",
        "run --pids": "run --pids-limit",
        "run --engine=pod": "run --engine=podman",
        "run --network outb": "run --network outbound",
        "run --env-file sett": "run --env-file settings.env",
        "stop --json workb": "stop --json workbench",
    }
    terminal.resize(24, 400)
    vitro.spawn_tool("setsid", "--ctty", *argv, stdin=terminal.slave, stdout=terminal.slave,
                     stderr=terminal.slave, start_new_session=False,
                     env={"PATH": f"{vitro.path.parent}:/usr/bin", "HOME": str(work),
                          "TERM": "xterm"})
    terminal.type(f"{set_up}; echo set''up\n".encode())
    terminal.screen.until(b"setup")
    for number, typed in enumerate(lines):
        # Ctrl-A and Ctrl-E go to the start and the end of the line.
        terminal.type(f"vitro {typed}\t\x01echo \x05 >>typed; echo line''{number}\n".encode())
        terminal.screen.until(f"line{number}".encode())
    assert (work / "typed").read_text().splitlines() == [f"vitro {line}" for line in lines.values()]


def test_flags_are_not_offered_once_the_program_has_begun(vitro):
    assert "--json" in offers(vitro, "run", "--")
    assert vitro("--complete", "run", "ls", "--", status=1).out == ""
    assert vitro("--complete", "run", "--", "--", status=1).out == ""


def test_invalid_input_gets_no_completions(vitro):
    assert offers(vitro, "nonsense", "") == offers(vitro, "run", "--nonsense=") == []


def test_every_command_has_a_valid_man_page_with_all_its_flags(vitro, build):
    names = [[name] for name in offers(vitro, "")]
    names += [["image", name] for name in offers(vitro, "image", "")]
    overview = (build / "data/man1/vitro.1").read_text().replace("\\-", "-")
    for words in names:
        title = "-".join(["vitro", *words])
        page = build / f"data/man1/{title}.1"
        shown = re.sub(".\b", "", vitro.tool("mandoc", "-Tascii", "-Werror", page).out)
        assert f".BR {title} (1)" in overview
        assert set(offers(vitro, *words, "--")) <= set(re.findall("--[a-z-]+", shown))
