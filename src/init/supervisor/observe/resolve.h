/* Finds the file that a path means to a thread of the workload, without opening that file. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <sys/stat.h>
#include <sys/types.h>

struct resolved {
	/*
	 * Absolute, and without symbolic links. For a descriptor whose file has no name it is what
	 * /proc shows, such as "pipe:[7]" or "/memfd:a (deleted)", and `exists` is false.
	 */
	char path[PATH_MAX];
	bool exists;
	struct stat st;
};

/*
 * `dir` is a descriptor of the thread, or AT_FDCWD, and an empty `path` names it. `follows` says
 * whether a link is followed in the last component. Returns false if the file's directory is
 * missing, or if the path cannot be resolved.
 */
bool resolve_path(pid_t thread, int dir, const char *path, bool follows, struct resolved *file);
/* Reads where the thread's descriptor, or AT_FDCWD, leads. */
bool read_fd_link(pid_t thread, int fd, char link[PATH_MAX]);
