#include "support/fake_supervisor.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>

#include "base/descriptor.h"
#include "base/io.h"
#include "fs/pending_file.h"

/* With no /proc, a file cannot be linked, just as on a file system that lacks O_TMPFILE. */
static void hide_proc(void)
{
	if (chroot(".") < 0)
		_exit(EXIT_FAILURE);
}

static void write_new(struct pending_file *file, int dir)
{
	if (pending_file_open(file, dir, 0644) < 0 || write_all(file->fd, "new\n", 4) < 0)
		_exit(EXIT_FAILURE);
}

static void write_unlinked(struct pending_file *file, int dir)
{
	write_new(file, dir);
}

static void write_named(struct pending_file *file, int dir)
{
	hide_proc();
	write_new(file, dir);
	if (faccessat(dir, file->temporary, F_OK, 0) < 0)
		_exit(EXIT_FAILURE);
}

static void publish_named(struct pending_file *file, int dir)
{
	write_named(file, dir);
	if (pending_file_publish(file, "file", false) != 1 ||
	    pending_file_publish(file, "file", true) != 0)
		_exit(EXIT_FAILURE);
}

static void link_without_renaming(struct pending_file *file, int dir)
{
	if (!pending_file_reserve(file, open_directory(".")) ||
	    symlinkat("new", dir, pending_file_reserve(file, dir)) < 0)
		_exit(EXIT_FAILURE);
}

/* Kills the whole process group after `act`, and waits for all who hold its stderr. */
static void kill_after(void (*act)(struct pending_file *, int))
{
	AUTO_CLOSE int reader = -1;
	AUTO_CLOSE int writer = -1;
	int status;
	pid_t pid;
	char byte;

	shell("mkdir -p out; echo old >out/file");
	assert_int_equal(make_pipe(&reader, &writer), 0);
	pid = fork();
	if (pid == 0) {
		struct pending_file file = PENDING_FILE_INIT;

		if (setsid() < 0 || dup2(writer, STDERR_FILENO) < 0)
			_exit(EXIT_FAILURE);
		act(&file, open_directory("out"));
		kill(0, SIGKILL);
	}
	close_fd(&writer);
	assert_int_equal(waitpid(pid, &status, 0), pid);
	assert_true(WIFSIGNALED(status));
	assert_int_equal(read_full(reader, &byte, 1), 0);
}

static void kill_before_the_end_leaves_the_old_file_alone(void **state)
{
	void (*const acts[])(struct pending_file *, int) = { write_unlinked, write_named,
							     link_without_renaming };

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(acts); i++) {
		kill_after(acts[i]);
		assert_prints("ls -A out; cat out/file", "file\nold\n");
	}
}

static void file_with_a_temporary_name_replaces_the_old_one(void **state)
{
	(void)state;
	kill_after(publish_named);
	assert_prints("ls -A out; cat out/file", "file\nnew\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEMP_DIR_TEST(kill_before_the_end_leaves_the_old_file_alone),
		TEMP_DIR_TEST(file_with_a_temporary_name_replaces_the_old_one),
	};

	return cmocka_run_group_tests(tests, fake_supervisor_unshare, NULL);
}
