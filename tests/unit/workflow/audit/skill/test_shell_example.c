#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "workflow/audit/skill/shell_example.h"

static void assert_converts(int (*convert)(const char *, struct buffer *), const char *text,
			    const char *expected)
{
	AUTO_BUFFER struct buffer converted = { 0 };

	assert_int_equal(convert(text, &converted), 0);
	assert_string_equal(buffer_text(&converted), expected);
}

static void prompts_and_output_are_removed(void **state)
{
	(void)state;
	assert_converts(shell_example_code, "a\n$ b \\\n  c\noutput\n$ d", "a\nb \\\n  c\nd\n");
}

static void placeholders_are_filled_in_but_redirections_stay(void **state)
{
	(void)state;
	assert_converts(shell_example_code, "a <input file> --to=<x|y>\n",
			"a example --to=example\n");
	assert_converts(shell_example_code, "a <in >out <<END <(b)\n", "a <in >out <<END <(b)\n");
}

static void each_line_is_quoted_by_itself(void **state)
{
	(void)state;
	assert_converts(shell_example_by_line, "it's\na \\\nb",
			"command eval 'it'\\''s'\ncommand eval 'a \\\nb'\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(prompts_and_output_are_removed),
		cmocka_unit_test(placeholders_are_filled_in_but_redirections_stay),
		cmocka_unit_test(each_line_is_quoted_by_itself),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
