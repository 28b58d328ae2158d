"""Ties each claim of docs/reference/security.md to tests that exist and run where it says."""

import ast
import re
from pathlib import Path
from types import SimpleNamespace

import pytest

from support import PROJECT
from support.trim import is_trimmed

pytestmark = pytest.mark.any_engine

HERE = Path(__file__).parent
PAGE = PROJECT / "docs/reference/security.md"
PROMISING_SECTIONS = ("What is protected", "The seccomp filter", "Writable mounts",
                      "Refused options")
CITATION = re.compile(r"<!-- (.*?) -->")
ONE_ENGINE = {"native", "container", "any_engine", "lengthy"}


def marks_in(nodes):
    return set(re.findall(r"pytest\.mark\.(\w+)", " ".join(map(ast.unparse, nodes))))


def find_tests(scope, marks):
    """(name, marks) of each test in a module or a class."""
    marks = marks | marks_in(node for node in scope.body if isinstance(node, ast.Assign))
    for node in scope.body:
        own = marks | marks_in(getattr(node, "decorator_list", []))
        if isinstance(node, ast.FunctionDef):
            yield node.name, own
        elif isinstance(node, (ast.ClassDef, ast.If)):
            yield from find_tests(node, own)


def is_trimmed_away(name, path):
    """A refusal comes before any engine is called, so CI need not repeat it."""
    item = SimpleNamespace(name=name, path=path)
    return path.stem != "test_refusals" and any(
        is_trimmed(item, engine) for engine in ("docker", "podman"))


def test_each_promise_names_a_test():
    sections = dict(part.split("\n", 1) for part in PAGE.read_text().split("\n## ")[1:])
    text = "\n".join(sections[title] for title in PROMISING_SECTIONS)
    without_table_heads = re.sub(r".*\n\|---.*\n", "", text)
    claims = re.split(r"\n(?=\n|- |\| )", without_table_heads)
    assert [claim for claim in claims if claim.strip() and not CITATION.search(claim)] == []


def test_each_named_test_exists_and_runs_on_the_engines_that_the_page_says():
    citations = CITATION.findall(PAGE.read_text())
    is_native = {f"test_{name}": bool(side) for citation in citations
                 for side, names in enumerate(re.split("native:|podman:", citation))
                 for name in names.split()}
    found = {}
    for path in HERE.glob("test_*.py"):
        source = path.read_text()
        if not is_native.keys().isdisjoint(re.findall(r"def (\w+)", source)):
            found.update({name: bool(marks & ONE_ENGINE) or is_trimmed_away(name, path)
                          for name, marks in find_tests(ast.parse(source), set())
                          if name in is_native})
    assert is_native and found == is_native
