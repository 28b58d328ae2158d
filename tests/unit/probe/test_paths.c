#include <limits.h>

#include "base/text/glob.h"
#include "support/expect_list.h"
#include "workflow/probe/explore/config_path.h"
#include "workflow/probe/output_directory.h"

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

static void any_words_give_a_plain_name(void **state)
{
	char words[500] = "";

	(void)state;
	assert_string_equal(directory_name("cli", 7, "../../a b\n--c").text, "cli/0007-a-b-c.txt");
	assert_string_equal(directory_name("web", 12, "/..").text, "web/0012.txt");
	memset(words, 'a', sizeof(words) - 1);
	assert_non_null(strstr(directory_name("library", 1, words).text, "a.txt"));
}

static void configuration_is_told_from_the_runtimes_files(void **state)
{
	(void)state;
	assert_true(is_config_path("/etc/gitconfig"));
	assert_true(is_config_path("/root/.config/tool/state"));
	assert_true(is_config_path("/app/tool.toml"));
	assert_false(is_config_path("/etc/ld.so.cache"));
	assert_false(is_config_path("/app/node_modules/a/b.json"));
	assert_false(is_config_path("/app/src"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(globs_match_name_by_name),
		cmocka_unit_test(any_words_give_a_plain_name),
		cmocka_unit_test(configuration_is_told_from_the_runtimes_files),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
