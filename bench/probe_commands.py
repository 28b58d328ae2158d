"""The commands and flags that a probe finds, against each program's own list of them."""

import json
import os
import shutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .figures import Figure
from .workspace import BenchError, Workspace, output_of

PROGRAMS = """apt apt-get busybox cargo ctr curl docker flask gio git go gpg grep ip journalctl jq
meson npm objdump openssl perf pip pipx restic rg rsync skopeo ssh svn systemctl tar tmux unzip wget
zstd""".split()
PATH = "/usr/bin:/usr/sbin:/usr/local/go/bin"
GOAL = 0.95
MIN_PROGRAMS = 20

# A command's path, and the name of a subcommand or a flag in it.
Item = tuple[str, str]


@dataclass
class Score:
    expected: int = 0
    reported: int = 0
    missed: list[Item] = field(default_factory=list)
    extra: list[Item] = field(default_factory=list)

    def add(self, other: "Score") -> None:
        self.expected += other.expected
        self.reported += other.reported
        self.missed += other.missed
        self.extra += other.extra

    def figure(self, name: str) -> Figure:
        found = self.expected - len(self.missed)
        precision = 1 - len(self.extra) / max(self.reported, 1)
        return Figure(name, f"{found / self.expected:.1%}", f">= {GOAL:.0%}",
                      found >= GOAL * self.expected,
                      f"{found}/{self.expected}, {precision:.0%} precise")


def _split(path: str) -> Item:
    parent, _, name = path.rpartition(" ")
    return parent, name


def _ancestors(path: str) -> list[str]:
    words = path.split()
    return [" ".join(words[:count]) for count in range(len(words) + 1)]


def _score_commands(expected: set[Item], report: Any) -> Score:
    """Precision counts only below the commands whose subcommands the list has."""
    names = {_split(entry["command"]): entry["aliases"] for entry in report["commands"]}
    spellings = {item: {item, *((item[0], alias) for alias in aliases)}
                 for item, aliases in names.items()}
    found = {spelling for group in spellings.values() for spelling in group}
    parents = {parent for parent, _ in expected}
    judged = [item for item in names if item[0] in parents]
    return Score(len(expected), len(judged), sorted(expected - found),
                 [item for item in judged if not spellings[item] & expected])


def _score_flags(expected: set[Item], report: Any) -> Score:
    """A command inherits flags. Precision counts only the kinds of name that the list has."""
    aliases = {f"{_split(entry['command'])[0]} {alias}".strip(): entry["command"]
               for entry in report["commands"] for alias in entry["aliases"]}
    found = {(flag["command"], name) for flag in report["flags"] for name in flag["names"]}
    # Some parsers' tables leave the "no-" to the parser.
    found |= {(path, name.replace("--no-", "--")) for path, name in found}
    missed = [(path, name) for path, name in sorted(expected) if not any(
        (above, name) in found for above in _ancestors(aliases.get(path, path)))]
    kinds = {(path, name.startswith("--")) for path, name in expected}
    judged = [flag for flag in report["flags"] if "--help" not in flag["names"] and any(
        (flag["command"], name.startswith("--")) in kinds for name in flag["names"])]
    extra = [(flag["command"], flag["names"][-1]) for flag in judged if not any(
        (above, spelling) in expected for above in _ancestors(flag["command"])
        for name in flag["names"] for spelling in (name, name.replace("--no-", "--")))]
    return Score(len(expected), len(judged), missed, extra)


def _sandbox_flags(program: str) -> list[str] | None:
    """Returns None if the program is not installed."""
    flags = ["--image", "host", "--pull", "never"]
    if shutil.which(program, path=PATH):
        return [*flags, "-e", f"PATH={PATH}"]
    if program != "cargo" or not shutil.which("rustc"):
        return None
    root = output_of(["rustc", "--print", "sysroot"]).strip()
    return [*flags, "--allow-path", root, "-v", f"{root}:/rust", "-e", f"PATH=/rust/bin:{PATH}"]


def _own_lists(workspace: Workspace, program: str, flags: list[str]) -> tuple[set[Item], set[Item]]:
    here = Path(__file__).parent
    text = output_of([workspace.vitro, "run", *flags, "--timeout", "10m", "--max-output", "16m",
                      "--allow-path", here, "--copy", f"{here}:/opt/bench",
                      "bash", "/opt/bench/command_lists.sh", program])
    rows = [line.split() for line in text.splitlines()]
    commands = {_split(" ".join(row[1:])) for row in rows if row[:1] == ["command"]}
    listed = {(" ".join(row[2:]), row[1]) for row in rows if row[:1] == ["flag"]}
    if not commands and not listed:
        raise BenchError(f"{program} gave no list of its own")
    return commands, listed


def _print_items(label: str, items: list[Item]) -> None:
    if items and os.environ.get("VITRO_BENCH_VERBOSE"):
        print(label, *(" ".join(item).strip() for item in items), sep=", ", file=sys.stderr)


def _installed_programs() -> dict[str, list[str]]:
    """Maps each to its flags for the sandbox."""
    chosen = os.environ.get("VITRO_BENCH_PROGRAMS", "").split()
    programs = {program: flags for program in chosen or PROGRAMS
                if (flags := _sandbox_flags(program))}
    absent = " ".join(program for program in chosen or PROGRAMS if program not in programs)
    if not chosen and len(programs) < MIN_PROGRAMS:
        raise BenchError(f"it needs {MIN_PROGRAMS} programs; install some of: {absent}")
    if absent:
        print(f"bench/run: not installed: {absent}", file=sys.stderr)
    return programs


def command_recall(workspace: Workspace) -> Iterator[Figure]:
    totals = {"commands": Score(), "flags": Score()}
    overclaimed = []
    for program, flags in _installed_programs().items():
        commands, listed = _own_lists(workspace, program, flags)
        report = json.loads(output_of(["sh", "-c", 'exec "$@" 2>/dev/null', "sh", workspace.vitro,
                                       "probe", "--json", *flags,
                                       "--out", workspace.directory / program, program]))
        scores = {"commands": _score_commands(commands, report),
                  "flags": _score_flags(listed, report)}
        for kind, score in scores.items():
            totals[kind].add(score)
            _print_items(f"{program} missed", score.missed)
            _print_items(f"{program} extra", score.extra)
            if score.expected:
                yield score.figure(f"probe {program}: {kind}")
        if report["complete"] and any(score.missed for score in scores.values()):
            overclaimed.append(program)
    for kind, score in totals.items():
        if score.expected:
            yield score.figure(f"probe, all programs: {kind}")
    yield Figure("probe: complete in spite of a miss", str(len(overclaimed)), "0", not overclaimed,
                 " ".join(overclaimed))
