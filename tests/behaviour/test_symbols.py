"""What the libraries export. Programs rely on it, so no line ever leaves symbols.txt."""

import re

import pytest

from support import PROJECT

PROMISED = set((PROJECT / "tests/library/symbols.txt").read_text().split())
NAMES = {symbol.partition("@")[0] for symbol in PROMISED}

pytestmark = [
    pytest.mark.any_engine, pytest.mark.native, pytest.mark.tools,
    pytest.mark.trimmed_on("sanitized"),
]


def defined_by(vitro, *arguments):
    listing = vitro.tool("nm", "--extern-only", "--defined-only", *arguments).out
    # The sanitizers add names of their own.
    return set(re.findall(r"(?m)^\w+ [^A] (?!__)(\S+)$", listing))


def test_shared_library_exports_the_promised_symbols_and_no_others(vitro, build):
    assert defined_by(vitro, "--dynamic", build / "src/libvitro.so") == PROMISED


def test_static_library_exports_the_same(vitro, build):
    assert defined_by(vitro, build / "src/libvitro.a") == NAMES


def test_header_declares_the_same():
    code = re.sub(r"(?s)/\*.*?\*/|typedef[^;]*;", "", (PROJECT / "include/vitro.h").read_text())
    assert set(re.findall(r"\b(vitro_\w+)\(", code)) == NAMES
