/*
 * Lists the files that a sandbox gets in place of a .git in its project. They always make an
 * ordinary, self-contained repository without credentials, even where the host has a linked
 * worktree, a submodule or alternates.
 */
#pragma once

#include <sys/stat.h>

#include "base/buffer.h"
#include "project/project.h"

struct git_file {
	char *path;	 /* relative to the project */
	char *host_path; /* what to copy, or NULL for a regular file with `text` in it */
	struct stat st;	 /* of `host_path`; without one, only the mode, size and mtime are set */
	struct buffer text;
	size_t order;
};

struct git_copy {
	/* The caller sets these, and zeroes the rest. */
	const struct project_settings *settings;
	struct strlist *left_out; /* gets the paths that lose credentials, or stay out for them */

	/* Files, links and directories, sorted by strcmp(). The first is the .git directory. */
	struct git_file *files;
	size_t count;
};

/*
 * `dot_git` is the path in the project of any entry that is named .git. There are no files if it
 * does not lead to a repository of its own.
 */
int git_copy_list(struct git_copy *copy, const char *dot_git, struct vitro_error *err);
void git_copy_release(struct git_copy *copy);
