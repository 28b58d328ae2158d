"""Imports each package of the virtual environment in sys.argv[1], dependencies first.

Run it with -S, so that the code in .pth files runs as a step of the package that ships it.
src/workflow/audit/fetch/package_phases.c describes the other arguments and the output.
"""
import atexit
import csv
import importlib
import itertools
import json
import os
import re
import site
import socket
import sys
import threading
import time
from pathlib import Path

STEP_WAIT_SECONDS = 1
LAST_WAIT_SECONDS = 5
MAX_MODULES = 50
# Packages ship these by mistake. Importing one would run their tests or their build.
NOT_LIBRARIES = {"test", "tests", "testing", "doc", "docs", "example", "examples", "benchmarks",
                 "scripts", "setup", "conftest", "__main__"}

VENV = Path(sys.argv[1], ".venv")
SKIPPED = [int(step) for step in sys.argv[2:]]
SITE = next(VENV.glob("lib/*/site-packages"))
OUTPUT = os.dup(1)
PID = os.getpid()
serials = itertools.count()


def say(text):
    os.write(OUTPUT, f"\nvitro-import: {' '.join(text.split())[:300]}\n".encode("utf-8", "replace"))


def mark(step, connect=socket.socket):
    with connect(socket.AF_UNIX) as marker:
        marker.connect_ex(f"/vitro-step/{step}/{next(serials)}")


def key(name):
    return re.sub(r"[-_.]+", "_", name).lower()


def lines_of(path):
    return path.read_text("utf-8", "replace").splitlines() if path.is_file() else []


class Package:
    def __init__(self, step, record):
        self.step = step
        self.files = [row[0] for row in csv.reader(lines_of(record / "RECORD")) if row]
        self.needs = [key(found[1]) for line in lines_of(record / "METADATA")
                      if (found := re.match(r"Requires-Dist: *([\w.-]+)", line))]

    def modules(self):
        """The outermost packages and modules, which may be inside a namespace package."""
        files, names = set(self.files), set()
        for file in files:
            found = re.fullmatch(r"((?:\w+/)*)(\w+)(?:\.py|(?:\.[\w-]+)?\.so)", file)
            parts = [*found[1].split("/")[:-1], found[2]] if found else []
            size = next((size for size in range(1, len(parts))
                         if "/".join([*parts[:size], "__init__.py"]) in files), len(parts))
            if parts and NOT_LIBRARIES.isdisjoint(parts[:size]):
                names.add(".".join(parts[:size]))
        return sorted(names)


def read_packages():
    records = {key(path.name.split("-")[0]): path for path in SITE.glob("*-*.dist-info")}
    listed = json.loads(Path(__file__).with_name("packages.json").read_text())
    names = [key(package["name"]) for package in listed]
    return {name: Package(step, records.get(name, SITE / name))
            for step, name in enumerate(names, 1)}


def in_order(packages):
    root, *others = packages.values()
    seen, order = {root}, []

    def visit(package):
        if package and package not in seen:
            seen.add(package)
            for name in package.needs:
                visit(packages.get(name))
            order.append(package)

    # setuptools cannot be imported after pip, which one of its extras needs.
    pip = {packages.get("pip")} - seen
    seen |= pip
    visit(packages.get("setuptools"))
    seen -= pip
    for package in others:
        visit(package)
    return [*order, root]


def run_step(step, action):
    threads = set(threading.enumerate())
    say(f"step {step}")
    mark(step)
    try:
        action()
    except SystemExit:
        pass
    except BaseException as error:
        say(f"failed {step} {type(error).__name__}: {error}")
    if os.getpid() != PID:
        os._exit(0)
    wait_for(set(threading.enumerate()) - threads, STEP_WAIT_SECONDS)
    # These run in reverse order, so this one comes before the package's own.
    atexit.register(mark, step)


def wait_for(threads, seconds):
    deadline = time.monotonic() + seconds
    while any(thread.is_alive() for thread in threads) and time.monotonic() < deadline:
        time.sleep(0.01)


def main():
    packages = in_order(read_packages())
    owners = {file: package.step for package in packages for file in package.files}
    add_package = site.addpackage

    def add_in_step(directory, name, known):
        if owners.get(name) not in SKIPPED:
            run_step(owners.get(name, 0), lambda: add_package(directory, name, known))
        return known

    for file in packages[-1].files:
        if re.fullmatch(r"(\.\./)+bin/[^/]+", file) and os.access(SITE / file, os.X_OK):
            say(f"command .venv/bin/{Path(file).name}")
    del sys.argv[1:]
    site.addpackage = add_in_step
    site.main()
    for package in packages:
        if not package.files:
            say(f"failed {package.step} it has no list of its files")
        modules = package.modules() if package.step not in SKIPPED else []
        for name in modules[:MAX_MODULES]:
            run_step(package.step, lambda: importlib.import_module(name))
        if len(modules) > MAX_MODULES:
            say(f"failed {package.step} only its first {MAX_MODULES} modules were imported")
    # A thread that is left can be any package's.
    mark(int(len(packages) == 1))
    wait_for(set(threading.enumerate()) - {threading.main_thread()}, LAST_WAIT_SECONDS)
    say("done")
    atexit._run_exitfuncs()
    os._exit(0)


main()
