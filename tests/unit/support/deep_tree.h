/* A tree deeper than any path can name, and than a process has descriptors. */
#pragma once

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "support/temp_dir.h"

#define DEPTH 3000
#define FEW_DESCRIPTORS 80

/* top/d/d/..., with a file made before each directory and one after it. */
static inline void make_deep_tree(void)
{
	AUTO_CLOSE int dir = -1;
	struct rlimit files;

	assert_int_equal(mkdir("top", 0755), 0);
	dir = open_directory("top");
	for (int i = 0; i < DEPTH; i++) {
		AUTO_CLOSE int parent = take_fd(&dir);

		assert_int_equal(mknodat(parent, "before", S_IFREG | 0644, 0), 0);
		assert_int_equal(mkdirat(parent, "d", 0755), 0);
		assert_int_equal(mknodat(parent, "after", S_IFREG | 0644, 0), 0);
		dir = openat(parent, "d", O_PATH | O_CLOEXEC);
	}
	assert_int_equal(getrlimit(RLIMIT_NOFILE, &files), 0);
	files.rlim_cur = FEW_DESCRIPTORS;
	assert_int_equal(setrlimit(RLIMIT_NOFILE, &files), 0);
}
