#include "fs/pending_file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/descriptor.h"
#include "base/io.h"

/*
 * Each message passes the directory in which the temporary name is about to be created. Only system
 * calls are safe here, since the parent may have threads. stderr stays open so that its reader also
 * waits for the clean-up.
 */
static _Noreturn void clean_up_after_parent(int socket, const char *name)
{
	const int keep[] = { socket, STDERR_FILENO };
	int fds[MAX_PASSED_FDS];
	int dir = -1;
	ssize_t got;
	char byte;

	if (close_other_fds(keep, ARRAY_SIZE(keep)) < 0)
		_exit(EXIT_FAILURE);
	while ((got = receive_with_fds(socket, &byte, sizeof(byte), fds, 0)) > 0) {
		close_fd(&dir);
		dir = fds[0];
	}
	if (got == 0)
		unlinkat(dir, name, 0);
	_exit(EXIT_SUCCESS);
}

/*
 * Uses a raw clone, so the child runs no atfork handler, raises no SIGCHLD and is hidden from
 * wait().
 */
static int start_cleaner(struct pending_file *file)
{
	AUTO_CLOSE int near = -1;
	AUTO_CLOSE int far = -1;
	sigset_t all, callers;
	pid_t pid;

	TRY(make_socket_pair(SOCK_SEQPACKET, &near, &far));
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &callers);
	pid = (pid_t)syscall(SYS_clone, 0L, NULL, NULL, NULL, NULL);
	if (pid == 0)
		clean_up_after_parent(far, file->temporary);
	pthread_sigmask(SIG_SETMASK, &callers, NULL);
	TRY(pid);
	/* SIGKILL is often sent to a whole process group. */
	setpgid(pid, pid);
	file->cleaner = pid;
	file->to_cleaner = take_fd(&near);
	return 0;
}

const char *pending_file_reserve(struct pending_file *file, int dir)
{
	uint64_t unique;

	if (!file->temporary[0]) {
		if (getentropy(&unique, sizeof(unique)) < 0)
			return NULL;
		snprintf(file->temporary, sizeof(file->temporary), ".vitro-%016" PRIx64, unique);
	}
	/* Failing to start the cleaner is not an error: the temporary name is safe without it. */
	if (!file->needs_no_cleaner && (file->cleaner || start_cleaner(file) == 0))
		send_with_fds(file->to_cleaner, "", 1, &dir, 1);
	file->dir = dir;
	file->has_temporary = true;
	return file->temporary;
}

int pending_file_open(struct pending_file *file, int dir, mode_t mode)
{
	file->dir = dir;
	file->can_link = file->can_link || access(path_of_fd(dir).text, F_OK) == 0;
	if (file->can_link) {
		file->fd = openat(dir, ".", O_TMPFILE | O_RDWR | O_CLOEXEC, mode);
		if (file->fd >= 0 || (errno != EOPNOTSUPP && errno != EISDIR && errno != EINVAL))
			return file->fd < 0 ? -1 : 0;
	}
	if (!pending_file_reserve(file, dir))
		return -1;
	file->fd = openat(dir, file->temporary, O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, mode);
	return file->fd < 0 ? -1 : 0;
}

int pending_file_rename(struct pending_file *file, const char *name)
{
	TRY(renameat(file->dir, file->temporary, file->dir, name));
	file->has_temporary = false;
	return 0;
}

static int link_as(const struct pending_file *file, const char *name)
{
	return linkat(AT_FDCWD, path_of_fd(file->fd).text, file->dir, name, AT_SYMLINK_FOLLOW);
}

int pending_file_publish(struct pending_file *file, const char *name, bool replace)
{
	struct stat st;

	if (!file->has_temporary) {
		if (link_as(file, name) == 0)
			return close(take_fd(&file->fd));
		if (errno != EEXIST)
			return -1;
		if (!replace)
			return 1;
		if (!pending_file_reserve(file, file->dir))
			return -1;
		TRY(link_as(file, file->temporary));
	} else if (!replace && fstatat(file->dir, name, &st, AT_SYMLINK_NOFOLLOW) == 0) {
		return 1;
	}
	/* A network file system may report a failed write only now. */
	TRY(close(take_fd(&file->fd)));
	return pending_file_rename(file, name);
}

void pending_file_release(struct pending_file *file)
{
	const int saved = errno;

	close_fd(&file->fd);
	if (file->has_temporary)
		unlinkat(file->dir, file->temporary, 0);
	if (file->cleaner) {
		kill(file->cleaner, SIGKILL);
		TEMP_FAILURE_RETRY(waitpid(file->cleaner, NULL, __WALL));
		close(file->to_cleaner);
	}
	*file = (struct pending_file)PENDING_FILE_INIT;
	errno = saved;
}

int replace_file(int dir, const char *name, const void *bytes, size_t size)
{
	AUTO_PENDING_FILE struct pending_file file = { .fd = -1, .needs_no_cleaner = true };

	TRY(pending_file_open(&file, dir, 0600));
	TRY(write_all(file.fd, bytes, size));
	TRY(fsync(file.fd));
	return pending_file_publish(&file, name, true);
}
