"""A project on the host with a sandbox that works on it, for the tests of `diff` and `apply`."""

import os
import shutil
import subprocess

from . import schemas, trees
from .stepping import CHANGES, Stepped

GIT_ENVIRONMENT = {"GIT_CONFIG_GLOBAL": "/dev/null", "GIT_CONFIG_SYSTEM": "/dev/null",
                   **{f"GIT_{role}_{field}": "t@example.com"
                      for role in ("AUTHOR", "COMMITTER") for field in ("NAME", "EMAIL")}}


def git(directory, *args, check=True, **options):
    return subprocess.run(["git", *args], cwd=directory, capture_output=True, check=check,
                          env={**os.environ, **GIT_ENVIRONMENT}, **options)


def lines(name, count=20):
    return "".join(f"{name} line {number}\n" for number in range(1, count + 1))


def state(directory):
    """What Git would store of a tree: each file or link, and whether it is executable."""
    return {name: (content, isinstance(content, bytes) and os.access(directory / name, os.X_OK))
            for name, content in trees.read(directory).items()
            if content is not None and ".git" not in name.split("/")}


class Project:
    """`path` is the host's directory. Calling it runs a script in the sandbox's view of it."""

    def __init__(self, start, work, tree, *flags, tracked=None, name="project"):
        """`tracked` lists what to commit to a new repository, ignored or not."""
        self.path = trees.make(work / name, tree)
        if tracked:
            git(self.path, "init", "-q")
            git(self.path, "add", "--force", *tracked)
            git(self.path, "commit", "-qm", "first")
        self.sandbox = start("--project", self.path, *flags)
        self.vitro, self.id = self.sandbox.vitro, self.sandbox.id

    def __call__(self, script):
        return self.sandbox(f"set -e; {script}")

    def on_host(self, script):
        subprocess.run(["sh", "-ec", script], cwd=self.path, check=True)

    def read(self, name):
        return (self.path / name).read_text()

    def patch(self, *paths):
        return self.vitro("diff", "--patch", self.id, *paths).stdout

    def changes(self, *paths):
        done = self.vitro("diff", "--stat", "--json", self.id, *paths)
        return {file["path"]: file["change"]
                for file in schemas.parse("changes", done.stdout)["files"]}

    def apply(self, *args, status=0):
        """The report, with its two lists of reasons as dictionaries."""
        report = self.vitro.report("apply", self.id, *args, status=status)
        for key in ("held_back", "conflicts"):
            report[key] = {entry["path"]: entry["reason"] for entry in report[key]}
        return report

    def patched_copy(self):
        """The state of a copy of the host's directory after `git apply` of the patch."""
        copy = shutil.copytree(self.path, self.path.with_name("patched"), symlinks=True)
        git(copy, "apply", "--allow-empty", input=self.patch())
        result = state(copy)
        shutil.rmtree(copy)
        return result


class SteppedApply(Stepped):
    """An apply whose steps are its changes to the project."""

    def __init__(self, project):
        super().__init__(project.vitro, "apply", project.id, directory=project.path)

    def _is_step(self, pid, call, *paths):
        self.pid, self.step = int(pid), " ".join([call, *paths])
        return call in CHANGES
