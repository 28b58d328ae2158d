#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "frontend/cli/output/text.h"

static void assert_written(void (*write)(FILE *, const char *), const char *text,
			   const char *expected)
{
	char *written = NULL;
	size_t size;
	FILE *out = open_memstream(&written, &size);

	assert_non_null(out);
	write(out, text);
	assert_int_equal(fclose(out), 0);
	assert_string_equal(written, expected);
	free(written);
}

static void ordinary_text_is_unchanged(void **state)
{
	(void)state;
	assert_written(text_write, "naïve 日本語 🧪 a\\b", "naïve 日本語 🧪 a\\b");
}

static void controls_and_direction_marks_are_escaped(void **state)
{
	(void)state;
	assert_written(text_write, "\033[2J\r\n\t\177", "\\x1b[2J\\r\\n\\t\\x7f");
	assert_written(text_write, "\302\233", "\\u009b");
	assert_written(text_write, "\342\200\256x\342\200\254", "\\u202ex\\u202c");
	assert_written(text_write, "\342\201\246x\342\201\251", "\\u2066x\\u2069");
}

static void invisible_characters_are_escaped(void **state)
{
	(void)state;
	assert_written(text_write, "a\u200b\u00ad\ufe0f\U000e00411",
		       "a\\u200b\\u00ad\\ufe0f\\U000e00411");
	assert_written(text_write_json, "\"\U000e0041\"", "\"\\udb40\\udc41\"");
}

static void text_cannot_pass_for_an_escape(void **state)
{
	(void)state;
	assert_written(text_write, "\\u200b \\n", "\\\\u200b \\\\n");
	assert_written(text_write, "\\\u200b \\\\\n", "\\\\\\u200b \\\\\\\\\\n");
	assert_written(text_write, "\\\\host\\users\\", "\\\\host\\users\\");
}

static void invalid_utf8_is_escaped_byte_by_byte(void **state)
{
	(void)state;
	assert_written(text_write, "\233\377", "\\x9b\\xff");
	assert_written(text_write, "cut \346\227", "cut \\xe6\\x97");
	assert_written(text_write, "\340\200\257", "\\xe0\\x80\\xaf");
	assert_written(text_write, "\355\240\200", "\\xed\\xa0\\x80");
	assert_written(text_write, "\364\220\200\200", "\\xf4\\x90\\x80\\x80");
}

static void words_are_quoted_only_as_far_as_a_shell_needs(void **state)
{
	(void)state;
	assert_written(text_write_quoted, "./a-b_c.txt", "./a-b_c.txt");
	assert_written(text_write_quoted, "", "''");
	assert_written(text_write_quoted, "$(x) ~", "'$(x) ~'");
	assert_written(text_write_quoted, "it's", "'it'\\''s'");
	assert_written(text_write_quoted, "'\\\n\302\233", "$'\\'\\\\\\n\\xc2\\x9b'");
}

static void json_keeps_its_value_and_loses_its_controls(void **state)
{
	(void)state;
	assert_written(text_write_json, "[\"é\177\302\233\\n\",\n1]",
		       "[\"é\\u007f\\u009b\\n\",\n1]");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(ordinary_text_is_unchanged),
		cmocka_unit_test(controls_and_direction_marks_are_escaped),
		cmocka_unit_test(invisible_characters_are_escaped),
		cmocka_unit_test(text_cannot_pass_for_an_escape),
		cmocka_unit_test(invalid_utf8_is_escaped_byte_by_byte),
		cmocka_unit_test(words_are_quoted_only_as_far_as_a_shell_needs),
		cmocka_unit_test(json_keeps_its_value_and_loses_its_controls),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
