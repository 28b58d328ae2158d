"""`vitro batch`: job files, the order of events, and resuming after an interruption."""

import json
import signal
import subprocess

import pytest

from support import leaks, schemas
from support.cli import FAILURE, argv_of

pytestmark = pytest.mark.trimmed_on("guest")


def job(program, **members):
    return {"argv": argv_of(program), **members}


def echo(word, **members):
    return job(["echo", str(word)], **members)


def lines_of(*jobs):
    """Bytes stand for themselves."""
    return b"".join((job if isinstance(job, bytes) else json.dumps(job).encode()) + b"\n"
                    for job in jobs)


def parse(line):
    return schemas.parse("error" if b'"vitro.error/1"' in line[:30] else "result", line)


def records_in(text):
    return sorted(map(parse, text.splitlines(keepends=True)), key=lambda r: r["job"]["number"])


def outputs_in(text):
    return [record["stdout"].strip() for record in records_in(text)]


class Batch:
    def __init__(self, vitro, image):
        self.vitro = vitro
        self.image = image
        self.jobs = vitro.cwd / "jobs"
        self.results = vitro.cwd / "results"

    def write(self, *jobs):
        self.jobs.write_bytes(lines_of(*jobs))

    def __call__(self, *flags, **options):
        return self.vitro("batch", *self.image, *flags, "jobs", **options)

    def records(self, jobs, *flags, **options):
        self.write(*jobs)
        return records_in(self(*flags, **options).stdout)

    def resume(self, *flags, **options):
        return self("--results", "results", "--resume", "--json", *flags, **options)

    def feed(self, *flags):
        """Start one that reads its jobs from a pipe."""
        return self.vitro.spawn("batch", *self.image, *flags, "-", stdin=subprocess.PIPE)


@pytest.fixture
def batch(vitro, busybox):
    return Batch(vitro, busybox)


@pytest.mark.kept_on("guest")
def test_each_job_has_its_own_sandbox_input_variables_and_timeout(batch):
    first, second, slow = batch.records([
        job("cat; echo $A $B; touch /tmp/left", id="é", stdin="a\0", env={"A": "own"}),
        job("cat; echo $A; ls /tmp", id=7, stdin_base64="/wA=", env=None),
        job(["sleep", "1000"], timeout=0.05),
    ], "-j", "1", "-e", "A=all", "-e", "B=too", "--timeout", "10m", status=1)
    assert (first["id"], first["stdout"]) == ("é", "a\0own too\n")
    assert (second["id"], second["stdout_base64"]) == (7, "/wBhbGwK")
    assert (slow["id"], slow["line"], slow["outcome"]) == (None, 3, "timeout")


@pytest.mark.any_engine
def test_a_bad_line_gets_a_record_and_the_rest_go_on(batch):
    flaws = {
        b"{": "not JSON",
        b'{"argv": ["caf\xe9"]}': "not UTF-8",
        b'["echo"]': "not a JSON object",
        b'{"id": "x"}': 'no "argv"',
        b'{"argv": "echo hi"}': "must be an array",
        b'{"argv": ["echo", 1]}': "argv[1]",
        b'{"argv": ["a\\u0000b"]}': "argv[0]",
        b'{"argv": ["a"], "argv": ["b"]}': "duplicate",
        b'{"argv": ["a"], "timout": 1}': "timout",
        b'{"argv": ["a"], "timeout": -1}': "timeout",
        b'{"argv": ["a"], "timeout": "soon"}': "soon",
        b'{"argv": ["a"], "timeout": 1e300}': "too long",
        b'{"argv": ["a"], "env": {"HOME": null}}': "HOME",
        b'{"argv": ["a"], "env": {"A=B": ""}}': "name",
        b'{"argv": ["a"], "stdin_base64": "a=b"}': "base64",
        b'{"argv": ["a"], "stdin": "", "stdin_base64": ""}': "both",
        b'{"argv": ["a"], "id": {}}': "id",
        b"[" * 100_000: "depth",
    }
    *bad, good = batch.records([b"", *flaws, echo("fine")], status=1)
    for line, (record, words) in enumerate(zip(bad, flaws.values(), strict=True), 2):
        assert (record["line"], record["error"]["kind"]) == (line, "bad_input")
        assert words in record["error"]["message"]
    assert bad[3]["id"] == "x" and good["stdout"] == "fine\n"


@pytest.mark.native
@pytest.mark.tools
def test_a_job_that_is_too_large_affects_no_other(batch):
    line, argument, good = batch.records(
        [b"x" * (65 << 20), echo("x" * (200 << 10)), echo("fine")], status=1)
    assert line["error"]["kind"] == argument["error"]["kind"] == "too_large"
    assert (good["line"], good["stdout"]) == (3, "fine\n")


@pytest.mark.any_engine
@pytest.mark.parametrize("encoding, newline", [
    ("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-32", "\r")])
def test_job_files_are_read_as_they_are_saved(batch, encoding, newline):
    text = newline.join(['{"argv": ["echo", "é😀"]}', "", " \t", ' {"argv": ["echo", "last"]}'])
    batch.jobs.write_bytes(text.encode(encoding))
    assert [(record["line"], record["stdout"]) for record in records_in(batch().stdout)] == [
        (1, "é😀\n"), (4, "last\n")]


@pytest.mark.any_engine
def test_a_secret_is_masked_in_every_part_of_a_record(batch):
    batch.write(job("echo $TOKEN", id="a-hunter2", env={"TOKEN": "other"}),
                {"hunter2": 1}, b'{"argv": hunter2}')
    done = batch("--secret", "TOKEN", env={"TOKEN": "hunter2"}, status=1)
    assert records_in(done.stdout)[0]["stdout"] == "***\n"
    assert "hunter" not in done.out + done.err


@pytest.mark.any_engine
def test_results_come_as_jobs_end_and_no_more_run_than_were_asked(batch, new_marker):
    first, second, third = new_marker(), new_marker(), new_marker()
    running = batch.feed("-j", "2", "--timeout", "0")
    running.write(lines_of(job(first.argv, id="first"), echo("", id="overtakes")))
    assert parse(running.stdout.until(b"\n"))["id"] == "overtakes"
    running.write(lines_of(job(second.argv, id="second"), job(third.argv, id="third")))
    first.wait_for()
    second.wait_for()
    assert not third.pids()
    for name, marker in [("second", second), ("third", third)]:
        leaks.kill(marker.wait_for()[0])
        assert parse(running.stdout.until(b"\n"))["id"] == name
    leaks.kill(first.pids()[0])
    done = running.finish(1)
    assert parse(done.stdout)["id"] == "first"
    assert done.err == "vitro: 3 of 4 jobs did not exit 0\n"


@pytest.mark.any_engine
@pytest.mark.parametrize("flags, kind", [
    (["--image", "localhost/absent", "--pull", "never"], "no_such_image"),
    (["--engine", "docker"], "engine_unavailable"),
    (["-j", "2", "-p", "1:80"], "usage"),
    (["-j", "0"], "usage"),
    (["--resume"], "usage"),
    (["--results", "jobs"], "usage"),
    (["--results", "no/directory"], "no_such_path"),
])
def test_a_failure_common_to_all_jobs_is_reported_once(vitro, work, flags, kind):
    (work / "jobs").write_bytes(lines_of(echo("never")) * 10_000)
    no_docker = {"VITRO_DOCKER": "/nonexistent/docker"}
    assert vitro.error("batch", *flags, "jobs", env=no_docker)["kind"] == kind


@pytest.mark.parametrize("ending", [
    signal.SIGKILL, pytest.param(signal.SIGINT, marks=pytest.mark.any_engine)])
def test_an_interrupted_run_resumes_with_no_job_lost_or_repeated(batch, marker, ending):
    running = batch.feed("-j", "2", "--timeout", "0", "--results", "results", "--json")
    running.write(lines_of(job(marker.argv, id="twin"), echo(2, id="twin")))
    before = running.stdout.until(b"\n")
    marker.wait_for()
    batch.write(echo("late", id="twin"), echo(2, id="twin"), echo(3))
    assert "another run" in batch.resume(status=FAILURE).err
    running.signal(ending)
    running.process.wait()
    done = running.finish(130 if ending == signal.SIGINT else -9)
    assert ("--resume" in done.err) == (ending == signal.SIGINT)
    marker.wait_until_gone()
    assert batch.results.read_bytes() == before
    after = batch.resume("--timeout", "0").stdout
    assert outputs_in(after) == ["late", "3"]
    assert batch.results.read_bytes() == before + after


@pytest.mark.any_engine
def test_a_truncated_last_line_is_run_again_and_a_whole_one_is_not(batch):
    batch.write(job("echo 1; false"), echo(2))
    assert batch("-j", "1", "--results", "results", status=1).out == ""
    first, second = batch.results.read_bytes().splitlines(keepends=True)
    for end, again in [(second[:5], ["2"]), (second[:-2], ["2"]), (b"\0" * 99, ["2"]),
                       (second[:-1], [])]:
        batch.results.write_bytes(first + end)
        assert outputs_in(batch.resume(status=1).stdout) == again
        assert outputs_in(batch.results.read_bytes()) == ["1", "2"]


@pytest.mark.any_engine
def test_a_results_file_of_the_first_release_is_understood(batch):
    batch.write(echo(1), echo(2))
    batch.results.write_text('{"schema":"vitro.result/1","exit_code":0,"from_a_later_release":1,'
                             '"job":{"number":1,"digest":"67fd2f6bfa3111ff","attempts":1}}\n')
    assert outputs_in(batch.resume().stdout) == ["2"]


@pytest.mark.any_engine
def test_changed_jobs_are_noticed_before_any_is_run(batch):
    batch.write(echo(1), echo(2))
    batch("-j", "1", "--results", "results")
    second = batch.results.read_bytes().splitlines(keepends=True)[1]
    batch.results.write_bytes(second)
    for jobs in ([echo(0), echo(1), echo(2)], [echo(1)]):
        batch.write(*jobs)
        assert "changed" in batch.resume(status=FAILURE).err
        assert batch.results.read_bytes() == second


@pytest.mark.any_engine
def test_no_file_is_overwritten_or_resumed_by_accident(batch):
    batch.write(echo(1))
    record = batch().stdout
    for content, words in [(b"my notes", "line 1"), (b'{"a": [1,', "line 1"),
                           (record[:50] + b"\n" + record, "line 1"), (record * 2, "two records"),
                           (record.replace(b"result/1", b"result/2"), "result/2"),
                           (record.decode().encode("utf-16"), "UTF-8")]:
        batch.results.write_bytes(content)
        assert "--resume" in batch("--results", "results", status=FAILURE).err
        assert words in batch.resume(status=FAILURE).err
        assert batch.results.read_bytes() == content


@pytest.mark.root
@pytest.mark.native
def test_a_full_disk_stops_the_run_and_leaves_whole_lines(vitro, work, batch):
    batch.write(*map(echo, range(8)))
    (work / "small").mkdir()
    script = 'mount -t tmpfs -o size=4k small small && "$@"; s=$?; cp small/results .; exit $s'
    done = vitro.under("unshare", "--mount", "sh", "-c", script, "sh")(
        "batch", *batch.image, "--results", "small/results", "jobs", status=FAILURE)
    assert "No space left" in done.err and 0 < len(records_in(batch.results.read_bytes())) < 8
    batch.resume()
    assert outputs_in(batch.results.read_bytes()) == list("01234567")


@pytest.mark.any_engine
def test_a_reader_that_leaves_ends_the_run_quietly(batch):
    running = batch.feed()
    running.process.stdout.close()
    running.write(lines_of(echo(1)))
    assert running.process.wait() == -signal.SIGPIPE
    assert running.process.stderr.read() == b""


@pytest.mark.native
def test_a_job_whose_supervisor_dies_is_an_error_and_is_not_repeated(batch, marker):
    running = batch.feed("-j", "1", "--timeout", "0")
    running.write(lines_of(job(marker.argv), echo("next")))
    leaks.kill(leaks.Footprint(marker.wait_for()[0]).pids[1])
    lost, following = records_in(running.finish(1).stdout)
    assert (lost["error"]["kind"], lost["job"]["attempts"]) == ("transport", 1)
    assert following["stdout"] == "next\n"


@pytest.mark.any_engine
def test_a_terminal_gets_a_bar_that_is_gone_at_the_end(vitro, batch, terminal):
    batch.write(echo(1), echo(2))
    screen = terminal.show(vitro.under("env", "TERM=xterm"), "batch", *batch.image,
                           "--results", "results", "jobs")
    assert " of 2 jobs" in screen and screen.endswith("\r\033[K")
