/*
 * A file that gets its name only once it is whole. However the process ends, the name then leads
 * to the old file or to the new one, and nothing else is left in the directory.
 *
 * The file is written with no name (O_TMPFILE). It needs a temporary one for an instant to replace
 * another, and throughout on a file system that lacks O_TMPFILE. A child process, the cleaner, then
 * stands by to remove that name if this process is killed.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Serves any number of files, one after the other. */
struct pending_file {
	int fd;	 /* -1 unless a file is open */
	int dir; /* borrowed */
	/* Set it for a directory of vitro's own, in which a leftover does no harm. */
	bool needs_no_cleaner;
	bool can_link; /* known to, since /proc has been seen */
	bool has_temporary;
	char temporary[32];
	pid_t cleaner; /* or 0 */
	int to_cleaner;
};

#define PENDING_FILE_INIT \
	{                 \
		.fd = -1  \
	}
#define AUTO_PENDING_FILE AUTO(pending_file_release)

/* Opens `fd` for reading and writing. `dir` must stay open until the file is published. */
int pending_file_open(struct pending_file *file, int dir, mode_t mode);
/* Closes `fd`. Returns 1, and changes nothing, if `name` is taken and `replace` is false. */
int pending_file_publish(struct pending_file *file, const char *name, bool replace);

/* In place of pending_file_open(): a name in `dir` at which to make a link or a FIFO. Or NULL. */
const char *pending_file_reserve(struct pending_file *file, int dir);
/* Renames what was made there. */
int pending_file_rename(struct pending_file *file, const char *name);

/* Discards what was not published. Keeps errno. */
void pending_file_release(struct pending_file *file);
