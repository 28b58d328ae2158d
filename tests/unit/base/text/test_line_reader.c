#include "base/text/line_reader.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

#include <cmocka.h>

#include "base/io.h"

/* `expected` has each line's number and text in brackets, with "!" for a line that is too long. */
static void assert_lines(const char *bytes, size_t size, bool is_protocol, const char *expected)
{
	AUTO_CLOSE int file = memfd_create("lines", MFD_CLOEXEC);
	AUTO_LINE_READER struct line_reader reader = { file, -1, .longest = 8,
						       .most_skipped = UINT64_MAX,
						       .is_protocol = is_protocol };
	AUTO_BUFFER struct buffer shown = { 0 };
	struct line line;
	int found;

	assert_int_equal(write_all(file, bytes, size), 0);
	assert_int_equal(lseek(file, 0, SEEK_SET), 0);
	while ((found = line_reader_next(&reader, &line)) > 0)
		buffer_printf(&shown, "[%d %s]", (int)line.number,
			      line.is_too_long ? "!" : line.text);
	assert_int_equal(found, 0);
	assert_string_equal(buffer_text(&shown), expected);
}

#define ASSERT_LINES(literal, ...) assert_lines(literal, sizeof(literal) - 1, __VA_ARGS__)

static void only_a_protocol_keeps_a_carriage_return_inside_a_line(void **state)
{
	(void)state;
	ASSERT_LINES("a\rb\r\n\n c", false, "[1 a][2 b][4 c]");
	ASSERT_LINES("a\rb\r\n\n c", true, "[1 a\rb][3 c]");
}

static void any_line_may_start_with_a_byte_order_mark(void **state)
{
	(void)state;
	ASSERT_LINES("\ufeffx\n\ufeffy\n", false, "[1 x][2 y]");
}

static void invalid_utf16_spoils_only_its_line(void **state)
{
	(void)state;
	ASSERT_LINES("\xff\xfe\0\xdc\n\0y\0", false, "[1 \xff][2 y]");
}

static void reading_goes_on_after_a_line_that_is_too_long(void **state)
{
	AUTO_FREE char *text = format_text("%*s\nnext\n%*s", 200000, "x", 200000, "x");

	(void)state;
	assert_lines(text, strlen(text), false, "[1 !][2 next][3 !]");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_a_protocol_keeps_a_carriage_return_inside_a_line),
		cmocka_unit_test(any_line_may_start_with_a_byte_order_mark),
		cmocka_unit_test(invalid_utf16_spoils_only_its_line),
		cmocka_unit_test(reading_goes_on_after_a_line_that_is_too_long),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
