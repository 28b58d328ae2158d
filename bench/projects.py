"""What working on a project of 50,000 files costs."""

import os
import shutil
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from . import turns
from .figures import Figure, duration, size
from .workspace import GIB, Command, Workspace, output_of

ROUNDS = 5
# Longer than the time for which vitro does not trust a file's timestamps.
SETTLE_SECONDS = 3


@dataclass(frozen=True)
class Project:
    workspace: Workspace
    path: Path

    @property
    def flags(self) -> Command:
        return ["--rootfs", self.workspace.busybox, "--project", self.path]

    def start(self) -> str:
        return output_of([self.workspace.vitro, "start", *self.flags, "--ttl", "20m"]).strip()

    def files(self, count: int) -> list[Path]:
        """Files in different directories, relative to the project."""
        return [Path(f"package-{number}/part-0/file-0") for number in range(count)]


def _make(workspace: Workspace) -> Project:
    project = Project(workspace, workspace.directory / "project")
    for package in range(500):
        for part in range(5):
            directory = project.path / f"package-{package}/part-{part}"
            directory.mkdir(parents=True)
            for number in range(20):
                (directory / f"file-{number}").write_text(os.urandom(512).hex() + "\n")
    time.sleep(SETTLE_SECONDS)
    return project


def _seconds(work: Callable[[], object]) -> float:
    # Or this trial would pay for writing back what the last one left.
    os.sync()
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def _disk_used(directory: Path) -> int:
    """Without run/, which is being deleted in the background."""
    return int(output_of(["du", "-sxB1", f"--exclude={directory}/run", directory]).split()[0])


def _first_start(project: Project) -> Iterator[Figure]:
    copy = project.workspace.directory / "copy"

    def cp() -> float:
        seconds = _seconds(lambda: output_of(["cp", "-a", project.path, copy]))
        shutil.rmtree(copy)
        return seconds

    def start() -> float:
        seconds = _seconds(project.start)
        project.workspace.remove_sandboxes()
        return seconds

    baseline, first = turns.of_trials(ROUNDS, cp, start)
    yield duration("first start --project", first, "cp -a", baseline, at_most=1.2)


def _later_start(project: Project) -> Iterator[Figure]:
    def find() -> float:
        return _seconds(lambda: output_of(["find", project.path, "-printf", "%s %C@\n"]))

    def start() -> float:
        for file in project.files(5):
            (project.path / file).write_text(os.urandom(512).hex() + "\n")
        return _seconds(project.start)

    baseline, later = turns.of_trials(2 * ROUNDS, find, start)
    yield duration("later start, 5 files changed", later, "find", baseline, at_most=1.5)


def _further_sandbox(project: Project) -> Iterator[Figure]:
    home = Path(os.environ["VITRO_HOME"])
    project.start()
    before = _disk_used(home)
    project.start()
    yield size("disk for a further sandbox", _disk_used(home) - before, at_most_mb=1)


def _after_a_change(project: Project, sandbox: str, *names: str) -> Iterator[Figure]:
    vitro = project.workspace.vitro

    def run() -> float:
        return _seconds(lambda: output_of([vitro, "run", "true"]))

    def after_a_change(*words: str) -> Callable[[], float]:
        def trial() -> float:
            output_of([vitro, "exec", sandbox, "sh", "-c", 'for f; do echo more >>"$f"; done', "sh",
                       *project.files(10)])
            return _seconds(lambda: output_of([vitro, *words, sandbox]))
        return trial

    baseline, *times = turns.of_trials(2 * ROUNDS, run,
                                       *(after_a_change(*name.split()) for name in names))
    for name, seconds in zip(names, times):
        yield duration(f"{name}, 10 files changed", seconds, "vitro run", baseline, at_most=5)


def _snapshots(project: Project) -> Iterator[Figure]:
    vitro, home = project.workspace.vitro, Path(os.environ["VITRO_HOME"])
    sandbox = project.start()
    yield from _after_a_change(project, sandbox, "snapshot create", "rollback", "fork")
    before = _disk_used(home)
    output_of([vitro, "fork", sandbox])
    yield size("disk for a fork", _disk_used(home) - before, at_most_mb=1)


def _patch_and_apply(project: Project) -> Iterator[Figure]:
    """The sandbox has also added 50,000 files that Git ignores."""
    (project.path / ".gitignore").write_text("node_modules/\n")
    sandbox = project.start()
    output_of([project.workspace.vitro, "exec", "--timeout", "5m", sandbox, "sh", "-c",
               "busybox mkdir node_modules && busybox cp -a package-* node_modules"])
    yield from _after_a_change(project, sandbox, "diff --patch", "apply")


# Each step gives its rows of the table, and they all share one project.
STEPS = (_first_start, _later_start, _further_sandbox, _snapshots, _patch_and_apply)


def measure(workspace: Workspace) -> Iterator[Figure]:
    """--project on 50,000 files, against cp -a and find"""
    workspace.require_disk(2 * GIB)
    project = _make(workspace)
    for step in STEPS:
        yield from step(project)
