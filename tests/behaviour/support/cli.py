"""The vitro command as the tests call it.

A `program` is a list for an argv, or a string for a script that `sh -c` runs.
"""

import os
import subprocess
from dataclasses import dataclass, field, replace
from pathlib import Path

from . import schemas
from .timing import wait_for, with_deadline
from .running import Running

FAILURE = 125
STATUS_OF_OUTCOME = {"timeout": 124, "not_executable": 126, "not_found": 127, "oom": 137}


def argv_of(program):
    return ["sh", "-c", program] if isinstance(program, str) else list(program)


def status_of(result):
    """The exit status that the contract gives to a result, or None if the caller decides it."""
    if result["outcome"] == "exited":
        return result["exit_code"] or (FAILURE if "copy_error" in result else 0)
    if result["outcome"] == "signaled":
        return 128 + result["signal"]
    return STATUS_OF_OUTCOME.get(result["outcome"])


@dataclass(frozen=True)
class Vitro:
    """One caller: its state directory, its current directory, and what it runs vitro under."""

    path: Path
    engine: str
    home: Path
    cwd: Path
    wrapper: tuple = ()
    started: list = field(default_factory=list)

    def under(self, *wrapper):
        return replace(self, wrapper=(*self.wrapper, *wrapper))

    def environment(self, extra=None):
        inherited = {name: value for name, value in os.environ.items() if name != "VITRO_IMAGE"}
        return {**inherited, "VITRO_HOME": str(self.home), "VITRO_ENGINE": self.engine,
                "PWD": str(self.cwd), **(extra or {})}

    def spawn_tool(self, *argv, env=None, **options):
        """Start any program of the host's, in this caller's directory and environment."""
        argv = [str(word) if isinstance(word, (int, float, Path)) else word for word in argv]
        self.started.append(Running(argv, env=self.environment(env), cwd=self.cwd, **options))
        return self.started[-1]

    def tool(self, *argv, status=0, input=None, **options):
        if input is not None:
            options["stdin"] = subprocess.PIPE
        return self.spawn_tool(*argv, **options).finish(status, input)

    def spawn(self, *args, **options):
        return self.spawn_tool(*self.wrapper, self.path, *args, **options)

    def __call__(self, *args, **options):
        return self.tool(*self.wrapper, self.path, *args, **options)

    def report(self, command, *args, **options):
        return schemas.parse(command, self(command, "--json", *args, **options).stdout)

    def error_text(self, *args, **options):
        """Runs a call that vitro must refuse, and returns its stderr."""
        done = self(*args, status=FAILURE, **options)
        assert done.out == "" and done.err.startswith("vitro: ")
        return done.err

    def error(self, command, *args, **options):
        """The error that vitro reports under --json, with the text of its stderr as "stderr"."""
        done = self(command, "--json", *args, status=FAILURE, **options)
        assert done.err.startswith("vitro: ")
        return {**schemas.parse("error", done.stdout)["error"], "stderr": done.err}

    def start(self, *flags, program=(), **options):
        main = ["--", *argv_of(program)] if program else []
        done = self("start", *flags, *main, **options)
        return Sandbox(self, done.out.strip())

    def remove_sandboxes(self):
        for record in self.home.glob("sandboxes/" + "[0-9a-f]" * 64):
            self("rm", "--force", record.name)
            assert not record.exists()


class Launcher:
    """A way to run a program: `vitro run` on some image, or `vitro exec` in some sandbox."""

    def __init__(self, vitro, command, flags=(), operands=()):
        self.vitro = vitro
        self.command = command
        self.flags = flags
        self.operands = operands

    def args(self, program, *flags):
        return [self.command, *self.flags, *flags, *self.operands, "--", *argv_of(program)]

    def spawn(self, program, *flags, **options):
        return self.vitro.spawn(*self.args(program, *flags), **options)

    def __call__(self, program, *flags, **options):
        return self.vitro(*self.args(program, *flags), **options)

    def output(self, program, *flags, **options):
        return self(program, *flags, **options).out

    def lines(self, program, *flags, **options):
        return self.output(program, *flags, **options).splitlines()

    def result(self, program, *flags, **options):
        done = self(program, "--json", *flags, status=None, **options)
        result = schemas.parse("result", done.stdout)
        assert status_of(result) in (None, done.status), result
        return result

    def timed_out(self, program, stdout, *flags):
        """The result of a program that prints `stdout` and then waits for its timeout."""
        result = with_deadline(lambda seconds: self.result(program, "--timeout", seconds, *flags),
                               lambda result: result["stdout"] == stdout)
        assert (result["outcome"], result["stdout"]) == ("timeout", stdout), result
        return result

    def error_text(self, program, *flags, **options):
        return self.vitro.error_text(*self.args(program, *flags), **options)

    def error(self, program, *flags, **options):
        return self.vitro.error(*self.args(program, *flags), **options)


class Sandbox(Launcher):
    """A started sandbox. Calling it is `vitro exec`."""

    def __init__(self, vitro, id):
        super().__init__(vitro, "exec", operands=[id])
        self.id = id

    def at(self, path):
        return f"{self.id}:{path}"

    def inspect(self):
        return self.vitro.report("inspect", self.id)

    def top(self):
        return self.vitro.report("top", self.id)

    def stats(self):
        return self.vitro.report("stats", self.id)

    def changes(self):
        return {entry["path"]: entry["change"] for entry in self.vitro.report("diff", self.id)}

    def host_port(self, sandbox_port):
        ports = {port["sandbox_port"]: port["host_port"] for port in self.inspect()["ports"]}
        return ports[sandbox_port]

    def wait_for_log(self, text):
        wait_for(lambda: text in self.vitro("logs", self.id).out, f"{text!r} in the log")

    def wait_for_end(self):
        return wait_for(lambda: self.inspect()["ended"], "the sandbox to stop")
