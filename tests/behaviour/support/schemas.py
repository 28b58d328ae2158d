"""Checks reports against the published schemas.

Those accept unknown fields and enumeration values, for the sake of later versions. The tests
close both, so that a misspelling fails and an addition has to be documented.
"""

import functools
import json

from jsonschema import Draft202012Validator

from . import PROJECT

DIRECTORY = PROJECT / "schemas"


def published(name):
    return json.loads((DIRECTORY / f"{name}.schema.json").read_text())


def _closed(node):
    if isinstance(node, list):
        return [_closed(item) for item in node]
    if not isinstance(node, dict):
        return node
    if "anyOf" in node and "enum" in node["anyOf"][0]:
        return node["anyOf"][0]
    node = {key: _closed(value) for key, value in node.items()}
    if "type" in node and "required" in node:
        node["additionalProperties"] = False
    return node


@functools.cache
def closed_validator(name):
    return Draft202012Validator(_closed(published(name)))


def parse(name, line):
    """Return the report in `line`, which must be one line of UTF-8 that fits the named schema."""
    assert line.endswith(b"\n") and line.count(b"\n") == 1, f"not one line: {line[:500]!r}"
    report = json.loads(line.decode())
    problems = [f"{list(error.absolute_path)}: {error.message[:200]}"
                for error in closed_validator(name).iter_errors(report)]
    assert not problems, f"not a valid {name} report: {problems} in {line[:2000]!r}"
    return report
