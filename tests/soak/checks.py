"""Compares what vitro reported with the known behaviour of the workload."""

import base64
import json
import zlib

from support.cli import status_of


class Mismatch(Exception):
    """vitro reported something untrue, or failed with no cause."""


def require(condition, message):
    if not condition:
        raise Mismatch(message)


def parse(text):
    try:
        return json.loads(text)
    except ValueError:
        raise Mismatch(f"not JSON: {text[:300]!r}") from None


def _checksum(data):
    return f"{len(data)} bytes with CRC {zlib.crc32(data):08x}, ending {data[-200:]!r}"


def same_bytes(what, got, wanted, may_be_cut=False):
    require(wanted.startswith(got) if may_be_cut else got == wanted,
            f"{what} is {_checksum(got)}, not {_checksum(wanted)}")


def captured(result, stream):
    encoded = result.get(f"{stream}_base64")
    return base64.b64decode(encoded) if encoded else result[stream].encode()


def without_vitro_message(stderr):
    """vitro's own message follows the program's output."""
    return stderr.partition(b"vitro: ")[0]


def was_stopped(result):
    """A sandbox that loses its keeper stops, and says that this is what ended the program."""
    return result["outcome"] == "signaled" and "the sandbox stopped" in result["message"]


def check_result(workload, result, stdout, stderr, status=None):
    told = {name: result[name] for name in ("outcome", "exit_code", "signal", "message", "usage")}
    require((result["outcome"], result["exit_code"]) == (workload.outcome, workload.exit_code)
            and result["signal"] in workload.signals, f"{workload.argv} gave {told}")
    require(bool(result["usage"]["oom_kills"]) == workload.oom_kills,
            f"{workload.argv} has the wrong count of OOM kills: {told}")
    require(status in (None, status_of(result)), f"status {status} for {told}")
    # A busy machine may reach the deadline before the program has printed.
    check_streams(workload, stdout, stderr, may_be_cut=workload.outcome == "timeout")
    require((result["stdout_bytes"], result["stderr_bytes"]) == (len(stdout), len(stderr)),
            f"{workload.argv} has wrong counts of bytes")


def check_streams(workload, stdout, stderr, may_be_cut):
    same_bytes(f"stdout of {workload.argv}", stdout, workload.stdout, may_be_cut)
    same_bytes(f"stderr of {workload.argv}", stderr, workload.stderr, may_be_cut)
