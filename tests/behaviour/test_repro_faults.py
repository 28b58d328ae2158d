"""`vitro repro` on programs without a sanitizer: the stack of a plain fault."""

import platform
import signal

import pytest

from support import schemas
from support.repro import FORGED, compiled, line_of, repro, repro_on_host, site_of  # noqa: F401

pytestmark = [pytest.mark.tools, pytest.mark.trimmed_on("podman")]

OPTIMISED = ["-O2", "-fomit-frame-pointer", "-fstack-protector-strong"]
# The input, and then the class and the function, which is also the mark on the line.
FAULTS = {
    "null_write": ("segv", "null_write"),
    "null_read": ("segv", "null_read"),
    "inlined": ("segv", "store"),
    "in_libc": ("segv", "in_libc"),
    "in_vdso": ("segv", "in_vdso"),
    "null_call": ("segv", "null_call"),
    "in_thread": ("segv", "work"),
    "handled": ("segv", "handled"),
    "raised_again": ("segv", "raised_again"),
    "past_file": ("bus", "past_file"),
    "give_up": ("abort", "give_up"),
    "double_free": ("heap-corruption", "double_free"),
    "bad_free": ("heap-corruption", "bad_free"),
    **({"divide": ("fpe", "divide"), "trap": ("ill", "trap")} if platform.machine() == "x86_64"
       else {"trap": ("trap", "trap")}),
}


@pytest.fixture
def built(compiled):  # noqa: F811
    return lambda compiler, *flags: compiled(compiler, *OPTIMISED, *flags, source="faults.c")


@pytest.fixture
def static(built):
    return built("gcc", "-static")


def expected(name):
    bug_class, function = FAULTS[name]
    return bug_class, function, line_of(function, "faults.c")


def tokens(records):
    return [record["sanitizer"]["dedup_token"] for record in records.values()]


@pytest.mark.kept_on("kubernetes")
@pytest.mark.parametrize("flags", [[], ["--user", "alice", "--read-only"]], ids=["root", "user"])
def test_fault_under_a_wrapper_script_has_its_stack(repro, static, flags):  # noqa: F811
    record = repro.one("./bugs {poc}; exit $?", b"in_thread", "--copy", static, *flags,
                       "--expect", "site:work", "--expect", "class:segv")
    assert (record["status"], record["result"]["exit_code"]) == ("crash", 139)
    assert site_of(record["sanitizer"]) == expected("in_thread")
    assert (record["sanitizer"]["tool"], record["sanitizer"]["fired"]) == ("native", False)
    assert record["fault"] == {"signal": signal.SIGSEGV, "in_child": True, "stack_scanned": False,
                               "no_stack": None}


def test_program_works_as_it_does_untraced(repro, static):  # noqa: F811
    names = ["recover", "stop_child", "debug_child"]
    if platform.machine() == "x86_64":
        names.append("ignore_signal")
    for record in repro.each(static, names).values():
        assert (record["status"], record["result"]["exit_code"]) == ("clean", 0), record


@pytest.mark.native
@pytest.mark.bed
@pytest.mark.trimmed_on("sanitized")
def test_gvisor_tells_a_fatal_signal_from_a_handled_one(repro, static):  # noqa: F811
    records = repro.each(static, ["recover", "handled"], "--engine", "docker", "--runtime", "runsc")
    assert records["recover"]["status"] == "clean"
    assert site_of(records["handled"]["sanitizer"]) == expected("handled")


@pytest.mark.native
@pytest.mark.trimmed_on("sanitized")
class TestOnOneEngine:
    @pytest.mark.parametrize("compiler, flags", [("gcc", []), ("clang", []), ("gcc", ["-static"])])
    def test_fault_has_its_class_site_and_line(self, repro_on_host, built,  # noqa: F811
                                               compiler, flags):
        records = repro_on_host.each(built(compiler, *flags), [*FAULTS, "recurse", "smash"])
        found = {name: site_of(record["sanitizer"]) for name, record in records.items()}
        assert found.pop("recurse")[:2] == ("stack-overflow", "recurse")
        assert found.pop("smash")[:2] == ("stack-smashing", "smash")
        assert found == {name: expected(name) for name in FAULTS}

    def test_musl_has_no_unwind_tables_and_still_gives_the_site(self, repro, built):  # noqa: F811
        names = ["null_write", "in_libc", "give_up", "bad_free"]
        records = repro.each(built("musl-gcc", "-static"), names)
        assert [site_of(record["sanitizer"])[1:] for record in records.values()] == [
            expected(name)[1:] for name in names]

    @pytest.mark.parametrize("flags", [[], ["-static"]], ids=["dynamic", "static"])
    def test_stripped_program_has_a_group_for_each_bug(self, repro_on_host, built,  # noqa: F811
                                                       work, flags):
        names = ["null_write", "null_read", "double_free", "bad_free", "smash", "recurse"]
        repro_on_host.write({f"{name}{tail}": f"{name} {tail}".encode()
                             for name in names for tail in ("a", "bb")})
        repro_on_host(built("gcc", "-s", *flags), "--input", "in", "--summary", "summary")
        summary = schemas.parse("repro", (work / "summary").read_bytes())
        assert [group["count"] for group in summary["groups"]] == [2] * len(names)

    def test_token_is_the_same_with_random_addresses(self, repro_on_host, built):  # noqa: F811
        program = built("gcc", "-s")
        fixed = repro_on_host.each(program, ["in_libc", "recurse"])
        random = repro_on_host.each(program, ["in_libc", "recurse"], "--engine", "local")
        assert tokens(fixed) == tokens(random) and None not in tokens(fixed)
        assert not random["in_libc"]["aslr_disabled"]

    def test_cxx_library_has_names_from_its_separate_debug_file(self, vitro, work,
                                                                repro_on_host):  # noqa: F811
        (work / "shape.cpp").write_text(
            "namespace geo { template <class T> struct Box {\n"
            "  T *p; __attribute__((noinline)) T get() const { return *p; } }; }\n"
            'extern "C" int area(int *p) { return geo::Box<int>{p}.get() + 1; }\n')
        (work / "main.c").write_text("int area(int *); int main(void) { return area(0) + 1; }\n")
        vitro.tool("sh", "-c", """PATH=/usr/bin; mkdir app && cd app &&
            g++ -g -O1 -shared -fPIC -fno-semantic-interposition ../shape.cpp -o libshape.so &&
            gcc ../main.c -L. -lshape '-Wl,-rpath,$ORIGIN' -o main &&
            objcopy --only-keep-debug --compress-debug-sections libshape.so shape.debug &&
            objcopy --strip-all --add-gnu-debuglink=shape.debug libshape.so""")
        found = repro_on_host.one(["/app/main"], b"", "--copy", "app:/app")["sanitizer"]
        assert site_of(found) == ("segv", "geo::Box<int>::get", 2)
        assert [(frame["function"], frame["module"]) for frame in found["frames"][1:3]] == [
            ("area", "/app/libshape.so"), ("main", "/app/main")]

    @pytest.mark.kept_on("sanitized")
    def test_child_that_the_program_ignores_is_not_clean(self, repro, static):  # noqa: F811
        record = repro.one("./bugs {poc}; true", b"give_up", "--copy", static)
        assert (record["status"], record["reason"]) == ("incomplete", "child_fault")
        assert site_of(record["sanitizer"]["candidate"]) == expected("give_up")

    def test_wrapper_that_repeats_the_signal_is_not_the_site(self, repro, static):  # noqa: F811
        record = repro.one("./bugs {poc}; cat {poc} >&2; kill -SEGV $$", b"null_read\n" + FORGED,
                           "--copy", static)
        assert site_of(record["sanitizer"]) == expected("null_read")

    def test_tracing_survives_a_freeze(self, repro, static):  # noqa: F811
        # The workload is frozen while a directory of the image is moved.
        record = repro.one("sleep 1000 & mv /etc /moved && ./bugs {poc}", b"null_read",
                           "--copy", static)
        assert site_of(record["sanitizer"]) == expected("null_read")

    def test_replaced_program_gives_no_names(self, repro, static):  # noqa: F811
        record = repro.one("./bugs {poc}; rm bugs; exit 1", b"null_read", "--copy", static)
        assert (record["status"], record["sanitizer"]["crash_site"]) == ("crash", None)

    @pytest.mark.kept_on("sanitized")
    def test_crashes_without_a_stack_are_not_called_one_bug(self, repro, static):  # noqa: F811
        # The local engine cannot make way for LeakSanitizer, so it does not trace.
        flags = ["--engine", "local", "--detect-leaks"]
        repro.image = ()
        record = repro.each(static, ["null_read", "null_write"], *flags)["null_read"]
        assert record["sanitizer"]["dedup_token"] is None
        assert "could not be traced" in record["fault"]["no_stack"]
        assert "2 crashed (0 distinct, and 2 with no stack to tell them apart)" in repro(
            static, "--input", "in", *flags).out
