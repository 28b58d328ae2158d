#include <limits.h>

#include "base/text/glob.h"
#include "support/expect_list.h"

static void globs_match_name_by_name(void **state)
{
	(void)state;
	assert_true(glob_matches("*.json", ".a.json"));
	assert_false(glob_matches("*.json", "a/b.json"));
	assert_true(glob_matches("**/*.json", "b.json"));
	assert_true(glob_matches("**/a/**/[bc]?", "x/a/a/y/b1"));
	assert_true(glob_matches("a/**", "a/b/c"));
	assert_false(glob_matches("a/*/c", "a/b"));
	assert_int_equal(glob_fixed_length("/app/a*/b"), strlen("/app/"));
	assert_int_equal(glob_fixed_length("/file"), 1);
	assert_int_equal(glob_depth("a*/b"), 2);
	assert_int_equal(glob_depth("a/**/b"), UINT_MAX);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(globs_match_name_by_name),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
