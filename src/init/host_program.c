#include "init/host_program.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <unistd.h>

static int add_fd_actions(posix_spawn_file_actions_t *actions, const int *fds, int count)
{
	int failure = 0;

	for (int i = 0; i < count && !failure; i++)
		if (fds[i] >= 0)
			failure = posix_spawn_file_actions_adddup2(actions, fds[i], i);
	return failure ? failure
		       : posix_spawn_file_actions_addclosefrom_np(
				 actions, count > STDERR_FILENO ? count : STDERR_FILENO + 1);
}

pid_t host_program_start(char *const *argv, char *const *env, const int *fds, int count)
{
	static char *const no_env[] = { NULL };
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t all;
	pid_t pid = -1;
	int failure;

	sigfillset(&all);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigdefault(&attributes, &all);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF);
	posix_spawn_file_actions_init(&actions);
	failure = add_fd_actions(&actions, fds, count);
	if (!failure)
		failure =
			posix_spawn(&pid, argv[0], &actions, &attributes, argv, env ? env : no_env);
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	errno = failure;
	return failure ? -1 : pid;
}
