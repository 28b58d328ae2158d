"""The main program's log is whole up to the disk limit, and what is lost past that is marked."""

import struct
import subprocess

import pytest

from support.logs import MARK, gaps_in, numbers
from support.timing import wait_for

pytestmark = pytest.mark.trimmed_on("sanitized", "docker", "podman", "guest")

MIB = 1 << 20


def log_of(sandbox):
    return sandbox.vitro("logs", sandbox.id).stdout


def test_four_million_lines_are_all_kept_and_followed(vitro, start, work):
    block = numbers(100_000)
    (work / "block").write_bytes(block)
    sandbox = start("--copy", "block", program=(
        "mkfifo go; echo ready; cat go; for n in $(seq 40); do echo $n; cat block; done"))
    follower = vitro.spawn("logs", "-f", sandbox.id)
    follower.stdout.until(b"ready\n")
    sandbox(": >go", status=None)
    printed = b"".join(b"%d\n" % n + block for n in range(1, 41))
    assert gaps_in(follower.finish().stdout, printed) == []
    assert gaps_in(log_of(sandbox), b"ready\n" + printed) == []


@pytest.mark.kept_on("sanitized", "docker", "podman", "guest")
def test_past_the_disk_limit_the_start_and_the_end_are_kept_and_the_gap_is_marked(vitro, start):
    sandbox = start("--disk", "1m", program="seq 400000")
    assert sandbox.wait_for_end()["exit_code"] == 0
    done = vitro("logs", sandbox.id)
    assert len(gaps_in(done.stdout, numbers(400_000))) == 1
    assert done.stdout.startswith(numbers(1000)) and done.stdout.endswith(b"\n400000\n")
    assert 0.7 * MIB < len(done.stdout) <= MIB
    assert done.stderr == MARK.search(done.stdout)[0]
    assert vitro("logs", sandbox.id, stderr=subprocess.STDOUT).stdout == done.stdout


def test_follower_that_falls_behind_is_told_what_it_missed(vitro, start):
    sandbox = start("--disk", "1m", program="mkfifo go; echo ready; cat go; seq 400000")
    follower = vitro.spawn("logs", "-f", sandbox.id)
    follower.stdout.until(b"ready\n")
    sandbox(": >go", status=None)
    sandbox.wait_for_end()
    assert gaps_in(follower.finish().stdout, numbers(400_000))


@pytest.mark.kept_on("sanitized", "docker", "podman")
def test_reader_is_told_what_was_removed_with_the_sandbox(vitro, start):
    sandbox = start("--disk", "8m", program="seq 400000")
    sandbox.wait_for_end()
    reader = vitro.spawn("logs", sandbox.id)
    first = reader.stdout.exactly(1)
    vitro("rm", sandbox.id)
    log = first + reader.finish().stdout
    assert len(gaps_in(log, numbers(400_000))) == 1 and log.endswith(b"was removed]\n")


@pytest.mark.kept_on("sanitized", "docker", "podman", "guest")
def test_log_shares_the_disk_limit_and_makes_way_for_files(start):
    sandbox = start("--disk", "2m", program="seq 400000; guest idle")
    sandbox.wait_for_log("\n400000\n")
    assert 1.5 * MIB < sandbox.stats()["log_bytes"] <= 2 * MIB
    assert sandbox("head -c 1m /dev/zero >file").err == ""
    wait_for(lambda: sandbox.stats()["log_bytes"] <= MIB, "the log to make way")
    stats = sandbox.stats()
    assert MIB + stats["log_bytes"] <= stats["disk_bytes"] <= 2 * MIB
    assert len(gaps_in(log_of(sandbox), numbers(400_000))) == 1


@pytest.mark.kept_on("sanitized", "docker", "podman", "guest")
@pytest.mark.persistent
def test_sandbox_whose_log_is_at_the_limit_restarts_and_works(vitro, start):
    sandbox = start("--disk", "1m", program="seq 200000; echo end $(cat run 2>&-); guest idle")
    sandbox.wait_for_log("end\n")
    sandbox("echo two >run")
    vitro("restart", "--time", "0", sandbox.id)
    sandbox.wait_for_log("end two\n")
    assert sandbox.output("echo written >file && cat file") == "written\n"
    wait_for(lambda: sandbox.stats()["disk_bytes"] <= MIB, "the log to make way")
    once = numbers(200_000)
    assert len(gaps_in(log_of(sandbox), once + b"end\n" + once + b"end two\n")) == 1


@pytest.mark.persistent
@pytest.mark.any_engine
def test_partial_frame_left_by_a_crash_corrupts_nothing_after_it(vitro, start):
    sandbox = start(program="echo line")
    sandbox.wait_for_end()
    [segment] = (vitro.home / "sandboxes" / sandbox.id / "logs").glob("0*")
    segment.write_bytes(segment.read_bytes()[:-2])
    vitro("restart", sandbox.id)
    sandbox.wait_for_end()
    assert gaps_in(log_of(sandbox), b"line\nline\n") == [5]


@pytest.mark.persistent
@pytest.mark.any_engine
def test_log_in_two_rotating_files_is_followed_and_comes_before_that_of_a_restart(vitro, start):
    sandbox = start(program="echo segment; guest idle")
    sandbox.wait_for_log("segment")
    directory = vitro.home / "sandboxes" / sandbox.id
    (directory / "logs").rename(directory / "aside")

    def append(name, text):
        with open(directory / name, "ab") as file:
            file.write(struct.pack("<II", len(text), 1) + text)

    append("log.old", b"one\n")
    append("log", b"two\n")
    follower = vitro.spawn("logs", "-f", sandbox.id)
    assert follower.stdout.until(b"two\n") == b"one\ntwo\n"
    append("log", b"three\n")
    (directory / "log").rename(directory / "log.old")
    append("log", b"four\n")
    assert follower.stdout.until(b"four\n") == b"three\nfour\n"
    vitro("restart", "--time", "0", sandbox.id)
    sandbox.wait_for_log("segment")
    assert log_of(sandbox) == b"two\nthree\nfour\nsegment\n"


@pytest.mark.any_engine
def test_start_that_fails_quotes_the_end_of_a_long_log(vitro, busybox):
    error = vitro.error("start", *busybox, "--disk", "1m", "--wait-port", "80", "--",
                        "seq", "400000")
    assert error["hint"].endswith("\n399999\n400000")
