"""Ties docs/reference/compatibility.md to tests/compat, and checks how that suite judges."""

import re
import runpy

import pytest

from support import PROJECT

pytestmark = [pytest.mark.any_engine, pytest.mark.trimmed_on("sanitized")]

SUITE = PROJECT / "tests/compat"
PAGE = (PROJECT / "docs/reference/compatibility.md").read_text()
RESULTS = runpy.run_path(SUITE / "results.py")
Result, compare = RESULTS["Result"], RESULTS["compare"]


def test_page_has_each_difference_with_its_reason_tests_and_workaround():
    pattern = r"(?s)### (.*?)\n.*?\*\*Reason:\*\*(.*?)\n- \*\*Workaround:.*?\*\*Tests:\*\*(.*?)\n\n"
    written = {title: (" ".join(reason.split()), re.findall("`(.*?)`", tests))
               for title, reason, tests in re.findall(pattern, PAGE + "\n")}
    assert written == {
        title: (difference["reason"], [f"{case}/{test}" for case, test, *_ in difference["tests"]])
        for title, difference in RESULTS["read_differences"]().items()}


def test_page_has_each_case():
    assert sorted(re.findall(r"(?m)^\| `([\w-]+)` \|.*\| (?:Yes|No) \|$", PAGE)) == sorted(
        path.name for path in (SUITE / "cases").iterdir())


@pytest.mark.parametrize("outside, inside, listed, verdict", [
    (Result("passed", "a"), Result("passed", "a"), None, "same"),
    (Result("skipped"), Result("skipped"), None, "skipped"),
    (Result("passed"), Result("failed"), "failed", "listed"),
    (Result("skipped"), Result("passed"), "passed", "listed"),
    (Result("passed"), Result("passed"), "passed", "wrong"),
    (Result("passed", "a"), Result("passed", "b"), None, "wrong"),
    (Result("passed"), Result("failed"), None, "wrong"),
    (Result("passed"), Result("skipped"), None, "wrong"),
    (Result("passed"), None, None, "wrong"),
    (Result("failed"), Result("failed"), None, "wrong"),
    (Result("failed"), Result("failed"), "failed", "wrong"),
    (Result("passed"), Result("passed"), "failed", "wrong"),
    (Result("passed"), Result("failed"), "skipped", "wrong"),
    (None, None, "failed", "wrong"),
])
def test_suite_accepts_only_equal_results_and_listed_differences(outside, inside, listed, verdict):
    sides = [{"other": Result("passed"), **({"test": result} if result else {})}
             for result in (outside, inside)]
    counts, _ = compare(*sides, {"test": listed} if listed else {})
    counts["same"] -= 1
    assert +counts == {verdict: 1}


def test_suite_fails_a_case_that_ran_nothing():
    skipped = {"test": Result("skipped")}
    assert compare(skipped, skipped, {})[0]["wrong"] == 1
