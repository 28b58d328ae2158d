"""Sandboxes and images that hold known files, while other commands change the same home.

Nothing is killed in this home, so every call must succeed.
"""

import hashlib
import itertools
import json
import random
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager

from support import oci, trees

from .checks import Mismatch, parse, require, same_bytes
from .trial import Trial

SANDBOXES = 3
IMPORTERS = 2
FILES_IN_LAYER = 300
# How many files a sandbox holds, besides those that it starts with, before it overwrites them.
MOST_WRITTEN = 200
RESTARTS_PER_COMMIT = 4
CHECKSUMS = "cd /data && find . -type f -exec sha256sum {} +"


def _some_files(rng, directory, count):
    return {f"{directory}/{number % 7}/{number}": rng.randbytes(rng.randrange(2000))
            for number in range(count)}


def _layer(files):
    return oci.tar_of_files({f"data/{name}": data for name, data in files.items()})


def _same_files(what, got, wanted):
    wrong = sorted(name for name in got.keys() | wanted.keys() if got.get(name) != wanted.get(name))
    require(not wrong, f"{what} has {len(wrong)} missing, extra or changed files: {wrong[:5]}")


class Task:
    """Repeats `step` in a thread of its own, between `begin` and `end`."""

    # However short the soak is, and however little of the CPU the plain runs leave.
    least_steps = 1

    def __init__(self, setup, seed, name):
        self.name = name
        self.rng = random.Random(f"{seed}/{name}")
        self.directory = setup.directory / name
        self.directory.mkdir()
        self.trial = Trial(setup, self.rng, "native", setup.stored_home, self.directory, None)
        self.counts = Counter()
        # Every image has these layers, so one task removes what another is about to use.
        self.shared_files = _some_files(random.Random(seed), "shared", FILES_IN_LAYER)
        self.shared_layers = [oci.tar_of_directory(setup.root), _layer(self.shared_files)]

    def vitro(self, *args, **options):
        return self.trial.succeed(*args, **options).stdout

    def check_files(self, what, files, *command):
        lines = self.vitro(*command, "sh", "-c", CHECKSUMS).decode().splitlines()
        _same_files(what, {name: checksum for checksum, _, name
                           in (line.partition("  ./") for line in lines)},
                    {name: hashlib.sha256(data).hexdigest() for name, data in files.items()})

    def check_image(self, name, files):
        self.check_files(f"the image {name}", files,
                         "run", "--timeout=0", "--pull=never", "--image", name)

    def import_image(self, name, image):
        self.vitro("image", "import", "-", name, input=oci.tar_of_files(oci.layout(latest=image)))

    def begin(self):
        pass

    def step(self, number):
        raise NotImplementedError

    def end(self):
        pass

    def run(self, is_over):
        """Stops at the first fault, since what it holds is then unknown."""
        try:
            self.begin()
            for number in itertools.count():
                self.step(number)
                if is_over.is_set() and number + 1 >= self.least_steps:
                    break
            self.end()
            verdict = "right"
        except Mismatch as wrong:
            verdict = "WRONG"
            print(f"{self.name}:", wrong)
            self.trial.call("rm", self.name)
            self.trial.call("image", "rm", self.name)
        return self.counts + Counter({("Tasks", verdict): 1, ("Made", "calls"): self.trial.calls})


class Persistent(Task):
    """A sandbox that is written to, restarted and committed, and whose image has lost its name."""

    least_steps = 12

    def begin(self):
        own = _some_files(self.rng, "image", FILES_IN_LAYER)
        self.files = {**self.shared_files, **own}
        self.import_image(self.name, oci.Image([self.shared_layers[0], _layer(self.files)]))
        self.vitro("start", "--name", self.name, "--pull=never", "--image", self.name)
        self.vitro("image", "rm", self.name)

    def step(self, number):
        name, data = f"written-{number % MOST_WRITTEN}", self.rng.randbytes(20_000)
        self.vitro("exec", "--timeout=0", self.name, "sh", "-c", f"cat >/data/{name}", input=data)
        self.files[name] = data
        self.vitro("restart", self.name)
        self.counts["Their steps", "restarts"] += 1
        if number % RESTARTS_PER_COMMIT == 0:
            self.vitro("commit", self.name, self.name)
            self.check_image(self.name, self.files)
            self.vitro("image", "rm", self.name)
            self.counts["Their steps", "commits"] += 1

    def end(self):
        self.check_files("the sandbox", self.files, "exec", "--timeout=0", self.name)
        self.vitro("cp", f"{self.name}:/data", "out")
        _same_files("its copy", trees.read(self.directory / "out"), self.files)
        self.vitro("rm", self.name)


class Importer(Task):
    least_steps = 3

    def step(self, number):
        own = _some_files(self.rng, "own", FILES_IN_LAYER)
        image = oci.Image([*self.shared_layers, _layer(own)])
        self.import_image(self.name, image)
        self.check_image(self.name, {**self.shared_files, **own})
        exported = oci.files_of(self.vitro("image", "export", self.name, "-"))
        for digest, blob in image.blobs.items():
            same_bytes(f"the exported blob {digest}",
                       exported.get("blobs/" + digest.replace(":", "/"), b""), blob)
        self.vitro("image", "rm", self.name)
        self.counts["Their steps", "imports"] += 1


class Pruner(Task):
    def step(self, number):
        removed = parse(self.vitro("prune", "--json"))["sandboxes"]
        require(not removed, f"prune removed what nobody had stopped: {json.dumps(removed)}")
        if number % 8 == 0:
            self.vitro("image", "prune")
        self.counts["Their steps", "prunes"] += 1


@contextmanager
def kept_busy(setup, seed, counts):
    """The tasks go on at least until the end of the block, and then add to `counts`."""
    tasks = [*(Persistent(setup, seed, f"sandbox-{number}") for number in range(SANDBOXES)),
             *(Importer(setup, seed, f"importer-{number}") for number in range(IMPORTERS))]
    is_over, have_ended = threading.Event(), threading.Event()
    with ThreadPoolExecutor(len(tasks) + 1) as pool:
        pruning = pool.submit(Pruner(setup, seed, "pruner").run, have_ended)
        futures = [pool.submit(task.run, is_over) for task in tasks]
        try:
            yield
        finally:
            is_over.set()
            try:
                wait(futures)
            finally:
                have_ended.set()
    for future in (*futures, pruning):
        counts.update(future.result())
