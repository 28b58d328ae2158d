"""Input that never ends, or that is small as text and huge once parsed."""

import json
import subprocess

import pytest

from support import oci
from support.cli import FAILURE
from support.mcp import Server

pytestmark = [pytest.mark.native, pytest.mark.trimmed_on("sanitized", "guest")]

ZEROS = "cat /dev/zero"


def fed(vitro, source):
    """A caller whose stdin is a command's output. No file can grow beyond 256 MiB."""
    return vitro.under("sh", "-c", f'ulimit -f 524288; ({source}) 2> /dev/null | "$@"', "sh")


def peak_memory(running):
    with open(f"/proc/{running.process.pid}/status") as status:
        return next(int(line.split()[1]) << 10 for line in status if line.startswith("VmHWM"))


def empty_objects(count):
    return b"[" + b"{}," * (count - 1) + b"{}]"


@pytest.mark.parametrize("source, words", [
    (ZEROS, "line 1 has no end"), ("cat /dev/urandom", "1000 lines in a row"),
    ("yes", "1000 lines in a row"), ("yes {}", "1000 lines in a row"), ("yes ''", "blank")])
def test_batch_stops_reading_input_that_is_not_a_job_file(vitro, busybox, source, words):
    assert words in fed(vitro, source)("batch", *busybox, "-", status=FAILURE).err


def test_a_job_file_may_have_any_number_of_bad_lines(vitro, busybox, work):
    job = '{"argv": ["true"]}\n'
    (work / "jobs").write_text(job + "x\n" * 1500 + job)
    assert "1500 of 1502 jobs" in vitro("batch", *busybox, "jobs", status=1).err


def test_a_results_file_of_zeros_is_not_read_to_its_end(vitro, busybox, work):
    (work / "jobs").touch()
    with open(work / "results", "wb") as file:
        file.truncate(1 << 40)
    assert "line 1" in vitro.error_text("batch", *busybox, "--results", "results", "--resume",
                                        "jobs")
    assert (work / "results").stat().st_size == 1 << 40


@pytest.mark.parametrize("source", ["yes", "yes 1", "yes ''", "cat /dev/urandom", ZEROS])
def test_mcp_stops_reading_input_that_is_not_json_rpc(vitro, source):
    assert "stopped reading stdin" in fed(vitro, source)("mcp", status=FAILURE).err


@pytest.mark.parametrize("source", [
    ZEROS, "yes", "cat /dev/urandom", "gzip -1 < /dev/zero", "cat root.tar /dev/zero",
    "gzip < root.tar; cat /dev/zero"])
def test_an_endless_stream_is_refused_as_an_archive(vitro, work, shared, source):
    (work / "root.tar").write_bytes(oci.tar(oci.entry("etc/file")))
    assert "standard input" in fed(vitro, source).error_text("image", "import", "-", "app")
    assert "tar archive" in fed(shared.vitro, source).error_text("cp", "-", shared.at("/tmp"))


def test_an_archive_may_be_padded(vitro, work):
    (work / "root.tar").write_bytes(oci.tar(oci.entry("etc/file")))
    for source in ("cat root.tar", "gzip < root.tar"):
        fed(vitro, f"{source}; head -c 2097152 /dev/zero")("image", "import", "-", "app")
        assert "app" in vitro("image", "ls").out
        vitro("image", "rm", "app")


@pytest.mark.parametrize("args", [
    ["batch", "/dev/zero"],
    ["image", "import", "/dev/zero", "app"],
    ["run", "--env-file", "/dev/zero", "true"],
    ["audit", "--policy", "/dev/zero", "--", "true"],
    ["repro", "--parse", "/dev/zero"],
    ["repro", "--input", "/dev/zero", "true"],
], ids=" ".join)
def test_a_device_in_place_of_a_file_is_refused(vitro, args):
    done = fed(vitro, "true")(*args, status=FAILURE)
    assert any(words in done.out + done.err for words in ("MiB", "not a tar archive"))


def test_a_job_line_of_too_many_values_is_refused_alone(vitro, busybox):
    running = vitro.spawn("batch", *busybox, "-j", "1", "-", stdin=subprocess.PIPE)
    line = b'{"argv": ' + empty_objects(3_000_000) + b"}\n"
    running.write(line)
    error = json.loads(running.stdout.until(b"\n"))["error"]
    assert error["kind"] == "too_large" and "JSON values" in error["message"]
    assert peak_memory(running) < 10 * len(line)
    running.write(json.dumps({"argv": ["wc", "-c"], "stdin": '"{},\\' * 300_000}).encode() + b"\n")
    assert json.loads(running.finish(1).stdout)["stdout"].strip() == "1500000"


def test_an_mcp_line_of_too_many_values_is_refused_alone(vitro, busybox):
    server = Server(vitro, *busybox)
    line = b'{"jsonrpc":"2.0","id":0,"method":"ping","params":' + empty_objects(3_000_000) + b"}\n"
    server.send(line)
    assert "JSON values" in server.receive()["error"]["message"]
    assert peak_memory(server.running) < 10 * len(line)
    assert server.run("echo ok") == "ok\n"
    server.finish()


def test_a_policy_of_too_many_values_is_refused(vitro, work):
    (work / "policy").write_bytes(b'{"ignore": ' + empty_objects(1_000_000) + b"}")
    assert "JSON values" in vitro.error_text("audit", "--policy", "policy", "--", "true")
