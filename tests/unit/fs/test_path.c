#include "fs/path.h"

#include <fcntl.h>

#include "base/io.h"
#include "support/temp_dir.h"

static void clean_path_is_absolute_and_has_nothing_spare(void **state)
{
	static const char *const cases[][3] = {
		{ "/base", "file", "/base/file" },
		{ "/base", "/other", "/other" },
		{ "/base/", "", "/base" },
		{ "/", ".//a/./b//", "/a/b" },
		{ "/a/b", "../c", "/a/c" },
		{ "/a", "..", "/" },
		{ "/a", "../../../b", "/b" },
		{ "/", "/", "/" },
		{ "/", ".../..a/.b/c..", "/.../..a/.b/c.." },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO_FREE char *clean = path_clean(cases[i][0], cases[i][1]);

		assert_string_equal(clean, cases[i][2]);
	}
}

static void within_goes_by_whole_names(void **state)
{
	(void)state;
	assert_true(path_is_within("/a", "/a"));
	assert_true(path_is_within("/a/b", "/a"));
	assert_true(path_is_within("/a", "/"));
	assert_true(path_is_within("/", "/"));
	assert_false(path_is_within("/ab", "/a"));
	assert_false(path_is_within("/a", "/a/b"));
}

static void nothing_leads_out_of_a_root(void **state)
{
	static const char *const paths[] = { "/file", "../file", "up/file", "absolute" };
	AUTO_CLOSE int root = -1;

	(void)state;
	shell("mkdir root; printf outside >file; printf inside >root/file;"
	      "ln -s .. root/up; ln -s /file root/absolute");
	root = open_directory("root");
	for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
		AUTO_CLOSE int fd = open_in_root(root, paths[i], O_RDONLY);
		AUTO_BUFFER struct buffer text = { 0 };

		assert_int_equal(read_to_end(fd, 100, &text), 0);
		assert_string_equal(text.data, "inside");
		assert_true(fcntl(fd, F_GETFD) & FD_CLOEXEC);
	}
}

static void links_to_open_files_are_not_followed(void **state)
{
	AUTO_CLOSE int root = open_directory("/");

	(void)state;
	assert_int_equal(open_in_root(root, path_of_fd(root).text, O_PATH), -1);
	assert_int_equal(errno, ELOOP);
}

static void directories_are_made_inside_the_root_through_its_links(void **state)
{
	AUTO_CLOSE int root = -1;
	AUTO_CLOSE int made = -1;

	(void)state;
	shell("mkdir -p root/real real; ln -s ../real root/link");
	root = open_directory("root");
	made = make_dirs_in_root(root, "/link//a/b/", 0700);
	assert_true(made >= 0);
	assert_prints("find . -perm 700 -name '[ab]'", "./root/real/a\n./root/real/a/b\n");
}

static void file_or_dangling_link_is_not_made_a_directory(void **state)
{
	AUTO_CLOSE int root = open_directory(".");

	(void)state;
	shell("touch file; ln -s absent dangling");
	assert_int_equal(make_dirs_in_root(root, "/file/a", 0755), -1);
	assert_int_equal(errno, ENOTDIR);
	assert_int_equal(make_dirs_in_root(root, "/dangling/a", 0755), -1);
	assert_prints("ls", "dangling\nfile\n");
}

static void mount_point_is_told_from_a_directory_and_from_a_link_to_one(void **state)
{
	(void)state;
	shell("mkdir directory; ln -s /proc link");
	assert_true(is_mount(AT_FDCWD, "/proc"));
	assert_false(is_mount(AT_FDCWD, "directory"));
	assert_false(is_mount(AT_FDCWD, "link"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEMP_DIR_TEST(clean_path_is_absolute_and_has_nothing_spare),
		TEMP_DIR_TEST(within_goes_by_whole_names),
		TEMP_DIR_TEST(nothing_leads_out_of_a_root),
		TEMP_DIR_TEST(links_to_open_files_are_not_followed),
		TEMP_DIR_TEST(directories_are_made_inside_the_root_through_its_links),
		TEMP_DIR_TEST(file_or_dangling_link_is_not_made_a_directory),
		TEMP_DIR_TEST(mount_point_is_told_from_a_directory_and_from_a_link_to_one),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
