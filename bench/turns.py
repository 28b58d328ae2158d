"""Medians of commands that are timed in turn, so that a machine's drift affects all alike."""

import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import median
from typing import IO

from .workspace import Command, Workspace, check_status, output_of


def _columns(command: Command) -> list[list[float]]:
    rounds = [line.split() for line in output_of(command).splitlines()]
    return [[int(word) / 1e9 for word in column] for column in zip(*rounds)]


def of_driver(command: Command) -> list[float]:
    """The medians, in seconds, of the columns that a C driver prints."""
    return [median(column) for column in _columns(command)]


def samples(workspace: Workspace, rounds: int, *commands: Command, pause: float = 0,
            inside: Command = ()) -> list[list[float]]:
    """Each command's seconds. A pause keeps what one leaves to be cleared up off the next."""
    rest: list[str | Path] = [":::", "/bin/sleep", str(pause)] if pause else []
    words = [word for command in commands for word in (*rest, ":::", *command)]
    columns = _columns([*inside, workspace.build / "bench/turns", str(rounds), *words])
    return columns[1::2] if pause else columns


def of_commands(workspace: Workspace, rounds: int, *commands: Command, pause: float = 0,
                inside: Command = ()) -> list[float]:
    """The medians of samples()."""
    columns = samples(workspace, rounds, *commands, pause=pause, inside=inside)
    return [median(column) for column in columns]


def of_trials(rounds: int, *trials: Callable[[], float]) -> list[float]:
    """The medians of what the trials return, after one round to warm the caches."""
    samples = [[trial() for trial in trials] for _ in range(rounds + 1)]
    return [median(column) for column in zip(*samples[1:])]


@contextmanager
def pipeline(*commands: Command) -> Iterator[list["subprocess.Popen[bytes]"]]:
    """Runs the commands joined by pipes, and waits for them. All must succeed."""
    stages: list[subprocess.Popen[bytes]] = []
    with ExitStack() as cleanup:
        source: IO[bytes] | None = None
        for command in commands:
            stage = subprocess.Popen(command, stdin=source or subprocess.DEVNULL,
                                     stdout=subprocess.PIPE)
            cleanup.enter_context(stage)
            cleanup.callback(stage.kill)
            if source:
                source.close()
            source = stage.stdout
            stages.append(stage)
        yield stages
        for stage, command in zip(stages, commands):
            check_status(command, stage.wait())


def time_pipeline(*commands: Command) -> tuple[float, bytes]:
    """The seconds that a pipeline takes, and what it prints."""
    start = time.perf_counter()
    with pipeline(*commands) as stages:
        printed = stages[-1].communicate()[0]
    return time.perf_counter() - start, printed
