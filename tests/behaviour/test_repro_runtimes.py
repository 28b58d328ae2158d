"""`vitro repro` on programs in Python, JavaScript, Rust, Go, Java and C++, with no sanitizer."""

import pytest

from support import oci
from support.cli import FAILURE
from support.image_fixtures import base, store  # noqa: F401
from support.repro import PROGRAMS, Repro, compiled, repro_on_host  # noqa: F401

pytestmark = [pytest.mark.tools, pytest.mark.host_paths, pytest.mark.native,
              pytest.mark.trimmed_on("sanitized")]

# For each tool: the class and site of a bug, and then inputs that all have that bug.
BUGS = {
    "python": [
        ("key-error", "key", "key a", "thread b"),
        ("json-decode-error", "library", "library {", "library x"),
        ("zero-division-error", "deep", "deep", "deep " + "x" * 400),
        ("recursion-error", "endless", "endless"),
        ("runtime-error", "wrapped", "wrapped key a", "wrapped key b"),
        ("runtime-error", "wrapped", "wrapped deep"),
        ("exception-group", "group", "group key a"),
        ("exception-group", "group", "group deep"),
        ("segv", "fault", "fault"),
    ],
    "node": [
        ("type-error", "Object.property", "property a", "property b", "hooked property c"),
        ("syntax-error", "Object.library", "library {"),
        ("range-error", "Object.deep", "deep", "deep " + "x" * 400),
        ("range-error", "Object.endless", "endless"),
        ("error", "Object.wrapped", "wrapped property a"),
        ("error", "Object.wrapped", "wrapped deep"),
        ("uri-error", "Object.rejected", "rejected a"),
        ("thrown-value", None, "string a", "string TypeError: b"),
        ("heap-out-of-memory", None, "heap"),
    ],
    "rust": [
        ("index-out-of-bounds", "bugs::index", "index a", "thread index ab", "joined index abc"),
        ("unwrap-err", "bugs::unwrap", "unwrap a"),
        ("capacity-overflow", "bugs::library", "library a"),
        ("panic", "bugs::deep", "deep", "deep " + "x" * 400),
        ("stack-overflow", "bugs::endless", "endless"),
    ],
    "go": [
        ("nil-dereference", "main.(*node).null", "null"),
        ("index-out-of-bounds", "main.index", "index a", "thread index ab"),
        ("panic", "main.library", "library a"),
        ("panic", "main.deep", "deep", "deep " + "x" * 400),
        ("stack-overflow", "main.endless", "endless"),
        ("panic", "main.wrapped.func1", "wrapped deep"),
        ("panic", "main.wrapped.func1", "wrapped library a"),
        ("deadlock", "main.deadlock", "deadlock"),
    ],
    "jvm": [
        ("number-format-exception", "Bugs.library", "library a", "thread library",
         "hooked library"),
        ("stack-overflow-error", "Bugs.endless", "endless"),
        ("illegal-state-exception", "Bugs.wrapped", "wrapped index a"),
        ("illegal-state-exception", "Bugs.wrapped", "wrapped deep", "wrapped deep " + "x" * 400),
        ("segv", "Bugs.fault", "fault"),
    ],
    "libc": [
        ("assertion-failure", "short_value", "short a", "short ab"),
        ("assertion-failure", "long_value", "long a"),
    ],
    "c++": [
        ("out-of-range", "library", "library a", "library ab"),
        ("runtime-error", "first_throw", "first a"),
        ("runtime-error", "second_throw", "second a"),
    ],
}


@pytest.fixture
def repro(repro_on_host):  # noqa: F811
    return repro_on_host


@pytest.fixture
def program(compiled):  # noqa: F811
    """Gives a tool's command line, and then the flags that bring its program in."""
    def find(tool):
        if tool == "python":
            return ["python3", "bugs.py"], "--copy", PROGRAMS / "bugs.py"
        if tool == "node":
            return (["node", "bugs.js"], "--copy", PROGRAMS / "bugs.js",
                    "-e", "NODE_OPTIONS=--max-old-space-size=32")
        compiler, source = {"rust": ("rustc", "bugs.rs"), "go": ("go", "bugs.go"),
                            "jvm": ("javac", "Bugs.java")}.get(tool, ("g++", "aborts.cpp"))
        argv = ["java", "-Xint", "-XX:+UseSerialGC", "Bugs"]
        return argv if tool == "jvm" else ["./bugs"], "--copy", compiled(compiler, source=source)
    return find


def run(repro, program, inputs, *flags, **options):
    argv, *own_flags = program
    named = {str(n): text.encode() for n, text in enumerate(inputs)}
    return list(repro.each(argv, named, *own_flags, *flags, **options).values())


def ends(records):
    return [(record["status"], record["reason"]) for record in records]


@pytest.mark.parametrize("tool", [*(tool for tool in BUGS if tool != "go"),
                                  pytest.param("go", marks=pytest.mark.kept_on("sanitized"))])
def test_each_bug_has_its_class_site_and_one_token(repro, program, tool):
    records = iter(run(repro, program(tool), [text for bug in BUGS[tool] for text in bug[2:]]))
    tokens = []
    for bug_class, site, *inputs in BUGS[tool]:
        same = [next(records) for _ in inputs]
        for record in same:
            found = record["sanitizer"]
            assert (record["status"], found["tool"], found["bug_class"], found["crash_site"]) == (
                "crash", tool, bug_class, site), record
        token, = {record["sanitizer"]["dedup_token"] for record in same}
        assert (token is None) == (bug_class == "heap-out-of-memory")
        tokens.append(token)
    assert len(set(tokens)) == len(tokens)


@pytest.mark.parametrize("tool, status", [("python", 1), ("node", 1), ("rust", 101), ("go", 2),
                                          ("jvm", 1), ("libc", 134)])
def test_real_report_is_parsed_but_its_echo_is_no_crash(vitro, repro, program, work, tool, status):
    (argv, *flags), crashing = program(tool), BUGS[tool][0][2]
    real, = run(repro, (["sh", "-c", '"$@"; exit $?', "sh", *argv], *flags), [crashing])
    text, token = real["result"]["stderr"], real["sanitizer"]["dedup_token"]
    assert (real["status"], real["sanitizer"]["tool"]) == ("crash", tool)
    (work / "log").write_text("".join(f"10:00:00 app | {line}\r\n" for line in text.splitlines()))
    assert vitro.report("repro", "--parse", "log")["sanitizer"]["dedup_token"] == token
    echoes = [*run(repro, [["sh", "-c", f"cat $0 >&2; exit {status}"]], [text]),
              *run(repro, program("python"), [f"echo {status} {text[::-1]}"])]
    assert ends(echoes) == [("incomplete", "unconfirmed_report")] * 2


@pytest.mark.parametrize("tool", ["python", "node", "rust", "go", "jvm"])
def test_rejected_input_is_clean(repro, program, tool):
    records = run(repro, program(tool), ["reject it"] + ["handled it"] * (tool == "node"))
    assert {(record["status"], record["result"]["exit_code"]) for record in records} == {
        ("clean", 1)}


@pytest.mark.parametrize("tool, quoting, other", [
    ("python", "key", "deep"), ("node", "rejected", "deep"), ("rust", "quote", "index a"),
    ("go", "quote", "index a")])
def test_report_in_a_message_does_not_change_the_crash(repro, program, tool, quoting, other):
    plain, forged = run(repro, program(tool), [f"{quoting} a", other])
    quoted, = run(repro, program(tool), [f"{quoting} \n{forged['result']['stderr']}"])
    assert quoted["sanitizer"]["dedup_token"] == plain["sanitizer"]["dedup_token"] is not None


@pytest.mark.parametrize("own, announced", [("", ""),
                                            ("-Da=b", "Picked up JAVA_TOOL_OPTIONS: -Da=b\n")])
def test_jvm_announces_only_the_users_options(repro, program, own, announced):
    argv, *flags = program("jvm")
    record, = run(repro, (argv, *flags), ["thread reject"], "-e", f"JAVA_TOOL_OPTIONS={own}")
    assert record["result"]["stderr"].startswith(f"{announced}java.lang.Exception")


@pytest.mark.kept_on("sanitized")
def test_control_run_reads_a_writable_mount_but_does_not_write_to_it(repro, program, work):
    (work / "out").mkdir()
    (work / "out/run").write_text('echo >>/out/count && exec ./bugs "$1"')
    _, *flags = program("rust")
    record, = run(repro, (["sh", "/out/run"], *flags), ["index a"], "-v", "out:/out:rw")
    assert (record["status"], (work / "out/count").read_text()) == ("crash", "\n")


def test_failed_rust_test_is_a_crash(repro, compiled):  # noqa: F811
    tests = ["sh", "-c", "./bugs"], "--copy", compiled("rustc", "--test", source="bugs.rs")
    record, = run(repro, tests, ["unwrap a"], "--expect", "class:panic", "--expect", "site:unwrap")
    assert record["sanitizer"]["evidence"] == "stdout"


@pytest.mark.parametrize("tool, bug", [
    ("python", "key"), pytest.param("rust", "unwrap", marks=pytest.mark.kept_on("sanitized"))])
def test_server_that_loses_a_thread_has_crashed(repro, program, tool, bug):
    argv, *flags = program(tool)
    record, = run(repro, ([*argv, "--serve"], *flags), [f"{bug} a"], "--service", "7000",
                  "--linger", "60s", "--expect", f"site:{bug}")
    assert (record["status"], record["service"]["died"]) == ("crash", False)


def test_python_keeps_its_own_path_hooks_and_customization(repro, work):
    (work / "lib").mkdir()
    (work / "lib/sitecustomize.py").write_text("print('customized')")
    (work / "lib/app.py").write_text(
        "import sys\nprint(sys.path[1], sys.excepthook is sys.__excepthook__)\n"
        "sys.excepthook = print\nraise OSError from KeyError()")
    record, = run(repro, (["python3", "-m", "app"], "--copy", "lib:/lib2"), [""],
                  "-e", "PYTHONPATH=/lib2", "--expect", "class:OSError",
                  "--expect", "class:key-error")
    assert record["result"]["stdout"].startswith("customized\n/lib2 True\n")


def test_images_own_options_are_kept(vitro, store, base):  # noqa: F811
    names = ["PYTHONPATH", "NODE_OPTIONS", "JAVA_TOOL_OPTIONS", "RUST_LIB_BACKTRACE"]
    store.add("app", oci.Image([base], run={"Env": [f"{name}=own" for name in names]}))
    seen = Repro(vitro, store.flags("app")).one("env", b"")["result"]["stdout"].splitlines()
    assert {line.split("=")[0] for line in seen if "own" in line} == set(names)


@pytest.mark.parametrize("fix, reason, status", [
    ("exit 1", None, 0),
    ("python3 bugs.py $1", "unconfirmed_report", 1),
    ("python3 -I bugs.py $1 || exit", "unconfirmed_report", 1),
    ("python3 missing.py $1 || exit", "not_started", FAILURE),
    ("./missing || exit", "not_started", FAILURE),
    ("sh -c 'kill -KILL $$' || exit", "killed", 1),
])
def test_fix_must_reach_an_ordinary_end(repro, work, fix, reason, status):
    for name, text in {"old": "exec python3 bugs.py $1", "new": f"{fix}\nexit 0"}.items():
        (work / name).write_text(f"#!/bin/sh\n{text}\n")
        (work / name).chmod(0o755)
    record, = run(repro, (["./old"], "--copy", "old", "--copy", "new"), ["key a"], "--copy",
                  PROGRAMS / "bugs.py", "--fixed-program", "./new", status=status)
    assert (record["fix_confirmed"], record["fixed"]["reason"]) == (reason is None, reason)
