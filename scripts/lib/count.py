"""Prints "PASSED FAILED SKIPPED" for pytest's JUnit report (.xml) or Meson's test log (.json)."""

import json
import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

TAP_CASE = re.compile(r"^(not )?ok \d+(.*# SKIP)?", re.MULTILINE)


def junit_outcomes(report: Path) -> Iterator[str]:
    for case in ElementTree.parse(report).iter("testcase"):
        tags = {child.tag for child in case}
        if tags & {"failure", "error"}:
            yield "failed"
        else:
            yield "skipped" if "skipped" in tags else "passed"


def meson_outcomes(log: Path) -> Iterator[str]:
    """A program that prints TAP counts once for each case, and any other once."""
    for line in log.read_text(encoding="utf-8").split("\n"):
        if not line:
            continue
        test = json.loads(line)
        cases = [
            "skipped" if skip else "failed" if negated else "passed"
            for negated, skip in TAP_CASE.findall(test.get("stdout") or "")
        ]
        whole = {"OK": "passed", "SKIP": "skipped"}.get(test["result"], "failed")
        yield from cases
        # A program can fail after its last case has passed, as when it leaks.
        if not cases or (whole == "failed" and "failed" not in cases):
            yield whole


def main() -> None:
    report = Path(sys.argv[1])
    if not report.exists():
        sys.exit(f"the tests left no report in {report}")
    counts = Counter(junit_outcomes(report) if report.suffix == ".xml" else meson_outcomes(report))
    print(counts["passed"], counts["failed"], counts["skipped"])


if __name__ == "__main__":
    main()
