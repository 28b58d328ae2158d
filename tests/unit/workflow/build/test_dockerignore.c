#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <string.h>

#include "workflow/build/dockerignore.h"

static bool ignores(const char *file, const char *path)
{
	AUTO_FREE char *text = strdup(file);
	AUTO_STRLIST struct strlist patterns = { 0 };

	assert_int_equal(ignore_parse(text, &patterns, NULL), 0);
	return is_ignored(&patterns, path);
}

static void a_pattern_starts_at_the_top_and_covers_what_is_below(void **state)
{
	(void)state;
	assert_true(ignores("logs", "logs/a/b"));
	assert_true(ignores("  /./logs/ \t", "logs"));
	assert_true(ignores("*/temp?", "a/temp1"));
	assert_false(ignores("logs", "a/logs"));
	assert_false(ignores("logs", "logs2"));
	assert_false(ignores("*.md", "docs/a.md"));
	assert_false(ignores("a/b", "a"));
	assert_false(ignores("#a\n\n.\n!", "#a"));
}

static void two_stars_stand_for_any_number_of_directories(void **state)
{
	(void)state;
	assert_true(ignores("**/*.o", "a.o"));
	assert_true(ignores("**/**/b/c", "a/b/b/c"));
	assert_true(ignores("**.o", "a/b.o"));
	assert_true(ignores("a/**", "a/b/c"));
	assert_false(ignores("a/**", "a"));
	assert_false(ignores("a/**/z", "b/a/z"));
	assert_false(ignores("**/a/**/a/**/a/**/a/**/a/**/b", "a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a"));
}

static void the_last_pattern_that_matches_decides(void **state)
{
	char text[] = "*\n!src/keep";
	AUTO_STRLIST struct strlist patterns = { 0 };

	(void)state;
	assert_false(ignores("*.md\n! README.md", "README.md"));
	assert_true(ignores("!README.md\n*.md", "README.md"));
	assert_int_equal(ignore_parse(text, &patterns, NULL), 0);
	assert_true(may_hold_exception(&patterns, "src"));
	assert_false(may_hold_exception(&patterns, "docs"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_pattern_starts_at_the_top_and_covers_what_is_below),
		cmocka_unit_test(two_stars_stand_for_any_number_of_directories),
		cmocka_unit_test(the_last_pattern_that_matches_decides),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
