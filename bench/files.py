"""What the supervisor's part in file system calls costs."""

from collections.abc import Iterator

from . import turns
from .figures import Figure, duration
from .workspace import Command, Workspace, output_of

ROUNDS = 7
RENAMES = """
import os, tempfile, time
with tempfile.TemporaryDirectory(dir="/var/tmp") as directory:
    os.chdir(directory)
    open("a", "w").close()
    began = time.perf_counter()
    for _ in range(5000):
        os.rename("a", "b")
        os.rename("b", "a")
    print(time.perf_counter() - began)
"""


def rename(workspace: Workspace) -> Iterator[Figure]:
    """renames of a file inside a sandbox, against outside"""
    python: Command = ["/usr/bin/python3", "-c", RENAMES]
    outside, inside = turns.of_trials(
        ROUNDS,
        lambda: float(output_of(python)),
        lambda: float(output_of([workspace.vitro, "run", "-n", *python])))
    yield duration("10,000 renames of a file", inside, "outside", outside, at_most=10)
