#include "support/temp_dir.h"

#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "base/descriptor.h"
#include "base/io.h"
#include "fs/remove.h"
#include "fs/transfer/overlay.h"

/* /tmp may be a tmpfs, which on older kernels has no user attributes. */
int temp_dir_enter(void **state)
{
	char *path = format_text("/var/tmp/vitro-unit-XXXXXX");

	*state = path;
	umask(022);
	return path && mkdtemp(path) ? chdir(path) : -1;
}

int temp_dir_leave(void **state)
{
	AUTO_FREE char *path = *state;

	return chdir("/") < 0 ? -1 : remove_tree(AT_FDCWD, path);
}

static void run(const char *script, struct buffer *output)
{
	char *argv[] = { "sh", "-ec", (char *)script, NULL };
	char *env[] = { "PATH=/usr/bin:/bin", "LC_ALL=C", NULL };
	posix_spawn_file_actions_t actions;
	AUTO_CLOSE int reader = -1;
	AUTO_CLOSE int writer = -1;
	int status;
	pid_t pid;

	assert_int_equal(make_pipe(&reader, &writer), 0);
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, writer, STDOUT_FILENO);
	assert_int_equal(posix_spawn(&pid, "/bin/sh", &actions, NULL, argv, env), 0);
	posix_spawn_file_actions_destroy(&actions);
	close_fd(&writer);
	assert_int_equal(read_to_end(reader, 1 << 20, output), 0);
	assert_int_equal(waitpid(pid, &status, 0), pid);
	if (status != 0)
		fail_msg("failed: %s\n%s", script, buffer_text(output));
}

void shell(const char *script)
{
	AUTO_BUFFER struct buffer output = { 0 };

	run(script, &output);
}

void assert_prints(const char *script, const char *expected)
{
	AUTO_BUFFER struct buffer output = { 0 };

	run(script, &output);
	assert_string_equal(buffer_text(&output), expected);
}

void assert_ok(int status, const struct vitro_error *err)
{
	if (status < 0)
		fail_msg("error %d: %s", status, err->message);
}

int open_directory(const char *path)
{
	int fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);

	assert_true(fd >= 0);
	return fd;
}

void make_opaque(const char *path)
{
	assert_int_equal(setxattr(path, OPAQUE_ATTRIBUTE, "y", 1, 0), 0);
}
