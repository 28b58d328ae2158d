#include "workflow/repro/parse/parser.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "workflow/repro/parse/dedup_token.h"

#define TRACEBACK "Traceback (most recent call last):\n"
#define PY(line, function) "  File \"/app/a.py\", line " #line ", in " #function "\n    source\n"
#define RUST_HEADER "thread 'main' (7) panicked at src/a.rs:7:19:\n"
#define GO_PANIC "panic: x\n\ngoroutine 1 [running]:\n"
#define GO(line, function) "main." #function "({0xc0000a6004?, 0x1})\n\t/app/a.go:" #line " +0x25\n"
#define JVM_HEADER "Exception in thread \"main\" java.lang.IllegalStateException: x\n"
#define JVM(line, method) "\tat app.A." #method "(A.java:" #line ")\n"
#define PY_IN(package, line) \
	"  File \"/v/lib/python3.9/site-packages/" #package "/m.py\", line " #line ", in f\n"
#define NODE_HEADER "Uncaught TypeError: x\n"
#define NODE(file, line) "    at f (/app/" file ".js:" #line ":1)\n"
#define NODE_END "Node.js v20.0.0\n"
#define GO_IN(line) "x.org/y.F()\n\t/go/pkg/mod/x.org/y@v1.0.0/y.go:" #line " +0x25\n"
#define JVM_IN(line) "\tat org.json.Parser.next(Parser.java:" #line ")\n"
#define RUST_IN_CRATE                                                                  \
	"thread 'main' panicked at /c/registry/src/index/y-1.0.0/src/lib.rs:3:5:\nx\n" \
	"stack backtrace:\n   0: y::get\n"

/* A log, and then its tool, class, site and line, and the same for its cause. */
static const char *const samples[][2] = {
	{ "working..." TRACEBACK PY(9, main) PY(
		  3,
		  load) "  File \"/usr/lib/python3.11/json/decoder.py\", line 353, in raw_decode\n"
			"json.decoder.JSONDecodeError: bad   File \"x\", line 1, in y\n",
	  "python json-decode-error load 3" },
	{ TRACEBACK "  File \"/v/lib/python3.9/site-packages/p.py\", line 4, in f\n"
		    "f.<locals>.Bad\n",
	  "python bad f 4" },
	{ TRACEBACK PY(1, f) "KeyError: 1\n\nDuring handling of the above exception, another "
			     "exception occurred:\n\n" TRACEBACK PY(2, g) "OSError\n",
	  "python os-error g 2, key-error f 1" },
	{ "  + Exception Group " TRACEBACK "  |   File \"a.py\", line 35, in group\n"
	  "  | ExceptionGroup: several (2 sub-exceptions)\n  +-+------ 1 ------\n"
	  "    | " TRACEBACK "    |   File \"a.py\", line 8, in key\n    |     return {}[x]\n"
	  "    | KeyError: 'x'\n    +------ 2 ------\n    | OSError: x\n",
	  "python exception-group group 35, key-error key 8" },
	{ "Fatal Python error: Segmentation fault\n\nThread 0x1 (most recent call first):\n"
	  "  File \"a.py\", line 1 in wait\n\nCurrent thread 0x2 (most recent call first):\n"
	  "  File \"/usr/lib/python3.11/ctypes/__init__.py\", line 519 in string_at\n"
	  "  File \"a.py\", line 45 in fault\n",
	  "python segv fault 45" },
	{ "node:fs:448\n    return binding.open(\n    ^\n\nError: ENOENT\n"
	  "    at Object.readFileSync (node:fs:448:20)\n    at async load (file:///a b/a.mjs:3:9) {\n"
	  "  [cause]: TypeError: x\n      at /app/a.js:7:1\n}\n\nNode.js v20.20.2\n",
	  "node error load 3, type-error - 7" },
	{ "\n/app/a.js:27\n    throw value;\n    ^\nsome words\n"
	  "(Use `node --trace-uncaught ...` to show where the exception was thrown)\n",
	  "node thrown-value - 27" },
	{ "FATAL ERROR: Reached heap limit Allocation failed - JavaScript heap out of memory\n",
	  "node heap-out-of-memory - 0" },
	{ "thread 'main' panicked at 'two\nlines', src/a.rs:3:5\nnote: run with `RUST_BACKTRACE=1`\n",
	  "rust panic - 3" },
	{ RUST_HEADER "called `Option::unwrap()` on a `None` value\nstack backtrace:\n"
		      "   0: __rustc::rust_begin_unwind\n   1: core::option::unwrap_failed\n"
		      "   2: <a::Reader as core::iter::Iterator>::next\n   3: a::main\n",
	  "rust unwrap-none <a::Reader as core::iter::Iterator>::next 7" },
	{ "thread '<unnamed>' panicked at library/alloc/src/raw_vec.rs:5:5:\ncapacity overflow\n"
	  "stack backtrace:\n   0:  0x55 - <alloc[fdfd2bd8633a6659]::Vec<[u8]>>::new\n"
	  "   1:  0x56 - a::grow::hf654faa6456cec98\n             at ./a.rs:11:5\n",
	  "rust capacity-overflow a::grow 11" },
	{ "\nthread 'main' has overflowed its stack\n", "rust stack-overflow - 0" },
	{ "panic: runtime error: index out of range [3] with length 1 [recovered]\n\tpanic: y\n\n"
	  "goroutine 6 gp=0x1 m=0 [running]:\n" GO(
		  30, wrap) "panic({0x1})\n"
			    "\t/usr/lib/go/src/runtime/panic.go:884 +0x212\nstrings.Repeat(...)\n"
			    "\t/usr/lib/go/src/strings/strings.go:5\n" GO(
				    12, parse) "\ngoroutine 1 [select]:\n" GO(2, main),
	  "go index-out-of-bounds main.wrap 30, index-out-of-bounds main.parse 12" },
	{ "SIGABRT: abort\nPC=0x7f m=0 sigcode=18446744073709551610\n\ngoroutine 0 [idle]:\n"
	  "goroutine 1 [syscall]:\nmain._Cfunc_abort()\n\t_cgo_gotypes.go:39 +0x45\n" GO(8, call),
	  "go abort main.call 8" },
	{ GO_PANIC "image/x.(*T).Read(0x1)\n        /home/me/x/t.go:4 +0x1\n",
	  "go panic image/x.(*T).Read 4" },
	{ JVM_HEADER
	  "second line\n" JVM(27, wrap) "\tSuppressed: a.Closing\n\t" JVM(1, close) "\tCaused by: a.Other\n\t" JVM(
		  2, other) "Caused by: a.Middle\n\t... 3 more\n"
			    "Caused by: a.Outer$BadURLException: y\n"
			    "\tat java.base/java.lang.Integer.parseInt(Integer.java:668)\n" JVM(
				    12, parse) "\t... 2 more\nunrelated\n" JVM(5, later),
	  "jvm illegal-state-exception app.A.wrap 27, bad-url-exception app.A.parse 12" },
	{ "# A fatal error has been detected by the Java Runtime Environment:\n#\n"
	  "#  SIGSEGV (0xb) at pc=0x7f, pid=2, tid=3\n# Problematic frame:\n"
	  "# C  [libc.so.6+0x15]\n---------------  T H R E A D  ---------------\n"
	  "Native frames: (J=compiled Java code)\nC  [libc.so.6+0x15]\nC  [libx.so+0x11]  copy+0x1c\n"
	  "j  A.copy()V+0\nsiginfo: si_signo: 11\nAssertion failed: x (a.c: f: 3)\nEND.\n",
	  "jvm segv copy 0" },
	{ "10:00:00: a: my dir/a.cc:9: void ns::f(T) [with T = int]: Assertion `n < 1' failed.\n",
	  "libc assertion-failure ns::f 9" },
	{ "Assertion failed: f(n) < 1 (a.c: parse: 12)\n", "libc assertion-failure parse 12" },
	{ "terminate called after throwing an instance of 'ns::Bad<std::string>'\n  what():  x\n",
	  "c++ bad - 0" },
	{ "libc++abi: terminating due to uncaught exception of type std::out_of_range: vector\n",
	  "c++ out-of-range - 0" },
};

static void describe_site(struct buffer *text, const char *class, const struct stack *stack)
{
	const struct stack_frame *site = stack_site(stack);
	const struct slice name = site && site->function ? stack_frame_name(site) : slice_of("-");

	assert_int_equal(buffer_printf(text, " %s %.*s %d", class, (int)name.size, name.at,
				       site ? (int)site->line : 0),
			 0);
}

static void assert_sample(const char *log, const char *expected)
{
	AUTO_PARSED_LOG struct parsed_log parsed = { 0 };
	AUTO_BUFFER struct buffer seen = { 0 };
	const struct report *report = &parsed.runtime.first;

	assert_int_equal(parsed_log_parse(&parsed, log, strlen(log)), 0);
	if (parsed.runtime.count != 1)
		fail_msg("%zu reports in %s", parsed.runtime.count, log);
	assert_int_equal(buffer_printf(&seen, "%s", tool_name(report->tool)), 0);
	describe_site(&seen, report->class.name, &report->stacks[STACK_CRASH]);
	if (report->cause.name[0]) {
		assert_int_equal(buffer_printf(&seen, ","), 0);
		describe_site(&seen, report->cause.name, &report->stacks[STACK_CAUSE]);
	}
	assert_string_equal(seen.data, expected);
}

static void each_report_has_its_class_site_and_cause(void **state)
{
	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(samples); i++)
		assert_sample(samples[i][0], samples[i][1]);
}

/* An hs_err file is never saved that way. */
static void lines_may_have_a_prefix_and_colours(void **state)
{
	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(samples); i++) {
		AUTO_BUFFER struct buffer log = { 0 };

		if (samples[i][0][0] == '#')
			continue;
		for (struct slice rest = slice_of(samples[i][0]); rest.size > 0;) {
			const struct slice line = slice_split(&rest, '\n');

			assert_int_equal(buffer_printf(&log,
						       "2024-05-01T10:00:00Z: \x1b[31m%.*s\r\n",
						       (int)line.size, line.at),
					 0);
		}
		assert_sample(log.data, samples[i][1]);
	}
}

static void report_in_the_input_is_an_echo(void **state)
{
	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(samples); i++) {
		AUTO_PARSED_LOG struct parsed_log parsed = { 0 };
		const struct slice log = slice_of(samples[i][0]);

		assert_int_equal(parsed_log_parse_output(&parsed, log, log), 0);
		if (!parsed.runtime.first.is_echo)
			fail_msg("no echo: %s", log.at);
	}
}

static void handled_errors_are_no_reports(void **state)
{
	static const char *const logs[] = {
		"Error: x\n    at f (/a.js:1:2)\n",
		"java.lang.Exception: x\n" JVM(1, f),
		"a.c:1:10: fatal error: b.h: No such file or directory\n",
		"panic: not in Go\n",
		"Error: x\n\nStack backtrace:\n   0: a::main\n",
		"input.txt:3\n  a b\n    ^\nexpected a comma\n",
		"Assertion failed: the input is empty\n",
		"Uncaught input\n",
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(logs); i++) {
		AUTO_PARSED_LOG struct parsed_log parsed = { 0 };

		assert_int_equal(parsed_log_parse(&parsed, logs[i], strlen(logs[i])), 0);
		if (parsed.runtime.count > 0)
			fail_msg("a report: %s", logs[i]);
	}
}

static json_t *token_of(const char *log)
{
	AUTO_PARSED_LOG struct parsed_log parsed = { 0 };

	assert_int_equal(parsed_log_parse(&parsed, log, strlen(log)), 0);
	assert_true(parsed.runtime.count > 0);
	return json_integer((json_int_t)dedup_token(&parsed.runtime.first));
}

static void token_is_the_same_only_for_the_same_bug(void **state)
{
	static const struct {
		bool is_same;
		const char *left, *right;
	} cases[] = {
		{ true, TRACEBACK PY(9, main) PY(2, a) "KeyError: 1\n",
		  TRACEBACK PY(9, main) PY(3, a) PY(5, b) PY(2, a) "KeyError: 2\n" },
		{ false, TRACEBACK PY(2, a) "KeyError\n", TRACEBACK PY(3, a) "KeyError\n" },
		{ false, TRACEBACK PY(2, a) "KeyError\n", TRACEBACK PY(2, a) "TypeError\n" },
		{ true, TRACEBACK PY(1, a) PY(2, b) PY(1, a) PY(2, b) "RecursionError\n",
		  TRACEBACK PY(1, a) PY(2, b) PY(1, a) PY(2, b) PY(1, a)
			  PY(7, c) "RecursionError\n" },
		{ false, GO_PANIC GO(1, must) GO(5, a), GO_PANIC GO(1, must) GO(8, b) },
		{ false, JVM_HEADER JVM(1, assertTrue) JVM(5, a),
		  JVM_HEADER JVM(1, assertTrue) JVM(6, a) },
		{ true, RUST_HEADER "x\n",
		  RUST_HEADER "y\nstack backtrace:\n   0: a::get\n          at ./src/a.rs:2:1\n"
			      "   1: a::f\n          at ./src/a.rs:7:19\n" },
		{ false, TRACEBACK PY(2, a) PY_IN(p, 7) "KeyError\n",
		  TRACEBACK PY(3, a) PY_IN(p, 7) "KeyError\n" },
		{ false, TRACEBACK PY(2, a) PY_IN(p, 7) "KeyError\n",
		  TRACEBACK PY(2, a) PY_IN(p, 8) "KeyError\n" },
		{ false, TRACEBACK PY(2, a) PY_IN(app, 1) PY_IN(p, 7) "KeyError\n",
		  TRACEBACK PY(2, a) PY_IN(app, 2) PY_IN(p, 7) "KeyError\n" },
		{ true, TRACEBACK PY(2, a) PY_IN(p, 7) "KeyError\n",
		  TRACEBACK PY(9, main) PY(2, a) PY_IN(p, 1) PY_IN(p, 7) "KeyError\n" },
		{ false, NODE_HEADER NODE("node_modules/@s/p/i", 7) NODE("a", 2) NODE_END,
		  NODE_HEADER NODE("node_modules/@s/p/i", 7) NODE("a", 3) NODE_END },
		{ false, GO_PANIC GO_IN(7) GO(5, a), GO_PANIC GO_IN(7) GO(6, a) },
		{ true, GO_PANIC GO_IN(7) GO(5, a), GO_PANIC GO_IN(7) GO_IN(9) GO(5, a) GO(1, b) },
		{ false, JVM_HEADER JVM_IN(7) JVM(5, a), JVM_HEADER JVM_IN(7) JVM(6, a) },
		{ true, JVM_HEADER JVM_IN(7) JVM(5, a),
		  JVM_HEADER JVM_IN(7) JVM_IN(9) JVM(5, a) JVM(1, b) },
		{ false, RUST_IN_CRATE "   1: a::f\n", RUST_IN_CRATE "   1: a::g\n" },
		{ true, RUST_IN_CRATE "   1: a::f\n", RUST_IN_CRATE "   1: y::all\n   2: a::f\n" },
		{ false, "a: a.c:3: f: Assertion `x' failed.\n",
		  "a: a.c:4: f: Assertion `x' failed.\n" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO_JSON json_t *left = token_of(cases[i].left);
		AUTO_JSON json_t *right = token_of(cases[i].right);

		if (json_equal(left, right) != cases[i].is_same)
			fail_msg("wrong for %s", cases[i].right);
	}
}

static void trace_that_java_code_prints_is_kept_apart(void **state)
{
	static const char log[] = "ERROR a.Main - failed: a.BadException: x\n" JVM(
		3, f) "Caused by: a.WorseError\n" JVM(4, g) "a.NodeError: x\n" NODE("a", 1);
	AUTO_PARSED_LOG struct parsed_log parsed = { 0 }, echoed = { 0 };
	const struct report *trace = &parsed.runtime.handled;

	(void)state;
	assert_int_equal(parsed_log_parse(&parsed, log, strlen(log)), 0);
	assert_int_equal(parsed.runtime.count, 0);
	assert_string_equal(trace->class.name, "bad-exception");
	assert_string_equal(trace->cause.name, "worse-error");
	assert_int_equal(parsed_log_parse_output(&echoed, slice_of(log), slice_of(log)), 0);
	assert_int_equal(echoed.runtime.handled.tool, TOOL_NONE);
}

static void report_with_no_place_has_no_token(void **state)
{
	static const char *const logs[] = {
		"Uncaught ThrownValue: 1\n" NODE_END,
		NODE_HEADER "    at f (node:fs:1:1)\n" NODE_END,
		"terminate called after throwing an instance of 'int'\n",
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(logs); i++) {
		AUTO_PARSED_LOG struct parsed_log parsed = { 0 };

		assert_int_equal(parsed_log_parse(&parsed, logs[i], strlen(logs[i])), 0);
		assert_int_equal(parsed.runtime.count, 1);
		assert_false(has_dedup_token(&parsed.runtime.first));
	}
}

static void long_traceback_keeps_its_innermost_frames(void **state)
{
	AUTO_BUFFER struct buffer log = { 0 };

	(void)state;
	assert_int_equal(buffer_printf(&log, TRACEBACK), 0);
	for (int i = 0; i < 10000; i++)
		assert_int_equal(buffer_printf(&log, PY(1, outer)), 0);
	assert_int_equal(buffer_printf(&log, PY(2, inner) "KeyError\n"), 0);
	assert_sample(log.data, "python key-error inner 2");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_report_has_its_class_site_and_cause),
		cmocka_unit_test(lines_may_have_a_prefix_and_colours),
		cmocka_unit_test(report_in_the_input_is_an_echo),
		cmocka_unit_test(handled_errors_are_no_reports),
		cmocka_unit_test(token_is_the_same_only_for_the_same_bug),
		cmocka_unit_test(report_with_no_place_has_no_token),
		cmocka_unit_test(trace_that_java_code_prints_is_kept_apart),
		cmocka_unit_test(long_traceback_keeps_its_innermost_frames),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
