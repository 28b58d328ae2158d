"""A whole probe of a program with 50 subcommands, against the same calls by `docker exec`."""

import json
import shlex
from collections.abc import Iterator
from functools import partial

from . import probe_commands, probe_routes, turns
from .engines import IMAGE, LIMITS, private_engines
from .figures import Figure, speed_up
from .workspace import BenchError, Command, Workspace, output_of

ROUNDS = 3
SUBCOMMANDS = 50
DOCKER = "/usr/bin/docker"
TOOL = f"""#!/bin/sh
case "$1" in
sub*) echo "usage: tool $1" ;;
*) echo 'usage: tool COMMAND

Commands:
{"".join(f"  sub{number}  does a thing{chr(10)}" for number in range(SUBCOMMANDS))}' ;;
esac
"""


def _make_image(workspace: Workspace, inside: Command) -> None:
    tool = workspace.busybox / "bin/tool"
    tool.write_text(TOOL)
    tool.chmod(0o755)
    archive = workspace.directory / "tool.tar"
    output_of(["tar", "-C", workspace.busybox, "-cf", archive, "."])
    for engine in ("native", "docker"):
        output_of([*inside, workspace.vitro, "image", "import", "--engine", engine, archive, IMAGE])


def _probe(workspace: Workspace, engine: str) -> Command:
    return ["sh", "-c", 'exec "$@" 2>/dev/null', "sh", workspace.vitro, "probe", "--json",
            "--engine", engine, "--image", IMAGE, "--pull", "never",
            "--out", workspace.directory / engine, "tool"]


def _seconds(command: Command) -> float:
    return turns.time_pipeline(command)[0]


def exploring(workspace: Workspace) -> Iterator[Figure]:
    """a probe of 50 subcommands, against the same calls by docker exec; needs root"""
    with private_engines(workspace) as inside:
        _make_image(workspace, inside)
        report = json.loads(output_of([*inside, *_probe(workspace, "native")]))
        if len(report["subcommands"]) != SUBCOMMANDS or not report["complete"]:
            raise BenchError("the probe did not explore every subcommand")
        calls = [seen["argv"] for seen in report["observations"] if seen["kind"] == "call"]
        name = output_of([*inside, DOCKER, "run", "--detach", "--interactive", "--rm", *LIMITS,
                          IMAGE, "/bin/cat"]).strip()
        script = "\n".join(shlex.join([DOCKER, "exec", name, *argv]) for argv in calls)
        contenders = [["sh", "-ec", script], _probe(workspace, "native"),
                      _probe(workspace, "docker")]
        try:
            own, native, docker = turns.of_trials(ROUNDS, *(
                partial(_seconds, [*inside, *command]) for command in contenders))
        finally:
            output_of([*inside, DOCKER, "rm", "--force", name])
    for engine, seconds in (("native", native), ("docker", docker)):
        yield speed_up(f"probe, {len(calls)} calls, on {engine}", seconds, "docker exec", own,
                       at_least=10)


def recall(workspace: Workspace) -> Iterator[Figure]:
    """what a probe finds in real programs, against their own lists"""
    yield from probe_commands.command_recall(workspace)
    yield from probe_routes.route_recall(workspace)
