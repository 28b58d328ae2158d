/* Looks up by path the changes to files that the supervisor recorded. */
#pragma once

#include "sandbox/observe/observe.h"

struct write_entry {
	/* The write's own path, the source of a rename, or that of a link which was written to. */
	const char *path;
	const struct seen_write *write;
};

/* A zeroed log is empty. It borrows from the observations. */
struct write_log {
	struct write_entry *entries; /* sorted by path, and then by time */
	size_t count;
};

int write_log_build(struct write_log *log, const struct observations *seen);
void write_log_release(struct write_log *log);

/* Returns the entries for the first `size` bytes of `path`, oldest first. They are borrowed. */
struct write_log write_log_find(const struct write_log *log, const char *path, size_t size);
/* Returns a write to some file below `directory`, or NULL. */
const struct seen_write *write_log_any_below(const struct write_log *log, const char *directory);
/*
 * Returns the last write before `at_ns` that gave the file now at `path` its contents, under this
 * name or an earlier one. Returns NULL if the file is older than the run.
 */
const struct seen_write *write_log_origin(const struct write_log *log, const char *path,
					  uint64_t at_ns);
/* Returns the call that deleted the file which was at `path` at that time, or NULL. */
const struct seen_write *write_log_deletion(const struct write_log *log, const char *path,
					    uint64_t at_ns);
