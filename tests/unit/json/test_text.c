#include "json/text.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "base/buffer.h"
#include "base/text/utf8.h"

#define BAD "\\uFFFD"

static void assert_line(json_t *value, const char *expected)
{
	AUTO_FREE char *line = json_line(json_pack("[o]", value));
	AUTO_FREE char *wrapped = format_text("[%s]", expected);

	assert_non_null(line);
	assert_string_equal(line, wrapped);
}

static void line_is_ascii_with_no_escape_for_a_terminal(void **state)
{
	(void)state;
	assert_line(json_bytes("\0\n\x1b\"é\xc2\x9b😀", 12),
		    "\"\\u0000\\n\\u001B\\\"\\u00E9\\u009B\\uD83D\\uDE00\"");
	assert_line(json_bytes(NULL, 0), "\"\"");
}

static void each_broken_character_becomes_one_mark(void **state)
{
	(void)state;
	assert_line(json_text("\xff-\x80"), "\"" BAD "-" BAD "\"");
	assert_line(json_text("\xe2\x82-\xf0\x9f\x98"), "\"" BAD "-" BAD "\"");
	assert_line(json_text("\xc0\xaf"), "\"" BAD BAD "\"");
	assert_line(json_text("\xed\xa0\x80"), "\"" BAD BAD BAD "\"");
}

/* The first two bytes of a character decide all but whether it is whole. */
static void utf8_is_judged_as_jansson_judges_it(void **state)
{
	for (unsigned pair = 0; pair <= UINT16_MAX; pair++) {
		const char bytes[] = { (char)(pair >> 8), (char)pair, '\x80', '\xbf' };

		(void)state;
		for (size_t size = 1; size <= sizeof(bytes); size++) {
			AUTO_JSON json_t *checked = json_stringn(bytes, size);
			AUTO_JSON json_t *repaired = json_bytes(bytes, size);

			assert_int_equal(utf8_is_valid(bytes, size), checked != NULL);
			assert_true(utf8_is_valid(json_string_value(repaired),
						  json_string_length(repaired)));
		}
	}
}

static void base64_is_padded(void **state)
{
	(void)state;
	assert_line(json_base64("", 0), "\"\"");
	assert_line(json_base64("\xff", 1), "\"/w==\"");
	assert_line(json_base64("\xfb\xf0", 2), "\"+/A=\"");
	assert_line(json_base64("abc\0", 4), "\"YWJjAA==\"");
}

static void list_is_masked_before_its_bytes_are_repaired(void **state)
{
	const struct strlist list = { .items = (char *[]){ "k=\xff!", "" }, .count = 2 };
	const struct strlist secrets = { .items = (char *[]){ "\xff!" }, .count = 1 };

	(void)state;
	assert_line(json_masked_list(&list, &secrets), "[\"k=***\",\"\"]");
	assert_line(json_masked_list(&list, NULL), "[\"k=" BAD "!\",\"\"]");
}

static void what_is_not_known_is_null(void **state)
{
	(void)state;
	assert_line(json_integer_or_null(0), "0");
	assert_line(json_integer_or_null(-1), "null");
	assert_line(json_time(951782400), "\"2000-02-29T00:00:00Z\"");
	assert_line(json_time(INT64_MAX), "null");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(line_is_ascii_with_no_escape_for_a_terminal),
		cmocka_unit_test(each_broken_character_becomes_one_mark),
		cmocka_unit_test(utf8_is_judged_as_jansson_judges_it),
		cmocka_unit_test(base64_is_padded),
		cmocka_unit_test(list_is_masked_before_its_bytes_are_repaired),
		cmocka_unit_test(what_is_not_known_is_null),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
