"""What `vitro repro` adds to each input, and whether its memory and its parser grow too fast."""

import json
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from . import turns
from .engines import LIMITS, private_engines
from .figures import Figure, duration, size, speed_up
from .latency import bubblewrap
from .processes import memory_of
from .workspace import BenchError, Command, Workspace, check_status, output_of, program

SOURCE = Path(__file__).resolve().parent.parent / "tests/behaviour/programs/bugs.c"
ROUNDS = 5
INPUTS = 200
DOCKER_INPUTS = 10
MANY_INPUTS = 10_000
IMAGE = "localhost/bugs:bench"
# As vitro pins it, since a check for leaks would double the bare program's time.
BARE = ["env", "ASAN_OPTIONS=detect_leaks=0"]


def compile_target(workspace: Workspace) -> Path:
    target = workspace.directory / "bugs"
    output_of([program("gcc"), "-w", "-g", "-fsanitize=address", SOURCE, "-o", target])
    return target


def make_inputs(workspace: Workspace, count: int) -> Path:
    directory = workspace.directory / f"inputs-{count}"
    directory.mkdir()
    for number in range(count):
        (directory / f"{number:040}").write_text(f"harmless {number}")
    return directory


def _seconds(argv: Command) -> float:
    return turns.time_pipeline(argv)[0]


def _loop(count: int, argv: Command) -> Command:
    return ["sh", "-ec", f'for i in $(seq {count}); do "$@"; done', "sh", *argv]


def command(workspace: Workspace, target: Path, inputs: Path, *flags: str) -> Command:
    return [workspace.vitro, "repro", *flags, "--copy", target, "--input", inputs, "./bugs"]


def _repro_each(workspace: Workspace, target: Path, inputs: Path, parallel: int) -> float:
    summary = workspace.directory / "summary"
    seconds = _seconds(command(workspace, target, inputs, f"-j{parallel}", f"--summary={summary}"))
    if json.loads(summary.read_text())["clean"] != INPUTS:
        raise BenchError("not every input was clean")
    return seconds / INPUTS


def overhead(workspace: Workspace) -> Iterator[Figure]:
    """an ASan program on clean inputs, against the bare program and bubblewrap"""
    target, inputs = compile_target(workspace), make_inputs(workspace, INPUTS)
    bwrap: Command = [*bubblewrap(workspace), "/bin/true"]
    bare, start, one, two = turns.of_trials(
        ROUNDS,
        lambda: _seconds([*BARE, *_loop(INPUTS, [target, next(inputs.iterdir())])]) / INPUTS,
        lambda: _seconds(_loop(INPUTS, bwrap)) / INPUTS,
        lambda: _repro_each(workspace, target, inputs, 1),
        lambda: _repro_each(workspace, target, inputs, 2))
    yield duration("repro -j 1: added to each input", one - bare, "bwrap", start, at_most=1)
    yield duration("repro -j 2: each input", two, "-j 1", one, at_most=0.625)


def against_docker(workspace: Workspace) -> Iterator[Figure]:
    """the same, against `docker run --rm` for each input; needs root"""
    target, inputs = compile_target(workspace), make_inputs(workspace, INPUTS)
    libraries = [word for word in output_of(["ldd", target]).split() if word.startswith("/")]
    archive = workspace.directory / "bugs.tar"
    output_of(["tar", "-chf", archive, "-C", workspace.directory, target.name,
               "-C", "/", *(library.lstrip("/") for library in libraries)])
    with private_engines(workspace) as inside:
        output_of([*inside, "/usr/bin/docker", "import", archive, IMAGE])
        docker = ["/usr/bin/docker", "run", "--rm", "--pull=never", *LIMITS, "-e", BARE[1],
                  "-v", f"{next(inputs.iterdir())}:/poc:ro", IMAGE, "/bugs", "/poc"]
        theirs, ours = turns.of_trials(
            ROUNDS,
            lambda: _seconds([*inside, *_loop(DOCKER_INPUTS, docker)]) / DOCKER_INPUTS,
            lambda: _repro_each(workspace, target, inputs, 1))
    yield speed_up("repro -j 1: each input", ours, "docker run", theirs, at_least=10)


def _memory_near_the_end(workspace: Workspace, count: int) -> int:
    """The last records do not fit the pipe, so vitro is still there to be measured."""
    argv = [str(workspace.vitro), "repro", "--json", "-j2", "--input",
            str(make_inputs(workspace, count)), "/bin/true"]
    with subprocess.Popen(argv, stdout=subprocess.PIPE) as process:
        assert process.stdout
        for _ in range(count - 100):
            process.stdout.readline()
        private = memory_of([process.pid]).private
        process.stdout.read()
    check_status(argv, process.returncode)
    return private


def _parse_seconds(workspace: Workspace, report: bytes, megabytes: int) -> float:
    log = workspace.directory / "log"
    log.write_bytes(report * (megabytes * 1_000_000 // len(report)))
    start = time.perf_counter()
    output_of([workspace.vitro, "repro", "--parse", log])
    return time.perf_counter() - start


def growth(workspace: Workspace) -> Iterator[Figure]:
    """the memory of repro from 1,000 to 10,000 inputs, and its parser from 5 to 50 MB"""
    few, many = (_memory_near_the_end(workspace, count)
                 for count in (MANY_INPUTS // 10, MANY_INPUTS))
    yield size(f"repro, 1000 to {MANY_INPUTS} inputs: growth of memory", many - few, at_most_mb=2)
    report = subprocess.run([compile_target(workspace)], input=b"use_after_free",
                            capture_output=True).stderr
    small, large = turns.of_trials(ROUNDS, lambda: _parse_seconds(workspace, report, 5),
                                   lambda: _parse_seconds(workspace, report, 50))
    yield duration("repro --parse of 50 MB of reports", large, "5 MB", small, at_most=12)
