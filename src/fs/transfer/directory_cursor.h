/*
 * Opens directories below a top by their paths, which may be longer than PATH_MAX. It keeps the
 * last one open, since records come directory by directory.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/buffer.h"

/* Everything here is borrowed. */
struct cursor_rules {
	int top;
	/* -1 to follow no link. Otherwise links lead where they would if this were "/". */
	int root;
	/* A path in `root` is `base`, and then a path from the top less its first `skip` bytes. */
	const char *base;
	size_t skip;
	uid_t uid; /* of the directories that it makes; -1 for the caller, like `gid` */
	gid_t gid;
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
	int fd; /* -1 at the last mark, or with none at the top */
	struct cursor_mark marks[CURSOR_MAX_MARKS];
	size_t mark_count;
};

#define CURSOR_INIT(with_rules)                 \
	{                                       \
		.rules = (with_rules), .fd = -1 \
	}
#define AUTO_CURSOR AUTO(cursor_release)

/*
 * Goes to the first `size` bytes of a record's path. Returns a descriptor that may be O_PATH, and
 * is valid until the next call. ELOOP for a link that it may not follow.
 */
int cursor_seek(struct cursor *cursor, const char *path, size_t size, bool make);
void cursor_release(struct cursor *cursor);
