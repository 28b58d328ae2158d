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
	assert_written(text_write_json, "\"\U000e0041\"", "\"\\udb40\\udc41\"");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(words_are_quoted_only_as_far_as_a_shell_needs),
		cmocka_unit_test(json_keeps_its_value_and_loses_its_controls),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
