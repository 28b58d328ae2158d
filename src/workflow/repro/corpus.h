/* Expands input paths to a list of files, in a deterministic order. */
#pragma once

#include <sys/stat.h>

#include "base/buffer.h"

#define MAX_INPUT_BYTES (256U << 20)

struct corpus_entry {
	size_t name; /* offset in `names` */
	int cause;   /* the errno if it is a directory that could not be listed */
	bool was_named;
	struct buffer *kept; /* a pipe's bytes, if they are needed again */
};

struct corpus {
	struct buffer names;
	struct corpus_entry *entries;
	size_t count;
	struct stat left_out; /* a file to skip when listing directories, or zeros */
};

void corpus_release(struct corpus *corpus);
/*
 * Adds a directory recursively, skipping hidden directories. A missing path also becomes an entry.
 */
int corpus_add(struct corpus *corpus, const char *path, struct vitro_error *err);

/* If `path` is another path to the entry's file, it becomes the entry's name. */
int corpus_adopt_name(struct corpus *corpus, size_t index, const char *path);

static inline const char *corpus_name(const struct corpus *corpus, size_t index)
{
	return corpus->names.data + corpus->entries[index].name;
}

/* Waits for a pipe that was named explicitly, until `cancel_fd` is readable. */
int corpus_read(const struct corpus *corpus, size_t index, int cancel_fd, struct buffer *bytes,
		struct vitro_error *err);
/* Returns whether the entry is a plain file, which can be read any number of times. */
bool corpus_is_file(const struct corpus *corpus, size_t index);
/* Keeps a copy of what corpus_read() gave, if it cannot give that again. */
int corpus_keep(struct corpus *corpus, size_t index, const struct buffer *bytes);
int corpus_read_again(const struct corpus *corpus, size_t index, struct buffer *bytes,
		      struct vitro_error *err);
