/* The files of the image "host" outside /usr, as a set in memory. */
#pragma once

#include <jansson.h>
#include <sys/stat.h>

#include "base/buffer.h"
#include "base/text/slice.h"

struct host_file {
	char *path;  /* absolute and clean */
	mode_t mode; /* includes the type: directory, regular file or symbolic link */
	uid_t uid;
	gid_t gid;
	struct timespec mtime; /* zero unless it is a copy */
	struct buffer content;
};

struct host_files {
	struct host_file *items; /* a directory comes before its contents */
	size_t count;
	json_t *index; /* the position of each path */
};

#define AUTO_HOST_FILES AUTO(host_files_release)

void host_files_release(struct host_files *files);
struct host_file *host_files_find(const struct host_files *files, const char *path);
/*
 * Adds a file with the mode, owner and modification time in `st`, and any missing directories above
 * it. Does nothing if the path is taken, or leads through something that is not a directory.
 */
int host_files_add(struct host_files *files, const char *path, const struct stat *st,
		   struct slice content);
/* Adds a file that belongs to root. `text` may be NULL. */
int host_files_make(struct host_files *files, const char *path, mode_t mode, const char *text);
/* Sorts by path, and ends the adding and finding. */
void host_files_sort(struct host_files *files);

/* Reads a regular file that every user may read. Returns 0 if `name` is anything else. */
int read_public_file(int dir, const char *name, struct buffer *content);

static inline struct slice slice_of_buffer(const struct buffer *buffer)
{
	return (struct slice){ buffer_text(buffer), buffer->size };
}
