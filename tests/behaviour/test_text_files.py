"""Text files are read as editors and shells save them, or refused with the cause and the fix."""

import pytest

pytestmark = pytest.mark.any_engine

LOG = """==1==ERROR: AddressSanitizer: heap-use-after-free on address 0x602000000010
    #0 0x401000 in größe /src/größe.c:7:3
"""


@pytest.mark.parametrize("command, text", [
    (["run", "--env-file", "saved", "true"], "A=1\r\n"),
    (["audit", "--policy", "saved", "--", "true"], '{"ignore": []}\r\n'),
    (["batch", "saved"], '{"argv": ["true"]}\r\n'),
], ids=["env file", "policy", "jobs"])
def test_utf16_without_a_byte_order_mark_is_refused(vitro, busybox, work, command, text):
    (work / "saved").write_bytes(text.encode("utf-16-le"))
    done = vitro(command[0], *busybox, *command[1:], status=None)
    assert done.status != 0
    assert "NUL byte" in done.out + done.err and "save it as UTF-8" in done.out + done.err


def test_a_policy_in_a_legacy_encoding_is_refused(vitro, busybox, work):
    (work / "saved").write_bytes('{\n"$schema": "café"}'.encode("cp1252"))
    said = vitro("audit", *busybox, "--policy", "saved", "--", "true", status=125).err
    assert "line 2: it is not UTF-8" in said and "save it as UTF-8" in said


def test_a_utf16_log_keeps_its_letters(vitro):
    report = vitro.report("repro", "--parse", "-", input=LOG.encode("utf-16"))
    assert report["sanitizer"]["crash_site"] == "größe"
