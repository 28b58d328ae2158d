"""Streams are carried exactly, at once, and in bounded memory."""

import os
import random
import select
from subprocess import PIPE, STDOUT

import pytest

from support.timing import BULK_BYTES, WAIT_LIMIT

pytestmark = pytest.mark.trimmed_on("podman", "guest")


def test_stdout_and_stderr_stay_apart(launch):
    done = launch("echo out; echo err >&2")
    assert (done.out, done.err) == ("out\n", "err\n")


@pytest.mark.kept_on("podman", "kubernetes")
def test_every_byte_passes_unchanged(launch):
    data = b"\377\000a\r\n" + bytes(range(256))
    done = launch("cat >/tmp/bytes; cat /tmp/bytes; cat /tmp/bytes >&2", input=data)
    assert (done.stdout, done.stderr) == (data, data)


def test_streams_can_be_opened_by_name(launch):
    done = launch("cat /dev/stdin >/dev/stdout; echo err >/dev/stderr", input=b"in\n")
    assert (done.out, done.err) == ("in\n", "err\n")


def test_end_of_input_does_not_end_the_command(launch):
    assert launch.output("cat; sleep 0.5; echo end", input=b"x\n") == "x\nend\n"


def test_closing_its_output_does_not_end_the_command(launch):
    assert launch.result("exec >&- 2>&-; sleep 0.2; exit 3")["exit_code"] == 3


def test_endless_input_does_not_hold_up_the_end(launch):
    yes = launch.vitro.spawn_tool("yes")
    assert launch.output(["head", "-1"], stdin=yes.process.stdout) == "y\n"


def test_input_that_stays_open_does_not_hold_up_the_end(launch):
    running = launch.spawn(["true"], stdin=PIPE)
    with open(os.dup(running.process.stdin.fileno()), "wb"):
        running.finish(status=0)


def test_n_leaves_stdin_unread(launch, work):
    (work / "input").write_text("kept for the next command")
    with open(work / "input") as stdin:
        assert launch.output(["cat"], "-n", stdin=stdin) == ""
        assert stdin.read() == "kept for the next command"


def test_closed_stdin_reads_as_empty(launch):
    without_stdin = launch.vitro.under("sh", "-c", 'exec "$@" <&-', "sh")
    assert without_stdin(*launch.args("cat; echo end")).out == "end\n"


def test_files_serve_as_streams_and_appending_appends(launch, work):
    (work / "in").write_text("new\n")
    (work / "out").write_text("old\n")
    with open(work / "in") as stdin, open(work / "out", "a") as stdout:
        launch(["cat"], stdin=stdin, stdout=stdout, stderr=STDOUT)
    assert (work / "out").read_text() == "old\nnew\n"


def test_callers_pipes_are_left_blocking(launch):
    read_end, write_end = os.pipe()
    with open(read_end, "rb") as stdin, open(write_end, "wb") as stdout:
        launch(["true"], stdin=stdin, stdout=stdout)
        assert os.get_blocking(read_end) and os.get_blocking(write_end)


def test_non_blocking_stdout_loses_nothing(launch):
    read_end, write_end = os.pipe()
    os.set_blocking(write_end, False)
    with open(read_end, "rb") as output:
        running = launch.spawn(["head", "-c", "1000000", "/dev/zero"], stdout=write_end)
        os.close(write_end)
        assert launch.vitro.tool("wc", "-c", stdin=output).out == "1000000\n"
    running.finish()


def write_until_held_back(pipe, data):
    os.set_blocking(pipe.fileno(), False)
    sent = 0
    while sent < len(data) and select.select([], [pipe], [], 0.5)[1]:
        sent += os.write(pipe.fileno(), data[sent:sent + (1 << 16)])
    os.set_blocking(pipe.fileno(), True)
    return sent


def test_reader_that_sleeps_holds_the_writer_back_and_loses_nothing(launch):
    data = random.randbytes(BULK_BYTES)
    running = launch.spawn(["cat"], "--timeout", "0", stdin=PIPE)
    running.write(b"ready")
    running.stdout.until(b"ready")
    sent = write_until_held_back(running.process.stdin, data)
    assert sent < len(data) * 3 / 4
    same = running.finish(input=data[sent:]).stdout == data
    assert same


def test_streamed_output_is_never_cut(launch):
    done = launch(["head", "-c", "1000000", "/dev/zero"], "--max-output", "1k")
    assert len(done.stdout) == 1_000_000


def test_reader_that_goes_away_ends_the_program(launch):
    head = launch.vitro.spawn_tool("head", "-1", stdin=PIPE)
    running = launch.spawn(["yes"], "--timeout", "0", stdout=head.process.stdin)
    assert head.finish().out == "y\n"
    assert running.finish(status=None).status in (141, -13)


def test_stdio_is_an_unbuffered_two_way_channel(launch):
    channel = launch.spawn(["cat"], "--stdio", stdin=PIPE)
    for message in (b"x", b"no newline", b"\x03\x04\x10\x11\r\n~.", b"\0" * 5000):
        channel.write(message)
        assert channel.stdout.exactly(len(message)) == message
    done = channel.finish()
    assert (done.stdout, done.stderr) == (b"", b"")


def test_output_flows_while_input_is_backed_up(launch):
    script = "head -c 2000000 /dev/zero; wc -c"
    assert launch(script, "--stdio", input=bytes(2_000_000)).stdout[-9:] == b"\x002000000\n"


def test_short_writes_to_a_stderr_that_nobody_reads_do_not_hang(launch):
    running = launch.spawn("for n in $(seq 40); do echo $n >&2; usleep 5000; done")
    running.process.wait(WAIT_LIMIT)
    assert running.finish().err.split() == [str(n) for n in range(1, 41)]
