"""Usage: run_module.py MODULE REPORT

Runs one module of CPython's regression tests and writes a JUnit report. CPython's own report leaves
out a test whose subtest fails. The status is 0 even if tests fail.
"""

import importlib
import os
import sys
import tempfile
import unittest
from xml.etree import ElementTree

from test import support


class Result(unittest.TestResult):
    def __init__(self):
        super().__init__()
        self.started = []

    def startTest(self, test):
        super().startTest(test)
        self.started.append(test)


def name_of(test):
    """A subtest counts as its test."""
    return getattr(test, "test_case", test).id().removeprefix("test.")


def main(module, report):
    # As by default in CPython's runner, tests that need the network or much disk are skipped.
    support.use_resources = []
    support.verbose = 0
    os.chdir(tempfile.mkdtemp(dir=os.getcwd()))
    result = Result()
    tests = importlib.import_module(f"test.{module}")
    unittest.defaultTestLoader.loadTestsFromModule(tests).run(result)

    outcomes = dict.fromkeys(map(name_of, result.started))
    for tag, entries in (("skipped", result.skipped), ("failure", result.failures + result.errors)):
        outcomes.update((name_of(test), (tag, text)) for test, text in entries)
    suite = ElementTree.Element("testsuite")
    for name, outcome in outcomes.items():
        test = ElementTree.SubElement(suite, "testcase", name=name)
        if outcome:
            ElementTree.SubElement(test, outcome[0]).text = "\n".join(
                line.encode("unicode_escape").decode() for line in outcome[1].splitlines())
    ElementTree.ElementTree(suite).write(report)


if __name__ == "__main__":
    main(*sys.argv[1:])
