#include "support/temp_dir.h"

#include <fcntl.h>
#include <string.h>

#include "base/io.h"
#include "workflow/audit/report/line_diff.h"

static void assert_diff(const char *before, const char *after, const char *expected)
{
	AUTO_BUFFER struct buffer diff = { 0 };

	assert_int_equal(line_diff("/f", before, after, &diff), 0);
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
	assert_int_equal(line_diff("/a\n+b", NULL, "c\n", &diff), 0);
	assert_string_equal(diff.data, "--- /dev/null\n+++ b/a?+b\n@@ -0,0 +1 @@\n+c\n");
}

static void save(const char *directory, const char *name, const struct buffer *text)
{
	AUTO_CLOSE int dir = open_directory(directory);
	AUTO_CLOSE int fd = openat(dir, name, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644);

	assert_int_equal(write_all(fd, buffer_text(text), text->size), 0);
}

static void invent(unsigned *seed, int lines, struct buffer *text)
{
	while (lines-- > 0)
		buffer_printf(text, "%d\n", rand_r(seed) % 4);
}

/* The last pair is so far apart that the search gives up. */
static void diffs_apply_and_are_the_shortest(void **state)
{
	unsigned seed = 1;

	(void)state;
	shell("mkdir -p a b");
	for (int i = 0; i <= 200; i++) {
		AUTO_BUFFER struct buffer before = { 0 };
		AUTO_BUFFER struct buffer after = { 0 };
		AUTO_BUFFER struct buffer diff = { 0 };
		AUTO_FREE char *path = format_text("/%d", i);

		if (i == 200)
			assert_prints("diff -ru --minimal a b | grep -c '^[-+][0-9]' >fewest;"
				      "grep -c '^[-+][0-9]' ours | cmp - fewest && echo same",
				      "same\n");
		invent(&seed, i < 200 ? 1 + rand_r(&seed) % 40 : 30000, &before);
		invent(&seed, i < 200 ? 1 + rand_r(&seed) % 40 : 30000, &after);
		assert_int_equal(line_diff(path, before.data, after.data, &diff), 0);
		save("a", path + 1, &before);
		save("b", path + 1, &after);
		save(".", "ours", &diff);
	}
	shell("patch -s -p1 -F0 -d a <ours; diff -r a b");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(files_come_and_go),
		cmocka_unit_test(missing_newline_is_a_difference),
		cmocka_unit_test(distant_edits_get_a_hunk_each),
		cmocka_unit_test(name_cannot_add_lines),
		TEMP_DIR_TEST(diffs_apply_and_are_the_shortest),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
