/* Marks the changes that are a package's own files, and the new directories that hold them. */
#pragma once

#include "workflow/audit/collect/changes.h"

/* The keys of `apk_names` are the names of the apk packages that changed. */
int mark_system_files(struct changes *changes, const json_t *apk_names, struct vitro_error *err);
/* The keys of `npm_records` are the paths of the npm packages' records. */
int mark_language_files(struct changes *changes, const json_t *npm_records,
			struct vitro_error *err);
/* Whether the change to `path`, or else to the nearest directory above it, has been marked. */
bool is_packaged(const struct changes *changes, const char *path);
