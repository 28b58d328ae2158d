/*
 * Host paths that name a stream of bytes, such as /dev/stdin or a FIFO, instead of a file to copy.
 */
#pragma once

#include <stdint.h>
#include <sys/stat.h>
#include <sys/types.h>

#include "base/error.h"
#include "fs/transfer/checksum.h"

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

/* Like read_full(), but fails with ECANCELED if the call's token fires while it waits. */
ssize_t host_stream_read(int fd, char *bytes, size_t size);
/* Reads all of `fd` into an unnamed file, and returns that file's descriptor. */
int host_stream_store(int fd, const char *label, uint64_t disk_limit, struct vitro_error *err);
/*
 * Fails if `fd` is a regular file that was rewritten since `before`. The caller has just read
 * `size` bytes from it, with the checksum `sum`. A file that has only grown passes.
 */
int host_stream_check_unchanged(int fd, const struct stat *before, uint64_t size,
				const struct checksum *sum, const char *label,
				struct vitro_error *err);
/* Returns the permissions for a copy of `fd`. */
uint32_t host_stream_mode(int fd);
