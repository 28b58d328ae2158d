"""The exit status and the outcome say what really happened to the program."""

import os
import signal

import pytest

pytestmark = pytest.mark.trimmed_on("docker", "guest")


def test_success_is_silent(launch):
    done = launch(["true"])
    assert (done.stdout, done.stderr) == (b"", b"")


def test_status_is_the_programs_own_and_vitro_prints_nothing(launch):
    assert launch("exit 42", status=42).stderr == b""


@pytest.mark.parametrize("code", [124, 125, 126, 127, 137, 139])
def test_exit_code_that_looks_like_something_else_is_an_exit(launch, code):
    result = launch.result(f"exit {code}")
    assert (result["outcome"], result["exit_code"], result["message"]) == ("exited", code, "")


@pytest.mark.parametrize("number", [signal.SIGABRT, signal.SIGKILL, signal.SIGSEGV], ids=str)
def test_death_by_signal_is_neither_an_exit_nor_an_oom(launch, number):
    result = launch.result(f"kill -{number:d} $$")
    assert (result["outcome"], result["signal"]) == ("signaled", number)
    assert not result["usage"]["oom_kills"]


@pytest.mark.parametrize("program, outcome", [
    ("/nope", "not_found"),
    ("nope", "not_found"),
    ("/etc", "not_executable"),
    ("/etc/passwd", "not_executable"),
])
def test_program_that_cannot_start_is_named(launch, program, outcome):
    result = launch.result([program])
    assert result["outcome"] == outcome and program in result["message"]
    assert result["stderr"] == ""


def test_program_that_cannot_start_is_explained_on_stderr(launch):
    assert "/nope" in launch(["/nope"], status=127).err
    assert "/etc" in launch(["/etc"], status=126).err


def run_file(run, work, content):
    (work / "script").write_bytes(content)
    (work / "script").chmod(0o755)
    return run.result(["./script"], "--copy", "script")


def test_missing_interpreter_is_named(run, work):
    result = run_file(run, work, b"#!/opt/absent/python -u\n")
    assert result["outcome"] in ("not_found", "not_executable")
    assert "/opt/absent/python" in result["message"]


def test_file_of_no_known_format_is_not_handed_to_a_shell(run, work):
    result = run_file(run, work, b"echo ran\n")
    assert (result["outcome"], result["stdout"]) == ("not_executable", "")


def test_outcomes_are_told_apart_in_an_image_with_no_shell(vitro, bare):
    sandbox = vitro.start(*bare)
    assert sandbox.output(["/guest", "print", "alone"]) == "[alone]\n"
    assert sandbox.result(["sh"])["outcome"] == "not_found"
    assert sandbox.result(["/proc"])["outcome"] == "not_executable"


def test_arguments_arrive_exactly_and_meet_no_shell(launch):
    words = [b"", b"two words", b"$HOME; *", b"'\"\\", b"line\nbreak", b"\xff\xfe", b"x" * 100_000]
    done = launch(["guest", "print", *words])
    assert done.stdout == b"".join(b"[%s]\n" % word for word in words)


def test_argument_that_is_not_utf8_still_gives_valid_json(launch):
    assert launch.result(["true", b"a\xffb"])["argv"] == ["true", "a\ufffdb"]


def test_program_starts_with_no_signal_blocked_or_ignored(launch):
    careless = launch.vitro.under("env", "--ignore-signal=PIPE,CHLD,USR2", "--block-signal=USR1")
    done = careless(*launch.args(["grep", "^Sig[BI]", "/proc/self/status"]))
    standard_signals = (1 << 31) - 1
    assert [int(mask, 16) & standard_signals for mask in done.out.split()[1::2]] == [0, 0]


@pytest.mark.limits
def test_result_describes_the_run(run, engine):
    result = run.result("echo hi")
    expected = {
        "engine": engine, "isolated": True, "argv": ["sh", "-c", "echo hi"], "outcome": "exited",
        "exit_code": 0, "signal": None, "message": "", "connections": [],
        "stdout": "hi\n", "stdout_bytes": 3, "stdout_truncated": False,
        "stderr": "", "stderr_bytes": 0, "stderr_truncated": False,
    }
    assert {name: result[name] for name in expected} == expected
    assert result["network"]["mode"] == "none"
    assert result["usage"]["wall_ms"] > 0


@pytest.mark.limits
def test_default_limits_are_enforced_and_reported(run):
    limits = run.result(["true"])["limits"]
    assert {name: limit["value"] for name, limit in limits.items()} == {
        "memory": 2 << 30, "cpus": min(2, len(os.sched_getaffinity(0))), "pids": 256,
        "disk": 4 << 30}
    for name in ("memory", "pids", "disk"):
        assert limits[name]["enforced_by"] != "none" and not limits[name]["reached"]
