/* Detects whether the input files of jobs have changed between two runs. */
#pragma once

#include <sys/stat.h>

#include "base/buffer.h"

struct file_id {
	dev_t device;
	ino_t inode;
};

/* Set `cancel`, and leave the rest zeroed. */
struct tree_reader {
	const struct vitro_cancel *cancel; /* once it fires, digests are invalid */
	struct file_id *ignored;
	size_t ignored_count;
	/* The most recently changed file among those read since this was last cleared. */
	struct buffer newest;
	struct timespec newest_at;
};

/* Excludes a file or a directory from every digest. */
int tree_reader_ignore(struct tree_reader *reader, const struct stat *st);
/* Does the same by path. A missing path is not an error. */
int tree_reader_ignore_path(struct tree_reader *reader, const char *path);
/*
 * Computes the digest of a file or a directory tree. It covers names, symbolic link targets,
 * permissions and content. In a large tree, a file's size and modification time replace its
 * content.
 */
int tree_digest(struct tree_reader *reader, const char *path, uint64_t *digest);
/* Computes a digest of the sizes and modification times of this machine's programs. */
int host_programs_digest(const struct vitro_cancel *cancel, uint64_t *digest);
void tree_reader_release(struct tree_reader *reader);

/*
 * Adds a file's content to `digest`. Returns 1 and adds nothing if the file is missing or
 * unreadable.
 */
int file_digest_add(int dir, const char *name, const struct vitro_cancel *cancel, uint64_t *digest);
