#include "fs/remove.h"

#include <sched.h>
#include <sys/mount.h>
#include <sys/wait.h>

#include "support/deep_tree.h"

static int remove_top(void)
{
	return remove_tree(AT_FDCWD, "top");
}

/* A user namespace that maps no id has no right to pass over a file's mode, even for root. */
static int remove_top_without_privilege(void)
{
	TRY(unshare(CLONE_NEWUSER));
	return remove_top();
}

static int remove_top_around_a_mount(void)
{
	TRY(unshare(CLONE_NEWUSER | CLONE_NEWNS));
	TRY(mount("outside", "top/a/point", NULL, MS_BIND, NULL));
	return remove_top() < 0 && errno == EBUSY ? 0 : -1;
}

static void assert_succeeds_in_a_child(int (*step)(void))
{
	pid_t pid = fork();
	int status;

	if (pid == 0)
		_exit(step() < 0);
	assert_int_equal(waitpid(pid, &status, 0), pid);
	assert_int_equal(status, 0);
}

static void file_goes_and_a_missing_one_is_no_error(void **state)
{
	(void)state;
	shell("touch top");
	assert_int_equal(remove_top(), 0);
	assert_int_equal(remove_top(), 0);
	assert_prints("ls -A", "");
}

static void links_go_and_their_targets_stay(void **state)
{
	(void)state;
	shell("mkdir top outside; touch outside/file; ln -s ../outside top/link; ln -s outside link");
	assert_int_equal(remove_top(), 0);
	assert_int_equal(remove_tree(AT_FDCWD, "link"), 0);
	assert_prints("find . -mindepth 1", "./outside\n./outside/file\n");
}

static void directories_that_deny_their_owner_go(void **state)
{
	(void)state;
	shell("mkdir -p top/a/b; mkfifo top/a/b/fifo; chmod 555 top/a/b; chmod 0 top/a top");
	assert_succeeds_in_a_child(remove_top_without_privilege);
	assert_prints("ls -A", "");
}

static void mount_is_not_entered_and_the_rest_goes(void **state)
{
	(void)state;
	shell("mkdir -p top/a/point outside; touch top/file top/a/file outside/kept");
	assert_succeeds_in_a_child(remove_top_around_a_mount);
	assert_prints("find . -type f", "./outside/kept\n");
}

static void very_wide_directory_goes(void **state)
{
	(void)state;
	shell("mkdir top; cd top; seq 3000 | xargs touch");
	assert_int_equal(remove_top(), 0);
	assert_prints("ls -A", "");
}

static void very_deep_tree_goes_with_few_descriptors(void **state)
{
	(void)state;
	make_deep_tree();
	assert_int_equal(remove_top(), 0);
	assert_prints("ls -A", "");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEMP_DIR_TEST(file_goes_and_a_missing_one_is_no_error),
		TEMP_DIR_TEST(links_go_and_their_targets_stay),
		TEMP_DIR_TEST(directories_that_deny_their_owner_go),
		TEMP_DIR_TEST(mount_is_not_entered_and_the_rest_goes),
		TEMP_DIR_TEST(very_wide_directory_goes),
		TEMP_DIR_TEST(very_deep_tree_goes_with_few_descriptors),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
