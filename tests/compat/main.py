"""Runs the chosen cases in the chosen modes and prints the comparison. `run` documents it."""

import argparse
import os
import signal
import sys
from collections import Counter

import results
import sides

QUICK = ["commands", "cpython", "git", "privileges"]
# Who calls vitro, and who runs the checks on both sides.
MODES = {"root": ("root", "root"), "rootless": ("nobody", "root"), "user": ("nobody", "nobody")}


def parse_arguments():
    cases = sorted(path.name for path in sides.CASES.iterdir())
    parser = argparse.ArgumentParser(prog="tests/compat/run", allow_abbrev=False)
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--mode", action="append", choices=MODES, dest="modes")
    parser.add_argument("--reuse-outside", action="store_true")
    parser.add_argument("cases", nargs="*")
    arguments = parser.parse_args()
    for case in set(arguments.cases) - set(cases):
        parser.error(f"there is no case named {case}; choose from: {' '.join(cases)}")
    arguments.cases = arguments.cases or (QUICK if arguments.quick else cases)
    arguments.modes = arguments.modes or list(MODES)
    return arguments


def summary(counts):
    return (f"{counts['same']} the same, {counts['listed']} listed differences, "
            f"{counts['skipped']} skipped on both sides, {counts['wrong']} wrong")


def excerpt(log):
    """Java puts the cause first, and Python puts it last."""
    lines = log.strip().splitlines()
    return lines if len(lines) <= 16 else [*lines[:6], "...", *lines[-10:]]


def run_case(case, modes, reuse_outside):
    """Yields each mode with its counts."""
    cached = sides.fetch(case)
    for user in sorted({MODES[mode][1] for mode in modes}):
        if not (reuse_outside and (cached / user).exists()):
            with sides.scratch_directory() as scratch:
                sides.run_outside(cached, user, scratch)
    for mode in modes:
        caller, user = MODES[mode]
        with sides.scratch_directory() as scratch:
            sides.run_inside(cached, caller, user, scratch)
            inside = results.read(scratch / "results")
        counts, problems = results.compare(results.read(cached / user), inside,
                                           results.expected_outcomes(case, mode))
        print(f"{case} ({mode}): {summary(counts)}")
        for test, reason, log in problems:
            print(f"  {test} {reason}")
            for line in excerpt(log):
                print(f"    | {line}")
        yield mode, counts


def main():
    arguments = parse_arguments()
    sys.stdout.reconfigure(line_buffering=True)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
    os.umask(0o022)
    totals = {mode: Counter() for mode in arguments.modes}
    for case in arguments.cases:
        for mode, counts in run_case(case, arguments.modes, arguments.reuse_outside):
            totals[mode] += counts
    for mode, counts in totals.items():
        print(f"total ({mode}): {summary(counts)}")
    sys.exit(any(counts["wrong"] for counts in totals.values()))


if __name__ == "__main__":
    main()
