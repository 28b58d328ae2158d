"""What a commit and a removal cost a sandbox with many files."""

import statistics
import time
from collections.abc import Iterator

from . import turns
from .figures import Figure, duration
from .workspace import GIB, Command, Workspace, output_of

ROUNDS = 3
FILL = "mkdir /m; cd /m; for d in $(seq 50); do mkdir $d; (cd $d; seq 1000 | xargs touch); done"


def measure(workspace: Workspace) -> Iterator[Figure]:
    """a repeated commit and rm of a host sandbox with 50,000 files"""
    workspace.require_disk(GIB)
    vitro = workspace.vitro

    def timed(command: Command) -> float:
        return turns.time_pipeline(command)[0]

    rounds = []
    for _ in range(ROUNDS):
        sandbox = output_of([vitro, "start"]).strip()
        output_of([vitro, "exec", sandbox, "sh", "-c", FILL])
        first = timed([vitro, "commit", sandbox, "first"])
        output_of([vitro, "exec", sandbox, "touch", "/m/new"])
        second = timed([vitro, "commit", sandbox, "second"])
        began = time.monotonic()
        removal = timed([vitro, "rm", sandbox])
        while any((workspace.directory / "home/run").iterdir()):
            time.sleep(0.01)
        rounds.append((first, second, removal, time.monotonic() - began))
        output_of([vitro, "image", "rm", "first", "second"])
    first, second, removal, deletion = (statistics.median(times) for times in zip(*rounds))
    yield duration("commit again after a one-file change", second, "first commit", first,
                   at_most=0.5)
    yield duration("rm of 50,000 files", removal, "their deletion", deletion, at_most=0.5)
