"""The published schemas and their documented examples. Every other test checks real reports."""

import json
import re

import pytest
from jsonschema import Draft202012Validator

from support import PROJECT, schemas

pytestmark = [pytest.mark.any_user, pytest.mark.trimmed_on("docker", "podman")]

NAMES = sorted(path.name.split(".")[0] for path in schemas.DIRECTORY.glob("*.schema.json"))


def documented(name):
    page = (PROJECT / "docs/reference/json.md").read_text()
    examples = map(json.loads, re.findall(r"```json\n(.*?)```", page, re.DOTALL))
    return next(example for example in examples if example["schema"] == f"vitro.{name}/1")


def fits_published(name, report):
    return Draft202012Validator(schemas.published(name)).is_valid(report)


@pytest.mark.parametrize("name", NAMES)
def test_schema_is_well_formed(name):
    Draft202012Validator.check_schema(schemas.published(name))


@pytest.mark.parametrize("name", ["result", "error"])
def test_documented_example_is_valid(name):
    schemas.closed_validator(name).validate(documented(name))


@pytest.mark.parametrize("addition", [{"new_field": 1}, {"outcome": "new", "exit_code": None}])
def test_addition_fits_the_published_schema_but_not_the_tests(addition):
    report = {**documented("result"), **addition}
    assert fits_published("result", report)
    assert not schemas.closed_validator("result").is_valid(report)


@pytest.mark.parametrize("contradiction", [
    {"exit_code": None},
    {"outcome": "signaled", "signal": 9},
    {"outcome": "signaled", "exit_code": None},
    {"outcome": "timeout", "exit_code": None},
    {"stdout_truncated": True},
    {"stderr_cut_at": 0},
    {"limits": {}},
], ids=str)
def test_contradictory_result_is_invalid(contradiction):
    assert not fits_published("result", {**documented("result"), **contradiction})
