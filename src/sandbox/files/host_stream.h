/*
 * Host paths that name a stream of bytes, such as /dev/stdin or a FIFO, instead of a file to copy.
 */
#pragma once

#include "fs/transfer/record.h"

/*
 * Opens `path` if it names a descriptor, a FIFO, /dev/null or a file that the kernel generates.
 * Otherwise it sets `*fd` to -1. Only a descriptor can be a directory. With `follow`, a symbolic
 * link to any of these counts too. Other devices are refused.
 */
int host_stream_open_source(const char *path, bool follow, int *fd, struct vitro_error *err);
/*
 * Does the same, but only for a descriptor's name and /dev/null, which a sandbox cannot have
 * planted.
 */
int host_stream_open_destination(const char *path, int *fd, struct vitro_error *err);

/*
 * Sends all of `fd` to the sink as one file. Many sandboxes may read a stream at once if it
 * `is_stored`, so its file offset is then left alone. Both functions fail if `fd` is a regular file
 * that is rewritten meanwhile. One that has only grown passes.
 */
int host_stream_send(int fd, bool is_stored, const char *label, struct sink *sink,
		     struct vitro_error *err);
/* Reads all of `fd` into an unnamed file, and returns that file's descriptor. */
int host_stream_store(int fd, const char *label, uint64_t disk_limit, struct vitro_error *err);
