"""`vitro repro` as the tests call it, and the buggy programs that they give it."""

import fcntl
import functools
import hashlib
import os
import subprocess
from pathlib import Path

import pytest

from . import schemas, trees
from .cli import argv_of

PROGRAMS = Path(__file__).resolve().parents[1] / "programs"

FORGED = b"""==7==ERROR: AddressSanitizer: stack-use-after-scope on address 0x10 at pc 0x1 bp 0x2
READ of size 4 at 0x10 thread T0
    #0 0x401136 in forged /src/forged.c:7:3
SUMMARY: AddressSanitizer: stack-use-after-scope /src/forged.c:7:3 in forged
"""


def line_of(mark, source="bugs.c"):
    lines = (PROGRAMS / source).read_text().splitlines()
    number, = (n for n, line in enumerate(lines, 1) if line.endswith(f"/* {mark} */"))
    return number


def site_of(found):
    """The class, the function and the line of a report."""
    return found["bug_class"], found["crash_site"], found["frames"][found["crash_frame"]]["line"]


def parse(line):
    if b'"vitro.error/1"' in line[:30]:
        return schemas.parse("error", line)
    record = schemas.parse("repro", line)
    for run in (record, record.get("fixed", {})):
        if run.get("result"):
            schemas.closed_validator("result").validate(run["result"])
    return record


class Repro:
    def __init__(self, vitro, image=()):
        self.vitro = vitro
        self.image = image

    def write(self, inputs):
        """Make the directory `in`. A list of words gives files that hold their own names."""
        files = inputs if isinstance(inputs, dict) else {name: name for name in inputs}
        trees.make(self.vitro.cwd / "in", files)

    def args(self, program, *flags):
        """A path is a program of the host's, to be copied in."""
        if isinstance(program, Path):
            flags, program = ("--copy", program, *flags), [f"./{program.name}"]
        return ["repro", *self.image, *flags, "--", *argv_of(program)]

    def __call__(self, program, *flags, **options):
        return self.vitro(*self.args(program, *flags), **options)

    def records(self, program, *flags, **options):
        done = self(program, "--json", *flags, **options)
        return sorted(map(parse, done.stdout.splitlines(keepends=True)),
                      key=lambda record: record["job"]["number"])

    def each(self, program, inputs, *flags, **options):
        """The records of these inputs, by their names."""
        self.write(inputs)
        named = [word for name in inputs for word in ("--input", f"in/{name}")]
        return dict(zip(inputs, self.records(program, *named, *flags, **options), strict=True))

    def one(self, program, content, *flags, **options):
        return self.each(program, {"poc": content}, *flags, **options)["poc"]


def _compile(directory, compiler, *flags, source="bugs.c"):
    """For Java, the program is a directory of classes."""
    usual = {"rustc": ["-g"], "go": ["build"], "javac": ["-nowarn"]}.get(compiler, ["-g", "-w"])
    command = [f"/usr/bin/{compiler}", *usual, *flags, str(PROGRAMS / source)]
    key = hashlib.sha256(repr(command).encode() + (PROGRAMS / source).read_bytes()
                         + str(Path(command[0]).stat().st_mtime).encode())
    program = directory / key.hexdigest()[:16] / "bugs"
    program.parent.mkdir(parents=True, exist_ok=True)
    with open(program.parent / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not program.exists():
            subprocess.run(
                [*command[:-1], "-d" if compiler == "javac" else "-o", f"{program}.new",
                 command[-1]], check=True,
                env={**os.environ, "CGO_ENABLED": "0", "GOCACHE": str(directory / "go-cache")})
            Path(f"{program}.new").rename(program)
    return program


@pytest.fixture(scope="session")
def compiled(build):
    """Builds a buggy program once for all test beds."""
    return functools.partial(_compile, build / "tests/bugs")


@pytest.fixture
def repro(vitro, busybox):
    return Repro(vitro, busybox)


@pytest.fixture
def repro_on_host(vitro):
    return Repro(vitro)
