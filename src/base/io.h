/* Complete reads and writes on descriptors and small files. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/buffer.h"

/* Waits for poll `events`. Fails with ETIMEDOUT at the deadline, which may be NEVER. */
int wait_for_fd(int fd, short events, uint64_t deadline);
/* Waits until `fd` is readable. Fails with ECANCELED if `stop_fd`, which may be -1, is. */
int wait_for_input(int fd, int stop_fd);
/* Reads and drops input until its end or the deadline. `fd` may be -1. */
void discard_input(int fd, uint64_t deadline);

/* Both wait as needed on a non-blocking descriptor. A short read means end of file. */
int write_all(int fd, const void *bytes, size_t size);
ssize_t read_full(int fd, void *bytes, size_t size);

/* Reads once, appends at most `size` bytes to `out`, and returns what read() did. */
ssize_t read_append(int fd, size_t size, struct buffer *out);
/* Both append to `out`, and fail with EFBIG after more than `limit` bytes. */
int read_to_end(int fd, size_t limit, struct buffer *out);
int read_file(int dir, const char *path, size_t limit, struct buffer *out);

/*
 * These are for small kernel files, such as those in /proc. read_text() reads once, truncates to
 * fit and adds a NUL. write_text() writes the text in one call.
 */
ssize_t read_text(int dir, const char *path, char *text, size_t size);
int write_text(int dir, const char *path, const char *text);
/*
 * Returns the number that follows `key` at the start of a line, or -1 if there is none. An empty
 * `key` selects the first number.
 */
int64_t text_number(const char *text, const char *key);
int64_t read_number(int dir, const char *path, const char *key);
