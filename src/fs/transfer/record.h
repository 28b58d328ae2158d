/*
 * A tree in transit is a series of records that a source pushes into a sink. Any source fits any
 * sink, so each rule about files is written once:
 *
 *	a tree on disk   sender_run()              placer_new()          a tree on disk
 *	a pipe           stream_read()     --->    stream_writer_new()   a pipe
 *	a tar archive    tar_read()                tar_writer_new()      a tar archive
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/cleanup.h"
#include "base/error.h"

#define RECORD_MAX_PATH (16U << 10)
#define RECORD_MAX_SIZE (UINT64_C(1) << 44)
#define RECORD_MAX_SPANS 65536U

/* Devices and sockets never travel. The numbers are part of the protocol. */
enum record_type {
	RECORD_FILE = 1,
	RECORD_DIRECTORY = 2,
	RECORD_SYMLINK = 3,
	RECORD_HARD_LINK = 4, /* `target` is the path of an earlier record */
	RECORD_FIFO = 5,
	RECORD_WHITEOUT = 6, /* the layers below have lost this path */
	RECORD_OPAQUE = 7,   /* the layers below have lost the contents of this directory */
};

struct span {
	uint64_t offset;
	uint64_t size;
};

/* A sink may look at it only during the call that passes it. */
struct record {
	uint32_t type;
	/* From the top, which is "". It has no ".", ".." or empty name, and is just bytes. */
	const char *path;
	const char *target; /* of either kind of link */
	uint32_t mode;	    /* without the type */
	uint32_t uid;
	uint32_t gid;
	int64_t mtime;
	uint32_t mtime_ns;
	bool linked; /* hard links to this file may follow */
	uint64_t size;
	/* Where a sparse file has data, in order. With none, it may have data anywhere. */
	struct span *spans;
	size_t span_count;
	bool is_verified; /* the source fails unless the data are what the file held at one time */
};

/* Whether a record keeps the promises above. VITRO_E_BAD_INPUT or VITRO_E_TOO_LARGE if not. */
int record_check(const struct record *record, struct vitro_error *err);
/* The size without the holes. */
uint64_t record_data_size(const struct record *record);

/* The failure for `path` below `top`, if no reading of it can be trusted. Its cause is ESTALE. */
int file_has_changed(const char *top, const char *path, struct vitro_error *err);

/* A piece of a file that is still in the kernel. */
struct extent {
	int fd;
	bool is_pipe; /* with bytes waiting; otherwise a file that has them at `offset` too */
	uint64_t offset;
	size_t size;
};

/*
 * After a RECORD_FILE come its data, at rising offsets below its size, and then end_file(). What is
 * not given is a hole. A source calls finish() only if it has given everything. After any failure
 * a sink can only be freed.
 */
struct sink {
	int (*add)(struct sink *sink, const struct record *record, struct vitro_error *err);
	int (*write)(struct sink *sink, uint64_t offset, const void *bytes, size_t size,
		     struct vitro_error *err);
	/* May be NULL. Returns how many bytes it took without a copy, or 0 to ask for write(). */
	ssize_t (*move)(struct sink *sink, const struct extent *extent, struct vitro_error *err);
	/* `size` is below the record's if the source could not know it beforehand. */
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
