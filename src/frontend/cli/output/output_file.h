/*
 * An output file named by the user. Opening it checks that it is writable. A regular file is
 * replaced atomically; a pipe, a device or /dev/fd/N is written directly.
 */
#pragma once

#include <vitro.h>

#include "base/cleanup.h"

struct output_file;

/* `path` must outlive the file. */
int output_file_open(const char *path, struct output_file **file, struct vitro_error *err);
int output_file_fd(const struct output_file *file);
/* Publishes the written data under the file's name. */
int output_file_commit(struct output_file *file, struct vitro_error *err);
/* Writes one line and commits. */
int output_file_commit_line(struct output_file *file, const char *line, struct vitro_error *err);
/* Discards what was not committed. `*pointer` may be NULL. */
void output_file_free(struct output_file **pointer);
#define AUTO_OUTPUT_FILE AUTO(output_file_free)
