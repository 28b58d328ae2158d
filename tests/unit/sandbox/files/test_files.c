#include "support/fake_supervisor.h"

#include <fcntl.h>
#include <sys/mount.h>

#include "base/cleanup.h"
#include "sandbox/files/files.h"

#define OK(function, ...)                                       \
	do {                                                    \
		struct vitro_error err_;                        \
		assert_ok(function(__VA_ARGS__, &err_), &err_); \
	} while (0)
#define FILES_IN(directory) "find " directory " ! -type d -printf '%P\\n' | sort | paste -sd,"

static int seed(int control_fd, const char *source, const char *destination,
		struct vitro_error *err)
{
	AUTO_FREE char *resolved = realpath(source, NULL);

	assert_non_null(resolved);
	return files_seed(control_fd, source, resolved, destination, err);
}

static void seed_takes_contents_makes_parents_and_follows_only_its_source(void **state)
{
	int control_fd = fake_supervisor_start(*state, false);

	shell("mkdir project; touch file project/a; ln -s a project/b; ln -s project link");
	OK(seed, control_fd, "link", NULL);
	OK(seed, control_fd, "file", NULL);
	OK(seed, control_fd, "project", "new/place");
	OK(seed, control_fd, "file", "into/this/");
	OK(seed, control_fd, "file", "/work/as/that");
	OK(seed, control_fd, "file", "new");
	assert_prints(FILES_IN("root/work"),
		      "a,as/that,b,file,into/this/file,new/file,new/place/a,new/place/b\n");
	shell("test -L root/work/b");
}

static void copies_follow_the_rules_of_cp(void **state)
{
	int control_fd = fake_supervisor_start(*state, false);

	shell("mkdir dir out; touch file dir/a; ln -s dir link");
	OK(files_copy_in, control_fd, "dir", "new/");
	OK(files_copy_in, control_fd, "dir/", "new");
	OK(files_copy_in, control_fd, "dir/.", ".");
	OK(files_copy_in, control_fd, "link", "new/..");
	OK(files_copy_in, control_fd, "file", "renamed");
	assert_prints(FILES_IN("root/work"), "a,link,new/a,new/dir/a,renamed\n");
	OK(files_copy_out, control_fd, "new/dir", "out");
	OK(files_copy_out, control_fd, "new/dir/.", "out");
	OK(files_copy_out, control_fd, "new/dir", "out/fresh/");
	OK(files_copy_out, control_fd, "link", "out/named");
	assert_prints(FILES_IN("out"), "a,dir/a,fresh/a,named\n");
}

static void what_is_missing_is_no_such_path(void **state)
{
	int control_fd = fake_supervisor_start(*state, false);

	shell("seq 900000 >file; touch root/work/file");
	assert_int_equal(files_copy_in(control_fd, "absent", ".", NULL), VITRO_E_NO_SUCH_PATH);
	assert_int_equal(files_copy_in(control_fd, "file", "absent/x", NULL), VITRO_E_NO_SUCH_PATH);
	assert_int_equal(files_copy_in(control_fd, "file", "absent/", NULL), VITRO_E_NO_SUCH_PATH);
	assert_int_equal(files_copy_out(control_fd, "absent", ".", NULL), VITRO_E_NO_SUCH_PATH);
	assert_int_equal(files_copy_out(control_fd, "file/", ".", NULL), VITRO_E_NO_SUCH_PATH);
	assert_int_equal(files_copy_out(control_fd, "file", "absent/x", NULL),
			 VITRO_E_NO_SUCH_PATH);
	assert_int_equal(files_copy_out(control_fd, "file", "absent/", NULL), VITRO_E_NO_SUCH_PATH);
}

static void reason_of_the_sandbox_wins_over_a_broken_pipe(void **state)
{
	int control_fd = fake_supervisor_start(*state, false);
	struct vitro_error err;

	shell("head -c 9M /dev/zero >large; head -c 6M large >medium");
	assert_int_equal(files_copy_in(control_fd, "large", ".", &err), VITRO_E_TOO_LARGE);
	assert_int_equal(files_copy_in(control_fd, "medium", "/memory", &err), VITRO_E_IO);
	assert_int_equal(err.cause, ENOSPC);
	assert_prints("ls -A root/memory", "");
	assert_int_equal(mount(NULL, "root/memory", NULL, MS_REMOUNT | MS_BIND | MS_RDONLY, NULL),
			 0);
	assert_int_equal(files_copy_in(control_fd, "medium", "/memory", &err), VITRO_E_IO);
	assert_string_equal(err.message, "cannot write /memory/medium: it is read-only");
}

static void link_from_an_earlier_copy_is_no_destination(void **state)
{
	int control_fd = fake_supervisor_start(*state, false);

	shell("mkdir private; ln -s private root/work/link; touch root/work/file");
	OK(files_copy_out, control_fd, "link", "out");
	assert_int_equal(files_copy_out(control_fd, "file", "out", NULL), VITRO_E_REFUSED);
	assert_prints("ls private", "");
	OK(files_copy_out, control_fd, "file", "out/");
	assert_prints("ls private", "file\n");
}

static void fifo_is_neither_copied_out_nor_a_destination(void **state)
{
	int control_fd = fake_supervisor_start(*state, false);

	shell("mkfifo fifo root/work/fifo; touch root/work/file");
	assert_int_equal(files_copy_out(control_fd, "fifo", "x", NULL), VITRO_E_BAD_INPUT);
	assert_int_equal(files_copy_out(control_fd, "file", "fifo", NULL), VITRO_E_BAD_INPUT);
	shell("test -p fifo");
}

static void copy_does_not_feed_on_itself(void **state)
{
	int control_fd = fake_supervisor_start(*state, false);
	char *home;

	shell("mkdir -p shared/home/run; touch shared/home/run/secret;"
	      "for i in $(seq 20); do seq 50000 >shared/$i; done");
	home = realpath("shared/home", NULL);
	setenv("VITRO_HOME", home, 1);
	free(home);
	OK(seed, control_fd, "shared", NULL);
	assert_int_equal(seed(control_fd, "shared/home", NULL, NULL), VITRO_E_REFUSED);
	assert_prints("find root/work | wc -l", "21\n");
	shell("mkdir shared/home/out");
	OK(files_copy_out, control_fd, "/shared/.", "shared/home/out");
	assert_prints("find shared/home/out -name out | wc -l", "1\n");
}

static void hard_links_across_a_mount_become_copies(void **state)
{
	int control_fd = fake_supervisor_start(*state, false);

	shell("mkdir -p tree/memory tree/work; echo x >tree/work/a; ln tree/work/a tree/memory/b");
	OK(files_copy_in, control_fd, "tree/.", "/");
	assert_prints("cat root/work/a root/memory/b", "x\nx\n");
}

static void export_leaves_mounts_empty_and_can_be_unpacked(void **state)
{
	int control_fd = fake_supervisor_start(*state, false);
	AUTO_CLOSE int fd = open("archive", O_RDWR | O_CREAT | O_CLOEXEC, 0600);

	shell("touch root/memory/a root/shared/b root/work/c; mkdir root/copy");
	OK(files_pack, control_fd, NULL, fd);
	assert_prints("tar -tf archive | sort | paste -sd,",
		      "copy/,memory/,shared/,work/,work/c\n");
	lseek(fd, 0, SEEK_SET);
	assert_int_equal(files_unpack(control_fd, fd, "/absent", NULL), VITRO_E_NO_SUCH_PATH);
	lseek(fd, 0, SEEK_SET);
	OK(files_unpack, control_fd, fd, "/copy");
	assert_prints(FILES_IN("root/copy"), "work/c\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		FAKE_SUPERVISOR_TEST(seed_takes_contents_makes_parents_and_follows_only_its_source),
		FAKE_SUPERVISOR_TEST(copies_follow_the_rules_of_cp),
		FAKE_SUPERVISOR_TEST(what_is_missing_is_no_such_path),
		FAKE_SUPERVISOR_TEST(reason_of_the_sandbox_wins_over_a_broken_pipe),
		FAKE_SUPERVISOR_TEST(link_from_an_earlier_copy_is_no_destination),
		FAKE_SUPERVISOR_TEST(fifo_is_neither_copied_out_nor_a_destination),
		FAKE_SUPERVISOR_TEST(copy_does_not_feed_on_itself),
		FAKE_SUPERVISOR_TEST(hard_links_across_a_mount_become_copies),
		FAKE_SUPERVISOR_TEST(export_leaves_mounts_empty_and_can_be_unpacked),
	};

	return cmocka_run_group_tests(tests, fake_supervisor_unshare, NULL);
}
