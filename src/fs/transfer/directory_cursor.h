/*
 * Opens directories below a top directory by their paths, which may be longer than PATH_MAX. It
 * keeps the last one open, since records come directory by directory.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/buffer.h"

/* Everything here is borrowed. */
struct cursor_rules {
	int top;
	/* Symbolic links are resolved as if this were "/". With -1, none is followed. */
	int root;
	/*
	 * An entry's path in `root` is `base`, then its path from `top` without the first `skip`
	 * bytes.
	 */
	const char *base;
	size_t skip;
	uid_t uid; /* owner of new directories, or -1 for the caller; likewise for `gid` */
	gid_t gid;
	bool marks_implicit;
};

/* Along a long path some directories stay open, so that a step back need not start from the top. */
#define CURSOR_MARK_GAP 512
#define CURSOR_MAX_MARKS 32

struct cursor_mark {
	size_t path_size;
	int fd;
};

struct cursor {
	const struct cursor_rules *rules;
	struct buffer path;
	int fd; /* -1 when at the last mark, or at the top if there is no mark */
	struct cursor_mark marks[CURSOR_MAX_MARKS];
	size_t mark_count;
};

#define CURSOR_INIT(with_rules)                 \
	{                                       \
		.rules = (with_rules), .fd = -1 \
	}
#define AUTO_CURSOR AUTO(cursor_release)

/*
 * Opens the directory named by the first `size` bytes of a record's path. Returns a descriptor,
 * possibly O_PATH, that is valid until the next call. Fails with ELOOP at a symbolic link that it
 * may not follow.
 */
int cursor_seek(struct cursor *cursor, const char *path, size_t size, bool make);
/* Gives a new directory, and the top, IMPLICIT_ATTRIBUTE if the rules ask for that. */
int cursor_mark_implicit(const struct cursor_rules *rules, int dir, const char *name);
void cursor_release(struct cursor *cursor);
