"""The edges of --disk: a sandbox that is full, and the ways to write that are not write()."""

import pytest

from support import trees

MIB = 1 << 20


def test_short_commands_cannot_creep_past_the_limit_and_a_full_sandbox_can_be_cleared(start):
    sandbox = start("--disk", "2m")
    write = "head -c 768k /dev/zero >{}".format
    results = [sandbox.result(write(f"file{n}")) for n in range(7)]
    assert [result["exit_code"] == 0 for result in results[:2] + results[3:]] == (
        [True] * 2 + [False] * 4)
    assert results[-1]["limits"]["disk"]["reached"]
    assert sandbox.stats()["disk_bytes"] < 3 * MIB
    sandbox("rm file*")
    assert sandbox.output(write("again") + "; wc -c <again") == f"{768 << 10}\n"


def test_fallocate_takes_space_up_to_the_limit_and_no_more(run):
    script = "guest fallocate one 3 && guest fallocate one 3 && du -k one; guest fallocate two 3"
    result = run.result(script, "--disk", "4m")
    taken, _, *refusal = result["stdout"].split()
    assert int(taken) >= 3 << 10 and refusal == ["fallocate", "ENOSPC"]
    assert result["exit_code"] == 1 and result["limits"]["disk"]["reached"]


@pytest.mark.kept_on("kubernetes")
def test_fallocate_in_small_pieces_does_not_outrun_the_limit(run):
    result = run.result("guest fallocate file 128 256; du -k file", "--disk", "8m")
    assert result["limits"]["disk"]["reached"]
    assert result["signal"] or int(result["stdout"].split()[2]) <= 9 << 10


def test_fallocate_works_for_another_user_and_in_an_observed_command(run, audit):
    script = "guest fallocate /tmp/file 3 && guest reserve /tmp/other 3"
    assert run.output(script, "--user", "alice") == "done\n"
    assert audit.report(script)["result"]["exit_code"] == 0


def test_fallocate_that_needs_no_more_space_is_not_refused(run):
    assert run.output("guest fallocate-modes file 3", "--disk", "4m") == ""


def test_fallocate_obeys_the_callers_file_size_limit(run):
    script = "trap '' XFSZ; ulimit -f 1024; guest fallocate file 3; stat -c %s file"
    assert run.output(script) == "fallocate EFBIG\n0\n"


def test_fallocate_in_memory_counts_only_towards_the_memory_limit(run):
    result = run.result("guest fallocate /dev/shm/file 8", "--disk", "2m")
    assert result["exit_code"] == 0 and not result["limits"]["disk"]["reached"]


@pytest.mark.limits
def test_fallocate_in_memory_stops_at_the_memory_limit(run):
    result = run.result("guest fallocate /dev/shm/file 60 && sleep 5", "--memory", "32m")
    assert result["exit_code"] != 0


@pytest.mark.host_paths
def test_fallocate_in_a_mount_is_not_limited(run, work):
    run("guest fallocate /mnt/file 8", "--disk", "2m", "-v", ".:/mnt:rw")
    assert (work / "file").stat().st_blocks * 512 >= 8 * MIB


@pytest.mark.parametrize("flags", [
    pytest.param(["-v", "./shared:/mnt:rw"], marks=pytest.mark.host_paths, id="mount"),
    pytest.param(["--tmpfs", "/mnt"], id="tmpfs"),
])
def test_file_larger_than_the_limit_fits_where_the_limit_does_not_count(run, work, flags):
    trees.make(work, {"large": b"x" * (3 * MIB), "shared": None})
    script = "cat /mnt/copied >/mnt/written && wc -c </mnt/written"
    assert run.output(script, "--disk=1m", "--copy=large:/mnt/copied", *flags) == f"{3 * MIB}\n"


@pytest.mark.kept_on("kubernetes")
def test_sparse_files_count_by_their_blocks(run):
    script = "truncate -s 5G sparse /dev/shm/sparse && guest memfd 2048 && stat -c %s sparse"
    result = run.result(script, "--disk", "2m")
    assert result["stdout"] == f"{5 << 30}\n" and not result["limits"]["disk"]["reached"]


def test_cp_that_would_pass_the_room_left_is_too_large(vitro, start, work):
    trees.make(work, {"part": b"x" * (3 * MIB)})
    sandbox = start("--disk", "4m")
    vitro("cp", "part", sandbox.at("first"))
    assert "disk limit" in vitro.error_text("cp", "part", sandbox.at("second"))
    assert sandbox.lines(["ls", "-A"]) == ["first"]


def test_copies_that_together_pass_the_limit_are_too_large(run, work):
    trees.make(work, {"part": b"x" * (3 * MIB)})
    flags = ["--disk", "4m", "--copy", "part:first", "--copy", "part:second"]
    assert run.error("true", *flags)["kind"] == "too_large"
