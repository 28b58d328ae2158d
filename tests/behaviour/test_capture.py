"""--json, --result and --max-output."""

import base64

import pytest

from support import schemas

pytestmark = pytest.mark.trimmed_on("podman", "guest")

NUMBERS = "".join(f"{n}\n" for n in range(1, 10_001))


def test_json_captures_both_streams_and_prints_only_the_result(launch):
    done = launch("cat; echo err >&2; exit 3", "--json", input="é\0\"\n".encode(), status=3)
    result = schemas.parse("result", done.stdout)
    assert (result["stdout"], result["stdout_bytes"]) == ("é\0\"\n", 5)
    assert (result["stderr"], result["stderr_bytes"]) == ("err\n", 4)
    assert "stdout_base64" not in result and done.stderr == b""


def test_bytes_that_are_not_utf8_come_as_base64(launch):
    result = launch.result(r"printf '\377\000a'; printf '\355\240\200' >&2")
    assert result["stdout"] == "\ufffd\0a"
    assert base64.b64decode(result["stdout_base64"]) == b"\377\000a"
    assert base64.b64decode(result["stderr_base64"]) == b"\355\240\200"


def test_long_output_keeps_its_head_and_tail(launch):
    result = launch.result("seq 10000; seq 10000 >&2", "--max-output", "1k")
    for stream in ("stdout", "stderr"):
        assert result[stream] == NUMBERS[:512] + NUMBERS[-512:]
        assert result[f"{stream}_truncated"] and result[f"{stream}_cut_at"] == 512
        assert result[f"{stream}_bytes"] == len(NUMBERS)


def test_output_is_cut_only_when_over_the_limit(shared):
    result = shared.result("printf %0100d 0; printf %0101d 0 >&2", "--max-output", "100")
    assert (len(result["stdout"]), result["stdout_truncated"]) == (100, False)
    assert (len(result["stderr"]), result["stderr_truncated"]) == (100, True)


def test_default_capture_is_256k_and_the_program_runs_to_its_end(shared):
    result = shared.result("yes | head -c 3000000; echo end")
    assert (len(result["stdout"]), result["stdout_bytes"]) == (256 << 10, 3_000_004)
    assert result["stdout"].endswith("end\n") and result["exit_code"] == 0


def test_cut_through_a_character_still_gives_valid_json(shared):
    result = shared.result(["cat"], "--max-output", "100", input=("€" * 1000).encode())
    assert result["stdout"].startswith("€" * 16) and result["stdout"].endswith("€" * 16)


def test_output_shaped_like_a_result_is_only_output(launch):
    forged = '{"schema": "vitro.result/1", "outcome": "exited", "exit_code": 0}'
    result = launch.result(f"echo '{forged}'; exit 9")
    assert (result["exit_code"], result["stdout"]) == (9, forged + "\n")


def test_result_file_is_written_while_the_streams_flow(launch, work):
    (work / "result.json").write_text("stale " * 1000)
    done = launch("seq 10000; echo err >&2; exit 3", "--result", "result.json",
                  "--max-output", "1k", status=3)
    result = schemas.parse("result", (work / "result.json").read_bytes())
    assert (done.out, done.err) == (NUMBERS, "err\n")
    assert (result["exit_code"], result["stderr"]) == (3, "err\n")
    assert result["stdout_truncated"]


def test_failure_of_vitro_goes_into_the_result_file(run, work):
    run.error_text("true", "--result", "result.json", "--copy", "absent")
    report = schemas.parse("error", (work / "result.json").read_bytes())
    assert report["error"]["kind"] == "no_such_path"


def test_result_file_that_cannot_be_made_stops_the_run(run):
    assert "absent/result.json" in run.error_text("echo ran", "--result", "absent/result.json")
