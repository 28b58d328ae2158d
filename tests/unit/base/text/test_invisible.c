#include "base/text/invisible.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

static void assert_written(const char *text, const char *expected)
{
	char *written = NULL;
	size_t size;
	FILE *out = open_memstream(&written, &size);

	assert_non_null(out);
	text_write(out, text);
	assert_int_equal(fclose(out), 0);
	assert_string_equal(written, expected);
	free(written);
}

static void ordinary_text_is_unchanged(void **state)
{
	(void)state;
	assert_written("naïve 日本語 🧪 a\\b", "naïve 日本語 🧪 a\\b");
}

static void controls_and_direction_marks_are_escaped(void **state)
{
	(void)state;
	assert_written("\033[2J\r\n\t\177", "\\x1b[2J\\r\\n\\t\\x7f");
	assert_written("\302\233", "\\u009b");
	assert_written("\342\200\256x\342\200\254", "\\u202ex\\u202c");
	assert_written("\342\201\246x\342\201\251", "\\u2066x\\u2069");
}

static void invisible_characters_are_escaped(void **state)
{
	(void)state;
	assert_written("a\u200b\u00ad\ufe0f\U000e00411", "a\\u200b\\u00ad\\ufe0f\\U000e00411");
}

static void text_cannot_pass_for_an_escape(void **state)
{
	(void)state;
	assert_written("\\u200b \\n", "\\\\u200b \\\\n");
	assert_written("\\\u200b \\\\\n", "\\\\\\u200b \\\\\\\\\\n");
	assert_written("\\\\host\\users\\", "\\\\host\\users\\");
}

static void invalid_utf8_is_escaped_byte_by_byte(void **state)
{
	(void)state;
	assert_written("\233\377", "\\x9b\\xff");
	assert_written("cut \346\227", "cut \\xe6\\x97");
	assert_written("\340\200\257", "\\xe0\\x80\\xaf");
	assert_written("\355\240\200", "\\xed\\xa0\\x80");
	assert_written("\364\220\200\200", "\\xf4\\x90\\x80\\x80");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(ordinary_text_is_unchanged),
		cmocka_unit_test(controls_and_direction_marks_are_escaped),
		cmocka_unit_test(invisible_characters_are_escaped),
		cmocka_unit_test(text_cannot_pass_for_an_escape),
		cmocka_unit_test(invalid_utf8_is_escaped_byte_by_byte),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
