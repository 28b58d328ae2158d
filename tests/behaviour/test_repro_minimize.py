"""`vitro repro --minimize`."""

import signal

import pytest

from support import schemas
from support.cli import FAILURE
from support.repro import FORGED, repro  # noqa: F401
from support.timing import wait_for

pytestmark = [pytest.mark.native, pytest.mark.trimmed_on("guest")]


def crash(site):
    """Shell code that ends as a program with a sanitizer does, which is faster than a stack."""
    report = FORGED.decode().replace("forged", site)
    return ('{ log=${ASAN_OPTIONS##*log_path=\\"}; '
            f"echo '{report}' " '>${log%\\"}.1; kill -ABRT $$; }')


# Most cuts of an input with "X" and "Y" leave another crash, or none.
TWO_BUGS = (f'case $(cat {{poc}}) in *X*Y*) {crash("both")};; *Y*) {crash("one")};; esac')


def test_input_shrinks_while_its_token_stays_whatever_the_number_of_jobs(repro, work):  # noqa: F811
    original = b"first\r\naXb\n\xff\n" + b"filler\n" * 30 + b"cYd"
    records = [repro.one(TWO_BUGS, original, "--minimize", "-j", jobs) for jobs in ("1", "2")]
    assert [record["minimized"]["path"] for record in records] == ["poc.min", "poc.min.2"]
    assert (work / "poc.min").read_bytes() == (work / "poc.min.2").read_bytes() == b"XY"
    assert (work / "in/poc").read_bytes() == original
    assert {**records[0]["minimized"], "runs": 0} == {
        "outcome": "finished", "path": "poc.min", "bytes": 2, "runs": 0,
        "before": {"total": 5, "crash": 5}, "after": {"total": 5, "crash": 5}}


@pytest.mark.trimmed_on("sanitized")
def test_each_group_of_a_corpus_gets_one_file(repro, work):  # noqa: F811
    repro.write({"a": b"X..Y", "b": b"X.Y", "c": b".Y", "d": b"."})
    done = repro(TWO_BUGS, "--input", "in", "--minimize", "--minimize-dir", "small", "--json",
                 "--summary", "summary")
    lines = [schemas.parse("repro", line) for line in done.stdout.splitlines(keepends=True)[4:]]
    assert [(line["input"], line["minimized"]["path"]) for line in lines] == [
        ("in/b", "small/b.min"), ("in/c", "small/c.min")]
    assert {file.name: file.read_bytes() for file in (work / "small").iterdir()} == {
        "b.min": b"XY", "c.min": b"Y"}
    groups = schemas.parse("repro", (work / "summary").read_bytes())["groups"]
    assert [group["minimized"] for group in groups] == [line["minimized"] for line in lines]


@pytest.mark.trimmed_on("sanitized")
def test_input_from_a_pipe_is_minimized(repro, work):  # noqa: F811
    shown = repro(TWO_BUGS, "--input", "-", "--minimize", input=b".Y").out
    assert "/dev/stdin: minimized from 2 bytes to 1 byte, in stdin.min\n" in shown
    assert (work / "stdin.min").read_bytes() == b"Y"


@pytest.mark.trimmed_on("sanitized")
@pytest.mark.parametrize("condition, outcome, crashes", [
    ("$((n % 2)) = 1", "finished", 10), ("$n = 1", "not_reproduced", 0)], ids=["half", "once"])
def test_flaky_crash_has_its_rate(repro, work, condition, outcome, crashes):  # noqa: F811
    (work / "out").mkdir()
    script = f"echo >>/out/n; n=$(wc -l </out/n); test {condition} || exit; {TWO_BUGS}"
    minimized = repro.one(script, b"Y.", "-v", "out:/out:rw", "--minimize", "-j1")["minimized"]
    assert (minimized["outcome"], minimized["before"]) == (outcome, {"total": 20, "crash": crashes})
    assert [file.read_bytes() for file in work.glob("*.min")] == [b"Y"] * (crashes > 0)


@pytest.mark.trimmed_on("sanitized")
def test_time_limit_stops_it(repro, work):  # noqa: F811
    minimized = repro.one(TWO_BUGS, b"Y.", "--minimize", "--minimize-timeout", "1ms")["minimized"]
    assert (minimized["outcome"], (work / minimized["path"]).read_bytes()) == ("timeout", b"Y.")


def test_interruption_keeps_the_best_so_far(vitro, repro, work):  # noqa: F811
    repro.write({"poc": b"Y" * 64 + b"\nfiller\n"})
    # Only the second line can go, and every other cut hangs.
    script = f'case $(cat {{poc}}) in {"Y" * 64}*) {crash("long")};; esac; sleep 1000'
    running = vitro.spawn(*repro.args(script, "--input", "in/poc", "--minimize", "-j1"))
    wait_for(lambda: any(file.stat().st_size <= 65 for file in work.glob("poc.min")), "a cut")
    running.signal(signal.SIGINT)
    assert "in poc.min; interrupted" in running.finish(128 + signal.SIGINT).out
    assert (work / "poc.min").read_bytes().startswith(b"Y" * 64)


@pytest.mark.parametrize("flags, words", [
    (["--no-input", "--minimize"], "exclude each other"),
    (["--input", "x", "--minimize-dir", "d"], "needs --minimize"),
    (["--input", "x", "--minimize", "--minimize-dir", "/dev/null"], "cannot write minimized"),
    (["--input", "x", "--linger", "1s"], "needs --service"),
], ids=str)
def test_mistake_is_refused_before_anything_runs(repro, flags, words):  # noqa: F811
    assert words in repro("true", *flags, status=FAILURE).err
