/* Checks what the compiler makes of the headers that scripts/lib/embed.py generates. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/cleanup.h"
#include "globs.words.h"
#include "phrases.list.h"
#include "records.ini.h"
#include "rows.list.h"
#include "verbatim.txt.h"

struct record {
	const char *text;
	int number;
};

static void list_has_one_literal_entry_for_each_line(void **state)
{
	const char *const phrases[] = { DATA_PHRASES };

	(void)state;
	assert_int_equal(ARRAY_SIZE(phrases), 6);
	assert_string_equal(phrases[0], "two words");
	assert_string_equal(phrases[1], "space at the end ");
	assert_string_equal(phrases[2], "\"quoted\"");
	assert_string_equal(phrases[3], "C:\\Users\\ # not a comment");
	assert_string_equal(phrases[4], "what?\?!");
	assert_null(phrases[5]);
}

static void fields_of_a_line_initialize_a_struct(void **state)
{
	const struct record rows[] = { DATA_ROWS };

	(void)state;
	assert_string_equal(rows[0].text, "a|b");
	assert_string_equal(rows[1].text, "@text");
	assert_int_equal(rows[1].number, 2);
}

static void section_initializes_the_element_that_it_names(void **state)
{
	const struct record records[] = { DATA_RECORDS };

	(void)state;
	assert_null(records[0].text);
	assert_string_equal(records[1].text, "100% = all; #1");
	assert_int_equal(records[1].number, 7);
}

static void words_are_joined_with_single_spaces(void **state)
{
	(void)state;
	assert_string_equal(DATA_GLOBS, "*.a *.b *.c");
}

static void other_files_are_kept_exactly_and_have_a_digest(void **state)
{
	(void)state;
	assert_string_equal(DATA_VERBATIM, "# \"é\"\t\\n\n\n");
	assert_string_equal(DATA_VERBATIM_SHA256, "j8maOivQQ3awWQeImiz714T5oFbXJqaX15KHkqUIsqE=");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(list_has_one_literal_entry_for_each_line),
		cmocka_unit_test(fields_of_a_line_initialize_a_struct),
		cmocka_unit_test(section_initializes_the_element_that_it_names),
		cmocka_unit_test(words_are_joined_with_single_spaces),
		cmocka_unit_test(other_files_are_kept_exactly_and_have_a_digest),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
