"""A build of an unchanged target against the first."""

import json
import shutil
from collections.abc import Iterator
from pathlib import Path

from . import turns
from .figures import Figure, speed_up
from .workspace import Command, Workspace, output_of, program

ROUNDS = 5
FILES = 500


def _node_project(directory: Path) -> Path:
    """Its one dependency is a directory of its own, so npm runs and needs no index."""
    (directory / "part").mkdir(parents=True)
    (directory / "package.json").write_text(
        json.dumps({"bin": "0.js", "dependencies": {"part": "file:part"}}))
    (directory / "part/package.json").write_text(json.dumps({"name": "part", "version": "1.0.0"}))
    for number in range(FILES):
        (directory / f"{number}.js").write_text(f"exports.number = {number};\n" * 200)
    return directory


def _compare(workspace: Workspace, what: str, target: Path) -> Figure:
    build: Command = [workspace.vitro, "build", "--json", "-t", "target", "--base", "host", target]

    def first() -> float:
        return turns.time_pipeline(build)[0]

    def again() -> float:
        seconds = turns.time_pipeline(build)[0]
        output_of([workspace.vitro, "image", "rm", "target"])
        return seconds

    first_seconds, again_seconds = turns.of_trials(ROUNDS, first, again)
    return speed_up(f"build of an unchanged {what}", again_seconds, "the first", first_seconds, 10)


def unchanged(workspace: Workspace) -> Iterator[Figure]:
    """`vitro build` of an unchanged target, against the first"""
    git = Path(shutil.copy(program("git"), workspace.directory))
    yield _compare(workspace, "Node project", _node_project(workspace.directory / "project"))
    yield _compare(workspace, "binary", git)
