"""The edges of --disk: a sandbox that is full, and the ways to write that are not write()."""

import signal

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


@pytest.mark.native
def test_fallocate_is_unsupported_so_that_nothing_outruns_the_watchdog(run):
    assert run.output(["guest", "syscall", "fallocate"]) == "fallocate EOPNOTSUPP\n"


def test_posix_fallocate_works_and_is_counted(run):
    script = "guest reserve one 3; wc -c <one; exec guest reserve two 3 hold"
    result = run.result(script, "--disk", "4m")
    assert result["stdout"].startswith(f"done\n{3 * MIB}\n")
    assert result["outcome"] == "signaled" and "disk limit" in result["message"]


@pytest.mark.parametrize("flags", [
    pytest.param(["-v", "./shared:/mnt:rw"], marks=pytest.mark.host_paths, id="mount"),
    pytest.param(["--tmpfs", "/mnt"], id="tmpfs"),
])
def test_file_larger_than_the_limit_fits_where_the_limit_does_not_count(run, work, flags):
    trees.make(work, {"large": b"x" * (3 * MIB), "shared": None})
    script = "cat /mnt/copied >/mnt/written && wc -c </mnt/written"
    assert run.output(script, "--disk=1m", "--copy=large:/mnt/copied", *flags) == f"{3 * MIB}\n"


def test_sparse_file_that_is_too_large_is_explained(run):
    result = run.result(["truncate", "-s", 8 * MIB, "sparse"], "--disk", "2m")
    assert result["signal"] == signal.SIGXFSZ and "--disk" in result["message"]


def test_sparse_file_that_is_too_large_is_explained_under_a_shell(run):
    script = f"truncate -s {8 * MIB} sparse; exit $?"
    assert "--disk" in run(script, "--disk", "2m", status=128 + signal.SIGXFSZ).err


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
