"""`vitro repro` with shell scripts for targets: the run, trusted reports, and verdicts."""

import base64
import os
import signal

import pytest

from support import oci, schemas
from support.cli import FAILURE
from support.image_fixtures import base, store  # noqa: F401
from support.repro import FORGED, Repro, parse, repro  # noqa: F401

pytestmark = pytest.mark.trimmed_on("guest")

# The input is the script.
OBEY = ["sh", "{poc}"]
SEGV = b"kill -SEGV $$"
TAMPER = """cat {poc}; p={poc}
    for try in "echo x >$p" "echo x >>$p" "chmod 666 $p" "chown $(id -u) $p" "rm -f $p" \\
               "mv $p $p.old" "touch $p.new && mv -f $p.new $p" "chmod 777 ${p%/*}/; rm -f $p"; do
        sh -c "$try" 2>/dev/null && echo "$try"
    done; cat $p"""
LOG = 'log=${ASAN_OPTIONS##*log_path=\\"}; log=${log%\\"}.$$\n'

once = pytest.mark.native


@pytest.fixture
def target(repro):  # noqa: F811
    return repro


def says(report, stream, ending):
    return f"cat >{stream} <<'END'\n".encode() + report + f"END\n{ending}".encode()


@pytest.mark.kept_on("kubernetes", "guest")
def test_input_in_its_own_sandbox_cannot_be_changed(target):
    record = target.one(TAMPER, b"\0\xffA")
    assert base64.b64decode(record["result"]["stdout_base64"]) == b"\0\xffA" * 2
    assert record["poc"]["path"] == "/poc" and record["input_bytes"] == 3


@pytest.mark.parametrize("flags", [["--read-only"], ["--user", "alice", "--poc-mount", "/tmp/p"]],
                         ids=["read-only", "user"])
def test_input_and_log_work_in_a_stricter_sandbox(target, flags):
    record = target.one(f"{TAMPER}\n{LOG} echo logged >$log", b"A", *flags)
    assert (record["result"]["stdout"], record["log"]) == ("AA", "logged\n")


@pytest.mark.kept_on("guest")
@once
def test_local_engine_gives_a_copy_that_cannot_be_written(target, work):
    local = Repro(target.vitro, ["--engine", "local"])
    record = local.one("echo x >{poc}; rm -f {poc}; cat {poc}", b"A")
    assert record["result"]["stdout"] == "A" and not os.path.exists(record["poc"]["path"])
    assert "cannot put the input at /x" in local("true", "--input", "in", "--poc-mount", "/x",
                                                 status=FAILURE).err


@once
@pytest.mark.parametrize("program, flags, argv, output", [
    (["cat"], [], ["cat", "/poc"], "A"),
    (["echo", "-{poc}={poc}"], ["--poc-mount", "/a/b.png"], ["echo", "-/a/b.png=/a/b.png"],
     "-/a/b.png=/a/b.png\n"),
    (["cat"], ["--stdin"], ["cat"], "A"),
    (["cat", "{poc}"], ["--stdin"], ["cat", "/dev/stdin"], "A"),
])
def test_input_reaches_the_program(target, program, flags, argv, output):
    result = target.one(program, b"A", *flags)["result"]
    assert (result["argv"], result["stdout"]) == (argv, output)


@once
def test_input_is_never_put_in_a_mount(target, work):
    target.write(["poc"])
    (work / "out").mkdir()
    said = target("true", "--input", "in", "-v", "out:/out:rw", "--poc-mount", "/out/poc",
                  status=FAILURE).err
    assert "/out is a mount" in said and not list((work / "out").iterdir())


@once
def test_no_input_runs_the_argv_as_given_and_trusts_stderr(target):
    script = says(FORGED, "&2", "test -e /poc || exit 1 # {poc}").decode()
    record, = target.records(script, "--no-input")
    assert (record["input"], record["result"]["argv"][2:]) == (None, [script])
    assert (record["status"], record["sanitizer"]["evidence"]) == ("crash", "stderr")


@once
def test_images_program_is_used_and_its_options_are_not(vitro, store, base):  # noqa: F811
    store.add("old", oci.Image([base], run={
        "Entrypoint": ["sh", "-c", 'env; cat "$0"; test -e /fixed || kill -ABRT $$'],
        "Env": ["LD_PRELOAD=/x.so", "ASAN_OPTIONS=halt_on_error=0", "KEPT=1"]}))
    store.add("new", oci.Image([base, oci.tar(oci.entry("fixed"))], run={"Cmd": ["cat"]}))
    record = Repro(vitro, store.flags("old")).one(
        [], b"A", "-e", "UBSAN_OPTIONS=halt_on_error=0", "--fixed-image", "new")
    seen = record["result"]["stdout"]
    assert "KEPT=1" in seen and "LD_PRELOAD" not in seen and "halt_on_error=0" not in seen
    assert record["fix_confirmed"] and record["fixed"]["result"]["stdout"] == "A"


@once
def test_resuming_on_a_new_image_of_that_name_is_refused(vitro, store, base):  # noqa: F811
    target = Repro(vitro, store.flags("app"))
    store.add("app", oci.Image([base]))
    target.one(["true"], b"", "--results", "results")
    target(["true"], "--input", "in/poc", "--results", "results", "--resume")
    store.add("app", oci.Image([base, oci.tar(oci.entry("fixed"))]))
    assert "content of --image" in target(["true"], "--input", "in/poc", "--results", "results",
                                          "--resume", status=FAILURE).err


@once
def test_only_the_log_and_a_fault_together_fire(target):
    failure = b"FATAL: ThreadSanitizer: unexpected memory mapping 0x1-0x2\n"
    log = LOG.encode()
    records = target.each(OBEY, {
        "both": log + says(FORGED, "$log", "kill -ABRT $$"),
        "log": log + says(FORGED, "$log", "exit 134"),
        "stderr": says(FORGED, "&2", "kill -ABRT $$"),
        "stdout": says(FORGED, "&1", "kill -ABRT $$"),
        "frame": log + says(FORGED.splitlines(True)[2], "$log", "kill -ABRT $$"),
        "echoed failure": says(failure, "&2", "kill -ABRT $$"),
        "status": b"exit 139",
        "killed": b"kill -KILL $$",
        "no log": log + b"rm -r ${log%/*}",
    })
    assert {name: (record["status"], record["reason"], record["sanitizer"]["evidence"],
                   (record["sanitizer"]["candidate"] or {}).get("source"))
            for name, record in records.items()} == {
        "both": ("crash", None, "log", None),
        "log": ("incomplete", "unconfirmed_report", None, "log"),
        "stderr": ("crash", None, None, "stderr"),
        "stdout": ("crash", None, None, None),
        "frame": ("crash", None, None, None),
        "echoed failure": ("crash", None, None, None),
        "status": ("clean", None, None, None),
        "killed": ("incomplete", "killed", None, None),
        "no log": ("incomplete", "log_lost", None, None),
    }


@once
def test_trusted_stderr_still_needs_an_abnormal_end(target):
    records = target.each(OBEY, {"0": says(FORGED, "&2", "exit 0"),
                                 "1": says(FORGED, "&2", "exit 1")}, "--trust-stderr")
    assert [(record["status"], record["sanitizer"]["evidence"]) for record in records.values()] == [
        ("clean", None), ("crash", "stderr")]


@once
def test_log_is_bounded_and_masked(target):
    record = target.one(LOG + "echo $S >$log; head -c 9000000 /dev/zero >>$log", b"",
                        "--secret", "S", env={"S": "hunter2"})
    assert record["log"].startswith("***\n") and record["log_truncated"]
    assert len(record["log"]) == 64 << 10


@once
def test_timeout_and_oom_are_incomplete(target):
    slow = target.one("sleep 1000", b"", "--timeout", "50ms", "--expect", "timeout")
    hog = target.one("x=x; for i in $(seq 28); do x=$x$x; done", b"", "--memory", "32m",
                     "--expect", "oom")
    assert [slow["status"], hog["status"]] == ["incomplete"] * 2


@once
def test_each_expectation_is_checked(target):
    met = ["crash", "signal:6", "class:stack-use-after-scope", "site:forged", "output:^a+b$",
           "output:READ of size"]
    unmet = ["clean", "timeout", "oom", "signal:11", "exit:134", "class:segv", "site:main",
             "output:^b"]
    script = LOG.encode() + says(FORGED, "$log", "printf '\\0\\naab\\n'; kill -ABRT $$")
    record = target.one(OBEY, script, *(f"--expect={one}" for one in met + unmet), status=1)
    assert [one["expect"] for one in record["expectations"] if one["met"]] == met
    target.one(OBEY, b"exit 3", "--expect", "clean", "--expect", "exit:3")


@once
@pytest.mark.parametrize("before, fix, status", [(SEGV, "true", 0), (SEGV, "sh", 1),
                                                 (b"", "true", 1), (SEGV, "missing", FAILURE)])
def test_fix_needs_a_crash_before_and_none_after(target, before, fix, status):
    record = target.one(OBEY, before, "--fixed-program", fix, status=status)
    assert record["fix_confirmed"] == (status == 0)


@once
def test_runs_give_the_rate_and_show_a_crash(target, work):
    (work / "out").mkdir()
    record = target.one(OBEY, b"echo >>/out/n; test $(wc -l </out/n) != 2 || " + SEGV,
                        "-v", "out:/out:rw", "--runs", "4", "--expect", "signal:11")
    assert record["runs"] == {"total": 4, "crash": 1, "clean": 3, "incomplete": 0, "rate": 0.25}


@once
def test_bad_inputs_get_error_records_and_the_rest_go_on(target, work):
    odd = os.fsdecode(b"-\xff\n\x1b[2J {poc}")
    target.write({"empty": b"", odd: SEGV})
    for directory in ("in/deep", "in/.state"):
        (work / directory).mkdir()
        (work / directory / "one").write_bytes(b"exit 1")
    (work / "in/gone").symlink_to("nowhere")
    os.mkfifo(work / "in/pipe")
    with open(work / "in/vast", "wb") as vast:
        vast.truncate(1 << 30)
    flags = ["--input", "in", "--input", "missing"]
    records = target.records(OBEY, *flags, status=FAILURE)
    assert base64.b64decode(records[0]["input_base64"]) == os.fsencode(f"in/{odd}")
    assert [(record["input"], record.get("status") or record["error"]["kind"])
            for record in records[1:]] == [
        ("in/deep/one", "clean"), ("in/empty", "clean"), ("in/gone", "no_such_path"),
        ("in/pipe", "bad_input"), ("in/vast", "too_large"), ("missing", "no_such_path")]
    shown = target(OBEY, *flags, status=FAILURE)
    assert "\x1b" not in shown.out and "crash: segv in" in shown.out
    assert "7 inputs: 1 crashed (1 distinct), 2 clean, 0 incomplete, 4 not run" in shown.out
    assert "cannot read missing" in shown.err


@once
def test_input_may_be_a_pipe_and_larger_than_any_buffer(target):
    record, = target.records(["wc", "-c"], "--input", "-", input=b"x" * (3 << 20))
    assert record["result"]["stdout"] == f"{3 << 20} /poc\n"


@once
def test_resumed_run_counts_the_earlier_records_once(target, work):
    target.write({"a": SEGV, "b": b"", "c": SEGV + b" "})
    flags = ["--input", "in", "-j1", "--results", "results", "--resume", "--summary", "summary"]
    target(OBEY, *flags)
    first, *rest = (work / "results").read_bytes().splitlines(keepends=True)
    (work / "results").write_bytes(first + rest[0][:50])
    assert [record["input"] for record in target.records(OBEY, *flags)] == ["in/b", "in/c"]
    lines = (work / "results").read_bytes().splitlines(keepends=True)
    assert [parse(line)["input"] for line in lines] == ["in/a", "in/b", "in/c"]
    group, = schemas.parse("repro", (work / "summary").read_bytes())["groups"]
    assert (group["count"], group["signal"], group["smallest"]["input"]) == (
        2, signal.SIGSEGV, "in/a")


@once
def test_list_of_many_does_not_hide_an_untrusted_report(target):
    target.write({"a": says(FORGED, "&2", "exit 1"), "b": b"exit 1"})
    shown = target(OBEY, "--input", "in").out
    assert "in/a: clean: exit 1; stderr has a report" in shown and "in/b" not in shown


@once
def test_results_file_among_the_inputs_is_not_one_of_them(target, work):
    target.write({"z": b""})
    for _ in range(2):
        target(OBEY, "--input", "in", "--results", "in/results", "--resume")
    assert parse((work / "in/results").read_bytes())["input"] == "in/z"


@once
def test_resuming_with_other_flags_or_inputs_runs_nothing(target, work):
    target.write({"a": b"", "b": b""})
    flags = ["--input", "in", "-j1", "--results", "results", "--resume"]
    target(OBEY, *flags)
    second = (work / "results").read_bytes().splitlines(keepends=True)[1]
    (work / "results").write_bytes(second)
    assert "the program or its" in target(["true"], *flags, status=FAILURE).err
    assert "--poc-mount" in target(OBEY, *flags, "--poc-mount", "/x", status=FAILURE).err
    (work / "in" / "0").touch()
    assert "inputs have changed" in target(OBEY, *flags, status=FAILURE).err
    assert (work / "results").read_bytes() == second


@once
@pytest.mark.parametrize("flags, rebuilt", [
    (["--copy", "tool/run"], "run"), (["--copy", "."], "run"), (["--copy", "."], "main.py"),
    (["-v", "tool:/tool"], "libx.so.1"), (["-v", "tool:/tool:rw"], "true")])
def test_resuming_after_a_rebuild_is_refused(target, work, flags, rebuilt):
    target.write(["a"])
    (work / "tool").mkdir()
    for name, text in {"run": b"#!/bin/sh\n", "libx.so.1": b"\x7fELF", "main.py": b"",
                       "true": b""}.items():
        (work / "tool" / name).write_bytes(text)
    (work / "tool/run").chmod(0o755)
    call = (["true", "main.py"], *flags, "--input", "in", "--results", "results", "--resume")
    target(*call)
    (work / "tool" / rebuilt).touch()
    target(*call)
    with open(work / "tool" / rebuilt, "a") as file:
        file.write("# new")
    assert "has changed" in target(*call, status=FAILURE).err


@once
def test_service_that_never_listens_is_incomplete(target):
    def serve(script, timeout):
        record = target.one(script, b"", "--service", "7000", "--timeout", timeout, status=FAILURE)
        return record["reason"], record["service"]["connected"], record["service"]["died"]

    assert serve("exit 1", "10m") == ("not_started", False, True)
    assert serve("sleep 1000", "100ms") == ("not_started", False, False)


@pytest.mark.any_engine
@pytest.mark.parametrize("encode", [
    lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    lambda text: text.replace("ERROR: ", "ERROR: \x1b[1m").encode("utf-16"),
    lambda text: "".join(f"2024-05-01T10:00:00.123Z #7 0.52 \x1b[1m\x1b[31m{line}\x1b[0m\n"
                         for line in text.splitlines()).encode(),
], ids=["windows", "utf-16", "ci"])
def test_log_is_parsed_as_people_save_it(vitro, work, encode):
    (work / "log").write_bytes(FORGED)
    plain = vitro.report("repro", "--parse", "log")
    assert plain["sanitizer"]["crash_site"] == "forged"
    assert vitro.report("repro", "--parse", "-", input=encode(FORGED.decode())) == plain


@pytest.mark.any_engine
@pytest.mark.parametrize("flags, words", [
    ([], "no input was given"),
    (["--input", "."], ". holds no files"),
    (["--input", "x", "--no-input"], "exclude each other"),
    (["--input", "x", "--stdin", "--service", "80"], "exclude each other"),
    (["--expect", "crashes"], "not an expectation"),
    (["--expect", "signal:SEGV"], "needs a number"),
    (["--expect", "output:("], "not a regular expression"),
    (["--sanitizer", "valgrind"], "not a sanitizer"),
    (["--poc-mount", "poc"], "not absolute"),
    (["--runs", "0"], "--runs"),
    (["--parse", "x"], "no program"),
    (["-t"], "terminal"),
], ids=str)
def test_usage_error_is_refused(vitro, flags, words):
    assert words in vitro.error_text("repro", *flags, "true")
