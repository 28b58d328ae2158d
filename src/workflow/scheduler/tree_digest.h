/* Tells whether the files that jobs are given have changed between two runs. */
#pragma once

#include <sys/stat.h>

#include "base/buffer.h"

struct file_id {
	dev_t device;
	ino_t inode;
};

/* Set `cancel`, and leave the rest zeroed. */
struct tree_reader {
	const struct vitro_cancel *cancel; /* once it fires, digests are of no use */
	struct file_id *ignored;
	size_t ignored_count;
	/* Of the files that were read since it was last emptied, the one that changed last. */
	struct buffer newest;
	struct timespec newest_at;
};

/* Leaves a file or a directory out of every tree. */
int tree_reader_ignore(struct tree_reader *reader, const struct stat *st);
/* The same. A path that leads nowhere is no error. */
int tree_reader_ignore_path(struct tree_reader *reader, const char *path);
/*
 * Of a file, or of all below a directory. It covers names, link targets, permissions and
 * content, but in a large tree a file's size and modification time stand for its content.
 */
int tree_digest(struct tree_reader *reader, const char *path, uint64_t *digest);
/* Of the sizes and modification times of this machine's programs. */
int host_programs_digest(const struct vitro_cancel *cancel, uint64_t *digest);
void tree_reader_release(struct tree_reader *reader);

/* Adds the content of a file. One that is missing or may not be read adds nothing, and gives 1. */
int file_digest_add(int dir, const char *name, const struct vitro_cancel *cancel, uint64_t *digest);
