/* Paths on the host that stand for bytes to read or write, and not for an entry of a tree. */
#pragma once

#include <stdint.h>
#include <sys/stat.h>

#include "base/error.h"

/*
 * Opens `path` if it is a descriptor's name, a FIFO, /dev/null or a file that the kernel makes up.
 * Otherwise `*fd` is -1. Only a descriptor can be a directory. With `follow`, so can a link be any
 * of these. Other devices are refused.
 */
int host_stream_open_source(const char *path, bool follow, int *fd, struct vitro_error *err);
/* The same for a descriptor's name and /dev/null alone, which no sandbox can have put there. */
int host_stream_open_destination(const char *path, int *fd, struct vitro_error *err);

/* Reads `fd` to its end into a file with no name, and returns that. */
int host_stream_store(int fd, const char *label, uint64_t disk_limit, struct vitro_error *err);
/* After the reading: fails if `fd` is a plain file that was written to since `before`. */
int host_stream_check_unchanged(int fd, const struct stat *before, const char *label,
				struct vitro_error *err);
/* The permissions that a copy of `fd` gets. */
uint32_t host_stream_mode(int fd);
