#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "workflow/audit/fetch/config_files.h"
#include "json/text.h"

static void assert_settings(const json_t *settings, const char *expected)
{
	AUTO_FREE char *text = json_dumps(settings, JSON_COMPACT);

	assert_string_equal(text, expected);
}

static void npmrc_has_comments_quotes_and_lists(void **state)
{
	AUTO_JSON json_t *settings = json_object();

	(void)state;
	assert_int_equal(npmrc_parse("; a=b\n# c=d\nregistry=old\n registry = http://h/ ; mine\n"
				     "\"//h/:_auth\"=\"YQ==;\"\n@s:registry='x'\nca[]=\"a\\nb\"\n"
				     "ca[]=c\\;\n[section]\nregistry=no",
				     settings),
			 0);
	assert_settings(settings, "{\"registry\":\"http://h/\",\"//h/:_auth\":\"YQ==;\","
				  "\"@s:registry\":\"x\",\"ca\":\"a\\nb\\n\\nc;\"}");
}

static void pip_conf_has_sections_and_continued_lines(void **state)
{
	AUTO_JSON json_t *settings = json_object();

	(void)state;
	assert_int_equal(pip_conf_parse("[list]\ncert = no\n  index-url = no\n[global]\n"
					"  Index_URL: http://h/?a=b\n  find-links =\n    a\n"
					"    # c\n    b\n[install]\ncert = no",
					"global", settings),
			 0);
	assert_settings(settings, "{\"index-url\":\"http://h/?a=b\",\"find-links\":\"a b\"}");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(npmrc_has_comments_quotes_and_lists),
		cmocka_unit_test(pip_conf_has_sections_and_continued_lines),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
