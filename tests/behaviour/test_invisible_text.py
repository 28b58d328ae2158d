"""Invisible characters are escaped in everything that vitro writes for people and models."""

import sys
import unicodedata

import pytest

from support.mcp import Server

pytestmark = [pytest.mark.any_engine, pytest.mark.trimmed_on("sanitized")]

# Default-ignorable, although they are letters or marks.
IGNORABLE = "\u034f\u115f\u1160\u17b4\u180b\u3164\ufe00\ufe0f\uffa0\U000e0100\U000e01ef"
NAME = "日本語-עברית-a\u200b\u00ad\u3164\U000e0041b"
SHOWN = r"日本語-עברית-a\u200b\u00ad\u3164\U000e0041b"


def test_diff_escapes_every_invisible_character(vitro, sandbox):
    hidden = [*IGNORABLE, *(character for character in map(chr, range(0x80, sys.maxunicode))
                            if unicodedata.category(character) in ("Cc", "Cf", "Zs", "Zl", "Zp"))]
    sandbox(["touch", *(f"/x{character}" for character in hidden)])
    assert {line.split("/x")[1] for line in vitro("diff", sandbox.id).out.splitlines()} == {
        f"\\u{code:04x}" if code < 0x10000 else f"\\U{code:08x}" for code in map(ord, hidden)}


def test_a_name_cannot_pass_for_the_escaped_form_of_another(vitro, sandbox):
    sandbox(["touch", "/a\u200b", r"/a\u200b", "/a\\\u200b"])
    assert {line.split()[-1] for line in vitro("diff", sandbox.id).out.splitlines()} == {
        r"/a\u200b", r"/a\\u200b", r"/a\\\u200b"}


def test_messages_escape_invisible_characters(run):
    assert SHOWN in run([NAME], status=127).err


def test_audit_reports_escape_invisible_characters(audit, work):
    files = ["r.html", "r.md", "r.sarif", "r.xml"]
    done = audit(["sh", "-c", 'mkdir -p /etc/cron.d; echo >"/etc/cron.d/$0"', NAME],
                 *(f"--report={file}" for file in files), status=None)
    assert SHOWN in done.out + done.err
    for file in files:
        text = (work / file).read_text()
        assert r"\u3164" in text and not set(text) & set("\u200b\u00ad\u3164\U000e0041"), file


def test_mcp_text_escapes_invisible_characters(vitro, busybox):
    server = Server(vitro, *busybox)
    sandbox = server.create_sandbox()
    assert SHOWN in server.text("write_file", sandbox=sandbox, path=NAME, content="")
    assert SHOWN in server.text("list_changes", sandbox=sandbox)
    assert SHOWN in server.call("read_file", sandbox=sandbox, path=NAME + "2")["content"][0]["text"]
    server.finish()
