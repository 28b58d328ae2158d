"""Reads what one side's checks wrote, and compares the two sides."""

import configparser
from collections import Counter
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

DIFFERENCES = Path(__file__).with_name("differences.ini")


class Result(NamedTuple):
    outcome: str
    output: str = ""
    log: str = ""


ABSENT = Result("absent")


def text_of(path):
    return path.read_text(errors="backslashreplace") if path.exists() else ""


def read_junit(report):
    for test in ElementTree.parse(report).iter("testcase"):
        name = ".".join(filter(None, (test.get("classname"), test.get("name"))))
        result = Result("passed")
        for child in test:
            log = child.text or child.get("message", "")
            if child.tag in ("failure", "error"):
                result = Result("failed", log=log)
            elif child.tag == "skipped":
                result = Result("skipped", log=log)
        yield name, result


def read(directory):
    """The Result of each test, by name."""
    results = {}
    for line in text_of(directory / "outcomes").splitlines():
        outcome, name = line.split(" ", 1)
        results[name] = Result(outcome, text_of(directory / f"{name}.out"),
                               text_of(directory / f"{name}.err"))
    for report in sorted(directory.glob("*.xml")):
        results.update(read_junit(report))
    return results


def read_differences():
    """The sections of differences.ini, with `tests` as a list of (case, test, outcome, modes)."""
    parser = configparser.ConfigParser(interpolation=None)
    parser.read_string(DIFFERENCES.read_text())
    return {
        title: {
            "reason": " ".join(parser[title]["reason"].split()),
            "tests": [(case, test, outcome, modes.split(",")) for case, test, outcome, modes
                      in map(str.split, parser[title]["tests"].strip().splitlines())],
        } for title in parser.sections()
    }


def expected_outcomes(case, mode):
    return {test: outcome for difference in read_differences().values()
            for its_case, test, outcome, modes in difference["tests"]
            if its_case == case and mode in modes}


def judge(outside, inside, expected):
    """Returns (verdict, reason). `expected` is the listed outcome inside, or None."""
    if outside.outcome == "failed":
        return "wrong", "fails outside, so it shows nothing about the sandbox"
    if expected:
        expected_outside = "skipped" if expected == "passed" else "passed"
        if (outside.outcome, inside.outcome) == (expected_outside, expected):
            return "listed", ""
        return "wrong", (f"is listed as {expected} inside only, but is {outside.outcome} outside "
                         f"and {inside.outcome} inside")
    if outside.outcome != inside.outcome:
        return "wrong", f"is {outside.outcome} outside and {inside.outcome} inside"
    if outside.output != inside.output:
        return "wrong", f"prints {outside.output!r} outside and {inside.output!r} inside"
    return ("same" if outside.outcome == "passed" else "skipped"), ""


def compare(outside, inside, expected):
    """Returns the count of each verdict, and a (test, reason, log) for each wrong one."""
    counts, problems = Counter(), []
    for name in sorted({*outside, *inside, *expected}):
        out, ins = outside.get(name, ABSENT), inside.get(name, ABSENT)
        verdict, reason = judge(out, ins, expected.get(name))
        counts[verdict] += 1
        if verdict == "wrong":
            problems.append((name, reason, out.log if out.outcome == "failed" else ins.log))
    if not counts["same"] + counts["listed"] + counts["wrong"]:
        counts["wrong"] += 1
        problems.append(("the case", "ran no test", ""))
    return counts, problems
