/*
 * Creates files atomically: a file gets its name only once it is complete. However the process
 * ends, the name refers to the old file or to the new one, and nothing else is left in the
 * directory.
 *
 * The file is written with no name (O_TMPFILE). It needs a temporary one for an instant to replace
 * another, and throughout on a file system that lacks O_TMPFILE. A child process, the cleaner, then
 * stands by to remove that name if this process is killed.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* One pending_file can be reused for any number of files, one at a time. */
struct pending_file {
	int fd;	 /* -1 unless a file is open */
	int dir; /* borrowed */
	/* Set this in vitro's own directories, where a leftover file is harmless. */
	bool needs_no_cleaner;
	bool can_link; /* /proc is known to be mounted, so linkat() will work */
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

/*
 * Reserves a temporary name in `dir` for a link or a FIFO, and returns it or NULL. Use it instead
 * of pending_file_open().
 */
const char *pending_file_reserve(struct pending_file *file, int dir);
/* Renames the entry that was created under the reserved name. */
int pending_file_rename(struct pending_file *file, const char *name);

/* Discards any file that was not published. Preserves errno. */
void pending_file_release(struct pending_file *file);

/* Replaces a file atomically, even across a crash. The new file has mode 0600. */
int replace_file(int dir, const char *name, const void *bytes, size_t size);
