"""The soak run. docs/development/testing.md says what it does and what it asks of vitro."""

import argparse
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from support import images

from . import descendants, leftovers, scenarios, stored
from .bed import Bed
from .checks import Mismatch
from .trial import Interrupted, Trial

# Seconds for keepers and engines to finish what they do after a call has returned, and for a
# supervisor that a killed daemon forgot to give up.
SETTLE_TIME = 120
VICTIMS = ("client", "keeper", "supervisor")
# Of the runs on Docker in which something is killed.
DAEMON_SHARE = 0.3
LOOP = Path(__file__).resolve().with_name("loop")


class Setup:
    """Runs that nothing will disturb have a home of their own, which is never pruned.

    The plain runs share a third with the persistent sandboxes and the images.
    """

    def __init__(self, directory, build, vitro, has_bed):
        self.directory = directory
        self.vitro = vitro
        self.root = images.make_busybox(directory / "root", build / "tests/guest/guest")
        self.safe_home, self.kill_home = directory / "safe", directory / "kill"
        self.stored_home = directory / "stored"
        self.seen = leftovers.SandboxIds([self.safe_home, self.kill_home, self.stored_home])
        self.bed = Bed(directory / "bed") if has_bed else None


def run_trial(setup, options, number):
    """Returns what there is to count."""
    rng = random.Random(f"{options.seed}/{number}")
    engine = rng.choice(("docker", "podman")) if rng.random() < options.containers else "native"
    scenario = scenarios.choose(rng)
    victim = rng.choice(VICTIMS) if rng.random() < options.kills else None
    wants_daemon = rng.random() < DAEMON_SHARE and victim and engine == "docker"
    with ExitStack() as stack:
        if (wants_daemon and not options.spare_daemon
                and stack.enter_context(setup.bed.reserve_kill())):
            victim = "daemon"
        is_safe = not victim and (engine != "docker" or stack.enter_context(setup.bed.keep_up()))
        directory = setup.directory / f"run-{number}"
        directory.mkdir()
        stack.callback(shutil.rmtree, directory)
        home = setup.safe_home if is_safe else setup.kill_home
        trial = Trial(setup, rng, engine, home, directory, victim)
        try:
            scenario(trial)
            verdict = "right"
        except Interrupted:
            verdict = "gave an error after a kill"
        except Mismatch as wrong:
            verdict = "WRONG"
            print(f"run {number} ({scenario.__name__} on {engine}, killed: {trial.killed}):",
                  wrong)
    return Counter({("Runs", verdict): 1, ("Engines", engine): 1,
                    ("Kinds", scenario.__name__): 1, ("Killed", trial.killed or "nothing"): 1,
                    ("Made", "calls"): trial.calls})


def run_trials(setup, options):
    counts, began = Counter(), time.monotonic()
    pool = ThreadPoolExecutor(options.jobs)
    try:
        for done, count in enumerate(
                pool.map(lambda number: run_trial(setup, options, number), range(options.runs)), 1):
            counts += count
            if done % 500 == 0:
                print(f"{done} runs after {time.monotonic() - began:.0f} s")
    finally:
        pool.shutdown(cancel_futures=True)
    return counts


def run_plain_loop(setup, options):
    """Returns whether all succeeded. A shell starts them, since Python cannot keep as many busy."""
    return options.plain_runs == 0 or subprocess.run(
        [LOOP, "--runs", str(options.plain_runs), "--vitro", setup.vitro,
         "--home", setup.stored_home]).returncode == 0


def settle(find):
    """What `find` still finds when there has been time for it to go."""
    deadline = time.monotonic() + SETTLE_TIME
    while (found := find()) and time.monotonic() < deadline:
        time.sleep(0.5)
    return found


def prune(setup, home, *command):
    subprocess.run([setup.vitro, *command, "prune"], check=True, stdout=subprocess.DEVNULL,
                   env={**os.environ, "VITRO_HOME": str(home), "VITRO_ENGINE": "auto"})


def find_leftovers(setup):
    settle(lambda: leftovers.processes(setup.bed))
    prune(setup, setup.kill_home)
    prune(setup, setup.stored_home, "image")
    return settle(lambda: leftovers.everything(setup))


def parse_options():
    parser = argparse.ArgumentParser(prog="scripts/soak")
    parser.add_argument("--runs", type=int, default=10_000)
    parser.add_argument("--plain-runs", type=int)
    parser.add_argument("--vitro", type=Path)
    parser.add_argument("--seed", type=int, default=random.randrange(1 << 32))
    parser.add_argument("--jobs", type=int, default=32)
    parser.add_argument("--containers", type=float, default=0.04)
    parser.add_argument("--kills", type=float, default=0.25)
    parser.add_argument("--spare-daemon", action="store_true")
    options = parser.parse_args()
    if options.runs < 1 or options.jobs < 1:
        parser.error("--runs and --jobs must be at least 1")
    if options.plain_runs is None:
        options.plain_runs = options.runs // 2
    if options.plain_runs < 0:
        parser.error("--plain-runs must be at least 0")
    if options.vitro and not (options.vitro.is_file() and os.access(options.vitro, os.X_OK)):
        parser.error(f"there is no command at {options.vitro}")
    if options.containers > 0 and os.geteuid() != 0:
        parser.error("Docker and Podman need root; add --containers 0")
    return options


def main():
    options = parse_options()
    sys.stdout.reconfigure(line_buffering=True)
    build = Path(os.environ.get("VITRO_BUILD", "build")).resolve()
    vitro = (options.vitro or build / "vitro").resolve()
    print(f"{options.runs} runs of {vitro}, {options.jobs} at a time, with the seed {options.seed}")
    descendants.adopt_orphans()
    # The machine's own engines are not the soak's to use.
    os.environ.update(VITRO_DOCKER="/nonexistent/docker", VITRO_PODMAN="/nonexistent/podman")
    with ExitStack() as stack:
        directory = Path(tempfile.mkdtemp(prefix="vitro-soak.", dir="/var/tmp")).resolve()
        stack.callback(shutil.rmtree, directory, ignore_errors=True)
        stack.callback(lambda: [descendants.kill(process) for process in descendants.members()])
        setup = Setup(directory, build, vitro, has_bed=options.containers > 0)
        if setup.bed:
            stack.callback(setup.bed.down)
            setup.bed.up()
        counts = run_trials(setup, options)
        with stored.kept_busy(setup, options.seed, counts):
            is_loop_right = run_plain_loop(setup, options)
        left = find_leftovers(setup)
        strays = setup.bed.strays() if setup.bed else []
    counts["Made", "sandboxes"] = len(setup.seen.ids)
    for heading in ("Runs", "Engines", "Kinds", "Killed", "Tasks", "Their steps", "Made"):
        print(f"{heading}:", ", ".join(f"{count} {name}" for (group, name), count
                                       in counts.most_common() if group == heading))
    if strays:
        print(f"The killed daemon left {len(strays)} processes of its own")
    print("Left:", "\n  ".join(["", *left]) if left else "nothing")
    is_wrong = counts["Runs", "WRONG"] or counts["Tasks", "WRONG"] or not is_loop_right
    return 1 if left or is_wrong else 0


sys.exit(main())
