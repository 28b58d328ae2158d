#include "engine/private_files.h"

#include <stdlib.h>
#include <sys/fsuid.h>
#include <unistd.h>

#include "base/descriptor.h"
#include "support/expect_list.h"
#include "support/temp_dir.h"

#define DAY 86400
/* No directory counts as recently changed at this time. */
#define LATER ((time_t)48000 * DAY)
/* The pause lets the clock that file systems use move on. */
#define TREE "umask 022; mkdir -p cache top/a/b top/c; touch top/a/b/file; sleep 0.02"

static void expect_private(time_t now, const char *files, const char *directories)
{
	AUTO_PRIVATE_FILES struct private_files found = { 0 };
	AUTO_CLOSE int cache = open_directory("cache");
	AUTO_FREE char *top = realpath("top", NULL);

	assert_int_equal(private_files_find(top, cache, now, &found), 0);
	strlist_sort(&found.files);
	expect_list(&found.files, files);
	expect_list(&found.directories, directories);
}

static void changes_are_found_below_directories_that_did_not_change(void **state)
{
	(void)state;
	shell(TREE);
	expect_private(LATER, "", "");
	shell("umask 022; mkdir top/a/b/.new; umask 077; touch top/a/b/.new/.key top/c/key");
	expect_private(LATER, "/a/b/.new/.key /c/key", "");
	expect_private(LATER, "/a/b/.new/.key /c/key", "");
	shell("chmod 711 top/a/b; chmod 644 top/c/key");
	expect_private(LATER, "", "/a/b");
	shell("chmod 755 top/a/b; mv top/a outside; ln -s ../outside top/a");
	expect_private(LATER, "", "");
	shell("rm -r top/c; mv outside top/c");
	expect_private(LATER, "/c/b/.new/.key", "");
}

static void unchanged_directory_is_read_again_only_on_the_next_day(void **state)
{
	(void)state;
	shell(TREE);
	expect_private(LATER, "", "");
	shell("chmod 600 top/a/b/file");
	expect_private(LATER, "", "");
	expect_private(LATER + DAY, "/a/b/file", "");
}

static void recently_changed_directory_is_read_again(void **state)
{
	const time_t now = time(NULL);

	(void)state;
	shell(TREE);
	expect_private(now, "", "");
	shell("chmod 600 top/a/b/file");
	expect_private(now, "/a/b/file", "");
}

static void damaged_cache_is_ignored(void **state)
{
	(void)state;
	shell(TREE "; touch top/c/key; chmod 600 top/c/key");
	expect_private(LATER, "/c/key", "");
	shell("LC_ALL=C sed -i s/c/d/g cache/*");
	expect_private(LATER, "/c/key", "");
	shell("truncate -s 3 cache/*");
	expect_private(LATER, "/c/key", "");
}

static void directory_that_cannot_be_read_counts_as_private(void **state)
{
	(void)state;
	shell(TREE "; chmod 055 top/a");
	/* Root can read anything, until it takes another user's rights to files. */
	if (geteuid() == 0) {
		shell("chmod 755 . && chown 65534 top/a");
		setfsuid(65534);
	}
	expect_private(LATER, "", "/a");
	setfsuid(geteuid());
	shell("chmod 755 top/a");
	expect_private(LATER, "", "");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEMP_DIR_TEST(changes_are_found_below_directories_that_did_not_change),
		TEMP_DIR_TEST(unchanged_directory_is_read_again_only_on_the_next_day),
		TEMP_DIR_TEST(recently_changed_directory_is_read_again),
		TEMP_DIR_TEST(damaged_cache_is_ignored),
		TEMP_DIR_TEST(directory_that_cannot_be_read_counts_as_private),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
