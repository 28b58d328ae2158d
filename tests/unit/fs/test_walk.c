#include "fs/walk.h"

#include <stdio.h>
#include <string.h>

#include "support/deep_tree.h"

/* For trees with one entry in each directory, since no order is promised. */
static void assert_visits(const char *skipped, const char *expected)
{
	AUTO_BUFFER struct buffer seen = { 0 };
	AUTO_WALK struct walk walk = { 0 };
	struct walk_entry entry;
	int found;

	assert_int_equal(walk_start(&walk, AT_FDCWD, "top"), 0);
	while ((found = walk_next(&walk, &entry)) > 0) {
		buffer_printf(&seen, "%c%s ", "+-!"[entry.event], entry.path);
		if (strcmp(entry.name, skipped) == 0)
			walk_skip(&walk);
	}
	assert_int_equal(found, 0);
	assert_string_equal(buffer_text(&seen), expected);
}

static void directory_comes_before_its_contents_and_is_left_after_them(void **state)
{
	(void)state;
	shell("mkdir -p top/a/b; touch top/a/b/file");
	assert_visits("", "+a +a/b +a/b/file -a/b -a ");
	assert_visits("b", "+a +a/b -a ");
}

static void no_link_is_followed(void **state)
{
	AUTO_WALK struct walk walk = { 0 };

	(void)state;
	shell("mkdir top outside; touch outside/file; ln -s ../outside top/link");
	assert_visits("", "+link ");
	assert_int_equal(walk_start(&walk, AT_FDCWD, "top/link"), -1);
}

static void directory_that_is_swapped_for_a_link_is_not_entered(void **state)
{
	AUTO_WALK struct walk walk = { 0 };
	struct walk_entry entry;

	(void)state;
	shell("mkdir -p top/a outside; touch outside/file");
	assert_int_equal(walk_start(&walk, AT_FDCWD, "top"), 0);
	assert_int_equal(walk_next(&walk, &entry), 1);
	shell("rmdir top/a; ln -s ../outside top/a");
	assert_int_equal(walk_next(&walk, &entry), 1);
	assert_int_equal(entry.event, WALK_UNREADABLE);
	assert_string_equal(entry.path, "a");
}

static void entries_that_vanish_are_left_out(void **state)
{
	AUTO_WALK struct walk walk = { 0 };
	struct walk_entry entry;

	(void)state;
	shell("mkdir top; touch top/a top/b top/c");
	assert_int_equal(walk_start(&walk, AT_FDCWD, "top"), 0);
	assert_int_equal(walk_next(&walk, &entry), 1);
	shell("rm -r top");
	assert_int_equal(walk_next(&walk, &entry), 0);
}

static void very_deep_tree_is_visited_once_with_few_descriptors(void **state)
{
	size_t counts[WALK_UNREADABLE + 1] = { 0 };
	AUTO_WALK struct walk walk = { 0 };
	struct walk_entry entry;
	int found;

	(void)state;
	make_deep_tree();
	assert_int_equal(walk_start(&walk, AT_FDCWD, "top"), 0);
	while ((found = walk_next(&walk, &entry)) > 0) {
		counts[entry.event]++;
		assert_int_equal(strlen(entry.path), 2 * entry.depth + strlen(entry.name));
		assert_int_equal(faccessat(entry.dir, entry.name, F_OK, 0), 0);
	}
	assert_int_equal(found, 0);
	assert_int_equal(counts[WALK_ENTRY], 3 * DEPTH);
	assert_int_equal(counts[WALK_LEAVE], DEPTH);
	assert_int_equal(counts[WALK_UNREADABLE], 0);
}

static void deep_directory_that_is_moved_away_does_not_lead_out_of_the_tree(void **state)
{
	AUTO_WALK struct walk walk = { 0 };
	struct walk_entry entry = { 0 };
	int found;

	(void)state;
	shell("mkdir -p top/$(yes d/ | head -100 | tr -d '\\n')");
	assert_int_equal(walk_start(&walk, AT_FDCWD, "top"), 0);
	while (entry.depth < 80)
		assert_int_equal(walk_next(&walk, &entry), 1);
	assert_int_equal(renameat(entry.dir, "../d", AT_FDCWD, "moved"), 0);
	while ((found = walk_next(&walk, &entry)) > 0)
		assert_string_equal(entry.name, "d");
	assert_int_equal(found, -1);
	assert_int_equal(errno, ESTALE);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEMP_DIR_TEST(directory_comes_before_its_contents_and_is_left_after_them),
		TEMP_DIR_TEST(no_link_is_followed),
		TEMP_DIR_TEST(directory_that_is_swapped_for_a_link_is_not_entered),
		TEMP_DIR_TEST(entries_that_vanish_are_left_out),
		TEMP_DIR_TEST(very_deep_tree_is_visited_once_with_few_descriptors),
		TEMP_DIR_TEST(deep_directory_that_is_moved_away_does_not_lead_out_of_the_tree),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
