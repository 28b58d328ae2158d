/*
 * A tree in transit is a series of records that a source pushes into a sink. Any source fits any
 * sink, so each rule about files is written once:
 *
 *	a tree on disk   sender_run()              extractor_new()       a tree on disk
 *	a pipe           stream_read()     --->    stream_writer_new()   a pipe
 *	a tar archive    tar_read()                tar_writer_new()      a tar archive
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>
#include <time.h>

#include "base/cleanup.h"
#include "base/error.h"
#include "fs/transfer/xattrs.h"

#define RECORD_MAX_PATH (16U << 10)
#define RECORD_MAX_SIZE (UINT64_C(1) << 44)
#define RECORD_MAX_SPANS 65536U
/* How many bytes of holes may be written out as zeros where they cannot stay holes. */
#define RECORD_MAX_FILLED (UINT64_C(1) << 30)
#define NO_HOLES_IN_ENGINES "Docker and Podman store holes as zeros"

/* Devices and sockets are never transferred. The numbers are part of the protocol. */
enum record_type {
	RECORD_FILE = 1,
	RECORD_DIRECTORY = 2,
	RECORD_SYMLINK = 3,
	RECORD_HARD_LINK = 4, /* `target` is the path of an earlier record */
	RECORD_FIFO = 5,
	RECORD_WHITEOUT = 6, /* deletes this path from the lower layers */
	RECORD_OPAQUE = 7,   /* hides this directory's contents in the lower layers */
};

struct span {
	uint64_t offset;
	uint64_t size;
};

/* A record is valid only during the call that passes it to the sink. */
struct record {
	uint32_t type;
	/* Raw bytes, relative to the top, which is "". No component is ".", ".." or empty. */
	const char *path;
	const char *target; /* for symbolic and hard links */
	uint32_t mode;	    /* without the type */
	uint32_t uid;
	uint32_t gid;
	int64_t mtime;
	uint32_t mtime_ns;
	bool linked; /* hard links to this file may follow */
	uint64_t size;
	/* The data ranges of a sparse file, in order. If there are none, data may be anywhere. */
	struct span *spans;
	size_t span_count;
	struct xattrs xattrs; /* of a file or a directory, if the source keeps them */
};

struct record record_from_stat(enum record_type type, const char *path, const struct stat *st);
/* Checks the rules above, and fails with VITRO_E_BAD_INPUT or VITRO_E_TOO_LARGE. */
int record_check(const struct record *record, struct vitro_error *err);
/* Returns the file's size without its holes. */
uint64_t record_data_size(const struct record *record);
/*
 * Adds the record's holes to `filled`, and fails with VITRO_E_TOO_LARGE beyond RECORD_MAX_FILLED.
 * `reason` tells the user why they cannot stay holes.
 */
int record_count_holes(const struct record *record, uint64_t *filled, const char *reason,
		       struct vitro_error *err);
/* Returns whether the holes of an open file exceed RECORD_MAX_FILLED. */
bool has_large_holes(int fd, const struct stat *st);
/* Reports that the holes of the file `path` exceed RECORD_MAX_FILLED. */
int file_is_too_sparse(const char *path, const char *reason, struct vitro_error *err);

/* Returns the time for a file that has none of its own. No existing file is newer. */
struct timespec file_time_now(void);
/* Reports that `path` below `top` changed while it was read. The error's cause is ESTALE. */
int file_has_changed(const char *top, const char *path, struct vitro_error *err);

/* A range of file data that is still in the kernel. */
struct extent {
	int fd;
	bool is_pipe; /* a pipe with data waiting; otherwise a file with the data at `offset` */
	uint64_t offset;
	size_t size;
};

/*
 * After a RECORD_FILE come its data, at rising offsets below its size, and then end_file(). Any
 * range that is not written is a hole. A source calls finish() only if it has sent everything.
 * After any failure a sink can only be freed.
 */
struct sink {
	int (*add)(struct sink *sink, const struct record *record, struct vitro_error *err);
	int (*write)(struct sink *sink, uint64_t offset, const void *bytes, size_t size,
		     struct vitro_error *err);
	/* May be NULL. Returns how many bytes it took without a copy, or 0 to ask for write(). */
	ssize_t (*move)(struct sink *sink, const struct extent *extent, struct vitro_error *err);
	/* `size` is smaller than the record's if the source could not know it in advance. */
	int (*end_file)(struct sink *sink, uint64_t size, struct vitro_error *err);
	int (*finish)(struct sink *sink, struct vitro_error *err);
	void (*free)(struct sink *sink);
};

static inline void sink_release(struct sink **sink)
{
	if (*sink)
		(*sink)->free(*sink);
	*sink = NULL;
}

#define AUTO_SINK AUTO(sink_release)
