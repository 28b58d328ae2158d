/* The files that paths stand for, in an order that is the same each time. */
#pragma once

#include <sys/stat.h>

#include "base/buffer.h"

#define LARGEST_INPUT (256U << 20)

struct corpus_entry {
	size_t name; /* its place in `names` */
	int cause;   /* the errno if it is a directory that could not be listed */
	bool was_named;
};

struct corpus {
	struct buffer names;
	struct corpus_entry *entries;
	size_t count;
	struct stat left_out; /* a file that is no input, though a directory has it; or zeros */
};

void corpus_release(struct corpus *corpus);
/* A directory stands for all below it, but for hidden directories. A missing path is an entry too.
 */
int corpus_add(struct corpus *corpus, const char *path, struct vitro_error *err);

static inline const char *corpus_name(const struct corpus *corpus, size_t index)
{
	return corpus->names.data + corpus->entries[index].name;
}

/* A pipe that was named is waited for, until `cancel_fd` is readable. */
int corpus_read(const struct corpus *corpus, size_t index, int cancel_fd, struct buffer *bytes,
		struct vitro_error *err);
