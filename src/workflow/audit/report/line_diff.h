/*
 * Makes unified diffs of small texts. The only packaged library for this is libgit2, whose soname
 * changes with each release and which takes longer to load than a whole audit takes to run.
 */
#pragma once

#include "base/buffer.h"

#define LINE_DIFF_MAX_SIZE (64U << 10)

/*
 * Appends nothing if the texts are the same. NULL stands for no file. The diff is always right, and
 * is the shortest one unless that would take too long to find.
 */
int line_diff(const char *path, const char *before, const char *after, struct buffer *out);
