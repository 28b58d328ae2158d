#include "support/temp_dir.h"

#include "git/line_diff.h"

static void assert_diff(const char *before, const char *after, const char *expected)
{
	AUTO_BUFFER struct buffer diff = { 0 };

	assert_int_equal(line_diff("/f", before, after, &diff, NULL), 0);
	assert_string_equal(buffer_text(&diff), expected);
}

static void files_come_and_go(void **state)
{
	(void)state;
	assert_diff(NULL, "a\nb\n", "--- /dev/null\n+++ b/f\n@@ -0,0 +1,2 @@\n+a\n+b\n");
	assert_diff("a\n", NULL, "--- a/f\n+++ /dev/null\n@@ -1 +0,0 @@\n-a\n");
	assert_diff("a\n", "a\n", "");
	assert_diff(NULL, "", "");
}

static void missing_newline_is_a_difference(void **state)
{
	(void)state;
	assert_diff("a", "a\n",
		    "--- a/f\n+++ b/f\n@@ -1 +1 @@\n-a\n\\ No newline at end of file\n+a\n");
}

static void distant_edits_get_a_hunk_each(void **state)
{
	(void)state;
	assert_diff("x\n1\n2\n3\n4\n5\n6\n7\n", "1\n2\n3\n4\n5\n6\n7\ny\n",
		    "--- a/f\n+++ b/f\n@@ -1,4 +1,3 @@\n-x\n 1\n 2\n 3\n"
		    "@@ -6,3 +5,4 @@\n 5\n 6\n 7\n+y\n");
	assert_diff("x\n1\n2\n3\n4\n5\n6\n", "1\n2\n3\n4\n5\n6\ny\n",
		    "--- a/f\n+++ b/f\n@@ -1,7 +1,7 @@\n-x\n 1\n 2\n 3\n 4\n 5\n 6\n+y\n");
}

static void name_cannot_add_lines(void **state)
{
	AUTO_BUFFER struct buffer diff = { 0 };

	(void)state;
	assert_int_equal(line_diff("/a\n+b", NULL, "c\n", &diff, NULL), 0);
	assert_string_equal(diff.data, "--- /dev/null\n+++ b/a?+b\n@@ -0,0 +1 @@\n+c\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(files_come_and_go),
		cmocka_unit_test(missing_newline_is_a_difference),
		cmocka_unit_test(distant_edits_get_a_hunk_each),
		cmocka_unit_test(name_cannot_add_lines),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
