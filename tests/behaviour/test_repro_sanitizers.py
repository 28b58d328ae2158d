"""`vitro repro` on real programs, built by gcc and by clang."""

import json
import signal
from pathlib import Path

import pytest

from support import schemas
from support.repro import FORGED, compiled, line_of, repro_on_host, site_of  # noqa: F401

pytestmark = [pytest.mark.tools, pytest.mark.host_paths,
              pytest.mark.trimmed_on("sanitized", "docker")]

# For each sanitizer: the input, and then the class, the function and the mark on its line.
BUGS = {
    "address": {
        "double_free": ("double-free", "drop_block", "double_free"),
        "heap_overflow": ("heap-buffer-overflow", "heap_overflow", "heap_overflow"),
        "copy_overflow": ("heap-buffer-overflow", "copy_overflow", "copy_overflow"),
        "use_after_free": ("heap-use-after-free", "use_after_free", "use_after_free"),
        "bad_free": ("bad-free", "bad_free", "bad_free"),
        "stack_buffer": ("stack-buffer-overflow", "stack_buffer", "stack_buffer"),
        "global_overflow": ("global-buffer-overflow", "global_overflow", "global_overflow"),
        "null_write": ("segv", "null_write", "null_write"),
        "give_up": ("abort", "give_up", "give_up"),
    },
    "undefined": {
        "signed_overflow": ("signed-integer-overflow", "signed_overflow", "signed_overflow"),
        "wide_shift": ("invalid-shift-exponent", "wide_shift", "wide_shift"),
        "divide": ("integer-divide-by-zero", "divide", "divide"),
    },
    "thread": {"race": ("data-race", "bump", "race")},
    "leak": {"leak": ("memory-leak", "make_block", "leak")},
    "memory": {"uninitialized": ("use-of-uninitialized-value", "uninitialized", "uninitialized")},
}
TOOLS = {"address": "asan", "undefined": "ubsan", "thread": "tsan", "leak": "lsan",
         "memory": "msan"}
BUILDS = [(compiler, sanitizer) for compiler in ("gcc", "clang") for sanitizer in BUGS
          if (compiler, sanitizer) != ("gcc", "memory")]


@pytest.fixture
def repro(repro_on_host):  # noqa: F811
    return repro_on_host


@pytest.fixture
def built(compiled):  # noqa: F811
    return lambda compiler, sanitizer, *flags, **options: compiled(
        compiler, f"-fsanitize={sanitizer}", *flags, **options)


@pytest.fixture
def asan(built):
    return built("gcc", "address")


@pytest.mark.parametrize("compiler, sanitizer", BUILDS)
def test_bug_has_its_class_site_and_line(repro, built, engine, compiler, sanitizer):
    # Where each sandbox is expensive, one bug shows that the sanitizer works there.
    bugs = dict(list(BUGS[sanitizer].items())[:None if engine == "native" else 1])
    records = repro.each(built(compiler, sanitizer), list(bugs), "--sanitizer", TOOLS[sanitizer])
    for name, (bug_class, function, mark) in bugs.items():
        record, found = records[name], records[name]["sanitizer"]
        assert (record["status"], found["evidence"]) == ("crash", "log"), record
        assert found["tool"] == TOOLS[sanitizer]
        assert site_of(found) == (bug_class, function, line_of(mark))
        assert Path(found["frames"][found["crash_frame"]]["file"]).name == "bugs.c"
        assert record["aslr_disabled"] == (engine == "native")


def test_token_is_that_of_a_plain_run_on_the_host(vitro, repro, asan):
    record = repro.one(asan, b"use_after_free")
    vitro.tool("sh", "-c", '"$0" in/poc 2>log', asan, status=1,
               env={"ASAN_OPTIONS": "color=always"})
    parsed = vitro.report("repro", "--parse", "log")["sanitizer"]
    for found in (record["sanitizer"], parsed):
        assert found["access"] == {"type": "read", "size": 4}
        assert found["free_frames"][1]["function"] == "drop_block"
        assert found["allocation_frames"][1]["function"] == "make_block"
    assert parsed["dedup_token"] == record["sanitizer"]["dedup_token"]


@pytest.mark.native
class TestOnOneEngine:
    @pytest.mark.parametrize("compiler", ["g++", "clang++"])
    def test_cxx_site_is_a_name_without_parameters(self, repro, built, compiler):
        program = built(compiler, "address", source="bugs.cpp")
        found = repro.one(program, b"", "--expect", "site:operator()")["sanitizer"]
        assert site_of(found)[::2] == ("heap-use-after-free", line_of("add", "bugs.cpp"))
        assert found["crash_site"] in ("operator()", "(anonymous namespace)::Sum<int>::operator()")

    def test_echoed_report_is_never_the_report(self, repro, asan):
        records = repro.each(asan, {name: name.encode() + b"\n" + FORGED
                                    for name in ("echo", "echo_and_exit", "echo_and_abort")})
        for name in ("echo", "echo_and_exit"):
            found = records[name]["sanitizer"]
            assert (records[name]["status"], found["fired"], found["bug_class"]) == (
                "clean", False, None)
            assert found["candidate"]["crash_site"] == "forged"
        assert site_of(records["echo_and_abort"]["sanitizer"])[:2] == ("abort", "give_up")

    def test_report_after_ten_megabytes_is_found(self, repro, asan):
        record = repro.one(asan, b"noisy")
        assert record["result"]["stderr_bytes"] > 10_000_000
        assert record["sanitizer"]["crash_site"] == "heap_overflow"

    def test_leaks_are_checked_only_on_request(self, repro, asan):
        assert repro.one(asan, b"leak", "-e", "ASAN_OPTIONS=detect_leaks=1")["status"] == "clean"
        assert repro.one(asan, b"leak", "--detect-leaks")["sanitizer"]["tool"] == "lsan"

    def test_stack_overflow_has_one_token_wherever_the_stack_runs_out(self, repro, asan):
        found = [repro.one(asan, b"recurse", "-e", f"PAD={'x' * size}")["sanitizer"]
                 for size in (0, 1000)]
        assert site_of(found[0])[:2] == ("stack-overflow", "recurse")
        assert found[0]["dedup_token"] == found[1]["dedup_token"]

    def test_report_of_a_child_is_neither_clean_nor_fired(self, repro, asan):
        record = repro.one(asan, b"in_child")
        candidate = record["sanitizer"]["candidate"]
        assert (record["status"], record["reason"]) == ("incomplete", "unconfirmed_report")
        assert (candidate["source"], candidate["crash_site"]) == ("log", "heap_overflow")

    @pytest.mark.parametrize("compiler, sanitizer", [
        ("gcc", "address"), ("gcc", "thread"), ("clang", "memory"), ("clang", "leak")])
    def test_sanitizer_without_its_shadow_is_incomplete(self, repro, built, compiler, sanitizer):
        record = repro.one("ulimit -v 500000; exec ./bugs {poc}", b"",
                           "--copy", built(compiler, sanitizer))
        assert (record["status"], record["reason"]) == ("incomplete", "sanitizer_failed")
        assert record["result"]["signal"] in (signal.SIGABRT, signal.SIGSEGV)
        assert not record["sanitizer"]["fired"] and "Sanitizer" in record["message"]

    @pytest.mark.kept_on("sanitized")
    def test_ubsan_beside_gccs_asan_has_its_stack(self, repro, built):
        record = repro.one(built("gcc", "address,undefined"), b"signed_overflow",
                           "--max-output", "10")
        assert len(record["result"]["stderr"]) == 10 and record["result"]["stderr_truncated"]
        assert record["log"].startswith("SUMMARY") and record["sanitizer"]["evidence"] == "log"
        assert site_of(record["sanitizer"]) == (
            "signed-integer-overflow", "signed_overflow", line_of("signed_overflow"))

    def test_site_may_have_a_name_of_libcs_and_a_space_in_its_path(self, vitro, repro, work):
        (work / "my bug.c").write_text("static int clone(int n) { return n + 0x7fffffff; }\n"
                                       "int main(int argc, char **argv) { return clone(argc); }\n")
        vitro.tool("/usr/bin/gcc", "-g", "-fsanitize=address,undefined", "my bug.c", "-o", "bugs")
        found = repro.one(work / "bugs", b"")["sanitizer"]
        assert site_of(found) == ("signed-integer-overflow", "clone", 1)

    @pytest.mark.kept_on("sanitized")
    def test_libfuzzer_ends_in_its_own_ways(self, repro, built):
        program = built("clang", "fuzzer,address", "-DFUZZER")
        records = repro.each(
            ["./bugs", "-malloc_limit_mb=1"],
            {**{name: name.encode() for name in ("heap_overflow", "fail", "leak", "hog")},
             "forged": b"echo_and_exit\n==1== ERROR: libFuzzer: deadly signal\n"},
            "--copy", program, "--detect-leaks")
        assert {name: (record["status"], record["reason"], record["sanitizer"]["bug_class"],
                       record["sanitizer"]["crash_site"]) for name, record in records.items()} == {
            "heap_overflow": ("crash", None, "heap-buffer-overflow", "heap_overflow"),
            "fail": ("crash", None, "fuzz-target-exited", "fail"),
            "leak": ("crash", None, "memory-leak", "make_block"),
            "hog": ("incomplete", "oom", None, None),
            "forged": ("clean", None, None, None),
        }
        slow = repro.one(["./bugs", "-timeout=1"], b"hang", "--copy", program)
        assert (slow["reason"], slow["result"]["exit_code"]) == ("timeout", 70)

    def test_frames_without_a_symbolizer_still_tell_bugs_apart(self, repro, built):
        inputs = {"a": b"copy_overflow", "b": b"copy_overflow 2", "c": b"heap_overflow"}
        records = repro.each(built("clang", "address"), inputs, "-e", "ASAN_SYMBOLIZER_PATH=")
        a, b, c = (record["sanitizer"] for record in records.values())
        assert a["crash_site"] is None and a["frames"][0]["module"] == "/sandbox/bugs"
        assert a["frames"][0]["offset"] > 0
        assert a["dedup_token"] == b["dedup_token"] != c["dedup_token"]

    def test_addr2line_serves_where_there_is_no_llvm_symbolizer(self, repro, built):
        record = repro.one(built("clang", "address"), b"copy_overflow", "-e", "PATH=/tools",
                           "--copy", "/usr/bin/addr2line:/tools/addr2line")
        assert record["sanitizer"]["frames"][1]["column"] is None
        assert site_of(record["sanitizer"])[1:] == ("copy_overflow", line_of("copy_overflow"))

    @pytest.mark.kept_on("sanitized")
    def test_service_that_loses_a_child_is_replaced(self, repro, asan):
        child, after = repro.each(["./bugs", "--serve", "7000"], ["in_child", "x"],
                                  "--copy", asan, "--service", "7000",
                                  "--linger", "0").values()
        assert (child["status"], child["service"]["died"]) == ("crash", False)
        assert child["sanitizer"]["crash_site"] == "heap_overflow" and child["fault"]["in_child"]
        assert (after["status"], after["service"]["reply"]) == ("clean", "1: 1 bytes\n")

    def test_many_inputs_of_three_bugs_give_three_groups(self, repro, built, work):
        bugs = ["heap_overflow", "copy_overflow", "double_free"]
        repro.write({f"{n:03}": f"{bugs[n % 3]} {'x' * (30 - n)}".encode() for n in range(30)})
        # Symbols would take ten times as long as all the rest.
        table = repro(built("clang", "address"), "--input", "in", "-j2", "--summary", "summary",
                      "-e", "ASAN_SYMBOLIZER_PATH=").out.splitlines()[-4:]
        summary = schemas.parse("repro", (work / "summary").read_bytes())
        assert sorted((group["smallest"]["input"], group["bug_class"], group["count"])
                      for group in summary["groups"]) == [
            ("in/027", "heap-buffer-overflow", 10), ("in/028", "heap-buffer-overflow", 10),
            ("in/029", "double-free", 10)], json.dumps(summary)
        assert table[0].split() == ["COUNT", "CLASS", "SITE", "SMALLEST", "INPUT"]
        assert table[1].split()[:2] == ["10", "double-free"]

    def test_local_engine_gives_the_same_report(self, repro, asan):
        record = repro.one(asan, b"double_free", "--engine", "local")
        assert site_of(record["sanitizer"]) == ("double-free", "drop_block", line_of("double_free"))

    @pytest.mark.kept_on("sanitized")
    def test_crash_is_shown_with_its_stacks(self, repro, asan):
        repro.write(["use_after_free"])
        lines = repro(asan, "--input", "in/use_after_free").out.splitlines()
        assert lines[:2] == [f"in/use_after_free: crash: heap-use-after-free in use_after_free "
                             f"(bugs.c:{line_of('use_after_free')})", "  asan: read of size 4"]
        assert "  freed" in lines and "  allocated" in lines


@pytest.mark.kept_on("sanitized")
def test_service_is_restarted_after_each_death(repro, asan):
    records = repro.each(["./bugs", "--serve", "7000"],
                         {"1": b"hello", "2": b"heap_overflow", "3": b"", "4": b"late_overflow"},
                         "--copy", asan, "--service", "7000")
    assert [(record["status"], record["service"]["reply"], record["service"]["died"],
             record["sanitizer"]["crash_site"]) for record in records.values()] == [
        ("clean", "1: 5 bytes\n", False, None), ("crash", "", True, "heap_overflow"),
        ("clean", "1: 0 bytes\n", False, None), ("crash", "2: 13 bytes\n", True, "heap_overflow")]
