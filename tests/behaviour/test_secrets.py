"""A --secret reaches the program, and nothing that vitro captures, stores or reports."""

import base64
import secrets

import pytest

from support import leaks


@pytest.fixture
def value(monkeypatch):
    """The caller's $TOKEN."""
    token = f"s3cr3t{secrets.token_hex(12)}"
    monkeypatch.setenv("TOKEN", token)
    return token


def test_streamed_output_is_exact_and_the_result_file_is_masked(launch, work, value):
    assert launch.output("echo $TOKEN", "--secret", "TOKEN", "--result", "r.json") == value + "\n"
    assert value not in (work / "r.json").read_text()


def test_captured_streams_and_argv_are_masked(launch, value):
    script = 'echo "a $TOKEN$TOKEN b"; echo $TOKEN >&2'
    result = launch.result(["sh", "-c", script, f"--key={value}"], "--secret", "TOKEN")
    assert (result["stdout"], result["stderr"]) == ("a ****** b\n", "***\n")
    assert result["argv"][-1] == "--key=***"


def test_secret_written_in_pieces_is_masked(shared, value):
    script = "printf ${TOKEN:0:9}; sleep 0.1; printf ${TOKEN:9}"
    assert shared.result(script, "--secret", "TOKEN")["stdout"] == "***"


def test_cut_exposes_no_part_of_a_secret(shared, value):
    script = "printf %030d%s%01000d%s%030d 0 $TOKEN 0 $TOKEN 0"
    result = shared.result(script, "--secret", "TOKEN", "--max-output", "100")
    assert result["stdout_truncated"] and set(result["stdout"]) <= {"0", "*"}


def test_base64_is_masked_too(shared, value):
    result = shared.result(r"printf '\377%s' $TOKEN", "--secret", "TOKEN")
    assert base64.b64decode(result["stdout_base64"]) == b"\377***"


def test_messages_are_masked(shared, value):
    done = shared([f"/{value}"], "--secret", "TOKEN", "--json", status=127)
    assert "/***" in done.out and value not in done.out + done.err


def test_secret_that_the_caller_lacks_is_an_error(run):
    assert "UNSET_HERE" in run.complaint("true", "--secret", "UNSET_HERE")


def test_secret_is_in_no_command_line_on_the_host(run, marker, value):
    running = run.spawn(marker.argv, "--secret", "TOKEN")
    marker.wait_for()
    assert not [line for line in leaks.command_lines().values() if value in line]
    running.process.terminate()
    running.finish(status=None)


def test_sandboxs_secret_is_masked_in_every_report_and_never_stored(vitro, start, value):
    sandbox = start("--secret", "TOKEN", program='echo "key $TOKEN."; guest idle $TOKEN')
    sandbox.wait_for_log("key ***.")
    stranger = {"TOKEN": "another"}
    assert sandbox.output("echo $TOKEN", env=stranger) == value + "\n"
    assert sandbox.result("echo $TOKEN", env=stranger)["stdout"] == "***\n"
    assert value not in str([sandbox.top(), sandbox.inspect()])
    search = vitro.tool("grep", "-rlsF", "-D", "skip", value, vitro.home, status=None)
    assert search.out == ""


def test_secret_of_several_lines_is_masked_under_t(shared):
    key = {"KEY": "first-line\nsecond-line"}
    result = shared.result('echo "<$KEY>"', "-t", "--secret", "KEY", env=key)
    assert result["stdout"] == "<***>\r\n"


def test_secret_of_an_exec_is_masked_in_a_later_top(sandbox):
    script = "guest idle $TOKEN & until pidof guest; do :; done"
    sandbox(script, "--secret", "TOKEN", env={"TOKEN": "s3cr3t-of-one-exec"})
    assert [row["argv"] for row in sandbox.top()] == [["guest", "idle", "***"]]
