"""What an audit costs: against Docker's export, by the image's size, and in watching."""

import io
import json
import tarfile
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from . import turns
from .engines import private_engines
from .figures import Figure, duration, size, speed_up
from .images import debian, peak_memory
from .workspace import BenchError, Command, Workspace, output_of

ROUNDS = 7
SHORT_ROUNDS = 100
IMAGE = "localhost/debian:bench"
THREE_CHANGES = "echo a > /tmp/a; echo b >> /etc/issue; rm /etc/issue.net"
PACKAGES = 100
FILES_EACH = 50
WITH_SCRIPTS = 3
SOURCES = 60
MANY_FILES = 100_000

# The supervisor is PID 1, and a command's own usage leaves it out.
WITH_SUPERVISOR = ["sh", "-ec", 'cat /proc/1/schedstat; "$@"; cat /proc/1/schedstat', "-"]

BY_EXPORT = """set -e -o pipefail
id=$(docker create --pull=never --network=none "$1" sh -c "$2")
docker export "$id" | tar -t | sort > "$3/before"
docker start --attach "$id"
docker export "$id" | tar -t | sort > "$3/after"
comm -3 "$3/before" "$3/after" | grep -q tmp/a
docker rm "$id" > /dev/null
"""


def _audit(workspace: Workspace, *words: str | Path) -> Command:
    return [workspace.vitro, "audit", "--json", "--pull", "never", *words]


def _require_changes(command: Command, count: int) -> None:
    seen = sum(json.loads(output_of(command))["counts"].values())
    if seen != count:
        raise BenchError(f"the audit saw {seen} changes, not {count}")


def against_export(workspace: Workspace) -> Iterator[Figure]:
    """three changes on Debian, against Docker's export and against busybox; needs root"""
    archive, small = debian(workspace), workspace.directory / "busybox.tar"
    (workspace.busybox / "etc").mkdir()
    for name in ("issue", "issue.net"):
        (workspace.busybox / "etc" / name).write_text("busybox\n")
    output_of(["tar", "-C", workspace.busybox, "-cf", small, "."])
    output_of([workspace.vitro, "image", "import", archive, IMAGE])
    output_of([workspace.vitro, "image", "import", small, "small"])
    on_debian, on_busybox = (_audit(workspace, "--image", image, "sh", "-c", THREE_CHANGES)
                             for image in (IMAGE, "small"))
    _require_changes(on_debian, 3)
    with private_engines(workspace) as inside:
        output_of([*inside, "/usr/bin/docker", "import", archive, IMAGE])
        by_export: Command = ["/bin/bash", "-c", BY_EXPORT, "-", IMAGE, THREE_CHANGES,
                              workspace.directory]
        ours, theirs = turns.of_commands(workspace, ROUNDS, on_debian, by_export, pause=0.5,
                                         inside=inside)
    yield speed_up("audit of three changes on Debian", ours, "docker export", theirs, at_least=50)
    large, little = turns.of_commands(workspace, SHORT_ROUNDS, on_debian, on_busybox)
    yield duration("the same, by the image's size", large, "on busybox", little, at_most=1.5)


def _npm_project(directory: Path) -> Path:
    directory.mkdir()
    for number in range(PACKAGES):
        files = {f"lib/{part % 3}/{part}.js": f"module.exports = {part};\n" * 50
                 for part in range(FILES_EACH)}
        scripts = {"postinstall": "node lib/0/0.js"} if number < WITH_SCRIPTS else {}
        files["package.json"] = json.dumps(
            {"name": f"p{number}", "version": "1.0.0", "scripts": scripts})
        with tarfile.open(directory / f"p{number}.tgz", "w:gz") as archive:
            for name, text in files.items():
                member = tarfile.TarInfo(f"package/{name}")
                member.size = len(text)
                archive.addfile(member, io.BytesIO(text.encode()))
    wanted = {f"p{number}": f"file:p{number}.tgz" for number in range(PACKAGES)}
    (directory / "package.json").write_text(json.dumps({"dependencies": wanted}))
    return directory


def _c_project(directory: Path) -> Path:
    directory.mkdir()
    for number in range(SOURCES):
        name = f"f{number}" if number else "main"
        (directory / f"{number}.c").write_text(
            f'#include <stdio.h>\nint {name}(void) {{ return puts("{name}") < 0; }}\n')
    objects = " ".join(f"{number}.o" for number in range(SOURCES))
    (directory / "Makefile").write_text(f"CFLAGS = -O2\nall: {objects}\n\t$(CC) $^\n")
    return directory


def _times(command: Command) -> tuple[float, float]:
    """The program's run time, and its CPU time with what the supervisor used meanwhile."""
    report = json.loads(output_of(command))
    result = report.get("result", report)
    lines = result["stdout"].splitlines()
    before, after = (int(line.split()[0]) for line in (lines[0], lines[-1]))
    usage = result["usage"]
    return usage["wall_ms"] / 1000, usage["cpu_ms"] / 1000 + (after - before) / 1e9


def watching(workspace: Workspace) -> Iterator[Figure]:
    """an npm install and a C build under audit, against the same under run"""
    jobs = {
        "npm install": (_npm_project(workspace.directory / "npm"),
                        ["env", "npm_config_dangerously_allow_all_scripts=true",
                         "npm", "install", "--offline", "--no-audit", "--no-fund"]),
        "a C build": (_c_project(workspace.directory / "c"), ["make", "-s"]),
    }
    for name, (directory, program) in jobs.items():
        rest = ["--memory=1g", "--cpus=1", "--timeout=5m", *WITH_SUPERVISOR, *program]
        commands: list[Command] = [_audit(workspace, "--target", directory, *rest),
                                   [workspace.vitro, "run", "--json", "--copy", directory, *rest]]
        # The first round warms the caches.
        rounds = [[_times(command) for command in commands] for _ in range(ROUNDS + 1)][1:]
        for column, what in enumerate(("watched", "its CPU time")):
            watched, unwatched = (median(times[column] for times in side) for side in zip(*rounds))
            yield duration(f"{name}, {what}", watched, "unwatched", unwatched, at_most=1.15)


def many_changes(workspace: Workspace) -> Iterator[Figure]:
    """the peak memory of an audit of 100,000 changed files"""
    report = workspace.directory / "report.json"
    script = f"i=0; while [ $i -lt {MANY_FILES} ]; do echo $i > file-$i; i=$((i + 1)); done"
    # Without --json, since a pipe that nobody reads would hold it up.
    peak = peak_memory([workspace.vitro, "audit", "--rootfs", workspace.busybox, "--memory=2g",
                        "--report", report, "sh", "-c", script])
    if json.loads(report.read_text())["counts"]["added"] != MANY_FILES:
        raise BenchError("the audit did not count every file")
    yield size(f"audit of {MANY_FILES:,} changes, peak Pss", peak, at_most_mb=100)
