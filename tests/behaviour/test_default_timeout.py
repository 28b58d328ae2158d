"""The default deadline. This file holds one test, because it has to sit through all 30 seconds."""

from subprocess import PIPE

import pytest

from support import schemas
from support.timing import WAIT_LIMIT

pytestmark = pytest.mark.trimmed_on("sanitized")


@pytest.mark.lengthy
def test_default_timeout_is_30s_and_only_t_and_stdio_lift_it(start):
    sandbox = start(program=["guest", "idle"])
    spared = [sandbox.spawn("echo ready; read line", flag, stdin=PIPE)
              for flag in ("-it", "--stdio")]
    for running in spared:
        running.stdout.until(b"ready")
    ended = [sandbox.spawn(["guest", "idle"], "--json", *flags) for flags in ([], ["-i"])]
    for running in ended:
        running.process.wait(30 + WAIT_LIMIT)
        result = schemas.parse("result", running.finish(status=124).stdout)
        assert result["usage"]["wall_ms"] > 29_000
    assert sandbox.inspect()["state"] == "running"
    for running in spared:
        running.finish(status=0, input=b"\n")
