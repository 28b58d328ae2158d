#include "workflow/repro/parse/parser.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/buffer.h"

#define OVERFLOW "==1==ERROR: AddressSanitizer: heap-buffer-overflow on address 0x18 at pc 0x5\n"
#define RECURSION "==1==ERROR: AddressSanitizer: stack-overflow on address 0x7ff8 (pc 0x5 T0)\n"
#define RACE "WARNING: ThreadSanitizer: data race (pid=2)\n  Write of size 4 at 0x5 by thread T1:\n"
#define PREVIOUS "  Previous read of size 4 at 0x5 by main thread:\n"

static struct parsed_log read_text(const char *log)
{
	struct parsed_log parsed = { 0 };

	assert_int_equal(parsed_log_parse(&parsed, log, strlen(log)), 0);
	return parsed;
}

static const char *or_dash(const char *text)
{
	return text ? text : "-";
}

static void frames_are_read_in_every_form(void **state)
{
	static const char *const cases[][2] = {
		{ "0x55 in f /a/b.c:5", "f|/a/b.c|5|-|0" },
		{ "0x55 in f ../b.c:5:7", "f|../b.c|5|-|0" },
		{ "0x55 in f /my files/b.c:5:7", "f|/my files/b.c|5|-|0" },
		{ "0x55 in f /a/b.c", "f|/a/b.c|0|-|0" },
		{ "0x55 in free (/a/p+0xa4) (BuildId: 13f6)", "free|-|0|/a/p|a4" },
		{ "0x55  (/a (1)/libstdc++.so.6+0x48)", "-|-|0|/a (1)/libstdc++.so.6|48" },
		{ "0x55 in __asan_memcpy ??:?", "__asan_memcpy|-|0|-|0" },
		{ "0x0  (<unknown module>)", "-|-|0|-|0" },
		{ "f /a/b.c:5:7 (p+0xd1) (BuildId: 5f)", "f|/a/b.c|5|p|d1" },
		{ "<null> <null> (p+0xd1)", "-|-|0|p|d1" },
		{ "0x55 in A::f(int, char*) const <null> (p+0x1)",
		  "A::f(int, char*) const|-|0|p|1" },
		{ "0x55 in operator new(unsigned long) (p+0x1)",
		  "operator new(unsigned long)|-|0|p|1" },
		{ "0x55 in A::operator/(A const&) /a/b.cc:9",
		  "A::operator/(A const&)|/a/b.cc|9|-|0" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO(stack_release) struct stack stack = { 0 };
		AUTO_FREE char *seen = NULL;

		assert_int_equal(stack_add(&stack, slice_of(cases[i][0])), 0);
		seen = format_text("%s|%s|%d|%s|%x", or_dash(stack.frames->function),
				   or_dash(stack.frames->file), (int)stack.frames->line,
				   or_dash(stack.frames->module), (unsigned)stack.frames->offset);
		assert_string_equal(seen, cases[i][1]);
	}
}

static void name_loses_its_types_and_suffixes(void **state)
{
	static const char *const cases[][2] = {
		{ "parse.constprop.0", "parse" },
		{ "ns::A::f(void (*)(int), char) const &", "ns::A::f" },
		{ "(anonymous namespace)::f(int) [clone .cold]", "(anonymous namespace)::f" },
		{ "std::pair<int, int> ns::f<unsigned int>(int)", "ns::f<unsigned int>" },
		{ "A::operator()(int) const", "A::operator()" },
		{ "operator()", "operator()" },
		{ "bool A::operator< <int>(int)", "A::operator< <int>" },
		{ "A::f(int) const::$_0::operator()() const", "A::f(int) const::$_0::operator()" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const struct slice name = function_name(cases[i][0]);
		AUTO_FREE char *seen = strndup(name.at, name.size);

		assert_string_equal(seen, cases[i][1]);
	}
}

static void site_is_the_first_frame_of_the_programs_own(void **state)
{
	AUTO_PARSED_LOG struct parsed_log parsed = read_text(
		OVERFLOW "    #0 0x1 in strlen (/p+0x1)\n"
			 "    #1 0x1 in _int_free malloc/malloc.c:4 (/lib/libc.so.6+0x1)\n"
			 "    #2 0x1 in int* std::copy<int*>(int*) /x/algorithm:4\n"
			 "    #3 0x1 in operator[] /usr/include/c++/12/bits/stl_vector.h:4\n"
			 "    #4 0x1 in stream_read (/p+0x1)\n");

	(void)state;
	assert_true(slice_is(stack_frame_name(stack_site(&parsed.first.stacks[STACK_CRASH])),
			     "stream_read"));
}

static void each_report_has_its_tool_and_class(void **state)
{
	static const char *const cases[][3] = {
		{ "==1==ERROR: AddressSanitizer: memcpy-param-overlap: memory ranges", "asan",
		  "memcpy-param-overlap" },
		{ "==1==ERROR: AddressSanitizer: requested allocation size 0xff", "asan",
		  "allocation-size-too-big" },
		{ "==1==ERROR: UndefinedBehaviorSanitizer: SEGV on unknown", "ubsan", "segv" },
		{ "WARNING: ThreadSanitizer: lock-order-inversion (potential deadlock) (pid=2)",
		  "tsan", "lock-order-inversion" },
		{ "a.c:3:5: runtime error: index 9 out of bounds for type 'int[4]'\n"
		  "SUMMARY: UndefinedBehaviorSanitizer: undefined-behavior a.c:3:5 in",
		  "ubsan", "out-of-bounds-index" },
		{ "a.c:3:5: runtime error: division by zero\n"
		  "SUMMARY: UndefinedBehaviorSanitizer: float-divide-by-zero a.c:3:5 in",
		  "ubsan", "float-divide-by-zero" },
		{ "==1==ERROR: LeakSanitizer: detected memory leaks\n"
		  "SUMMARY: AddressSanitizer: 8 byte(s) leaked in 1 allocation(s).",
		  "lsan", "memory-leak" },
		{ "==1== ERROR: libFuzzer: deadly signal\nSUMMARY: libFuzzer: deadly signal",
		  "libfuzzer", "deadly-signal" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO_PARSED_LOG struct parsed_log parsed = read_text(cases[i][0]);

		assert_int_equal(parsed.count, 1);
		assert_string_equal(tool_name(parsed.first.tool), cases[i][1]);
		assert_string_equal(parsed.first.class.name, cases[i][2]);
	}
}

static void what_only_looks_like_one_is_no_report(void **state)
{
	AUTO_PARSED_LOG struct parsed_log parsed =
		read_text("    #0 0x55 in f /a/b.c:5\n"
			  "panic: runtime error: index out of range\n"
			  "AddressSanitizer:DEADLYSIGNAL\n"
			  "==1==WARNING: AddressSanitizer failed to allocate 0xffff bytes\n"
			  "==1==WARNING: MemorySanitizer: writable-executable page usage\n");

	(void)state;
	assert_int_equal(parsed.count, 0);
	assert_null(parsed.failure);
}

static bool have_one_token(const char *left, const char *right)
{
	AUTO_PARSED_LOG struct parsed_log a = read_text(left);
	AUTO_PARSED_LOG struct parsed_log b = read_text(right);
	AUTO_JSON json_t *one = report_to_json(&a.first);
	AUTO_JSON json_t *other = report_to_json(&b.first);

	return json_equal(json_object_get(one, "dedup_token"),
			  json_object_get(other, "dedup_token"));
}

static void token_leaves_out_what_is_chance(void **state)
{
	(void)state;
	assert_true(have_one_token(OVERFLOW "#0 0x1  (/a/p+0x10)", OVERFLOW "#0 0x2  (/b/p+0x10)"));
	assert_true(have_one_token(OVERFLOW
				   "#0 0x1 in f a.c:1\n#1 0x1 in f a.c:2\n#2 0x1 in g a.c:3",
				   OVERFLOW "#0 0x1 in f a.c:1\n#1 0x1 in g a.c:3"));
	assert_true(have_one_token(RACE "#0 f a.c:1 (p+0x1)\n" PREVIOUS "#0 g a.c:2 (p+0x2)",
				   RACE "#0 g a.c:2 (p+0x2)\n" PREVIOUS "#0 f a.c:1 (p+0x1)"));
	assert_true(have_one_token(
		RECURSION "#0 0x1 in leaf a.c:9\n#1 0x1 in f a.c:1\n#2 0x1 in g a.c:2\n"
			  "#3 0x1 in f a.c:1\n#4 0x1 in g a.c:2",
		RECURSION "#0 0x1 in g a.c:5\n#1 0x1 in f a.c:1\n#2 0x1 in g a.c:2\n"
			  "#3 0x1 in f a.c:1"));
}

static void token_tells_bugs_apart(void **state)
{
	(void)state;
	assert_false(have_one_token(OVERFLOW "#0 0x1  (p+0x10)", OVERFLOW "#0 0x1  (p+0x20)"));
	assert_false(have_one_token(OVERFLOW "#0 0x1 in f a.c:1", OVERFLOW "#0 0x1 in f a.c:2"));
	assert_false(have_one_token(OVERFLOW "#0 0x1 in f a.c:1", RECURSION "#0 0x1 in f a.c:1"));
	assert_false(have_one_token(OVERFLOW "#0 0x1 in f a.c:1\n#1 0x1 in g a.c:3",
				    OVERFLOW "#0 0x1 in f a.c:1\n#1 0x1 in h a.c:3"));
}

static void log_that_is_truncated_or_has_a_gap_is_read(void **state)
{
	static const char log[] =
		"\x1b[1m" RACE "    #0 A::f(int) const /a/b.c:5:7 (p+0xd1) (BuildId: 5f)\n" PREVIOUS
		"    #0 0x5  (<unknown module>)\nSUMMARY: ThreadSanitizer: data race b.c:5 in f\n"
		"(p+0x1): runtime error: load of null pointer of type 'int'\n"
		"SUMMARY: UndefinedBehaviorSanitizer: null-pointer-use (p+0x1) in \n";

	(void)state;
	for (size_t head = 0; head < sizeof(log); head++)
		for (size_t tail = head; tail < sizeof(log); tail += 7) {
			AUTO_FREE char *text = format_text("%.*s%s", (int)head, log, log + tail);
			AUTO_FREE char *json = NULL;

			assert_int_equal(vitro_sanitizer_parse(text, strlen(text), &json, NULL), 0);
		}
}

static void endless_stack_is_bounded(void **state)
{
	AUTO_PARSED_LOG struct parsed_log parsed = { 0 };
	AUTO_BUFFER struct buffer log = { 0 };

	(void)state;
	assert_int_equal(buffer_printf(&log, RECURSION), 0);
	for (int i = 0; i < 10000; i++)
		assert_int_equal(buffer_printf(&log, "    #%d 0x1 in f a.c:1\n", i), 0);
	parsed = read_text(log.data);
	assert_int_equal(parsed.first.stacks[STACK_CRASH].count, STACK_MAX_FRAMES);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(frames_are_read_in_every_form),
		cmocka_unit_test(name_loses_its_types_and_suffixes),
		cmocka_unit_test(site_is_the_first_frame_of_the_programs_own),
		cmocka_unit_test(each_report_has_its_tool_and_class),
		cmocka_unit_test(what_only_looks_like_one_is_no_report),
		cmocka_unit_test(token_leaves_out_what_is_chance),
		cmocka_unit_test(token_tells_bugs_apart),
		cmocka_unit_test(log_that_is_truncated_or_has_a_gap_is_read),
		cmocka_unit_test(endless_stack_is_bounded),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
