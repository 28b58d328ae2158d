/* Whole reads and writes, of descriptors and of small files. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/buffer.h"

/* Waits for poll `events`. ETIMEDOUT at the deadline, which may be NEVER. */
int wait_for_fd(int fd, short events, uint64_t deadline);

/* Both also finish the job on a non-blocking descriptor. A short read is the end of the file. */
int write_all(int fd, const void *bytes, size_t size);
ssize_t read_full(int fd, void *bytes, size_t size);

/* Both append to `out`. EFBIG past `limit`. */
int read_to_end(int fd, size_t limit, struct buffer *out);
int read_file(int dir, const char *path, size_t limit, struct buffer *out);

/* For the kernel's small files: one read, cut to fit and ended with a NUL; and one write. */
ssize_t read_text(int dir, const char *path, char *text, size_t size);
int write_text(int dir, const char *path, const char *text);
/* The number after `key` at the start of a line, or the first one if `key` is "". -1 if none. */
int64_t text_number(const char *text, const char *key);
int64_t read_number(int dir, const char *path, const char *key);

/* Readers see the old content or the new, also after a crash. The mode is 0600. */
int replace_file(int dir, const char *name, const void *bytes, size_t size);
