"""vitro cp in each direction, against tar | tar on the same file system."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from . import turns
from .figures import Figure, duration
from .workspace import GIB, BenchError, Command, Workspace, output_of

ROUNDS = 5


def _sizes(tree: Path) -> dict[Path, int]:
    return {path.relative_to(tree): path.stat().st_size
            for path in tree.rglob("*") if path.is_file()}


def _timed(*commands: Command) -> float:
    # Or this trial would pay for writing back what the last one left.
    os.sync()
    return turns.time_pipeline(*commands)[0]


def _compare(workspace: Workspace, source: Path, what: str) -> Iterator[Figure]:
    vitro, sandbox = workspace.vitro, workspace.start_sandbox()
    copy, expected = workspace.directory / "copy", _sizes(source)

    def check_and_remove_copy() -> None:
        if _sizes(copy) != expected:
            raise BenchError(f"the copy of {what} differs from its source")
        shutil.rmtree(copy)

    def tar() -> float:
        copy.mkdir()
        seconds = _timed(["tar", "-C", source, "-cf", "-", "."], ["tar", "-C", copy, "-xf", "-"])
        check_and_remove_copy()
        return seconds

    def copy_in() -> float:
        seconds = _timed([vitro, "cp", source, f"{sandbox}:/sandbox/copy"])
        output_of([vitro, "exec", sandbox, "/bin/rm", "-r", "/sandbox/copy"])
        return seconds

    def copy_out() -> float:
        seconds = _timed([vitro, "cp", f"{sandbox}:/sandbox/source", copy])
        check_and_remove_copy()
        return seconds

    # Each trial removes its own copy, so that all start alike: with as many pages just freed.
    output_of([vitro, "cp", source, f"{sandbox}:/sandbox/source"])
    baseline, inward, outward = turns.of_trials(ROUNDS, tar, copy_in, copy_out)
    yield duration(f"cp {what} in", inward, "tar to tar", baseline, at_most=1.5)
    yield duration(f"cp {what} out", outward, "tar to tar", baseline, at_most=1.5)


def small_files(workspace: Workspace) -> Iterator[Figure]:
    """cp of 10,000 files of 1 KiB, in and out, against tar | tar"""
    workspace.require_disk(GIB // 2)
    source = workspace.directory / "source"
    for group in range(100):
        directory = source / f"directory-{group}"
        directory.mkdir(parents=True)
        for number in range(100):
            (directory / f"file-{number}").write_bytes(os.urandom(1024))
    yield from _compare(workspace, source, "10,000 small files")


def large_file(workspace: Workspace) -> Iterator[Figure]:
    """cp of one file of 1 GiB, in and out, against tar | tar"""
    workspace.require_disk(4 * GIB)
    source = workspace.directory / "source"
    source.mkdir()
    # Not zeros, which a copy could turn into a hole.
    block = os.urandom(1 << 20)
    with (source / "file").open("wb") as file:
        for _ in range(GIB // len(block)):
            file.write(block)
    yield from _compare(workspace, source, "one 1 GiB file")
