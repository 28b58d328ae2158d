/* Marks the changes that are a package's own files, and the new directories that hold them. */
#pragma once

#include <string.h>

#include "workflow/audit/collect/changes.h"

/* Both need `changes->packages`. */
int mark_system_files(struct changes *changes, struct vitro_error *err);
/* The keys of `new_records` are the paths of the records of packages that were not there before. */
int mark_language_files(struct changes *changes, const json_t *new_records,
			struct vitro_error *err);
/* Whether the change to `path`, or else to the nearest directory above it, has been marked. */
bool is_packaged(const struct changes *changes, const char *path);

/* The rest is for the files that implement these. `change` and `package` may be NULL. */
void mark_with_directories(const struct changes *changes, struct file_change *change,
			   const json_t *package);
int mark_venvs(const struct changes *changes);

static inline size_t parent_size(const char *path, size_t size)
{
	const char *slash = memrchr(path, '/', size);

	return slash ? (size_t)(slash - path) : 0;
}
