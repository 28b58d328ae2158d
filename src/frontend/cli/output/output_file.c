#include "frontend/cli/output/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text/number.h"
#include "fs/pending_file.h"

struct output_file {
	const char *path;
	int fd; /* for direct writes, or -1 */
	/*
	 * The directory of a regular file, or -1. It is held open from the start, because a
	 * workload with a writable mount could replace it with a symbolic link.
	 */
	int directory;
	char *name;
	struct pending_file pending;
};

/* Opening these by name would lose their offset, and fails for a socket. */
static int named_descriptor(const char *path)
{
	struct slice number = slice_of(path);

	if (strcmp(path, "/dev/stdout") == 0)
		return STDOUT_FILENO;
	if (strcmp(path, "/dev/stderr") == 0)
		return STDERR_FILENO;
	return slice_skip(&number, "/dev/fd/") ? (int)parse_digits(number, 10, INT_MAX) : -1;
}

static int open_descriptor(struct output_file *file, int fd)
{
	if ((fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDONLY) {
		errno = EBADF;
		return -1;
	}
	file->fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	return file->fd;
}

static int open_pending(struct output_file *file, const char *path)
{
	const char *name = basename(path);
	AUTO_FREE char *directory =
		name == path ? strdup(".") : strndup(path, (size_t)(name - path));

	file->name = strdup(name);
	if (!directory || !file->name)
		return -1;
	TRY(file->directory = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC));
	return pending_file_open(&file->pending, file->directory, 0666);
}

/* A symbolic link to the file is preserved, and the file keeps its permissions. */
static int open_replacement(struct output_file *file, mode_t mode)
{
	AUTO_FREE char *target = access(file->path, W_OK) < 0 ? NULL : realpath(file->path, NULL);

	TRY(target ? open_pending(file, target) : -1);
	return fchmod(file->pending.fd, mode & 0777);
}

static int open_by_kind(struct output_file *file)
{
	int fd = named_descriptor(file->path);
	struct stat status;

	if (fd >= 0)
		return open_descriptor(file, fd);
	if (stat(file->path, &status) < 0)
		return errno == ENOENT && *file->path ? open_pending(file, file->path) : -1;
	if (S_ISREG(status.st_mode))
		return open_replacement(file, status.st_mode);
	file->fd = open(file->path, O_WRONLY | O_NOCTTY | O_CLOEXEC);
	return file->fd;
}

static int fail_writing(const struct output_file *file, struct vitro_error *err)
{
	return error_from_path(err, "cannot write '%s'", file->path);
}

int output_file_open(const char *path, struct output_file **file, struct vitro_error *err)
{
	AUTO_OUTPUT_FILE struct output_file *opened = malloc(sizeof(*opened));

	if (!opened)
		return error_no_memory(err);
	*opened = (struct output_file){
		.path = path, .fd = -1, .directory = -1, .pending = PENDING_FILE_INIT
	};
	if (open_by_kind(opened) < 0)
		return fail_writing(opened, err);
	*file = take_pointer(&opened);
	return 0;
}

int output_file_fd(const struct output_file *file)
{
	return file->directory < 0 ? file->fd : file->pending.fd;
}

int output_file_commit(struct output_file *file, struct vitro_error *err)
{
	if (file->directory >= 0 && pending_file_publish(&file->pending, file->name, true) < 0)
		return fail_writing(file, err);
	return 0;
}

int output_file_commit_line(struct output_file *file, const char *line, struct vitro_error *err)
{
	if (dprintf(output_file_fd(file), "%s\n", line) < 0)
		return fail_writing(file, err);
	return output_file_commit(file, err);
}

void output_file_free(struct output_file **pointer)
{
	struct output_file *file = take_pointer(pointer);

	if (!file)
		return;
	pending_file_release(&file->pending);
	close_fd(&file->directory);
	close_fd(&file->fd);
	free(file->name);
	free(file);
}
