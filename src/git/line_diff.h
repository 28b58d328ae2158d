/* Compares two versions of a file, line by line. */
#pragma once

#include "base/buffer.h"
#include "base/text/slice.h"
#include "git/libgit2.h"

/* The largest text that an audit keeps in order to compare it. */
#define LINE_DIFF_MAX_SIZE (64U << 10)

/* `flags` are of git_diff_option_t. `path` is only for the error. */
int line_diff_patch(const struct libgit2 *git, const char *path, struct slice before,
		    struct slice after, uint32_t flags, git_patch **patch, struct vitro_error *err);
/* Appends a unified diff, or nothing if the texts are the same. NULL stands for no file. */
int line_diff(const char *path, const char *before, const char *after, struct buffer *out,
	      struct vitro_error *err);
