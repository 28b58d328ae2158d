/* The file that holds the smallest input so far. It never takes the place of another file. */
#pragma once

#include "base/buffer.h"

struct minimized_file {
	const char *directory;
	const char *input; /* the path that it is named after */
	char *path;	   /* NULL until it has been written */
};

/* Creates the directory if it is missing, and fails if no file can be written there. */
int minimized_directory_prepare(const char *directory, struct vitro_error *err);
/* Writes the file, or replaces it atomically. */
int minimized_file_write(struct minimized_file *file, const struct buffer *bytes,
			 struct vitro_error *err);
