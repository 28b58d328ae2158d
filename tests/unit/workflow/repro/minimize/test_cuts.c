#include "workflow/repro/minimize/cuts.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/buffer.h"

/* Makes every cut after which `crashes` holds. Returns how many were tried. */
static size_t shrink(struct buffer *input, bool (*crashes)(const char *text))
{
	struct cut_cursor cursor = { 0 };
	size_t tried = 0;

	for (struct cut cut; cut_next(&cursor, (struct slice){ input->data, input->size }, &cut);
	     tried++) {
		AUTO_FREE char *rest =
			format_text("%.*s%s", (int)cut.start, input->data, input->data + cut.end);

		assert_true(cut.start < cut.end && cut.end <= input->size);
		if (!crashes(rest))
			continue;
		buffer_resize(input, 0);
		assert_int_equal(buffer_append(input, rest, strlen(rest)), 0);
		cursor.has_shrunk = true;
	}
	return tried;
}

static void assert_shrinks_to(const char *text, bool (*crashes)(const char *), const char *wanted)
{
	AUTO_BUFFER struct buffer input = { 0 };

	assert_int_equal(buffer_printf(&input, "%s", text), 0);
	shrink(&input, crashes);
	assert_string_equal(buffer_text(&input), wanted);
}

static bool always(const char *text)
{
	return text != NULL;
}

static bool has_open_then_close(const char *text)
{
	return strstr(text, "open") && strstr(strstr(text, "open"), "close");
}

static bool has_x_and_whole_escapes(const char *text)
{
	for (const char *at = text; *at; at++)
		if (strncmp(at, "%20", 3) == 0)
			at += 2;
		else if (*at != 'x')
			return false;
	return strchr(text, 'x') != NULL;
}

/* A use cannot stay without its definition, which a pass from the end reaches first. */
static bool defines_what_it_uses(const char *text)
{
	return strchr(text, '!') && (!strchr(text, 'u') || strchr(text, 'd'));
}

static void what_the_crash_does_not_need_is_removed(void **state)
{
	(void)state;
	assert_shrinks_to("", always, "");
	assert_shrinks_to("\n", always, "");
	assert_shrinks_to("a\r\nb", always, "");
	assert_shrinks_to("x\nopen 1\n\ny\nclose 1\nz", has_open_then_close, "openclose");
	assert_shrinks_to("x%20x%20", has_x_and_whole_escapes, "x");
	assert_shrinks_to("!u.d", defines_what_it_uses, "!");
}

static void large_input_takes_few_tries(void **state)
{
	(void)state;
	for (size_t i = 0; i < 2; i++) {
		AUTO_BUFFER struct buffer input = { 0 };

		for (int j = 0; j < 100000; j++)
			assert_int_equal(buffer_printf(&input, "%s%s",
						       j == 333	    ? "open"
						       : j == 77777 ? "close"
								    : "filler",
						       i ? "\n" : " "),
					 0);
		assert_in_range(shrink(&input, has_open_then_close), 1, 250);
		assert_string_equal(buffer_text(&input), "openclose");
	}
}

/* Like a parser of a list of records, which crashes on reaching the mark if all before it is valid.
 */
static bool reaches_mark(const char *text)
{
	static const char record[] = "{\n\"id\": [1],\n\"at\": {}\n},\n";

	if (*text++ != '[')
		return false;
	while (strncmp(text, record, strlen(record)) == 0)
		text += strlen(record);
	return strncmp(text, "{!", 2) == 0;
}

static void records_in_brackets_go_whole(void **state)
{
	AUTO_BUFFER struct buffer input = { 0 };

	(void)state;
	for (int i = 0; i < 1000; i++)
		assert_int_equal(buffer_printf(&input, "%s{%s\n\"id\": [1],\n\"at\": {}\n},\n",
					       i ? "" : "[", i == 700 ? "!" : ""),
				 0);
	assert_in_range(shrink(&input, reaches_mark), 1, 100);
	assert_string_equal(buffer_text(&input), "[{!");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(what_the_crash_does_not_need_is_removed),
		cmocka_unit_test(large_input_takes_few_tries),
		cmocka_unit_test(records_in_brackets_go_whole),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
