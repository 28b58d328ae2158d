"""The library's events report fits its schema. tests/library/test_events.c tests its contents."""

import json

import pytest

from support import schemas

pytestmark = [pytest.mark.any_engine, pytest.mark.native, pytest.mark.tools]

SCRIPT = """
import socket, subprocess
listener = socket.create_server(("127.0.0.1", 8000))
socket.create_connection(("127.0.0.1", 8000))
subprocess.Popen(["sleep", "600"])
subprocess.run("no-such-program; unshare --mount true", shell=True)
"""


def test_events_report_fits_its_schema(vitro, build):
    ran = vitro.tool(build / "examples/example-events", "python3", "-c", SCRIPT)
    report = json.loads(ran.out)
    schemas.closed_validator("events").validate(report)
    empty = {name for name, value in report.items() if not value}
    assert empty <= {"lookups"}
